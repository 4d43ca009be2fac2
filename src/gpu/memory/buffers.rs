//! Places the ranges that an event's programs reach in the arena, and takes back what they wrote.

use super::arena::ALIGNMENT;
use super::{CoherentMemory, EVERYTHING, Owner};
use crate::capture::{Address, EventId, Payload, Span};
use crate::gpu::batch::CommandBatch;
use crate::gpu::report::Writer;
use crate::refusal::{Refusal, RefusalKind};
use crate::translate::{MAX_LOOKUP_MAPPINGS, Placement};

/// A mapping is placed in pieces of this size, so that neighbouring ranges seldom have to move together.
const PIECE_BYTES: u64 = 2 << 20;
/// Stale parts closer than this are sent as one: each upload has a fixed cost.
const UPLOAD_GAP_BYTES: u64 = 4096;

impl CoherentMemory {
    pub fn arena_buffer(&self) -> &wgpu::Buffer {
        &self.arena.buffer
    }

    /// The part of `span` that programs can reach: what is mapped, and no more than the arena can take at once.
    pub fn reachable(&self, span: Span, notes: &mut Vec<String>) -> Span {
        let (mapped, most) = (self.guest.mapped_bytes(span), self.arena.limit - 2 * PIECE_BYTES);
        if mapped > most {
            notes.push(format!("the adapter can bind only the first {most} of the {mapped} bytes at {}", span.start));
        }
        Span::new(span.start, mapped.min(most))
    }

    /// The mappings that a program which looks addresses up can reach, by rising address: the smallest that fit.
    pub fn lookup_mappings(&self, notes: &mut Vec<String>) -> Vec<Span> {
        let mut mappings: Vec<_> = self.guest.mappings().collect();
        let count = mappings.len();
        mappings.sort_by_key(|mapping| mapping.bytes);
        let mut room = Some(self.arena.limit / 4 * 3);
        mappings.truncate(MAX_LOOKUP_MAPPINGS);
        mappings.retain(|mapping| {
            room = room.and_then(|room| room.checked_sub(mapping.aligned(ALIGNMENT).bytes));
            room.is_some()
        });
        if mappings.len() < count {
            let left_out = count - mappings.len();
            notes.push(format!("the {left_out} largest of {count} mappings do not fit on the device: global addresses in them read as 0"));
        }
        mappings.sort();
        mappings
    }

    /// Makes all `spans` present and up to date in the arena at the same time.
    pub fn place(
        &mut self,
        batch: &mut CommandBatch,
        spans: impl Iterator<Item = Span> + Clone,
    ) -> Result<(), Refusal> {
        let spans = || spans.clone().filter(|span| span.bytes > 0);
        if !self.make_room(batch, spans(), false)? {
            self.hand_back_arena(batch, EVERYTHING);
            self.arena.evict_all(batch);
            if !self.make_room(batch, spans(), true)? {
                let (wanted, limit) = (spans().map(|span| span.bytes).sum::<u64>(), self.arena.limit);
                let message = format!("the buffers take {wanted} bytes together, and the adapter can bind {limit}");
                return Err(Refusal::new(RefusalKind::AdapterLimit, message, "Use an adapter with larger bindings."));
            }
        }
        for span in spans() {
            self.move_mirrors_to_arena(batch, span);
            self.upload_stale(batch, span);
        }
        Ok(())
    }

    /// Where a span that was just placed lies.
    pub fn placement(&self, span: Span) -> Placement {
        let offset = self.arena.offset(span).filter(|_| span.bytes > 0);
        offset.map_or_else(Placement::default, |offset| Placement { offset: offset as u32, bytes: span.bytes as u32 })
    }

    /// Records that `event` may have written anywhere in a placed span.
    pub fn written_in_arena(&mut self, event: EventId, span: Span) {
        let mut unowned = vec![span.aligned(4)];
        // A range that runs on over the draw's own target leaves that to the target.
        for (target, _) in self.owners.within(span.aligned(4)).filter(|(_, owner)| *owner != Owner::Arena) {
            let rest = unowned.pop().unwrap_or_default();
            unowned.push(Span::between(rest.start.get(), target.start.get()));
            unowned.push(Span::between(target.end(), rest.end()));
        }
        for part in unowned {
            self.owners.insert(part, Owner::Arena);
        }
        self.ledger.record(span, self.written_by(Writer::Event(event)));
    }

