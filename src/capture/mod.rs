//! The capture file, and guest memory as the CPU wrote it.
//!
//! A [`Capture`] is read and checked on a thread of its own. The records that passed can be used at once, through a
//! [`Records`] cursor, and stay usable when a later one turns out to be damaged. `docs/capture-format.md` has the format.

mod dialect;
mod error;
mod file;
mod growing;
mod lazy_memory;
pub(crate) mod limits;
mod loader;
mod memory;
mod numbers;
mod observed;
mod range_map;
mod record;
mod scanner;
mod span;
mod span_index;
mod store;
#[cfg(test)]
mod tests;

pub(crate) use dialect::Dialect;
pub(crate) use error::{CaptureError, Damage};
pub(crate) use file::{Capture, ContentHash, LoadState, LoadStatus, Origin};
pub(crate) use lazy_memory::LazyMemory;
pub(crate) use memory::{GuestMemory, MemoryError, PageBytes};
pub(crate) use numbers::{EventId, FrameId};
pub(crate) use observed::{ObservedPoint, ObservedRecord};
pub(crate) use range_map::RangeMap;
pub(crate) use record::{GuestChip, Payload, Record, Records};
pub(crate) use span::Span;
pub(crate) use span_index::SpanIndex;
pub(crate) use store::SpillFiles;

pub(crate) use crate::writer::{Address, CaptureWriter, Queue};
