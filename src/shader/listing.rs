//! A program as text for people: the whole annotated listing, its problems as a compiler would show them, and a short
//! report for a bug tracker.

use crate::analysis::{Loops, Program, Slot, SlotId, Terminator};
use crate::isa::Instruction;
use crate::refusal::{Refusal, RefusalKind};

/// How many instructions are shown on each side of a problem.
const CONTEXT: usize = 2;
/// Room for the offset and three words.
const MARGIN: usize = 36;

/// Stage, wave size, target and size, on one line.
pub fn summary(program: &Program) -> String {
    let Program { setup, slots, .. } = program;
    format!(
        "{} {} {}, {} user SGPRs; {} bytes, {} in {}; {} of {} buffer slots ({} computed)",
        setup.stage,
        setup.wave,
        setup.target,
        setup.user_sgprs,
        4 * program.code.len(),
        count(program.instructions.len(), "instruction"),
        count(program.blocks.len(), "block"),
        slots.total(),
        program.settings.slot_limit,
        slots.computed(),
    )
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn line(program: &Program, instruction: &Instruction) -> String {
    let margin = format!("{}  {}", instruction.offset, program.raw_words(instruction));
    let targets = program.layout.targets(instruction).into_iter().filter_map(|target| u32::try_from(target).ok());
    let targets: Vec<_> =
        targets.filter(|_| !program.layout.is_lost(instruction)).map(|to| format!("{to:#06x}")).collect();
    let remark = match (program.slots.access_at(instruction.offset), targets.is_empty()) {
        (Some(access), _) => format!("  ; {}, {}", access.slot, program.slots.all[access.slot.index()].kind),
        (_, false) => format!("  ; to {}", targets.join(", ")),
        _ => String::new(),
    };
    format!("{margin:MARGIN$} {instruction}{remark}")
}

/// Every block and instruction, with each refusal under its instruction.
pub fn annotated(program: &Program, refusals: &[Refusal]) -> String {
    let loops = Loops::of(program);
    let mut placed: Vec<_> = refusals.iter().collect();
    placed.sort_by_key(|refusal| refusal.offset);
    let mut placed = placed.into_iter().peekable();
    let mut lines = vec![format!("; {}", summary(program))];
    for id in program.block_ids() {
        let block = program.block(id);
        let leads = match block.terminator {
            Terminator::Jump(next) => format!("then {next}"),
            Terminator::Branch { taken, not_taken } => format!("then {taken} if taken, else {not_taken}"),
            Terminator::Table(ref targets) => {
                format!("then one of {}", targets.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
            }
            Terminator::End => "ends".to_owned(),
        };
        let kind = match () {
            () if !block.reachable => "unreachable, ",
            () if loops.is_header(id) => "loop header, ",
            () => "",
        };
        lines.extend(
            program.layout.heading(program.instructions_of(id)[0].offset).map(|heading| format!("; {heading}")),
        );
        lines.push(format!("{id}:  ; {kind}{leads}"));
        for instruction in program.instructions_of(id) {
            lines.push(format!("  {}", line(program, instruction)));
            while let Some(refusal) = placed.next_if(|refusal| refusal.offset < Some(instruction.end())) {
                lines.push(format!("  ; error[{}]: {}. {}", refusal.kind, refusal.message, refusal.next_step));
            }
        }
    }
    lines.join("\n") + "\n"
}

/// One refusal with the code around it, in the manner of a compiler's error.
pub fn diagnostic(program: &Program, name: &str, refusal: &Refusal) -> String {
    let mut lines = vec![format!("error[{}]: {}", refusal.kind, refusal.message)];
    match refusal.offset.and_then(|offset| program.index_at(offset)) {
        Some(index) => {
            lines.push(format!("  --> {name}:{}", program.instructions[index].offset));
            lines.extend(excerpt(program, index).into_iter().map(|line| format!("   | {line}")));
        }
        None => lines.push(format!("  --> {name}")),
    }
    if refusal.kind == RefusalKind::BufferSlots {
        lines.extend(slot_facts(program).into_iter().map(|fact| format!("   = {fact}")));
    }
    lines.push(format!("   = next step: {}", refusal.next_step));
    lines.join("\n") + "\n"
}

fn excerpt(program: &Program, index: usize) -> Vec<String> {
    let instructions = &program.instructions;
    let mut lines = Vec::new();
    for (at, instruction) in
        instructions.iter().enumerate().take(index + CONTEXT + 1).skip(index.saturating_sub(CONTEXT))
    {
        let text = line(program, instruction);
        let column = text.find(instruction.opcode.mnemonic()).unwrap_or(0);
        lines.push(text);
        if at == index {
            lines.push(format!("{:column$}{}", "", "^".repeat(instruction.opcode.mnemonic().len())));
        }
    }
    lines
}

fn slot_facts(program: &Program) -> Vec<String> {
    let slots = &program.slots;
    let totals =
        format!("{} with sharing on, {} with it off", slots.total_with_sharing(), slots.total_without_sharing());
    let groups = slots.by_obstacle().into_iter().map(|(cause, group)| {
        format!("{} not shared because {cause}, as at {} ({})", group.len(), group[0].offset, group[0].sharing)
    });
    [totals].into_iter().chain(groups).collect()
}

/// Lists the slots, one on each line.
pub fn slot_table(program: &Program) -> String {
    let row = |(id, slot): (SlotId, &Slot)| {
        let reach = slot.reach.map_or("whole range".to_owned(), |bytes| format!("{bytes} bytes"));
        let accesses = format!("{}x from {}", slot.accesses.len(), slot.accesses[0]);
        format!("  {:8} {:9} {reach:12} {accesses:18} {}\n", id.to_string(), slot.kind, slot.description)
    };
    program.slots.iter().map(row).collect()
}

/// Short Markdown for a bug tracker. Names and messages stand in a code block, where they stay text.
pub fn markdown(name: &str, program: Option<&Program>, refusals: &[&Refusal]) -> String {
    /// Further refusals get a line each, without their code.
    const WITH_CODE: usize = 3;
    let mut body = match program {
        Some(program) => format!("{name} ({})\n{}\n", program.hash, summary(program)),
        None => format!("{name}\n"),
    };
    for (n, refusal) in refusals.iter().enumerate() {
        body += &match program.filter(|_| n < WITH_CODE) {
            Some(program) => format!("\n{}", diagnostic(program, name, refusal)),
            None => format!("\nerror[{}]: {}. {}\n", refusal.kind, refusal.message, refusal.next_step),
        };
    }
    let longest_run = body.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    let title = format!("**{}** (Wavelens {})", count(refusals.len(), "refusal"), env!("CARGO_PKG_VERSION"));
    format!("{title}\n\n{fence}text\n{body}{fence}\n")
}
