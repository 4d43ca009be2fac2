//! Events and outcomes as they are stored: 68 bytes for the two.

use std::time::Duration;

use bytemuck::{Pod, Zeroable};

use super::{Event, EventFlags, EventKind, EventSize, Outcome, ProgramId};
use crate::capture::{Address, EventId};
use crate::gpu::policy::PipelineId;
use crate::pm4::PacketOpcode;
use crate::refusal::Stage;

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
            EventSize::Vertices { count, instances } => (0, [count, instances, 0]),
            EventSize::Groups(groups) => (1, groups),
            EventSize::Bytes(bytes) => (2, [bytes, 0, 0]),
            EventSize::Flip => (3, [0; 3]),
            EventSize::Unstated => (4, [0; 3]),
        };
        Self { packet: event.packet.get(), work, work_kind, kind: event.kind as u8, opcode: event.opcode.0 }
    }
}

impl From<EventRow> for Event {
    fn from(row: EventRow) -> Self {
        let work = match (row.work_kind, row.work) {
            (0, [count, instances, _]) => EventSize::Vertices { count, instances },
            (1, groups) => EventSize::Groups(groups),
            (2, [bytes, ..]) => EventSize::Bytes(bytes),
            (3, _) => EventSize::Flip,
            _ => EventSize::Unstated,
        };
        let kind =
            [EventKind::Draw, EventKind::Dispatch, EventKind::Write, EventKind::Unrunnable][usize::from(row.kind)];
        Self { kind, opcode: PacketOpcode(row.opcode), packet: Address::new(row.packet), work }
    }
}

/// Each optional number is stored plus one, so that 0 is none.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed(4))]
pub struct OutcomeRow {
    target: u64,
    pipeline: u32,
    programs: [u32; Stage::ALL.len()],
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
            marks: EventFlags(row.marks as u8),
            pipeline: row.pipeline.checked_sub(1).map(PipelineId),
            programs: row.programs.map(|program| program.checked_sub(1).map(ProgramId)),
            target: row.target.checked_sub(1).map(Address::new),
            device_time: pass.map(|_| Duration::from_secs_f32(row.device_seconds)),
            pass,
        }
    }
}
