//! `wavelens events`: lists a capture's events, and on demand their packets and registers, or asks about them.

use std::io::{self, BufWriter, Write};

use anyhow::Context;

use super::input::{self, ReplayInput};
use super::{CommandStatus, values, why};
use crate::capture::{EventId, FrameId};
use crate::pm4::{Packet, Register};
use crate::replay::journal::EventFlags;
use crate::replay::query::{FirstNanQuery, FunnelQuery};
use crate::replay::{Position, ReplayError, Replayer, Settings};

/// List the events of a capture or a bare PM4 stream
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wavelens events game.pm4log.zst --frame 59
  wavelens events game.pm4log.zst --event 4711 --packets --registers
  wavelens events game.pm4log.zst --event 4711 --why
  wavelens events game.pm4log.zst --first-nan --json
  wavelens events commands.pm4 --packets")]
#[command(group = clap::ArgGroup::new("question").args(["why", "first_nan"]).conflicts_with_all(["packets", "registers"]))]
pub struct Arguments {
    /// List only this frame, counted from 0
    #[arg(long, value_name = "N", value_parser = values::number::<u32>, conflicts_with = "event")]
    frame: Option<u32>,
    /// List only this event, counted from 0
    #[arg(long, value_name = "N", value_parser = values::number::<u32>)]
    event: Option<u32>,
    /// List each event's packets, with their fields
    #[arg(long)]
    packets: bool,
    /// List the registers as the last listed event leaves them
    #[arg(long)]
    registers: bool,
    /// Count what gets through each step of the draw's pipeline, and say why it changes nothing
    #[arg(long, requires = "event", conflicts_with = "frame")]
    why: bool,
    /// Find the first event that puts a NaN into a target
    #[arg(long)]
    first_nan: bool,
    /// Print the answer to --why or --first-nan as JSON
    #[arg(long, requires = "question")]
    json: bool,
    #[command(flatten)]
    source: ReplayInput,
}

const MARK_NAMES: [(EventFlags, &str); 6] = [
    (EventFlags::REFUSED, "refused"),
    (EventFlags::SKIPPED, "skipped"),
    (EventFlags::TEXTURE_DRAIN, "texture drain"),
    (EventFlags::PIPELINE_DRAIN, "pipeline drain"),
    (EventFlags::UPLOADED, "upload"),
    (EventFlags::BUILT, "build"),
];

pub fn run(arguments: &Arguments) -> anyhow::Result<CommandStatus> {
    let mut replayer = arguments.source.replayer()?;
    let mut out = BufWriter::new(io::stdout().lock());
    if arguments.why || arguments.first_nan {
        answer(arguments, &mut replayer, &mut out)?;
    } else if let Some(event) = arguments.event {
        replayer.seek(EventId(event))?;
        input::hide_progress(&mut replayer);
        write_event(&replayer, EventId(event), arguments.packets, &mut out)?;
    } else {
        if let Some(before) = arguments.frame.and_then(|frame| frame.checked_sub(1)) {
            replayer.seek(Position::FrameEnd(FrameId(before)))?;
        }
        input::hide_progress(&mut replayer);
        write_events(&mut replayer, arguments.frame.map(FrameId), arguments.packets, &mut out)?;
    }
    let trailing = replayer.packets();
    if arguments.packets && replayer.position() == Some(Position::End) && !trailing.is_empty() {
        writeln!(out, "after the last event")?;
        trailing.iter().try_for_each(|packet| write_packet(packet, &mut out))?;
    }
    if arguments.registers {
        let written = replayer.state().written();
        written.into_iter().try_for_each(|(register, value)| write_register(register, value, &mut out))?;
    }
    out.flush()?;
    replayer.finish()?;
    input::conclude(&replayer)
}

