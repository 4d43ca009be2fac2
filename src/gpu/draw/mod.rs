//! One draw, from registers to recorded commands.
//!
//! A [`DrawPlan`] is found without changing anything. Then memory is moved to where the draw needs it, which may end
//! the open pass; only after that is the draw recorded, and what it wrote noted.

mod blend;
mod coverage;
mod early_tests;
mod fixed;
mod indices;
mod link;
mod polygon_offset;
mod scissors;
mod targets;
mod viewport;
mod write_bases;

use std::sync::Arc;

pub use fixed::FixedState;
pub use targets::{colour_key, depth_key, uses_depth_and_stencil};

use self::indices::Geometry;
use self::scissors::Scissors;
use self::targets::Targets;
use self::viewport::DepthMapping;
use super::batch::{Attachments, DynamicState, OpenPass};
use super::buffers::Placed;
use super::observation::tag;
use super::pipelines::{DevicePipeline, Executable, PlannedStage, Planner, ProgramMemory, SharedLayout};
use super::renderer::Renderer;
use super::report::EventReport;
use super::textures::TextureGroups;
use crate::capture::EventId;
use crate::pm4::state::{DrawCall, DrawState};
use crate::refusal::Refusal;
use crate::translate::{AttributeSource, DrawUniforms, Expansion, binding};

pub struct DrawPlan {
    /// The vertex and pixel stages.
    stages: [PlannedStage; 2],
    targets: Targets,
    pipeline: Arc<DevicePipeline>,
    expansion: Expansion,
    depth: DepthMapping,
    /// The last vertex provokes, and an attribute is flat.
    last_provokes: bool,
}

/// Everything that recording a draw takes.
struct DrawCommand<'a> {
    pipeline: &'a wgpu::RenderPipeline,
    attachments: &'a Attachments,
    groups: TextureGroups,
    placed: &'a Placed,
    geometry: Geometry,
    instances: u32,
    frame: DrawUniforms,
    dynamic: DynamicState,
    scissors: Scissors,
}

impl DrawPlan {
    pub fn new(
        planner: &mut Planner,
        memory: &mut impl ProgramMemory,
        state: &DrawState,
        report: &mut EventReport,
    ) -> Result<Self, Vec<Refusal>> {
        let targets = Targets::choose(&planner.library.device, state, &mut report.notes)?;
        report.targets = targets.report(state);
        let (vertex, pixel, borders) = (&state.vertex.program, state.pixel.as_ref(), state.border_colours);
        let vertex = planner.stage(memory, Some(vertex), link::vertex_inputs(state), borders, report);
        let pixel =
            planner.stage(memory, pixel.map(|pixel| &pixel.program), link::pixel_inputs(pixel), borders, report);
        let stages = match (vertex, pixel) {
            (Ok(vertex), Ok(pixel)) => [vertex, pixel],
            (vertex, pixel) => return Err([vertex.err(), pixel.err()].into_iter().flatten().flatten().collect()),
        };

        let host_clips = planner.library.device.features().contains(wgpu::Features::CLIP_DISTANCES);
        let depth = DepthMapping::new(state, stages[1].lifted.reads_depth(), &mut report.notes);
        let mut link = link::draw_link(state, &targets, &depth, &stages[0].lifted, &stages[1].lifted, host_clips)?;
        link.early_tests =
            early_tests::are_needed(&planner.library.device, state, &link, &stages[1].lifted, &mut report.notes);
        let fixed = FixedState::new(&planner.library.device, state, &targets, &depth, &mut report.notes)?;
        let is_flat = |source: &AttributeSource| matches!(source, AttributeSource::Parameter { flat: true, .. });
        let (expansion, last_provokes) =
            (link.expansion, state.raster.provoking_last && link.attributes.iter().any(is_flat));
        let pipeline = planner.pipeline(&stages, Some((link, fixed)), report)?;
        Ok(Self { stages, targets, pipeline, expansion, depth, last_provokes })
    }

    fn writes_memory(&self) -> bool {
        self.pipeline.shape.shared == SharedLayout::WritingDraw
    }

    /// The values for the modules, and the pass's state.
    fn dynamic_state(&self, state: &DrawState, notes: &mut Vec<String>) -> (DrawUniforms, DynamicState) {
        let extent @ [width, height] = self.targets.extent;
        let (frame, [near, far]) = (viewport::frame(state, extent, &self.depth), self.depth.range);
        let dynamic = DynamicState {
            scissor: None,
            viewport: Some([0.0, 0.0, width as f32, height as f32, near, far]),
            blend_constant: blend::constant(state, notes),
            stencil_reference: fixed::stencil_faces(state).map(|[front, _]| front.reference.into()),
            index_format: None,
        };
        (frame, dynamic)
    }
}

