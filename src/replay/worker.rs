//! The engine's threads: one outlines the capture, the other draws and answers questions.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::engine::{Activity, EngineShared, QueuedQuery, Requests};
use super::{Position, Progress, ReplayError, Replayer, Settings, outliner};
use crate::capture::FrameId;
use crate::gpu::{Device, DeviceError};

/// Each wake repaints the window, which on a software adapter takes time from the replay.
const WAKE_INTERVAL: Duration = Duration::from_millis(150);
/// Going back to the first pass loses the user's place, so it waits until questions have stopped coming.
const QUIET_TIME: Duration = Duration::from_millis(400);
/// How far a live program may get ahead of the replay.
const LEAD_FRAMES: u32 = 4;

type OpenDevice = Box<dyn Fn() -> Result<Device, DeviceError> + Send>;

pub fn spawn(link: &Arc<EngineShared>, open_device: OpenDevice) -> JoinHandle<()> {
    let outlining = link.clone();
    std::thread::spawn(move || outliner(&outlining));
    let worker = Worker { link: link.clone(), open_device, replayer: None, last_answer: Instant::now() };
    let builder = std::thread::Builder::new().name("replay".into()).stack_size(super::STACK_BYTES);
    builder.spawn(move || worker.serve()).expect("the system has room for a thread")
}

fn outliner(link: &EngineShared) {
    let (mut woken, mut shown) = (Instant::now(), 0);
    outliner::outline(&link.capture, &link.journal, || {
        let events = link.journal.read().outline.event_count();
        if events != shown && woken.elapsed() >= WAKE_INTERVAL {
            (woken, shown) = (Instant::now(), events);
            (link.wake)();
        }
        !link.requests.lock().closed
    });
    (link.wake)();
}

/// The end of the last drawn frame if the replay stands there, and otherwise of the frame at the frontier.
pub fn latest_frame_end(replayer: &Replayer) -> Position {
    let (drawn, loaded) = (replayer.journal().frame_times().len() as u32, loaded_frames(replayer));
    match replayer.position() {
        Some(here @ Position::FrameEnd(frame)) if frame.next().0 == drawn => here,
        Some(Position::End) => Position::End,
        _ => Position::FrameEnd(FrameId(drawn.min(loaded.saturating_sub(1)))),
    }
}

/// The frames whose ends are known to be loaded. The loader counts frame records, and only the outline sees flips.
fn loaded_frames(replayer: &Replayer) -> u32 {
    replayer.capture().status().frames.max(replayer.journal().outline.ended_frames())
}

enum WorkerTask {
    Apply(Settings),
    Answer(QueuedQuery),
    FirstPass(Position),
}

struct Worker {
    link: Arc<EngineShared>,
    open_device: OpenDevice,
    replayer: Option<Replayer>,
    last_answer: Instant,
}

impl Worker {
    fn serve(mut self) {
        while let Some(task) = self.next_task() {
            let result = catch_unwind(AssertUnwindSafe(|| self.perform(task))).unwrap_or_else(|panic| {
                let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
                Err(ReplayError::Crashed(text.unwrap_or("no message").to_owned()))
            });
            let mut requests = self.link.requests.lock();
            requests.current = None;
            let superseded = requests.new_settings.is_some();
            requests.status.complete |=
                !superseded && self.replayer.as_ref().and_then(Replayer::position) == Some(Position::End);
            if let Err(error @ (ReplayError::Device(_) | ReplayError::Crashed(_))) = result {
                (requests.status.error, self.replayer) = (Some(error), None);
            }
            drop(requests);
            (self.link.wake)();
        }
    }

