//! Reads texels where they are, without moving their plane to the CPU.

use wgpu::TextureAspect;

use super::{CoherentMemory, Owner};
use crate::capture::{MemoryError, Span};
use crate::gpu::batch::CommandBatch;
use crate::pm4::layout::SurfaceLayout;

impl CoherentMemory {
    /// The newest bytes of the element at x, y and slice of a level.
    pub fn peek_element(
        &mut self,
        batch: &mut CommandBatch,
        layout: &SurfaceLayout,
        level: u32,
        element: [u32; 3],
    ) -> Result<Vec<u8>, MemoryError> {
        let owned = self.peek_mirror(batch, layout, level, element, [1; 2]);
        owned.map_or_else(|| self.read_vec(batch, element_span(layout, level, element)), Ok)
    }

    /// As [`Self::read_texels`], for one slice.
    pub fn peek_slice(
        &mut self,
        batch: &mut CommandBatch,
        layout: &SurfaceLayout,
        level: u32,
        slice: u32,
    ) -> Result<Vec<u8>, MemoryError> {
        let [width, height, _] = layout.surface().level_extent(level);
        let owned = self.peek_mirror(batch, layout, level, [0, 0, slice], [width, height]);
        owned.map_or_else(|| self.read_texels(batch, layout, level, slice..slice + 1), Ok)
    }

    /// `None` unless a mirror of this very surface owns the plane. wgpu copies no part of a plane of stencil.
    fn peek_mirror(
        &mut self,
        batch: &mut CommandBatch,
        layout: &SurfaceLayout,
        level: u32,
        first @ [x, y, slice]: [u32; 3],
        [width, height]: [u32; 2],
    ) -> Option<Vec<u8>> {
        let (_, Owner::Mirror(id)) = self.owners.within(element_span(layout, level, first)).next()? else {
            return None;
        };
        let mirror = &self.mirrors[id];
        let plane = mirror.owned_planes().find(|&plane| {
            (plane.level, plane.slice, mirror.part(plane).surface()) == (level, slice, layout.surface())
        })?;
        let floats = match plane.aspect {
            TextureAspect::All => None,
            TextureAspect::DepthOnly => {
                let (host_plane, size) = (mirror.host_plane(plane), mirror.copy_size(plane));
                Some(self.blits.depth_as_floats(batch, &mirror.texture, host_plane, size))
            }
            _ => return None,
        };
        let mut from = floats.as_ref().map_or_else(|| mirror.location(plane), wgpu::Texture::as_image_copy);
        (from.origin.x, from.origin.y) = (x, y);
        Some(mirror.part(plane).format.pack_for_guest(batch.download(from, width, height).finish(batch)))
    }
}

pub fn element_span(layout: &SurfaceLayout, level: u32, element: [u32; 3]) -> Span {
    let addressing = layout.level_addressing(level);
    Span::new(layout.start() + addressing.element_offset(element), addressing.element_bytes.into())
}
