//! Keeps the plans of earlier draws, so that a draw redoes only what depends on its user data and on memory.
//!
//! A state is found by the hash of all registers but the user data. Its programs' draw-uniform code then runs, and the
//! descriptors that it gives, less the buffers' sizes and all addresses, find the plan.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::context::GpuContext;
use super::counters;
use super::draw::{self, Geometry, split};
use super::memory::Epoch;
use super::passes::{PassEncoder, may_write_elsewhere};
use super::pipelines::{PlannedStage, Planner};
use super::plan::{EventPlan, PlanId};
use super::report::{EventReport, ProgramUse};
use crate::analysis::Program;
use crate::capture::EventId;
use crate::geometry::{Flow, GeometryCounts};
use crate::pm4::state::{DrawCall, DrawState};
use crate::pm4::{NotReplayed, Registers};
use crate::refusal::Refusal;
use crate::translate::{Lifted, ScalarMemory, UniformValues};

/// States and plans together. Each takes a few kilobytes.
const MAX_KEPT: usize = 8192;

/// It serves one [`PassEncoder`] on one chip.
#[derive(Default)]
pub struct KeptDraws {
    /// By [`Registers::digest`].
    states: FxHashMap<u64, Box<KeptState>>,
    count: usize,
    scratch: Scratch,
}

#[derive(Default)]
struct Scratch {
    key: Vec<u32>,
    code: Vec<u32>,
}

struct KeptState {
    state: DrawState,
    not_replayed: Vec<NotReplayed>,
    /// The draw is one pass, and nothing has to run before it.
    is_ordinary: bool,
    /// Those that `plans` are for.
    programs: Vec<KeptProgram>,
    /// When the programs' words were last compared, and their values computed.
    epoch: Option<Epoch>,
    /// `None` where a plan was found to serve only once.
    plans: FxHashMap<Box<[u32]>, Option<Box<KeptPlan>>>,
}

struct KeptProgram {
    /// As it lies in memory. `lifted` has the user's edits.
    program: Arc<Program>,
    lifted: Arc<Lifted>,
    values: UniformValues,
    /// How often the values have changed.
    changes: u64,
}

struct KeptPlan {
    plan: EventPlan,
    /// For each stage, the [`KeptProgram::changes`] that it was last bound at.
    bound_at: [Option<u64>; 2],
    /// What planning put in the report, without the ranges and the times.
    report: EventReport,
}

impl KeptDraws {
    /// Does as [`PassEncoder::run_afresh`].
    pub fn run(
        &mut self,
        encoder: &mut PassEncoder,
        cx: &mut GpuContext,
        event: EventId,
        (registers, call): (&Registers, &DrawCall),
        report: &mut EventReport,
    ) -> Flow<GeometryCounts> {
        if self.count >= MAX_KEPT {
            *self = Self::default();
        }
        let Some(kept) = self.states.get_mut(&registers.digest()) else {
            let state = DrawState::decode_noting(registers, &mut report.not_replayed)?;
            // The geometry engine's programs have user data too, and it costs far more than decoding does.
            if state.geometry.is_none() {
                self.states.insert(registers.digest(), Box::new(KeptState::new(state.clone(), &report.not_replayed)));
                self.count += 1;
            }
            return encoder.run_afresh(cx, event, (registers, state, call), report);
        };
        kept.state.read_user_data(registers);
        let before = kept.plans.len();
        let ran = kept.run(encoder, cx, (event, call), &mut self.scratch, report);
        self.count += kept.plans.len().saturating_sub(before);
        match ran {
            Some(ran) => Ok(ran.map(|()| counters::of_plain_draw(&kept.state, call))?),
            None => {
                report.not_replayed.clone_from(&kept.not_replayed);
                encoder.run_afresh(cx, event, (registers, kept.state.clone(), call), report)
            }
        }
    }
}

impl KeptState {
    fn new(state: DrawState, not_replayed: &[NotReplayed]) -> Self {
        let is_ordinary = !state.multisample.resolves && !split::is_needed(&state) && !may_write_elsewhere(&state);
        let (programs, plans) = Default::default();
        Self { state, not_replayed: not_replayed.to_vec(), is_ordinary, programs, epoch: None, plans }
    }

