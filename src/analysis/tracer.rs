//! The tracer, which runs forward over the blocks and says what each scalar register holds.
//!
//! It knows a register as a word of user data, a constant, or a word loaded at a fixed offset from a known table.
//! Where paths disagree, or anything else writes the register, it forgets. It holds nothing for m0, vcc, exec or ttmp.
//! A word spilled to a lane of a vector register is followed there and back.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{BlockId, Program, Setup};
use crate::isa::{Fields, Instruction, Location, Opcode, Operand, Register, RegisterSet, Sgpr, Traits, Vgpr};

/// A table's position in its [`Trace`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TableId(u32);

/// What the tracer knows about one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Word {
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

impl Word {
    pub const fn is_known(self) -> bool {
        !matches!(self, Self::Unknown | Self::Mark(_))
    }
}

/// The two words of a base address, or the four of a buffer descriptor.
pub(super) type Pointer = SmallVec<[Word; 4]>;

/// What is known at one point of a program.
#[derive(Clone, Debug, PartialEq)]
pub struct Knowledge {
    scalars: [Word; Sgpr::GENERAL_COUNT],
    /// Known words only. Most blocks leave them as they are, and so share them.
    lanes: Rc<BTreeMap<(Vgpr, u8), Word>>,
}

/// No more lanes than this are followed at once, which bounds the tracer's memory.
const MOST_LANES: usize = 1024;

impl Knowledge {
    fn at_entry(setup: &Setup) -> Self {
        Self::with(|register| setup.user_word(register).map_or(Word::Unknown, Word::UserData))
    }

    fn with(word: impl Fn(Sgpr) -> Word) -> Self {
        Self { scalars: std::array::from_fn(|number| word(Sgpr(number as u8))), lanes: Rc::default() }
    }

    pub fn get(&self, register: Sgpr) -> Word {
        self.scalars.get(register.index()).copied().unwrap_or(Word::Unknown)
    }

    /// The known words that are spilled, by register and lane.
    pub fn spills(&self) -> impl Iterator<Item = (Vgpr, u8, Word)> {
        self.lanes.iter().map(|(&(register, lane), &word)| (register, lane, word))
    }

    fn set(&mut self, register: Sgpr, word: Word) {
        if let Some(held) = self.scalars.get_mut(register.index()) {
            *held = word;
        }
    }

    /// Word `n` of an operand.
    fn word(&self, operand: &Operand, n: u8) -> Word {
        match (operand.sgpr(), operand.constant()) {
            (Some(first), _) => self.get(first.plus(n)),
            (_, Some(bits)) => Word::Constant(bits.checked_shr(32 * u32::from(n)).unwrap_or(0) as u32),
            _ => Word::Unknown,
        }
    }

    /// The operand's words, if all are known.
    pub(super) fn pointer(&self, operand: &Operand) -> Option<Pointer> {
        (0..operand.words).map(|n| Some(self.word(operand, n)).filter(|word| word.is_known())).collect()
    }

    /// The lane that `v_readlane_b32` or `v_writelane_b32` names, if it is known.
    pub(super) fn lane(&self, instruction: &Instruction) -> Option<u8> {
        match self.word(&instruction.sources[1], 0) {
            Word::Constant(lane) => Some((lane % instruction.wave.lanes()) as u8),
            _ => None,
        }
    }

    /// Moves past one instruction. `table` names a table by its pointer.
    fn step(&mut self, instruction: &Instruction, table: impl FnOnce(Pointer) -> Option<TableId>) {
        let sources = &instruction.sources;
        let results: SmallVec<[Word; 16]> = match (instruction.opcode, &instruction.fields) {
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
                let loaded = |table| words.map(move |n| Word::Loaded { table, offset: memory.offset + 4 * n });
                self.pointer(&memory.base).and_then(table).map(loaded).into_iter().flatten().collect()
            }
            _ => SmallVec::new(),
        };
        self.forget(instruction.writes());
        let destination = instruction.destinations.first().into_iter().flat_map(|destination| destination.sgprs());
        destination.zip(results).for_each(|(register, word)| self.set(register, word));
    }

    /// Answers whether the lane is known, so that the others keep their words.
    fn spill(&mut self, instruction: &Instruction) -> bool {
        let Some(place) = instruction.destinations[0].vgpr().zip(self.lane(instruction)) else { return false };
        let word = self.word(&instruction.sources[0], 0);
        let lanes = Rc::make_mut(&mut self.lanes);
        lanes.remove(&place);
        if word.is_known() && lanes.len() < MOST_LANES {
            lanes.insert(place, word);
        }
        true
    }

    fn forget(&mut self, registers: RegisterSet) {
        registers.sgprs().for_each(|register| self.set(register, Word::Unknown));
        let is_lost = |&(register, _): &(Vgpr, u8)| registers.contains(Register::Vector(register));
        if self.lanes.keys().any(is_lost) {
            Rc::make_mut(&mut self.lanes).retain(|place, _| !is_lost(place));
        }
    }

    /// Keeps what `other` agrees with, and answers whether anything was forgotten.
    fn meet(&mut self, other: &Self) -> bool {
        let mut changed = false;
        for (held, &word) in self.scalars.iter_mut().zip(&other.scalars) {
            if *held != word && *held != Word::Unknown {
                (*held, changed) = (Word::Unknown, true);
            }
        }
        let agrees = |place: &(Vgpr, u8), word: &Word| other.lanes.get(place) == Some(word);
        if !Rc::ptr_eq(&self.lanes, &other.lanes) && !self.lanes.iter().all(|(place, word)| agrees(place, word)) {
            Rc::make_mut(&mut self.lanes).retain(|place, word| agrees(place, word));
            changed = true;
        }
        changed
    }
}

