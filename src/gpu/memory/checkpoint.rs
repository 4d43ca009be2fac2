//! Saves and restores all of guest memory. Pages and ledger chunks are shared until written; targets are copied on the
//! device, once for as long as nothing draws to them, and so is what programs lately stored.

use super::arena::SavedWords;
use super::mirror::{Mirror, MirrorAspect, MirrorKey};
use super::working_set::LastTouched;
use super::{CoherentMemory, Ledger, Owner};
use crate::capture::{FrameId, GuestMemory, RangeMap, Span};
use crate::gpu::batch::CommandBatch;
use crate::gpu::device::DeviceError;

const MAX_USED_ONCE_BYTES: u64 = 16 << 20;
/// Of the arena.
const MAX_COPIED_BYTES: u64 = 1 << 20;
const MAX_COPIED_BYTES_OUTSIDE_RAM: u64 = 32 << 20;
const MAX_COPIED_PARTS: usize = 1024;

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
    arena: Option<SavedWords>,
    mirrors: Vec<SavedMirror>,
    /// The size of the copies that were made for this checkpoint.
    pub device_bytes: u64,
}

impl SavedMemory {
    pub fn bytes_apart_from(&self, other: &Self) -> u64 {
        self.guest.bytes_apart_from(&other.guest) + self.ledger.bytes_apart_from(&other.ledger)
    }
}

impl CoherentMemory {
    pub fn save(&mut self, batch: &mut CommandBatch) -> SavedMemory {
        // A level's textures are often uploaded by draws. In RAM, their copies would fill most of the budget.
        let frame = self.frame;
        let was_used_once = |mirror: &Mirror| !mirror.recurs && mirror.last_frame < frame;
        let used_once = self.mirrors.ids().into_iter().map(|id| &self.mirrors[id]).filter(|it| was_used_once(it));
        if !batch.device.is_discrete() && used_once.map(saved_bytes).sum::<u64>() > MAX_USED_ONCE_BYTES {
            self.drop_mirrors(batch, was_used_once);
        }
        let arena = self.save_arena(batch);
        let (mut mirrors, mut device_bytes) =
            (Vec::new(), arena.iter().flat_map(|it| &it.spans).map(|it| it.bytes).sum());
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
        SavedMemory { guest, ledger, frame: self.frame, last_touched, arena, mirrors, device_bytes }
    }

    /// What programs wrote lately is likely to be written again, so it is copied on the device, which needs no wait.
    /// The rest goes back to the CPU, where checkpoints share it.
    fn save_arena(&mut self, batch: &mut CommandBatch) -> Option<SavedWords> {
        let is_recent = |&part: &Span| self.ledger.last_device_frame(part).is_some_and(|it| it.next() >= self.frame);
        let (mut recent, mut others): (Vec<_>, Vec<_>) = self.owned_by_arena().partition(is_recent);
        let most = if batch.device.is_discrete() { MAX_COPIED_BYTES_OUTSIDE_RAM } else { MAX_COPIED_BYTES };
        if recent.len() > MAX_COPIED_PARTS || recent.iter().map(|part| part.bytes).sum::<u64>() > most {
            others.append(&mut recent);
        }
        self.set_aside_from_arena(batch, &others);
        let saved = (!recent.is_empty()).then(|| self.arena.save(batch, recent))?;
        batch.keep_failure(saved)
    }

    pub fn restore(&mut self, batch: &mut CommandBatch, saved: &SavedMemory) {
        batch.submit();
        for span in self.ledger.restore(&saved.ledger).into_iter().chain(self.owners.iter().map(|(span, _)| span)) {
            self.arena.invalidate(batch, span);
        }
        self.read_cache.end_epoch();
        self.last_touched = saved.last_touched.clone();
        (self.guest, self.frame, self.owners) = (saved.guest.clone(), saved.frame, RangeMap::default());
        if let Some(words) = &saved.arena {
            let restored = self.arena.restore(batch, words);
            batch.keep_failure(restored);
            words.spans.iter().for_each(|&span| self.owners.insert(span, Owner::Arena));
        }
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
