//! The command line: a file per subcommand. Results go to stdout, messages to stderr.

mod advise;
mod bench;
mod completions;
mod doctor;
mod events;
mod export;
mod live;
mod opcodes;
mod record;
mod replay;
mod report;
mod residency;
mod shader;
mod source;
mod values;
mod window;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// A GPU-state debugger for captured AMD RDNA2 frames.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
#[command(after_help = "Examples:
  wavelens                                            open the demo
  wavelens game.pm4log.zst                            open a capture, a session or a shader
  wavelens record -o game.pm4log.zst -- neverball     record a program, with no AMD card
  wavelens replay game.pm4log.zst --png frame.png     draw a capture without a window
  wavelens shader dump.bin --stage ps                 see why a shader is refused

Exit status: 0 all ran, 1 something was refused, 2 the input or the call is unusable.")]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    window: window::Arguments,
}

#[derive(Subcommand)]
enum Command {
    Record(record::Arguments),
    Live(live::Arguments),
    Replay(replay::Arguments),
    Shader(shader::Arguments),
    Opcodes(opcodes::Arguments),
    Events(events::Arguments),
    Residency(residency::Arguments),
    Export(export::Arguments),
    Advise(advise::Arguments),
    Bench(bench::Arguments),
    Report(report::Arguments),
    Doctor(doctor::Arguments),
    Completions(completions::Arguments),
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
        // The reader of our output, such as `head`, has seen enough.
        Err(error) if error.downcast_ref().map(std::io::Error::kind) == Some(std::io::ErrorKind::BrokenPipe) => {
            ExitCode::from(2)
        }
        Err(error) => {
            eprintln!("wavelens: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn dispatch(arguments: Arguments) -> anyhow::Result<Outcome> {
    match arguments.command {
        None => window::run(arguments.window),
        Some(command) => match command {
            Command::Record(arguments) => record::run(arguments),
            Command::Live(arguments) => live::run(arguments),
            Command::Report(arguments) => report::run(arguments),
            Command::Doctor(arguments) => doctor::run(arguments),
            Command::Completions(arguments) => completions::run(arguments),
            Command::Replay(arguments) => replay::run(&arguments),
            Command::Shader(arguments) => shader::run(&arguments),
            Command::Opcodes(arguments) => opcodes::run(&arguments),
            Command::Events(arguments) => events::run(&arguments),
            Command::Residency(arguments) => residency::run(&arguments),
            Command::Export(arguments) => export::run(&arguments),
            Command::Advise(arguments) => advise::run(&arguments),
            Command::Bench(arguments) => bench::run(&arguments),
        },
    }
}
