//! Repeats a kept plan's earlier bind of the same images, while nothing has written to them.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;

use super::{ResidentTextures, TextureGroups, TextureSlot, uses};
use crate::capture::Span;
use crate::gpu::context::GpuContext;
use crate::gpu::memory::Version;
use crate::gpu::plan::{EventPlan, PlanId};
use crate::gpu::policy::PipelineId;
use crate::gpu::report::{BoundTexture, EventReport};

const MAX_BINDS: usize = 1 << 14;

/// By plan, and a hash of its images' bases.
#[derive(Default)]
pub struct LastBinds(FxHashMap<(PlanId, u64), Box<LastBind>>);

/// It holds no device object, so a drain releases all that it should.
struct LastBind {
    pipeline: PipelineId,
    textures: SmallVec<[BoundTexture; 1]>,
    notes: Vec<String>,
    /// No write since `checked` has touched these.
    spans: SmallVec<[Span; 2]>,
    checked: Version,
}

impl LastBinds {
    /// Call it whenever texels can change with no write in the ledger: at an unmap and at a restore.
    pub fn forget(&mut self) {
        self.0.clear();
    }
}

fn key(plan: &EventPlan) -> Option<(PlanId, u64)> {
    let (id, mut hasher) = (plan.kept?, FxHasher::default());
    uses(&plan.stages).for_each(|(_, texture)| texture.image.as_ref().map(|image| image.base).hash(&mut hasher));
    Some((id, hasher.finish()))
}

impl ResidentTextures {
    /// Does nothing if a slot holds a target, which has to be brought up to date each time.
    pub(super) fn remember(
        &mut self,
        cx: &mut GpuContext,
        (plan, pipeline): (&EventPlan, PipelineId),
        slots: &[TextureSlot],
        textures: &[BoundTexture],
        notes: &[String],
    ) {
        let Some(key) = key(plan) else { return };
        let spans = slots.iter().map(|slot| match *slot {
            TextureSlot::Null => Some(Span::default()),
            TextureSlot::Target(_) => None,
            TextureSlot::Table { span, .. } => Some(span),
        });
        let Some(spans) = spans.collect() else { return };
        if self.last_binds.0.len() >= MAX_BINDS {
            self.last_binds.forget();
        }
        let (textures, notes, checked) = (SmallVec::from_slice(textures), notes.to_vec(), cx.memory.ledger.mark());
        self.last_binds.0.insert(key, Box::new(LastBind { pipeline, textures, notes, spans, checked }));
    }

    /// Does what [`Self::bind`] would, if that is a hit with the same textures.
    pub(super) fn repeat(
        &mut self,
        cx: &mut GpuContext,
        plan: &EventPlan,
        report: &mut EventReport,
    ) -> Option<TextureGroups> {
        let last = self.last_binds.0.get_mut(&key(plan)?)?;
        // The plan fixes all else of a descriptor.
        let addresses = uses(&plan.stages).filter_map(|(_, it)| it.image.as_ref()).map(|it| (it.base, it.metadata));
        let is_written = |&span| cx.memory.ledger.written(span, Some(last.checked));
        if !addresses.eq(last.textures.iter().map(|bound| (bound.image.base, bound.image.metadata)))
            || !self.tables.is_cached(last.pipeline)
            || last.spans.iter().any(is_written)
        {
            return None;
        }
        let (pipeline, groups) = (last.pipeline, self.cached.get(&last.pipeline)?.groups.clone());
        last.checked = cx.memory.ledger.mark();
        report.textures.extend_from_slice(&last.textures);
        report.notes.extend_from_slice(&last.notes);
        self.decide(cx, pipeline, report);
        Some(groups)
    }
}
