//! Records the passes of an [`EventPlan`].
//!
//! First all that the passes need is brought to the device, since a copy may end the open render pass. Then the passes are
//! recorded, several times if they miss pages, and what they wrote is entered in the ledger.

mod attached;
mod coverage;
mod draws;
mod footprints;
mod groups;
mod host_fetch;
mod images;
mod paged;
mod resolve;
mod write_bases;

use std::sync::Arc;
use std::sync::atomic::Ordering;

pub use coverage::{FragmentCounter, FragmentCounts, FragmentSet};

use self::attached::Attached;
pub use self::draws::needs_groups;
use self::footprints::Footprints;
pub use self::write_bases::may_write_elsewhere;
use super::batch::{Attachments, DynamicState, OpenPass};
use super::buffers::{PlacedRanges, SharedGroups, SideBuffer};
use super::compiles::Compiling;
use super::context::GpuContext;
use super::draw::{Geometry, RenderWork, Targets, WrittenPlanes};
use super::fast_clear::FastClears;
use super::observation::{Observation, tag};
use super::pipelines::{
    HostFetches, HostPipeline, HostStage, PipelineLibrary, PlannedStage, Planner, SharedLayout, largest_program,
};
use super::plan::{EventPlan, Pass, PassWork};
use super::report::{EventReport, Phases};
use super::settings::Settings;
use super::textures::{ResidentTextures, TextureGroups};
use crate::capture::EventId;
use crate::refusal::Refusal;
use crate::translate::{DrawUniforms, OverflowUse, binding};

/// A dispatch is split so that its workgroups need no more of the overflow buffer at once.
const OVERFLOW_BYTES: u64 = 64 << 20;

/// The caches and device objects that recording uses.
pub struct PassEncoder {
    pub planner: Planner,
    pub textures: ResidentTextures,
    pub fast_clears: FastClears,
    pub shared: SharedGroups,
    pub observation: Observation,
    attached: Option<Box<Attached>>,
    /// `None` if reuse is off.
    footprints: Option<Footprints>,
    /// Where the last page table ends in its buffer.
    tables_end: u64,
}

/// The buffers and textures of all of a plan's stages.
struct BoundStages<'a> {
    ranges: PlacedRanges<'a>,
    textures: TextureGroups,
    /// Draws only run their vertex programs, to find the pages that those need.
    skips_pixels: bool,
}

impl BoundStages<'_> {
    /// The index and the contents of each texture group of `pass`.
    fn texture_groups(&self, pass: &Pass) -> impl Iterator<Item = (u32, &wgpu::BindGroup)> {
        let stages = self.ranges.stages[pass.stages.clone()].iter().zip(&self.textures[pass.stages.clone()]);
        stages.filter_map(|(stage, group)| Some((HostStage::of(stage.stage).texture_group, group.as_ref()?)))
    }
}

impl PassEncoder {
    pub fn new(library: Arc<PipelineLibrary>, settings: &Settings) -> Self {
        let mut planner = Planner::new(Arc::clone(&library), settings.slots, Arc::clone(&settings.edits));
        planner.uses_host_fetch = settings.reuse && library.device.is_software();
        Self {
            observation: Observation::new(&library.device),
            shared: SharedGroups::new(&library.device),
            planner,
            textures: ResidentTextures::new(&library.device, settings),
            fast_clears: FastClears::default(),
            attached: None,
            footprints: settings.reuse.then(Footprints::default),
            tables_end: 0,
        }
    }

