//! What can be known about a program without running it: its extent, blocks, buffer slots and refusals.
//!
//! [`Program::analyse`] runs the passes in order. It always gives a program, however broken the code, with all of
//! its problems in `refusals`; nothing may translate a program that has one. No pass recurses. What only a person
//! looks at ([`Loops`], [`Liveness`], [`Trace`], [`definitions`]) is worked out on demand.

mod blocks;
mod definitions;
mod extent;
mod launch;
mod layout;
mod link;
mod liveness;
mod loops;
mod refusals;
mod slots;
#[cfg(test)]
mod tests;
mod tracer;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use blocks::{Block, BlockId, Terminator};
pub use definitions::{Definition, DefinitionKind, MAX_LINKS, definitions};
pub use extent::MAX_WORDS;
pub use launch::{GroupInputs, Inputs, LaunchState, LaunchValue, ThreadLaunch, ThreadOutputs};
pub use layout::{CodeLayout, can_be_no_op, is_jump};
pub use link::{Guest, LinkAssumptions};
pub use liveness::Liveness;
pub use loops::Loops;
pub use slots::{Sharing, Slot, SlotId, SlotKind, Slots};
pub use tracer::{Trace, TracedWord, TracerState, may_write};

use self::extent::ProgramExtent;
use crate::isa::{Instruction, Sgpr, Target, WaveSize};
use crate::refusal::{CodeOffset, Refusal, RefusalKind, Stage};

/// The state that decides how a program's bytes are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProgramSetup {
    pub stage: Stage,
    pub wave: WaveSize,
    /// How many words of user data there are.
    pub user_sgprs: u8,
    /// The register of the first of them.
    pub first_user_sgpr: u8,
    pub target: Target,
}

impl ProgramSetup {
    pub const MAX_USER_SGPRS: u8 = 32;

    /// A vertex program is taken to be NGG, whose user data starts at s8. In a legacy one it starts at s0.
    pub const fn new(stage: Stage, wave: WaveSize, user_sgprs: u8, target: Target) -> Self {
        let first_user_sgpr = if matches!(stage, Stage::Pixel | Stage::Compute) { 0 } else { 8 };
        Self { stage, wave, user_sgprs, first_user_sgpr, target }
    }

    /// Which word of user data the register starts with.
    pub fn user_word(&self, register: Sgpr) -> Option<u8> {
        register.0.checked_sub(self.first_user_sgpr).filter(|&word| word < self.user_sgprs && register.is_general())
    }
}

/// What the user can change about buffer slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SlotOptions {
    pub slot_limit: u32,
    /// Whether computed accesses may share a slot.
    pub sharing: bool,
}

impl Default for SlotOptions {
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
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        parse_hash(&text).map(Self)
    }
}

/// Reads a 64-bit hash as sessions store it and people paste it.
pub fn parse_hash(text: &str) -> Result<u64, String> {
    let digits = text.trim().trim_start_matches("0x");
    let hash = u64::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 16);
    hash.ok_or_else(|| format!("{text:?} is not a hash of 16 hexadecimal digits"))
}

#[derive(Debug)]
pub struct Program {
    pub setup: ProgramSetup,
    pub settings: SlotOptions,
    /// From the entry to the end of the last instruction that can run, with the routines that `layout` places.
    pub code: Vec<u32>,
    pub layout: CodeLayout,
    /// Of the first `own_words` of the code, which is what relative branches alone reach. Sessions store it.
    pub hash: ProgramHash,
    own_words: usize,
    /// Of all the code and its jumps, wherever the routines lie. It equals `hash` if there is no jump and no edit.
    pub content: ProgramHash,
    /// Tells apart programs of one content whose routines lie at other addresses.
    pub placement: u64,
    /// By rising offset, with no gaps.
    pub instructions: Vec<Instruction>,
    /// By rising offset. The first is the entry; there is none only if there is no code.
    pub blocks: Vec<Block>,
    pub slots: Slots,
    /// By rising offset.
    pub refusals: Vec<Refusal>,
}

