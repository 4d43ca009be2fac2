//! A map from disjoint spans of guest memory to values.

use crate::capture::{Address, Span};

impl Span {
    /// Empty if `end` is not past `start`.
    pub(in crate::gpu) fn between(start: u64, end: u64) -> Self {
        Self::new(Address::new(start), end.saturating_sub(start))
    }

    pub(in crate::gpu) fn covers(self, other: Self) -> bool {
        self.start <= other.start && other.end() <= self.end()
    }

    /// The smallest span that covers both.
    pub(in crate::gpu) fn joined(self, other: Self) -> Self {
        Self::between(self.start.min(other.start).get(), self.end().max(other.end()))
    }

    /// Grown at both ends to multiples of `alignment`.
    pub(in crate::gpu) fn aligned(self, alignment: u64) -> Self {
        Self::between(self.start.get() / alignment * alignment, self.end().next_multiple_of(alignment))
    }
}

/// Sorted, disjoint spans with a value each. Neighbours with equal values are one span.
#[derive(Clone, Debug)]
pub struct RangeMap<T> {
    entries: Vec<(Span, T)>,
}

impl<T> Default for RangeMap<T> {
    fn default() -> Self {
        Self { entries: Vec::new() }
    }
}

impl<T: Copy + PartialEq> RangeMap<T> {
    /// The bytes of RAM that it takes.
    pub fn held_bytes(&self) -> u64 {
        (self.entries.capacity() * size_of::<(Span, T)>()) as u64
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Span, T)> {
        self.entries.iter().copied()
    }

    /// The parts of entries that lie in `span`, in order.
    pub fn within(&self, span: Span) -> impl Iterator<Item = (Span, T)> {
        let first = self.entries.partition_point(|(entry, _)| entry.end() <= span.start.get());
        self.entries[first..].iter().map_while(move |&(entry, value)| Some((entry.intersection(span)?, value)))
    }

    pub fn touches(&self, span: Span) -> bool {
        self.within(span).next().is_some()
    }

    pub fn insert(&mut self, span: Span, value: T) {
        self.replace(span, Some(value));
    }

    pub fn remove(&mut self, span: Span) {
        self.replace(span, None);
    }

    fn replace(&mut self, mut span: Span, value: Option<T>) {
        if span.bytes == 0 {
            return;
        }
        // Entries that only touch the span are included, since they may merge with it.
        let first = self.entries.partition_point(|(entry, _)| entry.end() < span.start.get());
        let last = self.entries.partition_point(|(entry, _)| entry.start.get() <= span.end());
        let touched = &self.entries[first..last];
        let before = touched.first().map(|&(entry, old)| (Span::between(entry.start.get(), span.start.get()), old));
        let after = touched.last().map(|&(entry, old)| (Span::between(span.end(), entry.end()), old));
        let [before, after] = [before, after].map(|rest| match rest.filter(|(part, _)| part.bytes > 0) {
            Some((part, old)) if Some(old) == value => {
                span = span.joined(part);
                None
            }
            rest => rest,
        });
        self.entries.splice(first..last, before.into_iter().chain(value.map(|value| (span, value))).chain(after));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_value_per_byte_and_stays_merged() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut map, mut bytes) = (RangeMap::default(), [None; 64]);
        for _ in 0..4000 {
            let span = Span::between(random.u64(..64), random.u64(..=64));
            let value = random.bool().then(|| random.u8(..3));
            map.replace(span, value);
            (span.start.get()..span.end()).for_each(|at| bytes[at as usize] = value);

            let query = Span::between(random.u64(..64), random.u64(..=64));
            let found =
                map.within(query).flat_map(|(part, value)| (part.start.get()..part.end()).map(move |at| (at, value)));
            assert!(found.eq((query.start.get()..query.end()).filter_map(|at| Some((at, bytes[at as usize]?)))));
            assert_eq!(map.iter().count(), bytes.chunk_by(|a, b| a == b).filter(|run| run[0].is_some()).count());
        }
    }
}
