//! Guest memory: mappings of sparse, copy-on-write pages.
//!
//! A clone is a snapshot and costs two reference counts. Unmapped memory is an error, never zeros. Zeros take no
//! room, and the body of a large write stays in the capture's store until something changes it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::store::ByteStore;
use super::{Address, Payload, RangeMap, Span};
use crate::refusal::{Refusal, RefusalKind};

const PAGE_BYTES: usize = 4096;
const CHUNK_PAGES: usize = 64;
const CHUNK_BYTES: usize = PAGE_BYTES * CHUNK_PAGES;

type Page = Option<Arc<[u8; PAGE_BYTES]>>;
static ZERO_PAGE: [u8; PAGE_BYTES] = [0; PAGE_BYTES];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MemoryError {
    #[error("the memory at {0} was not captured")]
    Unmapped(Address),
    #[error("the memory at {0} cannot be read back from the capture: {1}")]
    Unreadable(Address, String),
}

impl From<MemoryError> for Refusal {
    fn from(error: MemoryError) -> Self {
        let next_step = "Have the capture's writer map and write this memory before the submission that uses it. \
                         A bare stream takes it from --memory.";
        Self::new(RefusalKind::MissingMemory, error.to_string(), next_step)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Mappings {
    /// The size of each, by its start.
    sizes: BTreeMap<Address, u64>,
    /// The same bytes with neighbours joined, so that a span over many mappings takes one search.
    mapped: RangeMap<()>,
}

impl Mappings {
    pub fn count(&self) -> usize {
        self.sizes.len()
    }

    fn last_from(&self, address: Address) -> Option<Span> {
        self.sizes.range(..=address).next_back().map(|(&start, &bytes)| Span::new(start, bytes))
    }

    /// Fails with a mapping that `new` overlaps.
    pub fn insert(&mut self, new: Span) -> Result<(), Span> {
        let last = new.start + new.bytes.saturating_sub(1);
        if let Some(old) = self.last_from(last).filter(|old| old.end() > new.start.get()) {
            return Err(old);
        }
        self.sizes.insert(new.start, new.bytes);
        self.mapped.insert(new, ());
        Ok(())
    }

    pub fn remove(&mut self, start: Address) -> Option<Span> {
        let span = Span::new(start, self.sizes.remove(&start)?);
        self.mapped.remove(span);
        Some(span)
    }

    /// How many bytes from the start of `span` are mapped without a gap.
    pub fn mapped_bytes(&self, span: Span) -> u64 {
        self.mapped.within(span).next().filter(|(part, ())| part.start == span.start).map_or(0, |(part, ())| part.bytes)
    }
}

#[derive(Clone, Debug)]
enum MemoryChunk {
    Pages(Arc<[Page; CHUNK_PAGES]>),
    Stored { store: Arc<ByteStore>, offset: u64 },
}

impl MemoryChunk {
    fn held_pages(self) -> u64 {
        match self {
            Self::Pages(pages) => pages.iter().flatten().count() as u64,
            Self::Stored { .. } => 0,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct GuestMemory {
    mappings: Arc<Mappings>,
    /// By address divided by the chunk size. An absent chunk or page holds zeros.
    chunks: Arc<BTreeMap<u64, MemoryChunk>>,
    held_pages: u64,
}

/// Splits `bytes` bytes from `start` at multiples of `unit`: each piece's unit, its offset in that unit, and its range.
fn pieces(start: u64, bytes: usize, unit: usize) -> impl Iterator<Item = (u64, usize, Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let at = start + done as u64;
        let within = (at % unit as u64) as usize;
        let range = done..bytes.min(done + unit - within);
        done = range.end;
        (!range.is_empty()).then_some((at / unit as u64, within, range))
    })
}

impl GuestMemory {
    /// Makes zeroed memory appear. Fails with a mapping that it would overlap.
    pub fn map(&mut self, span: Span) -> Result<(), Span> {
        Arc::make_mut(&mut self.mappings).insert(span)
    }

    /// Ends the mapping that starts at `start`, and returns what it covered.
    pub fn unmap(&mut self, start: Address) -> Option<Span> {
        let span = Arc::make_mut(&mut self.mappings).remove(start)?;
        let indices = start.get() / CHUNK_BYTES as u64..span.end().div_ceil(CHUNK_BYTES as u64);
        let touched: Vec<u64> = self.chunks.range(indices).map(|(&index, _)| index).collect();
        for index in touched {
            let chunk = Span::new(Address::new(index * CHUNK_BYTES as u64), CHUNK_BYTES as u64);
            let part = chunk.intersection(span).unwrap_or_default();
            let zeros = || vec![0; part.bytes as usize];
            // A chunk that the store cannot give back has nothing left worth keeping.
            if part == chunk || self.write_unchecked(part.start, &zeros()).is_err() || self.is_blank(index) {
                self.held_pages -= Arc::make_mut(&mut self.chunks).remove(&index).map_or(0, MemoryChunk::held_pages);
            }
        }
        Some(span)
    }

    fn is_blank(&self, index: u64) -> bool {
        matches!(self.chunks.get(&index), Some(MemoryChunk::Pages(pages)) if pages.iter().all(Option::is_none))
    }

    pub fn mapping_at(&self, address: Address) -> Option<Span> {
        self.mappings.last_from(address).filter(|mapping| mapping.contains(address))
    }

    pub fn mappings(&self) -> impl Iterator<Item = Span> + '_ {
        self.mappings.sizes.iter().map(|(&start, &bytes)| Span::new(start, bytes))
    }

    /// The whole mappings that overlap `span`, in order.
    pub fn mappings_in(&self, span: Span) -> impl Iterator<Item = Span> + '_ {
        let first = self.mapping_at(span.start).unwrap_or(span).start;
        let later = self.mappings.sizes.range(first..).map(|(&start, &bytes)| Span::new(start, bytes));
        later.take_while(move |mapping| mapping.start.get() < span.end()).filter(move |mapping| mapping.overlaps(span))
    }

    /// The parts of `span` that are mapped without a gap, in order.
    pub fn mapped_parts(&self, span: Span) -> impl Iterator<Item = Span> + '_ {
        self.mappings.mapped.within(span).map(|(part, ())| part)
    }

