//! A mirror: a wgpu texture with the same levels and slices as a guest surface, and the state of each of its planes.
//! A plane is one slice of one level.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wgpu::{TextureAspect, TextureFormat, TextureUsages};

use super::ledger::Version;
use crate::capture::{FrameId, Span};
use crate::gpu::batch::{Attachments, ColourAttachment};
use crate::gpu::device::{Device, DeviceError};
use crate::gpu::formats::{FormatUsage, HostFormat};
use crate::pm4::Packing;
use crate::pm4::layout::{LevelAddressing, Surface, SurfaceDimension, SurfaceLayout};
use crate::pm4::state::DepthTarget;

/// After this many frames without use, a mirror is written back and dropped.
const IDLE_FRAMES: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MirrorKey {
    /// A `spare` is a second copy, which a draw samples while it draws to the first.
    Colour { surface: Surface, format: HostFormat, spare: bool, padded: Option<Padded> },
    /// The guest keeps depth and stencil apart; the host has them in one texture.
    DepthStencil { depth: Option<Surface>, stencil: Option<Surface>, padded: Option<Padded> },
}

/// The one plane that a mirror holds, in the top left of a larger texture. wgpu wants all of a pass's attachments to
/// have one size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Padded {
    pub level: u32,
    pub slice: u32,
    pub extent: [u32; 2],
}

impl MirrorKey {
    pub fn colour(device: &Device, surface: &Surface, usage: FormatUsage, spare: bool) -> Self {
        Self::Colour { surface: *surface, format: HostFormat::choose(device, surface, usage), spare, padded: None }
    }

    pub fn depth_stencil(target: &DepthTarget) -> Self {
        Self::DepthStencil { depth: target.depth, stencil: target.stencil, padded: None }
    }

    pub fn pad(&mut self, to: Padded) {
        let (Self::Colour { padded, .. } | Self::DepthStencil { padded, .. }) = self;
        *padded = Some(to);
    }

    pub fn padded(self) -> Option<Padded> {
        let (Self::Colour { padded, .. } | Self::DepthStencil { padded, .. }) = self;
        padded
    }

    /// The shape of the host's texture for `surface`.
    pub(super) fn host_shape(self, surface: &Surface) -> Surface {
        self.padded().map_or(*surface, |Padded { extent: [width, height], .. }| Surface {
            dimension: SurfaceDimension::D2,
            width,
            height,
            slices: 1,
            levels: 1,
            ..*surface
        })
    }

    /// The surface, format and aspect of each part.
    pub fn parts(self) -> impl Iterator<Item = (Surface, HostFormat, TextureAspect)> {
        let parts = match self {
            Self::Colour { surface, format, .. } => [Some((surface, format, TextureAspect::All)), None],
            Self::DepthStencil { depth, stencil, .. } => [
                depth.map(|surface| (surface, HostFormat::of_depth(surface.format), TextureAspect::DepthOnly)),
                stencil.map(|surface| (surface, HostFormat::of_stencil(), TextureAspect::StencilOnly)),
            ],
        };
        parts.into_iter().flatten()
    }

    pub fn texture_format(self, device: &Device) -> TextureFormat {
        match self {
            Self::Colour { format, .. } => format.wgpu,
            Self::DepthStencil { depth, stencil, .. } => match (depth.map(|depth| depth.format.packing), stencil) {
                (Some(Packing::P16), None) => TextureFormat::Depth16Unorm,
                (Some(Packing::P32), None) => TextureFormat::Depth32Float,
                (Some(Packing::P32), _) if device.features().contains(wgpu::Features::DEPTH32FLOAT_STENCIL8) => {
                    TextureFormat::Depth32FloatStencil8
                }
                _ => TextureFormat::Depth24PlusStencil8,
            },
        }
    }
}

/// One slice of one level of a mirror's colour, depth or stencil.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PlaneIndex {
    pub aspect: TextureAspect,
    pub level: u32,
    pub slice: u32,
}

/// The levels and layers that a program sees, and how.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ViewKey {
    pub dimension: wgpu::TextureViewDimension,
    pub levels: std::ops::Range<u32>,
    pub layers: std::ops::Range<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlaneState {
    Unloaded,
    /// It equalled guest memory at this version.
    Copied(Version),
    /// It was drawn to, and is newer than any other copy.
    Owned,
}

#[derive(Clone)]
pub struct MirrorAspect {
    pub layout: Arc<SurfaceLayout>,
    pub format: HostFormat,
    pub aspect: TextureAspect,
    states: Vec<PlaneState>,
}

