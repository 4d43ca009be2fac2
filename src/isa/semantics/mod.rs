//! What each instruction means, written once in the primitives of [`super::micro`].
//!
//! A file holds a family and gives a [`LowerFn`] for each of its opcodes. `operands` applies the modifiers, so a rule
//! sees halves as floats and 16-bit integers extended, and one rule serves the 16-bit, packed and 32-bit forms.
//! An instruction is lowered for one value of the MODE register.

mod compare;
mod convert;
mod describe;
mod emit;
mod float;
mod floats;
mod image;
mod integer;
mod lanes;
mod lds;
mod memory;
mod mode;
mod operands;
mod pixel;
mod program;
mod ray;
mod rounding;
mod scalar;
mod wide;

use std::cell::{Cell, RefCell};
use std::sync::LazyLock;

pub use describe::describe;

use super::micro::{Body, Value};
use super::{Encoding, Instruction, Location, Opcode, Special, WaveSize};
use crate::pm4::Mode;

/// Why an instruction has no lowering: a clause that can follow its mnemonic and a colon.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unsupported(pub &'static str);

type LowerResult = Result<(), Unsupported>;

enum LowerFn {
    Always(Box<dyn Fn(&Lowering) + Send + Sync>),
    Fallible(Box<dyn Fn(&Lowering) -> LowerResult + Send + Sync>),
}

/// The state for lowering one instruction. Methods take `&self`, so that calls can nest like formulas.
struct Lowering<'a> {
    instruction: &'a Instruction,
    wave: WaveSize,
    mode: Mode,
    body: RefCell<&'a mut Body>,
    /// The lanes that DPP or a permute leaves enabled for the write.
    enabled: Cell<Option<Value>>,
}

/// Appends the meaning of `instruction` to `body`. After an error, the body may hold a part of it.
pub fn lower(instruction: &Instruction, wave: WaveSize, mode: Mode, body: &mut Body) -> Result<(), Unsupported> {
    let lowering = Lowering { instruction, wave, mode, body: RefCell::new(body), enabled: Cell::new(None) };
    match rule_for(instruction)? {
        LowerFn::Always(lower) => lower(&lowering),
        LowerFn::Fallible(lower) => lower(&lowering)?,
    }
    Ok(())
}

/// Fails as [`lower`] would. It may use `scratch` to find out.
pub fn check(instruction: &Instruction, wave: WaveSize, scratch: &mut Body) -> Result<(), Unsupported> {
    scratch.clear();
    match rule_for(instruction)? {
        LowerFn::Always(_) => Ok(()),
        LowerFn::Fallible(_) => lower(instruction, wave, Mode::USUAL, scratch),
    }
}

fn rule_for(instruction: &Instruction) -> Result<&'static LowerFn, Unsupported> {
    let rule = rule(instruction.opcode).ok_or_else(|| why_not(instruction.opcode))?;
    for source in &instruction.sources {
        match source.location {
            Location::Special(Special::LdsDirect) => return Err(Unsupported("lds_direct operands are not modelled")),
            Location::Special(Special::PopsExitingWaveId) => return Err(Unsupported("wave ids are not in a capture")),
            _ => {}
        }
    }
    Ok(rule)
}

/// Appends a branch that is taken if `jump` goes to the instruction `target` bytes into the program.
pub fn lower_target_test(jump: &Instruction, target: u32, body: &mut Body) {
    let lowering = Lowering {
        instruction: jump,
        wave: jump.wave,
        mode: Mode::USUAL,
        body: RefCell::new(body),
        enabled: Cell::new(None),
    };
    program::test_target(&lowering, target);
}

/// Whether the opcode has a lowering. A single instruction may still be refused for its operands.
pub fn lowers(opcode: Opcode) -> bool {
    rule(opcode).is_some()
}

fn rule(opcode: Opcode) -> Option<&'static LowerFn> {
    static RULES: LazyLock<Vec<Option<LowerFn>>> =
        LazyLock::new(|| Opcode::ALL.iter().copied().map(find_rule).collect());
    RULES.get(opcode as usize)?.as_ref()
}

