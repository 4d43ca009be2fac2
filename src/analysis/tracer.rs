//! The tracer: a forward dataflow analysis that says where each scalar register's value comes from.
//!
//! It knows a register as a word of user data, a constant, or a word loaded at a fixed offset from a known pointer.
//! Where paths disagree, or anything else writes the register, it forgets. It holds nothing for m0, vcc, exec or ttmp.
//! A word spilled to a lane of a vector register is followed there and back.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{BlockId, Program, ProgramSetup};
use crate::isa::{Fields, Instruction, Location, Opcode, Operand, RegisterSet, Sgpr, Traits, Vgpr, WaveRegister};

/// A table's position in its [`Trace`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TableId(u32);

/// What the tracer knows about one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TracedWord {
    Unknown,
    UserData(u8),
    Constant(u32),
    Loaded {
        table: TableId,
        offset: i32,
    },
    /// Whatever that register held before one instruction; only [`may_write`] uses it.
    Mark(Sgpr),
}

impl TracedWord {
    pub const fn is_known(self) -> bool {
        !matches!(self, Self::Unknown | Self::Mark(_))
    }
}

/// The two words of a base address, or the four of a buffer descriptor.
pub(super) type Pointer = SmallVec<[TracedWord; 4]>;

/// What is known at one point of a program.
#[derive(Clone, Debug, PartialEq)]
pub struct TracerState {
    scalars: [TracedWord; Sgpr::GENERAL_COUNT],
    /// The known words that were spilled to VGPR lanes. Blocks that change none share the map.
    lanes: Rc<BTreeMap<(Vgpr, u8), TracedWord>>,
}

/// No more lanes than this are followed at once, which bounds the tracer's memory.
const MAX_LANES: usize = 1024;

impl TracerState {
    fn at_entry(setup: &ProgramSetup) -> Self {
        Self::with(|register| setup.user_word(register).map_or(TracedWord::Unknown, TracedWord::UserData))
    }

    fn with(word: impl Fn(Sgpr) -> TracedWord) -> Self {
        Self { scalars: std::array::from_fn(|number| word(Sgpr(number as u8))), lanes: Rc::default() }
    }

    pub fn get(&self, register: Sgpr) -> TracedWord {
        self.scalars.get(register.index()).copied().unwrap_or(TracedWord::Unknown)
    }

    /// The known words that are spilled, by register and lane.
    pub fn spills(&self) -> impl Iterator<Item = (Vgpr, u8, TracedWord)> {
        self.lanes.iter().map(|(&(register, lane), &word)| (register, lane, word))
    }

    fn set(&mut self, register: Sgpr, word: TracedWord) {
        if let Some(held) = self.scalars.get_mut(register.index()) {
            *held = word;
        }
    }

    /// Word `n` of an operand.
    fn word(&self, operand: &Operand, n: u8) -> TracedWord {
        match (operand.sgpr(), operand.constant()) {
            (Some(first), _) => self.get(first.plus(n)),
            (_, Some(bits)) => TracedWord::Constant(bits.checked_shr(32 * u32::from(n)).unwrap_or(0) as u32),
            _ => TracedWord::Unknown,
        }
    }

    /// The operand's words, if all are known.
    pub(super) fn pointer(&self, operand: &Operand) -> Option<Pointer> {
        (0..operand.words).map(|n| Some(self.word(operand, n)).filter(|word| word.is_known())).collect()
    }

    /// The lane that `v_readlane_b32` or `v_writelane_b32` names, if it is known.
    pub(super) fn lane(&self, instruction: &Instruction) -> Option<u8> {
        match self.word(&instruction.sources[1], 0) {
            TracedWord::Constant(lane) => Some((lane % instruction.wave.lanes()) as u8),
            _ => None,
        }
    }

