//! `wavelens live`: runs a program as `run` does, and records it into a pipe that the window reads.
//!
//! The window replays the capture on a device of its own, so nothing that the user does there reaches the program's GPU.
//! While the window follows and is the slower side, it stops reading, the pipe fills, and the program waits.

use std::io::{self, BufWriter, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use super::input::ReplayOptions;
use super::record::{LaunchOptions, POLL, StatusLine};
use super::run::summarise;
use super::terminal::say;
use super::{CommandStatus, window};
use crate::capture::{Capture, CaptureWriter};
use crate::gpu::Renderer;
use crate::record::{Destinations, Options, Recording};
use crate::ui::{self, Start};

/// Run an OpenGL or Vulkan program as `run` does, and follow it in the window
///
/// F6 holds the program at its next frame. It ends when the window is closed.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wavelens live -- neverball
  wavelens live --skip 300 --surfaces stock -- supertuxkart --race-now")]
pub struct Arguments {
    #[command(flatten)]
    launch: LaunchOptions,
    #[command(flatten)]
    replay: ReplayOptions,
}

pub fn run(Arguments { launch, replay }: Arguments) -> anyhow::Result<CommandStatus> {
    window::require_display()?;
    let options = Options::from(launch);
    let title = options.program.to_string_lossy().into_owned();
    let (reader, writer) = io::pipe()?;
    let open = || CaptureWriter::new(Box::new(BufWriter::new(writer)) as Box<dyn Write + Send>);
    let (hold, renderer) = (options.hold.clone(), Some(Renderer::new(replay.device()?, replay.settings())));
    let recording = Recording::start(options, Destinations { capture: Some(Box::new(open)), renderer })?;
    let capture = Capture::from_stream(reader)?;
    capture.hold_at_frames(Some(1));

    let mut status = StatusLine::hidden();
    while !recording.has_ended() && capture.status().readable_bytes == 0 {
        status.show(&recording.progress());
        thread::sleep(POLL);
    }
    if recording.has_ended() && recording.progress().submissions == 0 {
        anyhow::bail!("nothing was recorded: {}", status.finish(recording)?.idle_cause.unwrap_or_default());
    }

    let is_closed = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !recording.has_ended() && !is_closed.load(Ordering::Relaxed) {
                status.show(&recording.progress());
                thread::sleep(POLL);
            }
            let finished = status.finish(recording).inspect(|outcome| summarise(&outcome.remarks));
            match finished.and_then(|outcome| outcome.failure.map_or(Ok(()), Err)) {
                // Closing the capture breaks the pipe, which releases a recorder that waits on it.
                Err(error) if error.downcast_ref().map(io::Error::kind) != Some(io::ErrorKind::BrokenPipe) => {
                    say(format_args!("wavelens: {error:#}"))
                }
                _ => {}
            }
        });
        let shown = ui::run(Start::Program { capture, title, hold }, replay.adapter, replay.limits.into());
        is_closed.store(true, Ordering::Relaxed);
        shown.map(|()| CommandStatus::AllRan)
    })
}
