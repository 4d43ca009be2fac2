//! Addresses in guest memory.

use std::fmt;
use std::ops::Add;

/// A byte address in guest memory. It has 48 bits, although packets carry it sign-extended.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "debugger", derive(serde::Serialize, serde::Deserialize), serde(from = "u64", into = "u64"))]
pub struct Address(u64);

impl Address {
    /// The address that stands for "none".
    pub const NULL: Self = Self(0);

    /// Keeps the low 48 bits of `bits`.
    pub const fn new(bits: u64) -> Self {
        Self(bits & ((1 << 48) - 1))
    }

    #[cfg(feature = "debugger")]
    pub(crate) const fn from_words(low: u32, high: u32) -> Self {
        Self::new((high as u64) << 32 | low as u64)
    }

    /// The address as a number.
    pub const fn get(self) -> u64 {
        self.0
    }
}

impl From<u64> for Address {
    fn from(bits: u64) -> Self {
        Self::new(bits)
    }
}

impl From<Address> for u64 {
    fn from(address: Address) -> Self {
        address.0
    }
}

impl Add<u64> for Address {
    type Output = Self;

    fn add(self, bytes: u64) -> Self {
        Self::new(self.0.wrapping_add(bytes))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
