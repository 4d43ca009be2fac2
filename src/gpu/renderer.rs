//! The renderer: guest memory and the device, as the replay sees them.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::batch::CommandBatch;
use super::context::GpuContext;
use super::counters::{self, Counters};
use super::device::{Device, DeviceError};
use super::draw::Targets;
use super::fast_clear::FastClears;
use super::inspection::{NamedPrograms, StageInspection};
use super::memory::{CoherentMemory, SavedMemory, check_plane_exists};
use super::observation::EarlyExit;
use super::occlusion::Occlusion;
use super::passes::PassEncoder;
use super::pipelines::{PipelineLibrary, Translated};
use super::policy::{Catalog, Tables};
use super::prebuild::Prebuilder;
use super::report::{
    BoundTarget, EventReport, EventTime, LastWrite, Pixels, Plane, TargetRole, TranslationId, Waits, Writer,
};
use super::reuse::KeptDraws;
use super::settings::Settings;
use super::textures::Identities;
use super::timer::Timer;
use crate::capture::{self, Address, EventId, GuestMemory, MemoryError, Payload, Span};
use crate::geometry::GeometryCounts;
use crate::pm4::layout::AddressConfig;
use crate::pm4::on_chip::PassBuffer;
use crate::pm4::state::{DispatchCall, DispatchState, DrawCall, DrawState};
use crate::pm4::{Counter, ImageDescriptor, Registers};
use crate::refusal::{Refusal, RefusalKind};

/// What the events so far have left behind, apart from memory and the tables.
#[derive(Clone, Default)]
struct RendererState {
    chip: capture::GuestChip,
    /// The plane last drawn to at each base address, and the very last.
    colour_planes: Arc<BTreeMap<Address, Plane>>,
    last_colour_plane: Option<Plane>,
    translations: Arc<FxHashSet<TranslationId>>,
    counters: Counters,
}

impl RendererState {
    /// A target that a draw only names is remembered too, but displaces none that was written.
    fn note_colour_target(&mut self, &BoundTarget { plane, written, .. }: &BoundTarget) {
        let replaces = |known: Option<&Plane>| known.is_none_or(|known| written && *known != plane);
        if replaces(self.last_colour_plane.as_ref()) {
            self.last_colour_plane = Some(plane);
        }
        if replaces(self.colour_planes.get(&plane.surface.base)) {
            Arc::make_mut(&mut self.colour_planes).insert(plane.surface.base, plane);
        }
    }
}

/// The renderer's state between two events.
#[derive(Clone)]
pub struct SavedRenderer {
    memory: SavedMemory,
    tables: Tables,
    identities: Identities,
    history: RendererState,
}

impl SavedRenderer {
    /// The size of the copies of targets and buffers that were made for it. Guest memory shares its pages.
    pub fn bytes(&self) -> u64 {
        self.memory.device_bytes
    }

    /// The guest pages, and the record of their writers, that it does not share with `other`.
    pub fn bytes_apart_from(&self, other: &Self) -> u64 {
        self.memory.bytes_apart_from(&other.memory)
    }
}

pub struct Renderer {
    memory: CoherentMemory,
    pub(super) batch: CommandBatch,
    encoder: PassEncoder,
    /// `None` if reuse is off.
    kept: Option<Box<KeptDraws>>,
    settings: Settings,
    history: RendererState,
}

impl Renderer {
    pub fn new(device: Device, settings: Settings) -> Self {
        Self::with_library(Arc::new(PipelineLibrary::new(device)), settings)
    }

    fn with_library(library: Arc<PipelineLibrary>, settings: Settings) -> Self {
        Self {
            memory: CoherentMemory::new(&library.device),
            batch: CommandBatch::new(library.device.clone()),
            encoder: PassEncoder::new(library, &settings),
            kept: settings.reuse.then(Box::default),
            settings,
            history: RendererState::default(),
        }
    }

    /// Starts afresh from event 0, with a new catalog. Modules and device pipelines are kept.
    pub fn reset(&mut self, settings: Settings) {
        *self = Self::with_library(Arc::clone(&self.encoder.planner.library), settings);
    }

    /// Goes back to a checkpoint that is the same under `settings`. `catalog` has the keys that were bound before it.
    pub fn reset_to(&mut self, settings: Settings, checkpoint: &SavedRenderer, catalog: &Catalog) {
        self.encoder = PassEncoder::new(Arc::clone(&self.encoder.planner.library), &settings);
        self.encoder.textures.catalog.catch_up(catalog);
        (self.kept, self.settings) = (settings.reuse.then(Box::default), settings);
        self.restore(checkpoint);
    }

