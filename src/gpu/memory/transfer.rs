//! Moves a plane's texels between its mirror and the other owners: on the device where that is possible, else through
//! the CPU, which knows every tiling and format.

use std::ops::Range;

use wgpu::{BufferUsages, TextureAspect};

use super::mirror::{PlaneIndex, PlaneState};
use super::tiler::{TileDirection, row_pitch};
use super::{CoherentMemory, MirrorId, Owner};
use crate::capture::{GuestMemory, MemoryError, Payload, Span};
use crate::gpu::batch::{Clear, CommandBatch, Download};
use crate::gpu::report::Writer;
use crate::pm4::layout::SurfaceLayout;

/// The bytes that hold these slices of a level.
pub fn level_span(layout: &SurfaceLayout, level: u32, slices: Range<u32>) -> Span {
    let range = layout.level_range(level, slices);
    Span::new(layout.start() + range.start, range.end - range.start)
}

/// The elements of these slices of a level, tightly packed.
pub fn texels_in(
    memory: &GuestMemory,
    layout: &SurfaceLayout,
    level: u32,
    slices: Range<u32>,
) -> Result<Vec<u8>, MemoryError> {
    let (addressing, span) = (layout.level_addressing(level), level_span(layout, level, slices.clone()));
    let bytes = memory.read_padded(span)?;
    let packed = layout.surface().swizzle.is_linear() && bytes.len() == addressing.packed_bytes(slices.len());
    Ok(if packed { bytes } else { addressing.detile(slices, &bytes) })
}

impl CoherentMemory {
    /// The newest elements of these slices of a level, tightly packed.
    pub fn read_texels(
        &mut self,
        batch: &mut CommandBatch,
        layout: &SurfaceLayout,
        level: u32,
        slices: Range<u32>,
    ) -> Result<Vec<u8>, MemoryError> {
        self.hand_back_texels(batch, layout, level, slices.clone())?;
        Ok(self.cpu_texels(batch, layout, level, slices))
    }

    /// Brings the CPU's copy of these slices of a level up to date, if they are mapped.
    pub fn hand_back_texels(
        &mut self,
        batch: &mut CommandBatch,
        layout: &SurfaceLayout,
        level: u32,
        slices: Range<u32>,
    ) -> Result<(), MemoryError> {
        self.check_texels_mapped(layout, level, slices.clone())?;
        self.hand_back(batch, level_span(layout, level, slices));
        Ok(())
    }

