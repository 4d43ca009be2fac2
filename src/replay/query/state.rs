//! Queries about what one event is given: its packets, registers, bindings and translations.

use super::Query;
use crate::capture::EventId;
use crate::gpu::Translated;
use crate::pm4::state::{DispatchState, DrawCall, DrawState, StageProgram};
use crate::pm4::{NotReplayed, Packet, QueueState};
use crate::refusal::Stage;
use crate::replay::{EventCall, Executed, ReplayError, Replayer};

/// Lists the packets that belong to an event. The last is the event's own.
#[derive(Clone, Copy, Debug, Hash)]
pub struct PacketsQuery(pub EventId);

impl Query for PacketsQuery {
    type Answer = (EventId, Vec<Packet>);

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        replayer.seek(self.0).map(|()| (self.0, replayer.packets()))
    }
}

/// Reads the registers after an event, and the fields among them that the replay did not honour.
#[derive(Clone, Copy, Debug, Hash)]
pub struct RegistersQuery(pub EventId);

impl Query for RegistersQuery {
    type Answer = (QueueState, Vec<NotReplayed>);

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        replayer.seek(self.0)?;
        Ok((replayer.state().clone(), replayer.report().map(|report| report.not_replayed.clone()).unwrap_or_default()))
    }
}

/// Reads what an event has bound.
#[derive(Clone, Copy, Debug, Hash)]
pub struct BindingsQuery(pub EventId);

pub struct BoundState {
    pub event: EventId,
    pub executed: Executed,
    pub draw: Option<(DrawCall, DrawState)>,
    pub stages: Vec<(Stage, StageProgram)>,
    pub group_size: Option<[u16; 3]>,
}

impl Query for BindingsQuery {
    type Answer = BoundState;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        replayer.seek(self.0)?;
        let executed = replayer.executed().cloned().unwrap_or_default();
        let mut bound = BoundState { event: self.0, executed, draw: None, stages: Vec::new(), group_size: None };
        match replayer.call() {
            Some(EventCall::Draw(call)) => {
                let Ok(state) = DrawState::decode(replayer.registers()) else { return Ok(bound) };
                bound.stages.extend(state.programs().map(|(stage, program)| (stage, program.clone())));
                bound.draw = Some((call, state));
            }
            Some(EventCall::Dispatch(call)) => {
                let Ok(state) = DispatchState::decode(replayer.registers(), call) else { return Ok(bound) };
                bound.group_size = Some(state.group_size);
                bound.stages.push((Stage::Compute, state.program));
            }
            None => {}
        }
        Ok(bound)
    }
}

/// Finds the translation that an event ran in one stage. There is none if the event was refused before that.
pub struct TranslationQuery(pub EventId, pub Stage);

impl Query for TranslationQuery {
    type Answer = Option<Translated>;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        replayer.seek(self.0)?;
        let used = replayer.report().and_then(|report| report.programs.iter().find(|used| used.stage == self.1));
        Ok(used.and_then(|used| replayer.renderer.translation(used.translation?)))
    }
}
