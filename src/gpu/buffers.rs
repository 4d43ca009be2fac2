//! Gives an event's programs their buffers: ranges of the arena, uniform blocks, the page table and the rest of the
//! shared group.

use std::num::NonZeroU64;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wgpu::BufferUsages;

use super::context::GpuContext;
use super::device::{Device, DeviceError};
use super::memory::arena_limit;
use super::pipelines::{HostStage, PipelineLibrary, PlannedStage, SharedLayout};
use super::plan::EventPlan;
use super::report::EventReport;
use crate::capture::{Address, EventId, MemoryError, Span};
use crate::refusal::{Refusal, RefusalKind};
use crate::translate::{DrawUniforms, MissingLoad, PageTable, Placement, Placements, Usage, binding};

/// The ranges of one event, present in the arena.
pub struct PlacedRanges<'a> {
    pub stages: &'a [PlannedStage],
    /// One for each range of each stage. It is empty if the range is preloaded or paged.
    spans: SmallVec<[Span; 12]>,
    /// The table of the present run, if a stage is paged.
    pub pages: Option<PageTable>,
}

/// The bind group that all pipelines share, in each of its layouts.
pub struct SharedGroups {
    /// Each with the arena that it binds.
    groups: FxHashMap<SharedLayout, (wgpu::Buffer, wgpu::BindGroup)>,
    placements: Vec<Placement>,
    words: Vec<u32>,
    /// By [`SideBuffer`].
    side_buffers: [wgpu::Buffer; 3],
}

/// A storage buffer that few events use, and that grows to what they need.
#[derive(Clone, Copy)]
pub enum SideBuffer {
    PageTable,
    AccessLog,
    Overflow,
}

impl<'a> PlacedRanges<'a> {
    pub fn new(cx: &mut GpuContext, plan: &'a EventPlan, report: &mut EventReport) -> Result<Self, Refusal> {
        let stages = &plan.stages[..];
        report.not_replayed.extend(stages.iter().flat_map(|stage| &stage.bindings.resources.notes));
        let ranges = || stages.iter().flat_map(|stage| &stage.bindings.resources.ranges);
        ranges().for_each(|range| cx.memory.map_gds_for(range.address));
        let mut placed = Self { stages, spans: SmallVec::new(), pages: None };
        let mut mapped_start = cx.memory.guest().mapped_starts();
        for stage in stages {
            let resources = &stage.bindings.resources;
            if let Some(MissingLoad { load, address, is_certain }) = resources.missing {
                if is_certain {
                    return Err(Refusal::from(MemoryError::Unmapped(address)).in_stage(stage.stage).at(load));
                }
                let note = format!("if it runs, the scalar load at {load} gives zeros: {address} was not captured");
                report.notes.push(note);
            }
            for range in &resources.ranges {
                let bytes = if range.usage == Usage::Preloaded || range.paged { 0 } else { range.bytes };
                let span = mapped_start(Span::new(range.address, bytes));
                if span.bytes == 0 && bytes > 0 && range.address != Address::NULL {
                    return Err(Refusal::from(MemoryError::Unmapped(range.address)).in_stage(stage.stage));
                }
                placed.spans.push(span);
            }
        }
        drop(mapped_start);
        cx.memory.place(cx.batch, placed.spans.iter().copied().chain(plan.guest_indices()))?;
        Ok(placed)
    }

    /// One for each range of the stages of `pass`.
    fn spans_of(&self, pass: Range<usize>) -> &[Span] {
        let count = |stages: &[PlannedStage]| stages.iter().map(|it| it.bindings.resources.ranges.len()).sum();
        &self.spans[count(&self.stages[..pass.start])..][..count(&self.stages[pass])]
    }

    pub fn span(&self, stage: usize, range: usize) -> Span {
        self.spans_of(stage..stage + 1)[range]
    }

    /// The ranges that are placed whole.
    pub fn spans(&self) -> impl Iterator<Item = Span> {
        self.spans.iter().copied().filter(|span| span.bytes > 0)
    }

    /// Those that the stages of `pass` may write.
    pub fn written_spans(&self, pass: Range<usize>) -> impl Iterator<Item = Span> {
        let (stages, spans) = (&self.stages[pass.clone()], self.spans_of(pass));
        let ranges = stages.iter().flat_map(|stage| &stage.bindings.resources.ranges);
        ranges.zip(spans).filter(|(range, span)| range.usage == Usage::Written && span.bytes > 0).map(|(_, &span)| span)
    }

