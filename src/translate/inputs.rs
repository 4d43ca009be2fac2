//! Notes on the values that a program reads, and that a module does not give as the hardware does.

use rustc_hash::FxHashSet;

use super::interface::{Inputs, LaunchState};
use super::lower::LoweredProgram;
use crate::analysis::Program;
use crate::isa::micro::Op;
use crate::isa::{Vgpr, semantics};
use crate::pm4::state::VertexMode;
use crate::refusal::CodeOffset;

const PRIMITIVE_ID: Vgpr = Vgpr(2);

pub fn notes(program: &Program, lowered: &LoweredProgram, launch: &LaunchState) -> Vec<String> {
    let lacks_id = matches!(launch.inputs, Inputs::Vertex(VertexMode::Legacy | VertexMode::General));
    let read = first_read(program, lowered, PRIMITIVE_ID).filter(|_| lacks_id);
    let id = read.map(|offset| {
        format!("at {offset}, the vs program reads the primitive's id, which is not switched on, and gets 0")
    });
    let mut seen = FxHashSet::default();
    let inexact = program.reachable().filter_map(|instruction| {
        let what = semantics::inexact(instruction).filter(|_| seen.insert(instruction.opcode))?;
        Some(format!("at {} in the {} program, {} {what}", instruction.offset, program.setup.stage, instruction.opcode))
    });
    id.into_iter().chain(inexact).collect()
}

/// Returns the first instruction that uses the register, if it reads it.
fn first_read(program: &Program, lowered: &LoweredProgram, wanted: Vgpr) -> Option<CodeOffset> {
    let ops = lowered.body.ops();
    let first = ops
        .iter()
        .find(|op| matches!(**op, Op::ReadVector(register) | Op::WriteVector { register, .. } if register == wanted))?;
    let offset = lowered.find(|op| op == first).filter(|_| matches!(first, Op::ReadVector(_)))?;
    // An instruction that writes a half or a byte reads the register only to keep the rest.
    let mut sources = program.instruction_at(offset)?.sources.iter();
    sources.any(|operand| operand.vgprs().any(|register| register == wanted)).then_some(offset)
}
