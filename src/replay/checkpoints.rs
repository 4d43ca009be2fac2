//! Saved positions to go back to, kept within a budget of bytes.

use std::time::Duration;

use super::cursor::CursorCounts;
use super::replayer::{Position, SavedPosition};
use crate::capture::EventId;
use crate::gpu;

/// A jump replays at most this many frames, until the budget thins the checkpoints out.
const FRAMES_APART: u32 = 4;
/// The same for frames with very many events, such as those that load a level.
const EVENTS_APART: u32 = 4096;
/// Within a frame, a checkpoint falls only at a multiple of this, which spares most events a search.
const EVENT_ALIGNMENT: u32 = 64;
/// A frame that took this many times as long as one shortly before it is probably loading. It gets a checkpoint.
const SLOW_FRAME: u32 = 8;
/// A seek that goes back leaves checkpoints this many events before its goal, so that the next steps back are short.
const NEARBY_EVENTS: [u32; 3] = [8, 64, 512];
/// Those may hold this many times the budget beside it. One set of 4K targets takes 64 MiB.
const NEARBY_BUDGETS: u64 = 2;
const MAX_CHECKPOINTS: usize = 512;
/// Stands in for the time of an event in a frame that has not ended.
const EVENT_TIME: Duration = Duration::from_micros(10);

/// Most of a checkpoint is copies of targets, and a discrete GPU keeps those out of RAM.
pub fn usual_budget(device: &gpu::Device) -> u64 {
    if device.is_discrete() { 768 << 20 } else { 176 << 20 }
}

pub struct Checkpoint {
    pub walk: SavedPosition,
    pub renderer: gpu::SavedRenderer,
    /// What it does not share with the next checkpoint.
    memory_bytes: u64,
    /// About what it took to get here on the first pass.
    elapsed: Duration,
    /// It was taken shortly before a seek's goal, and is kept only while the selection stays near.
    is_nearby: bool,
}

impl Checkpoint {
    fn place(&self) -> CursorCounts {
        self.walk.cursor.place()
    }

    fn bytes(&self) -> u64 {
        self.renderer.bytes() + self.memory_bytes
    }
}

/// In order of position.
#[derive(Default)]
pub struct Checkpoints {
    saved: Vec<Checkpoint>,
    /// The checkpoint at the start of the selected frame, which is evicted last.
    wanted: Option<CursorCounts>,
    /// For each frame, the first pass's time from the start of the capture to the frame's end.
    frame_ends: Vec<Duration>,
}

impl Checkpoints {
    pub fn count(&self) -> usize {
        self.saved.len()
    }

    pub fn bytes(&self) -> u64 {
        self.saved.iter().map(Checkpoint::bytes).sum()
    }

    /// The bytes of the nearby checkpoints, or of all others.
    pub fn bytes_of(&self, nearby: bool) -> u64 {
        self.saved.iter().filter(|checkpoint| checkpoint.is_nearby == nearby).map(Checkpoint::bytes).sum()
    }

    /// The last checkpoint that passes `usable`, which must hold for all up to some point and for none after.
    pub fn last(&self, usable: impl Fn(&SavedPosition) -> bool) -> Option<&Checkpoint> {
        self.saved[..self.saved.partition_point(|checkpoint| usable(&checkpoint.walk))].last()
    }

    /// Drops those after the last that ends a frame before `event`, and gives that one.
    pub fn keep_frames_before(&mut self, event: EventId) -> Option<&Checkpoint> {
        let ends_frame = |walk: &SavedPosition| matches!(walk.position, Some(Position::FrameEnd(_)));
        let last = self.saved.iter().rposition(|it| ends_frame(&it.walk) && it.walk.events_done() <= event.0)?;
        self.saved.truncate(last + 1);
        self.measure_before(last + 1);
        self.frame_ends.truncate(self.saved[last].place().frame.index());
        self.saved.last()
    }

    pub fn has(&self, walk: &SavedPosition) -> bool {
        self.saved.binary_search_by_key(&walk.rank(), |checkpoint| checkpoint.walk.rank()).is_ok()
    }

    /// Whether `walk` is far enough past the checkpoint before it to deserve one.
    pub fn is_due(&self, walk: &SavedPosition, at_frame_end: bool) -> bool {
        let here = walk.cursor.place();
        if !at_frame_end && !here.event.0.is_multiple_of(EVENT_ALIGNMENT) {
            return false;
        }
        let before = self.last(|other| other.rank() <= walk.rank()).map(Checkpoint::place).unwrap_or_default();
        at_frame_end && here.frame.0 >= before.frame.0 + FRAMES_APART || here.event.0 - before.event.0 >= EVENTS_APART
    }

