//! What the journal holds for each event.

use std::fmt;
use std::time::Duration;

use crate::capture::{Address, EventId};
use crate::gpu::policy::PipelineId;
use crate::pm4::PacketOpcode;
use crate::refusal::Stage;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProgramId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EventKind {
    Draw,
    Dispatch,
    /// A packet that copies, fills or writes memory, fences and flips included.
    Write,
    /// A packet that cannot be run. It is an event so that it can be listed.
    Unrunnable,
}

/// How much an event does, as far as its packet says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventSize {
    Vertices {
        count: u32,
        instances: u32,
    },
    Groups([u32; 3]),
    Bytes(u32),
    Flip,
    /// The counts are in memory, or there are none.
    Unstated,
}

impl fmt::Display for EventSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Vertices { count, instances: 1 } => write!(f, "{count} vertices"),
            Self::Vertices { count, instances } => write!(f, "{count} vertices × {instances}"),
            Self::Groups([x, y, z]) => write!(f, "{x} × {y} × {z} groups"),
            Self::Bytes(bytes) => write!(f, "{bytes} bytes"),
            Self::Flip => f.write_str("flip"),
            Self::Unstated => Ok(()),
        }
    }
}

/// What is known of an event before it is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    pub kind: EventKind,
    pub opcode: PacketOpcode,
    /// Where its packet is.
    pub packet: Address,
    pub work: EventSize,
}

/// What stood out when an event was drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EventFlags(pub(super) u8);

impl EventFlags {
    pub const REFUSED: Self = Self(1);
    pub const NOTED: Self = Self(1 << 1);
    pub const BUILT: Self = Self(1 << 2);
    pub const UPLOADED: Self = Self(1 << 3);
    pub const TEXTURE_DRAIN: Self = Self(1 << 4);
    pub const PIPELINE_DRAIN: Self = Self(1 << 5);
    /// Hidden by the user, or left out by its predicate.
    pub const SKIPPED: Self = Self(1 << 6);
    pub const DRAINED: Self = Self(Self::TEXTURE_DRAIN.0 | Self::PIPELINE_DRAIN.0);

    /// Whether any of `marks` is set.
    pub const fn has(self, marks: Self) -> bool {
        self.0 & marks.0 != 0
    }

    pub fn add_if(&mut self, marks: Self, condition: bool) {
        self.0 |= if condition { marks.0 } else { 0 };
    }
}

/// What drawing an event did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    pub marks: EventFlags,
    /// The cached pipeline that it bound; the first, for a packet of several draws.
    pub pipeline: Option<PipelineId>,
    /// The program of each stage, in the order of [`Stage::ALL`].
    pub programs: [Option<ProgramId>; Stage::ALL.len()],
    /// A draw's first colour target, else its depth target; or where a packet wrote.
    pub target: Option<Address>,
    pub device_time: Option<Duration>,
    /// The first event of the pass that it was timed in.
    pub pass: Option<EventId>,
}
