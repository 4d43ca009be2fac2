//! Finds the mirror of a surface, and keeps track of which planes each mirror owns.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;
use wgpu::TextureAspect;

use super::mirror::{Mirror, MirrorAspect, MirrorKey, PlaneIndex, PlaneState, ViewKey, host_levels};
use super::{CoherentMemory, Owner};
use crate::capture::{EventId, Span, SpanIndex};
use crate::gpu::batch::{Attachments, Clear, ColourAttachment, CommandBatch};
use crate::gpu::device::DeviceError;
use crate::gpu::report::Writer;
use crate::pm4::layout::{LevelAddressing, Surface};
use crate::refusal::{Refusal, RefusalKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MirrorId(usize);

#[derive(Default)]
pub(super) struct Mirrors {
    slots: Vec<Option<Mirror>>,
    vacant: Vec<MirrorId>,
    ids: FxHashMap<MirrorKey, MirrorId>,
    by_span: SpanIndex<MirrorId>,
}

impl Mirrors {
    pub fn ids(&self) -> Vec<MirrorId> {
        (0..self.slots.len()).filter(|&slot| self.slots[slot].is_some()).map(MirrorId).collect()
    }

    fn insert(&mut self, mirror: Mirror) -> MirrorId {
        let id = self.vacant.pop().unwrap_or(MirrorId(self.slots.len()));
        self.slots.resize_with(self.slots.len().max(id.0 + 1), || None);
        self.ids.insert(mirror.key, id);
        mirror.parts.iter().for_each(|part| self.by_span.insert(part.whole_span(), id));
        self.slots[id.0] = Some(mirror);
        id
    }

    pub fn remove(&mut self, id: MirrorId) {
        if let Some(mirror) = self.slots[id.0].take() {
            self.ids.remove(&mirror.key);
            mirror.parts.iter().for_each(|part| self.by_span.remove(part.whole_span(), &id));
            self.vacant.push(id);
        }
    }
}

impl Index<MirrorId> for Mirrors {
    type Output = Mirror;

    fn index(&self, id: MirrorId) -> &Mirror {
        self.slots[id.0].as_ref().expect("a mirror is dropped only when nothing refers to it")
    }
}

impl IndexMut<MirrorId> for Mirrors {
    fn index_mut(&mut self, id: MirrorId) -> &mut Mirror {
        self.slots[id.0].as_mut().expect("a mirror is dropped only when nothing refers to it")
    }
}

impl CoherentMemory {
    /// Finds or makes a mirror. The id is good until the next unmap, end of frame, checkpoint or restore.
    pub fn mirror(&mut self, batch: &mut CommandBatch, key: MirrorKey) -> Result<MirrorId, Refusal> {
        key.parts().try_for_each(|(surface, ..)| batch.device.check_extent(&key.host_shape(&surface)))?;
        self.mirror_of_parts(batch, key, |memory| {
            key.parts()
                .map(|(surface, format, aspect)| Ok(MirrorAspect::new(memory.layout(&surface)?, format, aspect)))
                .collect()
        })
    }

    pub(super) fn mirror_of_parts<E: From<DeviceError>>(
        &mut self,
        batch: &mut CommandBatch,
        key: MirrorKey,
        parts: impl FnOnce(&mut Self) -> Result<Vec<MirrorAspect>, E>,
    ) -> Result<MirrorId, E> {
        let id = match self.mirrors.ids.get(&key) {
            Some(&id) => id,
            None => {
                let parts = parts(self)?;
                let device = &batch.device;
                self.mirrors.insert(device.checked(|_| Mirror::new(device, key, parts, self.frame))?)
            }
        };
        let mirror = &mut self.mirrors[id];
        mirror.recurs |= std::mem::replace(&mut mirror.last_frame, self.frame) != self.frame;
        Ok(id)
    }

    /// Brings a plane up to date, and returns the view to draw to it through.
    pub fn attach(
        &mut self,
        batch: &mut CommandBatch,
        id: MirrorId,
        plane: PlaneIndex,
    ) -> Result<ColourAttachment, Refusal> {
        self.check_plane(id, plane)?;
        self.refresh(batch, id, plane);
        Ok(self.mirrors[id].attachment(plane))
    }

    pub fn is_attached(&self, id: MirrorId, view: &ViewKey, passes: &[Attachments]) -> bool {
        passes.iter().any(|attachments| self.mirrors[id].is_attached(view, attachments))
    }

    /// Brings the planes of a view up to date, and returns it.
    pub fn sample(
        &mut self,
        batch: &mut CommandBatch,
        id: MirrorId,
        view: &ViewKey,
    ) -> Result<wgpu::TextureView, Refusal> {
        for level in view.levels.clone() {
            let depth = self.mirrors[id].parts[0].surface().level_extent(level)[2];
            let slices = if view.dimension == wgpu::TextureViewDimension::D3 { 0..depth } else { view.layers.clone() };
            for slice in slices {
                let plane = PlaneIndex { aspect: TextureAspect::All, level, slice };
                self.check_plane(id, plane)?;
                self.refresh(batch, id, plane);
            }
        }
        Ok(self.mirrors[id].view(&batch.device, view)?)
    }

    /// Makes an attached plane the owner of its memory, before it is drawn to. This may end the open pass.
    pub fn own(&mut self, batch: &mut CommandBatch, id: MirrorId, plane: PlaneIndex) {
        let part = self.mirrors[id].part(plane);
        if part.state(plane) != PlaneState::Owned {
            let (span, shares_blocks) = (part.span(plane), part.shares_blocks(plane));
            if let Some((twin_id, twin)) = self.owning_twin(id, plane) {
                self.mirrors[twin_id].part_mut(twin).set_state(twin, PlaneState::Unloaded);
            }
            self.hand_back_mirrors_except(batch, span, Some(id));
            // Otherwise only padding is left behind, which stays in the arena.
            if shares_blocks {
                self.hand_back_arena(batch, span);
            }
            self.give_to(Owner::Mirror(id), span);
            self.mirrors[id].part_mut(plane).set_state(plane, PlaneState::Owned);
        }
        self.mirrors[id].drawn = true;
        self.mirrors[id].saved = None;
    }

    /// Records that `event` drew to a plane that it [owns](Self::own).
    pub fn drawn(&mut self, event: EventId, id: MirrorId, plane: PlaneIndex) {
        let write = self.written_by(Writer::Event(event));
        self.ledger.record_draw(self.mirrors[id].part(plane).span(plane), write);
    }

    /// Fills a plane with the value that `clear` has for its aspect, on behalf of `writer`.
    pub fn clear(
        &mut self,
        batch: &mut CommandBatch,
        writer: Writer,
        id: MirrorId,
        plane: PlaneIndex,
        clear: Clear,
    ) -> Result<(), Refusal> {
        self.check_plane(id, plane)?;
        self.own(batch, id, plane);
        self.fill_plane(batch, id, plane, clear);
        self.ledger.record(self.mirrors[id].part(plane).span(plane), self.written_by(writer));
        Ok(())
    }

    /// Copies a plane of depth or stencil to the same plane of a mirror of the same shape, on behalf of `writer`.
    pub fn copy_plane(
        &mut self,
        batch: &mut CommandBatch,
        writer: Writer,
        [from, to]: [MirrorId; 2],
        plane: PlaneIndex,
    ) -> Result<(), Refusal> {
        self.check_plane(from, plane)?;
        self.check_plane(to, plane)?;
        self.refresh(batch, from, plane);
        self.own(batch, to, plane);
        let copied = self.copy_on_device(batch, (from, plane), (to, plane));
        debug_assert!(copied, "the device copies between any two planes of depth or of stencil");
        self.ledger.record(self.mirrors[to].part(plane).span(plane), self.written_by(writer));
        Ok(())
    }

    pub(super) fn fill_plane(&mut self, batch: &mut CommandBatch, id: MirrorId, plane: PlaneIndex, clear: Clear) {
        let (view, slice) = self.mirrors[id].attachment(plane);
        let attachments = match plane.aspect {
            TextureAspect::All => Attachments::one_colour((view, slice)),
            _ => Attachments::only_depth(view),
        };
        batch.begin(&attachments, clear);
    }

    fn check_plane(&self, id: MirrorId, plane: PlaneIndex) -> Result<(), Refusal> {
        let part = self.mirrors[id].part(plane);
        check_plane_exists(part.surface(), plane.level, plane.slice)?;
        match part.state(plane) {
            PlaneState::Unloaded => {
                Ok(self.check_texels_mapped(&part.layout, plane.level, plane.slice..plane.slice + 1)?)
            }
            _ => Ok(()),
        }
    }

    /// The plane of another mirror that owns the very same elements.
    pub(super) fn owning_twin(&self, id: MirrorId, plane: PlaneIndex) -> Option<(MirrorId, PlaneIndex)> {
        let part = self.mirrors[id].part(plane);
        let span = part.span(plane);
        let Some((_, Owner::Mirror(other))) = self.owners.within(span).next() else { return None };
        let same_elements = |twin: &PlaneIndex| {
            let theirs = self.mirrors[other].part(*twin);
            let place =
                |part: &MirrorAspect, plane| LevelAddressing { offset: 0, slice_bytes: 0, ..*part.addressing(plane) };
            let (ours, mut their_place) = (place(part, plane), place(theirs, *twin));
            their_place.extent[2] = ours.extent[2];
            let same_slice = twin.slice == plane.slice || part.surface().swizzle.is_linear();
            theirs.span(*twin) == span && their_place == ours && same_slice
        };
        let twin = self.mirrors[other].owned_planes().find(same_elements);
        twin.filter(|_| other != id).map(|twin| (other, twin))
    }

    /// Drops the mirrors of memory that is going away. What they own outside it is handed back first.
    pub(super) fn drop_mirrors_in(&mut self, batch: &mut CommandBatch, span: Span) {
        for id in BTreeSet::from_iter(self.mirrors.by_span.overlapping(span).copied()) {
            let mirror = &self.mirrors[id];
            let outlives = |plane: &PlaneIndex| !span.covers(mirror.part(*plane).span(*plane));
            let planes: Vec<_> = mirror.owned_planes().filter(outlives).collect();
            self.hand_back_planes(batch, id, &planes);
            self.mirrors.remove(id);
        }
    }

    /// Writes back and drops the mirrors that `is_unwanted` names, if guest memory can stand in for them.
    pub(super) fn drop_mirrors(&mut self, batch: &mut CommandBatch, is_unwanted: impl Fn(&Mirror) -> bool) {
        for id in self.mirrors.ids() {
            let mirror = &self.mirrors[id];
            if is_unwanted(mirror) && mirror.is_replaceable() {
                let planes = Vec::from_iter(mirror.owned_planes());
                let spans = Vec::from_iter(planes.iter().map(|&plane| mirror.part(plane).span(plane)));
                self.hand_back_planes(batch, id, &planes);
                spans.into_iter().for_each(|span| self.set_aside(span));
                self.mirrors.remove(id);
            }
        }
    }
}

pub fn check_plane_exists(surface: &Surface, level: u32, slice: u32) -> Result<(), Refusal> {
    if level < host_levels(surface) && slice < surface.level_extent(level)[2] {
        return Ok(());
    }
    let message = format!("the surface at {} has no slice {slice} in level {level}", surface.base);
    Err(Refusal::new(RefusalKind::UnsupportedState, message, "Check the view against the surface's extent and levels."))
}
