//! The observation buffer, in which a loop that hits its bound, or a jump that misses its targets, leaves
//! its event's tag.
//!
//! No event reads it back. It is copied to a log after each dispatch that loops and after each frame whose draws do,
//! and the log is read when somebody asks. So of the draws in one frame, only the last one cut is reported.

use wgpu::BufferUsages;

use super::batch::CommandBatch;
use super::device::Device;
use crate::capture::EventId;
use crate::translate::binding;

const LOG_WORDS: u64 = 1024;
const TAG_OFFSET: u64 = binding::CUT_LOOP_WORD as u64 * 4;

pub struct Observation {
    pub buffer: wgpu::Buffer,
    /// The logs not yet read, and the words used in the last.
    logs: Vec<wgpu::Buffer>,
    logged: u64,
    /// Whether a program with a loop has been recorded since the last copy.
    pub pending: bool,
}

/// Why a program ended early.
#[derive(Clone, Copy)]
pub enum EarlyExit {
    Loop,
    Jump,
}

/// Never 0, which means that no loop was cut.
pub fn tag(event: EventId) -> u32 {
    event.next().0
}

impl Observation {
    pub fn new(device: &Device) -> Self {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let buffer = device.buffer("observation", binding::OBSERVATION_BYTES.into(), usage);
        Self { buffer, logs: Vec::new(), logged: 0, pending: false }
    }

    pub fn log(&mut self, batch: &mut CommandBatch) {
        if !std::mem::take(&mut self.pending) {
            return;
        }
        if self.logs.is_empty() || self.logged == LOG_WORDS {
            self.logs.push(batch.readable_buffer(LOG_WORDS * 4));
            self.logged = 0;
        }
        let encoder = batch.encoder();
        encoder.copy_buffer_to_buffer(&self.buffer, TAG_OFFSET, &self.logs[self.logs.len() - 1], self.logged * 4, 4);
        encoder.clear_buffer(&self.buffer, TAG_OFFSET, Some(4));
        self.logged += 1;
    }

    /// The events that were cut short since the last call. It waits only if a program that may be has run.
    pub fn take_cuts(&mut self, batch: &mut CommandBatch) -> Vec<(EventId, EarlyExit)> {
        self.log(batch);
        let tags = self.logs.drain(..).flat_map(|log| bytemuck::pod_collect_to_vec::<u8, u32>(&batch.read(&log)));
        let cut = |tag: u32| if tag & binding::LOST_JUMP_BIT == 0 { EarlyExit::Loop } else { EarlyExit::Jump };
        tags.filter_map(|tag| Some((EventId((tag & !binding::LOST_JUMP_BIT).checked_sub(1)?), cut(tag)))).collect()
    }
}
