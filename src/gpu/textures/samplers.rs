//! Host samplers. Comparison, borders, mirroring once and LOD bias are left to the translated program.

use rustc_hash::FxHashMap;

use crate::gpu::device::Device;
use crate::pm4::{Filter, MipFilter, SamplerDescriptor, Wrap};

/// Vulkan promises only 4,000 samplers; bind groups keep those that they use.
const MAX_SAMPLERS: usize = 1024;
/// A greatest level of detail that stays on the base level, and still lets the host tell minifying from magnifying.
const BASE_LEVEL_LOD: f32 = 0.25;

#[derive(Default)]
pub struct Samplers(FxHashMap<SamplerDescriptor, wgpu::Sampler>);

impl Samplers {
    /// Forgets all if there are too many, and says so.
    pub fn make_room(&mut self) -> bool {
        (self.0.len() >= MAX_SAMPLERS).then(|| self.0.clear()).is_some()
    }

    pub fn get(&mut self, device: &Device, guest: &SamplerDescriptor) -> wgpu::Sampler {
        self.0.entry(*guest).or_insert_with(|| device.wgpu.create_sampler(&descriptor(device, guest))).clone()
    }
}

/// wgpu allows anisotropy only with linear filters throughout, and lavapipe is too slow at it to replay a game.
pub fn anisotropy(device: &Device, guest: &SamplerDescriptor) -> u32 {
    let linear = guest.mip_filter == MipFilter::Linear && [guest.mag_filter, guest.min_filter] == [Filter::Linear; 2];
    if linear && !device.is_software() { guest.anisotropy } else { 1 }
}

fn descriptor(device: &Device, guest: &SamplerDescriptor) -> wgpu::SamplerDescriptor<'static> {
    let [address_mode_u, address_mode_v, address_mode_w] = guest.wrap.map(|wrap| match wrap {
        Wrap::Repeat => wgpu::AddressMode::Repeat,
        Wrap::Mirror => wgpu::AddressMode::MirrorRepeat,
        _ => wgpu::AddressMode::ClampToEdge,
    });
    let [mag_filter, min_filter] = [guest.mag_filter, guest.min_filter].map(|filter| match filter {
        Filter::Nearest => wgpu::FilterMode::Nearest,
        Filter::Linear => wgpu::FilterMode::Linear,
    });
    let blends_levels = guest.mip_filter == MipFilter::Linear;
    let ceiling = if guest.mip_filter == MipFilter::BaseLevel { BASE_LEVEL_LOD } else { f32::MAX };
    let [least, most] = [guest.min_lod, guest.max_lod].map(|lod| SamplerDescriptor::levels(lod).min(ceiling));

    wgpu::SamplerDescriptor {
        address_mode_u,
        address_mode_v,
        address_mode_w,
        mag_filter,
        min_filter,
        mipmap_filter: if blends_levels { wgpu::MipmapFilterMode::Linear } else { wgpu::MipmapFilterMode::Nearest },
        lod_min_clamp: least.min(most),
        lod_max_clamp: most,
        anisotropy_clamp: anisotropy(device, guest) as u16,
        ..Default::default()
    }
}
