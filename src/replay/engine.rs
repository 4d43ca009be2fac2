//! The window's handle on a replay. No call here waits for the replay thread.
//!
//! Left alone, the engine draws the whole capture once, to fill the journal. Questions come before that.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use parking_lot::{Condvar, Mutex, RwLock, RwLockReadGuard};

use super::{Condition, Journal, Position, Progress, ReplayError, Replayer, Settings, worker};
use crate::capture::{Capture, EventId, LoadStatus};
use crate::gpu::{Device, DeviceError};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Activity {
    #[default]
    OpeningDevice,
    /// Working on a question.
    Answering,
    /// Drawing events for the first time.
    FirstPass,
    Idle,
}

#[derive(Clone, Debug, Default)]
pub struct EngineStatus {
    pub adapter: Option<String>,
    pub activity: Activity,
    /// Where the replay thread is now.
    pub progress: Progress,
    pub load: LoadStatus,
    /// The first pass is held, by [`Engine::set_paused`] or [`Engine::cancel`].
    pub paused: bool,
    /// Every readable event has been drawn.
    pub complete: bool,
    /// Nothing more can be drawn until the settings are set again. The journal stays readable.
    pub error: Option<ReplayError>,
}

/// An answer that is on its way. Dropping it withdraws the question.
pub struct Pending<T> {
    answer: mpsc::Receiver<Result<T, ReplayError>>,
    withdrawn: Arc<AtomicBool>,
}

impl<T> Pending<T> {
    /// The answer, once. Drop the `Pending` after that.
    pub fn poll(&self) -> Option<Result<T, ReplayError>> {
        match self.answer.try_recv() {
            Ok(answer) => Some(answer),
            Err(mpsc::TryRecvError::Empty) => None,
            Err(mpsc::TryRecvError::Disconnected) => Some(Err(ReplayError::Cancelled)),
        }
    }

    pub fn wait(self) -> Result<T, ReplayError> {
        self.answer.recv().unwrap_or(Err(ReplayError::Cancelled))
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        self.withdrawn.store(true, Ordering::Relaxed);
    }
}

/// Answers its asker, and passes on any error.
type QueryFn = Box<dyn FnOnce(Result<&mut Replayer, ReplayError>) -> Result<(), ReplayError> + Send>;

pub(super) struct QueuedQuery {
    pub work: QueryFn,
    pub withdrawn: Arc<AtomicBool>,
}

#[derive(Default)]
pub(super) struct Requests {
    pub questions: VecDeque<QueuedQuery>,
    /// The flag of the question being answered.
    pub current: Option<Arc<AtomicBool>>,
    pub new_settings: Option<Settings>,
    pub status: EngineStatus,
    pub closed: bool,
}

/// What the handle and the threads share.
pub(super) struct EngineShared {
    pub capture: Capture,
    pub journal: Arc<RwLock<Journal>>,
    pub requests: Mutex<Requests>,
    pub changed: Condvar,
    pub wake: Box<dyn Fn() + Send + Sync>,
}

pub struct Engine {
    link: Arc<EngineShared>,
    settings: Settings,
    worker: Option<JoinHandle<()>>,
}

impl Engine {
    /// `open_device` runs on the replay thread. `wake` is called, from any thread, when there is something new to show.
    pub fn start(
        capture: Capture,
        settings: Settings,
        open_device: impl Fn() -> Result<Device, DeviceError> + Send + 'static,
        wake: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        let requests = Mutex::new(Requests { new_settings: Some(settings.clone()), ..Requests::default() });
        let link = Arc::new(EngineShared {
            capture,
            journal: Arc::default(),
            requests,
            changed: Condvar::new(),
            wake: Box::new(wake),
        });
        let worker = Some(worker::spawn(&link, Box::new(open_device)));
        Self { link, settings, worker }
    }

    pub fn capture(&self) -> &Capture {
        &self.link.capture
    }

