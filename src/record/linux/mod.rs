//! The recorder's side of the stand-in: launches the program and serves its requests on a thread.

mod diagnosis;
mod launch;
mod memory;
#[path = "../preload/protocol.rs"]
mod protocol;
mod recorder;
mod skip;
mod survey;
mod system;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::RecvTimeoutError;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Context;
pub use diagnosis::drivers;
use parking_lot::Mutex;
pub use system::catch_interrupts;

use self::launch::ChildProcess;
use self::protocol::{Request, UnsupportedRequest};
use self::recorder::Recorder;
use super::{OpenOutput, Options, RecordProgress};

/// How often a quiet program's recorder looks whether it should stop.
const POLL: Duration = Duration::from_millis(50);
/// How long a program may go without its first submission before the user hears of it. One that has also run into a
/// problem is then stopped: it is drawing somewhere else.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
struct RecordingShared {
    progress: Mutex<RecordProgress>,
    stop: AtomicBool,
}

/// A program being recorded.
pub struct Recording {
    shared: Arc<RecordingShared>,
    server: JoinHandle<anyhow::Result<()>>,
}

impl Recording {
    pub fn start(options: Options, open_output: OpenOutput) -> anyhow::Result<Self> {
        let memory = memory::SharedMemory::new().context("cannot create the stand-in GPU's memory")?;
        let program = ChildProcess::launch(&options, memory.file())?;
        let shared = Arc::<RecordingShared>::default();
        let recorder = Recorder::new(memory, &options, open_output);
        let server = Server { options, program, recorder, shared: shared.clone(), problems: BTreeSet::new() };
        Ok(Self { shared, server: thread::Builder::new().name("recorder".into()).spawn(|| server.run())? })
    }

    pub fn progress(&self) -> RecordProgress {
        self.shared.progress.lock().clone()
    }

    pub fn has_ended(&self) -> bool {
        self.server.is_finished()
    }

    /// Ends the program if it still runs, and closes the capture after its last whole submission.
    pub fn finish(self) -> anyhow::Result<RecordProgress> {
        self.shared.stop.store(true, Ordering::Relaxed);
        self.server.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok(self.shared.progress.lock().clone())
    }
}

struct Server {
    options: Options,
    program: ChildProcess,
    recorder: Recorder,
    shared: Arc<RecordingShared>,
    problems: BTreeSet<UnsupportedRequest>,
}

impl Server {
    fn run(mut self) -> anyhow::Result<()> {
        let served = self.serve();
        let status = self.program.end();
        let finished = self.recorder.finish(&mut self.shared.progress.lock());
        served?;
        finished.context("cannot write the capture")?;
        diagnosis::conclude(&self.options, &self.problems, status, &mut self.shared.progress.lock())
    }

    fn serve(&mut self) -> anyhow::Result<()> {
        let mut deadline = Some(Instant::now() + PATIENCE);
        while !self.shared.stop.load(Ordering::Relaxed) && !self.recorder.is_complete() {
            match self.program.next_request(POLL) {
                Ok(request) => self.answer(request?)?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            if !self.recorder.has_submitted() {
                let is_prevented = self.problems.iter().copied().any(diagnosis::prevents_drawing);
                if deadline.take_if(|deadline| Instant::now() > *deadline).is_some() && !is_prevented {
                    self.warn(diagnosis::still_waiting(&self.options));
                }
                if deadline.is_none() && is_prevented {
                    break;
                }
            }
        }
        Ok(())
    }

    fn answer(&mut self, request: Request) -> anyhow::Result<()> {
        if let Request::Report(problem) = request
            && self.problems.insert(problem)
            && !diagnosis::prevents_drawing(problem)
        {
            self.warn(diagnosis::explain(problem).to_owned());
        }
        self.recorder.handle(request).context("cannot write the capture")?;
        if matches!(request, Request::Begin | Request::Submit | Request::Frame) && !self.recorder.is_complete() {
            self.recorder.report(&mut self.shared.progress.lock());
            self.program.reply()?;
        }
        Ok(())
    }

    fn warn(&self, warning: String) {
        self.shared.progress.lock().warnings.push(warning);
    }
}