    pub fn run(
        &mut self,
        cx: &mut GpuContext,
        event: EventId,
        plan: &EventPlan,
        report: &mut EventReport,
    ) -> Result<(), Refusal> {
        self.fast_clears.resolve_images(cx, event, &plan.stages, &mut report.notes)?;
        let ranges = PlacedRanges::new(cx, plan, report)?;
        let mut attached = self.attached.take().unwrap_or_default();
        attached.attach(cx, plan)?;
        let Attached { attachments, written, .. } = &*attached;
        let textures = match plan.is_probe {
            true => self.textures.bind_aside(cx, plan)?,
            false => self.textures.bind(cx, (plan, attachments), self.planner.edits(), report)?,
        };
        let mut bound = BoundStages { ranges, textures, skips_pixels: false };

        let passes = || plan.passes.iter().zip(attachments).zip(written).filter(|((pass, _), _)| has_effect(pass));
        let record = |encoder: &mut Self, cx: &mut GpuContext, bound: &BoundStages| {
            passes().try_for_each(|((pass, attachments), written)| {
                encoder.record_pass(cx, event, (pass, bound), attachments, written)
            })
        };
        let compiling = first_run(cx, plan);
        if plan.stages.iter().any(PlannedStage::is_paged) {
            let planes: Vec<_> =
                written.iter().flat_map(WrittenPlanes::planes).map(|&plane| cx.memory.attached(plane)).collect();
            let key = self.footprints.as_mut().and_then(|footprints| footprints.key(plan));
            let touched = self.run_paged(cx, (&mut bound, key), &planes, &record)?;
            paged::record_touched(cx, event, &plan.stages, &touched, report);
        } else {
            record(self, cx, &bound)?;
        }
        compiling.into_iter().for_each(|_shown| cx.batch.wait_uncounted());
        for ((pass, _), written) in passes() {
            written.record(cx, event);
            bound.ranges.record_writes(cx, event, pass.stages.clone());
            let loops = pass.pipeline.modules.iter().any(|module| module.loops);
            self.observation.pending |= loops;
            if loops && matches!(pass.work, PassWork::Compute { .. }) {
                self.observation.log(cx.batch);
            }
        }
        attached.keep(cx);
        self.attached = Some(attached);
        Ok(())
    }

    fn record_pass(
        &mut self,
        cx: &mut GpuContext,
        event: EventId,
        (pass, bound): (&Pass, &BoundStages),
        attachments: &Attachments,
        written: &WrittenPlanes,
    ) -> Result<(), Refusal> {
        match (&pass.work, &pass.executable.wgpu) {
            (PassWork::Compute { groups }, HostPipeline::Compute(pipeline)) => {
                self.dispatch(cx, event, (pass, bound), pipeline, *groups)
            }
            (PassWork::Render(work), _) => {
                let stand_in = work.targets.is_empty().then(|| dummy_target(cx, work.targets.extent)).transpose()?;
                let stand_in = stand_in.map(|view| Attachments::one_colour((view, None)));
                written.own(cx);
                self.draw(cx, Some(event), (pass, bound), work, stand_in.as_ref().unwrap_or(attachments))
            }
            _ => Ok(()),
        }
    }

    fn dispatch(
        &mut self,
        cx: &mut GpuContext,
        event: EventId,
        (pass, bound): (&Pass, &BoundStages),
        pipeline: &wgpu::ComputePipeline,
        groups: [u32; 3],
    ) -> Result<(), Refusal> {
        let max = cx.batch.device.limits().max_compute_workgroups_per_dimension;
        let (group_bytes, needs_zeros) = match pass.pipeline.modules[0].overflow {
            OverflowUse::ByGroup { bytes, needs_zeros } => (u64::from(bytes), needs_zeros),
            _ => (0, false),
        };
        let most = OVERFLOW_BYTES.checked_div(group_bytes).map_or(u32::MAX, |groups| groups.max(1) as u32);
        for (offset, [x, y, z]) in split_dispatch(groups, max, most) {
            // Scratch memory starts with any contents, but they must be the same however the event is reached.
            if group_bytes > 0 && (needs_zeros || offset == [0; 3]) {
                let bytes = group_bytes * u64::from(x * y * z);
                let buffer = self.shared.side_buffer(&cx.batch.device, SideBuffer::Overflow, bytes)?;
                cx.batch.encoder().clear_buffer(&buffer, 0, Some(bytes));
            }
            let first_group = std::array::from_fn(|axis| pass.uniforms.first_group[axis] + offset[axis]);
            let uniforms = DrawUniforms { tag: tag(event), first_group, ..pass.uniforms };
            let offsets = self.shared.push_uniforms(cx, &bound.ranges, pass.stages.clone(), &uniforms, 0)?;
            let shared =
                self.shared.get(cx, &self.planner.library, pass.pipeline.desc.shared, &self.observation.buffer);
            let mut encoder = cx.batch.compute_pass();
            let timing = cx.batch.start_timing(event);
            encoder.set_pipeline(pipeline);
            encoder.set_bind_group(binding::SHARED_GROUP, shared, &offsets);
            bound.texture_groups(pass).for_each(|(index, group)| encoder.set_bind_group(index, group, &[]));
            timing.iter().for_each(|(queries, before)| encoder.write_timestamp(queries, *before));
            encoder.dispatch_workgroups(x, y, z);
            timing.iter().for_each(|(queries, before)| encoder.write_timestamp(queries, before + 1));
        }
        Ok(())
    }

