//! Refuses the operations that a stage cannot do in wgpu, whatever the draw.

use super::graph::{Graph, Node, ValueSet};
use crate::analysis::Program;
use crate::isa::micro::{Op, Parameter};
use crate::refusal::{Refusal, RefusalKind, Stage};

pub fn refusals(graph: &Graph, live: &ValueSet, program: &Program) -> Vec<Refusal> {
    let mut refusals: Vec<_> = (live.iter())
        .filter_map(|value| {
            let (why, offset) = (obstacle(graph.node(value), program.setup.stage)?, graph.info(value).origin);
            let message = format!("`{}` at {offset} {why}", program.instruction_at(offset)?);
            let next_step = "Turn it into a no-op to see the rest run, or step through it in the debugger.";
            Some(Refusal::new(RefusalKind::UnsupportedInstruction, message, next_step).at(offset))
        })
        .collect();
    refusals.dedup();
    refusals
}

fn obstacle(node: &Node, stage: Stage) -> Option<&'static str> {
    Some(match *node.op()? {
        Op::Interpolate { .. } | Op::Parameter { .. } if stage != Stage::Pixel => {
            "reads an attribute outside a pixel program"
        }
        Op::Parameter { which: Parameter::P10 | Parameter::P20, .. } => {
            "reads a single vertex's attribute, which wgpu does not give a pixel"
        }
        Op::Export(_) if stage == Stage::Compute => "exports from a compute program",
        ref op if op.uses_lds() && stage != Stage::Compute => "uses LDS, which only a workgroup or an NGG group has",
        _ => return None,
    })
}
