//! One dispatch, from registers to recorded commands.

use super::batch::Attachments;
use super::buffers::Placed;
use super::observation::tag;
use super::pipelines::{DevicePipeline, Executable, PlannedStage, Planner, ProgramMemory, SharedLayout};
use super::renderer::Renderer;
use super::report::EventReport;
use crate::capture::EventId;
use crate::pm4::state::DispatchState;
use crate::refusal::{Refusal, RefusalKind, Stage};
use crate::translate::{DrawUniforms, Inputs, binding};

const MAX_THREADS: u128 = 1 << 30;

pub struct DispatchPlan {
    stages: [PlannedStage; 1],
    pipeline: std::sync::Arc<DevicePipeline>,
}

impl DispatchPlan {
    pub fn new(
        planner: &mut Planner,
        memory: &mut impl ProgramMemory,
        state: &DispatchState,
        report: &mut EventReport,
    ) -> Result<Self, Vec<Refusal>> {
        check_size(state)?;
        let &DispatchState { group_size, group_id, group_info, lds_bytes, .. } = state;
        let inputs = Inputs::Compute { group_size, group_id, group_info, lds_bytes };
        let stages = [planner.stage(memory, Some(&state.program), inputs, state.border_colours, report)?];

        Ok(Self { pipeline: planner.pipeline(&stages, None, report)?, stages })
    }
}

impl Renderer {
    pub(super) fn run_dispatch(
        &mut self,
        event: EventId,
        state: &DispatchState,
        report: &mut EventReport,
    ) -> Result<(), Vec<Refusal>> {
        let DispatchPlan { stages, pipeline } = DispatchPlan::new(&mut self.planner, &mut self.memory, state, report)?;
        self.fast_clears.resolve_images(&mut self.memory, event, &stages, &mut report.notes)?;
        let placed = Placed::new(&mut self.memory, &stages, report)?;
        let groups = self.bind_textures(&stages, &pipeline, &Attachments::default(), report)?;
        let Executable::Compute(executable) = &pipeline.executable else { return Ok(()) };
        let most = self.memory.batch.device.limits().max_compute_workgroups_per_dimension;
        for (offset, [x, y, z]) in pieces(state.groups, most) {
            let first_group = std::array::from_fn(|axis| state.first_group[axis] + offset[axis]);
            let frame = DrawUniforms {
                tag: tag(event),
                first_group,
                thread_limit: state.thread_limit,
                ..DrawUniforms::default()
            };
            let offsets = self.shared.push_constants(&mut self.memory, (&stages, &placed), &frame, 0)?;
            let shared =
                self.shared.get(&self.memory, &self.planner.library, SharedLayout::Dispatch, &self.observation.buffer);
            let batch = &mut self.memory.batch;
            let mut pass = batch.compute_pass();
            let timing = batch.start_timing(event);
            pass.set_pipeline(executable);
            pass.set_bind_group(binding::SHARED_GROUP, shared, &offsets);
            pass.set_bind_group(binding::TEXTURE_GROUP, groups[0].as_ref(), &[]);
            timing.iter().for_each(|(queries, before)| pass.write_timestamp(queries, *before));
            pass.dispatch_workgroups(x, y, z);
            timing.iter().for_each(|(queries, before)| pass.write_timestamp(queries, before + 1));
        }
        if pipeline.modules[0].loops {
            self.observation.pending = true;
            self.observation.log(&mut self.memory.batch);
        }
        if !state.groups.contains(&0) {
            placed.record_writes(&mut self.memory, event, &stages);
        }
        Ok(())
    }
}

fn check_size(state: &DispatchState) -> Result<(), Refusal> {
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

/// The first group and the size of each box of at most `most` groups a side.
fn pieces(groups: [u32; 3], most: u32) -> Vec<([u32; 3], [u32; 3])> {
    if groups.contains(&0) {
        return Vec::new();
    }
    let starts = |axis: usize| (0..groups[axis]).step_by(most as usize);
    let corners = starts(2).flat_map(|z| starts(1).flat_map(move |y| starts(0).map(move |x| [x, y, z])));
    corners.map(|corner| (corner, std::array::from_fn(|axis| most.min(groups[axis] - corner[axis])))).collect()
}
