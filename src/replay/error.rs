//! Why a replay could not get where it was sent. A refusal is not among these: it only skips an event.

use crate::capture::{CaptureError, EventId, FrameId};
use crate::gpu::DeviceError;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReplayError {
    #[error("cancelled")]
    Cancelled,
    #[error("there is no event {wanted}: the capture has {count}, counted from 0")]
    NoSuchEvent { wanted: EventId, count: u32 },
    #[error("there is no frame {wanted}: the capture has {count}, counted from 0")]
    NoSuchFrame { wanted: FrameId, count: u32 },
    #[error(transparent)]
    Capture(#[from] CaptureError),
    #[error(transparent)]
    Device(#[from] DeviceError),
    #[error("the journal's temporary file cannot be read, so some events are missing from it: {0}")]
    JournalUnreadable(String),
    #[error("Wavelens hit a bug of its own: {0}")]
    Crashed(String),
}
