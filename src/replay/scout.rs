//! Outlines a capture without a device, so that its events can be browsed long before they are drawn.

use std::time::Duration;

use parking_lot::RwLock;

use super::Journal;
use super::cursor::{Cursor, Machine, Stop};
use crate::capture::{self, Address, Capture, GuestMemory, MemoryError, Payload, Span};
use crate::pm4::Action;

/// Larger copies and fills hold pictures or vertices, not packets or the flags that packets test.
const LARGEST_TRANSFER: u64 = 64 << 10;
const LANDMARKS_A_BATCH: u64 = 1024;

impl Machine for GuestMemory {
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

    fn set_chip(&mut self, _: capture::Device) {}
}

/// Writes the outline to the capture's end, unless `go_on` says no or drawing proves the outline wrong.
pub fn outline(capture: &Capture, journal: &RwLock<Journal>, mut go_on: impl FnMut() -> bool) {
    let (mut cursor, mut memory) = (Cursor::new(capture.clone()), GuestMemory::default());
    let mut published = 0;
    loop {
        let ended = match cursor.advance(&mut memory) {
            Ok(Stop::Event(step)) => {
                // The replay reports a transfer that fails.
                _ = transfer(&step.action, &mut memory);
                if cursor.place().serial < published + LANDMARKS_A_BATCH {
                    continue;
                }
                false
            }
            Ok(Stop::Starved) => {
                let status = capture.wait_for_record(cursor.offset(), Duration::from_millis(50));
                !status.is_loading() && status.readable_bytes <= cursor.offset()
            }
            Ok(Stop::FrameEnd | Stop::Breather) => false,
            Err(_) => true,
        };
        if published < cursor.place().serial {
            published = cursor.place().serial;
            let outline = &mut journal.write().outline;
            if outline.corrections() > 0 {
                return;
            }
            cursor.take_landmarks().for_each(|(place, landmark)| outline.propose(place, landmark));
        }
        if ended || !go_on() {
            return;
        }
    }
}

fn transfer(action: &Action, memory: &mut GuestMemory) -> Result<(), MemoryError> {
    match *action {
        Action::Write { to, ref bytes, .. } => memory.write(to, bytes),
        Action::Copy { to, from } if from.bytes <= LARGEST_TRANSFER => memory.write(to, &memory.read_vec(from)?),
        Action::Fill { span, word } if span.bytes <= LARGEST_TRANSFER => {
            memory.write(span.start, &word.to_le_bytes().repeat(span.bytes as usize / 4))
        }
        _ => Ok(()),
    }
}