fn find_rule(opcode: Opcode) -> Option<LowerFn> {
    use Encoding::*;
    let families: &[fn(Opcode) -> Option<LowerFn>] = match opcode.encoding() {
        Sop1 | Sop2 | Sopc | Sopk | Sopp => &[scalar::rule, compare::scalar_rule, mode::rule, program::rule],
        Vop1 | Vop2 | Vop3 | Vop3p => &[float::rule, integer::rule, convert::rule, lanes::rule],
        Vopc => &[compare::vector_rule],
        Smem => &[mode::rule, memory::scalar_rule],
        Mubuf | Mtbuf | Flat | Global | Scratch => &[memory::vector_rule],
        Ds => &[lanes::rule, lds::rule],
        Mimg => &[ray::rule, image::rule],
        Vintrp | Exp => &[pixel::rule],
        Unknown => &[],
    };
    families.iter().find_map(|family| family(opcode))
}

/// Whether the instruction finds out where an aperture lies. Only a program that does can have pointers into one.
pub fn finds_aperture(instruction: &Instruction) -> bool {
    use Special::*;
    let is_aperture =
        |location| matches!(location, Location::Special(SharedBase | SharedLimit | PrivateBase | PrivateLimit));
    instruction.sources.iter().any(|source| is_aperture(source.location))
        || mode::register_read(instruction) == Some(mode::SH_MEM_BASES)
}

/// How an instruction's result may differ from the hardware's: a clause that can follow its mnemonic.
pub fn inexact(instruction: &Instruction) -> Option<&'static str> {
    use Opcode::*;
    Some(match instruction.opcode {
        SGetregB32 if matches!(mode::register_read(instruction), Some(mode::MODE | mode::SH_MEM_BASES)) => return None,
        SGetregB32 => "reads a hardware register: a clock is the instruction's offset, and any other is 0",
        SMemtime | SMemrealtime => "reads a clock, which is the instruction's offset",
        DsOrderedCount => "counts waves in the order that the host runs them",
        ImageBvhIntersectRay | ImageBvh64IntersectRay => {
            "is worked out in floats, so a ray may slip between two triangles"
        }
        _ => return None,
    })
}

/// The cause for an opcode that has no rule.
pub fn why_not(opcode: Opcode) -> Unsupported {
    const CAUSES: &[(&[&str], &str)] = &[
        (&["gws"], "the host cannot make one workgroup wait for another"),
        (&["s_trap", "s_rfe", "halt", "s_setkill", "s_code_end", "v_illegal"], "traps and halts are not modelled"),
        (&["s_get_waveid"], "wave ids are not in a capture"),
        (&["subvector"], "subvector loops are not followed"),
        (&["msaa"], "which samples it loads is not documented"),
        (&["v_interp"], "attributes of packed halves are not interpolated"),
        (&["_pck"], "unconverted image access is not modelled"),
        (&["s_atomic", "s_buffer_atomic", "s_scratch"], "scalar atomics and scalar scratch are not modelled"),
        (&[".long"], "the words are not an instruction"),
    ];
    let found = CAUSES.iter().find(|(parts, _)| parts.iter().any(|part| opcode.mnemonic().contains(part)));
    Unsupported(found.map_or("its meaning is not modelled", |(_, cause)| cause))
}

/// A rule that cannot fail.
fn always(lower: impl Fn(&Lowering) + Send + Sync + 'static) -> LowerFn {
    LowerFn::Always(Box::new(lower))
}

fn fallible(lower: impl Fn(&Lowering) -> LowerResult + Send + Sync + 'static) -> LowerFn {
    LowerFn::Fallible(Box::new(lower))
}

/// As [`always`], compiled once for all the rules that capture nothing.
fn plain(lower: fn(&Lowering)) -> LowerFn {
    always(lower)
}

/// Waits, hints and cache operations lower to nothing, because both back ends are in order and coherent.
fn nothing() -> LowerFn {
    plain(|_| {})
}