    /// Finds what `event` wrote in `mappings` by comparing the arena with the CPU's copy, which was up to date before.
    /// Counting all that it could have written would make every texture and program look device-written.
    pub fn collect_looked_up_writes(&mut self, batch: &mut CommandBatch, event: EventId, mappings: &[Span]) {
        let spans: Vec<_> = mappings.iter().map(|mapping| mapping.aligned(4)).collect();
        let downloaded = self.arena.download(batch, &spans);
        let mut rest = downloaded.as_slice();
        for span in spans {
            let after = rest.split_off(..span.bytes as usize).unwrap_or_default();
            for changed in changed_words(&self.read_padded(batch, span), after) {
                let address = span.start + changed.start as u64;
                let mapped = self.guest.mapped_bytes(Span::new(address, changed.len() as u64)) as usize;
                let written =
                    self.write(batch, Writer::Event(event), address, Payload::Bytes(&after[changed][..mapped]));
                batch.keep_memory_failure(written);
            }
        }
    }

    pub(super) fn hand_back_arena(&mut self, batch: &mut CommandBatch, span: Span) {
        // Small reads come in runs, and one wait can serve them all.
        let owned = self.owners.within(span.aligned(64 << 10)).filter(|(_, owner)| *owner == Owner::Arena);
        let parts: Vec<Span> = owned
            .flat_map(|(owned, _)| self.arena.places_in(owned).filter_map(move |place| place.intersection(owned)))
            .map(|part| part.aligned(4))
            .collect();
        if !parts.iter().any(|part| part.overlaps(span)) {
            return;
        }
        let downloaded = self.arena.download(batch, &parts);
        let mut rest = downloaded.as_slice();
        for part in parts {
            self.store_padded(batch, part, rest.split_off(..part.bytes as usize).unwrap_or_default());
            self.owners.remove(part);
        }
    }

    fn make_room(
        &mut self,
        batch: &mut CommandBatch,
        spans: impl Iterator<Item = Span>,
        evicted: bool,
    ) -> Result<bool, Refusal> {
        for span in spans {
            if self.arena.offset(span).is_some() {
                continue;
            }
            let mapping_of = |address: Address| self.guest.mapping_at(address).unwrap_or(span);
            let mappings = mapping_of(span.start).joined(mapping_of(span.start + (span.bytes - 1)));
            let piece = span.aligned(PIECE_BYTES).intersection(mappings).unwrap_or(span).aligned(ALIGNMENT);
            let merged = self.arena.places_in(piece).fold(piece, Span::joined);
            self.hand_back_arena(batch, merged);
            self.arena.release(batch, |place| merged.covers(place));
            if !self.arena.add(batch, merged, evicted)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(super) fn upload_stale(&mut self, batch: &mut CommandBatch, span: Span) {
        let mut parts = self.arena.stale_parts(span);
        parts.dedup_by(|next, part| {
            let gap = Span::between(part.end(), next.start.get());
            let joins = gap.bytes < UPLOAD_GAP_BYTES && !self.owners.touches(gap);
            if joins {
                *part = part.joined(*next);
            }
            joins
        });
        for part in parts {
            let bytes = self.read_padded(batch, part);
            self.arena.upload(batch, part, bytes);
        }
    }
}

/// The byte ranges of the runs of words that differ.
fn changed_words(before: &[u8], after: &[u8]) -> Vec<std::ops::Range<usize>> {
    const PAGE: usize = 4096;
    let mut runs: Vec<std::ops::Range<usize>> = Vec::new();
    let pages = before.chunks(PAGE).zip(after.chunks(PAGE)).enumerate().filter(|(_, (old, new))| old != new);
    for (page, (old, new)) in pages {
        for (word, _) in old.chunks(4).zip(new.chunks(4)).enumerate().filter(|(_, (old, new))| old != new) {
            let at = page * PAGE + word * 4;
            match runs.last_mut() {
                Some(run) if run.end == at => run.end += 4,
                _ => runs.push(at..at + 4),
            }
        }
    }
    runs
}
