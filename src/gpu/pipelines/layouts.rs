//! Bind group layouts, as `translate::binding` describes them.

use wgpu::{BindGroupLayoutEntry, BindingType, BufferBindingType, ShaderStages};

use crate::gpu::device::Device;
use crate::gpu::formats::view_dimension;
use crate::refusal::{Refusal, RefusalKind, Stage};
use crate::translate::{NumberKind, ViewDimension, binding};

/// The kinds of the group that all pipelines share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SharedLayout {
    Draw,
    WritingDraw,
    Dispatch,
}

/// The wgpu stage that runs a guest stage's module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostStage {
    visibility: ShaderStages,
    /// Which of the shared group's dynamic offsets is that of its uniform block.
    pub uniform_block: usize,
    pub texture_group: u32,
}

impl HostStage {
    pub fn of(stage: Stage) -> Self {
        let (visibility, uniform_block, texture_group) = match stage {
            Stage::Hull | Stage::Geometry | Stage::Vertex => (ShaderStages::VERTEX, 0, binding::TEXTURE_GROUP),
            Stage::Pixel => (ShaderStages::FRAGMENT, 1, binding::PIXEL_TEXTURE_GROUP),
            Stage::Compute => (ShaderStages::COMPUTE, 0, binding::TEXTURE_GROUP),
        };
        Self { visibility, uniform_block, texture_group }
    }
}

/// What one stage's group of textures holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TextureLayout {
    pub stage: Stage,
    pub textures: Vec<(ViewDimension, NumberKind)>,
    pub samplers: usize,
}

impl SharedLayout {
    pub fn create(self, device: &Device) -> wgpu::BindGroupLayout {
        let vertex_writes = device.features().contains(wgpu::Features::VERTEX_WRITABLE_STORAGE);
        let (first, second) = match self {
            Self::Dispatch => (ShaderStages::COMPUTE, ShaderStages::COMPUTE),
            _ => (ShaderStages::VERTEX, ShaderStages::FRAGMENT),
        };
        let writers = if self == Self::WritingDraw && vertex_writes { first | second } else { second };
        let uniform =
            BindingType::Buffer { ty: BufferBindingType::Uniform, has_dynamic_offset: true, min_binding_size: None };
        let storage = |read_only| BindingType::Buffer {
            ty: BufferBindingType::Storage { read_only },
            has_dynamic_offset: false,
            min_binding_size: None,
        };
        let mut entries = vec![
            entry(binding::CONSTANTS, first, uniform),
            entry(binding::PIXEL_CONSTANTS, second, uniform),
            entry(
                binding::ARENA,
                if self == Self::Draw { first | second } else { writers },
                storage(self == Self::Draw),
            ),
            entry(binding::OBSERVATION, writers, storage(false)),
        ];
        if self != Self::Draw {
            entries.push(entry(binding::PAGE_TABLE, first | second, storage(true)));
            entries.extend([binding::ACCESS_LOG, binding::OVERFLOW].map(|at| entry(at, writers, storage(false))));
        }
        device.wgpu.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
    }
}

impl TextureLayout {
    pub fn is_empty(&self) -> bool {
        self.textures.is_empty() && self.samplers == 0
    }

    pub fn check_limits(&self, device: &Device) -> Result<(), Refusal> {
        let limits = device.limits();
        let counts = [
            ("textures", self.textures.len(), limits.max_sampled_textures_per_shader_stage),
            ("samplers", self.samplers, limits.max_samplers_per_shader_stage),
        ];
        counts.into_iter().find(|&(_, count, most)| count > most as usize).map_or(Ok(()), |(what, count, most)| {
            let message = format!("the program uses {count} {what}, and the adapter can bind {most} in one stage");
            Err(Refusal::new(RefusalKind::AdapterLimit, message, "Try another adapter.").in_stage(self.stage))
        })
    }

    pub fn create(&self, device: &wgpu::Device, shared: SharedLayout) -> wgpu::BindGroupLayout {
        let stage =
            if shared == SharedLayout::Dispatch { ShaderStages::COMPUTE } else { HostStage::of(self.stage).visibility };
        let textures = (0..).zip(&self.textures).map(|(index, &(dimension, kind))| {
            let sample_type = match kind {
                NumberKind::Float => wgpu::TextureSampleType::Float { filterable: true },
                NumberKind::Unsigned => wgpu::TextureSampleType::Uint,
                NumberKind::Signed => wgpu::TextureSampleType::Sint,
            };
            let view_dimension = view_dimension(dimension);
            entry(index, stage, BindingType::Texture { sample_type, view_dimension, multisampled: false })
        });
        let sampler = BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
        let samplers = (binding::FIRST_SAMPLER..).take(self.samplers).map(|index| entry(index, stage, sampler));
        let entries: Vec<_> = textures.chain(samplers).collect();
        device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
    }
}

fn entry(binding: u32, visibility: ShaderStages, ty: BindingType) -> BindGroupLayoutEntry {
    BindGroupLayoutEntry { binding, visibility, ty, count: None }
}
