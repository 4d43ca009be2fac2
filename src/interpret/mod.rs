//! Runs programs on the CPU, a whole wave at a time, from the same primitives that the translator uses.
//!
//! The rules:
//! - Nothing here changes guest memory. A [`Workgroup`] keeps its own writes, and sees no other group's.
//! - A run is repeatable: a wave runs until it ends or reaches a barrier, then the next one does, and lanes take
//!   their turns at an atomic in order.
//! - What cannot be run ends the run with a refusal, and what came before it stays valid.

mod access;
mod assembly;
mod atomic;
mod bare;
mod debugger;
mod execute;
mod fragments;
mod geometry;
mod group;
mod image;
mod launch;
mod memory;
mod merge;
mod provenance;
mod raster;
mod sample;
mod stages;
#[cfg(test)]
mod tests;
mod trace;
mod watch;
mod wave;

pub use bare::BareLaunch;
pub use debugger::{Breakpoint, Covering, DebugTarget, Debugger, Direction};
pub use fragments::{Fate, ShadedFragment};
pub use geometry::ShadedVertex;
pub use group::{MAX_STEPS, Workgroup};
pub use launch::{DispatchLaunch, DrawLaunch, Launch};
pub use memory::{FetchedPage, GuestReader, PAGE_BYTES, PagedMemory};
pub use merge::{OutputMerger, PixelValues, is_same, stencil_face};
pub use provenance::{Origin, Suspect, TexelRead, ValueSource};
pub use raster::{Quad, Rejection, ScreenPrimitive};
pub use trace::{AccessKind, ImageUse, MemoryAccess, Space, Step, TexelPosition};
pub use watch::{Watch, WatchValue};
pub use wave::Wave;
