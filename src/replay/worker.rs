//! The engine's threads: one outlines the capture, the other draws and answers queries.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::engine::{Activity, EngineShared, QueuedQuery, Requests};
use super::job::catch_panic;
use super::{Position, Progress, ReplayError, Replayer, Settings, outliner};
use crate::capture::FrameId;
use crate::gpu::{Device, DeviceError};

/// Each wake repaints the window, which on a software adapter takes time from the replay.
const WAKE_INTERVAL: Duration = Duration::from_millis(150);
/// Resuming the first pass moves the replay away from the selected event, so it waits this long after a query.
const QUIET_TIME: Duration = Duration::from_millis(400);
/// How far a live program may get ahead of the replay.
const LEAD_FRAMES: u32 = 4;
/// It never waits for a replay that is further behind, as after a change of limits.
const MAX_AWAITED_FRAMES: u32 = 16;

type OpenDevice = Box<dyn Fn() -> Result<Device, DeviceError> + Send>;

pub fn spawn(shared: &Arc<EngineShared>, open_device: OpenDevice) -> JoinHandle<()> {
    let outlining = shared.clone();
    std::thread::spawn(move || outliner(&outlining));
    let worker = Worker { shared: shared.clone(), open_device, replayer: None, last_answer: Instant::now() };
    let builder = std::thread::Builder::new().name("replay".into()).stack_size(super::STACK_BYTES);
    builder.spawn(move || worker.serve()).expect("the system has room for a thread")
}

fn outliner(shared: &EngineShared) {
    let (mut woken, mut shown) = (Instant::now(), 0);
    outliner::outline(&shared.capture, &shared.journal, || {
        let events = shared.journal.read().outline.event_count();
        if events != shown && woken.elapsed() >= WAKE_INTERVAL {
            (woken, shown) = (Instant::now(), events);
            (shared.wake)();
        }
        !shared.requests.lock().closed
    });
    (shared.wake)();
}

/// The frames whose ends are known to be loaded. The loader counts frame records, and only the outline sees flips.
pub fn loaded_frames(replayer: &Replayer) -> u32 {
    replayer.capture().status().frames.max(replayer.journal().outline.ended_frames())
}

enum WorkerTask {
    Apply(Settings),
    Answer(QueuedQuery),
    FirstPass(Position),
}

struct Worker {
    shared: Arc<EngineShared>,
    open_device: OpenDevice,
    replayer: Option<Replayer>,
    last_answer: Instant,
}

impl Worker {
    fn serve(mut self) {
        while let Some(task) = self.next_task() {
            let result = catch_panic(|| self.perform(task));
            let mut requests = self.shared.requests.lock();
            requests.current = None;
            let superseded = requests.new_settings.is_some();
            requests.status.complete |=
                !superseded && self.replayer.as_ref().and_then(Replayer::position) == Some(Position::End);
            if let Some(stuck) = self.replayer.take_if(|it| it.renderer.device().compiles().is_abandoned()) {
                requests.new_settings.get_or_insert_with(|| stuck.settings().clone());
                requests.status.complete = false;
                // Dropping a device waits for its work.
                std::thread::spawn(move || drop(stuck));
            } else if let Err(error @ (ReplayError::Device(_) | ReplayError::Crashed(_))) = result {
                (requests.status.error, self.replayer) = (Some(error), None);
            }
            drop(requests);
            (self.shared.wake)();
        }
    }

