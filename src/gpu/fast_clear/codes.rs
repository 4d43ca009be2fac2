//! What the bits of DCC, CMASK and HTILE say about the texels that they cover.

use crate::pm4::{Format, Numeric, Packing};

/// The HTILE fields that are 0 in a cleared tile and all ones in an expanded one.
const Z_MASK: u32 = 0xf;
const S_MEM: u32 = 0x300;
/// The depth 1.0 in HTILE's top 14 bits.
const FARTHEST: u32 = 0x3fff;

/// One word of HTILE holds two codes, which are cleared apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Codes {
    Dcc,
    Cmask,
    HtileDepth,
    HtileStencil,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MetadataCode {
    /// Memory holds the texels.
    Expanded,
    Compressed,
    Cleared(ClearValue),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClearValue {
    /// CB_COLORn_CLEAR_WORD, DB_DEPTH_CLEAR or DB_STENCIL_CLEAR.
    Register,
    /// Each is 0 or 1.
    Constant { colour: bool, alpha: bool },
    /// The first texel of each 256-byte tile: PAL's "comp-to-single".
    FirstTexel,
}

impl Codes {
    /// The codes in `words`. A run of equal words counts once.
    pub fn decode(self, words: &[u32]) -> impl Iterator<Item = MetadataCode> {
        let step = match self {
            Self::Dcc => 8,
            Self::Cmask => 4,
            Self::HtileDepth | Self::HtileStencil => 32,
        };
        let runs = words.chunk_by(u32::eq);
        runs.flat_map(move |run| (0..32).step_by(step).map(move |low| self.lowest(run[0] >> low)))
    }

    fn lowest(self, bits: u32) -> MetadataCode {
        let in_field = |field| match bits & field {
            0 => MetadataCode::Cleared(ClearValue::Register),
            set if set == field => MetadataCode::Expanded,
            _ => MetadataCode::Compressed,
        };
        match (self, bits as u8) {
            (Self::Dcc, 0xff) => MetadataCode::Expanded,
            (Self::Dcc, 0x10) => MetadataCode::Cleared(ClearValue::FirstTexel),
            (Self::Dcc, 0x20) => MetadataCode::Cleared(ClearValue::Register),
            (Self::Dcc, key @ (0x00 | 0x40 | 0x80 | 0xc0)) => {
                MetadataCode::Cleared(ClearValue::Constant { colour: key & 0x80 != 0, alpha: key & 0x40 != 0 })
            }
            (Self::Dcc, _) => MetadataCode::Compressed,
            // Drivers start CMASK at 0xc, whose low bits are about FMASK.
            (Self::Cmask, key) if key & 0xc == 0xc => MetadataCode::Expanded,
            (Self::Cmask, _) => in_field(0xf),
            (Self::HtileDepth, _) => in_field(Z_MASK),
            (Self::HtileStencil, _) => in_field(S_MEM),
        }
    }

    /// The bits to set in a word so that all its codes are [`MetadataCode::Expanded`].
    pub fn expanded(self) -> u32 {
        match self {
            Self::Dcc | Self::Cmask => u32::MAX,
            Self::HtileDepth => Z_MASK,
            Self::HtileStencil => S_MEM,
        }
    }
}

/// The element for [`ClearValue::Constant`]. To DCC, alpha is the last or the first channel, whatever that holds.
pub fn constant_element(format: Format, alpha_is_on_msb: bool, colour: bool, alpha: bool) -> [u8; 16] {
    let alpha_channel = match (format.channel_count(), alpha_is_on_msb) {
        (3, _) | (1, false) => None,
        (count, true) => Some(count - 1),
        (_, false) => Some(0),
    };
    // Encoding clamps these to an integer format's largest value.
    let one = match format.numeric {
        Numeric::Uint => u32::MAX,
        Numeric::Sint => i32::MAX.cast_unsigned(),
        _ => format.one(),
    };
    let is_one = |channel| if alpha_channel == Some(channel) { alpha } else { colour };
    format.encode(std::array::from_fn(|channel| if is_one(channel) { one } else { 0 }))
}

/// The depth that a clear left in an HTILE word. Only 0 and 1 are exact.
pub fn htile_depth(word: u32) -> f32 {
    (word >> 18) as f32 / FARTHEST as f32
}

/// The bits of `depth` in the depth surface that a view of this format reads.
pub fn depth_element(view: Format, depth: f32) -> [u8; 16] {
    let stored = match view.packing {
        Packing::P8_24 => Format::new(Packing::P8_24, Numeric::Unorm),
        _ if view.bytes() == 2 => Format::new(Packing::P16, Numeric::Unorm),
        _ => Format::new(Packing::P32, Numeric::Float),
    };
    stored.encode([depth.to_bits(), 0, 0, 0])
}
