//! Times opening, replaying and seeking, on the same code that the window runs.

use std::time::{Duration, Instant};

use parking_lot::RwLock;

use super::journal::Outline;
use super::whatif::TimeSpread;
use super::{Journal, Position, ReplayError, Replayer, outliner};
use crate::capture::{Capture, EventId, FrameId};

const STEPS_BACK: usize = 40;
const JUMPS: usize = 16;

/// Waits for the capture to load, and outlines it without a device.
pub fn outline(capture: &Capture) -> Outline {
    let journal = RwLock::<Journal>::default();
    outliner::outline(capture, &journal, || true);
    journal.into_inner().outline
}

/// How many frames a capture has, where that can be told without a device. Packets that the device writes may flip.
pub fn frame_count(capture: &Capture) -> Option<u32> {
    let mut outliner = outliner::Outliner::new(capture);
    while outliner.advance().is_some() {
        outliner.cursor.take_outline_items().for_each(drop);
        if outliner.cursor.executor.walker.console.can_flip() {
            return None;
        }
    }
    outliner.cursor.has_ended().then(|| outliner.cursor.frames_begun())
}

impl Replayer {
    /// The time of each step back by one draw, from the capture's end.
    pub fn time_steps_back(&mut self) -> Result<TimeSpread, ReplayError> {
        let draws: Vec<_> = {
            let journal = self.journal();
            let is_call = |&event: &EventId| journal.outcome(event).is_some_and(|outcome| outcome.pipeline.is_some());
            (0..journal.drawn_events()).rev().map(EventId).filter(is_call).take(1 + STEPS_BACK).collect()
        };
        // The first is a jump to the last draw.
        let times = self.time_seeks(draws.into_iter().map(Position::After))?;
        Ok(TimeSpread::of(times.get(1..).unwrap_or_default()))
    }

    /// The time of each jump to the end of a frame, drawn at random from those already visited.
    pub fn time_jumps(&mut self) -> Result<TimeSpread, ReplayError> {
        let (frames, mut random) = (self.journal().frame_times().len() as u32, fastrand::Rng::with_seed(0));
        let goals = std::iter::from_fn(|| random.choice(0..frames)).map(|frame| Position::FrameEnd(FrameId(frame)));
        Ok(TimeSpread::of(&self.time_seeks(goals.take(JUMPS))?))
    }

    fn time_seeks(&mut self, goals: impl Iterator<Item = Position>) -> Result<Vec<Duration>, ReplayError> {
        let time = |goal| {
            let started = Instant::now();
            self.seek(goal).and_then(|()| self.finish()).map(|()| started.elapsed())
        };
        goals.map(time).collect()
    }
}
