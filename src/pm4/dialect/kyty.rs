//! KytyPS5's private packets, as of its commit 0d92ce4. It writes real packets for nearly everything.

use super::{BodyReader, DialectRow, Private, shared};
use crate::pm4::register::Bits;

pub const TABLE: &[DialectRow] = &[
    (0x05, "draw reset", shared::clear_state),
    (0x06, "wait for a flip", shared::nothing),
    (0x09, "dispatch reset", shared::reset_queue),
    (0x0b, "push marker", shared::push_marker),
    (0x0c, "pop marker", shared::pop_marker),
    (0x14, "acquire", shared::nothing),
    (0x17, "flip", shared::flip),
    (0x18, "release", release),
    (0x1a, "context state", shared::context_state),
];

/// The body is that of RELEASE_MEM.
fn release(packet: &mut Private) -> BodyReader {
    let [event, control, low, high, data_low, data_high] = packet.words()?;
    shared::release(event, control.bits(29, 31), control.bits(24, 26), [low, high], [data_low, data_high])
}
