//! The device's side of the texture table and the pipeline cache. `policy` decides; this obeys.
//!
//! What is held here is only a cache. After a seek, whatever is missing is made again from guest memory without being
//! counted, and the `store` may hold more than the policy says.

mod groups;
mod identity;
mod repeat;
mod samplers;
mod store;
mod upload;

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use identity::{Identities, ImageView};

use self::repeat::LastBinds;
use self::samplers::Samplers;
use self::store::TextureStore;
use super::batch::Attachments;
use super::context::GpuContext;
use super::device::Device;
use super::formats::{FormatUsage, HostFormat};
use super::memory::MirrorKey;
use super::pipelines::{Edits, PlannedStage};
use super::plan::EventPlan;
use super::policy::{Catalog, Decision, PipelineId, PipelineKey, Tables, TextureContent, TextureId};
use super::report::{Bind, BoundTexture, EventReport};
use super::settings::Settings;
use crate::capture::Span;
use crate::pm4::Numeric;
use crate::refusal::Refusal;
use crate::translate::{TextureUse, ViewDimension};

const ISOTROPIC: &str = "textures are filtered without anisotropy";

/// For each stage, its bind group if it has textures.
pub type TextureGroups = SmallVec<[Option<wgpu::BindGroup>; 2]>;

/// The packed elements of each level of a view.
type Levels = Vec<Vec<u8>>;

/// What one of an event's texture slots holds.
enum TextureSlot {
    Null,
    Target(wgpu::TextureView),
    /// `texels` are there if they have just been read to be hashed.
    Table {
        id: TextureId,
        view: ImageView,
        span: Span,
        texels: Option<Levels>,
    },
}

struct CachedPipeline {
    groups: TextureGroups,
    /// The views of targets in the groups. A mirror that is made anew has other views under the same key.
    targets: Vec<wgpu::TextureView>,
    /// The textures that nothing hashed, which go with the pipeline.
    own: FxHashMap<TextureId, wgpu::Texture>,
}

pub struct ResidentTextures {
    pub catalog: Catalog,
    pub tables: Tables,
    pub identities: Identities,
    last_binds: LastBinds,
    store: TextureStore,
    cached: FxHashMap<PipelineId, CachedPipeline>,
    samplers: Samplers,
}

impl ResidentTextures {
    pub fn new(device: &Device, settings: &Settings) -> Self {
        let (tables, store) = (Tables::new(settings.policy(), settings.limits), TextureStore::new(device, settings));
        let (catalog, identities, last_binds, cached, samplers) = Default::default();
        Self { catalog, tables, identities, last_binds, store, cached, samplers }
    }

    /// Without a discrete GPU, a jump back to a much smaller table releases the rest, to save RAM.
    pub fn restore(&mut self, device: &Device, tables: &Tables, identities: &Identities) {
        // Between two drains a table only grows. What it does not hold yet stays, so a jump forwards need not make it.
        let (from, to) = (self.tables.counts(), tables.counts());
        let trims = !device.is_discrete() && to.kept_bytes < from.kept_bytes / 2;
        if trims || from.texture_drains != to.texture_drains && !self.store.has_room(device) {
            self.store.release(&self.catalog, tables);
        }
        if trims || (from.texture_drains, from.pipeline_drains) != (to.texture_drains, to.pipeline_drains) {
            self.cached.retain(|&pipeline, _| tables.is_cached(pipeline));
        }
        (self.tables, self.identities) = (tables.clone(), identities.clone());
        self.last_binds.forget();
    }

    pub fn forget(&mut self, unmapped: Span) {
        self.identities.forget(unmapped);
        self.last_binds.forget();
    }

    /// Finds what the plan's slots hold, asks the policy, and does what it says.
    pub fn bind(
        &mut self,
        cx: &mut GpuContext,
        (plan, attachments): (&EventPlan, &[Attachments]),
        edits: &Edits,
        report: &mut EventReport,
    ) -> Result<TextureGroups, Refusal> {
        if let Some(groups) = self.repeat(cx, plan, report) {
            return Ok(groups);
        }
        let earlier_notes = report.notes.len();
        let slots = self.identify(cx, &plan.stages, attachments, edits, report)?;
        let id = self.catalog.pipeline_id(&PipelineKey {
            programs: plan.stages.iter().map(|stage| stage.hash.0).collect(),
            state: plan.passes.iter().fold(0, |state: u64, pass| state.rotate_left(1) ^ pass.pipeline.identity),
            textures: report.textures.iter().map(|bound| bound.texture).collect(),
        });
        self.remember(cx, (plan, id), &slots, &report.textures, &report.notes[earlier_notes..]);
        self.decide(cx, id, report);
        self.groups_of(cx, plan, (id, slots), edits, &mut report.phases)
    }

