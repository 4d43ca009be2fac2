//! Finds the value of the MODE register at each instruction, and where the module cannot follow it.

use super::graph::{Graph, Node, ValueSet};
use crate::analysis::{BlockId, Program};
use crate::isa::micro::{Binary, Body, Op, Ternary, Unary};
use crate::isa::{Instruction, Opcode, ValueType, semantics};
use crate::pm4::{Mode, Precision, Rounding};

/// Directed rounding takes hundreds of primitives for each instruction, so only this many instructions get it.
const MAX_DIRECTED: usize = 512;

/// The bits in `unsure` differ between paths, or came from a register.
#[derive(Clone, Copy, PartialEq, Eq)]
struct KnownMode {
    mode: Mode,
    unsure: u32,
}

impl KnownMode {
    fn after(self, instruction: &Instruction) -> Self {
        use Opcode::*;
        if !matches!(instruction.opcode, SRoundMode | SDenormMode | SSetregB32 | SSetregImm32B32) {
            return self;
        }
        let body = lowered(instruction, self.mode);
        let Some(&Op::WriteMode { mask, bits }) = body.ops().last() else { return self };
        match body.ops()[bits.index()] {
            Op::Word(bits) => Self { mode: self.mode.with(mask, bits), unsure: self.unsure & !mask },
            _ => Self { unsure: self.unsure | mask, ..self },
        }
    }

    fn or(self, other: Self) -> Self {
        Self { unsure: self.unsure | other.unsure | (self.mode.0 ^ other.mode.0), ..self }
    }
}

/// The body is empty if the instruction has no lowering. Such a program is refused elsewhere.
fn lowered(instruction: &Instruction, mode: Mode) -> Body {
    let mut body = Body::default();
    semantics::lower(instruction, instruction.wave, mode, &mut body).map(|()| body).unwrap_or_default()
}

/// Whether the instruction means something else in the `other` mode.
fn differs(instruction: &Instruction, mode: Mode, other: Mode) -> bool {
    mode != other && lowered(instruction, mode).ops() != lowered(instruction, other).ops()
}

pub struct Modes {
    /// The mode that each of `Program::instructions` is lowered for.
    pub of: Vec<Mode>,
    notes: Vec<String>,
}

impl Modes {
    pub fn find(program: &Program, first: Mode) -> Self {
        let mut known = vec![KnownMode { mode: first, unsure: 0 }; program.instructions.len()];
        let mut entering = vec![None; program.blocks.len()];
        let mut work = Vec::from_iter(known.first().map(|&first| (BlockId::ENTRY, first)));
        while let Some((id, arriving)) = work.pop() {
            let mut now = entering[id.index()].map_or(arriving, |earlier: KnownMode| earlier.or(arriving));
            if entering[id.index()].replace(now) != Some(now) {
                for index in program.block(id).instructions.clone() {
                    known[index] = now;
                    now = now.after(&program.instructions[index]);
                }
                work.extend(program.block(id).terminator.successors().map(|next| (next, now)));
            }
        }
        let mut modes = Self { of: known.iter().map(|known| known.mode).collect(), notes: Vec::new() };
        let pairs = || program.instructions.iter().zip(&known);
        let is_unsure = |&(it, known): &(&Instruction, &KnownMode)| {
            [0, u32::MAX].into_iter().any(|bits| differs(it, known.mode, known.mode.with(known.unsure, bits)))
        };
        if let Some((unsure, _)) = pairs().find(is_unsure) {
            modes.notes.push(format!(
                "{} may run in the wrong float mode, as MODE there depends on a register or on the path taken",
                cite(program, unsure)
            ));
        }
        let mut directed =
            pairs().enumerate().filter(|(_, (it, known))| differs(it, known.mode, known.mode.with(Mode::FP_ROUND, 0)));
        if let Some((index, (instruction, _))) = directed.nth(MAX_DIRECTED) {
            modes.of[index..].iter_mut().for_each(|mode| *mode = mode.with(Mode::FP_ROUND, 0));
            modes.notes.push(format!(
                "from {} on, floats round to nearest: only {MAX_DIRECTED} instructions of a program can round otherwise",
                cite(program, instruction)
            ));
        }
        modes
    }

    /// `on_device` is what the module computes.
    pub fn notes(&self, program: &Program, graph: &Graph, on_device: &ValueSet) -> Vec<String> {
        let mut notes = self.notes.clone();
        if self.of.iter().all(|&mode| mode == Mode::USUAL) {
            return notes;
        }
        let first = |differs: fn(&Op, &Instruction, Mode) -> bool| {
            on_device.iter().filter(|&value| !graph.is_draw_uniform(value)).find_map(|value| {
                let (Node::Pure(op), index) = (graph.node(value), program.index_at(graph.info(value).origin)?) else {
                    return None;
                };
                let instruction = &program.instructions[index];
                differs(op, instruction, self.of[index]).then(|| cite(program, instruction))
            })
        };
        notes.extend(first(needs_denormals).map(|at| {
            format!("the float mode keeps 32-bit denormals, which the adapter may flush to zero, first in {at}")
        }));
        notes.extend(
            first(needs_directed_doubles).map(|at| {
                format!("arithmetic on doubles rounds to nearest, not as the float mode says, first in {at}")
            }),
        );
        notes
    }
}

fn cite(program: &Program, instruction: &Instruction) -> String {
    format!("{} at {} of the {} program", instruction.opcode, instruction.offset, program.setup.stage)
}

fn needs_denormals(op: &Op, instruction: &Instruction, mode: Mode) -> bool {
    use {Binary::*, Unary::*};
    let sees_denormals = matches!(
        op,
        Op::Unary(FFloor | FCeil | FSaturate | FSin | FToD | DToF, _)
            | Op::Binary(FAdd | FSub | FMul | FMin | FMax | FEqual | FLess | FLessEqual, ..)
            | Op::Ternary(Ternary::FFma, ..)
    );
    let mut operands = instruction.sources.iter().chain(&instruction.destinations);
    sees_denormals
        && (mode.keeps_denormal_sources(Precision::Single) || mode.keeps_denormal_results(Precision::Single))
        && operands.any(|operand| operand.value_type == ValueType::Float32)
}

fn needs_directed_doubles(op: &Op, _: &Instruction, mode: Mode) -> bool {
    let is_directed = |precision| mode.rounding(precision) != Rounding::NearestEven;
    match op {
        Op::Binary(Binary::DAdd | Binary::DMul, ..) | Op::Ternary(Ternary::DFma, ..) => {
            is_directed(Precision::HalfAndDouble)
        }
        Op::Unary(Unary::DToF, _) => mode.has(Mode::FP_ROUND),
        _ => false,
    }
}
