//! `wavelens convert`: saves anything that `replay` opens as a capture.

use std::path::PathBuf;

use super::input::{self, DialectChoice, StreamOptions};
use super::{CommandStatus, written};
use crate::import::Additions;
use crate::output;

/// Save a command stream and its memory, from an emulator's or a tool's files, as a capture
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wavelens convert golden/c1/c1-present-1.json -o present.pm4log.zst
  wavelens convert commands.hex --target gfx1013 --memory 0x20001c000=stage.bin -o draw.pm4log.zst")]
pub struct Arguments {
    /// A bare PM4 stream, a ring, KytyPS5's log, PS5_Vulkan's recording, Orbistoun's dispatch folder, or a capture
    file: PathBuf,
    /// The capture to write; compressed unless its name ends in .pm4log
    #[arg(short, long, value_name = "CAPTURE")]
    output: PathBuf,
    #[command(flatten)]
    stream: StreamOptions,
    #[command(flatten)]
    dialect: DialectChoice,
}

/// Nothing is replayed, so nothing is refused.
pub fn run(Arguments { file, output, stream, dialect }: Arguments) -> anyhow::Result<CommandStatus> {
    let capture = input::open_with(&file, &Additions { dialect: dialect.chosen, ..stream.additions(dialect) })?;
    input::require_undamaged(&capture)?;
    let is_plain = output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pm4log"));
    let save = |out: &mut _| if is_plain { capture.save_uncompressed(out) } else { capture.save(out) };
    written(&output, output::write_file(&output, &capture.files(), save))?;
    Ok(CommandStatus::AllRan)
}