    /// The replay waits while a guard is held, so hold one for a frame at most, and never across [`Pending::wait`].
    pub fn journal(&self) -> RwLockReadGuard<'_, Journal> {
        self.link.journal.read_recursive()
    }

    pub fn status(&self) -> EngineStatus {
        let requests = self.link.requests.lock();
        let mut status = EngineStatus { load: self.link.capture.status(), ..requests.status.clone() };
        if status.activity == Activity::Idle && !requests.questions.is_empty() {
            status.activity = Activity::Answering;
        }
        status
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Recomputes from event 0; the journal's generation changes when that starts. Open questions are cancelled.
    pub fn set_settings(&mut self, settings: Settings) {
        self.settings = settings.clone();
        self.change(|requests| {
            requests.withdraw_all();
            requests.new_settings = Some(settings);
            (requests.status.complete, requests.status.paused, requests.status.error) = (false, false, None);
        });
    }

    /// Holds or resumes the first pass. While it is held, a live program runs freely and its frames go to disk.
    pub fn set_paused(&self, paused: bool) {
        self.change(|requests| requests.status.paused = paused);
    }

    /// Cancels every open question, and holds the first pass.
    pub fn cancel(&self) {
        self.change(|requests| {
            requests.withdraw_all();
            requests.status.paused = true;
        });
    }

    /// Moves to `position` and runs `question` there, on the replay thread.
    pub fn ask<T: Send + 'static>(
        &self,
        position: impl Into<Position>,
        question: impl FnOnce(&mut Replayer) -> T + Send + 'static,
    ) -> Pending<T> {
        let position = position.into();
        self.run(move |replayer| replayer.seek(position).map(|()| question(replayer)))
    }

    /// Runs `question` at the end of the newest drawn frame, without making the first pass go back for it.
    pub fn ask_latest<T: Send + 'static>(
        &self,
        question: impl FnOnce(&mut Replayer) -> T + Send + 'static,
    ) -> Pending<T> {
        self.run(move |replayer| replayer.seek(worker::latest_frame_end(replayer)).map(|()| question(replayer)))
    }

    pub fn run_until(&self, from: EventId, condition: Condition) -> Pending<Option<EventId>> {
        self.run(move |replayer| replayer.run_until(from, condition))
    }

    /// Runs `work` on the replay thread, wherever the replay happens to stand. It may seek.
    pub fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Replayer) -> Result<T, ReplayError> + Send + 'static,
    ) -> Pending<T> {
        let (sender, answer) = mpsc::channel();
        let work: QueryFn = Box::new(move |replayer| {
            let result = replayer.and_then(work);
            let error = result.as_ref().err().cloned();
            // The asker may have gone.
            _ = sender.send(result);
            error.map_or(Ok(()), Err)
        });
        let withdrawn = Arc::new(AtomicBool::new(false));
        self.change(|requests| requests.questions.push_back(QueuedQuery { work, withdrawn: withdrawn.clone() }));
        Pending { answer, withdrawn }
    }

    fn change(&self, change: impl FnOnce(&mut Requests)) {
        change(&mut self.link.requests.lock());
        self.link.changed.notify_all();
    }
}

impl Requests {
    fn withdraw_all(&mut self) {
        self.questions.clear();
        if let Some(current) = &self.current {
            current.store(true, Ordering::Relaxed);
        }
    }
}

impl Drop for Engine {
    /// Drivers crash if the process exits while they draw, so this gives the thread a moment to stop.
    fn drop(&mut self) {
        const PATIENCE: std::time::Duration = std::time::Duration::from_secs(2);
        self.link.capture.hold_at_frames(None);
        self.change(|requests| {
            requests.withdraw_all();
            requests.closed = true;
        });
        let asked = std::time::Instant::now();
        while self.worker.as_ref().is_some_and(|worker| !worker.is_finished()) && asked.elapsed() < PATIENCE {
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
    }
}
