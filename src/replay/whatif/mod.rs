//! What the tables would have done under another policy or budget, and where their bytes go.
//!
//! Predictions feed the journal's binds to the same `gpu::policy` code that the replay used, and need no device.

mod rounds;
mod waste;

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

pub use rounds::{Rounds, RoundsQuery, TimeSpread};
pub use waste::Waste;

use super::query::Query;
use super::{Journal, ReplayError, Replayer};
use crate::capture::FrameId;
use crate::gpu::policy::{Catalog, Counts, Limits, PipelineId, Policy, Tables, TextureContent};

/// The binds of the events drawn so far. It is a copy, so it can be worked on without holding the journal.
#[derive(Default)]
pub struct BindTrace {
    catalog: Catalog,
    binds: Vec<PipelineId>,
    /// Each frame's range of `binds`.
    frames: Vec<Range<usize>>,
}

/// Frames whose textures do not fit the budget, and so are uploaded again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thrash {
    pub frames: Vec<FrameId>,
    pub reuploaded_bytes: u64,
    /// With this budget no frame thrashes, and with one byte less some frame does.
    pub smallest_budget: u64,
}

/// What one policy does over the whole trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PolicyCost {
    pub policy: Policy,
    pub counts: Counts,
    /// The most texel bytes on the device at one time: kept textures, and the copies that pipelines own.
    pub peak_bytes: u64,
}

pub struct BindTraceQuery;

impl Query for BindTraceQuery {
    type Answer = BindTrace;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        Ok(BindTrace::of(&replayer.journal()))
    }
}

impl BindTrace {
    pub fn of(journal: &Journal) -> Self {
        let mut trace = Self::default();
        trace.catalog.catch_up(journal.residency.catalog());
        for frame in journal.outline.frames().iter().take_while(|frame| frame.events.start.0 < journal.drawn_events()) {
            let first = trace.binds.len();
            trace.binds.extend(journal.outcomes(frame.events.clone()).flat_map(|(event, _)| journal.binds_of(event)));
            trace.frames.push(first..trace.binds.len());
        }
        trace
    }

    pub fn predict(&self, policy: Policy, limits: Limits) -> Counts {
        let mut tables = Tables::new(policy, limits);
        for &pipeline in &self.binds {
            tables.bind(&self.catalog, pipeline);
        }
        tables.counts()
    }

    pub fn compare(&self, limits: Limits) -> [PolicyCost; Policy::ALL.len()] {
        Policy::ALL.map(|policy| self.cost(policy, limits))
    }

    fn cost(&self, policy: Policy, limits: Limits) -> PolicyCost {
        let mut tables = Tables::new(policy, limits);
        // The copies that each cached pipeline has of its own, and their sum.
        let (mut own, mut own_bytes, mut peak_bytes) = (FxHashMap::<PipelineId, u64>::default(), 0, 0);
        for &pipeline in &self.binds {
            let decision = tables.bind(&self.catalog, pipeline);
            let released = decision.drains.iter().flat_map(|drain| &drain.pipelines);
            own_bytes -= released.filter_map(|pipeline| own.remove(pipeline)).sum::<u64>();
            for upload in decision.uploads.iter().filter(|upload| !upload.kept) {
                let owner = if policy == Policy::TexturesOutOfKey { self.catalog.family(pipeline) } else { pipeline };
                *own.entry(owner).or_default() += self.catalog[upload.texture].bytes;
                own_bytes += self.catalog[upload.texture].bytes;
            }
            peak_bytes = peak_bytes.max(tables.counts().kept_bytes + own_bytes);
        }
        PolicyCost { policy, counts: tables.counts(), peak_bytes }
    }

    /// Bytes uploaded against budget, for budgets that grow by equal factors up to one that holds every texture.
    pub fn curve(&self, policy: Policy, limits: Limits) -> Vec<(u64, u64)> {
        const POINTS: i32 = 25;
        const RANGE: f64 = 256.0;
        let everything = (self.predict(Policy::UploadOnce, limits).kept_bytes + 1) as f64;
        let budget = |point| (everything * RANGE.powf(f64::from(point) / f64::from(POINTS - 1))).ceil() as u64;
        let mut budgets: Vec<u64> = (1 - POINTS..=0).map(budget).collect();
        budgets.dedup();
        let uploaded = |texture_budget| self.predict(policy, Limits { texture_budget, ..limits }).uploaded_bytes;
        budgets.into_iter().map(|budget| (budget, uploaded(budget))).collect()
    }

    /// For each frame, the bytes of the distinct keepable textures that it binds.
    pub fn working_sets(&self) -> Vec<u64> {
        let bytes = |frame: &Range<usize>| {
            let slots = self.binds[frame.clone()].iter().flat_map(|&pipeline| &self.catalog[pipeline].textures);
            let keys = slots.collect::<FxHashSet<_>>().into_iter().map(|&texture| &self.catalog[texture]);
            keys.filter(|key| matches!(key.content, TextureContent::Hashed(_))).map(|key| key.bytes).sum::<u64>()
        };
        self.frames.iter().map(bytes).collect()
    }

    /// A frame thrashes if its working set reaches the budget and it uploads a texture that a drain released.
    pub fn thrash(&self, limits: Limits) -> Option<Thrash> {
        let working_sets = self.working_sets();
        let at = |texture_budget| self.thrashing_frames(&working_sets, Limits { texture_budget, ..limits });
        let found = Some(at(limits.texture_budget)).filter(|frames| !frames.is_empty())?;
        let (mut thrashes, mut fits) = (limits.texture_budget, working_sets.iter().max()? + 1);
        while fits - thrashes > 1 {
            let middle = thrashes.midpoint(fits);
            *if at(middle).is_empty() { &mut fits } else { &mut thrashes } = middle;
        }
        let reuploaded_bytes = found.iter().map(|&(_, bytes)| bytes).sum();
        Some(Thrash {
            frames: found.into_iter().map(|(frame, _)| frame).collect(),
            reuploaded_bytes,
            smallest_budget: fits,
        })
    }

    fn thrashing_frames(&self, working_sets: &[u64], limits: Limits) -> Vec<(FrameId, u64)> {
        let (mut tables, mut uploaded) = (Tables::new(Policy::Keep, limits), FxHashSet::default());
        let mut thrashing = Vec::new();
        for ((frame, binds), &working_set) in (0..).map(FrameId).zip(&self.frames).zip(working_sets) {
            let uploads = self.binds[binds.clone()].iter().flat_map(|&id| tables.bind(&self.catalog, id).uploads);
            let again = uploads.filter(|upload| upload.kept && !uploaded.insert(upload.texture));
            let bytes = again.map(|upload| self.catalog[upload.texture].bytes).sum();
            if bytes > 0 && working_set >= limits.texture_budget {
                thrashing.push((frame, bytes));
            }
        }
        thrashing
    }
}
