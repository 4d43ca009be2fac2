//! The facts about a chip's memory system that the swizzle modes depend on.

use std::fmt;

use crate::pm4::register::Bits;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AddressConfig {
    pub(super) pipes_log2: u32,
    /// `None` before gfx10.3, whose RB+ brought packers and new patterns.
    pub(super) packers_log2: Option<u32>,
    /// The most samples that DCC compresses.
    pub(super) fragments_log2: u32,
}

impl AddressConfig {
    /// From a capture's device record: the chip, such as 1030 or 1013, and GB_ADDR_CONFIG, or 0 if that is unknown.
    pub fn new(chip: u32, gb_addr_config: u32) -> Self {
        const FOUR_PIPES_TWO_PACKERS: u32 = 0x142;
        const SIXTEEN_PIPES: u32 = 0x44;
        let has_packers = !(1010..1030).contains(&chip);
        let word = match gb_addr_config {
            0 if has_packers => FOUR_PIPES_TWO_PACKERS,
            0 => SIXTEEN_PIPES,
            known => known,
        };
        Self {
            pipes_log2: word.bits(0, 2),
            packers_log2: has_packers.then_some(word.bits(8, 10)),
            fragments_log2: word.bits(6, 7),
        }
    }
}

/// That of a capture without a device record.
impl Default for AddressConfig {
    fn default() -> Self {
        Self::new(1033, 0)
    }
}

impl fmt::Display for AddressConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a chip with {} pipes", 1 << self.pipes_log2)?;
        self.packers_log2.map_or(Ok(()), |packers| write!(f, " and {} packers", 1 << packers))
    }
}
