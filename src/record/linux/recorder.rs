//! Turns the program's requests into records, which go to a capture, to a device, or to both. Nothing is written until a
//! submission or a frame is whole.

use std::io;
use std::mem::take;

use anyhow::Context;

use super::gpu::Gpu;
use super::memory::SharedMemory;
use super::protocol::{GB_ADDR_CONFIG, Request};
use super::skip::Skipper;
use super::survey::Survey;
use crate::capture::{Address, EventId, GuestChip, MemoryError, Payload, Queue, Record, Span};
use crate::pm4::Register;
use crate::record::{CaptureOutput, Destinations, Hold, OpenOutput, Options, RecordProgress, Remarks};
use crate::replay::executor::{Backend, Executor};
use crate::replay::{Executed, catch_panic};

/// Van Gogh, which the stand-in claims to be.
const CHIP: GuestChip = GuestChip { chip: 1033, address_config: GB_ADDR_CONFIG };

#[derive(Debug, PartialEq)]
pub enum PendingRecord {
    Map(Span),
    Unmap(Address),
    Write(Address, Vec<u32>),
    Registers(Vec<(Register, u32)>),
    Submit(DriverSubmission),
    Frame(Option<Address>),
}

/// The command buffers that the driver handed over together.
#[derive(Debug, PartialEq)]
pub struct DriverSubmission {
    pub queue: Queue,
    pub buffers: Vec<Span>,
    pub survey: Survey,
}

impl DriverSubmission {
    /// Executes it and fills in its survey. `ran` sees what each event did.
    fn run(
        &mut self,
        executor: &mut Executor,
        backend: &mut impl Backend,
        mut ran: impl FnMut(EventId, &Executed),
    ) -> Result<(), MemoryError> {
        for &commands in &self.buffers {
            executor.apply(&Record::Submit { queue: self.queue, commands }, backend)?;
            while let Some(step) = executor.next_event(backend, |_| ()) {
                let executed = executor.execute(&step, backend);
                ran(step.event, &executed);
                self.survey.add(step, executed.written.is_some(), executor.registers(), backend)?;
            }
        }
        Ok(())
    }
}

pub struct Recorder {
    memory: SharedMemory,
    executor: Executor,
    gpu: Option<Gpu>,
    hold: Hold,
    skipper: Skipper,
    /// Everything since the last submission or frame.
    entries: Vec<PendingRecord>,
    buffers: Vec<(Queue, Span)>,
    open_output: Option<OpenOutput>,
    output: Option<CaptureOutput>,
    producer: String,
    skip: u32,
    frames_wanted: Option<u32>,
    /// The program's frames, skipped ones too.
    frames: u32,
    submissions: u64,
    written_bytes: u64,
}

impl Recorder {
    pub fn new(memory: SharedMemory, options: &Options, Destinations { capture, mut renderer }: Destinations) -> Self {
        renderer.iter_mut().for_each(|renderer| renderer.set_chip(CHIP));
        let mut executor = Executor::default();
        executor.walker.console.device = CHIP;
        Self {
            memory,
            executor,
            gpu: renderer.map(Gpu::new),
            hold: options.hold.clone(),
            skipper: Skipper::new(options.skip),
            entries: Vec::new(),
            buffers: Vec::new(),
            open_output: capture,
            output: None,
            producer: format!("wavelens {} recording {}", env!("CARGO_PKG_VERSION"), options.program.display()),
            skip: options.skip,
            frames_wanted: options.frames,
            frames: 0,
            submissions: 0,
            written_bytes: 0,
        }
    }

    pub fn has_submitted(&self) -> bool {
        self.submissions > 0
    }

    pub fn is_complete(&self) -> bool {
        self.frames_wanted.is_some_and(|wanted| self.frames.saturating_sub(self.skip) >= wanted)
    }

    pub fn report(&self, progress: &mut RecordProgress) {
        progress.skipped_frames = self.frames.min(self.skip);
        progress.frames = self.frames.saturating_sub(self.skip);
        progress.submissions = self.submissions;
        progress.written_bytes = self.written_bytes;
    }

    pub fn handle(&mut self, request: Request) -> anyhow::Result<()> {
        match request {
            Request::Begin => {
                self.buffers.clear();
                self.memory.reset()?.into_iter().try_for_each(|start| self.add(PendingRecord::Unmap(start)))?;
            }
            Request::Map { address, offset, size } => {
                let span = Span::new(address.into(), size);
                self.memory.map(span, offset);
                self.add(PendingRecord::Map(span))?;
            }
            Request::Unmap { address } => {
                if self.memory.unmap(address.into()) {
                    self.add(PendingRecord::Unmap(address.into()))?;
                }
            }
            Request::Release { offset, size } => self.memory.release(offset, size)?,
            Request::Expose { address } => {
                self.memory.expose(address.into());
                self.fetch(address.into())?;
            }
            Request::Fetch { address } => self.fetch(address.into())?,
            Request::Check { address, size } => {
                let mut writes = Vec::new();
                let found = |at, words: &[u32]| writes.push(PendingRecord::Write(at, words.to_vec()));
                self.memory.changes(Span::new(address.into(), size), found)?;
                writes.into_iter().try_for_each(|write| self.add(write))?;
            }
            Request::Run { compute, address, size } => {
                let queue = if compute { Queue::Compute } else { Queue::Graphics };
                self.buffers.push((queue, Span::new(address.into(), size)));
            }
            Request::Submit => self.submit()?,
            Request::Frame { presented } => self.end_frame((presented != 0).then_some(presented.into()))?,
            Request::Report(_) => {}
        }
        Ok(())
    }

