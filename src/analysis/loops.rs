//! Which blocks are in which loops.
//!
//! A loop's header is a block that a depth-first search meets again below itself. Inner loops are found first and
//! then stand as one block, so the work is close to linear however deep they nest.

use super::{BlockId, Program};

pub struct Loops {
    is_header: Vec<bool>,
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
        let count = program.blocks.len();
        let (order, visits) = search(program);
        let is_below = |block: BlockId, top: BlockId| {
            (visits[top.index()].entered..visits[top.index()].left).contains(&visits[block.index()].entered)
        };
        let mut loops = Self { is_header: vec![false; count], depth: vec![0; count], irreducible: false };
        let mut enclosing: Vec<Option<BlockId>> = vec![None; count];
        let mut merged_into: Vec<BlockId> = program.block_ids().collect();
        for &header in order.iter().rev() {
            let mut pending = program.block(header).predecessors.to_vec();
            pending.retain(|&latch| is_below(latch, header));
            loops.is_header[header.index()] = !pending.is_empty();
            while let Some(block) = pending.pop() {
                let block = outermost(&mut merged_into, block);
                if !is_below(block, header) {
                    loops.irreducible = true;
                } else if block != header {
                    enclosing[block.index()] = Some(header);
                    merged_into[block.index()] = header;
                    pending.extend(&program.block(block).predecessors);
                }
            }
        }
        for &block in &order {
            let outer = enclosing[block.index()].map_or(0, |header| loops.depth[header.index()]);
            loops.depth[block.index()] = outer + u32::from(loops.is_header[block.index()]);
        }
        loops
    }

    pub fn is_header(&self, block: BlockId) -> bool {
        self.is_header[block.index()]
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

/// The reachable blocks in the order that a depth-first search enters them.
fn search(program: &Program) -> (Vec<BlockId>, Vec<Visit>) {
    let (mut order, mut visits) = (Vec::new(), vec![Visit::default(); program.blocks.len()]);
    let mut seen = vec![false; program.blocks.len()];
    let mut stack = Vec::new();
    let mut next = program.block_ids().next();
    loop {
        if let Some(block) = next {
            seen[block.index()] = true;
            visits[block.index()].entered = order.len() as u32;
            order.push(block);
            stack.push((block, program.block(block).terminator.successors()));
        }
        let Some((block, successors)) = stack.last_mut() else { return (order, visits) };
        next = successors.find(|successor| !seen[successor.index()]);
        if next.is_none() {
            visits[block.index()].left = order.len() as u32;
            stack.pop();
        }
    }
}