    /// Where a seek back to `goal`, which replays from `start`, should leave checkpoints: after this many events.
    /// Those that earlier seeks left are dropped, unless they still serve.
    pub fn plan_nearby(&mut self, start: u32, goal: EventId) -> Vec<u32> {
        let useful = goal.0.saturating_sub(NEARBY_EVENTS[2])..=start;
        let mut room = NEARBY_EVENTS.len();
        for index in (0..self.saved.len()).rev() {
            match &self.saved[index] {
                checkpoint if !checkpoint.is_nearby => {}
                checkpoint if room > 0 && useful.contains(&checkpoint.walk.events_done()) => room -= 1,
                _ => self.remove(index),
            }
        }
        NEARBY_EVENTS.into_iter().filter(|apart| start + 2 * apart <= goal.0).map(|apart| goal.0 - apart).collect()
    }

    /// The selection has gone to the end of a frame.
    pub fn drop_nearby(&mut self) {
        while let Some(index) = self.saved.iter().position(|checkpoint| checkpoint.is_nearby) {
            self.remove(index);
        }
    }

    pub fn want(&mut self, walk: &SavedPosition) {
        self.wanted = Some(walk.cursor.place());
    }

    pub fn add(
        &mut self,
        walk: SavedPosition,
        renderer: gpu::SavedRenderer,
        is_nearby: bool,
        frame_times: &[Duration],
        budget: u64,
    ) {
        let elapsed = self.total_time(frames_before(&walk, frame_times)) + EVENT_TIME * walk.events_done();
        let index = self.saved.partition_point(|checkpoint| checkpoint.walk.rank() < walk.rank());
        self.saved.insert(index, Checkpoint { walk, renderer, memory_bytes: 0, elapsed, is_nearby });
        self.measure_before(index);
        self.measure_before(index + 1);
        while let Some(index) = self.excess(frame_times.len() as u32, budget) {
            self.remove(index);
        }
    }

    /// The checkpoint to drop, if there are too many.
    fn excess(&self, frames_drawn: u32, budget: u64) -> Option<usize> {
        if self.bytes_of(true) > budget.saturating_mul(NEARBY_BUDGETS) {
            return self.saved.iter().position(|checkpoint| checkpoint.is_nearby);
        }
        (self.saved.len() > MAX_CHECKPOINTS || self.bytes_of(false) > budget)
            .then(|| self.least_missed(frames_drawn))?
    }

    fn remove(&mut self, index: usize) {
        self.saved.remove(index);
        self.measure_before(index);
    }

    /// The sum of the times of the first frames. Each frame's time is added only once, over all calls.
    fn total_time(&mut self, frame_times: &[Duration]) -> Duration {
        for &time in frame_times.iter().skip(self.frame_ends.len()) {
            self.frame_ends.push(self.frame_ends.last().map_or(time, |&before| before + time));
        }
        self.frame_ends[..frame_times.len()].last().copied().unwrap_or_default()
    }

    /// Counts again what the checkpoint before `index` does not share with it.
    fn measure_before(&mut self, index: usize) {
        if let Some(earlier) = index.checked_sub(1) {
            let apart = |later: &Checkpoint| self.saved[earlier].renderer.bytes_apart_from(&later.renderer);
            self.saved[earlier].memory_bytes = self.saved.get(index).map_or(0, apart);
        }
    }

    /// The one that saves the least time for its bytes, summed over the frames whose jumps start from it.
    fn least_missed(&self, frames_drawn: u32) -> Option<usize> {
        let worth = |index: usize| {
            let checkpoint = &self.saved[index];
            if Some(checkpoint.place()) == self.wanted {
                return u128::MAX;
            }
            let earlier = index.checked_sub(1).map_or(Duration::ZERO, |earlier| self.saved[earlier].elapsed);
            let until = self.saved.get(index + 1).map_or(frames_drawn + FRAMES_APART, |next| next.place().frame.0);
            let saved = (checkpoint.elapsed - earlier) * until.saturating_sub(checkpoint.place().frame.0).max(1);
            saved.as_nanos() / u128::from(checkpoint.bytes() / 1024 + 1)
        };
        (0..self.saved.len()).filter(|&index| !self.saved[index].is_nearby).min_by_key(|&index| worth(index))
    }
}

/// `frame_times` are the first pass's. The first frame has none to compare with, and often holds all the loading.
pub fn follows_slow_frame(walk: &SavedPosition, frame_times: &[Duration]) -> bool {
    let Some((last, earlier)) = frames_before(walk, frame_times).split_last() else { return false };
    earlier.is_empty() || earlier.iter().rev().take(FRAMES_APART as usize).any(|&time| *last > time * SLOW_FRAME)
}

fn frames_before<'a>(walk: &SavedPosition, frame_times: &'a [Duration]) -> &'a [Duration] {
    &frame_times[..walk.cursor.place().frame.index().min(frame_times.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adding_a_checkpoint_reads_only_the_times_of_new_frames() {
        let (mut checkpoints, seconds) = (Checkpoints::default(), Duration::from_secs);
        assert_eq!(checkpoints.total_time(&[1, 2].map(seconds)), seconds(3));
        assert_eq!(checkpoints.total_time(&[100, 100, 4].map(seconds)), seconds(7));
        assert_eq!([0, 1].map(|frames| checkpoints.total_time(&vec![seconds(100); frames])), [0, 1].map(seconds));
    }
}