    /// Enters the placed ranges that the stages of `pass` may have written in the ledger.
    pub fn record_writes(&self, cx: &mut GpuContext, event: EventId, pass: Range<usize>) {
        self.written_spans(pass).for_each(|span| cx.memory.written_in_arena(event, span));
    }
}

fn new_side_buffer(device: &Device, size: u64) -> wgpu::Buffer {
    device.buffer("side", size, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)
}

impl SharedGroups {
    pub fn new(device: &Device) -> Self {
        let side_buffers = std::array::from_fn(|_| new_side_buffer(device, 16));
        Self { groups: FxHashMap::default(), placements: Vec::new(), words: Vec::new(), side_buffers }
    }

    /// The buffer, with at least `bytes` bytes. If it has to grow, its contents are lost.
    pub fn side_buffer(&mut self, device: &Device, which: SideBuffer, bytes: u64) -> Result<wgpu::Buffer, DeviceError> {
        let buffer = &mut self.side_buffers[which as usize];
        if buffer.size() < bytes {
            let size = bytes.next_power_of_two().min(arena_limit(device)).max(bytes);
            *buffer = device.checked(|_| new_side_buffer(device, size))?;
            self.groups.clear();
        }
        Ok(buffer.clone())
    }

    /// Makes room for one pass, and pushes its stages' uniform blocks. Returns the shared group's dynamic offsets.
    pub fn push_uniforms(
        &mut self,
        cx: &mut GpuContext,
        placed: &PlacedRanges,
        pass: Range<usize>,
        uniforms: &DrawUniforms,
        index_bytes: usize,
    ) -> Result<[u32; 2], Refusal> {
        cx.batch.reserve(2 * u64::from(binding::CONSTANTS_BYTES), index_bytes as u64);
        let mut offsets = [0; 2];
        for index in pass {
            let (stage, spans) = (&placed.stages[index], placed.spans_of(index..index + 1));
            let position = || placed.stages[..index].iter().filter(|earlier| earlier.is_paged()).count();
            let pages = placed.pages.as_ref().filter(|_| stage.is_paged()).map(|table| (table, position()));
            self.placements.clear();
            self.placements.extend(spans.iter().copied().map(cx.memory.placements()));
            self.words.clear();
            stage.bindings.write_constants(&Placements { ranges: &self.placements, pages }, uniforms, &mut self.words);
            if size_of_val(self.words.as_slice()) > binding::CONSTANTS_BYTES as usize {
                let message =
                    format!("the program needs {} uniform words, more than its block holds", self.words.len());
                return Err(Refusal::new(RefusalKind::InputLimit, message, "Report this with the exported draw."));
            }
            offsets[HostStage::of(stage.stage).uniform_block] = cx.batch.push_uniforms(&self.words);
        }
        Ok(offsets)
    }

    /// The group is made anew when the arena has grown.
    pub fn get(
        &mut self,
        cx: &GpuContext,
        library: &PipelineLibrary,
        kind: SharedLayout,
        observation: &wgpu::Buffer,
    ) -> &wgpu::BindGroup {
        let arena = cx.memory.arena_buffer();
        if self.groups.get(&kind).is_some_and(|(bound, _)| bound != arena) {
            self.groups.clear();
        }
        let (_, group) = self.groups.entry(kind).or_insert_with(|| {
            let size = NonZeroU64::new(binding::CONSTANTS_BYTES.into());
            let constants = wgpu::BufferBinding { buffer: cx.batch.uniform_buffer(), offset: 0, size };
            let side_bindings = [binding::PAGE_TABLE, binding::ACCESS_LOG, binding::OVERFLOW];
            let side = side_bindings.into_iter().zip(self.side_buffers.iter().map(|it| it.as_entire_buffer_binding()));
            let always = [
                (binding::CONSTANTS, constants.clone()),
                (binding::PIXEL_CONSTANTS, constants),
                (binding::ARENA, arena.as_entire_buffer_binding()),
                (binding::OBSERVATION, observation.as_entire_buffer_binding()),
            ];
            let entries: Vec<_> = (always.into_iter().chain(side.filter(|_| kind != SharedLayout::Draw)))
                .map(|(binding, buffer)| wgpu::BindGroupEntry {
                    binding,
                    resource: wgpu::BindingResource::Buffer(buffer),
                })
                .collect();
            let descriptor =
                wgpu::BindGroupDescriptor { label: None, layout: &library.shared_layout(kind), entries: &entries };
            (arena.clone(), library.device.wgpu.create_bind_group(&descriptor))
        });
        group
    }
}
