//! The rule for one bind, under each policy.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{Catalog, MissReason, PipelineId, TextureContent, TextureId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Texel bytes of kept textures at which the next miss drains them.
    pub texture_budget: u64,
    /// Cached pipelines at which the next miss drains them.
    pub pipeline_limit: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { texture_budget: 256 << 20, pipeline_limit: 512 }
    }
}

/// A replay runs under `Keep` or `PerPipeline`. The others are only predicted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Policy {
    /// Textures are kept by content, and all released at once when a miss finds the budget used up.
    #[default]
    Keep,
    /// Keeping is off: each cached pipeline makes its own copies, outside the budget.
    PerPipeline,
    /// A miss releases the least recently used textures, one by one, until the rest are under the budget.
    LeastRecentlyUsed,
    /// As `Keep`, but a cached pipeline points at no texture.
    TexturesOutOfKey,
    /// The bound on the others: nothing is ever released.
    UploadOnce,
}

impl Policy {
    pub const ALL: [Self; 5] =
        [Self::Keep, Self::PerPipeline, Self::LeastRecentlyUsed, Self::TexturesOutOfKey, Self::UploadOnce];

    /// Scripts rely on these names.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Keep => "keep",
            Self::PerPipeline => "per_pipeline",
            Self::LeastRecentlyUsed => "lru",
            Self::TexturesOutOfKey => "textures_out_of_key",
            Self::UploadOnce => "upload_once",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DrainCause {
    TextureBudget,
    PipelineLimit,
}

/// Recorded draws run, then these are released. A pipeline's own textures go with it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Drain {
    pub cause: DrainCause,
    pub textures: Vec<TextureId>,
    pub pipelines: Vec<PipelineId>,
    /// The texel bytes of `textures`.
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextureUpload {
    pub texture: TextureId,
    /// Whether it enters the table. If not, it belongs to the pipeline being built.
    pub kept: bool,
}

/// What one bind has to do, in this order: drain, upload, build. A hit does none of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    pub pipeline: PipelineId,
    pub drains: Vec<Drain>,
    pub uploads: Vec<TextureUpload>,
    pub build: Option<MissReason>,
}

/// Totals since the first bind, and the tables' present size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub pipeline_builds: u64,
    pub pipeline_drains: u64,
    pub texture_uploads: u64,
    pub uploaded_bytes: u64,
    pub texture_drains: u64,
    /// Binds that had to let recorded draws finish, because they released something.
    pub device_waits: u64,
    pub kept_bytes: u64,
    pub kept_textures: u32,
    pub cached_pipelines: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tables {
    policy: Policy,
    limits: Limits,
    /// Each kept texture, with the number of the bind that last used it (exact only where the policy asks).
    kept: FxHashMap<TextureId, u64>,
    cached: FxHashSet<PipelineId>,
    /// Ids are given in order of first appearance, so those below this have been built before.
    first_unseen: PipelineId,
    binds: u64,
    counts: Counts,
}

impl Tables {
    pub fn new(policy: Policy, limits: Limits) -> Self {
        let (kept, cached) = Default::default();
        Self { policy, limits, kept, cached, first_unseen: PipelineId(0), binds: 0, counts: Counts::default() }
    }

    pub fn counts(&self) -> Counts {
        Counts { kept_textures: self.kept.len() as u32, cached_pipelines: self.cached.len() as u32, ..self.counts }
    }

    pub fn is_kept(&self, texture: TextureId) -> bool {
        self.kept.contains_key(&texture)
    }

    pub fn is_cached(&self, pipeline: PipelineId) -> bool {
        self.cached.contains(&pipeline)
    }

