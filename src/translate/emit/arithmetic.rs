//! The pure primitives as naga expressions. Where the host's own operation rounds or saturates as it likes, the
//! result is built from integers.

use naga::MathFunction;

use super::expr::{Expr, ScalarType};
use crate::isa::micro::{Binary, Ternary, Unary};

const SIGN: u32 = 0x8000_0000;
const INFINITY: u32 = 0x7f80_0000;

pub fn unary(op: Unary, a: Expr) -> Expr {
    use MathFunction as M;
    let of_float = |function| a.float().math(function, &[]);
    let of_word = |function| a.word().math(function, &[]);
    match op {
        Unary::Not if a.kind == ScalarType::Bool => !a,
        Unary::Not => !a.word(),
        Unary::CountOnes => of_word(M::CountOneBits),
        Unary::ReverseBits => of_word(M::ReverseBits),
        Unary::LeadingZeros => of_word(M::CountLeadingZeros),
        Unary::TrailingZeros => of_word(M::CountTrailingZeros),
        Unary::FNeg if a.kind == ScalarType::Float => -a,
        Unary::FNeg => a.word() ^ SIGN,
        Unary::FAbs if a.kind == ScalarType::Float => a.abs(),
        Unary::FAbs => a.word() & !SIGN,
        Unary::FFlush => (a.word() & INFINITY).equals(0).pick(a.word() & SIGN, a),
        Unary::FFloor => of_float(M::Floor),
        Unary::FCeil => of_float(M::Ceil),
        Unary::FTrunc => of_float(M::Trunc),
        Unary::FRoundEven => of_float(M::Round),
        Unary::FSaturate => a.float().clamp(0.0, 1.0),
        Unary::FRcp => a.code.float(1.0) / a,
        Unary::FSqrt => of_float(M::Sqrt),
        Unary::FRsq => of_float(M::InverseSqrt),
        Unary::FExp2 => of_float(M::Exp2),
        Unary::FLog2 => of_float(M::Log2),
        Unary::FSin => of_float(M::Sin),
        Unary::FCos => of_float(M::Cos),
        Unary::FIsNan => is_nan(a),
        Unary::SignedToF => a.signed().convert(ScalarType::Float),
        Unary::UnsignedToF => a.word().convert(ScalarType::Float),
        Unary::FToSigned => to_integer(a.float(), ScalarType::Signed),
        Unary::FToUnsigned => to_integer(a.float(), ScalarType::Unsigned),
        Unary::HalfToF => from_half(a),
        Unary::FToHalf => to_half(a, true),
        Unary::FToD => a.float().convert(ScalarType::Double),
        Unary::DToF => a.convert(ScalarType::Float),
        Unary::SignedToD => a.signed().convert(ScalarType::Double),
        Unary::UnsignedToD => a.word().convert(ScalarType::Double),
        Unary::DToSigned => a.equals(a).pick(a.convert(ScalarType::Signed), 0),
        Unary::DToUnsigned => a.equals(a).pick(a.convert(ScalarType::Unsigned), 0),
        Unary::DLow => double_bits(a).convert(ScalarType::Unsigned),
        Unary::DHigh => (double_bits(a) >> 32).convert(ScalarType::Unsigned),
        Unary::DFloor | Unary::DCeil | Unary::DTrunc | Unary::DRoundEven => whole_double(op, a),
        Unary::DSqrt => a.math(M::Sqrt, &[]),
    }
}

pub fn binary<'a>(op: Binary, a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    let bits = || if a.kind == ScalarType::Bool { a } else { a.word() };
    let count = || b.constant().map_or_else(|| b.word() & 31, |count| a.code.word(count & 31));
    match op {
        Binary::Add => a.word() + b,
        Binary::Sub => a.word() - b,
        Binary::Mul => a.word() * b,
        Binary::MulHighUnsigned => mul_high(a.word(), b.word()),
        Binary::MulHighSigned => {
            let (a, b) = (a.word(), b.word());
            mul_high(a, b) - (a & (b.signed() >> 31)) - (b & (a.signed() >> 31))
        }
        Binary::And => bits() & b,
        Binary::Or => bits() | b,
        Binary::Xor => bits() ^ b,
        Binary::ShiftLeft => a.word() << count(),
        Binary::ShiftRight => a.word() >> count(),
        Binary::ShiftRightSigned => a.signed() >> count(),
        Binary::MinUnsigned => a.word().min(b),
        Binary::MinSigned => a.signed().min(b),
        Binary::MaxUnsigned => a.word().max(b),
        Binary::MaxSigned => a.signed().max(b),
        Binary::Equal => bits().equals(b),
        Binary::LessUnsigned => a.word().below(b),
        Binary::LessSigned => a.signed().below(b),
        Binary::FAdd => a.float() + b,
        Binary::FSub => a.float() - b,
        Binary::FMul => a.float() * b,
        Binary::FMin => with_ordered_zeros(a, b, a.float().min(b), || a.word() | b),
        Binary::FMax => with_ordered_zeros(a, b, a.float().max(b), || a.word() & b),
        Binary::FEqual => a.float().equals(b),
        Binary::FLess => a.float().below(b),
        Binary::FLessEqual => a.float().at_most(b),
        Binary::PackHalvesTowardZero => to_half(a, false) | (to_half(b, false) << 16),
        Binary::DFromWords => {
            let [low, high] = [a, b].map(|word| word.word().convert(ScalarType::Long));
            (low | (high << 32)).bits_as(ScalarType::Double)
        }
        Binary::DAdd => a + b,
        Binary::DMul => a * b,
        Binary::DDiv => a / b,
        Binary::DEqual => a.equals(b),
        Binary::DLess => a.below(b),
        Binary::DLessEqual => a.at_most(b),
    }
}