    /// Moves past one instruction. `table` names a table by its pointer.
    fn step(&mut self, instruction: &Instruction, table: impl FnOnce(Pointer) -> Option<TableId>) {
        // Most instructions write only vector registers.
        if self.lanes.is_empty() && !names_scalar(instruction) && instruction.opcode != Opcode::VWritelaneB32 {
            return;
        }
        let sources = &instruction.sources;
        let results: SmallVec<[TracedWord; 16]> = match (instruction.opcode, &instruction.fields) {
            (Opcode::SMovB32 | Opcode::SMovB64 | Opcode::SMovkI32, _) => {
                (0..sources[0].words).map(|n| self.word(&sources[0], n)).collect()
            }
            (Opcode::VReadlaneB32, _) => {
                let place = sources[0].vgpr().zip(self.lane(instruction));
                place.and_then(|place| self.lanes.get(&place).copied()).into_iter().collect()
            }
            (Opcode::VWritelaneB32, _) if self.spill(instruction) => return,
            (opcode, Fields::ScalarMemory(memory)) if is_table_load(opcode) && memory.offset_register.is_none() => {
                let words = 0..i32::from(instruction.destinations[0].words);
                let loaded = |table| words.map(move |n| TracedWord::Loaded { table, offset: memory.offset + 4 * n });
                self.pointer(&memory.base).and_then(table).map(loaded).into_iter().flatten().collect()
            }
            _ => SmallVec::new(),
        };
        self.forget(instruction.writes());
        let destination = instruction.destinations.first().into_iter().flat_map(|destination| destination.sgprs());
        destination.zip(results).for_each(|(register, word)| self.set(register, word));
    }

    /// Returns whether the written lane is known. If it is, the register's other lanes keep their words.
    fn spill(&mut self, instruction: &Instruction) -> bool {
        let Some(place) = instruction.destinations[0].vgpr().zip(self.lane(instruction)) else { return false };
        let word = self.word(&instruction.sources[0], 0);
        let lanes = Rc::make_mut(&mut self.lanes);
        lanes.remove(&place);
        if word.is_known() && lanes.len() < MAX_LANES {
            lanes.insert(place, word);
        }
        true
    }

    fn forget(&mut self, registers: RegisterSet) {
        registers.sgprs().for_each(|register| self.set(register, TracedWord::Unknown));
        let is_lost = |&(register, _): &(Vgpr, u8)| registers.contains(WaveRegister::Vector(register));
        if self.lanes.keys().any(is_lost) {
            Rc::make_mut(&mut self.lanes).retain(|place, _| !is_lost(place));
        }
    }

    /// Keeps the words on which both states agree, and returns whether any was lost.
    fn meet(&mut self, other: &Self) -> bool {
        let mut changed = false;
        for (held, &word) in self.scalars.iter_mut().zip(&other.scalars) {
            if *held != word && *held != TracedWord::Unknown {
                (*held, changed) = (TracedWord::Unknown, true);
            }
        }
        let agrees = |place: &(Vgpr, u8), word: &TracedWord| other.lanes.get(place) == Some(word);
        if !Rc::ptr_eq(&self.lanes, &other.lanes) && !self.lanes.iter().all(|(place, word)| agrees(place, word)) {
            Rc::make_mut(&mut self.lanes).retain(|place, word| agrees(place, word));
            changed = true;
        }
        changed
    }
}

/// Whether a general scalar register may be among its destinations.
fn names_scalar(instruction: &Instruction) -> bool {
    let is_scalar = |destination: &Operand| matches!(destination.location, Location::Scalar(r) if r.is_general());
    instruction.destinations.iter().any(is_scalar) || instruction.opcode.has(Traits::RELATIVE_DESTINATION)
}

pub(super) fn is_table_load(opcode: Opcode) -> bool {
    (Opcode::SLoadDword..=Opcode::SLoadDwordx16).contains(&opcode)
        || (Opcode::SBufferLoadDword..=Opcode::SBufferLoadDwordx16).contains(&opcode)
}

/// The general scalar registers that an instruction may change: those that lose their own mark when the tracer steps
/// over it. So `s_mov_b32 s1, s1` writes nothing, and `s_add_u32 s1, s1, 0` writes s1.
pub fn may_write(instruction: &Instruction) -> RegisterSet {
    let mut changed = RegisterSet::EMPTY;
    if names_scalar(instruction) {
        let mut marks = TracerState::with(TracedWord::Mark);
        marks.step(instruction, |_| None);
        let lost = |&register: &Sgpr| register.is_general() && marks.get(register) != TracedWord::Mark(register);
        instruction.writes().sgprs().filter(lost).for_each(|register| changed.insert(WaveRegister::Scalar(register)));
    }
    changed
}

