//! Draw and dispatch packets, and the state that they alone read.

use super::{Action, CommandMemory, PacketRef, QueueState, Ran, Run, limits};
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
    /// The user-data registers that receive the base vertex, the first instance and the draw's index.
    registers: [Option<Register>; 3],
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
        let (count, instances, indices, base_vertex, first_instance) = if self.indexed {
            let [count, instances, first_index, base_vertex, first_instance] = memory.words(arguments)?;
            (count, instances, Some(state.indices(first_index, state.index_capacity)), base_vertex, first_instance)
        } else {
            let [count, instances, first_vertex, first_instance] = memory.words(arguments)?;
            (count, instances, None, first_vertex, first_instance)
        };
        for (register, value) in self.registers.into_iter().zip([base_vertex, first_instance, index]) {
            if let Some(register) = register {
                state.set(register, value, self.packet);
            }
        }
        Ok(DrawCall { count, instances, indices })
    }
}

impl QueueState {
    /// The index buffer that INDEX_BASE named, from index `first` on.
    fn indices(&self, first: u32, capacity: u32) -> IndexBuffer {
        let format = IndexFormat::decode(&self.registers);
        let address = self.index_base + u64::from(first) * u64::from(format.bytes());
        IndexBuffer { address, capacity: capacity.saturating_sub(first), format }
    }
}

/// Drivers give offset 0 for a value that the program does not read.
fn user_data_register(word: u32) -> Option<Register> {
    Some(word.bits(0, 15)).filter(|&offset| offset != 0).map(|offset| Register::SH_BASE.plus(offset))
}

impl<M: CommandMemory> Run<'_, M> {
    pub(super) fn set_call_state(&mut self) -> Ran {
        let [first] = self.words()?;
        match self.opcode {
            Op::INDEX_TYPE => self.set(Register::VGT_INDEX_TYPE, first),
            Op::NUM_INSTANCES => self.set(Register::VGT_NUM_INSTANCES, first),
            Op::INDEX_BUFFER_SIZE => self.state.index_capacity = first,
            Op::INDEX_BASE => self.state.index_base = Address::from_words(first, self.words::<2>()?[1]),
            _ => {
                let [_, low, high] = self.words()?;
                if first.bits(0, 3) == 1 {
                    self.state.argument_base = Address::from_words(low, high);
                }
            }
        }
        Ok(None)
    }

    pub(super) fn call(&mut self) -> Ran {
        self.state.in_call = true;
        let action = match self.opcode {
            Op::DISPATCH_DIRECT => {
                let [x, y, z, initiator] = self.words()?;
                Action::Dispatch(DispatchCall { dimensions: [x, y, z], initiator })
            }
            Op::DISPATCH_INDIRECT => self.indirect_dispatch()?,
            Op::DRAW_INDEX_AUTO | Op::DRAW_INDEX_2 | Op::DRAW_INDEX_OFFSET_2 => self.direct_draw()?,
            Op::DRAW_INDEX_MULTI_AUTO => return Err(self.unsupported("is not replayed")),
            _ => self.indirect_draws()?,
        };
        Ok(Some(action))
    }

    fn direct_draw(&mut self) -> Result<Action, Refusal> {
        const USE_OPAQUE: u32 = 1 << 6;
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
            _ => match self.words()? {
                [count, initiator] if initiator & USE_OPAQUE == 0 => (count, None),
                _ => {
                    let refusal = self.unsupported("is not replayed with a count from transform feedback");
                    return Err(Refusal { kind: RefusalKind::UnsupportedStage, ..refusal });
                }
            },
        };
        // The hardware draws one instance when told to draw none.
        let instances = self.state.registers.get(Register::VGT_NUM_INSTANCES).max(1);
        Ok(Action::Draw(DrawCall { count, instances, indices }))
    }

    /// The graphics queue gives an offset from SET_BASE; a compute queue gives the address.
    fn indirect_dispatch(&mut self) -> Result<Action, Refusal> {
        let (arguments, initiator) = match *self.body {
            [low, high, initiator, ..] => (Address::from_words(low, high), initiator),
            _ => self.words().map(|[offset, initiator]| (self.state.argument_base + offset.into(), initiator))?,
        };
        Ok(Action::Dispatch(DispatchCall { dimensions: self.memory.words(arguments)?, initiator }))
    }

    fn indirect_draws(&mut self) -> Result<Action, Refusal> {
        let [offset, base_vertex, first_instance] = self.words()?;
        let mut draws = IndirectDraws {
            count: 1,
            arguments: self.state.argument_base + offset.into(),
            stride: 0,
            indexed: matches!(self.opcode, Op::DRAW_INDEX_INDIRECT | Op::DRAW_INDEX_INDIRECT_MULTI),
            registers: [user_data_register(base_vertex), user_data_register(first_instance), None],
            packet: self.site,
        };
        if matches!(self.opcode, Op::DRAW_INDIRECT_MULTI | Op::DRAW_INDEX_INDIRECT_MULTI) {
            let [_, _, _, control, count, count_low, count_high, stride] = self.words()?;
            (draws.count, draws.stride) = (count, stride);
            draws.registers[2] = user_data_register(control).filter(|_| control.bit(31));
            if control.bit(30) {
                draws.count = count.min(self.memory.words::<1>(Address::from_words(count_low, count_high))?[0]);
            }
        }
        if draws.count > limits::INDIRECT_DRAWS {
            let message =
                format!("{} asks for {} draws; the limit is {}", self.opcode, draws.count, limits::INDIRECT_DRAWS);
            return Err(Refusal::new(RefusalKind::InputLimit, message, "Check the count, and what wrote it."));
        }
        Ok(Action::IndirectDraws(draws))
    }
}
