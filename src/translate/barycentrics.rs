//! Finds whether a pixel program needs true barycentrics. Most only pass them to `v_interp`, where the host's own
//! interpolation serves.

use rustc_hash::FxHashSet;

use super::graph::{Graph, Input, Node, ValueSet};
use crate::isa::micro::{Binary, Op, Ternary, Value};

pub fn are_needed(graph: &Graph, on_device: &ValueSet) -> bool {
    is_read_as_data(graph, on_device) || has_own_weights(graph, on_device)
}

fn is_read_as_data(graph: &Graph, on_device: &ValueSet) -> bool {
    let is_weight = |value| matches!(graph.node(value), Node::Pure(Op::Interpolate { .. }));
    let data = graph.reach(graph.roots(), |value| on_device.contains(value) && !is_weight(value));
    data.iter().any(|value| match graph.node(value) {
        // These also carry what a register held before it was reused.
        Node::Phi(_) | Node::Pure(Op::Select(..) | Op::Interpolate { .. }) => false,
        node => {
            let mut reads = false;
            node.for_each_operand(|operand| {
                reads |= matches!(graph.node(operand), Node::Input(Input::Barycentric { .. }));
            });
            reads
        }
    })
}

fn has_own_weights(graph: &Graph, on_device: &ValueSet) -> bool {
    on_device.iter().any(|value| {
        matches!(*graph.node(value), Node::Pure(Op::Interpolate { i, j, .. })
            if !is_moved_barycentric(graph, i, 0) || !is_moved_barycentric(graph, j, 1))
    })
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
