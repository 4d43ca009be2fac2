//! Follows a program's calls and jumps, for one draw or for a dump, and gives it its [`CodeLayout`].
//!
//! `explore` walks the code with the scalar registers as `symbols`, `targets` works a jump's symbols out from user data
//! and memory, and `place` lays out what was reached.

mod explore;
mod place;
mod symbols;
mod targets;

use self::explore::{Explorer, TargetQuery};
use self::symbols::Symbols;
use super::layout::{CodeLayout, Failure, Jump, is_jump};
use super::{Program, ProgramSetup, SlotOptions, extent};
use crate::capture::{Address, Span};
use crate::isa::{Instruction, Opcode, Sgpr, decode_or_unknown};
use crate::refusal::CodeOffset;

/// Where a dump is taken to lie. No constant in a program is likely to point there.
const DUMP_ADDRESS: Address = Address::new(0x5eed_0000_0000);

/// What the targets of jumps may depend on.
pub struct Guest<'a> {
    entry: Address,
    is_dump: bool,
    scalar: &'a dyn Fn(Sgpr) -> Option<u32>,
    memory: &'a mut dyn FnMut(Address, &mut [u32]) -> bool,
    /// The memory that has been read to find targets.
    pub reads: Vec<Span>,
}

impl<'a> Guest<'a> {
    /// `scalar` gives the registers that every wave starts with, and `memory` says whether it could fill the words.
    pub fn new(
        entry: Address,
        scalar: &'a dyn Fn(Sgpr) -> Option<u32>,
        memory: &'a mut dyn FnMut(Address, &mut [u32]) -> bool,
    ) -> Self {
        Self { entry, is_dump: false, scalar, memory, reads: Vec::new() }
    }

    /// Where the program lies, unless it is a dump.
    fn address(&self) -> Option<Address> {
        (!self.is_dump).then_some(self.entry)
    }

    fn read(&mut self, address: Address, words: &mut [u32]) -> bool {
        let (span, is_read) = (Span::new(address, 4 * words.len() as u64), (self.memory)(address, words));
        match self.reads.last_mut() {
            _ if !is_read => {}
            Some(last) if (last.start.get()..=last.end()).contains(&address.get()) => {
                last.bytes = last.bytes.max(span.end() - last.start.get());
            }
            _ => self.reads.push(span),
        }
        is_read
    }

    fn word(&mut self, address: Address) -> Option<u32> {
        let mut word = [0];
        self.read(address, &mut word).then_some(word[0])
    }

    /// The instruction there, with an offset of 0.
    fn instruction(&mut self, address: Address, setup: ProgramSetup) -> Option<Instruction> {
        let mut words = [0; extent::MAX_INSTRUCTION_WORDS];
        let count = (1..=words.len()).rfind(|&count| self.read(address, &mut words[..count]))?;
        Some(decode_or_unknown(&words[..count], CodeOffset(0), setup.wave, setup.target))
    }

    /// Returns whether valid instructions start at the address, and not data or padding.
    fn is_code(&mut self, mut address: Address, setup: ProgramSetup) -> bool {
        const ENOUGH: usize = 16;
        for _ in 0..ENOUGH {
            let Some(instruction) = self.instruction(address, setup) else { return false };
            if matches!(instruction.opcode, Opcode::Unknown | Opcode::VIllegal | Opcode::SCodeEnd) {
                return false;
            }
            if is_jump(&instruction) || !CodeLayout::default().falls_through(&instruction) {
                break;
            }
            address = address + instruction.length.into();
        }
        address.get().is_multiple_of(4)
    }
}

/// The jump targets that a program's layout assumes, in a form that is quick to check against another draw.
#[derive(Default)]
pub struct LinkAssumptions {
    symbols: Symbols,
    questions: Vec<TargetQuery>,
}

impl LinkAssumptions {
    /// Whether `program` is the one that `guest` would run: the same targets, and the same words at each.
    pub fn hold(&self, program: &Program, guest: &mut Guest, scratch: &mut Vec<u32>) -> bool {
        let is_same = |query: &TargetQuery| query.resolve(&self.symbols, guest, program.setup) == query.resolution;
        self.questions.iter().all(is_same) && program.lies_at(guest.entry, &mut guest.memory, scratch)
    }
}

impl Program {
    /// Whether `read` finds its words, and those of its routines, from `entry` on.
    pub fn lies_at(
        &self,
        entry: Address,
        mut read: impl FnMut(Address, &mut [u32]) -> bool,
        scratch: &mut Vec<u32>,
    ) -> bool {
        self.pieces().all(|(offset, words)| {
            scratch.resize(words.len(), 0);
            read(entry + self.layout.distance(offset), scratch) && scratch == words
        })
    }

    /// Analyses the program that starts at `words[0]`, with no draw. The slice may run on past its end.
    pub fn analyse(words: &[u32], setup: ProgramSetup, settings: SlotOptions) -> Self {
        let mut memory = |address: Address, into: &mut [u32]| {
            let first = address.get().checked_sub(DUMP_ADDRESS.get()).map(|bytes| bytes as usize / 4);
            first
                .and_then(|first| words.get(first..first + into.len()))
                .map(|from| into.copy_from_slice(from))
                .is_some()
        };
        let mut guest = Guest { is_dump: true, ..Guest::new(DUMP_ADDRESS, &|_| None, &mut memory) };
        Self::link(words, &mut guest, setup, settings).0
    }

    /// Analyses the program at the guest's entry, whose first words are `words`.
    pub fn link(
        words: &[u32],
        guest: &mut Guest,
        setup: ProgramSetup,
        settings: SlotOptions,
    ) -> (Self, LinkAssumptions) {
        let own = extent::follow(words, &CodeLayout::default(), setup);
        let (own_words, instructions) = (own.words(), own.instructions.iter().zip(&own.reachable));
        let jumps: Vec<_> = instructions.filter(|&(it, &runs)| runs && is_jump(it)).map(|(it, _)| it.offset).collect();
        if jumps.is_empty() {
            return (
                Self::of(words, own, CodeLayout::default(), own_words, setup, settings),
                LinkAssumptions::default(),
            );
        }
        let mut explorer = Explorer::new(guest, setup);
        let placed = explorer.explore().and_then(|()| place::place(&mut explorer, own_words));
        let (code, layout) = placed.unwrap_or_else(|| {
            let jump = Jump { failure: Some(Failure::TooLarge), ..Jump::default() };
            let jumps = jumps.into_iter().map(|offset| (offset, jump.clone())).collect();
            (words[..own_words].to_vec(), CodeLayout { entry: explorer.guest.address(), jumps, routines: Vec::new() })
        });
        let questions = explorer.jumps.into_values().map(|jump| jump.query).collect();
        let extent = extent::follow_whole(&code, &layout, setup);
        (
            Self::of(&code, extent, layout, own_words, setup, settings),
            LinkAssumptions { symbols: explorer.symbols, questions },
        )
    }
}
