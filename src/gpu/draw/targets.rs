//! Chooses the surfaces that a draw's pass attaches, and attaches them.

use smallvec::SmallVec;
use wgpu::TextureAspect;

use super::fixed::stencil_faces;
use crate::capture::EventId;
use crate::gpu::batch::Attachments;
use crate::gpu::device::Device;
use crate::gpu::formats::{HostFormat, Purpose};
use crate::gpu::memory::{Memory, MirrorId, MirrorKey, PlaneIndex};
use crate::gpu::report::{BoundTarget, Plane, TargetRole};
use crate::pm4::Select;
use crate::pm4::layout::Surface;
use crate::pm4::state::{ColourTarget, DepthTarget, DrawState, StencilOperation};
use crate::refusal::{Refusal, RefusalKind};

pub struct Target {
    /// The n of CB_COLORn; 0 for depth.
    pub index: u8,
    pub key: MirrorKey,
    pub format: wgpu::TextureFormat,
    pub level: u32,
    pub slice: u32,
}

pub struct Targets {
    /// Those that the draw writes, by rising index.
    pub colour: SmallVec<[Target; 2]>,
    pub depth: Option<Target>,
    pub extent: [u32; 2],
    writes_depth: bool,
    writes_stencil: bool,
}

/// The planes that a draw writes.
pub struct Written(SmallVec<[(MirrorId, PlaneIndex); 4]>);

pub fn colour_key(device: &Device, surface: &Surface) -> MirrorKey {
    MirrorKey::Colour { surface: *surface, format: HostFormat::choose(device, surface, Purpose::Drawing), spare: false }
}

pub fn depth_key(target: &DepthTarget) -> MirrorKey {
    MirrorKey::DepthStencil { depth: target.depth, stencil: target.stencil }
}

pub fn colour_plane(target: &ColourTarget) -> Plane {
    Plane { surface: target.surface, level: target.level, slice: target.first_slice, select: target.select }
}

impl Target {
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
        let mut colour = SmallVec::<[Target; 2]>::new();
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
            colour.push(Target::new(device, index, key, target.level, target.first_slice));
        }
        let stencil = stencil_faces(state);
        let writes_depth =
            state.depth_stencil.depth_write || state.depth.is_some_and(|target| target.draw_clears_depth);
        let needs_depth = writes_depth || stencil.is_some() || state.depth_stencil.is_used();
        // A depth surface that is not needed stays attached, which keeps the pass open across such draws.
        let depth =
            state.depth.map(|target| Target::new(device, 0, depth_key(&target), target.level, target.first_slice));
        let depth =
            depth.filter(|depth| needs_depth || colour.first().is_some_and(|first| first.extent() == depth.extent()));
        let mut extents = colour.iter().chain(&depth).map(Target::extent);
        let extent = extents.next().unwrap_or_else(|| covered_extent(state));
        if let Some([width, height]) = extents.find(|&other| other != extent) {
            let message = format!(
                "the draw has targets of {} x {} and {width} x {height} pixels, and wgpu needs one size",
                extent[0], extent[1]
            );
            return Err(Refusal::new(RefusalKind::UnsupportedState, message, "Give all targets the same size."));
        }
        let changes = |face: &crate::pm4::state::StencilFace| {
            face.write_mask != 0 && [face.fail, face.depth_fail, face.pass] != [StencilOperation::Keep; 3]
        };
        let writes_stencil = stencil.is_some_and(|faces| faces.iter().any(changes));
        Ok(Self { colour, depth, extent, writes_depth, writes_stencil })
    }

    pub fn is_empty(&self) -> bool {
        self.colour.is_empty() && self.depth.is_none()
    }

    /// Brings the targets up to date, and makes those that the draw writes the owners of their memory.
    pub fn attach(&self, memory: &mut Memory) -> Result<(Attachments, Written), Refusal> {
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
    pub fn own(&self, memory: &mut Memory) {
        self.0.iter().for_each(|&(id, plane)| memory.own(id, plane));
    }

    pub fn record(&self, memory: &mut Memory, event: EventId) {
        self.0.iter().for_each(|&(id, plane)| memory.drawn(event, id, plane));
    }
}

/// How far a draw without targets can reach.
fn covered_extent(state: &DrawState) -> [u32; 2] {
    let viewport = &state.viewport;
    [0, 1].map(|axis| {
        let edge = (viewport.offset[axis].get() + viewport.scale[axis].get().abs()).ceil() as u32;
        state.scissor.end[axis].min(if viewport.undivided { u32::MAX } else { edge }).max(1)
    })
}