    /// Blocks until there is something to do, or the engine is dropped.
    fn next_task(&mut self) -> Option<WorkerTask> {
        loop {
            let goal = self.first_pass_goal();
            let mut requests = self.shared.requests.lock();
            if requests.closed {
                return None;
            }
            if let Some(settings) = requests.new_settings.take() {
                return Some(WorkerTask::Apply(settings));
            }
            requests.queries.retain(|query| !query.cancellation.is_cancelled());
            if let Some(query) = requests.queries.pop_front() {
                (requests.current, requests.status.activity) = (Some(query.cancellation.clone()), Activity::Answering);
                return Some(WorkerTask::Answer(query));
            }
            let drawing = !requests.status.paused && !requests.status.complete && self.replayer.is_some();
            if let Some(goal) = goal.filter(|_| drawing) {
                requests.status.activity = Activity::FirstPass;
                return Some(WorkerTask::FirstPass(goal));
            }
            if std::mem::replace(&mut requests.status.activity, Activity::Idle) != Activity::Idle {
                drop(requests);
                (self.shared.wake)();
            } else if drawing {
                self.shared.changed.wait_for(&mut requests, Duration::from_millis(4));
            } else {
                self.shared.capture.hold_at_frames(None);
                self.shared.changed.wait(&mut requests);
            }
        }
    }

    /// While a capture is loading, only whole frames are drawn, so that the newest picture is a finished one.
    fn first_pass_goal(&self) -> Option<Position> {
        let replayer = self.replayer.as_ref()?;
        let (load, drawn) = (self.shared.capture.status(), replayer.journal().frame_times().len() as u32);
        limit_lead(&self.shared, drawn);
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
            (WorkerTask::Apply(settings), Some(replayer)) => replayer.change_settings(settings),
            (WorkerTask::Apply(settings), None) => self.replayer = Some(self.open(settings)?),
            (WorkerTask::Answer(query), Some(replayer)) => {
                let result = (query.work)(Ok(replayer));
                self.last_answer = Instant::now();
                result?;
            }
            (WorkerTask::Answer(query), None) => {
                let error = self.shared.requests.lock().status.error.clone();
                (query.work)(Err(error.unwrap_or(ReplayError::Cancelled)))?;
            }
            (WorkerTask::FirstPass(goal), Some(replayer)) => match replayer.seek(goal) {
                Err(ReplayError::Capture(error)) => {
                    let status = &mut self.shared.requests.lock().status;
                    (status.error, status.paused) = (Some(error.into()), true);
                }
                other => other?,
            },
            (WorkerTask::FirstPass(_), None) => {}
        }
        Ok(())
    }

    fn open(&self, settings: Settings) -> Result<Replayer, ReplayError> {
        let shared = self.shared.clone();
        let device = (self.open_device)()?.reporting_to(&shared.compiles);
        shared.requests.lock().status.adapter = Some(device.name());
        if shared.journal.read().drawn_events() > 0 {
            shared.journal.write().forget_drawing();
        }
        let mut replayer = Replayer::with_journal(shared.capture.clone(), device, settings, shared.journal.clone());
        let (mut woken, mut frames) = (Instant::now(), 0);
        replayer.watch(move |progress: Progress| {
            if woken.elapsed() >= WAKE_INTERVAL {
                woken = Instant::now();
                (shared.wake)();
            }
            if progress.frames > std::mem::replace(&mut frames, progress.frames) {
                let drawn = shared.journal.read().frame_times().len() as u32;
                limit_lead(&shared, drawn);
            }
            let mut requests = shared.requests.lock();
            requests.status.progress = progress;
            may_continue(&requests)
        });
        Ok(replayer)
    }
}

fn may_continue(requests: &Requests) -> bool {
    match &requests.current {
        _ if requests.closed || requests.new_settings.is_some() => false,
        Some(cancellation) => !cancellation.is_cancelled(),
        None => requests.queries.is_empty() && !requests.status.paused,
    }
}

/// Holds a live program back, by leaving its pipe unread, while the replay is the slower side and nearly keeps up.
fn limit_lead(shared: &EngineShared, drawn_frames: u32) {
    if shared.capture.is_stream() {
        let is_near = shared.capture.status().frames <= drawn_frames + MAX_AWAITED_FRAMES;
        let requests = shared.requests.lock();
        let holds = is_near && !requests.status.paused && !requests.has_left_newest;
        shared.capture.hold_at_frames(holds.then_some(drawn_frames + LEAD_FRAMES));
    }
}
