//! The one storage buffer in which programs find guest memory.
//!
//! A guest byte has at most one place here, so aliased descriptors and the page table see each other's writes. A place
//! is a run of whole pages. It is uploaded lazily: only the stale bytes that an event binds are sent.

use std::collections::{BTreeMap, BTreeSet};

use wgpu::BufferUsages;

use crate::capture::{Address, RangeMap, Span};
use crate::gpu::batch::CommandBatch;
use crate::gpu::device::{Device, DeviceError};
use crate::translate::PAGE_BYTES;

const FIRST_BYTES: u64 = 8 << 20;
/// From this size the arena is emptied rather than grown, until half of it has had to be sent twice.
const ROOMY_BYTES: u64 = 32 << 20;
/// The same where the arena takes no RAM. A console's frame binds hundreds of megabytes.
const DISCRETE_ROOMY_BYTES: u64 = 384 << 20;
const MAX_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy)]
pub struct ArenaRange {
    pub span: Span,
    offset: u64,
}

impl ArenaRange {
    pub fn offset_of(self, span: Span) -> Option<u64> {
        self.span.covers(span).then(|| self.offset + (span.start.get() - self.span.start.get()))
    }
}

/// The words of `spans`, one after another.
#[derive(Clone)]
pub struct SavedWords {
    pub spans: Vec<Span>,
    buffer: wgpu::Buffer,
}

/// The offsets that hold no place.
#[derive(Default)]
struct FreeSpace {
    /// Everything from here on is free.
    end: u64,
    /// The gaps before `end`, as offset and size, and as size and offset.
    by_offset: BTreeMap<u64, u64>,
    by_size: BTreeSet<(u64, u64)>,
}

impl FreeSpace {
    /// The offset of the smallest gap that has room.
    fn find(&self, bytes: u64) -> u64 {
        self.by_size.range((bytes, 0)..).next().map_or(self.end, |&(_, offset)| offset)
    }

    /// `offset` is what [`Self::find`] gave.
    fn take(&mut self, offset: u64, bytes: u64) {
        match self.remove(offset) {
            Some(size) => self.insert(offset + bytes, size - bytes),
            None => self.end += bytes,
        }
    }

    fn give_back(&mut self, offset: u64, bytes: u64) {
        let before = self.by_offset.range(..offset).next_back().filter(|&(start, size)| start + size == offset);
        let start = before.map_or(offset, |(&start, _)| start);
        self.remove(start);
        let end = offset + bytes + self.remove(offset + bytes).unwrap_or(0);
        if end == self.end { self.end = start } else { self.insert(start, end - start) }
    }

    fn insert(&mut self, offset: u64, bytes: u64) {
        if bytes > 0 {
            self.by_offset.insert(offset, bytes);
            self.by_size.insert((bytes, offset));
        }
    }

    fn remove(&mut self, offset: u64) -> Option<u64> {
        self.by_offset.remove(&offset).inspect(|&bytes| _ = self.by_size.remove(&(bytes, offset)))
    }
}

/// The size that the arena may grow to on `device`.
pub fn arena_limit(device: &Device) -> u64 {
    let limits = device.limits();
    limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(MAX_BYTES) / PAGE_BYTES * PAGE_BYTES
}

pub struct Arena {
    pub buffer: wgpu::Buffer,
    /// The size that the buffer may grow to.
    pub limit: u64,
    allocations: BTreeMap<Address, ArenaRange>,
    free: FreeSpace,
    /// The placed bytes that are up to date.
    valid: RangeMap<()>,
    /// The submission in which valid bytes last went stale. Its commands may still need their old values.
    overwritten_in: u64,
    /// The bytes that were valid when they were evicted, and how many of them have been sent again.
    evicted: RangeMap<()>,
    resent_bytes: u64,
    /// The largest temporary range so far, which guest ranges leave room for, and the last submission that used one.
    temporary_bytes: u64,
    temporary_in: u64,
}

impl Arena {
    pub fn new(device: &Device) -> Self {
        Self {
            buffer: new_buffer(device, FIRST_BYTES),
            limit: arena_limit(device),
            free: FreeSpace::default(),
            allocations: BTreeMap::new(),
            valid: RangeMap::default(),
            overwritten_in: 0,
            evicted: RangeMap::default(),
            resent_bytes: 0,
            temporary_bytes: 0,
            temporary_in: 0,
        }
    }

