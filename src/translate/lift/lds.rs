//! LDS in a group whose lanes are written out one by one. There is no array: each store leaves its address and value
//! in cells, and a load chooses among the stores before it. Most addresses are constants, so little of that remains.

use super::Lifter;
use super::registers::RegisterCell;
use crate::isa::micro::{AccessWidth, Binary, MemoryOperand, Op, Value};
use crate::translate::graph::Graph;
use crate::translate::lower::LoweredProgram;

/// One word, or part of one, that one lane may store.
#[derive(Clone, Copy)]
pub struct LdsStore {
    /// The operation's position in the source.
    op: usize,
    lane: usize,
    word: u32,
    bytes: u32,
}

impl LdsStore {
    /// A store has three cells: whether it ran, its address and its value.
    pub const CELLS: usize = 3;

    /// Lists the program's LDS stores in the order of execution.
    pub fn all(lowered: &LoweredProgram, live_lanes: usize) -> Vec<Self> {
        let instructions =
            lowered.flow.order.iter().flat_map(|&block| &lowered.instructions[lowered.blocks[block].clone()]);
        let mut stores = Vec::new();
        for op in instructions.flat_map(|instruction| instruction.ops.clone()) {
            if let Op::Store { place: MemoryOperand::Lds(_), unit, .. } = lowered.body.ops()[op] {
                for lane in 0..live_lanes {
                    stores.extend((0..unit.words() as u32).map(|word| Self {
                        op,
                        lane,
                        word,
                        bytes: unit.bytes().min(4),
                    }));
                }
            }
        }
        stores
    }
}

impl Lifter<'_> {
    pub(super) fn store_lds(&mut self, op: usize, lane: usize, address: Value, data: &[Value]) {
        let (cells, active) = (self.cells, self.is_active(lane));
        for (store, first) in cells.lds_stores().filter(|(store, _)| (store.op, store.lane) == (op, lane)) {
            let address = self.build.with(Binary::Add, address, 4 * store.word);
            for (cell, value) in (first.0..).zip([active, address, data[store.word as usize]]) {
                self.state[RegisterCell(cell)] = value;
            }
        }
    }

    pub(super) fn load_lds(&mut self, address: Value, unit: AccessWidth, word: u8) -> Value {
        let address = self.build.with(Binary::Add, address, 4 * u32::from(word));
        let (wanted, shift) = self.word_and_shift(address);
        let mut loaded = Graph::ZERO;
        for (store, first) in self.cells.lds_stores() {
            let [happened, address, value] = [0, 1, 2].map(|cell| self.state[RegisterCell(first.0 + cell)]);
            let (written, shift) = self.word_and_shift(address);
            let is_here = self.build.binary(Binary::Equal, written, wanted);
            let hits = self.build.binary(Binary::And, happened, is_here);
            if hits != Graph::FALSE {
                let merged = if store.bytes == 4 { value } else { self.insert(loaded, value, shift, store.bytes) };
                loaded = self.build.select(hits, merged, loaded);
            }
        }
        if let AccessWidth::Words(_) = unit {
            return loaded;
        }
        let shifted = self.build.binary(Binary::ShiftRight, loaded, shift);
        self.build.field(shifted, 0, 8 * unit.bytes())
    }

    fn word_and_shift(&mut self, address: Value) -> (Value, Value) {
        let byte = self.build.with(Binary::And, address, 3);
        (self.build.with(Binary::ShiftRight, address, 2), self.build.with(Binary::ShiftLeft, byte, 3))
    }

    fn insert(&mut self, word: Value, part: Value, shift: Value, bytes: u32) -> Value {
        let ones = self.build.word((1 << (8 * bytes)) - 1);
        let [mask, part] = [ones, part].map(|bits| self.build.binary(Binary::ShiftLeft, bits, shift));
        let changes = self.build.binary(Binary::Xor, word, part);
        let changes = self.build.binary(Binary::And, changes, mask);
        self.build.binary(Binary::Xor, word, changes)
    }
}
