//! Decides whether a compute program has cross-lane operations that need wave form. It reads the graph that was lifted
//! with [`super::lift::LaneModel::Shared`], in which ballots and shuffles are real.
//!
//! A program has none if its masks only select lanes and skip code that no lane runs, and if every value that it reads
//! from another lane is uniform or feeds a waterfall loop.

use smallvec::SmallVec;

use super::flow::Flow;
use super::graph::{Graph, Input, Node, ValueSet};
use crate::isa::micro::{Binary, MemoryOperand, Op, Unary, Value};
use crate::refusal::CodeOffset;

/// Returns the first cross-lane operation, and a clause that says what it does.
pub fn find(graph: &Graph, flow: &Flow) -> Option<(CodeOffset, &'static str)> {
    let search = CrossLaneSearch::new(graph, flow);
    let reason_in = search.live.iter().find_map(|value| Some((value, search.reason_in(value)?)));
    let in_branch = || {
        let vote = graph.conditions.0.iter().copied().find(|&condition| search.is_real_vote(condition))?;
        Some((vote, "branches on a vote of its lanes"))
    };
    reason_in.or_else(in_branch).map(|(value, how)| (graph.info(value).origin, how))
}

struct CrossLaneSearch<'a> {
    graph: &'a Graph,
    live: ValueSet,
    /// These values differ between lanes, or are ballots of a condition that does.
    varying: ValueSet,
    /// These values are computed from a ballot.
    masks: ValueSet,
    /// These values are words that are not from a ballot, and may be neither 0 nor all ones.
    not_masks: ValueSet,
    /// These values are written to EXEC, or are bitwise operands of one that is.
    feeds_exec: ValueSet,
    /// The `v_readfirstlane`s whose result a loop compares with their own operand.
    waterfalls: ValueSet,
}

impl<'a> CrossLaneSearch<'a> {
    fn new(graph: &'a Graph, flow: &Flow) -> Self {
        let live = graph.live();
        let masks = graph
            .fixpoint(|node, masks| matches!(node, Node::Pure(Op::Ballot(..))) || any_bitwise_operand(node, masks));
        let not_masks = graph.fixpoint(|node, not_masks| match node {
            Node::Pure(Op::Word(0 | u32::MAX) | Op::Ballot(..)) | Node::Undefined => false,
            _ => bitwise_operands(node).is_none() || any_bitwise_operand(node, not_masks),
        });
        let varying = graph.fixpoint(|node, varying| varies(node) || any_operand(node, varying));
        let feeds_exec =
            graph.reach(graph.exec_words.iter().copied(), |value| bitwise_operands(graph.node(value)).is_some());
        let mut waterfalls = ValueSet::none(graph);
        for value in live.iter().filter(|&value| flow.may_repeat(graph.info(value).block)) {
            if let Node::Pure(Op::Binary(Binary::Equal, a, b)) = *graph.node(value) {
                for (first, other) in [(a, b), (b, a)] {
                    if matches!(*graph.node(first), Node::FirstLane { value, .. } if value == other) {
                        waterfalls.insert(first);
                    }
                }
            }
        }
        Self { graph, live, varying, masks, not_masks, feeds_exec, waterfalls }
    }

    fn reason_in(&self, value: Value) -> Option<&'static str> {
        let node = self.graph.node(value);
        match *node {
            Node::Pure(Op::Shuffle { value: read, .. }) if self.varying.contains(read) => Some("reads another lane"),
            Node::FirstLane { value: read, .. } => (self.varying.contains(read) && !self.waterfalls.contains(value))
                .then_some("reads its first active lane"),
            Node::Pure(Op::LaneBit(low, high)) => {
                (self.not_masks.contains(low) || self.not_masks.contains(high)).then_some("picks lanes by number")
            }
            // A test against zero makes a vote, which is judged where it is used.
            Node::Pure(
                Op::Binary(Binary::Equal, _, Graph::ZERO) | Op::Binary(Binary::LessUnsigned, Graph::ZERO, _),
            ) => None,
            Node::Pure(Op::Unary(Unary::Not, _)) => None,
            _ if self.uses_vote(node) => Some("uses a vote of its lanes"),
            _ => (bitwise_operands(node).is_none() && any_operand(node, &self.masks))
                .then_some("uses a lane mask as a number"),
        }
    }

    /// The mask that `value` tests against zero, if its lanes may disagree.
    fn vote(&self, mut value: Value) -> Option<Value> {
        if let Node::Pure(Op::Unary(Unary::Not, inner)) = *self.graph.node(value) {
            value = inner;
        }
        match *self.graph.node(value) {
            Node::Pure(
                Op::Binary(Binary::Equal, mask, Graph::ZERO) | Op::Binary(Binary::LessUnsigned, Graph::ZERO, mask),
            ) => (self.masks.contains(mask) && self.varying.contains(mask)).then_some(mask),
            _ => None,
        }
    }

    /// A test of a mask that is also written to EXEC only skips idle code, so it does not count as a vote.
    fn is_real_vote(&self, value: Value) -> bool {
        self.vote(value).is_some_and(|mask| match *self.graph.node(mask) {
            _ if self.feeds_exec.contains(mask) => false,
            // A wave64 mask is tested as the OR of its halves.
            Node::Pure(Op::Binary(Binary::Or, low, high)) => {
                !(self.feeds_exec.contains(low) && self.feeds_exec.contains(high))
            }
            _ => true,
        })
    }

    fn uses_vote(&self, node: &Node) -> bool {
        // Where two arms meet, the lifter selects on the branch's condition. That select is no further use of it.
        let is_branch =
            |value| self.graph.conditions.0.iter().any(|&condition| self.vote(condition) == self.vote(value));
        let mut uses = false;
        node.for_each_operand(|value| {
            uses |= self.vote(value).is_some() && (self.is_real_vote(value) || !is_branch(value))
        });
        uses
    }
}

fn varies(node: &Node) -> bool {
    match node {
        Node::Pure(Op::Lane) | Node::Input(Input::ThreadId(_)) => true,
        Node::Ordered { op, .. } => {
            matches!(op, Op::Atomic { .. } | Op::Image(_) | Op::Load { place: MemoryOperand::Scratch(_), .. })
        }
        _ => false,
    }
}

/// Returns the operands of a bitwise operation, a select or a phi, and None for any other node.
fn bitwise_operands(node: &Node) -> Option<SmallVec<[Value; 2]>> {
    match *node {
        Node::Pure(Op::Unary(Unary::Not, a)) => Some(SmallVec::from_buf_and_len([a; 2], 1)),
        Node::Pure(Op::Binary(Binary::And | Binary::Or | Binary::Xor, a, b) | Op::Select(_, a, b)) => {
            Some(SmallVec::from_buf([a, b]))
        }
        Node::Phi(ref incoming) => Some(incoming.iter().map(|&(_, value)| value).collect()),
        _ => None,
    }
}

fn any_bitwise_operand(node: &Node, set: &ValueSet) -> bool {
    bitwise_operands(node).is_some_and(|words| words.iter().any(|&word| set.contains(word)))
}

fn any_operand(node: &Node, set: &ValueSet) -> bool {
    let mut any = false;
    node.for_each_operand(|operand| any |= set.contains(operand));
    any
}
