//! The one command processor, for the replay, the outliner, the build-ahead thread and the recorder.
//!
//! An [`Executor`] is handed records one at a time, and knows no file. After a submit record, its caller asks for each
//! event and has it executed. What a record or an event does to memory, and whether anything is drawn, is up to the
//! [`Backend`].

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::capture::{Address, Dialect, EventId, GuestChip, MemoryError, Payload, Queue, Record, Span, limits};
use crate::gpu::{EventReport, Renderer, Writer};
use crate::pm4::state::{DispatchCall, DrawCall};
use crate::pm4::{Action, CommandMemory, EventPacket, Register, Registers, Walker};
use crate::refusal::{Refusal, RefusalKind};

/// The memory that an [`Executor`] works on, and the device if there is one.
pub trait Backend: CommandMemory {
    /// A larger fill or copy is left out.
    const MAX_TRANSFER_BYTES: u64 = u64::MAX;

    /// Applies a record that maps, unmaps or writes memory, or names the chip, and ignores any other.
    fn apply(&mut self, record: &Record<'_>) -> Result<(), MemoryError>;

    /// Fails unless all of `span` is mapped.
    fn check(&mut self, span: Span) -> Result<(), MemoryError>;

    /// Writes for a packet.
    fn write(&mut self, event: EventId, to: Address, bytes: &[u8]) -> Result<(), MemoryError>;

    /// Runs the draws or the dispatch of a packet, or stores the counters of those so far. A backend without a device does nothing.
    fn run_programs(&mut self, _: &EventPacket, _: &mut Walker, _: &mut Executed) -> Result<(), Refusal> {
        Ok(())
    }

    /// Whether it holds so much guest memory that whole pages should stay in the capture's store.
    fn holds_plenty(&self) -> bool {
        false
    }

    /// The most bytes of guest memory that it may hold, if it now holds more.
    fn exceeded_limit(&self) -> Option<u64> {
        None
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
    /// The packet's own refusal. Those of its draws are in their reports.
    pub refusal: Option<Refusal>,
    /// The notes of its packets. Those of its draws are in their reports.
    pub notes: Vec<String>,
    pub skipped: bool,
    /// What a copy, fill or write changed.
    pub written: Option<Span>,
}

impl Executed {
    fn new_report(&mut self) -> &mut EventReport {
        // Nearly every event has one.
        self.reports.reserve_exact(usize::from(self.reports.is_empty()));
        self.reports.push_mut(EventReport::default())
    }

    pub(super) fn skipped() -> Self {
        Self { skipped: true, ..Self::default() }
    }
}

#[derive(Clone, Default)]
pub struct Executor {
    pub walker: Walker,
    /// What registers records have set.
    presets: Arc<BTreeMap<Register, u32>>,
    fresh_submissions: bool,
    /// The dialect that the user chose, which a producer record does not change.
    chosen_dialect: Option<Dialect>,
}

impl Executor {
    pub fn new(chosen_dialect: Option<Dialect>) -> Self {
        let mut executor = Self { chosen_dialect, ..Self::default() };
        executor.walker.console.dialect = chosen_dialect;
        executor
    }

    pub fn chip(&self) -> GuestChip {
        self.walker.console.device
    }

    pub fn registers(&self) -> &Registers {
        &self.walker.state().registers
    }

    /// After a submit record, call [`Self::next_event`] until it gives `None`, and only then hand over another record.
    pub fn apply(&mut self, record: &Record<'_>, backend: &mut impl Backend) -> Result<(), MemoryError> {
        match *record {
            Record::Submit { queue, commands } => {
                if self.fresh_submissions {
                    self.restart(queue);
                }
                self.walker.submit(queue, commands);
            }
            Record::Device(chip) => {
                let before = std::mem::replace(&mut self.walker.console.device, chip);
                if before.is_console() != chip.is_console() {
                    self.restart(Queue::Graphics);
                    self.restart(Queue::Compute);
                }
            }
            Record::Registers(ref values) => {
                for &(register, value) in values {
                    self.walker.preset(Register(register), value);
                    Arc::make_mut(&mut self.presets).insert(Register(register), value);
                }
            }
            Record::Producer(ref name) => {
                let dialect = &mut self.walker.console.dialect;
                *dialect = self.chosen_dialect.or(Dialect::of_producer(name)).or(*dialect);
            }
            Record::FreshSubmissions => self.fresh_submissions = true,
            _ => {}
        }
        backend.apply(record)
    }

    /// Runs the submission's packets up to its next event, which is not executed. `passing` sees each packet's address.
    pub fn next_event(&mut self, backend: &mut impl Backend, passing: impl FnMut(Address)) -> Option<EventPacket> {
        let mut step = self.walker.step(backend, passing)?;
        self.check_chip(&mut step);
        Some(step)
    }

    /// Executes the event that [`Self::next_event`] has just given.
    pub fn execute(&mut self, step: &EventPacket, backend: &mut impl Backend) -> Executed {
        let mut executed = Executed { notes: step.notes.clone(), ..Executed::default() };
        executed.refusal = self.run_action(step, backend, &mut executed).err();
        executed
    }

    fn run_action<B: Backend>(
        &mut self,
        step: &EventPacket,
        backend: &mut B,
        executed: &mut Executed,
    ) -> Result<(), Refusal> {
        let mut write = |backend: &mut B, to, bytes: &[u8]| {
            backend.write(step.event, to, bytes).map(|()| executed.written = Some(Span::new(to, bytes.len() as u64)))
        };
        match step.action {
            Action::Draw(_) | Action::IndirectDraws(_) | Action::Dispatch(_) | Action::StoreCounters { .. } => {
                backend.run_programs(step, &mut self.walker, executed)?;
            }
            Action::Write { to, ref bytes } => write(backend, to, bytes)?,
            Action::Fill { span, word } if span.bytes <= B::MAX_TRANSFER_BYTES => {
                backend.check(span)?;
                let bytes = word.to_le_bytes().repeat(span.bytes.div_ceil(4) as usize);
                write(backend, span.start, &bytes[..span.bytes as usize])?;
            }
            Action::Copy { to, from } if from.bytes <= B::MAX_TRANSFER_BYTES => {
                backend.check(from)?;
                let mut bytes = vec![0; from.bytes as usize];
                backend.read(from.start, &mut bytes)?;
                write(backend, to, &bytes)?;
            }
            Action::Skip(reason) => {
                executed.skipped = true;
                executed.notes.push(reason.to_owned());
            }
            Action::Fill { .. } | Action::Copy { .. } | Action::Flip => {}
            Action::Refuse(ref refusal) => return Err(refusal.clone()),
        }
        Ok(())
    }

    /// Other chips give their packets, registers and instructions other meanings, so nothing of theirs is run.
    fn check_chip(&self, step: &mut EventPacket) {
        let device = self.chip();
        if !device.is_supported() {
            step.action = Action::Refuse(Refusal::new(
                RefusalKind::UnsupportedState,
                format!("the capture is of a gfx{}, which is neither RDNA2 nor the PlayStation 5's chip", device.chip),
                "If the device record is wrong, have the writer state 1013 for a PlayStation 5, or 1030 to 1039.",
            ));
        } else if device.chip == 0 && step.event == EventId(0) {
            step.notes.push("the device record names no chip, so the capture is replayed as RDNA2".into());
        }
    }

    fn restart(&mut self, queue: Queue) {
        let mut registers = Registers::starting(self.chip());
        self.presets.iter().for_each(|(&register, &value)| registers.set(register, value));
        self.walker.restart(queue, registers);
    }
}

impl CommandMemory for Renderer {
    fn read(&mut self, address: Address, into: &mut [u8]) -> Result<(), MemoryError> {
        self.map_gds_for(address);
        Self::read(self, address, into)
    }
}

impl Backend for Renderer {
    fn apply(&mut self, record: &Record<'_>) -> Result<(), MemoryError> {
        match *record {
            // The capture's loader has already checked that mappings do not overlap.
            Record::Map(span) => _ = self.map(span),
            Record::Unmap(start) => self.unmap(start),
            Record::Write { address, payload } => Self::write(self, Writer::Cpu, address, payload)?,
            Record::Device(chip) => self.set_chip(chip),
            _ => {}
        }
        Ok(())
    }

    fn check(&mut self, span: Span) -> Result<(), MemoryError> {
        self.map_gds_for(span.start);
        self.memory().check(span)
    }

    fn write(&mut self, event: EventId, to: Address, bytes: &[u8]) -> Result<(), MemoryError> {
        self.map_gds_for(to);
        Self::write(self, Writer::Event(event), to, Payload::Bytes(bytes))
    }

    fn run_programs(
        &mut self,
        step: &EventPacket,
        walker: &mut Walker,
        executed: &mut Executed,
    ) -> Result<(), Refusal> {
        self.count_statistics(!walker.state().statistics_stopped);
        let mut draw = |this: &mut Self, walker: &mut Walker, call: &DrawCall| {
            let report = executed.new_report();
            this.draw(step.event, &walker.state().registers, call, report);
            report.geometry.iter().for_each(|counts| walker.add_streamed(counts.streamed_words));
        };
        match &step.action {
            Action::Draw(call) => draw(self, walker, call),
            Action::Dispatch(call) => self.dispatch(step.event, &walker.state().registers, call, executed.new_report()),
            Action::IndirectDraws(draws) => {
                for index in 0..draws.count {
                    let call = walker.indirect_draw(draws, index, self)?;
                    if call.count > 0 && call.instances > 0 {
                        draw(self, walker, &call);
                    }
                }
            }
            &Action::StoreCounters { to, counter } => {
                let (written, note) = self.store_counter(step.event, to, counter)?;
                executed.written = Some(written);
                executed.notes.extend(note.map(String::from));
            }
            _ => {}
        }
        Ok(())
    }

    fn holds_plenty(&self) -> bool {
        self.memory().held_bytes() > limits::PLENTY_HELD_BYTES
    }

    fn exceeded_limit(&self) -> Option<u64> {
        Some(limits::HELD_BYTES).filter(|&limit| self.memory().held_bytes() > limit)
    }
}
