//! Walks a capture without a device, seeing only what the CPU and packets wrote. That is enough to outline it, so that
//! its events can be browsed long before they are drawn.

use std::time::Duration;

use parking_lot::RwLock;

use super::Journal;
use super::cursor::{Cursor, PacketMemory, Stop};
use crate::capture::{self, Address, Capture, GuestMemory, MemoryError, Payload, Span};
use crate::pm4::Action;

/// Larger copies and fills hold pictures or vertices, not packets or the flags that packets test.
const MAX_TRANSFER_BYTES: u64 = 64 << 10;
const LANDMARKS_A_BATCH: u64 = 1024;

impl PacketMemory for GuestMemory {
    /// An outliner is only a convenience, so it gives up early and leaves the rest to the replay.
    const MAX_HELD_BYTES: u64 = capture::limits::HELD_BYTES / 8;

    fn held_bytes(&self) -> u64 {
        Self::held_bytes(self)
    }

    // The capture's loader has already checked every map and unmap.
    fn map(&mut self, span: Span) {
        _ = Self::map(self, span);
    }

    fn unmap(&mut self, address: Address) {
        Self::unmap(self, address);
    }

    fn cpu_write(&mut self, address: Address, payload: Payload<'_>) -> Result<(), MemoryError> {
        self.write_payload(address, payload)
    }

    fn set_chip(&mut self, _: capture::GuestChip) {}
}

pub struct Outliner {
    pub cursor: Cursor,
    pub memory: GuestMemory,
    capture: Capture,
}

impl Outliner {
    pub fn new(capture: &Capture) -> Self {
        Self { cursor: Cursor::new(capture.clone()), memory: GuestMemory::default(), capture: capture.clone() }
    }

    /// The next stop, or `None` at the end. While the capture is loading, it waits a little for more.
    pub fn advance(&mut self) -> Option<Stop> {
        let stop = self.cursor.advance(&mut self.memory).ok()?;
        match &stop {
            // The replay reports a transfer that fails.
            Stop::Event(step) => _ = transfer(&step.action, &mut self.memory),
            Stop::Starved => {
                self.capture.wait_for_record(self.cursor.offset(), Duration::from_millis(20));
                if self.cursor.has_ended() {
                    return None;
                }
            }
            Stop::FrameEnd | Stop::Yield => {}
        }
        Some(stop)
    }
}

/// Writes the outline to the capture's end, unless `go_on` says no or drawing proves the outline wrong.
pub fn outline(capture: &Capture, journal: &RwLock<Journal>, mut go_on: impl FnMut() -> bool) {
    let (mut outliner, mut published) = (Outliner::new(capture), 0);
    loop {
        let (stop, serial) = (outliner.advance(), outliner.cursor.place().serial);
        if matches!(stop, Some(Stop::Event(_))) && serial < published + LANDMARKS_A_BATCH {
            continue;
        }
        if std::mem::replace(&mut published, serial) < serial {
            let outline = &mut journal.write().outline;
            if outline.corrections() > 0 {
                return;
            }
            outliner.cursor.take_outline_items().for_each(|(place, item)| outline.propose(place, item));
        }
        if stop.is_none() || !go_on() {
            return;
        }
    }
}

fn transfer(action: &Action, memory: &mut GuestMemory) -> Result<(), MemoryError> {
    match *action {
        Action::Write { to, ref bytes, .. } => memory.write(to, bytes),
        Action::Copy { to, from } if from.bytes <= MAX_TRANSFER_BYTES => memory.write(to, &memory.read_vec(from)?),
        Action::Fill { span, word } if span.bytes <= MAX_TRANSFER_BYTES => {
            memory.write(span.start, &word.to_le_bytes().repeat(span.bytes as usize / 4))
        }
        _ => Ok(()),
    }
}
