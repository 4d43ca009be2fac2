//! The writes to buffers that run before a submission's commands.

use std::sync::{Arc, OnceLock};

use wgpu::BufferUsages;
use wgpu::util::{BufferInitDescriptor, DeviceExt};

use super::device::Device;

/// Beyond this many, uploads share a staging buffer, and the small ones are scattered by one dispatch.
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
    scatter: Arc<OnceLock<wgpu::ComputePipeline>>,
}

impl Uploads {
    pub fn take(&mut self) -> Self {
        Self { list: std::mem::take(&mut self.list), scatter: self.scatter.clone() }
    }

    /// Returns the commands that must be submitted first, if there are any.
    pub fn send(&self, device: &Device) -> Option<wgpu::CommandBuffer> {
        if self.list.len() <= MAX_SEPARATE_UPLOADS {
            self.list.iter().for_each(|upload| device.queue.write_buffer(&upload.buffer, upload.offset, &upload.bytes));
            return None;
        }
        // The uploads of such a run do not overlap, so their order is free.
        let runs = self.list.chunk_by(BufferUpload::lies_before).flat_map(|run| run.chunks(MAX_SCATTERED_UPLOADS));
        let runs = Vec::from_iter(runs.map(|run| {
            let scatters = run.len() > MAX_SEPARATE_UPLOADS;
            run.iter().partition::<Vec<_>, _>(|upload| scatters && upload.can_scatter())
        }));
        let copied = runs.iter().flat_map(|(_, copied)| copied).map(|upload| upload.bytes.as_slice());
        let staging =
            filled(device, &Vec::from_iter(copied).concat(), BufferUsages::COPY_SRC | BufferUsages::MAP_WRITE);
        let (mut encoder, mut at) = (device.wgpu.create_command_encoder(&Default::default()), 0);
        for (scattered, copied) in runs {
            self.scatter(device, &mut encoder, &scattered);
            for BufferUpload { buffer, offset, bytes } in copied {
                encoder.copy_buffer_to_buffer(&staging, at, buffer, *offset, bytes.len() as u64);
                at += bytes.len() as u64;
            }
        }
        Some(encoder.finish())
    }

    /// All of `uploads` go to one buffer.
    fn scatter(&self, device: &Device, encoder: &mut wgpu::CommandEncoder, uploads: &[&BufferUpload]) {
        let Some(first) = uploads.first() else { return };
        let words = uploads.iter().flat_map(|upload| ((upload.offset / 4) as u32..).zip(upload.bytes.as_chunks().0));
        let words = Vec::from_iter(words.map(|(index, &bytes)| [index, u32::from_le_bytes(bytes)]));
        let listed = filled(device, bytemuck::cast_slice(&words), BufferUsages::STORAGE);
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

fn filled(device: &Device, contents: &[u8], usage: BufferUsages) -> wgpu::Buffer {
    device.wgpu.create_buffer_init(&BufferInitDescriptor { label: None, contents, usage })
}
