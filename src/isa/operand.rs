//! What an instruction reads and writes: a location, a type, a width and the modifiers of that one operand.

use super::{Sgpr, Vgpr};

/// Where an operand's value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    /// The first of [`Operand::words`] scalar registers; vcc, m0 and exec are among them.
    Scalar(Sgpr),
    /// The first of [`Operand::words`] vector registers.
    Vector(Vgpr),
    /// Reads as zero and drops writes.
    Null,
    /// An inline integer, from -16 to 64.
    Integer(i8),
    /// An inline float, by its operand code: 240 to 248.
    Float(u8),
    /// The word that follows the instruction, or SOPK's immediate, already extended to 32 bits.
    Literal(u32),
    Special(Special),
}

/// Sources that are neither registers nor constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Special {
    SharedBase,
    SharedLimit,
    PrivateBase,
    PrivateLimit,
    PopsExitingWaveId,
    Vccz,
    Execz,
    Scc,
    LdsDirect,
}

/// What an operand holds, which decides how constants are expanded and which modifiers it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueType {
    Int16,
    Float16,
    /// Two 16-bit integers.
    PackedInt16,
    /// Two halves.
    PackedFloat16,
    /// Also descriptors and memory data of any width.
    Int32,
    Float32,
    /// 64 bits, whose literal is extended with zeros.
    Int64,
    /// 64 bits, whose literal is extended with its sign.
    SignedInt64,
    Float64,
    /// A mask has a bit for each lane: one scalar register in wave32, two in wave64.
    Mask,
}

/// The part of a word that is read or written: SDWA's selects, and `op_sel` (which gives [`OperandSelect::Word1`]).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum OperandSelect {
    Byte0,
    Byte1,
    Byte2,
    Byte3,
    Word0,
    Word1,
    /// Nothing is selected. A 16-bit operand is then the low half.
    #[default]
    Dword,
}

/// Applied to a source in this order: `select`, `sext`, `abs`, `neg`. A destination has only `select`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Modifiers {
    /// In a packed instruction: [`OperandSelect::Word1`] if the low result reads the high half (`op_sel`).
    pub select: OperandSelect,
    pub sext: bool,
    pub abs: bool,
    /// In a packed instruction: `neg_lo`.
    pub neg: bool,
    /// Packed: the high result reads the high half. `v_fma_mix*`: the source is a half, chosen by `select`.
    pub op_sel_hi: bool,
    /// Packed: negates the input of the high result. `v_fma_mix*` has this bit in `abs` instead.
    pub neg_hi: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    pub location: Location,
    pub value_type: ValueType,
    /// The width in 32-bit words.
    pub words: u8,
    pub modifiers: Modifiers,
    /// It has no place of its own in the assembly text, as with the accumulator of `v_fmac_f32`.
    pub implicit: bool,
}

/// The inline floats from operand code 240 on: their text, and their bits as half, float and double.
pub(super) const INLINE_FLOATS: [(&str, u16, u32, u64); 9] = [
    ("0.5", 0x3800, 0x3f00_0000, 0x3fe0 << 48),
    ("-0.5", 0xb800, 0xbf00_0000, 0xbfe0 << 48),
    ("1.0", 0x3c00, 0x3f80_0000, 0x3ff0 << 48),
    ("-1.0", 0xbc00, 0xbf80_0000, 0xbff0 << 48),
    ("2.0", 0x4000, 0x4000_0000, 0x4000 << 48),
    ("-2.0", 0xc000, 0xc000_0000, 0xc000 << 48),
    ("4.0", 0x4400, 0x4080_0000, 0x4010 << 48),
    ("-4.0", 0xc400, 0xc080_0000, 0xc010 << 48),
    ("0.15915494", 0x3118, 0x3e22_f983, 0x3fc4_5f30_6dc9_c882),
];
pub(super) const FIRST_INLINE_FLOAT: u8 = 240;

impl Operand {
    pub fn new(location: Location, value_type: ValueType, words: u8) -> Self {
        Self { location, value_type, words, modifiers: Modifiers::default(), implicit: false }
    }

    /// The first scalar register, if the operand is in scalar registers.
    pub const fn sgpr(&self) -> Option<Sgpr> {
        match self.location {
            Location::Scalar(register) => Some(register),
            _ => None,
        }
    }

    /// The first vector register, if the operand is in vector registers.
    pub const fn vgpr(&self) -> Option<Vgpr> {
        match self.location {
            Location::Vector(register) => Some(register),
            _ => None,
        }
    }

    pub fn sgprs(self) -> impl Iterator<Item = Sgpr> {
        self.sgpr().into_iter().flat_map(move |first| (0..self.words).map(move |word| first.plus(word)))
    }

    pub fn vgprs(self) -> impl Iterator<Item = Vgpr> {
        self.vgpr().into_iter().flat_map(move |first| (0..self.words).map(move |word| first.plus(word)))
    }

    /// The bits of a constant or of null, expanded for the operand's type, before any modifier.
    pub fn constant(&self) -> Option<u64> {
        use ValueType::*;
        let wide = self.words > 1;
        Some(match self.location {
            Location::Null => 0,
            Location::Integer(value) if wide => i64::from(value) as u64,
            Location::Integer(value) => u64::from(i32::from(value) as u32),
            Location::Float(code) => {
                let (_, half, float, double) = INLINE_FLOATS[usize::from(code - FIRST_INLINE_FLOAT)];
                match self.value_type {
                    Float16 | PackedFloat16 => half.into(),
                    _ if wide => double,
                    _ => float.into(),
                }
            }
            Location::Literal(bits) => match self.value_type {
                Float64 => u64::from(bits) << 32,
                SignedInt64 => i64::from(bits as i32) as u64,
                _ => bits.into(),
            },
            Location::Scalar(_) | Location::Vector(_) | Location::Special(_) => return None,
        })
    }
}
