//! prosper's private packets, as of its commit 08c23ef. They hold the arguments of the library's calls.

use super::{BodyReader, DialectAction, DialectRow, Op, Private, fitting, one, packet as ordinary, shared};
use crate::capture::Address;
use crate::pm4::register::Bits;

pub const TABLE: &[DialectRow] = &[
    (0x03, "indexed draw", indexed_draw),
    (0x04, "draw", shared::draw),
    (0x05, "draw reset", shared::clear_state),
    (0x06, "wait for a flip", shared::nothing),
    (0x0b, "push marker", shared::push_marker),
    (0x0c, "pop marker", shared::pop_marker),
    (0x11, "SH list", |packet| shared::register_list(packet, Op::LOAD_SH_REG_INDEX)),
    (0x12, "context list", |packet| shared::register_list(packet, Op::LOAD_CONTEXT_REG_INDEX)),
    (0x13, "uconfig list", |packet| shared::register_list(packet, Op::LOAD_UCONFIG_REG_INDEX)),
    (0x14, "acquire", shared::nothing),
    (0x15, "write data", write_data),
    (0x16, "wait", shared::wait_64),
    (0x17, "flip", shared::flip),
    (0x18, "release", release),
    (0x19, "DMA", dma),
    (0x1a, "dispatch", dispatch),
    (0x1b, "index base", shared::index_base),
    (0x1c, "index count", shared::index_count),
    (0x1d, "draw from an offset", draw_from_offset),
    (0x1e, "call", call),
    (0x1f, "predication", predication),
    (0x20, "argument base", argument_base),
    (0x21, "stall", |_| Ok(one(Op::PFP_SYNC_ME, &[0]))),
    (0x22, "indirect indexed draw", indirect_draw),
    (0x23, "indirect dispatch", indirect_dispatch),
];

/// The header bits of a packet that obeys the predicate, and of one that is meant for compute.
const PREDICATED: u32 = 1;
const FOR_COMPUTE: u32 = 1 << 1;

fn indexed_draw(packet: &mut Private) -> BodyReader {
    let [count, low, high] = packet.words()?;
    Ok(one(Op::DRAW_INDEX_2, &[count, low, high, count, 0]))
}

/// A count of 0 stands for the last index count.
fn draw_from_offset(packet: &mut Private) -> BodyReader {
    let [first, count] = packet.words()?;
    let count = if count == 0 { packet.state.index_count } else { count };
    Ok(one(Op::DRAW_INDEX_OFFSET_2, &[count, first, count, 0]))
}

fn write_data(packet: &mut Private) -> BodyReader {
    let [_, low, high, count] = packet.words()?;
    let data = &packet.body[4..];
    let data = data.get(..count as usize).ok_or_else(|| format!("holds {} of its {count} words", data.len()))?;
    Ok(shared::write_memory([low, high], false, data))
}

fn release(packet: &mut Private) -> BodyReader {
    let [low, high, select, data_low, data_high, event] = packet.words()?;
    shared::release(event, select, 0, [low, high], [data_low, data_high])
}

/// The selectors only tell GDS from the rest. A source is a value unless it is marked, or too wide to be one.
fn dma(packet: &mut Private) -> BodyReader {
    const MEMORY: u32 = 0;
    const GDS: u32 = 1;
    const VALUE: u32 = 2;
    let [to_low, to_high, from_low, from_high, bytes, selects] = packet.words()?;
    let source = match selects.bits(8, 15) {
        GDS => GDS,
        _ if selects.bit(16) || from_high != 0 => MEMORY,
        _ => VALUE,
    };
    let destination = if selects.bits(0, 7) == GDS { GDS } else { MEMORY };
    shared::dma((source, [from_low, from_high]), (destination, [to_low, to_high]), bytes)
}

/// COMPUTE_DISPATCH_INITIATOR, as the console's library makes it from a program's modifier.
fn dispatch_initiator(modifier: u32) -> u32 {
    modifier & 0xa038 | 0x41
}

fn dispatch(packet: &mut Private) -> BodyReader {
    let [x, y, z, modifier] = packet.words()?;
    Ok(one(Op::DISPATCH_DIRECT, &[x, y, z, dispatch_initiator(modifier)]))
}

fn call(packet: &mut Private) -> BodyReader {
    const VALID: u32 = 1 << 23;
    let [low, high, words, predicated] = packet.words()?;
    let mut call = ordinary(Op::INDIRECT_BUFFER, &[low, high, VALID | fitting("size", words, 20)?]);
    call[0] |= if predicated == 0 { 0 } else { PREDICATED };
    Ok(DialectAction::Packets(vec![call]))
}

/// The packet does not keep the call's polarity. As in prosper, predicated packets run while the condition is 0.
fn predication(packet: &mut Private) -> BodyReader {
    const BOOL_64: u32 = 3;
    let [low, high] = packet.words()?;
    let operation = match packet.body.get(2) {
        _ if [low, high] == [0, 0] => 0,
        Some(&operation @ 1..=4) => operation,
        _ => BOOL_64,
    };
    Ok(one(Op::SET_PREDICATION, &[operation << 16, low, high]))
}

/// Titles also give only the low half of an address, and the high half then stays.
fn argument_base(packet: &mut Private) -> BodyReader {
    let [kind, low, high] = packet.words()?;
    let base = &mut packet.state.argument_bases[fitting("kind", kind, 1)? as usize];
    *base = Address::from_words(low, if high == 0 { (base.get() >> 32) as u32 } else { high });
    shared::nothing(packet)
}

fn set_base(base: Address) -> Vec<u32> {
    const ARGUMENTS: u32 = 1;
    ordinary(Op::SET_BASE, &[ARGUMENTS, base.get() as u32, (base.get() >> 32) as u32])
}

/// The modifier says which user-data words take the base vertex, the first index and the first instance.
fn indirect_draw(packet: &mut Private) -> BodyReader {
    const GS_USER_DATA: u32 = 0x8c;
    const HS_USER_DATA: u32 = 0x10c;
    const NOWHERE: u32 = 0x280;
    const FIRST_INDEX_ENABLE: u32 = 1 << 27;
    let [offset, modifier] = packet.words()?;
    let user_data = if matches!(modifier.bits(29, 31), 3 | 5) { HS_USER_DATA } else { GS_USER_DATA };
    let place = |value: u32| modifier.bit(value).then(|| user_data + modifier.bits(9 + 5 * value, 13 + 5 * value));
    let [base_vertex, first_index, first_instance] = [0, 1, 2].map(place);
    let body = [
        offset,
        base_vertex.unwrap_or(NOWHERE) | first_index.unwrap_or(0) << 16,
        first_instance.unwrap_or(NOWHERE) | first_index.map_or(0, |_| FIRST_INDEX_ENABLE),
        0,
    ];
    Ok(DialectAction::Packets(vec![set_base(packet.state.argument_bases[0]), ordinary(Op::DRAW_INDEX_INDIRECT, &body)]))
}

fn indirect_dispatch(packet: &mut Private) -> BodyReader {
    let [offset, modifier] = packet.words()?;
    let mut base = set_base(packet.state.argument_bases[1]);
    base[0] |= FOR_COMPUTE;
    Ok(DialectAction::Packets(vec![base, ordinary(Op::DISPATCH_INDIRECT, &[offset, dispatch_initiator(modifier)])]))
}
