//! Wavelens steps through captured AMD RDNA2 frames, translating their programs to naga IR and drawing through wgpu.
//!
//! The public API is `run`, which is the `wavelens` command, and the capture writer. With `default-features = false`
//! the crate is only the writer.

#![deny(unsafe_code)]
// `eprintln!` panics on a closed pipe, and prints control characters as they are.
#![cfg_attr(not(test), warn(clippy::print_stderr))]

#[cfg(feature = "debugger")]
mod advice;
#[cfg(feature = "debugger")]
mod analysis;
#[cfg(feature = "debugger")]
mod capture;
#[cfg(feature = "debugger")]
mod cli;
#[cfg(all(feature = "debugger", any(test, fuzzing)))]
pub mod fuzz;
#[cfg(feature = "debugger")]
mod geometry;
#[cfg(feature = "debugger")]
mod gpu;
#[cfg(feature = "debugger")]
mod import;
#[cfg(feature = "debugger")]
mod interpret;
#[cfg(feature = "debugger")]
mod isa;
#[cfg(feature = "debugger")]
mod output;
#[cfg(feature = "debugger")]
mod pm4;
#[cfg(feature = "debugger")]
mod record;
#[cfg(feature = "debugger")]
mod refusal;
#[cfg(feature = "debugger")]
mod replay;
#[cfg(all(feature = "debugger", test))]
mod scene;
#[cfg(feature = "debugger")]
mod session;
#[cfg(feature = "debugger")]
mod shader;
#[cfg(feature = "debugger")]
mod translate;
#[cfg(feature = "debugger")]
mod ui;
#[cfg(feature = "debugger")]
mod units;
mod writer;

#[cfg(feature = "debugger")]
pub use cli::run;
pub use writer::{Address, CaptureHook, CaptureWriter, Queue};

/// The benchmarks among the tests allocate as the binary does.
#[cfg(all(feature = "debugger", test))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
