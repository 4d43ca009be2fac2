//! `wavelens compare`: checks the replay against what an emulator saw, and names the events at which the two part.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{anyhow, bail};

use super::input::{self, ReplayInput};
use super::terminal::{escaped, say};
use super::{CommandStatus, values};
use crate::capture::{Address, EventId, FrameId, limits};
use crate::replay::differences::{
    Difference, Differences, DifferencesQuery, Expected, Source, Suspect, Theirs, Tolerance,
};
use crate::replay::{Journal, Position, Replayer};

/// The text lists this many differences, and this many suspects of each.
const LISTED: usize = 5;

/// Check the replay against what an emulator saw, and name the first event that differs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wavelens compare game.pm4log                                       check the capture's own observations
  wavelens compare game.pm4log --frame 1 --expect 0x200010000=screen.png
  wavelens compare kernel.pm4log --expect 0x300000=result.bin --float-tolerance 1e-5 --json

Exit status: 0 all agrees, 1 something differs, was refused or could not be checked, 2 the input or the call is unusable.")]
pub struct Arguments {
    /// Stop at the end of this frame, counted from 0
    #[arg(long, value_name = "N", value_parser = values::number::<u32>, conflicts_with = "event")]
    frame: Option<u32>,
    /// Stop after this event, counted from 0
    #[arg(long, value_name = "N", value_parser = values::number::<u32>)]
    event: Option<u32>,
    /// What the emulator had at the stop: a PNG of the surface at that address, or else bytes; may be repeated
    #[arg(long, value_name = "ADDRESS=FILE", value_parser = expectation)]
    expect: Vec<(Address, PathBuf)>,
    /// The PNG files are upside down
    #[arg(long, requires = "expect")]
    flip_y: bool,
    /// How far a normalised colour may be off, in 255ths; in 1023rds where both sides have more than 8 bits
    #[arg(long, value_name = "STEPS", default_value_t = Tolerance::default().steps, value_parser = values::number::<u32>)]
    tolerance: u32,
    /// The relative error allowed in floats and depths. It also has words of memory read as floats [default: by format]
    #[arg(long, value_name = "SHARE", value_parser = Tolerance::parse_float)]
    float_tolerance: Option<f64>,
    /// Print every difference as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: ReplayInput,
}

fn expectation(text: &str) -> Result<(Address, PathBuf), String> {
    let (address, path) = text.split_once('=').ok_or("it must look like 0x200010000=screen.png")?;
    Ok((values::address(address)?, path.into()))
}

pub fn run(arguments: &Arguments) -> anyhow::Result<CommandStatus> {
    let frame_end = arguments.frame.map(|frame| Position::FrameEnd(FrameId(frame)));
    let until = frame_end.or(arguments.event.map(|event| Position::After(EventId(event)))).unwrap_or(Position::End);
    let expected = arguments.expect.iter().map(|(address, path)| {
        let theirs = Theirs::read_file(path, limits::OBSERVED_BYTES)
            .and_then(|bytes| Theirs::from_file(bytes, arguments.flip_y));
        let theirs = Arc::new(theirs.map_err(|cause| anyhow!("{} cannot be read: {cause}", path.display()))?);
        Ok(Expected { name: path.display().to_string(), address: *address, at: until, theirs })
    });
    let expected: Vec<_> = expected.collect::<anyhow::Result<_>>()?;

    let capture = arguments.source.open()?;
    if !capture.wait().has_observations && expected.is_empty() {
        input::require_undamaged(&capture)?;
        bail!("there is nothing to compare: the capture has no observations, and no --expect was given");
    }
    // Suspects are found by going back, so this replay keeps checkpoints.
    let mut replayer = Replayer::new(capture, arguments.source.options.device()?, arguments.source.options.settings());
    input::show_progress(&mut replayer);
    let tolerance = Tolerance { steps: arguments.tolerance, float: arguments.float_tolerance };
    let found = replayer.ask(DifferencesQuery { until, expected, tolerance })?;
    input::hide_progress(&mut replayer);

    let mut out = BufWriter::new(io::stdout().lock());
    if arguments.json {
        serde_json::to_writer(&mut out, &found)?;
        writeln!(out)?;
    } else {
        lines(&found, &replayer.journal()).into_iter().try_for_each(|line| writeln!(out, "{}", escaped(line)))?;
    }
    out.flush()?;
    for unchecked in found.unchecked.iter().take(LISTED) {
        say(format_args!("not checked: {unchecked}"));
    }
    let status = input::conclude(&replayer)?;
    // A surface that only refused draws would have made is missing for a reason that has been given.
    if status == CommandStatus::AllRan && found.unchecked.iter().any(|it| matches!(it.source, Source::File(_))) {
        bail!("a file of --expect does not fit the capture");
    }
    Ok(if found.differences.is_empty() && found.unchecked.is_empty() {
        status
    } else {
        CommandStatus::SomethingDiffers
    })
}

fn lines(found: &Differences, journal: &Journal) -> Vec<String> {
    let (all, mut lines) = (found.differences.len(), Vec::new());
    let new = found.differences.iter().filter(|difference| difference.elements.new > 0);
    let mut listed = 0;
    for difference in new.take(LISTED) {
        describe(difference, journal, &mut lines);
        listed += 1;
    }
    let unlisted =
        if listed < all { format!(", of which --json lists the other {}", all - listed) } else { String::new() };
    let unchecked = match found.unchecked.len() {
        0 => String::new(),
        count => format!("; not checked: {count}"),
    };
    lines.push(format!("checked: {}; differences: {all}{unlisted}{unchecked}", found.checked));
    lines
}

fn describe(difference: &Difference, journal: &Journal, lines: &mut Vec<String>) {
    let title = difference.likeliest().map_or("no event".into(), |event| Suspect::title(event, journal));
    lines.push(format!("{title}, frame {}", difference.frame));
    let mut add = |name: &str, text: String| lines.push(format!("  {name:<9}{text}"));
    add("found", difference.headline(journal));
    add("first", difference.first_values());
    for suspect in difference.suspects.iter().take(LISTED) {
        add("suspect", format!("event {}: {}", suspect.event, suspect.evidence(difference.elements.unit)));
    }
    if let Some(only) = &difference.only_suspects_use {
        only.lists().for_each(|(name, list)| {
            add(name, format!("{list} (in none of the frame's {} other draws and dispatches)", only.others))
        });
    }
    for input in difference.suspects.iter().take(1).flat_map(|suspect| &suspect.inputs) {
        add("input", format!("{}, from event {}; observe it to rule that out", input.address, input.event));
    }
    difference.cautions().into_iter().for_each(|caution| add("note", caution));
    lines.push(String::new());
}
