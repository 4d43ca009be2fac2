//! Finds where a program uses a fact about its whole wave, which a lane that runs alone would get wrong.
//!
//! A wave runs a block if any lane needs it, and a loop until its last lane is done. So a scalar that is written
//! there has the wave's value afterwards, also in the lanes that had no work there. This follows such scalars, and
//! lane masks, through the scalar registers to their uses.
//!
//! [`super::cross_lane`] looks at values alone, and so cannot see what a branch skipped. It also needs real ballots in
//! the graph, which a vertex or pixel program's does not have.

use std::cell::LazyCell;

use super::flow::{BlockExit, ByBlock, FlowBlock};
use super::graph::{Graph, Input, Node, ValueSet};
use super::lower::LoweredProgram;
use crate::isa::Sgpr;
use crate::isa::micro::{Binary, Op, Unary, Value};
use crate::refusal::CodeOffset;

/// The scalar registers, then SCC.
const SCALARS: usize = Sgpr::COUNT + 1;
const SCC: usize = Sgpr::COUNT;

/// A set of flags that say what a value may be computed from.
type Taint = u8;
/// The value comes from a scalar that was written in divergent control flow.
const DIVERGENT: Taint = 1;
const MASK: Taint = 2;
/// The value says whether a mask is empty.
const VOTE: Taint = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    DivergentScalar,
    MaskAsNumber,
    Vote,
    FirstLane,
}

impl Use {
    /// Describes the use, as a clause whose subject is the program.
    pub const fn clause(self) -> &'static str {
        match self {
            Self::DivergentScalar => "reads a scalar that was written where only some lanes had work",
            Self::MaskAsNumber => "uses a lane mask as a number",
            Self::Vote => "uses a vote of its lanes",
            Self::FirstLane => "reads its first active lane",
        }
    }
}

/// Returns the first use that `matters` accepts.
pub fn find(
    lowered: &LoweredProgram,
    graph: &Graph,
    matters: impl Fn(Use) -> bool,
) -> Option<(CodeOffset, &'static str)> {
    let find_varying = || {
        graph.fixpoint(|node, varying| {
            let mut varies = differs_by_lane(node);
            node.for_each_operand(|operand| varies |= varying.contains(operand));
            varies
        })
    };
    let find_live = || graph.live();
    let search = TaintSearch { lowered, graph, varying: LazyCell::new(&find_varying), live: LazyCell::new(&find_live) };
    let (flow, skipped) = (&lowered.flow, search.divergent_scalars());
    let mut entering = ByBlock::filled([0; SCALARS], lowered.exits.0.len());
    let mut stale = ByBlock::filled(true, lowered.exits.0.len());
    while flow.order.iter().any(|&block| stale[block]) {
        for &block in &flow.order {
            if !std::mem::take(&mut stale[block]) {
                continue;
            }
            let mut state = std::array::from_fn(|n| entering[block][n] | if skipped[block][n] { DIVERGENT } else { 0 });
            if let Some((offset, found)) = search.run(block, &mut state, &matters) {
                return Some((offset, found.clause()));
            }
            for target in graph.exits[block].targets() {
                let joined = std::array::from_fn(|n| entering[target][n] | state[n]);
                stale[target] |= std::mem::replace(&mut entering[target], joined) != joined;
            }
        }
    }
    None
}

fn differs_by_lane(node: &Node) -> bool {
    use Input::*;
    matches!(
        node,
        Node::Pure(Op::Lane | Op::Interpolate { .. } | Op::Parameter { .. })
            | Node::Input(ThreadId(_) | VertexIndex(_) | Barycentric { .. } | Position(_) | FrontFacing)
    )
}

fn written_scalar(op: &Op) -> Option<usize> {
    match *op {
        Op::WriteScalar(register, _) => Some(register.index()),
        Op::WriteScc(_) => Some(SCC),
        _ => None,
    }
}

struct TaintSearch<'a> {
    lowered: &'a LoweredProgram,
    graph: &'a Graph,
    /// Most programs need neither.
    varying: LazyCell<ValueSet, &'a dyn Fn() -> ValueSet>,
    live: LazyCell<ValueSet, &'a dyn Fn() -> ValueSet>,
}

