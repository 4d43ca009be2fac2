//! Caches a value until its key changes, so that slow work is not repeated on every pass.

use crate::replay::Journal;

/// A value, and the key that it was worked out for.
pub struct Memo<K, T>(Option<(K, T)>);

impl<K, T> Default for Memo<K, T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<K: PartialEq, T> Memo<K, T> {
    pub fn get(&mut self, key: K, work: impl FnOnce() -> T) -> &mut T {
        self.0.take_if(|(known, _)| *known != key);
        &mut self.0.get_or_insert_with(|| (key, work())).1
    }
}

/// Changes whenever the journal does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct JournalVersion {
    generation: u64,
    corrections: u32,
    events: u32,
    drawn_events: u32,
    frames: usize,
    timed_frames: usize,
}

impl JournalVersion {
    pub fn of(journal: &Journal) -> Self {
        Self {
            generation: journal.generation(),
            corrections: journal.outline.corrections(),
            events: journal.outline.event_count(),
            drawn_events: journal.drawn_events(),
            frames: journal.outline.frames().len(),
            timed_frames: journal.frame_times().len(),
        }
    }
}
