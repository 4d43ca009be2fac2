//! Events and outcomes as they are stored: 56 bytes for the two.

use std::time::Duration;

use bytemuck::{Pod, Zeroable};

use super::{Event, EventKind, Marks, Outcome, ProgramId, Work};
use crate::capture::{Address, EventId};
use crate::gpu::policy::PipelineId;
use crate::pm4::PacketOpcode;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct EventRow {
    packet: u64,
    work: [u32; 3],
    work_kind: u16,
    kind: u8,
    opcode: u8,
}

impl From<Event> for EventRow {
    fn from(event: Event) -> Self {
        let (work_kind, work) = match event.work {
            Work::Vertices { count, instances } => (0, [count, instances, 0]),
            Work::Groups(groups) => (1, groups),
            Work::Bytes(bytes) => (2, [bytes, 0, 0]),
            Work::Flip => (3, [0; 3]),
            Work::Unstated => (4, [0; 3]),
        };
        Self { packet: event.packet.get(), work, work_kind, kind: event.kind as u8, opcode: event.opcode.0 }
    }
}

impl From<EventRow> for Event {
    fn from(row: EventRow) -> Self {
        let work = match (row.work_kind, row.work) {
            (0, [count, instances, _]) => Work::Vertices { count, instances },
            (1, groups) => Work::Groups(groups),
            (2, [bytes, ..]) => Work::Bytes(bytes),
            (3, _) => Work::Flip,
            _ => Work::Unstated,
        };
        let kind =
            [EventKind::Draw, EventKind::Dispatch, EventKind::Write, EventKind::Unrunnable][usize::from(row.kind)];
        Self { kind, opcode: PacketOpcode(row.opcode), packet: Address::new(row.packet), work }
    }
}

/// Each optional number is stored plus one, so that 0 is none.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct OutcomeRow {
    target: u64,
    pipeline: u32,
    programs: [u32; 2],
    pass: u32,
    device_seconds: f32,
    marks: u32,
}

impl From<Outcome> for OutcomeRow {
    fn from(outcome: Outcome) -> Self {
        Self {
            target: outcome.target.map_or(0, |target| target.get() + 1),
            pipeline: outcome.pipeline.map_or(0, |id| id.0 + 1),
            programs: outcome.programs.map(|program| program.map_or(0, |id| id.0 + 1)),
            pass: outcome.pass.map_or(0, |first| first.0 + 1),
            device_seconds: outcome.device_time.unwrap_or_default().as_secs_f32(),
            marks: outcome.marks.0.into(),
        }
    }
}

impl From<OutcomeRow> for Outcome {
    fn from(row: OutcomeRow) -> Self {
        let pass = row.pass.checked_sub(1).map(EventId);
        Self {
            marks: Marks(row.marks as u8),
            pipeline: row.pipeline.checked_sub(1).map(PipelineId),
            programs: row.programs.map(|program| program.checked_sub(1).map(ProgramId)),
            target: row.target.checked_sub(1).map(Address::new),
            device_time: pass.map(|_| Duration::from_secs_f32(row.device_seconds)),
            pass,
        }
    }
}
