//! Addresses that no guest maps, for what the chip holds outside memory.

use crate::capture::{Address, Span};

const START: u64 = 0xf000_0000_0000;

/// The global data share. It is mapped when it is first used, so that packets, programs and checkpoints treat it as memory.
pub const GDS: Span = Span::new(Address::new(START), 64 << 10);

/// The buffers that a pass needs besides the guest's. Each is mapped only while its pass runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PassBuffer {
    /// The registers that each thread of a group starts with.
    Launch = 1,
    /// What each thread exported.
    Exports,
    /// A program that reads shaded vertices, the vertices, and their indices.
    Vertices,
    /// The image descriptors that a program asked for and did not have.
    Descriptors,
}

impl PassBuffer {
    pub const MAX_BYTES: u32 = 32 << 20;

    pub const fn address(self) -> Address {
        Address::new(START + ((self as u64) << 32))
    }

    pub fn any_contains(address: Address) -> bool {
        (Self::Launch as u64..=Self::Descriptors as u64).contains(&(address.get().wrapping_sub(START) >> 32))
    }
}

/// A V# whose accesses are bounded by their byte offset.
pub const fn raw_descriptor(address: Address, bytes: u32) -> [u32; 4] {
    const RAW_WORDS: u32 = 0x3101_4fac;
    [address.get() as u32, (address.get() >> 32) as u32, bytes, RAW_WORDS]
}
