//! Gives an event's programs their buffers: ranges of the arena, uniform blocks and the observation buffer.

use std::num::NonZeroU64;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::memory::CoherentMemory;
use super::pipelines::{PipelineLibrary, PlannedStage, SharedLayout};
use super::report::{BoundRange, EventReport};
use crate::capture::{Address, EventId, MemoryError, Span};
use crate::refusal::{Refusal, RefusalKind};
use crate::translate::{DrawUniforms, MissingLoad, Placements, Usage, binding};

/// The ranges of one event, present in the arena.
pub struct Placed {
    /// One for each range of each stage; empty where the range was preloaded.
    spans: SmallVec<[Span; 16]>,
    /// Those that addresses are looked up in.
    mappings: Vec<Span>,
}

/// The bind group that all pipelines share, in each of its layouts.
#[derive(Default)]
pub struct SharedGroups {
    groups: FxHashMap<SharedLayout, (wgpu::Buffer, wgpu::BindGroup)>,
    words: Vec<u32>,
}

impl Placed {
    pub fn new(
        memory: &mut CoherentMemory,
        stages: &[PlannedStage],
        report: &mut EventReport,
    ) -> Result<Self, Refusal> {
        report.not_replayed.extend(stages.iter().flat_map(|stage| &stage.bindings.resources.notes));
        let notes = &mut report.notes;
        let mut spans = SmallVec::<[Span; 16]>::new();
        for stage in stages {
            let resources = &stage.bindings.resources;
            if let Some(MissingLoad { load, address, is_certain }) = resources.missing {
                if is_certain {
                    return Err(Refusal::from(MemoryError::Unmapped(address)).in_stage(stage.stage).at(load));
                }
                notes.push(format!("if it runs, the scalar load at {load} gives zeros: {address} was not captured"));
            }
            for range in &resources.ranges {
                let bytes = if range.usage == Usage::Preloaded { 0 } else { range.bytes };
                let span = memory.reachable(Span::new(range.address, bytes), notes);
                if span.bytes == 0 && bytes > 0 && range.address != Address::NULL {
                    return Err(Refusal::from(MemoryError::Unmapped(range.address)).in_stage(stage.stage));
                }
                spans.push(span);
            }
        }
        let mappings = lookups(stages).map(|_| memory.lookup_mappings(notes)).unwrap_or_default();
        if lookups(stages) == Some(Usage::Written) {
            mappings.iter().for_each(|&mapping| memory.hand_back(mapping));
        }
        if let Some(usage) = lookups(stages) {
            let stage =
                stages.iter().find(|stage| stage.bindings.resources.lookups.is_some()).unwrap_or(&stages[0]).stage;
            report.ranges.extend(mappings.iter().map(|&span| BoundRange {
                stage,
                slot: None,
                descriptor: None,
                span,
                usage,
            }));
        }
        memory.place(mappings.iter().chain(&spans).copied())?;
        Ok(Self { spans, mappings })
    }

    /// Records what `event`, which has just been recorded, wrote.
    pub fn record_writes(&self, memory: &mut CoherentMemory, event: EventId, stages: &[PlannedStage]) {
        let ranges = stages.iter().flat_map(|stage| &stage.bindings.resources.ranges);
        for (_, &span) in
            ranges.zip(&self.spans).filter(|(range, span)| range.usage == Usage::Written && span.bytes > 0)
        {
            memory.written_in_arena(event, span);
        }
        if lookups(stages) == Some(Usage::Written) {
            memory.collect_looked_up_writes(event, &self.mappings);
        }
    }
}

fn lookups(stages: &[PlannedStage]) -> Option<Usage> {
    stages.iter().filter_map(|stage| stage.bindings.resources.lookups).max()
}

impl SharedGroups {
    /// Pushes each stage's uniform block, after making room for them and for `index_bytes`. Returns their offsets.
    pub fn push_constants(
        &mut self,
        memory: &mut CoherentMemory,
        (stages, placed): (&[PlannedStage], &Placed),
        frame: &DrawUniforms,
        index_bytes: usize,
    ) -> Result<[u32; 2], Refusal> {
        memory.batch.reserve(2 * u64::from(binding::CONSTANTS_BYTES), index_bytes as u64);
        let ranges: SmallVec<[_; 16]> = placed.spans.iter().map(|&span| memory.placement(span)).collect();
        let mappings: Vec<_> =
            placed.mappings.iter().map(|&mapping| (mapping.start, memory.placement(mapping))).collect();
        let (mut offsets, mut rest) = ([0; 2], ranges.as_slice());
        for (stage, offset) in stages.iter().zip(&mut offsets) {
            let ranges = rest.split_off(..stage.bindings.resources.ranges.len()).unwrap_or_default();
            self.words.clear();
            stage.bindings.write_constants(&Placements { ranges, mappings: &mappings }, frame, &mut self.words);
            if size_of_val(self.words.as_slice()) > binding::CONSTANTS_BYTES as usize {
                let message =
                    format!("the program needs {} uniform words, more than its block holds", self.words.len());
                return Err(Refusal::new(RefusalKind::InputLimit, message, "Report this with the exported draw."));
            }
            *offset = memory.batch.push_uniforms(&self.words);
        }
        Ok(offsets)
    }

    /// The group is made anew when the arena has grown.
    pub fn get(
        &mut self,
        memory: &CoherentMemory,
        library: &PipelineLibrary,
        kind: SharedLayout,
        observation: &wgpu::Buffer,
    ) -> &wgpu::BindGroup {
        let arena = memory.arena_buffer();
        if self.groups.get(&kind).is_some_and(|(bound, _)| bound != arena) {
            self.groups.clear();
        }
        let (_, group) = self.groups.entry(kind).or_insert_with(|| {
            let size = NonZeroU64::new(binding::CONSTANTS_BYTES.into());
            let constants = wgpu::BufferBinding { buffer: memory.batch.uniform_buffer(), offset: 0, size };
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
