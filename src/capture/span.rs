//! Ranges of guest memory.

use std::fmt;

use super::Address;

/// `bytes` bytes of guest memory from `start`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: Address,
    pub bytes: u64,
}

impl Span {
    pub const fn new(start: Address, bytes: u64) -> Self {
        Self { start, bytes }
    }

    /// The first address past the span. It is a number, because it need not fit in 48 bits.
    pub const fn end(self) -> u64 {
        self.start.get().saturating_add(self.bytes)
    }

    pub const fn contains(self, address: Address) -> bool {
        self.start.get() <= address.get() && address.get() < self.end()
    }

    pub fn intersection(self, other: Self) -> Option<Self> {
        let (start, end) = (self.start.max(other.start), self.end().min(other.end()));
        (start.get() < end).then(|| Self::new(start, end - start.get()))
    }

    /// By rising address, with those that overlap or touch made one.
    pub fn merged(mut spans: Vec<Self>) -> Vec<Self> {
        spans.sort_unstable();
        spans.dedup_by(|next, kept| {
            let touches = next.start.get() <= kept.end();
            if touches {
                kept.bytes = kept.end().max(next.end()) - kept.start.get();
            }
            touches
        });
        spans
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.intersection(other).is_some()
    }

    /// Empty if `end` is not past `start`.
    pub fn between(start: u64, end: u64) -> Self {
        Self::new(Address::new(start), end.saturating_sub(start))
    }

    pub fn covers(self, other: Self) -> bool {
        self.start <= other.start && other.end() <= self.end()
    }

    /// The smallest span that covers both.
    pub fn joined(self, other: Self) -> Self {
        Self::between(self.start.min(other.start).get(), self.end().max(other.end()))
    }

    /// Grown at both ends to multiples of `alignment`.
    pub fn aligned(self, alignment: u64) -> Self {
        Self::between(self.start.get() / alignment * alignment, self.end().next_multiple_of(alignment))
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes at {}", self.bytes, self.start)
    }
}
