//! The recorder's side of the stand-in: launches the program and serves its requests on a thread.

mod diagnosis;
mod gpu;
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
use std::io;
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
use super::{Destinations, HoldState, Options, Outcome, RecordProgress};
use crate::replay::{STACK_BYTES, catch_panic};

/// How often a quiet program's recorder looks whether it should stop.
const POLL: Duration = Duration::from_millis(50);
/// How long a program may go without its first submission before the user hears of it. One that is only recorded, and
/// has also run into a problem, is then stopped: it is drawing somewhere else.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
struct RecordingShared {
    progress: Mutex<RecordProgress>,
    stop: AtomicBool,
}

/// A program on the stand-in GPU.
pub struct Recording {
    shared: Arc<RecordingShared>,
    server: JoinHandle<anyhow::Result<Outcome>>,
}

impl Recording {
    pub fn start(options: Options, destinations: Destinations) -> anyhow::Result<Self> {
        let (is_captured, is_executed) = (destinations.capture.is_some(), destinations.renderer.is_some());
        let memory = memory::SharedMemory::new().context("cannot create the stand-in GPU's memory")?;
        let program = ChildProcess::launch(&options, memory.file(), is_executed)?;
        let shared = Arc::<RecordingShared>::default();
        let server = Server {
            recorder: Recorder::new(memory, &options, destinations),
            options,
            program,
            shared: shared.clone(),
            problems: BTreeSet::new(),
            is_captured,
            is_executed,
            owes_reply: false,
        };
        let spawner = thread::Builder::new().name("recorder".into()).stack_size(STACK_BYTES);
        Ok(Self { shared, server: spawner.spawn(|| server.run())? })
    }

    pub fn progress(&self) -> RecordProgress {
        self.shared.progress.lock().clone()
    }

    pub fn has_ended(&self) -> bool {
        self.server.is_finished()
    }

    /// Ends the program if it still runs, and closes the capture after its last whole submission.
    pub fn finish(self) -> anyhow::Result<Outcome> {
        self.shared.stop.store(true, Ordering::Relaxed);
        self.server.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

struct Server {
    options: Options,
    program: ChildProcess,
    recorder: Recorder,
    shared: Arc<RecordingShared>,
    problems: BTreeSet<UnsupportedRequest>,
    is_captured: bool,
    is_executed: bool,
    /// The program waits for an answer.
    owes_reply: bool,
}

impl Server {
    fn run(mut self) -> anyhow::Result<Outcome> {
        let served = catch_panic(|| Ok(self.serve())).unwrap_or_else(|crash| Err(crash.into()));
        let status = self.program.end();
        self.options.hold.run_until(None);
        let mut progress = self.shared.progress.lock().clone();
        let finished = self.recorder.finish(&mut progress);
        let failure = match served {
            Err(error) if error.is::<io::Error>() || !self.is_executed => return Err(error),
            served => served.err(),
        };
        finished.context("cannot write the capture")?;
        let idle_cause =
            (progress.submissions == 0).then(|| diagnosis::idle_cause(&self.options, &self.problems, status));
        if self.is_captured && idle_cause.is_none() {
            diagnosis::review_capture(&self.options, &self.problems, status, &mut progress);
        }
        let (remarks, late_failure) = self.recorder.take_remarks();
        let failure = failure.or(late_failure).map(|error| error.context("the GPU stopped"));
        Ok(Outcome { progress, status, idle_cause, remarks, failure })
    }

    fn serve(&mut self) -> anyhow::Result<()> {
        let mut deadline = Some(Instant::now() + PATIENCE);
        while !self.shared.stop.load(Ordering::Relaxed) && !self.recorder.is_complete() {
            if self.owes_reply && !matches!(self.options.hold.state(), HoldState::Held(_)) {
                self.owes_reply = false;
                self.program.reply()?;
            }
            match self.program.next_request(POLL) {
                Ok(request) => self.answer(request?)?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            if !self.recorder.has_submitted() {
                let gives_up = !self.is_executed && self.problems.iter().copied().any(diagnosis::prevents_drawing);
                if deadline.take_if(|deadline| Instant::now() > *deadline).is_some() && !gives_up {
                    self.warn(diagnosis::still_waiting(&self.options, &self.problems));
                }
                if deadline.is_none() && gives_up {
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
        self.recorder.handle(request)?;
        if matches!(
            request,
            Request::Begin | Request::Expose { .. } | Request::Fetch { .. } | Request::Submit | Request::Frame { .. }
        ) {
            self.recorder.report(&mut self.shared.progress.lock());
            self.owes_reply = true;
        }
        Ok(())
    }

    fn warn(&self, warning: String) {
        self.shared.progress.lock().warnings.push(warning);
    }
}
