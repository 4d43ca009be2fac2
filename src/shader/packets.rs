//! Bare PM4 streams. No RDNA2 instruction starts like a type-3 packet, so the two cannot be confused.

use std::io;

use crate::capture::{Address, CaptureWriter, Queue};

/// Where the stream is put. It lies above the addresses that drivers hand out, so no packet points into it.
const STREAM_ADDRESS: Address = Address::new(0xffff_0000_0000);
const FILLER: u32 = 0x8000_0000;
/// A NOP with the largest count, which stands for a NOP of one word.
const SHORT_NOP: u32 = 0xffff_1000;

/// Whether packets follow one another to the end. Padding may follow, and a long stream may be cut short.
pub(super) fn is_stream(words: &[u32]) -> bool {
    const ENOUGH_PACKETS: usize = 4;
    let (mut rest, mut packets) = (words, 0);
    while let Some(&header) = rest.first() {
        let length = match header {
            FILLER | SHORT_NOP => 1,
            _ if header >> 27 == 0b11000 => 2 + (header >> 16 & 0x3fff) as usize,
            _ => break,
        };
        let Some(after) = rest.get(length..) else { return packets > 0 };
        (rest, packets) = (after, packets + usize::from(header != FILLER));
    }
    packets >= ENOUGH_PACKETS || packets > 0 && rest.iter().all(|&word| word == 0)
}

/// A capture that submits the stream once.
pub(super) fn wrap(words: &[u32]) -> io::Result<Vec<u8>> {
    let bytes: &[u8] = bytemuck::cast_slice(words);
    let mut writer = CaptureWriter::new(Vec::new())?;
    writer.map(STREAM_ADDRESS, bytes.len() as u64)?;
    writer.write(STREAM_ADDRESS, bytes)?;
    writer.submit(Queue::Graphics, STREAM_ADDRESS, bytes.len() as u64)?;
    writer.end_frame(None)?;
    writer.finish()
}
