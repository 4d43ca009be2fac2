//! Guest memory: mappings of sparse, copy-on-write pages.
//!
//! A clone is a snapshot and costs a few reference counts. Unmapped memory is an error, never zeros. Zeros take no
//! room, and the whole pages of a stored write stay in the capture's store until something changes them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::store::{ByteStore, SpillFiles};
use super::{Address, Payload, RangeMap, Span};
use crate::refusal::{Refusal, RefusalKind};

const PAGE_BYTES: usize = 4096;
const CHUNK_PAGES: usize = 64;
const CHUNK_BYTES: usize = PAGE_BYTES * CHUNK_PAGES;

pub type PageBytes = [u8; PAGE_BYTES];

static ZERO_PAGE: PageBytes = [0; PAGE_BYTES];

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

#[derive(Clone, Debug, Default)]
enum Page {
    #[default]
    Zeros,
    Held(Arc<PageBytes>),
    /// At this offset in the store.
    Stored(Arc<ByteStore>, u64),
}

impl Page {
    fn held(&self) -> Option<&Arc<PageBytes>> {
        if let Self::Held(bytes) = self { Some(bytes) } else { None }
    }

    fn takes_room_beside(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Held(ours), Self::Held(theirs)) => !Arc::ptr_eq(ours, theirs),
            (Self::Stored(ours, at), Self::Stored(theirs, other)) if Arc::ptr_eq(ours, theirs) && at == other => false,
            (Self::Stored(store, _), _) => store.is_spill,
            _ => self.held().is_some(),
        }
    }

    fn write(&mut self, at: usize, bytes: &[u8], address: Address) -> Result<(), MemoryError> {
        let is_whole = bytes.len() == PAGE_BYTES;
        if (is_whole || matches!(self, Self::Zeros)) && bytes == &ZERO_PAGE[..bytes.len()] {
            *self = Self::Zeros;
        } else if let Self::Held(held) = self {
            Arc::make_mut(held)[at..][..bytes.len()].copy_from_slice(bytes);
        } else {
            let mut page = ZERO_PAGE;
            if let (Self::Stored(store, offset), false) = (&*self, is_whole) {
                read_stored(store, *offset, &mut page, address)?;
            }
            page[at..][..bytes.len()].copy_from_slice(bytes);
            *self = Self::Held(Arc::new(page));
        }
        Ok(())
    }
}

type MemoryChunk = [Page; CHUNK_PAGES];

fn held_pages(chunk: &MemoryChunk) -> usize {
    chunk.iter().filter_map(Page::held).count()
}

#[derive(Clone, Debug, Default)]
pub struct GuestMemory {
    mappings: Arc<Mappings>,
    /// By address divided by the chunk size. An absent chunk holds zeros.
    chunks: Arc<BTreeMap<u64, Arc<MemoryChunk>>>,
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
    pub const PAGE_BYTES: u64 = PAGE_BYTES as u64;

    /// Makes zeroed memory appear. Fails with a mapping that it would overlap.
    pub fn map(&mut self, span: Span) -> Result<(), Span> {
        Arc::make_mut(&mut self.mappings).insert(span)
    }

    /// Ends the mapping that starts at `start`, and returns what it covered.
    pub fn unmap(&mut self, start: Address) -> Option<Span> {
        let span = Arc::make_mut(&mut self.mappings).remove(start)?;
        let touched: Vec<u64> = self.chunks.range(chunk_indices(span)).map(|(&index, _)| index).collect();
        for index in touched {
            let chunk = Span::new(Address::new(index * CHUNK_BYTES as u64), CHUNK_BYTES as u64);
            let part = chunk.intersection(span).unwrap_or_default();
            let zeros = || vec![0; part.bytes as usize];
            // A chunk that the store cannot give back has nothing left worth keeping.
            if part == chunk || self.write_unchecked(part.start, &zeros()).is_err() || self.is_blank(index) {
                self.held_pages -=
                    Arc::make_mut(&mut self.chunks).remove(&index).map_or(0, |it| held_pages(&it)) as u64;
            }
        }
        Some(span)
    }

