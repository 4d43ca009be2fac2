//! The forms in which `wavelens shader` prints.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;

use super::AssessedProgram;
use super::captured::ProgramLocation;
use crate::analysis::{ProgramHash, SlotKind};
use crate::capture::Address;
use crate::cli::terminal::escaped;
use crate::cli::{CommandStatus, values};
use crate::isa::{self, Opcode, Target, WaveSize};
use crate::refusal::{CodeOffset, Refusal, Stage};
use crate::shader::Bare;
use crate::shader::{Assessment, Assumption, Census, Member, OpcodeList, Verdict, listing};

#[derive(Serialize)]
struct ProgramEntry<'a> {
    file: Cow<'a, str>,
    name: &'a str,
    #[serde(flatten)]
    placement: Option<ProgramLocation>,
    hash: ProgramHash,
    verdict: Verdict,
    stage: Stage,
    wave: u32,
    user_sgprs: u8,
    target: String,
    assumed: &'a [Assumption],
    bytes: usize,
    instructions: usize,
    blocks: usize,
    unreachable_blocks: usize,
    refusals: &'a [Refusal],
    slots: Vec<SlotEntry<'a>>,
    routines: Vec<RoutineEntry>,
    notes: &'a [String],
    remarks: &'a [String],
}

#[derive(Serialize)]
struct CensusEntry<'a> {
    #[serde(flatten)]
    census: &'a Census,
    identical: usize,
}

#[derive(Serialize)]
struct RoutineEntry {
    offset: CodeOffset,
    address: Address,
    call: Option<CodeOffset>,
}

#[derive(Serialize)]
struct SlotEntry<'a> {
    kind: SlotKind,
    accesses: &'a [CodeOffset],
    reach: Option<u32>,
    through: &'a str,
}

pub fn json(subject: &AssessedProgram, translated: Option<&Bare>, out: &mut impl Write) -> io::Result<()> {
    let Assessment { name, program, assumptions, refusals, verdict } = &subject.assessment;
    let blocks = program.blocks.iter().filter(|block| block.reachable).count();
    let slots = program.slots.all.iter();
    let entry = ProgramEntry {
        file: subject.file.to_string_lossy(),
        name,
        placement: subject.placement,
        hash: program.hash,
        verdict: *verdict,
        stage: program.setup.stage,
        wave: program.setup.wave.lanes(),
        user_sgprs: program.setup.user_sgprs,
        target: program.setup.target.to_string(),
        assumed: assumptions,
        bytes: 4 * program.code.len(),
        instructions: program.instructions.len(),
        blocks,
        unreachable_blocks: program.blocks.len() - blocks,
        refusals,
        slots: slots
            .map(|slot| SlotEntry {
                kind: slot.kind,
                accesses: &slot.accesses,
                reach: slot.reach,
                through: &slot.description,
            })
            .collect(),
        routines: (program.layout.routines.iter())
            .map(|it| RoutineEntry { offset: it.offset, address: program.layout.address(it.offset), call: it.call })
            .collect(),
        notes: translated.map_or(&[], |bare| &bare.translation.notes),
        remarks: &subject.remarks,
    };
    serde_json::to_writer(&mut *out, &entry)?;
    writeln!(out)
}

/// The verdict, what it rests on, and each refusal with its code.
pub fn explanation(subject: &AssessedProgram, translated: Option<&Bare>, out: &mut impl Write) -> io::Result<()> {
    let Assessment { name, program, refusals, verdict, .. } = &subject.assessment;
    let name = &escaped(name);
    writeln!(out, "{name}: {}\n  {}", verdict.name(), listing::summary(program))?;
    if let Some(ProgramLocation { address, uses }) = subject.placement {
        writeln!(out, "  at {address}; events that use it: {uses}")?;
    }
    if let Some(bare) = translated {
        writeln!(out, "  {}: {}", bare.lifted.form(), bare.lifted.reason())?;
    }
    assumptions(subject, translated, out)?;
    if refusals.is_empty() {
        write!(out, "{}", listing::slot_table(program))?;
    }
    refusals.iter().try_for_each(|refusal| write!(out, "\n{}", listing::diagnostic(program, name, refusal)))
}

