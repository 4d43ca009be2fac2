//! What can be known about a program without running it: its extent, blocks, buffer slots and refusals.
//!
//! [`Program::analyse`] runs the passes in order. It always gives a program, however broken the code, with all of
//! its problems in `refusals`; nothing may translate a program that has one. No pass recurses. What only a person
//! looks at ([`Loops`], [`Liveness`], [`Trace`], [`definitions`]) is worked out on demand.

mod blocks;
mod definitions;
mod extent;
mod liveness;
mod loops;
mod refusals;
mod slots;
#[cfg(test)]
mod tests;
mod tracer;

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use blocks::{Block, BlockId, Terminator};
pub use definitions::{Definition, MOST_LINKS, Origin, definitions};
pub use extent::MOST_WORDS;
pub use liveness::Liveness;
pub use loops::Loops;
pub use slots::{Sharing, Slot, SlotId, SlotKind, Slots};
pub use tracer::{Knowledge, Trace, Word, may_write};

use crate::isa::{Instruction, Sgpr, Target, WaveSize};
use crate::refusal::{CodeOffset, Refusal, RefusalKind, Stage};

/// The state that decides how a program's bytes are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Setup {
    pub stage: Stage,
    pub wave: WaveSize,
    /// How many words of user data there are.
    pub user_sgprs: u8,
    /// The register of the first of them.
    pub first_user_sgpr: u8,
    pub target: Target,
}

impl Setup {
    pub const MOST_USER_SGPRS: u8 = 32;

    /// A vertex program is taken to be NGG, whose user data starts at s8. In a legacy one it starts at s0.
    pub const fn new(stage: Stage, wave: WaveSize, user_sgprs: u8, target: Target) -> Self {
        let first_user_sgpr = if matches!(stage, Stage::Vertex) { 8 } else { 0 };
        Self { stage, wave, user_sgprs, first_user_sgpr, target }
    }

    /// Which word of user data the register starts with.
    pub fn user_word(&self, register: Sgpr) -> Option<u8> {
        register.0.checked_sub(self.first_user_sgpr).filter(|&word| word < self.user_sgprs && register.is_general())
    }
}

/// What the user can change about buffer slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Settings {
    pub slot_limit: u32,
    /// Whether computed accesses may share a slot.
    pub sharing: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { slot_limit: 64, sharing: true }
    }
}

/// Names a program by its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct ProgramHash(pub u64);

impl ProgramHash {
    pub fn of(code: &[u32]) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(code)))
    }
}

impl fmt::Display for ProgramHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl From<ProgramHash> for String {
    fn from(hash: ProgramHash) -> Self {
        hash.to_string()
    }
}

impl TryFrom<String> for ProgramHash {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(&text, 16).map(Self)
    }
}

#[derive(Debug)]
pub struct Program {
    pub setup: Setup,
    pub settings: Settings,
    /// From the entry to the end of the last instruction that can run.
    pub code: Vec<u32>,
    pub hash: ProgramHash,
    /// By rising offset, with no gaps.
    pub instructions: Vec<Instruction>,
    /// By rising offset. The first is the entry; there is none only if there is no code.
    pub blocks: Vec<Block>,
    pub slots: Slots,
    /// By rising offset.
    pub refusals: Vec<Refusal>,
}

impl Program {
    /// Analyses the program that starts at `words[0]`. The slice may run on past its end.
    pub fn analyse(words: &[u32], setup: Setup, settings: Settings) -> Self {
        let extent = extent::follow(words, setup);
        let blocks = blocks::split(&extent);
        let code = words[..extent.words()].to_vec();
        let mut program = Self {
            setup,
            settings,
            hash: ProgramHash::of(&code),
            code,
            instructions: extent.instructions,
            blocks,
            slots: Slots::default(),
            refusals: Vec::new(),
        };
        program.slots = Slots::assign(&program, &Trace::of(&program));
        program.refusals = refusals::all(&program, &extent.faults);
        program
    }

    pub fn block(&self, id: BlockId) -> &Block {
        &self.blocks[id.index()]
    }

    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = BlockId> + use<> {
        (0..self.blocks.len() as u32).map(BlockId)
    }

    pub fn instructions_of(&self, block: BlockId) -> &[Instruction] {
        &self.instructions[self.block(block).instructions.clone()]
    }

    /// The instructions that can run.
    pub fn reachable(&self) -> impl Iterator<Item = &Instruction> {
        let blocks = self.blocks.iter().filter(|block| block.reachable);
        blocks.flat_map(|block| &self.instructions[block.instructions.clone()])
    }

    /// The position in `instructions` of the one that covers `offset`.
    pub fn index_at(&self, offset: CodeOffset) -> Option<usize> {
        let index = self.instructions.partition_point(|instruction| instruction.end() <= offset);
        (index < self.instructions.len()).then_some(index)
    }

    pub fn instruction_at(&self, offset: CodeOffset) -> Option<&Instruction> {
        self.index_at(offset).map(|index| &self.instructions[index])
    }

    /// The block of the instruction at that position in `instructions`.
    pub fn block_of(&self, index: usize) -> BlockId {
        BlockId(self.blocks.partition_point(|block| block.instructions.end <= index) as u32)
    }

    pub fn block_at(&self, offset: CodeOffset) -> Option<BlockId> {
        self.index_at(offset).map(|index| self.block_of(index))
    }

    /// The slot of the buffer access at `offset`.
    pub fn slot_of(&self, offset: CodeOffset) -> Option<SlotId> {
        self.slots.access_at(offset).map(|access| access.slot)
    }

    /// An instruction's words in hex.
    pub fn raw_words(&self, instruction: &Instruction) -> String {
        let words: Vec<_> = self.code[word_range(instruction)].iter().map(|word| format!("{word:08x}")).collect();
        words.join(" ")
    }

    /// The code with each instruction at `offsets` turned into as many `s_nop` as it has words.
    pub fn code_without(&self, offsets: impl IntoIterator<Item = CodeOffset>) -> Vec<u32> {
        const S_NOP: u32 = 0xbf80_0000;
        let mut code = self.code.clone();
        for instruction in offsets.into_iter().filter_map(|offset| self.instruction_at(offset)) {
            code[word_range(instruction)].fill(S_NOP);
        }
        code
    }

    /// The program with those instructions turned into no-ops. It keeps its hash, by which notes and edits know it.
    pub fn with_no_ops(&self, offsets: impl IntoIterator<Item = CodeOffset>) -> Self {
        Self { hash: self.hash, ..Self::analyse(&self.code_without(offsets), self.setup, self.settings) }
    }

    /// The program with no slot limit and its unsupported instructions as no-ops, if nothing else is wrong with it.
    pub fn without_problems(&self) -> Option<Self> {
        let unsupported = self.refusals.iter().filter(|refusal| refusal.kind == RefusalKind::UnsupportedInstruction);
        let code = self.code_without(unsupported.filter_map(|refusal| refusal.offset));
        let rest = Self::analyse(&code, self.setup, Settings { slot_limit: u32::MAX, ..self.settings });
        rest.refusals.is_empty().then_some(rest)
    }
}

fn word_range(instruction: &Instruction) -> Range<usize> {
    instruction.offset.0 as usize / 4..instruction.end().0 as usize / 4
}
