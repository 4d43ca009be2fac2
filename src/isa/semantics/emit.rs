//! Shorthand for emitting primitives. Wherever a value goes, a number or a bool may stand for a constant.

use super::Lowering;
use crate::isa::micro::{Binary, Op, Unary, Value};

pub(super) trait IntoValue: Copy {
    fn value(self, l: &Lowering) -> Value;
}

impl IntoValue for Value {
    fn value(self, _: &Lowering) -> Value {
        self
    }
}

impl IntoValue for u32 {
    fn value(self, l: &Lowering) -> Value {
        l.push(Op::Word(self))
    }
}

impl IntoValue for f32 {
    fn value(self, l: &Lowering) -> Value {
        l.push(Op::Word(self.to_bits()))
    }
}

impl IntoValue for bool {
    fn value(self, l: &Lowering) -> Value {
        l.push(Op::Bool(self))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sign {
    Unsigned,
    Signed,
}

impl Sign {
    pub fn pick<T>(self, unsigned: T, signed: T) -> T {
        match self {
            Self::Unsigned => unsigned,
            Self::Signed => signed,
        }
    }
}

macro_rules! binaries {
    ($($name:ident $op:ident,)*) => {
        $(pub fn $name(&self, a: impl IntoValue, b: impl IntoValue) -> Value {
            self.binary(Binary::$op, a.value(self), b.value(self))
        })*
    };
}

impl Lowering<'_> {
    pub fn push(&self, op: Op) -> Value {
        self.body.borrow_mut().push(op)
    }

    pub fn constant(&self, constant: impl IntoValue) -> Value {
        constant.value(self)
    }

    pub fn unary(&self, op: Unary, a: Value) -> Value {
        self.push(Op::Unary(op, a))
    }

    pub fn binary(&self, op: Binary, a: Value, b: Value) -> Value {
        self.push(Op::Binary(op, a, b))
    }

    binaries! {
        add Add, sub Sub, mul Mul, and And, or Or, xor Xor, shl ShiftLeft, shr ShiftRight, sar ShiftRightSigned,
        equal Equal, below LessUnsigned, less LessSigned, min_unsigned MinUnsigned, max_unsigned MaxUnsigned,
        min_signed MinSigned, max_signed MaxSigned, fmul FMul,
    }

    pub fn not(&self, a: Value) -> Value {
        self.unary(Unary::Not, a)
    }

    pub fn select(&self, condition: Value, yes: impl IntoValue, no: impl IntoValue) -> Value {
        self.push(Op::Select(condition, yes.value(self), no.value(self)))
    }

    /// 1 or 0, from a bool.
    pub fn count(&self, condition: Value) -> Value {
        self.select(condition, 1, 0)
    }

    pub fn nonzero(&self, a: Value) -> Value {
        self.not(self.equal(a, 0))
    }

    pub fn negative(&self, a: Value) -> Value {
        self.less(a, 0)
    }

    pub fn bit(&self, word: impl IntoValue, position: impl IntoValue) -> Value {
        self.nonzero(self.and(self.shr(word, position), 1))
    }

    /// Adds a constant that is usually zero.
    pub fn offset(&self, a: Value, constant: u32) -> Value {
        if constant == 0 { a } else { self.add(a, constant) }
    }

    pub fn shift_right(&self, sign: Sign, a: Value, count: impl IntoValue) -> Value {
        self.binary(sign.pick(Binary::ShiftRight, Binary::ShiftRightSigned), a, count.value(self))
    }

    pub fn less_as(&self, sign: Sign, a: Value, b: Value) -> Value {
        self.binary(sign.pick(Binary::LessUnsigned, Binary::LessSigned), a, b)
    }

    pub fn mul_high(&self, sign: Sign, a: Value, b: Value) -> Value {
        self.binary(sign.pick(Binary::MulHighUnsigned, Binary::MulHighSigned), a, b)
    }

    pub fn clamp_signed(&self, a: Value, least: i32, most: i32) -> Value {
        self.min_signed(self.max_signed(a, least as u32), most as u32)
    }

    /// Saturates to the range of an integer of fewer than 32 bits.
    pub fn saturate_to(&self, sign: Sign, width: u32, a: Value) -> Value {
        match sign {
            Sign::Unsigned => self.min_unsigned(a, (1 << width) - 1),
            Sign::Signed => self.clamp_signed(a, -1 << (width - 1), (1 << (width - 1)) - 1),
        }
    }

    /// The `width` bits from `first` on, extended.
    pub fn field(&self, sign: Sign, a: Value, first: u32, width: u32) -> Value {
        match sign {
            _ if width == 32 => a,
            _ if first + width == 32 => self.shift_right(sign, a, first),
            Sign::Signed => self.sar(self.shl(a, 32 - first - width), 32 - width),
            Sign::Unsigned => self.and(if first == 0 { a } else { self.shr(a, first) }, (1 << width) - 1),
        }
    }

    /// As [`Self::field`], for a position and a width that are taken modulo 32.
    pub fn variable_field(&self, sign: Sign, a: Value, first: Value, width: Value) -> Value {
        let shifted = self.shift_right(sign, a, first);
        match sign {
            Sign::Unsigned => self.and(shifted, self.low_bits(width)),
            Sign::Signed => {
                let spare = self.sub(32, width);
                self.select(self.equal(self.and(width, 31), 0), 0, self.sar(self.shl(shifted, spare), spare))
            }
        }
    }

    /// A mask of `width` bits, modulo 32.
    pub fn low_bits(&self, width: Value) -> Value {
        self.sub(self.shl(1, width), 1)
    }

    /// `old` with `width` bits from `first` on replaced by the low bits of `new`.
    pub fn insert(&self, old: Value, new: Value, first: u32, width: u32) -> Value {
        self.or(self.and(old, !(((1 << width) - 1) << first)), self.place(new, first, width))
    }

    /// The low `width` bits of `a`, moved up to `first`.
    pub fn place(&self, a: Value, first: u32, width: u32) -> Value {
        let low = if first + width == 32 { a } else { self.and(a, (1 << width) - 1) };
        if first == 0 { low } else { self.shl(low, first) }
    }

    pub fn pack(&self, low: Value, high: Value) -> Value {
        self.or(self.and(low, 0xffff), self.shl(high, 16))
    }

    /// An entry of a table of constants, or 0 past its end.
    pub fn look_up(&self, table: &[u32], index: Value) -> Value {
        (0..)
            .zip(table)
            .fold(self.constant(0), |found, (n, &entry): (u32, _)| self.select(self.equal(index, n), entry, found))
    }

    /// The place of the first set bit among `words` in the order that `count_zeros` counts, or -1.
    pub fn first_set(&self, count_zeros: Unary, words: &[Value]) -> Value {
        words.iter().enumerate().rev().fold(self.constant(u32::MAX), |later, (n, &word)| {
            self.select(self.equal(word, 0), later, self.offset(self.unary(count_zeros, word), 32 * n as u32))
        })
    }
}
