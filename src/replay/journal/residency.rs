//! The history of the texture table and the pipeline cache, as their decisions were obeyed.

use std::ops::Range;
use std::time::Duration;

use super::{EventId, FrameId};
use crate::gpu::BoundTexture;
use crate::gpu::policy::{Catalog, Counts, Decision, Drain, MissReason, PipelineId, Tables, TextureId};

/// A time in a table: from the event that put something there until the drain that released it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResidentSpan {
    pub from: EventId,
    pub released: Option<EventId>,
    /// The index of the drain that released it.
    pub drain: Option<u32>,
}

impl ResidentSpan {
    /// Whether it is in the table once `event` has run.
    pub fn holds_at(self, event: EventId) -> bool {
        self.from <= event && self.released.is_none_or(|released| event < released)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TextureHistory {
    /// Its descriptors when it was first bound.
    pub first_use: Option<BoundTexture>,
    pub first_bound: EventId,
    pub last_bound: EventId,
    pub binds: u64,
    /// Copies made, for the table or for single pipelines.
    pub uploads: u64,
    /// Its times in the table of kept textures.
    pub stays: Vec<ResidentSpan>,
    /// The runs of frames in which it was bound.
    pub frames: Vec<Range<FrameId>>,
    /// Every pipeline that has pointed at it.
    pub pipelines: Vec<PipelineId>,
}

impl TextureHistory {
    pub fn stay_at(&self, event: EventId) -> Option<ResidentSpan> {
        let begun = self.stays.partition_point(|stay| stay.from <= event);
        self.stays[..begun].last().copied().filter(|stay| stay.holds_at(event))
    }

    /// The last frame, up to `frame`, in which it was bound.
    pub fn last_frame_bound(&self, frame: FrameId) -> Option<FrameId> {
        let run = self.frames[..self.frames.partition_point(|run| run.start <= frame)].last()?;
        Some(frame.min(FrameId(run.end.0 - 1)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Build {
    pub stay: ResidentSpan,
    pub novelty: MissReason,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PipelineHistory {
    pub builds: Vec<Build>,
    pub binds: u64,
}

impl PipelineHistory {
    /// The build that is cached once `event` has run.
    pub fn build_at(&self, event: EventId) -> Option<Build> {
        let begun = self.builds.partition_point(|build| build.stay.from <= event);
        self.builds[..begun].last().copied().filter(|build| build.stay.holds_at(event))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DrainRecord {
    pub event: EventId,
    /// The pipeline whose miss set it off.
    pub trigger: PipelineId,
    pub drain: Drain,
    pub waited: Duration,
    /// How much of what it released had to be made again.
    pub rebuilt_pipelines: u32,
    pub reuploaded_textures: u32,
    pub reuploaded_bytes: u64,
}

#[derive(Default)]
pub struct ResidencyLog {
    catalog: Catalog,
    textures: Vec<TextureHistory>,
    pipelines: Vec<PipelineHistory>,
    drains: Vec<DrainRecord>,
    samples: Vec<(EventId, Counts)>,
    further_binds: Vec<(EventId, PipelineId)>,
    last_event: Option<EventId>,
}

/// One bind, as the renderer carried it out.
pub(super) struct BindRecord<'a> {
    pub event: EventId,
    pub frame: FrameId,
    pub decision: &'a Decision,
    pub textures: &'a [BoundTexture],
    pub waited: Duration,
    pub counts: Counts,
}

impl ResidencyLog {
    /// The keys of textures and pipelines.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// Every texture that has been bound.
    pub fn textures(&self) -> impl Iterator<Item = (TextureId, &TextureHistory)> {
        (0..).map(TextureId).zip(&self.textures).filter(|(_, history)| history.binds > 0)
    }

    pub fn texture(&self, id: TextureId) -> Option<&TextureHistory> {
        self.textures.get(id.0 as usize)
    }

    /// Every pipeline that has been bound.
    pub fn pipelines(&self) -> impl Iterator<Item = (PipelineId, &PipelineHistory)> {
        (0..).map(PipelineId).zip(&self.pipelines).filter(|(_, history)| history.binds > 0)
    }

    pub fn pipeline(&self, id: PipelineId) -> Option<&PipelineHistory> {
        self.pipelines.get(id.0 as usize)
    }

    pub fn drains(&self) -> &[DrainRecord] {
        &self.drains
    }

    /// The counts after each miss. Hits change none of them.
    pub fn samples(&self) -> &[(EventId, Counts)] {
        &self.samples
    }

    /// The counts once `event` has run.
    pub fn counts_at(&self, event: EventId) -> Counts {
        let taken = self.samples.partition_point(|&(sampled, _)| sampled <= event);
        self.samples[..taken].last().map(|&(_, counts)| counts).unwrap_or_default()
    }

    /// The binds of a packet of several draws, after its first.
    pub(super) fn further_binds(&self, event: EventId) -> impl Iterator<Item = PipelineId> + '_ {
        let from = self.further_binds.partition_point(|&(other, _)| other < event);
        self.further_binds[from..].iter().take_while(move |&&(other, _)| other == event).map(|&(_, id)| id)
    }

    /// The log as it was after its first `binds`, which are decided again by the empty `tables`.
    pub(super) fn of_first(&self, binds: &[(EventId, FrameId, PipelineId)], mut tables: Tables) -> Self {
        let catalog = self.catalog.up_to(binds.iter().map(|&(.., pipeline)| pipeline).max());
        let mut log = Self::default();
        for &(event, frame, pipeline) in binds {
            let decision = &tables.bind(&catalog, pipeline);
            let waited = self.drains.get(log.drains.len()).map(|drain| drain.waited).unwrap_or_default();
            log.record(
                &catalog,
                &BindRecord { event, frame, decision, textures: &[], waited, counts: tables.counts() },
            );
        }
        for (history, whole) in log.textures.iter_mut().zip(&self.textures).filter(|(history, _)| history.binds > 0) {
            history.first_use = whole.first_use;
        }
        log
    }

    pub(super) fn record(&mut self, catalog: &Catalog, bound: &BindRecord<'_>) {
        let BindRecord { event, decision, .. } = *bound;
        self.catalog.catch_up(catalog);
        self.textures.resize_with(self.catalog.textures().len(), Default::default);
        self.pipelines.resize_with(self.catalog.pipeline_count(), Default::default);
        if self.last_event.replace(event) == Some(event) {
            self.further_binds.push((event, decision.pipeline));
        }
        self.count_bind(bound);
        let Some(novelty) = decision.build else { return };
        // Both drains of one bind share its one wait.
        let waits = std::iter::once(bound.waited).chain(std::iter::repeat(Duration::ZERO));
        for (drain, waited) in decision.drains.iter().zip(waits) {
            self.release(event, decision.pipeline, drain, waited);
        }
        self.build(event, decision, novelty);
        self.samples.push((event, bound.counts));
    }

    fn count_bind(&mut self, bound: &BindRecord<'_>) {
        let pipeline = bound.decision.pipeline;
        let binds = &mut self.pipelines[pipeline.0 as usize].binds;
        *binds += 1;
        let slots = &self.catalog[pipeline].textures;
        for (_, texture) in slots.iter().enumerate().filter(|&(slot, texture)| !slots[..slot].contains(texture)) {
            let history = &mut self.textures[texture.0 as usize];
            if history.binds == 0 {
                history.first_use = bound.textures.iter().find(|used| used.texture == *texture).copied();
                history.first_bound = bound.event;
            }
            if *binds == 1 {
                history.pipelines.push(pipeline);
            }
            history.binds += 1;
            history.last_bound = bound.event;
            let end = FrameId(bound.frame.0 + 1);
            match history.frames.last_mut() {
                Some(run) if run.end >= bound.frame => run.end = end,
                _ => history.frames.push(bound.frame..end),
            }
        }
    }

    fn release(&mut self, event: EventId, trigger: PipelineId, drain: &Drain, waited: Duration) {
        let index = self.drains.len() as u32;
        let end = |stay: &mut ResidentSpan| (stay.released, stay.drain) = (Some(event), Some(index));
        for texture in &drain.textures {
            self.textures[texture.0 as usize].stays.last_mut().into_iter().for_each(end);
        }
        for pipeline in &drain.pipelines {
            let builds = &mut self.pipelines[pipeline.0 as usize].builds;
            builds.last_mut().into_iter().for_each(|build| end(&mut build.stay));
        }
        let (rebuilt_pipelines, reuploaded_textures, reuploaded_bytes) = (0, 0, 0);
        let drain = drain.clone();
        self.drains.push(DrainRecord {
            event,
            trigger,
            drain,
            waited,
            rebuilt_pipelines,
            reuploaded_textures,
            reuploaded_bytes,
        });
    }

    fn build(&mut self, event: EventId, decision: &Decision, novelty: MissReason) {
        let stay = ResidentSpan { from: event, released: None, drain: None };
        for upload in &decision.uploads {
            let history = &mut self.textures[upload.texture.0 as usize];
            history.uploads += 1;
            if !upload.kept {
                continue;
            }
            if let Some(drain) = history.stays.last().and_then(|stay| stay.drain) {
                self.drains[drain as usize].reuploaded_textures += 1;
                self.drains[drain as usize].reuploaded_bytes += self.catalog[upload.texture].bytes;
            }
            history.stays.push(stay);
        }
        let builds = &mut self.pipelines[decision.pipeline.0 as usize].builds;
        if let Some(drain) = builds.last().and_then(|build| build.stay.drain) {
            self.drains[drain as usize].rebuilt_pipelines += 1;
        }
        builds.push(Build { stay, novelty });
    }
}
