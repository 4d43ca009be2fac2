//! Draws a draw again, adding one to each pixel of a scratch target, to count its fragments at some point of the
//! pipeline. It changes nothing that the guest or the tables can see.

use half::f16;

use super::{BoundStages, PassEncoder};
use crate::capture::EventId;
use crate::gpu::batch::Attachments;
use crate::gpu::buffers::PlacedRanges;
use crate::gpu::context::GpuContext;
use crate::gpu::draw::{self, RenderPlan, Targets, split};
use crate::gpu::memory::AttachedPlane;
use crate::gpu::pipelines::{FixedState, PlannedStage};
use crate::gpu::plan::{EventPlan, PassWork};
use crate::gpu::report::{Coverage, EventReport};
use crate::pm4::state::{DrawCall, DrawState, Scissor};
use crate::pm4::{CompareFunction, Numeric, Select};
use crate::refusal::{Refusal, RefusalKind, Stage};
use crate::translate::{ColourOutput, DrawLink, Inputs, NumberKind};

/// Every adapter can blend into it.
const COUNT_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::R16Float;

/// Which of a draw's fragments are counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FragmentSet {
    /// Those that it would have with no culling, clipping or scissor.
    Unculled,
    /// Those of front and back faces, culled or not.
    BothFaces,
    /// Those of back faces, culled or not.
    BackFacing,
    /// Those on the edges of its primitives, culled or not.
    Edges,
    Unscissored,
    Rasterised,
    /// Those that the pixel program does not discard.
    Kept,
    /// Those that are kept and pass the stencil test, as if there were no depth test.
    PassingStencil,
    /// Those that are kept and pass the depth test, as if there were no stencil test.
    PassingDepth,
    /// Those that are kept and pass both tests.
    Passing,
}

impl FragmentSet {
    fn ignores_culling(self) -> bool {
        matches!(self, Self::Unculled | Self::BothFaces | Self::BackFacing | Self::Edges)
    }

    fn follows_pixel_program(self) -> bool {
        matches!(self, Self::Kept | Self::PassingStencil | Self::PassingDepth | Self::Passing)
    }

    /// Switches off what would drop a fragment of this set.
    fn applied_to(self, real: &DrawState) -> DrawState {
        let mut state = real.clone();
        let DrawState { raster, clip, scissor, depth_stencil: tests, .. } = &mut state;
        if self.ignores_culling() {
            (raster.discard, raster.cull_back) = (false, false);
            raster.cull_front = self == Self::BackFacing;
        }
        if matches!(self, Self::Unculled | Self::Unscissored) {
            (*scissor, raster.clip_rectangles) = (Scissor { start: [0; 2], end: [u32::MAX; 2] }, None);
        }
        if self == Self::Unculled {
            (clip.near, clip.far, clip.discard_band) = (false, false, None);
            (clip.user_planes, clip.clip_distances, clip.cull_distances) = (0, 0, 0);
        }
        if !matches!(self, Self::PassingDepth | Self::Passing) {
            (tests.depth_compare, tests.depth_write, tests.bounds) = (CompareFunction::Always, false, None);
        }
        if !matches!(self, Self::PassingStencil | Self::Passing) {
            tests.stencil = None;
        }
        state
    }
}

/// Adds up the fragments of any number of draws on the device. The first draw sets its size.
pub struct FragmentCounter {
    set: FragmentSet,
    only: Option<[u32; 2]>,
    /// The layer and sample that are counted, as [`DrawState::shown_slice`] gives them.
    pub(in crate::gpu) slice: u32,
    counts: Option<wgpu::TextureView>,
    /// A copy of the depth and stencil that the first draw found, so that the tests may write.
    depth: Option<wgpu::TextureView>,
}

impl FragmentCounter {
    pub fn new(set: FragmentSet) -> Self {
        Self { set, only: None, slice: 0, counts: None, depth: None }
    }

    pub fn in_slice(self, slice: u32) -> Self {
        Self { slice, ..self }
    }

    /// Counts at one pixel, and gives counts of 1 x 1.
    pub fn at(set: FragmentSet, pixel: [u32; 2]) -> Self {
        Self { only: Some(pixel), ..Self::new(set) }
    }

    pub(in crate::gpu) fn check(&self, state: &DrawState) -> Result<(), Refusal> {
        if split::exports_stencil(state) && matches!(self.set, FragmentSet::PassingStencil | FragmentSet::Passing) {
            return Err(cannot_run_again(Stage::Pixel, "the pixel program exports stencil"));
        }
        Ok(())
    }

