//! Ranges of guest addresses that do not overlap, each with the hashes of its blocks.

use std::collections::BTreeMap;
use std::ops::Range;

/// Memory is compared by a hash of each block. Surfaces are aligned to this size, so none shares a block.
pub const BLOCK_BYTES: u64 = 256;
/// Stands for the hash of a block that must be logged whatever it holds. A block of zeros hashes to 0.
pub const UNKNOWN: u64 = 1;

pub struct HashedSpan {
    pub range: Range<u64>,
    /// Of each block that the span touches, as last logged. `None` until a submission has seen the span.
    pub hashes: Option<Vec<u64>>,
}

impl HashedSpan {
    pub fn clip(&self, range: &Range<u64>) -> Range<u64> {
        range.start.max(self.range.start)..range.end.min(self.range.end)
    }

    /// The places in `hashes` of the blocks that a part of the span touches.
    pub fn blocks(&self, part: &Range<u64>) -> Range<usize> {
        let first = self.range.start / BLOCK_BYTES;
        (part.start / BLOCK_BYTES - first) as usize..(part.end.div_ceil(BLOCK_BYTES) - first) as usize
    }

    /// Has the blocks that an overlapping `range` touches logged at the next search.
    pub fn forget(&mut self, range: &Range<u64>) {
        let blocks = self.blocks(&self.clip(range));
        if let Some(hashes) = &mut self.hashes {
            hashes[blocks].fill(UNKNOWN);
        }
    }
}

/// The key is each span's end, so that the first which overlaps a range is found in one step.
#[derive(Default)]
pub struct Spans(BTreeMap<u64, HashedSpan>);

impl Spans {
    pub const EVERYTHING: Range<u64> = 0..1 << 48;

    pub fn within(&self, range: Range<u64>) -> impl Iterator<Item = &HashedSpan> {
        let later = self.0.range(range.start + 1..).map(|(_, span)| span);
        later.take_while(move |span| !span.clip(&range).is_empty())
    }

    pub fn within_mut(&mut self, range: Range<u64>) -> impl Iterator<Item = &mut HashedSpan> {
        let later = self.0.range_mut(range.start + 1..).map(|(_, span)| span);
        later.take_while(move |span| !span.clip(&range).is_empty())
    }

    /// The parts of `range` that no span covers.
    pub fn gaps(&self, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let (mut start, end) = (range.start, range.end);
        let covered = self.within(range).map(|span| span.range.clone()).chain(std::iter::once(end..end));
        covered.map(move |span| std::mem::replace(&mut start, span.end)..span.start).filter(|gap| !gap.is_empty())
    }

    /// Replaces whatever `range` overlaps.
    pub fn insert(&mut self, range: Range<u64>) {
        if !range.is_empty() {
            self.remove(range.clone());
            self.0.insert(range.end, HashedSpan { range, hashes: None });
        }
    }

    pub fn remove(&mut self, hole: Range<u64>) {
        for end in Vec::from_iter(self.within(hole.clone()).map(|span| span.range.end)) {
            let Some(old) = self.0.remove(&end) else { continue };
            for range in [old.range.start..hole.start, hole.end..end].into_iter().filter(|part| !part.is_empty()) {
                let hashes = old.hashes.as_ref().map(|hashes| hashes[old.blocks(&range)].to_vec());
                self.0.insert(range.end, HashedSpan { range, hashes });
            }
        }
    }
}