/// The tracer's result for a whole program.
pub struct Trace {
    /// None for an unreachable block.
    entries: Vec<Option<Box<TracerState>>>,
    tables: Vec<Pointer>,
    table_ids: FxHashMap<Pointer, TableId>,
}

impl Trace {
    pub fn of(program: &Program) -> Self {
        let mut entries = vec![None; program.blocks.len()];
        let (mut tables, mut table_ids) = (Vec::new(), FxHashMap::default());
        let mut pending = BTreeSet::new();
        if let Some(entry) = entries.first_mut() {
            *entry = Some(Box::new(TracerState::at_entry(&program.setup)));
            pending.insert(BlockId::ENTRY);
        }
        // Repeated sweeps in program order bring all loops of a nest to a fixed point in a few passes.
        let mut from = BlockId::ENTRY;
        while let Some(&block) = pending.range(from..).next().or(pending.first()) {
            pending.remove(&block);
            from = BlockId(block.0 + 1);
            let Some(mut known) = entries[block.index()].clone() else { continue };
            for instruction in program.instructions_of(block) {
                known.step(instruction, |pointer| {
                    Some(*table_ids.entry(pointer).or_insert_with_key(|pointer: &Pointer| {
                        tables.push(pointer.clone());
                        TableId(tables.len() as u32 - 1)
                    }))
                });
            }
            for next in program.block(block).terminator.successors() {
                let changed = match &mut entries[next.index()] {
                    Some(entry) => entry.meet(&known),
                    unvisited => unvisited.replace(known.clone()).is_none(),
                };
                pending.extend(changed.then_some(next));
            }
        }
        Self { entries, tables, table_ids }
    }

    /// None if the block is unreachable.
    pub fn at_entry(&self, block: BlockId) -> Option<&TracerState> {
        self.entries.get(block.index())?.as_deref()
    }

    /// Moves `known` past one instruction of the program.
    pub fn step(&self, known: &mut TracerState, instruction: &Instruction) {
        known.step(instruction, |pointer| self.table_ids.get(&pointer).copied());
    }

    /// What is known just before the instruction at that position runs.
    pub fn before(&self, program: &Program, index: usize) -> Option<TracerState> {
        let block = program.block_of(index);
        let mut known = self.at_entry(block)?.clone();
        let earlier = &program.instructions[program.block(block).instructions.start..index];
        earlier.iter().for_each(|instruction| self.step(&mut known, instruction));
        Some(known)
    }

    /// A word as an expression: `user[2]`, `0x8000`, or `[user[0:1] + 0x10]` for what is loaded from there.
    pub fn describe(&self, word: TracedWord) -> String {
        self.describe_within(&[word], 0)
    }

    /// As [`Trace::describe`], with runs of consecutive words joined.
    pub fn describe_words(&self, words: &[TracedWord]) -> String {
        self.describe_within(words, 0)
    }

    fn describe_within(&self, words: &[TracedWord], depth: usize) -> String {
        const DEEPEST: usize = 3;
        let continues = |first: &TracedWord, second: &TracedWord| match (*first, *second) {
            (TracedWord::UserData(first), TracedWord::UserData(second)) => first + 1 == second,
            (TracedWord::Loaded { table, offset }, second) => {
                second == TracedWord::Loaded { table, offset: offset + 4 }
            }
            _ => false,
        };
        let run = |run: &[TracedWord]| match (run[0], run.len()) {
            (TracedWord::UserData(word), 1) => format!("user[{word}]"),
            (TracedWord::UserData(word), count) => format!("user[{word}:{}]", usize::from(word) + count - 1),
            (TracedWord::Constant(bits), _) => format!("{bits:#x}"),
            (TracedWord::Loaded { .. }, _) if depth == DEEPEST => "[…]".to_owned(),
            (TracedWord::Loaded { table, offset }, _) => {
                let table = self.describe_within(&self.tables[table.0 as usize], depth + 1);
                format!("[{table} {} {:#x}]", if offset < 0 { '-' } else { '+' }, offset.unsigned_abs())
            }
            (TracedWord::Unknown | TracedWord::Mark(_), _) => "unknown".to_owned(),
        };
        match words.chunk_by(continues).map(run).collect::<Vec<_>>().as_slice() {
            [only] => only.clone(),
            runs => format!("({})", runs.join(", ")),
        }
    }
}
