//! Walks a capture without a device, seeing only what the CPU and packets wrote. That is enough to outline it, so that
//! its events can be browsed long before they are drawn.

use std::time::Duration;

use parking_lot::RwLock;

use super::Journal;
use super::cursor::{Cursor, Stop};
use super::executor::Backend;
use crate::capture::{Address, Capture, EventId, LazyMemory, MemoryError, Payload, Record, Span, limits};
use crate::pm4::CommandMemory;

/// How many items are added to the outline under one lock.
const ITEMS_PER_BATCH: u64 = 1024;

impl CommandMemory for LazyMemory {
    fn read(&mut self, address: Address, into: &mut [u8]) -> Result<(), MemoryError> {
        Self::read(self, address, into)
    }
}

impl Backend for LazyMemory {
    /// Larger copies and fills hold pictures or vertices, not packets or the flags that packets test.
    const MAX_TRANSFER_BYTES: u64 = 64 << 10;

    fn apply(&mut self, record: &Record<'_>) -> Result<(), MemoryError> {
        match *record {
            // The capture's loader has already checked that mappings do not overlap.
            Record::Map(span) => _ = self.map(span),
            Record::Unmap(start) => self.unmap(start)?,
            Record::Write { address, payload } => Self::write(self, address, payload)?,
            _ => {}
        }
        Ok(())
    }

    fn check(&mut self, span: Span) -> Result<(), MemoryError> {
        self.loaded().check(span)
    }

    fn write(&mut self, _: EventId, to: Address, bytes: &[u8]) -> Result<(), MemoryError> {
        Self::write(self, to, Payload::Bytes(bytes))
    }

    /// The replay can do without an outline, so this limit is lower than the replay's.
    fn exceeded_limit(&self) -> Option<u64> {
        Some(limits::HELD_BYTES / 8).filter(|&limit| self.held_bytes() > limit)
    }
}

pub struct Outliner {
    pub cursor: Cursor,
    pub memory: LazyMemory,
    capture: Capture,
}

impl Outliner {
    pub fn new(capture: &Capture) -> Self {
        let cursor = Cursor::new(capture.clone()).defer_writes();
        Self { cursor, memory: LazyMemory::default(), capture: capture.clone() }
    }

    /// The next stop, or `None` at the end. While the capture is loading, it waits a little for more.
    pub fn advance(&mut self) -> Option<Stop> {
        let stop = self.cursor.advance(&mut self.memory).ok()?;
        match &stop {
            // The replay reports any refusal.
            Stop::Event(step) => _ = self.cursor.executor.execute(step, &mut self.memory),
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
        if matches!(stop, Some(Stop::Event(_))) && serial < published + ITEMS_PER_BATCH {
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
