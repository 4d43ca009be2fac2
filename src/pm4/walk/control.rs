//! Packets that decide what runs next: indirect buffers, conditions and waits.

use super::{Action, CommandMemory, Ran, Run};
use crate::capture::{Address, Span};
use crate::pm4::register::Bits;
use crate::pm4::{PacketOpcode as Op, Register};
use crate::refusal::{Refusal, RefusalKind};

const IN_MEMORY: u32 = 1 << 4;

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

impl<M: CommandMemory> Run<'_, M> {
    pub(super) fn indirect_buffer(&mut self) -> Ran {
        let [low, high, control] = self.words()?;
        if self.body.len() > 3 {
            return Err(self.unsupported("is not replayed in its conditional form"));
        }
        let buffer = Span::new(Address::from_words(low & !3, high), 4 * u64::from(control.bits(0, 19)));
        self.stream.enter(buffer, control.bit(20)).map(|()| None)
    }

    pub(super) fn conditional(&mut self) -> Ran {
        let [low, high, _, count] = self.words()?;
        if self.memory.words(Address::from_words(low & !3, high))? == [0] {
            self.stream.skip(count.bits(0, 13).into());
        }
        Ok(None)
    }

    pub(super) fn set_predicate(&mut self) -> Ran {
        let [control] = self.words()?;
        self.state.predicate = None;
        if control.bits(16, 18) == 0 {
            return Ok(None);
        }
        let [_, low, high] = self.words()?;
        let address = Address::from_words(low & !3, high);
        let set = match control.bits(16, 18) {
            3 => self.memory.words(address)? != [0, 0],
            4 => self.memory.words(address)? != [0],
            _ => return Ok(Some(Action::Skip("query results are not replayed, so the predicated packets all run"))),
        };
        self.state.predicate = Some(set == (control.bit(8)));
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
            "Submissions run in the capture's order. Put the write that ends the wait before this submission.",
        ))
    }

    pub(super) fn conditional_write(&mut self) -> Ran {
        const WRITES_MEMORY: u32 = 1 << 8;
        let [control, low, high, reference, mask, to_low, to_high, value] = self.words()?;
        let polled = match control & IN_MEMORY {
            0 => self.state.registers.get(register_at(low)),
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
