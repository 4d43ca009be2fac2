//! The page table through which a module finds guest addresses in the arena, and the log of what it touched and missed.
//!
//! This is the CPU's side; `emit/lookup.rs` writes the module's. A lookup has no loop, because some hosts limit the total
//! of all loop trips. So the table is a cuckoo hash, and the faults are a hash set in which a collision loses one until
//! the next run.

use super::bind::constants::PagingRecord;
use super::interface::Usage;
use crate::capture::{Address, Span};

pub const PAGE_BYTES: u64 = 1 << PAGE_LOG2;
pub(super) const PAGE_LOG2: u32 = 12;

/// The multipliers of a page's two positions in the table. The first also scatters faults.
pub(super) const MULTIPLIERS: [u32; 2] = [0x9e37_79b1, 0x85eb_ca6b];
/// An entry's second word holds the page number's top four bits, this bit, and above it the page's index.
pub(super) const OCCUPIED: u32 = 16;
pub(super) const INDEX_SHIFT: u32 = 5;
/// An entry's fourth word if the next page is not in the table.
pub(super) const ABSENT: u32 = u32::MAX;
/// An access is marked in the word of the 64 bytes that it starts in. That has a bit for each of 32 guest words from
/// there, so one atomic serves any access.
pub(super) const MARK_LOG2: u32 = 6;
pub(super) const MARKS_IN_PAGE: u32 = 1 << (PAGE_LOG2 - MARK_LOG2);
/// Set in a fault that is [certain](PageFault::is_certain), so that it wins a collision.
pub(super) const CERTAIN: u32 = 1 << 31;

const MAX_DISPLACEMENTS: usize = 64;

pub struct PageTable {
    /// The page number's low word, its second word, the page's word offset in the arena, and the next page's.
    pub entries: Vec<[u32; 4]>,
    /// Where the entries start in their buffer.
    pub first_entry: u32,
    /// By index, which is by rising address.
    pages: Vec<Address>,
    seed: u32,
    fault_bits: u32,
    stages: usize,
}

/// A page that a run needed and did not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PageFault {
    pub page: Address,
    /// An active lane needed it before it had missed any other. Later addresses may come from the zeros of that miss.
    pub is_certain: bool,
}

/// The log after a run: the faults, and then for each stage the marks of its reads and of its writes.
#[derive(Clone, Copy)]
pub struct AccessLog<'a> {
    pub table: &'a PageTable,
    pub words: &'a [u32],
}

impl PageTable {
    /// `pages` are in order, each with its byte offset in the arena. `stages` is how many use the table.
    pub fn new(pages: Vec<(Address, u32)>, stages: usize, expected_faults: usize) -> Self {
        let entry = |(index, &(page, offset)): (usize, &(Address, u32))| {
            let (number, next) = (page.get() >> PAGE_LOG2, pages.get(index + 1));
            let next = next.filter(|next| next.0 == page + PAGE_BYTES).map_or(ABSENT, |next| next.1 / 4);
            [number as u32, (index as u32) << INDEX_SHIFT | OCCUPIED | (number >> 32) as u32, offset / 4, next]
        };
        let listed: Vec<_> = pages.iter().enumerate().map(entry).collect();
        let (mut random, mut attempts) = (fastrand::Rng::with_seed(0), 0);
        loop {
            let (size, seed) = ((3 * listed.len()).max(2).next_power_of_two() << (attempts / 4), random.u32(..) | 1);
            if let Some(entries) = arrange(&listed, size, seed) {
                let fault_bits = (16 * expected_faults).next_power_of_two().ilog2().clamp(10, 20);
                let pages = pages.iter().map(|page| page.0).collect();
                return Self { entries, first_entry: 0, pages, seed, fault_bits, stages };
            }
            attempts += 1;
        }
    }

    pub fn log_bytes(&self) -> u64 {
        4 * self.marks(self.stages, Usage::Read) as u64
    }

    /// The log's first word of a stage's marks.
    fn marks(&self, stage: usize, usage: Usage) -> usize {
        let earlier = 2 * stage + usize::from(usage == Usage::Written);
        (1 << self.fault_bits) + earlier * self.pages.len() * MARKS_IN_PAGE as usize
    }

    pub(super) fn record(&self, stage: usize) -> PagingRecord<u32> {
        let [reads, writes] = [Usage::Read, Usage::Written].map(|usage| self.marks(stage, usage) as u32);
        let shift = 32 - self.entries.len().ilog2();
        PagingRecord {
            seed: self.seed,
            shift,
            fault_bits: self.fault_bits,
            reads,
            writes,
            first_entry: self.first_entry,
        }
    }
}

