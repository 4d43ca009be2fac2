//! The formats that buffers, images and targets share, as data.
//!
//! A format has up to four *channels*, X to W from the lowest bits up. Which of them is red is not the format's
//! business: a descriptor's DST_SEL or a target's COMP_SWAP says so. AMD's names list the highest bits first.

#[cfg(test)]
mod tests;
mod texel;

use std::fmt;
use std::sync::LazyLock;

use serde::{Serialize, Serializer};

pub use texel::linear_to_srgb;

/// How a channel's bits stand for a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Numeric {
    Unorm,
    Snorm,
    /// An unsigned integer that programs see as a float.
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    /// 32 or 16 bits with a sign, or 11 or 10 bits without.
    Float,
    /// `Unorm`, with the sRGB curve on all channels but W.
    Srgb,
}

impl Numeric {
    /// Whether programs see an integer, not a float.
    pub const fn is_integer(self) -> bool {
        matches!(self, Self::Uint | Self::Sint)
    }

    const fn name(self) -> &'static str {
        match self {
            Self::Unorm => "UNORM",
            Self::Snorm => "SNORM",
            Self::Uscaled => "USCALED",
            Self::Sscaled => "SSCALED",
            Self::Uint => "UINT",
            Self::Sint => "SINT",
            Self::Float => "FLOAT",
            Self::Srgb => "SRGB",
        }
    }
}

/// The arrangement of an element's bits. `P` variants are plain channels, named highest first as AMD does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Packing {
    P8,
    P16,
    P8_8,
    P32,
    P16_16,
    P10_11_11,
    P11_11_10,
    P10_10_10_2,
    P2_10_10_10,
    P8_8_8_8,
    P32_32,
    P16_16_16_16,
    P32_32_32,
    P32_32_32_32,
    /// Three 9-bit mantissas under one 5-bit exponent.
    P5_9_9_9,
    P5_6_5,
    P1_5_5_5,
    P5_5_5_1,
    P4_4_4_4,
    P4_4,
    P8_24,
    P24_8,
    X24_8_32,
    Bc1,
    Bc2,
    Bc3,
    Bc4,
    Bc5,
    /// Its `Numeric` is `Float`, as is `Bc6Signed`'s.
    Bc6,
    Bc6Signed,
    Bc7,
}

impl Packing {
    /// The name, the bytes in an element, and each channel's width from X up.
    const fn facts(self) -> (&'static str, u32, &'static [u32]) {
        match self {
            Self::P8 => ("8", 1, &[8]),
            Self::P16 => ("16", 2, &[16]),
            Self::P8_8 => ("8_8", 2, &[8, 8]),
            Self::P32 => ("32", 4, &[32]),
            Self::P16_16 => ("16_16", 4, &[16, 16]),
            Self::P10_11_11 => ("10_11_11", 4, &[11, 11, 10]),
            Self::P11_11_10 => ("11_11_10", 4, &[10, 11, 11]),
            Self::P10_10_10_2 => ("10_10_10_2", 4, &[2, 10, 10, 10]),
            Self::P2_10_10_10 => ("2_10_10_10", 4, &[10, 10, 10, 2]),
            Self::P8_8_8_8 => ("8_8_8_8", 4, &[8, 8, 8, 8]),
            Self::P32_32 => ("32_32", 8, &[32, 32]),
            Self::P16_16_16_16 => ("16_16_16_16", 8, &[16, 16, 16, 16]),
            Self::P32_32_32 => ("32_32_32", 12, &[32, 32, 32]),
            Self::P32_32_32_32 => ("32_32_32_32", 16, &[32, 32, 32, 32]),
            Self::P5_9_9_9 => ("5_9_9_9", 4, &[9, 9, 9]),
            Self::P5_6_5 => ("5_6_5", 2, &[5, 6, 5]),
            Self::P1_5_5_5 => ("1_5_5_5", 2, &[5, 5, 5, 1]),
            Self::P5_5_5_1 => ("5_5_5_1", 2, &[1, 5, 5, 5]),
            Self::P4_4_4_4 => ("4_4_4_4", 2, &[4, 4, 4, 4]),
            Self::P4_4 => ("4_4", 1, &[4, 4]),
            Self::P8_24 => ("8_24", 4, &[24, 8]),
            Self::P24_8 => ("24_8", 4, &[8, 24]),
            Self::X24_8_32 => ("X24_8_32", 8, &[32, 8]),
            Self::Bc1 => ("BC1", 8, &[]),
            Self::Bc2 => ("BC2", 16, &[]),
            Self::Bc3 => ("BC3", 16, &[]),
            Self::Bc4 => ("BC4", 8, &[]),
            Self::Bc5 => ("BC5", 16, &[]),
            Self::Bc6 => ("BC6_UNSIGNED", 16, &[]),
            Self::Bc6Signed => ("BC6_SIGNED", 16, &[]),
            Self::Bc7 => ("BC7", 16, &[]),
        }
    }
}

