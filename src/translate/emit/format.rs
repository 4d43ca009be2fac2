//! Decodes and encodes the channels of buffer and image formats in the module.

use naga::MathFunction;

use super::arithmetic::{from_half, is_nan, to_half, to_small_float};
use super::expr::{Expr, ScalarType};
use super::function::FunctionBuilder;
use crate::pm4::{Channel, Format, Numeric, Select};

/// Decodes a channel's bits to the value that a program sees.
pub fn decode(channel: Channel, raw: Expr) -> Expr {
    let (bits, most) = (channel.bits, (u32::MAX >> (32 - channel.bits)) as f32);
    let signed = || raw.signed().field(0, bits);
    match channel.numeric {
        Numeric::Uint => raw,
        Numeric::Sint => signed(),
        Numeric::Uscaled => raw.convert(ScalarType::Float),
        Numeric::Sscaled => signed().convert(ScalarType::Float),
        Numeric::Unorm => raw.convert(ScalarType::Float) / most,
        Numeric::Snorm => (signed().convert(ScalarType::Float) / (most / 2.0).floor().max(1.0)).max(-1.0),
        Numeric::Srgb => {
            let value = raw.convert(ScalarType::Float) / most;
            value.at_most(0.04045).pick(value / 12.92, power((value + 0.055) / 1.055, 2.4))
        }
        Numeric::Float if bits == 32 => raw,
        Numeric::Float if bits == 16 => from_half(raw),
        Numeric::Float => from_half(raw << (15 - bits)),
    }
}

/// Encodes a value as a channel's bits. All higher bits are 0.
pub fn encode(channel: Channel, value: Expr) -> Expr {
    let (bits, ones) = (channel.bits, u32::MAX >> (32 - channel.bits));
    let (most, max_signed) = (ones as f32, (ones / 2) as f32);
    let not_nan = || is_nan(value).pick(0.0, value.float());
    let rounded = |value| Expr::math(value, MathFunction::Round, &[]);
    match channel.numeric {
        _ if bits == 32 => value.word(),
        Numeric::Uint => value.word().min(ones),
        Numeric::Sint => value.signed().clamp(!(ones / 2), ones / 2).word() & ones,
        Numeric::Uscaled => value.float().clamp(0.0, most).convert(ScalarType::Unsigned),
        Numeric::Sscaled => not_nan().clamp(-max_signed - 1.0, max_signed).convert(ScalarType::Signed).word() & ones,
        Numeric::Unorm => rounded(value.float().clamp(0.0, 1.0) * most).convert(ScalarType::Unsigned),
        Numeric::Snorm => rounded(not_nan().clamp(-1.0, 1.0) * max_signed).convert(ScalarType::Signed).word() & ones,
        Numeric::Srgb => {
            let value = value.float().clamp(0.0, 1.0);
            let curved = value.at_most(0.003_130_8).pick(value * 12.92, power(value, 1.0 / 2.4) * 1.055 - 0.055);
            rounded(curved * most).convert(ScalarType::Unsigned)
        }
        Numeric::Float if bits == 16 => to_half(value, true),
        Numeric::Float => to_small_float(value.signed().max(0).word(), bits - 5, true),
    }
}

fn power(base: Expr, exponent: f32) -> Expr {
    base.math(MathFunction::Pow, &[base.code.float(exponent)])
}

/// Applies DST_SEL. `channel` gives None for one that the format lacks.
pub fn select<'a>(
    code: &'a FunctionBuilder<'a>,
    select: Select,
    one: u32,
    channel: impl FnOnce(usize) -> Option<Expr<'a>>,
) -> Expr<'a> {
    select.channel().and_then(channel).unwrap_or_else(|| code.word(select.pick([0, 0, 0, one], one)))
}

/// An element's words, from the components that a store names.
pub fn pack<'a>(
    code: &'a FunctionBuilder<'a>,
    format: Format,
    selects: [Select; 4],
    data: &[Expr<'a>],
) -> Vec<Expr<'a>> {
    let mut words = vec![code.word(0); format.bytes().div_ceil(4) as usize];
    for (channel, component) in format.channels().zip(Select::stored_components(selects)) {
        if let Some(&value) = component.and_then(|component| data.get(component)) {
            let word = &mut words[channel.offset as usize / 32];
            *word = *word | (encode(channel, value) << (channel.offset % 32));
        }
    }
    words
}