    /// How many bytes from the start of `span` are mapped without a gap.
    pub fn mapped_bytes(&self, span: Span) -> u64 {
        self.mappings.mapped_bytes(span)
    }

    /// Fails with the first address of `span` that is not mapped.
    pub fn check(&self, span: Span) -> Result<(), MemoryError> {
        let mapped = self.mapped_bytes(span);
        if mapped == span.bytes { Ok(()) } else { Err(MemoryError::Unmapped(span.start + mapped)) }
    }

    /// The bytes of the pages that are in RAM.
    pub fn held_bytes(&self) -> u64 {
        self.held_pages * PAGE_BYTES as u64
    }

    /// The bytes of the pages that this snapshot does not share with `other`.
    pub fn bytes_apart_from(&self, other: &Self) -> u64 {
        let shared = |ours: &Page, theirs: &Page| {
            ours.as_ref().is_none_or(|ours| theirs.as_ref().is_some_and(|theirs| Arc::ptr_eq(ours, theirs)))
        };
        let pages = self.chunks.iter().map(|(index, chunk)| match (chunk, other.chunks.get(index)) {
            (MemoryChunk::Stored { .. }, _) => 0,
            (MemoryChunk::Pages(ours), Some(MemoryChunk::Pages(theirs))) if Arc::ptr_eq(ours, theirs) => 0,
            (MemoryChunk::Pages(ours), Some(MemoryChunk::Pages(theirs))) => {
                ours.iter().zip(theirs.iter()).filter(|(ours, theirs)| !shared(ours, theirs)).count()
            }
            (MemoryChunk::Pages(ours), _) => ours.iter().flatten().count(),
        });
        (pages.sum::<usize>() * PAGE_BYTES) as u64
    }

