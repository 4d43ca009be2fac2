//! Chooses the surfaces that a draw's pass attaches, and attaches them.

use smallvec::SmallVec;
use wgpu::TextureAspect;

use super::fixed::stencil_faces;
use crate::capture::EventId;
use crate::gpu::batch::Attachments;
use crate::gpu::device::Device;
use crate::gpu::formats::{FormatUsage, HostFormat};
use crate::gpu::memory::{CoherentMemory, MirrorId, MirrorKey, Padded, PlaneIndex};
use crate::gpu::report::{BoundTarget, Plane, TargetRole};
use crate::pm4::layout::Surface;
use crate::pm4::state::{ColourTarget, DepthTarget, DrawState, StencilFace, StencilOperation};
use crate::pm4::{CompareFunction, Select};
use crate::refusal::{Refusal, RefusalKind};

pub struct ColourAttachmentPlan {
    /// The n of CB_COLORn; 0 for depth.
    pub index: u8,
    pub key: MirrorKey,
    pub format: wgpu::TextureFormat,
    pub level: u32,
    pub slice: u32,
}

pub struct Targets {
    /// Those that the draw writes, by rising index.
    pub colour: SmallVec<[ColourAttachmentPlan; 2]>,
    pub depth: Option<ColourAttachmentPlan>,
    /// The size of the attachments. A smaller target is padded to it.
    pub extent: [u32; 2],
    /// The part of that which has depth and stencil, if the draw uses them.
    pub drawable: [u32; 2],
    writes_depth: bool,
    writes_stencil: bool,
}

/// The planes that a draw writes.
pub struct Written(SmallVec<[(MirrorId, PlaneIndex); 4]>);

pub fn colour_key(device: &Device, surface: &Surface) -> MirrorKey {
    let format = HostFormat::choose(device, surface, FormatUsage::Drawing);
    MirrorKey::Colour { surface: *surface, format, spare: false, padded: None }
}

pub fn depth_key(target: &DepthTarget) -> MirrorKey {
    MirrorKey::DepthStencil { depth: target.depth, stencil: target.stencil, padded: None }
}

