//! Words to instructions.
//!
//! The decoder accepts what the hardware does: it ignores fields that an opcode does not use, and a register range may
//! run on into vcc. It rejects unknown opcodes, reserved operand codes and ranges that leave the register file.

mod memory;
mod scalar;
mod vector;

use smallvec::SmallVec;

use super::table::OperandKind;
use super::{
    Encoding, Fields, Instruction, Location, Opcode, Operand, OutputModifier, Sgpr, Special, Target, ValueType, Vgpr,
    WaveSize,
};
use crate::refusal::CodeOffset;

const LITERAL: u32 = 255;
const FIRST_VGPR: u32 = 256;

/// Why some words are not an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}")]
pub struct DecodeError {
    pub problem: DecodeProblem,
    /// How many bytes the encoding says to skip.
    pub length: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeProblem {
    #[error("the code ends inside an instruction")]
    Truncated,
    #[error("the word belongs to no encoding")]
    UnknownEncoding,
    #[error("{encoding} has no opcode {code:#x} on {target}")]
    UnknownOpcode { encoding: Encoding, code: u32, target: Target },
    #[error("{opcode} has a reserved {field}")]
    Reserved { opcode: Opcode, field: &'static str },
    #[error("{opcode} names registers past the end of the register file")]
    RegisterRange { opcode: Opcode },
}

/// Decodes the instruction that starts at `words[0]` and lies at `offset` in its program.
pub fn decode(words: &[u32], offset: CodeOffset, wave: WaveSize, target: Target) -> Result<Instruction, DecodeError> {
    let &first = words.first().ok_or(DecodeError { problem: DecodeProblem::Truncated, length: 0 })?;
    let second = words.get(1).copied().unwrap_or(0);
    let (encoding, code) = classify(first, second);
    let opcode = (encoding != Encoding::Unknown).then(|| Opcode::find(target, encoding, code)).flatten();
    let opcode = opcode.filter(|&opcode| opcode != Opcode::VIllegal || first == 0);
    let count = word_count(encoding, opcode, first, second);
    let fail = |problem| DecodeError { problem, length: 4 * count.min(words.len()) as u32 };
    let words = words.get(..count).ok_or(fail(DecodeProblem::Truncated))?;
    let opcode = opcode.ok_or(fail(match encoding {
        Encoding::Unknown => DecodeProblem::UnknownEncoding,
        _ => DecodeProblem::UnknownOpcode { encoding, code, target },
    }))?;
    let mut decoder = Decoder {
        words,
        bits: u64::from(second) << 32 | u64::from(first),
        opcode,
        out: Instruction { opcode, encoding, ..blank(offset, 4 * count as u32, wave, target) },
    };
    decoder.fill().map_err(fail)?;
    Ok(decoder.out)
}

/// Decodes `words` from first to last. What does not decode comes as [`Opcode::Unknown`].
pub fn decode_all(words: &[u32], wave: WaveSize, target: Target) -> impl Iterator<Item = Instruction> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let rest = words.get(next..).filter(|rest| !rest.is_empty())?;
        let offset = CodeOffset(4 * next as u32);
        let instruction = decode_or_unknown(rest, offset, wave, target);
        next += instruction.length as usize / 4;
        Some(instruction)
    })
}

/// As [`decode`], but words that do not decode give an [`Opcode::Unknown`] that stands for them.
pub fn decode_or_unknown(words: &[u32], offset: CodeOffset, wave: WaveSize, target: Target) -> Instruction {
    decode(words, offset, wave, target).unwrap_or_else(|error| {
        let literal = |&word| Operand::new(Location::Literal(word), ValueType::Int32, 1);
        let sources = words[..error.length as usize / 4].iter().map(literal).collect();
        Instruction { sources, ..blank(offset, error.length, wave, target) }
    })
}

fn blank(offset: CodeOffset, length: u32, wave: WaveSize, target: Target) -> Instruction {
    Instruction {
        offset,
        length,
        opcode: Opcode::Unknown,
        encoding: Encoding::Unknown,
        wave,
        target,
        destinations: SmallVec::new(),
        sources: SmallVec::new(),
        clamp: false,
        omod: OutputModifier::None,
        fields: Fields::None,
    }
}

