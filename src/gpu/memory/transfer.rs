//! Moves a plane's texels between its mirror and the other owners: on the device where that is possible, else through
//! the CPU, which knows every tiling and format.

use std::ops::Range;

use wgpu::TextureAspect;

use super::mirror::{PlaneIndex, PlaneState};
use super::tiler::{Direction, Rows};
use super::{Memory, MirrorId, Owner};
use crate::capture::{MemoryError, Span};
use crate::gpu::batch::{Clear, Download};
use crate::pm4::layout::SurfaceLayout;

/// The bytes that hold these slices of a level.
pub fn level_span(layout: &SurfaceLayout, level: u32, slices: Range<u32>) -> Span {
    let range = layout.level_range(level, slices);
    Span::new(layout.start() + range.start, range.end - range.start)
}

impl Memory {
    /// The newest elements of these slices of a level, tightly packed.
    pub fn read_texels(
        &mut self,
        layout: &SurfaceLayout,
        level: u32,
        slices: Range<u32>,
    ) -> Result<Vec<u8>, MemoryError> {
        self.check_texels_mapped(layout, level, slices.clone())?;
        self.hand_back(level_span(layout, level, slices.clone()));
        Ok(self.cpu_texels(layout, level, slices))
    }

    /// The padding after a level's last element need not be mapped.
    pub fn check_texels_mapped(
        &self,
        layout: &SurfaceLayout,
        level: u32,
        slices: Range<u32>,
    ) -> Result<(), MemoryError> {
        let (addressing, span) = (layout.level_addressing(level), level_span(layout, level, slices.clone()));
        let [width, height, _] = addressing.extent;
        let last = layout.start().get() + addressing.element_offset([width - 1, height - 1, slices.end - 1]);
        self.guest.check(Span::between(span.start.get(), last + u64::from(addressing.element_bytes)))
    }

    fn cpu_texels(&self, layout: &SurfaceLayout, level: u32, slices: Range<u32>) -> Vec<u8> {
        let (addressing, span) = (layout.level_addressing(level), level_span(layout, level, slices.clone()));
        let bytes = self.read_padded(span);
        let packed = layout.surface().swizzle.is_linear() && bytes.len() == addressing.packed_bytes(slices.len());
        if packed { bytes } else { addressing.detile(slices, &bytes) }
    }

    /// Brings a plane up to date.
    pub(super) fn refresh(&mut self, id: MirrorId, plane: PlaneIndex) {
        let part = self.mirrors[id].part(plane);
        let current = match part.state(plane) {
            PlaneState::Owned => true,
            PlaneState::Copied(version) => !self.ledger.written(part.span(plane), Some(version)),
            PlaneState::Unloaded => false,
        };
        if current {
            return;
        }
        if !(self.load_zeros(id, plane) || self.load_from_twin(id, plane) || self.load_from_arena(id, plane)) {
            self.load_from_cpu(id, plane);
        }
        let copied = PlaneState::Copied(self.ledger.mark());
        self.mirrors[id].part_mut(plane).set_state(plane, copied);
        self.mirrors[id].saved = None;
    }

    /// A new target is usually memory that nothing has written.
    fn load_zeros(&mut self, id: MirrorId, plane: PlaneIndex) -> bool {
        let mirror = &self.mirrors[id];
        let part = mirror.part(plane);
        let drawable = mirror.texture.usage().contains(wgpu::TextureUsages::RENDER_ATTACHMENT);
        let plain = plane.aspect != TextureAspect::All || !part.format.is_converted();
        let blank = drawable && plain && !self.ledger.written(part.span(plane), None);
        if blank {
            self.fill_plane(id, plane, Clear::zeros(plane.aspect));
        }
        blank
    }

