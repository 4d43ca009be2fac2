//! Writes captures. This is all of the crate without the `debugger` feature, so it imports nothing from the rest.

mod address;
mod hook;
mod records;
mod search;
mod spans;

pub use address::Address;
pub use hook::CaptureHook;
pub use records::CaptureWriter;

pub(crate) const MAGIC: &[u8; 8] = b"PM4LOG1\n";

pub(crate) mod kind {
    pub const MAP: u32 = 1;
    pub const UNMAP: u32 = 2;
    pub const WRITE: u32 = 3;
    pub const SUBMIT_GRAPHICS: u32 = 4;
    pub const SUBMIT_COMPUTE: u32 = 5;
    pub const FRAME: u32 = 6;
    pub const DEVICE: u32 = 16;
    pub const REGISTERS: u32 = 17;
    pub const LABEL: u32 = 18;
    pub const BEGIN_MARKER: u32 = 19;
    pub const END_MARKER: u32 = 20;
    pub const PRODUCER: u32 = 21;
    pub const OBSERVED_BYTES: u32 = 22;
    pub const FRESH_SUBMISSIONS: u32 = 23;
    pub const OBSERVED_PICTURE: u32 = 24;
    pub const TIE: u32 = 25;
}

/// The hardware queue that runs a command buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Queue {
    /// The graphics queue, which draws and dispatches.
    Graphics,
    /// An asynchronous compute queue.
    Compute,
}