const fn field(word: u32, first: u32, width: u32) -> u32 {
    word >> first & ((1 << width) - 1)
}

/// The encoding and the opcode's number in it.
fn classify(first: u32, second: u32) -> (Encoding, u32) {
    let bits = |at, width| field(first, at, width);
    match first >> 26 {
        0x00..=0x1e => (Encoding::Vop2, bits(25, 6)),
        0x1f if bits(25, 1) == 0 => (Encoding::Vopc, bits(17, 8)),
        0x1f => (Encoding::Vop1, bits(9, 8)),
        0x20..=0x2b => (Encoding::Sop2, bits(23, 7)),
        0x2c..=0x2f => match bits(23, 5) {
            29 => (Encoding::Sop1, bits(8, 8)),
            30 => (Encoding::Sopc, bits(16, 7)),
            31 => (Encoding::Sopp, bits(16, 7)),
            code => (Encoding::Sopk, code),
        },
        0x32 => (Encoding::Vintrp, bits(16, 2)),
        0x33 => (Encoding::Vop3p, bits(16, 10)),
        0x35 => (Encoding::Vop3, bits(16, 10)),
        0x36 => (Encoding::Ds, bits(18, 8)),
        0x37 => {
            let segments = [Encoding::Flat, Encoding::Scratch, Encoding::Global, Encoding::Unknown];
            (segments[bits(14, 2) as usize], bits(18, 7))
        }
        0x38 => (Encoding::Mubuf, bits(18, 8)),
        0x3a => (Encoding::Mtbuf, bits(16, 3) | field(second, 21, 1) << 3),
        0x3c => (Encoding::Mimg, bits(18, 7) | bits(0, 1) << 7),
        0x3d => (Encoding::Smem, bits(18, 8)),
        0x3e => (Encoding::Exp, 0),
        _ => (Encoding::Unknown, 0),
    }
}

/// An instruction's length in words. It is known even where the opcode is not, so that decoding can go on after it.
fn word_count(encoding: Encoding, opcode: Option<Opcode>, first: u32, second: u32) -> usize {
    let sources = opcode.map(|opcode| opcode.row().sources);
    let always_literal =
        sources.is_some_and(|slots| slots.iter().any(|slot| matches!(slot, OperandKind::K16 | OperandKind::K32)));
    let any_literal = |word, width, most| {
        (0..sources.map_or(most, <[OperandKind]>::len) as u32).any(|n| field(word, n * width, width) == LITERAL)
    };
    match encoding {
        Encoding::Sop1 => 1 + usize::from(any_literal(first, 8, 1)),
        Encoding::Sop2 | Encoding::Sopc => 1 + usize::from(any_literal(first, 8, 2)),
        Encoding::Sopk => 1 + usize::from(always_literal),
        Encoding::Sopp | Encoding::Vintrp | Encoding::Unknown => 1,
        Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc => {
            1 + usize::from(always_literal || vector::takes_second_word(field(first, 0, 9)))
        }
        Encoding::Vop3 if opcode.is_some_and(Opcode::interpolates) => 2,
        Encoding::Vop3 | Encoding::Vop3p => 2 + usize::from(any_literal(second, 9, 3)),
        Encoding::Mimg => 2 + field(first, 1, 2) as usize,
        _ => 2,
    }
}

/// One instruction's words, and the parts that have been decoded so far.
struct Decoder<'a> {
    words: &'a [u32],
    /// The first two words.
    bits: u64,
    opcode: Opcode,
    out: Instruction,
}

