//! `wavelens bench`: measures opening, replaying and seeking.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::Context;
use serde::Serialize;

use super::source::{self, Source};
use super::{Outcome, values};
use crate::replay::whatif::Spread;
use crate::replay::{Position, Replayer, measure};

/// Measure frame times, opening and seeking
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wavelens bench game.pm4log.zst
  wavelens bench game.pm4log.zst --no-seeks --json")]
pub struct Arguments {
    /// Take no checkpoints, and leave out the seek times
    #[arg(long)]
    no_seeks: bool,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: Source,
}

#[derive(Serialize)]
struct Figures {
    adapter: String,
    frames: u32,
    events: u32,
    /// Over the last 30 frames, each waited for.
    median_frame_ms: f64,
    fastest_frame_ms: f64,
    p95_frame_ms: f64,
    open_ms: f64,
    replay_ms: f64,
    phases_ms: PhaseTimes,
    /// Waits for the device before the end of a frame: in all frames, and in the last.
    device_waits: u32,
    last_frame_device_waits: u32,
    #[serde(flatten)]
    seeks: Option<Seeks>,
    peak_memory_bytes: Option<u64>,
}

/// The parts of `replay_ms`.
#[derive(Serialize)]
struct PhaseTimes {
    records_and_packets: f64,
    translate: f64,
    build: f64,
    textures: f64,
    encode: f64,
    device: f64,
    checkpoints: f64,
}

#[derive(Serialize)]
struct Seeks {
    median_step_back_ms: f64,
    p95_step_back_ms: f64,
    median_jump_ms: f64,
    slowest_jump_ms: f64,
    checkpoints: usize,
    checkpoint_bytes: u64,
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e3
}

pub fn run(arguments: &Arguments) -> anyhow::Result<Outcome> {
    let Source { capture: path, options } = &arguments.source;
    let (capture, open_time) =
        measure::opening(path).with_context(|| format!("{} cannot be opened", path.display()))?;
    source::require_sound(&capture)?;
    let (device, frames) = (options.device()?, capture.status().frames);
    let settings = if arguments.no_seeks { options.settings().without_checkpoints() } else { options.settings() };
    let mut replayer = Replayer::new(capture, device.clone(), settings);
    source::show_progress(&mut replayer);

    let started = Instant::now();
    if let Some(before_last) = frames.checked_sub(2) {
        replayer.seek(Position::FrameEnd(crate::capture::FrameId(before_last)))?;
    }
    let earlier_waits = replayer.spent().waits.count;
    replayer.seek(Position::End)?;
    let (replay_time, spent, totals) = (started.elapsed(), replayer.spent(), replayer.totals());
    let frame_times = match replayer.journal().frame_times() {
        [] => Spread::of(&[replay_time]),
        times => Spread::of_last_frames(times),
    };
    let within_events = spent.phases.translate + spent.phases.build + spent.phases.textures + spent.waits.time;
    let figures = Figures {
        adapter: device.name(),
        frames: totals.frames,
        events: totals.events,
        median_frame_ms: milliseconds(frame_times.median),
        fastest_frame_ms: milliseconds(frame_times.least),
        p95_frame_ms: milliseconds(frame_times.high),
        open_ms: milliseconds(open_time),
        replay_ms: milliseconds(replay_time),
        phases_ms: PhaseTimes {
            records_and_packets: milliseconds(spent.reading),
            translate: milliseconds(spent.phases.translate),
            build: milliseconds(spent.phases.build),
            textures: milliseconds(spent.phases.textures),
            encode: milliseconds(spent.events.saturating_sub(within_events)),
            device: milliseconds(spent.frame_ends + spent.waits.time),
            checkpoints: milliseconds(spent.checkpoints),
        },
        device_waits: spent.waits.count,
        last_frame_device_waits: spent.waits.count - earlier_waits,
        seeks: (!arguments.no_seeks).then(|| seeks(&mut replayer)).transpose()?,
        peak_memory_bytes: peak_memory(),
    };
    source::hide_progress(&mut replayer);

    let figures = serde_json::to_value(&figures)?;
    let text = if arguments.json { format!("{figures}\n") } else { values::table(&rows("", &figures)) };
    std::io::stdout().write_all(text.as_bytes())?;
    source::conclude(&replayer)
}

fn seeks(replayer: &mut Replayer) -> anyhow::Result<Seeks> {
    let (steps, jumps) = (replayer.time_steps_back()?, replayer.time_jumps()?);
    let (checkpoints, checkpoint_bytes) = replayer.checkpoint_use();
    Ok(Seeks {
        median_step_back_ms: milliseconds(steps.median),
        p95_step_back_ms: milliseconds(steps.high),
        median_jump_ms: milliseconds(jumps.median),
        slowest_jump_ms: milliseconds(jumps.most),
        checkpoints,
        checkpoint_bytes,
    })
}

/// The process's largest resident size, on systems that tell it as Linux does.
fn peak_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?;
    Some(kibibytes.parse::<u64>().ok()? << 10)
}

fn rows(indent: &str, figures: &serde_json::Value) -> Vec<Vec<String>> {
    let row = |(name, value): (&String, &serde_json::Value)| {
        let name = format!("{indent}{}", name.replace('_', " "));
        match value {
            serde_json::Value::Object(_) => [vec![vec![name, String::new()]], rows("  ", value)].concat(),
            serde_json::Value::String(text) => vec![vec![name, text.clone()]],
            serde_json::Value::Null => Vec::new(),
            _ => vec![vec![name, value.to_string()]],
        }
    };
    figures.as_object().into_iter().flatten().flat_map(row).collect()
}
