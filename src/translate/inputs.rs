//! Notes on a program's use of the input registers that a module does not fill as the hardware does.

use rustc_hash::FxHashSet;

use super::graph::{Graph, Input, Node, ValueSet};
use super::interface::{Inputs, LaunchState};
use super::lower::LoweredProgram;
use crate::analysis::Program;
use crate::isa::Vgpr;
use crate::isa::micro::{Binary, Op, Ternary, Value};
use crate::pm4::state::VertexMode;
use crate::refusal::CodeOffset;

const PRIMITIVE_ID: Vgpr = Vgpr(2);

pub fn notes(
    program: &Program,
    lowered: &LoweredProgram,
    launch: &LaunchState,
    graph: &Graph,
    on_device: &ValueSet,
) -> Vec<String> {
    let note = |offset: Option<CodeOffset>, what: &str| {
        offset.map(|offset| format!("at {offset}, the {} program {what}", program.setup.stage))
    };
    let notes = match launch.inputs {
        Inputs::Pixel { .. } => vec![
            note(
                barycentric_as_data(graph, on_device),
                "reads a barycentric as data, and gets the pixel's x or y instead",
            ),
            note(
                own_weights(graph, on_device),
                "interpolates with weights of its own, which are taken as a position on the screen",
            ),
        ],
        Inputs::Vertex(VertexMode::Legacy | VertexMode::General) => {
            vec![note(first_read(program, lowered, PRIMITIVE_ID), "reads the primitive's id, and gets 0")]
        }
        _ => Vec::new(),
    };
    notes.into_iter().flatten().collect()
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

fn barycentric_as_data(graph: &Graph, on_device: &ValueSet) -> Option<CodeOffset> {
    let is_weight = |value| matches!(graph.node(value), Node::Pure(Op::Interpolate { .. }));
    let data = graph.reach(graph.roots(), |value| on_device.contains(value) && !is_weight(value));
    let user = data.iter().find(|&value| match graph.node(value) {
        // These also carry what a register held before it was reused.
        Node::Phi(_) | Node::Pure(Op::Select(..) | Op::Interpolate { .. }) => false,
        node => {
            let mut reads = false;
            node.for_each_operand(|operand| {
                reads |= matches!(graph.node(operand), Node::Input(Input::Barycentric { .. }));
            });
            reads
        }
    });
    user.map(|value| graph.info(value).origin)
}

fn own_weights(graph: &Graph, on_device: &ValueSet) -> Option<CodeOffset> {
    let found = on_device.iter().find(|&value| {
        matches!(*graph.node(value), Node::Pure(Op::Interpolate { i, j, .. })
            if !is_moved_barycentric(graph, i, 0) || !is_moved_barycentric(graph, j, 1))
    });
    found.map(|value| graph.info(value).origin)
}

/// Returns whether the weight is that axis's barycentric, or that plus a term, as in interpolation at an offset.
fn is_moved_barycentric(graph: &Graph, weight: Value, wanted: u8) -> bool {
    let (mut work, mut seen) = (vec![weight], FxHashSet::default());
    while let Some(value) = work.pop() {
        match *graph.node(value) {
            Node::Input(Input::Barycentric { axis, .. }) if axis == wanted => return true,
            _ if !seen.insert(value) => {}
            Node::Pure(Op::Binary(Binary::FAdd, a, b) | Op::Select(_, a, b)) => work.extend([a, b]),
            Node::Pure(Op::Binary(Binary::FSub, a, _) | Op::Ternary(Ternary::FFma, _, _, a)) => work.push(a),
            Node::Phi(ref incoming) => work.extend(incoming.iter().map(|&(_, value)| value)),
            _ => {}
        }
    }
    false
}
