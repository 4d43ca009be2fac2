//! Refuses the operations that a stage cannot do in wgpu, whatever the draw.

use super::graph::{Graph, Node, ValueSet};
use crate::analysis::{Inputs, Program};
use crate::isa::micro::Op;
use crate::refusal::{Refusal, RefusalKind, Stage};

pub fn refusals(graph: &Graph, live: &ValueSet, program: &Program, inputs: Inputs) -> Vec<Refusal> {
    let mut refusals: Vec<_> = (live.iter())
        .filter_map(|value| {
            let (why, offset) = (obstacle(graph.node(value), inputs)?, graph.info(value).origin);
            let message = format!("`{}` at {offset} {why}", program.instruction_at(offset)?);
            let next_step = "Turn it into a no-op to see the rest run, or step through it in the debugger.";
            Some(Refusal::new(RefusalKind::UnsupportedInstruction, message, next_step).at(offset))
        })
        .collect();
    refusals.dedup();
    refusals
}

fn obstacle(node: &Node, inputs: Inputs) -> Option<&'static str> {
    let stage = inputs.stage();
    Some(match *node.op()? {
        Op::Interpolate { .. } | Op::Parameter { .. } if stage != Stage::Pixel => {
            "reads an attribute outside a pixel program"
        }
        Op::Export(_) if stage == Stage::Compute => "exports from a compute program",
        ref op if op.uses_lds() && matches!(inputs, Inputs::Vertex(_)) => "uses LDS, which the VS stage does not have",
        _ => return None,
    })
}
