//! Moves a renderer to any position in a capture.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::ahead::BuildAhead;
use super::checkpoints::{self, Checkpoints, usual_budget};
use super::cursor::{Cursor, Stop};
use super::journal::Refused;
use super::{Executed, Journal, ReplayError, Settings, changes, outliner};
use crate::capture::{Capture, EventId, FrameId, LoadState};
use crate::gpu::policy::Tables;
use crate::gpu::{Device, Phases, Renderer, Waits};
use crate::pm4::{Action, EventPacket, Register};

/// Somewhere that a replay can stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Position {
    /// The event's packets have set their state, and memory is as the event will find it.
    Before(EventId),
    After(EventId),
    FrameEnd(FrameId),
    /// The end of the readable part, once the capture has finished loading.
    End,
}

impl From<EventId> for Position {
    fn from(event: EventId) -> Self {
        Self::After(event)
    }
}

/// How far a replay has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub events: u32,
    /// The frames that have ended.
    pub frames: u32,
    /// The capture's decompressed bytes that have been read.
    pub bytes: u64,
}

/// The replay thread's time, by what it was doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReplayTimes {
    /// Applying records and walking packets.
    pub reading: Duration,
    /// Carrying out events. `phases` and `waits` are parts of this.
    pub events: Duration,
    pub phases: Phases,
    pub waits: Waits,
    /// Submitting, and waiting for the device to finish.
    pub frame_ends: Duration,
    pub checkpoints: Duration,
}

/// Everything about a position but the renderer's state.
#[derive(Clone)]
pub(super) struct SavedPosition {
    pub cursor: Cursor,
    /// Where the last stop was, if nothing has been read since.
    pub position: Option<Position>,
    /// The event that the walk stands before or after.
    pub step: Option<EventPacket>,
    pub executed: Option<Arc<Executed>>,
    pub draws: u64,
    pub dispatches: u64,
}

impl SavedPosition {
    fn new(capture: &Capture) -> Self {
        let cursor = Cursor::new(capture.clone());
        Self { cursor, position: None, step: None, executed: None, draws: 0, dispatches: 0 }
    }

    fn is_pending(&self) -> bool {
        matches!(self.position, Some(Position::Before(_)))
    }

    /// Rises as the walk goes on.
    pub fn rank(&self) -> (u64, bool) {
        (self.cursor.place().serial, !self.is_pending())
    }

    pub fn events_done(&self) -> u32 {
        self.cursor.place().event.0 - u32::from(self.is_pending())
    }

    fn can_reach(&self, goal: Position) -> bool {
        self.position == Some(goal)
            || match goal {
                Position::Before(event) | Position::After(event) => self.events_done() <= event.0,
                Position::FrameEnd(frame) => self.cursor.place().frame <= frame,
                Position::End => true,
            }
    }
}

/// Is told of progress, and answers whether to go on.
type Watcher = Box<dyn FnMut(Progress) -> bool + Send>;

pub struct Replayer {
    pub(super) walk: SavedPosition,
    pub(super) renderer: Renderer,
    capture: Capture,
    settings: Settings,
    journal: Arc<RwLock<Journal>>,
    pub(super) checkpoints: Checkpoints,
    watcher: Watcher,
    /// The rank of the furthest position so far. Only what lies beyond it is journalled.
    frontier: (u64, bool),
    /// Time spent on the first pass over the frame at the frontier.
    frame_time: Duration,
    spent: ReplayTimes,
    /// Whether the renderer is taking timestamps.
    timing: bool,
    ahead: Option<BuildAhead>,
}

impl Replayer {
    pub fn new(capture: Capture, device: Device, settings: Settings) -> Self {
        Self::with_journal(capture, device, settings, Arc::default())
    }

    pub(super) fn with_journal(
        capture: Capture,
        device: Device,
        settings: Settings,
        journal: Arc<RwLock<Journal>>,
    ) -> Self {
        let walk = SavedPosition::new(&capture);
        Self {
            frontier: walk.rank(),
            walk,
            renderer: Renderer::new(device, settings.clone()),
            capture,
            settings,
            journal,
            checkpoints: Checkpoints::default(),
            watcher: Box::new(|_| true),
            frame_time: Duration::ZERO,
            spent: ReplayTimes::default(),
            timing: false,
            ahead: None,
        }
    }

