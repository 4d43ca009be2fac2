//! Makes the bind groups of an event's textures, and any texture that the device lacks.

use std::time::Instant;

use rustc_hash::FxHashMap;

use super::store::GroupKey;
use super::{CachedPipeline, ImageView, ResidentTextures, TextureGroups, TextureSlot, read_targets, sample_in_place};
use super::{upload, uses};
use crate::gpu::context::GpuContext;
use crate::gpu::formats::view_dimension;
use crate::gpu::pipelines::Edits;
use crate::gpu::plan::EventPlan;
use crate::gpu::policy::{PipelineId, TextureContent, TextureId};
use crate::gpu::report::Phases;
use crate::refusal::Refusal;
use crate::translate::{ViewDimension, binding};

type OwnTextures = FxHashMap<TextureId, wgpu::Texture>;

impl ResidentTextures {
    /// The groups of a pipeline that the policy has cached.
    pub(super) fn groups_of(
        &mut self,
        cx: &mut GpuContext,
        plan: &EventPlan,
        (id, slots): (PipelineId, Vec<TextureSlot>),
        edits: &Edits,
        phases: &mut Phases,
    ) -> Result<TextureGroups, Refusal> {
        let targets =
            || slots.iter().filter_map(|slot| if let TextureSlot::Target(view) = slot { Some(view) } else { None });
        if let Some(cached) = self.cached.get(&id).filter(|cached| targets().eq(&cached.targets)) {
            return Ok(cached.groups.clone());
        }
        let (started, targets) = (Instant::now(), targets().cloned().collect());
        let mut own = self.cached.remove(&id).map(|stale| stale.own).unwrap_or_default();
        let groups = self.groups(cx, plan, slots, &mut own, edits)?;
        self.cached.insert(id, CachedPipeline { groups: groups.clone(), targets, own });
        phases.textures += started.elapsed();
        Ok(groups)
    }

    /// Binds every texture where it lives, and leaves the tables alone.
    pub fn bind_aside(&mut self, cx: &mut GpuContext, plan: &EventPlan) -> Result<TextureGroups, Refusal> {
        let slots = uses(&plan.stages).map(|(stage, texture)| {
            let Some(image) = texture.image else { return Ok(TextureSlot::Null) };
            let sampler = texture.sampler.map(|index| &stage.bindings.resources.samplers[index]);
            let view = ImageView::new(&image, sampler, texture.dimension)?;
            sample_in_place(cx, &view, texture.dimension, &[]).map(TextureSlot::Target)
        });
        let mut slots = slots.collect::<Result<Vec<_>, Refusal>>()?;
        slots.extend(read_targets(cx, &plan.stages, &[])?.into_iter().map(TextureSlot::Target));
        self.groups(cx, plan, slots, &mut OwnTextures::default(), &Edits::default())
    }

    /// `slots` are those of all stages, in order.
    fn groups(
        &mut self,
        cx: &mut GpuContext,
        plan: &EventPlan,
        mut slots: Vec<TextureSlot>,
        own: &mut OwnTextures,
        edits: &Edits,
    ) -> Result<TextureGroups, Refusal> {
        if self.samplers.make_room() {
            self.store.drop_groups();
        }
        let layouts = plan.passes.iter().flat_map(|pass| &pass.pipeline.texture_layouts);
        let groups = plan.stages.iter().zip(layouts).map(|(stage, layout)| {
            let (resources, Some(layout)) = (&stage.bindings.resources, layout) else { return Ok(None) };
            let count = resources.textures.len() + stage.target_reads.len();
            let samplers = resources.samplers.iter().map(|it| self.samplers.get(&cx.batch.device, it)).collect();
            let kept = slots[..count].iter().map_while(|slot| match *slot {
                TextureSlot::Null => Some(None),
                TextureSlot::Table { id, .. } if self.tables.is_kept(id) => Some(Some(id)),
                _ => None,
            });
            let key = GroupKey { layout: layout.clone(), textures: kept.collect(), samplers };
            let (slots, is_all_kept) = (slots.drain(..count), key.textures.len() == count);
            if let Some(group) = self.store.group(&key) {
                return Ok(Some(group));
            }
            let dimensions =
                resources.textures.iter().map(|it| it.dimension).chain(std::iter::repeat(ViewDimension::D2));
            let views = slots.zip(dimensions).map(|(slot, dimension)| self.view(cx, slot, dimension, own, edits));
            let views = views.collect::<Result<Vec<_>, _>>()?;
            let group = cx.batch.device.checked(|device| new_group(device, layout, &views, &key.samplers))?;
            if is_all_kept {
                self.store.add_group(key, &group);
            }
            Ok(Some(group))
        });
        groups.collect()
    }

    fn view(
        &mut self,
        cx: &mut GpuContext,
        slot: TextureSlot,
        dimension: ViewDimension,
        own: &mut OwnTextures,
        edits: &Edits,
    ) -> Result<wgpu::TextureView, Refusal> {
        let (id, view, texels) = match slot {
            TextureSlot::Null => return Ok(upload::placeholder(&cx.batch.device, dimension)),
            TextureSlot::Target(view) => return Ok(view),
            TextureSlot::Table { id, view, texels, .. } => (id, view, texels),
        };
        let is_kept = self.tables.is_kept(id);
        let known = if is_kept { self.store.get(id) } else { own.get(&id) };
        let texture = match (known, self.catalog[id].content) {
            (Some(known), _) => known.clone(),
            (None, TextureContent::Replacement(hash)) => upload::replacement(cx, &view, &edits.textures[&hash])?,
            (None, _) => upload::texture(cx, &view, texels)?,
        };
        match known {
            Some(_) => {}
            None if is_kept => self.store.insert(&self.catalog, id, texture.clone()),
            None => _ = own.insert(id, texture.clone()),
        }
        let descriptor =
            wgpu::TextureViewDescriptor { dimension: Some(view_dimension(dimension)), ..Default::default() };
        Ok(cx.batch.device.checked(|_| texture.create_view(&descriptor))?)
    }
}

fn new_group(
    device: &wgpu::Device,
    layout: &wgpu::BindGroupLayout,
    views: &[wgpu::TextureView],
    samplers: &[wgpu::Sampler],
) -> wgpu::BindGroup {
    let textures = (0..).zip(views.iter().map(wgpu::BindingResource::TextureView));
    let samplers = (binding::FIRST_SAMPLER..).zip(samplers.iter().map(wgpu::BindingResource::Sampler));
    let entries = textures.chain(samplers).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource });
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &Vec::from_iter(entries) })
}
