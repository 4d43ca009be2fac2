//! Numbers each distinct texture and pipeline key, in order of first appearance.

use std::fmt;
use std::ops::Index;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{PipelineKey, TextureKey};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TextureId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PipelineId(pub u32);

/// Why a bind missed: the first part of its key that had not been seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MissReason {
    Programs,
    /// The programs had run before, with other state.
    State,
    /// The first slot whose texture had never been bound.
    Texture {
        slot: u32,
    },
    /// The device pipeline and each texture had been bound, but never together.
    Combination,
    /// The whole key had been cached, and was released.
    Released,
}

impl fmt::Display for MissReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Programs => f.write_str("new programs"),
            Self::State => f.write_str("new state"),
            Self::Texture { slot } => write!(f, "new texture in slot {slot}"),
            Self::Combination => f.write_str("new combination of known textures"),
            Self::Released => f.write_str("built before, then released"),
        }
    }
}

#[derive(Clone)]
struct PipelineEntry {
    key: PipelineKey,
    novelty: MissReason,
    /// The first pipeline with the same programs and state.
    family: PipelineId,
}

#[derive(Default)]
pub struct Catalog {
    textures: Vec<TextureKey>,
    texture_ids: FxHashMap<TextureKey, TextureId>,
    pipelines: Vec<PipelineEntry>,
    pipeline_ids: FxHashMap<PipelineKey, PipelineId>,
    families: FxHashMap<(SmallVec<[u64; 4]>, u64), PipelineId>,
    seen_programs: FxHashSet<SmallVec<[u64; 4]>>,
    bound_textures: FxHashSet<TextureId>,
}

impl Catalog {
    pub fn texture_id(&mut self, key: TextureKey) -> TextureId {
        self.index_keys();
        *self.texture_ids.entry(key).or_insert_with(|| {
            self.textures.push(key);
            TextureId(self.textures.len() as u32 - 1)
        })
    }

    pub fn pipeline_id(&mut self, key: &PipelineKey) -> PipelineId {
        self.index_keys();
        if let Some(&id) = self.pipeline_ids.get(key) {
            return id;
        }
        let id = PipelineId(self.pipelines.len() as u32);
        let family = *self.families.entry((key.programs.clone(), key.state)).or_insert(id);
        let new_slot = key.textures.iter().position(|texture| !self.bound_textures.contains(texture));
        let novelty = match new_slot {
            _ if family == id && self.seen_programs.insert(key.programs.clone()) => MissReason::Programs,
            _ if family == id => MissReason::State,
            Some(slot) => MissReason::Texture { slot: slot as u32 },
            None => MissReason::Combination,
        };
        self.bound_textures.extend(&key.textures[new_slot.unwrap_or(key.textures.len())..]);
        self.pipelines.push(PipelineEntry { key: key.clone(), novelty, family });
        self.pipeline_ids.insert(key.clone(), id);
        id
    }

    /// Every texture's key, in order of id.
    pub fn textures(&self) -> &[TextureKey] {
        &self.textures
    }

    pub fn pipeline_count(&self) -> usize {
        self.pipelines.len()
    }

    /// Takes in the keys that `ahead` has numbered since it last equalled this catalog.
    pub fn catch_up(&mut self, ahead: &Self) {
        self.textures.extend(ahead.textures.iter().skip(self.textures.len()));
        self.pipelines.extend(ahead.pipelines.iter().skip(self.pipelines.len()).cloned());
    }

    /// Most catalogs that catch up are only read, so their keys are indexed only once that is needed.
    fn index_keys(&mut self) {
        if self.texture_ids.len() < self.textures.len() || self.pipeline_ids.len() < self.pipelines.len() {
            *self = self.first(self.textures.len(), self.pipelines.len());
        }
    }

    /// The catalog as it was when it had numbered the pipeline `last`.
    pub fn up_to(&self, last: Option<PipelineId>) -> Self {
        let pipelines = last.map_or(0, |last| last.0 as usize + 1);
        let textures = self.pipelines[..pipelines].iter().flat_map(|entry| &entry.key.textures).max();
        self.first(textures.map_or(0, |last| last.0 as usize + 1), pipelines)
    }

    fn first(&self, textures: usize, pipelines: usize) -> Self {
        let mut earlier = Self::default();
        self.textures[..textures].iter().for_each(|&key| _ = earlier.texture_id(key));
        self.pipelines[..pipelines].iter().for_each(|entry| _ = earlier.pipeline_id(&entry.key));
        earlier
    }

    pub(super) fn novelty(&self, id: PipelineId) -> MissReason {
        self.pipelines[id.0 as usize].novelty
    }

    /// The first pipeline with the same programs and state.
    pub fn family(&self, id: PipelineId) -> PipelineId {
        self.pipelines[id.0 as usize].family
    }
}

impl Index<TextureId> for Catalog {
    type Output = TextureKey;

    fn index(&self, id: TextureId) -> &TextureKey {
        &self.textures[id.0 as usize]
    }
}

impl Index<PipelineId> for Catalog {
    type Output = PipelineKey;

    fn index(&self, id: PipelineId) -> &PipelineKey {
        &self.pipelines[id.0 as usize].key
    }
}
