//! Chooses the surfaces that a draw's pass attaches, and attaches them.

use std::ops::Range;

use smallvec::SmallVec;
use wgpu::TextureAspect;

use super::fixed::stencil_faces;
use crate::capture::EventId;
use crate::gpu::batch::{Attachments, ColourAttachment};
use crate::gpu::context::GpuContext;
use crate::gpu::device::Device;
use crate::gpu::formats::FormatUsage;
use crate::gpu::memory::{MirrorId, MirrorKey, Padded, PlaneIndex};
use crate::gpu::report::{BoundTarget, Plane, TargetRole};
use crate::pm4::state::{ColourTarget, DrawState, StencilFace, StencilOperation};
use crate::pm4::{CompareFunction, Numeric};
use crate::refusal::{Refusal, RefusalKind};

#[derive(Clone, PartialEq)]
pub struct AttachmentPlan {
    /// The n of CB_COLORn; 0 for depth.
    pub index: u8,
    pub key: MirrorKey,
    pub format: wgpu::TextureFormat,
    pub level: u32,
    /// The slices that the draw can write.
    pub slices: Range<u32>,
}

#[derive(Clone, PartialEq)]
pub struct Targets {
    /// Those that the draw writes, by rising index.
    pub colour: SmallVec<[AttachmentPlan; 2]>,
    pub depth: Option<AttachmentPlan>,
    /// The size of the attachments. A smaller target is padded to it.
    pub extent: [u32; 2],
    /// The part of that which has depth and stencil, if the draw uses them.
    pub drawable: [u32; 2],
    writes_depth: bool,
    writes_stencil: bool,
}

/// The planes that a draw writes.
#[derive(Default)]
pub struct WrittenPlanes(SmallVec<[(MirrorId, PlaneIndex); 4]>);

/// Whether the draw tests, writes or copies each.
pub fn uses_depth_and_stencil(state: &DrawState) -> [bool; 2] {
    let [writes_depth, writes_stencil] = writes_depth_and_stencil(state);
    let tests_depth =
        state.depth_stencil.depth_compare != CompareFunction::Always || state.depth_stencil.bounds.is_some();
    [writes_depth || tests_depth, writes_stencil || stencil_faces(state).is_some()]
}

pub fn writes_depth_and_stencil(state: &DrawState) -> [bool; 2] {
    let Some(target) = &state.depth else { return [false; 2] };
    let changes = |face: &StencilFace| {
        face.write_mask != 0 && [face.fail, face.depth_fail, face.pass] != [StencilOperation::Keep; 3]
    };
    [
        target.copies_depth || target.draw_clears_depth || state.depth_stencil.depth_write,
        target.copies_stencil || stencil_faces(state).is_some_and(|faces| faces.iter().any(changes)),
    ]
}

/// Whether a pixel module can give exactly the value that the target would store.
pub fn module_can_round(target: &ColourTarget) -> bool {
    target.blend.is_none() && matches!(target.surface.format.numeric, Numeric::Unorm | Numeric::Snorm)
}

impl AttachmentPlan {
    fn new(device: &Device, index: u8, key: MirrorKey, level: u32, slice: u32) -> Self {
        Self { index, key, format: key.texture_format(device), level, slices: slice..slice + 1 }
    }

    /// Whether the host's format is wider than the guest's.
    pub fn is_converted(&self) -> bool {
        matches!(self.key, MirrorKey::Colour { format, .. } if format.is_converted())
    }

    fn extent(&self) -> [u32; 2] {
        let [width, height, _] =
            self.key.parts().next().map_or([1; 3], |(surface, ..)| surface.level_extent(self.level));
        [width, height]
    }

    fn planes(&self, aspect: TextureAspect) -> impl Iterator<Item = PlaneIndex> {
        self.slices.clone().map(move |slice| PlaneIndex { aspect, level: self.level, slice })
    }

    /// Brings the slices up to date, and returns the view of the first.
    fn attach(
        &self,
        cx: &mut GpuContext,
        id: MirrorId,
        aspect: TextureAspect,
    ) -> Result<Option<ColourAttachment>, Refusal> {
        self.planes(aspect).try_fold(None, |first, plane| Ok(first.or(Some(cx.memory.attach(cx.batch, id, plane)?))))
    }
}

impl Targets {
    /// The format of the attachment that a draw without targets is given, since a pass needs one.
    pub const STAND_IN: wgpu::TextureFormat = wgpu::TextureFormat::R8Unorm;

