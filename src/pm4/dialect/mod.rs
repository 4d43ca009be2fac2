//! The packets that PlayStation 5 emulators write in place of the console's: NOPs with a code in header bits 2 to 7.
//!
//! Each emulator has a table, whose rows give the ordinary packets that do the same. `docs/console.md` lists them.

mod kyty;
mod prosper;
mod shared;
mod sharpemu;

use super::register::Bits;
use super::{PacketHeader, PacketOpcode as Op};
use crate::capture::{Address, Dialect};
use crate::refusal::{Refusal, RefusalKind};

/// What a private packet asks for.
pub enum DialectAction {
    /// Ordinary packets, each with its header. Only the last can be an event.
    Packets(Vec<Vec<u32>>),
    BeginMarker(String),
    EndMarker,
    Flip,
    /// The queue forgets all that packets have set.
    ResetQueue,
}

/// What one queue's private packets leave for its later ones.
#[derive(Clone, Copy, Default)]
pub struct DialectState {
    index_count: u32,
    /// Where the arguments of indirect draws are, and those of indirect dispatches.
    argument_bases: [Address; 2],
}

/// A private packet being read.
struct Private<'a> {
    body: &'a [u32],
    state: &'a mut DialectState,
}

/// The error completes a sentence about the packet.
type BodyReader = Result<DialectAction, String>;

/// A code, what it is for, and how its body is read.
type DialectRow = (u32, &'static str, fn(&mut Private) -> BodyReader);

impl Private<'_> {
    fn words<const N: usize>(&self) -> Result<[u32; N], String> {
        let short = || format!("has {} words of body, and needs {N}", self.body.len());
        self.body.first_chunk().copied().ok_or_else(short)
    }
}

fn packet(opcode: Op, body: &[u32]) -> Vec<u32> {
    [&[PacketHeader::new(opcode, body.len()).0], body].concat()
}

fn one(opcode: Op, body: &[u32]) -> DialectAction {
    DialectAction::Packets(vec![packet(opcode, body)])
}

/// Passes `value` if the ordinary packet's field of `bits` bits can hold it.
fn fitting(what: &str, value: u32, bits: u32) -> Result<u32, String> {
    if value >> bits == 0 {
        Ok(value)
    } else {
        Err(format!("has {value} as its {what}, which no real packet can hold"))
    }
}

/// The code of a private packet, if `header` starts one.
pub fn code(header: PacketHeader) -> Option<u32> {
    let is_nop = header.0.bits(30, 31) == 3 && header.0.bits(8, 15) == u32::from(Op::NOP.0);
    Some(header.0.bits(2, 7)).filter(|&code| is_nop && code != 0)
}

pub fn read(
    dialect: Option<Dialect>,
    code: u32,
    body: &[u32],
    state: &mut DialectState,
) -> Result<DialectAction, Refusal> {
    let refusal = |message: String, next_step| Refusal::new(RefusalKind::UnknownPacket, message, next_step);
    let Some(dialect) = dialect else {
        return Err(refusal(
            format!("a NOP has the code {code:#04x}, so it is an emulator's own packet, and no dialect is chosen"),
            "Name the emulator in the capture's producer record, or pass --dialect kytyps5, sharpemu or prosper.",
        ));
    };
    let table = match dialect {
        Dialect::KytyPS5 => kyty::TABLE,
        Dialect::Sharpemu => sharpemu::TABLE,
        Dialect::Prosper => prosper::TABLE,
    };
    let next_step =
        "Check that the dialect is the writer's. If it is, have the writer log the console's own packet here.";
    let Some((_, name, read)) = table.iter().find(|row| row.0 == code) else {
        return Err(refusal(
            format!("a NOP has the code {code:#04x}, which the dialect of {dialect} lacks"),
            next_step,
        ));
    };
    read(&mut Private { body, state })
        .map_err(|problem| refusal(format!("{dialect}'s {name} packet (NOP code {code:#04x}) {problem}"), next_step))
}
