//! Converts registers to SSA values by executing each block symbolically.

mod alternatives;
mod group;
mod image_size;
mod images;
mod instruction;
mod lanes;
mod launch;
mod lds;
mod merge;
mod registers;

use rustc_hash::{FxHashMap, FxHashSet};

use self::registers::{Cells, RegisterCell, RegisterState};
use super::check;
use super::flow::{BlockExit, ByBlock, FlowBlock};
use super::graph::{Builder, Graph, Node};
use super::interface::LaunchState;
use super::lower::LoweredProgram;
use crate::isa::micro::Value;

/// Each round of lifting removes the redundant phis of one more level of nested loops.
const MAX_ROUNDS: usize = 4;

/// Which of a wave's lanes one invocation of the host's shader stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaneModel {
    /// The invocation is the only lane of its wave, and is bit 0 of every mask.
    Alone,
    /// The invocation runs every lane, unrolled. The first `live` lanes have work. The others start inactive, and exist
    /// for code that enables them to pass values along.
    Unrolled { live: u8 },
    /// The invocation is one lane, and the wave's other lanes are other invocations.
    Shared,
}

pub fn lift(lowered: &LoweredProgram, launch: &LaunchState, model: LaneModel) -> Graph {
    let cells = Cells::new(lowered, model);
    let written = cells.written_in_loops(lowered);
    let mut invariant = FxHashSet::default();
    let mut rounds = 1;
    loop {
        let mut lifter = Lifter {
            build: Builder::new(&lowered.flow, lowered.body.ops().len() / 2),
            lowered,
            launch,
            model,
            cells: &cells,
            written: &written,
            invariant: &invariant,
            state: RegisterState::new(&cells),
            arriving: ByBlock::filled(Vec::new(), lowered.exits.0.len()),
            loop_phis: ByBlock::filled(Vec::new(), lowered.exits.0.len()),
            active: None,
            results: Vec::new(),
            alternatives: FxHashMap::default(),
        };
        lifter.run();
        check::after("lifting", || check::graph(&lifter.build.graph));
        let redundant = lifter.redundant_phis();
        if redundant.is_empty() || rounds == MAX_ROUNDS {
            return lifter.build.graph;
        }
        invariant.extend(redundant);
        rounds += 1;
    }
}

struct Lifter<'a> {
    build: Builder<'a>,
    lowered: &'a LoweredProgram,
    launch: &'a LaunchState,
    model: LaneModel,
    cells: &'a Cells,
    /// For each loop header, whether its loop may write each cell.
    written: &'a ByBlock<Vec<bool>>,
    /// An earlier round found that these cells do not change in the loop with that header.
    invariant: &'a FxHashSet<(FlowBlock, RegisterCell)>,
    state: RegisterState,
    arriving: ByBlock<Vec<(FlowBlock, RegisterState)>>,
    loop_phis: ByBlock<Vec<(RegisterCell, Value)>>,
    /// EXEC, and each modelled lane's bit of it.
    active: Option<([Value; 2], Vec<Value>)>,
    /// The values of the current instruction's operations, lane by lane.
    results: Vec<Value>,
    alternatives: FxHashMap<Value, alternatives::Alternatives>,
}

impl Lifter<'_> {
    fn run(&mut self) {
        self.build.graph.lifted = vec![Graph::UNDEFINED; self.lowered.body.ops().len()];
        for &block in &self.lowered.flow.order {
            let start = self.build.graph.nodes.len() as u32;
            self.build.block = block;
            self.active = None;
            let instructions = &self.lowered.instructions[self.lowered.blocks[block].clone()];
            self.build.origin = instructions.first().map_or(self.build.origin, |first| first.offset);
            if block == FlowBlock::ENTRY {
                self.enter_program();
            } else if !self.enter_block(block) {
                continue;
            }
            instructions.iter().for_each(|instruction| self.instruction(instruction));
            self.leave_block(block);
            self.build.graph.blocks[block] = start..self.build.graph.nodes.len() as u32;
        }
    }

    fn leave_block(&mut self, block: FlowBlock) {
        let condition = self.build.graph.conditions[block];
        let exit = match (self.lowered.exits[block], self.build.graph.constant(condition)) {
            // In a cycle with two entries, a dropped edge may be the one that brings a block its first state.
            (BlockExit::Branch { taken, not_taken }, Some(truth)) if !self.lowered.flow.irreducible => {
                BlockExit::Jump(if truth != 0 { taken } else { not_taken })
            }
            (exit, _) => exit,
        };
        self.build.graph.exits[block] = exit;
        if !matches!(exit, BlockExit::Branch { .. }) {
            self.build.graph.conditions[block] = Graph::FALSE;
        }
        for target in exit.targets() {
            let mut state = self.state.clone();
            if let BlockExit::Branch { taken, .. } = exit {
                self.refine_exec(&mut state, condition, target == taken);
            }
            self.pass_state(block, target, state);
        }
    }

    /// Lists the loop phis that have only one incoming value. The list is empty unless one of them is live.
    fn redundant_phis(&self) -> Vec<(FlowBlock, RegisterCell)> {
        let graph = &self.build.graph;
        let is_redundant = |phi: Value| match graph.node(phi) {
            Node::Phi(incoming) => incoming.iter().all(|&(_, value)| value == phi || value == incoming[0].1),
            _ => false,
        };
        let phis = self.lowered.flow.order.iter().flat_map(|&b| self.loop_phis[b].iter().map(move |&phi| (b, phi)));
        let redundant: Vec<_> = phis.filter(|&(_, (_, phi))| is_redundant(phi)).collect();
        if redundant.is_empty() || self.lowered.flow.irreducible {
            return Vec::new();
        }
        let live = graph.live();
        let matters = redundant.iter().any(|&(_, (_, phi))| live.contains(phi));
        redundant.into_iter().filter(|_| matters).map(|(block, (cell, _))| (block, cell)).collect()
    }
}