    /// Without an `event`, the draw is not timed and its loops and samples are not reported.
    fn draw(
        &mut self,
        cx: &mut GpuContext,
        event: Option<EventId>,
        (pass, bound): (&Pass, &BoundStages),
        work: &RenderWork,
        attachments: &Attachments,
    ) -> Result<(), Refusal> {
        let (list, count, layout) = (work.geometry.bytes(), work.geometry.count(), pass.pipeline.desc.shared);
        let fetch_starts = host_fetch::starts(cx.memory, &bound.ranges, pass, work);
        let loads_all = || self.planner.library.executable(&pass.pipeline, HostFetches::new(), &mut Phases::default());
        let other = fetch_starts.is_none().then(loads_all).transpose().map_err(|mut refusals| refusals.remove(0))?;
        let HostPipeline::Render(pipeline) = &other.as_ref().unwrap_or(&pass.executable).wgpu else { return Ok(()) };
        for module in &pass.pipeline.modules {
            if let OverflowUse::Shared { bytes, zeros } = module.overflow {
                let buffer = self.shared.side_buffer(&cx.batch.device, SideBuffer::Overflow, bytes.into())?;
                cx.batch.encoder().clear_buffer(&buffer, 0, Some(zeros.into()));
            }
        }
        let uniforms = DrawUniforms { tag: event.map_or(0, tag), ..pass.uniforms };
        let offsets = self.shared.push_uniforms(cx, &bound.ranges, pass.stages.clone(), &uniforms, list.len())?;
        let shared = self.shared.get(cx, &self.planner.library, layout, &self.observation.buffer);
        let list_offset = cx.batch.push_indices(list);
        let query = work.counts_for.filter(|_| event.is_some()).map(|counts_for| cx.batch.occlusion.start(counts_for));
        let (open, timing) = cx.batch.render_pass(attachments, layout == SharedLayout::WritingDraw, event);
        set_dynamic_state(open, &work.dynamic);
        let encoder = &mut open.pass;
        encoder.set_pipeline(pipeline);
        for (slot, start) in (0..).zip(fetch_starts.into_iter().flatten()) {
            encoder.set_vertex_buffer(slot, cx.memory.arena_buffer().slice(start..));
        }
        encoder.set_bind_group(binding::SHARED_GROUP, shared, &offsets);
        bound.texture_groups(pass).for_each(|(index, group)| encoder.set_bind_group(index, group, &[]));
        timing.iter().for_each(|(queries, before)| encoder.write_timestamp(queries, *before));
        let indices = match work.geometry {
            Geometry::Vertices(_) => None,
            Geometry::Triangles(_) => {
                encoder.set_vertex_buffer(0, open.lists.slice(u64::from(list_offset)..));
                None
            }
            Geometry::Indices(format, _) => Some((format, false, list_offset)),
            Geometry::GuestIndices(format, span) => Some((format, true, cx.memory.placement(span).offset)),
        };
        let first_index = indices.map(|(format, in_arena, offset)| {
            if open.dynamic.index_buffer.replace((format, in_arena)) != Some((format, in_arena)) {
                let buffer = if in_arena { cx.memory.arena_buffer() } else { &open.lists };
                encoder.set_index_buffer(buffer.slice(..), format);
            }
            offset / format.byte_size()
        });
        // A draw that reaches no pixel still runs its vertex program.
        let scissors = if work.scissors.is_empty() || bound.skips_pixels { &[[0; 4]] } else { &work.scissors[..] };
        query.inspect(|&query| encoder.begin_occlusion_query(query));
        for &scissor @ [x, y, width, height] in scissors {
            if open.dynamic.scissor.replace(scissor) != Some(scissor) {
                encoder.set_scissor_rect(x, y, width, height);
            }
            match first_index {
                None => encoder.draw(0..count, 0..work.instances),
                Some(first) => encoder.draw_indexed(first..first + count, 0, 0..work.instances),
            }
        }
        query.inspect(|_| encoder.end_occlusion_query());
        timing.iter().for_each(|(queries, before)| encoder.write_timestamp(queries, before + 1));
        Ok(())
    }
}

