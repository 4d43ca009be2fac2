//! Converts elements to and from the words that a program sees: a float's bits, or an integer.

use half::f16;

use super::{Channel, Format, Numeric, Packing};
use crate::pm4::register::Bits;

const ONE: u32 = 1.0f32.to_bits();
/// A 5_9_9_9 channel is its mantissa times 2 to the power of the exponent less this.
const SHARED_EXPONENT_BIAS: i32 = 15 + 9;

impl Format {
    /// The word that DST_SEL's "one" stands for.
    pub const fn one(self) -> u32 {
        if self.numeric.is_integer() { 1 } else { ONE }
    }

    /// X to W of an uncompressed element, with sRGB made linear. Absent channels are 0, or 1 for W.
    /// Bytes that `element` lacks count as 0.
    pub fn decode(self, element: &[u8]) -> [u32; 4] {
        let words = element_words(element);
        let mut values = [0, 0, 0, self.one()];
        for (value, channel) in values.iter_mut().zip(self.channels()) {
            let low = channel.offset % 32;
            let raw = words[channel.offset as usize / 32].bits(low, low + channel.bits - 1);
            *value = match self.packing {
                Packing::P5_9_9_9 => (raw as f32 * shared_scale(words[0] >> 27)).to_bits(),
                _ => channel.decode(raw),
            };
        }
        values
    }

    /// The inverse of [`Self::decode`], which clamps to the format's range. The first `bytes()` bytes count.
    pub fn encode(self, values: [u32; 4]) -> [u8; 16] {
        let mut words = [0u32; 4];
        if self.packing == Packing::P5_9_9_9 {
            words[0] = encode_shared_exponent([values[0], values[1], values[2]].map(f32::from_bits));
        } else {
            for (value, channel) in values.into_iter().zip(self.channels()) {
                words[channel.offset as usize / 32] |= channel.encode(value) << (channel.offset % 32);
            }
        }
        bytemuck::cast(words.map(u32::to_le_bytes))
    }

    /// The texel at (`x`, `y`) of an element of any format. Only a compressed element has more than one.
    pub fn decode_texel(self, element: &[u8], x: u32, y: u32) -> [u32; 4] {
        if self.is_compressed() {
            self.decode_block(element)[(y % 4 * 4 + x % 4) as usize].map(f32::to_bits)
        } else {
            self.decode(element)
        }
    }

    /// A word from [`Self::decode`] as a number to show.
    pub fn number(self, word: u32) -> f64 {
        match self.numeric {
            Numeric::Uint => word.into(),
            Numeric::Sint => word.cast_signed().into(),
            _ => f32::from_bits(word).into(),
        }
    }

    /// The 16 texels of a compressed block, row by row, with sRGB made linear.
    pub fn decode_block(self, element: &[u8]) -> [[f32; 4]; 16] {
        let block: [u8; 16] = bytemuck::cast(element_words(element).map(u32::to_le_bytes));
        let mut floats = [0.0; 64];
        let signed = self.numeric == Numeric::Snorm || self.packing == Packing::Bc6Signed;
        let mut through_bytes = |decode: fn(&[u8], &mut [u8], usize)| {
            let mut bytes = [0; 64];
            decode(&block, &mut bytes, 16);
            floats = bytes.map(|byte| f32::from(byte) / 255.0);
        };
        match self.packing {
            Packing::Bc1 => through_bytes(bcdec_rs::bc1),
            Packing::Bc2 => through_bytes(bcdec_rs::bc2),
            Packing::Bc3 => through_bytes(bcdec_rs::bc3),
            Packing::Bc7 => through_bytes(bcdec_rs::bc7),
            Packing::Bc4 => bcdec_rs::bc4_float(&block, &mut floats, 4, signed),
            Packing::Bc5 => bcdec_rs::bc5_float(&block, &mut floats, 8, signed),
            Packing::Bc6 | Packing::Bc6Signed => bcdec_rs::bc6h_float(&block, &mut floats, 12, signed),
            _ => return [self.decode(element).map(|word| self.number(word) as f32); 16],
        }
        let count = self.channel_count();
        std::array::from_fn(|index| {
            let mut texel = [0.0, 0.0, 0.0, 1.0];
            texel[..count].copy_from_slice(&floats[index * count..][..count]);
            if self.numeric == Numeric::Srgb {
                texel[..3].iter_mut().for_each(|value| *value = srgb_to_linear(*value));
            }
            texel
        })
    }
}