    /// Replaces the elements of one slice of a level with tightly packed ones.
    pub fn write_texels(
        &mut self,
        batch: &mut CommandBatch,
        writer: Writer,
        layout: &SurfaceLayout,
        level: u32,
        slice: u32,
        elements: &[u8],
    ) -> Result<(), MemoryError> {
        self.check_texels_mapped(layout, level, slice..slice + 1)?;
        let span = level_span(layout, level, slice..slice + 1);
        let mut bytes = self.read_vec(batch, Span::new(span.start, self.guest.mapped_bytes(span)))?;
        layout.level_addressing(level).tile(slice..slice + 1, elements, &mut bytes);
        self.write(batch, writer, span.start, Payload::Bytes(&bytes))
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

    fn cpu_texels(&self, batch: &CommandBatch, layout: &SurfaceLayout, level: u32, slices: Range<u32>) -> Vec<u8> {
        let bytes = layout.level_addressing(level).packed_bytes(slices.len());
        batch.keep_memory_failure(texels_in(&self.guest, layout, level, slices)).unwrap_or_else(|| vec![0; bytes])
    }

    /// Brings a plane up to date.
    pub(super) fn refresh(&mut self, batch: &mut CommandBatch, id: MirrorId, plane: PlaneIndex) {
        let part = self.mirrors[id].part(plane);
        let current = match part.state(plane) {
            PlaneState::Owned => true,
            PlaneState::Copied(version) => !self.ledger.written(part.span(plane), Some(version)),
            PlaneState::Unloaded => false,
        };
        if current {
            return;
        }
        if !(self.load_zeros(batch, id, plane)
            || self.load_from_twin(batch, id, plane)
            || self.load_from_arena(batch, id, plane))
        {
            self.load_from_cpu(batch, id, plane);
        }
        let copied = PlaneState::Copied(self.ledger.mark());
        self.mirrors[id].part_mut(plane).set_state(plane, copied);
        self.mirrors[id].saved = None;
    }

    /// A new target is usually memory that nothing has written.
    fn load_zeros(&mut self, batch: &mut CommandBatch, id: MirrorId, plane: PlaneIndex) -> bool {
        let mirror = &self.mirrors[id];
        let part = mirror.part(plane);
        let drawable = mirror.texture.usage().contains(wgpu::TextureUsages::RENDER_ATTACHMENT);
        let plain = plane.aspect != TextureAspect::All || !part.format.is_converted();
        let blank = drawable && plain && !self.ledger.written(part.span(plane), None);
        if blank {
            self.fill_plane(batch, id, plane, Clear::zeros(plane.aspect));
        }
        blank
    }

    fn load_from_twin(&mut self, batch: &mut CommandBatch, id: MirrorId, plane: PlaneIndex) -> bool {
        self.owning_twin(id, plane).is_some_and(|twin| self.copy_on_device(batch, twin, (id, plane)))
    }

    /// Copies between planes of one size. Returns false if their formats need the CPU.
    pub(super) fn copy_on_device(
        &mut self,
        batch: &mut CommandBatch,
        (twin_id, twin): (MirrorId, PlaneIndex),
        (id, plane): (MirrorId, PlaneIndex),
    ) -> bool {
        let (from, to) = (&self.mirrors[twin_id], &self.mirrors[id]);
        let (source, target) = (from.part(twin).format, to.part(plane).format);
        let size = to.plane_size(plane);
        match (twin.aspect, plane.aspect) {
            (TextureAspect::All, TextureAspect::All) if source == target => {
                batch.encoder().copy_texture_to_texture(from.location(twin), to.location(plane), size);
            }
            (TextureAspect::DepthOnly, TextureAspect::All)
                if source.guest == target.guest
                    && to.key.padded().is_none()
                    && to.texture.usage().contains(wgpu::TextureUsages::RENDER_ATTACHMENT) =>
            {
                let (depth, twin) = (from.texture.clone(), from.host_plane(twin));
                let (view, slice) = self.mirrors[id].attachment(plane);
                self.blits.depth_to_colour(batch, &depth, twin, (view, slice));
            }
            (TextureAspect::DepthOnly, TextureAspect::DepthOnly) if source.guest == target.guest => {
                let floats = self.blits.depth_as_floats(batch, &from.texture, from.host_plane(twin), size);
                let (view, _) = self.mirrors[id].attachment(plane);
                self.blits.floats_to_depth(batch, &floats, view);
            }
            (TextureAspect::All | TextureAspect::StencilOnly, TextureAspect::All | TextureAspect::StencilOnly)
                if !source.is_converted() && !target.is_converted() =>
            {
                // The same bits under another format.
                let (read, written) = (from.copy_size(twin), to.copy_size(plane));
                let mut addressing = *to.part(plane).addressing(plane);
                if read != written && (from.key.padded().or(to.key.padded())).is_some() {
                    addressing.extent = [read.width.max(written.width), read.height.max(written.height), 1];
                }
                let (pitch, usage) = (row_pitch(&addressing), BufferUsages::COPY_SRC | BufferUsages::COPY_DST);
                let buffer = batch.device.buffer("rows", u64::from(pitch) * u64::from(addressing.extent[1]), usage);
                let encoder = batch.encoder();
                encoder.copy_texture_to_buffer(from.location(twin), rows(&buffer, 0, pitch), read);
                encoder.copy_buffer_to_texture(rows(&buffer, 0, pitch), to.location(plane), written);
            }
            _ => return false,
        }
        true
    }

    fn load_from_arena(&mut self, batch: &mut CommandBatch, id: MirrorId, plane: PlaneIndex) -> bool {
        let span = self.mirrors[id].part(plane).span(plane);
        let only_arena = self.owners.touches(span) && self.owners.within(span).all(|(_, owner)| owner == Owner::Arena);
        only_arena && self.exchange_with_arena(batch, id, plane, TileDirection::Detile)
    }

    fn load_from_cpu(&mut self, batch: &mut CommandBatch, id: MirrorId, plane: PlaneIndex) {
        let span = self.mirrors[id].part(plane).span(plane);
        // Where this mirror owns the blocks for the sake of other planes, the CPU has this one.
        self.hand_back_mirrors_except(batch, span, Some(id));
        self.hand_back_arena(batch, span);
        let part = self.mirrors[id].part(plane);
        let [width, height, _] = part.surface().level_extent(plane.level);
        let elements = self.cpu_texels(batch, &part.layout, plane.level, plane.slice..plane.slice + 1);
        let texels = part.format.pack_for_host(elements, width, height);
        let (size, copied) = (self.mirrors[id].plane_size(plane), self.mirrors[id].copy_size(plane));
        if plane.aspect == TextureAspect::DepthOnly {
            let (view, _) = self.mirrors[id].attachment(plane);
            self.blits.load_depth(batch, texels, size, view);
        } else {
            batch.copy_to_texture(self.mirrors[id].location(plane), copied, resized(texels, size, copied));
        }
    }

    /// Copies a plane to or from its place in the arena. Returns false if it has none, or its format needs the CPU.
    fn exchange_with_arena(
        &mut self,
        batch: &mut CommandBatch,
        id: MirrorId,
        plane: PlaneIndex,
        direction: TileDirection,
    ) -> bool {
        let part = self.mirrors[id].part(plane);
        let (span, addressing, linear) =
            (part.span(plane), *part.addressing(plane), part.surface().swizzle.is_linear());
        let same_bits = plane.aspect != TextureAspect::DepthOnly && !part.format.is_converted();
        // The arena must also have room for the plane's linear rows.
        let fits = span.bytes <= self.arena.limit / 2;
        let only_texels = self.mirrors[id].copy_size(plane) == self.mirrors[id].plane_size(plane);
        let Some(origin) = self.arena.offset(span).filter(|_| same_bits && fits && only_texels) else { return false };
        self.upload_stale(batch, span);
        let mut pitch = addressing.pitch * addressing.element_bytes;
        let mut offset = origin;
        if !(linear && pitch.is_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT)) {
            pitch = row_pitch(&addressing);
            let bytes = u64::from(pitch) * u64::from(addressing.extent[1]);
            let Some(temporary) = self.arena.temporary_range(batch, bytes) else { return false };
            offset = temporary;
        }
        let (mirror, plain) = (&self.mirrors[id], rows(&self.arena.buffer, offset, pitch));
        if direction == TileDirection::Tile {
            batch.encoder().copy_texture_to_buffer(mirror.location(plane), plain, mirror.plane_size(plane));
        }
        if offset != origin {
            self.tiler.run(batch, direction, (&addressing, plane.slice), &self.arena.buffer, [origin, offset]);
        }
        if direction == TileDirection::Detile {
            batch.encoder().copy_buffer_to_texture(plain, mirror.location(plane), mirror.plane_size(plane));
        }
        true
    }

