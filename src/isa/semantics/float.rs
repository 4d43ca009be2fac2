//! Vector arithmetic on halves, floats and doubles, with AMD's own rules.

use std::f32::consts::TAU;

use super::emit::Sign;
use super::floats::Floats;
use super::operands::{unary_primitive, vector, vector1};
use super::{LowerFn, Lowering, plain};
use crate::isa::micro::{Binary, Half, Unary, Value};
use crate::isa::{Opcode, ValueType};

fn real1(compute: fn(&Floats, Value) -> Value) -> LowerFn {
    vector(move |l, x| compute(&l.source_floats(), x[0]))
}

fn real2(compute: fn(&Floats, Value, Value) -> Value) -> LowerFn {
    vector(move |l, x| compute(&l.source_floats(), x[0], x[1]))
}

fn real3(compute: fn(&Floats, Value, Value, Value) -> Value) -> LowerFn {
    vector(move |l, x| compute(&l.source_floats(), x[0], x[1], x[2]))
}

pub(super) fn rule(opcode: Opcode) -> Option<LowerFn> {
    arithmetic(opcode).or_else(|| function(opcode)).or_else(|| helper(opcode))
}

fn arithmetic(opcode: Opcode) -> Option<LowerFn> {
    use Opcode::*;
    Some(match opcode {
        VAddF16 | VAddF32 | VAddF64 | VPkAddF16 => real2(|f, a, b| f.plus(a, b)),
        VSubF16 | VSubF32 => real2(|f, a, b| f.minus(a, b)),
        VSubrevF16 | VSubrevF32 => real2(|f, a, b| f.minus(b, a)),
        VMulF16 | VMulF32 | VMulF64 | VPkMulF16 => real2(|f, a, b| f.times(a, b)),
        VFmaF16 | VFmaF32 | VFmaF64 | VFmacF16 | VFmacF32 | VFmamkF16 | VFmamkF32 | VFmaakF16 | VFmaakF32
        | VPkFmaF16 | VPkFmacF16 | VFmaMixF32 | VFmaMixloF16 | VFmaMixhiF16 => real3(|f, a, b, c| f.fma(a, b, c)),
        VMadF32 | VMacF32 | VMadmkF32 | VMadakF32 => real3(|f, a, b, c| f.plus(f.times(a, b), c)),
        VMulLegacyF32 => real2(legacy_product),
        VMadLegacyF32 | VMacLegacyF32 => real3(|f, a, b, c| f.plus(legacy_product(f, a, b), c)),
        VFmaLegacyF32 | VFmacLegacyF32 => real3(|f, a, b, c| f.select(either_zero(f, a, b), c, f.fma(a, b, c))),
        VMullitF32 => real3(lighting_product),
        VMinF16 | VMinF32 | VMinF64 | VPkMinF16 => real2(|f, a, b| f.min(a, b)),
        VMaxF16 | VMaxF32 | VMaxF64 | VPkMaxF16 => real2(|f, a, b| f.max(a, b)),
        VMin3F16 | VMin3F32 => real3(|f, a, b, c| f.min(f.min(a, b), c)),
        VMax3F16 | VMax3F32 => real3(|f, a, b, c| f.max(f.max(a, b), c)),
        VMed3F16 | VMed3F32 => real3(median),
        VDot2F32F16 | VDot2cF32F16 => plain(dot_product),
        _ => return None,
    })
}

fn function(opcode: Opcode) -> Option<LowerFn> {
    use Opcode::*;
    Some(match opcode {
        VTruncF16 | VTruncF32 => unary_primitive(Unary::FTrunc),
        VCeilF16 | VCeilF32 => unary_primitive(Unary::FCeil),
        VRndneF16 | VRndneF32 => unary_primitive(Unary::FRoundEven),
        VTruncF64 => unary_primitive(Unary::DTrunc),
        VCeilF64 => unary_primitive(Unary::DCeil),
        VRndneF64 => unary_primitive(Unary::DRoundEven),
        VFloorF16 | VFloorF32 | VFloorF64 => real1(|f, a| f.floor(a)),
        VFractF16 | VFractF32 | VFractF64 => real1(fraction),
        VExpF16 | VExpF32 => unary_primitive(Unary::FExp2),
        VLogF16 | VLogF32 => unary_primitive(Unary::FLog2),
        VRcpF16 | VRcpF32 | VRcpIflagF32 | VRcpF64 => real1(|f, a| f.reciprocal(a)),
        VRsqF16 | VRsqF32 => unary_primitive(Unary::FRsq),
        VRsqF64 => real1(|f, a| f.reciprocal(f.unary(Unary::DSqrt, a))),
        VSqrtF16 | VSqrtF32 => unary_primitive(Unary::FSqrt),
        VSqrtF64 => unary_primitive(Unary::DSqrt),
        VSinF16 | VSinF32 => vector1(|l, turns| l.unary(Unary::FSin, radians(l, turns))),
        VCosF16 | VCosF32 => vector1(|l, turns| l.unary(Unary::FCos, radians(l, turns))),
        VLdexpF16 | VLdexpF32 | VLdexpF64 => real2(|f, a, n| f.ldexp(a, n)),
        VFrexpMantF16 | VFrexpMantF32 | VFrexpMantF64 => real1(|f, a| f.frexp(a).0),
        VFrexpExpI16F16 | VFrexpExpI32F32 | VFrexpExpI32F64 => real1(|f, a| f.frexp(a).1),
        _ => return None,
    })
}