fn answer(arguments: &Arguments, replayer: &mut Replayer, out: &mut impl Write) -> anyhow::Result<()> {
    // Both questions go back to just before an event.
    replayer.set_settings(Settings { checkpoint_budget: None, ..replayer.settings().clone() });
    let events = match (arguments.event.map(EventId), arguments.frame.map(FrameId)) {
        (Some(event), _) => replayer.seek(event).map(|()| event..event.next())?,
        (_, Some(frame)) => {
            replayer.seek(Position::FrameEnd(frame))?;
            replayer.journal().outline.frames().get(frame.index()).map(|frame| frame.events.clone()).unwrap_or_default()
        }
        (None, None) => EventId(0)..EventId(u32::MAX),
    };
    if arguments.first_nan {
        let search = replayer.ask(FirstNanQuery(events))?;
        input::hide_progress(replayer);
        return Ok(if arguments.json { write_json(&search, out) } else { why::write_nan(&search, out) }?);
    }
    let event = events.start;
    let funnel = replayer
        .ask(FunnelQuery(event))?
        .with_context(|| format!("event {event} is not a draw, so it has no funnel"))?;
    input::hide_progress(replayer);
    if arguments.json {
        return Ok(write_json(&funnel, out)?);
    }
    write_event(replayer, event, false, out)?;
    Ok(why::write_funnel(&funnel, out)?)
}

fn write_json(answer: &impl serde::Serialize, out: &mut impl Write) -> io::Result<()> {
    serde_json::to_writer(&mut *out, answer)?;
    writeln!(out)
}

fn write_events(
    replayer: &mut Replayer,
    frame: Option<FrameId>,
    packets: bool,
    out: &mut impl Write,
) -> anyhow::Result<()> {
    let last = frame.map_or(Position::End, Position::FrameEnd);
    loop {
        match replayer.step()? {
            Position::After(event) => write_event(replayer, event, packets, out)?,
            reached if reached == last => return Ok(()),
            Position::End => {
                return match replayer.seek(last) {
                    Err(ReplayError::Capture(_)) => Ok(()),
                    other => Ok(other?),
                };
            }
            Position::Before(_) | Position::FrameEnd(_) => {}
        }
    }
}

fn write_event(replayer: &Replayer, id: EventId, packets: bool, out: &mut impl Write) -> io::Result<()> {
    let journal = replayer.journal();
    let (Some(event), Some(outcome)) = (journal.outline.event(id), journal.outcome(id)) else { return Ok(()) };
    let target = outcome.target.map(|target| match journal.outline.label(target, id) {
        Some(label) => format!("to {target} {label:?}"),
        None => format!("to {target}"),
    });
    let marker = journal.outline.markers_at(id).next().map(|marker| format!("in {:?}", marker.name));
    let marks = MARK_NAMES.iter().filter(|(mark, _)| outcome.marks.has(*mark)).map(|(_, name)| format!("[{name}]"));
    let details: Vec<_> = target.into_iter().chain(marker).chain(marks).collect();
    let (frame, work) = (journal.outline.frame_of(id), event.work.to_string());
    let line = format!("frame {frame:<4} event {id:<7} {:<20} {work:<20} {}", event.opcode, details.join(" "));
    writeln!(out, "{}", line.trim_end())?;
    if packets { replayer.packets().iter().try_for_each(|packet| write_packet(packet, out)) } else { Ok(()) }
}

fn write_packet(packet: &Packet, out: &mut impl Write) -> io::Result<()> {
    let (registers, others): (Vec<_>, Vec<_>) = packet.fields().into_iter().partition(|field| field.register.is_some());
    let others: String = others.iter().map(|field| format!("  {}: {}", field.name, field.text)).collect();
    writeln!(out, "  {} {}{others}", packet.address, packet.opcode)?;
    registers
        .iter()
        .filter_map(|field| field.register)
        .try_for_each(|(register, value)| write_register(register, value, out))
}

fn write_register(register: Register, value: u32, out: &mut impl Write) -> io::Result<()> {
    let fields =
        register.info().into_iter().flat_map(|info| info.named_fields()).filter(|field| field.value(value) != 0);
    let fields: String = fields.map(|field| format!(" {}={}", field.name, field.text(value))).collect();
    writeln!(out, "      {register} = {value:#010x}{fields}")
}
