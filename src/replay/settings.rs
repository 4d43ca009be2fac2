//! What the user may change about a replay. A change recomputes everything from event 0.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::capture::EventId;
use crate::gpu;
use crate::gpu::policy::{Limits, Policy};

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub limits: Limits,
    /// Off, each cached pipeline makes its own textures.
    pub keep_textures: bool,
    pub slot_limit: u32,
    /// Whether computed accesses in one block may share a buffer slot.
    pub sharing: bool,
    /// Draws and dispatches that are left out. The state that their packets set still applies.
    pub hidden: BTreeSet<EventId>,
    /// The other draws of this event's frame are left out, but for rectangles, which clear and copy.
    pub isolated: Option<EventId>,
    /// Edited programs and replaced textures.
    pub edits: Arc<gpu::Edits>,
    /// Whether the first pass measures each event's time on the device.
    pub device_timing: bool,
    /// The bytes that checkpoints may hold. With 0 none are taken, and going back starts from event 0.
    pub checkpoint_budget: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            limits: Limits::default(),
            keep_textures: true,
            slot_limit: 64,
            sharing: true,
            hidden: BTreeSet::new(),
            isolated: None,
            edits: Arc::default(),
            device_timing: true,
            checkpoint_budget: 192 << 20,
        }
    }
}

impl Settings {
    /// For a replay that only goes forwards.
    pub fn without_checkpoints(self) -> Self {
        Self { checkpoint_budget: 0, ..self }
    }

    pub fn policy(&self) -> Policy {
        if self.keep_textures { Policy::Keep } else { Policy::PerPipeline }
    }

    pub(super) fn for_renderer(&self) -> gpu::RendererSettings {
        gpu::RendererSettings {
            limits: self.limits,
            policy: self.policy(),
            slot_limit: self.slot_limit,
            sharing: self.sharing,
            edits: self.edits.clone(),
        }
    }
}
