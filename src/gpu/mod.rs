//! The device side of a replay: memory, surfaces, the texture table and the pipeline cache.
//!
//! [`Renderer`] takes one event at a time and returns an [`EventReport`]. `plan` turns the event into a list of passes,
//! with state from `draw` and pipelines from `pipelines`. `passes` records them into the `batch`, once `memory` has
//! moved their guest ranges to the device and `textures` has done what `policy` decides. See `docs/replay.md`.

mod batch;
mod buffers;
mod compiles;
mod context;
mod counters;
mod device;
mod draw;
mod fast_clear;
mod formats;
mod inspection;
mod memory;
mod observation;
mod occlusion;
mod passes;
mod pipelines;
mod plan;
pub(crate) mod policy;
mod prebuild;
mod reading;
mod renderer;
mod report;
mod reuse;
mod settings;
mod staging;
mod submitter;
mod task;
#[cfg(test)]
mod tests;
mod texture_upload;
mod textures;
mod timer;
mod uploads;

pub use compiles::{CompiledProgram, Compiles};
pub use device::{Device, DeviceError};
pub use inspection::{NamedPrograms, StageInspection};
pub use passes::{FragmentCounter, FragmentCounts, FragmentSet};
pub use pipelines::{Edits, Translated};
pub use prebuild::Prebuilder;
pub use renderer::{Renderer, SavedRenderer};
pub use report::{
    Bind, BoundRange, BoundTarget, BoundTexture, Coverage, EventReport, EventTime, LastWrite, Phases, Pixels, Plane,
    ProgramUse, TargetRole, Waits, Writer,
};
pub use settings::Settings;
