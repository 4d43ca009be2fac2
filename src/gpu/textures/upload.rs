//! Makes the host textures of the table.

use image::imageops::{self, FilterType};

use super::{ImageView, Levels};
use crate::capture::MemoryError;
use crate::gpu::context::GpuContext;
use crate::gpu::device::Device;
use crate::gpu::formats::{FormatUsage, HostFormat, view_dimension};
use crate::gpu::memory::{host_levels, new_texture};
use crate::gpu::texture_upload::TextureUpload;
use crate::pm4::layout::{Surface, SurfaceDimension};
use crate::pm4::{Format, Numeric, Packing};
use crate::refusal::Refusal;
use crate::translate::ViewDimension;

/// A texture of the view's texels, which are read from memory unless they are given.
pub fn texture(cx: &mut GpuContext, view: &ImageView, texels: Option<Levels>) -> Result<wgpu::Texture, Refusal> {
    match texels {
        Some(texels) => filled(cx, &view.cropped(), || Ok(texels)),
        None => view.reader(cx).and_then(|read| filled(cx, &view.cropped(), read)),
    }
}

/// A texture of the view's shape with `picture` in every slice. Its red goes to the format's first channel, and so on.
pub fn replacement(
    cx: &mut GpuContext,
    view: &ImageView,
    picture: &image::RgbaImage,
) -> Result<wgpu::Texture, Refusal> {
    let original = view.cropped();
    let numeric = match original.format.numeric {
        kept @ (Numeric::Srgb | Numeric::Uint | Numeric::Sint) => kept,
        _ => Numeric::Unorm,
    };
    let mut surface = Surface { format: Format::new(Packing::P8_8_8_8, numeric), ..original };
    if original.slices == 1 {
        (surface.width, surface.height) = picture.dimensions();
        surface.levels = host_levels(&Surface { levels: if original.levels > 1 { u32::MAX } else { 1 }, ..surface });
    }
    let levels = (0..surface.levels).map(|level| {
        let [width, height, slices] = surface.level_extent(level);
        imageops::resize(picture, width, height, FilterType::Triangle).into_raw().repeat(slices as usize)
    });
    let levels = levels.collect();
    filled(cx, &surface, || Ok(levels))
}

/// What a null descriptor binds. The module never uses its texels.
pub fn placeholder(device: &Device, dimension: ViewDimension) -> wgpu::TextureView {
    let surface = Surface {
        base: Default::default(),
        format: Format::RGBA8,
        dimension: if dimension == ViewDimension::D3 { SurfaceDimension::D3 } else { SurfaceDimension::D2 },
        width: 1,
        height: 1,
        slices: if matches!(dimension, ViewDimension::Cube | ViewDimension::CubeArray) { 6 } else { 1 },
        levels: 1,
        samples: 1,
        swizzle: crate::pm4::layout::SwizzleMode::LINEAR,
        pitch: None,
    };
    let texture = new_texture(device, &surface, wgpu::TextureFormat::Rgba8Unorm, wgpu::TextureUsages::empty());
    texture
        .create_view(&wgpu::TextureViewDescriptor { dimension: Some(view_dimension(dimension)), ..Default::default() })
}

fn filled(
    cx: &mut GpuContext,
    surface: &Surface,
    levels: impl FnOnce() -> Result<Levels, MemoryError> + Send + 'static,
) -> Result<wgpu::Texture, Refusal> {
    let batch = &mut *cx.batch;
    batch.device.check_extent(surface)?;
    let format = HostFormat::choose(&batch.device, surface, FormatUsage::Sampling);
    let texture =
        batch.device.checked(|_| new_texture(&batch.device, surface, format.wgpu, wgpu::TextureUsages::empty()))?;
    let surface = *surface;
    batch.write_texture(TextureUpload::of_whole(&texture), move || {
        let packed = (0..).zip(levels()?).map(|(level, elements)| {
            let [width, height, _] = surface.level_extent(level);
            format.pack_for_host(elements, width, height)
        });
        Ok(packed.collect())
    });
    Ok(texture)
}
