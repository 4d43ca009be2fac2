//! The writes to buffers and textures that run before a submission's commands.

use std::sync::{Arc, OnceLock};

use wgpu::BufferUsages;
use wgpu::util::{BufferInitDescriptor, DeviceExt};

use super::device::{Device, DeviceError};
use super::staging::StagingPool;
use super::task::Task;
use super::texture_upload::TextureUpload;
use crate::capture::MemoryError;

/// Of more than this many uploads, the small ones are scattered by one dispatch.
pub const MAX_SEPARATE_UPLOADS: usize = 64;
const MAX_SCATTERED_BYTES: usize = 256;
/// This keeps a dispatch within wgpu's limit on groups.
const MAX_SCATTERED_UPLOADS: usize = 1 << 14;
/// The shader's workgroup.
const GROUP: usize = 64;

pub struct BufferUpload {
    pub buffer: wgpu::Buffer,
    pub offset: u64,
    pub bytes: Vec<u8>,
}

impl BufferUpload {
    fn lies_before(&self, next: &Self) -> bool {
        self.buffer == next.buffer && self.offset + self.bytes.len() as u64 <= next.offset
    }

    fn can_scatter(&self) -> bool {
        (1..=MAX_SCATTERED_BYTES).contains(&self.bytes.len()) && self.buffer.usage().contains(BufferUsages::STORAGE)
    }
}

/// Where uploads overlap, the later one wins.
#[derive(Default)]
pub struct Uploads {
    pub list: Vec<BufferUpload>,
    textures: Vec<(TextureUpload, Task<wgpu::Buffer>)>,
    staging: StagingPool,
    scatter: Arc<OnceLock<wgpu::ComputePipeline>>,
}

impl Uploads {
    pub fn take(&mut self) -> Self {
        let (list, textures) = (std::mem::take(&mut self.list), std::mem::take(&mut self.textures));
        Self { list, textures, staging: self.staging.clone(), scatter: self.scatter.clone() }
    }

    /// Has another thread make a texture's `levels` and stage them.
    pub fn start(
        &mut self,
        device: &Device,
        upload: TextureUpload,
        levels: impl FnOnce() -> Result<Vec<Vec<u8>>, MemoryError> + Send + 'static,
    ) {
        let (layout, pool) = (upload.clone(), self.staging.clone());
        let stage = move |device: &Device| layout.stage(device, &pool, &levels().map_err(DeviceError::Memory)?);
        self.textures.push((upload, Task::start(device, stage)));
    }

    /// Returns the commands that must be submitted first, if there are any.
    pub fn send(mut self, device: &Device) -> Result<Option<wgpu::CommandBuffer>, DeviceError> {
        if self.list.is_empty() && self.textures.is_empty() {
            return Ok(None);
        }
        let mut encoder = device.wgpu.create_command_encoder(&Default::default());
        if !self.list.is_empty() {
            self.send_to_buffers(device, &mut encoder)?;
        }
        for (upload, staged) in self.textures.drain(..) {
            let buffer = staged.wait()?;
            upload.copy_from(&buffer, &mut encoder);
            self.staging.recall(&encoder, &buffer);
        }
        Ok(Some(encoder.finish()))
    }

    fn send_to_buffers(&self, device: &Device, encoder: &mut wgpu::CommandEncoder) -> Result<(), DeviceError> {
        // The uploads of such a run do not overlap, so their order is free.
        let runs = self.list.chunk_by(BufferUpload::lies_before).flat_map(|run| run.chunks(MAX_SCATTERED_UPLOADS));
        let runs = Vec::from_iter(runs.map(|run| {
            let scatters = run.len() > MAX_SEPARATE_UPLOADS;
            run.iter().partition::<Vec<_>, _>(|upload| scatters && upload.can_scatter())
        }));
        let copied = || runs.iter().flat_map(|(_, copied)| copied).map(|upload| upload.bytes.as_slice());
        let offsets = copied().scan(0, |at, bytes| Some(std::mem::replace(at, *at + bytes.len() as u64)));
        let staging = self.staging.filled(device, copied().map(|it| it.len() as u64).sum(), offsets.zip(copied()))?;
        let mut at = 0;
        for (scattered, copied) in &runs {
            self.scatter(device, encoder, scattered);
            for BufferUpload { buffer, offset, bytes } in copied {
                encoder.copy_buffer_to_buffer(&staging, at, buffer, *offset, bytes.len() as u64);
                at += bytes.len() as u64;
            }
        }
        self.staging.recall(encoder, &staging);
        Ok(())
    }

    /// All of `uploads` go to one buffer.
    fn scatter(&self, device: &Device, encoder: &mut wgpu::CommandEncoder, uploads: &[&BufferUpload]) {
        let Some(first) = uploads.first() else { return };
        let words = uploads.iter().flat_map(|upload| ((upload.offset / 4) as u32..).zip(upload.bytes.as_chunks().0));
        let words = Vec::from_iter(words.map(|(index, &bytes)| [index, u32::from_le_bytes(bytes)]));
        let (contents, usage) = (bytemuck::cast_slice(&words), BufferUsages::STORAGE);
        let listed = device.wgpu.create_buffer_init(&BufferInitDescriptor { label: None, contents, usage });
        let pipeline = self.scatter.get_or_init(|| {
            device.wgpu.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some("scatter"),
                layout: None,
                module: &device.wgpu.create_shader_module(wgpu::include_wgsl!("scatter.wgsl")),
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            })
        });
        let entries = &[(0, &listed), (1, &first.buffer)]
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
        let layout = &pipeline.get_bind_group_layout(0);
        let group = device.wgpu.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(words.len().div_ceil(GROUP) as u32, 1, 1);
    }
}
