//! The device side of a replay: memory, surfaces, the texture table and the pipeline cache.
//!
//! [`Renderer`] takes one event at a time and returns a [`Report`]. Guest memory is the truth, and device objects are
//! caches of it or its present owners (`memory`). `build` makes device pipelines, `textures` obeys `policy`, and `draw`
//! and `dispatch` record into one `batch`. `docs/replay.md` follows a draw through them.

mod batch;
mod buffers;
mod build;
mod device;
mod dispatch;
mod draw;
mod fast_clear;
mod formats;
mod memory;
mod observation;
pub(crate) mod policy;
mod renderer;
mod report;
mod scout;
mod submitter;
#[cfg(test)]
mod tests;
mod textures;
mod timer;

pub use build::Edits;
pub use device::{Device, DeviceError};
pub use renderer::{Checkpoint, Renderer, Settings};
pub use report::{
    BoundRange, BoundTarget, BoundTexture, Coverage, EventTime, LastWrite, Phases, Pixels, Plane, ProgramUse, Report,
    TargetRole, Waits, Writer,
};
pub use scout::Scout;
