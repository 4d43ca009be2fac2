//! The pure primitives, and what they compute. `apply` takes and gives raw bits: 0 or 1 for a bool, 32 for a
//! word, 64 for a double. Operations named `F` treat words as floats, and those named `D` take doubles.

use half::f16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    Word,
    Double,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Of a word or a bool.
    Not,
    CountOnes,
    ReverseBits,
    /// 32 for zero, as is `TrailingZeros`.
    LeadingZeros,
    TrailingZeros,
    /// Only the sign bit changes, as with `FAbs`.
    FNeg,
    FAbs,
    /// A denormal becomes the zero of its sign. The other primitives keep denormals.
    FFlush,
    FFloor,
    FCeil,
    FTrunc,
    FRoundEven,
    /// Clamps to 0..1; NaN gives 0.
    FSaturate,
    FRcp,
    FSqrt,
    FRsq,
    FExp2,
    FLog2,
    /// Of radians, as is `FCos`.
    FSin,
    FCos,
    FIsNan,
    SignedToF,
    UnsignedToF,
    /// Truncates and saturates; NaN gives 0. So do the other conversions to integers.
    FToSigned,
    FToUnsigned,
    /// From the word's low 16 bits.
    HalfToF,
    /// Rounds to nearest even, into the low 16 bits.
    FToHalf,
    FToD,
    DToF,
    SignedToD,
    UnsignedToD,
    DToSigned,
    DToUnsigned,
    DLow,
    DHigh,
    DFloor,
    DCeil,
    DTrunc,
    DRoundEven,
    DSqrt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    MulHighUnsigned,
    MulHighSigned,
    /// Of two words or two bools, as are `Or` and `Xor`.
    And,
    Or,
    Xor,
    /// Shifts take their count modulo 32.
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    MinUnsigned,
    MinSigned,
    MaxUnsigned,
    MaxSigned,
    Equal,
    LessUnsigned,
    LessSigned,
    FAdd,
    FSub,
    FMul,
    /// If one operand is NaN, `FMin` and `FMax` give the other. To them, -0 is less than +0.
    FMin,
    FMax,
    /// Float comparisons are false if either operand is NaN.
    FEqual,
    FLess,
    FLessEqual,
    /// Two floats to the low and high halves of a word, rounded toward zero.
    PackHalvesTowardZero,
    /// A double from its low and high words.
    DFromWords,
    DAdd,
    DMul,
    DDiv,
    DEqual,
    DLess,
    DLessEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ternary {
    /// The device may round the product too.
    FFma,
    DFma,
}

