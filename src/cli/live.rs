//! `wavelens live`: records a program into a pipe that the window reads.
//!
//! When the replay lags, the window stops reading, the pipe fills, and the program waits in its next submission.

use std::io::{self, BufWriter, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use super::record::{LaunchOptions, POLL, StatusLine};
use super::terminal::say;
use super::{CommandStatus, window};
use crate::capture::{Capture, CaptureWriter};
use crate::record::{Options, Recording};
use crate::ui::{self, Start};

/// Run an EGL, SDL2 or Vulkan program on the stand-in GPU, and follow it in the window
///
/// The program is held back when the replay is slower, and ends when the window is closed.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wavelens live -- neverball
  wavelens live --skip 300 --surfaces stock -- supertuxkart --race-now")]
pub struct Arguments {
    /// Replay on the adapter whose name contains this; `wavelens doctor` lists them
    #[arg(long, value_name = "NAME")]
    adapter: Option<String>,
    #[command(flatten)]
    launch: LaunchOptions,
}

pub fn run(Arguments { adapter, launch }: Arguments) -> anyhow::Result<CommandStatus> {
    window::require_display()?;
    let options = Options::from(launch);
    let title = options.program.to_string_lossy().into_owned();
    let (reader, writer) = io::pipe()?;
    let open = || CaptureWriter::new(Box::new(BufWriter::new(writer)) as Box<dyn Write + Send>);
    let recording = Recording::start(options, Box::new(open))?;
    let capture = Capture::from_stream(reader)?;
    capture.hold_at_frames(Some(1));

    let mut status = StatusLine::new();
    while !recording.has_ended() && capture.status().readable_bytes == 0 {
        status.show(&recording.progress());
        thread::sleep(POLL);
    }
    if recording.has_ended() && recording.progress().submissions == 0 {
        return status.finish(recording).map(|_| CommandStatus::AllRan);
    }

    let is_closed = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !recording.has_ended() && !is_closed.load(Ordering::Relaxed) {
                status.show(&recording.progress());
                thread::sleep(POLL);
            }
            match status.finish(recording) {
                // Closing the capture breaks the pipe, which releases a recorder that waits on it.
                Err(error) if error.downcast_ref().map(io::Error::kind) != Some(io::ErrorKind::BrokenPipe) => {
                    say(format_args!("wavelens: {error:#}"))
                }
                _ => {}
            }
        });
        let shown = ui::run(Start::Live { capture, title }, adapter);
        is_closed.store(true, Ordering::Relaxed);
        shown.map(|()| CommandStatus::AllRan)
    })
}
