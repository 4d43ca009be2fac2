//! Runs until something happens.

use super::journal::{EventFlags, Journal, Outcome, ProgramId};
use super::{ReplayError, Replayer};
use crate::capture::EventId;
use crate::gpu::policy::TextureId;
use crate::pm4::Register;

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

impl Replayer {
    /// The first event from `from` on that meets `condition`. Only events that the journal cannot judge are replayed.
    pub fn run_until(&mut self, from: EventId, condition: Condition) -> Result<Option<EventId>, ReplayError> {
        for event in (from.0..u32::MAX).map(EventId) {
            let known = condition.holds_in(&self.journal(), event);
            if known.is_none() {
                match self.seek(event) {
                    Err(ReplayError::NoSuchEvent { .. } | ReplayError::Capture(_)) => break,
                    other => other?,
                }
            }
            let holds = match condition {
                Condition::RegisterWrite(register) => {
                    self.state().origin(register).map(|origin| origin.packet.event == event)
                }
                _ => known.or_else(|| condition.holds_in(&self.journal(), event)),
            };
            if holds == Some(true) {
                return Ok(Some(event));
            }
        }
        Ok(None)
    }
}
