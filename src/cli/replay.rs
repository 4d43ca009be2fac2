//! `wavelens replay`: runs a capture without a window, and saves pictures, memory and counts.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use indicatif::BinaryBytes;
use serde::Serialize;

use super::input::{self, ReplayInput};
use super::terminal::say;
use super::{CommandStatus, values, written};
use crate::capture::{Address, Capture, EventId, FrameId, LoadState, Span};
use crate::gpu::policy::Counts;
use crate::output;
use crate::refusal::Refusal;
use crate::replay::query::{ColourQuery, opaque_image};
use crate::replay::{Journal, Position, ReplayError, Replayer, measure};

/// Replay a capture, and save a picture or guest memory
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wavelens replay game.pm4log.zst --frame 59 --png frame.png
  wavelens replay kernel.pm4log --dump 0x800100000000:4096=result.bin
  wavelens replay game.pm4log.zst --texture-budget 16MiB --json")]
pub struct Arguments {
    /// Stop at the end of this frame, counted from 0
    #[arg(long, value_name = "N", value_parser = values::number::<u32>, conflicts_with = "event")]
    frame: Option<u32>,
    /// Stop after this event, counted from 0
    #[arg(long, value_name = "N", value_parser = values::number::<u32>)]
    event: Option<u32>,
    /// Save a colour surface: the presented one, else the last drawn
    #[arg(long, value_name = "OUT")]
    png: Option<PathBuf>,
    /// The base of the surface to save
    #[arg(long, value_name = "A", value_parser = values::address, requires = "png")]
    address: Option<Address>,
    /// Save the picture upside down
    #[arg(long, requires = "png")]
    flip_y: bool,
    /// Save guest memory; may be repeated
    #[arg(long, value_name = "ADDRESS:BYTES=OUT", value_parser = dump)]
    dump: Vec<(Span, PathBuf)>,
    /// Print the counts and refusals as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: ReplayInput,
}

fn dump(text: &str) -> Result<(Span, PathBuf), String> {
    let parts = text.split_once('=').and_then(|(span, path)| Some((span.split_once(':')?, path)));
    let ((address, bytes), path) = parts.ok_or("it must look like 0x1000:256=out.bin")?;
    Ok((Span::new(values::address(address)?, values::size(bytes)?), path.into()))
}

#[derive(Serialize)]
struct Summary<'a> {
    frames: u32,
    events: u32,
    draws: u64,
    dispatches: u64,
    translations: usize,
    #[serde(flatten)]
    tables: Counts,
    refusals: Vec<RefusalEntry<'a>>,
    notes: Vec<NoteEntry<'a>>,
    remarks: &'a [String],
}

#[derive(Serialize)]
struct RefusalEntry<'a> {
    event: EventId,
    #[serde(flatten)]
    refusal: &'a Refusal,
}

#[derive(Serialize)]
struct NoteEntry<'a> {
    first_event: EventId,
    events: usize,
    message: &'a str,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<CommandStatus> {
    let mut replayer = arguments.source.replayer()?;
    let frame_end = arguments.frame.map(|frame| Position::FrameEnd(FrameId(frame)));
    let goal = frame_end.or(arguments.event.map(|event| Position::After(EventId(event)))).unwrap_or(Position::End);
    if let Some(frame) = arguments.frame {
        refuse_absent_frame(replayer.capture(), FrameId(frame))?;
    }
    match replayer.seek(goal) {
        // The readable part is still saved and summarised; the damage is reported last.
        Err(ReplayError::Capture(_)) if input::require_undamaged(replayer.capture()).is_err() => {}
        other => other?,
    }
    replayer.finish()?;
    input::hide_progress(&mut replayer);

    let saved = save(arguments, &mut replayer);
    print_summary(&mut replayer, arguments.json)?;
    let outcome = input::list_refusals(&replayer);
    match input::require_undamaged(replayer.capture()) {
        Err(damage) if replayer.position() != Some(Position::End) => {
            say(format_args!("wavelens: past this point: {damage:#}"))
        }
        result => result?,
    }
    match saved {
        // A surface that only refused draws would have made is missing for a reason that has been given.
        Err(error) if outcome == CommandStatus::SomethingRefused && error.is::<NoSurface>() => {
            say(format_args!("wavelens: {error}"))
        }
        saved => saved?,
    }
    Ok(outcome)
}