    fn load_from_twin(&mut self, id: MirrorId, plane: PlaneIndex) -> bool {
        let Some((twin_id, twin)) = self.owning_twin(id, plane) else { return false };
        let (from, to) = (&self.mirrors[twin_id], &self.mirrors[id]);
        let (source, target) = (from.part(twin).format, to.part(plane).format);
        let size = to.plane_size(plane);
        match (twin.aspect, plane.aspect) {
            (TextureAspect::All, TextureAspect::All) if source == target => {
                self.batch.encoder().copy_texture_to_texture(from.location(twin), to.location(plane), size);
            }
            (TextureAspect::DepthOnly, TextureAspect::All)
                if source.guest == target.guest
                    && to.texture.usage().contains(wgpu::TextureUsages::RENDER_ATTACHMENT) =>
            {
                let depth = from.texture.clone();
                let (view, slice) = self.mirrors[id].attachment(plane);
                self.blits.depth_to_colour(&mut self.batch, &depth, twin, (view, slice));
            }
            (TextureAspect::All | TextureAspect::StencilOnly, TextureAspect::All | TextureAspect::StencilOnly)
                if !source.is_converted() && !target.is_converted() =>
            {
                // The same bits under another format.
                let Rows { buffer, pitch } = Rows::new(&self.batch.device, to.part(plane).addressing(plane));
                let encoder = self.batch.encoder();
                encoder.copy_texture_to_buffer(from.location(twin), rows(&buffer, 0, pitch), from.plane_size(twin));
                encoder.copy_buffer_to_texture(rows(&buffer, 0, pitch), to.location(plane), size);
            }
            _ => return false,
        }
        true
    }

    fn load_from_arena(&mut self, id: MirrorId, plane: PlaneIndex) -> bool {
        let span = self.mirrors[id].part(plane).span(plane);
        let only_arena = self.owners.touches(span) && self.owners.within(span).all(|(_, owner)| owner == Owner::Arena);
        only_arena && self.exchange_with_arena(id, plane, Direction::Detile)
    }

    fn load_from_cpu(&mut self, id: MirrorId, plane: PlaneIndex) {
        let span = self.mirrors[id].part(plane).span(plane);
        // Where this mirror owns the blocks for the sake of other planes, the CPU has this one.
        self.hand_back_mirrors_except(span, Some(id));
        self.hand_back_arena(span);
        let part = self.mirrors[id].part(plane);
        let [width, height, _] = part.surface().level_extent(plane.level);
        let elements = self.cpu_texels(&part.layout, plane.level, plane.slice..plane.slice + 1);
        let texels = part.format.pack_for_host(elements, width, height);
        let size = self.mirrors[id].plane_size(plane);
        if plane.aspect == TextureAspect::DepthOnly {
            let (view, _) = self.mirrors[id].attachment(plane);
            self.blits.load_depth(&mut self.batch, &texels, size, view);
        } else {
            self.batch.copy_to_texture(self.mirrors[id].location(plane), size, &texels);
        }
    }

    /// Copies a plane to or from its place in the arena. Returns false if it has none, or its format needs the CPU.
    fn exchange_with_arena(&mut self, id: MirrorId, plane: PlaneIndex, direction: Direction) -> bool {
        let part = self.mirrors[id].part(plane);
        let (span, addressing, linear) =
            (part.span(plane), *part.addressing(plane), part.surface().swizzle.is_linear());
        let same_bits = plane.aspect != TextureAspect::DepthOnly && !part.format.is_converted();
        // Padded to a copy's pitch, the rows must still fit in a binding.
        let fits = span.bytes <= self.arena.limit / 2;
        let Some(origin) = self.arena.offset(span).filter(|_| same_bits && fits) else { return false };
        self.upload_stale(span);
        let (mirror, arena, pitch) =
            (&self.mirrors[id], &self.arena.buffer, addressing.pitch * addressing.element_bytes);
        let in_place = linear && pitch.is_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let between = (!in_place).then(|| Rows::new(&self.batch.device, &addressing));
        let plain =
            between.as_ref().map_or(rows(arena, origin, pitch), |between| rows(&between.buffer, 0, between.pitch));
        if direction == Direction::Tile {
            self.batch.encoder().copy_texture_to_buffer(mirror.location(plane), plain, mirror.plane_size(plane));
        }
        if let Some(between) = &between {
            self.tiler.run(&mut self.batch, direction, (&addressing, plane.slice), (arena, origin), between);
        }
        if direction == Direction::Detile {
            self.batch.encoder().copy_buffer_to_texture(plain, mirror.location(plane), mirror.plane_size(plane));
        }
        true
    }

