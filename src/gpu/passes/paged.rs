//! Runs an event that uses the page table until it has all its pages. A run that missed one is undone.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use super::footprints::FootprintKey;
use super::{BoundStages, PassEncoder};
use crate::capture::{EventId, Span};
use crate::gpu::buffers::SideBuffer;
use crate::gpu::context::GpuContext;
use crate::gpu::memory::{AttachedPlane, Touched, WorkingSet, is_free_of_mappings};
use crate::gpu::occlusion::Occlusion;
use crate::gpu::pipelines::PlannedStage;
use crate::gpu::report::{BoundRange, EventReport};
use crate::refusal::{Refusal, Stage};
use crate::translate::{AccessLog, Usage};

/// So much of a paged range's start is there for the first run.
const LIKELY_BYTES: u64 = 16 << 10;
/// Room for the tables of the events that share a submission.
const TABLES_BYTES: u64 = 1 << 20;
const ENTRY_BYTES: u64 = size_of::<[u32; 4]>() as u64;

/// Records all passes of an event once.
pub(super) type RecordPasses<'a> = &'a dyn Fn(&mut PassEncoder, &mut GpuContext, &BoundStages) -> Result<(), Refusal>;

impl PassEncoder {
    /// Has `record` run to the end, and returns what it touched. `planes` are those that it draws to.
    pub(super) fn run_paged(
        &mut self,
        cx: &mut GpuContext,
        (bound, key): (&mut BoundStages, Option<FootprintKey>),
        planes: &[AttachedPlane],
        record: RecordPasses,
    ) -> Result<Arc<[Touched]>, Refusal> {
        let stages = bound.ranges.stages;
        let paged = || stages.iter().filter(|stage| stage.is_paged());
        let programs = FxBuildHasher.hash_one(Vec::from_iter(paged().map(|stage| stage.hash)));
        let arguments = paged().map(|stage| (&stage.bindings.resources.ranges, stage.bindings.uniform_words()));
        let keys = [FxBuildHasher.hash_one((programs, Vec::from_iter(arguments))), programs];
        let mut set = WorkingSet::new(cx.memory, keys, paged().count(), bound.ranges.spans().collect());
        let known = self.footprints.as_ref().zip(key).and_then(|(footprints, key)| footprints.get(key));
        let touched = match known.filter(|touched| set.add_known(cx.memory, touched)) {
            Some(touched) => {
                self.upload_table(cx, &set, bound, true)?;
                record(self, cx, bound)?;
                touched
            }
            None => self.run_until_whole(cx, (&mut set, bound, key), planes, record)?,
        };
        set.remember(cx.memory, &touched);
        Ok(touched)
    }

    /// What it touched is kept under `key`, if it can serve as a footprint.
    fn run_until_whole(
        &mut self,
        cx: &mut GpuContext,
        (set, bound, key): (&mut WorkingSet, &mut BoundStages, Option<FootprintKey>),
        planes: &[AttachedPlane],
        record: RecordPasses,
    ) -> Result<Arc<[Touched]>, Refusal> {
        let stages = bound.ranges.stages;
        let paged = || stages.iter().filter(|stage| stage.is_paged());
        // If no pixel program needs a page, the pages are found without pixels. That saves copying the targets.
        bound.skips_pixels = stages.iter().any(|stage| stage.stage == Stage::Pixel)
            && stages
                .iter()
                .all(|it| if it.stage == Stage::Pixel { !it.is_paged() } else { !it.lifted.writes_memory() });
        let writes_pages = paged().any(|stage| stage.bindings.resources.lookups == Some(Usage::Written));
        let ranges = paged().flat_map(|stage| &stage.bindings.resources.ranges).filter(|range| range.paged);
        set.add_likely(cx.memory, ranges.map(|range| Span::new(range.address, range.bytes.min(LIKELY_BYTES))));
        loop {
            let (log, log_bytes) = self.upload_table(cx, set, bound, false)?;
            cx.batch.encoder().clear_buffer(&log, 0, Some(log_bytes));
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
            let Some(touched) = outcome.map_err(in_stage)?.map(Arc::<[Touched]>::from) else { continue };
            let key = key.filter(|_| log.is_some_and(|log| is_free_of_mappings(log, &touched)));
            if std::mem::take(&mut bound.skips_pixels) {
                record(self, cx, bound)?;
            }
            if let Some((footprints, key)) = self.footprints.as_mut().zip(key) {
                footprints.insert(key, &touched);
            }
            return Ok(touched);
        }
    }

    /// Places the set, and gives `bound` its table. Returns the log and its size.
    ///
    /// With `appends`, the table goes after the last one if there is room. An edited module may look only at the start.
    fn upload_table(
        &mut self,
        cx: &mut GpuContext,
        set: &WorkingSet,
        bound: &mut BoundStages,
        appends: bool,
    ) -> Result<(wgpu::Buffer, u64), Refusal> {
        let mut table = set.place(cx.memory, cx.batch)?;
        let (entries, device) = (bytemuck::cast_slice::<_, u8>(&table.entries).to_vec(), &cx.batch.device);
        let (bytes, log_bytes) = (entries.len() as u64, table.log_bytes());
        let buffer = self.shared.side_buffer(device, SideBuffer::PageTable, bytes.max(TABLES_BYTES))?;
        let log = self.shared.side_buffer(device, SideBuffer::AccessLog, log_bytes)?;
        if !appends || self.tables_end + bytes > buffer.size() {
            // An upload comes before the commands of its submission, and those so far may need the earlier tables.
            cx.batch.submit();
            self.tables_end = 0;
        }
        cx.batch.write_buffer(&buffer, self.tables_end, entries);
        table.first_entry = (self.tables_end / ENTRY_BYTES) as u32;
        (bound.ranges.pages, self.tables_end) = (Some(table), self.tables_end + bytes);
        Ok((log, log_bytes))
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
