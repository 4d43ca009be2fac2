//! The device side of a replay: memory, surfaces, the texture table and the pipeline cache.
//!
//! [`Renderer`] takes one event at a time and returns a [`EventReport`]. Guest memory is the truth, and device objects are
//! caches of it or its present owners (`memory`). `build` makes device pipelines, `textures` obeys `policy`, and `draw`
//! and `dispatch` record into one `batch`. `docs/replay.md` follows a draw through them.

mod batch;
mod buffers;
mod device;
mod dispatch;
mod draw;
mod fast_clear;
mod formats;
mod memory;
mod observation;
mod pipelines;
pub(crate) mod policy;
mod prebuild;
mod renderer;
mod report;
mod submitter;
#[cfg(test)]
mod tests;
mod textures;
mod timer;

pub use device::{Device, DeviceError};
pub use pipelines::Edits;
pub use prebuild::Prebuilder;
pub use renderer::{Renderer, RendererSettings, SavedRenderer};
pub use report::{
    BoundRange, BoundTarget, BoundTexture, Coverage, EventReport, EventTime, LastWrite, Phases, Pixels, Plane,
    ProgramUse, TargetRole, Waits, Writer,
};
