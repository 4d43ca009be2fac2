//! Finds the programs in words that hold several, and accounts for the words that none of them reaches.

use super::MAX_PROGRAMS;
use super::words::S_ENDPGM;
use crate::analysis::{Program, ProgramSetup, SlotOptions};
use crate::isa::{Opcode, Target, WaveSize};
use crate::refusal::{RefusalKind, Stage};
use crate::shader::Dump;

/// The hardware takes a program's address in units of 256 bytes.
const ENTRY_WORDS: usize = 64;
/// Zero, s_nop 0 and s_code_end.
const PADDING: [u32; 3] = [0, 0xbf80_0000, 0xbf9f_0000];
/// The search ends once this many words have been decoded that turned out to be no program.
const MAX_WASTED_WORDS: usize = 1 << 20;

struct Reach {
    /// Up to the last word that can run.
    words: usize,
    /// It decodes, and every path ends within the words.
    is_whole: bool,
    /// It has a jump that may lead anywhere.
    jumps_away: bool,
    reads_pc: bool,
}

fn reach(words: &[u32], target: Target) -> Reach {
    // Wave32 accepts every mask register.
    let setup = ProgramSetup::new(Stage::Compute, WaveSize::Wave32, 0, target);
    let program = Program::analyse(words, setup, SlotOptions::default());
    let ends = program.pieces().map(|(offset, code)| (program.layout.distance(offset) / 4) as usize + code.len());
    let is_broken = |kind| matches!(kind, RefusalKind::InvalidInstruction | RefusalKind::BadBranch);
    Reach {
        words: ends.filter(|&end| end <= words.len()).max().unwrap_or(0).max(1),
        is_whole: !program.refusals.iter().any(|refusal| is_broken(refusal.kind)),
        jumps_away: program.reachable().any(|instruction| program.layout.is_lost(instruction)),
        reads_pc: program.reachable().any(|instruction| instruction.opcode == Opcode::SGetpcB64),
    }
}

/// Each target has opcodes that the other lacks.
fn reach_on_either(words: &[u32]) -> Reach {
    Some(reach(words, Target::Gfx1030)).filter(|it| it.is_whole).unwrap_or_else(|| reach(words, Target::Gfx1013))
}

/// The program at the start of an image of memory, and then each that lies where the hardware could start one.
pub fn at_aligned_entries(mut first: Dump) -> Vec<Dump> {
    let words = &first.words;
    let next_word = |from: usize| (from..words.len()).find(|&at| !PADDING.contains(&words[at]));
    // Most files hold one program, which need not be analysed twice.
    if words.iter().position(|&word| word == S_ENDPGM).and_then(|end| next_word(end + 1)).is_none() {
        return vec![first];
    }
    let Reach { words: mut end, is_whole, jumps_away, .. } = reach_on_either(words);
    let last_end = words.iter().rposition(|&word| word == S_ENDPGM).unwrap_or(0);
    // What follows may be the first program's own, or the file is meant as that program and its dump ran on.
    let searches = is_whole && !jumps_away && !first.is_named_as_one_program() && first.header.is_none();
    let (mut entries, mut unread, mut wasted) = (Vec::new(), Vec::new(), 0);
    while let Some(at) = next_word(end) {
        let may_be_entry = searches && at % ENTRY_WORDS == 0 && at <= last_end;
        let has_room = entries.len() + 1 < MAX_PROGRAMS && wasted < MAX_WASTED_WORDS;
        match (may_be_entry && has_room).then(|| reach_on_either(&words[at..])) {
            Some(found) if found.is_whole => {
                entries.push(at);
                end = at + found.words;
            }
            other => {
                wasted += other.map_or(0, |found| found.words);
                end = (at + 1).next_multiple_of(ENTRY_WORDS).min(words.len());
                let last = words[at..end].iter().rposition(|word| !PADDING.contains(word)).unwrap_or(0);
                unread.push(at..at + last + 1);
            }
        }
    }
    let ends = entries.iter().skip(1).copied().chain([words.len()]);
    let later = entries.iter().zip(ends).map(|(&at, end)| Dump {
        symbol: Some(format!("{:#x}", 4 * at)),
        is_within_first: true,
        ..Dump::new(&first.path, words[at..end].to_vec())
    });
    let later: Vec<_> = later.collect();
    if let Some(start) = unread.first().map(|range| 4 * range.start) {
        let bytes: usize = unread.iter().map(|range| 4 * range.len()).sum();
        first.remarks.push(format!("{bytes} bytes of the file, from {start:#x} on, were not read as code"));
    }
    [first].into_iter().chain(later).collect()
}

/// Cuts `words` at those of the `labels` that lie past the end of the program before. They are by rising word index.
pub fn at_labels<'a, T>(words: &'a [u32], labels: &'a [(usize, T)]) -> Vec<(&'a T, &'a [u32])> {
    let from = |end: usize| &labels[labels.partition_point(|&(at, _)| at < end)..];
    let (mut programs, mut rest) = (Vec::new(), labels);
    while let Some(((start, name), later)) = rest.split_first() {
        let found = (!later.is_empty()).then(|| reach_on_either(&words[*start..]));
        rest = found.as_ref().map_or(later, |found| from(start + found.words));
        // A program that takes its own address keeps the tables that follow it.
        while let Some(&(at, _)) = rest.first().filter(|_| found.as_ref().is_some_and(|found| found.reads_pc)) {
            match reach_on_either(&words[at..]) {
                Reach { is_whole: true, .. } => break,
                data => rest = from(at + data.words),
            }
        }
        programs.push((name, &words[*start..rest.first().map_or(words.len(), |&(at, _)| at)]));
    }
    programs
}
