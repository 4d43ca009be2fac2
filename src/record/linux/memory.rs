//! The GPU's memory, which the program maps and the recorder reads, and what changed in it.
//!
//! The recorder keeps a copy of each mapping, with what the CPU is known to have written and what the GPU has been
//! seen to write. Where the two differ, the CPU has written since.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU32, Ordering};

use rustc_hash::FxHashMap;

use super::protocol;
use super::system::{self, SharedWords};
use crate::capture::{Address, EventId, MemoryError, Record, Span};
use crate::pm4::CommandMemory;
use crate::replay::executor::Backend;

const PAGE_WORDS: usize = 1024;
/// Small enough to stay in the cache between being read and being compared.
const PIECE_WORDS: usize = 16 * PAGE_WORDS;
/// Changes closer than this share a record, whose header is five words long.
const MAX_GAP_WORDS: usize = 8;

static ZEROS: [u32; PAGE_WORDS] = [0; PAGE_WORDS];

struct KnownPage {
    words: [u32; PAGE_WORDS],
    /// The words between two changes may then be the GPU's, and must stay out of the capture.
    gpu_wrote: bool,
}

struct Mapping {
    span: Span,
    file_offset: u64,
    /// By page. One that was never written is absent.
    known: FxHashMap<usize, Box<KnownPage>>,
    /// Made at the GPU's first write.
    shared: Option<SharedWords>,
    /// Whether the CPU can see it.
    is_exposed: bool,
    /// Covers what the GPU has written while the CPU could not see it.
    stale: Option<Span>,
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
        let known = FxHashMap::default();
        let mapping = Mapping { span, file_offset, known, shared: None, is_exposed: false, stale: None };
        self.mappings.insert(span.start, mapping);
    }

    /// Whether a mapping started there.
    pub fn unmap(&mut self, start: Address) -> bool {
        self.mappings.remove(&start).is_some()
    }

    pub fn release(&mut self, file_offset: u64, bytes: u64) -> io::Result<()> {
        system::punch_hole(&self.file, file_offset, bytes)
    }

    pub fn expose(&mut self, start: Address) {
        self.mappings.entry(start).and_modify(|mapping| mapping.is_exposed = true);
    }

    /// What has to be [stored](Self::store) for the mapping at `start` to be up to date.
    pub fn take_stale(&mut self, start: Address) -> Option<Span> {
        self.mappings.get_mut(&start)?.stale.take()
    }

    /// The GPU may have written to `span`. Gives the whole words of it that the CPU can see, mapping by mapping, and
    /// remembers the rest as stale.
    pub fn exposed_parts(&mut self, span: Span) -> Vec<Span> {
        let between = |start: u64, end: u64| Span::new(Address::new(start), end - start);
        let span = between(span.start.get() & !3, span.end().min(1 << 48).next_multiple_of(4));
        let first = self.mappings.range(..=span.start).next_back().map_or(span.start, |(&start, _)| start);
        let mut parts = Vec::new();
        for (_, mapping) in self.mappings.range_mut(first..).take_while(|(start, _)| start.get() < span.end()) {
            match (mapping.span.intersection(span), mapping.stale) {
                (None, _) => {}
                (Some(part), _) if mapping.is_exposed => parts.push(part),
                (Some(part), stale) => {
                    let stale = stale.unwrap_or(part);
                    mapping.stale = Some(between(stale.start.min(part.start).get(), stale.end().max(part.end())));
                }
            }
        }
        parts
    }

    /// Hands over each run of words that the CPU has changed in `pages`, which are whole pages of one mapping.
    pub fn changes(&mut self, pages: Span, mut changed: impl FnMut(Address, &[u32])) -> io::Result<()> {
        let Ok((mapping, words)) = mapping_of(&mut self.mappings, pages) else { return Ok(()) };
        let mut buffer = vec![0u32; PIECE_WORDS.min(words.len())];
        for first in words.clone().step_by(PIECE_WORDS) {
            let piece = &mut buffer[..PIECE_WORDS.min(words.end - first)];
            self.file.read_exact_at(bytemuck::cast_slice_mut(piece), mapping.file_offset + 4 * first as u64)?;
            let (mut runs, mut follows_gpu) = (Vec::<Range<usize>>::new(), false);
            for (at, now) in (0..).step_by(PAGE_WORDS).zip(piece.chunks(PAGE_WORDS)) {
                let index = (first + at) / PAGE_WORDS;
                let (before, gpu_wrote) =
                    mapping.known.get(&index).map_or((&ZEROS, false), |it| (&it.words, it.gpu_wrote));
                let gap = if std::mem::replace(&mut follows_gpu, gpu_wrote) || gpu_wrote { 0 } else { MAX_GAP_WORDS };
                if *now == before[..now.len()] {
                    continue;
                }
                for word in (0..now.len()).filter(|&word| before[word] != now[word]).map(|word| at + word) {
                    match runs.last_mut() {
                        Some(run) if word - run.end <= gap => run.end = word + 1,
                        _ => runs.push(word..word + 1),
                    }
                }
                known_page(&mut mapping.known, index).words[..now.len()].copy_from_slice(now);
            }
            for run in runs {
                changed(mapping.span.start + 4 * (first + run.start) as u64, &piece[run]);
            }
        }
        Ok(())
    }

    /// Gives the program the GPU's words, within one mapping. The capture does not get them, since a replay makes them
    /// again. Only bytes that the GPU changed are touched: another thread of the program may be writing beside them.
    pub fn store(&mut self, to: Address, mut words: &[u32]) -> io::Result<()> {
        let span = Span::new(to, 4 * words.len() as u64);
        let Ok((mapping, Range { start: mut at, .. })) = mapping_of(&mut self.mappings, span) else { return Ok(()) };
        let shared = match &mut mapping.shared {
            Some(shared) => shared,
            absent => absent.insert(SharedWords::map(&self.file, mapping.file_offset, mapping.span.bytes)?),
        };
        while let Some(new) =
            words.split_off(..words.len().min(PAGE_WORDS - at % PAGE_WORDS)).filter(|new| !new.is_empty())
        {
            let (index, within) = (at / PAGE_WORDS, at % PAGE_WORDS..at % PAGE_WORDS + new.len());
            if *new != mapping.known.get(&index).map_or(&ZEROS, |page| &page.words)[within.clone()] {
                let page = known_page(&mut mapping.known, index);
                page.gpu_wrote = true;
                for ((word, known), &new) in shared.get()[at..].iter().zip(&mut page.words[within]).zip(new) {
                    if *known != new {
                        store_changed_bytes(word, std::mem::replace(known, new), new);
                    }
                }
            }
            at += new.len();
        }
        Ok(())
    }
}

