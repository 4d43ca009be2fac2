//! The block order, dominators and loops of a control-flow graph. Nothing here recurses.

use std::ops::{Index, IndexMut, Range};

use crate::analysis::{BlockId, Loops};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FlowBlock(pub u32);

impl FlowBlock {
    /// The entry block has no instructions, so it is never a branch target.
    pub const ENTRY: Self = Self(0);
}

/// A block has the name that it has in the program's listing. The tests of a jump's targets come after those.
impl std::fmt::Display for FlowBlock {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0.checked_sub(1) {
            Some(number) => BlockId(number).fmt(f),
            None => f.write_str("entry"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct ByBlock<T>(pub Vec<T>);

impl<T: Clone> ByBlock<T> {
    pub fn filled(value: T, blocks: usize) -> Self {
        Self(vec![value; blocks])
    }
}

impl<T> Index<FlowBlock> for ByBlock<T> {
    type Output = T;

    fn index(&self, block: FlowBlock) -> &T {
        &self.0[block.0 as usize]
    }
}

impl<T> IndexMut<FlowBlock> for ByBlock<T> {
    fn index_mut(&mut self, block: FlowBlock) -> &mut T {
        &mut self.0[block.0 as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockExit {
    End,
    Jump(FlowBlock),
    Branch { taken: FlowBlock, not_taken: FlowBlock },
}

impl BlockExit {
    /// The later block comes first.
    pub fn targets(self) -> impl Iterator<Item = FlowBlock> {
        let targets = match self {
            Self::End => [None, None],
            Self::Jump(target) => [Some(target), None],
            Self::Branch { taken, not_taken } => [Some(taken.max(not_taken)), Some(taken.min(not_taken))],
        };
        targets.into_iter().flatten()
    }
}

pub struct Flow {
    /// The reachable blocks in reverse postorder, which keeps to address order where it can.
    pub order: Vec<FlowBlock>,
    pub position: ByBlock<u32>,
    pub predecessors: ByBlock<Vec<FlowBlock>>,
    pub dominator: ByBlock<FlowBlock>,
    /// Each block dominates the blocks whose preorder numbers in the dominator tree lie in this range.
    subtree: ByBlock<Range<u32>>,
    loops: Loops,
    /// Some cycle has two entries. No block then counts as being in a loop.
    pub irreducible: bool,
    /// The last block that dominates every end of the program.
    last_certain: FlowBlock,
}

impl Flow {
    pub fn new(exits: &ByBlock<BlockExit>) -> Self {
        let blocks = exits.0.len();
        let loops = Loops::find(blocks, |block| exits[FlowBlock(block.0)].targets().map(|target| BlockId(target.0)));
        let mut flow = Self {
            order: loops.postorder.iter().rev().map(|block| FlowBlock(block.0)).collect(),
            position: ByBlock::filled(u32::MAX, blocks),
            predecessors: ByBlock::filled(Vec::new(), blocks),
            dominator: ByBlock::filled(FlowBlock::ENTRY, blocks),
            subtree: ByBlock::filled(0..0, blocks),
            irreducible: loops.irreducible,
            loops,
            last_certain: FlowBlock::ENTRY,
        };
        for (position, &block) in flow.order.iter().enumerate() {
            flow.position[block] = position as u32;
            exits[block].targets().for_each(|target| flow.predecessors[target].push(block));
        }
        flow.find_dominators();
        flow.number_subtrees();
        let ends = flow.order.iter().copied().filter(|&block| exits[block] == BlockExit::End);
        flow.last_certain = ends.reduce(|a, b| flow.meet(a, b)).unwrap_or(FlowBlock::ENTRY);
        flow
    }

    pub fn dominates(&self, above: FlowBlock, below: FlowBlock) -> bool {
        self.subtree[above].contains(&self.subtree[below].start)
    }

    pub fn may_repeat(&self, block: FlowBlock) -> bool {
        self.irreducible || self.loops_around(block).next().is_some()
    }

    pub fn always_runs(&self, block: FlowBlock) -> bool {
        self.dominates(block, self.last_certain)
    }

    pub fn dominated_count(&self, block: FlowBlock) -> usize {
        self.subtree[block].len()
    }

    /// The predecessors that branch backwards to `block`.
    pub fn latches(&self, block: FlowBlock) -> impl Iterator<Item = FlowBlock> {
        self.predecessors[block].iter().copied().filter(move |&from| self.position[from] >= self.position[block])
    }

    pub fn is_header(&self, block: FlowBlock) -> bool {
        self.latches(block).next().is_some()
    }

    /// The headers of the loops around `block`, innermost first.
    pub fn loops_around(&self, block: FlowBlock) -> impl Iterator<Item = FlowBlock> {
        let outwards = std::iter::successors(Some(BlockId(block.0)), |&inner| self.loops.enclosing(inner));
        outwards.filter(|&block| !self.irreducible && self.loops.is_header(block)).map(|header| FlowBlock(header.0))
    }

    /// The iterative method of Cooper, Harvey and Kennedy.
    fn find_dominators(&mut self) {
        for round in 0.. {
            let mut changed = false;
            for index in 1..self.order.len() {
                let block = self.order[index];
                let known = |from: &FlowBlock| round > 0 || self.position[*from] < index as u32;
                let above = self.predecessors[block].iter().copied().filter(known).reduce(|a, b| self.meet(a, b));
                let above = above.unwrap_or(FlowBlock::ENTRY);
                changed |= std::mem::replace(&mut self.dominator[block], above) != above;
            }
            if round > 0 && !changed {
                break;
            }
        }
    }

    fn meet(&self, mut a: FlowBlock, mut b: FlowBlock) -> FlowBlock {
        while a != b {
            if self.position[a] > self.position[b] {
                a = self.dominator[a];
            } else {
                b = self.dominator[b];
            }
        }
        a
    }

    fn number_subtrees(&mut self) {
        let mut size = ByBlock::filled(1, self.position.0.len());
        for &block in self.order[1..].iter().rev() {
            size[self.dominator[block]] += size[block];
        }
        let mut free = ByBlock::filled(1, size.0.len());
        self.subtree[FlowBlock::ENTRY] = 0..size[FlowBlock::ENTRY];
        for &block in &self.order[1..] {
            let start = free[self.dominator[block]];
            free[self.dominator[block]] += size[block];
            free[block] = start + 1;
            self.subtree[block] = start..start + size[block];
        }
    }
}
