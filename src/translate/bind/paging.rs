//! Chooses the ranges that a module reaches through the page table. The others are placed whole, which needs no wait.

use super::Bindings;
use super::constants::{PagedBufferRecord, UniformRecord};
use crate::capture::{GuestMemory, RangeMap, Span};
use crate::pm4::Bounds;
use crate::pm4::on_chip::PassBuffer;
use crate::translate::footprint::AddressWords;
use crate::translate::interface::{GuestRange, Inputs, Usage};

/// A range that runs past its mapping says nothing of its size. At most this much of it is placed on the chance.
pub(super) const MAX_UNBOUNDED_BYTES: u64 = 4 << 20;

impl Bindings {
    /// `room` is the most bytes that the stage may have placed whole.
    pub fn choose_paged(&mut self, memory: &GuestMemory, room: u64) {
        let mut mapped_start = memory.mapped_starts();
        let mut mapped = |range: &GuestRange| match range.usage == Usage::Preloaded || range.paged {
            true => Span::default(),
            false => mapped_start(Span::new(range.address, range.bytes)),
        };
        // Textures that are read from the arena come last, and are never paged.
        let pageable = 0..self.buffers.len() + self.stored.len();
        let mut sum = 0;
        for index in 0..self.resources.ranges.len() {
            let placed = mapped(&self.resources.ranges[index]);
            if pageable.contains(&index) && self.needs_pages(index, placed, memory) {
                self.page(index);
            } else {
                sum += placed.bytes;
            }
        }
        loop {
            // Pages need room too.
            let (ranges, room) = (&self.resources.ranges, room - self.resources.lookups.map_or(0, |_| room / 4));
            let mut together =
                || RangeMap::from_iter(ranges.iter().map(&mut mapped)).spans().map(|it| it.bytes).sum::<u64>();
            if sum <= room || together() <= room {
                return;
            }
            let sizes = pageable.clone().map(|index| (mapped(&ranges[index]).bytes, index));
            let Some((_, largest)) = sizes.max().filter(|&(bytes, _)| bytes > 0) else { return };
            self.page(largest);
        }
    }

    /// Whether the range reaches past `placed`, its mapped start, in a way that matters.
    fn needs_pages(&self, index: usize, placed: Span, memory: &GuestMemory) -> bool {
        let range = &self.resources.ranges[index];
        let bounded = range.descriptor.filter(|buffer| buffer.bounds != Bounds::Unchecked);
        let claimed = Span::new(range.address, bounded.map_or(range.bytes, |buffer| buffer.bytes()));
        if self.variant.buffers.get(index).is_some_and(|buffer| buffer.index_stride.is_some()) {
            return true;
        } else if range.usage == Usage::Preloaded
            || placed.bytes >= claimed.bytes
            || PassBuffer::any_contains(range.address)
        {
            return false;
        }
        let has_more = || memory.mapped_parts(claimed).any(|part| part.start != claimed.start);
        match (index < self.buffers.len(), range.descriptor) {
            // An image's last padding need not be mapped.
            (false, _) => has_more(),
            // Drivers index tables in draws all the time, and stay inside them.
            (true, None) if !matches!(self.inputs, Inputs::Compute { .. }) => placed.bytes > MAX_UNBOUNDED_BYTES,
            _ => placed.bytes > if range.usage == Usage::Written { 0 } else { MAX_UNBOUNDED_BYTES } || has_more(),
        }
    }

    /// Appends all that the module's paged accesses take from these bindings.
    pub fn address_key(&self, AddressWords(words): &AddressWords, key: &mut Vec<u32>) {
        let paged = self.resources.ranges.iter().filter(|range| range.paged);
        paged.for_each(|range| buffer_record(range).write(key));
        self.stored.iter().for_each(|record| record.write(key));
        key.extend(words.iter().map(|&word| self.hoisted[word]));
    }

    fn page(&mut self, index: usize) {
        let range = &mut self.resources.ranges[index];
        range.paged = true;
        self.resources.lookups = self.resources.lookups.max(Some(range.usage));
        match index.checked_sub(self.buffers.len()) {
            None => self.variant.buffers[index].paged = true,
            Some(image) => self.variant.stored[image].iter_mut().for_each(|image| image.paged = true),
        }
    }
}

pub(super) fn buffer_record(range: &GuestRange) -> PagedBufferRecord<u32> {
    let (low, high) = (range.address.get() as u32, (range.address.get() >> 32) as u32);
    let (stride, records, bounds) = range.descriptor.map_or((0, 0, 0), |it| (it.stride, it.records, it.bounds as u32));
    PagedBufferRecord { low, high: stride << 16 | high, records, flags: bounds << 28 }
}
