//! Places the ranges that an event's programs reach in the arena, and takes back what they wrote.

use smallvec::SmallVec;

use super::arena::ArenaRange;
use super::{CoherentMemory, EVERYTHING, Owner};
use crate::capture::{Address, EventId, Span};
use crate::gpu::batch::CommandBatch;
use crate::gpu::report::Writer;
use crate::gpu::uploads::MAX_SEPARATE_UPLOADS;
use crate::refusal::{Refusal, RefusalKind};
use crate::translate::{PAGE_BYTES, Placement};

/// A driver's buffer is placed in pieces of this size, so that neighbouring ranges seldom have to move together.
const PIECE_BYTES: u64 = 2 << 20;
/// A larger mapping is taken for a heap. The ranges in use lie far apart there, so its pieces are small.
const MAX_BUFFER_BYTES: u64 = 32 << 20;
const HEAP_PIECE_BYTES: u64 = 16 << 10;
/// A new place takes over an old one that it overlaps, unless that is this many times as large.
const MAX_ABSORBED_RATIO: u64 = 4;
/// Stale parts closer than this are sent as one: each upload has a fixed cost. Of many, that cost is less.
const UPLOAD_GAP_BYTES: u64 = 4096;
const GAP_BYTES_AMONG_MANY: u64 = 64;

impl CoherentMemory {
    pub fn arena_buffer(&self) -> &wgpu::Buffer {
        &self.arena.buffer
    }

    /// Makes all `spans` present and up to date in the arena at the same time.
    pub fn place(&mut self, batch: &mut CommandBatch, spans: impl Iterator<Item = Span>) -> Result<(), Refusal> {
        // Interleaved attributes overlap, and so share their place and their searches.
        let mut joined = SmallVec::<[Span; 8]>::new();
        for span in spans.filter(|span| span.bytes > 0) {
            match joined.last_mut().filter(|last| last.overlaps(span)) {
                Some(last) => *last = last.joined(span),
                None => joined.push(span),
            }
        }
        self.place_with_pages(batch, joined.iter().copied(), &[])
    }

    /// As [`Self::place`], and also for runs of `pages`, each of which may lie in several places.
    pub(super) fn place_with_pages(
        &mut self,
        batch: &mut CommandBatch,
        spans: impl Iterator<Item = Span> + Clone,
        pages: &[Span],
    ) -> Result<(), Refusal> {
        let spans = || spans.clone().filter(|span| span.bytes > 0);
        if !self.make_room(batch, spans(), pages, false)? {
            self.set_aside_from_arena(batch, &Vec::from_iter(self.owned_by_arena()));
            self.arena.evict_all(batch);
            if !self.make_room(batch, spans(), pages, true)? {
                let all = spans().chain(pages.iter().copied()).map(|span| span.aligned(PAGE_BYTES));
                return Err(self.too_much(join_overlapping(all.collect()).iter().map(|span| span.bytes).sum()));
            }
        }
        let placed_pages = pages.iter().flat_map(|&run| self.arena.placed_parts(run));
        for span in spans().chain(Vec::from_iter(placed_pages)) {
            if self.is_on_device(span) {
                self.move_mirrors_to_arena(batch, span);
            }
            self.upload_stale(batch, span);
        }
        Ok(())
    }

    pub(super) fn too_much(&self, bytes: u64) -> Refusal {
        let limit = self.arena.limit;
        let message = format!("the event needs at least {bytes} bytes of buffers, and the adapter can bind {limit}");
        Refusal::new(RefusalKind::AdapterLimit, message, "Use an adapter with larger bindings.")
    }

    /// Where a span that was just placed lies.
    pub fn placement(&self, span: Span) -> Placement {
        self.placements()(span)
    }

    /// The same for many spans. It is quick where they lie together.
    pub fn placements(&self) -> impl FnMut(Span) -> Placement {
        let mut place = None::<ArenaRange>;
        move |span| {
            let offset = (span.bytes > 0).then(|| {
                place = place.filter(|last| last.span.covers(span)).or_else(|| self.arena.place_before(span.start));
                place?.offset_of(span)
            });
            let placed = |offset| Placement { offset: offset as u32, bytes: span.bytes as u32 };
            offset.flatten().map_or_else(Placement::default, placed)
        }
    }