/// Says at once what replaying the whole capture would find out.
fn refuse_absent_frame(capture: &Capture, wanted: FrameId) -> Result<(), ReplayError> {
    let status = capture.wait();
    if wanted.0 > status.frames
        && matches!(status.state, LoadState::Complete(_))
        && let Some(count) = measure::frame_count(capture)
    {
        return Err(ReplayError::NoSuchFrame { wanted, count });
    }
    Ok(())
}

#[derive(Debug, thiserror::Error)]
#[error("no picture was saved: no colour surface has been drawn{}", .0.map(|at| format!(" at {at}")).unwrap_or_default())]
struct NoSurface(Option<Address>);

fn save(arguments: &Arguments, replayer: &mut Replayer) -> anyhow::Result<()> {
    let inputs = replayer.capture().files();
    for (span, path) in &arguments.dump {
        let saved = save_memory(replayer, *span, path, &inputs);
        saved.with_context(|| format!("{span} cannot be saved to {}", path.display()))?;
    }
    let Some(path) = &arguments.png else { return Ok(()) };
    written(path, output::write_bytes(path, &inputs, png(replayer, arguments.address, arguments.flip_y)?))
}

/// The colour surface at `address`, or else the presented or last drawn one, as an opaque PNG.
fn png(replayer: &mut Replayer, address: Option<Address>, flip: bool) -> anyhow::Result<Vec<u8>> {
    let pixels = replayer.ask(ColourQuery { at: None, address })?.ok_or(NoSurface(address))??;
    let picture = opaque_image(&pixels).context("the surface's texels do not fill it")?;
    let picture = if flip { image::imageops::flip_vertical(&picture) } else { picture };
    let mut png = io::Cursor::new(Vec::new());
    picture.write_to(&mut png, image::ImageFormat::Png)?;
    Ok(png.into_inner())
}

fn save_memory(replayer: &mut Replayer, span: Span, path: &Path, inputs: &[PathBuf]) -> anyhow::Result<()> {
    const PIECE_BYTES: u64 = 16 << 20;
    replayer.renderer().memory().check(span)?;
    Ok(output::write_file(path, inputs, |file| {
        (0..span.bytes).step_by(PIECE_BYTES as usize).try_for_each(|offset| {
            let mut piece = vec![0; PIECE_BYTES.min(span.bytes - offset) as usize];
            replayer.renderer().read(span.start + offset, &mut piece).map_err(io::Error::other)?;
            file.write_all(&piece)
        })
    })?)
}

/// Prints on stdout what has been run so far.
pub fn print_summary(replayer: &mut Replayer, json: bool) -> anyhow::Result<()> {
    let (totals, translations) = (replayer.totals(), replayer.renderer().translations());
    let journal: &Journal = &replayer.journal();
    let note = |(message, events): (_, &[EventId])| NoteEntry { first_event: events[0], events: events.len(), message };
    let summary = Summary {
        frames: totals.frames,
        events: totals.events,
        draws: totals.draws,
        dispatches: totals.dispatches,
        translations,
        tables: totals.tables,
        refusals: journal
            .refusals
            .all()
            .map(|(event, entry)| RefusalEntry { event, refusal: &entry.refusal })
            .collect(),
        notes: journal.notes.groups().map(|(message, events)| note((message.as_str(), events))).collect(),
        remarks: replayer.capture().remarks(),
    };
    let mut out = BufWriter::new(io::stdout().lock());
    if json {
        serde_json::to_writer(&mut out, &summary)?;
        writeln!(out)?;
    } else {
        summary.write_text(&mut out)?;
    }
    Ok(out.flush()?)
}

impl Summary<'_> {
    fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        let tables = &self.tables;
        let rows = [
            ("frames", self.frames.to_string()),
            ("events", self.events.to_string()),
            ("draws", self.draws.to_string()),
            ("dispatches", self.dispatches.to_string()),
            ("translations", self.translations.to_string()),
            ("pipeline builds", tables.pipeline_builds.to_string()),
            ("pipeline drains", tables.pipeline_drains.to_string()),
            ("texture uploads", tables.texture_uploads.to_string()),
            ("texture drains", tables.texture_drains.to_string()),
            ("kept", BinaryBytes(tables.kept_bytes).to_string()),
            ("refusals", self.refusals.len().to_string()),
        ];
        write!(out, "{}", values::table(&rows.map(|(name, value)| vec![name.to_owned(), value])))?;
        self.notes.iter().try_for_each(|NoteEntry { first_event, events, message }| {
            writeln!(out, "note: {message} ({events} events, from {first_event})")
        })
    }
}
