//! The formats in which a register can be read.

use half::f16;

use crate::capture::Address;
use crate::pm4::{BufferDescriptor, ImageDescriptor, SamplerDescriptor};
use crate::session::RegisterFormat::{self, *};
use crate::ui::describe::{self, NamedValue};

/// Those that the toolbar offers for all registers.
pub const USUAL: [(RegisterFormat, &str); 3] = [(Hex, "Hex"), (Integer, "Integer"), (Float, "Float")];

pub const ALL: [(RegisterFormat, &str); 10] = [
    (Hex, "Hex"),
    (Integer, "Integer"),
    (Unsigned, "Unsigned"),
    (Float, "Float"),
    (PackedHalves, "Two halves"),
    (PackedIntegers, "Two 16-bit integers"),
    (RegisterFormat::Address, "Address"),
    (Buffer, "Buffer descriptor"),
    (Image, "Image descriptor"),
    (Sampler, "Sampler descriptor"),
];

/// How many registers it reads.
pub fn words(format: RegisterFormat) -> u8 {
    match format {
        RegisterFormat::Address => 2,
        Buffer | Sampler => 4,
        Image => 8,
        _ => 1,
    }
}

/// A packed word has its low half first. One word of an address or a descriptor is in hex.
pub fn text(format: RegisterFormat, word: u32) -> String {
    let (number, halves) = (f32::from_bits(word), [word as u16, (word >> 16) as u16]);
    match format {
        Integer => word.cast_signed().to_string(),
        Unsigned => word.to_string(),
        Float if format!("{number:?}").len() <= 11 => format!("{number:?}"),
        Float if (0.01..1e4).contains(&number.abs()) => format!("{number:.5}"),
        Float => format!("{number:.4e}"),
        PackedHalves => halves.map(|bits| half_text(f16::from_bits(bits).to_f32())).join(", "),
        PackedIntegers => halves.map(|bits| bits.cast_signed().to_string()).join(", "),
        _ => format!("{word:08x}"),
    }
}

/// It has at most 7 characters.
fn half_text(number: f32) -> String {
    match number.abs() {
        _ if number.to_string().len() <= 7 => number.to_string(),
        0.01..10.0 => format!("{number:.4}"),
        10.0.. => format!("{number:.1}"),
        _ => format!("{number:.1e}"),
    }
}

/// Room for a word, and a gap.
pub fn width(format: RegisterFormat) -> f32 {
    match format {
        Integer | Unsigned | Float => 92.0,
        PackedHalves | PackedIntegers => 128.0,
        _ => 70.0,
    }
}

/// The address in a pair of registers or a descriptor, and its other fields. `word` counts from its first register.
pub fn decoded(format: RegisterFormat, word: impl Fn(usize) -> u32) -> (Option<Address>, Vec<NamedValue>) {
    match format {
        Buffer => {
            let buffer = BufferDescriptor::decode(std::array::from_fn(word));
            (Some(buffer.base), describe::buffer_fields(&buffer))
        }
        Image => {
            let image = ImageDescriptor::decode(std::array::from_fn(word));
            (Some(image.base), describe::image_fields(&image))
        }
        Sampler => (None, describe::sampler_fields(&SamplerDescriptor::decode(std::array::from_fn(word)))),
        _ => (Some(Address::from_words(word(0), word(1))), Vec::new()),
    }
}
