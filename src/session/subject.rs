//! What a note or a name is attached to.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::capture::{Address, EventId, FrameId};
use crate::refusal::CodeOffset;

/// A hash of a program's bytes or a texture's texels, written as 16 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Fingerprint(pub u64);

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl From<Fingerprint> for String {
    fn from(fingerprint: Fingerprint) -> Self {
        fingerprint.to_string()
    }
}

impl TryFrom<String> for Fingerprint {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let digits = text.trim().trim_start_matches("0x");
        let hash = u64::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 16);
        hash.map(Self).ok_or_else(|| format!("{text:?} is not a hash of 16 hexadecimal digits"))
    }
}

/// Programs and textures are anchored by their content, so they are found again in another capture of the same game.
/// The rest are places in one capture. Frames and events count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Subject {
    Frame(FrameId),
    Event(EventId),
    Program(Fingerprint),
    Block {
        program: Fingerprint,
        start: CodeOffset,
    },
    Instruction {
        program: Fingerprint,
        offset: CodeOffset,
    },
    /// Slots are renumbered when sharing is switched, so one is known by its earliest access.
    Slot {
        program: Fingerprint,
        access: CodeOffset,
    },
    /// The texels, under any sampler.
    Texture(Fingerprint),
    Drain {
        event: EventId,
    },
    Pixel {
        event: EventId,
        surface: Address,
        x: u32,
        y: u32,
    },
    /// The surface or buffer that starts here.
    Memory(Address),
}

impl Subject {
    /// The program that this is, or is part of.
    pub fn program(self) -> Option<Fingerprint> {
        match self {
            Self::Program(program)
            | Self::Block { program, .. }
            | Self::Instruction { program, .. }
            | Self::Slot { program, .. } => Some(program),
            _ => None,
        }
    }

    /// The event that this is, or happens in.
    pub fn event(self) -> Option<EventId> {
        match self {
            Self::Event(event) | Self::Drain { event } | Self::Pixel { event, .. } => Some(event),
            _ => None,
        }
    }

    /// Whether this means the same in every capture.
    pub fn is_content(self) -> bool {
        self.program().is_some() || matches!(self, Self::Texture(_))
    }

    /// Whether this is a resource, which can be given a name.
    pub fn takes_name(self) -> bool {
        matches!(self, Self::Program(_) | Self::Texture(_) | Self::Memory(_))
    }
}
