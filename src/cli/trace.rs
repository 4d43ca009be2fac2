//! `wavelens trace`: prints a wave's values after each instruction, as JSON lines to diff against an emulator's.

use std::io::{self, BufWriter, Write};

use anyhow::{anyhow, ensure};
use serde_json::{Map, Value, json};

use super::input::{self, ReplayInput};
use super::terminal::say;
use super::{CommandStatus, values};
use crate::capture::EventId;
use crate::interpret::{AccessKind, DebugTarget, Debugger, Direction, MemoryAccess, Space, Wave};
use crate::isa::{Fields, RegisterSet, WaveRegister};
use crate::refusal::{RefusalKind, Stage};
use crate::replay::query::DebuggerQuery;

/// Print the values that a pixel, a vertex or a workgroup has after each instruction, as JSON lines
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("subject").required(true)))]
#[command(after_help = "Examples:
  wavelens trace game.pm4log --event 3 --pixel 100,60
  wavelens trace game.pm4log --event 3 --vertex 2 --instance 1
  wavelens trace kernel.pm4log --event 0 --group 1,0,0 --wave 2 --lane 5")]
pub struct Arguments {
    /// The draw or dispatch, counted from 0
    #[arg(long, value_name = "N", value_parser = values::number::<u32>)]
    event: u32,
    /// Run the pixel program for this pixel
    #[arg(long, value_name = "X,Y", group = "subject", value_parser = pixel)]
    pixel: Option<[u32; 2]>,
    /// Run the vertex program for this place among the draw's vertices or indices
    #[arg(long, value_name = "N", group = "subject", value_parser = values::number::<u32>)]
    vertex: Option<u32>,
    /// Run this workgroup
    #[arg(long, value_name = "X[,Y[,Z]]", group = "subject", value_parser = group)]
    group: Option<[u32; 3]>,
    /// In a draw, the stage whose groups --group counts
    #[arg(long, value_name = "hs|gs|vs", requires = "group", value_parser = super::shader::stage)]
    stage: Option<Stage>,
    /// Which of the primitives that cover the pixel, in the order of drawing [default: the one that is seen]
    #[arg(long, value_name = "N", conflicts_with_all = ["vertex", "group"], value_parser = values::number::<usize>)]
    layer: Option<usize>,
    /// The pixel's slice: its layer times the samples, plus its sample
    #[arg(long, value_name = "N", default_value_t = 0, requires = "pixel", value_parser = values::number::<u32>)]
    slice: u32,
    /// The vertex's instance [default: 0]
    #[arg(long, value_name = "N", conflicts_with_all = ["pixel", "group"], value_parser = values::number::<u32>)]
    instance: Option<u32>,
    /// Print only this wave of the workgroup [default: each in turn]
    #[arg(long, value_name = "N", conflicts_with_all = ["pixel", "vertex"], value_parser = values::number::<usize>)]
    wave: Option<usize>,
    /// Print only this lane [default: that of the pixel or vertex, and all of a workgroup's]
    #[arg(long, value_name = "N", value_parser = values::number::<usize>)]
    lane: Option<usize>,
    /// Print every lane of a pixel's or a vertex's wave
    #[arg(long, conflicts_with = "lane")]
    all_lanes: bool,
    #[command(flatten)]
    source: ReplayInput,
}

fn numbers(text: &str) -> Result<Vec<u32>, String> {
    text.split(',').map(values::number).collect()
}

fn pixel(text: &str) -> Result<[u32; 2], String> {
    numbers(text)?.try_into().map_err(|_| "it must look like 100,60".into())
}

fn group(text: &str) -> Result<[u32; 3], String> {
    let mut id = numbers(text)?;
    id.resize(id.len().max(3), 0);
    id.try_into().map_err(|_| "it must look like 1,0,0".into())
}

