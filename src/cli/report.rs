//! `wavelens report`: a session as one page.

use std::path::PathBuf;

use anyhow::Context;

use super::terminal::say;
use super::{CommandStatus, input, written};
use crate::gpu::Device;
use crate::output::write_bytes;
use crate::replay::{Replayer, Settings};
use crate::session::report::{ReportFormat, ReportQuery, SessionReport};
use crate::session::{self, CaptureSource, Document, DumpSet};

/// Write a session's notes, with pictures, listings and plots, as one page
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wavelens report bug.session.ron -o bug.html
  wavelens report bug.session.ron --capture moved/game.pm4log.zst -o bug.md")]
pub struct Arguments {
    /// A .session.ron file, or a .session.zip bundle
    session: PathBuf,
    /// The page to write: .html or .md
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Use this capture, shader or folder instead of the one that the session names
    #[arg(long)]
    capture: Option<PathBuf>,
    /// Use the adapter whose name contains this; `wavelens doctor` lists them
    #[arg(long, value_name = "NAME")]
    adapter: Option<String>,
    #[command(flatten)]
    dialect: input::DialectChoice,
}

/// Refusals are part of what is reported, so they do not change the exit status.
pub fn run(Arguments { session, output, capture, adapter, dialect }: Arguments) -> anyhow::Result<CommandStatus> {
    let format = ReportFormat::of(&output).with_context(|| format!("{} must end in .html or .md", output.display()))?;
    let mut document = Document::open(&session).with_context(|| format!("{} cannot be opened", session.display()))?;
    let mut inputs = document.files();
    if let Some(path) = capture {
        inputs.push(path.clone());
        document.relink(CaptureSource::at(&path));
    }
    let (from, name) = (document.session().capture.clone(), session.file_name().unwrap_or_default().to_string_lossy());
    let report = if let CaptureSource::Dumps(path) = &from {
        let dumps =
            DumpSet::read(path).with_context(|| format!("{from} cannot be opened (--capture names another)"))?;
        inputs.extend(dumps.files());
        SessionReport::of_dumps(document.session(), &name, &dumps)
    } else {
        of_capture(document, name.into_owned(), dialect, adapter.as_deref(), &mut inputs)?
    };
    written(&output, write_bytes(&output, &inputs, report.render(format)))?;
    Ok(CommandStatus::AllRan)
}

/// Adds the files that it reads to `inputs`.
fn of_capture(
    mut document: Document,
    name: String,
    dialect: input::DialectChoice,
    adapter: Option<&str>,
    inputs: &mut Vec<PathBuf>,
) -> anyhow::Result<SessionReport> {
    let from = document.session().capture.clone();
    let capture =
        from.open().with_context(|| format!("the capture, {from}, cannot be opened (--capture names another)"))?;
    let capture = document.agree_on_dialect(capture.in_dialect(dialect.chosen));
    input::require_undamaged(&capture)?;
    input::say_remarks(&capture);
    inputs.extend(capture.files());
    if session::identity(&capture).is_some_and(|hash| !document.check_capture(&hash)) {
        say(format_args!(
            "wavelens: warning: {from} is not the session's capture; only notes on programs and textures carry over"
        ));
    }

    let settings = document.session().setup.applied_to(&Settings::default());
    let mut replayer = Replayer::new(capture, Device::open(adapter)?, settings);
    input::show_progress(&mut replayer);
    Ok(replayer.ask(ReportQuery { session: document.session().clone(), name, is_live: false })?)
}
