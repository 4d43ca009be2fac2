//! `wavelens run`: runs a program with Wavelens as its GPU.

use std::fmt::Display;
use std::hash::Hash;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::atomic::Ordering;
use std::thread;

use super::CommandStatus;
use super::input::ReplayOptions;
use super::record::{CaptureFile, LaunchOptions, POLL, StatusLine};
use super::terminal::say;
use crate::gpu::Renderer;
use crate::record::{self, Causes, Destinations, Occurrences, Recording, Remarks};

/// What shells add to the number of the signal that ended a program.
const SIGNALLED: i32 = 128;
const SIGINT: i32 = 2;

/// Run an OpenGL or Vulkan program as RDNA2 work, with the replay as its GPU
///
/// The program has its own window, and its read-backs are true. Its output and its exit status are passed through.
/// What was refused or only approximated is listed at the end.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wavelens run -- neverball
  wavelens run -o game.pm4log.zst -- neverball")]
pub struct Arguments {
    /// Also write a capture; compressed if its name ends in .zst
    #[arg(short, long, value_name = "CAPTURE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    launch: LaunchOptions,
    #[command(flatten)]
    replay: ReplayOptions,
}

pub fn run(Arguments { output, launch, replay }: Arguments) -> anyhow::Result<CommandStatus> {
    let renderer = Some(Renderer::new(replay.device()?, replay.settings()));
    let (file, capture) = output.map(|path| CaptureFile::new(path, &launch)).unzip();
    let interrupted = record::catch_interrupts()?;
    let recording = Recording::start(launch.into(), Destinations { capture, renderer })?;
    let mut status = StatusLine::hidden();
    while !recording.has_ended() && !interrupted.load(Ordering::Relaxed) {
        status.show(&recording.progress());
        thread::sleep(POLL);
    }
    let outcome = status.finish(recording)?;
    match (&outcome.idle_cause, file) {
        (Some(cause), _) => say(format_args!("wavelens: warning: nothing ran on the GPU: {cause}")),
        (None, Some(file)) => file.keep(&outcome.progress),
        (None, None) => {}
    }
    summarise(&outcome.remarks);
    outcome.failure.map_or(Ok(()), Err)?;
    let stopped = if interrupted.load(Ordering::Relaxed) { SIGNALLED + SIGINT } else { 0 };
    Ok(CommandStatus::OfProgram(outcome.status.map_or(stopped, exit_code) as u8))
}

fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return SIGNALLED + signal;
    }
    status.code().unwrap_or(1)
}

pub(super) fn summarise(Remarks { refusals, notes }: &Remarks) {
    list("note", notes, |note| format!(": {note}"));
    list("refused", refusals, |refusal| {
        let stage = refusal.stage.map(|stage| format!(", {stage}")).unwrap_or_default();
        let offset = refusal.offset.map(|offset| format!(" at {offset}")).unwrap_or_default();
        format!("{stage}{offset}: {refusal}")
    });
}

fn list<T: Clone + Eq + Hash, D: Display>(label: &str, causes: &Causes<T>, describe: impl Fn(&T) -> D) {
    const MAX_CAUSES: usize = 20;
    let mut unlisted = causes.total;
    for (cause, Occurrences { first, count }) in causes.list().into_iter().take(MAX_CAUSES) {
        let others = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
        say(format_args!("wavelens: {label}: event {first}{others}{}", describe(cause)));
        unlisted -= count;
    }
    if unlisted > 0 {
        say(format_args!("wavelens: {label}: {unlisted} more; `wavelens replay --json` lists them all from a capture"));
    }
}
