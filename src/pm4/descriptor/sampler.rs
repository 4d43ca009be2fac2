//! The sampler descriptor, S#.

use super::{ImageDescriptor, ImageKind};
use crate::pm4::field::{SQ_IMG_SAMP_WORD0::*, SQ_IMG_SAMP_WORD1::*, SQ_IMG_SAMP_WORD2::*, SQ_IMG_SAMP_WORD3::*};
use crate::pm4::not_replayed::{self, NotReplayed};
use crate::pm4::scope::Scopes;
use crate::pm4::{Format, Numeric};

/// A depth, stencil or sampler comparison. The value is a set of bits: 1 less, 2 equal, 4 greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CompareFunction {
    Never,
    Less,
    Equal,
    LessEqual,
    Greater,
    NotEqual,
    GreaterEqual,
    Always,
}

impl CompareFunction {
    pub fn decode(bits: u32) -> Self {
        use CompareFunction::*;
        [Never, Less, Equal, LessEqual, Greater, NotEqual, GreaterEqual, Always][bits as usize & 7]
    }
}

/// What a coordinate outside the image reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Wrap {
    Repeat,
    Mirror,
    ClampToEdge,
    MirrorOnceToEdge,
    /// The coordinate is clamped to 0..1, so a linear filter mixes in half of the border: OpenGL's `GL_CLAMP`.
    ClampHalfBorder,
    MirrorOnceHalfBorder,
    ClampToBorder,
    MirrorOnceToBorder,
}

impl Wrap {
    pub const fn uses_border(self) -> bool {
        self as u8 >= Self::ClampHalfBorder as u8
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Filter {
    Nearest,
    Linear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum MipFilter {
    BaseLevel,
    Nearest,
    Linear,
}

/// How the texels under a filter are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reduction {
    Blend,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum BorderColour {
    TransparentBlack,
    OpaqueBlack,
    OpaqueWhite,
    /// An entry of four words in the table at TA_BC_BASE_ADDR.
    Table(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SamplerDescriptor {
    pub wrap: [Wrap; 3],
    pub mag_filter: Filter,
    pub min_filter: Filter,
    pub mip_filter: MipFilter,
    /// 1 to 16; 1 unless a filter is anisotropic.
    pub anisotropy: u32,
    pub reduction: Reduction,
    /// Used only by the instructions that compare.
    pub compare: CompareFunction,
    /// Levels of detail, in 256ths.
    pub min_lod: u32,
    pub max_lod: u32,
    pub lod_bias: i32,
    pub border: BorderColour,
    /// Coordinates count texels.
    pub unnormalized: bool,
    /// Filtering crosses from one cube face to the next.
    pub seamless_cube: bool,
    /// sRGB texels are read as they are.
    pub skip_degamma: bool,
    /// UNORM texels are read as sRGB.
    pub force_degamma: bool,
}

impl SamplerDescriptor {
    pub fn decode(words: [u32; 4]) -> Self {
        use Wrap::*;
        let wraps = [
            Repeat,
            Mirror,
            ClampToEdge,
            MirrorOnceToEdge,
            ClampHalfBorder,
            MirrorOnceHalfBorder,
            ClampToBorder,
            MirrorOnceToBorder,
        ];
        let [mag, min] = [XY_MAG_FILTER, XY_MIN_FILTER].map(|field| field.of(&words));
        let filter = |code| if code & 1 != 0 { Filter::Linear } else { Filter::Nearest };
        let anisotropic = (mag | min) & 2 != 0;
        Self {
            wrap: [CLAMP_X, CLAMP_Y, CLAMP_Z].map(|field| wraps[field.of(&words) as usize]),
            mag_filter: filter(mag),
            min_filter: filter(min),
            mip_filter: match MIP_FILTER.of(&words) {
                0 => MipFilter::BaseLevel,
                2 => MipFilter::Linear,
                _ => MipFilter::Nearest,
            },
            anisotropy: if anisotropic { 1 << MAX_ANISO_RATIO.of(&words).min(4) } else { 1 },
            reduction: match FILTER_MODE.of(&words) {
                1 => Reduction::Min,
                2 => Reduction::Max,
                _ => Reduction::Blend,
            },
            compare: CompareFunction::decode(DEPTH_COMPARE_FUNC.of(&words)),
            min_lod: MIN_LOD.of(&words),
            max_lod: MAX_LOD.of(&words),
            lod_bias: LOD_BIAS.signed_of(&words),
            border: match BORDER_COLOR_TYPE.of(&words) {
                0 => BorderColour::TransparentBlack,
                1 => BorderColour::OpaqueBlack,
                2 => BorderColour::OpaqueWhite,
                _ => BorderColour::Table(BORDER_COLOR_PTR.of(&words)),
            },
            unnormalized: FORCE_UNNORMALIZED.is_set(&words),
            seamless_cube: !DISABLE_CUBE_WRAP.is_set(&words),
            skip_degamma: SKIP_DEGAMMA.is_set(&words),
            force_degamma: FORCE_DEGAMMA.is_set(&words),
        }
    }

    /// How the sampler reads texels of this format. FORCE_DEGAMMA is replayed for the formats that have an sRGB twin.
    pub fn reads_as(&self, format: Format) -> Format {
        let srgb = Format::new(format.packing, Numeric::Srgb);
        match format.numeric {
            Numeric::Srgb if self.skip_degamma => Format::new(format.packing, Numeric::Unorm),
            Numeric::Unorm if self.force_degamma && !self.skip_degamma && srgb.code().is_some() => srgb,
            _ => format,
        }
    }

    /// The fields of `words` that a sample of `image` is replayed without.
    pub fn notes(words: [u32; 4], image: &ImageDescriptor) -> Vec<NotReplayed> {
        // Z_FILTER counts point and linear from 1, and the XY filters from 0.
        let differs = [XY_MAG_FILTER, XY_MIN_FILTER].iter().any(|xy| (xy.of(&words) & 1) + 1 != Z_FILTER.of(&words));
        let scopes = Scopes::holding([
            (Scopes::IMAGE, true),
            (Scopes::LEVELS, image.last_level > image.base_level),
            (Scopes::OWN_Z_FILTER, image.kind == Some(ImageKind::D3) && differs),
        ]);
        not_replayed::SAMPLER.find(scopes, &[], |word| words[word])
    }

    /// A level of detail in 256ths, as a number of levels.
    pub fn levels(fixed_point: impl Into<f64>) -> f32 {
        (fixed_point.into() / 256.0) as f32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trilinear_sampler_with_a_negative_bias_decodes() {
        let filters = 2 << 26 | 3 << 22 | 1 << 20;
        let sampler =
            SamplerDescriptor::decode([3 << 12 | 2 << 9 | 6 << 3, 0xf00 << 12, filters | 0x3e80, 3 << 30 | 7]);
        assert_eq!(sampler.wrap, [Wrap::Repeat, Wrap::ClampToBorder, Wrap::Repeat]);
        assert_eq!(
            (sampler.min_filter, sampler.mip_filter, sampler.anisotropy),
            (Filter::Linear, MipFilter::Linear, 4)
        );
        assert_eq!(
            (SamplerDescriptor::levels(sampler.lod_bias), SamplerDescriptor::levels(sampler.max_lod)),
            (-1.5, 15.0)
        );
        assert_eq!((sampler.compare, sampler.border), (CompareFunction::LessEqual, BorderColour::Table(7)));
    }
}
