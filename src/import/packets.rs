//! Bare PM4 streams. No RDNA2 instruction starts like a type-3 packet, so the two cannot be confused.

use super::{Input, Stream};
use crate::pm4::{PacketHeader, PacketOpcode};

const FILLER: u32 = 0x8000_0000;
/// A NOP with the largest count, which stands for a NOP of one word.
const SHORT_NOP: u32 = 0xffff_1000;

/// The words of the packet that `header` starts. Packets with more than 2,049 are taken for data.
pub fn length(header: u32) -> Option<usize> {
    match header {
        FILLER | SHORT_NOP => Some(1),
        _ => (header >> 27 == 0b11000).then_some(2 + (header >> 16 & 0x3fff) as usize),
    }
}

pub fn is_padding(header: u32) -> bool {
    matches!(header, FILLER | SHORT_NOP)
}

/// Whether packets follow one another to the end. Padding may follow, and a long stream may be cut short.
pub fn is_stream(words: &[u32]) -> bool {
    const ENOUGH_PACKETS: usize = 4;
    let (mut rest, mut packets) = (words, 0);
    while let Some((header, length)) = rest.first().and_then(|&header| Some((header, length(header)?))) {
        let Some(after) = rest.get(length..) else { return packets > 0 };
        (rest, packets) = (after, packets + usize::from(header != FILLER));
    }
    packets >= ENOUGH_PACKETS || packets > 0 && rest.iter().all(|&word| word == 0)
}

/// Each header, with its opcode and its body.
fn packets(mut words: &[u32]) -> impl Iterator<Item = (u32, PacketOpcode, &[u32])> {
    std::iter::from_fn(move || {
        let header = *words.first()?;
        let (opcode, body) = PacketHeader(header).parse()?;
        Some((header, opcode, &words.split_off(..=body)?[1..]))
    })
}

/// Whether the stream has what only the PlayStation 5's library writes: a list of uconfig registers, or a display's tag.
pub fn is_of_a_console(words: &[u32]) -> bool {
    const UCONFIG_LIST: PacketOpcode = PacketOpcode(0x64);
    const TAG_HEADER: u32 = 0xc001_7904;
    packets(words).any(|(header, opcode, body)| {
        opcode == UCONFIG_LIST
            || header == TAG_HEADER && matches!(body, [0x342, tag] if matches!(tag >> 24, 0xc7 | 0xcb))
    })
}

/// What shows that the stream is for GCN, whose registers have other meanings.
pub fn sign_of_gcn(words: &[u32]) -> Option<&'static str> {
    packets(words).find_map(|(_, opcode, body)| match (opcode, body) {
        (PacketOpcode::NOP, [marker, ..]) if marker >> 16 == 0x6875 => Some("a PS4 stream, by the markers in its NOPs"),
        // gfx10 added GCR_CNTL as a seventh word.
        (PacketOpcode::ACQUIRE_MEM, [_, _, _, _, _, _]) => Some("a PS4's or another GCN stream, by its ACQUIRE_MEM"),
        _ => None,
    })
}

pub fn stream(input: &Input, words: Vec<u32>) -> Stream {
    Stream { gcn: sign_of_gcn(&words), ..Stream::new(input, words) }
}