pub(super) fn is_table_load(opcode: Opcode) -> bool {
    (Opcode::SLoadDword..=Opcode::SLoadDwordx16).contains(&opcode)
        || (Opcode::SBufferLoadDword..=Opcode::SBufferLoadDwordx16).contains(&opcode)
}

/// The general scalar registers that an instruction may change: those that lose their own mark when the tracer steps
/// over it. So `s_mov_b32 s1, s1` writes nothing, and adding zero writes.
pub fn may_write(instruction: &Instruction) -> RegisterSet {
    let names_scalar = |destination: &Operand| matches!(destination.location, Location::Scalar(r) if r.is_general());
    let mut changed = RegisterSet::EMPTY;
    if instruction.destinations.iter().any(names_scalar) || instruction.opcode.has(Traits::RELATIVE_DESTINATION) {
        let mut marks = Knowledge::with(Word::Mark);
        marks.step(instruction, |_| None);
        let lost = |&register: &Sgpr| register.is_general() && marks.get(register) != Word::Mark(register);
        instruction.writes().sgprs().filter(lost).for_each(|register| changed.insert(Register::Scalar(register)));
    }
    changed
}

/// The tracer's result for a whole program.
pub struct Trace {
    /// None for an unreachable block.
    entries: Vec<Option<Box<Knowledge>>>,
    tables: Vec<Pointer>,
    table_ids: FxHashMap<Pointer, TableId>,
}

impl Trace {
    pub fn of(program: &Program) -> Self {
        let mut entries = vec![None; program.blocks.len()];
        let (mut tables, mut table_ids) = (Vec::new(), FxHashMap::default());
        let mut pending = BTreeSet::new();
        if let Some(entry) = entries.first_mut() {
            *entry = Some(Box::new(Knowledge::at_entry(&program.setup)));
            pending.insert(BlockId::ENTRY);
        }
        // Sweeping in program order, round and round, settles every loop of a nest in the same few passes.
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
    pub fn at_entry(&self, block: BlockId) -> Option<&Knowledge> {
        self.entries.get(block.index())?.as_deref()
    }

    /// Moves `known` past one instruction of the program.
    pub fn step(&self, known: &mut Knowledge, instruction: &Instruction) {
        known.step(instruction, |pointer| self.table_ids.get(&pointer).copied());
    }

    /// What is known just before the instruction at that position runs.
    pub fn before(&self, program: &Program, index: usize) -> Option<Knowledge> {
        let block = program.block_of(index);
        let mut known = self.at_entry(block)?.clone();
        let earlier = &program.instructions[program.block(block).instructions.start..index];
        earlier.iter().for_each(|instruction| self.step(&mut known, instruction));
        Some(known)
    }

    /// A word as an expression: `user[2]`, `0x8000`, or `[user[0:1] + 0x10]` for what is loaded from there.
    pub fn describe(&self, word: Word) -> String {
        self.describe_within(&[word], 0)
    }

    /// As [`Trace::describe`], with runs of consecutive words joined.
    pub fn describe_words(&self, words: &[Word]) -> String {
        self.describe_within(words, 0)
    }

    fn describe_within(&self, words: &[Word], depth: usize) -> String {
        const DEEPEST: usize = 3;
        let continues = |first: &Word, second: &Word| match (*first, *second) {
            (Word::UserData(first), Word::UserData(second)) => first + 1 == second,
            (Word::Loaded { table, offset }, second) => second == Word::Loaded { table, offset: offset + 4 },
            _ => false,
        };
        let run = |run: &[Word]| match (run[0], run.len()) {
            (Word::UserData(word), 1) => format!("user[{word}]"),
            (Word::UserData(word), count) => format!("user[{word}:{}]", usize::from(word) + count - 1),
            (Word::Constant(bits), _) => format!("{bits:#x}"),
            (Word::Loaded { .. }, _) if depth == DEEPEST => "[…]".to_owned(),
            (Word::Loaded { table, offset }, _) => {
                let table = self.describe_within(&self.tables[table.0 as usize], depth + 1);
                format!("[{table} {} {:#x}]", if offset < 0 { '-' } else { '+' }, offset.unsigned_abs())
            }
            (Word::Unknown | Word::Mark(_), _) => "unknown".to_owned(),
        };
        match words.chunk_by(continues).map(run).collect::<Vec<_>>().as_slice() {
            [only] => only.clone(),
            runs => format!("({})", runs.join(", ")),
        }
    }
}
