//! `wavelens record`: runs a program on the stand-in GPU and writes its capture.

use std::ffi::OsString;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use indicatif::{HumanBytes, ProgressBar};

use super::terminal::say;
use super::{CommandStatus, values};
use crate::capture::CaptureWriter;
use crate::output::{self, OldFile};
use crate::record::{
    self, CaptureOutput, Destinations, Hold, OpenOutput, Options, Outcome, RecordProgress, Recording, Surfaces,
};

pub(super) const POLL: Duration = Duration::from_millis(50);

/// Record an OpenGL or Vulkan program as RDNA2 work, with no AMD card
///
/// The program runs on a stand-in GPU that draws nothing, so its window stays blank and read-backs give zeros.
/// Recording ends when the program does, after --frames, or on Ctrl+C.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wavelens record -o game.pm4log.zst --skip 100 --frames 60 -- neverball
  xvfb-run wavelens record -o cube.pm4log.zst --frames 10 -- vkcube")]
pub struct Arguments {
    /// The capture to write; compressed if its name ends in .zst
    #[arg(short, long, value_name = "CAPTURE")]
    output: PathBuf,
    #[command(flatten)]
    launch: LaunchOptions,
}

/// What `record`, `run` and `live` share.
#[derive(clap::Args)]
pub(super) struct LaunchOptions {
    /// Leave out the drawing of the first N frames, and keep what later frames need from them
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = values::number::<u32>)]
    skip: u32,
    /// End the program after N recorded frames
    #[arg(long, value_name = "N", value_parser = values::positive)]
    frames: Option<u32>,
    /// How the driver lays out images
    #[arg(long, value_enum, default_value_t)]
    surfaces: Surfaces,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    #[arg(value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

impl From<LaunchOptions> for Options {
    fn from(LaunchOptions { skip, frames, surfaces, command }: LaunchOptions) -> Self {
        let mut words = command.into_iter();
        let program = words.next().unwrap_or_default();
        Self { program, arguments: words.collect(), surfaces, skip, frames, hold: Hold::default() }
    }
}

pub fn run(Arguments { output, launch }: Arguments) -> anyhow::Result<CommandStatus> {
    let interrupted = record::catch_interrupts()?;
    let (file, open) = CaptureFile::new(output, &launch);
    let recording = Recording::start(launch.into(), Destinations { capture: Some(open), renderer: None })?;
    let mut status = StatusLine::new();
    while !recording.has_ended() && !interrupted.load(Ordering::Relaxed) {
        status.show(&recording.progress());
        thread::sleep(POLL);
    }
    let outcome = status.finish(recording)?;
    if let Some(cause) = outcome.idle_cause {
        anyhow::bail!("nothing was recorded: {cause}");
    }
    file.keep(&outcome.progress);
    Ok(CommandStatus::AllRan)
}

/// The capture that the command line names. Unless it is kept, the file that it replaced comes back.
pub(super) struct CaptureFile {
    path: PathBuf,
    old: mpsc::Receiver<OldFile>,
}

impl CaptureFile {
    pub fn new(path: PathBuf, launch: &LaunchOptions) -> (Self, OpenOutput) {
        let (created, (set_aside, old)) = (path.clone(), mpsc::channel());
        let inputs: Vec<_> = launch.command.iter().map(PathBuf::from).collect();
        (Self { path, old }, Box::new(move || create(&created, &inputs, &set_aside)))
    }

    pub fn keep(self, progress: &RecordProgress) {
        self.old.try_iter().for_each(OldFile::discard);
        let size = fs::metadata(&self.path).map_or(0, |file| file.len());
        say(format_args!("Wrote {} ({}): {}", self.path.display(), HumanBytes(size), describe(progress)));
    }
}

/// The file that was at `path` goes to `set_aside`, and comes back unless the recording succeeds.
fn create(path: &Path, inputs: &[PathBuf], set_aside: &mpsc::Sender<OldFile>) -> io::Result<CaptureOutput> {
    let named = |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", path.display()));
    let (file, old) = output::start_file(path, inputs).map_err(named)?;
    _ = set_aside.send(old);
    let file: Box<dyn Write + Send> = Box::new(BufWriter::with_capacity(1 << 20, file));
    match path.extension() {
        Some(extension) if extension.eq_ignore_ascii_case("zst") => CaptureWriter::compressed(file),
        _ => CaptureWriter::new(file),
    }
}

fn describe(progress: &RecordProgress) -> String {
    let RecordProgress { frames, skipped_frames, written_bytes, .. } = *progress;
    let noun = if frames == 1 { "frame" } else { "frames" };
    let skipped = if skipped_frames > 0 { format!(" after {skipped_frames} skipped") } else { String::new() };
    format!("{frames} {noun}{skipped}, {} of memory writes", HumanBytes(written_bytes))
}

/// A line of progress, on a terminal, and each warning once.
pub(super) struct StatusLine {
    line: ProgressBar,
    warnings_shown: usize,
}

impl StatusLine {
    pub fn new() -> Self {
        Self { line: ProgressBar::new_spinner(), warnings_shown: 0 }
    }

    /// Only the warnings, for a program that has the terminal.
    pub fn hidden() -> Self {
        Self { line: ProgressBar::hidden(), warnings_shown: 0 }
    }

    pub fn show(&mut self, progress: &RecordProgress) {
        self.warn(progress);
        self.line.set_message(format!("Recording: {}", describe(progress)));
    }

    fn warn(&mut self, progress: &RecordProgress) {
        for warning in progress.warnings.iter().skip(self.warnings_shown) {
            self.line.suspend(|| say(format_args!("wavelens: warning: {warning}")));
        }
        self.warnings_shown = progress.warnings.len();
    }

    pub fn finish(mut self, recording: Recording) -> anyhow::Result<Outcome> {
        self.line.finish_and_clear();
        recording.finish().inspect(|outcome| self.warn(&outcome.progress))
    }
}
