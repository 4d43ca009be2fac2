//! Queries about what one event is given: its packets, registers, bindings and translations.

use super::Query;
use crate::capture::EventId;
use crate::gpu::{NamedPrograms, StageInspection, Translated};
use crate::pm4::state::{DispatchState, DrawCall, DrawState, StageProgram};
use crate::pm4::{NotReplayed, Packet, QueueState};
use crate::refusal::Stage;
use crate::replay::{EventCall, Executed, Position, ReplayError, Replayer};
use crate::translate::UniformLoad;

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
    /// If not, the draw's state has triangles in its place.
    pub has_known_primitive: bool,
    /// What the stages of a refused event would have bound. Their ranges are also added to its report.
    pub refused: Vec<StageInspection>,
}

impl Query for BindingsQuery {
    type Answer = BoundState;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        replayer.seek(self.0)?;
        let executed = replayer.executed().cloned().unwrap_or_default();
        let (draw, stages, group_size, has_known_primitive, refused) = Default::default();
        let mut bound = BoundState { event: self.0, executed, draw, stages, group_size, has_known_primitive, refused };
        let (Some(call), Some(programs)) = (replayer.call(), replayer.named_programs()) else { return Ok(bound) };
        let registers = replayer.registers();
        bound.stages = programs.stages();
        match call {
            EventCall::Draw(call) => {
                bound.draw = DrawState::decode_despite_refusals(registers).map(|state| (call, state));
                bound.has_known_primitive = DrawState::has_known_primitive(registers);
            }
            EventCall::Dispatch(call) => {
                bound.group_size = Some(DispatchState::decode_despite_refusals(registers, call).group_size);
            }
        }
        if let Some(report) = bound.executed.reports.last_mut().filter(|report| !report.refusals.is_empty()) {
            bound.refused = replayer.renderer.inspect(&programs);
            for found in &bound.refused {
                if report.ranges.iter().all(|range| range.stage != found.stage) {
                    report.ranges.extend(found.ranges.iter().cloned());
                }
            }
        }
        Ok(bound)
    }
}

/// Reads what each draw-uniform load of one stage gives, from memory as the event finds it.
#[derive(Clone, Copy, Debug, Hash)]
pub struct UniformLoadsQuery(pub EventId, pub Stage);

impl Query for UniformLoadsQuery {
    type Answer = Vec<UniformLoad>;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        // Going back costs up to a frame's replay, and only an event that stores can have changed what it loaded.
        replayer.seek(self.0)?;
        if replayer.may_have_stored() {
            replayer.seek(Position::Before(self.0))?;
        }
        let stages = replayer.named_programs().map(|programs| replayer.renderer.inspect(&programs));
        // What an instruction that was left out would have written may be part of an address.
        let found = stages.into_iter().flatten().find(|found| found.stage == self.1 && found.left_out.is_empty());
        Ok(found.map(|found| found.loads).unwrap_or_default())
    }
}

impl Replayer {
    fn named_programs(&mut self) -> Option<NamedPrograms> {
        Some(match self.call()? {
            EventCall::Draw(_) => NamedPrograms::of_draw(self.registers()),
            EventCall::Dispatch(call) => NamedPrograms::of_dispatch(self.registers(), call),
        })
    }

    fn may_have_stored(&self) -> bool {
        self.writable_spans().next().is_some()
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
