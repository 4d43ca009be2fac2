//! Says in a sentence why a fragment or a draw came to what it did, with the registers and places that decided it.

mod fates;
mod registers;

use serde::Serialize;

pub(super) use fates::FateContext;
pub(super) use registers::Citations;

use crate::capture::{Address, EventId};
use crate::gpu::policy::TextureId;
use crate::interpret::TexelPosition;
use crate::pm4::Register;
use crate::refusal::{CodeOffset, Stage};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Cause {
    pub sentence: String,
    /// The most telling comes first, as in `places`.
    pub registers: Vec<CitedRegister>,
    pub places: Vec<CitedPlace>,
}

impl Cause {
    pub(super) fn of(sentence: impl Into<String>) -> Self {
        Self { sentence: sentence.into(), ..Self::default() }
    }

    fn citing(mut self, registers: impl IntoIterator<Item = CitedRegister>) -> Self {
        self.registers.extend(registers);
        self
    }

    fn at(mut self, places: impl IntoIterator<Item = CitedPlace>) -> Self {
        self.places.extend(places);
        self
    }

    /// Puts another sentence in front.
    pub(super) fn after(self, lead: &str) -> Self {
        Self { sentence: format!("{lead} {}", self.sentence), ..self }
    }
}

/// A register, or one field of it, as a draw found it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CitedRegister {
    #[serde(serialize_with = "by_name")]
    pub register: Register,
    pub field: Option<&'static str>,
    pub value: u32,
    /// The value as the register table words it.
    pub text: String,
    /// `None` if no packet has set it.
    pub set_by: Option<SettingPacket>,
}

impl CitedRegister {
    pub fn name(&self) -> String {
        self.field.map_or_else(|| self.register.to_string(), |field| format!("{}.{field}", self.register))
    }
}

fn by_name<S: serde::Serializer>(register: &Register, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(register)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct SettingPacket {
    pub event: EventId,
    pub address: Address,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum CitedPlace {
    Program {
        stage: Stage,
    },
    Instruction {
        stage: Stage,
        offset: CodeOffset,
    },
    Memory {
        address: Address,
    },
    /// A texel that the pixel program read.
    Texel {
        surface: Address,
        #[serde(flatten)]
        texel: TexelPosition,
        #[serde(skip)]
        texture: Option<TextureId>,
        /// The draw or dispatch that last wrote to its surface.
        writer: Option<EventId>,
    },
    /// The depth or stencil that a test read, and the draw that left it, if that is known.
    Tested {
        surface: Address,
        pixel: [u32; 2],
        writer: Option<EventId>,
    },
}