    /// Records that `event` may have written anywhere in a placed span.
    pub fn written_in_arena(&mut self, event: EventId, span: Span) {
        self.ledger.record(span, self.written_by(Writer::Event(event)));
        // The CPU has then read none of it, so the epoch goes on.
        if self.owners.within(span.aligned(4)).next() == Some((span.aligned(4), Owner::Arena)) {
            return;
        }
        let mut unowned = vec![span.aligned(4)];
        // A range that runs on over the draw's own target leaves that to the target.
        for (target, _) in self.owners.within(span.aligned(4)).filter(|(_, owner)| *owner != Owner::Arena) {
            let rest = unowned.pop().unwrap_or_default();
            unowned.push(Span::between(rest.start.get(), target.start.get()));
            unowned.push(Span::between(target.end(), rest.end()));
        }
        for part in unowned {
            self.give_to(Owner::Arena, part);
        }
    }

    /// What the arena owns, in parts that lie in one place each.
    pub(super) fn owned_by_arena(&self) -> impl Iterator<Item = Span> {
        self.owned_by_arena_in(EVERYTHING)
    }

    fn owned_by_arena_in(&self, span: Span) -> impl Iterator<Item = Span> {
        let owned = self.owners.within(span).filter(|(_, owner)| *owner == Owner::Arena);
        owned.flat_map(|(owned, _)| self.arena.placed_parts(owned)).map(|part| part.aligned(4))
    }

    /// Takes back `parts` that nothing has asked for.
    pub(super) fn set_aside_from_arena(&mut self, batch: &mut CommandBatch, parts: &[Span]) {
        self.take_from_arena(batch, parts);
        Span::merged(parts.to_vec()).into_iter().for_each(|span| self.set_aside(span));
    }

    pub(super) fn hand_back_arena(&mut self, batch: &mut CommandBatch, span: Span) {
        // Small reads come in runs, and one wait can serve them all.
        let parts = Vec::from_iter(self.owned_by_arena_in(span.aligned(64 << 10)));
        if parts.iter().any(|part| part.overlaps(span)) {
            self.take_from_arena(batch, &parts);
        }
    }

    fn take_from_arena(&mut self, batch: &mut CommandBatch, parts: &[Span]) {
        if parts.is_empty() {
            return;
        }
        let downloaded = self.arena.download(batch, parts);
        let mut rest = downloaded.as_slice();
        for &part in parts {
            self.store_padded(batch, part, rest.split_off(..part.bytes as usize).unwrap_or_default());
            self.owners.remove(part);
        }
    }

    /// Once the arena has been `evicted`, nothing is placed but what the event needs.
    fn make_room(
        &mut self,
        batch: &mut CommandBatch,
        spans: impl Iterator<Item = Span> + Clone,
        pages: &[Span],
        evicted: bool,
    ) -> Result<bool, Refusal> {
        let is_placed = |span| self.arena.offset(span).is_some();
        let piece = |span: Span| if evicted || is_placed(span) { span } else { self.piece_around(span) };
        let pieces = match spans.clone().all(is_placed) {
            true => Vec::new(),
            false => join_overlapping(spans.map(|span| piece(span).aligned(PAGE_BYTES)).collect()),
        };
        for piece in pieces {
            if self.arena.offset(piece).is_some() {
                continue;
            }
            let absorbed = self.arena.places_in(piece).filter(|old| old.bytes < MAX_ABSORBED_RATIO * piece.bytes);
            let place = absorbed.fold(piece, Span::joined);
            self.hand_back_arena(batch, place);
            self.arena.release(batch, place);
            if !self.arena.add(batch, place, evicted)? {
                return Ok(false);
            }
        }
        Ok(self.arena.add_pages(batch, pages.iter().copied(), evicted)?)
    }

    fn piece_around(&self, span: Span) -> Span {
        let mapping_of = |address: Address| self.guest.mapping_at(address).unwrap_or(span);
        let mappings = mapping_of(span.start).joined(mapping_of(span.start + (span.bytes - 1)));
        let size = if mappings.bytes > MAX_BUFFER_BYTES { HEAP_PIECE_BYTES } else { PIECE_BYTES };
        span.aligned(size).intersection(mappings).unwrap_or(span)
    }

    pub(super) fn upload_stale(&mut self, batch: &mut CommandBatch, span: Span) {
        let mut parts = self.arena.stale_parts(span);
        let least_gap = if parts.len() > MAX_SEPARATE_UPLOADS { GAP_BYTES_AMONG_MANY } else { UPLOAD_GAP_BYTES };
        parts.dedup_by(|next, part| {
            let gap = Span::between(part.end(), next.start.get());
            let joins = gap.bytes < least_gap && !self.owners.touches(gap);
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

/// Spans that only touch stay apart, as they need not be neighbours in the arena.
fn join_overlapping(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort_unstable();
    spans.dedup_by(|next, kept| {
        let overlaps = kept.overlaps(*next);
        if overlaps {
            *kept = kept.joined(*next);
        }
        overlaps
    });
    spans
}
