//! What planning and recording an event work on.

use super::batch::CommandBatch;
use super::memory::CoherentMemory;
use super::pipelines::ProgramMemory;
use super::report::Writer;
use crate::capture::{Address, GuestMemory, Payload, Span};
use crate::pm4::on_chip::PassBuffer;
use crate::refusal::{Refusal, RefusalKind};
use crate::translate::ScalarMemory;

/// Guest memory, and the batch that records the event's commands and any copies that they need.
pub struct GpuContext<'a> {
    pub memory: &'a mut CoherentMemory,
    pub batch: &'a mut CommandBatch,
}

impl GpuContext<'_> {
    /// Maps one of a pass's own buffers while `work` runs.
    pub fn with_buffer<T>(
        &mut self,
        buffer: PassBuffer,
        bytes: u64,
        work: impl FnOnce(&mut Self) -> Result<T, Vec<Refusal>>,
    ) -> Result<T, Vec<Refusal>> {
        self.memory.map(Span::new(buffer.address(), bytes.max(1).next_multiple_of(256))).map_err(|mapping| {
            let message = format!("the capture maps {}, which the replay keeps for its own buffers", mapping.start);
            Refusal::new(RefusalKind::InputLimit, message, "Have the capture's writer leave that mapping out.")
        })?;
        let result = work(self);
        self.memory.unmap(self.batch, buffer.address());
        result
    }

    pub fn upload<T: bytemuck::NoUninit>(&mut self, to: Address, values: &[T]) -> Result<(), Refusal> {
        Ok(self.memory.write(self.batch, Writer::Cpu, to, Payload::Bytes(bytemuck::cast_slice(values)))?)
    }

    pub fn download<T: bytemuck::Pod>(&mut self, from: Address, into: &mut [T]) -> Result<(), Refusal> {
        self.memory.read(self.batch, from, bytemuck::cast_slice_mut(into))?;
        Ok(self.batch.check()?)
    }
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