fn known_page(pages: &mut FxHashMap<usize, Box<KnownPage>>, index: usize) -> &mut KnownPage {
    pages.entry(index).or_insert_with(|| Box::new(KnownPage { words: ZEROS, gpu_wrote: false }))
}

/// The store releases, so that a program that sees a fence also sees what was stored before it.
fn store_changed_bytes(word: &AtomicU32, old: u32, mut new: u32) {
    let current = word.load(Ordering::Relaxed);
    if current != old {
        let changed = u32::from_ne_bytes((old ^ new).to_ne_bytes().map(|byte| if byte == 0 { 0 } else { 0xff }));
        new = new & changed | current & !changed;
    }
    word.store(new, Ordering::Release);
}

/// The mapping that holds all of `span`, and the span's words in it.
fn mapping_of(
    mappings: &mut BTreeMap<Address, Mapping>,
    span: Span,
) -> Result<(&mut Mapping, Range<usize>), MemoryError> {
    let unmapped = || MemoryError::Unmapped(span.start);
    let (_, mapping) = mappings.range_mut(..=span.start).next_back().ok_or_else(unmapped)?;
    let word = |address: u64| ((address - mapping.span.start.get()) / 4) as usize;
    let words = word(span.start.get())..word(span.end());
    (span.end() <= mapping.span.end()).then_some((mapping, words)).ok_or_else(unmapped)
}

impl Backend for SharedMemory {
    /// The recorder makes its records from this memory, which therefore has their effect already.
    fn apply(&mut self, _: &Record<'_>) -> Result<(), MemoryError> {
        Ok(())
    }

    fn check(&mut self, span: Span) -> Result<(), MemoryError> {
        mapping_of(&mut self.mappings, span).map(drop)
    }

    /// Changes are found word by word, so only whole, aligned words are written.
    fn write(&mut self, _: EventId, to: Address, bytes: &[u8]) -> Result<(), MemoryError> {
        let whole = if to.get().is_multiple_of(4) { &bytes[..bytes.len() & !3] } else { &[] };
        self.check(Span::new(to, whole.len() as u64))?;
        self.write_error = self.store(to, &bytemuck::pod_collect_to_vec(whole)).err().or(self.write_error.take());
        Ok(())
    }
}

impl CommandMemory for SharedMemory {
    fn read(&mut self, address: Address, into: &mut [u8]) -> Result<(), MemoryError> {
        let (mapping, _) = mapping_of(&mut self.mappings, Span::new(address, into.len() as u64))?;
        let file_offset = mapping.file_offset + (address.get() - mapping.span.start.get());
        self.file.read_exact_at(into, file_offset).map_err(|error| MemoryError::Unreadable(address, error.to_string()))
    }
}
