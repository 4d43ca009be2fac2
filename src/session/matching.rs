//! Whether the open capture has what a note is attached to.

use super::{Note, Subject};
use crate::capture::EventId;
use crate::gpu::policy::{TextureContent, TextureId};
use crate::replay::Journal;
use crate::replay::journal::EventFlags;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Match {
    Found,
    /// The replay has not got far enough to tell.
    NotYet,
    Nothing,
    OtherCapture,
}

impl Match {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Found => "has its subject",
            Self::NotYet => "matches nothing so far",
            Self::Nothing => "matches nothing in this replay",
            Self::OtherCapture => "was made on another capture",
        }
    }
}

impl Subject {
    /// The first entry of the texture table with this subject's texels.
    pub fn texture_in(self, journal: &Journal) -> Option<TextureId> {
        let Self::Texture(hash) = self else { return None };
        let mut keys = (0..).map(TextureId).zip(journal.residency.catalog().textures());
        let has_texels = |content| matches!(content, TextureContent::Hashed(own) | TextureContent::Replacement(own) if own == hash.0);
        keys.find(|(_, key)| has_texels(key.content)).map(|(texture, _)| texture)
    }

    /// What the capture calls this resource.
    pub fn label_in(self, journal: &Journal) -> Option<&str> {
        match self {
            Self::Program(hash) => journal.program_label(journal.program_with_hash(hash)?),
            Self::Texture(_) => journal.texture_label(self.texture_in(journal)?),
            Self::Memory(address) => journal.outline.label(address, EventId::ALL.end),
            _ => None,
        }
    }
}

impl Note {
    pub fn match_in(&self, journal: &Journal) -> Match {
        let events = journal.outline.event_count();
        let is_found = match self.on {
            _ if self.other_capture.is_some() => return Match::OtherCapture,
            Subject::Frame(frame) => frame.index() < journal.outline.frames().len(),
            Subject::Event(event) | Subject::Pixel { event, .. } => event.0 < events,
            Subject::Drain { event } => journal.outcome(event).is_some_and(|it| it.marks.has(EventFlags::DRAINED)),
            Subject::Texture(_) => self.on.texture_in(journal).is_some(),
            Subject::Memory(_) => events > 0,
            Subject::Program(program)
            | Subject::Block { program, .. }
            | Subject::Instruction { program, .. }
            | Subject::Slot { program, .. } => journal.program_with_hash(program).is_some(),
        };
        match is_found {
            true => Match::Found,
            false if journal.drawn_events() < events => Match::NotYet,
            false => Match::Nothing,
        }
    }
}