    /// Goes back to event 0, and keeps the catalog's numbers.
    pub fn rewind(&mut self) {
        let tables = Tables::new(self.settings.policy(), self.settings.limits);
        let (memory, identities, history) = Default::default();
        self.restore(&SavedRenderer { memory, tables, identities, history });
    }

    /// If the device cannot hold the checkpoint, the next call that can fail says so.
    pub fn checkpoint(&mut self) -> SavedRenderer {
        self.history.counters.samples = Occlusion::collect(&mut self.batch);
        let (tables, identities) = (self.encoder.textures.tables.clone(), self.encoder.textures.identities.clone());
        SavedRenderer { memory: self.memory.save(&mut self.batch), tables, identities, history: self.history.clone() }
    }

    pub fn restore(&mut self, checkpoint: &SavedRenderer) {
        self.set_chip(checkpoint.history.chip);
        self.encoder.textures.restore(&self.batch.device, &checkpoint.tables, &checkpoint.identities);
        self.memory.restore(&mut self.batch, &checkpoint.memory);
        self.encoder.fast_clears = FastClears::default();
        self.history = checkpoint.history.clone();
        Occlusion::reset(&mut self.batch, self.history.counters.samples);
        Occlusion::want(&mut self.batch, self.history.counters.stored);
    }

    pub fn set_chip(&mut self, chip: capture::GuestChip) {
        if self.encoder.planner.chip != chip {
            self.kept = self.settings.reuse.then(Box::default);
        }
        (self.history.chip, self.encoder.planner.chip) = (chip, chip);
        self.memory.set_address_config(&mut self.batch, AddressConfig::new(chip.chip, chip.address_config));
        self.encoder.fast_clears = FastClears::default();
    }

    /// Fails with a mapping that `span` overlaps.
    pub fn map(&mut self, span: Span) -> Result<(), Span> {
        self.memory.map(span)
    }

    pub fn unmap(&mut self, start: Address) {
        let Some(span) = self.memory.unmap(&mut self.batch, start) else { return };
        self.encoder.textures.forget(span);
        self.encoder.fast_clears = FastClears::default();
        if self.history.colour_planes.range(start..).next().is_some_and(|(&base, _)| span.contains(base)) {
            let inside = start..=start + (span.bytes - 1);
            Arc::make_mut(&mut self.history.colour_planes).extract_if(inside, |_, _| true).for_each(drop);
        }
        self.history.last_colour_plane.take_if(|plane| span.contains(plane.surface.base));
    }

    /// Reads the newest bytes, whoever wrote them. It waits for the device only if that has them.
    pub fn read(&mut self, address: Address, into: &mut [u8]) -> Result<(), MemoryError> {
        self.memory.read(&mut self.batch, address, into)
    }

    pub fn write(&mut self, writer: Writer, address: Address, payload: Payload<'_>) -> Result<(), MemoryError> {
        self.memory.write(&mut self.batch, writer, address, payload)
    }

    /// `report` starts empty. It is large, so it is filled where it will stay.
    pub fn draw(&mut self, event: EventId, registers: &Registers, call: &DrawCall, report: &mut EventReport) {
        let (mut counts, mut kept) = (GeometryCounts::default(), self.kept.take());
        self.run_event(report, |encoder, cx, report| {
            counts = match &mut kept {
                Some(kept) => kept.run(encoder, cx, event, (registers, call), report)?,
                None => {
                    let state = DrawState::decode_noting(registers, &mut report.not_replayed)?;
                    encoder.run_afresh(cx, event, (registers, state, call), report)?
                }
            };
            Ok(())
        });
        self.kept = kept;
        self.history.counters.add_draw(call, &counts);
        for target in report.targets.iter().rev().filter(|target| matches!(target.role, TargetRole::Colour(_))) {
            self.history.note_colour_target(target);
        }
        self.list_programs(|| NamedPrograms::of_draw(registers), report);
        if !report.refusals.is_empty() && report.targets.is_empty() {
            report.targets.extend(DrawState::decode_despite_refusals(registers).iter().flat_map(Targets::named));
        }
    }

    pub fn dispatch(&mut self, event: EventId, registers: &Registers, call: &DispatchCall, report: &mut EventReport) {
        let mut threads = 0;
        self.run_event(report, |encoder, cx, report| {
            let state = DispatchState::decode_noting(registers, *call, &mut report.not_replayed)?;
            threads = state
                .groups
                .into_iter()
                .chain(state.group_size.map(u32::from))
                .map(u64::from)
                .fold(1, u64::wrapping_mul);
            encoder.run_dispatch(cx, event, &state, report)
        });
        self.history.counters.add_dispatch(threads);
        self.list_programs(|| NamedPrograms::of_dispatch(registers, *call), report);
    }

