//! Runs one instruction's primitives on the symbolic registers.

use super::registers::RegisterCell;
use super::{LaneModel, Lifter};
use crate::isa::micro::{Binary, Export, ExportTarget, ImageAction, MemoryOperand, Op, Type, Unary, Value};
use crate::isa::{Sgpr, Vgpr};
use crate::translate::graph::{Builder, Graph, Node, has_side_effect};
use crate::translate::lower::LoweredInstruction;

/// The largest finite half float.
const HALF_MAX: f32 = 65504.0;
const SIGN: u32 = 1 << 31;

impl Lifter<'_> {
    pub(super) fn instruction(&mut self, instruction: &LoweredInstruction) {
        self.build.origin = instruction.offset;
        self.results.clear();
        let ops = &self.lowered.body.ops()[instruction.ops.clone()];
        let sees_inactive = ops.iter().any(sees_inactive_lanes);
        for (op, position) in ops.iter().zip(instruction.ops.clone()) {
            for lane in 0..self.cells.lanes {
                let result =
                    self.operation(op, OpPosition { first_op: instruction.ops.start, position, lane, sees_inactive });
                self.results.push(result);
            }
            self.build.graph.lifted[position] = self.results[self.results.len() - self.cells.lanes];
        }
    }

    pub(super) fn result(&self, value: Value, site: OpPosition) -> Value {
        self.results[(value.index() - site.first_op) * self.cells.lanes + site.lane]
    }

    fn operation(&mut self, op: &Op, site: OpPosition) -> Value {
        let result = |value| self.result(value, site);
        match *op {
            Op::Word(word) => self.build.word(word),
            Op::Bool(truth) => Builder::truth(truth),
            Op::Unary(op, a) => self.unary(op, result(a)),
            Op::Binary(op, a, b) => self.binary(op, result(a), result(b)),
            Op::Ternary(op, a, b, c) => self.build.ternary(op, result(a), result(b), result(c)),
            Op::Select(condition, yes, no) => self.build.select(result(condition), result(yes), result(no)),
            Op::Extract(load, word) => self.extract(result(load), word, site.lane),
            Op::ReadScalar(register) => self.state[RegisterCell::scalar(register)],
            Op::ReadScc => self.state[RegisterCell::SCC],
            Op::ReadVector(register) => self.read_vector(register, site),
            Op::WriteVector { register, value, only } => {
                self.write_vector(register, site.lane, result(value), only.map(result));
                Graph::UNDEFINED
            }
            Op::WriteScalar(register, value) => {
                if site.lane == 0 {
                    self.write_scalar(register, result(value));
                }
                Graph::UNDEFINED
            }
            Op::Active => self.is_active(site.lane),
            Op::Ballot(condition, half) => self.ballot(condition, half, site),
            Op::FirstLane(value) => self.first_lane(value, site),
            Op::Shuffle { value, lane } => self.shuffle(value, result(lane), site),
            Op::QuadShuffle { value, lanes } => self.quad_shuffle(value, lanes, site),
            _ => {
                let mut op = op.clone();
                op.change_operands(|value| *value = result(*value));
                self.rarer_operation(op, site)
            }
        }
    }

    fn unary(&mut self, op: Unary, a: Value) -> Value {
        // Adapters flush denormals themselves when they draw, but lavapipe does not in a dispatch.
        let is_left_to_adapter = op == Unary::FFlush && !self.is_compute() && !self.build.graph.is_draw_uniform(a);
        if is_left_to_adapter { a } else { self.build.unary(op, a) }
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        if op == Binary::Equal && a == b && self.lowered.flow.may_repeat(self.build.block) {
            self.build.graph.waterfalls.insert(a);
            return Graph::TRUE;
        }
        self.build.binary(op, a, b)
    }

    /// The operands of `op` are values of the graph.
    fn rarer_operation(&mut self, op: Op, site: OpPosition) -> Value {
        match op {
            Op::ReadScalarAt { base, index } => self.pick(index, scalars_from(base).map(RegisterCell::scalar)),
            Op::ReadVectorAt { base, index } => {
                let cells = self.cells;
                self.pick(index, cells.vectors_from(base).map(|register| cells.vector(register, site.lane)))
            }
            Op::Lane => self.lane_number(site.lane),
            Op::LaneBit(low, high) => self.lane_bit([low, high], site.lane),
            Op::ReadLane { register, lane } => self.read_lane(register, lane),
            Op::CodeAddress { .. } | Op::Interpolate { .. } | Op::Parameter { .. } => {
                self.build.intern(Node::Pure(op), Type::Word)
            }
            // The load is resolved later, one word at a time, by `extract`.
            Op::Load { place: MemoryOperand::Lds(_), .. } if self.cells.lanes > 1 => {
                self.build.intern(Node::Pure(op), Type::Word)
            }
            Op::Store { place: MemoryOperand::Lds(address), data, .. } if self.cells.lanes > 1 => {
                self.store_lds(site.position, site.lane, address, &data);
                Graph::UNDEFINED
            }
            Op::Load { .. } | Op::Store { .. } | Op::LoadFormatted { .. } | Op::StoreFormatted { .. } => {
                self.access(op, site.lane)
            }
            Op::Atomic { .. } | Op::Image(_) => self.access(op, site.lane),
            Op::Export(export) if let Some(outputs) = &self.lowered.outputs => {
                self.store_export(outputs, export);
                Graph::UNDEFINED
            }
            Op::Message(_) if self.launch.images.is_probe => Graph::UNDEFINED,
            Op::Message(message) if let Some(outputs) = self.lowered.outputs.as_ref().filter(|it| it.messages > 0) => {
                self.store_message(outputs, message);
                Graph::UNDEFINED
            }
            Op::Export(export) => {
                let export = self.unpacked(export);
                self.access(Op::Export(export), site.lane)
            }
            _ => {
                self.write(op, site.lane);
                Graph::UNDEFINED
            }
        }
    }

    fn write(&mut self, op: Op, lane: usize) {
        match op {
            Op::WriteVectorAt { base, index, value } => {
                for (register, distance) in self.cells.vectors_from(base).zip(0..) {
                    let chosen = self.build.with(Binary::Equal, index, distance);
                    self.write_vector(register, lane, value, Some(chosen));
                }
            }
            Op::WriteLane { register, lane: chosen, value } => self.write_lane(register, chosen, value, lane),
            // The rest happen once for the wave.
            _ if lane > 0 => {}
            Op::WriteScalarAt { base, index, value } => {
                for (register, distance) in scalars_from(base).zip(0..) {
                    let chosen = self.build.with(Binary::Equal, index, distance);
                    let value = self.build.select(chosen, value, self.state[RegisterCell::scalar(register)]);
                    self.write_scalar(register, value);
                }
            }
            Op::WriteScc(value) => self.state[RegisterCell::SCC] = value,
            Op::Branch(condition) => self.build.graph.conditions[self.build.block] = condition,
            Op::LostJump => _ = self.build.append(Node::Ordered { op, guard: Graph::TRUE, lane: 0 }, Type::Word),
            Op::Barrier if self.is_compute() => {
                self.build.append(Node::Ordered { op, guard: Graph::TRUE, lane: 0 }, Type::Word);
            }
            _ => {}
        }
    }

    pub(super) fn write_scalar(&mut self, register: Sgpr, mut value: Value) {
        if matches!(register, Sgpr::EXEC_LO | Sgpr::EXEC_HI) {
            if self.model == LaneModel::Alone {
                let bit = if register == Sgpr::EXEC_LO { self.build.bit(value, 0) } else { Graph::FALSE };
                value = self.build.mask(bit);
            }
            self.build.graph.exec_words.push(value);
        }
        self.state[RegisterCell::scalar(register)] = value;
    }

    /// Most instructions ignore inactive lanes, so they can read through the select that preserved those lanes.
    fn read_vector(&mut self, register: Vgpr, site: OpPosition) -> Value {
        let value = self.state[self.cells.vector(register, site.lane)];
        if site.sees_inactive {
            return value;
        }
        let active = self.is_active(site.lane);
        self.build.assuming(active, true, value)
    }

    fn write_vector(&mut self, register: Vgpr, lane: usize, value: Value, only: Option<Value>) {
        let active = self.is_active(lane);
        let written = only.map_or(active, |only| self.build.binary(Binary::And, active, only));
        let cell = self.cells.vector(register, lane);
        self.state[cell] = if self.launch.first_shared_vgpr.is_some_and(|first| u16::from(register.0) >= first) {
            self.write_shared(written, value, self.state[cell])
        } else {
            self.build.select(written, value, self.state[cell])
        };
        if written != Graph::FALSE {
            self.forget_spills(register);
        }
    }

    /// Selects the value of the cell at position `index` among `cells`.
    pub(super) fn pick(&mut self, index: Value, cells: impl Iterator<Item = RegisterCell>) -> Value {
        cells.zip(0..).fold(Graph::ZERO, |others, (cell, distance)| {
            let chosen = self.build.with(Binary::Equal, index, distance);
            self.build.select(chosen, self.state[cell], others)
        })
    }

    fn extract(&mut self, result: Value, word: u8, lane: usize) -> Value {
        if let Some(chosen) = self.chosen_word(result, word) {
            return chosen;
        }
        match self.build.graph.node(result) {
            &Node::Pure(Op::Load { place: MemoryOperand::Lds(address), unit }) if self.has_work(lane) => {
                self.load_lds(address, unit, word)
            }
            Node::Pure(Op::Load { place: MemoryOperand::Lds(_), .. }) => Graph::UNDEFINED,
            Node::Pure(Op::Image(access)) => self.image_size(**access, word),
            _ => self.build.extract(result, word),
        }
    }

    fn access(&mut self, op: Op, lane: usize) -> Value {
        match &op {
            _ if self.launch.images.is_probe && writes_guest_memory(&op) => return Graph::UNDEFINED,
            Op::Image(access) if matches!(access.action, ImageAction::QuerySize { .. }) => {
                return self.build.intern(Node::Pure(op), Type::Word);
            }
            Op::Load { place, .. } | Op::Store { place, .. } | Op::Atomic { place, .. } if place.is_scalar() => {
                return self.scalar_access(op, lane);
            }
            _ => {}
        }
        let guard = self.is_active(lane);
        let kills = matches!(op, Op::Export(Export { valid_mask: true, .. }));
        if !self.has_work(lane) || (guard == Graph::FALSE && !kills) {
            return Graph::UNDEFINED;
        }
        match op {
            Op::Image(access) => self.image(*access, guard, lane),
            op if let Some(address) = op.global_address().filter(|_| self.lowered.has_apertures) => {
                self.by_aperture(&op, address, guard, lane)
            }
            op => self.build.append(Node::Ordered { op, guard, lane: lane as u8 }, Type::Word),
        }
    }

    fn has_work(&self, lane: usize) -> bool {
        !matches!(self.model, LaneModel::Unrolled { live } if lane >= usize::from(live))
    }

    fn scalar_access(&mut self, op: Op, lane: usize) -> Value {
        let mut on_cpu = matches!(op, Op::Load { .. });
        op.for_each_operand(|value| on_cpu &= self.build.graph.is_draw_uniform(value));
        match self.results.last() {
            Some(&first_lanes) if lane > 0 => first_lanes,
            _ if on_cpu => self.build.intern(Node::Pure(op), Type::Word),
            _ => {
                // A load is made whatever EXEC holds, but only an active lane's address has to be mapped.
                let guard = if matches!(op, Op::Load { .. }) { self.is_active(lane) } else { Graph::TRUE };
                self.build.append(Node::Ordered { op, guard, lane: 0 }, Type::Word)
            }
        }
    }

    /// If floats were packed to halves only for this export, exports the floats instead, clamped to the range of a
    /// half.
    fn unpacked(&mut self, export: Export) -> Export {
        let unpack = |packed: Option<Value>| match packed.map(|value| self.build.graph.node(value)) {
            Some(&Node::Pure(Op::Binary(Binary::PackHalvesTowardZero, low, high))) => Some([Some(low), Some(high)]),
            Some(_) => None,
            None => Some([None; 2]),
        };
        let (true, ExportTarget::Colour(_), Some([r, g]), Some([b, a])) =
            (export.compressed, export.target, unpack(export.channels[0]), unpack(export.channels[1]))
        else {
            return export;
        };
        let channels = [r, g, b, a].map(|channel| Some(self.in_half_range(channel?)));
        Export { channels, compressed: false, ..export }
    }

    /// Rounding toward zero never overflows to infinity, but an infinity or a NaN passes through.
    fn in_half_range(&mut self, float: Value) -> Value {
        let magnitude = self.build.with(Binary::And, float, !SIGN);
        let excess = self.build.with(Binary::Sub, magnitude, HALF_MAX.to_bits());
        let overflows = self.build.with(Binary::LessUnsigned, excess, f32::INFINITY.to_bits() - HALF_MAX.to_bits());
        let largest = self.build.binary(Binary::Sub, float, excess);
        self.build.select(overflows, largest, float)
    }
}

/// Where in an instruction an operation is.
#[derive(Clone, Copy)]
pub(super) struct OpPosition {
    first_op: usize,
    position: usize,
    pub lane: usize,
    sees_inactive: bool,
}

fn writes_guest_memory(op: &Op) -> bool {
    let is_local = op.uses_lds() || matches!(op, Op::Store { place: MemoryOperand::Scratch(_), .. } | Op::Export(_));
    has_side_effect(op) && !is_local
}

fn sees_inactive_lanes(op: &Op) -> bool {
    matches!(op, Op::Shuffle { .. } | Op::QuadShuffle { .. })
        || matches!(op, Op::Image(access) if matches!(access.action, ImageAction::Sample(_)))
}

fn scalars_from(base: Sgpr) -> impl Iterator<Item = Sgpr> {
    (base.0..=Sgpr::VCC_HI.0).map(Sgpr)
}

impl OpPosition {
    pub fn in_lane(self, lane: usize) -> Self {
        Self { lane, ..self }
    }
}