    /// Blocks until there is something to do, or the engine is dropped.
    fn next_task(&mut self) -> Option<WorkerTask> {
        loop {
            let goal = self.first_pass_goal();
            let mut requests = self.link.requests.lock();
            if requests.closed {
                return None;
            }
            if let Some(settings) = requests.new_settings.take() {
                return Some(WorkerTask::Apply(settings));
            }
            requests.questions.retain(|question| !question.withdrawn.load(Ordering::Relaxed));
            if let Some(question) = requests.questions.pop_front() {
                (requests.current, requests.status.activity) = (Some(question.withdrawn.clone()), Activity::Answering);
                return Some(WorkerTask::Answer(question));
            }
            let drawing = !requests.status.paused && !requests.status.complete && self.replayer.is_some();
            if let Some(goal) = goal.filter(|_| drawing) {
                requests.status.activity = Activity::FirstPass;
                return Some(WorkerTask::FirstPass(goal));
            }
            if std::mem::replace(&mut requests.status.activity, Activity::Idle) != Activity::Idle {
                drop(requests);
                (self.link.wake)();
            } else if drawing {
                self.link.changed.wait_for(&mut requests, Duration::from_millis(4));
            } else {
                self.link.capture.hold_at_frames(None);
                self.link.changed.wait(&mut requests);
            }
        }
    }

    /// While a capture is loading, only whole frames are drawn, so that the newest picture is a finished one.
    fn first_pass_goal(&self) -> Option<Position> {
        let replayer = self.replayer.as_ref()?;
        let (load, drawn) = (self.link.capture.status(), replayer.journal().frame_times().len() as u32);
        pace(&self.link, drawn);
        if !replayer.is_at_frontier() && self.last_answer.elapsed() < QUIET_TIME {
            None
        } else if load.is_loading() {
            let loaded = loaded_frames(replayer);
            (loaded > drawn).then(|| Position::FrameEnd(FrameId(loaded - 1)))
        } else {
            Some(Position::End)
        }
    }

    fn perform(&mut self, task: WorkerTask) -> Result<(), ReplayError> {
        match (task, &mut self.replayer) {
            (WorkerTask::Apply(settings), Some(replayer)) => replayer.set_settings(settings),
            (WorkerTask::Apply(settings), None) => self.replayer = Some(self.open(settings)?),
            (WorkerTask::Answer(question), Some(replayer)) => {
                let result = (question.work)(Ok(replayer));
                self.last_answer = Instant::now();
                result?;
            }
            (WorkerTask::Answer(question), None) => {
                let error = self.link.requests.lock().status.error.clone();
                (question.work)(Err(error.unwrap_or(ReplayError::Cancelled)))?;
            }
            (WorkerTask::FirstPass(goal), Some(replayer)) => match replayer.seek(goal) {
                Err(ReplayError::Capture(error)) => {
                    let status = &mut self.link.requests.lock().status;
                    (status.error, status.paused) = (Some(error.into()), true);
                }
                other => other?,
            },
            (WorkerTask::FirstPass(_), None) => {}
        }
        Ok(())
    }

    fn open(&self, settings: Settings) -> Result<Replayer, ReplayError> {
        let link = self.link.clone();
        let device = (self.open_device)()?;
        link.requests.lock().status.adapter = Some(device.name());
        if link.journal.read().drawn_events() > 0 {
            link.journal.write().forget_drawing();
        }
        let mut replayer = Replayer::with_journal(link.capture.clone(), device, settings, link.journal.clone());
        let (mut woken, mut frames) = (Instant::now(), 0);
        replayer.watch(move |progress: Progress| {
            if woken.elapsed() >= WAKE_INTERVAL {
                woken = Instant::now();
                (link.wake)();
            }
            if progress.frames > std::mem::replace(&mut frames, progress.frames) {
                let drawn = link.journal.read().frame_times().len() as u32;
                pace(&link, drawn);
            }
            let mut requests = link.requests.lock();
            requests.status.progress = progress;
            may_go_on(&requests)
        });
        Ok(replayer)
    }
}

fn may_go_on(requests: &Requests) -> bool {
    match &requests.current {
        _ if requests.closed || requests.new_settings.is_some() => false,
        Some(withdrawn) => !withdrawn.load(Ordering::Relaxed),
        None => requests.questions.is_empty() && !requests.status.paused,
    }
}

/// Holds a live program back, by leaving its pipe unread, while the replay is the slower side.
fn pace(link: &EngineShared, drawn_frames: u32) {
    if link.capture.is_stream() {
        let paused = link.requests.lock().status.paused;
        link.capture.hold_at_frames((!paused).then_some(drawn_frames + LEAD_FRAMES));
    }
}
