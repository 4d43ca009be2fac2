//! Turns the program's requests into a capture's records. Nothing is written until a submission or a frame is whole.

use std::io;
use std::mem::take;

use super::memory::SharedMemory;
use super::protocol::{GB_ADDR_CONFIG, Request};
use super::skip::Skipper;
use super::survey::Survey;
use crate::capture::{Address, Queue, Span};
use crate::pm4::Register;
use crate::record::{CaptureOutput, OpenOutput, Options, RecordProgress};
use crate::replay::executor::Executor;

/// Van Gogh, which the stand-in claims to be.
const CHIP: u32 = 1033;

#[derive(Debug, PartialEq)]
pub enum PendingRecord {
    Map(Span),
    Unmap(Address),
    Write(Address, Vec<u32>),
    Registers(Vec<(Register, u32)>),
    Submit(DriverSubmission),
    Frame,
}

/// The command buffers that the driver handed over together.
#[derive(Debug, PartialEq)]
pub struct DriverSubmission {
    pub queue: Queue,
    pub buffers: Vec<Span>,
    pub survey: Survey,
}

pub struct Recorder {
    memory: SharedMemory,
    executor: Executor,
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
    pub fn new(memory: SharedMemory, options: &Options, open_output: OpenOutput) -> Self {
        Self {
            memory,
            executor: Executor::default(),
            skipper: Skipper::new(options.skip),
            entries: Vec::new(),
            buffers: Vec::new(),
            open_output: Some(open_output),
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

    pub fn handle(&mut self, request: Request) -> io::Result<()> {
        match request {
            Request::Begin => {
                self.buffers.clear();
                self.entries.extend(self.memory.reset()?.into_iter().map(PendingRecord::Unmap));
            }
            Request::Map { address, offset, size } => {
                let span = Span::new(address.into(), size);
                self.memory.map(span, offset);
                self.entries.push(PendingRecord::Map(span));
            }
            Request::Unmap { address } => {
                self.entries.extend(self.memory.unmap(address.into()).then_some(PendingRecord::Unmap(address.into())));
            }
            Request::Release { offset, size } => self.memory.release(offset, size)?,
            Request::Check { address } => {
                self.memory
                    .changes(address.into(), |at, words| self.entries.push(PendingRecord::Write(at, words.to_vec())))?;
            }
            Request::Run { compute, address, size } => {
                let queue = if compute { Queue::Compute } else { Queue::Graphics };
                self.buffers.push((queue, Span::new(address.into(), size)));
            }
            Request::Submit => self.submit()?,
            Request::Frame => {
                self.frames += 1;
                self.entries.push(PendingRecord::Frame);
                self.commit()?;
            }
            Request::Report(_) => {}
        }
        Ok(())
    }

    fn submit(&mut self) -> io::Result<()> {
        for group in take(&mut self.buffers).chunk_by(|(one, _), (other, _)| one == other) {
            let buffers: Vec<Span> = group.iter().map(|&(_, buffer)| buffer).collect();
            let queue = group[0].0;
            let survey = Survey::run(&mut self.executor, queue, &buffers, &mut self.memory)?;
            self.entries.push(PendingRecord::Submit(DriverSubmission { queue, buffers, survey }));
            self.submissions += 1;
        }
        self.commit()
    }

    fn commit(&mut self) -> io::Result<()> {
        if !self.has_submitted() {
            return Ok(());
        }
        let entries = self.skipper.filter(take(&mut self.entries));
        self.write(entries)
    }

    fn write(&mut self, entries: Vec<PendingRecord>) -> io::Result<()> {
        if let Some(open) = self.open_output.take() {
            let output = self.output.insert(open()?);
            output.producer(&self.producer)?;
            output.device(CHIP, GB_ADDR_CONFIG)?;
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
                PendingRecord::Frame => output.end_frame(None)?,
            }
        }
        output.flush()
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
