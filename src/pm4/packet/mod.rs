//! PM4 packets: their headers, names and fields. What they do is in `walk`.

mod field;
mod listing;
mod opcode;
mod table;
#[cfg(test)]
mod tests;

pub use field::{is_plain_set, unreplayed};
pub use listing::PacketField;
pub use opcode::PacketOpcode;

use crate::capture::Address;
use crate::pm4::Register;

/// The first word of a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PacketHeader(pub u32);

impl PacketHeader {
    /// A NOP whose count says "no body", which drivers pad buffers with.
    const PADDING: u32 = 0xffff_1000;

    /// A type-3 header for a body of at least one word.
    pub fn new(opcode: PacketOpcode, body_words: usize) -> Self {
        Self(3 << 30 | (body_words as u32 - 1) << 16 | u32::from(opcode.0) << 8)
    }

    /// The opcode and the body's length in words, or `None` if this is no header that RDNA2 runs.
    pub fn parse(self) -> Option<(PacketOpcode, usize)> {
        match self.0 >> 30 {
            2 => Some((PacketOpcode::NOP, 0)),
            3 if self.0 & !0xff == Self::PADDING => Some((PacketOpcode::NOP, 0)),
            3 => Some((PacketOpcode((self.0 >> 8) as u8), (self.0 >> 16 & 0x3fff) as usize + 1)),
            _ => None,
        }
    }

    pub fn is_predicated(self) -> bool {
        self.0 & 1 != 0
    }

    /// The shader type. It chooses which base SET_BASE sets; other packets say the same by their opcode or register.
    pub fn is_for_compute(self) -> bool {
        self.0 & 2 != 0
    }

    /// Bit 2 is not among them: it resets a filter of repeated register writes, which cannot change a result.
    fn reserved_bits(self) -> u32 {
        self.0 & 0xf8
    }
}

/// One packet, as the command processor read it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packet {
    pub address: Address,
    /// How many indirect buffers deep it lies.
    pub depth: u8,
    pub opcode: PacketOpcode,
    pub header: PacketHeader,
    pub body: Vec<u32>,
    /// The registers that it set whose values are not spelled out in its body, such as those of a list.
    pub loaded: Vec<(Register, u32)>,
}
