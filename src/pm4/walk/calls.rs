//! Draw and dispatch packets, and the state that they alone read.

use super::{Action, CommandMemory, PacketRef, PacketRun, QueueState, Ran, limits};
use crate::capture::Address;
use crate::pm4::register::Bits;
use crate::pm4::state::{DispatchCall, DrawCall, IndexBuffer, IndexFormat};
use crate::pm4::{PacketOpcode as Op, Register};
use crate::refusal::{Refusal, RefusalKind};

/// A packet whose draws take their arguments from memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IndirectDraws {
    pub count: u32,
    arguments: Address,
    stride: u32,
    indexed: bool,
    /// The user-data registers that receive the base vertex, the first instance, the draw's index and the first index.
    registers: [Option<Register>; 4],
    packet: PacketRef,
}

impl IndirectDraws {
    /// The registers that each draw's arguments are put in.
    pub fn argument_registers(&self) -> impl Iterator<Item = Register> {
        self.registers.into_iter().flatten()
    }

    pub(super) fn resolve(
        &self,
        index: u32,
        state: &mut QueueState,
        memory: &mut impl CommandMemory,
    ) -> Result<DrawCall, Refusal> {
        let arguments = self.arguments + u64::from(index) * u64::from(self.stride);
        let [count, instances, first_index, base_vertex, first_instance] = if self.indexed {
            memory.words(arguments)?
        } else {
            let [count, instances, first_vertex, first_instance] = memory.words(arguments)?;
            [count, instances, 0, first_vertex, first_instance]
        };
        let capacity = state.index_capacity.saturating_sub(first_index);
        let indices = self.indexed.then(|| state.indices(first_index, capacity));
        // The count of instances stays in its register, which is why drivers set it again for the next direct draw.
        state.set(Register::VGT_NUM_INSTANCES, instances, self.packet);
        for (register, value) in self.registers.into_iter().zip([base_vertex, first_instance, index, first_index]) {
            if let Some(register) = register {
                state.set(register, value, self.packet);
            }
        }
        Ok(DrawCall { count, instances, indices })
    }
}

impl QueueState {
    /// The index buffer that INDEX_BASE named, from index `first` on. `capacity` counts from there.
    fn indices(&self, first: u32, capacity: u32) -> IndexBuffer {
        let format = IndexFormat::decode(&self.registers);
        let address = self.index_base + u64::from(first) * u64::from(format.bytes());
        IndexBuffer { address, capacity, format }
    }
}

/// For a value that the program does not read, Mesa gives offset 0 and a console gives 0x280.
fn user_data_register(word: u32) -> Option<Register> {
    Some(word.bits(0, 15)).filter(|offset| ![0, 0x280].contains(offset)).map(|offset| Register::SH_BASE.plus(offset))
}

