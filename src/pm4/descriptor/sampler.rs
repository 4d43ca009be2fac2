//! The sampler descriptor, S#.

use crate::pm4::register::Bits;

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
        let filter = |bit| if words[2].bit(bit) { Filter::Linear } else { Filter::Nearest };
        let anisotropic = words[2].bit(21) || words[2].bit(23);
        Self {
            wrap: [0, 3, 6].map(|low| wraps[words[0].bits(low, low + 2) as usize]),
            mag_filter: filter(20),
            min_filter: filter(22),
            mip_filter: match words[2].bits(26, 27) {
                0 => MipFilter::BaseLevel,
                2 => MipFilter::Linear,
                _ => MipFilter::Nearest,
            },
            anisotropy: if anisotropic { 1 << words[0].bits(9, 11).min(4) } else { 1 },
            reduction: match words[0].bits(29, 30) {
                1 => Reduction::Min,
                2 => Reduction::Max,
                _ => Reduction::Blend,
            },
            compare: CompareFunction::decode(words[0].bits(12, 14)),
            min_lod: words[1].bits(0, 11),
            max_lod: words[1].bits(12, 23),
            lod_bias: words[2].signed_bits(0, 13),
            border: match words[3].bits(30, 31) {
                0 => BorderColour::TransparentBlack,
                1 => BorderColour::OpaqueBlack,
                2 => BorderColour::OpaqueWhite,
                _ => BorderColour::Table(words[3].bits(0, 11)),
            },
            unnormalized: words[0].bit(15),
            seamless_cube: !words[0].bit(28),
            skip_degamma: words[0].bit(31),
        }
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
