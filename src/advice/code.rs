//! Searches every path after a fetch for the instructions that wait for it or use its result.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use crate::analysis::Program;
use crate::isa::{Encoding, Fields, Instruction, Opcode, Sgpr, WaveRegister};

/// How far a search follows the code.
const MAX_VISITS: usize = 1 << 14;

enum PathResult {
    Found,
    /// This path holds nothing more of interest.
    Abandon,
    /// Go on, with this state.
    Continue(u32),
}

/// The fewest instructions between the one at `start` and one that `judge` finds. It carries a state along each path.
fn search(program: &Program, start: usize, judge: impl Fn(&Instruction, u32) -> PathResult) -> Option<u32> {
    let (mut queue, mut visited) = (VecDeque::from([(start, 0, 0)]), FxHashSet::default());
    while let Some((index, state, distance)) = queue.pop_front() {
        let block = program.block(program.block_of(index));
        let within = (index + 1 < block.instructions.end).then_some(index + 1);
        let successors = block.terminator.successors().filter(|_| within.is_none());
        for next in within.into_iter().chain(successors.map(|id| program.block(id).instructions.start)) {
            let instruction = &program.instructions[next];
            match judge(instruction, state) {
                PathResult::Found => return Some(distance),
                // A search that is cut short counts as a find, because `None` claims that there is no such instruction.
                _ if visited.len() >= MAX_VISITS => return Some(distance),
                PathResult::Continue(state) if visited.insert((next, state)) => {
                    queue.push_back((next, state, distance + 1))
                }
                _ => {}
            }
        }
    }
    None
}

/// Whether it reads guest memory through the vector path, and so counts towards `vmcnt`.
pub(super) fn is_vector_read(instruction: &Instruction) -> bool {
    use Encoding::*;
    matches!(instruction.encoding, Mubuf | Mtbuf | Mimg | Flat | Global | Scratch)
        && !instruction.destinations.is_empty()
}

/// How many reads an `s_waitcnt` leaves outstanding. All ones means that it does not wait for them.
fn outstanding_reads(instruction: &Instruction) -> Option<u32> {
    match (instruction.opcode, &instruction.fields) {
        (Opcode::SWaitcnt, &Fields::Immediate(bits)) => {
            Some(u32::from(bits >> 14 << 4 | bits & 15)).filter(|&count| count < 63)
        }
        _ => None,
    }
}

/// The instructions between a fetch and the first that waits for it or reads its result. Reads return in order, so
/// a wait covers it once no more than the later reads may be outstanding.
pub(super) fn independent_instructions(program: &Program, fetch: usize) -> Option<u32> {
    let results = program.instructions[fetch].writes();
    search(program, fetch, |instruction, later_reads| {
        let waits = outstanding_reads(instruction).is_some_and(|outstanding| outstanding <= later_reads);
        if waits || results.iter().any(|register| instruction.reads().contains(register)) {
            return PathResult::Found;
        }
        PathResult::Continue((later_reads + u32::from(is_vector_read(instruction))).min(63))
    })
}

/// How many of a fetch's result registers no path reads before it writes them.
pub(super) fn unused_results(program: &Program, fetch: usize) -> usize {
    let is_unused = |&register: &WaveRegister| {
        // After exec changes, a write may leave other lanes' values to be read later.
        let judge = |instruction: &Instruction, exec_changed: u32| match instruction.writes() {
            _ if instruction.reads().contains(register) => PathResult::Found,
            writes if writes.contains(register) && exec_changed == 0 => PathResult::Abandon,
            writes => {
                PathResult::Continue(exec_changed | u32::from(writes.contains(WaveRegister::Scalar(Sgpr::EXEC_LO))))
            }
        };
        search(program, fetch, judge).is_none()
    };
    program.instructions[fetch].writes().iter().filter(is_unused).count()
}

/// Whether some path from a fetch reads its result and then meets a barrier.
pub(super) fn is_needed_before_barrier(program: &Program, fetch: usize) -> bool {
    let results = program.instructions[fetch].writes();
    let judge = |instruction: &Instruction, used: u32| match instruction.opcode {
        Opcode::SBarrier if used == 1 => PathResult::Found,
        _ => PathResult::Continue(
            used | u32::from(results.iter().any(|register| instruction.reads().contains(register))),
        ),
    };
    program.reachable().any(|instruction| instruction.opcode == Opcode::SBarrier)
        && search(program, fetch, judge).is_some()
}