impl<M: CommandMemory> PacketRun<'_, M> {
    pub(super) fn set_call_state(&mut self) -> Ran {
        let [first] = self.words()?;
        match self.opcode {
            Op::INDEX_TYPE => self.set(Register::VGT_INDEX_TYPE, first),
            Op::NUM_INSTANCES => self.set(Register::VGT_NUM_INSTANCES, first),
            Op::INDEX_BUFFER_SIZE => self.state.index_capacity = first,
            Op::INDEX_BASE => self.state.index_base = Address::from_words(first, self.words::<2>()?[1]),
            _ => {
                let [_, low, high] = self.words()?;
                let base = Some(Address::from_words(low, high));
                match first.bits(0, 3) {
                    1 => self.state.argument_bases[usize::from(self.header.is_for_compute())] = base,
                    4 => self.state.load_base = base,
                    _ => {}
                }
            }
        }
        Ok(None)
    }

    /// INDEX_ATTRIBUTES_INDIRECT: the index buffer's address, size and type, from an array in memory.
    pub(super) fn load_index_buffer(&mut self) -> Ran {
        let [low, high, entry] = self.words()?;
        let attributes = Address::from_words(low & !15, high) + 16 * u64::from(entry.bits(0, 15));
        let [low, high, capacity, index_type] = self.memory.words(attributes)?;
        (self.state.index_base, self.state.index_capacity) = (Address::from_words(low, high), capacity);
        self.set(Register::VGT_INDEX_TYPE, index_type);
        Ok(None)
    }

    /// Where an indirect packet's arguments lie. Draws and dispatches each have a base of their own.
    fn arguments(&mut self, offset: u32) -> Address {
        let (bases, own) = (self.state.argument_bases, usize::from(self.opcode.is_dispatch()));
        let base = bases[own].or(bases[1 - own]);
        if bases[own].is_none() {
            let taken = if base.is_some() { "that of the other shader type" } else { "0" };
            self.note(format!(
                "{} follows no SET_BASE of its shader type, so its base is taken to be {taken}",
                self.opcode
            ));
        }
        base.unwrap_or_default() + offset.into()
    }

    pub(super) fn call(&mut self) -> Ran {
        let is_indexed = matches!(
            self.opcode,
            Op::DRAW_INDEX_2 | Op::DRAW_INDEX_OFFSET_2 | Op::DRAW_INDEX_INDIRECT | Op::DRAW_INDEX_INDIRECT_MULTI
        );
        if is_indexed && self.state.registers.get(Register::VGT_INDEX_TYPE).bits(2, 3) != 0 {
            return Err(self.unsupported("is not replayed with indices whose bytes are swapped"));
        }
        let action = match self.opcode {
            Op::DISPATCH_DIRECT => {
                let [x, y, z, initiator] = self.words()?;
                Action::Dispatch(DispatchCall { dimensions: [x, y, z], initiator })
            }
            Op::DISPATCH_INDIRECT => self.indirect_dispatch()?,
            Op::DRAW_INDEX_AUTO | Op::DRAW_INDEX_2 | Op::DRAW_INDEX_OFFSET_2 => self.direct_draw()?,
            _ => self.indirect_draws(is_indexed)?,
        };
        Ok(Some(action))
    }

    fn direct_draw(&mut self) -> Result<Action, Refusal> {
        let (count, indices) = match self.opcode {
            Op::DRAW_INDEX_2 => {
                let [capacity, low, high, count] = self.words()?;
                let format = IndexFormat::decode(&self.state.registers);
                (count, Some(IndexBuffer { address: Address::from_words(low, high), capacity, format }))
            }
            Op::DRAW_INDEX_OFFSET_2 => {
                let [capacity, first, count] = self.words()?;
                (count, Some(self.state.indices(first, capacity)))
            }
            _ => {
                const USE_OPAQUE: u32 = 6;
                let [count, initiator] = self.words()?;
                (if initiator.bit(USE_OPAQUE) { self.opaque_count() } else { count }, None)
            }
        };
        // The hardware draws one instance when told to draw none.
        let instances = self.state.registers.get(Register::VGT_NUM_INSTANCES).max(1);
        Ok(Action::Draw(DrawCall { count, instances, indices }))
    }

    /// The graphics queue gives an offset from SET_BASE; a compute queue gives the address.
    fn indirect_dispatch(&mut self) -> Result<Action, Refusal> {
        let (arguments, initiator) = match *self.body {
            [low, high, initiator, ..] => (Address::from_words(low, high), initiator),
            _ => self.words().map(|[offset, initiator]| (self.arguments(offset), initiator))?,
        };
        Ok(Action::Dispatch(DispatchCall { dimensions: self.memory.words(arguments)?, initiator }))
    }

    fn indirect_draws(&mut self, indexed: bool) -> Result<Action, Refusal> {
        let [offset, base_vertex, first_instance] = self.words()?;
        let mut draws = IndirectDraws {
            count: 1,
            arguments: self.arguments(offset),
            stride: 0,
            indexed,
            registers: [user_data_register(base_vertex), user_data_register(first_instance), None, None],
            packet: self.site,
        };
        // PAL's flag is bit 28, in this word or the next. A console's library sets bit 27.
        let mut writes_first_index = first_instance.bits(27, 28) != 0;
        if matches!(self.opcode, Op::DRAW_INDIRECT_MULTI | Op::DRAW_INDEX_INDIRECT_MULTI) {
            let [_, _, _, control, count, count_low, count_high, stride] = self.words()?;
            (draws.count, draws.stride) = (count, stride);
            draws.registers[2] = user_data_register(control).filter(|_| control.bit(31));
            writes_first_index |= control.bit(28);
            if control.bit(30) {
                draws.count = count.min(self.memory.words::<1>(Address::from_words(count_low & !3, count_high))?[0]);
            }
        }
        draws.registers[3] = user_data_register(base_vertex >> 16).filter(|_| indexed && writes_first_index);
        if draws.count > limits::INDIRECT_DRAWS {
            let message =
                format!("{} asks for {} draws; the limit is {}", self.opcode, draws.count, limits::INDIRECT_DRAWS);
            return Err(Refusal::new(RefusalKind::InputLimit, message, "Check the count, and what wrote it."));
        }
        Ok(Action::IndirectDraws(draws))
    }
}
