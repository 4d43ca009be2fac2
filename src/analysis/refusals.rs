//! Everything that is wrong with a program, at once and in the order of its code.

use super::extent::{CodeFault, MAX_BRANCHES, MAX_UNKNOWN};
use super::layout::Failure;
use super::{MAX_WORDS, Program, can_be_no_op, is_jump, word_range};
use crate::isa::micro::Body;
use crate::isa::{DecodeProblem, Instruction, Opcode, Target, decode, semantics};
use crate::refusal::{CodeOffset, Refusal, RefusalKind};

pub(super) fn all(program: &Program, faults: &[(CodeOffset, CodeFault)]) -> Vec<Refusal> {
    let mut refusals: Vec<_> = faults.iter().map(|&(offset, fault)| of_fault(program, offset, fault)).collect();
    refusals.extend(unsupported(program));
    refusals.extend(program.reachable().filter(|it| is_jump(it)).filter_map(|jump| unfollowed(program, jump)));
    refusals.extend(too_many_slots(program));
    refusals.sort_by_key(|refusal| refusal.offset);
    refusals.into_iter().map(|refusal| refusal.in_stage(program.setup.stage)).collect()
}

impl Program {
    /// An instruction's mnemonic, offset and words, as a refusal names it.
    pub fn cite(&self, instruction: &Instruction) -> String {
        format!("{} at {} ({})", instruction.opcode, instruction.offset, self.raw_words(instruction))
    }
}

fn of_fault(program: &Program, offset: CodeOffset, fault: CodeFault) -> Refusal {
    use RefusalKind::{BadBranch, InputLimit, InvalidInstruction};
    const CHECK_DUMP: &str = "Check that the dump starts at the program's entry and holds all of it.";
    let Some(instruction) = program.instruction_at(offset) else {
        return Refusal::new(InvalidInstruction, "the program has no code", CHECK_DUMP);
    };
    let cited = program.cite(instruction);
    let target = match fault {
        CodeFault::BranchInside(target) => target,
        _ => instruction.branch_target().unwrap_or_default(),
    };
    let target = format!("{}{:#06x}", if target < 0 { "-" } else { "" }, target.unsigned_abs());
    let refusal = match fault {
        CodeFault::Undecodable(problem) => undecodable(program, instruction, problem),
        CodeFault::BranchOutside => {
            Refusal::new(BadBranch, format!("{cited} goes to {target}, outside the code"), CHECK_DUMP)
        }
        CodeFault::BranchInside(_) => Refusal::new(
            BadBranch,
            format!("{cited} goes to {target}, into the middle of an instruction"),
            "Check the branch's distance, and that the code was not patched or cut between it and its target.",
        ),
        CodeFault::RunsOff => {
            Refusal::new(InvalidInstruction, format!("the code stops after {cited}, with no s_endpgm"), CHECK_DUMP)
        }
        CodeFault::TooLong => Refusal::new(
            InputLimit,
            format!("the program is longer than the limit of {} bytes", 4 * MAX_WORDS),
            CHECK_DUMP,
        ),
        CodeFault::TooManyBranches => Refusal::new(
            InputLimit,
            format!("the program has more than the limit of {MAX_BRANCHES} branches"),
            CHECK_DUMP,
        ),
        CodeFault::NotCode => Refusal::new(
            InvalidInstruction,
            format!("{MAX_UNKNOWN} instructions up to {offset} do not decode, so the rest was not read"),
            "Check that this is RDNA2 code, and not data or another generation's code.",
        ),
    };
    refusal.at(offset)
}

fn undecodable(program: &Program, instruction: &Instruction, problem: DecodeProblem) -> Refusal {
    let (offset, setup) = (instruction.offset, program.setup);
    let other = match setup.target {
        Target::Gfx1030 => Target::Gfx1013,
        Target::Gfx1013 => Target::Gfx1030,
    };
    let next_step = match decode(&program.code[word_range(instruction).start..], offset, setup.wave, other) {
        Ok(elsewhere) if matches!(problem, DecodeProblem::UnknownOpcode { .. }) => {
            format!("On {other} this is {}. If the code is for that chip, set the target.", elsewhere.opcode)
        }
        _ => "Check that this is RDNA2 code, whole, and that the dump starts at the program's entry.".to_owned(),
    };
    let message = format!("the words at {offset} ({}) do not decode: {problem}", program.raw_words(instruction));
    Refusal::new(RefusalKind::InvalidInstruction, message, next_step)
}