    /// Whether the draws and dispatches from now on count for pipeline statistics.
    pub fn count_statistics(&mut self, on: bool) {
        self.history.counters.statistics_stopped = !on;
    }

    /// Stores one of the chip's counters as a query does. Returns what it wrote, and a note if the values are not exact.
    pub fn store_counter(
        &mut self,
        event: EventId,
        to: Address,
        counter: Counter,
    ) -> Result<(Span, Option<&'static str>), MemoryError> {
        let counters = &mut self.history.counters;
        let note = match counter {
            Counter::Occlusion => (!self.batch.device.is_software()).then_some(counters::UNPROMISED_COUNTS),
            Counter::Pipeline => Some(counters::INEXACT_STATISTICS),
            Counter::Stream(_) => None,
        };
        counters.stored[0] |= counter == Counter::Occlusion;
        counters.stored[1] |= counter == Counter::Pipeline;
        Occlusion::want(&mut self.batch, counters.stored);
        let values = counters.values(counter, Occlusion::collect(&mut self.batch), self.history.chip.render_backends());
        let span = Span::new(to, values.last().map_or(0, |&(offset, _)| offset + 8));
        self.memory().check(span)?;
        for (offset, value) in values {
            self.write(Writer::Event(event), to + offset, Payload::Bytes(&value.to_le_bytes()))?;
        }
        Ok((span, note))
    }

    /// A packet is about to read or write at `address`.
    pub fn map_gds_for(&mut self, address: Address) {
        self.memory.map_gds_for(address);
    }

    /// A refused event still has programs to look at.
    fn list_programs(&mut self, programs: impl FnOnce() -> NamedPrograms, report: &mut EventReport) {
        if !report.refusals.is_empty() {
            let cx = &mut GpuContext { memory: &mut self.memory, batch: &mut self.batch };
            programs().add_to(&mut self.encoder.planner, cx, report);
        }
    }

    /// Runs the draw-uniform code of `programs` on memory as it is now. It changes nothing.
    pub fn inspect(&mut self, programs: &NamedPrograms) -> Vec<StageInspection> {
        programs.inspect(&self.encoder.planner, &mut GpuContext { memory: &mut self.memory, batch: &mut self.batch })
    }

    /// Whether the memory of `image` is known to hold the texels with this hash now.
    pub fn holds_texels(&self, image: &ImageDescriptor, hash: u64) -> bool {
        self.encoder.textures.identities.is_current(&self.memory, image.base, hash)
    }

    pub(super) fn parts(&mut self) -> (&mut PassEncoder, GpuContext<'_>) {
        (&mut self.encoder, GpuContext { memory: &mut self.memory, batch: &mut self.batch })
    }

    /// Calls `run` to record one event, and completes its report.
    pub(super) fn run_event(
        &mut self,
        report: &mut EventReport,
        run: impl FnOnce(&mut PassEncoder, &mut GpuContext, &mut EventReport) -> Result<(), Vec<Refusal>>,
    ) {
        let before = self.waits();
        // Each event's writes get versions of their own.
        self.memory.ledger.mark();
        let cx = &mut GpuContext { memory: &mut self.memory, batch: &mut self.batch };
        report.refusals = run(&mut self.encoder, cx, report).err().unwrap_or_default();
        report.note_fields();
        report.ranges.retain(|range| !PassBuffer::any_contains(range.span.start));
        report.waits = Waits { count: self.waits().count - before.count, time: self.waits().time - before.time };
        for translation in report.programs.iter().filter_map(|used| used.translation) {
            if !self.history.translations.contains(&translation) {
                Arc::make_mut(&mut self.history.translations).insert(translation);
            }
        }
    }

    /// Submits the frame's work, and does not wait for it.
    pub fn end_frame(&mut self) -> Result<(), DeviceError> {
        self.encoder.observation.log(&mut self.batch);
        Timer::resolve_all(&mut self.batch);
        self.memory.end_frame(&mut self.batch);
        self.batch.check()
    }