    /// The device gets a change of memory at once, whatever `--skip` makes of it.
    fn add(&mut self, entry: PendingRecord) -> Result<(), MemoryError> {
        if let Some(Gpu { renderer, .. }) = &mut self.gpu {
            match entry {
                PendingRecord::Map(span) => renderer.apply(&Record::Map(span))?,
                PendingRecord::Unmap(start) => renderer.apply(&Record::Unmap(start))?,
                PendingRecord::Write(address, ref words) => {
                    renderer.apply(&Record::Write { address, payload: Payload::Bytes(bytemuck::cast_slice(words)) })?;
                }
                _ => {}
            }
        }
        self.entries.push(entry);
        Ok(())
    }

    fn fetch(&mut self, start: Address) -> anyhow::Result<()> {
        match (&mut self.gpu, self.memory.take_stale(start)) {
            (Some(gpu), Some(stale)) => gpu.fetch(stale, &mut self.memory),
            _ => Ok(()),
        }
    }

    fn submit(&mut self) -> anyhow::Result<()> {
        for group in take(&mut self.buffers).chunk_by(|(one, _), (other, _)| one == other) {
            let buffers = group.iter().map(|&(_, buffer)| buffer).collect();
            let mut submission = DriverSubmission { queue: group[0].0, buffers, survey: Survey::default() };
            // A submission that fails goes into the capture too, which then shows the failure again.
            let executed = catch_panic(|| Ok(self.execute(&mut submission)));
            self.entries.push(PendingRecord::Submit(submission));
            self.submissions += 1;
            if !matches!(executed, Ok(Ok(()))) {
                self.commit()?;
                return executed?;
            }
        }
        self.commit()
    }

    fn execute(&mut self, submission: &mut DriverSubmission) -> anyhow::Result<()> {
        match &mut self.gpu {
            Some(gpu) => {
                let noted = |event, executed: &Executed| gpu.findings.add(event, executed);
                submission.run(&mut self.executor, &mut gpu.renderer, noted)?;
                gpu.write_back(&mut self.memory)?;
            }
            None => submission.run(&mut self.executor, &mut self.memory, |_, _| ())?,
        }
        if self.frames < self.skip {
            submission.survey.registers = self.executor.walker.state().written();
        }
        submission.survey.mark_occlusion_counts(&mut self.memory)?;
        Ok(self.memory.write_error.take().map_or(Ok(()), Err)?)
    }

    fn end_frame(&mut self, presented: Option<Address>) -> anyhow::Result<()> {
        self.frames += 1;
        self.entries.push(PendingRecord::Frame(presented));
        self.commit()?;
        if let Some(gpu) = &mut self.gpu {
            gpu.end_frame()?;
            self.hold.end_frame(&take(&mut gpu.findings.stops), self.skip == 0);
        }
        Ok(())
    }

    fn commit(&mut self) -> anyhow::Result<()> {
        if !self.has_submitted() {
            return Ok(());
        }
        let entries = self.skipper.filter(take(&mut self.entries));
        self.write(entries).context("cannot write the capture")
    }

    fn write(&mut self, entries: Vec<PendingRecord>) -> io::Result<()> {
        if let Some(open) = self.open_output.take() {
            let output = self.output.insert(open()?);
            output.producer(&self.producer)?;
            output.device(CHIP.chip, CHIP.address_config)?;
        }
        let Some(output) = &mut self.output else { return Ok(()) };
        for entry in entries {
            match entry {
                PendingRecord::Map(span) => output.map(span.start, span.bytes)?,
                PendingRecord::Unmap(address) => output.unmap(address)?,
                PendingRecord::Write(address, words) => {
                    self.written_bytes += 4 * words.len() as u64;
                    output.write(address, bytemuck::cast_slice(&words))?;
                }
                PendingRecord::Registers(values) => output
                    .registers(&values.iter().map(|&(register, value)| (register.0, value)).collect::<Vec<_>>())?,
                PendingRecord::Submit(DriverSubmission { queue, buffers, .. }) => {
                    buffers.iter().try_for_each(|buffer| output.submit(queue, buffer.start, buffer.bytes))?;
                }
                PendingRecord::Frame(presented) => output.end_frame(presented)?,
            }
        }
        output.flush()
    }

    /// Waits for the device. Gives all that it refused or noted, and its failure if it has one.
    pub fn take_remarks(&mut self) -> (Remarks, Option<anyhow::Error>) {
        let Some(mut gpu) = self.gpu.take() else { return Default::default() };
        let failure = gpu.finish().err();
        (gpu.findings.remarks, failure)
    }

    /// Closes the capture. What came after the last submission or frame is left out.
    pub fn finish(&mut self, progress: &mut RecordProgress) -> io::Result<()> {
        if self.output.is_some() {
            let held_back = self.skipper.finish();
            self.write(held_back)?;
        }
        self.report(progress);
        self.output.take().map_or(Ok(()), |output| output.finish().map(drop))
    }
}
