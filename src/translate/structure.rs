//! Arranges blocks as nested `if`s and `loop`s, the only control flow that naga has.
//!
//! A block with one way in nests in the arm that leads to it. Any other follows its dominator, or the loop that it
//! leaves. Where control can fall to several blocks, a variable, `next`, says which, and each tests it.

use std::collections::BTreeSet;
use std::ops::Range;

use super::flow::{BlockExit, ByBlock, Flow, FlowBlock};

/// Arms nest no deeper than this; past it they follow each other and test `next`.
const MAX_NESTED_ARMS: u32 = 24;
pub const MAX_NESTED_LOOPS: usize = 24;

#[derive(Debug, PartialEq, Eq)]
pub enum Construct {
    Code(FlowBlock),
    /// An `if` on the condition that ends the block.
    Branch {
        block: FlowBlock,
        taken: Vec<Construct>,
        not_taken: Vec<Construct>,
    },
    /// Sets the target's phis, and `next` if anything tests for the target.
    Edge {
        from: FlowBlock,
        to: FlowBlock,
    },
    End,
    Loop(Vec<Construct>),
    Break,
    Continue,
    /// The body runs if `next` is one of the targets.
    When {
        targets: Vec<FlowBlock>,
        body: Vec<Construct>,
    },
    /// Every wave of the workgroup runs the body, but it has effects only in those whose `next` is this block.
    Lockstep {
        block: FlowBlock,
        body: Vec<Construct>,
    },
    /// The body repeats while `next` is one of these positions; in lockstep, while that is so in any wave.
    Repeat {
        positions: Range<u32>,
        body: Vec<Construct>,
    },
}

pub struct Structure {
    pub items: Vec<Construct>,
    /// The blocks that something compares `next` with.
    pub tested: ByBlock<bool>,
}

/// Structures reducible control flow.
pub fn nested(flow: &Flow, exits: &ByBlock<BlockExit>) -> Structure {
    let blocks = exits.0.len();
    let mut structurizer = Structurizer {
        flow,
        exits,
        after_block: ByBlock::filled(Vec::new(), blocks),
        after_loop: ByBlock::filled(Vec::new(), blocks),
        nests: ByBlock::filled(false, blocks),
        tested: ByBlock::filled(false, blocks),
    };
    flow.order[1..].iter().for_each(|&block| structurizer.place(block));
    let mut scope = NestingLevel::default();
    scope.queue.insert(0);
    scope.pending.insert(FlowBlock::ENTRY);
    structurizer.drain(&mut scope, LoopContext { header: None, depth: 0 }, &mut BTreeSet::new());
    Structure { items: scope.items, tested: structurizer.tested }
}

/// Structures any control flow. The blocks follow each other and each tests `next`, and a loop surrounds each range
/// that has a backward edge. With `lockstep`, all waves of a workgroup run every block, so a barrier is valid anywhere.
pub fn flat(flow: &Flow, exits: &ByBlock<BlockExit>, lockstep: bool) -> Structure {
    let mut ends: Vec<Option<u32>> = vec![None; flow.order.len()];
    for (start, &block) in flow.order.iter().enumerate().rev() {
        // A loop's range grows to include any range that starts inside it.
        let mut end = flow.latches(block).map(|latch| flow.position[latch] + 1).max();
        let mut inner = start + 1;
        while let Some(end) = end.as_mut().filter(|end| inner < **end as usize) {
            *end = (*end).max(ends[inner].unwrap_or(0));
            inner = ends[inner].map_or(inner + 1, |end| end as usize);
        }
        ends[start] = end;
    }
    let mut open: Vec<(Range<u32>, Vec<Construct>)> = Vec::new();
    let mut items = Vec::new();
    for (&block, position) in flow.order.iter().zip(0..) {
        if let Some(end) = ends[position as usize].filter(|_| open.len() < MAX_NESTED_LOOPS) {
            open.push((position..end, std::mem::take(&mut items)));
        }
        let edge = |to| Construct::Edge { from: block, to };
        let exit = match exits[block] {
            BlockExit::End => Construct::End,
            BlockExit::Jump(to) => edge(to),
            BlockExit::Branch { taken, not_taken } => {
                Construct::Branch { block, taken: vec![edge(taken)], not_taken: vec![edge(not_taken)] }
            }
        };
        let body = vec![Construct::Code(block), exit];
        items.push(if lockstep {
            Construct::Lockstep { block, body }
        } else {
            Construct::When { targets: vec![block], body }
        });
        while let Some((positions, outer)) = open.pop_if(|(positions, _)| positions.end == position + 1) {
            let body = std::mem::replace(&mut items, outer);
            items.push(Construct::Repeat { positions, body });
        }
    }
    Structure { items, tested: ByBlock::filled(true, exits.0.len()) }
}

#[derive(Default)]
struct NestingLevel {
    items: Vec<Construct>,
    /// The positions of the blocks still to be written in this scope.
    queue: BTreeSet<u32>,
    /// Control may be heading for any of these blocks at the end of `items`.
    pending: BTreeSet<FlowBlock>,
}

#[derive(Clone, Copy)]
struct LoopContext {
    header: Option<FlowBlock>,
    depth: u32,
}

struct Structurizer<'a> {
    flow: &'a Flow,
    exits: &'a ByBlock<BlockExit>,
    after_block: ByBlock<Vec<FlowBlock>>,
    after_loop: ByBlock<Vec<FlowBlock>>,
    nests: ByBlock<bool>,
    tested: ByBlock<bool>,
}

