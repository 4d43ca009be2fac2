//! Runs a Linux program on a stand-in amdgpu device, so that Mesa's own drivers build its command streams. They are
//! written to a capture, or executed on a device so that the program gets its results, or both.
//!
//! The library in `preload/` runs inside the program and only answers the driver. Everything else happens in this
//! process, which shares the GPU's memory and is told of each submission while the program waits. So a program that
//! crashes cannot damage its capture, and one that outruns its reader is held back.
//!
//! All platform code is here. Where the stand-in cannot be built, [`Recording::start`] says so.

mod hold;
#[cfg(has_recorder)]
mod linux;
mod remarks;
#[cfg(not(has_recorder))]
mod unsupported;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitStatus;

pub use hold::{Hold, HoldAt, HoldState};
#[cfg(has_recorder)]
pub use linux::{Recording, catch_interrupts, drivers};
pub use remarks::{Causes, Occurrences, Remarks};
#[cfg(not(has_recorder))]
pub use unsupported::{Recording, catch_interrupts, drivers};

use crate::capture::CaptureWriter;
use crate::gpu::Renderer;

pub type CaptureOutput = CaptureWriter<Box<dyn Write + Send>>;

/// Called at the first submission, so that a program that never draws replaces no file.
pub type OpenOutput = Box<dyn FnOnce() -> io::Result<CaptureOutput> + Send>;

/// Where the program's submissions go.
#[derive(Default)]
#[cfg_attr(not(has_recorder), expect(dead_code, reason = "only the recorder reads them"))]
pub struct Destinations {
    pub capture: Option<OpenOutput>,
    /// Without one, nothing is drawn and only packets write to memory.
    pub renderer: Option<Renderer>,
}

/// How the driver lays out images in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Surfaces {
    /// Row by row wherever the driver allows, with no DCC or HTILE
    Linear,
    /// Tiled, with no DCC or HTILE
    #[default]
    Tiled,
    /// As the driver would on a real card: tiled, with DCC, HTILE and fast clears
    Stock,
}

#[derive(Clone, Debug, Default)]
#[cfg_attr(not(has_recorder), expect(dead_code, reason = "only the recorder reads them"))]
pub struct Options {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub surfaces: Surfaces,
    /// Frames whose drawing is left out.
    pub skip: u32,
    /// Frames to record after those.
    pub frames: Option<u32>,
    pub hold: Hold,
}

#[derive(Clone, Debug, Default)]
pub struct RecordProgress {
    pub skipped_frames: u32,
    pub frames: u32,
    pub submissions: u64,
    /// What the CPU wrote to the GPU's memory, before compression.
    pub written_bytes: u64,
    /// For the user, oldest first.
    pub warnings: Vec<String>,
}

/// How a program's time on the stand-in ended.
#[derive(Debug)]
pub struct Outcome {
    pub progress: RecordProgress,
    /// `None` if the recorder ended the program.
    pub status: Option<ExitStatus>,
    /// Why there was no submission, if there was none.
    pub idle_cause: Option<String>,
    pub remarks: Remarks,
    /// Why the device could not go on. The capture is whole, and ends with the submission that failed.
    pub failure: Option<anyhow::Error>,
}

/// A Mesa library that recording needs.
pub struct Driver {
    pub purpose: &'static str,
    pub debian_packages: &'static str,
    pub installed: bool,
}
