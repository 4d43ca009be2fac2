//! What a note or a name is attached to.

use serde::{Deserialize, Serialize};

use crate::analysis::{ProgramHash, parse_hash};
use crate::capture::{Address, EventId, FrameId};
use crate::refusal::CodeOffset;

/// A hash of a texture's texels or a session file's text, written as 16 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Fingerprint(pub u64);

impl From<Fingerprint> for String {
    fn from(fingerprint: Fingerprint) -> Self {
        format!("{:016x}", fingerprint.0)
    }
}

impl TryFrom<String> for Fingerprint {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        parse_hash(&text).map(Self)
    }
}

/// Programs and textures are identified by their content, so they are found again in another capture of the same game.
/// The rest are places in one capture. Frames and events count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Subject {
    Frame(FrameId),
    Event(EventId),
    Program(ProgramHash),
    Block {
        program: ProgramHash,
        start: CodeOffset,
    },
    Instruction {
        program: ProgramHash,
        offset: CodeOffset,
    },
    /// Slots are renumbered when sharing is switched, so one is known by its earliest access.
    Slot {
        program: ProgramHash,
        access: CodeOffset,
    },
    /// Every texture with these texels, whatever its sampler.
    Texture(Fingerprint),
    Drain {
        event: EventId,
    },
    Pixel {
        event: EventId,
        surface: Address,
        x: u32,
        y: u32,
    },
    /// The surface or buffer that starts here.
    Memory(Address),
}

impl Subject {
    /// The program that this is, or is part of.
    pub fn program(self) -> Option<ProgramHash> {
        match self {
            Self::Program(program)
            | Self::Block { program, .. }
            | Self::Instruction { program, .. }
            | Self::Slot { program, .. } => Some(program),
            _ => None,
        }
    }

    /// The event that this is, or happens in.
    pub fn event(self) -> Option<EventId> {
        match self {
            Self::Event(event) | Self::Drain { event } | Self::Pixel { event, .. } => Some(event),
            _ => None,
        }
    }

    /// Whether this means the same in every capture.
    pub fn is_content(self) -> bool {
        self.program().is_some() || matches!(self, Self::Texture(_))
    }

    /// Whether this is a resource, which can be given a name.
    pub fn takes_name(self) -> bool {
        matches!(self, Self::Program(_) | Self::Texture(_) | Self::Memory(_))
    }
}