/// One channel of an uncompressed element. None crosses a 32-bit word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Channel {
    /// The lowest bit, counted from the start of the element.
    pub offset: u32,
    pub bits: u32,
    pub numeric: Numeric,
}

/// A buffer, image or target format.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Format {
    pub packing: Packing,
    pub numeric: Numeric,
}

/// Runs of consecutive FORMAT codes: the first code, the packing, and the numeric kind of each code.
const CODES: &[(u32, Packing, &[Numeric])] = {
    use Numeric::*;
    use Packing::*;
    const FIXED: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
    const ALL: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
    const WORDS: &[Numeric] = &[Uint, Sint, Float];
    &[
        (1, P8, FIXED),
        (7, P16, ALL),
        (14, P8_8, FIXED),
        (20, P32, WORDS),
        (23, P16_16, ALL),
        (30, P10_11_11, ALL),
        (37, P11_11_10, ALL),
        (44, P10_10_10_2, FIXED),
        (50, P2_10_10_10, FIXED),
        (56, P8_8_8_8, FIXED),
        (62, P32_32, WORDS),
        (65, P16_16_16_16, ALL),
        (72, P32_32_32, WORDS),
        (75, P32_32_32_32, WORDS),
        (128, P8, &[Srgb]),
        (129, P8_8, &[Srgb]),
        (130, P8_8_8_8, &[Srgb]),
        (132, P5_9_9_9, &[Float]),
        (133, P5_6_5, &[Unorm]),
        (134, P1_5_5_5, &[Unorm]),
        (135, P5_5_5_1, &[Unorm]),
        (136, P4_4_4_4, &[Unorm]),
        (137, P4_4, &[Unorm]),
        // 32_FLOAT_CLAMP differs only in clamping a comparison's reference; `ImageDescriptor` notes that.
        (140, P32, &[Float]),
        (141, P8_24, &[Unorm, Uint]),
        (143, P24_8, &[Unorm, Uint]),
        (145, X24_8_32, &[Uint, Float]),
        (169, Bc1, &[Unorm, Srgb]),
        (171, Bc2, &[Unorm, Srgb]),
        (173, Bc3, &[Unorm, Srgb]),
        (175, Bc4, &[Unorm, Snorm]),
        (177, Bc5, &[Unorm, Snorm]),
        (179, Bc6, &[Float]),
        (180, Bc6Signed, &[Float]),
        (181, Bc7, &[Unorm, Srgb]),
    ]
};

impl Format {
    pub const RGBA8: Self = Self::new(Packing::P8_8_8_8, Numeric::Unorm);
    /// A stencil surface.
    pub const STENCIL: Self = Self::new(Packing::P8, Numeric::Uint);

    pub const fn new(packing: Packing, numeric: Numeric) -> Self {
        Self { packing, numeric }
    }

