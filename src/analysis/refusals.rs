//! Everything that is wrong with a program, at once and in the order of its code.

use super::extent::{Fault, MOST_BRANCHES, MOST_UNKNOWN};
use super::{MOST_WORDS, Program, word_range};
use crate::isa::micro::Body;
use crate::isa::{Instruction, Opcode, Problem, Target, decode, meaning};
use crate::refusal::{CodeOffset, Refusal, RefusalKind};

pub(super) fn all(program: &Program, faults: &[(CodeOffset, Fault)]) -> Vec<Refusal> {
    let mut refusals: Vec<_> = faults.iter().map(|&(offset, fault)| of_fault(program, offset, fault)).collect();
    refusals.extend(unsupported(program));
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

fn of_fault(program: &Program, offset: CodeOffset, fault: Fault) -> Refusal {
    use RefusalKind::{BadBranch, InputLimit, InvalidInstruction};
    const CHECK_DUMP: &str = "Check that the dump starts at the program's entry and holds all of it.";
    let Some(instruction) = program.instruction_at(offset) else {
        return Refusal::new(InvalidInstruction, "the program has no code", CHECK_DUMP);
    };
    let cited = program.cite(instruction);
    let target = instruction.branch_target().unwrap_or_default();
    let target = format!("{}{:#06x}", if target < 0 { "-" } else { "" }, target.unsigned_abs());
    let refusal = match fault {
        Fault::Undecodable(problem) => undecodable(program, instruction, problem),
        Fault::BranchOutside => {
            Refusal::new(BadBranch, format!("{cited} goes to {target}, outside the code"), CHECK_DUMP)
        }
        Fault::BranchInside => Refusal::new(
            BadBranch,
            format!("{cited} goes to {target}, into the middle of an instruction"),
            "Check the branch's distance, and that the code was not patched or cut between it and its target.",
        ),
        Fault::RunsOff => {
            Refusal::new(InvalidInstruction, format!("the code stops after {cited}, with no s_endpgm"), CHECK_DUMP)
        }
        Fault::TooLong => Refusal::new(
            InputLimit,
            format!("the program is longer than the limit of {} bytes", 4 * MOST_WORDS),
            CHECK_DUMP,
        ),
        Fault::TooManyBranches => Refusal::new(
            InputLimit,
            format!("the program has more than the limit of {MOST_BRANCHES} branches"),
            CHECK_DUMP,
        ),
        Fault::NotCode => Refusal::new(
            InvalidInstruction,
            format!("{MOST_UNKNOWN} instructions up to {offset} do not decode, so the rest was not read"),
            "Check that this is RDNA2 code, and not data or another generation's code.",
        ),
    };
    refusal.at(offset)
}

fn undecodable(program: &Program, instruction: &Instruction, problem: Problem) -> Refusal {
    let (offset, setup) = (instruction.offset, program.setup);
    let other = match setup.target {
        Target::Gfx1030 => Target::Gfx1013,
        Target::Gfx1013 => Target::Gfx1030,
    };
    let next_step = match decode(&program.code[word_range(instruction).start..], offset, setup.wave, other) {
        Ok(elsewhere) if matches!(problem, Problem::UnknownOpcode { .. }) => {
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
        body.clear();
        let why = meaning::lower(instruction, program.setup.wave, &mut body).err()?;
        let refusal = Refusal::new(
            RefusalKind::UnsupportedInstruction,
            format!("{} is not supported: {why}", program.cite(instruction)),
            "Turn it into a no-op in the Shader panel to see the rest run.",
        );
        Some(refusal.at(instruction.offset))
    })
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
            format!("Raise the slot limit to {total}. Kept apart by {cause}: {} slots{example}.", group.len())
        }
        None => format!("Raise the slot limit to {total}."),
    };
    Some(Refusal::new(RefusalKind::BufferSlots, message, next_step).at(first_over))
}
