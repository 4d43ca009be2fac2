//! Finds kept textures that waste the budget.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::capture::EventId;
use crate::gpu::policy::{TextureId, TextureKey};
use crate::replay::Journal;
use crate::replay::journal::TextureHistory;

/// The wasted textures among those that are kept after some event. No texture is in both lists.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Waste {
    /// The same texels are also kept under another sampler.
    pub other_sampler: Vec<TextureId>,
    pub other_sampler_bytes: u64,
    /// Their memory has been rewritten and bound again, and they were never bound after that.
    pub stale: Vec<TextureId>,
    pub stale_bytes: u64,
}

impl Waste {
    pub fn at(journal: &Journal, event: EventId) -> Self {
        let (residency, catalog) = (&journal.residency, journal.residency.catalog());
        // Views of different levels or layers of one image share its address, and are not versions of each other.
        let view = |history: &TextureHistory| history.first_use.map(|used| used.image);
        let mut newest = FxHashMap::default();
        for (id, history) in residency.textures().filter(|(_, history)| history.first_bound <= event) {
            newest.insert(view(history), (history.first_bound, catalog[id].content));
        }

        let (mut waste, mut texels) = (Self::default(), FxHashSet::default());
        for (id, history) in residency.textures().filter(|(_, history)| history.stay_at(event).is_some()) {
            let (key, (rewritten, content)) = (catalog[id], newest[&view(history)]);
            if content != key.content && history.last_bound < rewritten {
                waste.stale.push(id);
                waste.stale_bytes += key.bytes;
            } else if !texels.insert(TextureKey { sampler: None, ..key }) {
                waste.other_sampler.push(id);
                waste.other_sampler_bytes += key.bytes;
            }
        }
        waste
    }
}