fn float(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

fn from_float(value: f32) -> u64 {
    value.to_bits().into()
}

fn half_toward_zero(value: f32) -> u32 {
    let nearest = f16::from_f32(value);
    u32::from(nearest.to_bits()) - u32::from(nearest.to_f32().abs() > value.abs())
}

impl Unary {
    pub const fn result(self, operand: Type) -> Type {
        match self {
            Self::Not => operand,
            Self::FIsNan => Type::Bool,
            Self::FToD | Self::SignedToD | Self::UnsignedToD => Type::Double,
            Self::DFloor | Self::DCeil | Self::DTrunc | Self::DRoundEven | Self::DSqrt => Type::Double,
            _ => Type::Word,
        }
    }

    /// What [`Self::FFlush`] gives.
    pub const fn flush(word: u32) -> u32 {
        if f32::from_bits(word).is_subnormal() { word & 0x8000_0000 } else { word }
    }

    pub fn apply(self, operand: Type, bits: u64) -> u64 {
        let (word, f, d) = (bits as u32, float(bits), f64::from_bits(bits));
        match self {
            Self::Not if operand == Type::Bool => bits ^ 1,
            Self::Not => (!word).into(),
            Self::CountOnes => word.count_ones().into(),
            Self::ReverseBits => word.reverse_bits().into(),
            Self::LeadingZeros => word.leading_zeros().into(),
            Self::TrailingZeros => word.trailing_zeros().into(),
            Self::FNeg => bits ^ 0x8000_0000,
            Self::FAbs => bits & 0x7fff_ffff,
            Self::FFlush => Self::flush(word).into(),
            Self::FFloor => from_float(f.floor()),
            Self::FCeil => from_float(f.ceil()),
            Self::FTrunc => from_float(f.trunc()),
            Self::FRoundEven => from_float(f.round_ties_even()),
            Self::FSaturate => from_float(if f > 0.0 { f.min(1.0) } else { 0.0 }),
            Self::FRcp => from_float(f.recip()),
            Self::FSqrt => from_float(f.sqrt()),
            Self::FRsq => from_float(f.sqrt().recip()),
            Self::FExp2 => from_float(f.exp2()),
            Self::FLog2 => from_float(f.log2()),
            Self::FSin => from_float(f.sin()),
            Self::FCos => from_float(f.cos()),
            Self::FIsNan => f.is_nan().into(),
            Self::SignedToF => from_float(word as i32 as f32),
            Self::UnsignedToF => from_float(word as f32),
            Self::FToSigned => (f as i32 as u32).into(),
            Self::FToUnsigned => (f as u32).into(),
            Self::HalfToF => from_float(f16::from_bits(word as u16).to_f32()),
            Self::FToHalf => f16::from_f32(f).to_bits().into(),
            Self::FToD => f64::from(f).to_bits(),
            Self::DToF => from_float(d as f32),
            Self::SignedToD => f64::from(word as i32).to_bits(),
            Self::UnsignedToD => f64::from(word).to_bits(),
            Self::DToSigned => (d as i32 as u32).into(),
            Self::DToUnsigned => (d as u32).into(),
            Self::DLow => word.into(),
            Self::DHigh => bits >> 32,
            Self::DFloor => d.floor().to_bits(),
            Self::DCeil => d.ceil().to_bits(),
            Self::DTrunc => d.trunc().to_bits(),
            Self::DRoundEven => d.round_ties_even().to_bits(),
            Self::DSqrt => d.sqrt().to_bits(),
        }
    }
}

impl Binary {
    pub const fn result(self, operand: Type) -> Type {
        match self {
            Self::And | Self::Or | Self::Xor => operand,
            Self::Equal | Self::LessUnsigned | Self::LessSigned => Type::Bool,
            Self::FEqual | Self::FLess | Self::FLessEqual => Type::Bool,
            Self::DEqual | Self::DLess | Self::DLessEqual => Type::Bool,
            Self::DFromWords | Self::DAdd | Self::DMul | Self::DDiv => Type::Double,
            _ => Type::Word,
        }
    }

    pub fn apply(self, left: u64, right: u64) -> u64 {
        let (a, b) = (left as u32, right as u32);
        let (f, g) = (float(left), float(right));
        let (d, e) = (f64::from_bits(left), f64::from_bits(right));
        match self {
            Self::Add => a.wrapping_add(b).into(),
            Self::Sub => a.wrapping_sub(b).into(),
            Self::Mul => a.wrapping_mul(b).into(),
            Self::MulHighUnsigned => (u64::from(a) * u64::from(b)) >> 32,
            Self::MulHighSigned => (i64::from(a as i32) * i64::from(b as i32)) as u64 >> 32,
            Self::And => left & right,
            Self::Or => left | right,
            Self::Xor => left ^ right,
            Self::ShiftLeft => a.wrapping_shl(b).into(),
            Self::ShiftRight => a.wrapping_shr(b).into(),
            Self::ShiftRightSigned => ((a as i32).wrapping_shr(b) as u32).into(),
            Self::MinUnsigned => a.min(b).into(),
            Self::MinSigned => ((a as i32).min(b as i32) as u32).into(),
            Self::MaxUnsigned => a.max(b).into(),
            Self::MaxSigned => ((a as i32).max(b as i32) as u32).into(),
            Self::Equal => (a == b).into(),
            Self::LessUnsigned => (a < b).into(),
            Self::LessSigned => ((a as i32) < b as i32).into(),
            Self::FAdd => from_float(f + g),
            Self::FSub => from_float(f - g),
            Self::FMul => from_float(f * g),
            Self::FMin => from_float(if g.is_nan() || !f.is_nan() && f.total_cmp(&g).is_lt() { f } else { g }),
            Self::FMax => from_float(if g.is_nan() || !f.is_nan() && f.total_cmp(&g).is_gt() { f } else { g }),
            Self::FEqual => (f == g).into(),
            Self::FLess => (f < g).into(),
            Self::FLessEqual => (f <= g).into(),
            Self::PackHalvesTowardZero => (half_toward_zero(g) << 16 | half_toward_zero(f)).into(),
            Self::DFromWords => right << 32 | u64::from(a),
            Self::DAdd => (d + e).to_bits(),
            Self::DMul => (d * e).to_bits(),
            Self::DDiv => (d / e).to_bits(),
            Self::DEqual => (d == e).into(),
            Self::DLess => (d < e).into(),
            Self::DLessEqual => (d <= e).into(),
        }
    }
}

impl Ternary {
    pub const fn result(self) -> Type {
        match self {
            Self::FFma => Type::Word,
            Self::DFma => Type::Double,
        }
    }

    pub fn apply(self, a: u64, b: u64, c: u64) -> u64 {
        match self {
            Self::FFma => from_float(float(a).mul_add(float(b), float(c))),
            Self::DFma => f64::from_bits(a).mul_add(f64::from_bits(b), f64::from_bits(c)).to_bits(),
        }
    }
}
