//! Basic blocks and the edges between them. A branch that cannot run splits no block that can.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::CodeLayout;
use super::extent::ProgramExtent;

/// A block's position in its program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct BlockId(pub u32);

impl BlockId {
    pub const ENTRY: Self = Self(0);

    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for BlockId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "B{}", self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// Positions in `Program::instructions`; never empty. A branch is the last.
    pub instructions: Range<usize>,
    pub terminator: Terminator,
    /// The reachable blocks that lead here, each once. The entry block may have some.
    pub predecessors: SmallVec<[BlockId; 2]>,
    pub reachable: bool,
}

/// Where control goes after a block. An edge that leads nowhere is left out, and the program is then refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Terminator {
    /// By `s_branch`, by a call or a jump with one target, or by falling through.
    Jump(BlockId),
    /// The two may be the same block.
    Branch {
        taken: BlockId,
        not_taken: BlockId,
    },
    /// A call or a jump with several targets.
    Table(Box<[BlockId]>),
    End,
}

impl Terminator {
    pub fn successors(&self) -> impl Iterator<Item = BlockId> {
        let (pair, table): (_, &[_]) = match *self {
            Self::Jump(next) => ([Some(next), None], &[]),
            Self::Branch { taken, not_taken } => ([Some(not_taken), (taken != not_taken).then_some(taken)], &[]),
            Self::Table(ref targets) => ([None, None], targets),
            Self::End => ([None, None], &[]),
        };
        pair.into_iter().flatten().chain(table.iter().copied())
    }
}

pub(super) fn split(extent: &ProgramExtent, layout: &CodeLayout) -> Vec<Block> {
    let ProgramExtent { instructions, reachable, .. } = extent;
    let targets_of =
        |index: usize| layout.targets(&instructions[index]).into_iter().filter_map(|target| extent.starting_at(target));
    let mut starts = vec![0, instructions.len()];
    for (index, instruction) in instructions.iter().enumerate() {
        let changes_reach = reachable.get(index + 1) != Some(&reachable[index]);
        if changes_reach || instruction.branch_target().is_some() || !layout.falls_through(instruction) {
            starts.push(index + 1);
        }
        starts.extend(targets_of(index).filter(|&target| reachable[index] || !reachable[target]));
    }
    starts.sort_unstable();
    starts.dedup();

    let block_of = |index: usize| BlockId(starts.partition_point(|&start| start <= index) as u32 - 1);
    let block = |range: &[usize]| {
        let last = range[1] - 1;
        let leads_on = |&next: &usize| next < instructions.len() && (reachable[next] || !reachable[last]);
        let next = Some(last + 1).filter(|next| layout.falls_through(&instructions[last]) && leads_on(next));
        let targets: SmallVec<[_; 2]> = targets_of(last).filter(leads_on).map(block_of).collect();
        let terminator = match (&targets[..], next.map(block_of)) {
            (&[taken], Some(not_taken)) => Terminator::Branch { taken, not_taken },
            (&[only], None) | (&[], Some(only)) => Terminator::Jump(only),
            ([], None) => Terminator::End,
            (table, _) => Terminator::Table(table.into()),
        };
        Block {
            instructions: range[0]..range[1],
            terminator,
            predecessors: SmallVec::new(),
            reachable: reachable[last],
        }
    };
    let mut blocks: Vec<Block> = starts.windows(2).map(block).collect();
    for from in 0..blocks.len() {
        if blocks[from].reachable {
            for to in blocks[from].terminator.clone().successors() {
                blocks[to.index()].predecessors.push(BlockId(from as u32));
            }
        }
    }
    blocks
}