    pub(in crate::gpu) fn finish(self, cx: &mut GpuContext) -> Result<FragmentCounts, Refusal> {
        let Some(texture) = self.counts.as_ref().map(wgpu::TextureView::texture) else {
            return Ok(FragmentCounts::default());
        };
        let ([x, y], [width, height]) = match self.only {
            Some([x, y]) if x >= texture.width() || y >= texture.height() => return Ok(FragmentCounts::default()),
            Some(pixel) => (pixel, [1; 2]),
            None => ([0; 2], [texture.width(), texture.height()]),
        };
        let from = wgpu::TexelCopyTextureInfo { origin: wgpu::Origin3d { x, y, z: 0 }, ..texture.as_image_copy() };
        let bytes = cx.batch.download(from, width, height).finish(cx.batch);
        cx.batch.check()?;
        let count = |&bits: &[u8; 2]| if bits == [0; 2] { 0 } else { f16::from_le_bytes(bits).to_f32() as u16 };
        Ok(FragmentCounts { width, height, counts: bytes.as_chunks().0.iter().map(count).collect() })
    }
}

/// How many fragments each pixel got, row by row.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FragmentCounts {
    pub width: u32,
    pub height: u32,
    pub counts: Vec<u16>,
}

impl FragmentCounts {
    /// A half float holds every whole number up to this one, so a count that reaches it is only a lower bound.
    pub const MAX: u16 = 2048;

    /// 0 outside.
    pub fn at(&self, [x, y]: [u32; 2]) -> u16 {
        if x < self.width && y < self.height { self.counts[y as usize * self.width as usize + x as usize] } else { 0 }
    }

    pub fn total(&self) -> u64 {
        self.counts.iter().map(|&count| u64::from(count)).sum()
    }

    /// How many pixels got any.
    pub fn pixels(&self) -> u64 {
        self.counts.iter().filter(|&&count| count > 0).count() as u64
    }

    pub fn most(&self) -> u16 {
        self.counts.iter().copied().max().unwrap_or(0)
    }

    /// The middle one of the pixels that got any, which is seldom on an edge.
    pub fn typical_pixel(&self) -> Option<[u32; 2]> {
        let mut reached = (0..).zip(&self.counts).filter(|&(_, &count)| count > 0);
        let (index, _): (u32, _) = reached.nth(self.pixels() as usize / 2)?;
        let y = index / self.width;
        let row: Vec<u32> = (0..self.width).filter(|&x| self.at([x, y]) > 0).collect();
        Some([row[row.len() / 2], y])
    }
}

impl From<FragmentCounts> for Coverage {
    fn from(FragmentCounts { width, height, counts }: FragmentCounts) -> Self {
        Self { width, height, covered: counts.into_iter().map(|count| count > 0).collect() }
    }
}

impl PassEncoder {
    /// The pixels that a draw reaches after culling and the scissor, and before its pixel program and any test.
    pub fn coverage(&mut self, cx: &mut GpuContext, state: &DrawState, call: &DrawCall) -> Result<Coverage, Refusal> {
        if state.geometry.is_some() {
            let message = "a depth copy or a resolve has a hull or geometry stage, stream-out or layers";
            return Err(Refusal::new(
                RefusalKind::UnsupportedState,
                message,
                "Check the draw's stages in the State panel.",
            ));
        }
        let mut counter = FragmentCounter::new(FragmentSet::Rasterised);
        self.count(cx, &mut counter, state, call)?;
        counter.finish(cx).map(Coverage::from)
    }

    /// False if no pixel gets two of the draw's fragments.
    pub(super) fn may_overlap(&mut self, cx: &mut GpuContext, state: &DrawState, call: &DrawCall) -> bool {
        let mut counter = FragmentCounter::new(FragmentSet::Rasterised);
        let counted = self.count(cx, &mut counter, state, call).and_then(|()| counter.finish(cx));
        !counted.is_ok_and(|counts| counts.most() <= 1)
    }

    pub fn count(
        &mut self,
        cx: &mut GpuContext,
        counter: &mut FragmentCounter,
        state: &DrawState,
        call: &DrawCall,
    ) -> Result<(), Refusal> {
        // These sets do their own culling.
        if counter.set.ignores_culling() {
            return self.count_part(cx, counter, state, call);
        }
        split::by_face(state.clone()).try_for_each(|state| self.count_part(cx, counter, &state, call))
    }

