//! The evidence for a note on a program or a part of one.

use super::ReportBlock;
use crate::analysis::{Program, ProgramHash};
use crate::refusal::{CodeOffset, Refusal};
use crate::replay::Journal;
use crate::session::Subject;

const MAX_LISTING_LENGTH: usize = 120;
/// Instructions shown on each side of those that a note is about.
const CONTEXT: usize = 4;

pub(super) fn refusal(refusal: &Refusal) -> ReportBlock {
    ReportBlock::Warning(format!("Refused ({}): {}. {}", refusal.kind, refusal.message, refusal.next_step))
}

/// `found` has all of the program's refusals, if it has been assessed. Otherwise the analysis's are shown.
pub(super) fn code(subject: Subject, hash: ProgramHash, journal: &Journal, found: &[Refusal]) -> Vec<ReportBlock> {
    let Some(record) = journal.program_with_hash(hash).and_then(|id| journal.program(id)) else {
        return Vec::new();
    };
    let program = &*record.program;
    let origin = match &record.dump {
        Some(name) => format!("from {name}"),
        None => format!("first run by event {}", record.first_event),
    };
    let mut facts = vec![
        ("Program", format!("{} {hash}, {origin}", record.stage)),
        ("Size", format!("{} instructions, {} buffer slots", program.instructions.len(), program.slots.all.len())),
    ];
    let marked: Vec<CodeOffset> = match subject {
        Subject::Instruction { offset, .. } => vec![offset],
        Subject::Block { start, .. } => {
            let block = program.block_at(start).map_or(&[][..], |block| program.instructions_of(block));
            block.iter().map(|instruction| instruction.offset).collect()
        }
        Subject::Slot { access, .. } => {
            let slot = program.slot_of(access).map(|slot| &program.slots.all[slot.index()]);
            facts.extend(slot.map(|slot| ("Slot", slot.description.clone())));
            slot.map(|slot| slot.accesses.clone()).unwrap_or_default()
        }
        _ => Vec::new(),
    };
    let is_whole = matches!(subject, Subject::Program(_));
    let refusals = if found.is_empty() { &program.refusals[..] } else { found };
    let refusals = refusals.iter().filter(|it| is_whole || it.offset.is_some_and(|at| marked.contains(&at)));
    let refusals = refusals.take(MAX_LISTING_LENGTH).map(refusal);
    [ReportBlock::Facts(facts)].into_iter().chain(refusals).chain([listing(program, &marked)]).collect()
}

/// The instructions at `marked` with their neighbours, or else the program from its start.
fn listing(program: &Program, marked: &[CodeOffset]) -> ReportBlock {
    let marked: Vec<usize> =
        marked.iter().filter_map(|&offset| program.index_at(offset)).take(MAX_LISTING_LENGTH).collect();
    let is_shown = |index: &usize| marked.is_empty() || marked.iter().any(|other| other.abs_diff(*index) <= CONTEXT);
    let (mut lines, mut next) = (Vec::new(), 0);
    let gap = |count: usize| (count > 0).then(|| (false, format!("        ; {count} more")));
    for index in (0..program.instructions.len()).filter(is_shown).take(MAX_LISTING_LENGTH) {
        let instruction = &program.instructions[index];
        lines.extend(gap(index - next));
        lines.push((marked.contains(&index), format!("{}  {instruction}", instruction.offset)));
        next = index + 1;
    }
    lines.extend(gap(program.instructions.len() - next));
    ReportBlock::Listing(lines)
}