pub fn assumptions(subject: &AssessedProgram, translated: Option<&Bare>, out: &mut impl Write) -> io::Result<()> {
    for Assumption { setting, value, reason } in &subject.assessment.assumptions {
        writeln!(out, "  assumed --{setting} {value}: {reason}")?;
    }
    let mut notes = subject.remarks.iter().chain(translated.into_iter().flat_map(|bare| &bare.translation.notes));
    notes.try_for_each(|note| writeln!(out, "  note: {}", escaped(note)))
}

/// Prints the IR or the WGSL.
pub fn module(bare: &Bare, ir: bool, heading: Option<&String>, out: &mut impl Write) -> anyhow::Result<()> {
    if let Some(name) = heading {
        writeln!(out, "{} {name}", if ir { ";" } else { "//" })?;
    }
    let listing = if ir { bare.lifted.ir() } else { bare.translation.listing()? };
    Ok(out.write_all(listing.text.as_bytes())?)
}

/// Answers whether some words did not decode.
pub fn disassembly(words: &[u32], wave: WaveSize, target: Target, out: &mut impl Write) -> io::Result<bool> {
    const BATCH_BYTES: usize = 1 << 16;
    let (mut text, mut has_unknown) = (String::new(), false);
    for instruction in isa::decode_all(words, wave, target) {
        has_unknown |= instruction.opcode == Opcode::Unknown;
        instruction.print(&mut text);
        text.push('\n');
        if text.len() >= BATCH_BYTES {
            out.write_all(text.as_bytes())?;
            text.clear();
        }
    }
    out.write_all(text.as_bytes()).map(|()| has_unknown)
}

pub fn census(
    subjects: &[AssessedProgram],
    identical: usize,
    supported: Option<&OpcodeList>,
    json: bool,
    out: &mut impl Write,
) -> io::Result<CommandStatus> {
    let members: Vec<_> = subjects
        .iter()
        .map(|AssessedProgram { assessment, uses, .. }| Member {
            program: &assessment.program,
            refusals: assessment.refusals.iter().collect(),
            uses: uses.clone(),
        })
        .collect();
    let census = Census::take(&members, supported);
    if json {
        serde_json::to_writer(&mut *out, &CensusEntry { census: &census, identical })?;
        writeln!(out)?;
    } else {
        let whose = if supported.is_some() { "with the listed opcodes" } else { "in Wavelens" };
        writeln!(out, "{} of {} programs are clear {whose}", census.clear, census.programs)?;
        if identical > 0 {
            writeln!(out, "Identical dumps count once; {identical} were left out.")?;
        }
        census_table(&census, subjects, out)?;
    }
    Ok(if census.blockers.is_empty() { CommandStatus::AllRan } else { CommandStatus::SomethingRefused })
}

fn census_table(census: &Census, subjects: &[AssessedProgram], out: &mut impl Write) -> io::Result<()> {
    if census.blockers.is_empty() {
        return Ok(());
    }
    let mut rows =
        vec![["blocker", "programs", "only blocker of", "clear after", "events", "example"].map(String::from).to_vec()];
    for blocker in &census.blockers {
        let counts = [blocker.programs, blocker.only_blocker_of, blocker.clear_after, blocker.uses as usize];
        let example = escaped(&subjects[blocker.example].assessment.name);
        rows.push(
            [blocker.cause.to_owned()]
                .into_iter()
                .chain(counts.map(|count| count.to_string()))
                .chain([example])
                .collect(),
        );
    }
    if subjects.iter().all(|subject| subject.placement.is_none()) {
        rows.iter_mut().for_each(|row| _ = row.remove(4));
    }
    write!(out, "\n{}", values::table(&rows))
}