impl Structurizer<'_> {
    fn is_in_loop(&self, block: FlowBlock, header: Option<FlowBlock>) -> bool {
        header.is_none_or(|header| self.flow.loops_around(block).any(|around| around == header))
    }

    fn place(&mut self, block: FlowBlock) {
        let (flow, above) = (self.flow, self.flow.dominator[block]);
        match flow.loops_around(above).take_while(|&header| !self.is_in_loop(block, Some(header))).last() {
            Some(left) => self.after_loop[left].push(block),
            None if flow.predecessors[block].len() - flow.latches(block).count() == 1 => self.nests[block] = true,
            None => self.after_block[above].push(block),
        }
    }

    /// Emits the blocks in the scope's queue. `break_targets` collects the blocks that a `break` of the current loop
    /// leads to.
    fn drain(&mut self, scope: &mut NestingLevel, context: LoopContext, break_targets: &mut BTreeSet<FlowBlock>) {
        while let Some(position) = scope.queue.pop_first() {
            let block = self.flow.order[position as usize];
            scope.pending.remove(&block);
            if scope.pending.is_empty() {
                self.block(block, scope, context, break_targets);
                continue;
            }
            self.test(&[block], &scope.pending);
            let before = std::mem::take(&mut scope.items);
            self.block(block, scope, context, break_targets);
            let body = std::mem::replace(&mut scope.items, before);
            scope.items.push(Construct::When { targets: vec![block], body });
        }
    }

    /// `next` must be set on the way to any of these, or it could be left over from an earlier edge.
    fn test(&mut self, targets: &[FlowBlock], others: &BTreeSet<FlowBlock>) {
        targets.iter().chain(others).for_each(|&block| self.tested[block] = true);
    }

    fn block(
        &mut self,
        block: FlowBlock,
        scope: &mut NestingLevel,
        context: LoopContext,
        break_targets: &mut BTreeSet<FlowBlock>,
    ) {
        if !self.flow.is_header(block) {
            return self.code(block, scope, context, break_targets);
        }
        let (mut body, mut leaving) = (NestingLevel::default(), BTreeSet::new());
        let inside = LoopContext { header: Some(block), depth: context.depth + 1 };
        self.code(block, &mut body, inside, &mut leaving);
        self.drain(&mut body, inside, &mut leaving);
        scope.items.push(Construct::Loop(body.items));
        scope.queue.extend(self.after_loop[block].iter().map(|&after| self.flow.position[after]));

        let further: Vec<_> = leaving.iter().copied().filter(|&to| !self.is_in_loop(to, context.header)).collect();
        let again: Vec<_> = leaving.iter().copied().filter(|&to| Some(to) == context.header).collect();
        break_targets.extend(&further);
        for (targets, jump) in [(further, Construct::Break), (again, Construct::Continue)] {
            if targets.is_empty() {
                continue;
            }
            leaving.retain(|to| !targets.contains(to));
            if leaving.is_empty() {
                scope.items.push(jump);
            } else {
                self.test(&targets, &leaving);
                scope.items.push(Construct::When { targets, body: vec![jump] });
            }
        }
        scope.pending.extend(leaving);
    }

    fn code(
        &mut self,
        block: FlowBlock,
        scope: &mut NestingLevel,
        context: LoopContext,
        break_targets: &mut BTreeSet<FlowBlock>,
    ) {
        scope.items.push(Construct::Code(block));
        scope.queue.extend(self.after_block[block].iter().map(|&after| self.flow.position[after]));
        let (taken, not_taken) = match self.exits[block] {
            BlockExit::End => return scope.items.push(Construct::End),
            BlockExit::Jump(to) => return self.edge(block, to, scope, context, break_targets),
            BlockExit::Branch { taken, not_taken } => (taken, not_taken),
        };
        let weight = |to: FlowBlock| match self.nests[to] && self.flow.dominator[to] == block {
            true => self.flow.dominated_count(to),
            false => usize::from(self.is_in_loop(to, context.header) && Some(to) != context.header),
        };
        let taken_first = weight(taken) <= weight(not_taken);
        let (smaller, larger) = if taken_first { (taken, not_taken) } else { (not_taken, taken) };
        let (smaller, falls_through) = self.arm(block, smaller, scope, context, break_targets);
        // If the first arm never falls through, the other needs no `else`.
        let nested = if falls_through { self.arm(block, larger, scope, context, break_targets).0 } else { Vec::new() };
        let (taken, not_taken) = if taken_first { (smaller, nested) } else { (nested, smaller) };
        scope.items.push(Construct::Branch { block, taken, not_taken });
        if !falls_through {
            self.edge(block, larger, scope, context, break_targets);
        }
    }

    /// An arm's items, and whether control can reach their end.
    fn arm(
        &mut self,
        from: FlowBlock,
        to: FlowBlock,
        outer: &mut NestingLevel,
        context: LoopContext,
        break_targets: &mut BTreeSet<FlowBlock>,
    ) -> (Vec<Construct>, bool) {
        let mut arm = NestingLevel::default();
        self.edge(from, to, &mut arm, context, break_targets);
        if context.depth < MAX_NESTED_ARMS {
            self.drain(&mut arm, LoopContext { depth: context.depth + 1, ..context }, break_targets);
        }
        let falls_through = !arm.pending.is_empty();
        outer.queue.append(&mut arm.queue);
        outer.pending.extend(arm.pending);
        (arm.items, falls_through)
    }

    fn edge(
        &mut self,
        from: FlowBlock,
        to: FlowBlock,
        scope: &mut NestingLevel,
        context: LoopContext,
        break_targets: &mut BTreeSet<FlowBlock>,
    ) {
        scope.items.push(Construct::Edge { from, to });
        if Some(to) == context.header {
            scope.items.push(Construct::Continue);
        } else if self.is_in_loop(to, context.header) {
            scope.pending.insert(to);
            scope.queue.extend(self.nests[to].then(|| self.flow.position[to]));
        } else {
            break_targets.insert(to);
            scope.items.push(Construct::Break);
        }
    }
}
