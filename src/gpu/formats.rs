//! The wgpu format that holds a guest format. Channels keep their order in memory, so most need no conversion.

use wgpu::{TextureFormat, TextureFormatFeatureFlags, TextureUsages};

use super::device::Device;
use crate::pm4::layout::{Surface, SurfaceDimension};
use crate::pm4::{Format, Numeric, Packing};
use crate::translate::{NumberKind, ViewDimension};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FormatUsage {
    Sampling,
    Drawing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HostFormat {
    pub wgpu: TextureFormat,
    pub guest: Format,
    /// The guest format that has the host's bits.
    stored: Format,
}

impl HostFormat {
    /// What depth values pass through on their way to and from a depth attachment.
    pub fn of_depth(guest: Format) -> Self {
        Self { wgpu: TextureFormat::R32Float, guest, stored: Format::new(Packing::P32, Numeric::Float) }
    }

    pub fn of_stencil() -> Self {
        Self { wgpu: TextureFormat::Stencil8, guest: Format::STENCIL, stored: Format::STENCIL }
    }

    /// The guest's own format if the adapter has it, else the nearest that is wider.
    pub fn choose(device: &Device, surface: &Surface, purpose: FormatUsage) -> Self {
        let guest = surface.format;
        // wgpu has compressed textures only of whole blocks, and in two dimensions.
        let whole_blocks = surface.width.is_multiple_of(4) && surface.height.is_multiple_of(4);
        let as_it_is = !guest.is_compressed() || (whole_blocks && surface.dimension == SurfaceDimension::D2);
        let candidates = as_it_is.then_some(guest).into_iter().chain(wider(guest));
        candidates
            .filter_map(|stored| Some(Self { wgpu: native(stored)?, guest, stored }))
            .find(|host| host.serves(device, purpose))
            .unwrap_or(Self {
                wgpu: TextureFormat::Rgba16Float,
                guest,
                stored: Format::new(Packing::P16_16_16_16, Numeric::Float),
            })
    }

    fn serves(self, device: &Device, purpose: FormatUsage) -> bool {
        device.format_features(self.wgpu).is_some_and(|features| match purpose {
            FormatUsage::Drawing => features.allowed_usages.contains(TextureUsages::RENDER_ATTACHMENT),
            FormatUsage::Sampling => {
                self.guest.numeric.is_integer() || features.flags.contains(TextureFormatFeatureFlags::FILTERABLE)
            }
        })
    }

    pub fn is_converted(self) -> bool {
        self.stored != self.guest
    }

    /// Whether the host's channels are narrower than the guest's.
    pub fn loses_precision(self) -> bool {
        let widest = |format: Format| format.channels().map(|channel| channel.bits).max();
        widest(self.stored) < widest(self.guest) && self.is_converted()
    }

    /// Converts packed guest elements, which make up slices of `width` by `height` texels.
    pub fn pack_for_host(self, elements: Vec<u8>, width: u32, height: u32) -> Vec<u8> {
        if !self.guest.is_compressed() || !self.is_converted() {
            return recode(elements, self.guest, self.stored);
        }
        let (block_bytes, texel_bytes) = (self.guest.bytes() as usize, self.stored.bytes() as usize);
        let mut texels = Vec::new();
        let block_rows = elements.chunks(width.div_ceil(4) as usize * block_bytes);
        for (row, top) in block_rows.zip((0..height).step_by(4).cycle()) {
            let blocks: Vec<_> = row.chunks(block_bytes).map(|block| self.guest.decode_block(block)).collect();
            for y in 0..(height - top).min(4) as usize {
                for x in 0..width as usize {
                    let texel = self.stored.encode(blocks[x / 4][y * 4 + x % 4].map(f32::to_bits));
                    texels.extend_from_slice(&texel[..texel_bytes]);
                }
            }
        }
        texels
    }

    /// Converts the packed texels of a target, which is never compressed.
    pub fn pack_for_guest(self, texels: Vec<u8>) -> Vec<u8> {
        recode(texels, self.stored, self.guest)
    }
}

pub fn number_kind(format: Format) -> NumberKind {
    match format.numeric {
        Numeric::Uint => NumberKind::Unsigned,
        Numeric::Sint => NumberKind::Signed,
        _ => NumberKind::Float,
    }
}

pub fn view_dimension(dimension: ViewDimension) -> wgpu::TextureViewDimension {
    match dimension {
        ViewDimension::D2 => wgpu::TextureViewDimension::D2,
        ViewDimension::D2Array => wgpu::TextureViewDimension::D2Array,
        ViewDimension::D3 => wgpu::TextureViewDimension::D3,
        ViewDimension::Cube => wgpu::TextureViewDimension::Cube,
        ViewDimension::CubeArray => wgpu::TextureViewDimension::CubeArray,
    }
}

fn recode(elements: Vec<u8>, from: Format, to: Format) -> Vec<u8> {
    if from == to {
        return elements;
    }
    let mut recoded = Vec::with_capacity(elements.len() / from.bytes() as usize * to.bytes() as usize);
    for element in elements.chunks_exact(from.bytes() as usize) {
        recoded.extend_from_slice(&to.encode(from.decode(element))[..to.bytes() as usize]);
    }
    recoded
}

/// Formats that hold every value of `guest`, smallest first.
fn wider(guest: Format) -> impl Iterator<Item = Format> {
    use Numeric::*;
    use Packing::*;
    let nearest = match (guest.packing, guest.numeric) {
        (_, Uint | Sint) => Format::new(P32_32_32_32, guest.numeric),
        (P8_24, _) => Format::new(P32, Float),
        (P24_8 | X24_8_32, _) => Format::new(P32_32, Float),
        (Bc1 | Bc2 | Bc3 | Bc7, _) | (_, Srgb) => Format::new(P8_8_8_8, guest.numeric),
        (Bc6 | Bc6Signed, _) => Format::new(P16_16_16_16, Float),
        (_, Unorm | Snorm) => Format::new(P16_16_16_16, guest.numeric),
        _ => Format::new(P32_32_32_32, Float),
    };
    [nearest, Format::new(P32_32_32_32, Float)].into_iter()
}

/// The wgpu format with the same bits.
fn native(format: Format) -> Option<TextureFormat> {
    use Numeric::*;
    use Packing::*;
    use TextureFormat::*;
    let by_numeric = |formats: &[(Numeric, TextureFormat)]| {
        formats.iter().find(|(numeric, _)| *numeric == format.numeric).map(|&(_, host)| host)
    };
    by_numeric(match format.packing {
        P8 => &[(Unorm, R8Unorm), (Snorm, R8Snorm), (Uint, R8Uint), (Sint, R8Sint)],
        P8_8 => &[(Unorm, Rg8Unorm), (Snorm, Rg8Snorm), (Uint, Rg8Uint), (Sint, Rg8Sint)],
        P8_8_8_8 => {
            &[(Unorm, Rgba8Unorm), (Srgb, Rgba8UnormSrgb), (Snorm, Rgba8Snorm), (Uint, Rgba8Uint), (Sint, Rgba8Sint)]
        }
        P16 => &[(Unorm, R16Unorm), (Snorm, R16Snorm), (Uint, R16Uint), (Sint, R16Sint), (Float, R16Float)],
        P16_16 => &[(Unorm, Rg16Unorm), (Snorm, Rg16Snorm), (Uint, Rg16Uint), (Sint, Rg16Sint), (Float, Rg16Float)],
        P16_16_16_16 => {
            &[(Unorm, Rgba16Unorm), (Snorm, Rgba16Snorm), (Uint, Rgba16Uint), (Sint, Rgba16Sint), (Float, Rgba16Float)]
        }
        P32 => &[(Uint, R32Uint), (Sint, R32Sint), (Float, R32Float)],
        P32_32 => &[(Uint, Rg32Uint), (Sint, Rg32Sint), (Float, Rg32Float)],
        P32_32_32_32 => &[(Uint, Rgba32Uint), (Sint, Rgba32Sint), (Float, Rgba32Float)],
        P10_11_11 => &[(Float, Rg11b10Ufloat)],
        P2_10_10_10 => &[(Unorm, Rgb10a2Unorm), (Uint, Rgb10a2Uint)],
        P5_9_9_9 => &[(Float, Rgb9e5Ufloat)],
        Bc1 => &[(Unorm, Bc1RgbaUnorm), (Srgb, Bc1RgbaUnormSrgb)],
        Bc2 => &[(Unorm, Bc2RgbaUnorm), (Srgb, Bc2RgbaUnormSrgb)],
        Bc3 => &[(Unorm, Bc3RgbaUnorm), (Srgb, Bc3RgbaUnormSrgb)],
        Bc4 => &[(Unorm, Bc4RUnorm), (Snorm, Bc4RSnorm)],
        Bc5 => &[(Unorm, Bc5RgUnorm), (Snorm, Bc5RgSnorm)],
        Bc6 => &[(Float, Bc6hRgbUfloat)],
        Bc6Signed => &[(Float, Bc6hRgbFloat)],
        Bc7 => &[(Unorm, Bc7RgbaUnorm), (Srgb, Bc7RgbaUnormSrgb)],
        _ => &[],
    })
}
