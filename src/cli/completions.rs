//! `wavelens completions`: a completion script for a shell.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;

use super::CommandStatus;

/// Print a script that completes wavelens commands in a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wavelens completions bash > ~/.local/share/bash-completion/completions/wavelens
  wavelens completions fish > ~/.config/fish/completions/wavelens.fish")]
pub struct Arguments {
    shell: Shell,
}

pub fn run(Arguments { shell }: Arguments) -> anyhow::Result<CommandStatus> {
    // The generator panics if its output fails, as a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut super::Arguments::command(), "wavelens", &mut script);
    io::stdout().write_all(&script)?;
    Ok(CommandStatus::AllRan)
}
