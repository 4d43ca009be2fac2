//! What a PlayStation 5's stream adds to ordinary packets: flips, waits for a display buffer, and emulators' packets.
//!
//! The console's library announces a flip or such a wait by setting SQ_THREAD_TRACE_USERDATA_2 to a tag.

use super::control::Predicate;
use super::{Action, CommandMemory, QueueState, Ran, Walker};
use crate::capture::{Address, Dialect, GuestChip};
use crate::pm4::dialect::{self, DialectAction, DialectState};
use crate::pm4::register::Bits;
use crate::pm4::{PacketHeader, PacketOpcode as Op};

const TAG_OFFSET: u32 = 0x342;

/// A private packet that begins or ends a named region.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MarkerPacket {
    Begin(String),
    End,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tag {
    /// The next packet waits until the display has let go of a buffer.
    DisplayWait,
    /// The RELEASE_MEM at this address hands a buffer to the display.
    Flip(Address),
}

#[derive(Clone, Default)]
pub struct Console {
    pub device: GuestChip,
    pub dialect: Option<Dialect>,
    /// Those that the walker has passed, for its caller to take.
    pub markers: Vec<MarkerPacket>,
    tag: Option<Tag>,
    queues: [DialectState; 2],
}

impl Console {
    /// On a PC the tags' register holds a profiler's data, which may be anything.
    pub fn can_flip(&self) -> bool {
        self.device.is_console() || self.dialect.is_some()
    }
}

/// How a packet ran: the opcode that it stands for, its outcome, and whether it flips.
type PacketOutcome = (Op, Ran, bool);

impl Walker {
    /// Runs a packet, or what it stands for.
    pub(super) fn interpret(
        &mut self,
        address: Address,
        depth: u8,
        opcode: Op,
        words: &[u32],
        memory: &mut impl CommandMemory,
    ) -> PacketOutcome {
        let header = PacketHeader(words[0]);
        if let Some(code) = dialect::code(header) {
            return self.run_private(address, depth, code, words, memory);
        }
        match self.console.tag.take() {
            // The display is not replayed, so it never holds a buffer.
            Some(Tag::DisplayWait) if matches!(opcode, Op::WAIT_REG_MEM | Op::WAIT_REG_MEM64) => {
                return (opcode, self.pass_over(address, depth, words, memory), false);
            }
            Some(Tag::Flip(release)) if release == address && opcode == Op::RELEASE_MEM => {
                let ran = match self.run(address, depth, opcode, words, memory) {
                    // The label belongs to the system, so a capture need not hold it.
                    Ok(Some(Action::Write { to, .. })) if memory.words::<1>(to).is_err() => Ok(Some(Action::Flip)),
                    ran => ran.map(|action| action.or(Some(Action::Flip))),
                };
                return (opcode, ran, true);
            }
            tag @ Some(Tag::Flip(_)) if opcode == Op::WRITE_DATA => self.console.tag = tag,
            _ => {}
        }
        let ran = self.run(address, depth, opcode, words, memory);
        if let [_, TAG_OFFSET, tag, ..] = *words
            && opcode == Op::SET_UCONFIG_REG
            && header.0.bit(2)
            && self.console.can_flip()
            && !self.is_left_out(header)
        {
            match tag.bits(24, 31) {
                0xcb if !tag.bit(5) => self.console.tag = Some(Tag::DisplayWait),
                0xc7 => match flip_release(address + 4 * words.len() as u64, memory) {
                    Some(release) => self.console.tag = Some(Tag::Flip(release)),
                    None => return (opcode, Ok(Some(Action::Flip)), true),
                },
                _ => {}
            }
        }
        (opcode, ran, false)
    }

    /// The private packet is listed, and after it, at the same address, the ordinary ones that it stands for.
    fn run_private(
        &mut self,
        address: Address,
        depth: u8,
        code: u32,
        words: &[u32],
        memory: &mut impl CommandMemory,
    ) -> PacketOutcome {
        let (header, queue) = (PacketHeader(words[0]), usize::from(self.on_compute));
        let mut outcome = (Op::NOP, self.pass_over(address, depth, words, memory), false);
        match dialect::read(self.console.dialect, code, &words[1..], &mut self.console.queues[queue]) {
            Err(refusal) => outcome.1 = Err(refusal),
            Ok(DialectAction::Packets(packets)) => {
                for mut words in packets {
                    words[0] |= u32::from(header.is_predicated());
                    let opcode = Op(words[0].bits(8, 15) as u8);
                    outcome = (opcode, self.run(address, depth, opcode, &words, memory), false);
                }
            }
            Ok(_) if self.is_left_out(header) => {}
            Ok(DialectAction::BeginMarker(name)) => self.console.markers.push(MarkerPacket::Begin(name)),
            Ok(DialectAction::EndMarker) => self.console.markers.push(MarkerPacket::End),
            Ok(DialectAction::Flip) => outcome = (Op::NOP, Ok(Some(Action::Flip)), true),
            Ok(DialectAction::ResetQueue) => {
                let registers = self.queues[queue].registers.defaults();
                (self.queues[queue], self.console.queues[queue]) = (QueueState::default(), DialectState::default());
                self.queues[queue].registers = registers;
            }
        }
        outcome
    }

    /// Lists a packet without running it.
    fn pass_over(&mut self, address: Address, depth: u8, words: &[u32], memory: &mut impl CommandMemory) -> Ran {
        self.run(address, depth, Op::NOP, words, memory)
    }

    fn is_left_out(&self, header: PacketHeader) -> bool {
        header.is_predicated() && self.state().predicate == Predicate::False
    }
}

/// Finds the RELEASE_MEM of a flip whose tag ends at `next`. A WRITE_DATA of the flip's argument comes between them.
fn flip_release(mut next: Address, memory: &mut impl CommandMemory) -> Option<Address> {
    for _ in 0..2 {
        let [header] = memory.words(next).ok()?;
        match PacketHeader(header).parse()? {
            (Op::RELEASE_MEM, _) => return Some(next),
            (Op::WRITE_DATA, body) => next = next + 4 * (1 + body as u64),
            _ => break,
        }
    }
    None
}