impl Renderer {
    pub(super) fn run_draw(
        &mut self,
        event: EventId,
        state: &DrawState,
        call: &DrawCall,
        report: &mut EventReport,
    ) -> Result<(), Vec<Refusal>> {
        indices::check_size(call)?;
        let plan = DrawPlan::new(&mut self.planner, &mut self.memory, state, report)?;
        let geometry = indices::geometry(&mut self.memory, state, call, plan.expansion, plan.last_provokes)?;
        let (frame, dynamic) = plan.dynamic_state(state, &mut report.notes);

        let scissors = scissors::scissors(state, plan.targets.drawable);
        if (plan.expansion != Expansion::None || scissors.len() > 1) && plan.stages[0].lifted.has_atomics() {
            report.notes.push("the vertex program does its atomics several times for each vertex".into());
        }

        self.fast_clears.resolve_targets(&mut self.memory, event, state, &mut report.notes)?;
        self.fast_clears.resolve_images(&mut self.memory, event, &plan.stages, &mut report.notes)?;
        let placed = Placed::new(&mut self.memory, &plan.stages, report)?;
        let (mut attachments, written) = plan.targets.attach(&mut self.memory)?;
        let groups = self.bind_textures(&plan.stages, &plan.pipeline, &attachments, report)?;

        let covers = !scissors.is_empty() && !plan.targets.is_empty();
        let Executable::Render(pipeline) = &plan.pipeline.executable else { return Ok(()) };
        if geometry.count() == 0 || call.instances == 0 || !(covers || plan.writes_memory()) {
            return Ok(());
        }
        if plan.targets.is_empty() {
            attachments = Attachments::one_colour((self.scratch_target(plan.targets.extent)?, None));
        }
        written.own(&mut self.memory);
        let frame = DrawUniforms { tag: tag(event), ..frame };
        let (attachments, placed, instances) = (&attachments, &placed, call.instances);
        self.record(
            Some(event),
            &plan,
            DrawCommand { pipeline, attachments, groups, placed, geometry, instances, frame, dynamic, scissors },
        )?;
        written.record(&mut self.memory, event);
        placed.record_writes(&mut self.memory, event, &plan.stages);
        self.observation.pending |= plan.pipeline.modules.iter().any(|module| module.loops);
        Ok(())
    }

    fn scratch_target(&self, [width, height]: [u32; 2]) -> Result<wgpu::TextureView, Refusal> {
        let (device, size) = (&self.memory.batch.device, wgpu::Extent3d { width, height, depth_or_array_layers: 1 });
        let usage = wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC;
        Ok(device.checked(|_| device.plain_texture(size, Targets::STAND_IN, usage).create_view(&Default::default()))?)
    }

    /// The draw is timed if it is an `event`.
    fn record(&mut self, event: Option<EventId>, plan: &DrawPlan, command: DrawCommand<'_>) -> Result<(), Refusal> {
        let (list, count) = (command.geometry.bytes(), command.geometry.count());
        let offsets =
            self.shared.push_constants(&mut self.memory, (&plan.stages, command.placed), &command.frame, list.len())?;
        let shared =
            self.shared.get(&self.memory, &self.planner.library, plan.pipeline.shape.shared, &self.observation.buffer);
        let batch = &mut self.memory.batch;
        let (list_buffer, list_offset) = batch.push_indices(list);
        let (open, timing) = batch.render_pass(command.attachments, plan.writes_memory(), event);
        set_dynamic_state(open, &command.dynamic);
        let pass = &mut open.pass;
        pass.set_pipeline(command.pipeline);
        pass.set_bind_group(binding::SHARED_GROUP, shared, &offsets);
        for (index, group) in [binding::TEXTURE_GROUP, binding::PIXEL_TEXTURE_GROUP].into_iter().zip(&command.groups) {
            group.iter().for_each(|group| pass.set_bind_group(index, group, &[]));
        }
        timing.iter().for_each(|(queries, before)| pass.write_timestamp(queries, *before));
        let first_index = match command.geometry {
            Geometry::Vertices(_) => None,
            Geometry::Triangles(_) => {
                pass.set_vertex_buffer(0, list_buffer.slice(u64::from(list_offset)..));
                None
            }
            Geometry::Indices(format, _) => {
                if open.dynamic.index_format.replace(format) != Some(format) {
                    pass.set_index_buffer(list_buffer.slice(..), format);
                }
                Some(list_offset / format.byte_size())
            }
        };
        // A draw that reaches no pixel still runs its vertex program.
        let scissors = if command.scissors.is_empty() { &[[0; 4]] } else { &command.scissors[..] };
        for &scissor @ [x, y, width, height] in scissors {
            if open.dynamic.scissor.replace(scissor) != Some(scissor) {
                pass.set_scissor_rect(x, y, width, height);
            }
            match first_index {
                None => pass.draw(0..count, 0..command.instances),
                Some(first) => pass.draw_indexed(first..first + count, 0, 0..command.instances),
            }
        }
        timing.iter().for_each(|(queries, before)| pass.write_timestamp(queries, before + 1));
        Ok(())
    }
}

/// Sets what the draw needs and the pass does not have yet.
fn set_dynamic_state(OpenPass { pass, dynamic: current, .. }: &mut OpenPass, wanted: &DynamicState) {
    fn changed<T: Copy + PartialEq>(current: &mut Option<T>, wanted: Option<T>) -> Option<T> {
        wanted.filter(|&wanted| current.replace(wanted) != Some(wanted))
    }
    if let Some([x, y, width, height, near, far]) = changed(&mut current.viewport, wanted.viewport) {
        pass.set_viewport(x, y, width, height, near, far);
    }
    if let Some([r, g, b, a]) =
        changed(&mut current.blend_constant, wanted.blend_constant).map(|colour| colour.map(f64::from))
    {
        pass.set_blend_constant(wgpu::Color { r, g, b, a });
    }
    if let Some(reference) = changed(&mut current.stencil_reference, wanted.stencil_reference) {
        pass.set_stencil_reference(reference);
    }
}
