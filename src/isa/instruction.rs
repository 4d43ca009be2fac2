//! A decoded instruction, in a shape that does not depend on its encoding.
//!
//! - ALU `sources` are src0, src1, src2 in the order of the assembly text, and `destinations` are the result and then
//!   the carry. Implicit vcc is listed like any operand, in every encoding: the result of a compare, the carry in and
//!   out, the mask of `v_cndmask_b32`, and a fourth source of `v_div_fmas_*`. `v_cmpx_*` has exec as its destination.
//! - An instruction that accumulates (`v_fmac_*`, `v_mac_*`, `v_dot*c_*`) has its destination again as src2.
//!   `v_fmamk` and `v_fmaak` have their constant in its place in `a * b + c`.
//! - SOPK reads as SOP1, SOP2 or SOPC with a literal: `s_addk_i32 s0, 5` has the sources s0 and 5.
//! - scc, m0, the exec of `s_*_saveexec_*`, and the old value of a destination that is partly or conditionally
//!   written are not listed.
//! - For memory, `sources` are the data that goes out and `destinations` the data that comes back (for an atomic,
//!   only if it returns). Addresses and descriptors are in [`Fields`].

use std::fmt;

use smallvec::SmallVec;

use super::{Opcode, Operand, Sgpr, Target, Vgpr, WaveSize};
use crate::refusal::CodeOffset;

#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    pub offset: CodeOffset,
    /// In bytes, with any literal.
    pub length: u32,
    pub opcode: Opcode,
    pub encoding: Encoding,
    /// What it was decoded for.
    pub wave: WaveSize,
    pub target: Target,
    pub destinations: SmallVec<[Operand; 2]>,
    pub sources: SmallVec<[Operand; 4]>,
    pub clamp: bool,
    pub omod: OutputModifier,
    pub fields: Fields,
}

impl Instruction {
    /// The offset of the next instruction.
    pub const fn end(&self) -> CodeOffset {
        CodeOffset(self.offset.0 + self.length)
    }