impl Channel {
    fn unsigned_max(self) -> u32 {
        u32::MAX >> (32 - self.bits)
    }

    fn signed_max(self) -> i32 {
        (self.unsigned_max() >> 1).cast_signed()
    }

    fn decode(self, raw: u32) -> u32 {
        let signed = raw.signed_bits(0, self.bits - 1);
        let unorm = || raw as f32 / self.unsigned_max() as f32;
        let number = match self.numeric {
            Numeric::Uint => return raw,
            Numeric::Sint => return signed.cast_unsigned(),
            Numeric::Unorm => unorm(),
            Numeric::Srgb => srgb_to_linear(unorm()),
            Numeric::Snorm => (signed as f32 / self.signed_max() as f32).max(-1.0),
            Numeric::Uscaled => raw as f32,
            Numeric::Sscaled => signed as f32,
            Numeric::Float if self.bits == 32 => return raw,
            // The 11- and 10-bit floats are halves without the sign and the lowest bits.
            Numeric::Float => f16::from_bits((raw << 15u32.saturating_sub(self.bits)) as u16).to_f32(),
        };
        number.to_bits()
    }

    fn encode(self, value: u32) -> u32 {
        let number = f32::from_bits(value);
        let (unsigned_max, signed_max) = (self.unsigned_max(), self.signed_max());
        let unorm =
            |number: f32| (f64::from(number.clamp(0.0, 1.0)) * f64::from(unsigned_max)).round_ties_even() as u32;
        let sint = |integer: i32| integer.clamp(-signed_max - 1, signed_max).cast_unsigned();
        let raw = match self.numeric {
            Numeric::Uint => value.min(unsigned_max),
            Numeric::Sint => sint(value.cast_signed()),
            Numeric::Unorm => unorm(number),
            Numeric::Srgb => unorm(linear_to_srgb(number)),
            Numeric::Snorm => sint((number.clamp(-1.0, 1.0) * signed_max as f32).round_ties_even() as i32),
            Numeric::Uscaled => (number as u32).min(unsigned_max),
            Numeric::Sscaled => sint(number as i32),
            Numeric::Float if self.bits == 32 => value,
            Numeric::Float if self.bits == 16 => f16::from_f32(number).to_bits().into(),
            Numeric::Float if number.is_nan() => unsigned_max,
            Numeric::Float => u32::from(f16::from_f32(number.max(0.0)).to_bits() & 0x7fff) >> (15 - self.bits),
        };
        raw & unsigned_max
    }
}

fn element_words(element: &[u8]) -> [u32; 4] {
    let mut bytes = [0; 16];
    let length = element.len().min(bytes.len());
    bytes[..length].copy_from_slice(&element[..length]);
    bytemuck::cast::<_, [[u8; 4]; 4]>(bytes).map(u32::from_le_bytes)
}

fn shared_scale(exponent: u32) -> f32 {
    2f32.powi(exponent.cast_signed() - SHARED_EXPONENT_BIAS)
}

fn encode_shared_exponent(numbers: [f32; 3]) -> u32 {
    let mantissas = |exponent| numbers.map(|number| (number / shared_scale(exponent)).round() as u32);
    let exponent = (0..31).find(|&exponent| mantissas(exponent).iter().all(|&mantissa| mantissa < 512)).unwrap_or(31);
    let [x, y, z] = mantissas(exponent).map(|mantissa| mantissa.min(511));
    exponent << 27 | z << 18 | y << 9 | x
}

/// Undoes the sRGB curve.
fn srgb_to_linear(value: f32) -> f32 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

/// Applies the sRGB curve.
pub fn linear_to_srgb(value: f32) -> f32 {
    if value <= 0.003_130_8 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 }
}
