//! Reads the state of a replay at its present position. Queries are built from these.

use super::{EventCall, Executed, Position, Replayer};
use crate::capture::{self, Address, EventId, Span};
use crate::gpu::policy::Counts;
use crate::gpu::{EventReport, Plane, Renderer};
use crate::pm4::{Action, Packet, QueueState, Registers};

/// What has been run from event 0 to here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Totals {
    pub frames: u32,
    pub events: u32,
    pub draws: u64,
    pub dispatches: u64,
    pub tables: Counts,
}

impl Replayer {
    pub fn position(&self) -> Option<Position> {
        self.walk.position
    }

    /// The event that the replay stands before or after.
    pub fn event(&self) -> Option<EventId> {
        self.walk.step.as_ref().map(|step| step.event)
    }

    /// Pixels, memory and who wrote it. Reading them changes no count.
    pub fn renderer(&mut self) -> &mut Renderer {
        &mut self.renderer
    }

    pub fn chip(&self) -> capture::GuestChip {
        self.walk.cursor.executor.chip()
    }

    /// The registers of the event's queue, each with the packet that set it.
    pub fn state(&self) -> &QueueState {
        self.walk.cursor.executor.walker.state()
    }

    pub fn registers(&self) -> &Registers {
        &self.state().registers
    }

    /// The packets since the previous event. The last is the event's own. At the end, those after the last event.
    pub fn packets(&self) -> Vec<Packet> {
        let walker = &self.walk.cursor.executor.walker;
        if self.walk.step.is_none() && walker.is_at_event() { Vec::new() } else { walker.packets() }
    }

    /// What the event did, when the replay stands after it.
    pub fn executed(&self) -> Option<&Executed> {
        self.walk.executed.as_deref()
    }

    /// The programs, ranges, textures and targets of the draw or dispatch that has just run.
    pub fn report(&self) -> Option<&EventReport> {
        self.executed()?.reports.last()
    }

    /// The event's draw or dispatch. Of a packet of several draws it gives the last, and sets its registers.
    pub fn call(&mut self) -> Option<EventCall> {
        match &self.walk.step.as_ref()?.action {
            Action::Draw(call) => Some(EventCall::Draw(*call)),
            Action::Dispatch(call) => Some(EventCall::Dispatch(*call)),
            Action::IndirectDraws(draws) => {
                let last = draws.count.checked_sub(1)?;
                self.walk
                    .cursor
                    .executor
                    .walker
                    .indirect_draw(draws, last, &mut self.renderer)
                    .ok()
                    .map(EventCall::Draw)
            }
            _ => None,
        }
    }

    pub fn totals(&self) -> Totals {
        Totals {
            frames: self.walk.cursor.frames_begun(),
            events: self.walk.events_done(),
            draws: self.walk.draws,
            dispatches: self.walk.dispatches,
            tables: self.renderer.tables().counts(),
        }
    }

    /// The colour surface at `address`. With none: between frames the presented one, and otherwise the last drawn.
    pub fn colour_plane(&mut self, address: Option<Address>) -> Option<Plane> {
        if address.is_some() {
            return self.renderer.colour_plane(address);
        }
        let between_frames = self.walk.cursor.frames_begun() == self.walk.cursor.place().frame.0;
        let presented = self.walk.cursor.presented.filter(|_| between_frames);
        presented
            .and_then(|address| self.renderer.colour_plane(Some(address)))
            .or_else(|| self.renderer.colour_plane(None))
    }

    /// Each byte of `span`, or `None` where memory was not captured.
    pub fn captured_bytes(&mut self, span: Span) -> Vec<Option<u8>> {
        let mut bytes = vec![None; span.bytes as usize];
        let parts: Vec<_> = self.renderer.memory().mapped_parts(span).collect();
        for part in parts {
            let mut read = vec![0; part.bytes as usize];
            if self.renderer.read(part.start, &mut read).is_ok() {
                let from = (part.start.get() - span.start.get()) as usize;
                bytes[from..].iter_mut().zip(read).for_each(|(slot, byte)| *slot = Some(byte));
            }
        }
        bytes
    }
}
