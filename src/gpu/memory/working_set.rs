//! The pages that a paged event needs. They are found by running it: each run logs the pages that it missed, and the
//! next has them.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{CoherentMemory, Owner};
use crate::capture::{Address, MemoryError, RangeMap, Span};
use crate::gpu::batch::CommandBatch;
use crate::refusal::{Refusal, RefusalKind};
use crate::translate::{AccessLog, PAGE_BYTES, PageTable, Usage};

/// Each run follows at least one more pointer.
const MAX_RUNS: u32 = 256;
/// After this many runs the program is taken to follow a chain of pointers, and gets their neighbourhoods too.
const EXACT_RUNS: u32 = 3;
/// Past this many spans of one stage and usage, those less than a page apart are joined.
const MAX_EXACT_SPANS: usize = 4096;
const MAX_REMEMBERED_KEYS: usize = 8192;

/// The pages that the last event under each key touched.
#[derive(Clone, Default)]
pub(super) struct LastTouched(Arc<FxHashMap<u64, Arc<RangeMap<()>>>>);

/// Words that a stage read or wrote through the page table.
#[derive(Clone, Copy, Debug)]
pub struct Touched {
    /// The stage's position among the event's paged stages.
    pub stage: usize,
    pub usage: Usage,
    pub span: Span,
}

pub struct WorkingSet {
    keys: [u64; 2],
    stages: usize,
    /// The ranges that are bound whole, and the bytes that they leave for pages.
    bound: Vec<Span>,
    room: u64,
    pages: RangeMap<()>,
    bytes: u64,
    runs: u32,
    expected_faults: usize,
}

impl WorkingSet {
    /// It has no pages yet. What the event touches is remembered under `keys`.
    pub fn new(memory: &CoherentMemory, keys: [u64; 2], stages: usize, bound: Vec<Span>) -> Self {
        let taken = RangeMap::from_iter(bound.iter().map(|span| span.aligned(PAGE_BYTES)));
        let room = memory.arena.limit.saturating_sub(taken.spans().map(|span| span.bytes).sum());
        Self { keys, stages, bound, room, pages: RangeMap::default(), bytes: 0, runs: 0, expected_faults: 0 }
    }

    /// Adds the pages of `likely`, and what was last touched under the first of its keys that is known.
    pub fn add_likely(&mut self, memory: &CoherentMemory, likely: impl Iterator<Item = Span>) {
        let last = self.keys.iter().find_map(|key| memory.last_touched.0.get(key));
        let last = last.into_iter().flat_map(|pages| pages.spans());
        likely.chain(last).for_each(|span| self.guess(memory, span, self.room));
    }

    /// Adds the pages that the event is known to touch. Adds none, and returns false, unless they are mapped and fit.
    pub fn add_known(&mut self, memory: &CoherentMemory, touched: &[Touched]) -> bool {
        touched.iter().for_each(|touched| self.add(touched.span.aligned(PAGE_BYTES)));
        let serves = self.bytes <= self.room && touched.iter().all(|it| memory.guest.check(it.span).is_ok());
        if !serves {
            (self.pages, self.bytes) = Default::default();
        }
        serves
    }

    pub fn pages(&self) -> impl Iterator<Item = Span> {
        self.pages.spans()
    }

    /// Brings the bound ranges and the pages to the arena, and says where the pages lie.
    pub fn place(&self, memory: &mut CoherentMemory, batch: &mut CommandBatch) -> Result<PageTable, Refusal> {
        memory.place_with_pages(batch, self.bound.iter().copied(), &Vec::from_iter(self.pages()))?;
        let starts = self.pages().flat_map(|run| (run.start.get()..run.end()).step_by(PAGE_BYTES as usize));
        let placed = starts.map(Address::new).map(|start| (start, memory.placement(page_at(start)).offset));
        Ok(PageTable::new(placed.collect(), self.stages, self.expected_faults))
    }

    /// Takes in the log of a run. Returns what it touched if it missed nothing, or `None` if it has to run again.
    pub fn update(&mut self, memory: &CoherentMemory, log: AccessLog) -> Result<Option<Vec<Touched>>, Refusal> {
        let is_mapped = |page| memory.guest.mapped_parts(page_at(page)).next().is_some();
        // What is logged for a helper pixel may name a page that is there.
        let faults = log.faults().filter(|fault| !self.pages.touches(page_at(fault.page)));
        let (mapped, unmapped): (Vec<_>, Vec<_>) = faults.partition(|fault| is_mapped(fault.page));
        let (certain, possible): (Vec<_>, Vec<_>) = mapped.iter().copied().partition(|fault| fault.is_certain);
        let missing = unmapped.iter().filter(|fault| fault.is_certain).map(|fault| fault.page).min();
        self.runs += 1;
        self.expected_faults = self.expected_faults.max(mapped.len() + unmapped.len());
        if self.bytes + mapped.len() as u64 * PAGE_BYTES > self.room {
            (self.pages, self.bytes) = Default::default();
            log.touched_pages().for_each(|page| self.add(page_at(page)));
        }
        let (before, is_full) = (self.bytes, self.bytes + PAGE_BYTES > self.room);
        match missing {
            Some(page) if mapped.is_empty() || (is_full && certain.is_empty()) => {
                let mut refusal = Refusal::from(MemoryError::Unmapped(page));
                refusal.message = format!("the program reaches into the page at {page}, which was not captured");
                return Err(refusal);
            }
            None if mapped.is_empty() => return self.touched(memory, log).map(Some),
            _ => {}
        }
        certain.iter().for_each(|fault| self.add(page_at(fault.page)));
        if is_full || self.bytes > self.room {
            return Err(memory.too_much(memory.arena.limit - self.room + self.bytes.max(before + PAGE_BYTES)));
        }
        if self.runs >= MAX_RUNS {
            let message = format!("the program still reached new pages after it had been run {MAX_RUNS} times");
            let next_step = "Step a wave to see the chain of pointers that it follows.";
            return Err(Refusal::new(RefusalKind::InputLimit, message, next_step));
        }
        let spare_pages = ((self.room - self.bytes) / PAGE_BYTES) as usize;
        possible.iter().take(spare_pages).for_each(|fault| self.add(page_at(fault.page)));
        if let Some(doublings) = self.runs.checked_sub(EXACT_RUNS) {
            let extra = (16 * PAGE_BYTES) << doublings.min(20);
            let (most, reach) = ((self.bytes + extra).min(self.room / 2), PAGE_BYTES << (2 * doublings).min(32));
            let around = RangeMap::from_iter(certain.iter().map(|fault| page_at(fault.page).aligned(reach)));
            around.spans().for_each(|span| self.guess(memory, span, most));
        }
        Ok(None)
    }

