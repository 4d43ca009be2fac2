//! The GPU's memory, which the program maps and the recorder reads, and what changed in it.
//!
//! The CPU's writes are found by comparing a mapping with a copy of it as the capture has it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use super::{protocol, system};
use crate::capture::{Address, EventId, MemoryError, Record, Span};
use crate::pm4::CommandMemory;
use crate::replay::executor::Backend;

/// Small enough to stay in the cache between being read and being compared.
const PIECE_WORDS: usize = 16 << 10;
/// Changes closer than this share a record, whose header is five words long.
const MAX_GAP_WORDS: usize = 8;

struct Mapping {
    span: Span,
    file_offset: u64,
    /// By piece. One that was never written is absent.
    recorded: BTreeMap<usize, Box<[u32]>>,
}

pub struct SharedMemory {
    file: File,
    mappings: BTreeMap<Address, Mapping>,
    /// Why a packet's write did not reach the file.
    pub write_error: Option<io::Error>,
}

impl SharedMemory {
    pub fn new() -> io::Result<Self> {
        let file = system::anonymous_file(c"wavelens-gpu-memory")?;
        file.set_len(protocol::MEMORY_BYTES)?;
        Ok(Self { file, mappings: BTreeMap::new(), write_error: None })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Empties the memory for a new process, and gives the mappings that the last one left.
    pub fn reset(&mut self) -> io::Result<Vec<Address>> {
        self.release(0, protocol::MEMORY_BYTES)?;
        Ok(std::mem::take(&mut self.mappings).into_keys().collect())
    }

    pub fn map(&mut self, span: Span, file_offset: u64) {
        self.mappings.insert(span.start, Mapping { span, file_offset, recorded: BTreeMap::new() });
    }

    /// Whether a mapping started there.
    pub fn unmap(&mut self, start: Address) -> bool {
        self.mappings.remove(&start).is_some()
    }

    pub fn release(&mut self, file_offset: u64, bytes: u64) -> io::Result<()> {
        system::punch_hole(&self.file, file_offset, bytes)
    }

    /// Hands over each run of words that changed in the mapping at `start` since the last call.
    pub fn changes(&mut self, start: Address, mut changed: impl FnMut(Address, &[u32])) -> io::Result<()> {
        static ZEROS: [u32; PIECE_WORDS] = [0; PIECE_WORDS];
        let Some(mapping) = self.mappings.get_mut(&start) else { return Ok(()) };
        let words = (mapping.span.bytes / 4) as usize;
        let mut buffer = vec![0u32; PIECE_WORDS.min(words)];
        for (piece, first) in (0..words).step_by(PIECE_WORDS).enumerate() {
            let now = &mut buffer[..PIECE_WORDS.min(words - first)];
            self.file.read_exact_at(bytemuck::cast_slice_mut(now), mapping.file_offset + 4 * first as u64)?;
            let before = mapping.recorded.get(&piece).map_or(&ZEROS[..now.len()], |before| before);
            if now != before {
                for run in changed_runs(before, now) {
                    changed(start + 4 * (first + run.start) as u64, &now[run]);
                }
                mapping.recorded.insert(piece, (*now).into());
            }
        }
        Ok(())
    }

    fn mapping_of(&mut self, span: Span) -> Result<(&mut Mapping, u64), MemoryError> {
        let unmapped = || MemoryError::Unmapped(span.start);
        let (_, mapping) = self.mappings.range_mut(..=span.start).next_back().ok_or_else(unmapped)?;
        let offset = span.start.get() - mapping.span.start.get();
        (span.end() <= mapping.span.end()).then_some((mapping, offset)).ok_or_else(unmapped)
    }
}

impl Backend for SharedMemory {
    /// The recorder makes its records from this memory, which therefore has their effect already.
    fn apply(&mut self, _: &Record<'_>) -> Result<(), MemoryError> {
        Ok(())
    }

    fn check(&mut self, span: Span) -> Result<(), MemoryError> {
        self.mapping_of(span).map(drop)
    }

    /// The program sees the write, but the capture does not get it, since a replay makes it again. Changes are found
    /// word by word, so only whole, aligned words are written.
    fn write(&mut self, _: EventId, to: Address, bytes: &[u8]) -> Result<(), MemoryError> {
        let words = if to.get().is_multiple_of(4) { bytes.as_chunks::<4>().0 } else { &[] };
        let (mapping, offset) = self.mapping_of(Span::new(to, 4 * words.len() as u64))?;
        let mapped_words = (mapping.span.bytes / 4) as usize;
        for (index, &word) in ((offset / 4) as usize..).zip(words) {
            let piece = index / PIECE_WORDS;
            let zeros = || vec![0; PIECE_WORDS.min(mapped_words - piece * PIECE_WORDS)].into();
            mapping.recorded.entry(piece).or_insert_with(zeros)[index % PIECE_WORDS] = u32::from_le_bytes(word);
        }
        let file_offset = mapping.file_offset + offset;
        self.write_error = self.file.write_all_at(words.as_flattened(), file_offset).err().or(self.write_error.take());
        Ok(())
    }
}

impl CommandMemory for SharedMemory {
    fn read(&mut self, address: Address, into: &mut [u8]) -> Result<(), MemoryError> {
        let (mapping, offset) = self.mapping_of(Span::new(address, into.len() as u64))?;
        let file_offset = mapping.file_offset + offset;
        self.file.read_exact_at(into, file_offset).map_err(|error| MemoryError::Unreadable(address, error.to_string()))
    }
}

fn changed_runs(before: &[u32], now: &[u32]) -> Vec<Range<usize>> {
    const STRIDE: usize = 256;
    let mut runs: Vec<Range<usize>> = Vec::new();
    for (first, (before, now)) in (0..).step_by(STRIDE).zip(before.chunks(STRIDE).zip(now.chunks(STRIDE))) {
        if before == now {
            continue;
        }
        for index in (0..now.len()).filter(|&index| before[index] != now[index]).map(|index| first + index) {
            match runs.last_mut() {
                Some(run) if index - run.end <= MAX_GAP_WORDS => run.end = index + 1,
                _ => runs.push(index..index + 1),
            }
        }
    }
    runs
}
