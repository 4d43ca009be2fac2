//! Sets the registers that [`Inputs::fields`] lists, and EXEC, before a program's first instruction.

use super::registers::RegisterCell;
use super::{LaneModel, Lifter};
use crate::analysis::{Inputs, LaunchValue};
use crate::isa::micro::{Binary, Half, Unary, Value};
use crate::isa::{Sgpr, WaveRegister};
use crate::pm4::state::StageProgram;
use crate::translate::graph::{Graph, Input};

const EXEC_LO: RegisterCell = RegisterCell::scalar(Sgpr::EXEC_LO);

impl Lifter<'_> {
    /// A vertex wave is a whole group with one primitive, whose vertices are in the live lanes.
    pub(super) fn enter_program(&mut self) {
        let live = if let LaneModel::Unrolled { live } = self.model { live } else { 1 };
        for (register, shift, value) in self.launch.inputs.fields(self.lowered.setup) {
            let is_per_vertex = matches!(value, LaunchValue::VertexIndex | LaunchValue::Instance);
            for lane in 0..if is_per_vertex { live } else { 1 } {
                let cell = match register {
                    WaveRegister::Scalar(register) => RegisterCell::scalar(register),
                    WaveRegister::Vector(register) => self.cells.vector(register, lane.into()),
                    _ => continue,
                };
                let value = self.launch_value(value, lane, live);
                let field = self.build.with(Binary::ShiftLeft, value, shift);
                self.state[cell] = self.build.binary(Binary::Or, self.state[cell], field);
            }
        }
        self.state[RegisterCell::scalar(Sgpr::EXEC_HI)] = Graph::ZERO;
        self.state[EXEC_LO] = self.build.word((1 << live) - 1);
        match self.launch.inputs {
            Inputs::Pixel { .. } => {
                let covered = self.is_covered();
                self.start_with(covered);
            }
            Inputs::Group(group) => {
                let active = if group.is_merged { Graph::TRUE } else { self.starts_active() };
                self.start_with(active);
            }
            // A thread that is out of range must still reach the barriers. Without any, it never starts.
            Inputs::Compute { .. } if self.model == LaneModel::Shared || self.lowered.has_barrier() => {
                let in_range = self.build.input(Input::InRange);
                self.start_with(in_range);
            }
            _ => {}
        }
    }

    fn start_with(&mut self, active: Value) {
        if self.model != LaneModel::Shared {
            self.state[EXEC_LO] = self.build.mask(active);
            return;
        }
        for (register, half) in [(Sgpr::EXEC_LO, Half::Low), (Sgpr::EXEC_HI, Half::High)] {
            let word = self.shared_ballot(active, half);
            self.write_scalar(register, word);
        }
    }

    fn launch_value(&mut self, value: LaunchValue, lane: u8, vertices: u8) -> Value {
        let covered = self.is_covered();
        let build = &mut self.build;
        let mut of_position = |op, axis| {
            let position = build.input(Input::Position(axis));
            build.unary(op, position)
        };
        match value {
            LaunchValue::Constant(word) => build.word(word),
            LaunchValue::UserData(word) => build.input(Input::UserData(word)),
            LaunchValue::System(number) => build.input(Input::System(number)),
            LaunchValue::VertexIndex => build.input(Input::VertexIndex(lane)),
            LaunchValue::Instance => build.input(Input::Instance),
            LaunchValue::VertexCount => build.word(vertices.into()),
            LaunchValue::PrimitiveCount => build.word(1),
            LaunchValue::Corner(corner) => build.word(corner.into()),
            LaunchValue::Barycentric { perspective, axis } => build.input(Input::Barycentric { perspective, axis }),
            LaunchValue::PullModel(2) => of_position(Unary::FRcp, 3),
            LaunchValue::PullModel(axis) => {
                let inverse_w = of_position(Unary::FRcp, 3);
                let weight = build.input(Input::Barycentric { perspective: true, axis });
                build.binary(Binary::FMul, weight, inverse_w)
            }
            LaunchValue::Position(axis) => build.input(Input::Position(axis)),
            LaunchValue::PixelFloat(axis) => of_position(Unary::FFloor, axis),
            LaunchValue::PixelInteger(axis) => of_position(Unary::FToUnsigned, axis),
            LaunchValue::Facing { front, back } => {
                let (facing, front, back) = (build.input(Input::FrontFacing), build.word(front), build.word(back));
                build.select(facing, front, back)
            }
            LaunchValue::SampleMask => {
                let ancillary = build.input(Input::System(StageProgram::ANCILLARY));
                let (bit, sample) = (build.mask(covered), build.field(ancillary, 8, 4));
                build.binary(Binary::ShiftLeft, bit, sample)
            }
            LaunchValue::GroupId(axis) => build.input(Input::GroupId(axis)),
            LaunchValue::ThreadId(axis) => build.input(Input::ThreadId(axis)),
            LaunchValue::WaveInGroup => build.input(Input::WaveInGroup),
            LaunchValue::GroupScalar(word) => self.group_scalar(word),
            LaunchValue::GroupVector(word) => self.group_vector(word),
            LaunchValue::IsFirstWave => {
                let wave = build.input(Input::WaveInGroup);
                let (is_first, one) = (build.with(Binary::Equal, wave, 0), build.word(1));
                build.select(is_first, one, Graph::ZERO)
            }
        }
    }

    /// The host runs its own helper pixels and drops their stores, so most programs need not tell them apart. But
    /// a helper's atomics return nothing, and a loop that waits on one would never end.
    pub(super) fn is_covered(&mut self) -> Value {
        if self.lowered.has_atomics { self.build.input(Input::Covered) } else { Graph::TRUE }
    }
}