fn positions([low, high, ..]: [u32; 4], size: usize, seed: u32) -> [usize; 2] {
    let mixed = low.wrapping_add((high % OCCUPIED).wrapping_mul(seed)).wrapping_mul(seed);
    MULTIPLIERS.map(|multiplier| ((mixed ^ mixed >> 15).wrapping_mul(multiplier) >> (32 - size.ilog2())) as usize)
}

/// Puts each entry at one of its two positions, or fails.
fn arrange(listed: &[[u32; 4]], size: usize, seed: u32) -> Option<Vec<[u32; 4]>> {
    let mut table = vec![[0; 4]; size];
    for &entry in listed {
        let (mut moving, mut left) = (entry, None);
        (0..MAX_DISPLACEMENTS).find(|_| {
            let [first, second] = positions(moving, size, seed);
            let position = *left.insert(if left == Some(first) { second } else { first });
            std::mem::swap(&mut moving, &mut table[position]);
            moving[1] & OCCUPIED == 0
        })?;
    }
    Some(table)
}

impl<'a> AccessLog<'a> {
    /// A fault is the page number's upper part plus one, at a position that gives the rest.
    pub fn faults(self) -> impl Iterator<Item = PageFault> {
        let bits = self.table.fault_bits;
        (0u32..).zip(&self.words[..1 << bits]).filter(|&(_, &word)| word != 0).map(move |(position, &word)| {
            let upper = (word & !CERTAIN).wrapping_sub(1);
            let lower = position ^ upper.wrapping_mul(MULTIPLIERS[0]) >> (32 - bits);
            let page = Address::new((u64::from(upper) << bits | u64::from(lower)) << PAGE_LOG2);
            PageFault { page, is_certain: word & CERTAIN != 0 }
        })
    }

    /// The pages that any stage read or wrote. One may be given several times.
    pub fn touched_pages(self) -> impl Iterator<Item = Address> {
        let marks = self.words[self.table.marks(0, Usage::Read)..].chunks(MARKS_IN_PAGE as usize);
        self.table.pages.iter().cycle().zip(marks).flat_map(|(&page, marks)| {
            let (any, runs_over) = (marks.iter().any(|&mark| mark != 0), marks[marks.len() - 1] >> 16 != 0);
            [any.then_some(page), runs_over.then(|| page + PAGE_BYTES)].into_iter().flatten()
        })
    }

    /// The runs of words that a stage read, or wrote, in order.
    pub fn marked(self, stage: usize, usage: Usage) -> impl Iterator<Item = Span> + 'a {
        let marks = self.words[self.table.marks(stage, usage)..].chunks(MARKS_IN_PAGE as usize);
        let marks =
            self.table.pages.iter().zip(marks).flat_map(|(&page, marks)| {
                (0..).zip(marks).map(move |(index, &mark)| (page + (index << MARK_LOG2), mark))
            });
        // The upper half of a mark belongs to the next, which is in the table whenever that half is used.
        let halves = marks
            .scan(0, |carried, (start, mark)| Some((start, mark & 0xffff | std::mem::replace(carried, mark >> 16))));
        let mut runs = halves.flat_map(|(start, bits)| runs_of(start, bits)).peekable();
        std::iter::from_fn(move || {
            let mut run = runs.next()?;
            while let Some(next) = runs.next_if(|next| next.start.get() == run.end()) {
                run.bytes += next.bytes;
            }
            Some(run)
        })
    }
}

/// `bits` has one for each of 16 words from `start`.
fn runs_of(start: Address, mut bits: u32) -> impl Iterator<Item = Span> {
    std::iter::from_fn(move || {
        let first = (bits != 0).then(|| bits.trailing_zeros())?;
        let count = (bits >> first).trailing_ones();
        bits &= u32::MAX << (first + count);
        Some(Span::new(start + u64::from(4 * first), u64::from(4 * count)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_page_lies_at_one_of_its_two_positions_whatever_their_spacing() {
        for spacing in [12, 16, 32, 44] {
            let pages: Vec<_> = (0..5000.min(1 << (48 - spacing))).map(|n| (Address::new(n << spacing), 0)).collect();
            let table = PageTable::new(pages.clone(), 1, 0);
            assert!(table.entries.len() <= 16 * pages.len());
            for (index, (page, _)) in (0..).zip(pages) {
                let key = [(page.get() >> 12) as u32, (page.get() >> 44) as u32, 0, 0];
                let found = positions(key, table.entries.len(), table.seed).map(|position| table.entries[position]);
                assert!(found.iter().any(|entry| entry[..2] == [key[0], index << INDEX_SHIFT | OCCUPIED | key[1]]));
            }
        }
    }
}
