//! The command line: a file per subcommand. Results go to stdout, messages to stderr.

mod completions;
mod record;
mod bench;
mod events;
mod export;
mod replay;
mod residency;
mod source;
mod values;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// A GPU-state debugger for captured AMD RDNA2 frames.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    Record(record::Arguments),
    Completions(completions::Arguments),
    Replay(replay::Arguments),
    Events(events::Arguments),
    Residency(residency::Arguments),
    Export(export::Arguments),
    Bench(bench::Arguments),
}

/// How a command ended, when its input was usable.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    AllRan,
    SomethingRefused,
}

/// Runs the `wavelens` command on this process's arguments.
pub fn run() -> ExitCode {
    match dispatch(Arguments::parse()) {
        Ok(Outcome::AllRan) => ExitCode::SUCCESS,
        Ok(Outcome::SomethingRefused) => ExitCode::from(1),
        Err(error) => {
            eprintln!("wavelens: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn dispatch(arguments: Arguments) -> anyhow::Result<Outcome> {
    match arguments.command {
        None => anyhow::bail!("no command was given"),
        Some(command) => match command {
            Command::Record(arguments) => record::run(arguments),
            Command::Completions(arguments) => completions::run(arguments),
            Command::Replay(arguments) => replay::run(&arguments),
            Command::Events(arguments) => events::run(&arguments),
            Command::Residency(arguments) => residency::run(&arguments),
            Command::Export(arguments) => export::run(&arguments),
            Command::Bench(arguments) => bench::run(&arguments),
        },
    }
}
