//! Finds where a program ends by following its control flow: the first `s_endpgm` need not be the last.
//!
//! Code that nothing reaches is kept only where it lies between code that something does.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{CodeLayout, ProgramSetup, word_range};
use crate::isa::{DecodeProblem, Instruction, Opcode, decode, decode_or_unknown};
use crate::refusal::CodeOffset;

/// The longest program, in words.
pub const MAX_WORDS: usize = 1 << 19;
/// The most branches in a program, which bounds the tracer's memory.
pub(super) const MAX_BRANCHES: usize = 1 << 15;
/// After this many words that do not decode, the rest is not treated as code.
pub(super) const MAX_UNKNOWN: usize = 64;

/// The longest instruction, in words.
pub(super) const MAX_INSTRUCTION_WORDS: usize = 5;

pub(super) struct ProgramExtent {
    pub instructions: Vec<Instruction>,
    /// One for each instruction.
    pub reachable: Vec<bool>,
    pub faults: Vec<(CodeOffset, CodeFault)>,
}

/// Something wrong with the instruction at an offset.
#[derive(Clone, Copy)]
pub(super) enum CodeFault {
    Undecodable(DecodeProblem),
    BranchOutside,
    BranchInside(i64),
    /// The code stops after this instruction, which does not end the program.
    RunsOff,
    TooLong,
    TooManyBranches,
    NotCode,
}

impl ProgramExtent {
    pub fn words(&self) -> usize {
        self.instructions.last().map_or(0, |last| word_range(last).end)
    }

    /// The position of the instruction that starts at that byte offset.
    pub fn starting_at(&self, offset: i64) -> Option<usize> {
        self.instructions.binary_search_by_key(&offset, |instruction| instruction.offset.0.into()).ok()
    }
}

/// As [`follow`], with the words after the last instruction that can run kept as unreachable code.
pub(super) fn follow_whole(words: &[u32], layout: &CodeLayout, setup: ProgramSetup) -> ProgramExtent {
    let mut extent = follow(words, layout, setup);
    fill_gap(&mut extent, words, words.len(), setup);
    extent
}

pub(super) fn follow(words: &[u32], layout: &CodeLayout, setup: ProgramSetup) -> ProgramExtent {
    let mut walk = ExtentSearch { words, layout, setup, covered: Vec::new(), found: Vec::new(), faults: Vec::new() };
    walk.run();
    walk.found.sort_unstable_by_key(|instruction| instruction.offset);
    let mut extent = ProgramExtent { instructions: Vec::new(), reachable: Vec::new(), faults: walk.faults };
    let mut straddled = Vec::new();
    if walk.covered.iter().all(|&covered| covered) {
        extent.reachable = vec![true; walk.found.len()];
        extent.instructions = walk.found;
    } else {
        for instruction in walk.found {
            straddled.extend(fill_gap(&mut extent, words, word_range(&instruction).start, setup));
            extent.instructions.push(instruction);
            extent.reachable.push(true);
        }
    }
    check_branches(&mut extent, layout, words.len(), &straddled);
    extent
}

struct ExtentSearch<'a> {
    words: &'a [u32],
    layout: &'a CodeLayout,
    setup: ProgramSetup,
    /// Which words belong to an instruction found so far.
    covered: Vec<bool>,
    found: Vec<Instruction>,
    faults: Vec<(CodeOffset, CodeFault)>,
}

