//! 64-bit integers, as pairs of words with the low one first.

use super::Lowering;
use super::emit::Sign;
use crate::isa::micro::Value;

pub(super) type WordPair = [Value; 2];

impl Lowering<'_> {
    pub fn widen(&self, sign: Sign, a: Value) -> WordPair {
        [a, if sign == Sign::Signed { self.sar(a, 31) } else { self.constant(0) }]
    }

    /// The sum and its carry.
    pub fn add_carrying(&self, a: Value, b: Value, carry: Option<Value>) -> (Value, Value) {
        let sum = self.add(a, b);
        let wrapped = self.below(sum, a);
        let Some(carry) = carry else { return (sum, wrapped) };
        let total = self.add(sum, self.count(carry));
        (total, self.or(wrapped, self.below(total, sum)))
    }

    /// The difference and its borrow.
    pub fn sub_borrowing(&self, a: Value, b: Value, borrow: Option<Value>) -> (Value, Value) {
        let (difference, wrapped) = (self.sub(a, b), self.below(a, b));
        let Some(borrow) = borrow else { return (difference, wrapped) };
        let borrow = self.count(borrow);
        (self.sub(difference, borrow), self.or(wrapped, self.below(difference, borrow)))
    }

    /// Whether `a + b`, which gave `sum`, overflowed as signed numbers. For a difference, pass `!b`.
    pub fn overflowed(&self, a: Value, b: Value, sum: Value) -> Value {
        self.negative(self.and(self.xor(a, sum), self.xor(b, sum)))
    }

    pub fn add_wide(&self, a: WordPair, b: WordPair) -> WordPair {
        let (low, carry) = self.add_carrying(a[0], b[0], None);
        [low, self.add(self.add(a[1], b[1]), self.count(carry))]
    }

    pub fn mul_wide(&self, sign: Sign, a: Value, b: Value) -> WordPair {
        [self.mul(a, b), self.mul_high(sign, a, b)]
    }

    /// Saturates to 32 bits.
    pub fn narrow(&self, sign: Sign, [low, high]: WordPair) -> Value {
        match sign {
            Sign::Unsigned => self.select(self.equal(high, 0), low, u32::MAX),
            Sign::Signed => {
                self.select(self.equal(high, self.sar(low, 31)), low, self.xor(self.sar(high, 31), 0x7fff_ffff))
            }
        }
    }

    pub fn select_wide(&self, condition: Value, yes: WordPair, no: WordPair) -> WordPair {
        [0, 1].map(|n| self.select(condition, yes[n], no[n]))
    }

    /// The low word of the pair shifted right by `count` modulo 32.
    pub fn funnel(&self, [low, high]: WordPair, count: Value) -> Value {
        // Two shifts, because a count of 32 would wrap to 0.
        self.or(self.shr(low, count), self.shl(self.shl(high, 1), self.not(count)))
    }

    /// Shifts left by `count` modulo 64.
    pub fn shl_wide(&self, [low, high]: WordPair, count: Value) -> WordPair {
        let shifted = self.shl(low, count);
        let carried = self.or(self.shl(high, count), self.shr(self.shr(low, 1), self.not(count)));
        self.select_wide(self.bit(count, 5), [self.constant(0), shifted], [shifted, carried])
    }

    pub fn shr_wide(&self, sign: Sign, a: WordPair, count: Value) -> WordPair {
        let shifted = self.shift_right(sign, a[1], count);
        self.select_wide(self.bit(count, 5), self.widen(sign, shifted), [self.funnel(a, count), shifted])
    }

    /// A mask of `width` bits, modulo 64.
    pub fn low_bits_wide(&self, width: Value) -> WordPair {
        self.shl_wide([self.constant(u32::MAX); 2], width).map(|word| self.not(word))
    }

    pub fn equal_wide(&self, a: WordPair, b: WordPair) -> Value {
        self.and(self.equal(a[0], b[0]), self.equal(a[1], b[1]))
    }

    pub fn less_wide(&self, sign: Sign, a: WordPair, b: WordPair) -> Value {
        self.or(self.less_as(sign, a[1], b[1]), self.and(self.equal(a[1], b[1]), self.below(a[0], b[0])))
    }
}
