//! `wavelens bench`: measures opening, replaying and seeking.

use std::io::Write;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::input::{self, ReplayInput};
use super::{CommandStatus, values};
use crate::capture::FrameId;
use crate::gpu::Phases;
use crate::replay::whatif::TimeSpread;
use crate::replay::{Position, ReplayTimes, Replayer, measure};

/// Measure frame times, opening and seeking
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wavelens bench game.pm4log.zst
  wavelens bench game.pm4log.zst --repeat 10 --json")]
pub struct Arguments {
    /// Take no checkpoints, and leave out the seek times
    #[arg(long)]
    no_seeks: bool,
    /// Run the capture this many times over, as one, to see how time and memory grow
    #[arg(long, value_name = "N", default_value = "1", value_parser = values::positive)]
    repeat: u32,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: ReplayInput,
}

#[derive(Serialize)]
struct BenchFigures {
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

pub fn run(arguments: &Arguments) -> anyhow::Result<CommandStatus> {
    let options = &arguments.source.options;
    let started = Instant::now();
    let capture = arguments.source.open()?;
    measure::outline(&capture);
    let open_time = started.elapsed();
    input::require_undamaged(&capture)?;

    let capture = if arguments.repeat > 1 { capture.repeated(arguments.repeat)? } else { capture };
    input::require_undamaged(&capture)?;
    let settings = if arguments.no_seeks { options.settings().without_checkpoints() } else { options.settings() };
    let mut replayer = Replayer::new(capture, options.device()?, settings);
    input::show_progress(&mut replayer);
    let mut figures = first_pass(&mut replayer, open_time)?;
    figures.seeks = (!arguments.no_seeks).then(|| seeks(&mut replayer)).transpose()?;
    figures.peak_memory_bytes = peak_memory();
    input::hide_progress(&mut replayer);

    let json = serde_json::to_value(&figures)?;
    let table = || format!("{}\n\n{}", figures.adapter, values::table(&rows("", &json)));
    std::io::stdout().write_all(if arguments.json { format!("{json}\n") } else { table() }.as_bytes())?;
    input::conclude(&replayer)
}

fn first_pass(replayer: &mut Replayer, open_time: Duration) -> anyhow::Result<BenchFigures> {
    let frames = measure::outline(replayer.capture()).ended_frames();
    let started = Instant::now();
    if let Some(before_last) = frames.checked_sub(2) {
        replayer.seek(Position::FrameEnd(FrameId(before_last)))?;
    }
    let earlier_waits = replayer.spent().waits.count;
    replayer.seek(Position::End)?;
    let (replay_time, spent, totals) = (started.elapsed(), replayer.spent(), replayer.totals());
    let frame_times = match replayer.journal().frame_times() {
        [] => TimeSpread::of(&[replay_time]),
        times => TimeSpread::of_last_frames(times),
    };
    Ok(BenchFigures {
        adapter: replayer.renderer().device().name(),
        frames: totals.frames,
        events: totals.events,
        median_frame_ms: milliseconds(frame_times.median),
        fastest_frame_ms: milliseconds(frame_times.least),
        p95_frame_ms: milliseconds(frame_times.high),
        open_ms: milliseconds(open_time),
        replay_ms: milliseconds(replay_time),
        phases_ms: PhaseTimes::of(&spent),
        device_waits: spent.waits.count,
        last_frame_device_waits: spent.waits.count - earlier_waits,
        seeks: None,
        peak_memory_bytes: None,
    })
}

impl PhaseTimes {
    fn of(spent: &ReplayTimes) -> Self {
        let Phases { translate, build, textures } = spent.phases;
        Self {
            records_and_packets: milliseconds(spent.reading),
            translate: milliseconds(translate),
            build: milliseconds(build),
            textures: milliseconds(textures),
            encode: milliseconds(spent.events.saturating_sub(translate + build + textures + spent.waits.time)),
            device: milliseconds(spent.frame_ends + spent.waits.time),
            checkpoints: milliseconds(spent.checkpoints),
        }
    }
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
            serde_json::Value::Number(number) => vec![vec![name, number.to_string()]],
            _ => Vec::new(),
        }
    };
    figures.as_object().into_iter().flatten().flat_map(row).collect()
}
