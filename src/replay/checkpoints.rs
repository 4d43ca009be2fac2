//! Saved positions to go back to, kept within a budget of bytes.

use super::replayer::Walk;
use crate::capture::GuestMemory;
use crate::gpu;

/// A jump replays at most this many frames, until the budget thins the checkpoints out.
const FRAMES_APART: u32 = 8;
/// The same for frames with very many events, such as those that load a level.
const EVENTS_APART: u32 = 4096;
/// And for frames that upload much.
const BYTES_APART: u64 = 8 << 20;
/// Uploading this much takes about as long as an event.
const BYTES_AN_EVENT: u64 = 4096;
const MOST_CHECKPOINTS: usize = 512;
/// The newest are where the user is working, and are given up last.
const SPARED: u64 = 3;

pub struct Checkpoint {
    pub walk: Walk,
    pub renderer: gpu::Checkpoint,
    memory: GuestMemory,
    /// The pages that it does not share with the next checkpoint.
    memory_bytes: u64,
    age: u64,
}

impl Checkpoint {
    /// Roughly what it takes to get here from the start, in events.
    fn cost(&self) -> u64 {
        self.walk.cursor.place().serial + self.walk.cursor.offset() / BYTES_AN_EVENT
    }
}

/// In order of position.
#[derive(Default)]
pub struct Checkpoints {
    saved: Vec<Checkpoint>,
    taken: u64,
}

impl Checkpoints {
    pub fn count(&self) -> usize {
        self.saved.len()
    }

    pub fn bytes(&self) -> u64 {
        self.saved.iter().map(|checkpoint| checkpoint.renderer.bytes() + checkpoint.memory_bytes).sum()
    }

    /// The last checkpoint that passes `usable`, which must hold for all up to some point and for none after.
    pub fn last(&self, usable: impl Fn(&Walk) -> bool) -> Option<&Checkpoint> {
        self.saved[..self.saved.partition_point(|checkpoint| usable(&checkpoint.walk))].last()
    }

    pub fn has(&self, walk: &Walk) -> bool {
        self.saved.binary_search_by_key(&walk.rank(), |checkpoint| checkpoint.walk.rank()).is_ok()
    }

    /// Whether `walk` is far enough past the checkpoint before it to deserve one.
    pub fn is_due(&self, walk: &Walk, at_frame_end: bool) -> bool {
        let position = |walk: &Walk| (walk.cursor.place(), walk.cursor.offset());
        let last = self.last(|other| other.rank() <= walk.rank());
        let ((before, read), (here, offset)) = (last.map(|it| position(&it.walk)).unwrap_or_default(), position(walk));
        // The first frame often holds all the loading, which nobody wants to see again.
        let frames_due = here.frame.0 >= before.frame.0 + FRAMES_APART || (here.frame.0, before.frame.0) == (1, 0);
        at_frame_end && (frames_due || offset - read >= BYTES_APART) || here.event.0 - before.event.0 >= EVENTS_APART
    }

    pub fn add(&mut self, walk: Walk, renderer: gpu::Checkpoint, memory: GuestMemory, budget: u64) {
        let index = self.saved.partition_point(|checkpoint| checkpoint.walk.rank() < walk.rank());
        self.taken += 1;
        self.saved.insert(index, Checkpoint { walk, renderer, memory, memory_bytes: 0, age: self.taken });
        self.measure_before(index);
        self.measure_before(index + 1);
        while self.saved.len() > MOST_CHECKPOINTS || self.bytes() > budget {
            let Some(index) = self.least_missed() else { break };
            self.saved.remove(index);
            self.measure_before(index);
        }
    }

    fn measure_before(&mut self, index: usize) {
        if let Some(earlier) = index.checked_sub(1) {
            let apart = |later: &Checkpoint| self.saved[earlier].memory.bytes_apart_from(&later.memory);
            self.saved[earlier].memory_bytes = self.saved.get(index).map_or(0, apart);
        }
    }

    /// The one whose loss leaves the cheapest stretch without a checkpoint.
    fn least_missed(&self) -> Option<usize> {
        let cost = |index: usize| self.saved.get(index).map(Checkpoint::cost);
        (0..self.saved.len()).min_by_key(|&index| {
            let gap = cost(index + 1).unwrap_or(u64::MAX) - index.checked_sub(1).and_then(cost).unwrap_or(0);
            ((self.saved[index].age + SPARED).saturating_sub(self.taken), gap)
        })
    }
}