    /// Where `span` lies, if one place covers it.
    pub fn offset(&self, span: Span) -> Option<u64> {
        self.place_before(span.start)?.offset_of(span)
    }

    /// The last place that starts at or before `address`.
    pub fn place_before(&self, address: Address) -> Option<ArenaRange> {
        self.allocations.range(..=address).next_back().map(|(_, &range)| range)
    }

    /// The places that overlap `span`, last first.
    pub fn places_in(&self, span: Span) -> impl Iterator<Item = Span> {
        let last = span.start + span.bytes.saturating_sub(1);
        self.allocations.range(..=last).rev().map(|(_, range)| range.span).take_while(move |range| range.overlaps(span))
    }

    /// The parts of `span` that lie in one place each, last first.
    pub fn placed_parts(&self, span: Span) -> impl Iterator<Item = Span> {
        self.places_in(span).filter_map(move |place| place.intersection(span))
    }

    /// Does as [`Self::add`] for those of the pages that have no place.
    pub fn add_pages(
        &mut self,
        batch: &mut CommandBatch,
        runs: impl Iterator<Item = Span>,
        evicted: bool,
    ) -> Result<bool, DeviceError> {
        let unplaced = |run| Vec::from_iter(RangeMap::from_iter(self.places_in(run)).gaps(run));
        for run in Vec::from_iter(runs.filter(|&run| self.offset(run).is_none()).flat_map(unplaced)) {
            if !self.add(batch, run, evicted)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Places whole pages that have no place. Returns false if it does not fit. Unless the caller has
    /// just `evicted` everything, it also returns false where evicting is better than growing.
    pub fn add(&mut self, batch: &mut CommandBatch, span: Span, evicted: bool) -> Result<bool, DeviceError> {
        let (offset, size) = (self.free.find(span.bytes), self.buffer.size().saturating_sub(self.temporary_bytes));
        // Most ranges are staging buffers that are never bound again, so evicting them is cheap.
        let roomy = if batch.device.is_discrete() { DISCRETE_ROOMY_BYTES } else { ROOMY_BYTES };
        let may_grow = evicted || size < roomy || self.resent_bytes >= size / 2;
        if offset + span.bytes > if may_grow { self.limit } else { size.min(self.limit) } {
            return Ok(false);
        }
        self.grow_to(batch, offset + span.bytes)?;
        self.free.take(offset, span.bytes);
        self.allocations.insert(span.start, ArenaRange { span, offset });
        if self.temporary_in == batch.serial() {
            self.overwritten_in = batch.serial();
        }
        Ok(true)
    }

    /// The offset of `bytes` bytes that hold no guest memory, for passes to hand data to one another. They are the
    /// caller's until the next call of this or of [`Self::add`]. Returns `None` if the arena has no room.
    pub fn temporary_range(&mut self, batch: &mut CommandBatch, bytes: u64) -> Option<u64> {
        let offset = Some(self.free.find(bytes)).filter(|offset| offset + bytes <= self.limit)?;
        self.grow_to(batch, offset + bytes).ok()?;
        (self.temporary_bytes, self.temporary_in) = (self.temporary_bytes.max(bytes), batch.serial());
        Some(offset)
    }

    fn grow_to(&mut self, batch: &mut CommandBatch, end: u64) -> Result<(), DeviceError> {
        if end <= self.buffer.size() {
            return Ok(());
        }
        let size = end.next_power_of_two().min(self.limit);
        let larger = batch.device.checked(|_| new_buffer(&batch.device, size))?;
        batch.encoder().copy_buffer_to_buffer(&self.buffer, 0, &larger, 0, self.buffer.size());
        // Uploads run before the commands of their submission, so this copy would undo the next ones.
        batch.submit();
        (self.buffer, self.resent_bytes) = (larger, 0);
        Ok(())
    }

    pub fn evict_all(&mut self, batch: &CommandBatch) {
        (self.allocations, self.free) = Default::default();
        (self.evicted, self.overwritten_in) = (std::mem::take(&mut self.valid), batch.serial());
    }

    /// Takes whole pages out of their places, which keep the rest.
    pub fn release(&mut self, batch: &CommandBatch, pages: Span) {
        for place in Vec::from_iter(self.places_in(pages)) {
            let (Some(range), Some(freed)) = (self.allocations.remove(&place.start), place.intersection(pages)) else {
                continue;
            };
            let offset = |part: Span| range.offset + (part.start.get() - place.start.get());
            let rest = [Span::between(place.start.get(), freed.start.get()), Span::between(freed.end(), place.end())];
            for span in rest.into_iter().filter(|span| span.bytes > 0) {
                self.allocations.insert(span.start, ArenaRange { span, offset: offset(span) });
            }
            self.free.give_back(offset(freed), freed.bytes);
            self.invalidate(batch, freed);
        }
    }

    pub fn invalidate(&mut self, batch: &CommandBatch, span: Span) {
        self.evicted.remove(span);
        if self.valid.touches(span) {
            self.valid.remove(span.aligned(4));
            self.overwritten_in = batch.serial();
        }
    }

    /// The words of `span` that are not up to date.
    pub fn stale_parts(&self, span: Span) -> Vec<Span> {
        self.valid.gaps(span.aligned(4)).collect()
    }

    /// Sends whole words to their place.
    pub fn upload(&mut self, batch: &mut CommandBatch, span: Span, bytes: Vec<u8>) {
        let Some(offset) = self.offset(span) else { return };
        if self.overwritten_in == batch.serial() {
            batch.submit();
        }
        batch.write_buffer(&self.buffer, offset, bytes);
        self.valid.insert(span, ());
        self.resent_bytes += self.evicted.within(span).map(|(part, ())| part.bytes).sum::<u64>();
    }

    /// Waits for the device, and returns the words of each span, which must lie in one place, one after another.
    pub fn download(&self, batch: &mut CommandBatch, spans: &[Span]) -> Vec<u8> {
        let buffer = batch.readable_buffer(spans.iter().map(|span| span.bytes).sum());
        self.for_each_packed(spans, |offset, at, bytes| {
            batch.encoder().copy_buffer_to_buffer(&self.buffer, offset, &buffer, at, bytes);
        });
        batch.read(&buffer)
    }

    /// As [`Self::download`], but the words stay on the device.
    pub fn save(&self, batch: &mut CommandBatch, spans: Vec<Span>) -> Result<SavedWords, DeviceError> {
        let (bytes, usage) =
            (spans.iter().map(|span| span.bytes).sum(), BufferUsages::COPY_SRC | BufferUsages::COPY_DST);
        let buffer = batch.device.checked(|_| batch.device.buffer("checkpoint", bytes, usage))?;
        self.for_each_packed(&spans, |offset, at, bytes| {
            batch.encoder().copy_buffer_to_buffer(&self.buffer, offset, &buffer, at, bytes);
        });
        Ok(SavedWords { spans, buffer })
    }

    /// Puts saved words back. It may evict everything, so the arena must own nothing.
    pub fn restore(&mut self, batch: &mut CommandBatch, saved: &SavedWords) -> Result<(), DeviceError> {
        let pages = RangeMap::from_iter(saved.spans.iter().map(|span| span.aligned(PAGE_BYTES)));
        if !self.add_pages(batch, pages.spans(), false)? {
            self.evict_all(batch);
            self.add_pages(batch, pages.spans(), true)?.then_some(()).ok_or(DeviceError::OutOfMemory)?;
        }
        let in_places = |&span| Vec::from_iter(self.placed_parts(span)).into_iter().rev();
        self.for_each_packed(&Vec::from_iter(saved.spans.iter().flat_map(in_places)), |offset, at, bytes| {
            batch.encoder().copy_buffer_to_buffer(&saved.buffer, at, &self.buffer, offset, bytes);
        });
        saved.spans.iter().for_each(|&span| self.valid.insert(span, ()));
        Ok(())
    }

    /// Gives each span's offset here, its offset when all lie one after another, and its size.
    fn for_each_packed(&self, spans: &[Span], mut visit: impl FnMut(u64, u64, u64)) {
        let mut at = 0;
        for &span in spans {
            self.offset(span).into_iter().for_each(|offset| visit(offset, at, span.bytes));
            at += span.bytes;
        }
    }
}

fn new_buffer(device: &Device, size: u64) -> wgpu::Buffer {
    device.buffer(
        "arena",
        size,
        BufferUsages::STORAGE
            | BufferUsages::INDEX
            | BufferUsages::VERTEX
            | BufferUsages::COPY_SRC
            | BufferUsages::COPY_DST,
    )
}