    pub fn choose(device: &Device, state: &DrawState, notes: &mut Vec<String>) -> Result<Self, Refusal> {
        let mut colour = SmallVec::<[AttachmentPlan; 2]>::new();
        for (index, target) in (0..).zip(&state.colour) {
            let Some(target) = target.as_ref().filter(|target| target.write_mask != 0 && state.pixel.is_some()) else {
                continue;
            };
            let key = MirrorKey::colour(device, &target.surface, FormatUsage::Drawing, false);
            let attached = AttachmentPlan::new(device, index, key, target.level, target.first_slice);
            if attached.is_converted() && !module_can_round(target) {
                let format = target.surface.format;
                notes.push(format!("the adapter cannot draw to {format}; it is rounded only when read"));
            }
            colour.push(attached);
        }
        let needs_depth = uses_depth_and_stencil(state).contains(&true);
        // A depth surface that is not needed stays attached, which keeps the pass open across such draws.
        let depth = state.depth.map(|target| {
            AttachmentPlan::new(device, 0, MirrorKey::depth_stencil(&target), target.level, target.first_slice)
        });
        let mut depth =
            depth.filter(|depth| needs_depth || colour.first().is_some_and(|first| first.extent() == depth.extent()));
        let largest = |axis: usize| colour.iter().chain(&depth).map(|target| target.extent()[axis]).max();
        let extent = largest(0).zip(largest(1)).map_or_else(|| covered_extent(state), <[u32; 2]>::from);
        let drawable = depth.as_ref().filter(|_| needs_depth).map_or(extent, AttachmentPlan::extent);
        for target in colour.iter_mut().chain(&mut depth).filter(|target| target.extent() != extent) {
            target.key.pad(Padded { level: target.level, slice: target.slices.start, extent });
        }
        note_overhang(state, &colour, extent, drawable, notes);
        let [writes_depth, writes_stencil] = writes_depth_and_stencil(state);
        Ok(Self { colour, depth, extent, drawable, writes_depth, writes_stencil })
    }

    pub fn is_empty(&self) -> bool {
        self.colour.is_empty() && self.depth.is_none()
    }

    /// Brings the targets up to date. Returns their views, and the planes that the draw writes.
    pub fn attach(&self, cx: &mut GpuContext) -> Result<(Attachments, WrittenPlanes), Refusal> {
        let (mut attachments, mut written) = (Attachments::default(), SmallVec::new());
        for target in &self.colour {
            let id = cx.memory.mirror(cx.batch, target.key)?;
            if target.planes(TextureAspect::All).any(|plane| written.contains(&(id, plane))) {
                let message = format!("colour target {} is the same surface as an earlier one", target.index);
                return Err(Refusal::new(RefusalKind::UnsupportedState, message, "Check the targets' bases in State."));
            }
            attachments.colour.resize(usize::from(target.index), None);
            attachments.colour.push(target.attach(cx, id, TextureAspect::All)?);
            written.extend(target.planes(TextureAspect::All).map(|plane| (id, plane)));
        }
        if let Some(target) = &self.depth {
            let id = cx.memory.mirror(cx.batch, target.key)?;
            for (_, _, aspect) in target.key.parts() {
                attachments.depth = target.attach(cx, id, aspect)?.map(|(view, _)| view);
                if if aspect == TextureAspect::DepthOnly { self.writes_depth } else { self.writes_stencil } {
                    written.extend(target.planes(aspect).map(|plane| (id, plane)));
                }
            }
        }
        Ok((attachments, WrittenPlanes(written)))
    }

    /// Every surface that the registers name, whether or not the draw touches it.
    pub fn report(&self, state: &DrawState) -> Vec<BoundTarget> {
        let is_written = |role| match role {
            TargetRole::Colour(index) => self.colour.iter().any(|target| target.index == index),
            TargetRole::Depth => self.writes_depth,
            TargetRole::Stencil => self.writes_stencil,
        };
        Self::named(state).map(|target| BoundTarget { written: is_written(target.role), ..target }).collect()
    }

    /// The same for a draw that writes nothing.
    pub fn named(state: &DrawState) -> impl Iterator<Item = BoundTarget> {
        TargetRole::all()
            .filter_map(|role| Some(BoundTarget { role, plane: Plane::of_target(state, role)?, written: false }))
    }
}

impl WrittenPlanes {
    pub fn planes(&self) -> &[(MirrorId, PlaneIndex)] {
        &self.0
    }

    pub fn own(&self, cx: &mut GpuContext) {
        self.0.iter().for_each(|&(id, plane)| cx.memory.own(cx.batch, id, plane));
    }

    pub fn record(&self, cx: &mut GpuContext, event: EventId) {
        self.0.iter().for_each(|&(id, plane)| cx.memory.drawn(event, id, plane));
    }
}

/// Says what becomes of pixels that lie in one target and outside another. The hardware's answer is not documented.
fn note_overhang(
    state: &DrawState,
    colour: &[AttachmentPlan],
    extent: [u32; 2],
    drawable: [u32; 2],
    notes: &mut Vec<String>,
) {
    let overhangs =
        |size: [u32; 2]| (0..2).any(|axis| size[axis] < extent[axis] && size[axis] < covered_extent(state)[axis]);
    if overhangs(drawable) {
        notes.push("the scissor reaches past the depth surface; nothing is drawn there".into());
    }
    for target in colour.iter().filter(|target| overhangs(target.extent())) {
        notes.push(format!(
            "the scissor reaches past colour target {}; only larger targets are drawn to there",
            target.index
        ));
    }
}

/// How far the viewport and the scissor let a draw reach.
fn covered_extent(state: &DrawState) -> [u32; 2] {
    let viewport = &state.viewport;
    [0, 1].map(|axis| {
        let edge = (viewport.offset[axis].get() + viewport.scale[axis].get().abs()).ceil() as u32;
        state.scissor.end[axis].min(if viewport.format.xy_divided { u32::MAX } else { edge }).max(1)
    })
}
