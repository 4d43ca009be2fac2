//! Copies what a run of a paged event may write, so that a run which missed pages can be undone.

use wgpu::{BufferUsages, TextureAspect, TextureUsages};

use super::{CoherentMemory, MirrorId, PlaneIndex};
use crate::capture::{RangeMap, Span};
use crate::gpu::batch::CommandBatch;
use crate::gpu::device::DeviceError;

/// The device objects that the last copies went to. They are used again until the frame ends.
#[derive(Default)]
pub(super) struct Spares {
    buffer: Option<wgpu::Buffer>,
    textures: Vec<wgpu::Texture>,
}

struct SavedBytes {
    buffer: wgpu::Buffer,
    offset: u64,
    bytes: u64,
}

/// One slice of one level of a texture that a pass draws to.
#[derive(Clone, PartialEq)]
pub struct AttachedPlane {
    texture: wgpu::Texture,
    mip_level: u32,
    origin: wgpu::Origin3d,
}

impl AttachedPlane {
    pub fn only_one_of(view: &wgpu::TextureView) -> Self {
        Self { texture: view.texture().clone(), mip_level: 0, origin: wgpu::Origin3d::ZERO }
    }
}

struct SavedPlane {
    plane: AttachedPlane,
    copy: wgpu::Texture,
}

/// It is good until the next one is made, or anything is placed in the arena.
pub struct Rollback {
    /// They lie one after another in `copy`.
    ranges: Vec<SavedBytes>,
    copy: wgpu::Buffer,
    planes: Vec<SavedPlane>,
}

impl CoherentMemory {
    /// Where an attached plane lies on the device.
    pub fn attached(&self, (id, plane): (MirrorId, PlaneIndex)) -> AttachedPlane {
        let wgpu::TexelCopyTextureInfo { texture, mip_level, origin, .. } = self.mirrors[id].location(plane);
        AttachedPlane { texture: texture.clone(), mip_level, origin }
    }

    /// Saves placed `spans`, `planes`, and all of `buffers`.
    pub fn prepare_rollback(
        &mut self,
        batch: &mut CommandBatch,
        spans: impl Iterator<Item = Span>,
        planes: &[AttachedPlane],
        buffers: &[&wgpu::Buffer],
    ) -> Result<Rollback, DeviceError> {
        let spans = RangeMap::from_iter(spans.map(|span| span.aligned(4)));
        let in_arena = spans.spans().flat_map(|span| self.arena.placed_parts(span)).map(|part| SavedBytes {
            buffer: self.arena.buffer.clone(),
            offset: self.placement(part).offset.into(),
            bytes: part.bytes,
        });
        let whole =
            buffers.iter().map(|&buffer| SavedBytes { buffer: buffer.clone(), offset: 0, bytes: buffer.size() });
        let ranges: Vec<_> = in_arena.chain(whole).collect();
        let (device, size) = (&batch.device, ranges.iter().map(|range| range.bytes).sum());
        let copy = match self.spares.buffer.take().filter(|spare| spare.size() >= size) {
            Some(spare) => spare,
            None => {
                device.checked(|_| device.buffer("rollback", size, BufferUsages::COPY_SRC | BufferUsages::COPY_DST))?
            }
        };
        let mut rollback = Rollback { ranges, copy, planes: Vec::new() };
        for plane in planes {
            // Depth and stencil are copied together.
            if rollback.planes.iter().all(|saved| saved.plane != *plane) {
                let copy = self.spares.plane_like(batch, &plane.texture, plane.mip_level)?;
                rollback.planes.push(SavedPlane { plane: plane.clone(), copy });
            }
        }
        self.spares.buffer = Some(rollback.copy.clone());
        self.spares.textures.extend(rollback.planes.iter().map(|plane| plane.copy.clone()));
        rollback.copy(batch, false);
        Ok(rollback)
    }
}

impl Spares {
    /// A texture for one slice of a level of `like`.
    fn plane_like(
        &mut self,
        batch: &CommandBatch,
        like: &wgpu::Texture,
        level: u32,
    ) -> Result<wgpu::Texture, DeviceError> {
        let (dimension, format, sample_count) = (like.dimension(), like.format(), like.sample_count());
        let size = wgpu::Extent3d { depth_or_array_layers: 1, ..like.size().mip_level_size(level, dimension) };
        let wanted = (size, dimension, format, sample_count);
        let fits = |it: &wgpu::Texture| (it.size(), it.dimension(), it.format(), it.sample_count()) == wanted;
        if let Some(position) = self.textures.iter().position(fits) {
            return Ok(self.textures.swap_remove(position));
        }
        batch.device.checked(|device| {
            device.create_texture(&wgpu::TextureDescriptor {
                label: Some("rollback"),
                size,
                mip_level_count: 1,
                sample_count,
                dimension,
                format,
                usage: like.usage() | TextureUsages::COPY_DST,
                view_formats: &[],
            })
        })
    }
}

impl Rollback {
    pub fn apply(&self, batch: &mut CommandBatch) {
        self.copy(batch, true);
    }

    fn copy(&self, batch: &mut CommandBatch, back: bool) {
        let (encoder, mut at) = (batch.encoder(), 0);
        for SavedBytes { buffer, offset, bytes } in &self.ranges {
            let [(from, from_offset), (to, to_offset)] = directed((buffer, *offset), (&self.copy, at), back);
            encoder.copy_buffer_to_buffer(from, from_offset, to, to_offset, *bytes);
            at += bytes;
        }
        for &SavedPlane { plane: AttachedPlane { ref texture, mip_level, origin }, ref copy } in &self.planes {
            let plane = wgpu::TexelCopyTextureInfo { texture, mip_level, origin, aspect: TextureAspect::All };
            let [from, to] = directed(plane, copy.as_image_copy(), back);
            encoder.copy_texture_to_texture(from, to, copy.size());
        }
    }
}

fn directed<T>(original: T, copy: T, back: bool) -> [T; 2] {
    if back { [copy, original] } else { [original, copy] }
}
