//! What masks and reads of other lanes become in each [`LaneModel`].

use super::instruction::OpPosition;
use super::{LaneModel, Lifter};
use crate::isa::Vgpr;
use crate::isa::micro::{Binary, Half, Op, Type, Value};
use crate::translate::graph::{Graph, Node};
use crate::translate::interface::Inputs;

impl Lifter<'_> {
    pub(super) fn is_compute(&self) -> bool {
        self.launch.inputs.group_size().is_some()
    }

    /// A compute thread keeps its real lane number in lane form too, because programs compute thread ids from it.
    pub(super) fn lane_number(&mut self, lane: usize) -> Value {
        if self.is_compute() {
            self.build.intern(Node::Pure(Op::Lane), Type::Word)
        } else {
            self.build.word(lane as u32)
        }
    }

    pub(super) fn is_active(&mut self, lane: usize) -> Value {
        let exec = self.state.exec();
        match &self.active {
            Some((known, bits)) if *known == exec => bits[lane],
            _ => {
                let bits: Vec<_> = (0..self.cells.lanes).map(|lane| self.lane_bit(exec, lane)).collect();
                self.active.insert((exec, bits)).1[lane]
            }
        }
    }

    pub(super) fn lane_bit(&mut self, mask: [Value; 2], lane: usize) -> Value {
        match self.model {
            LaneModel::Shared => self.build.own_bit(mask, self.lowered.setup.wave),
            _ => self.build.bit(mask[lane / 32], lane as u32 % 32),
        }
    }

    pub(super) fn ballot(&mut self, condition: Value, half: Half, site: OpPosition) -> Value {
        if let Some(&first_lanes) = self.results.last().filter(|_| site.lane > 0) {
            return first_lanes;
        }
        if self.model == LaneModel::Shared {
            return self.shared_ballot(self.result(condition, site), half);
        }
        let first = if half == Half::High { 32 } else { 0 };
        (first..self.cells.lanes.min(first + 32)).fold(Graph::ZERO, |word, lane| {
            let bit = self.build.mask(self.result(condition, site.in_lane(lane)));
            let placed = self.build.with(Binary::ShiftLeft, bit, (lane - first) as u32);
            self.build.binary(Binary::Or, word, placed)
        })
    }

    pub(super) fn shared_ballot(&mut self, condition: Value, half: Half) -> Value {
        match self.build.graph.constant(condition) {
            _ if half == Half::High && self.lowered.setup.wave.lanes() == 32 => Graph::ZERO,
            Some(truth) => self.build.word(truth.wrapping_neg()),
            None => self.build.intern(Node::Pure(Op::Ballot(condition, half)), Type::Word),
        }
    }

    pub(super) fn first_lane(&mut self, value: Value, site: OpPosition) -> Value {
        let own = self.result(value, site.in_lane(0));
        match self.model {
            LaneModel::Shared if !self.build.graph.is_draw_uniform(own) => {
                self.build.intern(Node::FirstLane { value: own, exec: self.state.exec() }, Type::Word)
            }
            LaneModel::Unrolled { .. } => (0..self.cells.lanes).rev().fold(own, |later, lane| {
                let active = self.is_active(lane);
                self.build.select(active, self.result(value, site.in_lane(lane)), later)
            }),
            _ => own,
        }
    }

    pub(super) fn shuffle(&mut self, value: Value, from: Value, site: OpPosition) -> Value {
        let values: Vec<_> = (0..self.cells.lanes).map(|lane| self.result(value, site.in_lane(lane))).collect();
        self.in_lane(&values, from)
    }

    /// Selects the value of lane `from` among those of the modelled lanes.
    fn in_lane(&mut self, values: &[Value], from: Value) -> Value {
        let from = self.build.with(Binary::And, from, self.lowered.setup.wave.lanes() - 1);
        let (own, ty) = (values[0], self.build.graph.info(values[0]).ty);
        match self.model {
            LaneModel::Unrolled { .. } if let Some(lane) = self.build.graph.constant(from) => values[lane as usize],
            LaneModel::Unrolled { .. } => values.iter().zip(0..).fold(own, |others, (&value, lane)| {
                let chosen = self.build.with(Binary::Equal, from, lane);
                self.build.select(chosen, value, others)
            }),
            LaneModel::Shared if self.build.graph.is_draw_uniform(own) => own,
            LaneModel::Shared => self.build.intern(Node::Pure(Op::Shuffle { value: own, lane: from }), ty),
            // A compute program takes lane form only if the values that it reads from other lanes are uniform.
            LaneModel::Alone if self.is_compute() || from == Graph::ZERO => own,
            LaneModel::Alone => self.build.append(Node::OtherLane, ty),
        }
    }

    pub(super) fn quad_shuffle(&mut self, value: Value, lanes: [u8; 4], site: OpPosition) -> Value {
        let own = self.result(value, site);
        let info = self.build.graph.info(own);
        if lanes == [0, 1, 2, 3] {
            return own;
        }
        if matches!(self.launch.inputs, Inputs::Pixel { .. }) {
            if info.ty == Type::Bool {
                // Whole-quad mode turns the helpers on, and leaves a covered pixel as it is.
                let covered = self.is_covered();
                return self.build.select(covered, own, Graph::TRUE);
            }
            return if info.draw_uniform { own } else { self.build.quad_shuffle(own, lanes) };
        }
        let lane = self.lane_number(site.lane);
        let table = self.build.word(lanes.iter().rev().fold(0, |table, &from| table << 2 | u32::from(from)));
        let corner = self.build.with(Binary::And, lane, 3);
        let place = self.build.with(Binary::ShiftLeft, corner, 1);
        let entry = self.build.binary(Binary::ShiftRight, table, place);
        let (corner, quad) = (self.build.with(Binary::And, entry, 3), self.build.with(Binary::And, lane, !3));
        let from = self.build.binary(Binary::Or, quad, corner);
        self.shuffle(value, from, site)
    }

    pub(super) fn read_lane(&mut self, register: Vgpr, from: Value) -> Value {
        match self.spill(register, from) {
            Some(cell) => self.state[cell],
            None => self.read_real_lane(register, from),
        }
    }

    fn read_real_lane(&mut self, register: Vgpr, from: Value) -> Value {
        let values: Vec<_> = (0..self.cells.lanes).map(|lane| self.state[self.cells.vector(register, lane)]).collect();
        self.in_lane(&values, from)
    }

    fn spill(&self, register: Vgpr, lane: Value) -> Option<super::RegisterCell> {
        self.cells.spill(register, self.build.graph.constant(lane)? % self.lowered.setup.wave.lanes())
    }

    pub(super) fn write_lane(&mut self, register: Vgpr, chosen: Value, value: Value, lane: usize) {
        let chosen = self.build.with(Binary::And, chosen, self.lowered.setup.wave.lanes() - 1);
        let number = self.lane_number(lane);
        let is_chosen = self.build.binary(Binary::Equal, number, chosen);
        let cell = self.cells.vector(register, lane);
        // Not `select`, which would take an undefined register to hold `value` in every lane.
        let old = if self.state[cell] == Graph::UNDEFINED { Graph::ZERO } else { self.state[cell] };
        self.state[cell] = self.build.select(is_chosen, value, old);
        match self.spill(register, chosen) {
            Some(spill) => self.state[spill] = value,
            None if self.build.graph.constant(chosen).is_none() => self.forget_spills(register),
            None => {}
        }
    }

    /// After a write to the whole VGPR, reloads its spill cells from its lanes.
    pub(super) fn forget_spills(&mut self, register: Vgpr) {
        let cells = self.cells;
        for (cell, lane) in cells.spills_in(register) {
            let lane = self.build.word(lane);
            self.state[cell] = self.read_real_lane(register, lane);
        }
    }

    /// Lanes n and n + 32 of a shared VGPR are one word, and the upper half writes last.
    pub(super) fn write_shared(&mut self, written: Value, value: Value, old: Value) -> Value {
        let lane = self.lane_number(0);
        let halves = [self.build.with(Binary::And, lane, 31), self.build.with(Binary::Or, lane, 32)];
        halves.into_iter().fold(old, |old, from| {
            let (written, value) = (self.in_lane(&[written], from), self.in_lane(&[value], from));
            self.build.select(written, value, old)
        })
    }
}
