//! Builds the pipelines of events that the replay has not reached, on another thread.

use super::draw::RenderPlan;
use super::pipelines::{Planner, ProgramMemory};
use super::plan::EventPlan;
use super::report::EventReport;
use crate::capture::GuestChip;
use crate::pm4::Registers;
use crate::pm4::state::{DispatchCall, DispatchState, DrawState};

/// It sees only what the CPU wrote, so it may guess wrong. That costs time and no more: it changes no count, and any
/// refusal is found again by the replay.
pub struct Prebuilder(pub(super) Planner);

impl Prebuilder {
    pub fn set_chip(&mut self, chip: GuestChip) {
        self.0.chip = chip;
    }

    pub fn draw(&mut self, memory: &mut impl ProgramMemory, registers: &Registers) {
        if let Some(state) = DrawState::decode(registers).ok().filter(|state| state.geometry.is_none()) {
            _ = RenderPlan::new(&mut self.0, memory, &state, &mut EventReport::default());
        }
    }

    pub fn dispatch(&mut self, memory: &mut impl ProgramMemory, registers: &Registers, call: &DispatchCall) {
        if let Ok(state) = DispatchState::decode(registers, *call) {
            _ = EventPlan::default().add_dispatch(&mut self.0, memory, &state, &mut EventReport::default());
        }
    }
}
