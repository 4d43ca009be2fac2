//! A wave's MODE register, which says how floats round, flush and clamp. RSRC1 gives its first value.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mode(pub u32);

/// The floats that a field of the mode governs. Halves and doubles share theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Single,
    HalfAndDouble,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    Up,
    Down,
    TowardZero,
}

impl Mode {
    pub const FP_ROUND: u32 = 0xf;
    pub const FP_DENORM: u32 = 0xf0;
    pub const DX10_CLAMP: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    pub const FP16_OVFL: u32 = 1 << 23;

    /// What graphics drivers set: rounding to nearest, denormals in halves and doubles only, and DX10_CLAMP.
    pub const USUAL: Self = Self(0xc0 | Self::DX10_CLAMP);

    /// From RSRC1's FLOAT_MODE, DX10_CLAMP, IEEE_MODE and FP16_OVFL.
    pub fn new(float_mode: u32, dx10_clamp: bool, ieee: bool, fp16_overflow: bool) -> Self {
        let flags = [(dx10_clamp, Self::DX10_CLAMP), (ieee, Self::IEEE), (fp16_overflow, Self::FP16_OVFL)];
        Self(flags.into_iter().filter(|&(is_set, _)| is_set).fold(float_mode, |bits, (_, bit)| bits | bit))
    }

    /// With the bits of `mask` taken from `bits`.
    pub const fn with(self, mask: u32, bits: u32) -> Self {
        Self(self.0 & !mask | bits & mask)
    }

    pub const fn has(self, flag: u32) -> bool {
        self.0 & flag != 0
    }

    pub const fn rounding(self, precision: Precision) -> Rounding {
        use Rounding::*;
        [NearestEven, Up, Down, TowardZero][(self.0 >> (2 * precision as u32) & 3) as usize]
    }

    pub const fn keeps_denormal_sources(self, precision: Precision) -> bool {
        self.has(0x10 << (2 * precision as u32))
    }

    pub const fn keeps_denormal_results(self, precision: Precision) -> bool {
        self.has(0x20 << (2 * precision as u32))
    }
}
