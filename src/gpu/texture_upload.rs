//! Lays texels out in a staging buffer, and copies them from there to a texture.

use super::device::{Device, DeviceError};
use super::staging::StagingPool;

#[derive(Clone)]
pub struct TextureUpload {
    /// Where the first of `levels` goes.
    to: wgpu::TexelCopyTextureInfoBase<wgpu::Texture>,
    levels: Vec<StagedLevel>,
}

#[derive(Clone, Copy)]
struct StagedLevel {
    size: wgpu::Extent3d,
    offset: u64,
    /// A row is one of blocks, and wgpu wants it padded.
    row_bytes: u32,
    pitch: u32,
    rows_in_slice: u32,
}

impl StagedLevel {
    fn end(self) -> u64 {
        self.offset
            + [self.pitch, self.rows_in_slice, self.size.depth_or_array_layers].map(u64::from).iter().product::<u64>()
    }
}

impl TextureUpload {
    /// Of all levels of a colour texture.
    pub fn of_whole(texture: &wgpu::Texture) -> Self {
        let size = |level| texture.size().mip_level_size(level, texture.dimension());
        Self::new(texture.as_image_copy(), (0..texture.mip_level_count()).map(size))
    }

    pub fn of_part(to: wgpu::TexelCopyTextureInfo<'_>, size: wgpu::Extent3d) -> Self {
        Self::new(to, std::iter::once(size))
    }

    fn new(to: wgpu::TexelCopyTextureInfo<'_>, sizes: impl Iterator<Item = wgpu::Extent3d>) -> Self {
        let wgpu::TexelCopyTextureInfo { texture, mip_level, origin, aspect } = to;
        let (format, mut offset) = (texture.format(), 0);
        let (block_width, block_height) = format.block_dimensions();
        let level = |size: wgpu::Extent3d| {
            let size = size.physical_size(format);
            let row_bytes = size.width / block_width * format.block_copy_size(Some(aspect)).unwrap_or(0);
            let pitch = row_bytes.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
            let staged = StagedLevel { size, offset, row_bytes, pitch, rows_in_slice: size.height / block_height };
            offset = staged.end();
            staged
        };
        let to = wgpu::TexelCopyTextureInfoBase { texture: texture.clone(), mip_level, origin, aspect };
        Self { to, levels: sizes.map(level).collect() }
    }

    pub fn bytes(&self) -> u64 {
        self.levels.last().map_or(0, |level| level.end())
    }

    /// `levels` have tightly packed rows.
    pub fn stage(&self, device: &Device, pool: &StagingPool, levels: &[Vec<u8>]) -> Result<wgpu::Buffer, DeviceError> {
        let rows = self.levels.iter().zip(levels).flat_map(|(level, texels)| {
            (level.offset..level.end()).step_by(level.pitch as usize).zip(texels.chunks(level.row_bytes as usize))
        });
        pool.filled(device, self.bytes(), rows)
    }

    pub fn copy_from(&self, buffer: &wgpu::Buffer, encoder: &mut wgpu::CommandEncoder) {
        let wgpu::TexelCopyTextureInfoBase { ref texture, mip_level: first, origin, aspect } = self.to;
        for (mip_level, &StagedLevel { size, offset, pitch, rows_in_slice, .. }) in (first..).zip(&self.levels) {
            let layout =
                wgpu::TexelCopyBufferLayout { offset, bytes_per_row: Some(pitch), rows_per_image: Some(rows_in_slice) };
            let to = wgpu::TexelCopyTextureInfo { texture, mip_level, origin, aspect };
            encoder.copy_buffer_to_texture(wgpu::TexelCopyBufferInfo { buffer, layout }, to, size);
        }
    }
}
