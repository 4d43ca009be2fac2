//! What planning and recording an event work on.

use super::batch::CommandBatch;
use super::memory::CoherentMemory;
use super::pipelines::ProgramMemory;
use crate::capture::{Address, GuestMemory};
use crate::translate::ScalarMemory;

/// Guest memory, and the batch that records the event's commands and any copies that they need.
pub struct GpuContext<'a> {
    pub memory: &'a mut CoherentMemory,
    pub batch: &'a mut CommandBatch,
}

impl ScalarMemory for GpuContext<'_> {
    fn read_words(&mut self, address: Address, words: &mut [u32]) -> bool {
        self.memory.read(self.batch, address, bytemuck::cast_slice_mut(words)).is_ok()
    }
}

impl ProgramMemory for GpuContext<'_> {
    fn mappings(&self) -> &GuestMemory {
        self.memory.guest()
    }
}
