//! The constant engine, which gathers tables in a RAM of its own and dumps them to memory.

use rustc_hash::FxHashMap;

use super::{CommandMemory, PacketRun, Ran};
use crate::capture::Address;
use crate::pm4::PacketOpcode as Op;
use crate::pm4::register::Bits;

#[derive(Clone, Default)]
pub(super) struct ConstantEngine {
    /// The words that have been written, by their index.
    ram: FxHashMap<u32, u32>,
    /// Its counter, less that of the engine that draws.
    lead: i64,
}

fn first_word(offset: u32) -> u32 {
    offset.bits(2, 15)
}

impl<M: CommandMemory> PacketRun<'_, M> {
    pub(super) fn constant_ram(&mut self) -> Ran {
        let (offset, values) = match self.opcode {
            Op::WRITE_CONST_RAM => (self.words::<1>()?[0], self.body[1..].to_vec()),
            Op::LOAD_CONST_RAM => {
                let [low, high, count, offset] = self.words()?;
                (offset, self.read_values(Address::from_words(low & !3, high), count.bits(0, 14))?)
            }
            _ => return self.dump_constants(),
        };
        self.state.constants.ram.extend((first_word(offset)..).zip(values));
        Ok(None)
    }

    fn dump_constants(&mut self) -> Ran {
        let [control, count, low, high] = self.words()?;
        self.stream.spend(count.bits(0, 14))?;
        let engine = &mut self.state.constants;
        engine.lead += i64::from(control.bit(30));
        let held = (first_word(control)..).take(count.bits(0, 14) as usize).map(|index| engine.ram.get(&index));
        let words: Vec<_> = held.clone().map(|word| word.copied().unwrap_or(0)).collect();
        if held.flatten().count() < words.len() {
            self.note("DUMP_CONST_RAM reads words that nothing in the capture wrote; they are taken to be 0");
        }
        Ok(Some(self.write(Address::from_words(low & !3, high), &words)))
    }

    /// The engines run side by side and wait for each other. The stream's order is right if no wait would block.
    pub(super) fn engine_counters(&mut self) -> Ran {
        let [word] = self.words()?;
        let (lead, mut blocks) = (&mut self.state.constants.lead, false);
        match self.opcode {
            Op::INCREMENT_CE_COUNTER => *lead += i64::from(word.bit(0)),
            Op::INCREMENT_DE_COUNTER => *lead -= 1,
            Op::WAIT_ON_CE_COUNTER => blocks = *lead <= 0,
            _ => blocks = *lead >= word.into(),
        }
        if blocks {
            self.note(format!("{} did not wait, as both engines are replayed in the stream's order", self.opcode));
        }
        Ok(None)
    }
}
