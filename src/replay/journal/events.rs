//! Enters an executed event in the journal.

use super::residency::BindRecord;
use super::{EventFlags, Journal, Outcome, ProgramRecord, Refused};
use crate::capture::{EventId, FrameId};
use crate::gpu::policy::{Catalog, DrainCause};
use crate::gpu::{Bind, EventReport};
use crate::replay::executor::Executed;

impl Journal {
    /// Adds what the first undrawn event did.
    pub(in crate::replay) fn add_event(&mut self, executed: &Executed, frame: FrameId, catalog: &Catalog) {
        let event = EventId(self.drawn_events());
        let mut outcome = Outcome { target: executed.written.map(|span| span.start), ..Outcome::default() };
        for report in &executed.reports {
            for used in report.programs.iter() {
                let slot = &mut outcome.programs[used.stage.index()];
                let id = *slot.get_or_insert_with(|| self.use_program(ProgramRecord::first_use(used, event)));
                if used.translation.is_some() {
                    self.programs[id.0 as usize].first_translated.get_or_insert(event);
                }
            }
            for refusal in &report.refusals {
                let program = refusal.stage.and_then(|stage| outcome.programs[stage.index()]);
                self.refusals.add(event, Refused { refusal: refusal.clone(), program });
            }
            report.notes.iter().for_each(|note| self.notes.add(event, note.clone()));
            outcome.target = outcome.target.or(report.targets.first().map(|target| target.plane.surface.base));
            for &Bind { ref decision, ref textures, drain_wait: waited, counts } in &report.binds {
                for drain in &decision.drains {
                    tracing::info!(event = event.0, cause = ?drain.cause, bytes = drain.bytes, "drained");
                }
                let textures = &report.textures[textures.clone()];
                self.residency.record(catalog, &BindRecord { event, frame, decision, textures, waited, counts });
                outcome.pipeline.get_or_insert(decision.pipeline);
            }
            add_flags(&mut outcome.marks, report);
        }
        if let Some(refusal) = executed.refusal.clone() {
            self.refusals.add(event, Refused { refusal, program: None });
        }
        for refusal in executed.reports.iter().flat_map(|report| &report.refusals).chain(&executed.refusal) {
            tracing::info!(event = event.0, %refusal, "refused");
        }
        executed.notes.iter().for_each(|note| self.notes.add(event, note.clone()));
        outcome.marks.add_if(EventFlags::REFUSED, executed.refusal.is_some());
        outcome.marks.add_if(EventFlags::NOTED, !executed.notes.is_empty());
        outcome.marks.add_if(EventFlags::SKIPPED, executed.skipped);
        self.push_outcome(outcome);
    }
}

fn add_flags(marks: &mut EventFlags, report: &EventReport) {
    marks.add_if(EventFlags::REFUSED, !report.refusals.is_empty());
    marks.add_if(EventFlags::NOTED, !report.notes.is_empty());
    for Bind { decision, .. } in &report.binds {
        marks.add_if(EventFlags::BUILT, decision.build.is_some());
        marks.add_if(EventFlags::UPLOADED, !decision.uploads.is_empty());
        for drain in &decision.drains {
            marks.add_if(EventFlags::TEXTURE_DRAIN, drain.cause == DrainCause::TextureBudget);
            marks.add_if(EventFlags::PIPELINE_DRAIN, drain.cause == DrainCause::PipelineLimit);
        }
    }
}