fn helper(opcode: Opcode) -> Option<LowerFn> {
    use Opcode::*;
    Some(match opcode {
        VCubeidF32 => real3(|f, x, y, z| {
            let face = |axis, first: f32| f.select(is_negative(f, axis), first + 1.0, first);
            by_major_axis(f, [x, y, z], [face(x, 0.0), face(y, 2.0), face(z, 4.0)])
        }),
        VCubescF32 => real3(|f, x, y, z| {
            by_major_axis(f, [x, y, z], [flipped_by(f, x, f.unary(Unary::FNeg, z)), x, flipped_by(f, z, x)])
        }),
        VCubetcF32 => real3(|f, x, y, z| {
            let down = f.unary(Unary::FNeg, y);
            by_major_axis(f, [x, y, z], [down, flipped_by(f, y, z), down])
        }),
        VCubemaF32 => real3(|f, x, y, z| f.fmul(by_major_axis(f, [x, y, z], [x, y, z]), 2.0)),
        VDivScaleF32 | VDivScaleF64 => plain(|l| division_scale(&l.source_floats())),
        VDivFmasF32 | VDivFmasF64 => vector(|l, x| division_fma(&l.source_floats(), x)),
        VDivFixupF16 | VDivFixupF32 | VDivFixupF64 => real3(division_fixup),
        VTrigPreopF64 => real2(two_over_pi_segment),
        _ => return None,
    })
}

fn either_zero(f: &Floats, a: Value, b: Value) -> Value {
    f.or(f.is_zero(a), f.is_zero(b))
}

/// Direct3D 9's product, in which zero times anything is zero.
fn legacy_product(f: &Floats, a: Value, b: Value) -> Value {
    f.select(either_zero(f, a, b), 0.0, f.times(a, b))
}

fn lighting_product(f: &Floats, a: Value, b: Value, c: Value) -> Value {
    let usable = f.and(f.is_less(f.constant(f32::MIN), b), f.is_less(f.number(0.0), c));
    f.select(usable, legacy_product(f, a, b), f32::MIN)
}

/// If one operand is NaN, the result is the minimum of the others.
fn median(f: &Floats, a: Value, b: Value, c: Value) -> Value {
    let lesser = f.min(a, b);
    let any_nan = f.or(f.or(f.is_nan(a), f.is_nan(b)), f.is_nan(c));
    f.select(any_nan, f.min(lesser, c), f.min(f.max(a, b), f.max(lesser, c)))
}

fn dot_product(l: &Lowering) {
    let f = l.floats(ValueType::Float32);
    let accumulate = |sum, half| f.fma(l.packed_source(0, half), l.packed_source(1, half), sum);
    l.write_result([Half::Low, Half::High].into_iter().fold(l.source(2), accumulate));
}

/// The result stays below 1, even for a tiny negative number.
fn fraction(f: &Floats, a: Value) -> Value {
    let digits = if f.is_half() { 11 } else { f.pick(24, 53) };
    let (fraction, most) = (f.minus(a, f.floor(a)), f.number(1.0 - 0.5f64.powi(digits)));
    f.select(f.is_less(most, fraction), most, fraction)
}

/// Whole turns are removed first, exactly, because a device's sine is only accurate from -π to π.
fn radians(l: &Lowering, turns: Value) -> Value {
    l.fmul(l.binary(Binary::FSub, turns, l.unary(Unary::FRoundEven, turns)), TAU)
}

fn is_negative(f: &Floats, a: Value) -> Value {
    f.is_less(a, f.number(0.0))
}

fn flipped_by(f: &Floats, axis: Value, a: Value) -> Value {
    f.select(is_negative(f, axis), f.unary(Unary::FNeg, a), a)
}

/// Selects a value by the major axis of a direction. Ties go to z, then to y.
fn by_major_axis(f: &Floats, direction: [Value; 3], choices: [Value; 3]) -> Value {
    let [x, y, z] = direction.map(|axis| f.unary(Unary::FAbs, axis));
    let z_is_major = f.and(f.is_at_most(x, z), f.is_at_most(y, z));
    f.select(z_is_major, choices[2], f.select(f.is_at_most(x, y), choices[1], choices[0]))
}

/// The factor by which the division helpers move a number away from the ends of the range.
fn division_step(f: &Floats) -> f64 {
    2f64.powi(f.pick(64, 128))
}