    /// Takes what mirrors own in a placed span to the arena, or else to the CPU.
    pub(super) fn move_mirrors_to_arena(&mut self, batch: &mut CommandBatch, span: Span) {
        for (id, planes) in self.owning_planes(span, None) {
            for &plane in &planes {
                if !self.exchange_with_arena(batch, id, plane, TileDirection::Tile) {
                    continue;
                }
                let span = self.mirrors[id].part(plane).span(plane);
                self.give_to(Owner::Arena, span);
                let copied = PlaneState::Copied(self.ledger.mark());
                self.mirrors[id].part_mut(plane).set_state(plane, copied);
            }
        }
        self.hand_back_mirrors(batch, span);
    }

    pub(super) fn hand_back_mirrors(&mut self, batch: &mut CommandBatch, span: Span) {
        self.hand_back_mirrors_except(batch, span, None);
    }

    pub(super) fn hand_back_mirrors_except(&mut self, batch: &mut CommandBatch, span: Span, kept: Option<MirrorId>) {
        for (id, planes) in self.owning_planes(span, kept) {
            self.hand_back_planes(batch, id, &planes);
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
    pub(super) fn hand_back_planes(&mut self, batch: &mut CommandBatch, id: MirrorId, planes: &[PlaneIndex]) {
        let downloads: Vec<_> = planes.iter().map(|&plane| self.download(batch, id, plane)).collect();
        for (&plane, download) in planes.iter().zip(downloads) {
            let (mirror, part) = (&self.mirrors[id], self.mirrors[id].part(plane));
            let texels = resized(download.finish(batch), mirror.copy_size(plane), mirror.plane_size(plane));
            let (span, elements) = (part.span(plane), part.format.pack_for_guest(texels));
            let mut bytes = self.read_padded(batch, span);
            part.addressing(plane).tile(plane.slice..plane.slice + 1, &elements, &mut bytes);
            self.store_padded(batch, span, &bytes);
            self.owners.remove(span);
            self.arena.invalidate(batch, span);
            let copied = PlaneState::Copied(self.ledger.mark());
            self.mirrors[id].part_mut(plane).set_state(plane, copied);
        }
    }

    pub(super) fn download(&mut self, batch: &mut CommandBatch, id: MirrorId, plane: PlaneIndex) -> Download {
        let mirror = &self.mirrors[id];
        let size = mirror.copy_size(plane);
        if plane.aspect == TextureAspect::DepthOnly {
            let floats = self.blits.depth_as_floats(batch, &mirror.texture, mirror.host_plane(plane), size);
            return batch.download(floats.as_image_copy(), size.width, size.height);
        }
        batch.download(mirror.location(plane), size.width, size.height)
    }
}

/// Crops packed rows of texels, or pads them with zeros.
fn resized(texels: Vec<u8>, from: wgpu::Extent3d, to: wgpu::Extent3d) -> Vec<u8> {
    if from == to {
        return texels;
    }
    let texel_bytes = texels.len() / (from.width * from.height) as usize;
    let (old_row, new_row) = (from.width as usize * texel_bytes, to.width as usize * texel_bytes);
    let (mut rows, common) = (vec![0; new_row * to.height as usize], old_row.min(new_row));
    for (new, old) in rows.chunks_mut(new_row).zip(texels.chunks(old_row)) {
        new[..common].copy_from_slice(&old[..common]);
    }
    rows
}

fn rows(buffer: &wgpu::Buffer, offset: u64, pitch: u32) -> wgpu::TexelCopyBufferInfo<'_> {
    let layout = wgpu::TexelCopyBufferLayout { offset, bytes_per_row: Some(pitch), rows_per_image: None };
    wgpu::TexelCopyBufferInfo { buffer, layout }
}
