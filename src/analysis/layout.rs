//! Where the parts of a program with calls or jumps come from, and where each jump leads.
//!
//! Such a program is laid out as one piece of code, with a copy of a routine for each call. Every later pass therefore
//! sees a plain control-flow graph, and a [`CodeOffset`] names one instruction under one chain of calls.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use crate::capture::Address;
use crate::isa::{Instruction, Opcode, Traits};
use crate::refusal::CodeOffset;

/// It is empty for a program with no call and no jump.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CodeLayout {
    /// The address of the first instruction. A dump has none.
    pub entry: Option<Address>,
    /// By rising offset. The code before the first lies at the entry.
    pub routines: Vec<Routine>,
    pub jumps: BTreeMap<CodeOffset, Jump>,
}

/// Code that only a call or a jump leads to. It ends where the next routine starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Routine {
    pub offset: CodeOffset,
    /// The bytes from the program's entry to the routine in guest memory, wrapping.
    pub distance: u64,
    /// The call that this copy serves.
    pub call: Option<CodeOffset>,
}

/// Where an `s_setpc_b64`, `s_swappc_b64` or `s_call_b64` leads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Jump {
    /// The targets are sorted by offset. After a failure, they only name the code that the listing shows after the
    /// jump.
    pub targets: Vec<CodeOffset>,
    /// The target is known only when the jump runs, and must then be compared with each of `targets`.
    pub is_checked: bool,
    pub failure: Option<Failure>,
}

/// Why a jump is not followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Failure {
    NotFound,
    /// The capture lacks this address, which holds the target or a word that it is computed from.
    NotCaptured(Address),
    Misaligned(Address),
    Recursion,
    TooLarge,
}

pub fn is_jump(instruction: &Instruction) -> bool {
    matches!(instruction.opcode, Opcode::SSetpcB64 | Opcode::SSwappcB64 | Opcode::SCallB64)
}

/// Without its jump, call or return, a program would run on into unrelated code.
pub fn can_be_no_op(instruction: &Instruction) -> bool {
    !is_jump(instruction) && instruction.opcode != Opcode::SRfeB64
}

impl CodeLayout {
    pub fn routine_at(&self, offset: CodeOffset) -> Option<&Routine> {
        self.routines[..self.routines.partition_point(|routine| routine.offset <= offset)].last()
    }

    /// The bytes from the entry to that place in guest memory, wrapping.
    pub fn distance(&self, offset: CodeOffset) -> u64 {
        let (start, distance) = self.routine_at(offset).map_or((0, 0), |routine| (routine.offset.0, routine.distance));
        distance.wrapping_add((offset.0 - start).into())
    }

    /// The guest address of that place, or its offset in the dump.
    pub fn address(&self, offset: CodeOffset) -> Address {
        self.entry.unwrap_or(Address::NULL) + self.distance(offset)
    }

    /// A heading for the routine that starts at `offset`, if one does.
    pub fn heading(&self, offset: CodeOffset) -> Option<String> {
        let routine = self.routine_at(offset).filter(|routine| routine.offset == offset)?;
        let place = format!("{}{}", self.address(offset), if self.entry.is_some() { "" } else { " in the dump" });
        Some(match routine.call {
            Some(call) => format!("routine at {place}, called from {call}"),
            None => format!("code at {place}"),
        })
    }

    /// The byte offsets that a branch or a jump may go to. A branch's may lie outside the program.
    pub fn targets(&self, instruction: &Instruction) -> SmallVec<[i64; 2]> {
        match self.jumps.get(&instruction.offset) {
            Some(jump) => jump.targets.iter().map(|target| target.0.into()).collect(),
            None => instruction.branch_target().into_iter().collect(),
        }
    }

    /// Whether it is a jump that is not followed.
    pub fn is_lost(&self, instruction: &Instruction) -> bool {
        self.jumps.get(&instruction.offset).is_some_and(|jump| jump.failure.is_some())
    }

    pub(super) fn falls_through(&self, instruction: &Instruction) -> bool {
        instruction.opcode != Opcode::SBranch
            && !instruction.opcode.has(Traits::ENDS)
            && !self.jumps.contains_key(&instruction.offset)
    }

    /// Whether the two places lie as far apart in guest memory as they do in the program.
    pub(super) fn is_contiguous(&self, one: CodeOffset, other: CodeOffset) -> bool {
        let shift = |offset: CodeOffset| self.distance(offset).wrapping_sub(offset.0.into());
        shift(one) == shift(other)
    }
}
