//! The host textures of the table, and the bind groups that hold nothing else.
//!
//! A console's frame binds several times the budget, and uploading that again takes ten times as long as drawing it.
//! So a discrete GPU holds on to what a drain releases, while it has room. The tables never learn of that.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::gpu::device::Device;
use crate::gpu::policy::{Catalog, Tables, TextureId};
use crate::gpu::settings::Settings;

const DISCRETE_BUDGET: u64 = 2 << 30;
/// What the device must have free besides, for targets, checkpoints and the arena.
const HEADROOM_BYTES: u64 = 3 << 30;
const MAX_GROUPS: usize = 1 << 14;

/// All that a stage's bind group is made from. `None` is a null descriptor.
#[derive(PartialEq, Eq, Hash)]
pub struct GroupKey {
    pub layout: wgpu::BindGroupLayout,
    pub textures: SmallVec<[Option<TextureId>; 4]>,
    pub samplers: SmallVec<[wgpu::Sampler; 4]>,
}

pub struct TextureStore {
    textures: FxHashMap<TextureId, wgpu::Texture>,
    bytes: u64,
    /// `None` if reuse is off.
    groups: Option<FxHashMap<GroupKey, wgpu::BindGroup>>,
    /// The most bytes that it may hold after a drain. `None` until a discrete GPU has been asked for room.
    budget: Option<u64>,
}

impl TextureStore {
    pub fn new(device: &Device, settings: &Settings) -> Self {
        let budget = match settings.drained_budget {
            _ if !settings.reuse => Some(0),
            None if !device.is_discrete() => Some(0),
            stated => stated,
        };
        Self { textures: FxHashMap::default(), bytes: 0, groups: settings.reuse.then(FxHashMap::default), budget }
    }

    /// Whether it may hold on to all that it has, at a drain.
    pub fn has_room(&mut self, device: &Device) -> bool {
        let ask = || if device.can_allocate(DISCRETE_BUDGET + HEADROOM_BYTES) { DISCRETE_BUDGET } else { 0 };
        let budget = *self.budget.get_or_insert_with(ask);
        budget > 0 && self.bytes <= budget
    }

    pub fn get(&self, id: TextureId) -> Option<&wgpu::Texture> {
        self.textures.get(&id)
    }

    pub fn insert(&mut self, catalog: &Catalog, id: TextureId, texture: wgpu::Texture) {
        self.bytes += catalog[id].bytes;
        self.textures.insert(id, texture);
    }

    /// Drops the textures that `tables` do not keep.
    pub fn release(&mut self, catalog: &Catalog, tables: &Tables) {
        self.textures.retain(|&id, _| tables.is_kept(id));
        self.bytes = self.textures.keys().map(|&id| catalog[id].bytes).sum();
        let is_whole = |key: &GroupKey| key.textures.iter().flatten().all(|&id| tables.is_kept(id));
        self.groups.iter_mut().for_each(|groups| groups.retain(|key, _| is_whole(key)));
    }

    pub fn group(&self, key: &GroupKey) -> Option<wgpu::BindGroup> {
        self.groups.as_ref()?.get(key).cloned()
    }

    /// All textures of `key` are in the store.
    pub fn add_group(&mut self, key: GroupKey, group: &wgpu::BindGroup) {
        if self.groups.as_ref().is_some_and(|groups| groups.len() >= MAX_GROUPS) {
            self.drop_groups();
        }
        self.groups.as_mut().map(|groups| groups.insert(key, group.clone()));
    }

    pub fn drop_groups(&mut self) {
        self.groups.iter_mut().for_each(FxHashMap::clear);
    }
}
