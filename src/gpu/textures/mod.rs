//! The device's side of the texture table and the pipeline cache. `policy` decides; this obeys.
//!
//! What is held here is only a cache of what the policy says is held: after a seek, whatever is missing is made again
//! from guest memory without being counted.

mod identity;
mod repeat;
mod samplers;
mod upload;

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use identity::{Identities, ImageView};
pub use repeat::LastBind;

use self::samplers::Samplers;
use super::batch::Attachments;
use super::context::GpuContext;
use super::formats::{FormatUsage, HostFormat, view_dimension};
use super::memory::MirrorKey;
use super::pipelines::{Edits, PlannedStage};
use super::plan::EventPlan;
use super::policy::{Catalog, Decision, PipelineId, PipelineKey, Tables, TextureContent, TextureId};
use super::report::{Bind, BoundTexture, EventReport};
use crate::capture::Span;
use crate::pm4::Numeric;
use crate::refusal::Refusal;
use crate::translate::{TextureUse, ViewDimension, binding};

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
    /// Changes whenever texels can change with no write in the ledger: at an unmap and at a restore.
    generation: u64,
    kept: FxHashMap<TextureId, wgpu::Texture>,
    cached: FxHashMap<PipelineId, CachedPipeline>,
    samplers: Samplers,
}

impl ResidentTextures {
    pub fn new(tables: Tables) -> Self {
        let (catalog, identities, kept, cached, samplers) = Default::default();
        Self { catalog, tables, identities, generation: 0, kept, cached, samplers }
    }

    /// With `saves_ram`, a jump back to a much smaller table releases the rest.
    pub fn restore(&mut self, tables: &Tables, identities: &Identities, saves_ram: bool) {
        // Between two drains a table only grows. What it does not hold yet stays, so a jump forwards need not make it.
        let (from, to) = (self.tables.counts(), tables.counts());
        let trims = saves_ram && to.kept_bytes < from.kept_bytes / 2;
        if trims || from.texture_drains != to.texture_drains {
            self.kept.retain(|&texture, _| tables.is_kept(texture));
        }
        if trims || (from.texture_drains, from.pipeline_drains) != (to.texture_drains, to.pipeline_drains) {
            self.cached.retain(|&pipeline, _| tables.is_cached(pipeline));
        }
        (self.tables, self.identities) = (tables.clone(), identities.clone());
        self.generation += 1;
    }

    pub fn forget(&mut self, unmapped: Span) {
        self.identities.forget(unmapped);
        self.generation += 1;
    }

