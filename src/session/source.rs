//! Where a session's capture is, and how it is identified.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

use super::{CaptureSource, bundle};
use crate::capture::{Capture, LoadState};
use crate::import::{self, Additions, Contents, DumpError};

const DEMO: &[u8] = include_bytes!("../../resources/demo.pm4log.zst");

/// The hashes that the demo has had, oldest first. Each version begins with all of the one before, so whatever a session
/// points to in one is the same in the next.
pub const DEMO_HASHES: [&str; 2] = ["a056e898bb774a35b9a584f790b42cc3", "1b3a316b68b08c6d076c2a68551e4a40"];

impl CaptureSource {
    /// The files that the capture is read from.
    pub fn files(&self) -> Vec<PathBuf> {
        match self {
            Self::File(path) | Self::Dumps(path) => vec![path.clone()],
            Self::Demo | Self::Enclosed => Vec::new(),
        }
    }

    /// Starts to load the capture.
    pub fn open(&self) -> io::Result<Capture> {
        match self {
            Self::Demo => Capture::from_bytes(DEMO),
            // A session may name any path, and opening a pipe or a device could wait for ever.
            Self::File(path) if !import::is_stored(path)? => Err(io::Error::other("it is not a regular file")),
            Self::File(path) if bundle::is_bundle(path) => bundle::open_capture(path),
            Self::File(path) => import::open_capture(path, &Additions::default()).map_err(|error| match error {
                DumpError::Io(error) => error,
                other => io::Error::other(other),
            }),
            Self::Dumps(_) => Err(io::Error::other("it holds shaders, and no capture")),
            Self::Enclosed => Err(io::Error::other("it was never saved to a file")),
        }
    }

    /// Tells a capture from dumps by what is at `path`. Opening it reports any problem.
    pub fn at(path: &Path) -> Self {
        let is_dumps = match import::is_stored(path) {
            Ok(true) => !import::is_named_as_capture(path) && matches!(import::read(path), Ok(Contents::Programs(_))),
            _ => path.is_dir(),
        };
        if is_dumps { Self::Dumps(path.to_owned()) } else { Self::File(path.to_owned()) }
    }

    /// What the session of the bundle at `path` means, whatever it names.
    pub(super) fn enclosed_in(&self, path: &Path) -> Self {
        if matches!(self, Self::Dumps(_)) { Self::Dumps(path.to_owned()) } else { Self::File(path.to_owned()) }
    }

    pub(super) fn map_path(self, change: impl FnOnce(&Path) -> PathBuf) -> Self {
        match self {
            Self::File(path) => Self::File(change(&path)),
            Self::Dumps(path) => Self::Dumps(change(&path)),
            other => other,
        }
    }
}

impl fmt::Display for CaptureSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Demo => f.write_str("the demo"),
            Self::File(path) | Self::Dumps(path) => path.display().fmt(f),
            Self::Enclosed => f.write_str("the live recording"),
        }
    }
}

/// Identifies a loaded capture by its hash, or a damaged one by its readable length.
pub fn identity(capture: &Capture) -> Option<String> {
    let status = capture.status();
    match status.state {
        LoadState::Complete(hash) => Some(hash.to_string()),
        LoadState::Damaged(_) => Some(format!("damaged after {} bytes", status.readable_bytes)),
        LoadState::Loading | LoadState::Cancelled => None,
    }
}
