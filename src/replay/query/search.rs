//! Finds the next event at which something happens.

use super::Query;
use crate::capture::EventId;
use crate::gpu::policy::TextureId;
use crate::pm4::Register;
use crate::replay::journal::{EventFlags, Journal, Outcome, ProgramId};
use crate::replay::{ReplayError, Replayer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// The event has any of these marks: a refusal, a drain, an upload, a build.
    Marked(EventFlags),
    /// One of the event's packets sets this register.
    RegisterWrite(Register),
    Program(ProgramId),
    Texture(TextureId),
}

impl Condition {
    /// `None` where the journal cannot tell.
    fn holds_in(self, journal: &Journal, event: EventId) -> Option<bool> {
        let Outcome { marks, programs, .. } = journal.outcome(event)?;
        Some(match self {
            Self::Marked(wanted) => marks.has(wanted),
            Self::Program(program) => programs.contains(&Some(program)),
            Self::Texture(texture) => journal
                .binds_of(event)
                .any(|pipeline| journal.residency.catalog()[pipeline].textures.contains(&texture)),
            Self::RegisterWrite(_) => return None,
        })
    }
}

/// Finds the first event from `from` on that meets `condition`. It replays only what the journal cannot judge.
pub struct SearchQuery {
    pub from: EventId,
    pub condition: Condition,
}

impl Query for SearchQuery {
    type Answer = Option<EventId>;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        for event in (self.from.0..u32::MAX).map(EventId) {
            let known = self.condition.holds_in(&replayer.journal(), event);
            if known.is_none() {
                match replayer.seek(event) {
                    Err(ReplayError::NoSuchEvent { .. } | ReplayError::Capture(_)) => break,
                    other => other?,
                }
            }
            let holds = match self.condition {
                Condition::RegisterWrite(register) => {
                    replayer.state().origin(register).map(|origin| origin.packet.event == event)
                }
                _ => known.or_else(|| self.condition.holds_in(&replayer.journal(), event)),
            };
            if holds == Some(true) {
                return Ok(Some(event));
            }
        }
        Ok(None)
    }
}