impl ExtentSearch<'_> {
    /// The lowest start goes first, so that straight-line code claims its words before a branch into them is seen.
    fn run(&mut self) {
        let mut starts = BinaryHeap::from([Reverse(0)]);
        let (mut branches, mut unknown) = (0, 0);
        if self.words.is_empty() {
            return self.faults.push((CodeOffset(0), CodeFault::RunsOff));
        }
        while let Some(Reverse(mut at)) = starts.pop() {
            while !self.is_covered(at) {
                let instruction = self.claim(at);
                let (offset, goes_on) = (instruction.offset, self.layout.falls_through(&instruction));
                at = word_range(&instruction).end;
                for target in self.layout.targets(&instruction) {
                    branches += 1;
                    starts.extend(usize::try_from(target / 4).ok().filter(|&to| to < self.words.len()).map(Reverse));
                }
                unknown += usize::from(instruction.opcode == Opcode::Unknown);
                self.found.push(instruction);
                let limits = [
                    (at > MAX_WORDS, CodeFault::TooLong),
                    (branches > MAX_BRANCHES, CodeFault::TooManyBranches),
                    (unknown >= MAX_UNKNOWN, CodeFault::NotCode),
                ];
                if let Some(&(_, fault)) = limits.iter().find(|(passed, _)| *passed) {
                    return self.faults.push((offset, fault));
                }
                let is_last = at == self.words.len() || !self.layout.is_contiguous(offset, CodeOffset(4 * at as u32));
                if goes_on && is_last {
                    self.faults.push((offset, CodeFault::RunsOff));
                }
                if !goes_on || is_last {
                    break;
                }
            }
        }
    }

    fn is_covered(&self, word: usize) -> bool {
        self.covered.get(word).is_some_and(|&covered| covered)
    }

    /// Decodes at a word that no instruction covers yet, without running into one that is covered.
    fn claim(&mut self, at: usize) -> Instruction {
        let end = self.words.len().min(at + MAX_INSTRUCTION_WORDS);
        let words = &self.words[at..(at..end).find(|&word| self.is_covered(word)).unwrap_or(end)];
        let (offset, ProgramSetup { wave, target, .. }) = (CodeOffset(4 * at as u32), self.setup);
        let instruction = decode(words, offset, wave, target).unwrap_or_else(|error| {
            self.faults.push((offset, CodeFault::Undecodable(error.problem)));
            decode_or_unknown(words, offset, wave, target)
        });
        let range = word_range(&instruction);
        self.covered.resize(self.covered.len().max(range.end), false);
        self.covered[range].fill(true);
        instruction
    }
}

/// Decodes unreachable code up to word `end`. If it is sound code whose last instruction runs on over `end`, whatever
/// branches there lands inside that instruction; the answer is then the offset of `end`.
fn fill_gap(extent: &mut ProgramExtent, words: &[u32], end: usize, setup: ProgramSetup) -> Option<i64> {
    let (mut sound, mut straddles) = (true, false);
    while extent.words() < end {
        let at = extent.words();
        let offset = CodeOffset(4 * at as u32);
        let instruction = decode_or_unknown(&words[at..end], offset, setup.wave, setup.target);
        if instruction.opcode == Opcode::Unknown {
            straddles = sound && decode(&words[at..], offset, setup.wave, setup.target).is_ok();
            sound = false;
        }
        extent.instructions.push(instruction);
        extent.reachable.push(false);
    }
    straddles.then_some(4 * end as i64)
}

fn check_branches(extent: &mut ProgramExtent, layout: &CodeLayout, available_words: usize, straddled: &[i64]) {
    let mut faults = Vec::new();
    let reachable = extent.instructions.iter().zip(&extent.reachable).filter(|(_, reachable)| **reachable);
    for (instruction, target) in reachable.flat_map(|(it, _)| layout.targets(it).into_iter().map(move |to| (it, to))) {
        let is_jump = layout.jumps.contains_key(&instruction.offset);
        if !(0..4 * available_words as i64).contains(&target)
            || !is_jump && !layout.is_contiguous(instruction.offset, CodeOffset(target as u32))
        {
            faults.push((instruction.offset, CodeFault::BranchOutside));
        } else if !is_jump && straddled.binary_search(&target).is_ok()
            || target < 4 * extent.words() as i64 && extent.starting_at(target).is_none()
        {
            faults.push((instruction.offset, CodeFault::BranchInside(target)));
        }
    }
    extent.faults.append(&mut faults);
}