    fn count_part(
        &mut self,
        cx: &mut GpuContext,
        counter: &mut FragmentCounter,
        real: &DrawState,
        call: &DrawCall,
    ) -> Result<(), Refusal> {
        draw::check_size(call)?;
        let (set, device, report) = (counter.set, cx.batch.device.clone(), &mut EventReport::default());
        let (mut state, mut targets) = (set.applied_to(real), Targets::choose(&device, real, &mut Vec::new())?);
        let known = counter.counts.as_ref().map(|view| [view.texture().width(), view.texture().height()]);
        if let Some(extent) = known.or_else(|| named_extent(&targets, real).filter(|_| targets.is_empty())) {
            targets.drawable = if targets.depth.is_some() { targets.drawable } else { extent };
            targets.drawable = [0, 1].map(|axis| targets.drawable[axis].min(extent[axis]));
            targets.extent = extent;
        }
        targets.colour.clear();
        targets
            .depth
            .take_if(|_| !set.follows_pixel_program() || !draw::uses_depth_and_stencil(&state).contains(&true));
        if !(set.follows_pixel_program() && self.pixel_program_decides(cx, real)?) {
            state.pixel = None;
        }
        if set == FragmentSet::Edges && !device.features().contains(wgpu::Features::POLYGON_MODE_LINE) {
            let message = "the adapter cannot outline polygons";
            return Err(Refusal::new(RefusalKind::AdapterLimit, message, "See the wireframe in Vertices."));
        }
        let adjust = |link: &mut DrawLink, fixed: &mut FixedState| count_in_place_of_colour(set, link, fixed);
        let render =
            RenderPlan::adjusted(&mut self.planner, cx, (&state, &targets), report, adjust).map_err(first_refusal)?;
        if render.stages[0].lifted.writes_memory() {
            return Err(cannot_run_again(Stage::Vertex, "the vertex program writes memory"));
        }
        let attachments = counter.attachments(cx, &targets)?;
        if let Some(pixel) = counter.only {
            let Scissor { start, end } = &mut state.scissor;
            *start = [0, 1].map(|axis| start[axis].max(pixel[axis]));
            *end = [0, 1].map(|axis| end[axis].min(pixel[axis].saturating_add(1)));
        }
        let has_faces = set != FragmentSet::BackFacing || state.primitive.is_polygons();
        let mut plan = EventPlan::default();
        plan.add_render_pass(cx, (render, targets), (&state, call), &mut report.notes)?;
        let ranges = PlacedRanges::new(cx, &plan, report)?;
        let mut bound = BoundStages { ranges, textures: self.textures.bind_aside(cx, &plan)?, skips_pixels: false };
        let record = |encoder: &mut Self, cx: &mut GpuContext, bound: &BoundStages| {
            plan.passes.iter().try_for_each(|pass| match &pass.work {
                PassWork::Render(work) if has_faces && work.geometry.count() > 0 && !work.scissors.is_empty() => {
                    encoder.draw(cx, None, (pass, bound), work, &attachments)
                }
                _ => Ok(()),
            })
        };
        if plan.stages.iter().any(PlannedStage::is_paged) {
            let planes = Vec::from_iter(counter.counts.iter().chain(&counter.depth).map(AttachedPlane::only_one_of));
            self.run_paged(cx, (&mut bound, None), &planes, &record).map(drop)
        } else {
            record(self, cx, &bound)
        }
    }

    /// Whether the pixel program can drop a fragment or move its depth. Fails if it can, and may not run again.
    fn pixel_program_decides(&mut self, cx: &mut GpuContext, state: &DrawState) -> Result<bool, Refusal> {
        let Some(pixel) = &state.pixel else { return Ok(false) };
        let (inputs, report) = (Inputs::pixel(Some(pixel)), &mut EventReport::default());
        let stage = self
            .planner
            .stage(cx, Some(&pixel.program), inputs, state.border_colours, report)
            .map_err(first_refusal)?;
        let decides = stage.lifted.may_discard() || pixel.exports_mask || pixel.exports_depth;
        if self.planner.edits().wgsl.contains_key(&stage.hash) {
            Err(cannot_run_again(Stage::Pixel, "the pixel program is edited WGSL"))
        } else if decides && stage.lifted.writes_memory() {
            Err(cannot_run_again(Stage::Pixel, "the pixel program writes memory"))
        } else {
            Ok(decides)
        }
    }

