//! Builds the pipelines of events that the replay has not reached, on another thread.

use super::dispatch::DispatchPlan;
use super::draw::DrawPlan;
use super::pipelines::{Planner, ProgramMemory};
use super::report::EventReport;
use crate::capture::{self, Address, GuestMemory};
use crate::pm4::Registers;
use crate::pm4::state::{DispatchCall, DispatchState, DrawState};
use crate::translate::ScalarMemory;

/// It sees only what the CPU wrote, so it may guess wrong. That costs time and no more: it changes no count, and any
/// refusal is found again by the replay.
pub struct Prebuilder(pub(super) Planner);

struct CpuMemory<'a>(&'a GuestMemory);

impl ScalarMemory for CpuMemory<'_> {
    fn read_words(&mut self, address: Address, words: &mut [u32]) -> bool {
        self.0.read_words(address, words).is_ok()
    }
}

impl ProgramMemory for CpuMemory<'_> {
    fn mappings(&self) -> &GuestMemory {
        self.0
    }
}

impl Prebuilder {
    pub fn set_chip(&mut self, chip: capture::GuestChip) {
        self.0.chip = chip;
    }

    pub fn draw(&mut self, memory: &GuestMemory, registers: &Registers) {
        if let Ok(state) = DrawState::decode(registers) {
            _ = DrawPlan::new(&mut self.0, &mut CpuMemory(memory), &state, &mut EventReport::default());
        }
    }

    pub fn dispatch(&mut self, memory: &GuestMemory, registers: &Registers, call: &DispatchCall) {
        if let Ok(state) = DispatchState::decode(registers, *call) {
            _ = DispatchPlan::new(&mut self.0, &mut CpuMemory(memory), &state, &mut EventReport::default());
        }
    }
}