/// Scales a numerator or a denominator so that Newton-Raphson sees no denormal. The mask says that only one of
/// the two was scaled, so that `v_div_fmas` has to scale the quotient back.
fn division_scale(f: &Floats) {
    let [a, denominator, numerator] = [0, 1, 2].map(|n| f.source(n));
    let (up, down) = (f.number(division_step(f)), f.number(division_step(f).recip()));
    let one = f.number(1.0);
    let only = |which, factor| f.select(f.is_equal(a, which), factor, one);
    let (top, bottom) = (f.exponent(numerator), f.exponent(denominator));
    let least_normal = (f.bias() - 1) << f.exponent_shift();
    let huge_quotient = f.less(f.pick(95, 767), f.sub(top, bottom));
    let tiny_quotient = f.less(f.sub(f.magnitude(numerator), f.magnitude(denominator)), least_normal.wrapping_neg());
    let huge_denominator = f.below(least_normal + (f.bias() << f.exponent_shift()), f.magnitude(denominator));
    let cases = [
        (either_zero(f, numerator, denominator), f.number(f64::NAN), false),
        (huge_quotient, only(denominator, up), true),
        (f.equal(bottom, 0), up, false),
        (f.and(huge_denominator, tiny_quotient), only(denominator, down), true),
        (huge_denominator, down, false),
        (tiny_quotient, only(numerator, up), true),
        (f.below(top, f.pick(24, 54)), up, false),
    ];
    let (factor, rescale) = cases.into_iter().rfold((one, f.constant(false)), |later, (case, factor, rescale)| {
        (f.select(case, factor, later.0), f.select(case, rescale, later.1))
    });
    f.write_result(f.times(a, factor));
    f.write_mask(&f.instruction.destinations[1], rescale);
}

/// The last step of a division. The addend is the quotient so far, whose size tells which way it was scaled.
fn division_fma(f: &Floats, x: &[Value]) -> Value {
    let quotient = f.fma(x[0], x[1], x[2]);
    let large = f.below(f.bias(), f.exponent(x[2]));
    let factor = f.select(large, f.number(division_step(f)), f.number(division_step(f).recip()));
    f.select(x[3], f.times(quotient, factor), quotient)
}

/// Gives a quotient its sign, and fixes up zeros, infinities and NaNs.
fn division_fixup(f: &Floats, quotient: Value, denominator: Value, numerator: Value) -> Value {
    let sign = f.and(f.xor(f.top(denominator), f.top(numerator)), 1 << 31);
    let infinite = f.or(f.is_zero(denominator), f.is_infinite(numerator));
    let zero = f.or(f.is_infinite(denominator), f.is_zero(numerator));
    let spread = f.sub(f.exponent(denominator), f.exponent(numerator));
    let cases = [
        (f.is_nan(numerator), f.quieted(numerator)),
        (f.is_nan(denominator), f.quieted(denominator)),
        (f.and(infinite, zero), f.double_with_top(f.constant(1 << 31 | f.infinity() | f.quiet_bit()))),
        (infinite, f.double_with_top(f.or(sign, f.infinity()))),
        (f.or(zero, f.less(f.pick(150, 1075), spread)), f.double_with_top(sign)),
        // Finite operands leave a NaN only where the iteration overflowed.
        (f.is_nan(quotient), f.double_with_top(f.or(sign, f.infinity()))),
    ];
    let signed = f.with_top(quotient, f.or(sign, f.and(f.top(quotient), 0x7fff_ffff)));
    cases.into_iter().rfold(signed, |later, (case, result)| f.select(case, result, later))
}

/// The binary fraction of 2/π, first digits first.
const TWO_OVER_PI: [u32; 38] = [
    0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab, 0xdebbc561, 0xb7246e3a,
    0x424dd2e0, 0x06492eea, 0x09d1921c, 0xfe1deb1c, 0xb129a73e, 0xe88235f5, 0x2ebb4484, 0xe99c7026, 0xb45f7e41,
    0x3991d639, 0x835339f4, 0x9c845f8b, 0xbdf9283b, 0x1ff897ff, 0xde05980f, 0xef2f118b, 0x5a0a6d1f, 0x6d367ecf,
    0x27cb09b7, 0x4f463f66, 0x9e5fea2d, 0x7527bac7, 0xebe5f17b, 0x3d0739f7, 0x8a5292ea, 0x6bfb5fb1, 0x1f8d5d08,
    0x56033046, 0xfc7b0000,
];

/// The 53 digits of 2/π that reducing the angle `a` needs in step `segment`.
fn two_over_pi_segment(f: &Floats, a: Value, segment: Value) -> Value {
    let exponent = f.exponent(a);
    let skipped = f.add(f.mul(f.and(segment, 31), 53), f.sub(f.max_unsigned(exponent, 1077), 1077));
    let words = [0, 1, 2].map(|n| f.look_up(&TWO_OVER_PI, f.offset(f.shr(skipped, 5), n)));
    let within = f.and(skipped, 31);
    let [high, low] = [0, 1].map(|n| f.shl_wide([words[n + 1], words[n]], within)[1]);
    let [high, low] = [high, f.field(Sign::Unsigned, low, 11, 21)].map(|word| f.unary(Unary::UnsignedToD, word));
    let digits = f.plus(f.times(high, f.number(2f64.powi(21))), low);
    let scale = f.select(f.below(exponent, 1968), 53u32.wrapping_neg(), 128 - 53);
    f.ldexp(digits, f.sub(scale, skipped))
}