impl MirrorAspect {
    pub fn new(layout: Arc<SurfaceLayout>, format: HostFormat, aspect: TextureAspect) -> Self {
        let count = layout.surface().levels * layout.surface().slices;
        Self { layout, format, aspect, states: vec![PlaneState::Unloaded; count as usize] }
    }

    pub fn surface(&self) -> &Surface {
        self.layout.surface()
    }

    pub fn whole_span(&self) -> Span {
        Span::new(self.layout.start(), self.layout.bytes())
    }

    /// The blocks that hold a plane. The levels of a mip tail, and the slices of a thick block, share theirs.
    pub fn span(&self, plane: PlaneIndex) -> Span {
        super::level_span(&self.layout, plane.level, plane.slice..plane.slice + 1)
    }

    pub fn shares_blocks(&self, plane: PlaneIndex) -> bool {
        let mut other_levels = (0..self.surface().levels).filter(|&level| level != plane.level);
        self.addressing(plane).block_log2[2] > 0
            || other_levels.any(|level| self.span(PlaneIndex { level, ..plane }) == self.span(plane))
    }

    pub fn addressing(&self, plane: PlaneIndex) -> &LevelAddressing {
        self.layout.level_addressing(plane.level)
    }

    pub fn state(&self, plane: PlaneIndex) -> PlaneState {
        self.states[self.position(plane)]
    }

    pub fn set_state(&mut self, plane: PlaneIndex, state: PlaneState) {
        let position = self.position(plane);
        self.states[position] = state;
    }

    pub fn unload(&mut self) {
        self.states.fill(PlaneState::Unloaded);
    }

    pub fn owned_planes(&self) -> impl Iterator<Item = PlaneIndex> {
        let owned = (0..).zip(&self.states).filter(|(_, state)| **state == PlaneState::Owned);
        let slices = self.surface().slices;
        owned.map(move |(position, _)| PlaneIndex {
            aspect: self.aspect,
            level: position / slices,
            slice: position % slices,
        })
    }

    fn position(&self, plane: PlaneIndex) -> usize {
        (plane.level * self.surface().slices + plane.slice) as usize
    }
}

pub struct Mirror {
    pub key: MirrorKey,
    pub texture: wgpu::Texture,
    pub parts: Vec<MirrorAspect>,
    pub last_frame: FrameId,
    /// Whether more than one frame has used it.
    pub recurs: bool,
    /// Whether anything was ever drawn to it.
    pub drawn: bool,
    /// A checkpoint's copy of the texture, while the two are still equal.
    pub saved: Option<wgpu::Texture>,
    attachments: FxHashMap<(u32, u32), wgpu::TextureView>,
    views: FxHashMap<ViewKey, wgpu::TextureView>,
}

impl Mirror {
    /// `parts` is not empty.
    pub fn new(device: &Device, key: MirrorKey, parts: Vec<MirrorAspect>, frame: FrameId) -> Self {
        let format = key.texture_format(device);
        let allowed = device.format_features(format).map_or(TextureUsages::empty(), |format| format.allowed_usages);
        let usage = TextureUsages::COPY_SRC | (allowed & TextureUsages::RENDER_ATTACHMENT);
        let texture = new_texture(device, &key.host_shape(parts[0].surface()), format, usage);
        let (attachments, views) = Default::default();
        Self { key, texture, parts, last_frame: frame, recurs: false, drawn: false, saved: None, attachments, views }
    }

    pub fn part(&self, plane: PlaneIndex) -> &MirrorAspect {
        &self.parts[self.part_position(plane)]
    }

    pub fn part_mut(&mut self, plane: PlaneIndex) -> &mut MirrorAspect {
        let position = self.part_position(plane);
        &mut self.parts[position]
    }

    fn part_position(&self, plane: PlaneIndex) -> usize {
        if plane.aspect == TextureAspect::StencilOnly { self.parts.len() - 1 } else { 0 }
    }

    pub fn owned_planes(&self) -> impl Iterator<Item = PlaneIndex> {
        self.parts.iter().flat_map(MirrorAspect::owned_planes)
    }

    /// Whether guest memory could stand in for it. A target in a wider host format keeps bits that the guest's drops.
    pub fn is_replaceable(&self) -> bool {
        let is_wider = match self.key {
            MirrorKey::Colour { format, .. } => format.is_converted(),
            MirrorKey::DepthStencil { depth, stencil, .. } => {
                stencil.is_some() && depth.is_some_and(|depth| depth.format.packing == Packing::P16)
            }
        };
        !(self.drawn && is_wider)
    }