impl Decoder<'_> {
    fn fill(&mut self) -> Result<(), DecodeProblem> {
        match self.out.encoding {
            Encoding::Sop1 | Encoding::Sop2 | Encoding::Sopc => self.scalar_alu(),
            Encoding::Sopk => self.sopk(),
            Encoding::Sopp => self.sopp(),
            Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc => self.short_vector(),
            Encoding::Vop3 if self.opcode.interpolates() => self.long_interpolation(),
            Encoding::Vop3 => self.vop3(),
            Encoding::Vop3p => self.packed(),
            Encoding::Vintrp => self.interpolation(),
            Encoding::Smem => self.scalar_memory(),
            Encoding::Ds => self.lds(),
            Encoding::Mubuf | Encoding::Mtbuf => self.buffer(),
            Encoding::Flat | Encoding::Global | Encoding::Scratch => self.flat(),
            Encoding::Mimg => self.image(),
            Encoding::Exp => self.export(),
            Encoding::Unknown => Err(DecodeProblem::UnknownEncoding),
        }
    }

    fn field(&self, first: u32, width: u32) -> u32 {
        field((self.bits >> first) as u32, 0, width)
    }

    fn flag(&self, bit: u32) -> bool {
        self.bits >> bit & 1 != 0
    }

    fn reserved(&self, field: &'static str) -> DecodeProblem {
        DecodeProblem::Reserved { opcode: self.opcode, field }
    }

    /// The operand that a 9-bit source code names.
    fn operand(&self, code: u32, slot: OperandKind) -> Result<Operand, DecodeProblem> {
        let words = slot.words(self.out.wave);
        Ok(Operand::new(self.location(code, words)?, slot.value_type(), words))
    }

    /// The operand at the 8-bit vector register field that starts at bit `first`.
    fn vector_operand(&self, first: u32, slot: OperandKind) -> Result<Operand, DecodeProblem> {
        self.operand(FIRST_VGPR + self.field(first, 8), slot)
    }

    /// A destination in a field that is wide enough to name a constant too.
    fn scalar_destination(&self, code: u32, slot: OperandKind) -> Result<Operand, DecodeProblem> {
        let operand = self.operand(code, slot)?;
        match operand.location {
            Location::Scalar(_) | Location::Null | Location::Special(_) => Ok(operand),
            _ => Err(self.reserved("destination")),
        }
    }

    fn location(&self, code: u32, words: u8) -> Result<Location, DecodeProblem> {
        Ok(match code {
            125 => Location::Null,
            0..=127 => Location::Scalar(self.sgprs(code, words)?),
            128..=192 => Location::Integer((code - 128) as i8),
            193..=208 => Location::Integer(-((code - 192) as i8)),
            235 => Location::Special(Special::SharedBase),
            236 => Location::Special(Special::SharedLimit),
            237 => Location::Special(Special::PrivateBase),
            238 => Location::Special(Special::PrivateLimit),
            239 => Location::Special(Special::PopsExitingWaveId),
            240..=248 => Location::Float(code as u8),
            251 => Location::Special(Special::Vccz),
            252 => Location::Special(Special::Execz),
            253 => Location::Special(Special::Scc),
            254 => Location::Special(Special::LdsDirect),
            LITERAL => Location::Literal(self.words[self.words.len() - 1]),
            FIRST_VGPR.. => Location::Vector(self.vgprs(code - FIRST_VGPR, words)?),
            _ => return Err(self.reserved("operand code")),
        })
    }

    /// Pairs start at an even register and longer ranges at a multiple of four: the low bits are not read.
    fn sgprs(&self, code: u32, words: u8) -> Result<Sgpr, DecodeProblem> {
        let first = code & !(u32::from(words).next_power_of_two().min(4) - 1);
        if first as usize + usize::from(words) > Sgpr::COUNT {
            return Err(DecodeProblem::RegisterRange { opcode: self.opcode });
        }
        Ok(Sgpr(first as u8))
    }

    fn vgprs(&self, first: u32, words: u8) -> Result<Vgpr, DecodeProblem> {
        if first as usize + usize::from(words) > Vgpr::COUNT {
            return Err(DecodeProblem::RegisterRange { opcode: self.opcode });
        }
        Ok(Vgpr(first as u8))
    }
}

impl Opcode {
    fn interpolates(self) -> bool {
        self.encoding() == Encoding::Vintrp
            || matches!(self, Self::VInterpP1llF16 | Self::VInterpP1lvF16 | Self::VInterpP2F16)
    }
}