pub fn ternary<'a>(op: Ternary, a: Expr<'a>, b: Expr<'a>, c: Expr<'a>) -> Expr<'a> {
    match op {
        Ternary::FFma => a.float().math(MathFunction::Fma, &[b.float(), c.float()]),
        Ternary::DFma => a.math(MathFunction::Fma, &[b, c]),
    }
}

fn double_bits(value: Expr) -> Expr {
    value.bits_as(ScalarType::Long)
}

/// A host's min or max of -0 and +0 may return either. `of_equals` gives the right one.
fn with_ordered_zeros<'a>(a: Expr<'a>, b: Expr<'a>, hosts: Expr<'a>, of_equals: impl Fn() -> Expr<'a>) -> Expr<'a> {
    let is_never_zero = |side: Expr| side.constant().is_some_and(|bits| bits & !SIGN != 0);
    if is_never_zero(a) || is_never_zero(b) { hosts } else { a.float().equals(b).pick(of_equals().float(), hosts) }
}

/// Rounds a double to a whole number, on its bits. Without AVX-512, lavapipe 22 rounds a double as if it were a float:
/// it adds the largest float below a half, and takes all from 2^24 on to be whole already.
fn whole_double(op: Unary, a: Expr) -> Expr {
    let long = |bits| a.code.literal(ScalarType::Long, bits);
    let (bits, sign) = (double_bits(a), double_bits(a) & long(1 << 63));
    let (magnitude, one) = (bits ^ sign, long(1f64.to_bits()));
    let exponent = (magnitude >> 52).convert(ScalarType::Unsigned);
    let fraction_bits = a.code.word(1075) - exponent.clamp(1023, 1075);
    let fraction = (long(1) << fraction_bits) - 1;
    // Adding `carry` rounds the magnitude up where it should. A magnitude below 1 becomes 1 if it exceeds `threshold`.
    let (carry, threshold) = match op {
        Unary::DRoundEven => {
            let odd = (magnitude >> fraction_bits) & fraction & 1;
            ((fraction >> 1) + odd, long(0.5f64.to_bits()))
        }
        Unary::DFloor => (sign.differs(0).pick(fraction, 0), sign.differs(0).pick(long(0), one)),
        Unary::DCeil => (sign.equals(0).pick(fraction, 0), sign.equals(0).pick(long(0), one)),
        _ => (long(0), one),
    };
    let small = magnitude.above(threshold).pick(one, long(0));
    (sign | exponent.below(1023).pick(small, (magnitude + carry) & !fraction)).bits_as(ScalarType::Double)
}

/// Tests the bits, because a host's compiler may assume that floats are never NaN.
pub fn is_nan(value: Expr) -> Expr {
    (value.word() & !SIGN).above(INFINITY)
}

/// naga clamps to the largest float that fits, which is short of the largest integer.
fn to_integer(value: Expr, kind: ScalarType) -> Expr {
    let (limit, most) = if kind == ScalarType::Signed { (2f32.powi(31), !SIGN) } else { (2f32.powi(32), u32::MAX) };
    is_nan(value).pick(0, value.at_least(limit).pick(most, value.convert(kind)))
}

fn mul_high<'a>(a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    let (a_low, a_high, b_low, b_high) = (a & 0xffff, a >> 16, b & 0xffff, b >> 16);
    let middle = a_high * b_low + ((a_low * b_low) >> 16);
    let other_middle = a_low * b_high + (middle & 0xffff);
    a_high * b_high + (middle >> 16) + (other_middle >> 16)
}

pub fn from_half(word: Expr) -> Expr {
    word.word().math(MathFunction::Unpack2x16float, &[]).with_kind(ScalarType::Float).at(0)
}

pub fn to_half(value: Expr, to_nearest: bool) -> Expr {
    ((value.word() >> 16) & 0x8000) | to_small_float(value.word() & !SIGN, 10, to_nearest)
}

/// A float's magnitude with a five-bit exponent and `mantissa` bits. If not `to_nearest`, it rounds toward zero.
pub fn to_small_float(magnitude: Expr, mantissa: u32, to_nearest: bool) -> Expr {
    const MIN_NORMAL_EXPONENT: u32 = 127 - 14;
    let infinity = 0x1f << mantissa;
    let exponent = magnitude >> 23;
    let is_subnormal = exponent.below(MIN_NORMAL_EXPONENT);
    let bits = is_subnormal.pick((magnitude & 0x7f_ffff) | 0x80_0000, magnitude - ((MIN_NORMAL_EXPONENT - 1) << 23));
    let deficit = magnitude.code.word(MIN_NORMAL_EXPONENT) - exponent.min(MIN_NORMAL_EXPONENT);
    let dropped = (deficit + (23 - mantissa)).min(31);
    let finite = if to_nearest {
        let nearly_half = (magnitude.code.word(1) << (dropped - 1)) - 1;
        ((bits + nearly_half + ((bits >> dropped) & 1)) >> dropped).min(infinity)
    } else {
        (bits >> dropped).min(infinity - 1)
    };
    let quiet_nan = (magnitude >> (23 - mantissa)) & ((1 << mantissa) - 1) | (infinity | 1 << (mantissa - 1));
    magnitude.below(INFINITY).pick(finite, magnitude.equals(INFINITY).pick(infinity, quiet_nan))
}
