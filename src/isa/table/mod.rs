//! The opcode table, which drives decoding, printing, register writes and coverage.

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

use super::{Encoding, Target, ValueType, WaveSize};

/// Makes [`Opcode`] and its rows from the table.
macro_rules! opcodes {
    ($($encoding:ident { $($code:literal $name:ident $mnemonic:literal
        [$($destination:ident)*] [$($source:ident)*] $($trait:ident)*;)* })*) => {
        /// An operation, whichever encoding carries it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Opcode {
            $($($name,)*)*
            /// Words that do not decode. They are the instruction's sources, as literals.
            Unknown,
        }

        impl Opcode {
            /// Every opcode of every target, without [`Opcode::Unknown`].
            pub const ALL: &[Self] = &[$($(Self::$name,)*)*];
        }

        pub(super) static ROWS: &[OpcodeInfo] = &[
            $($(OpcodeInfo {
                mnemonic: $mnemonic,
                encoding: Encoding::$encoding,
                code: $code,
                destinations: &[$(OperandKind::$destination),*],
                sources: &[$(OperandKind::$source),*],
                traits: Traits(0 $(| Traits::$trait.0)*),
            },)*)*
            OpcodeInfo {
                mnemonic: ".long",
                encoding: Encoding::Unknown,
                code: 0,
                destinations: &[],
                sources: &[],
                traits: Traits(0),
            },
        ];
    };
}

mod rows;

pub use rows::Opcode;

pub(super) struct OpcodeInfo {
    pub mnemonic: &'static str,
    pub encoding: Encoding,
    pub code: u16,
    pub destinations: &'static [OperandKind],
    pub sources: &'static [OperandKind],
    pub traits: Traits,
}

/// The kind of one operand in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum OperandKind {
    I16,
    F16,
    PI16,
    PF16,
    I32,
    F32,
    I64,
    S64,
    F64,
    Mask,
    /// The scalar destination of a lane read.
    Lane,
    /// A literal that always follows the instruction.
    K16,
    K32,
    /// SOPK's immediate, signed or not.
    Simm,
    Uimm,
    /// So many words of data.
    X1,
    X2,
    X3,
    X4,
    X8,
    X16,
}

impl OperandKind {
    pub const fn value_type(self) -> ValueType {
        match self {
            Self::I16 => ValueType::Int16,
            Self::F16 | Self::K16 => ValueType::Float16,
            Self::PI16 => ValueType::PackedInt16,
            Self::PF16 => ValueType::PackedFloat16,
            Self::F32 | Self::K32 => ValueType::Float32,
            Self::I64 => ValueType::Int64,
            Self::S64 => ValueType::SignedInt64,
            Self::F64 => ValueType::Float64,
            Self::Mask => ValueType::Mask,
            _ => ValueType::Int32,
        }
    }

    pub const fn words(self, wave: WaveSize) -> u8 {
        match self {
            Self::Mask => wave.mask_words(),
            Self::I64 | Self::S64 | Self::F64 | Self::X2 => 2,
            Self::X3 => 3,
            Self::X4 => 4,
            Self::X8 => 8,
            Self::X16 => 16,
            _ => 1,
        }
    }
}

/// Facts about an opcode besides its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Traits(u64);

impl Traits {
    /// Only on this target.
    const GFX1030: Self = Self(1);
    const GFX1013: Self = Self(1 << 1);
    /// Its immediate is a distance in words.
    pub const BRANCH: Self = Self(1 << 2);
    pub const NO_IMMEDIATE: Self = Self(1 << 3);
    /// Its short form is printed without `_e32`.
    pub const NO_SUFFIX: Self = Self(1 << 4);
    /// Its destination is also src2.
    pub const ACCUMULATES: Self = Self(1 << 5);
    pub const WRITES_EXEC: Self = Self(1 << 6);
    /// Each source is a float or a half, as `op_sel_hi` says.
    pub const MIXED: Self = Self(1 << 7);
    /// It has no address register; an image instruction has no coordinates.
    pub const NO_ADDRESS: Self = Self(1 << 8);
    pub const TWO_ADDRESSES: Self = Self(1 << 9);
    /// It returns the old value only with `glc`.
    pub const ATOMIC: Self = Self(1 << 10);
    /// Scalar memory through a buffer descriptor, not a base address.
    pub const DESCRIPTOR: Self = Self(1 << 11);
    /// What an untyped buffer access moves, where that is not whole words.
    pub const BYTE: Self = Self(1 << 12);
    pub const SHORT: Self = Self(1 << 13);
    pub const FORMAT: Self = Self(1 << 14);
    pub const WRITES_SCC: Self = Self(1 << 15);
    pub const READS_SCC: Self = Self(1 << 16);
    /// A scalar instruction that reads exec; the vector ones all do.
    pub const READS_EXEC: Self = Self(1 << 17);
    pub const READS_VCC: Self = Self(1 << 18);
    pub const READS_M0: Self = Self(1 << 19);
    /// m0 is added to the number of that register.
    pub const RELATIVE_DESTINATION: Self = Self(1 << 20);
    pub const RELATIVE_SOURCE: Self = Self(1 << 21);
    /// Its destination's old value is read, or may survive in part.
    pub const MERGES: Self = Self(1 << 22);
    /// Control does not go on to any instruction that the code names.
    pub const ENDS: Self = Self(1 << 23);
    /// The rest describe image instructions.
    pub const STORES: Self = Self(1 << 24);
    pub const SAMPLER: Self = Self(1 << 25);
    pub const GATHER: Self = Self(1 << 26);
    pub const RAY: Self = Self(1 << 27);
    /// The parts of an image address before the coordinates, in their order.
    pub const TEXEL_OFFSET: Self = Self(1 << 28);
    pub const BIAS: Self = Self(1 << 29);
    pub const COMPARE: Self = Self(1 << 30);
    pub const GRADIENT: Self = Self(1 << 31);
    /// The gradients are halves.
    pub const G16: Self = Self(1 << 32);
    /// A level or a level clamp follows the coordinates.
    pub const LEVEL: Self = Self(1 << 33);
}