    /// Has the next event with one of its keys start with the pages of `touched`.
    pub fn remember(&self, memory: &mut CoherentMemory, touched: &[Touched]) {
        let pages = Arc::new(RangeMap::from_iter(touched.iter().map(|touched| touched.span.aligned(PAGE_BYTES))));
        if memory.last_touched.0.len() >= MAX_REMEMBERED_KEYS {
            memory.last_touched = LastTouched::default();
        }
        Arc::make_mut(&mut memory.last_touched.0).extend(self.keys.map(|key| (key, Arc::clone(&pages))));
    }

    fn add(&mut self, pages: Span) {
        self.bytes += self.pages.gaps(pages).map(|gap| gap.bytes).sum::<u64>();
        self.pages.insert(pages, ());
    }

    /// Adds mapped pages of `span`, while the set holds less than `most` bytes. A target is not read back on a guess.
    fn guess(&mut self, memory: &CoherentMemory, span: Span, most: u64) {
        for part in memory.guest.mapped_parts(span) {
            for gap in Vec::from_iter(self.pages.gaps(part.aligned(PAGE_BYTES))) {
                let pages =
                    Span::new(gap.start, gap.bytes.min(most.saturating_sub(self.bytes)) / PAGE_BYTES * PAGE_BYTES);
                if pages.bytes == 0 {
                    return;
                }
                if memory.owners.within(pages).all(|(_, owner)| owner == Owner::Arena) {
                    self.add(pages);
                }
            }
        }
    }

    /// Fails if a word lies in the part of a page that is not mapped.
    fn touched(&self, memory: &CoherentMemory, log: AccessLog) -> Result<Vec<Touched>, Refusal> {
        let mut all = Vec::new();
        for (stage, usage) in (0..self.stages).flat_map(|stage| [(stage, Usage::Read), (stage, Usage::Written)]) {
            let is_exact = is_listed_exactly(log, stage, usage);
            let (mut spans, mut mapped) = (Vec::<Span>::new(), Span::default());
            for words in log.marked(stage, usage) {
                if !mapped.covers(words) {
                    mapped = mapped_around(memory, words)?;
                    spans.extend(words.intersection(mapped));
                } else if let Some(last) = spans.last_mut().filter(|last| !is_exact && is_near(**last, words)) {
                    *last = last.joined(words);
                } else {
                    spans.push(words);
                }
            }
            all.extend(spans.into_iter().map(|span| Touched { stage, usage, span }));
        }
        Ok(all)
    }
}

fn is_listed_exactly(log: AccessLog, stage: usize, usage: Usage) -> bool {
    log.marked(stage, usage).nth(MAX_EXACT_SPANS).is_none()
}

/// Whether what the first stage is said to have touched would be the same under any mappings that hold it. An inactive
/// lane's fault, a join of near spans and a cut at a mapping's end all depend on them.
pub fn is_free_of_mappings(log: AccessLog, touched: &[Touched]) -> bool {
    log.faults().next().is_none()
        && [Usage::Read, Usage::Written].into_iter().all(|usage| is_listed_exactly(log, 0, usage))
        && touched.iter().all(|touched| touched.span.aligned(4) == touched.span)
}

fn page_at(start: Address) -> Span {
    Span::new(start, PAGE_BYTES)
}

fn is_near(earlier: Span, later: Span) -> bool {
    later.start.get() - earlier.end() < PAGE_BYTES
}

/// The mapped bytes from the start of `words` on. A mapping may start or end inside their first or last word.
fn mapped_around(memory: &CoherentMemory, words: Span) -> Result<Span, MemoryError> {
    let onwards = memory.guest.mapped_parts(Span::between(words.start.get(), 1 << 48)).next();
    match onwards.filter(|mapped| mapped.aligned(4).start == words.start) {
        Some(mapped) if mapped.aligned(4).covers(words) => Ok(mapped),
        Some(mapped) => Err(MemoryError::Unmapped(mapped.start + mapped.bytes)),
        None => Err(MemoryError::Unmapped(words.start)),
    }
}
