//! Saves and restores all of guest memory. Pages and ledger chunks are shared until written; targets are copied on the
//! device, once for as long as nothing draws to them.

use super::mirror::{Mirror, MirrorAspect, MirrorKey};
use super::working_set::LastTouched;
use super::{CoherentMemory, Ledger, Owner};
use crate::capture::{FrameId, GuestMemory, RangeMap};
use crate::gpu::batch::CommandBatch;
use crate::gpu::device::DeviceError;

const MAX_USED_ONCE_BYTES: u64 = 16 << 20;

#[derive(Clone)]
struct SavedMirror {
    key: MirrorKey,
    texture: wgpu::Texture,
    parts: Vec<MirrorAspect>,
}

#[derive(Clone, Default)]
pub struct SavedMemory {
    guest: GuestMemory,
    ledger: Ledger,
    frame: FrameId,
    last_touched: LastTouched,
    mirrors: Vec<SavedMirror>,
    /// The size of the textures that were made for this checkpoint.
    pub device_bytes: u64,
}

impl SavedMemory {
    pub fn bytes_apart_from(&self, other: &Self) -> u64 {
        self.guest.bytes_apart_from(&other.guest) + self.ledger.bytes_apart_from(&other.ledger)
    }
}

impl CoherentMemory {
    pub fn save(&mut self, batch: &mut CommandBatch) -> SavedMemory {
        self.hand_back_whole_arena(batch);
        // A level's textures are often uploaded by draws. In RAM, their copies would fill most of the budget.
        let frame = self.frame;
        let was_used_once = |mirror: &Mirror| !mirror.recurs && mirror.last_frame < frame;
        let used_once = self.mirrors.ids().into_iter().map(|id| &self.mirrors[id]).filter(|it| was_used_once(it));
        if !batch.device.is_discrete() && used_once.map(saved_bytes).sum::<u64>() > MAX_USED_ONCE_BYTES {
            self.drop_mirrors(batch, was_used_once);
        }
        let (mut mirrors, mut device_bytes) = (Vec::new(), 0);
        for id in self.mirrors.ids() {
            let mirror = &self.mirrors[id];

            if mirror.is_replaceable() && mirror.owned_planes().next().is_none() {
                continue;
            }
            let texture = match mirror.saved.clone() {
                Some(texture) => texture,
                None => {
                    device_bytes += saved_bytes(mirror);
                    let copy = duplicate(batch, mirror);
                    let Some(copy) = batch.keep_failure(copy) else { continue };
                    copy
                }
            };
            mirrors.push(SavedMirror { key: mirror.key, texture: texture.clone(), parts: mirror.parts.clone() });
            self.mirrors[id].saved = Some(texture);
        }
        batch.submit();
        self.ledger.settle();
        let (guest, ledger, last_touched) = (self.guest.clone(), self.ledger.clone(), self.last_touched.clone());
        SavedMemory { guest, ledger, frame: self.frame, last_touched, mirrors, device_bytes }
    }

    pub fn restore(&mut self, batch: &mut CommandBatch, saved: &SavedMemory) {
        batch.submit();
        for span in self.ledger.restore(&saved.ledger).into_iter().chain(self.owners.iter().map(|(span, _)| span)) {
            self.arena.invalidate(batch, span);
        }
        self.read_cache.end_epoch();
        self.last_touched = saved.last_touched.clone();
        (self.guest, self.frame, self.owners) = (saved.guest.clone(), saved.frame, RangeMap::default());
        for id in self.mirrors.ids() {
            self.mirrors[id].parts.iter_mut().for_each(MirrorAspect::unload);
            self.mirrors[id].drawn = false;
            if self.mirrors[id].is_idle(self.frame) && saved.mirrors.iter().all(|it| it.key != self.mirrors[id].key) {
                self.mirrors.remove(id);
            }
        }
        for SavedMirror { key, texture, parts } in &saved.mirrors {
            let mirror = self.mirror_of_parts(batch, *key, |_| Ok(parts.clone()));
            let Some(id) = batch.keep_failure(mirror) else { continue };
            let mirror = &mut self.mirrors[id];
            if mirror.saved.as_ref() != Some(texture) {
                copy_all_levels(batch, texture, &mirror.texture);
            }
            (mirror.saved, mirror.parts) = (Some(texture.clone()), parts.clone());
            (mirror.drawn, mirror.recurs) = (true, true);
            for plane in mirror.owned_planes() {
                self.owners.insert(mirror.part(plane).span(plane), Owner::Mirror(id));
            }
        }
    }
}

fn saved_bytes(mirror: &Mirror) -> u64 {
    let bytes = |part: &MirrorAspect| match mirror.key.padded() {
        Some(_) => mirror.key.host_shape(part.surface()).level_bytes(0),
        None => part.layout.bytes(),
    };
    mirror.parts.iter().map(bytes).sum()
}

fn duplicate(batch: &mut CommandBatch, mirror: &Mirror) -> Result<wgpu::Texture, DeviceError> {
    let (device, texture) = (&batch.device, &mirror.texture);
    let shape = mirror.key.host_shape(mirror.parts[0].surface());
    let copy = device.checked(|_| super::new_texture(device, &shape, texture.format(), texture.usage()))?;
    copy_all_levels(batch, texture, &copy);
    Ok(copy)
}

fn copy_all_levels(batch: &mut CommandBatch, from: &wgpu::Texture, to: &wgpu::Texture) {
    for mip_level in 0..from.mip_level_count() {
        let [source, target] =
            [from, to].map(|texture| wgpu::TexelCopyTextureInfo { mip_level, ..texture.as_image_copy() });
        batch.encoder().copy_texture_to_texture(
            source,
            target,
            from.size().mip_level_size(mip_level, from.dimension()),
        );
    }
}