    /// The FORMAT field of a V#, a T# or a typed buffer instruction. `None` for 0, video and FMASK formats.
    #[inline]
    pub fn from_code(code: u32) -> Option<Self> {
        static BY_CODE: LazyLock<Vec<Option<Format>>> = LazyLock::new(|| {
            let mut formats = Vec::new();
            for &(first, packing, numerics) in CODES {
                formats.resize(first as usize, None);
                formats.extend(numerics.iter().map(|&numeric| Some(Format::new(packing, numeric))));
            }
            formats
        });
        *BY_CODE.get(code as usize)?
    }

    /// The inverse of [`Self::from_code`].
    pub fn code(self) -> Option<u32> {
        CODES.iter().filter(|run| run.1 == self.packing).find_map(|&(first, _, numerics)| {
            Some(first + numerics.iter().position(|&numeric| numeric == self.numeric)? as u32)
        })
    }

    /// From the FORMAT and NUMBER_TYPE fields of CB_COLORn_INFO.
    pub fn from_colour_info(format: u32, number_type: u32) -> Option<Self> {
        use Numeric::*;
        use Packing::*;
        let packing = match format {
            1..=12 => {
                let wide = [P10_10_10_2, P2_10_10_10, P8_8_8_8, P32_32, P16_16_16_16];
                [P8, P16, P8_8, P32, P16_16, P10_11_11, P11_11_10].into_iter().chain(wide).nth(format as usize - 1)?
            }
            14 => P32_32_32_32,
            16..=22 => [P5_6_5, P1_5_5_5, P5_5_5_1, P4_4_4_4, P8_24, P24_8, X24_8_32][format as usize - 16],
            24 => P5_9_9_9,
            _ => return None,
        };
        let numeric = *[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Srgb, Float].get(number_type as usize)?;
        Some(Self::new(packing, numeric)).filter(|format| format.code().is_some())
    }

    /// From the FORMAT field of DB_Z_INFO. `None` means that there is no depth surface.
    pub fn from_depth_info(format: u32) -> Option<Self> {
        match format {
            1 => Some(Self::new(Packing::P16, Numeric::Unorm)),
            2 => Some(Self::new(Packing::P8_24, Numeric::Unorm)),
            3 => Some(Self::new(Packing::P32, Numeric::Float)),
            _ => None,
        }
    }

    /// The bytes in an *element*: a texel, or a compressed block of them.
    pub const fn bytes(self) -> u32 {
        self.packing.facts().1
    }

    pub const fn is_compressed(self) -> bool {
        self.packing.facts().2.is_empty()
    }

    /// The texels along each side of an element: 4 if compressed, or else 1.
    pub const fn block_side(self) -> u32 {
        if self.is_compressed() { 4 } else { 1 }
    }

    pub const fn channel_count(self) -> usize {
        match self.packing {
            Packing::Bc4 => 1,
            Packing::Bc5 => 2,
            Packing::Bc6 | Packing::Bc6Signed => 3,
            Packing::Bc1 | Packing::Bc2 | Packing::Bc3 | Packing::Bc7 => 4,
            plain => plain.facts().2.len(),
        }
    }

    /// The channels from X up; none if compressed. Those of 5_9_9_9 are the bare mantissas.
    pub fn channels(self) -> impl Iterator<Item = Channel> {
        self.packing.facts().2.iter().enumerate().scan(0, move |next, (index, &bits)| {
            let offset = std::mem::replace(next, *next + bits);
            let numeric = match (self.packing, self.numeric) {
                (_, Numeric::Srgb) if index == 3 => Numeric::Unorm,
                (Packing::X24_8_32, Numeric::Float) if index == 1 => Numeric::Uscaled,
                (_, numeric) => numeric,
            };
            Some(Channel { offset, bits, numeric })
        })
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.packing {
            Packing::Bc6 => f.pad("BC6_UFLOAT"),
            Packing::Bc6Signed => f.pad("BC6_SFLOAT"),
            packing => f.pad(&format!("{}_{}", packing.facts().0, self.numeric.name())),
        }
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Format {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
