//! Things that happen to many events, each stored once.

use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::EventId;

pub struct Tally<T> {
    groups: Vec<(Arc<T>, Vec<EventId>)>,
    group_indices: FxHashMap<Arc<T>, u32>,
    by_event: Vec<(EventId, u32)>,
}

impl<T> Default for Tally<T> {
    fn default() -> Self {
        Self { groups: Vec::new(), group_indices: FxHashMap::default(), by_event: Vec::new() }
    }
}

impl<T: Eq + Hash> Tally<T> {
    /// Each distinct value with its events, in order of first appearance.
    pub fn groups(&self) -> impl ExactSizeIterator<Item = (&T, &[EventId])> {
        self.groups.iter().map(|(value, events)| (&**value, &events[..]))
    }

    /// Every occurrence, in order of event.
    pub fn all(&self) -> impl ExactSizeIterator<Item = (EventId, &T)> {
        self.by_event.iter().map(|&(event, group)| (event, &*self.groups[group as usize].0))
    }

    pub fn at(&self, event: EventId) -> impl Iterator<Item = &T> {
        let from = self.by_event.partition_point(|&(other, _)| other < event);
        let here = self.by_event[from..].iter().take_while(move |&&(other, _)| other == event);
        here.map(|&(_, group)| &*self.groups[group as usize].0)
    }

    pub(super) fn forget_from(&mut self, first: EventId) {
        let Self { groups, by_event, .. } = std::mem::take(self);
        for &(event, group) in by_event.iter().take_while(|&&(event, _)| event < first) {
            self.add_shared(event, Arc::clone(&groups[group as usize].0));
        }
    }

    pub(in crate::replay) fn add(&mut self, event: EventId, value: T) {
        self.add_shared(event, Arc::new(value));
    }

    fn add_shared(&mut self, event: EventId, value: Arc<T>) {
        let group = *self.group_indices.entry(value).or_insert_with_key(|value| {
            self.groups.push((value.clone(), Vec::new()));
            self.groups.len() as u32 - 1
        });
        let events = &mut self.groups[group as usize].1;
        if let Err(at) = events.binary_search(&event) {
            events.insert(at, event);
            self.by_event.insert(self.by_event.partition_point(|&(other, _)| other <= event), (event, group));
        }
    }
}