impl Program {
    fn of(
        words: &[u32],
        extent: ProgramExtent,
        layout: CodeLayout,
        own_words: usize,
        setup: ProgramSetup,
        settings: SlotOptions,
    ) -> Self {
        let code = words[..extent.words()].to_vec();
        let hash = ProgramHash::of(&code[..own_words]);
        let whole = if code.len() == own_words { hash } else { ProgramHash::of(&code) };
        let mut program = Self {
            setup,
            settings,
            hash,
            own_words,
            content: if layout.jumps.is_empty() { whole } else { ProgramHash(hash_of(&(whole, &layout.jumps))) },
            placement: hash_of(&(layout.entry, &layout.routines)),
            code,
            blocks: blocks::split(&extent, &layout),
            layout,
            instructions: extent.instructions,
            slots: Slots::default(),
            refusals: Vec::new(),
        };
        program.slots = Slots::assign(&program, &Trace::of(&program));
        program.refusals = refusals::all(&program, &extent.faults);
        program
    }

    /// The hash by which notes and edits know the program together with the routines that a draw gave it.
    pub fn linked_hash(&self) -> ProgramHash {
        if self.layout.entry.is_some() { self.content } else { self.hash }
    }

    /// The hash by which they know an instruction. One prolog may lead to many programs, which share no notes.
    pub fn hash_at(&self, offset: CodeOffset) -> ProgramHash {
        if (offset.0 as usize) < 4 * self.own_words { self.hash } else { self.linked_hash() }
    }

    /// The code at the entry and then each routine, with their offsets.
    pub fn pieces(&self) -> impl Iterator<Item = (CodeOffset, &[u32])> {
        let starts = || self.layout.routines.iter().map(|routine| routine.offset.0 as usize / 4);
        let ranges = [0].into_iter().chain(starts()).zip(starts().chain([self.code.len()]));
        ranges.map(|(start, end)| (CodeOffset(4 * start as u32), &self.code[start..end]))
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

    /// The program with those instructions turned into no-ops. It keeps its hash, by which notes and edits know it.
    pub fn with_no_ops(&self, offsets: impl IntoIterator<Item = CodeOffset>) -> Self {
        self.edited(offsets, self.settings)
    }

    /// The program with no slot limit and its unsupported instructions as no-ops, if nothing else is wrong with it.
    pub fn without_problems(&self) -> Option<Self> {
        let unsupported = self.refusals.iter().filter(|refusal| refusal.kind == RefusalKind::UnsupportedInstruction);
        let unlimited = SlotOptions { slot_limit: u32::MAX, ..self.settings };
        let rest = self.edited(unsupported.filter_map(|refusal| refusal.offset), unlimited);
        rest.refusals.is_empty().then_some(rest)
    }

    fn edited(&self, no_ops: impl IntoIterator<Item = CodeOffset>, settings: SlotOptions) -> Self {
        const S_NOP: u32 = 0xbf80_0000;
        let (mut code, mut layout) = (self.code.clone(), self.layout.clone());
        for instruction in no_ops.into_iter().filter_map(|offset| self.instruction_at(offset)) {
            code[word_range(instruction)].fill(S_NOP);
            layout.jumps.remove(&instruction.offset);
        }
        // The layout stays, so that offsets keep their meaning, but a target may now come out otherwise.
        for (&offset, jump) in &mut layout.jumps {
            jump.is_checked = self.instruction_at(offset).is_some_and(|jump| jump.branch_target().is_none());
        }
        let extent = extent::follow_whole(&code, &layout, self.setup);
        Self { hash: self.hash, ..Self::of(&code, extent, layout, self.own_words, self.setup, settings) }
    }
}

fn hash_of(value: &impl Hash) -> u64 {
    let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn word_range(instruction: &Instruction) -> Range<usize> {
    instruction.offset.0 as usize / 4..instruction.end().0 as usize / 4
}
