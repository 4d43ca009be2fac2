//! Register addresses, and the bit fields of their values.

use std::fmt;

use super::table::{RegisterInfo, TABLE};

/// A register, by its byte address. Each that the table names is a constant, such as `Register::DB_Z_INFO`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register(pub u32);

impl Register {
    /// The first register of each range that a SET packet counts its offset from.
    pub const SH_BASE: Self = Self(0xb000);
    pub const CONTEXT_BASE: Self = Self(0x28000);
    pub const UCONFIG_BASE: Self = Self(0x30000);

    /// The register that lies `words` registers further on.
    pub const fn plus(self, words: u32) -> Self {
        Self(self.0.wrapping_add(words.wrapping_mul(4)))
    }

    /// The name and fields, if the table has them.
    pub fn info(self) -> Option<&'static RegisterInfo> {
        TABLE.registers.get(&self)
    }
}

/// The name, or the address of a register that has none.
impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.info() {
            Some(info) => f.pad(&info.name),
            None => f.pad(&format!("{:#x}", self.0)),
        }
    }
}

impl fmt::Debug for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Reads the fields of a register or descriptor word. Bit ranges include both ends, as in AMD's tables.
pub(super) trait Bits: Copy {
    fn bits(self, low: u32, high: u32) -> u32;

    fn bit(self, bit: u32) -> bool {
        self.bits(bit, bit) != 0
    }

    fn signed_bits(self, low: u32, high: u32) -> i32 {
        let unused = 31 - (high - low);
        (self.bits(low, high) << unused).cast_signed() >> unused
    }
}

impl Bits for u32 {
    fn bits(self, low: u32, high: u32) -> u32 {
        self << (31 - high) >> (31 - high + low)
    }
}
