//! Writes a small capture that reproduces one draw or dispatch by itself.
//!
//! It holds the registers, and the memory that the event reads or draws over as the event found it, at the same
//! addresses. An indirect packet becomes a direct one for each of its draws.

use std::collections::BTreeSet;
use std::io::{self, Write};

use super::query::Query;
use super::{EventCall, Position, ReplayError, Replayer};
use crate::capture::{Address, CaptureWriter, EventId, MemoryError, Queue, Span};
use crate::gpu::EventReport;
use crate::pm4::layout::{AddressConfig, Surface, SurfaceLayout};
use crate::pm4::{Action, PacketHeader, PacketOpcode as Op, Register};

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error("event {0} is not a draw or dispatch whose arguments can be read, so it cannot be exported")]
    NotACall(EventId),
    #[error(transparent)]
    Replay(#[from] ReplayError),
    #[error(transparent)]
    Memory(#[from] MemoryError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Samplers index a table of 4096 border colours.
const BORDER_TABLE_BYTES: u64 = 4096 * 16;
const PIECE_BYTES: u64 = 1 << 20;
/// What follows a program's last instruction: padding that marks its end, and often constants.
const BYTES_AFTER_CODE: u64 = 1024;

/// Gives the bytes of a zstd capture that reproduces the event.
pub struct ExportQuery(pub EventId);

impl Query for ExportQuery {
    type Answer = io::Result<Vec<u8>>;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        let mut capture = Vec::new();
        match replayer.export(self.0, &mut capture) {
            Err(ExportError::Replay(error)) => Err(error),
            written => Ok(written.map(|()| capture).map_err(io::Error::other)),
        }
    }
}

impl Replayer {
    /// Writes `event` as a zstd capture. The replay is left before the event.
    pub fn export(&mut self, event: EventId, out: impl Write) -> Result<(), ExportError> {
        self.seek(event)?;
        let reports = self.executed().map(|executed| executed.reports.clone()).unwrap_or_default();
        self.seek(Position::Before(event))?;
        let (registers, chip) = (self.state().written(), self.chip());
        let (commands, mut spans) = self.direct_commands().ok_or(ExportError::NotACall(event))?;
        let config = AddressConfig::new(chip.chip, chip.address_config);
        spans.extend(reports.iter().flat_map(|report| reached(report, config)));

        let mut capture = CaptureWriter::compressed(out)?;
        let origin = self
            .walk
            .cursor
            .executor
            .walker
            .console
            .dialect
            .map(|dialect| format!(" from {dialect}"))
            .unwrap_or_default();
        capture
            .producer(&format!("Wavelens {}, event {event} of another capture{origin}", env!("CARGO_PKG_VERSION")))?;
        capture.device(chip.chip, chip.address_config)?;
        capture.registers(&registers.iter().map(|&(register, value)| (register.0, value)).collect::<Vec<_>>())?;
        self.copy_memory(&Span::merged(spans), &mut capture)?;

        let bytes: &[u8] = bytemuck::cast_slice(&commands);
        let address = self.free_address(bytes.len() as u64);
        capture.map(address, bytes.len() as u64)?;
        capture.write(address, bytes)?;
        capture.submit(Queue::Graphics, address, bytes.len() as u64)?;
        capture.end_frame(None)?;
        capture.finish()?;
        Ok(())
    }

    /// The pending event as packets that need no arguments from memory, and the indices that they read.
    fn direct_commands(&mut self) -> Option<(Vec<u32>, Vec<Span>)> {
        let (mut commands, mut spans) = (Vec::new(), Vec::new());
        let Action::IndirectDraws(draws) = self.walk.step.as_ref()?.action.clone() else {
            spans.extend(encode(self.call()?, &mut commands));
            return Some((commands, spans));
        };
        let mut walker = self.walk.cursor.executor.walker.clone();
        for index in 0..draws.count {
            let call = walker.indirect_draw(&draws, index, &mut self.renderer).ok()?;
            for register in draws.argument_registers() {
                let offset = (register.0 - Register::SH_BASE.0) / 4;
                packet(Op::SET_SH_REG, &[offset, walker.state().registers.get(register)], &mut commands);
            }
            if call.instances > 0 {
                spans.extend(encode(EventCall::Draw(call), &mut commands));
            }
        }
        (!commands.is_empty()).then_some((commands, spans))
    }

    /// Maps each mapping that `spans` touch in full, as bounds depend on it, and writes only their parts of it.
    fn copy_memory(&mut self, spans: &[Span], capture: &mut CaptureWriter<impl Write>) -> Result<(), ExportError> {
        let memory = self.renderer.memory();
        let parts_of = |span| memory.mappings_in(span).filter_map(move |it| Some((it, it.intersection(span)?)));
        let parts: Vec<_> = spans.iter().copied().flat_map(parts_of).collect();
        let mut mapped = BTreeSet::new();
        for (mapping, part) in parts {
            if mapped.insert(mapping) {
                capture.map(mapping.start, mapping.bytes)?;
            }
            for offset in (0..part.bytes).step_by(PIECE_BYTES as usize) {
                self.check_cancelled()?;
                let mut piece = vec![0; PIECE_BYTES.min(part.bytes - offset) as usize];
                self.renderer.read(part.start + offset, &mut piece)?;
                if piece.iter().any(|&byte| byte != 0) {
                    capture.write(part.start + offset, &piece)?;
                }
            }
        }
        Ok(())
    }

    /// The lowest place for `bytes` bytes that no mapping covers.
    fn free_address(&self, bytes: u64) -> Address {
        const ALIGNMENT: u64 = 1 << 16;
        self.renderer.memory().mappings().fold(Address::new(ALIGNMENT), |free, mapping| {
            let taken = mapping.overlaps(Span::new(free, bytes));
            if taken { Address::new(mapping.end().next_multiple_of(ALIGNMENT)) } else { free }
        })
    }
}

fn packet(opcode: Op, body: &[u32], commands: &mut Vec<u32>) {
    commands.push(PacketHeader::new(opcode, body.len()).0);
    commands.extend(body);
}

/// Appends the packets of `call`, and gives the indices that it reads.
fn encode(call: EventCall, commands: &mut Vec<u32>) -> Option<Span> {
    const AUTO_INDEX: u32 = 2;
    let draw = match call {
        EventCall::Draw(draw) => draw,
        EventCall::Dispatch(dispatch) => {
            let [x, y, z] = dispatch.dimensions;
            packet(Op::DISPATCH_DIRECT, &[x, y, z, dispatch.initiator], commands);
            return None;
        }
    };
    packet(Op::NUM_INSTANCES, &[draw.instances], commands);
    let Some(indices) = draw.indices else {
        packet(Op::DRAW_INDEX_AUTO, &[draw.count, AUTO_INDEX], commands);
        return None;
    };
    let address = indices.address.get();
    packet(Op::DRAW_INDEX_2, &[indices.capacity, address as u32, (address >> 32) as u32, draw.count, 0], commands);
    Some(Span::new(indices.address, u64::from(draw.count.min(indices.capacity)) * u64::from(indices.format.bytes())))
}

/// The memory that one draw or dispatch reads or draws over.
fn reached(report: &EventReport, config: AddressConfig) -> Vec<Span> {
    let surface = |surface: Surface| {
        SurfaceLayout::new(surface, config).ok().map(|layout| Span::new(layout.start(), layout.bytes()))
    };
    let code = report.programs.iter().flat_map(|used| {
        let address = |offset| used.address + used.program.layout.distance(offset);
        let span =
            move |(offset, words): (_, &[u32])| Span::new(address(offset), 4 * words.len() as u64 + BYTES_AFTER_CODE);
        used.program.pieces().map(span)
    });
    let code =
        code.chain(report.jump_reads.iter().copied()).chain([Span::new(report.border_colours, BORDER_TABLE_BYTES)]);
    let textures = report.textures.iter().filter_map(|texture| surface(texture.image.surface()?));
    let targets = report.targets.iter().filter_map(|target| surface(target.plane.surface));
    code.chain(report.ranges.iter().map(|range| range.span)).chain(textures).chain(targets).collect()
}
