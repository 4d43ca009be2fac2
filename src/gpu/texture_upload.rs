//! Lays the levels of a new texture out in a staging buffer, and copies them from there.

use super::device::{Device, DeviceError};
use super::staging::StagingPool;

#[derive(Clone)]
pub struct TextureUpload {
    texture: wgpu::Texture,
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
    pub fn new(texture: &wgpu::Texture) -> Self {
        let (format, mut offset) = (texture.format(), 0);
        let (block_width, block_height) = format.block_dimensions();
        let level = |level| {
            let size = texture.size().mip_level_size(level, texture.dimension()).physical_size(format);
            let row_bytes = size.width / block_width * format.block_copy_size(None).unwrap_or(0);
            let pitch = row_bytes.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
            let staged = StagedLevel { size, offset, row_bytes, pitch, rows_in_slice: size.height / block_height };
            offset = staged.end();
            staged
        };
        Self { texture: texture.clone(), levels: (0..texture.mip_level_count()).map(level).collect() }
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
        for (mip_level, &StagedLevel { size, offset, pitch, rows_in_slice, .. }) in (0..).zip(&self.levels) {
            let layout =
                wgpu::TexelCopyBufferLayout { offset, bytes_per_row: Some(pitch), rows_per_image: Some(rows_in_slice) };
            let to = wgpu::TexelCopyTextureInfo { mip_level, ..self.texture.as_image_copy() };
            encoder.copy_buffer_to_texture(wgpu::TexelCopyBufferInfo { buffer, layout }, to, size);
        }
    }
}
