//! Which blocks are in which loops.
//!
//! A loop's header is a block that a depth-first search meets again below itself. Inner loops are found first and
//! then stand as one block, so the work is close to linear however deep they nest.

use super::{BlockId, Program};

pub struct Loops {
    /// The reachable blocks, in the order in which the search left them.
    pub postorder: Vec<BlockId>,
    is_header: Vec<bool>,
    enclosing: Vec<Option<BlockId>>,
    depth: Vec<u32>,
    /// Some loop can be entered at a block that is not its header.
    pub irreducible: bool,
}

/// When the search entered a block, and how many it had entered when it left.
#[derive(Clone, Copy, Default)]
struct Visit {
    entered: u32,
    left: u32,
}

impl Loops {
    pub fn of(program: &Program) -> Self {
        Self::find(program.blocks.len(), |block| program.block(block).terminator.successors())
    }

    /// Finds the loops of any graph of `count` blocks whose entry is the first.
    pub fn find<I: Iterator<Item = BlockId>>(count: usize, successors: impl Fn(BlockId) -> I) -> Self {
        let (order, postorder, visits) = search(count, &successors);
        let is_below = |block: BlockId, top: BlockId| {
            (visits[top.index()].entered..visits[top.index()].left).contains(&visits[block.index()].entered)
        };
        let mut predecessors = vec![Vec::new(); count];
        order.iter().for_each(|&from| successors(from).for_each(|to| predecessors[to.index()].push(from)));
        let (is_header, enclosing, depth) = (vec![false; count], vec![None; count], vec![0; count]);
        let mut loops = Self { postorder, is_header, enclosing, depth, irreducible: false };
        let mut merged_into: Vec<BlockId> = (0..count as u32).map(BlockId).collect();
        for &header in order.iter().rev() {
            let mut pending = predecessors[header.index()].clone();
            pending.retain(|&latch| is_below(latch, header));
            loops.is_header[header.index()] = !pending.is_empty();
            while let Some(block) = pending.pop() {
                let block = outermost(&mut merged_into, block);
                if !is_below(block, header) {
                    loops.irreducible = true;
                } else if block != header {
                    loops.enclosing[block.index()] = Some(header);
                    merged_into[block.index()] = header;
                    pending.extend(&predecessors[block.index()]);
                }
            }
        }
        for &block in &order {
            let outer = loops.enclosing(block).map_or(0, |header| loops.depth[header.index()]);
            loops.depth[block.index()] = outer + u32::from(loops.is_header[block.index()]);
        }
        loops
    }

    pub fn is_header(&self, block: BlockId) -> bool {
        self.is_header[block.index()]
    }

    /// The header of the innermost loop around the block, leaving out any loop that the block itself heads.
    pub fn enclosing(&self, block: BlockId) -> Option<BlockId> {
        self.enclosing[block.index()]
    }

    /// How many loops the block is in.
    pub fn depth(&self, block: BlockId) -> u32 {
        self.depth[block.index()]
    }

    pub fn count(&self) -> usize {
        self.is_header.iter().filter(|&&is_header| is_header).count()
    }
}

fn outermost(merged_into: &mut [BlockId], mut block: BlockId) -> BlockId {
    while merged_into[block.index()] != block {
        let above = merged_into[merged_into[block.index()].index()];
        merged_into[block.index()] = above;
        block = above;
    }
    block
}

/// Searches depth first, and returns the reachable blocks in preorder and in postorder.
fn search<I: Iterator<Item = BlockId>>(
    count: usize,
    successors: impl Fn(BlockId) -> I,
) -> (Vec<BlockId>, Vec<BlockId>, Vec<Visit>) {
    let (mut order, mut postorder, mut visits) = (Vec::new(), Vec::new(), vec![Visit::default(); count]);
    let mut seen = vec![false; count];
    let mut stack = Vec::new();
    let mut next = (count > 0).then_some(BlockId::ENTRY);
    loop {
        if let Some(block) = next {
            seen[block.index()] = true;
            visits[block.index()].entered = order.len() as u32;
            order.push(block);
            stack.push((block, successors(block)));
        }
        let Some((block, successors)) = stack.last_mut() else { return (order, postorder, visits) };
        next = successors.find(|successor| !seen[successor.index()]);
        if next.is_none() {
            visits[block.index()].left = order.len() as u32;
            postorder.push(*block);
            stack.pop();
        }
    }
}
