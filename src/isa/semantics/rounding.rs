//! Rounding up, down and toward zero. wgpu rounds only to nearest, so these are worked out on integers.
//!
//! A half is rounded twice, first as a single. In one direction that is the same as rounding once.

use super::Lowering;
use super::emit::Sign::{self, Unsigned};
use super::floats::Floats;
use super::wide::WordPair;
use crate::isa::micro::{Binary, Op, Ternary, Unary, Value};
use crate::isa::{Opcode, ValueType};
use crate::pm4::{Precision, Rounding};

const SIGN: u32 = 1 << 31;
/// Far below the exponent of any product.
const EXPONENT_OF_ZERO: i32 = -1000;

/// `digits` times two to the `exponent`. `sign` is the sign bit in its place.
#[derive(Clone, Copy)]
struct Unrounded {
    sign: Value,
    digits: WordPair,
    exponent: Value,
}

impl Lowering<'_> {
    /// How the result is rounded, unless that is to nearest. Transcendentals round so in every mode.
    pub fn direction(&self) -> Option<Rounding> {
        use Opcode::*;
        let precision = match self.instruction.destinations.first()?.value_type {
            ValueType::Float32 => Precision::Single,
            ValueType::Float16 | ValueType::PackedFloat16 => Precision::HalfAndDouble,
            _ => return None,
        };
        let is_transcendental =
            matches!(self.instruction.opcode, VExpF16 | VLogF16 | VRcpF16 | VRsqF16 | VSqrtF16 | VSinF16 | VCosF16);
        Some(self.mode.rounding(precision)).filter(|&rounding| rounding != Rounding::NearestEven && !is_transcendental)
    }

    /// 1 if a result that was cut short has to grow by a step, else 0.
    fn increment(&self, rounding: Rounding, sign: Value, inexact: Value) -> Value {
        match rounding {
            Rounding::Up => self.count(self.and(inexact, self.not(self.negative(sign)))),
            Rounding::Down => self.count(self.and(inexact, self.negative(sign))),
            _ => self.constant(0),
        }
    }

    /// Shifts the leading 1 to bit 63 - `spare`.
    fn normalised(&self, number: Unrounded, spare: u32) -> Unrounded {
        let [low, high] = number.digits;
        let shift = self.sub(self.first_set(Unary::LeadingZeros, &[high, low]), spare);
        let exponent =
            self.select(self.all_zero(&number.digits), EXPONENT_OF_ZERO as u32, self.sub(number.exponent, shift));
        Unrounded { digits: self.shl_wide(number.digits, shift), exponent, ..number }
    }

    fn rounded(&self, rounding: Rounding, number: Unrounded) -> Value {
        let Unrounded { sign, digits: [low, high], exponent } = self.normalised(number, 0);
        let biased = self.add(exponent, 63 + 127);
        let dropped = self.add(self.max_signed(self.sub(1, biased), 0), 8);
        let kept = self.select(self.below(dropped, 32), self.shr(high, dropped), 0);
        let inexact = self.not(self.equal_wide([low, high], [self.constant(0), self.shl(kept, dropped)]));
        // The leading digit of a normal number adds 1 to the exponent.
        let magnitude = self.add(self.shl(self.max_signed(self.sub(biased, 1), 0), 23), kept);
        let overflows = self.less(254, biased);
        let truncated = self.select(overflows, f32::MAX, magnitude);
        self.or(sign, self.add(truncated, self.increment(rounding, sign, self.or(inexact, overflows))))
    }

    pub fn integer_to_float(&self, sign: Sign, a: Value) -> Value {
        let Some(rounding) = self.direction() else {
            return self.unary(sign.pick(Unary::UnsignedToF, Unary::SignedToF), a);
        };
        let zero = self.constant(0);
        let (sign, size) = sign.pick((zero, a), (self.and(a, SIGN), self.max_signed(a, self.sub(0, a))));
        self.rounded(rounding, Unrounded { sign, digits: [size, zero], exponent: zero })
    }

    /// Adds two numbers that are normalised with two spare bits.
    fn exact_sum(&self, rounding: Rounding, a: Unrounded, b: Unrounded) -> Unrounded {
        let b_is_larger = self.select(
            self.equal(a.exponent, b.exponent),
            self.less_wide(Unsigned, a.digits, b.digits),
            self.less(a.exponent, b.exponent),
        );
        let [large, small] = [(a, b), (b, a)].map(|(usual, other)| Unrounded {
            sign: self.select(b_is_larger, other.sign, usual.sign),
            digits: self.select_wide(b_is_larger, other.digits, usual.digits),
            exponent: self.select(b_is_larger, other.exponent, usual.exponent),
        });
        let distance = self.min_unsigned(self.sub(large.exponent, small.exponent), 63);
        let [low, high] = self.shr_wide(Unsigned, small.digits, distance);
        // The lowest bit is the sticky bit: it is set if any bit that was shifted out was.
        let lost = self.not(self.equal_wide(self.shl_wide([low, high], distance), small.digits));
        let aligned = [self.or(low, self.count(lost)), high];
        let negated = self.add_wide(aligned.map(|word| self.not(word)), self.widen(Unsigned, self.constant(1)));
        let digits = self.add_wide(large.digits, self.select_wide(self.equal(a.sign, b.sign), aligned, negated));
        let sign_of_zero = if rounding == Rounding::Down { self.or(a.sign, b.sign) } else { self.and(a.sign, b.sign) };
        Unrounded { sign: self.select(self.all_zero(&digits), sign_of_zero, large.sign), digits, ..large }
    }
}

impl Floats<'_, '_> {
    fn unpacked(&self, a: Value) -> Unrounded {
        let biased = self.exponent(a);
        let digits = self.or(self.and(a, 0x7f_ffff), self.shl(self.min_unsigned(biased, 1), 23));
        let exponent = self.sub(self.max_unsigned(biased, 1), 127 + 23);
        Unrounded { sign: self.and(a, SIGN), digits: self.widen(Unsigned, digits), exponent }
    }

    fn is_finite(&self, a: Value) -> Value {
        self.below(self.magnitude(a), self.infinity())
    }

    /// `a * b`, plus `c` if there is one, in single precision and rounded once.
    pub fn directed_fma(&self, rounding: Rounding, a: Value, b: Value, c: Option<Value>) -> Value {
        let [x, y] = [a, b].map(|factor| self.unpacked(factor));
        let product = Unrounded {
            sign: self.xor(x.sign, y.sign),
            digits: self.mul_wide(Unsigned, x.digits[0], y.digits[0]),
            exponent: self.add(x.exponent, y.exponent),
        };
        let (of_finite_factors, otherwise) = match c {
            None => (self.rounded(rounding, product), self.fmul(a, b)),
            Some(c) => {
                let sum = self.exact_sum(rounding, self.normalised(product, 2), self.normalised(self.unpacked(c), 2));
                let result = self.select(self.is_finite(c), self.rounded(rounding, sum), c);
                (result, self.push(Op::Ternary(Ternary::FFma, a, b, c)))
            }
        };
        self.select(self.and(self.is_finite(a), self.is_finite(b)), of_finite_factors, otherwise)
    }

    pub fn rounded_to_half(&self, a: Value) -> Value {
        let Some(rounding) = self.direction() else { return self.unary(Unary::FToHalf, a) };
        let truncated = self.binary(Binary::PackHalvesTowardZero, a, self.constant(0));
        let inexact = self.and(self.is_finite(a), self.not(self.equal(self.unary(Unary::HalfToF, truncated), a)));
        self.add(truncated, self.increment(rounding, a, inexact))
    }
}
