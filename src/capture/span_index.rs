//! Finds the things whose spans of guest memory overlap a query. The spans may overlap one another.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::{Address, Span};

#[derive(Clone, Debug)]
pub struct SpanIndex<T> {
    /// By the span's size as a power of two, which says how far before a query an overlapping span can start.
    by_size: BTreeMap<u32, BTreeMap<Span, SmallVec<[T; 1]>>>,
}

impl<T> Default for SpanIndex<T> {
    fn default() -> Self {
        Self { by_size: BTreeMap::new() }
    }
}

fn size_class(span: Span) -> u32 {
    span.bytes.next_power_of_two().ilog2()
}

impl<T: PartialEq> SpanIndex<T> {
    pub fn insert(&mut self, span: Span, item: T) {
        self.by_size.entry(size_class(span)).or_default().entry(span).or_default().push(item);
    }

    pub fn remove(&mut self, span: Span, item: &T) {
        let spans = self.by_size.entry(size_class(span)).or_default();
        let items = spans.entry(span).or_default();
        items.retain(|other| other != item);
        if items.is_empty() {
            spans.remove(&span);
        }
    }

    pub fn overlapping(&self, query: Span) -> impl Iterator<Item = &T> {
        self.by_size.iter().flat_map(move |(class, spans)| {
            let earliest = Span::new(Address::new(query.start.get().saturating_sub(1 << class)), 0);
            let near = spans.range(earliest..).take_while(move |(span, _)| span.start.get() < query.end());
            near.filter(move |(span, _)| span.overlaps(query)).flat_map(|(_, items)| items)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_what_a_scan_of_all_spans_finds() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut span = || Span::new(Address::new(random.u64(..4000)), random.u64(1..2048) >> random.u32(..10));
        let (spans, mut index) = (Vec::from_iter((0..300).map(|_| span())), SpanIndex::default());
        (0..300).for_each(|item| index.insert(spans[item], item));
        (200..300).for_each(|item| index.remove(spans[item], &item));
        for query in (0..300).map(|_| span()) {
            let mut found: Vec<_> = index.overlapping(query).copied().collect();
            found.sort_unstable();
            assert_eq!(found, Vec::from_iter((0..200).filter(|&item| spans[item].overlaps(query))));
        }
    }
}
