//! `wavelens [FILE]`: the window.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::CommandStatus;
use super::input::{DialectChoice, LimitFlags, StreamOptions};
use super::shader::DumpFlags;
use crate::capture::Capture;
use crate::session::{self, CaptureSource, Document, Overrides};
use crate::shader::Choices;
use crate::ui::{self, Start};

#[derive(clap::Args)]
pub struct Arguments {
    /// A capture, a session, a command stream, a shader or a folder of shaders [default: the demo]
    file: Option<PathBuf>,
    /// Keep up with a capture that something else is still writing
    #[arg(long, value_name = "CAPTURE", conflicts_with = "file")]
    follow: Option<PathBuf>,
    /// Replay on the adapter whose name contains this; `wavelens doctor` lists them
    #[arg(long, value_name = "NAME")]
    adapter: Option<String>,
    #[command(flatten)]
    stream: StreamOptions,
    #[command(flatten)]
    dialect: DialectChoice,
    #[command(flatten, next_help_heading = "Limits")]
    limits: LimitFlags,
    #[command(flatten, next_help_heading = "For a shader or a folder of shaders")]
    reading: DumpFlags,
}

pub fn run(arguments: Arguments) -> anyhow::Result<CommandStatus> {
    let dumps = arguments.reading.with_target(arguments.stream.target);
    let reads_dumps = dumps != Choices::default() && arguments.file.as_deref().is_some_and(has_dumps);
    if reads_dumps && !arguments.stream.memory.is_empty() {
        bail!("--memory is for a command stream; the debugger's Inputs tab gives a shader its memory");
    } else if !reads_dumps && arguments.reading.with_target(None) != Choices::default() {
        bail!("--stage, --wave and --user-sgprs need a shader or a folder of shaders; a capture states them");
    }
    let overrides =
        Overrides { dumps: if reads_dumps { dumps } else { Choices::default() }, ..arguments.limits.into() };
    let adds_to_stream = !reads_dumps && !arguments.stream.additions(arguments.dialect).is_empty();
    let title = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let start = match (arguments.follow, arguments.file) {
        (None, Some(path)) if adds_to_stream => {
            Start::Imported { capture: arguments.stream.open(&path, arguments.dialect)?, title: title(&path) }
        }
        _ if adds_to_stream => bail!("--target and --memory need the file of a command stream"),
        (Some(path), _) => {
            let capture = Capture::follow(&path).with_context(|| format!("cannot follow {}", path.display()))?;
            let capture = capture.in_dialect(arguments.dialect.chosen);
            Start::Live { capture, title: title(&path) }
        }
        (None, Some(path)) => {
            path.metadata().with_context(|| format!("{} is no command, and cannot be opened", path.display()))?;
            match arguments.dialect.chosen {
                Some(dialect) => Start::PathInDialect(path, dialect),
                None => Start::Path(path),
            }
        }
        (None, None) => Start::Demo,
    };
    require_display()?;
    ui::run(start, arguments.adapter, overrides)?;
    Ok(CommandStatus::AllRan)
}

/// Whether `path` holds shaders, or a session on some.
fn has_dumps(path: &Path) -> bool {
    let of_session = || Document::open(path).ok().map(|document| document.session().capture.clone());
    let source = if session::is_session(path) { of_session() } else { Some(CaptureSource::at(path)) };
    matches!(source, Some(CaptureSource::Dumps(_)))
}

pub fn require_display() -> anyhow::Result<()> {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let needs_server = cfg!(all(unix, not(target_os = "macos")));
    if needs_server && !["DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET"].into_iter().any(is_set) {
        bail!(
            "there is no display to open the window on: neither DISPLAY nor WAYLAND_DISPLAY is set; \
             `wavelens replay CAPTURE --png OUT` draws a capture without one"
        );
    }
    Ok(())
}