    fn is_blank(&self, index: u64) -> bool {
        self.chunks.get(&index).is_some_and(|pages| pages.iter().all(|page| matches!(page, Page::Zeros)))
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

    /// Gives the part of each span that is mapped without a gap from its start. It is quick where they lie together.
    pub fn mapped_starts(&self) -> impl FnMut(Span) -> Span {
        let mut run = Span::default();
        move |span| {
            if span.bytes > 0 && !run.contains(span.start) {
                run = self.mappings.mapped.around(span.start).unwrap_or_default();
            }
            span.intersection(run).filter(|part| part.start == span.start).unwrap_or(Span::new(span.start, 0))
        }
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

    /// The bytes, in RAM or spilled, of the pages that this snapshot does not share with `other`.
    pub fn bytes_apart_from(&self, other: &Self) -> u64 {
        let pages = self.chunks.iter().map(|(index, ours)| match other.chunks.get(index) {
            Some(theirs) if Arc::ptr_eq(ours, theirs) => 0,
            Some(theirs) => {
                ours.iter().zip(theirs.iter()).filter(|(ours, theirs)| ours.takes_room_beside(theirs)).count()
            }
            None => ours.iter().filter(|ours| ours.takes_room_beside(&Page::Zeros)).count(),
        });
        (pages.sum::<usize>() * PAGE_BYTES) as u64
    }

    pub fn read(&self, address: Address, into: &mut [u8]) -> Result<(), MemoryError> {
        self.check(Span::new(address, into.len() as u64))?;
        for (index, within, range) in pieces(address.get(), into.len(), CHUNK_BYTES) {
            let into = &mut into[range];
            let Some(pages) = self.chunks.get(&index) else {
                into.fill(0);
                continue;
            };
            let mut parts = pieces(within as u64, into.len(), PAGE_BYTES).peekable();
            while let Some((page, within, mut range)) = parts.next() {
                match pages[page as usize] {
                    Page::Zeros => into[range].fill(0),
                    Page::Held(ref bytes) => into[range.clone()].copy_from_slice(&bytes[within..][..range.len()]),
                    Page::Stored(ref store, offset) => {
                        // Pages that follow one another in the store take one read.
                        let follows = |next: u64| {
                            let Page::Stored(other, at) = &pages[next as usize] else { return false };
                            Arc::ptr_eq(store, other) && *at == offset + (next - page) * Self::PAGE_BYTES
                        };
                        while let Some((.., more)) = parts.next_if(|&(next, ..)| follows(next)) {
                            range.end = more.end;
                        }
                        read_stored(store, offset + within as u64, &mut into[range], address)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// A snapshot that has only `span`. While it lives, a change to the rest copies nothing.
    pub fn part(&self, span: Span) -> Self {
        let mut mappings = Mappings::default();
        self.mapped_parts(span).for_each(|part| _ = mappings.insert(part));
        let chunks = self.chunks.range(chunk_indices(span)).map(|(&index, chunk)| (index, Arc::clone(chunk)));
        let chunks: BTreeMap<_, _> = chunks.collect();
        let held_pages = chunks.values().map(|chunk| held_pages(chunk) as u64).sum();
        Self { mappings: mappings.into(), chunks: chunks.into(), held_pages }
    }

    /// Moves the whole pages of `span` out of RAM. If the file cannot take them, they stay.
    pub fn spill(&mut self, span: Span, to: &mut SpillFiles) {
        for index in Vec::from_iter(self.chunks.range(chunk_indices(span)).map(|(&index, _)| index)) {
            let page_span =
                |page| Span::new(Address::new(index * CHUNK_BYTES as u64 + page * Self::PAGE_BYTES), Self::PAGE_BYTES);
            let inside = (0..).zip(self.chunks[&index].iter()).filter(|&(page, _)| span.covers(page_span(page)));
            let (pages, bytes): (Vec<_>, Vec<_>) =
                inside.filter_map(|(page, it)| Some((page, &it.held()?[..]))).unzip();
            let Some((store, start)) = (!pages.is_empty()).then(|| to.append(&bytes.concat()).ok()).flatten() else {
                continue;
            };
            self.held_pages -= pages.len() as u64;
            let chunk = chunk_mut(&mut self.chunks, index);
            for (page, offset) in pages.into_iter().zip((start..).step_by(PAGE_BYTES)) {
                chunk[page as usize] = Page::Stored(Arc::clone(&store), offset);
            }
        }
    }

    /// The page that starts at `start`. A write to it has to copy it for as long as it is shared.
    pub fn page(&self, start: Address) -> Result<Arc<PageBytes>, MemoryError> {
        self.check(Span::new(start, Self::PAGE_BYTES))?;
        let (index, within) = (start.get() / CHUNK_BYTES as u64, start.get() as usize % CHUNK_BYTES);
        if let Some(held) = self.chunks.get(&index).and_then(|pages| pages[within / PAGE_BYTES].held()) {
            return Ok(Arc::clone(held));
        }
        let mut page = ZERO_PAGE;
        self.read(start, &mut page).map(|()| Arc::new(page))
    }

    /// The caller bounds the size: a mapping may be far larger than RAM.
    pub fn read_vec(&self, span: Span) -> Result<Vec<u8>, MemoryError> {
        self.check(span)?;
        let mut bytes = vec![0; span.bytes as usize];
        self.read(span.start, &mut bytes).map(|()| bytes)
    }

    /// Gives zeros where nothing is mapped. Alignment and padding reach past mappings.
    pub fn read_padded(&self, span: Span) -> Result<Vec<u8>, MemoryError> {
        let mut bytes = vec![0; span.bytes as usize];
        for part in self.mapped_parts(span) {
            self.read(part.start, &mut bytes[(part.start.get() - span.start.get()) as usize..][..part.bytes as usize])?;
        }
        Ok(bytes)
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
        for (index, within, in_chunk) in pieces(address.get(), bytes as usize, CHUNK_BYTES) {
            let pages = chunk_mut(&mut self.chunks, index);
            for (page, within, range) in pieces(within as u64, in_chunk.len(), PAGE_BYTES) {
                let (page, offset) = (&mut pages[page as usize], offset + (in_chunk.start + range.start) as u64);
                let was_held = page.held().is_some();
                if range.len() == PAGE_BYTES {
                    *page = Page::Stored(Arc::clone(store), offset);
                } else {
                    let mut edge = vec![0; range.len()];
                    read_stored(store, offset, &mut edge, address)?;
                    page.write(within, &edge, address)?;
                }
                self.held_pages = self.held_pages + u64::from(page.held().is_some()) - u64::from(was_held);
            }
        }
        Ok(())
    }

    fn write_unchecked(&mut self, address: Address, bytes: &[u8]) -> Result<(), MemoryError> {
        for (index, within, range) in pieces(address.get(), bytes.len(), CHUNK_BYTES) {
            let (pages, bytes) = (chunk_mut(&mut self.chunks, index), &bytes[range]);
            for (page, within, range) in pieces(within as u64, bytes.len(), PAGE_BYTES) {
                let page = &mut pages[page as usize];
                let was_held = page.held().is_some();
                page.write(within, &bytes[range], address)?;
                self.held_pages = self.held_pages + u64::from(page.held().is_some()) - u64::from(was_held);
            }
        }
        Ok(())
    }
}

fn chunk_indices(span: Span) -> Range<u64> {
    span.start.get() / CHUNK_BYTES as u64..span.end().div_ceil(CHUNK_BYTES as u64)
}

fn chunk_mut(chunks: &mut Arc<BTreeMap<u64, Arc<MemoryChunk>>>, index: u64) -> &mut MemoryChunk {
    Arc::make_mut(Arc::make_mut(chunks).entry(index).or_insert_with(|| Arc::new([const { Page::Zeros }; CHUNK_PAGES])))
}

/// `address` is for the error.
fn read_stored(store: &ByteStore, offset: u64, into: &mut [u8], address: Address) -> Result<(), MemoryError> {
    store.read(offset, into).map_err(|error| MemoryError::Unreadable(address, error.to_string()))
}
