//! Conversions between number types, and the instructions that pack two results into a word.

use super::emit::Sign::{self, Signed, Unsigned};
use super::operands::{unary_primitive, vector, vector1, vector3};
use super::{LowerFn, Lowering, always, plain};
use crate::isa::micro::{Binary, Unary, Value};
use crate::isa::{Opcode, ValueType};
use crate::pm4::Precision;

pub(super) fn rule(opcode: Opcode) -> Option<LowerFn> {
    use Opcode::*;
    Some(match opcode {
        // Reading and writing a half converts it.
        VCvtF16F32 | VCvtF32F16 => vector1(|_, a| a),
        VCvtF32F64 => unary_primitive(Unary::DToF),
        VCvtF64F32 => unary_primitive(Unary::FToD),
        VCvtF32I32 | VCvtF16I16 => vector1(|l, a| l.integer_to_float(Signed, a)),
        VCvtF32U32 | VCvtF16U16 => vector1(|l, a| l.integer_to_float(Unsigned, a)),
        VCvtF64I32 => unary_primitive(Unary::SignedToD),
        VCvtF64U32 => unary_primitive(Unary::UnsignedToD),
        VCvtI32F32 => unary_primitive(Unary::FToSigned),
        VCvtU32F32 => unary_primitive(Unary::FToUnsigned),
        VCvtI32F64 => unary_primitive(Unary::DToSigned),
        VCvtU32F64 => unary_primitive(Unary::DToUnsigned),
        VCvtI16F16 => vector1(|l, a| l.saturate_to(Signed, 16, l.unary(Unary::FToSigned, a))),
        VCvtU16F16 => vector1(|l, a| l.saturate_to(Unsigned, 16, l.unary(Unary::FToUnsigned, a))),
        VCvtFlrI32F32 => vector1(floor_to_integer),
        VCvtRpiI32F32 => vector1(|l, a| floor_to_integer(l, l.binary(Binary::FAdd, a, l.constant(0.5)))),
        VCvtOffF32I4 => vector1(|l, a| l.fmul(l.unary(Unary::SignedToF, l.field(Signed, a, 0, 4)), 0.0625)),
        VCvtF32Ubyte0 => byte_to_float(0),
        VCvtF32Ubyte1 => byte_to_float(1),
        VCvtF32Ubyte2 => byte_to_float(2),
        VCvtF32Ubyte3 => byte_to_float(3),
        VCvtNormI16F16 => vector1(|l, a| normalised(l, Signed, a)),
        VCvtNormU16F16 => vector1(|l, a| normalised(l, Unsigned, a)),
        VCvtPkrtzF16F32 => plain(pack_toward_zero),
        VCvtPknormI16F16 | VCvtPknormI16F32 => packing(|l, n| normalised(l, Signed, l.source(n))),
        VCvtPknormU16F16 | VCvtPknormU16F32 => packing(|l, n| normalised(l, Unsigned, l.source(n))),
        VCvtPkI16I32 => packing(|l, n| l.saturate_to(Signed, 16, l.source(n))),
        VCvtPkU16U32 => packing(|l, n| l.saturate_to(Unsigned, 16, l.source(n))),
        VPackB32F16 => packing(|l, n| l.with_sign_bit(l.selected(n), 0x8000, l.instruction.sources[n].modifiers)),
        VSatPkU8I16 => vector1(|l, a| {
            let [low, high] = [0, 16].map(|first| l.clamp_signed(l.field(Signed, a, first, 16), 0, 255));
            l.or(low, l.shl(high, 8))
        }),
        VCvtPkU8F32 => vector3(|l, a, place, old| {
            let byte = l.min_unsigned(l.unary(Unary::FToUnsigned, l.unary(Unary::FRoundEven, a)), 255);
            let first = l.shl(place, 3);
            l.or(l.and(old, l.not(l.shl(255, first))), l.shl(byte, first))
        }),
        _ => return None,
    })
}

/// `convert` gives the 16 bits that a source becomes.
fn packing(convert: fn(&Lowering, usize) -> Value) -> LowerFn {
    always(move |l| l.write_word(l.pack(convert(l, 0), convert(l, 1))))
}

fn pack_toward_zero(l: &Lowering) {
    let [low, high] = [0, 1].map(|n| {
        let (f, halves_flush) =
            (l.floats(ValueType::Float32), !l.mode.keeps_denormal_results(Precision::HalfAndDouble));
        let a = f.clamped(l.source(n));
        // Flushed before it is packed, so that an export still finds the two floats.
        if halves_flush { l.select(l.below(f.magnitude(a), 2f32.powi(-14)), l.and(a, 1 << 31), a) } else { a }
    });
    l.write_word(l.binary(Binary::PackHalvesTowardZero, low, high));
}

fn byte_to_float(byte: u32) -> LowerFn {
    vector(move |l, x| l.unary(Unary::UnsignedToF, l.field(Unsigned, x[0], 8 * byte, 8)))
}

fn floor_to_integer(l: &Lowering, a: Value) -> Value {
    l.unary(Unary::FToSigned, l.unary(Unary::FFloor, a))
}

/// To 16-bit SNORM or UNORM.
fn normalised(l: &Lowering, sign: Sign, a: Value) -> Value {
    let most = sign.pick(65535, 32767);
    let rounded = l.unary(Unary::FToSigned, l.unary(Unary::FRoundEven, l.fmul(a, most as f32)));
    l.clamp_signed(rounded, sign.pick(0, -most), most)
}