impl TaintSearch<'_> {
    /// Whether some lanes would take the block's branch and others would not, if each ran alone.
    fn diverges(&self, block: FlowBlock) -> bool {
        matches!(self.graph.exits[block], BlockExit::Branch { .. })
            && self.varying.contains(self.graph.conditions[block])
    }

    /// Finds, for each block, the scalars whose write a single lane may have branched around.
    fn divergent_scalars(&self) -> ByBlock<[bool; SCALARS]> {
        let (flow, blocks) = (&self.lowered.flow, self.lowered.exits.0.len());
        let mut skipped = ByBlock::filled([false; SCALARS], blocks);
        if !flow.order.iter().any(|&block| self.diverges(block)) {
            return skipped;
        }
        let mut in_loop = skipped.clone();
        // The position of the latest block, up to each one's end, that may have written the scalar.
        let mut latest = ByBlock::filled([0; SCALARS], blocks);
        for &block in &flow.order {
            let earlier =
                || flow.predecessors[block].iter().filter(|&&from| flow.position[from] < flow.position[block]);
            let mut writes = earlier().fold([0; SCALARS], |writes: [u32; SCALARS], &from| {
                std::array::from_fn(|n| writes[n].max(latest[from][n]))
            });
            let forks = earlier().chain([&flow.dominator[block]]).filter(|&&fork| self.diverges(fork));
            if let Some(fork) = forks.map(|&fork| flow.position[fork]).min() {
                skipped[block] = writes.map(|position| position > fork);
            }
            for scalar in self.lowered.ops_of(block).filter_map(written_scalar) {
                writes[scalar] = flow.position[block];
                flow.loops_around(block).for_each(|header| in_loop[header][scalar] = true);
            }
            latest[block] = writes;
        }
        for &block in flow.order.iter().filter(|&&block| self.diverges(block)) {
            for target in self.graph.exits[block].targets() {
                let is_exited = |&header: &FlowBlock| flow.loops_around(target).all(|other| other != header);
                if let Some(header) = flow.loops_around(block).filter(is_exited).last() {
                    skipped[target] = std::array::from_fn(|n| skipped[target][n] || in_loop[header][n]);
                }
            }
        }
        skipped
    }

    fn run(
        &self,
        block: FlowBlock,
        state: &mut [Taint; SCALARS],
        matters: impl Fn(Use) -> bool,
    ) -> Option<(CodeOffset, Use)> {
        let mut taints = Vec::new();
        for instruction in &self.lowered.instructions[self.lowered.blocks[block].clone()] {
            taints.clear();
            let ops = &self.lowered.body.ops()[instruction.ops.clone()];
            for (op, position) in ops.iter().zip(instruction.ops.clone()) {
                let taint_of = |value: Value| taints[value.index() - instruction.ops.start];
                let (taint, found) = self.step(op, self.graph.lifted[position], state, taint_of);
                // A branch on EXEC only skips idle code, but one on VCC decides for the whole wave.
                let branches_on_vcc = matches!(op, Op::Branch(_)) && ops.contains(&Op::ReadScalar(Sgpr::VCC_LO));
                let found = found.or_else(|| (branches_on_vcc && self.diverges(block)).then_some(Use::Vote));
                if let Some(found) = found.filter(|&found| matters(found)) {
                    return Some((instruction.offset, found));
                }
                taints.push(taint);
            }
        }
        None
    }

    /// Returns the taint of an operation's result, which is `value` in the graph, and any wave-wide use that it makes.
    fn step(
        &self,
        op: &Op,
        value: Value,
        state: &mut [Taint; SCALARS],
        taint_of: impl Fn(Value) -> Taint,
    ) -> (Taint, Option<Use>) {
        // A draw-uniform value is the same on every path that a lane can take.
        let read = |taint| if self.graph.is_draw_uniform(value) { taint & !DIVERGENT } else { taint };
        let lifted = |operand: Value| self.graph.lifted[operand.index()];
        let taint = match *op {
            Op::ReadScalar(Sgpr::EXEC_LO | Sgpr::EXEC_HI) => MASK,
            Op::Ballot(condition, _) if taint_of(condition) & DIVERGENT == 0 => MASK,
            Op::ReadScalar(register) => read(state[register.index()]),
            Op::ReadScc => read(state[SCC]),
            Op::WriteScalar(_, written) | Op::WriteScc(written) => {
                written_scalar(op).into_iter().for_each(|scalar| state[scalar] = taint_of(written));
                0
            }
            // Selecting lanes by a mask and spilling a mask are both right for a single lane.
            Op::LaneBit(..) | Op::WriteLane { .. } => 0,
            Op::Unary(Unary::Not, a) => taint_of(a),
            Op::Binary(Binary::And | Binary::Or | Binary::Xor, a, b) => taint_of(a) | taint_of(b),
            Op::Binary(Binary::Equal, a, b) if (taint_of(a) | taint_of(b)) & MASK != 0 => VOTE,
            Op::Select(on, ..) if taint_of(on) & VOTE != 0 && self.varying.contains(lifted(on)) => {
                return (0, Some(Use::Vote));
            }
            Op::Select(on, a, b) => taint_of(on) & DIVERGENT | taint_of(a) | taint_of(b),
            // This is not a use yet, because compilers often leave the result unread in SCC.
            Op::Binary(Binary::Equal, a, b) => (taint_of(a) | taint_of(b)) & DIVERGENT,
            Op::FirstLane(a) if self.varying.contains(lifted(a)) && !self.graph.waterfalls.contains(&value) => {
                return (0, Some(Use::FirstLane));
            }
            _ => {
                let mut used = 0;
                op.for_each_operand(|operand| used |= taint_of(operand));
                if used & (MASK | DIVERGENT) == 0 {
                    return (0, None);
                }
                let found = [(MASK, Use::MaskAsNumber), (DIVERGENT, Use::DivergentScalar)];
                // An operation with no result, such as a store, is never dead.
                let counts = value == Graph::UNDEFINED || used & MASK != 0 || self.live.contains(value);
                return (0, found.into_iter().find(|&(taint, _)| counts && used & taint != 0).map(|(_, found)| found));
            }
        };
        (taint, None)
    }
}
