//! Coherent guest memory. Each byte is owned by the CPU's copy, the arena or a mirror, and moves when another needs it.
//!
//! `owners` says where the newest bytes are, and changes whenever they move; the [`Ledger`] says who wrote them, and
//! changes only when the guest writes. Everything but the owner is a cache, checked against the ledger's versions.

mod arena;
mod buffers;
mod checkpoint;
mod depth_blit;
mod ledger;
mod mirror;
mod peek;
mod read_cache;
mod rollback;
mod surfaces;
#[cfg(test)]
mod tests;
mod tiler;
mod transfer;
mod working_set;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use arena::arena_limit;
pub use checkpoint::SavedMemory;
pub use ledger::{Ledger, Version};
pub use mirror::{MirrorKey, Padded, PlaneIndex, ViewKey, host_levels, new_texture};
pub use peek::element_span;
pub use read_cache::Epoch;
pub use rollback::AttachedPlane;
pub use surfaces::{MirrorId, check_plane_exists};
pub use transfer::{level_span, texels_in};
pub use working_set::{Touched, WorkingSet, is_free_of_mappings};

use self::arena::Arena;
use self::depth_blit::DepthBlits;
use self::read_cache::ReadCache;
use self::rollback::Spares;
use self::surfaces::Mirrors;
use self::tiler::Tiler;
use self::working_set::LastTouched;
use super::batch::CommandBatch;
use super::device::Device;
use super::report::{LastWrite, Writer};
use crate::capture::{Address, FrameId, GuestMemory, MemoryError, Payload, RangeMap, Span, SpillFiles, limits};
use crate::pm4::layout::{AddressConfig, Surface, SurfaceLayout};
use crate::pm4::on_chip::GDS;
use crate::refusal::{Refusal, RefusalKind};
use crate::translate::PAGE_BYTES;

/// The largest surface, padding included.
const MAX_SURFACE_BYTES: u64 = 2 << 30;
const MAX_REMEMBERED_LAYOUTS: usize = 4096;
const LEAST_SPILLED_BYTES: u64 = 16 << 10;

/// Who has newer bytes than the CPU's copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Owner {
    Arena,
    Mirror(MirrorId),
}

pub struct CoherentMemory {
    pub ledger: Ledger,
    pub frame: FrameId,
    guest: GuestMemory,
    spill_files: SpillFiles,
    owners: RangeMap<Owner>,
    read_cache: ReadCache,
    arena: Arena,
    last_touched: LastTouched,
    spares: Spares,
    mirrors: Mirrors,
    blits: DepthBlits,
    tiler: Tiler,
    config: AddressConfig,
    layouts: FxHashMap<Surface, Arc<SurfaceLayout>>,
}

impl CoherentMemory {
    pub fn new(device: &Device) -> Self {
        Self {
            arena: Arena::new(device),
            last_touched: LastTouched::default(),
            spares: Spares::default(),
            ledger: Ledger::default(),
            frame: FrameId(0),
            guest: GuestMemory::default(),
            spill_files: SpillFiles::default(),
            owners: RangeMap::default(),
            read_cache: ReadCache::default(),
            mirrors: Mirrors::default(),
            blits: DepthBlits::default(),
            tiler: Tiler::default(),
            config: AddressConfig::default(),
            layouts: FxHashMap::default(),
        }
    }

    /// The CPU's copy. Its mappings are true; its bytes are out of date wherever the device owns them.
    pub fn guest(&self) -> &GuestMemory {
        &self.guest
    }

    pub fn address_config(&self) -> AddressConfig {
        self.config
    }

    pub fn set_address_config(&mut self, batch: &mut CommandBatch, config: AddressConfig) {
        if self.config != config {
            self.hand_back(batch, EVERYTHING);
            self.config = config;
            self.layouts.clear();
            self.mirrors = Mirrors::default();
        }
    }

    pub fn layout(&mut self, surface: &Surface) -> Result<Arc<SurfaceLayout>, Refusal> {
        if let Some(layout) = self.layouts.get(surface) {
            return Ok(Arc::clone(layout));
        }
        let layout = Arc::new(SurfaceLayout::new(*surface, self.config)?);
        if layout.bytes() > MAX_SURFACE_BYTES {
            let message =
                format!("the surface at {} takes {} bytes, and the limit is 2 GiB", surface.base, layout.bytes());
            return Err(Refusal::new(RefusalKind::InputLimit, message, "Check the surface's extent and format."));
        }
        if self.layouts.len() >= MAX_REMEMBERED_LAYOUTS {
            self.layouts.clear();
        }
        self.layouts.insert(*surface, Arc::clone(&layout));
        Ok(layout)
    }

    /// Fails with a mapping that `span` overlaps.
    pub fn map(&mut self, span: Span) -> Result<(), Span> {
        self.read_cache.end_epoch();
        self.guest.map(span)
    }

