//! The shape of a control-flow graph: its order, dominators and loops. Nothing here recurses.

use std::ops::{Index, IndexMut, Range};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FlowBlock(pub u32);

impl FlowBlock {
    /// Holds no instruction, so that no branch leads to it.
    pub const ENTRY: Self = Self(0);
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
    /// The numbers of the blocks that each dominates, in a preorder of the dominator tree.
    subtree: ByBlock<Range<u32>>,
    /// The header of the innermost loop around each block. A header is in its own loop.
    pub innermost: ByBlock<Option<FlowBlock>>,
    /// For a header, the header of the loop around its own.
    pub outer: ByBlock<Option<FlowBlock>>,
    /// Some cycle has two entries. The loops above are then not filled in.
    pub irreducible: bool,
    /// The last block that dominates every end of the program.
    last_certain: FlowBlock,
}

impl Flow {
    pub fn new(exits: &ByBlock<BlockExit>) -> Self {
        let blocks = exits.0.len();
        let mut flow = Self {
            order: reverse_postorder(exits),
            position: ByBlock::filled(u32::MAX, blocks),
            predecessors: ByBlock::filled(Vec::new(), blocks),
            dominator: ByBlock::filled(FlowBlock::ENTRY, blocks),
            subtree: ByBlock::filled(0..0, blocks),
            innermost: ByBlock::filled(None, blocks),
            outer: ByBlock::filled(None, blocks),
            irreducible: false,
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
        let enters_sideways = |&block: &FlowBlock| flow.latches(block).any(|latch| !flow.dominates(block, latch));
        flow.irreducible = flow.order.iter().any(enters_sideways);
        if !flow.irreducible {
            flow.find_loops();
        }
        flow
    }

    pub fn dominates(&self, above: FlowBlock, below: FlowBlock) -> bool {
        self.subtree[above].contains(&self.subtree[below].start)
    }

    pub fn may_repeat(&self, block: FlowBlock) -> bool {
        self.irreducible || self.innermost[block].is_some()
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
        std::iter::successors(self.innermost[block], |&header| self.outer[header])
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

    /// Inner loops come first, so an outer one steps over each through its header.
    fn find_loops(&mut self) {
        for index in (0..self.order.len()).rev() {
            let header = self.order[index];
            let mut work: Vec<FlowBlock> = self.latches(header).collect();
            if !work.is_empty() {
                self.innermost[header] = Some(header);
            }
            while let Some(block) = work.pop() {
                match self.loops_around(block).last() {
                    Some(outermost) if outermost == header => {}
                    Some(inner) => {
                        self.outer[inner] = Some(header);
                        work.extend(&self.predecessors[inner]);
                    }
                    None => {
                        self.innermost[block] = Some(header);
                        work.extend(&self.predecessors[block]);
                    }
                }
            }
        }
    }
}

fn reverse_postorder(exits: &ByBlock<BlockExit>) -> Vec<FlowBlock> {
    let mut seen = ByBlock::filled(false, exits.0.len());
    let mut order = Vec::new();
    let mut path = vec![(FlowBlock::ENTRY, exits[FlowBlock::ENTRY].targets())];
    while let Some((block, targets)) = path.last_mut() {
        match targets.find(|&target| !seen[target]) {
            Some(target) => {
                seen[target] = true;
                path.push((target, exits[target].targets()));
            }
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
