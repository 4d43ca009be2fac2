//! Instructions to text, in the syntax of LLVM 19's disassembler.

mod memory;
mod scalar;
mod vector;

use std::fmt::{self, Write};
use std::ops::Range;

use super::operand::{FIRST_INLINE_FLOAT, INLINE_FLOATS};
use super::{Encoding, Instruction, Location, Operand, RegisterSet, Sgpr, Special, ValueType, Vgpr};

/// An instruction's text, with the place of each register in it.
pub struct Printed {
    pub text: String,
    pub pieces: Vec<RegisterSpan>,
}

/// The bytes of a text that name some registers.
pub struct RegisterSpan {
    pub range: Range<usize>,
    pub registers: RegisterSet,
}

impl Instruction {
    /// Appends the text to `out`, without a line break.
    pub fn print(&self, out: &mut String) {
        Printer { instruction: self, out, pieces: None, operands: 0 }.all();
    }

    pub fn printed(&self) -> Printed {
        let (mut text, mut pieces) = (String::new(), Vec::new());
        Printer { instruction: self, out: &mut text, pieces: Some(&mut pieces), operands: 0 }.all();
        Printed { text, pieces }
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.print(&mut text);
        f.pad(&text)
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        print_location(&mut text, self);
        f.pad(&text)
    }
}

struct Printer<'a> {
    instruction: &'a Instruction,
    out: &'a mut String,
    pieces: Option<&'a mut Vec<RegisterSpan>>,
    /// How many operands have been started.
    operands: usize,
}

impl Printer<'_> {
    fn all(&mut self) {
        use Encoding::*;
        self.text(self.instruction.opcode.mnemonic());
        match self.instruction.encoding {
            Sop1 | Sop2 | Sopc => self.explicit_operands(),
            Sopk => self.sopk(),
            Sopp => self.sopp(),
            Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vintrp => self.vector(),
            Smem | Ds | Mubuf | Mtbuf | Mimg | Flat | Global | Scratch | Exp => self.memory(),
            Unknown => {
                for word in self.instruction.sources.iter().filter_map(Operand::constant) {
                    self.next().format(format_args!("{word:#010x}"));
                }
            }
        }
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }

    fn format(&mut self, text: fmt::Arguments) -> &mut Self {
        append(self.out, text);
        self
    }

    fn flag(&mut self, set: bool, name: &str) -> &mut Self {
        if set { self.text(" ").text(name) } else { self }
    }

    /// Starts the next operand.
    fn next(&mut self) -> &mut Self {
        self.operands += 1;
        self.text(if self.operands == 1 { " " } else { ", " })
    }

    fn explicit_operands(&mut self) {
        let instruction = self.instruction;
        for operand in instruction.destinations.iter().chain(&instruction.sources).filter(|operand| !operand.implicit) {
            self.next().location(operand);
        }
    }

    fn location(&mut self, operand: &Operand) -> &mut Self {
        let start = self.out.len();
        print_location(self.out, operand);
        if let Some(pieces) = &mut self.pieces
            && matches!(operand.location, Location::Scalar(_) | Location::Vector(_))
        {
            pieces.push(RegisterSpan { range: start..self.out.len(), registers: (*operand).into() });
        }
        self
    }

    fn sgprs(&mut self, first: Sgpr, words: u8) -> &mut Self {
        self.location(&Operand::new(Location::Scalar(first), ValueType::Int32, words))
    }

    fn vgprs(&mut self, first: Vgpr, words: u8) -> &mut Self {
        self.location(&Operand::new(Location::Vector(first), ValueType::Int32, words))
    }
}

fn append(out: &mut String, text: fmt::Arguments) {
    // Writing to a string cannot fail.
    let _ = out.write_fmt(text);
}

fn print_location(out: &mut String, operand: &Operand) {
    let words = operand.words;
    match operand.location {
        Location::Vector(first) => print_range(out, "v", first.0, words),
        Location::Scalar(Sgpr::VCC_LO) if words == 2 => out.push_str("vcc"),
        Location::Scalar(Sgpr::EXEC_LO) if words == 2 => out.push_str("exec"),
        Location::Scalar(first) if (Sgpr::TTMP0..Sgpr::M0).contains(&first) => {
            print_range(out, "ttmp", first.0 - Sgpr::TTMP0.0, words);
        }
        Location::Scalar(first) if first.is_general() || words > 1 => print_range(out, "s", first.0, words),
        Location::Scalar(register) => append(out, format_args!("{register}")),
        Location::Null => out.push_str("null"),
        Location::Integer(value) => append(out, format_args!("{value}")),
        Location::Float(code) => print_inline_float(out, usize::from(code - FIRST_INLINE_FLOAT), operand),
        Location::Literal(bits) => print_literal(out, bits, operand),
        Location::Special(special) => out.push_str(match special {
            Special::SharedBase => "src_shared_base",
            Special::SharedLimit => "src_shared_limit",
            Special::PrivateBase => "src_private_base",
            Special::PrivateLimit => "src_private_limit",
            Special::PopsExitingWaveId => "src_pops_exiting_wave_id",
            Special::Vccz => "src_vccz",
            Special::Execz => "src_execz",
            Special::Scc => "src_scc",
            Special::LdsDirect => "src_lds_direct",
        }),
    }
}

fn print_range(out: &mut String, prefix: &str, first: u8, words: u8) {
    out.push_str(prefix);
    if words == 1 {
        append(out, format_args!("{first}"));
    } else {
        append(out, format_args!("[{first}:{}]", u16::from(first) + u16::from(words) - 1));
    }
}

fn print_inline_float(out: &mut String, index: usize, operand: &Operand) {
    let (text, half, ..) = INLINE_FLOATS[index];
    match operand.value_type {
        ValueType::Int16 => append(out, format_args!("{half:#x}")),
        _ if operand.words > 1 && index == INLINE_FLOATS.len() - 1 => out.push_str("0.15915494309189532"),
        _ => out.push_str(text),
    }
}

/// A literal that equals an inline constant is printed as that constant.
fn print_literal(out: &mut String, bits: u32, operand: &Operand) {
    let (bits, signed) = match operand.value_type {
        ValueType::Float16 => (bits & 0xffff, i64::from(bits as i16)),
        ValueType::Float64 => (bits, i64::from(bits) << 32),
        _ if operand.words > 1 => (bits, i64::from(bits)),
        _ => (bits, i64::from(bits as i32)),
    };
    let inline = INLINE_FLOATS.iter().find(|&&(_, half, float, double)| match operand.value_type {
        ValueType::Float16 | ValueType::PackedFloat16 => bits == u32::from(half),
        _ if operand.words > 1 => signed as u64 == double,
        _ => bits == float,
    });
    match inline {
        Some((text, ..)) => out.push_str(text),
        None if (-16..=64).contains(&signed) => append(out, format_args!("{signed}")),
        None if operand.value_type == ValueType::Int16 => append(out, format_args!("{:#x}", bits & 0xffff)),
        None => append(out, format_args!("{bits:#x}")),
    }
}
