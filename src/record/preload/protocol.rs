//! What the preloaded library and the recorder say to each other. Both compile this file.
//!
//! They meet in a folder that [`FOLDER_VARIABLE`] names. A request is one short line on the [`REQUESTS`] pipe, so the
//! lines of two processes never mix. The recorder answers those that say so with one byte on [`REPLIES`].

use std::fmt;
use std::str::FromStr;

pub const FOLDER_VARIABLE: &str = "WAVELENS_RECORDER";
/// Set where the driver must not use a freed buffer again. Its linear images share memory with what the CPU writes, and
/// a zero that the CPU wrote over a drawn texel would go unseen.
pub const NO_REUSE_VARIABLE: &str = "WAVELENS_NO_REUSE";
/// Set where EGL's default display is the X server. Otherwise it is the surfaceless one.
pub const X11_VARIABLE: &str = "WAVELENS_X11";
pub const REQUESTS: &str = "requests";
pub const REPLIES: &str = "replies";
/// A sparse file that is both the GPU's memory and its render node.
pub const MEMORY: &str = "memory";
pub const MEMORY_BYTES: u64 = 1 << 46;
/// The tiling parameters that the stand-in reports, and so those of every recorded surface.
pub const GB_ADDR_CONFIG: u32 = 0x142;
pub const RENDER_BACKENDS: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// A process takes the GPU, with empty memory. Answered.
    Begin,
    /// `size` bytes at `offset` in the memory file appear at `address`.
    Map {
        address: u64,
        offset: u64,
        size: u64,
    },
    Unmap {
        address: u64,
    },
    /// This part of the memory file is never used again.
    Release {
        offset: u64,
        size: u64,
    },
    /// From now on the CPU can see the mapping at `address`. Answered when it holds all that the GPU wrote.
    Expose {
        address: u64,
    },
    /// Answered when the mapping at `address` holds all that the GPU has written so far.
    Fetch {
        address: u64,
    },
    /// The coming submission uses these pages of one mapping, and the CPU may have written to them.
    Check {
        address: u64,
        size: u64,
    },
    /// One command buffer of the coming submission.
    Run {
        compute: bool,
        address: u64,
        size: u64,
    },
    /// Answered when the submission is recorded, and what it wrote is in the exposed mappings.
    Submit,
    /// `presented` is the surface that a window shows, or 0. Answered when the program may draw the next frame.
    Frame {
        presented: u64,
    },
    Report(UnsupportedRequest),
}

/// Something that the program asked for and the stand-in cannot give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UnsupportedRequest {
    NoMesaEgl,
    NoRadeonsi,
    NoRadv,
    ForeignWindow,
    SecondProcess,
    OtherQueue,
    SparseMemory,
    UserMemory,
}

impl UnsupportedRequest {
    const ALL: [Self; 8] = [
        Self::NoMesaEgl,
        Self::NoRadeonsi,
        Self::NoRadv,
        Self::ForeignWindow,
        Self::SecondProcess,
        Self::OtherQueue,
        Self::SparseMemory,
        Self::UserMemory,
    ];
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Begin => write!(f, "begin"),
            Self::Map { address, offset, size } => write!(f, "map {address} {offset} {size}"),
            Self::Unmap { address } => write!(f, "unmap {address}"),
            Self::Release { offset, size } => write!(f, "release {offset} {size}"),
            Self::Expose { address } => write!(f, "expose {address}"),
            Self::Fetch { address } => write!(f, "fetch {address}"),
            Self::Check { address, size } => write!(f, "check {address} {size}"),
            Self::Run { compute, address, size } => write!(f, "run {} {address} {size}", u8::from(compute)),
            Self::Submit => write!(f, "submit"),
            Self::Frame { presented } => write!(f, "frame {presented}"),
            Self::Report(problem) => write!(f, "report {}", problem as u64),
        }
    }
}

impl FromStr for Request {
    type Err = String;

    fn from_str(line: &str) -> Result<Self, String> {
        let unknown = || format!("{line:?} is not a request");
        let mut words = line.split(' ');
        let verb = words.next().unwrap_or_default();
        let numbers: Vec<u64> = words.map(str::parse).collect::<Result<_, _>>().map_err(|_| unknown())?;
        Ok(match (verb, numbers.as_slice()) {
            ("begin", []) => Self::Begin,
            ("map", &[address, offset, size]) => Self::Map { address, offset, size },
            ("unmap", &[address]) => Self::Unmap { address },
            ("release", &[offset, size]) => Self::Release { offset, size },
            ("expose", &[address]) => Self::Expose { address },
            ("fetch", &[address]) => Self::Fetch { address },
            ("check", &[address, size]) => Self::Check { address, size },
            ("run", &[compute, address, size]) => Self::Run { compute: compute != 0, address, size },
            ("submit", []) => Self::Submit,
            ("frame", &[presented]) => Self::Frame { presented },
            ("report", &[code]) => Self::Report(
                UnsupportedRequest::ALL.into_iter().find(|&problem| problem as u64 == code).ok_or_else(unknown)?,
            ),
            _ => return Err(unknown()),
        })
    }
}