pub fn run(arguments: &Arguments) -> anyhow::Result<CommandStatus> {
    let target = match (arguments.pixel, arguments.vertex) {
        (Some(at), _) => DebugTarget::Pixel { at, layer: arguments.layer, slice: arguments.slice },
        (_, Some(number)) => DebugTarget::Vertex { number, instance: arguments.instance.unwrap_or(0) },
        _ => match (arguments.stage.filter(|&stage| stage != Stage::Compute), arguments.group.unwrap_or_default()) {
            (Some(stage), [number, 0, 0]) => DebugTarget::Group { stage, number },
            (Some(_), _) => return Err(anyhow!("a group of a draw has one number")),
            (None, id) => DebugTarget::Workgroup(id),
        },
    };
    let mut replayer = arguments.source.replayer()?;
    let started = replayer.ask(DebuggerQuery(EventId(arguments.event), target))?;
    input::hide_progress(&mut replayer);
    let earlier = input::list_refusals(&replayer);
    let mut debugger = match started {
        Ok((debugger, _)) => debugger,
        Err(refusal) if refusal.kind == RefusalKind::InputLimit || earlier == CommandStatus::AllRan => {
            return Err(anyhow!("event {} cannot be traced: {}", arguments.event, refusal.message));
        }
        Err(refusal) => {
            say(format_args!("refused: {refusal}"));
            return Ok(CommandStatus::SomethingRefused);
        }
    };

    let (waves, lanes) = (debugger.group().waves().len(), debugger.wave().lanes());
    let layers = debugger.covering.as_ref().map_or(0, |covering| covering.primitives.len());
    for (name, wanted, count) in
        [("wave", arguments.wave, waves), ("lane", arguments.lane, lanes), ("layer", arguments.layer, layers)]
    {
        ensure!(
            wanted.is_none_or(|wanted| wanted < count),
            "there is no such {name}: there are {count}, counted from 0"
        );
    }
    let own_lane = (arguments.group.is_none() && !arguments.all_lanes).then_some(debugger.lane);
    let lane = arguments.lane.or(own_lane);
    let mut out = BufWriter::new(io::stdout().lock());
    for wave in arguments.wave.map_or(0..waves, |wave| wave..wave + 1) {
        debugger.choose_wave(wave);
        writeln!(out, "{}", launch_line(&debugger, lane))?;
        for _ in 0..debugger.length() {
            debugger.step(Direction::Forwards);
            step_line(&debugger, lane).map_or(Ok(()), |line| writeln!(out, "{line}"))?;
        }
    }
    out.flush()?;
    let Some(refusal) = debugger.stop() else { return Ok(earlier) };
    say(format_args!("refused: the run ended early: {refusal}"));
    Ok(CommandStatus::SomethingRefused)
}

fn hex(word: u32) -> Value {
    format!("{word:#010x}").into()
}

/// One lane's value, or a list of all lanes'.
fn by_lane(wave: &Wave, lane: Option<usize>, value: impl Fn(usize) -> Value) -> Value {
    lane.map_or_else(|| (0..wave.lanes()).map(&value).collect(), &value)
}

fn value(wave: &Wave, register: WaveRegister, lane: Option<usize>) -> Value {
    match register {
        WaveRegister::Scalar(register) => hex(wave.scalar(register)),
        WaveRegister::Vector(register) => by_lane(wave, lane, |lane| hex(wave.vector(register, lane))),
        WaveRegister::Scc => u8::from(wave.scc).into(),
    }
}

fn register_values(
    wave: &Wave,
    registers: impl Iterator<Item = WaveRegister>,
    lane: Option<usize>,
) -> Map<String, Value> {
    registers.map(|register| (register.to_string(), value(wave, register, lane))).collect()
}

fn launch_line(debugger: &Debugger, lane: Option<usize>) -> Value {
    let wave = debugger.wave();
    json!({
        "wave": debugger.wave_number(), "step": 0, "stage": debugger.group().program().setup.stage,
        "lanes": wave.lanes(), "lane": lane, "exec": format!("{:#x}", wave.exec()),
        "registers": register_values(wave, debugger.registers().iter(), lane),
    })
}

fn step_line(debugger: &Debugger, lane: Option<usize>) -> Option<Value> {
    let ((group, step), wave) = (debugger.previous()?, debugger.wave());
    let (instruction, before) = (&group.program().instructions[step.instruction], &group.waves()[step.wave]);
    // A move to a relative register may write any, so only those that it changed are listed.
    let writes = instruction.writes();
    let is_relative = writes.len() >= RegisterSet::GENERAL_SCALARS.len();
    let written =
        writes.iter().filter(|&register| !is_relative || value(before, register, None) != value(wave, register, None));
    let mut line = json!({
        "wave": step.wave, "step": debugger.position(), "offset": instruction.offset.0,
        "instruction": instruction.printed().text, "exec": format!("{:#x}", wave.exec()),
        "registers": register_values(wave, written, lane),
    });
    let is_shown = |access: &&MemoryAccess| lane.zip(access.lane).is_none_or(|(shown, own)| shown == usize::from(own));
    let accesses = Vec::from_iter(step.accesses.iter().filter(is_shown).map(access));
    if !accesses.is_empty() {
        line["memory"] = accesses.into();
    }
    if let Fields::Export(export) = &instruction.fields {
        let words = |lane: usize| {
            let exported =
                wave.exports(lane).find(|(target, _)| *target == export.target && before.exec() >> lane & 1 != 0);
            exported
                .map_or(Value::Null, |(_, it)| it.channels.iter().map(|word| word.map_or(Value::Null, hex)).collect())
        };
        line["export"] = json!({ "target": export.target.to_string(), "words": by_lane(wave, lane, words) });
    }
    Some(line)
}

fn access(access: &MemoryAccess) -> Value {
    let kind = match access.kind {
        AccessKind::Load => "load",
        AccessKind::Store => "store",
        AccessKind::Atomic => "atomic",
    };
    let space = match access.space {
        Space::Guest => "guest",
        Space::Lds => "lds",
        Space::Scratch => "scratch",
    };
    json!({
        "kind": kind, "space": space, "lane": access.lane, "address": format!("{:#x}", access.address),
        "bytes": access.bytes, "in_range": access.in_range, "words": Vec::from_iter(access.value.iter().copied().map(hex)),
    })
}