    /// Returns `None` if the draw has to be planned afresh. The report then has only times.
    fn run(
        &mut self,
        encoder: &mut PassEncoder,
        cx: &mut GpuContext,
        (event, call): (EventId, &DrawCall),
        scratch: &mut Scratch,
        report: &mut EventReport,
    ) -> Option<Result<(), Refusal>> {
        if !self.is_ordinary || draw::check_size(call).is_err() {
            return None;
        }
        let mut planned = None;
        if !self.run_uniform_code(&encoder.planner, cx, scratch) {
            let new = self.plan(&mut encoder.planner, cx, call, report)?;
            let kept = |(used, stage): (&ProgramUse, &PlannedStage)| KeptProgram {
                program: Arc::clone(&used.program),
                lifted: Arc::clone(&stage.lifted),
                values: UniformValues::default(),
                changes: 0,
            };
            self.programs = new.report.programs.iter().zip(&new.plan.stages).map(kept).collect();
            self.plans.clear();
            // Which code such a program runs depends on the draw.
            self.is_ordinary = self.programs.iter().all(|kept| kept.program.layout.jumps.is_empty());
            (self.is_ordinary && self.run_uniform_code(&encoder.planner, cx, scratch)).then_some(())?;
            planned = Some(new);
        }
        let slot = match self.plans.get_mut(scratch.key.as_slice()) {
            Some(slot) => slot,
            None => {
                let new = planned.or_else(|| self.plan(&mut encoder.planner, cx, call, report));
                self.plans.entry(scratch.key.as_slice().into()).or_insert(Some(new?).filter(|new| new.can_repeat()))
            }
        };
        let KeptPlan { plan, bound_at, report: template } = slot.as_deref_mut()?;
        let mut stages = plan.stages.iter_mut().zip(&self.programs).zip(bound_at);
        if !stages.all(|((stage, kept), bound_at)| {
            bound_at.replace(kept.changes) == Some(kept.changes) || encoder.planner.rebind(cx, stage, &kept.values)
        }) {
            self.plans.remove(scratch.key.as_slice());
            return None;
        }
        plan.render_work()?.set_call(cx, &self.state, call).ok()?;
        *report = EventReport { phases: report.phases, ..template.clone() };
        report.ranges.reserve_exact(plan.stages.iter().map(|it| it.bindings.resources.ranges.len()).sum());
        plan.stages.iter().for_each(|stage| report.ranges.extend(stage.ranges()));
        let resolved = encoder.fast_clears.resolve_targets(cx, event, &self.state, &mut report.notes);
        let ran = resolved.and_then(|()| encoder.run(cx, event, plan, report));
        // An index list may take megabytes.
        plan.render_work()?.geometry = Geometry::Vertices(0);
        Some(ran)
    }

    /// Puts the plan's key in `scratch`. Returns false if memory holds other programs than [`Self::programs`].
    fn run_uniform_code(
        &mut self,
        planner: &Planner,
        cx: &mut GpuContext,
        Scratch { key, code }: &mut Scratch,
    ) -> bool {
        let guests = [Some(&self.state.vertex.program), self.state.pixel.as_ref().map(|pixel| &pixel.program)];
        let (epoch, is_new_epoch) = (cx.memory.epoch(), self.epoch.take() != Some(cx.memory.epoch()));
        key.clear();
        for (guest, kept) in guests.into_iter().flatten().zip(&mut self.programs) {
            if is_new_epoch {
                if !kept.program.lies_at(guest.address, |at, words| cx.read_words(at, words), code) {
                    return false;
                }
                kept.values.forget();
            }
            let arguments = planner.arguments(guest, &kept.program, self.state.border_colours);
            kept.changes += u64::from(kept.lifted.run_uniform_code(&arguments, cx, &mut kept.values));
            kept.lifted.binding_key(&kept.values, key);
        }
        self.epoch = Some(epoch).filter(|_| !self.programs.is_empty());
        self.epoch.is_some()
    }

    /// Returns `None` if the draw is refused. `report` gets only the times.
    fn plan(
        &self,
        planner: &mut Planner,
        cx: &mut GpuContext,
        call: &DrawCall,
        report: &mut EventReport,
    ) -> Option<Box<KeptPlan>> {
        let (mut plan, mut own) =
            (EventPlan { kept: Some(PlanId::unused()), ..EventPlan::default() }, EventReport::default());
        own.not_replayed.clone_from(&self.not_replayed);
        own.notes.extend(self.state.multisample.note.map(String::from));
        let planned = plan.add_draw(planner, cx, (&self.state, call), &mut own);
        report.phases += std::mem::take(&mut own.phases);
        own.ranges = Vec::new();
        planned.ok().map(|()| Box::new(KeptPlan { plan, bound_at: [None; 2], report: own }))
    }
}

impl KeptPlan {
    fn can_repeat(&self) -> bool {
        self.plan.stages.iter().all(|stage| stage.bindings.can_rebind() && !stage.lifted.chooses_images())
    }
}
