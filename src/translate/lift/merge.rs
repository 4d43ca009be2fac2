//! Carries register states along edges, and joins them where edges meet.

use super::registers::{RegisterCell, RegisterState};
use super::{LaneModel, Lifter};
use crate::isa::Sgpr;
use crate::isa::micro::{Type, Value};
use crate::translate::flow::{BlockExit, FlowBlock};
use crate::translate::graph::{Graph, Node};

const EXEC_LO: RegisterCell = RegisterCell::scalar(Sgpr::EXEC_LO);
const EXEC_HI: RegisterCell = RegisterCell::scalar(Sgpr::EXEC_HI);

impl Lifter<'_> {
    /// In lane form, the outcome of a branch on EXEC tells whether the lane is active.
    pub(super) fn refine_exec(&mut self, state: &mut RegisterState, condition: Value, truth: bool) {
        if let Some(active) = self.build.as_mask(state[EXEC_LO]).filter(|_| self.model == LaneModel::Alone) {
            let active = self.build.assuming(condition, truth, active);
            state[EXEC_LO] = self.build.mask(active);
        }
    }

    pub(super) fn pass_state(&mut self, from: FlowBlock, to: FlowBlock, state: RegisterState) {
        if self.lowered.flow.position[to] > self.lowered.flow.position[from] {
            self.arriving[to].push((from, state));
            return;
        }
        for index in 0..self.loop_phis[to].len() {
            let (cell, phi) = self.loop_phis[to][index];
            let value = self.phi_operand(cell, state[cell]);
            if let Node::Phi(incoming) = &mut self.build.graph.nodes[phi.index()] {
                incoming.push((from, value));
            }
        }
    }

    /// Merges the states of the incoming edges. Returns false if the block is unreachable.
    pub(super) fn enter_block(&mut self, block: FlowBlock) -> bool {
        let arriving = std::mem::take(&mut self.arriving[block]);
        let Some((_, first)) = arriving.first() else { return false };
        self.state = first.clone();
        let diamond_condition = self.diamond_condition(block, &arriving);
        for cell in (0..self.cells.count()).map(RegisterCell) {
            let incoming = || arriving.iter().map(|(from, state)| (*from, state[cell]));
            if self.changes_in_loop(block, cell) {
                self.start_loop_phi(block, cell, incoming().collect());
            } else if incoming().any(|(_, value)| value != first[cell]) {
                self.state[cell] = self.join(incoming().collect(), diamond_condition);
            }
        }
        true
    }

    fn changes_in_loop(&self, block: FlowBlock, cell: RegisterCell) -> bool {
        self.written[block].get(cell.0) == Some(&true)
            && !self.invariant.contains(&(block, cell))
            && (cell != EXEC_HI || self.model != LaneModel::Alone)
    }

    /// In lane form, the loop phi of EXEC is a bool.
    fn phi_operand(&self, cell: RegisterCell, value: Value) -> Value {
        self.build.as_mask(value).filter(|_| cell == EXEC_LO && self.model == LaneModel::Alone).unwrap_or(value)
    }

    fn start_loop_phi(&mut self, block: FlowBlock, cell: RegisterCell, mut incoming: Vec<(FlowBlock, Value)>) {
        incoming.iter_mut().for_each(|(_, value)| *value = self.phi_operand(cell, *value));
        let ty = self.build.graph.info(incoming[0].1).ty;
        let phi = self.build.append(Node::Phi(incoming), ty);
        self.loop_phis[block].push((cell, phi));
        self.state[cell] = if cell == EXEC_LO && ty == Type::Bool { self.build.mask(phi) } else { phi };
    }

    /// If a single branch decides between the block's two incoming edges, returns the condition for the first edge.
    fn diamond_condition(&mut self, block: FlowBlock, arriving: &[(FlowBlock, RegisterState)]) -> Option<Value> {
        let flow = &self.lowered.flow;
        let fork = flow.dominator[block];
        let (BlockExit::Branch { taken, not_taken }, [(first, _), (second, _)]) =
            (self.build.graph.exits[fork], arriving)
        else {
            return None;
        };
        let comes_by = |from: FlowBlock, arm: FlowBlock| {
            if from == fork { arm == block } else { flow.predecessors[arm] == [fork] && flow.dominates(arm, from) }
        };
        let condition = self.build.graph.conditions[fork];
        if flow.is_header(block) {
            None
        } else if comes_by(*first, taken) && comes_by(*second, not_taken) {
            Some(condition)
        } else if comes_by(*first, not_taken) && comes_by(*second, taken) {
            Some(self.build.not(condition))
        } else {
            None
        }
    }

    fn join(&mut self, incoming: Vec<(FlowBlock, Value)>, diamond_condition: Option<Value>) -> Value {
        let bits: Option<Vec<_>> =
            incoming.iter().map(|&(from, word)| Some((from, self.build.as_mask(word)?))).collect();
        if let Some(bits) = bits.filter(|_| self.model == LaneModel::Alone) {
            let bit = self.join(bits, diamond_condition);
            return self.build.mask(bit);
        }
        // A select keeps a descriptor draw-uniform, and EXEC known, where a phi would not.
        if let Some(first) =
            diamond_condition.filter(|_| incoming.iter().all(|&(_, value)| self.build.is_available(value)))
        {
            return self.build.select(first, incoming[0].1, incoming[1].1);
        }
        let mut defined = incoming.iter().map(|&(_, value)| value).filter(|&value| value != Graph::UNDEFINED);
        let some = defined.next().unwrap_or(Graph::UNDEFINED);
        if defined.all(|value| value == some) && self.build.is_available(some) {
            return some;
        }
        let ty = self.build.graph.info(some).ty;
        self.build.append(Node::Phi(incoming), ty)
    }
}