    /// The level and slice of the texture that hold a plane.
    pub fn host_plane(&self, plane: PlaneIndex) -> PlaneIndex {
        if self.key.padded().is_some() { PlaneIndex { level: 0, slice: 0, ..plane } } else { plane }
    }

    pub fn location(&self, plane: PlaneIndex) -> wgpu::TexelCopyTextureInfo<'_> {
        let plane = self.host_plane(plane);
        let origin = wgpu::Origin3d { x: 0, y: 0, z: plane.slice };
        wgpu::TexelCopyTextureInfo { texture: &self.texture, mip_level: plane.level, origin, aspect: plane.aspect }
    }

    /// The size of one plane, in whole blocks of texels.
    pub fn plane_size(&self, plane: PlaneIndex) -> wgpu::Extent3d {
        let [width, height, _] = self.part(plane).surface().level_extent(plane.level);
        wgpu::Extent3d { width, height, depth_or_array_layers: 1 }.physical_size(self.texture.format())
    }

    /// The size of a copy to or from a plane. wgpu copies stencil only whole, so that takes any padding along.
    pub fn copy_size(&self, plane: PlaneIndex) -> wgpu::Extent3d {
        let is_whole = plane.aspect == TextureAspect::StencilOnly && self.key.padded().is_some();
        if is_whole { self.texture.size() } else { self.plane_size(plane) }
    }

    /// The view to draw to a plane through, with its slice if it is of a volume.
    pub fn attachment(&mut self, plane: PlaneIndex) -> ColourAttachment {
        let plane = self.host_plane(plane);
        let volume = self.texture.dimension() == wgpu::TextureDimension::D3;
        let layer = if volume { 0 } else { plane.slice };
        let view = self.attachments.entry((plane.level, layer)).or_insert_with(|| {
            let dimension = if volume { wgpu::TextureViewDimension::D3 } else { wgpu::TextureViewDimension::D2 };
            let key = ViewKey { dimension, levels: plane.level..plane.level + 1, layers: layer..layer + 1 };
            self.texture.create_view(&key.descriptor())
        });
        (view.clone(), volume.then_some(plane.slice))
    }

    /// Whether one of `attachments` is a plane of `view`.
    pub fn is_attached(&self, view: &ViewKey, attachments: &Attachments) -> bool {
        let attached = |ours: &wgpu::TextureView| attachments.colour.iter().flatten().any(|(theirs, _)| theirs == ours);
        let mut ours = self.attachments.iter();
        ours.any(|((level, layer), ours)| view.levels.contains(level) && view.layers.contains(layer) && attached(ours))
    }

    pub fn is_idle(&self, now: FrameId) -> bool {
        now.0.abs_diff(self.last_frame.0) > IDLE_FRAMES
    }

    pub fn view(&mut self, device: &Device, key: &ViewKey) -> Result<wgpu::TextureView, DeviceError> {
        if let Some(view) = self.views.get(key) {
            return Ok(view.clone());
        }
        let view = device.checked(|_| self.texture.create_view(&key.descriptor()))?;
        self.views.insert(key.clone(), view.clone());
        Ok(view)
    }
}

impl ViewKey {
    pub fn descriptor(&self) -> wgpu::TextureViewDescriptor<'static> {
        wgpu::TextureViewDescriptor {
            dimension: Some(self.dimension),
            base_mip_level: self.levels.start,
            mip_level_count: Some(self.levels.len() as u32),
            base_array_layer: self.layers.start,
            array_layer_count: Some(self.layers.len() as u32),
            ..Default::default()
        }
    }
}

/// A texture of `surface`'s shape that can be sampled and copied to, and used as `usage` says.
pub fn new_texture(device: &Device, surface: &Surface, format: TextureFormat, usage: TextureUsages) -> wgpu::Texture {
    let size = wgpu::Extent3d { width: surface.width, height: surface.height, depth_or_array_layers: surface.slices };
    let dimension =
        if surface.dimension == SurfaceDimension::D3 { wgpu::TextureDimension::D3 } else { wgpu::TextureDimension::D2 };
    device.wgpu.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size,
        mip_level_count: host_levels(surface),
        sample_count: 1,
        dimension,
        format,
        usage: usage | TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST,
        view_formats: &[],
    })
}

/// The surface's levels, less any that it claims past the one of a single texel.
pub fn host_levels(surface: &Surface) -> u32 {
    let depth = if surface.dimension == SurfaceDimension::D3 { surface.slices } else { 1 };
    surface.levels.min(surface.width.max(surface.height).max(depth).max(1).ilog2() + 1)
}
