//! The window's handle on a replay. No call here waits for the replay thread.
//!
//! The engine draws the whole capture once, to fill the journal. Queries interrupt that first pass.

use std::collections::VecDeque;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use parking_lot::{Condvar, Mutex, RwLock, RwLockReadGuard};

use super::job::{Cancellation, Job, catch_panic};
use super::query::Query;
use super::{Journal, Progress, ReplayError, Replayer, Settings, worker};
use crate::capture::{Capture, LoadStatus};
use crate::gpu::{CompiledProgram, Compiles, Device, DeviceError};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Activity {
    #[default]
    OpeningDevice,
    /// Working on a query.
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
    /// The program whose compile the replay is waiting for.
    pub compiling: Option<CompiledProgram>,
    pub load: LoadStatus,
    /// The first pass was paused by [`Engine::set_paused`] or [`Engine::cancel`].
    pub paused: bool,
    /// Every readable event has been drawn.
    pub complete: bool,
    /// Nothing more can be drawn until the settings are set again. The journal stays readable.
    pub error: Option<ReplayError>,
}

/// Sends the result to its job, and returns any error to the worker as well.
type QueryFn = Box<dyn FnOnce(Result<&mut Replayer, ReplayError>) -> Result<(), ReplayError> + Send>;

pub(super) struct QueuedQuery {
    pub work: QueryFn,
    pub cancellation: Cancellation,
}

#[derive(Default)]
pub(super) struct Requests {
    pub queries: VecDeque<QueuedQuery>,
    /// Cancels the query that is being answered.
    pub current: Option<Cancellation>,
    pub new_settings: Option<Settings>,
    pub status: EngineStatus,
    /// The user looks at something other than the newest frame.
    pub has_left_newest: bool,
    pub closed: bool,
}

/// What the handle and the threads share.
pub(super) struct EngineShared {
    pub capture: Capture,
    pub journal: Arc<RwLock<Journal>>,
    pub requests: Mutex<Requests>,
    pub changed: Condvar,
    pub wake: Arc<dyn Fn() + Send + Sync>,
    pub compiles: Compiles,
}

pub struct Engine {
    shared: Arc<EngineShared>,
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
        let wake = Arc::new(wake);
        let shared = Arc::new(EngineShared {
            capture,
            journal: Arc::default(),
            requests,
            changed: Condvar::new(),
            compiles: Compiles::new(wake.clone()),
            wake,
        });
        let worker = Some(worker::spawn(&shared, Box::new(open_device)));
        Self { shared, settings, worker }
    }

    pub fn capture(&self) -> &Capture {
        &self.shared.capture
    }

    /// The replay waits while a guard is held, so hold one for a frame at most, and never across [`Job::wait`].
    pub fn journal(&self) -> RwLockReadGuard<'_, Journal> {
        self.shared.journal.read_recursive()
    }

    pub fn status(&self) -> EngineStatus {
        let unreadable = self.journal().check().err();
        let requests = self.shared.requests.lock();
        let mut status = EngineStatus { load: self.shared.capture.status(), ..requests.status.clone() };
        (status.error, status.compiling) = (status.error.or(unreadable), self.shared.compiles.noticeable());
        if status.activity == Activity::Idle && !requests.queries.is_empty() {
            status.activity = Activity::Answering;
        }
        status
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Draws again what the change affects; the journal's generation changes when that starts. Queries are cancelled.
    pub fn set_settings(&mut self, settings: Settings) {
        self.settings = settings.clone();
        self.change(|requests| {
            requests.cancel_queries();
            requests.new_settings = Some(settings);
            (requests.status.complete, requests.status.paused, requests.status.error) = (false, false, None);
        });
    }

    /// Pauses or resumes the first pass. While it is paused, a live program runs freely and its frames go to disk.
    pub fn set_paused(&self, paused: bool) {
        self.change(|requests| requests.status.paused = paused);
    }

    /// A live program is held back for the replay's sake only while the user follows it.
    pub fn set_following(&self, is_following: bool) {
        let mut requests = self.shared.requests.lock();
        if !std::mem::replace(&mut requests.has_left_newest, !is_following) && !is_following {
            self.shared.capture.hold_at_frames(None);
        }
    }

    /// Cancels every open query, and pauses the first pass. A program that is being compiled is refused from now on.
    pub fn cancel(&self) {
        self.change(|requests| {
            requests.cancel_queries();
            requests.status.paused = true;
        });
        self.shared.compiles.cancel();
    }

    pub fn ask<Q: Query>(&self, query: Q) -> Job<Q::Answer> {
        self.ask_then(query, |answer| answer)
    }

    /// `finish` turns the answer into what will be shown. It runs on the replay thread, so it may be slow.
    pub fn ask_then<Q: Query, T: Send + 'static>(
        &self,
        query: Q,
        finish: impl FnOnce(Q::Answer) -> T + Send + 'static,
    ) -> Job<T> {
        self.run(move |replayer| replayer.ask(query).map(finish))
    }

    /// Runs `work` on the replay thread, wherever the replay happens to stand.
    pub(super) fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Replayer) -> Result<T, ReplayError> + Send + 'static,
    ) -> Job<T> {
        let ((sender, result), cancellation) = (mpsc::channel(), Cancellation::default());
        let work: QueryFn = Box::new(move |replayer| {
            let result = catch_panic(|| replayer.and_then(work));
            let error = result.as_ref().err().cloned();
            // The job may have been dropped.
            _ = sender.send(result);
            error.map_or(Ok(()), Err)
        });
        self.change(|requests| requests.queries.push_back(QueuedQuery { work, cancellation: cancellation.clone() }));
        Job { result, cancellation }
    }

    fn change(&self, change: impl FnOnce(&mut Requests)) {
        change(&mut self.shared.requests.lock());
        self.shared.changed.notify_all();
    }
}

impl Requests {
    fn cancel_queries(&mut self) {
        self.queries.clear();
        self.current.iter().for_each(Cancellation::cancel);
    }
}

impl Drop for Engine {
    /// Drivers crash if the process exits while they draw, so this gives the thread a moment to stop.
    fn drop(&mut self) {
        const PATIENCE: std::time::Duration = std::time::Duration::from_secs(2);
        self.shared.capture.hold_at_frames(None);
        self.change(|requests| {
            requests.cancel_queries();
            requests.closed = true;
        });
        let asked = std::time::Instant::now();
        while self.worker.as_ref().is_some_and(|worker| !worker.is_finished()) && asked.elapsed() < PATIENCE {
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
    }
}
