//! Floating-point operations that are the same formula in single and double precision.

use std::ops::Deref;

use super::Lowering;
use super::emit::Sign;
use crate::isa::ValueType;
use crate::isa::micro::{Binary, Op, Ternary, Unary, Value};
use crate::pm4::{Precision, Rounding};

/// A lowering that works in one precision. Halves are worked on as singles.
pub(super) struct Floats<'a, 'b> {
    lowering: &'a Lowering<'b>,
    value_type: ValueType,
}

impl<'b> Deref for Floats<'_, 'b> {
    type Target = Lowering<'b>;

    fn deref(&self) -> &Self::Target {
        self.lowering
    }
}

impl<'b> Lowering<'b> {
    pub fn floats(&self, value_type: ValueType) -> Floats<'_, 'b> {
        Floats { lowering: self, value_type }
    }

    /// Returns the float operations for the precision of the first source.
    pub fn source_floats(&self) -> Floats<'_, 'b> {
        self.floats(self.instruction.sources[0].value_type)
    }
}

impl Floats<'_, '_> {
    pub fn is_half(&self) -> bool {
        matches!(self.value_type, ValueType::Float16 | ValueType::PackedFloat16)
    }

    pub fn is_double(&self) -> bool {
        self.value_type == ValueType::Float64
    }

    pub fn precision(&self) -> Precision {
        if self.is_half() || self.is_double() { Precision::HalfAndDouble } else { Precision::Single }
    }

    /// Doubles round to nearest in every mode here, and the translator notes that.
    fn directed(&self) -> Option<Rounding> {
        self.direction().filter(|_| !self.is_double())
    }

    pub fn pick<T>(&self, single: T, double: T) -> T {
        if self.is_double() { double } else { single }
    }

    pub fn number(&self, number: f64) -> Value {
        if !self.is_double() {
            return self.constant(number as f32);
        }
        let bits = number.to_bits();
        self.binary(Binary::DFromWords, self.constant(bits as u32), self.constant((bits >> 32) as u32))
    }

    pub fn plus(&self, a: Value, b: Value) -> Value {
        match self.directed() {
            Some(rounding) => self.directed_fma(rounding, a, self.number(1.0), Some(b)),
            None => self.binary(self.pick(Binary::FAdd, Binary::DAdd), a, b),
        }
    }

    pub fn minus(&self, a: Value, b: Value) -> Value {
        match self.is_double() || self.directed().is_some() {
            true => self.plus(a, self.with_top(b, self.xor(self.top(b), 1 << 31))),
            false => self.binary(Binary::FSub, a, b),
        }
    }

    pub fn times(&self, a: Value, b: Value) -> Value {
        match self.directed() {
            Some(rounding) => self.directed_fma(rounding, a, b, None),
            None => self.binary(self.pick(Binary::FMul, Binary::DMul), a, b),
        }
    }

    pub fn fma(&self, a: Value, b: Value, c: Value) -> Value {
        match self.directed() {
            Some(rounding) => self.directed_fma(rounding, a, b, Some(c)),
            None => self.push(Op::Ternary(self.pick(Ternary::FFma, Ternary::DFma), a, b, c)),
        }
    }

    pub fn reciprocal(&self, a: Value) -> Value {
        if self.is_double() { self.binary(Binary::DDiv, self.number(1.0), a) } else { self.unary(Unary::FRcp, a) }
    }

    pub fn floor(&self, a: Value) -> Value {
        self.unary(self.pick(Unary::FFloor, Unary::DFloor), a)
    }

    pub fn is_equal(&self, a: Value, b: Value) -> Value {
        self.binary(self.pick(Binary::FEqual, Binary::DEqual), a, b)
    }

    pub fn is_less(&self, a: Value, b: Value) -> Value {
        self.binary(self.pick(Binary::FLess, Binary::DLess), a, b)
    }

    pub fn is_at_most(&self, a: Value, b: Value) -> Value {
        self.binary(self.pick(Binary::FLessEqual, Binary::DLessEqual), a, b)
    }

    pub fn is_zero(&self, a: Value) -> Value {
        self.is_equal(a, self.number(0.0))
    }

    pub fn is_nan(&self, a: Value) -> Value {
        if self.is_double() { self.below(self.infinity(), self.magnitude(a)) } else { self.unary(Unary::FIsNan, a) }
    }

    pub fn is_infinite(&self, a: Value) -> Value {
        self.equal(self.magnitude(a), self.infinity())
    }

    /// The lesser; if one is NaN, the other.
    pub fn min(&self, a: Value, b: Value) -> Value {
        let least =
            if self.is_double() { self.first_if(a, b, self.precedes(a, b)) } else { self.binary(Binary::FMin, a, b) };
        self.unless_signalling([a, b], least)
    }

