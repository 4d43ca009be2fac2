//! Runs the program's submissions on a device, as a replay of its capture would, and gives it what they wrote.

use rustc_hash::FxHashSet;

use super::memory::SharedMemory;
use crate::capture::{EventId, Span};
use crate::gpu::Renderer;
use crate::record::{HoldAt, Remarks};
use crate::refusal::Refusal;
use crate::replay::Executed;
use crate::replay::executor::Backend;

/// Bounds the memory that bringing back a large range takes.
const PIECE_BYTES: u64 = 16 << 20;

/// What the events so far have run into.
#[derive(Default)]
pub struct Findings {
    pub remarks: Remarks,
    /// The first refusal and the first drain since this was last emptied.
    pub stops: Vec<(HoldAt, EventId)>,
}

impl Findings {
    pub fn add(&mut self, event: EventId, executed: &Executed) {
        let reports = || executed.reports.iter();
        for refusal in executed.refusal.iter().chain(reports().flat_map(|report| &report.refusals)) {
            self.refuse(event, refusal);
        }
        for note in executed.notes.iter().chain(reports().flat_map(|report| &report.notes)) {
            self.remarks.notes.add(event, note);
        }
        if reports().flat_map(|report| &report.binds).any(|bind| !bind.decision.drains.is_empty()) {
            self.stop(HoldAt::Drain, event);
        }
    }

    fn refuse(&mut self, event: EventId, refusal: &Refusal) {
        self.remarks.refusals.add(event, refusal);
        self.stop(HoldAt::Refusal, event);
    }

    fn stop(&mut self, at: HoldAt, event: EventId) {
        if self.stops.iter().all(|&(other, _)| other != at) {
            self.stops.push((at, event));
        }
    }
}

pub struct Gpu {
    pub renderer: Renderer,
    pub findings: Findings,
}

impl Gpu {
    pub fn new(mut renderer: Renderer) -> Self {
        renderer.take_event_writes();
        Self { renderer, findings: Findings::default() }
    }

    /// After a submission, stores what it wrote wherever the CPU can see it. It waits for the device only if a draw or
    /// a dispatch wrote there.
    pub fn write_back(&mut self, memory: &mut SharedMemory) -> anyhow::Result<()> {
        if let Some(limit) = self.renderer.exceeded_limit() {
            anyhow::bail!("the program has more than {limit} bytes of GPU memory in use");
        }
        // In the order of their last writes, so that a fence comes after what it guards.
        let (mut written, mut seen) = (self.renderer.take_event_writes(), FxHashSet::default());
        written.reverse();
        written.retain(|&span| seen.insert(span));
        for span in written.into_iter().rev() {
            memory.exposed_parts(span).into_iter().try_for_each(|part| self.fetch(part, memory))?;
        }
        Ok(())
    }

    /// Stores the newest bytes of whole words of one mapping.
    pub fn fetch(&mut self, span: Span, memory: &mut SharedMemory) -> anyhow::Result<()> {
        let mut buffer = vec![0_u32; (span.bytes.min(PIECE_BYTES) / 4) as usize];
        for offset in (0..span.bytes).step_by(PIECE_BYTES as usize) {
            let words = &mut buffer[..((span.bytes - offset).min(PIECE_BYTES) / 4) as usize];
            self.renderer.read(span.start + offset, bytemuck::cast_slice_mut(words))?;
            // A device that has failed gives zeros.
            self.renderer.check()?;
            memory.store(span.start + offset, words)?;
        }
        Ok(())
    }

    pub fn end_frame(&mut self) -> anyhow::Result<()> {
        self.renderer.end_frame()?;
        self.renderer.cut_loops()?.iter().for_each(|(event, refusal)| self.findings.refuse(*event, refusal));
        Ok(())
    }

    pub fn finish(&mut self) -> anyhow::Result<()> {
        self.renderer.finish()?.iter().for_each(|(event, refusal)| self.findings.refuse(*event, refusal));
        Ok(())
    }
}