    /// Finds what the plan's slots hold, asks the policy, and does what it says.
    pub fn bind(
        &mut self,
        cx: &mut GpuContext,
        (plan, attachments): (&EventPlan, &[Attachments]),
        mut last: Option<&mut Option<LastBind>>,
        edits: &Edits,
        report: &mut EventReport,
    ) -> Result<TextureGroups, Refusal> {
        if let Some(groups) = last.as_mut().and_then(|last| self.repeat(cx, last.as_mut()?, report)) {
            return Ok(groups);
        }
        let earlier_notes = report.notes.len();
        let slots = self.identify(cx, &plan.stages, attachments, edits, report)?;
        let id = self.catalog.pipeline_id(&PipelineKey {
            programs: plan.stages.iter().map(|stage| stage.hash.0).collect(),
            state: plan.passes.iter().fold(0, |state: u64, pass| state.rotate_left(1) ^ pass.pipeline.identity),
            textures: report.textures.iter().map(|bound| bound.texture).collect(),
        });
        if let Some(last) = last {
            *last = self.remember(cx, id, &slots, &report.textures, &report.notes[earlier_notes..]);
        }
        self.decide(cx, id, report);
        self.groups_of(cx, plan, (id, slots), edits, report)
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
            let (mut key, texels) = self.identities.identify(cx, &view, &mut report.phases).map_err(located)?;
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
                _ => TextureSlot::Table { id, view, texels },
            });
        }
        slots.extend(read_targets(cx, stages, attachments)?.into_iter().map(TextureSlot::Target));
        Ok(slots)
    }

    /// Asks the policy about the event whose textures are in the report, and drains if it says so.
    fn decide(&mut self, cx: &mut GpuContext, id: PipelineId, report: &mut EventReport) {
        let (decision, mut drain_wait) = (self.tables.bind(&self.catalog, id), Duration::ZERO);
        if !decision.drains.is_empty() {
            let started = Instant::now();
            self.drain(cx, &decision);
            drain_wait = started.elapsed();
        }
        report.binds.push(Bind {
            decision,
            textures: 0..report.textures.len(),
            drain_wait,
            counts: self.tables.counts(),
        });
    }

    /// The groups of a pipeline that the policy has cached. Whatever the device lacks is made.
    fn groups_of(
        &mut self,
        cx: &mut GpuContext,
        plan: &EventPlan,
        (id, slots): (PipelineId, Vec<TextureSlot>),
        edits: &Edits,
        report: &mut EventReport,
    ) -> Result<TextureGroups, Refusal> {
        let targets =
            || slots.iter().filter_map(|slot| if let TextureSlot::Target(view) = slot { Some(view) } else { None });
        if let Some(cached) = self.cached.get(&id).filter(|cached| targets().eq(&cached.targets)) {
            return Ok(cached.groups.clone());
        }
        let (started, targets) = (Instant::now(), targets().cloned().collect());
        let mut own = self.cached.remove(&id).map(|stale| stale.own).unwrap_or_default();
        let mut views = Vec::new();
        let dimensions =
            uses(&plan.stages).map(|(_, texture)| texture.dimension).chain(std::iter::repeat(ViewDimension::D2));
        for (slot, dimension) in slots.into_iter().zip(dimensions) {
            views.push(self.view(cx, slot, dimension, &mut own, edits)?);
        }
        let groups = self.groups(cx, plan, &views)?;
        self.cached.insert(id, CachedPipeline { groups: groups.clone(), targets, own });
        report.phases.textures += started.elapsed();
        Ok(groups)
    }

    /// Binds every texture where it lives, and leaves the tables alone.
    pub fn bind_aside(&mut self, cx: &mut GpuContext, plan: &EventPlan) -> Result<TextureGroups, Refusal> {
        let views = uses(&plan.stages).map(|(stage, texture)| {
            let Some(image) = texture.image else {
                return Ok(upload::placeholder(&cx.batch.device, texture.dimension));
            };
            let sampler = texture.sampler.map(|index| &stage.bindings.resources.samplers[index]);
            let view = ImageView::new(&image, sampler, texture.dimension)?;
            sample_in_place(cx, &view, texture.dimension, &[])
        });
        let mut views = views.collect::<Result<Vec<_>, Refusal>>()?;
        views.extend(read_targets(cx, &plan.stages, &[])?);
        self.groups(cx, plan, &views)
    }

    fn drain(&mut self, cx: &mut GpuContext, decision: &Decision) {
        cx.batch.wait();
        for drain in &decision.drains {
            drain.pipelines.iter().for_each(|pipeline| _ = self.cached.remove(pipeline));
            drain.textures.iter().for_each(|texture| _ = self.kept.remove(texture));
        }
    }

    fn view(
        &mut self,
        cx: &mut GpuContext,
        slot: TextureSlot,
        dimension: ViewDimension,
        own: &mut FxHashMap<TextureId, wgpu::Texture>,
        edits: &Edits,
    ) -> Result<wgpu::TextureView, Refusal> {
        let (id, view, texels) = match slot {
            TextureSlot::Null => return Ok(upload::placeholder(&cx.batch.device, dimension)),
            TextureSlot::Target(view) => return Ok(view),
            TextureSlot::Table { id, view, texels } => (id, view, texels),
        };
        let home = if self.tables.is_kept(id) { &mut self.kept } else { own };
        let made = match (home.get(&id), self.catalog[id].content) {
            (Some(made), _) => made.clone(),
            (None, TextureContent::Replacement(hash)) => upload::replacement(cx, &view, &edits.textures[&hash])?,
            (None, _) => upload::texture(cx, &view, texels)?,
        };
        let descriptor =
            wgpu::TextureViewDescriptor { dimension: Some(view_dimension(dimension)), ..Default::default() };
        Ok(cx.batch.device.checked(|_| home.entry(id).or_insert(made).create_view(&descriptor))?)
    }

    /// `views` are those of all stages, in order.
    fn groups(
        &mut self,
        cx: &GpuContext,
        plan: &EventPlan,
        mut views: &[wgpu::TextureView],
    ) -> Result<TextureGroups, Refusal> {
        let device = &cx.batch.device;
        let layouts = plan.passes.iter().flat_map(|pass| &pass.pipeline.texture_layouts);
        let groups = plan.stages.iter().zip(layouts).map(|(stage, layout)| {
            let (resources, layout) = (&stage.bindings.resources, layout.as_ref()?);
            let samplers: Vec<_> =
                resources.samplers.iter().map(|sampler| self.samplers.get(device, sampler)).collect();
            let own = views.split_off(..resources.textures.len() + stage.target_reads.len())?;
            let textures = (0..).zip(own.iter().map(wgpu::BindingResource::TextureView));
            let samplers = (binding::FIRST_SAMPLER..).zip(samplers.iter().map(wgpu::BindingResource::Sampler));
            let entries: Vec<_> = textures
                .chain(samplers)
                .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
                .collect();
            Some(device.wgpu.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries }))
        });
        Ok(device.checked(|_| groups.collect())?)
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
