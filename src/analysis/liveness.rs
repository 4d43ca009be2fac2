//! How many registers hold a value that is still to be read.
//!
//! A vector write is taken to end the old value's life, although lanes that exec leaves out keep it.

use std::collections::BTreeSet;

use super::{BlockId, Program};
use crate::isa::{Instruction, RegisterSet, Traits};

/// Live general scalar registers and live vector registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LiveCount {
    pub scalar: u16,
    pub vector: u16,
}

pub struct Liveness {
    /// Just before each instruction.
    pub before: Vec<LiveCount>,
    /// The most of each kind.
    pub peak: LiveCount,
}

impl Liveness {
    pub fn of(program: &Program) -> Self {
        let mut live_in = vec![RegisterSet::EMPTY; program.blocks.len()];
        let mut before = vec![LiveCount::default(); program.instructions.len()];
        let mut pending: BTreeSet<BlockId> = program.block_ids().filter(|&id| program.block(id).reachable).collect();
        let mut below = BlockId(u32::MAX);
        while let Some(&id) = pending.range(..below).next_back().or(pending.last()) {
            pending.remove(&id);
            below = id;
            let block = program.block(id);
            let mut live =
                block.terminator.successors().fold(RegisterSet::EMPTY, |set, next| set | live_in[next.index()]);
            for index in block.instructions.clone().rev() {
                live = step_back(live, &program.instructions[index]);
                before[index] = LiveCount {
                    scalar: (live & RegisterSet::GENERAL_SCALARS).len() as u16,
                    vector: (live & RegisterSet::VECTORS).len() as u16,
                };
            }
            if live != std::mem::replace(&mut live_in[id.index()], live) {
                pending.extend(&block.predecessors);
            }
        }
        let peak = LiveCount {
            scalar: before.iter().map(|count| count.scalar).max().unwrap_or(0),
            vector: before.iter().map(|count| count.vector).max().unwrap_or(0),
        };
        Self { before, peak }
    }
}

fn step_back(live: RegisterSet, instruction: &Instruction) -> RegisterSet {
    // A relative move overwrites only one of the registers that it may write.
    let ended =
        if instruction.opcode.has(Traits::RELATIVE_DESTINATION) { RegisterSet::EMPTY } else { instruction.writes() };
    (live - ended) | instruction.reads()
}
