//! From a program's address to a device pipeline. What is built here survives both drains, seeking and resets.

mod edits;
mod fixed_state;
mod layouts;
mod library;
mod planner;

pub use edits::Edits;
pub use fixed_state::FixedState;
pub use layouts::{HostStage, SharedLayout};
pub use library::{DevicePipeline, Executable, HostFetches, HostPipeline, PipelineLibrary, Translated};
pub use planner::{PlannedPipeline, PlannedStage, Planner, ProgramMemory, largest_program};
