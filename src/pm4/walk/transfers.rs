//! Packets that write memory: DMA, inline data, atomics and fences.

use super::control::{register_at, wide};
use super::{Action, CommandMemory, Ran, Run};
use crate::capture::{Address, Span};
use crate::pm4::PacketOpcode as Op;
use crate::pm4::register::Bits;

const CLOCK_NOTE: &str = "the GPU's clock is replayed as the event's number";

/// Where WRITE_DATA and COPY_DATA put their words.
enum Destination {
    Register,
    Memory,
}

impl<M: CommandMemory> Run<'_, M> {
    pub(super) fn write(&mut self, to: Address, words: &[u32]) -> Action {
        self.stream.forget_prefetched();
        Action::Write { to, bytes: bytemuck::cast_slice(words).to_vec() }
    }

    fn clock(&mut self) -> [u32; 2] {
        self.note(CLOCK_NOTE);
        [self.site.event.next().0, 0]
    }

    fn destination(&self, control: u32) -> Result<Destination, crate::refusal::Refusal> {
        match control.bits(8, 11) {
            0 | 4 => Ok(Destination::Register),
            1 | 2 | 5 => Ok(Destination::Memory),
            _ => Err(self.unsupported("is not replayed with GDS as its destination")),
        }
    }

    pub(super) fn dma(&mut self) -> Ran {
        const GDS: u32 = 1;
        const VALUE: u32 = 2;
        const NOWHERE: u32 = 2;
        let [control, from_low, from_high, to_low, to_high, command] = self.words()?;
        let (source, destination, bytes) = (control.bits(29, 30), control.bits(20, 21), command.bits(0, 25).into());
        let (from, to) = (Address::from_words(from_low, from_high), Address::from_words(to_low, to_high));
        if destination == NOWHERE || bytes == 0 {
            return Ok(None);
        }
        if source == GDS || destination == GDS {
            return Err(self.unsupported("is not replayed to or from GDS"));
        }
        if command.bits(26, 29) != 0 {
            return Err(self.unsupported("is not replayed with a register or a fixed address at either end"));
        }
        self.stream.forget_prefetched();
        Ok(Some(match source {
            VALUE => Action::Fill { span: Span::new(to, bytes), word: from_low },
            _ => Action::Copy { to, from: Span::new(from, bytes) },
        }))
    }

    pub(super) fn write_data(&mut self) -> Ran {
        let [control, low, high] = self.words()?;
        let data = &self.body[3..];
        let data = if !control.bit(16) { data } else { &data[data.len().saturating_sub(1)..] };
        self.deliver(control, [low, high], data)
    }

    pub(super) fn copy_data(&mut self) -> Ran {
        let [control, from_low, from_high, to_low, to_high] = self.words()?;
        let count = 1 + control.bits(16, 16) as usize;
        let mut words = [0; 2];
        match control.bits(0, 3) {
            0 => words = self.state.registers.array(register_at(from_low)),
            1 | 2 => {
                let from = Address::from_words(from_low & !3, from_high);
                self.memory.read(from, bytemuck::cast_slice_mut(&mut words[..count]))?;
            }
            5 => words = [from_low, from_high],
            9 => words = self.clock(),
            _ => return Err(self.unsupported("is not replayed with GDS or a counter as its source")),
        }
        self.deliver(control, [to_low, to_high], &words[..count])
    }

    fn deliver(&mut self, control: u32, [low, high]: [u32; 2], words: &[u32]) -> Ran {
        Ok(match self.destination(control)? {
            Destination::Memory => Some(self.write(Address::from_words(low & !3, high), words)),
            Destination::Register => {
                self.set_consecutive(register_at(low), words);
                None
            }
        })
    }

    pub(super) fn atomic(&mut self) -> Ran {
        let [control, low, high, source_low, source_high, compare_low, compare_high] = self.words()?;
        let (address, count) = (Address::from_words(low & !3, high), 1 + control.bits(5, 5) as usize);
        let narrow = |value: u64| if count == 1 { value & u64::from(u32::MAX) } else { value };
        let mut old = [0; 2];
        self.memory.read(address, bytemuck::cast_slice_mut(&mut old[..count]))?;
        let (old, source) = (wide(old), wide([source_low, source_high]));
        let new = match control.bits(0, 4) {
            7 => source,
            8 if old == narrow(wide([compare_low, compare_high])) => source,
            8 => old,
            15 => old.wrapping_add(source),
            16 => old.wrapping_sub(source),
            _ => return Err(self.unsupported("is replayed only for swap, compare-and-swap, add and subtract")),
        };
        Ok(Some(self.write(address, &[new as u32, (new >> 32) as u32][..count])))
    }

    pub(super) fn fence(&mut self) -> Ran {
        let (select, [low, high], data) = match self.opcode {
            Op::RELEASE_MEM => {
                let [_, select, low, high, data_low, data_high] = self.words()?;
                (select.bits(29, 31), [low, high], [data_low, data_high])
            }
            Op::EVENT_WRITE_EOP => {
                let [_, low, high, data_low, data_high] = self.words()?;
                (high.bits(29, 31), [low, high], [data_low, data_high])
            }
            Op::EVENT_WRITE_EOS => {
                let [_, low, high, data] = self.words()?;
                (if high.bits(29, 31) == 2 { 1 } else { 5 }, [low, high], [data, 0])
            }
            _ => return Ok((self.body.len() > 2).then_some(Action::Skip("query results are not replayed"))),
        };
        let to = Address::from_words(low & !3, high);
        Ok(match select {
            0 => None,
            1 | 2 => Some(self.write(to, &data[..select as usize])),
            3 | 4 => {
                let clock = self.clock();
                Some(self.write(to, &clock))
            }
            _ => return Err(self.unsupported("is not replayed with GDS as its source")),
        })
    }
}
