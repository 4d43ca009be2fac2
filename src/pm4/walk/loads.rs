//! Packets that load registers from memory, and the shadowing that stores them there.

use rustc_hash::FxHashMap;

use super::{CommandMemory, PacketRun, Ran, limits};
use crate::capture::Address;
use crate::pm4::register::Bits;
use crate::pm4::{PacketOpcode as Op, Register};
use crate::refusal::Refusal;

/// What CONTEXT_CONTROL has turned on. The stores of shadowing are kept here, so only later loads see them.
#[derive(Clone, Default)]
pub(super) struct Shadow {
    /// Both have CONTEXT_CONTROL's bit for each class of registers.
    not_loaded: u32,
    stored: u32,
    /// The table that each bank was last loaded from, which is where it is stored.
    tables: FxHashMap<Register, Address>,
    /// A value has no table if it was set before the capture named one.
    values: FxHashMap<(Option<Address>, Register), u32>,
}

/// CONTEXT_CONTROL's bit for a register.
fn class(register: Register) -> u32 {
    const COMPUTE_BASE: Register = Register::SH_BASE.plus(0x200);
    1 << match register {
        _ if register >= Register::UCONFIG_BASE => 15,
        _ if register >= Register::CONTEXT_BASE => 1,
        _ if register >= COMPUTE_BASE => 24,
        _ if register >= Register::SH_BASE => 16,
        _ => 0,
    }
}

impl Shadow {
    /// A capture that begins in mid-run gives registers whose stores it does not hold.
    pub fn preset(&mut self, register: Register, value: u32) {
        self.values.insert((None, register), value);
    }

    pub fn store(&mut self, bank: Register, register: Register, value: u32) {
        if self.stored & class(register) != 0 && self.values.len() < limits::SHADOWED_VALUES {
            self.values.insert((self.tables.get(&bank).copied(), register), value);
        }
    }

    fn stored_value(&self, table: Address, register: Register) -> Option<u32> {
        let earlier = || self.values.get(&(None, register)).filter(|_| self.stored & class(register) != 0);
        self.values.get(&(Some(table), register)).or_else(earlier).copied()
    }
}

impl<M: CommandMemory> PacketRun<'_, M> {
    pub(super) fn context_control(&mut self) -> Ran {
        let [load, store] = self.words()?;
        if load.bit(31) {
            self.state.shadow.not_loaded = !load;
        }
        if store.bit(31) {
            self.state.shadow.stored = store;
        }
        Ok(None)
    }

    /// Reads words that count against the submission's limit.
    pub(super) fn read_values(&mut self, address: Address, count: u32) -> Result<Vec<u32>, Refusal> {
        self.stream.spend(count)?;
        let mut values = vec![0; count as usize];
        if count > 0 {
            self.memory.read(address, bytemuck::cast_slice_mut(&mut values))?;
        }
        Ok(values)
    }

    /// LOAD_*_REG: runs of registers, from a table that is laid out like the register range itself.
    pub(super) fn load_table(&mut self) -> Ran {
        let [low, high] = self.words()?;
        let table = Address::from_words(low & !3, high);
        self.state.shadow.tables.insert(self.register(0), table);
        for &[offset, count] in self.body[2..].as_chunks().0 {
            let (first, count) = (self.register(offset), count.bits(0, 13));
            if count > 0 && self.state.shadow.not_loaded & class(first) != 0 {
                self.note(format!("{} loads nothing, as CONTEXT_CONTROL has turned its loads off", self.opcode));
                continue;
            }
            for (index, value) in (0..).zip(self.read_values(table + 4 * u64::from(offset.bits(0, 15)), count)?) {
                let register = first.plus(index);
                self.set_unshadowed(register, self.state.shadow.stored_value(table, register).unwrap_or(value));
            }
        }
        Ok(None)
    }

    /// LOAD_*_REG_INDEX: one run of registers, or a list of offsets and values.
    pub(super) fn load_registers(&mut self) -> Ran {
        let [low, high, offset, count] = self.words()?;
        let source = match self.state.load_base {
            _ if !low.bit(0) => Address::from_words(low & !3, high),
            Some(base) => base + high.into(),
            None => return Err(self.unsupported("reads from a base that no SET_BASE has given")),
        };
        let count = count.bits(0, 13);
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

    /// The register that a list's entry names. A console's libraries leave placeholders in lists, which name none.
    fn listed_register(&mut self, offset: u32) -> Option<Register> {
        let bank_words = if self.opcode == Op::LOAD_UCONFIG_REG_INDEX { 0x4000 } else { 0x400 };
        let in_bank = offset.bits(0, 27) < bank_words;
        if !in_bank && !offset.bit(31) && self.opcode != Op::LOAD_CONTEXT_REG_INDEX {
            self.note(format!("{} lists an offset past its bank, and the entry was left out", self.opcode));
        }
        (in_bank && !offset.bit(31)).then(|| self.register(offset))
    }
}
