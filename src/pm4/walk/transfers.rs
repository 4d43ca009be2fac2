//! Packets that move words: DMA, inline data and fences.

use super::atomics::{ADD, Width};
use super::control::register_at;
use super::{Action, CommandMemory, PacketRun, Ran, limits};
use crate::capture::{Address, Span};
use crate::pm4::on_chip::GDS;
use crate::pm4::register::Bits;
use crate::pm4::{PacketOpcode as Op, Register};
use crate::refusal::Refusal;

/// The source and destination kind of GDS, in WRITE_DATA and COPY_DATA.
const IN_GDS: u32 = 3;

/// A fence's copy of GDS. `range` has the first word in its low half, and the number of words in its high half.
fn copy_gds(to: Address, range: u32) -> Action {
    let [first, words] = [range.bits(0, 15), range.bits(16, 31)].map(u64::from);
    Action::Copy { to, from: Span::new(GDS.start + 4 * first, 4 * words) }
}

/// One end of a DMA_DATA.
#[derive(Clone, Copy)]
enum End {
    Memory(Address),
    /// The first register, and how many registers lie between one word and the next.
    Registers(Register, u32),
}

impl<M: CommandMemory> PacketRun<'_, M> {
    pub(super) fn write(&mut self, to: Address, words: &[u32]) -> Action {
        self.stream.forget_prefetched();
        Action::Write { to, bytes: bytemuck::cast_slice(words).to_vec() }
    }

    fn clock(&mut self) -> [u32; 2] {
        self.note("the GPU's clock is replayed as the event's number");
        [self.site.event.next().0, 0]
    }

    pub(super) fn dma(&mut self) -> Ran {
        const VALUE: u32 = 2;
        const NOWHERE: u32 = 2;
        /// A console's library prefetches by copying to this register.
        const SINK: Register = Register(0x3022c);
        let [control, from_low, from_high, to_low, to_high, command] = self.words()?;
        let (source, destination, bytes) = (control.bits(29, 30), control.bits(20, 21), command.bits(0, 25));
        if destination == NOWHERE || bytes == 0 {
            return Ok(None);
        }
        let to = self.dma_end(destination, [to_low, to_high], command >> 1)?;
        let from = (source != VALUE).then(|| self.dma_end(source, [from_low, from_high], command)).transpose()?;
        self.stream.forget_prefetched();
        let count = bytes / 4;
        let words = match (from, to) {
            (_, End::Registers(SINK, 0)) => return Ok(None),
            (None, End::Memory(to)) => {
                return Ok(Some(Action::Fill { span: Span::new(to, bytes.into()), word: from_low }));
            }
            (Some(End::Memory(from)), End::Memory(to)) => {
                let from = Span::new(from, bytes.into());
                if from.contains(to) && to != from.start {
                    self.note("DMA_DATA writes into its own source, and is replayed as if it read all of it first");
                }
                return Ok(Some(Action::Copy { to, from }));
            }
            _ if bytes % 4 != 0 || count > limits::COPIED_REGISTERS => {
                return Err(self.unsupported(&format!("is not replayed with {bytes} bytes of registers")));
            }
            (Some(End::Memory(from)), _) => self.read_values(from, count)?,
            (from, _) => {
                self.stream.spend(count)?;
                let word = |index| match from {
                    Some(End::Registers(first, step)) => self.read_register(first.plus(index * step)),
                    _ => from_low,
                };
                (0..count).map(word).collect()
            }
        };
        match to {
            End::Memory(to) => return Ok(Some(self.write(to, &words))),
            End::Registers(first, step) => {
                (0..).zip(words).for_each(|(index, word)| self.set(first.plus(index * step), word))
            }
        }
        Ok(None)
    }

    /// `flags` has the end's address space in bit 26, and whether its address is fixed in bit 28.
    fn dma_end(&self, select: u32, [low, high]: [u32; 2], flags: u32) -> Result<End, Refusal> {
        const BY_SPACE: u32 = 0;
        const OF_GDS: u32 = 1;
        let is_one_word = self.body[5].bits(0, 25) <= 4;
        match (select, flags.bit(26), flags.bit(28)) {
            // Drivers set both flags for GDS, whose address the unit steps by itself.
            (OF_GDS, ..) => Ok(End::Memory(GDS.start + u64::from(low))),
            (BY_SPACE, true, fixed) => Ok(End::Registers(register_at(low / 4), (!fixed).into())),
            (_, true, _) => Err(self.unsupported("is not replayed with a register that is reached through L2")),
            (_, _, true) if !is_one_word => Err(self.unsupported("is not replayed with a fixed address in memory")),
            _ => Ok(End::Memory(Address::from_words(low, high))),
        }
    }

    pub(super) fn write_data(&mut self) -> Ran {
        let [control, low, high] = self.words()?;
        let data = &self.body[3..];
        let data = if !control.bit(16) { data } else { &data[data.len().saturating_sub(1)..] };
        Ok(self.deliver(control, [low, high], data))
    }

    pub(super) fn copy_data(&mut self) -> Ran {
        let [control, from_low, from_high, to_low, to_high] = self.words()?;
        let count = 1 + control.bits(16, 16);
        let words = match control.bits(0, 3) {
            0 => (0..count).map(|index| self.read_register(register_at(from_low).plus(index))).collect(),
            1 | 2 => self.read_values(Address::from_words(from_low & !3, from_high), count)?,
            IN_GDS => self.read_values(GDS.start + u64::from(from_low & !3), count)?,
            5 => vec![from_low, from_high],
            6 => {
                let missing = || self.unsupported("copies an atomic's result, and no ATOMIC_MEM has returned one");
                self.state.atomic_result.ok_or_else(missing)?.to_vec()
            }
            _ => self.clock().to_vec(),
        };
        Ok(self.deliver(control, [to_low, to_high], &words[..count as usize]))
    }

    fn deliver(&mut self, control: u32, [low, high]: [u32; 2], words: &[u32]) -> Option<Action> {
        if matches!(control.bits(8, 11), 0 | 4) {
            self.set_consecutive(register_at(low), words);
            return None;
        }
        let in_gds = control.bits(8, 11) == IN_GDS;
        Some(
            self.write(
                if in_gds { GDS.start + u64::from(low & !3) } else { Address::from_words(low & !3, high) },
                words,
            ),
        )
    }

    pub(super) fn fence(&mut self) -> Ran {
        let (select, [low, high], data) = match self.opcode {
            Op::RELEASE_MEM => {
                let [_, select, low, high, data_low, data_high] = self.words()?;
                (select, [low, high], [data_low, data_high])
            }
            Op::EVENT_WRITE_EOP => {
                let [_, low, high, data_low, data_high] = self.words()?;
                (high, [low, high], [data_low, data_high])
            }
            _ => {
                let [_, low, high, data] = self.words()?;
                if high.bits(29, 31) == 1 {
                    return Ok(Some(copy_gds(Address::from_words(low & !3, high), data)));
                }
                (1 << 29, [low, high], [data, 0])
            }
        };
        let to = Address::from_words(low & !3, high);
        Ok(Some(match select.bits(29, 31) {
            0 => return Ok(None),
            // These interrupts take the data as an operand of their own.
            _ if select.bits(24, 26) >= 4 => {
                return Err(
                    self.unsupported(&format!("is not replayed with data and interrupt = {}", select.bits(24, 26)))
                );
            }
            words @ (1 | 2) => self.write(to, &data[..words as usize]),
            5 => copy_gds(to, data[0]),
            3 | 4 => {
                let clock = self.clock();
                self.write(to, &clock)
            }
            _ => self.read_modify_write(to, ADD, Width::Bits32, [data[0].into(), 0])?.1,
        }))
    }
}