    /// Decides one draw or dispatch.
    pub fn bind(&mut self, catalog: &Catalog, pipeline: PipelineId) -> Decision {
        let mut decision = Decision { pipeline, drains: Vec::new(), uploads: Vec::new(), build: None };
        let keyed_by_textures = self.policy != Policy::TexturesOutOfKey;
        let entry = if keyed_by_textures { pipeline } else { catalog.family(pipeline) };
        let hit = self.is_cached(entry);
        self.binds += 1;
        if self.policy == Policy::LeastRecentlyUsed {
            self.touch(catalog, pipeline);
        }
        let lacks_texture =
            || catalog[pipeline].textures.iter().any(|&id| self.keeps(catalog, id) && !self.is_kept(id));
        if hit && (keyed_by_textures || !lacks_texture()) {
            return decision;
        }

        let bounded = self.policy != Policy::UploadOnce;
        if bounded && self.counts.kept_bytes >= self.limits.texture_budget {
            decision.drains.extend(self.drain_textures(catalog));
        }
        if bounded && !hit && self.cached.len() >= self.limits.pipeline_limit.max(1) as usize {
            decision.drains.push(self.drain_pipelines());
        }
        self.counts.device_waits += u64::from(!decision.drains.is_empty());
        decision.uploads = self.upload(catalog, pipeline, !hit);
        if !hit {
            self.cached.insert(entry);
            self.counts.pipeline_builds += 1;
            decision.build =
                Some(if entry < self.first_unseen { MissReason::Released } else { catalog.novelty(entry) });
            self.first_unseen = self.first_unseen.max(PipelineId(entry.0 + 1));
        }
        decision
    }

    fn keeps(&self, catalog: &Catalog, texture: TextureId) -> bool {
        self.policy != Policy::PerPipeline && matches!(catalog[texture].content, TextureContent::Hashed(_))
    }

    fn touch(&mut self, catalog: &Catalog, pipeline: PipelineId) {
        for &texture in &catalog[pipeline].textures {
            self.kept.entry(texture).and_modify(|last_use| *last_use = self.binds);
        }
    }

    /// The textures that a miss at or over the budget releases, in order of id.
    fn victims(&self, catalog: &Catalog) -> Vec<TextureId> {
        if self.policy != Policy::LeastRecentlyUsed {
            return sorted(self.kept.keys().copied());
        }
        let mut idle: Vec<_> = self.kept.iter().filter(|&(_, &last_use)| last_use < self.binds).collect();
        idle.sort_unstable_by_key(|&(&texture, &last_use)| (last_use, texture));
        let mut left = self.counts.kept_bytes;
        let oldest = idle.into_iter().map(|(&texture, _)| texture).take_while(|&texture| {
            let needed = left >= self.limits.texture_budget;
            left -= catalog[texture].bytes;
            needed
        });
        sorted(oldest)
    }

    fn drain_textures(&mut self, catalog: &Catalog) -> Option<Drain> {
        let textures = Some(self.victims(catalog)).filter(|victims| !victims.is_empty())?;
        let released = |texture: &TextureId| textures.binary_search(texture).is_ok();
        let in_key = self.policy != Policy::TexturesOutOfKey;
        let pipelines = sorted(self.cached.extract_if(|&id| in_key && catalog[id].textures.iter().any(released)));
        self.kept.retain(|texture, _| !released(texture));
        let bytes = textures.iter().map(|&texture| catalog[texture].bytes).sum();
        self.counts.kept_bytes -= bytes;
        self.counts.texture_drains += 1;
        Some(Drain { cause: DrainCause::TextureBudget, textures, pipelines, bytes })
    }

    fn drain_pipelines(&mut self) -> Drain {
        self.counts.pipeline_drains += 1;
        let pipelines = sorted(self.cached.drain());
        Drain { cause: DrainCause::PipelineLimit, textures: Vec::new(), pipelines, bytes: 0 }
    }

    fn upload(&mut self, catalog: &Catalog, pipeline: PipelineId, building: bool) -> Vec<TextureUpload> {
        let mut uploads = Vec::new();
        for &texture in &catalog[pipeline].textures {
            let (key, kept) = (&catalog[texture], self.keeps(catalog, texture));
            let upload = TextureUpload { texture, kept };
            let needed = match key.content {
                TextureContent::Target(_) => false,
                _ if kept => self.kept.insert(texture, self.binds).is_none(),
                _ => building && !uploads.contains(&upload),
            };
            if needed {
                uploads.push(upload);
                self.counts.texture_uploads += 1;
                self.counts.uploaded_bytes += key.bytes;
                self.counts.kept_bytes += if kept { key.bytes } else { 0 };
            }
        }
        uploads
    }
}

fn sorted<T: Ord>(ids: impl Iterator<Item = T>) -> Vec<T> {
    let mut ids = Vec::from_iter(ids);
    ids.sort_unstable();
    ids
}
