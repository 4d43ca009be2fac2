//! What one queue remembers between packets, and the packets that change its registers.

use rustc_hash::FxHashMap;

use super::constants::ConstantEngine;
use super::control::{Predicate, register_at};
use super::loads::Shadow;
use super::{CommandMemory, PacketRun, Ran};
use crate::capture::{Address, EventId};
use crate::pm4::register::Bits;
use crate::pm4::{PacketOpcode as Op, Register, Registers};

const CONTEXT_WORDS: usize = 0x400;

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
    /// Where the arguments of indirect draws lie, and those of indirect dispatches.
    pub(super) argument_bases: [Option<Address>; 2],
    pub(super) load_base: Option<Address>,
    pub(super) predicate: Predicate,
    /// Whether a part of the predicate's query saw a sample pass, or a stream overflow.
    pub(super) query_found: bool,
    /// PIPELINESTAT_STOP came after the last PIPELINESTAT_START.
    pub statistics_stopped: bool,
    pub(super) shadow: Shadow,
    pub(super) constants: ConstantEngine,
    /// What memory held before the last atomic that returns a value.
    pub(super) atomic_result: Option<[u32; 2]>,
    /// The context registers that CLEAR_STATE pushed.
    pushed: Option<Box<[u32; CONTEXT_WORDS]>>,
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
        self.shadow.preset(register, value);
    }

    #[inline]
    pub(super) fn set(&mut self, register: Register, value: u32, packet: PacketRef) {
        self.note_set(register, self.registers.get(register), packet);
        self.registers.set(register, value);
    }

    #[inline]
    fn note_set(&mut self, register: Register, old: u32, packet: PacketRef) {
        match self.last_sets.get_mut(&register) {
            Some(last) if last.calls == self.calls => last.packet = packet,
            Some(last) => (last.packet, last.calls, last.earlier) = (packet, self.calls, old),
            None => _ = self.last_sets.insert(register, LastSet { packet, calls: self.calls, earlier: old }),
        }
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

impl<M: CommandMemory> PacketRun<'_, M> {
    /// The register at `offset` in the range that this packet addresses.
    pub(super) fn register(&self, offset: u32) -> Register {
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

    /// A register as a packet reads it. Only context registers have known defaults; others may be the chip's status.
    pub(super) fn read_register(&mut self, register: Register) -> u32 {
        let value = self.state.registers.get(register);
        let is_context = (Register::CONTEXT_BASE..Register::UCONFIG_BASE).contains(&register);
        if value == 0 && !is_context && self.state.origin(register).is_none() {
            self.note(format!("{} reads {register}, which no packet has set; it is taken to be 0", self.opcode));
        }
        value
    }

    pub(super) fn modify_register(&mut self) -> Ran {
        let [control, first, second] = self.words()?;
        let (register, kept, added) = if self.opcode == Op::CONTEXT_REG_RMW {
            (self.register(control), !first, first & second)
        } else {
            let mut operand = |bit, word| if control.bit(bit) { self.read_register(register_at(word)) } else { word };
            (register_at(control), operand(31, first), operand(30, second))
        };
        let old = if kept == 0 { 0 } else { self.read_register(register) };
        self.set(register, old & kept | added);
        Ok(None)
    }

    pub(super) fn clear_state(&mut self) -> Ran {
        const PUSH: u32 = 1;
        const POP: u32 = 2;
        let command = self.words::<1>()?[0].bits(0, 3);
        if command == POP {
            let pushed =
                self.state.pushed.take().ok_or_else(|| self.unsupported("pops a state that was not pushed"))?;
            for (index, &value) in (0..).zip(pushed.iter()) {
                let register = Register::CONTEXT_BASE.plus(index);
                if self.state.registers.get(register) != value {
                    self.set(register, value);
                }
            }
            return Ok(None);
        }
        if command & PUSH != 0 {
            let context = Box::new(self.state.registers.array(Register::CONTEXT_BASE));
            if self.state.pushed.replace(context).is_some() {
                self.note("CLEAR_STATE pushes a second state, and only the later one is kept");
            }
        }
        if command != PUSH {
            self.state.clear_context(self.site);
        }
        Ok(None)
    }
}