fn unsupported(program: &Program) -> impl Iterator<Item = Refusal> {
    let mut body = Body::default();
    program.reachable().filter(|instruction| instruction.opcode != Opcode::Unknown).filter_map(move |instruction| {
        let why = semantics::check(instruction, program.setup.wave, &mut body).err()?;
        let refusal = Refusal::new(
            RefusalKind::UnsupportedInstruction,
            format!("{} is not supported: {why}", program.cite(instruction)),
            match can_be_no_op(instruction) {
                true => "Turn it into a no-op in the Shader panel to see the rest run.",
                false => "Step a wave up to it in the debugger to see where it goes.",
            },
        );
        Some(refusal.at(instruction.offset))
    })
}

fn unfollowed(program: &Program, jump: &Instruction) -> Option<Refusal> {
    use RefusalKind::{BadBranch, InputLimit, MissingMemory, UnsupportedInstruction};
    let failure = program.layout.jumps.get(&jump.offset).map_or(Some(Failure::NotFound), |jump| jump.failure)?;
    let (kind, what, next_step) = match failure {
        Failure::NotFound if program.layout.entry.is_none() => (
            UnsupportedInstruction,
            "goes to an address that the dump does not hold".to_owned(),
            "Open a capture of a draw or dispatch that runs this program: its user data and memory give the target.",
        ),
        Failure::NotFound => (
            UnsupportedInstruction,
            "goes to an address that is neither draw-uniform nor an entry of a table".to_owned(),
            "Step a wave up to it in the debugger to read the address, and report this with the exported event.",
        ),
        Failure::NotCaptured(address) => (
            MissingMemory,
            format!("needs the memory at {address}, which was not captured"),
            "Have the capture's writer include the code that programs call or jump to, and the tables that name it.",
        ),
        Failure::Misaligned(address) => (
            BadBranch,
            format!("goes to {address}, which is not a multiple of 4"),
            "Check the user data and the tables that the address is made from.",
        ),
        Failure::Recursion => (
            UnsupportedInstruction,
            "calls a routine that is already running, and wgpu has no recursion".to_owned(),
            "Step a wave up to this call in the debugger. The other events are still replayed.",
        ),
        Failure::TooLarge => (
            InputLimit,
            format!(
                "is not followed: with a copy of each routine for each call, the program passes the limit of {} bytes \
                 or {MAX_BRANCHES} branches",
                4 * MAX_WORDS
            ),
            "Check that its targets are code. If they are, report this with the exported event.",
        ),
    };
    Some(Refusal::new(kind, format!("{} {what}", program.cite(jump)), next_step).at(jump.offset))
}

fn too_many_slots(program: &Program) -> Option<Refusal> {
    let (slots, limit) = (&program.slots, program.settings.slot_limit as usize);
    let first_over = slots.all.get(limit)?.accesses[0];
    let (total, computed) = (slots.total(), slots.computed());
    let message = format!("the program needs {total} buffer slots ({computed} computed), and the limit is {limit}");
    let next_step = match slots.by_obstacle().first() {
        _ if slots.total_with_sharing() <= limit => {
            format!("Turn sharing on, which leaves {}, or raise the slot limit to {total}.", slots.total_with_sharing())
        }
        Some((cause, group)) => {
            let example = group.iter().find_map(|access| access.sharing.mentions().pop());
            let example = example.map(|offset| format!(", first at {offset}")).unwrap_or_default();
            format!("Raise the slot limit to {total}. {} slots are not shared because {cause}{example}.", group.len())
        }
        None => format!("Raise the slot limit to {total}."),
    };
    Some(Refusal::new(RefusalKind::BufferSlots, message, next_step).at(first_over))
}
