//! The buffers that uploads are copied from. Making one costs more than most uploads do, so they are used again.

use std::sync::Arc;

use parking_lot::Mutex;
use wgpu::BufferUsages;

use super::device::{Device, DeviceError};

const LEAST_BYTES: u64 = 64 << 10;
const MAX_POOLED_BYTES: u64 = 8 << 20;
const MAX_IDLE_BYTES: u64 = 24 << 20;

/// Clones share their idle buffers, which are all mapped.
#[derive(Clone, Default)]
pub struct StagingPool(Arc<Mutex<Vec<wgpu::Buffer>>>);

impl StagingPool {
    /// A buffer of at least `bytes` bytes, which holds each piece at its offset.
    pub fn filled<'a>(
        &self,
        device: &Device,
        bytes: u64,
        pieces: impl Iterator<Item = (u64, &'a [u8])>,
    ) -> Result<wgpu::Buffer, DeviceError> {
        let size = if bytes > MAX_POOLED_BYTES { bytes } else { bytes.max(LEAST_BYTES).next_power_of_two() };
        let descriptor = wgpu::BufferDescriptor {
            label: Some("staging"),
            size,
            usage: BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC,
            mapped_at_creation: true,
        };
        let idle = self.0.lock().extract_if(.., |buffer| buffer.size() == size).next();
        let buffer = idle.map_or_else(|| device.checked(|device| device.create_buffer(&descriptor)), Ok)?;
        let mut view = buffer.get_mapped_range_mut(..).map_err(|error| DeviceError::Rejected(error.to_string()))?;
        pieces.for_each(|(offset, piece)| {
            view.slice(offset as usize..offset as usize + piece.len()).copy_from_slice(piece)
        });
        drop(view);
        buffer.unmap();
        Ok(buffer)
    }

    /// Takes `buffer` back once the commands of `encoder` have run.
    pub fn recall(&self, encoder: &wgpu::CommandEncoder, buffer: &wgpu::Buffer) {
        if buffer.size() > MAX_POOLED_BYTES {
            return;
        }
        let (pool, mapped) = (Arc::downgrade(&self.0), buffer.clone());
        encoder.map_buffer_on_submit(buffer, wgpu::MapMode::Write, .., move |result| {
            let Some(pool) = pool.upgrade().filter(|_| result.is_ok()) else { return };
            let mut idle = pool.lock();
            idle.push(mapped);
            while idle.iter().map(wgpu::Buffer::size).sum::<u64>() > MAX_IDLE_BYTES {
                idle.remove(0);
            }
        });
    }
}
