//! The register file as a row of cells, each of which holds an SSA value.

use std::ops::{Index, IndexMut, Range};

use super::LaneModel;
use super::lds::LdsStore;
use crate::isa::micro::{Op, Value};
use crate::isa::{Sgpr, Vgpr};
use crate::translate::flow::ByBlock;
use crate::translate::graph::Graph;
use crate::translate::lower::LoweredProgram;

/// The VGPRs that the hardware may fill before a program starts.
const INPUT_VGPRS: usize = 26;
/// How far past the last named VGPR a relative move may reach: the largest register tuple.
const RELATIVE_REACH: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegisterCell(pub usize);

impl RegisterCell {
    pub const SCC: Self = Self(Sgpr::COUNT);

    pub const fn scalar(register: Sgpr) -> Self {
        Self(register.index())
    }
}

/// The order of the cells: scalar registers, SCC, each VGPR's modelled lanes, spills, LDS stores.
pub struct Cells {
    pub lanes: usize,
    pub vgprs: usize,
    /// The VGPR lanes that SGPRs are spilled to. Each has its own cell, so that spills work in lane form.
    spills: Vec<(Vgpr, u32)>,
    lds: Vec<LdsStore>,
}

impl Cells {
    pub fn new(lowered: &LoweredProgram, model: LaneModel) -> Self {
        let ops = lowered.body.ops();
        let unrolled = matches!(model, LaneModel::Unrolled { .. });
        let (mut vgprs, mut beyond, mut spills) = (INPUT_VGPRS, 0, Vec::new());
        for op in ops {
            let register = match *op {
                Op::ReadVector(register) | Op::WriteVector { register, .. } | Op::ReadLane { register, .. } => register,
                Op::ReadVectorAt { base, .. } | Op::WriteVectorAt { base, .. } => {
                    beyond = RELATIVE_REACH;
                    base
                }
                Op::WriteLane { register, lane, .. } => {
                    if let (&Op::Word(lane), false) = (&ops[lane.index()], unrolled) {
                        spills.push((register, lane % lowered.setup.wave.lanes()));
                    }
                    register
                }
                _ => continue,
            };
            vgprs = vgprs.max(register.index() + 1);
        }
        spills.sort_unstable();
        spills.dedup();
        let lanes = if unrolled { lowered.setup.wave.lanes() as usize } else { 1 };
        let lds =
            if let LaneModel::Unrolled { live } = model { LdsStore::all(lowered, live.into()) } else { Vec::new() };
        Self { lanes, vgprs: (vgprs + beyond).min(Vgpr::COUNT), spills, lds }
    }

    pub fn count(&self) -> usize {
        self.first_lds() + self.lds.len() * LdsStore::CELLS
    }

    fn first_lds(&self) -> usize {
        self.first_spill() + self.spills.len()
    }

    /// Lists the LDS stores, each with its first cell.
    pub fn lds_stores(&self) -> impl Iterator<Item = (LdsStore, RegisterCell)> {
        self.lds.iter().copied().zip((self.first_lds()..).step_by(LdsStore::CELLS).map(RegisterCell))
    }

    fn first_spill(&self) -> usize {
        RegisterCell::SCC.0 + 1 + self.vgprs * self.lanes
    }

    pub fn vector(&self, register: Vgpr, lane: usize) -> RegisterCell {
        RegisterCell(RegisterCell::SCC.0 + 1 + register.index() * self.lanes + lane)
    }

    pub fn spill(&self, register: Vgpr, lane: u32) -> Option<RegisterCell> {
        Some(RegisterCell(self.first_spill() + self.spills.binary_search(&(register, lane)).ok()?))
    }

    pub fn spills_in(&self, register: Vgpr) -> impl Iterator<Item = (RegisterCell, u32)> {
        let first = self.spills.partition_point(|&(other, _)| other < register);
        let spills = self.spills[first..].iter().take_while(move |&&(other, _)| other == register);
        spills.zip(self.first_spill() + first..).map(|(&(_, lane), cell)| (RegisterCell(cell), lane))
    }

    pub fn vectors_from(&self, base: Vgpr) -> impl Iterator<Item = Vgpr> + use<> {
        (base.index()..self.vgprs).map(|index| Vgpr(index as u8))
    }

    pub fn written_in_loops(&self, lowered: &LoweredProgram) -> ByBlock<Vec<bool>> {
        let flow = &lowered.flow;
        let mut written = ByBlock::filled(Vec::new(), lowered.exits.0.len());
        for &header in flow.order.iter().filter(|&&block| flow.is_header(block)) {
            written[header] = vec![flow.irreducible; self.count()];
        }
        for &block in &flow.order {
            for header in flow.loops_around(block) {
                for op in lowered.ops_of(block) {
                    self.for_each_write(op, |cells| written[header][cells].fill(true));
                }
            }
        }
        written
    }

    fn for_each_write(&self, op: &Op, mut visit: impl FnMut(Range<usize>)) {
        match *op {
            Op::WriteScalar(register, _) => visit(register.index()..register.index() + 1),
            Op::WriteScalarAt { base, .. } => visit(base.index()..Sgpr::COUNT),
            Op::WriteScc(_) => visit(RegisterCell::SCC.0..RegisterCell::SCC.0 + 1),
            Op::WriteVectorAt { base, .. } => visit(self.vector(base, 0).0..self.first_lds()),
            Op::WriteVector { register, .. } | Op::WriteLane { register, .. } => {
                visit(self.vector(register, 0).0..self.vector(register, self.lanes).0);
                self.spills_in(register).for_each(|(cell, _)| visit(cell.0..cell.0 + 1));
            }
            _ => {}
        }
    }
}

#[derive(Clone)]
pub struct RegisterState(Vec<Value>);

impl RegisterState {
    pub fn new(cells: &Cells) -> Self {
        let mut state = Self(vec![Graph::UNDEFINED; cells.count()]);
        state[RegisterCell::SCC] = Graph::FALSE;
        cells.lds_stores().for_each(|(_, happened)| state[happened] = Graph::FALSE);
        state
    }

    pub fn exec(&self) -> [Value; 2] {
        [Sgpr::EXEC_LO, Sgpr::EXEC_HI].map(|register| self[RegisterCell::scalar(register)])
    }
}

impl Index<RegisterCell> for RegisterState {
    type Output = Value;

    fn index(&self, cell: RegisterCell) -> &Value {
        &self.0[cell.0]
    }
}

impl IndexMut<RegisterCell> for RegisterState {
    fn index_mut(&mut self, cell: RegisterCell) -> &mut Value {
        &mut self.0[cell.0]
    }
}
