//! What one queue remembers between packets, and the packets that change its registers.

use rustc_hash::FxHashMap;

use super::{CommandMemory, Ran, Run};
use crate::capture::{Address, EventId};
use crate::pm4::register::Bits;
use crate::pm4::{PacketOpcode as Op, Register, Registers};

/// A packet, by its event and its place among that event's packets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PacketRef {
    pub event: EventId,
    pub index: u32,
    pub address: Address,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterOrigin {
    pub packet: PacketRef,
    /// The value that the previous draw or dispatch saw, if it was another.
    pub changed_from: Option<u32>,
}

#[derive(Clone, Copy)]
struct LastSet {
    packet: PacketRef,
    /// How many calls had ended by then, and the value that the last of them saw.
    calls: u32,
    earlier: u32,
}

#[derive(Clone, Default)]
pub struct QueueState {
    pub registers: Registers,
    last_sets: FxHashMap<Register, LastSet>,
    calls: u32,
    pub(super) in_call: bool,
    pub(super) index_base: Address,
    pub(super) index_capacity: u32,
    pub(super) argument_base: Address,
    /// Whether predicated packets run; `None` while predication is off.
    pub(super) predicate: Option<bool>,
    /// Sets are mirrored to memory, so loading that memory back changes nothing.
    shadowed: bool,
}

impl QueueState {
    /// The packet that last set `register`.
    pub fn origin(&self, register: Register) -> Option<RegisterOrigin> {
        let set = self.last_sets.get(&register)?;
        let changed = set.calls == self.calls && set.earlier != self.registers.get(register);
        Some(RegisterOrigin { packet: set.packet, changed_from: changed.then_some(set.earlier) })
    }

    /// Every register that a packet has set or that is not 0 now or by default, with its value, in order of address.
    pub fn written(&self) -> Vec<(Register, u32)> {
        let defaults = self.registers.defaults();
        let nonzero = self.registers.nonzero().chain(defaults.nonzero()).map(|(register, _)| register);
        let registers = self.last_sets.keys().copied().chain(nonzero);
        let mut all: Vec<_> = registers.map(|register| (register, self.registers.get(register))).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    pub(super) fn begin_event(&mut self) {
        self.calls = self.calls.wrapping_add(u32::from(std::mem::take(&mut self.in_call)));
    }

    pub(super) fn preset(&mut self, register: Register, value: u32) {
        self.registers.set(register, value);
        self.last_sets.remove(&register);
    }

    pub(super) fn set(&mut self, register: Register, value: u32, packet: PacketRef) {
        self.note_set(register, self.registers.get(register), packet);
        self.registers.set(register, value);
    }

    fn note_set(&mut self, register: Register, old: u32, packet: PacketRef) {
        let fresh = LastSet { packet, calls: self.calls, earlier: old };
        let last = self.last_sets.entry(register).or_insert(fresh);
        *last = if last.calls == self.calls { LastSet { packet, ..*last } } else { fresh };
    }

    fn clear_context(&mut self, packet: PacketRef) {
        let context = Register::CONTEXT_BASE..Register::UCONFIG_BASE;
        let set = self.last_sets.keys().filter(|register| context.contains(register));
        for register in set.copied().collect::<Vec<_>>() {
            self.note_set(register, self.registers.get(register), packet);
        }
        self.registers.clear_state();
    }
}

impl<M: CommandMemory> Run<'_, M> {
    /// The register at `offset` in the range that this packet addresses.
    fn register(&self, offset: u32) -> Register {
        self.opcode.register_base().unwrap_or(Register(0)).plus(offset.bits(0, 15))
    }

    pub(super) fn set_consecutive(&mut self, first: Register, values: &[u32]) {
        for (index, &value) in (0..).zip(values) {
            self.set(first.plus(index), value);
        }
    }

    pub(super) fn set_registers(&mut self) -> Ran {
        let [offset] = self.words()?;
        self.set_consecutive(self.register(offset), &self.body[1..]);
        Ok(None)
    }

    pub(super) fn change_context(&mut self) -> Ran {
        const UPDATE: u32 = 1 << 31;
        match self.opcode {
            Op::CLEAR_STATE => self.state.clear_context(self.site),
            Op::CONTEXT_REG_RMW => {
                let [offset, mask, value] = self.words()?;
                let register = self.register(offset);
                self.set(register, self.state.registers.get(register) & !mask | value & mask);
            }
            _ => {
                let [_, shadow] = self.words()?;
                if shadow & UPDATE != 0 {
                    self.state.shadowed = shadow != UPDATE;
                }
            }
        }
        Ok(None)
    }

    fn read_values(&mut self, address: Address, count: u32) -> Result<Vec<u32>, crate::capture::MemoryError> {
        let mut values = vec![0; count as usize];
        self.memory.read(address, bytemuck::cast_slice_mut(&mut values)).map(|()| values)
    }

    /// LOAD_*_REG: runs of registers, from a table that is laid out like the register range itself.
    pub(super) fn load_table(&mut self) -> Ran {
        let [low, high] = self.words()?;
        if self.state.shadowed {
            return Ok(None);
        }
        for &[offset, count] in self.body[2..].as_chunks().0 {
            let source = Address::from_words(low & !3, high) + 4 * u64::from(offset.bits(0, 15));
            self.stream.spend(count.bits(0, 13))?;
            let values = self.read_values(source, count.bits(0, 13))?;
            self.set_consecutive(self.register(offset), &values);
        }
        Ok(None)
    }

    /// LOAD_*_REG_INDEX: one run of registers, or pairs of an offset and a value.
    pub(super) fn load_registers(&mut self) -> Ran {
        let [low, high, offset, count] = self.words()?;
        if low & 1 != 0 {
            return Err(self.unsupported("is not replayed with an address relative to SET_BASE"));
        }
        let (source, count) = (Address::from_words(low & !3, high), count.bits(0, 13));
        self.stream.spend(count)?;
        if !offset.bit(31) {
            let values = self.read_values(source, count)?;
            self.set_consecutive(self.register(offset), &values);
        } else {
            for &[offset, value] in self.read_values(source, 2 * count)?.as_chunks().0 {
                if let Some(register) = self.listed_register(offset) {
                    self.set(register, value);
                }
            }
        }
        Ok(None)
    }

    /// The register that a list's entry names. A console's libraries leave placeholders in their lists, which name none.
    fn listed_register(&self, offset: u32) -> Option<Register> {
        const CONTEXT_WORDS: u32 = 0x400;
        let past_context = self.opcode == Op::LOAD_CONTEXT_REG_INDEX && offset.bits(0, 27) >= CONTEXT_WORDS;
        (!offset.bit(31) && !past_context).then(|| self.register(offset))
    }
}