    pub fn max(&self, a: Value, b: Value) -> Value {
        let most =
            if self.is_double() { self.first_if(a, b, self.precedes(b, a)) } else { self.binary(Binary::FMax, a, b) };
        self.unless_signalling([a, b], most)
    }

    /// `a` if the condition holds or `b` is NaN, else `b`.
    fn first_if(&self, a: Value, b: Value, condition: Value) -> Value {
        self.select(self.or(self.is_nan(b), condition), a, b)
    }

    /// Whether `a` is less than `b`, or is -0 where that is +0.
    fn precedes(&self, a: Value, b: Value) -> Value {
        self.or(self.is_less(a, b), self.and(self.is_equal(a, b), self.negative(self.top(a))))
    }

    pub fn saturate(&self, a: Value) -> Value {
        if !self.is_double() {
            return self.unary(Unary::FSaturate, a);
        }
        let (zero, one) = (self.number(0.0), self.number(1.0));
        self.select(self.is_less(zero, a), self.select(self.is_less(a, one), a, one), zero)
    }

    /// The word that holds the sign and the exponent.
    pub fn top(&self, a: Value) -> Value {
        if self.is_double() { self.unary(Unary::DHigh, a) } else { a }
    }

    pub fn with_top(&self, a: Value, top: Value) -> Value {
        if self.is_double() { self.binary(Binary::DFromWords, self.unary(Unary::DLow, a), top) } else { top }
    }

    /// The number whose top word this is, and whose other bits are 0.
    pub fn double_with_top(&self, top: Value) -> Value {
        if self.is_double() { self.binary(Binary::DFromWords, self.constant(0), top) } else { top }
    }

    /// The top word without the sign, with its lowest bit set if any lower one is.
    pub fn magnitude(&self, a: Value) -> Value {
        let top = self.and(self.top(a), 0x7fff_ffff);
        if self.is_double() { self.or(top, self.min_unsigned(self.unary(Unary::DLow, a), 1)) } else { top }
    }

    /// The magnitude of infinity.
    pub fn infinity(&self) -> u32 {
        self.pick(0x7f80_0000, 0x7ff0_0000)
    }

    /// The bit of the top word that makes a NaN quiet.
    pub fn quiet_bit(&self) -> u32 {
        1 << (self.exponent_shift() - 1)
    }

    pub fn quieted(&self, nan: Value) -> Value {
        self.with_top(nan, self.or(self.top(nan), self.quiet_bit()))
    }

    /// Where the exponent starts in the top word.
    pub fn exponent_shift(&self) -> u32 {
        self.pick(23, 20)
    }

    pub fn bias(&self) -> u32 {
        self.pick(127, 1023)
    }

    /// Returns the biased exponent.
    pub fn exponent(&self, a: Value) -> Value {
        self.field(Sign::Unsigned, self.top(a), self.exponent_shift(), 31 - self.exponent_shift())
    }

    /// Returns 2 to the power `n`, which must be the exponent of a normal number.
    pub fn two_to_the(&self, n: Value) -> Value {
        self.double_with_top(self.shl(self.add(n, self.bias()), self.exponent_shift()))
    }

    /// `a` times two to the `n`. Three factors span the range from the least denormal to infinity.
    pub fn ldexp(&self, a: Value, n: Value) -> Value {
        let bias = self.bias() as i32;
        let last = self.clamp_signed(n, 1 - bias, bias);
        let rest = self.sub(n, last);
        let middle = self.clamp_signed(rest, 1 - bias, bias);
        let first = self.clamp_signed(self.sub(rest, middle), 1 - bias, bias);
        [first, middle, last].into_iter().fold(a, |product, n| self.times(product, self.two_to_the(n)))
    }

    /// The mantissa, from a half up to 1, and the exponent. Zero, infinity and NaN give themselves and 0.
    pub fn frexp(&self, a: Value) -> (Value, Value) {
        let denormal = self.equal(self.exponent(a), 0);
        let normal = self.select(denormal, self.times(a, self.number(2f64.powi(64))), a);
        let biased = self.exponent(normal);
        let special = self.or(self.equal(biased, 0), self.equal(biased, 2 * self.bias() + 1));
        let top = self.or(self.and(self.top(normal), !self.infinity()), (self.bias() - 1) << self.exponent_shift());
        let exponent = self.sub(biased, self.select(denormal, self.bias() + 63, self.bias() - 1));
        (self.select(special, a, self.with_top(normal, top)), self.select(special, 0, exponent))
    }
}
