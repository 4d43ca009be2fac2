//! What the user may change about a replay. After a change, the events that it affects are drawn again.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Edits;
use super::policy::{Limits, Policy};
use crate::analysis::SlotOptions;
use crate::capture::EventId;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub limits: Limits,
    /// When this is off, each cached pipeline makes its own textures.
    pub keep_textures: bool,
    pub slots: SlotOptions,
    /// Draws and dispatches that are left out. The state that their packets set still applies.
    pub hidden: BTreeSet<EventId>,
    /// The other draws of this event's frame are left out, except rectangles, which clear and copy.
    pub isolated: Option<EventId>,
    /// Edited programs and replaced textures.
    pub edits: Arc<Edits>,
    /// Whether the first pass measures each event's time on the device.
    pub device_timing: bool,
    /// When this is off, no event takes over any work of an earlier one, and each module makes all of its own loads. No
    /// result depends on it.
    pub reuse: bool,
    /// The bytes that checkpoints may hold, apart from those near the selection. With 0 none are taken, and going back
    /// starts from event 0. `None` leaves it to the adapter's kind.
    pub checkpoint_budget: Option<u64>,
    /// With reuse, a drain leaves its textures on the device while those take no more than this, to spare their next
    /// upload. `None` leaves it to the adapter's kind.
    pub drained_budget: Option<u64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            limits: Limits::default(),
            keep_textures: true,
            slots: SlotOptions::default(),
            hidden: BTreeSet::new(),
            isolated: None,
            edits: Arc::default(),
            device_timing: true,
            reuse: true,
            checkpoint_budget: None,
            drained_budget: None,
        }
    }
}

impl Settings {
    /// For a replay that only goes forwards.
    pub fn without_checkpoints(self) -> Self {
        Self { checkpoint_budget: Some(0), ..self }
    }

    pub fn policy(&self) -> Policy {
        if self.keep_textures { Policy::Keep } else { Policy::PerPipeline }
    }
}