/// A software adapter compiles a pipeline when it first runs. For a large program, this names that wait.
fn first_run(cx: &mut GpuContext, plan: &EventPlan) -> Option<Compiling> {
    const LARGE_INSTRUCTIONS: usize = 256;
    let new = plan.passes.iter().filter(|pass| !pass.pipeline.has_run.load(Ordering::Relaxed));
    let new = new.inspect(|pass| pass.pipeline.has_run.store(true, Ordering::Relaxed));
    let largest =
        new.filter_map(|pass| largest_program(&plan.stages[pass.stages.clone()])).max_by_key(|it| it.instructions);
    let program = largest.filter(|it| it.instructions >= LARGE_INSTRUCTIONS && cx.batch.device.is_software())?;
    cx.batch.wait_uncounted();
    Some(cx.batch.device.compiles().begin(program))
}

/// Whether the pass can change a target, memory or a counter.
fn has_effect(pass: &Pass) -> bool {
    let work = match &pass.work {
        PassWork::Compute { groups } => return !groups.contains(&0),
        PassWork::Render(work) => work,
    };
    let reaches_a_pixel = !work.scissors.is_empty() && (!work.targets.is_empty() || work.counts_for.is_some());
    let writes_memory = pass.pipeline.desc.shared == SharedLayout::WritingDraw;
    work.geometry.count() > 0 && work.instances > 0 && (reaches_a_pixel || writes_memory)
}

fn dummy_target(cx: &GpuContext, [width, height]: [u32; 2]) -> Result<wgpu::TextureView, Refusal> {
    let (device, size) = (&cx.batch.device, wgpu::Extent3d { width, height, depth_or_array_layers: 1 });
    let usage = wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC;
    Ok(device.checked(|_| device.plain_texture(size, Targets::STAND_IN, usage).create_view(&Default::default()))?)
}

/// Splits a dispatch into boxes of at most `side` groups a side and `most` in all. Returns the first group and the size
/// of each. The first is the largest.
fn split_dispatch(groups: [u32; 3], side: u32, mut most: u32) -> impl Iterator<Item = ([u32; 3], [u32; 3])> {
    let size = groups.map(|count| {
        let size = count.min(side).min(most).max(1);
        most /= size;
        size
    });
    let starts = move |axis: usize| (0..groups[axis]).step_by(size[axis] as usize);
    let corners = starts(2).flat_map(move |z| starts(1).flat_map(move |y| starts(0).map(move |x| [x, y, z])));
    corners.map(move |corner| (corner, std::array::from_fn(|axis| size[axis].min(groups[axis] - corner[axis]))))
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
