//! sharpemu's private packets, as of its commit 9e0064e.

use super::{BodyReader, DialectRow, Op, Private, shared};
use crate::pm4::register::Bits;

pub const TABLE: &[DialectRow] = &[
    (0x04, "draw", shared::draw),
    (0x05, "draw reset", shared::reset_queue),
    (0x06, "wait for a flip", shared::nothing),
    (0x09, "dispatch reset", shared::reset_queue),
    (0x0a, "32-bit wait", wait_32),
    (0x0b, "push marker", shared::push_marker),
    (0x0c, "pop marker", shared::pop_marker),
    (0x11, "SH list", |packet| shared::register_list(packet, Op::LOAD_SH_REG_INDEX)),
    (0x12, "context list", |packet| shared::register_list(packet, Op::LOAD_CONTEXT_REG_INDEX)),
    (0x13, "uconfig list", |packet| shared::register_list(packet, Op::LOAD_UCONFIG_REG_INDEX)),
    (0x14, "acquire", shared::nothing),
    (0x15, "write data", write_data),
    (0x16, "64-bit wait", shared::wait_64),
    (0x17, "flip", shared::flip),
    (0x18, "release", release),
    (0x19, "DMA", dma),
    (0x1a, "context state", shared::context_state),
    (0x1b, "index base", shared::index_base),
    (0x1c, "index count", shared::index_count),
];

/// An older, shorter form has the comparison before the reference.
fn wait_32(packet: &mut Private) -> BodyReader {
    let [low, high, mask, fourth, fifth] = packet.words()?;
    let (reference, control) = if packet.body.len() == 5 { (fifth, fourth) } else { (fourth, fifth) };
    Ok(shared::wait([low, high], [mask, 0], [reference, 0], control))
}

fn write_data(packet: &mut Private) -> BodyReader {
    let [control, low, high] = packet.words()?;
    match control.bits(0, 7) {
        1 | 2 | 4 | 5 => Ok(shared::write_memory([low, high], control.bits(16, 23) != 0, &packet.body[3..])),
        other => Err(format!("has the destination {other}, which is not memory")),
    }
}

fn release(packet: &mut Private) -> BodyReader {
    let [event, control, low, high, data_low, data_high] = packet.words()?;
    shared::release(event, control.bits(16, 23), control.bits(24, 31), [low, high], [data_low, data_high])
}

/// The compute queue's form is a word shorter, and in another order.
fn dma(packet: &mut Private) -> BodyReader {
    if let [to_low, to_high, from_low, from_high, bytes, selects] = *packet.body {
        let (source, destination) = (selects.bits(0, 7), selects.bits(8, 15));
        return shared::dma((source, [from_low, from_high]), (destination, [to_low, to_high]), bytes);
    }
    let [selects, _, bytes, to_low, to_high, from_low, from_high] = packet.words()?;
    shared::dma((selects.bits(16, 23), [from_low, from_high]), (selects.bits(0, 7), [to_low, to_high]), bytes)
}