/// No encoding has more opcode numbers than VOP3.
const CODES: usize = 1024;
const ENCODINGS: usize = Encoding::Unknown as usize;

impl Opcode {
    pub(super) fn row(self) -> &'static OpcodeInfo {
        &rows::ROWS[self as usize]
    }

    /// LLVM's name, without an encoding suffix.
    pub fn mnemonic(self) -> &'static str {
        self.row().mnemonic
    }

    /// Its shortest encoding.
    pub fn encoding(self) -> Encoding {
        self.row().encoding
    }

    /// Its number within [`Opcode::encoding`].
    pub fn code(self) -> u16 {
        self.row().code
    }

    pub fn has(self, wanted: Traits) -> bool {
        self.row().traits.0 & wanted.0 != 0
    }

    /// How many words of memory a scalar or buffer access moves, if it moves whole words.
    pub fn data_words(self) -> u8 {
        let row = self.row();
        row.destinations.iter().chain(row.sources).next().map_or(1, |slot| slot.words(WaveSize::Wave32))
    }

    pub fn is_on(self, target: Target) -> bool {
        !self.has(match target {
            Target::Gfx1030 => Traits::GFX1013,
            Target::Gfx1013 => Traits::GFX1030,
        })
    }

    /// Finds a mnemonic in either case, with or without its encoding suffix.
    pub fn from_mnemonic(name: &str) -> Option<Self> {
        static BY_NAME: LazyLock<HashMap<&str, Opcode>> =
            LazyLock::new(|| Opcode::ALL.iter().map(|&opcode| (opcode.mnemonic(), opcode)).collect());
        let name = name.to_ascii_lowercase();
        let bare = ["_e32", "_e64", "_sdwa", "_dpp"].iter().find_map(|suffix| name.strip_suffix(suffix));
        BY_NAME.get(bare.unwrap_or(&name)).copied()
    }

    pub(super) fn find(target: Target, encoding: Encoding, code: u32) -> Option<Self> {
        static INDEX: LazyLock<[Vec<Option<Opcode>>; 2]> =
            LazyLock::new(|| [Target::Gfx1030, Target::Gfx1013].map(index_of));
        INDEX[target as usize][encoding as usize * CODES + code as usize]
    }

    /// The number of the VOP3 form of an opcode that has a shorter one.
    fn promoted_code(self) -> Option<u16> {
        if self.has(Traits::NO_SUFFIX) && !self.row().sources.is_empty() || self == Self::VIllegal {
            return None;
        }
        let first = match self.encoding() {
            Encoding::Vopc => 0,
            Encoding::Vop2 => 0x100,
            Encoding::Vop1 => 0x180,
            Encoding::Vintrp => 0x200,
            _ => return None,
        };
        Some(first + self.code())
    }
}

fn index_of(target: Target) -> Vec<Option<Opcode>> {
    let mut index = vec![None; ENCODINGS * CODES];
    for &opcode in Opcode::ALL.iter().filter(|opcode| opcode.is_on(target)) {
        index[opcode.encoding() as usize * CODES + usize::from(opcode.code())] = Some(opcode);
        if let Some(code) = opcode.promoted_code() {
            index[Encoding::Vop3 as usize * CODES + usize::from(code)] = Some(opcode);
        }
    }
    index
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.mnemonic())
    }
}
