//! Gives an event's programs their buffers: ranges of the arena, uniform blocks and the observation buffer.

use std::num::NonZeroU64;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::context::GpuContext;
use super::pipelines::{HostStage, PipelineLibrary, PlannedStage, SharedLayout};
use super::report::{BoundRange, EventReport};
use crate::capture::{Address, EventId, MemoryError, Span};
use crate::refusal::{Refusal, RefusalKind};
use crate::translate::{DrawUniforms, MissingLoad, Placements, Usage, binding};

/// The ranges of one event, present in the arena.
pub struct PlacedRanges<'a> {
    pub stages: &'a [PlannedStage],
    /// For each stage, one for each of its ranges. It is empty if the range was preloaded.
    spans: SmallVec<[SmallVec<[Span; 16]>; 2]>,
    /// Those that addresses are looked up in.
    mappings: Vec<Span>,
}

/// The bind group that all pipelines share, in each of its layouts.
#[derive(Default)]
pub struct SharedGroups {
    groups: FxHashMap<SharedLayout, (wgpu::Buffer, wgpu::BindGroup)>,
    words: Vec<u32>,
}

impl<'a> PlacedRanges<'a> {
    pub fn new(cx: &mut GpuContext, stages: &'a [PlannedStage], report: &mut EventReport) -> Result<Self, Refusal> {
        report.not_replayed.extend(stages.iter().flat_map(|stage| &stage.bindings.resources.notes));
        let notes = &mut report.notes;
        let mut spans = SmallVec::<[SmallVec<[Span; 16]>; 2]>::from_iter(stages.iter().map(|_| SmallVec::new()));
        for (stage, spans) in stages.iter().zip(&mut spans) {
            let resources = &stage.bindings.resources;
            if let Some(MissingLoad { load, address, is_certain }) = resources.missing {
                if is_certain {
                    return Err(Refusal::from(MemoryError::Unmapped(address)).in_stage(stage.stage).at(load));
                }
                notes.push(format!("if it runs, the scalar load at {load} gives zeros: {address} was not captured"));
            }
            for range in &resources.ranges {
                let bytes = if range.usage == Usage::Preloaded { 0 } else { range.bytes };
                let span = cx.memory.reachable(Span::new(range.address, bytes), notes);
                if span.bytes == 0 && bytes > 0 && range.address != Address::NULL {
                    return Err(Refusal::from(MemoryError::Unmapped(range.address)).in_stage(stage.stage));
                }
                spans.push(span);
            }
        }
        let mappings = lookups(stages).map(|_| cx.memory.lookup_mappings(notes)).unwrap_or_default();
        if lookups(stages) == Some(Usage::Written) {
            mappings.iter().for_each(|&mapping| cx.memory.hand_back(cx.batch, mapping));
        }
        let first = stages.iter().find(|stage| stage.bindings.resources.lookups.is_some());
        if let Some((usage, &PlannedStage { stage, .. })) = lookups(stages).zip(first) {
            report.ranges.extend(mappings.iter().map(|&span| BoundRange {
                stage,
                slot: None,
                descriptor: None,
                span,
                usage,
            }));
        }
        cx.memory.place(cx.batch, mappings.iter().chain(spans.iter().flatten()).copied())?;
        Ok(Self { stages, spans, mappings })
    }

    /// Enters what the stages of `pass` wrote in the ledger. The pass has just been recorded.
    pub fn record_writes(&self, cx: &mut GpuContext, event: EventId, pass: Range<usize>) {
        let (stages, spans) = (&self.stages[pass.clone()], self.spans[pass].iter().flatten());
        let ranges = stages.iter().flat_map(|stage| &stage.bindings.resources.ranges);
        for (_, &span) in ranges.zip(spans).filter(|(range, span)| range.usage == Usage::Written && span.bytes > 0) {
            cx.memory.written_in_arena(event, span);
        }
        if lookups(stages) == Some(Usage::Written) {
            cx.memory.collect_looked_up_writes(cx.batch, event, &self.mappings);
        }
    }
}

fn lookups(stages: &[PlannedStage]) -> Option<Usage> {
    stages.iter().filter_map(|stage| stage.bindings.resources.lookups).max()
}

impl SharedGroups {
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
        let mappings: Vec<_> =
            placed.mappings.iter().map(|&mapping| (mapping.start, cx.memory.placement(mapping))).collect();
        let mut offsets = [0; 2];
        for (stage, spans) in placed.stages[pass.clone()].iter().zip(&placed.spans[pass]) {
            let ranges: SmallVec<[_; 16]> = spans.iter().map(|&span| cx.memory.placement(span)).collect();
            self.words.clear();
            stage.bindings.write_constants(
                &Placements { ranges: &ranges, mappings: &mappings },
                uniforms,
                &mut self.words,
            );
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
            let entries = [
                (binding::CONSTANTS, constants.clone()),
                (binding::PIXEL_CONSTANTS, constants),
                (binding::ARENA, arena.as_entire_buffer_binding()),
                (binding::OBSERVATION, observation.as_entire_buffer_binding()),
            ]
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: wgpu::BindingResource::Buffer(buffer) });
            let descriptor =
                wgpu::BindGroupDescriptor { label: None, layout: &library.shared_layout(kind), entries: &entries };
            (arena.clone(), library.device.wgpu.create_bind_group(&descriptor))
        });
        group
    }
}
