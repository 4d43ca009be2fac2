//! How far back a change of settings reaches.

use std::collections::BTreeMap;

use super::{Journal, Settings};
use crate::capture::EventId;
use crate::gpu::Edits;
use crate::gpu::policy::TextureContent;

/// The first event that may come out otherwise under `new` than under `old`, which `journal` was drawn with.
pub fn first_affected(old: &Settings, new: &Settings, journal: &Journal) -> EventId {
    let others =
        Settings { hidden: old.hidden.clone(), isolated: old.isolated, edits: old.edits.clone(), ..new.clone() };
    // The same settings are set again to start afresh after an error.
    if others != *old || old == new {
        return EventId(0);
    }
    let frame_start = |event| Some(journal.outline.frames().get(journal.outline.frame_of(event).index())?.events.start);
    let hidden = old.hidden.symmetric_difference(&new.hidden).copied();
    let isolated = [old.isolated, new.isolated].into_iter().flatten().filter(|_| old.isolated != new.isolated);

    let Edits { no_ops, wgsl, textures } = &*old.edits;
    let is_edited = |hash| differs(no_ops, &new.edits.no_ops, hash) || differs(wgsl, &new.edits.wgsl, hash);
    let programs = journal.programs().iter();
    let programs = programs.filter(|record| is_edited(record.program.hash) || is_edited(record.program.linked_hash()));
    let replaced = journal.residency.textures().filter(|&(id, _)| match journal.residency.catalog()[id].content {
        TextureContent::Hashed(hash) | TextureContent::Replacement(hash) => {
            differs(textures, &new.edits.textures, hash)
        }
        TextureContent::Target(_) => false,
    });
    hidden
        .chain(isolated.filter_map(frame_start))
        .chain(programs.map(|record| record.first_event))
        .chain(replaced.map(|(_, history)| history.first_bound))
        .fold(EventId(journal.drawn_events()), EventId::min)
}

fn differs<K: Ord, V: PartialEq>(old: &BTreeMap<K, V>, new: &BTreeMap<K, V>, key: K) -> bool {
    old.get(&key) != new.get(&key)
}