/// Whether the draw tests, writes or copies each.
pub fn uses_depth_and_stencil(state: &DrawState) -> [bool; 2] {
    let [writes_depth, writes_stencil] = writes_depth_and_stencil(state);
    let tests_depth = state.depth_stencil.depth_compare != CompareFunction::Always;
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

pub fn colour_plane(target: &ColourTarget) -> Plane {
    Plane { surface: target.surface, level: target.level, slice: target.first_slice, select: target.select }
}

impl ColourAttachmentPlan {
    fn new(device: &Device, index: u8, key: MirrorKey, level: u32, slice: u32) -> Self {
        Self { index, key, format: key.texture_format(device), level, slice }
    }

    fn extent(&self) -> [u32; 2] {
        let [width, height, _] =
            self.key.parts().next().map_or([1; 3], |(surface, ..)| surface.level_extent(self.level));
        [width, height]
    }

    fn plane(&self, aspect: TextureAspect) -> PlaneIndex {
        PlaneIndex { aspect, level: self.level, slice: self.slice }
    }
}

impl Targets {
    /// The format of the attachment that a draw without targets is given, since a pass needs one.
    pub const STAND_IN: wgpu::TextureFormat = wgpu::TextureFormat::R8Unorm;

    pub fn choose(device: &Device, state: &DrawState, notes: &mut Vec<String>) -> Result<Self, Refusal> {
        let mut colour = SmallVec::<[ColourAttachmentPlan; 2]>::new();
        for (index, target) in (0..).zip(&state.colour) {
            let Some(target) = target.as_ref().filter(|target| target.write_mask != 0 && state.pixel.is_some()) else {
                continue;
            };
            let key = colour_key(device, &target.surface);
            if matches!(key, MirrorKey::Colour { format, .. } if format.is_converted()) {
                notes.push(format!(
                    "the adapter cannot draw to {}; it is rounded only when read",
                    target.surface.format
                ));
            }
            colour.push(ColourAttachmentPlan::new(device, index, key, target.level, target.first_slice));
        }
        let needs_depth = uses_depth_and_stencil(state).contains(&true);
        // A depth surface that is not needed stays attached, which keeps the pass open across such draws.
        let depth = state
            .depth
            .map(|target| ColourAttachmentPlan::new(device, 0, depth_key(&target), target.level, target.first_slice));
        let mut depth =
            depth.filter(|depth| needs_depth || colour.first().is_some_and(|first| first.extent() == depth.extent()));
        let largest = |axis: usize| colour.iter().chain(&depth).map(|target| target.extent()[axis]).max();
        let extent = largest(0).zip(largest(1)).map_or_else(|| covered_extent(state), <[u32; 2]>::from);
        let drawable = depth.as_ref().filter(|_| needs_depth).map_or(extent, ColourAttachmentPlan::extent);
        for target in colour.iter_mut().chain(&mut depth).filter(|target| target.extent() != extent) {
            target.key.pad(Padded { level: target.level, slice: target.slice, extent });
        }
        note_overhang(state, &colour, extent, drawable, notes);
        let [writes_depth, writes_stencil] = writes_depth_and_stencil(state);
        Ok(Self { colour, depth, extent, drawable, writes_depth, writes_stencil })
    }

    pub fn is_empty(&self) -> bool {
        self.colour.is_empty() && self.depth.is_none()
    }

    /// Brings the targets up to date, and makes those that the draw writes the owners of their memory.
    pub fn attach(&self, memory: &mut CoherentMemory) -> Result<(Attachments, Written), Refusal> {
        let (mut attachments, mut written) = (Attachments::default(), SmallVec::new());
        for target in &self.colour {
            let (id, plane) = (memory.mirror(target.key)?, target.plane(TextureAspect::All));
            if written.contains(&(id, plane)) {
                let message = format!("colour target {} is the same surface as an earlier one", target.index);
                return Err(Refusal::new(RefusalKind::UnsupportedState, message, "Give each target its own surface."));
            }
            attachments.colour.resize(usize::from(target.index), None);
            attachments.colour.push(Some(memory.attach(id, plane)?));
            written.push((id, plane));
        }
        if let Some(target) = &self.depth {
            let id = memory.mirror(target.key)?;
            for (_, _, aspect) in target.key.parts() {
                attachments.depth = Some(memory.attach(id, target.plane(aspect))?.0);
                if if aspect == TextureAspect::DepthOnly { self.writes_depth } else { self.writes_stencil } {
                    written.push((id, target.plane(aspect)));
                }
            }
        }
        Ok((attachments, Written(written)))
    }

    /// Every surface that the registers name, whether or not the draw touches it.
    pub fn report(&self, state: &DrawState) -> Vec<BoundTarget> {
        let colour = (0..).zip(&state.colour).filter_map(|(index, target)| {
            let written = self.colour.iter().any(|target| target.index == index);
            Some(BoundTarget { role: TargetRole::Colour(index), plane: colour_plane(target.as_ref()?), written })
        });
        let depth_stencil = state.depth.iter().flat_map(|target| {
            let parts = [
                (TargetRole::Depth, target.depth, self.writes_depth),
                (TargetRole::Stencil, target.stencil, self.writes_stencil),
            ];
            parts.into_iter().filter_map(|(role, surface, written)| {
                let select = [Select::X, Select::X, Select::X, Select::One];
                let plane = Plane { surface: surface?, level: target.level, slice: target.first_slice, select };
                Some(BoundTarget { role, plane, written })
            })
        });
        colour.chain(depth_stencil).collect()
    }
}

impl Written {
    pub fn own(&self, memory: &mut CoherentMemory) {
        self.0.iter().for_each(|&(id, plane)| memory.own(id, plane));
    }

    pub fn record(&self, memory: &mut CoherentMemory, event: EventId) {
        self.0.iter().for_each(|&(id, plane)| memory.drawn(event, id, plane));
    }
}

/// Says what becomes of pixels that lie in one target and outside another. The hardware's answer is not documented.
fn note_overhang(
    state: &DrawState,
    colour: &[ColourAttachmentPlan],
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