    /// Carries out the fast clears of a draw's targets and images, as the draw is about to.
    pub fn resolve_clears(&mut self, cx: &mut GpuContext, event: EventId, state: &DrawState) -> Result<(), Refusal> {
        let report = &mut EventReport::default();
        self.fast_clears.resolve_targets(cx, event, state, &mut report.notes)?;
        let (pixel, borders) = (state.pixel.as_ref(), state.border_colours);
        let vertex = state.geometry.is_none().then_some((&state.vertex.program, Inputs::Vertex(state.vertex.mode)));
        for (program, inputs) in vertex.into_iter().chain(pixel.map(|stage| (&stage.program, Inputs::pixel(pixel)))) {
            if let Ok(stage) = self.planner.stage(cx, Some(program), inputs, borders, report) {
                self.fast_clears.resolve_images(cx, event, &[stage], &mut report.notes)?;
            }
        }
        Ok(())
    }
}

impl FragmentCounter {
    fn attachments(&mut self, cx: &mut GpuContext, targets: &Targets) -> Result<Attachments, Refusal> {
        use wgpu::TextureUsages as Usages;
        let (device, [width, height]) = (cx.batch.device.clone(), targets.extent);
        let size = wgpu::Extent3d { width, height, depth_or_array_layers: 1 };
        let scratch = |format| {
            let usage = Usages::RENDER_ATTACHMENT | Usages::COPY_SRC | Usages::COPY_DST;
            device.checked(|_| device.plain_texture(size, format, usage).create_view(&Default::default()))
        };
        let counts = self.counts.take().map_or_else(|| scratch(COUNT_FORMAT), Ok)?;
        if let Some(plan) = targets.depth.as_ref().filter(|_| self.depth.is_none())
            && let Some(real) = targets.attach(cx)?.0.depth
        {
            let copy = scratch(plan.format)?;
            let (mip_level, z) = if plan.key.padded().is_some() { (0, 0) } else { (plan.level, plan.slices.start) };
            let origin = wgpu::Origin3d { x: 0, y: 0, z };
            let from = wgpu::TexelCopyTextureInfo { mip_level, origin, ..real.texture().as_image_copy() };
            cx.batch.encoder().copy_texture_to_texture(from, copy.texture().as_image_copy(), size);
            self.depth = Some(copy);
        }
        let colour = (self.counts.insert(counts).clone(), None);
        Ok(Attachments { depth: self.depth.clone(), ..Attachments::one_colour(colour) })
    }
}

/// The size of the largest surface that the registers name.
fn named_extent(targets: &Targets, state: &DrawState) -> Option<[u32; 2]> {
    let extents = targets.report(state).into_iter().map(|target| target.plane.surface.level_extent(target.plane.level));
    extents.map(|[width, height, _]| [width, height]).reduce(|a, b| [a[0].max(b[0]), a[1].max(b[1])])
}

/// Has the pixel module give 1 in place of its colours, and the host add that up.
fn count_in_place_of_colour(set: FragmentSet, link: &mut DrawLink, fixed: &mut FixedState) {
    let (packing, kind, swizzle) = (Numeric::Float, NumberKind::Float, [Select::One; 4]);
    link.colour[0] =
        Some(ColourOutput { rounds_to: None, logic: None, export: 0, packing, alpha_in_green: false, kind, swizzle });
    link.dual_source = false;
    let add = wgpu::BlendComponent { dst_factor: wgpu::BlendFactor::One, ..wgpu::BlendComponent::REPLACE };
    let blend = Some(wgpu::BlendState { color: add, alpha: add });
    fixed.colour = smallvec::smallvec![Some(wgpu::ColorTargetState { blend, ..COUNT_FORMAT.into() })];
    if set == FragmentSet::Edges && fixed.primitive.topology == wgpu::PrimitiveTopology::TriangleList {
        fixed.primitive.polygon_mode = wgpu::PolygonMode::Line;
    }
}

fn first_refusal(mut all: Vec<Refusal>) -> Refusal {
    all.remove(0)
}

fn cannot_run_again(stage: Stage, reason: &str) -> Refusal {
    let message = format!("{reason}, so it cannot be run again to count fragments");
    Refusal::new(RefusalKind::UnsupportedState, message, "Compare the picture with the event before.").in_stage(stage)
}