    /// Maps GDS if `address` lies in it. So a capture that never uses it has only its own mappings.
    pub fn map_gds_for(&mut self, address: Address) {
        if GDS.contains(address) {
            _ = self.map(GDS);
        }
    }

    pub fn unmap(&mut self, batch: &mut CommandBatch, start: Address) -> Option<Span> {
        let span = self.guest.mapping_at(start).filter(|mapping| mapping.start == start)?;
        self.read_cache.end_epoch();
        self.drop_mirrors_in(batch, span);
        self.owners.remove(span);
        self.arena.invalidate(batch, span);
        self.ledger.forget(span);
        self.guest.unmap(start);
        // The first and the last page may also hold other mappings.
        let pages = span.aligned(PAGE_BYTES);
        let shared = self.guest.mapped_parts(pages).map(|part| part.aligned(PAGE_BYTES));
        RangeMap::from_iter(shared).gaps(pages).for_each(|pages| self.arena.release(batch, pages));
        Some(span)
    }

    /// Reads the newest bytes, waiting for the device if it owns any.
    pub fn read(&mut self, batch: &mut CommandBatch, address: Address, into: &mut [u8]) -> Result<(), MemoryError> {
        if let Some(bytes) = self.cached(address, into.len()) {
            into.copy_from_slice(bytes);
            return Ok(());
        }
        self.hand_back(batch, Span::new(address, into.len() as u64));
        self.guest.read(address, into)
    }

    pub fn read_vec(&mut self, batch: &mut CommandBatch, span: Span) -> Result<Vec<u8>, MemoryError> {
        if let Some(bytes) = self.cached(span.start, span.bytes as usize) {
            return Ok(bytes.to_vec());
        }
        self.hand_back(batch, span);
        self.guest.read_vec(span)
    }

    /// Writes over whoever owns the bytes. What the device wrote around them is kept.
    pub fn write(
        &mut self,
        batch: &mut CommandBatch,
        writer: Writer,
        address: Address,
        payload: Payload<'_>,
    ) -> Result<(), MemoryError> {
        let span = Span::new(address, payload.bytes());
        self.guest.check(span)?;
        self.hand_back_mirrors(batch, span);
        if span.aligned(4) != span {
            self.hand_back_arena(batch, span);
        }
        self.read_cache.end_epoch();
        self.guest.write_payload(address, payload)?;
        self.owners.remove(span);
        self.arena.invalidate(batch, span);
        self.ledger.record(span, self.written_by(writer));
        Ok(())
    }

    pub fn end_frame(&mut self, batch: &mut CommandBatch) {
        self.frame = self.frame.next();
        let frame = self.frame;
        self.drop_mirrors(batch, |mirror| mirror.is_idle(frame));
        self.spares = Spares::default();
        batch.end_frame();
    }

    /// Whether reading `span` would wait for the device.
    pub fn is_on_device(&self, span: Span) -> bool {
        self.owners.touches(span)
    }

    /// Brings the CPU's copy of `span` up to date.
    pub fn hand_back(&mut self, batch: &mut CommandBatch, span: Span) {
        if self.is_on_device(span) {
            self.hand_back_mirrors(batch, span);
            self.hand_back_arena(batch, span);
        }
    }

    /// Says that the CPU's copy of `span` is unlikely to be read again soon.
    pub fn set_aside(&mut self, span: Span) {
        if self.guest.held_bytes() > limits::PLENTY_HELD_BYTES && span.bytes >= LEAST_SPILLED_BYTES {
            self.guest.spill(span, &mut self.spill_files);
        }
    }

    fn give_to(&mut self, owner: Owner, span: Span) {
        self.read_cache.end_epoch();
        self.owners.insert(span, owner);
    }

    fn written_by(&self, writer: Writer) -> LastWrite {
        LastWrite { writer, frame: self.frame }
    }

    /// The CPU's copy of `span`, with zeros where nothing is mapped.
    fn read_padded(&self, batch: &CommandBatch, span: Span) -> Vec<u8> {
        batch.keep_memory_failure(self.guest.read_padded(span)).unwrap_or_else(|| vec![0; span.bytes as usize])
    }

    /// Updates the CPU's copy with bytes that the device wrote, wherever something is mapped.
    fn store_padded(&mut self, batch: &CommandBatch, span: Span, bytes: &[u8]) {
        self.read_cache.end_epoch();
        for part in Vec::from_iter(self.guest.mapped_parts(span)) {
            let bytes = &bytes[(part.start.get() - span.start.get()) as usize..][..part.bytes as usize];
            batch.keep_memory_failure(self.guest.write(part.start, bytes));
        }
    }
}

const EVERYTHING: Span = Span::new(Address::NULL, 1 << 48);
