//! Measures frame times with texture keeping on and off, by replaying the capture both ways.

use std::time::Duration;

use crate::gpu::policy::Counts;
use crate::replay::query::Query;
use crate::replay::{Position, ReplayError, Replayer, Settings};

/// The middle and the ends of a set of times.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TimeSpread {
    pub least: Duration,
    pub median: Duration,
    /// The 95th percentile.
    pub high: Duration,
    pub most: Duration,
}

impl TimeSpread {
    pub fn of(times: &[Duration]) -> Self {
        let mut sorted = times.to_vec();
        sorted.sort_unstable();
        let rank = |percent: usize| sorted.get((sorted.len() * percent).div_ceil(100).saturating_sub(1)).copied();
        let at = |percent| rank(percent).unwrap_or_default();
        let median = sorted.get(sorted.len() / 2).map(|&upper| (at(50) + upper) / 2).unwrap_or_default();
        Self { least: at(0), median, high: at(95), most: at(100) }
    }

    /// The last 30 frames, by when loading and compiling are usually over.
    pub fn of_last_frames(frame_times: &[Duration]) -> Self {
        Self::of(&frame_times[frame_times.len().saturating_sub(30)..])
    }
}

/// One policy's rounds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rounds {
    pub counts: Counts,
    /// Each round's median frame time.
    pub frame_times: Vec<Duration>,
}

/// Replays the capture with keeping on and off in turn, this many times each, after one round that builds
/// translations. The answer has on first. The rounds run on a second replayer, so the first stays where it is.
pub struct RoundsQuery(pub u32);

impl Query for RoundsQuery {
    type Answer = [Rounds; 2];

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        // Each policy has to pay for its uploads.
        let settings = Settings { device_timing: false, drained_budget: Some(0), ..replayer.settings().clone() }
            .without_checkpoints();
        let mut results = <[Rounds; 2]>::default();
        replayer.with_twin(|twin| {
            twin.seek(Position::End)?;
            for _ in 0..self.0 {
                for (result, keep_textures) in results.iter_mut().zip([true, false]) {
                    twin.set_settings(Settings { keep_textures, ..settings.clone() });
                    twin.seek(Position::End)?;
                    result.counts = twin.totals().tables;
                    result.frame_times.push(TimeSpread::of_last_frames(twin.journal().frame_times()).median);
                }
            }
            Ok(results)
        })
    }
}

impl Rounds {
    pub fn spread(&self) -> TimeSpread {
        TimeSpread::of(&self.frame_times)
    }
}
