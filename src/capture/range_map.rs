//! A map from disjoint spans of guest memory to values.

use std::collections::BTreeMap;

use super::{Address, Span};

/// Disjoint spans with a value each. Neighbours with equal values are one span.
#[derive(Clone, Debug)]
pub struct RangeMap<T> {
    /// The start and the value of each span, by its end. One search then finds the first span that a query meets.
    entries: BTreeMap<u64, (u64, T)>,
}

impl<T> Default for RangeMap<T> {
    fn default() -> Self {
        Self { entries: BTreeMap::new() }
    }
}

impl<T: Copy + PartialEq> RangeMap<T> {
    /// About the bytes of RAM that it takes. A tree's nodes are two thirds full.
    pub fn held_bytes(&self) -> u64 {
        (self.entries.len() * size_of::<(u64, u64, T)>() * 3 / 2) as u64
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Span, T)> + Clone {
        self.entries.iter().map(|(&end, &(start, value))| (Span::between(start, end), value))
    }

    /// The parts of entries that lie in `span`, in order.
    pub fn within(&self, span: Span) -> impl Iterator<Item = (Span, T)> {
        let later = self.entries.range(span.start.get() + 1..);
        later.map_while(move |(&end, &(start, value))| Some((Span::between(start, end).intersection(span)?, value)))
    }

    /// The parts of `span` that no entry covers, in order.
    pub fn gaps(&self, span: Span) -> impl Iterator<Item = Span> {
        let covered = self.within(span).map(|(part, _)| (part.start.get(), part.end()));
        let mut next = span.start.get();
        let gap_before = move |(start, end)| Span::between(std::mem::replace(&mut next, end), start);
        covered.chain([(span.end(), span.end())]).map(gap_before).filter(|gap| gap.bytes > 0)
    }

    /// The whole span of the entry that holds `address`.
    pub fn around(&self, address: Address) -> Option<Span> {
        let (&end, &(start, _)) = self.entries.range(address.get() + 1..).next()?;
        Some(Span::between(start, end)).filter(|span| span.contains(address))
    }

    pub fn touches(&self, span: Span) -> bool {
        span.bytes > 0 && self.within(span).next().is_some()
    }

    pub fn insert(&mut self, span: Span, value: T) {
        self.replace(span, Some(value));
    }

    pub fn remove(&mut self, span: Span) {
        self.replace(span, None);
    }

    fn replace(&mut self, span: Span, value: Option<T>) {
        if span.bytes == 0 {
            return;
        }
        let (start, end) = (span.start.get(), span.end());
        let (mut joined_start, mut joined_end, mut from) = (start, end, start);
        // Entries that only touch the span are visited too, since they may merge with it.
        while let Some((&old_end, &(old_start, old))) = self.entries.range(from..).next().filter(|it| it.1.0 <= end) {
            if Some(old) == value {
                self.entries.remove(&old_end);
                (joined_start, joined_end) = (joined_start.min(old_start), joined_end.max(old_end));
            } else if old_start < end && old_end > start {
                self.entries.remove(&old_end);
                self.entries.extend((old_start < start).then_some((start, (old_start, old))));
                self.entries.extend((old_end > end).then_some((old_end, (end, old))));
            }
            if old_end > end {
                break;
            }
            from = old_end + 1;
        }
        self.entries.extend(value.map(|value| (joined_end, (joined_start, value))));
    }
}

impl RangeMap<()> {
    pub fn spans(&self) -> impl Iterator<Item = Span> + Clone {
        self.iter().map(|(span, ())| span)
    }
}

impl FromIterator<Span> for RangeMap<()> {
    fn from_iter<I: IntoIterator<Item = Span>>(spans: I) -> Self {
        let mut set = Self::default();
        spans.into_iter().for_each(|span| set.insert(span, ()));
        set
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
            let gaps = map.gaps(query).flat_map(|gap| gap.start.get()..gap.end());
            assert!(gaps.eq((query.start.get()..query.end()).filter(|&at| bytes[at as usize].is_none())));
            assert_eq!(map.iter().count(), bytes.chunk_by(|a, b| a == b).filter(|run| run[0].is_some()).count());
        }
    }
}
