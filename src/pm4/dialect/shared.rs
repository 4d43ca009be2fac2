//! Private packets that more than one emulator lays out alike, and the ordinary packets that several lead to.

use super::{BodyReader, DialectAction, Op, Private, fitting, one};
use crate::capture::limits::TEXT_BYTES;

pub const AUTO_INDEX: u32 = 2;

/// For packets that only order work or manage caches.
pub fn nothing(_: &mut Private) -> BodyReader {
    Ok(DialectAction::Packets(Vec::new()))
}

pub fn flip(packet: &mut Private) -> BodyReader {
    packet.words::<5>().map(|_| DialectAction::Flip)
}

pub fn reset_queue(_: &mut Private) -> BodyReader {
    Ok(DialectAction::ResetQueue)
}

/// The console's library writes CLEAR_STATE for the same call.
pub fn clear_state(_: &mut Private) -> BodyReader {
    Ok(one(Op::CLEAR_STATE, &[0]))
}

/// Clear, push, pop, or push and clear: CLEAR_STATE numbers them alike.
pub fn context_state(packet: &mut Private) -> BodyReader {
    let [operation] = packet.words()?;
    Ok(one(Op::CLEAR_STATE, &[fitting("operation", operation, 2)?]))
}

pub fn push_marker(packet: &mut Private) -> BodyReader {
    let bytes = packet.body.iter().flat_map(|word| word.to_le_bytes());
    let text: Vec<_> = bytes.take_while(|&byte| byte != 0).take(TEXT_BYTES as usize).collect();
    Ok(DialectAction::BeginMarker(String::from_utf8_lossy(&text).into_owned()))
}

pub fn pop_marker(_: &mut Private) -> BodyReader {
    Ok(DialectAction::EndMarker)
}

pub fn draw(packet: &mut Private) -> BodyReader {
    let [count] = packet.words()?;
    Ok(one(Op::DRAW_INDEX_AUTO, &[count, AUTO_INDEX]))
}

pub fn index_base(packet: &mut Private) -> BodyReader {
    Ok(one(Op::INDEX_BASE, &packet.words::<2>()?))
}

pub fn index_count(packet: &mut Private) -> BodyReader {
    let [count] = packet.words()?;
    packet.state.index_count = count;
    Ok(one(Op::INDEX_BUFFER_SIZE, &[count]))
}

pub fn register_list(packet: &Private, opcode: Op) -> BodyReader {
    const PAIRS: u32 = 1 << 31;
    let [count, low, high] = packet.words()?;
    Ok(one(opcode, &[low & !3, high, PAIRS, fitting("count", count, 14)?]))
}

pub fn wait_64(packet: &mut Private) -> BodyReader {
    let [low, high, mask_low, mask_high, reference_low, reference_high, control] = packet.words()?;
    Ok(wait([low, high], [mask_low, mask_high], [reference_low, reference_high], control))
}

/// The comparison is in the low bits of `control`. A wait that ignores the second word must not need it mapped.
pub fn wait([low, high]: [u32; 2], mask: [u32; 2], reference: [u32; 2], control: u32) -> DialectAction {
    const IN_MEMORY: u32 = 1 << 4;
    let control = IN_MEMORY | control & 7;
    match (mask, reference) {
        ([mask, 0], [reference, 0]) => one(Op::WAIT_REG_MEM, &[control, low, high, reference, mask, 0]),
        _ => one(Op::WAIT_REG_MEM64, &[control, low, high, reference[0], reference[1], mask[0], mask[1], 0]),
    }
}

pub fn write_memory(to: [u32; 2], one_address: bool, data: &[u32]) -> DialectAction {
    const TO_MEMORY: u32 = 5 << 8;
    one(Op::WRITE_DATA, &[&[TO_MEMORY | u32::from(one_address) << 16][..], &to, data].concat())
}

/// A release to no address only raises an interrupt.
pub fn release(event: u32, select: u32, interrupt: u32, to: [u32; 2], data: [u32; 2]) -> BodyReader {
    const FIRST_END_OF_SHADER_EVENT: u32 = 0x2f;
    let event = event & 0x3f;
    let index = if event < FIRST_END_OF_SHADER_EVENT { 5 } else { 6 };
    let select = if to == [0, 0] { 0 } else { fitting("data select", select, 3)? };
    let control = select << 29 | fitting("interrupt select", interrupt, 3)? << 24;
    Ok(one(Op::RELEASE_MEM, &[event | index << 8, control, to[0], to[1], data[0], data[1], 0]))
}

/// Each end is a selector, as DMA_DATA numbers them, and an address or a value.
pub fn dma((source, from): (u32, [u32; 2]), (destination, to): (u32, [u32; 2]), bytes: u32) -> BodyReader {
    let control = fitting("source select", source, 2)? << 29 | fitting("destination select", destination, 2)? << 20;
    Ok(one(Op::DMA_DATA, &[control, from[0], from[1], to[0], to[1], fitting("size", bytes, 26)?]))
}
