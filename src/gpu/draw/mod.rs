//! Turns the state of a draw into its pipeline, targets, geometry and dynamic state. Nothing here records a draw.

mod blend;
mod early_tests;
mod fixed;
mod indices;
mod link;
mod polygon_offset;
mod scissors;
pub mod split;
mod targets;
mod viewport;

pub use indices::{Geometry, check_size, indices};
pub use targets::{Targets, WrittenPlanes, uses_depth_and_stencil, writes_depth_and_stencil};

use self::indices::Assembly;
use self::scissors::Scissors;
use self::viewport::DepthMapping;
use super::batch::DynamicState;
use super::context::GpuContext;
use super::occlusion::CountsFor;
use super::pipelines::{FixedState, PlannedPipeline, PlannedStage, Planner, ProgramMemory, SharedLayout};
use super::report::EventReport;
use crate::pm4::state::{DrawCall, DrawState, IndexBuffer, IndexFormat};
use crate::refusal::Refusal;
use crate::translate::{AttributeSource, DrawLink, DrawUniforms, Expansion, Inputs};

/// The render pipeline of a draw, with its vertex and pixel stages.
pub struct RenderPlan {
    pub stages: [PlannedStage; 2],
    pub pipeline: PlannedPipeline,
    assembly: Assembly,
    depth: DepthMapping,
}

/// What a render pass draws, and where.
pub struct RenderWork {
    pub targets: Targets,
    pub geometry: Geometry,
    pub instances: u32,
    pub dynamic: DynamicState,
    pub scissors: Scissors,
    pub counts_for: Option<CountsFor>,
    /// A vertex's index may be any 32-bit number.
    pub has_wide_indices: bool,
    assembly: Assembly,
}

impl RenderWork {
    /// Makes this the work of another draw with the same state.
    pub fn set_call(&mut self, cx: &mut GpuContext, state: &DrawState, call: &DrawCall) -> Result<(), Refusal> {
        self.geometry = indices::geometry(cx, state, call, self.assembly)?;
        (self.instances, self.counts_for) = (call.instances, cx.batch.occlusion.counts_for(state.counts_samples));
        let is_wide = |buffer: IndexBuffer| buffer.format == IndexFormat::U32;
        self.has_wide_indices = state.index_offset != 0 || call.indices.is_some_and(is_wide);
        Ok(())
    }
}

impl RenderPlan {
    pub fn new(
        planner: &mut Planner,
        memory: &mut impl ProgramMemory,
        state: &DrawState,
        report: &mut EventReport,
    ) -> Result<(Self, Targets), Vec<Refusal>> {
        let targets = Targets::choose(&planner.library.device, state, &mut report.notes)?;
        report.targets = targets.report(state);
        Ok((Self::adjusted(planner, memory, (state, &targets), report, |_, _| {})?, targets))
    }

    /// `adjust` has the last word on what the pipeline is built from.
    pub fn adjusted(
        planner: &mut Planner,
        memory: &mut impl ProgramMemory,
        (state, targets): (&DrawState, &Targets),
        report: &mut EventReport,
        adjust: impl FnOnce(&mut DrawLink, &mut FixedState),
    ) -> Result<Self, Vec<Refusal>> {
        let (vertex, pixel, borders) = (&state.vertex.program, state.pixel.as_ref(), state.border_colours);
        let vertex = planner.stage(memory, Some(vertex), Inputs::Vertex(state.vertex.mode), borders, report);
        let pixel = planner.stage(memory, pixel.map(|pixel| &pixel.program), Inputs::pixel(pixel), borders, report);
        let mut stages = match (vertex, pixel) {
            (Ok(vertex), Ok(pixel)) => [vertex, pixel],
            (vertex, pixel) => return Err([vertex.err(), pixel.err()].into_iter().flatten().flatten().collect()),
        };

        let depth = DepthMapping::new(state, stages[1].lifted.reads_depth(), &mut report.notes);
        let [vertex, pixel] = &mut stages;
        let mut link = link::draw_link(state, targets, &depth, &vertex.lifted, pixel, &planner.library.device)?;
        let repeats_vertices =
            link.expansion != Expansion::None || state.raster.clip_rectangles.is_some() || split::is_needed(state);
        if repeats_vertices && stages[0].lifted.has_atomics() {
            return Err(link::in_groups(
                "has atomics, and the host's vertex stage would run it several times for a vertex",
            )
            .into());
        }
        link.early_tests =
            early_tests::are_needed(&planner.library.device, state, &link, &stages[1].lifted, &mut report.notes);
        let mut fixed = fixed::fixed_state(&planner.library.device, state, targets, &depth, &mut report.notes)?;
        adjust(&mut link, &mut fixed);
        let is_flat = |source: &AttributeSource| matches!(source, AttributeSource::Parameter { flat: true, .. });
        let (expansion, last_provokes) =
            (link.expansion, state.raster.provoking_last && link.attributes.iter().any(is_flat));
        let pipeline = planner.pipeline(&stages, Some((link, fixed)), report)?;
        let assembly =
            Assembly { expansion, last_provokes, writes_arena: pipeline.0.desc.shared != SharedLayout::Draw };
        Ok(Self { stages, pipeline, assembly, depth })
    }

    /// Reads the indices, and works out what changes from one draw with this pipeline to the next.
    pub fn work(
        &self,
        targets: Targets,
        cx: &mut GpuContext,
        state: &DrawState,
        call: &DrawCall,
        notes: &mut Vec<String>,
    ) -> Result<(DrawUniforms, RenderWork), Refusal> {
        let &Self { assembly, depth, .. } = self;
        let (extent @ [width, height], [near, far]) = (targets.extent, depth.range);
        let dynamic = DynamicState {
            scissor: None,
            viewport: Some([0.0, 0.0, width as f32, height as f32, near, far]),
            blend_constant: None,
            stencil_reference: fixed::stencil_faces(state).map(|[front, _]| front.reference.into()),
            index_buffer: None,
        };
        let scissors = scissors::scissors(state, targets.drawable);
        let mut work = RenderWork {
            targets,
            geometry: Geometry::Vertices(0),
            instances: 0,
            dynamic,
            scissors,
            counts_for: None,
            has_wide_indices: false,
            assembly,
        };
        work.set_call(cx, state, call)?;
        work.dynamic.blend_constant = blend::constant(state, notes);
        Ok((viewport::uniforms(state, extent, &depth), work))
    }
}