    pub fn read(&self, address: Address, into: &mut [u8]) -> Result<(), MemoryError> {
        self.check(Span::new(address, into.len() as u64))?;
        for (index, within, range) in pieces(address.get(), into.len(), CHUNK_BYTES) {
            let into = &mut into[range];
            match self.chunks.get(&index) {
                None => into.fill(0),
                Some(MemoryChunk::Stored { store, offset }) => {
                    read_stored(store, offset + within as u64, into, address)?
                }
                Some(MemoryChunk::Pages(pages)) => {
                    for (page, within, range) in pieces(within as u64, into.len(), PAGE_BYTES) {
                        let page = pages[page as usize].as_deref().unwrap_or(&ZERO_PAGE);
                        into[range.clone()].copy_from_slice(&page[within..][..range.len()]);
                    }
                }
            }
        }
        Ok(())
    }

    /// The caller bounds the size: a mapping may be far larger than RAM.
    pub fn read_vec(&self, span: Span) -> Result<Vec<u8>, MemoryError> {
        self.check(span)?;
        let mut bytes = vec![0; span.bytes as usize];
        self.read(span.start, &mut bytes).map(|()| bytes)
    }

    /// Writes all of `bytes`, or nothing.
    pub fn write(&mut self, address: Address, bytes: &[u8]) -> Result<(), MemoryError> {
        self.check(Span::new(address, bytes.len() as u64))?;
        self.write_unchecked(address, bytes)
    }

    /// Carries out a write record.
    pub fn write_payload(&mut self, address: Address, payload: Payload<'_>) -> Result<(), MemoryError> {
        let (store, offset, bytes) = match payload {
            Payload::Bytes(bytes) => return self.write(address, bytes),
            Payload::Stored { store, offset, bytes } => (store, offset, bytes),
        };
        self.check(Span::new(address, bytes))?;
        for (index, _, range) in pieces(address.get(), bytes as usize, CHUNK_BYTES) {
            let offset = offset + range.start as u64;
            if range.len() == CHUNK_BYTES {
                let stored = MemoryChunk::Stored { store: store.clone(), offset };
                self.held_pages -=
                    Arc::make_mut(&mut self.chunks).insert(index, stored).map_or(0, MemoryChunk::held_pages);
            } else {
                let mut edge = vec![0; range.len()];
                read_stored(store, offset, &mut edge, address)?;
                self.write_unchecked(address + range.start as u64, &edge)?;
            }
        }
        Ok(())
    }

    fn write_unchecked(&mut self, address: Address, bytes: &[u8]) -> Result<(), MemoryError> {
        let blank = || Arc::new([const { None }; CHUNK_PAGES]);
        for (index, within, range) in pieces(address.get(), bytes.len(), CHUNK_BYTES) {
            let chunk = Arc::make_mut(&mut self.chunks).entry(index).or_insert_with(|| MemoryChunk::Pages(blank()));
            if let MemoryChunk::Stored { store, offset } = chunk {
                let (mut pages, mut stored) = (blank(), vec![0; CHUNK_BYTES]);
                read_stored(store, *offset, &mut stored, address)?;
                write_pages(Arc::make_mut(&mut pages), 0, &stored, &mut self.held_pages);
                *chunk = MemoryChunk::Pages(pages);
            }
            if let MemoryChunk::Pages(pages) = chunk {
                write_pages(Arc::make_mut(pages), within, &bytes[range], &mut self.held_pages);
            }
        }
        Ok(())
    }
}

fn read_stored(store: &ByteStore, offset: u64, into: &mut [u8], address: Address) -> Result<(), MemoryError> {
    store.read(offset, into).map_err(|error| MemoryError::Unreadable(address, error.to_string()))
}

fn write_pages(pages: &mut [Page; CHUNK_PAGES], start: usize, bytes: &[u8], held_pages: &mut u64) {
    for (index, within, range) in pieces(start as u64, bytes.len(), PAGE_BYTES) {
        let (page, bytes) = (&mut pages[index as usize], &bytes[range]);
        if (page.is_none() || bytes.len() == PAGE_BYTES) && bytes == &ZERO_PAGE[..bytes.len()] {
            *held_pages -= u64::from(page.take().is_some());
            continue;
        }
        *held_pages += u64::from(page.is_none());
        Arc::make_mut(page.get_or_insert_with(|| Arc::new(ZERO_PAGE)))[within..][..bytes.len()].copy_from_slice(bytes);
    }
}
