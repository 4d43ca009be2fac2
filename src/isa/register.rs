//! Registers, wave sizes and targets.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A scalar register by its hardware number: `s0` to `s105`, then vcc, the trap temporaries, m0, null and exec.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sgpr(pub u8);

impl Sgpr {
    pub const VCC_LO: Self = Self(106);
    pub const VCC_HI: Self = Self(107);
    pub const TTMP0: Self = Self(108);
    pub const M0: Self = Self(124);
    /// Reads as zero and drops writes. An operand that names it is [`super::Location::Null`].
    pub const NULL: Self = Self(125);
    pub const EXEC_LO: Self = Self(126);
    pub const EXEC_HI: Self = Self(127);
    /// How many hardware numbers there are.
    pub const COUNT: usize = 128;
    /// How many of them are general registers.
    pub const GENERAL_COUNT: usize = 106;

    pub const fn index(self) -> usize {
        self.0 as usize
    }

    pub const fn is_general(self) -> bool {
        self.index() < Self::GENERAL_COUNT
    }

    /// The register `words` further on. The decoder accepts no range that leaves the register file.
    pub const fn plus(self, words: u8) -> Self {
        Self(self.0.wrapping_add(words) & 127)
    }
}

impl fmt::Display for Sgpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::VCC_LO => f.write_str("vcc_lo"),
            Self::VCC_HI => f.write_str("vcc_hi"),
            Self::M0 => f.write_str("m0"),
            Self::NULL => f.write_str("null"),
            Self::EXEC_LO => f.write_str("exec_lo"),
            Self::EXEC_HI => f.write_str("exec_hi"),
            Self(number) if self.is_general() => write!(f, "s{number}"),
            Self(number) => write!(f, "ttmp{}", number - Self::TTMP0.0),
        }
    }
}

/// A vector register: one word in each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Vgpr(pub u8);

impl Vgpr {
    pub const COUNT: usize = 256;

    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The register `words` further on. The decoder accepts no range that leaves the register file.
    pub const fn plus(self, words: u8) -> Self {
        Self(self.0.wrapping_add(words))
    }
}

impl fmt::Display for Vgpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

/// How many lanes a wave has. The code does not say: it comes from the state of the draw or dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum WaveSize {
    Wave32,
    Wave64,
}

impl WaveSize {
    pub const fn lanes(self) -> u32 {
        32 * self.mask_words() as u32
    }

    /// How many scalar registers a lane mask takes.
    pub const fn mask_words(self) -> u8 {
        match self {
            Self::Wave32 => 1,
            Self::Wave64 => 2,
        }
    }
}

impl fmt::Display for WaveSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "wave{}", self.lanes())
    }
}

/// The instruction set of a chip.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Target {
    /// Desktop RDNA2.
    #[default]
    Gfx1030,
    /// The PlayStation 5: RDNA1's instructions, with ray tracing.
    Gfx1013,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Gfx1030 => "gfx1030",
            Self::Gfx1013 => "gfx1013",
        })
    }
}
