//! Repeats a kept plan's last bind, while nothing has written to its textures.

use super::{ResidentTextures, TextureGroups, TextureSlot};
use crate::capture::Span;
use crate::gpu::context::GpuContext;
use crate::gpu::memory::Version;
use crate::gpu::policy::PipelineId;
use crate::gpu::report::{BoundTexture, EventReport};

/// It holds no device object, so a drain releases all that it should.
pub struct LastBind {
    pipeline: PipelineId,
    textures: Vec<BoundTexture>,
    notes: Vec<String>,
    /// No write since `checked` has touched these.
    spans: Vec<Span>,
    checked: Version,
    generation: u64,
}

impl ResidentTextures {
    /// `None` if a slot holds a target, which has to be brought up to date each time.
    pub(super) fn remember(
        &self,
        cx: &mut GpuContext,
        pipeline: PipelineId,
        slots: &[TextureSlot],
        textures: &[BoundTexture],
        notes: &[String],
    ) -> Option<LastBind> {
        let span = |slot: &TextureSlot| match slot {
            TextureSlot::Null => Some(Span::default()),
            TextureSlot::Target(_) => None,
            TextureSlot::Table { view, .. } => self.identities.span(view),
        };
        let spans = slots.iter().map(span).collect::<Option<_>>()?;
        let (checked, generation) = (cx.memory.ledger.mark(), self.generation);
        Some(LastBind { pipeline, textures: textures.to_vec(), notes: notes.to_vec(), spans, checked, generation })
    }

    /// Does what [`Self::bind`] would, if that is a hit with the same textures.
    pub(super) fn repeat(
        &mut self,
        cx: &mut GpuContext,
        last: &mut LastBind,
        report: &mut EventReport,
    ) -> Option<TextureGroups> {
        let is_written = |&span| cx.memory.ledger.written(span, Some(last.checked));
        if last.generation != self.generation
            || !self.tables.is_cached(last.pipeline)
            || last.spans.iter().any(is_written)
        {
            return None;
        }
        let groups = self.cached.get(&last.pipeline)?.groups.clone();
        last.checked = cx.memory.ledger.mark();
        report.textures.extend_from_slice(&last.textures);
        report.notes.extend_from_slice(&last.notes);
        self.decide(cx, last.pipeline, report);
        Some(groups)
    }
}
