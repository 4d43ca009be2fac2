//! `wavelens export`: writes one draw or dispatch as a capture of its own.

use std::path::PathBuf;

use super::input::ReplayInput;
use super::{CommandStatus, values, written};
use crate::capture::EventId;
use crate::output;

/// Write a small capture that reproduces one draw or dispatch
#[derive(clap::Args)]
#[command(after_help = "Example:
  wavelens export game.pm4log.zst --event 4711 -o draw.pm4log.zst")]
pub struct Arguments {
    /// The draw or dispatch, counted from 0 among all events
    #[arg(long, value_name = "N", value_parser = values::number::<u32>)]
    event: u32,
    /// The zstd capture to write
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    source: ReplayInput,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<CommandStatus> {
    let (mut replayer, mut capture) = (arguments.source.replayer()?, Vec::new());
    replayer.export(EventId(arguments.event), &mut capture)?;
    written(&arguments.output, output::write_bytes(&arguments.output, &replayer.capture().files(), capture))?;
    Ok(CommandStatus::AllRan)
}
