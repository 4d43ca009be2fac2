//! Named bit fields of registers and descriptors, such as `DB_Z_INFO::FORMAT`.
//!
//! `build.rs` makes the constants from the register table. A field that cannot change a result gets none, and the
//! compiler reports a replayed field that no code reads, so the table's verdicts stay true.

use super::register::Bits;
use super::{Register, Registers};

include!(concat!(env!("OUT_DIR"), "/fields.rs"));

/// A run of bits in a word. Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitRange {
    pub low: u32,
    pub high: u32,
}

impl BitRange {
    pub const fn new(low: u32, high: u32) -> Self {
        Self { low, high }
    }

    /// The range of the same width that lies `index` widths further up.
    pub const fn nth(self, index: u32) -> Self {
        let shift = index * (self.high - self.low + 1);
        Self::new(self.low + shift, self.high + shift)
    }

    pub const fn mask(self) -> u32 {
        u32::MAX >> (31 - self.high) & u32::MAX << self.low
    }

    #[inline]
    pub const fn of(self, word: u32) -> u32 {
        (word & self.mask()) >> self.low
    }
}

#[derive(Clone, Copy, Debug)]
pub struct RegisterField {
    register: Register,
    /// The words from one register of a numbered series to the next.
    step: u32,
    bits: BitRange,
}

impl RegisterField {
    /// This field in register `index` of its series, such as CB_COLORn_INFO.
    pub const fn at(self, index: u32) -> Self {
        Self { register: self.register.plus(index * self.step), ..self }
    }

    /// Field `index` of a series within one register, such as TARGETn_ENABLE.
    pub const fn nth(self, index: u32) -> Self {
        Self { bits: self.bits.nth(index), ..self }
    }

    /// The first `count` fields of a series, as one.
    pub const fn first(self, count: u32) -> Self {
        Self { bits: BitRange::new(self.bits.low, self.bits.nth(count - 1).high), ..self }
    }

    pub const fn register(self) -> Register {
        self.register
    }

    pub const fn bits(self) -> BitRange {
        self.bits
    }

    /// This field of a word that is laid out like its register.
    pub const fn of(self, word: u32) -> u32 {
        self.bits.of(word)
    }

    pub fn signed_of(self, word: u32) -> i32 {
        word.signed_bits(self.bits.low, self.bits.high)
    }
}

impl Registers {
    #[inline]
    pub fn field(&self, field: RegisterField) -> u32 {
        field.of(self.get(field.register))
    }

    #[inline]
    pub fn flag(&self, field: RegisterField) -> bool {
        self.field(field) != 0
    }

    pub fn signed(&self, field: RegisterField) -> i32 {
        field.signed_of(self.get(field.register))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct DescriptorField {
    word: usize,
    bits: BitRange,
}

impl DescriptorField {
    #[inline]
    pub const fn of(self, words: &[u32]) -> u32 {
        self.bits.of(words[self.word])
    }

    #[inline]
    pub const fn is_set(self, words: &[u32]) -> bool {
        self.of(words) != 0
    }

    pub const fn clear(self, words: &mut [u32]) {
        words[self.word] &= !self.bits.mask();
    }

    pub fn signed_of(self, words: &[u32]) -> i32 {
        words[self.word].signed_bits(self.bits.low, self.bits.high)
    }
}