    /// Finds what each slot holds, and adds it to the report. Targets are brought up to date.
    fn identify(
        &mut self,
        cx: &mut GpuContext,
        stages: &[PlannedStage],
        attachments: &[Attachments],
        edits: &Edits,
        report: &mut EventReport,
    ) -> Result<Vec<TextureSlot>, Refusal> {
        let mut slots = Vec::new();
        for (stage, texture) in uses(stages) {
            let located = |refusal: Refusal| refusal.in_stage(stage.stage).at(texture.first_use);
            let Some(image) = texture.image else {
                slots.push(TextureSlot::Null);
                continue;
            };
            let sampler = texture.sampler.map(|index| stage.bindings.resources.samplers[index]);
            let view = ImageView::new(&image, sampler.as_ref(), texture.dimension).map_err(located)?;
            let (mut key, span, texels) = self.identities.identify(cx, &view, &mut report.phases).map_err(located)?;
            key.sampler = sampler;
            if sampler.is_some_and(|sampler| sampler.force_degamma) && view.surface.format.numeric != Numeric::Srgb {
                report.notes.push(format!("FORCE_DEGAMMA is not applied to an image in {}", view.surface.format));
            }
            let device = &cx.batch.device;
            if !device.features().contains(wgpu::Features::FLOAT32_FILTERABLE)
                && HostFormat::choose(device, &view.surface, FormatUsage::Sampling).loses_precision()
            {
                report.notes.push(format!(
                    "the adapter cannot filter {}, so it is sampled as half floats",
                    view.surface.format
                ));
            }
            let isotropic = sampler.is_some_and(|sampler| samplers::anisotropy(device, &sampler) < sampler.anisotropy);
            if isotropic && !report.notes.iter().any(|note| note == ISOTROPIC) {
                report.notes.push(ISOTROPIC.to_owned());
            }
            if let TextureContent::Hashed(hash) = key.content
                && edits.textures.contains_key(&hash)
            {
                key.content = TextureContent::Replacement(hash);
            }
            let id = self.catalog.texture_id(key);
            report.textures.push(BoundTexture {
                stage: stage.stage,
                first_use: texture.first_use,
                image,
                sampler,
                texture: id,
            });
            slots.push(match key.content {
                TextureContent::Target(_) => {
                    TextureSlot::Target(sample_in_place(cx, &view, texture.dimension, attachments).map_err(located)?)
                }
                _ => TextureSlot::Table { id, view, span, texels },
            });
        }
        slots.extend(read_targets(cx, stages, attachments)?.into_iter().map(TextureSlot::Target));
        Ok(slots)
    }

    /// Asks the policy about the event whose textures are in the report, and drains if it says so.
    fn decide(&mut self, cx: &mut GpuContext, id: PipelineId, report: &mut EventReport) {
        let decision = self.tables.bind(&self.catalog, id);
        let started = (!decision.drains.is_empty()).then(Instant::now);
        let drain_wait = started.filter(|_| self.drain(cx, &decision)).map_or(Duration::ZERO, |at| at.elapsed());
        report.binds.push(Bind {
            decision,
            textures: 0..report.textures.len(),
            drain_wait,
            counts: self.tables.counts(),
        });
    }

    /// Returns whether it waited, which it does only to free something.
    fn drain(&mut self, cx: &mut GpuContext, decision: &Decision) -> bool {
        let drains = || decision.drains.iter();
        let released = drains().flat_map(|drain| &drain.pipelines).filter_map(|pipeline| self.cached.remove(pipeline));
        let own_textures: usize = released.map(|pipeline| pipeline.own.len()).sum();
        if own_textures == 0 && self.store.has_room(&cx.batch.device) {
            return false;
        }
        cx.batch.wait();
        if drains().any(|drain| !drain.textures.is_empty()) {
            self.store.release(&self.catalog, &self.tables);
        }
        true
    }
}

fn uses(stages: &[PlannedStage]) -> impl Iterator<Item = (&PlannedStage, &TextureUse)> {
    stages.iter().flat_map(|stage| stage.bindings.resources.textures.iter().map(move |texture| (stage, texture)))
}

/// Only the last stage reads any, so these follow all other textures.
fn read_targets(
    cx: &mut GpuContext,
    stages: &[PlannedStage],
    attachments: &[Attachments],
) -> Result<Vec<wgpu::TextureView>, Refusal> {
    let planes = stages.iter().flat_map(|stage| &stage.target_reads);
    planes.map(|plane| sample_in_place(cx, &ImageView::of_plane(plane), ViewDimension::D2, attachments)).collect()
}

/// A view of the surface's mirror, or of a spare one if the draw has that part of the mirror attached.
fn sample_in_place(
    cx: &mut GpuContext,
    view: &ImageView,
    dimension: ViewDimension,
    attachments: &[Attachments],
) -> Result<wgpu::TextureView, Refusal> {
    let mirror = |cx: &mut GpuContext, spare| {
        let key = MirrorKey::colour(&cx.batch.device, &view.surface, FormatUsage::Sampling, spare);
        cx.memory.mirror(cx.batch, key)
    };
    let (mut id, key) = (mirror(cx, false)?, view.key(dimension));
    if cx.memory.is_attached(id, &key, attachments) {
        id = mirror(cx, true)?;
    }
    cx.memory.sample(cx.batch, id, &key)
}
