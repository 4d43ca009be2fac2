//! Finds the offsets that are surely multiples of 4. An access through any other pays for straddling two words.

use super::graph::{Graph, Node, ValueSet};
use crate::isa::micro::{Binary, Op, Value};

pub struct Alignment {
    maybe_partial: ValueSet,
}

impl Alignment {
    pub fn new(graph: &Graph) -> Self {
        let maybe_odd = graph.fixpoint(|node, odd| may_leave_remainder(graph, node, 1, odd, None));
        Self {
            maybe_partial: graph
                .fixpoint(|node, partial| may_leave_remainder(graph, node, 2, partial, Some(&maybe_odd))),
        }
    }

    pub fn is_whole_words(&self, offset: Value) -> bool {
        !self.maybe_partial.contains(offset)
    }
}

/// Returns whether any of the node's low `bits` may be set. `may` holds the operands for which that is so, and `halved`
/// those for which it is so of one bit fewer.
fn may_leave_remainder(graph: &Graph, node: &Node, bits: u32, may: &ValueSet, halved: Option<&ValueSet>) -> bool {
    match *node {
        Node::Undefined => false,
        Node::Pure(Op::Word(word)) => word.trailing_zeros() < bits,
        Node::Pure(Op::Binary(Binary::ShiftLeft, a, by)) => match graph.constant(by).map(|by| by & 31) {
            Some(by) if by >= bits => false,
            Some(1) => halved.unwrap_or(may).contains(a),
            _ => may.contains(a),
        },
        Node::Pure(Op::Binary(Binary::Mul | Binary::And, a, b)) => may.contains(a) && may.contains(b),
        Node::Pure(Op::Binary(Binary::Add | Binary::Sub | Binary::Or | Binary::Xor | Binary::MinUnsigned, a, b))
        | Node::Pure(Op::Select(_, a, b)) => may.contains(a) || may.contains(b),
        Node::FirstLane { value, .. } => may.contains(value),
        Node::Phi(ref incoming) => incoming.iter().any(|&(_, value)| may.contains(value)),
        _ => true,
    }
}
