//! The command line: a file per subcommand. Results go to stdout, messages to stderr.

mod advise;
mod bench;
mod compare;
mod completions;
mod convert;
mod doctor;
mod events;
mod export;
mod input;
mod live;
mod logging;
mod opcodes;
mod record;
mod replay;
mod report;
mod residency;
mod run;
mod shader;
mod terminal;
mod trace;
mod values;
mod why;
mod window;

use std::io;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use clap::{Parser, Subcommand};

/// A GPU-state debugger for captured AMD RDNA2 frames.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
#[command(after_help = "Examples:
  wavelens                                            open the demo
  wavelens game.pm4log.zst                            open a capture, a session or a shader
  wavelens record -o game.pm4log.zst -- neverball     record a program, with no AMD card
  wavelens run -- neverball                           play it, with the replay as its GPU
  wavelens replay game.pm4log.zst --png frame.png     draw a capture without a window
  wavelens compare emulator.pm4log                    find the first draw that an emulator got wrong
  wavelens shader dump.bin --stage ps                 see why a shader is refused

Exit status: 0 all ran, 1 something was refused or differs, 2 the input or the call is unusable.")]
struct Arguments {
    #[command(subcommand)]
    command: Option<CliCommand>,
    #[command(flatten)]
    window: window::Arguments,
}

#[derive(Subcommand)]
enum CliCommand {
    Record(record::Arguments),
    Run(run::Arguments),
    Live(live::Arguments),
    Replay(replay::Arguments),
    Compare(compare::Arguments),
    Trace(trace::Arguments),
    Shader(shader::Arguments),
    Opcodes(opcodes::Arguments),
    Events(events::Arguments),
    Residency(residency::Arguments),
    Export(export::Arguments),
    Convert(convert::Arguments),
    Advise(advise::Arguments),
    Bench(bench::Arguments),
    Report(report::Arguments),
    Doctor(doctor::Arguments),
    Completions(completions::Arguments),
}

/// How a command ended, when its input was usable.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CommandStatus {
    AllRan,
    SomethingRefused,
    /// The exit status of a program that the command ran.
    OfProgram(u8),
    SomethingDiffers,
}

/// Runs the `wavelens` command on this process's arguments.
pub fn run() -> ExitCode {
    let arguments = Arguments::try_parse().unwrap_or_else(|error| {
        // clap quotes the word that it cannot place, and that may be any file's name.
        let words = std::env::args_os().map(|word| terminal::escaped(word.display()));
        Arguments::try_parse_from(words).err().unwrap_or(error).exit()
    });
    match logging::start().and_then(|()| dispatch(arguments)) {
        Ok(CommandStatus::AllRan) => ExitCode::SUCCESS,
        Ok(CommandStatus::OfProgram(code)) => ExitCode::from(code),
        Ok(CommandStatus::SomethingRefused | CommandStatus::SomethingDiffers) => ExitCode::from(1),
        // The reader of our output, such as `head`, has seen enough.
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) => ExitCode::from(2),
        Err(error) => {
            terminal::say(format_args!("wavelens: {error:#}"));
            ExitCode::from(2)
        }
    }
}

/// Names the file in an error of [`crate::output`].
fn written<T>(path: &Path, result: io::Result<T>) -> anyhow::Result<T> {
    result.with_context(|| format!("{} cannot be written", path.display()))
}

fn dispatch(arguments: Arguments) -> anyhow::Result<CommandStatus> {
    let Some(command) = arguments.command else { return window::run(arguments.window) };
    match command {
        CliCommand::Record(arguments) => record::run(arguments),
        CliCommand::Run(arguments) => run::run(arguments),
        CliCommand::Live(arguments) => live::run(arguments),
        CliCommand::Report(arguments) => report::run(arguments),
        CliCommand::Convert(arguments) => convert::run(arguments),
        CliCommand::Doctor(arguments) => doctor::run(arguments),
        CliCommand::Completions(arguments) => completions::run(arguments),
        CliCommand::Replay(arguments) => replay::run(&arguments),
        CliCommand::Compare(arguments) => compare::run(&arguments),
        CliCommand::Trace(arguments) => trace::run(&arguments),
        CliCommand::Shader(arguments) => shader::run(&arguments),
        CliCommand::Opcodes(arguments) => opcodes::run(&arguments),
        CliCommand::Events(arguments) => events::run(&arguments),
        CliCommand::Residency(arguments) => residency::run(&arguments),
        CliCommand::Export(arguments) => export::run(&arguments),
        CliCommand::Advise(arguments) => advise::run(&arguments),
        CliCommand::Bench(arguments) => bench::run(&arguments),
    }
}
