//! Why a draw, a dispatch or a program was not run. A refusal is a value: it skips one event and the replay goes on.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The hardware stage that a program runs in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Stage {
    /// The merged LS and HS program.
    #[serde(rename = "hs")]
    Hull,
    /// The merged ES and GS program, NGG or legacy.
    #[serde(rename = "gs")]
    Geometry,
    /// A vertex, domain or copy program.
    #[serde(rename = "vs")]
    Vertex,
    #[serde(rename = "ps")]
    Pixel,
    #[serde(rename = "cs")]
    Compute,
}

impl Stage {
    /// In pipeline order.
    pub const ALL: [Self; 5] = [Self::Hull, Self::Geometry, Self::Vertex, Self::Pixel, Self::Compute];

    /// Its position in [`Self::ALL`].
    pub const fn index(self) -> usize {
        self as usize
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Hull => "hs",
            Self::Geometry => "gs",
            Self::Vertex => "vs",
            Self::Pixel => "ps",
            Self::Compute => "cs",
        })
    }
}

/// A byte offset from a program's first instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CodeOffset(pub u32);

impl fmt::Display for CodeOffset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#06x}", self.0)
    }
}

/// The cause of a refusal. Scripts rely on the names, which `docs/refusals.md` explains.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RefusalKind {
    BufferSlots,
    InvalidInstruction,
    UnsupportedInstruction,
    BadBranch,
    VaryingImageDescriptor,
    UnsupportedStage,
    UnsupportedState,
    UnknownPacket,
    MissingMemory,
    InputLimit,
    AdapterLimit,
    LoopBound,
    InvalidModule,
}

impl RefusalKind {
    pub const fn name(self) -> &'static str {
        match self {
            Self::BufferSlots => "buffer_slots",
            Self::InvalidInstruction => "invalid_instruction",
            Self::UnsupportedInstruction => "unsupported_instruction",
            Self::BadBranch => "bad_branch",
            Self::VaryingImageDescriptor => "varying_image_descriptor",
            Self::UnsupportedStage => "unsupported_stage",
            Self::UnsupportedState => "unsupported_state",
            Self::UnknownPacket => "unknown_packet",
            Self::MissingMemory => "missing_memory",
            Self::InputLimit => "input_limit",
            Self::AdapterLimit => "adapter_limit",
            Self::LoopBound => "loop_bound",
            Self::InvalidModule => "invalid_module",
        }
    }
}

impl fmt::Display for RefusalKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for RefusalKind {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// One problem: its cause, its place, the facts and what to do next.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Refusal {
    pub stage: Option<Stage>,
    pub kind: RefusalKind,
    pub offset: Option<CodeOffset>,
    pub message: String,
    pub next_step: String,
}

impl Refusal {
    pub fn new(kind: RefusalKind, message: impl Into<String>, next_step: impl Into<String>) -> Self {
        Self { stage: None, kind, offset: None, message: message.into(), next_step: next_step.into() }
    }

    pub fn in_stage(self, stage: Stage) -> Self {
        Self { stage: Some(stage), ..self }
    }

    pub fn at(self, offset: CodeOffset) -> Self {
        Self { offset: Some(offset), ..self }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.message)
    }
}

impl std::error::Error for Refusal {}
