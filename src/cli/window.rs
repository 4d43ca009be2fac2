//! `wavelens [FILE]`: the window.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::CommandStatus;
use super::input::{DialectChoice, StreamOptions};
use crate::capture::Capture;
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
}

pub fn run(arguments: Arguments) -> anyhow::Result<CommandStatus> {
    let adds_to_stream = !arguments.stream.additions(arguments.dialect).is_empty();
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
    ui::run(start, arguments.adapter)?;
    Ok(CommandStatus::AllRan)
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