    /// Takes what mirrors own in a placed span to the arena, or else to the CPU.
    pub(super) fn move_mirrors_to_arena(&mut self, span: Span) {
        for (id, planes) in self.owning_planes(span, None) {
            for &plane in &planes {
                if !self.exchange_with_arena(id, plane, Direction::Tile) {
                    continue;
                }
                let span = self.mirrors[id].part(plane).span(plane);
                self.owners.insert(span, Owner::Arena);
                let copied = PlaneState::Copied(self.ledger.mark());
                self.mirrors[id].part_mut(plane).set_state(plane, copied);
            }
        }
        self.hand_back_mirrors(span);
    }

    pub(super) fn hand_back_mirrors(&mut self, span: Span) {
        self.hand_back_mirrors_except(span, None);
    }

    pub(super) fn hand_back_mirrors_except(&mut self, span: Span, kept: Option<MirrorId>) {
        for (id, planes) in self.owning_planes(span, kept) {
            self.hand_back_planes(id, &planes);
        }
    }

    /// The planes that own anything in `span`, by mirror.
    fn owning_planes(&self, span: Span, except: Option<MirrorId>) -> Vec<(MirrorId, Vec<PlaneIndex>)> {
        let mut found: Vec<(MirrorId, Vec<PlaneIndex>)> = Vec::new();
        for (_, owner) in self.owners.within(span) {
            let Owner::Mirror(id) = owner else { continue };
            if Some(id) != except && found.iter().all(|(other, _)| *other != id) {
                let mirror = &self.mirrors[id];
                let overlaps = |plane: &PlaneIndex| mirror.part(*plane).span(*plane).overlaps(span);
                found.push((id, mirror.owned_planes().filter(overlaps).collect()));
            }
        }
        found
    }

    /// Writes owned planes to the CPU's copy, after one wait. Planes that share blocks must come together.
    pub(super) fn hand_back_planes(&mut self, id: MirrorId, planes: &[PlaneIndex]) {
        let downloads: Vec<_> = planes.iter().map(|&plane| self.download(id, plane)).collect();
        for (&plane, download) in planes.iter().zip(downloads) {
            let part = self.mirrors[id].part(plane);
            let (span, elements) = (part.span(plane), part.format.pack_for_guest(download.finish(&mut self.batch)));
            let mut bytes = self.read_padded(span);
            part.addressing(plane).tile(plane.slice..plane.slice + 1, &elements, &mut bytes);
            self.store_padded(span, &bytes);
            self.owners.remove(span);
            self.arena.invalidate(&self.batch, span);
            let copied = PlaneState::Copied(self.ledger.mark());
            self.mirrors[id].part_mut(plane).set_state(plane, copied);
        }
    }

    pub(super) fn download(&mut self, id: MirrorId, plane: PlaneIndex) -> Download {
        let mirror = &self.mirrors[id];
        let size = mirror.plane_size(plane);
        if plane.aspect == TextureAspect::DepthOnly {
            let floats = self.blits.depth_as_floats(&mut self.batch, &mirror.texture, plane, size);
            return self.batch.download(floats.as_image_copy(), size.width, size.height);
        }
        self.batch.download(mirror.location(plane), size.width, size.height)
    }
}

fn rows(buffer: &wgpu::Buffer, offset: u64, pitch: u32) -> wgpu::TexelCopyBufferInfo<'_> {
    let layout = wgpu::TexelCopyBufferLayout { offset, bytes_per_row: Some(pitch), rows_per_image: None };
    wgpu::TexelCopyBufferInfo { buffer, layout }
}