    /// The byte offset that a relative branch goes to, which may lie outside the program.
    pub fn branch_target(&self) -> Option<i64> {
        match self.fields {
            Fields::Branch(words) => Some(i64::from(self.end().0) + 4 * i64::from(words)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Encoding {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Vintrp,
    Ds,
    Mubuf,
    Mtbuf,
    Mimg,
    Flat,
    Global,
    Scratch,
    Exp,
    /// The first word belongs to no encoding.
    Unknown,
}

/// Scales a float result, before the clamp.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OutputModifier {
    #[default]
    None,
    Times2,
    Times4,
    Half,
}

/// What an encoding carries besides its operands.
#[derive(Clone, Debug, PartialEq)]
pub enum Fields {
    None,
    /// SOPP's immediate, or the hardware register or count that a SOPK instruction names.
    Immediate(u16),
    /// A distance in words from the next instruction.
    Branch(i16),
    /// The selects themselves are in each operand's modifiers.
    Sdwa(SdwaUnused),
    Dpp(Dpp),
    /// `v_permlane16_b32` and `v_permlanex16_b32`.
    Permlane {
        fetch_inactive: bool,
        bound_ctrl: bool,
    },
    ScalarMemory(SmemFields),
    Buffer(BufferFields),
    Flat(Flat),
    Lds(Lds),
    Image(ImageFields),
    Export(ExportFields),
    Interpolation(Interpolation),
}

/// What becomes of the bits of an SDWA destination that are not selected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SdwaUnused {
    Pad,
    SignExtend,
    Preserve,
}

/// src0 comes from another lane. DPP8 has both masks at 0xf.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp {
    pub control: DppControl,
    pub row_mask: u8,
    pub bank_mask: u8,
    /// A source lane that is out of range or inactive reads as zero; otherwise the write is dropped.
    pub bound_ctrl: bool,
    pub fetch_inactive: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DppControl {
    QuadPerm([u8; 4]),
    RowShiftLeft(u8),
    RowShiftRight(u8),
    RowRotateRight(u8),
    RowMirror,
    RowHalfMirror,
    RowShare(u8),
    RowXmask(u8),
    /// DPP8: the source of each lane in a group of eight.
    Lanes8([u8; 8]),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CachePolicy {
    pub glc: bool,
    pub slc: bool,
    pub dlc: bool,
}

/// The address is the base, plus `offset`, plus `offset_register`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SmemFields {
    /// A base address (2 words) or a buffer descriptor (4).
    pub base: Operand,
    pub offset: i32,
    pub offset_register: Option<Sgpr>,
    pub cache: CachePolicy,
}

/// MUBUF and MTBUF.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BufferFields {
    /// The first of the descriptor's four registers.
    pub descriptor: Sgpr,
    /// A register, an inline constant or null.
    pub scalar_offset: Operand,
    pub index: Option<Vgpr>,
    pub vector_offset: Option<Vgpr>,
    pub offset: u32,
    /// MTBUF's format, which replaces the descriptor's.
    pub format: Option<u8>,
    pub cache: CachePolicy,
    pub lds: bool,
    pub tfe: bool,
}

/// FLAT, GLOBAL and SCRATCH. The address is the sum of the three parts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flat {
    /// A 64-bit address (2 words) or a 32-bit offset (1).
    pub vector_address: Option<Operand>,
    /// 2 words for global, 1 for scratch.
    pub scalar_address: Option<Operand>,
    pub offset: i32,
    pub cache: CachePolicy,
    pub lds: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lds {
    pub address: Option<Vgpr>,
    pub offset0: u8,
    pub offset1: u8,
    pub gds: bool,
}

impl Lds {
    /// Both offset fields as one, which is how all but the two-address instructions read them.
    pub const fn offset(&self) -> u32 {
        (self.offset1 as u32) << 8 | self.offset0 as u32
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ImageFields {
    /// Every address word in order, whether or not the registers are consecutive.
    pub address: SmallVec<[Vgpr; 16]>,
    /// The registers were listed one by one (NSA).
    pub non_sequential: bool,
    /// The first of the image descriptor's eight registers, or four with `r128`.
    pub resource: Sgpr,
    /// The first of the sampler's four registers.
    pub sampler: Option<Sgpr>,
    pub dmask: u8,
    pub dim: ImageDim,
    pub unorm: bool,
    pub cache: CachePolicy,
    pub r128: bool,
    pub a16: bool,
    pub d16: bool,
    pub tfe: bool,
    pub lwe: bool,
}

impl ImageFields {
    pub const fn resource_words(&self) -> u8 {
        if self.r128 { 4 } else { 8 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageDim {
    D1,
    D2,
    D3,
    Cube,
    D1Array,
    D2Array,
    D2Msaa,
    D2MsaaArray,
}

impl ImageDim {
    /// How many coordinates address a texel, with the face, slice and sample.
    pub const fn coordinates(self) -> u8 {
        match self {
            Self::D1 => 1,
            Self::D2 | Self::D1Array => 2,
            Self::D3 | Self::Cube | Self::D2Array | Self::D2Msaa => 3,
            Self::D2MsaaArray => 4,
        }
    }

    /// How many coordinates have derivatives.
    pub const fn gradients(self) -> u8 {
        match self {
            Self::D1 | Self::D1Array => 1,
            Self::D3 => 3,
            _ => 2,
        }
    }
}

/// `sources` has the four register fields as encoded, whatever `enabled` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExportFields {
    pub target: ExportTarget,
    /// There is one bit for each channel.
    pub enabled: u8,
    /// Each of the first two sources holds two 16-bit channels.
    pub compressed: bool,
    pub done: bool,
    pub valid_mask: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ExportTarget {
    Colour(u8),
    Depth,
    Null,
    Position(u8),
    Primitive,
    Parameter(u8),
}

/// `sources` has the barycentric coordinate, and in a second step also the result of the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interpolation {
    pub attribute: u8,
    pub channel: u8,
    /// What `v_interp_mov_f32` reads: 0 for P10, 1 for P20, 2 for P0.
    pub parameter: Option<u8>,
    /// The 16-bit forms read the attribute's high half.
    pub high: bool,
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_uppercase())
    }
}
