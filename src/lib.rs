//! Wavelens steps through captured AMD RDNA2 frames, translating their programs to naga IR and drawing through wgpu.
//!
//! The public API is [`run`], which is the `wavelens` command, and the capture writer.

#![deny(unsafe_code)]

mod advice;
mod analysis;
mod capture;
mod cli;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod gpu;
mod interpret;
mod isa;
mod pm4;
mod record;
mod refusal;
mod replay;
#[cfg(test)]
mod scene;
mod session;
mod shader;
mod translate;
mod ui;

pub use capture::{Address, CaptureWriter, Queue};
pub use cli::run;
