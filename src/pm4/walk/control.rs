//! Packets that decide what runs next: indirect buffers, conditions and waits.

use super::{Action, CommandMemory, PacketRun, Ran};
use crate::capture::{Address, Span};
use crate::pm4::register::Bits;
use crate::pm4::{PacketOpcode as Op, Register};
use crate::refusal::{Refusal, RefusalKind};

const IN_MEMORY: u32 = 1 << 4;

/// Whether predicated packets run.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Predicate {
    #[default]
    True,
    False,
    /// An earlier submission left it false. Whether it lasts depends on what the system ran in between.
    LeftFalse,
}

impl Predicate {
    pub fn end_submission(&mut self) {
        if *self == Self::False {
            *self = Self::LeftFalse;
        }
    }
}

/// Applies the comparison in the low bits of `control`.
pub(super) fn holds(control: u32, value: u64, reference: u64) -> bool {
    match control.bits(0, 2) {
        1 => value < reference,
        2 => value <= reference,
        3 => value == reference,
        4 => value != reference,
        5 => value >= reference,
        6 => value > reference,
        _ => true,
    }
}

pub(super) fn wide([low, high]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// The register that a packet names by its index in words.
pub(super) fn register_at(index: u32) -> Register {
    Register(4 * index.bits(0, 17))
}

fn command_buffer([low, high, size]: [u32; 3]) -> Span {
    Span::new(Address::from_words(low & !3, high), 4 * u64::from(size.bits(0, 19)))
}

impl<M: CommandMemory> PacketRun<'_, M> {
    pub(super) fn indirect_buffer(&mut self) -> Ran {
        let [low, high, control] = self.words()?;
        if self.body.len() > 3 {
            return self.branch();
        }
        self.stream.enter(command_buffer([low, high, control]), control.bit(20)).map(|()| None)
    }

    /// The conditional form of INDIRECT_BUFFER.
    fn branch(&mut self) -> Ran {
        const WITH_ELSE: u32 = 2;
        let [control, low, high, mask_low, mask_high, reference_low, reference_high, buffers @ ..] =
            self.words::<13>()?;
        let (function, address) = (control.bits(8, 10), Address::from_words(low & !3, high));
        let mut value = [0; 2];
        if function != 0 {
            // A 32-bit flag may be the last word of its mapping.
            self.memory.read(address, bytemuck::cast_slice_mut(&mut value[..1 + usize::from(mask_high != 0)]))?;
            self.stream.decide();
        }
        let passed = holds(function, wide(value) & wide([mask_low, mask_high]), wide([reference_low, reference_high]));
        let buffer = command_buffer(buffers.as_chunks().0[usize::from(!passed)]);
        if buffer.bytes == 0 || !passed && control.bits(0, 1) != WITH_ELSE {
            return Ok(None);
        }
        // PAL ends a buffer with this packet and builds loops of it, so there it must not nest.
        let is_last = self.stream.is_at_buffer_end();
        if !is_last {
            self.note("a conditional INDIRECT_BUFFER that does not end its buffer is taken to return to it");
        }
        self.stream.enter(buffer, is_last).map(|()| None)
    }

    /// PRED_EXEC, which names the devices of a group that run the next words. A capture is of the first.
    pub(super) fn select_devices(&mut self) -> Ran {
        let [control] = self.words()?;
        if !control.bit(24) {
            self.stream.skip(control.bits(0, 13).into());
            if control.bits(24, 31) != 0 {
                self.note("PRED_EXEC leaves out packets for other devices than the first");
            }
        }
        Ok(None)
    }

    pub(super) fn predicate_holds(&mut self) -> bool {
        if self.state.predicate == Predicate::LeftFalse {
            self.note("an earlier submission left the predicate false, and it is taken to have been cleared");
        }
        self.state.predicate != Predicate::False
    }

    pub(super) fn conditional(&mut self) -> Ran {
        let [low, high, _, count] = self.words()?;
        self.stream.decide();
        if self.memory.words(Address::from_words(low & !3, high))? == [0] {
            self.stream.skip(count.bits(0, 13).into());
        }
        Ok(None)
    }

    pub(super) fn set_predicate(&mut self) -> Ran {
        let [control] = self.words()?;
        self.state.predicate = Predicate::True;
        if self.body.iter().all(|&word| word == 0) {
            return Ok(None);
        }
        let [_, low, high] = self.words()?;
        let address = Address::from_words(low & !3, high);
        let set = match control.bits(16, 18) {
            0 => return Ok(None),
            3 => self.memory.words(address)? != [0, 0],
            4 => self.memory.words(address)? != [0],
            // A query in several parts has a packet for each, which continues the one before.
            operation => {
                let is_occlusion = operation == 1;
                let found =
                    if is_occlusion { self.any_sample_passed(address)? } else { self.stream_overflowed(address)? };
                self.state.query_found = found || control.bit(31) && self.state.query_found;
                self.state.query_found == is_occlusion
            }
        };
        self.stream.decide();
        if set != control.bit(8) {
            self.state.predicate = Predicate::False;
        }
        Ok(None)
    }

    /// Everything before the wait has run, so one that does not hold now never will.
    pub(super) fn wait(&mut self) -> Ran {
        let [control, low, high, reference, mask] = self.words()?;
        // Polled registers report the hardware's own progress, which is always complete here.
        if control & IN_MEMORY == 0 {
            return Ok(None);
        }
        let address = Address::from_words(low & !3, high);
        let (value, reference) = if self.opcode == Op::WAIT_REG_MEM64 {
            let [.., reference_low, reference_high, mask_low, mask_high] = self.words::<7>()?;
            (wide(self.memory.words(address)?) & wide([mask_low, mask_high]), wide([reference_low, reference_high]))
        } else {
            (u64::from(self.memory.words::<1>(address)?[0] & mask), reference.into())
        };
        if holds(control, value, reference) {
            return Ok(None);
        }
        let relation = ["", "<", "<=", "==", "!=", ">=", ">", ""][control.bits(0, 2) as usize];
        Err(Refusal::new(
            RefusalKind::LoopBound,
            format!(
                "the wait for [{address}] {relation} {reference:#x} never ends, as the value is {value:#x}; it was cut"
            ),
            "The write that ends it comes later in the capture, or is missing from it. The packets after it were run.",
        ))
    }

    pub(super) fn conditional_write(&mut self) -> Ran {
        const WRITES_MEMORY: u32 = 1 << 8;
        let [control, low, high, reference, mask, to_low, to_high, value] = self.words()?;
        let polled = match control & IN_MEMORY {
            0 => self.read_register(register_at(low)),
            _ => self.memory.words::<1>(Address::from_words(low & !3, high))?[0],
        };
        let passed = holds(control, (polled & mask).into(), reference.into());
        if control & WRITES_MEMORY != 0 {
            let to = Address::from_words(to_low & !3, to_high);
            return Ok(Some(if passed { self.write(to, &[value]) } else { Action::Skip("its condition is false") }));
        }
        if passed {
            self.set(register_at(to_low), value);
        }
        Ok(None)
    }
}
