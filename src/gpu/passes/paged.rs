//! Runs an event that uses the page table until it has all its pages. A run that missed one is undone.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::{BoundStages, PassEncoder};
use crate::capture::{EventId, Span};
use crate::gpu::buffers::SideBuffer;
use crate::gpu::context::GpuContext;
use crate::gpu::memory::{AttachedPlane, Touched, WorkingSet};
use crate::gpu::occlusion::Occlusion;
use crate::gpu::pipelines::PlannedStage;
use crate::gpu::report::{BoundRange, EventReport};
use crate::refusal::{Refusal, Stage};
use crate::translate::{AccessLog, PageTable, Usage};

/// So much of a paged range's start is there for the first run.
const LIKELY_BYTES: u64 = 16 << 10;

/// Records all passes of an event once.
pub(super) type RecordPasses<'a> = &'a dyn Fn(&mut PassEncoder, &mut GpuContext, &BoundStages) -> Result<(), Refusal>;

impl PassEncoder {
    /// Has `record` run to the end, and returns what it touched. `planes` are those that it draws to.
    pub(super) fn run_paged(
        &mut self,
        cx: &mut GpuContext,
        bound: &mut BoundStages,
        planes: &[AttachedPlane],
        record: RecordPasses,
    ) -> Result<(WorkingSet, Vec<Touched>), Refusal> {
        let stages = bound.ranges.stages;
        let paged = || stages.iter().filter(|stage| stage.is_paged());
        // If no pixel program needs a page, the pages are found without pixels. That saves copying the targets.
        bound.skips_pixels = stages.iter().any(|stage| stage.stage == Stage::Pixel)
            && stages
                .iter()
                .all(|it| if it.stage == Stage::Pixel { !it.is_paged() } else { !it.lifted.writes_memory() });
        let writes_pages = paged().any(|stage| stage.bindings.resources.lookups == Some(Usage::Written));
        let ranges = paged().flat_map(|stage| &stage.bindings.resources.ranges).filter(|range| range.paged);
        let likely = ranges.map(|range| Span::new(range.address, range.bytes.min(LIKELY_BYTES)));
        let programs = FxBuildHasher.hash_one(Vec::from_iter(paged().map(|stage| stage.hash)));
        let arguments = paged().map(|stage| (&stage.bindings.resources.ranges, stage.bindings.uniform_words()));
        let keys = [FxBuildHasher.hash_one((programs, Vec::from_iter(arguments))), programs];
        let mut set = WorkingSet::new(cx.memory, keys, paged().count(), bound.ranges.spans().collect(), likely);
        loop {
            let table = set.place(cx.memory, cx.batch)?;
            let (log, log_bytes) = (self.upload_table(cx, &table)?, table.log_bytes());
            bound.ranges.pages = Some(table);
            let written = bound.ranges.written_spans(0..stages.len()).chain(set.pages().filter(|_| writes_pages));
            let planes = if bound.skips_pixels { &[] } else { planes };
            let rollback = cx.memory.prepare_rollback(cx.batch, written, planes, &[&self.observation.buffer])?;
            let (timed, samples) = (cx.batch.timer.pending(), Occlusion::collect(cx.batch));
            record(self, cx, bound)?;

            let readable = cx.batch.readable_buffer(log_bytes);
            cx.batch.encoder().copy_buffer_to_buffer(&log, 0, &readable, 0, log_bytes);
            let words: Vec<u32> = bytemuck::pod_collect_to_vec(&cx.batch.read(&readable));
            let log = bound.ranges.pages.as_ref().map(|table| AccessLog { table, words: &words });
            let outcome = log.map_or(Ok(None), |log| set.update(cx.memory, log));
            if bound.skips_pixels || !matches!(outcome, Ok(Some(_))) {
                rollback.apply(cx.batch);
                cx.batch.timer.discard_after(timed);
                Occlusion::reset(cx.batch, samples);
            }
            let in_stage = |refusal: Refusal| match Vec::from_iter(paged())[..] {
                [only] => refusal.in_stage(only.stage),
                _ => refusal,
            };
            let Some(touched) = outcome.map_err(in_stage)? else { continue };
            if std::mem::take(&mut bound.skips_pixels) {
                record(self, cx, bound)?;
            }
            return Ok((set, touched));
        }
    }

    /// Returns the log, which starts empty.
    fn upload_table(&mut self, cx: &mut GpuContext, table: &PageTable) -> Result<wgpu::Buffer, Refusal> {
        let (entries, device) = (bytemuck::cast_slice::<_, u8>(&table.entries), &cx.batch.device);
        let buffer = self.shared.side_buffer(device, SideBuffer::PageTable, entries.len() as u64)?;
        let log = self.shared.side_buffer(device, SideBuffer::AccessLog, table.log_bytes())?;
        // An upload comes before the commands of its submission, and those so far may need the last table.
        cx.batch.submit();
        cx.batch.write_buffer(&buffer, 0, entries.to_vec());
        cx.batch.encoder().clear_buffer(&log, 0, Some(table.log_bytes()));
        Ok(log)
    }
}

/// Enters what an event touched in its report, and what it wrote in the ledger.
pub(super) fn record_touched(
    cx: &mut GpuContext,
    event: EventId,
    stages: &[PlannedStage],
    touched: &[Touched],
    report: &mut EventReport,
) {
    let paged: Vec<_> = stages.iter().filter(|stage| stage.is_paged()).map(|stage| stage.stage).collect();
    for &Touched { stage, usage, span } in touched {
        report.ranges.push(BoundRange { stage: paged[stage], slot: None, descriptor: None, span, usage, paged: true });
        if usage == Usage::Written {
            cx.memory.written_in_arena(event, span);
        }
    }
}
