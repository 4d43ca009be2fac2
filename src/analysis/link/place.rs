//! Lays the code that was reached out as one program.
//!
//! Code that lies just behind the entry keeps its true offset, so that a listing agrees with a disassembly. The rest,
//! and each further copy of a routine, follows it.

use std::collections::BTreeMap;

use super::Guest;
use super::explore::{CodePoint, Explorer, FrameId, RunExit};
use super::targets::Resolution;
use crate::analysis::MAX_WORDS;
use crate::analysis::layout::{CodeLayout, Failure, Jump, Routine};
use crate::capture::Address;
use crate::refusal::CodeOffset;

/// In a capture, code with more bytes than this before it is taken to be an allocation of its own.
const MAX_GAP: u64 = 64;

/// Code of one frame that must stay together, because control falls through it or branches within it.
#[derive(Clone, Copy)]
struct Fragment {
    start: CodePoint,
    end: Address,
}

/// The code and its layout; None if it is too long. The first `own_words` stay as they are at the entry.
pub fn place(explorer: &mut Explorer, own_words: usize) -> Option<(Vec<u32>, CodeLayout)> {
    let (mut pieces, guest) = (pieces(explorer), &mut *explorer.guest);
    let (entry, own_end) = (guest.entry, guest.entry + 4 * own_words as u64);
    pieces.sort_by_key(|piece| (piece.start.address, piece.start.frame));
    let (mut offsets, mut apart, mut end) = (BTreeMap::new(), Vec::new(), entry);
    for piece in pieces {
        let start = piece.start.address;
        if start >= end && (guest.is_dump || start <= end.max(own_end) + MAX_GAP) {
            offsets.insert(piece.start, CodeOffset(u32::try_from(start.get() - entry.get()).ok()?));
            end = piece.end;
        } else {
            apart.push(piece);
        }
    }
    let mut code = Vec::new();
    append(&mut code, guest, entry, end.max(own_end))?;
    apart.sort_by_key(|piece| piece.start);
    for piece in apart {
        offsets.insert(piece.start, CodeOffset(4 * code.len() as u32));
        append(&mut code, guest, piece.start.address, piece.end)?;
    }

    let offset_of = |point: CodePoint| {
        let (start, offset) = offsets.range(..=point).next_back()?;
        Some(CodeOffset(offset.0 + point.address.get().checked_sub(start.address.get())? as u32))
    };
    let routine = |(start, &offset): (&CodePoint, &CodeOffset)| Routine {
        offset,
        distance: start.address.get().wrapping_sub(entry.get()),
        call: explorer.frames[start.frame.0].and_then(|call| offset_of(call.from)),
    };
    let mut routines: Vec<_> = offsets.iter().map(routine).filter(|routine| routine.offset.0 != 0).collect();
    routines.sort_by_key(|routine| routine.offset);
    let mut jumps: BTreeMap<_, Jump> = BTreeMap::new();
    for exit in explorer.jumps.values() {
        // Two runs may end at one jump, if the second starts inside the first.
        let (jump, failure) = (jumps.entry(offset_of(exit.from)?).or_default(), failure(exit, guest.is_dump));
        let listed_after = exit.listed_after.iter().filter(|_| failure.is_some());
        jump.targets.extend(exit.targets.iter().chain(listed_after).filter_map(|&point| offset_of(point)));
        jump.targets.sort_unstable();
        jump.targets.dedup();
        jump.is_checked |=
            jump.targets.len() > 1 || !matches!(exit.query.resolution, Resolution::Certain(_) | Resolution::Skipped);
        jump.failure = jump.failure.or(failure);
    }
    Some((code, CodeLayout { entry: guest.address(), routines, jumps }))
}

fn pieces(explorer: &Explorer) -> Vec<Fragment> {
    let entry = explorer.guest.entry;
    // Nothing may come before the entry in its piece, since the entry has offset 0.
    let is_before = |point: CodePoint| point.frame == FrameId::PROGRAM && point.address < entry;
    let mut pieces = Vec::new();
    for run in explorer.runs.iter().filter(|run| run.end > run.start.address) {
        let branch =
            run.branch.filter(|&address| is_before(CodePoint { address, ..run.start }) == is_before(run.start));
        let (start, target) = (run.start.address, branch.unwrap_or(run.start.address));
        pieces.push(Fragment {
            start: CodePoint { address: start.min(target), ..run.start },
            end: run.end.max(target + 4),
        });
    }
    pieces.sort_by_key(|piece| piece.start);
    pieces.dedup_by(|next, kept| {
        let touches = next.start.frame == kept.start.frame
            && next.start.address <= kept.end
            && is_before(next.start) == is_before(kept.start);
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    pieces
}

fn append(code: &mut Vec<u32>, guest: &mut Guest, start: Address, end: Address) -> Option<()> {
    let words = end.get().checked_sub(start.get())? / 4;
    (code.len() as u64 + words <= MAX_WORDS as u64).then(|| {
        // Only words that never run can be missing here.
        code.extend((0..words).map(|word| guest.word(start + 4 * word).unwrap_or(0)));
    })
}

fn failure(exit: &RunExit, is_dump: bool) -> Option<Failure> {
    match exit.query.resolution {
        _ if exit.recurses => Some(Failure::Recursion),
        Resolution::Certain(address) if !address.get().is_multiple_of(4) => {
            Some(if is_dump { Failure::NotFound } else { Failure::Misaligned(address) })
        }
        Resolution::NotCaptured(address) => {
            Some(if is_dump { Failure::NotFound } else { Failure::NotCaptured(address) })
        }
        Resolution::Unknown if exit.targets.is_empty() => Some(Failure::NotFound),
        _ => None,
    }
}
