//! The refusals and notes of a program's submissions, each cause once.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::capture::EventId;
use crate::refusal::Refusal;

/// A message may hold an address, so a long run could have any number.
const MAX_CAUSES: usize = 1000;

#[derive(Clone, Debug, Default)]
pub struct Remarks {
    pub refusals: Causes<Refusal>,
    pub notes: Causes<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Occurrences {
    pub first: EventId,
    pub count: u64,
}

#[derive(Clone, Debug)]
pub struct Causes<T> {
    kept: FxHashMap<T, Occurrences>,
    /// Of all causes, kept or not.
    pub total: u64,
}

impl<T> Default for Causes<T> {
    fn default() -> Self {
        Self { kept: FxHashMap::default(), total: 0 }
    }
}

impl<T: Clone + Eq + Hash> Causes<T> {
    #[cfg_attr(not(has_recorder), expect(dead_code, reason = "only the recorder adds any"))]
    pub(super) fn add(&mut self, event: EventId, cause: &T) {
        self.total += 1;
        if let Some(occurrences) = self.kept.get_mut(cause) {
            occurrences.count += 1;
        } else if self.kept.len() < MAX_CAUSES {
            self.kept.insert(cause.clone(), Occurrences { first: event, count: 1 });
        }
    }

    /// Earliest first.
    pub fn list(&self) -> Vec<(&T, Occurrences)> {
        let mut list: Vec<_> = self.kept.iter().map(|(cause, &occurrences)| (cause, occurrences)).collect();
        list.sort_by_key(|&(_, occurrences)| occurrences);
        list
    }
}
