//! Things that can be pointed at. A link has one name everywhere, and following it moves the one selection.

use crate::capture::{Address, EventId, FrameId};
use crate::gpu::policy::{PipelineId, TextureContent, TextureId};
use crate::interpret::TexelPosition;
use crate::pm4::Register;
use crate::refusal::CodeOffset;
use crate::replay::Journal;
use crate::replay::journal::ProgramId;
use crate::session::{Annotations, Fingerprint, Subject};

/// One pixel of the surface that starts at an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pixel {
    pub surface: Address,
    pub x: u32,
    pub y: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Link {
    Frame(FrameId),
    Event(EventId),
    /// The packet at this address, among those that belong to the event.
    Packet(EventId, Address),
    /// Why the event was refused.
    Refusal(EventId),
    Program(ProgramId),
    /// The basic block that starts here.
    Block(ProgramId, CodeOffset),
    Instruction(ProgramId, CodeOffset),
    /// The buffer slot of the access here.
    Slot(ProgramId, CodeOffset),
    Texture(TextureId),
    Pipeline(PipelineId),
    /// The drain that the event set off.
    Drain(EventId),
    Address(Address),
    /// A register as the event finds it.
    Register(EventId, Register),
    /// The surface here, as the event leaves it.
    Target(EventId, Address),
    Texel(TextureId, TexelPosition),
    Pixel(EventId, Pixel),
    /// Steps the wave of one fragment, given by its place among the draw's primitives that cover the pixel.
    DebugFragment(EventId, Pixel, usize),
    /// Steps the wave that holds the draw's vertex with this position in its index list.
    DebugVertex(EventId, u32),
    DebugWorkgroup(EventId, [u32; 3]),
}

impl Link {
    /// What a session's notes and names know this by.
    pub fn subject(self, journal: &Journal) -> Option<Subject> {
        let hash = |program| journal.program(program).map(|record| record.program.hash);
        let hash_at = |program, at| journal.program(program).map(|record| record.program.hash_at(at));
        Some(match self {
            Self::Frame(frame) => Subject::Frame(frame),
            Self::Event(event) => Subject::Event(event),
            Self::Program(program) => Subject::Program(hash(program)?),
            Self::Block(program, start) => Subject::Block { program: hash_at(program, start)?, start },
            Self::Instruction(program, offset) => Subject::Instruction { program: hash_at(program, offset)?, offset },
            Self::Slot(program, access) => Subject::Slot { program: hash_at(program, access)?, access },
            Self::Texture(texture) => match journal.residency.catalog().textures().get(texture.0 as usize)?.content {
                TextureContent::Hashed(hash) | TextureContent::Replacement(hash) => Subject::Texture(Fingerprint(hash)),
                TextureContent::Target(address) => Subject::Memory(address),
            },
            Self::Drain(event) => Subject::Drain { event },
            Self::Address(address) => Subject::Memory(address),
            Self::Pixel(event, Pixel { surface, x, y }) => Subject::Pixel { event, surface, x, y },
            Self::Target(_, address) => Subject::Memory(address),
            Self::Register(..) | Self::Texel(..) | Self::DebugFragment(..) | Self::DebugWorkgroup(..) => return None,
            Self::Packet(..) | Self::Refusal(_) | Self::Pipeline(_) | Self::DebugVertex(..) => {
                return None;
            }
        })
    }

    /// `None` if the journal does not hold the subject, or not yet.
    pub fn to(subject: Subject, journal: &Journal) -> Option<Self> {
        let program = |hash| journal.program_with_hash(hash);
        let event = |event: EventId| Some(event).filter(|_| event.0 < journal.outline.event_count());
        Some(match subject {
            Subject::Frame(frame) => journal.outline.frames().get(frame.index()).map(|_| Self::Frame(frame))?,
            Subject::Event(number) => Self::Event(event(number)?),
            Subject::Program(hash) => Self::Program(program(hash)?),
            Subject::Block { program: hash, start } => Self::Block(program(hash)?, start),
            Subject::Instruction { program: hash, offset } => Self::Instruction(program(hash)?, offset),
            Subject::Slot { program: hash, access } => Self::Slot(program(hash)?, access),
            Subject::Texture(_) => Self::Texture(subject.texture_in(journal)?),
            Subject::Drain { event: number } => Self::Drain(event(number)?),
            Subject::Pixel { event: number, surface, x, y } => Self::Pixel(event(number)?, Pixel { surface, x, y }),
            Subject::Memory(address) => Self::Address(address),
        })
    }

    /// The user's name for it, else the capture's label as of `now`, else its number.
    pub fn name(self, journal: &Journal, annotations: &Annotations, now: EventId) -> String {
        let given = self.subject(journal).and_then(|subject| annotations.name(subject));
        let label = || match self {
            Self::Program(program) => journal.program_label(program),
            Self::Texture(texture) => journal.texture_label(texture),
            Self::Address(address) | Self::Target(_, address) => journal.outline.label(address, now),
            _ => None,
        };
        given.or_else(label).map_or_else(|| self.plain_name(journal), str::to_owned)
    }

    pub fn plain_name(self, journal: &Journal) -> String {
        match self {
            Self::Frame(frame) => format!("Frame {}", frame.0),
            Self::Event(event) | Self::Refusal(event) => format!("Event {}", event.0),
            Self::Packet(_, address) | Self::Address(address) | Self::Target(_, address) => address.to_string(),
            Self::Register(_, register) => register.to_string(),
            Self::Texel(_, TexelPosition { position: [x, y, _], .. }) => format!("Texel {x}, {y}"),
            Self::Program(program) => match journal.program(program) {
                Some(record) => format!("{} {:08x}", record.stage, record.program.hash.0 >> 32),
                None => format!("Program {}", program.0),
            },
            Self::Block(_, offset) | Self::Instruction(_, offset) | Self::Slot(_, offset) => offset.to_string(),
            Self::Texture(texture) => match self.subject(journal) {
                Some(Subject::Texture(hash)) => format!("Texture {:08x}", hash.0 >> 32),
                Some(Subject::Memory(address)) => format!("Target {address}"),
                _ => format!("Texture {}", texture.0),
            },
            Self::Pipeline(pipeline) => format!("Pipeline {}", pipeline.0),
            Self::Drain(event) => format!("Drain at {}", event.0),
            Self::Pixel(_, pixel) | Self::DebugFragment(_, pixel, _) => {
                format!("Pixel {}, {}", pixel.x, pixel.y)
            }
            Self::DebugWorkgroup(_, [x, y, z]) => format!("Workgroup {x}, {y}, {z}"),
            Self::DebugVertex(_, vertex) => format!("Vertex {vertex}"),
        }
    }
}
