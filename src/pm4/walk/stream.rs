//! Fetches the packets of one submission, through nested and chained buffers.

use rustc_hash::FxHashSet;

use super::{CommandMemory, limits};
use crate::capture::{Address, MemoryError, Span};
use crate::pm4::{PacketHeader, PacketOpcode};
use crate::refusal::{Refusal, RefusalKind};

const PREFETCH_WORDS: u64 = 512;

#[derive(Clone)]
struct IndirectBuffer {
    /// What is left of the buffer.
    left: Span,
    /// Every buffer that this level has been, through chaining.
    visited: FxHashSet<Span>,
}

impl IndirectBuffer {
    fn new(buffer: Span) -> Self {
        Self { left: buffer, visited: [buffer].into_iter().collect() }
    }
}

#[derive(Clone, Default)]
pub struct PacketStream {
    levels: Vec<IndirectBuffer>,
    prefetched: Vec<u32>,
    prefetched_from: Address,
    buffers: u32,
    words: u64,
    /// An event has run since the last decision, so memory may have changed.
    has_progressed: bool,
}

impl PacketStream {
    pub fn new(commands: Span) -> Self {
        Self { levels: vec![IndirectBuffer::new(commands)], words: commands.bytes / 4, ..Self::default() }
    }

    /// The address and depth of the next packet.
    pub fn next_packet(&mut self) -> Option<(Address, u8)> {
        while self.levels.pop_if(|level| level.left.bytes < 4).is_some() {}
        Some((self.levels.last()?.left.start, self.levels.len() as u8 - 1))
    }

    /// Puts the next packet's header and body in `words`. If it cannot, the rest of its buffer is given up.
    pub fn read_packet(
        &mut self,
        memory: &mut impl CommandMemory,
        words: &mut Vec<u32>,
    ) -> Result<PacketOpcode, Refusal> {
        let left = self.levels.last().map(|level| level.left).unwrap_or_default();
        let read = self.read_from(left, memory, words);
        self.skip(if read.is_ok() { words.len() as u64 } else { u64::MAX });
        read
    }

    fn read_from(
        &mut self,
        left: Span,
        memory: &mut impl CommandMemory,
        words: &mut Vec<u32>,
    ) -> Result<PacketOpcode, Refusal> {
        let missing = |error: MemoryError| {
            let refusal = Refusal::from(error);
            Refusal { message: format!("a command buffer cannot be read: {}", refusal.message), ..refusal }
        };
        let damaged = |problem: String| {
            let message = format!("{problem}; the last {} bytes of its buffer were not run", left.bytes);
            let next_step = "Check the buffer's address and size, and that the capture holds its contents.";
            Refusal::new(RefusalKind::UnknownPacket, message, next_step)
        };
        let header = PacketHeader(self.fetch(left, 1, memory).map_err(missing)?[0]);
        let (opcode, body) = header
            .parse()
            .ok_or_else(|| damaged(format!("{:#010x} at {} is not a type-3 packet header", header.0, left.start)))?;
        if body as u64 >= left.bytes / 4 {
            return Err(damaged(format!("{opcode} at {}, with {body} words of body, runs past the end", left.start)));
        }
        words.clear();
        words.extend_from_slice(self.fetch(left, 1 + body, memory).map_err(missing)?);
        Ok(opcode)
    }

    fn fetch(&mut self, left: Span, count: usize, memory: &mut impl CommandMemory) -> Result<&[u32], MemoryError> {
        let held = Span::new(self.prefetched_from, 4 * self.prefetched.len() as u64);
        if !held.contains(left.start) || held.end() - left.start.get() < 4 * count as u64 {
            self.prefetched_from = left.start;
            let ahead = count.max(PREFETCH_WORDS.min(left.bytes / 4) as usize);
            self.prefetch(ahead, memory).or_else(|_| self.prefetch(count, memory))?;
        }
        Ok(&self.prefetched[(left.start.get() - self.prefetched_from.get()) as usize / 4..][..count])
    }

    fn prefetch(&mut self, count: usize, memory: &mut impl CommandMemory) -> Result<(), MemoryError> {
        self.prefetched.resize(count, 0);
        let read = memory.read(self.prefetched_from, bytemuck::cast_slice_mut(&mut self.prefetched));
        read.inspect_err(|_| self.prefetched.clear())
    }

    /// Has the next packet read from memory afresh, as earlier ones may have rewritten it.
    pub fn forget_prefetched(&mut self) {
        self.prefetched.clear();
    }

    pub fn skip(&mut self, words: u64) {
        if let Some(IndirectBuffer { left, .. }) = self.levels.last_mut() {
            let bytes = words.saturating_mul(4).min(left.bytes);
            *left = Span::new(left.start + bytes, left.bytes - bytes);
        }
    }

    pub fn is_at_buffer_end(&self) -> bool {
        self.levels.last().is_none_or(|level| level.left.bytes < 4)
    }

    pub fn pass_event(&mut self) {
        self.has_progressed = true;
    }

    /// A packet tests memory. If that may have changed, coming back to a buffer is a loop that can end.
    pub fn decide(&mut self) {
        if std::mem::take(&mut self.has_progressed) {
            self.levels.iter_mut().for_each(|level| level.visited = FxHashSet::default());
        }
    }

    /// Calls `buffer`, or with `chain` jumps to it.
    pub fn enter(&mut self, buffer: Span, chain: bool) -> Result<(), Refusal> {
        self.forget_prefetched();
        self.spend((buffer.bytes / 4) as u32)?;
        self.buffers += 1;
        if self.levels.iter().any(|level| level.visited.contains(&buffer)) {
            return Err(self.give_up(&format!("the command buffer at {} leads back to itself", buffer.start)));
        }
        if !chain && self.levels.len() > limits::NESTING {
            return Err(self.give_up(&format!("command buffers are nested more than {} deep", limits::NESTING)));
        }
        if self.buffers > limits::BUFFERS {
            return Err(self.give_up(&format!("more than {} command buffers are entered", limits::BUFFERS)));
        }
        match self.levels.last_mut() {
            Some(level) if chain => {
                level.visited.insert(buffer);
                level.left = buffer;
            }
            _ => self.levels.push(IndirectBuffer::new(buffer)),
        }
        Ok(())
    }

    /// Counts words of commands or of loaded registers against the submission's limit.
    pub fn spend(&mut self, words: u32) -> Result<(), Refusal> {
        self.words += u64::from(words);
        if self.words > limits::WORDS {
            return Err(self.give_up(&format!("more than {} words of commands are read", limits::WORDS)));
        }
        Ok(())
    }

    fn give_up(&mut self, problem: &str) -> Refusal {
        self.levels.clear();
        let message = format!("{problem}; the rest of the submission was not run");
        Refusal::new(RefusalKind::InputLimit, message, "Check the INDIRECT_BUFFER packets that lead here.")
    }
}
