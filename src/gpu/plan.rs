//! A draw or a dispatch as a list of passes over any number of stages. Making a plan changes nothing in guest memory.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::context::GpuContext;
use super::draw::{Geometry, RenderPlan, RenderWork, Targets};
use super::pipelines::{DevicePipeline, Executable, PlannedPipeline, PlannedStage, Planner, ProgramMemory};
use super::report::EventReport;
use crate::analysis::GroupInputs;
use crate::capture::{Address, Span};
use crate::pm4::state::{DispatchState, DrawCall, DrawState, StageProgram};
use crate::refusal::{Refusal, RefusalKind, Stage};
use crate::translate::{DrawUniforms, Inputs};

const MAX_THREADS: u128 = 1 << 30;

/// The passes run in order, and each sees what those before it wrote. Each stage belongs to one pass.
#[derive(Default)]
pub struct EventPlan {
    pub stages: Vec<PlannedStage>,
    pub passes: Vec<Pass>,
    /// The plan only finds the images that its programs choose, and leaves the tables alone.
    pub is_probe: bool,
    /// Set if the plan serves many draws.
    pub kept: Option<PlanId>,
}

/// No two plans of one process have the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PlanId(u64);

impl PlanId {
    pub fn unused() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

pub struct Pass {
    /// A range of [`EventPlan::stages`], with one stage for each of the pipeline's modules.
    pub stages: Range<usize>,
    pub pipeline: Arc<DevicePipeline>,
    pub executable: Arc<Executable>,
    pub uniforms: DrawUniforms,
    pub work: PassWork,
}

#[expect(clippy::large_enum_variant, reason = "a box would cost an allocation for each draw")]
pub enum PassWork {
    Compute { groups: [u32; 3] },
    Render(RenderWork),
}

impl EventPlan {
    pub fn add_draw(
        &mut self,
        planner: &mut Planner,
        cx: &mut GpuContext,
        (state, call): (&DrawState, &DrawCall),
        report: &mut EventReport,
    ) -> Result<(), Vec<Refusal>> {
        let (render, targets) = RenderPlan::new(planner, cx, state, report)?;
        Ok(self.add_render_pass(cx, (render, targets), (state, call), &mut report.notes)?)
    }

    pub fn add_render_pass(
        &mut self,
        cx: &mut GpuContext,
        (render, targets): (RenderPlan, Targets),
        (state, call): (&DrawState, &DrawCall),
        notes: &mut Vec<String>,
    ) -> Result<(), Refusal> {
        let (uniforms, work) = render.work(targets, cx, state, call, notes)?;
        self.push(render.stages, render.pipeline, uniforms, PassWork::Render(work));
        Ok(())
    }

    pub fn add_dispatch(
        &mut self,
        planner: &mut Planner,
        memory: &mut impl ProgramMemory,
        state: &DispatchState,
        report: &mut EventReport,
    ) -> Result<(), Vec<Refusal>> {
        check_dispatch_size(state)?;
        let &DispatchState { group_size, group_id, group_info, lds_bytes, first_group, thread_limit, groups, .. } =
            state;
        let inputs = Inputs::Compute { group_size, group_id, group_info, lds_bytes };
        let stages = [planner.stage(memory, Some(&state.program), inputs, state.border_colours, report)?];
        let pipeline = planner.pipeline(&stages, None, report)?;
        let uniforms = DrawUniforms { first_group, thread_limit, ..DrawUniforms::default() };
        self.push(stages, pipeline, uniforms, PassWork::Compute { groups });
        Ok(())
    }

    /// Whole groups of a hull, geometry or vertex program.
    pub fn add_groups(
        &mut self,
        planner: &mut Planner,
        memory: &mut impl ProgramMemory,
        (program, inputs, groups): (&StageProgram, GroupInputs, u32),
        border_colours: Address,
        report: &mut EventReport,
    ) -> Result<(), Vec<Refusal>> {
        let stages = [planner.stage(memory, Some(program), Inputs::Group(inputs), border_colours, report)?];
        let pipeline = planner.pipeline(&stages, None, report)?;
        let uniforms = DrawUniforms { thread_limit: [u32::MAX; 3], ..DrawUniforms::default() };
        self.push(stages, pipeline, uniforms, PassWork::Compute { groups: [groups, 1, 1] });
        Ok(())
    }

    /// The index lists that its draws read from the arena.
    pub fn guest_indices(&self) -> impl Iterator<Item = Span> {
        self.passes.iter().filter_map(|pass| match pass.work {
            PassWork::Render(RenderWork { geometry: Geometry::GuestIndices(_, span), .. }) => Some(span),
            _ => None,
        })
    }

    /// That of the last pass, if it is a render pass.
    pub fn render_work(&mut self) -> Option<&mut RenderWork> {
        match &mut self.passes.last_mut()?.work {
            PassWork::Render(work) => Some(work),
            PassWork::Compute { .. } => None,
        }
    }

    pub fn make_probe(&mut self) {
        self.is_probe = true;
        for pass in &mut self.passes {
            if let PassWork::Render(work) = &mut pass.work {
                work.counts_for = None;
            }
        }
    }

    fn push<const N: usize>(
        &mut self,
        stages: [PlannedStage; N],
        (pipeline, executable): PlannedPipeline,
        uniforms: DrawUniforms,
        work: PassWork,
    ) {
        let first = self.stages.len();
        self.stages.reserve_exact(N);
        self.stages.extend(stages);
        self.passes.reserve_exact(1);
        self.passes.push(Pass { stages: first..self.stages.len(), pipeline, executable, uniforms, work });
    }
}

fn check_dispatch_size(state: &DispatchState) -> Result<(), Refusal> {
    let factors = state.groups.into_iter().chain(state.group_size.map(u32::from));
    if factors.map(u128::from).product::<u128>() <= MAX_THREADS {
        return Ok(());
    }
    let ([x, y, z], threads) = (state.groups, state.group_size.map(u32::from).into_iter().product::<u32>());
    let message =
        format!("the dispatch has {x} x {y} x {z} groups of {threads} threads; the limit is {MAX_THREADS} threads");
    let next_step = "Check the dispatch packet's counts, or its indirect arguments.";
    Err(Refusal::new(RefusalKind::InputLimit, message, next_step).in_stage(Stage::Compute))
}
