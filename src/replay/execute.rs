//! Carries out one event on the renderer, and writes what happened in the journal.

use super::cursor::PacketMemory;
use super::journal::{BindRecord, EventFlags, Journal, Outcome, ProgramRecord, Refused};
use crate::capture::{self, Address, FrameId, MemoryError, Payload, Span};
use crate::gpu::policy::{Catalog, Counts, DrainCause};
use crate::gpu::{EventReport, Renderer};
use crate::pm4::state::{DispatchCall, DrawCall};
use crate::pm4::{Action, CommandMemory, EventPacket, Walker};
use crate::refusal::{Refusal, Stage};

impl CommandMemory for Renderer {
    fn read(&mut self, address: Address, into: &mut [u8]) -> Result<(), MemoryError> {
        Self::read(self, address, into)
    }
}

impl PacketMemory for Renderer {
    const MAX_HELD_BYTES: u64 = capture::limits::HELD_BYTES;

    fn held_bytes(&self) -> u64 {
        self.memory().held_bytes()
    }

    // The capture's loader has already checked every map and unmap.
    fn map(&mut self, span: Span) {
        _ = Self::map(self, span);
    }

    fn unmap(&mut self, address: Address) {
        Self::unmap(self, address);
    }

    fn cpu_write(&mut self, address: Address, payload: Payload<'_>) -> Result<(), MemoryError> {
        Self::cpu_write(self, address, payload)
    }

    fn set_chip(&mut self, device: capture::GuestChip) {
        Self::set_chip(self, device);
    }
}

/// A draw or dispatch, with any indirect arguments read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventCall {
    Draw(DrawCall),
    Dispatch(DispatchCall),
}

/// What an event did.
#[derive(Clone, Debug, Default)]
pub struct Executed {
    /// One for a draw or dispatch; any number for a packet of indirect draws.
    pub reports: Vec<EventReport>,
    /// The tables' counts after each report's bind.
    counts: Vec<Counts>,
    /// The packet's own refusal. Those of its draws are in their reports.
    pub refusal: Option<Refusal>,
    /// The notes of its packets. Those of its draws are in their reports.
    pub notes: Vec<String>,
    pub skipped: bool,
    /// What a copy, fill or write changed.
    pub written: Option<Span>,
}

impl Executed {
    pub(super) fn hidden() -> Self {
        Self { skipped: true, ..Self::default() }
    }

    pub(super) fn run(step: &EventPacket, walker: &mut Walker, renderer: &mut Renderer) -> Self {
        let mut executed = Self { notes: step.notes.clone(), ..Self::default() };
        executed.refusal = executed.carry_out(step, walker, renderer).err();
        executed
    }

    fn carry_out(&mut self, step: &EventPacket, walker: &mut Walker, renderer: &mut Renderer) -> Result<(), Refusal> {
        let event = step.event;
        match &step.action {
            Action::Draw(call) => self.add(renderer.draw(event, &walker.state().registers, call), renderer),
            Action::Dispatch(call) => self.add(renderer.dispatch(event, &walker.state().registers, call), renderer),
            Action::IndirectDraws(draws) => {
                for index in 0..draws.count {
                    let call = walker.indirect_draw(draws, index, renderer)?;
                    if call.count > 0 && call.instances > 0 {
                        self.add(renderer.draw(event, &walker.state().registers, &call), renderer);
                    }
                }
            }
            Action::Write { to, bytes } => {
                renderer.write(event, *to, bytes)?;
                self.written = Some(Span::new(*to, bytes.len() as u64));
            }
            Action::Fill { span, word } => {
                renderer.fill(event, *span, *word)?;
                self.written = Some(*span);
            }
            Action::Copy { to, from } => {
                renderer.copy(event, *to, *from)?;
                self.written = Some(Span::new(*to, from.bytes));
            }
            Action::Skip(reason) => {
                self.skipped = true;
                self.notes.push((*reason).to_owned());
            }
            Action::Flip => {}
            Action::Refuse(refusal) => return Err(refusal.clone()),
        }
        Ok(())
    }

    fn add(&mut self, report: EventReport, renderer: &Renderer) {
        self.reports.push(report);
        self.counts.push(renderer.tables().counts());
    }

    /// Adds the event to the journal, of which it must be the first undrawn one.
    pub(super) fn record(&self, frame: FrameId, catalog: &Catalog, journal: &mut Journal) {
        let event = capture::EventId(journal.drawn_events());
        let mut outcome = Outcome { target: self.written.map(|span| span.start), ..Outcome::default() };
        for (report, &counts) in self.reports.iter().zip(&self.counts) {
            let program_of = |outcome: &Outcome, stage| outcome.programs[usize::from(stage == Stage::Pixel)];
            for used in report.programs.iter() {
                let slot = &mut outcome.programs[usize::from(used.stage == Stage::Pixel)];
                slot.get_or_insert_with(|| journal.use_program(ProgramRecord::first_use(used, event)));
            }
            for refusal in &report.refusals {
                let program = refusal.stage.and_then(|stage| program_of(&outcome, stage));
                journal.refusals.add(event, Refused { refusal: refusal.clone(), program });
            }
            report.notes.iter().for_each(|note| journal.notes.add(event, note.clone()));
            outcome.target = outcome.target.or(report.targets.first().map(|target| target.plane.surface.base));
            if let Some(decision) = &report.decision {
                let (textures, waited) = (&report.textures[..], report.drain_wait);
                journal.residency.record(catalog, &BindRecord { event, frame, decision, textures, waited, counts });
                outcome.pipeline.get_or_insert(decision.pipeline);
            }
            mark(&mut outcome.marks, report);
        }
        if let Some(refusal) = self.refusal.clone() {
            journal.refusals.add(event, Refused { refusal, program: None });
        }
        self.notes.iter().for_each(|note| journal.notes.add(event, note.clone()));
        outcome.marks.add_if(EventFlags::REFUSED, self.refusal.is_some());
        outcome.marks.add_if(EventFlags::NOTED, !self.notes.is_empty());
        outcome.marks.add_if(EventFlags::SKIPPED, self.skipped);
        journal.push_outcome(outcome);
    }
}

fn mark(marks: &mut EventFlags, report: &EventReport) {
    marks.add_if(EventFlags::REFUSED, !report.refusals.is_empty());
    marks.add_if(EventFlags::NOTED, !report.notes.is_empty());
    let Some(decision) = &report.decision else { return };
    marks.add_if(EventFlags::BUILT, decision.build.is_some());
    marks.add_if(EventFlags::UPLOADED, !decision.uploads.is_empty());
    for drain in &decision.drains {
        marks.add_if(EventFlags::TEXTURE_DRAIN, drain.cause == DrainCause::TextureBudget);
        marks.add_if(EventFlags::PIPELINE_DRAIN, drain.cause == DrainCause::PipelineLimit);
    }
}
