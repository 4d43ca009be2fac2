//! The registers as the hardware sets them before a program's first instruction.

use super::registers::RegisterCell;
use super::{LaneModel, Lifter};
use crate::isa::micro::{Binary, Half, Unary, Value};
use crate::isa::{Sgpr, Vgpr};
use crate::pm4::state::StageProgram;
use crate::translate::graph::{Graph, Input};
use crate::translate::interface::{Inputs, VertexKind};

/// The export of a triangle made of lanes 0, 1 and 2.
pub const FIRST_TRIANGLE: u32 = 1 << 10 | 2 << 20;

impl Lifter<'_> {
    pub(super) fn enter_program(&mut self) {
        for word in 0..self.source.setup.user_sgprs {
            let register = Sgpr(self.source.setup.first_user_sgpr).plus(word);
            self.state[RegisterCell::scalar(register)] = self.build.input(Input::UserData(word));
        }
        let live = if let LaneModel::Unrolled { live } = self.model { live } else { 1 };
        self.set_scalar(Sgpr::EXEC_LO, (1 << live) - 1);
        self.set_scalar(Sgpr::EXEC_HI, 0);
        match self.entry.inputs {
            Inputs::Vertex(kind) => self.enter_vertex(kind, live),
            Inputs::Pixel { layout, integer_facing, position_at_corner } => {
                self.enter_pixel(layout, integer_facing, position_at_corner)
            }
            Inputs::Compute { group_size, group_id, group_info, .. } => {
                self.enter_compute(group_size, group_id, group_info);
            }
        }
    }

    fn set_scalar(&mut self, register: Sgpr, word: u32) {
        self.state[RegisterCell::scalar(register)] = self.build.word(word);
    }

    fn set_vector(&mut self, register: u8, lane: u8, value: Value) {
        self.state[self.cells.vector(Vgpr(register), lane.into())] = value;
    }

    /// The wave is the whole of a group with one primitive.
    fn enter_vertex(&mut self, kind: VertexKind, vertices: u8) {
        let (index, instance) = if kind == VertexKind::Legacy { (0, 3) } else { (5, 8) };
        for lane in 0..vertices {
            for (register, input) in [(index, Input::VertexIndex(lane)), (instance, Input::Instance)] {
                let value = self.build.input(input);
                self.set_vector(register, lane, value);
            }
        }
        let primitive = match kind {
            VertexKind::Legacy => return,
            VertexKind::Passthrough => [FIRST_TRIANGLE, 0, 0, 0],
            VertexKind::General => [1 << 16, 2, 0, 0],
        };
        for (word, register) in primitive.into_iter().zip(0..) {
            let value = self.build.word(word);
            self.set_vector(register, 0, value);
        }
        for number in StageProgram::SYSTEM_SGPRS {
            self.state[RegisterCell::scalar(Sgpr(number))] = self.build.input(Input::System(number));
        }
        self.set_scalar(Sgpr(2), u32::from(vertices) << 12 | 1 << 22);
        self.set_scalar(Sgpr(3), u32::from(vertices) | 1 << 8 | 1 << 28);
    }

    fn enter_pixel(&mut self, layout: u16, integer_facing: bool, at_corner: bool) {
        let covered = self.is_covered();
        self.state[RegisterCell::scalar(Sgpr::EXEC_LO)] = self.build.mask(covered);
        let build = &mut self.build;
        let position = [0, 1, 2, 3].map(|axis| build.input(Input::Position(axis)));
        let mut values = Vec::new();
        for bit in (0..16).filter(|bit| layout >> bit & 1 != 0) {
            match bit {
                0..=2 | 4..=6 => {
                    values.extend([0, 1].map(|axis| build.input(Input::Barycentric { perspective: bit < 4, axis })));
                }
                // The pull model's i/w, j/w and 1/w.
                3 => {
                    let inverse = build.unary(Unary::FRcp, position[3]);
                    for axis in [0, 1] {
                        let weight = build.input(Input::Barycentric { perspective: true, axis });
                        values.push(build.binary(Binary::FMul, weight, inverse));
                    }
                    values.push(inverse);
                }
                8 | 9 if at_corner => values.push(build.unary(Unary::FFloor, position[bit - 8])),
                8..=11 => values.push(position[bit - 8]),
                12 => {
                    let [front, back] = if integer_facing { [1, 0] } else { [1.0, -1.0].map(f32::to_bits) };
                    let (facing, front, back) = (build.input(Input::FrontFacing), build.word(front), build.word(back));
                    values.push(build.select(facing, front, back));
                }
                // The one sample is covered.
                14 => values.push(build.word(1)),
                15 => {
                    let [x, y] = [0, 1].map(|axis| build.unary(Unary::FToUnsigned, position[axis]));
                    let y = build.with(Binary::ShiftLeft, y, 16);
                    values.push(build.binary(Binary::Or, x, y));
                }
                _ => values.push(Graph::ZERO),
            }
        }
        values.into_iter().zip(0..).for_each(|(value, register)| self.set_vector(register, 0, value));
    }

    /// The host runs its own helper pixels, and drops their stores, so most programs need not tell them apart. But
    /// a helper's atomics give nothing back, and a loop that waits on one would never end.
    pub(super) fn is_covered(&mut self) -> Value {
        if self.source.has_atomics { self.build.input(Input::Covered) } else { Graph::TRUE }
    }

    fn enter_compute(&mut self, size: [u16; 3], group_id: [bool; 3], group_info: bool) {
        let mut next = Sgpr(0).plus(self.source.setup.user_sgprs);
        for axis in 0..3 {
            let id = if size[usize::from(axis)] > 1 { self.build.input(Input::ThreadId(axis)) } else { Graph::ZERO };
            self.set_vector(axis, 0, id);
            if group_id[usize::from(axis)] {
                self.state[RegisterCell::scalar(next)] = self.build.input(Input::GroupId(axis));
                next = next.plus(1);
            }
        }
        if group_info {
            let waves = self.entry.inputs.threads().div_ceil(self.source.setup.wave.lanes());
            let wave = self.build.input(Input::WaveInGroup);
            // The wave's number stands twice, as its ordered-append term and as itself; bit 31 marks the first.
            let numbered = self.build.with(Binary::Mul, wave, 1 << 6 | 1 << 20);
            let is_first = self.build.with(Binary::Equal, wave, 0);
            let (first, other) = (self.build.word(waves | 1 << 31), self.build.word(waves));
            let counted = self.build.select(is_first, first, other);
            self.state[RegisterCell::scalar(next)] = self.build.binary(Binary::Or, numbered, counted);
        }
        let in_range = self.build.input(Input::InRange);
        if self.model == LaneModel::Shared {
            for (register, half) in [(Sgpr::EXEC_LO, Half::Low), (Sgpr::EXEC_HI, Half::High)] {
                let word = self.shared_ballot(in_range, half);
                self.write_scalar(register, word);
            }
        } else if self.source.has_barrier() {
            // With no barrier to attend, a thread that is out of range does not start at all.
            self.state[RegisterCell::scalar(Sgpr::EXEC_LO)] = self.build.mask(in_range);
        }
    }
}
