//! Runs programs on the CPU, a whole wave at a time, from the same primitives that the translator uses.
//!
//! The rules:
//! - Nothing here changes guest memory. A [`Group`] keeps its own writes, and sees no other group's.
//! - A run is repeatable: a wave runs until it ends or reaches a barrier, then the next one does, and lanes take
//!   their turns at an atomic in order.
//! - What cannot be run ends the run with a refusal, and what came before it stays valid.

mod access;
mod assembly;
mod atomic;
mod debugger;
mod execute;
mod geometry;
mod group;
mod image;
mod launch;
mod memory;
mod raster;
mod sample;
#[cfg(test)]
mod tests;
mod trace;
mod wave;

pub use debugger::{Covering, Debugger, Direction, Subject};
pub use geometry::ShadedVertex;
pub use group::{Group, MOST_STEPS};
pub use launch::{Dispatch, Draw, Work};
pub use memory::{Memory, PAGE_BYTES, Page, Source};
pub use raster::{Quad, Shape};
pub use trace::{Access, AccessKind, ImageUse, Space, Step, Texel};
pub use wave::Wave;