    /// The events since the last call in which a loop hit its bound. It waits only if a program with a loop has run.
    pub fn cut_loops(&mut self) -> Result<Vec<(EventId, Refusal)>, DeviceError> {
        let cuts = self.encoder.observation.take_cuts(&mut self.batch);
        let trips = self.encoder.planner.library.capabilities().loop_trips;
        let refusal = |cut| match cut {
            EarlyExit::Loop => Refusal::new(
                RefusalKind::LoopBound,
                format!("a loop was cut after {trips} trips, so the results are incomplete"),
                "Step a wave to see why the loop does not end.",
            ),
            EarlyExit::Jump => Refusal::new(
                RefusalKind::BadBranch,
                "a jump went to none of the targets that were found for it, so the results are incomplete",
                "Step a wave to see which jump it is, and where it goes.",
            ),
        };
        self.batch.check().map(|()| cuts.into_iter().map(|(event, cut)| (event, refusal(cut))).collect())
    }

    /// Waits for all recorded work, then does as [`Self::cut_loops`].
    pub fn finish(&mut self) -> Result<Vec<(EventId, Refusal)>, DeviceError> {
        self.encoder.observation.log(&mut self.batch);
        Timer::resolve_all(&mut self.batch);
        self.batch.wait();
        self.cut_loops()
    }

    /// The colour plane last drawn to at `address`, or at any.
    pub fn colour_plane(&self, address: Option<Address>) -> Option<Plane> {
        let Some(address) = address else { return self.history.last_colour_plane };
        // A tiled surface's base has its pipe and bank xor in the low bits, which the address may lack.
        let (&base, plane) = self.history.colour_planes.range(address..).next()?;
        let without_xor = !plane.surface.swizzle.is_linear() && base.get() & !0xffff == address.get();
        (base == address || without_xor).then_some(*plane)
    }

    /// The colour planes that were drawn to, and that `span` reaches into.
    pub fn colour_planes_in(&self, span: Span) -> impl Iterator<Item = Plane> + '_ {
        let planes = self.history.colour_planes.values().copied();
        planes.filter(move |plane| Span::new(plane.surface.base, plane.surface.level_bytes(0)).overlaps(span))
    }

    /// The newest texels of a target or a texture.
    pub fn pixels(&mut self, plane: &Plane) -> Result<Pixels, Refusal> {
        let &Plane { surface, level, slice, select } = plane;
        check_plane_exists(&surface, level, slice)?;
        let layout = self.memory.layout(&surface)?;
        let elements = self.memory.read_texels(&mut self.batch, &layout, level, slice..slice + 1)?;
        self.batch.check()?;
        let [width, height, _] = surface.level_extent(level);
        Ok(Pixels { width, height, format: surface.format, select, elements })
    }

    /// The mappings. Their bytes are out of date where the device has written; [`Self::read`] is not.
    pub fn memory(&self) -> &GuestMemory {
        self.memory.guest()
    }

    pub fn last_write(&self, address: Address) -> Option<LastWrite> {
        self.memory.ledger.last_write(address).map(|stamp| stamp.write)
    }

    /// What events may have written since the last call, oldest first. The first call starts the count.
    pub fn take_event_writes(&mut self) -> Vec<Span> {
        self.memory.ledger.event_writes.replace(Vec::new()).unwrap_or_default()
    }

    /// Fails if the device has. What was read from it since the last check is then not to be trusted.
    pub fn check(&mut self) -> Result<(), DeviceError> {
        self.batch.check()
    }

    pub fn device(&self) -> &Device {
        &self.batch.device
    }

    pub fn catalog(&self) -> &Catalog {
        &self.encoder.textures.catalog
    }

    pub fn tables(&self) -> &Tables {
        &self.encoder.textures.tables
    }

    /// How many distinct modules the events so far have used.
    pub fn translations(&self) -> usize {
        self.history.translations.len()
    }

    /// A translation that an event has reported.
    pub fn translation(&self, id: TranslationId) -> Option<Translated> {
        self.encoder.planner.library.translation(id)
    }

    /// All waits since the last reset. Holding work back so that the device is not too far behind does not count.
    pub fn waits(&self) -> Waits {
        self.batch.waits
    }

    /// Switches timestamps around each event on or off. Returns false if the adapter has none.
    pub fn set_timing(&mut self, on: bool) -> bool {
        Timer::switch(&mut self.batch, on)
    }

    /// Waits for the events timed since the last call.
    pub fn take_timings(&mut self) -> Vec<EventTime> {
        Timer::take(&mut self.batch)
    }

    /// A builder for another thread. It serves until the next reset.
    pub fn prebuilder(&self) -> Prebuilder {
        let mut planner = self.encoder.planner.clone();
        planner.is_ahead = true;
        Prebuilder(planner)
    }
}