    /// Do not hold the guard across a seek.
    pub fn journal(&self) -> RwLockReadGuard<'_, Journal> {
        self.journal.read_recursive()
    }

    pub fn capture(&self) -> &Capture {
        &self.capture
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Goes back to a checkpoint before the first event that the change affects, and forgets what was drawn after it.
    pub fn change_settings(&mut self, settings: Settings) {
        let first = changes::first_affected(&self.settings, &settings, &self.journal());
        let is_finished = self.finish().is_ok();
        let Some(checkpoint) = self.checkpoints.keep_frames_before(first).filter(|_| is_finished) else {
            return self.set_settings(settings);
        };
        let (mut journal, place) = (self.journal.write(), checkpoint.walk.cursor.place());
        journal.forget_from(place.frame, place.event, Tables::new(settings.policy(), settings.limits));
        let journal = RwLockWriteGuard::downgrade(journal);
        self.renderer.reset_to(settings.clone(), &checkpoint.renderer, journal.residency.catalog());
        (self.settings, self.walk) = (settings, checkpoint.walk.clone());
        (self.frontier, self.frame_time) = (self.walk.rank(), Duration::ZERO);
    }

    /// Goes back to the start, and forgets what was drawn.
    pub fn set_settings(&mut self, settings: Settings) {
        (self.settings, self.ahead, self.timing) = (settings, None, false);
        self.checkpoints = Checkpoints::default();
        self.renderer.reset(self.settings.clone());
        self.walk = SavedPosition::new(&self.capture);
        (self.frontier, self.frame_time, self.spent) = (self.walk.rank(), Duration::ZERO, ReplayTimes::default());
        self.journal.write().forget_drawing();
    }

    /// `watcher` is called between events. If it answers false, the seek under way fails as cancelled.
    pub fn watch(&mut self, watcher: impl FnMut(Progress) -> bool + Send + 'static) {
        self.watcher = Box::new(watcher);
    }

    /// Fails if the user has cancelled. Long work on the replay thread should ask now and then.
    pub fn check_cancelled(&mut self) -> Result<(), ReplayError> {
        let progress = self.progress();
        if (self.watcher)(progress) { Ok(()) } else { Err(ReplayError::Cancelled) }
    }

    pub fn progress(&self) -> Progress {
        let cursor = &self.walk.cursor;
        Progress { events: self.walk.events_done(), frames: cursor.place().frame.0, bytes: cursor.offset() }
    }

    /// How many checkpoints there are, and the bytes that they hold.
    pub fn checkpoint_use(&self) -> (usize, u64) {
        (self.checkpoints.count(), self.checkpoints.bytes())
    }

    /// Where the time has gone since the settings were last set.
    pub fn spent(&self) -> ReplayTimes {
        self.spent
    }

    /// Lends `work` a fresh replayer of the same capture, which this one's watcher watches.
    pub fn with_twin<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let mut twin = Self::new(
            self.capture.clone(),
            self.renderer.device().clone(),
            self.settings.clone().without_checkpoints(),
        );
        std::mem::swap(&mut self.watcher, &mut twin.watcher);
        let result = work(&mut twin);
        self.watcher = twin.watcher;
        result
    }

    pub(super) fn is_at_frontier(&self) -> bool {
        self.walk.rank() >= self.frontier
    }

    /// Moves to `goal`, forwards or back. After an error other than the device's, the replay can still be used.
    pub fn seek(&mut self, goal: impl Into<Position>) -> Result<(), ReplayError> {
        let goal = goal.into();
        let goes_back = !self.walk.can_reach(goal);
        self.jump_towards(|walk| walk.can_reach(goal))?;
        let nearby = match goal {
            Position::Before(event) | Position::After(event) if goes_back => {
                self.checkpoints.plan_nearby(self.walk.events_done(), event)
            }
            Position::FrameEnd(_) if goes_back => {
                self.checkpoints.drop_nearby();
                Vec::new()
            }
            _ => Vec::new(),
        };
        // A checkpoint at the start of the goal's frame makes each step back cost less than a frame.
        let goal_frame = match goal {
            Position::Before(event) | Position::After(event) => Some(self.journal().outline.frame_of(event)),
            Position::FrameEnd(_) | Position::End => None,
        };
        let mut clock = Instant::now();
        while self.walk.position != Some(goal) {
            if self.walk.position == Some(Position::End) {
                return self.ended_short_of(goal);
            }
            self.go_on(goal_frame, &mut clock)?;
            if matches!(self.walk.position, Some(Position::After(_))) && nearby.contains(&self.walk.events_done()) {
                self.save_checkpoint(true);
                clock = Instant::now();
            }
        }
        Ok(())
    }

    /// Goes back to before the first record.
    pub(super) fn rewind(&mut self) -> Result<(), ReplayError> {
        self.jump_towards(|_| false)
    }

    /// Goes on to the cursor's next stop, which need not be a position, and saves any checkpoint that is due there.
    ///
    /// `clock` is the time now, before and after. Reading it costs as much as running a packet.
    pub(super) fn go_on(&mut self, goal_frame: Option<FrameId>, clock: &mut Instant) -> Result<(), ReplayError> {
        if !self.walk.is_pending() {
            self.check_cancelled()?;
        }
        // Outside a submission, the watcher or the capture's loader may have been waited for.
        if !matches!(self.walk.position, Some(Position::Before(_) | Position::After(_))) {
            *clock = Instant::now();
        }
        self.advance(clock)?;
        let at_frame_end = matches!(self.walk.position, Some(Position::FrameEnd(_)));
        let starts_goal_frame = at_frame_end && goal_frame == Some(self.walk.cursor.place().frame);
        if starts_goal_frame {
            self.checkpoints.want(&self.walk);
        }
        let follows_slow_frame = || checkpoints::follows_slow_frame(&self.walk, self.journal().frame_times());
        if starts_goal_frame
            || at_frame_end && follows_slow_frame()
            || self.checkpoints.is_due(&self.walk, at_frame_end)
        {
            self.save_checkpoint(false);
            *clock = Instant::now();
        }
        Ok(())
    }

    /// Goes on to the next position.
    pub fn step(&mut self) -> Result<Position, ReplayError> {
        loop {
            self.check_cancelled()?;
            self.advance(&mut Instant::now())?;
            if let Some(position) = self.walk.position {
                return Ok(position);
            }
        }
    }

    /// Waits for the device, and journals what only it can tell: times, and loops that were cut.
    pub fn finish(&mut self) -> Result<(), ReplayError> {
        let (cut_loops, times) = (self.renderer.finish()?, self.renderer.take_timings());
        let mut journal = self.journal.write();
        journal.add_device_times(&times);
        for (event, refusal) in cut_loops {
            journal.refuse_late(event, Refused { refusal, program: None });
        }
        Ok(())
    }

    /// Work after the last frame record counts as a frame, which the capture's end ends.
    fn ended_short_of(&self, goal: Position) -> Result<(), ReplayError> {
        let (events, frames) = (self.walk.events_done(), self.walk.cursor.frames_begun());
        match (goal, self.capture.status().state) {
            (Position::FrameEnd(frame), LoadState::Complete(_)) if frame.0 < frames => Ok(()),
            (_, LoadState::Damaged(error)) => Err(error.into()),
            (Position::FrameEnd(wanted), _) => Err(ReplayError::NoSuchFrame { wanted, count: frames }),
            (Position::Before(wanted) | Position::After(wanted), _) => {
                Err(ReplayError::NoSuchEvent { wanted, count: events })
            }
            (Position::End, _) => Ok(()),
        }
    }

    /// The draws before an isolated one are hidden too, so its frame must be known before the replay gets there.
    fn outline_isolated(&self) {
        let is_unknown = || self.settings.isolated.is_some_and(|event| self.journal().outline.event(event).is_none());
        if is_unknown() && self.frontier.0 == 0 {
            outliner::outline(&self.capture, &self.journal, is_unknown);
        }
    }

    /// Takes the best start for the way to a goal: here, a checkpoint, or the beginning.
    fn jump_towards(&mut self, reaches_goal: impl Fn(&SavedPosition) -> bool) -> Result<(), ReplayError> {
        self.ahead.get_or_insert_with(|| BuildAhead::start(&self.capture, self.renderer.prebuilder()));
        self.outline_isolated();
        let from_here = reaches_goal(&self.walk);
        if !from_here && self.is_at_frontier() && self.walk.position != Some(Position::End) {
            self.finish()?;
            self.save_checkpoint(false);
        }
        match self.checkpoints.last(reaches_goal) {
            Some(checkpoint) if !from_here || checkpoint.walk.rank() > self.walk.rank() => {
                self.renderer.restore(&checkpoint.renderer);
                self.walk = checkpoint.walk.clone();
            }
            None if !from_here => {
                self.renderer.rewind();
                self.walk = SavedPosition::new(&self.capture);
            }
            _ => {}
        }
        Ok(())
    }

    fn save_checkpoint(&mut self, is_nearby: bool) {
        let budget = self.settings.checkpoint_budget.unwrap_or_else(|| usual_budget(self.renderer.device()));
        if budget > 0 && !self.checkpoints.has(&self.walk) {
            let started = Instant::now();
            let renderer = self.renderer.checkpoint();
            self.checkpoints.add(
                self.walk.clone(),
                renderer,
                is_nearby,
                self.journal.read_recursive().frame_times(),
                budget,
            );
            self.spent.checkpoints += started.elapsed();
            tracing::debug!(position = ?self.walk.position, bytes = self.checkpoints.bytes(), "saved a checkpoint");
        }
    }

    /// Carries out the pending event, or reads on to the next stop.
    fn advance(&mut self, clock: &mut Instant) -> Result<(), ReplayError> {
        let (started, first_pass) = (*clock, self.is_at_frontier());
        let (is_event, mut starved) = (self.walk.is_pending(), false);
        match is_event {
            true => self.execute(first_pass),
            false => starved = self.read_on()?,
        }
        *clock = Instant::now();
        let mut time = *clock - started;
        *(if is_event { &mut self.spent.events } else { &mut self.spent.reading }) += time;
        if let Some(Position::FrameEnd(_)) = self.walk.position {
            self.renderer.end_frame()?;
            if first_pass {
                self.finish()?;
            }
            let reading = std::mem::replace(&mut time, started.elapsed());
            self.spent.frame_ends += time - reading;
        }
        self.frontier = self.frontier.max(self.walk.rank());
        if first_pass {
            self.frame_time += time;
            if let Some(Position::FrameEnd(_)) = self.walk.position {
                self.journal.write().push_frame_time(std::mem::take(&mut self.frame_time));
            }
        }
        if starved { self.await_records() } else { Ok(()) }
    }

    /// Says whether the loaded records ran out.
    fn read_on(&mut self) -> Result<bool, ReplayError> {
        (self.walk.position, self.walk.step, self.walk.executed) = (None, None, None);
        let frame = self.walk.cursor.place().frame;
        let stop = self.walk.cursor.advance(&mut self.renderer);
        self.confirm_outline_items();
        match stop? {
            Stop::Event(step) => {
                (self.walk.position, self.walk.step) = (Some(Position::Before(step.event)), Some(step))
            }
            Stop::FrameEnd => self.walk.position = Some(Position::FrameEnd(frame)),
            Stop::Starved => return Ok(true),
            Stop::Yield => {}
        }
        Ok(false)
    }

    fn confirm_outline_items(&mut self) {
        let (journal, (frontier, _)) = (&self.journal, self.frontier);
        let mut guard = None;
        for (place, item) in self.walk.cursor.take_outline_items().filter(|(place, _)| place.serial >= frontier) {
            guard.get_or_insert_with(|| journal.write()).outline.confirm(place, item);
        }
    }

    fn await_records(&mut self) -> Result<(), ReplayError> {
        self.capture.wait_for_record(self.walk.cursor.offset(), Duration::from_millis(10));
        if self.walk.cursor.has_ended() {
            self.finish()?;
            self.journal.write().outline.truncate(self.walk.cursor.place());
            self.walk.position = Some(Position::End);
        }
        Ok(())
    }

    fn execute(&mut self, first_pass: bool) {
        let Some(step) = &self.walk.step else { return };
        tracing::trace!(event = step.event.0, packet = %step.opcode, "running an event");
        let timing = first_pass && self.settings.device_timing;
        if std::mem::replace(&mut self.timing, timing) != timing {
            self.renderer.set_timing(timing);
        }
        let executed = if self.is_hidden(step) {
            Executed::skipped()
        } else {
            self.walk.cursor.executor.execute(step, &mut self.renderer)
        };
        self.walk.draws += u64::from(step.opcode.is_draw());
        self.walk.dispatches += u64::from(step.opcode.is_dispatch());
        for report in &executed.reports {
            self.spent.phases += report.phases;
            self.spent.waits.count += report.waits.count;
            self.spent.waits.time += report.waits.time;
        }
        if first_pass {
            self.journal.write().add_event(&executed, self.walk.cursor.place().frame, self.renderer.catalog());
        }
        (self.walk.position, self.walk.executed) = (Some(Position::After(step.event)), Some(Arc::new(executed)));
    }

    fn is_hidden(&self, step: &EventPacket) -> bool {
        const RECTANGLE_LIST: u32 = 17;
        let is_draw = matches!(step.action, Action::Draw(_) | Action::IndirectDraws(_));
        let beside_isolated = |isolated| {
            let registers = self.walk.cursor.executor.registers();
            isolated != step.event
                && registers.get(Register::VGT_PRIMITIVE_TYPE) != RECTANGLE_LIST
                && self.journal().outline.frame_of(isolated) == self.walk.cursor.place().frame
        };
        self.settings.hidden.contains(&step.event) && (is_draw || step.opcode.is_dispatch())
            || is_draw && self.settings.isolated.is_some_and(beside_isolated)
    }
}
