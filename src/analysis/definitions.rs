//! Finds the use-def chain of some scalar registers, back to user data, a constant or a lane read. The chain marks the
//! instructions at which the tracer lost their values.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::tracer::is_table_load;
use super::{BlockId, Program, Trace, TracerState};
use crate::isa::{Instruction, Opcode, RegisterSet, Sgpr, WaveRegister};
use crate::refusal::CodeOffset;

/// A chain is cut after so many links.
pub const MAX_LINKS: usize = 96;

/// One link of a chain. The links that it reads from follow it, one level deeper.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    pub depth: usize,
    pub registers: RegisterSet,
    pub origin: DefinitionKind,
    /// The defining instruction, or None for a register's value at launch.
    pub offset: Option<CodeOffset>,
    /// Another path has a different definition, so the tracer loses the value where the two meet.
    pub disagrees: bool,
    /// The tracer loses the value at this instruction: all of its scalar inputs are known, but its result is not.
    pub ends_knowledge: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefinitionKind {
    UserData,
    /// The hardware sets the register, or nothing does.
    System,
    Constant,
    Copy,
    TableLoad,
    LaneRead,
    Spill,
    /// A vector instruction that replaced a spilled word.
    Overwrite,
    Arithmetic,
}

impl DefinitionKind {
    pub const fn name(self) -> &'static str {
        match self {
            Self::UserData => "user data",
            Self::System => "not user data",
            Self::Constant => "constant",
            Self::Copy => "copy",
            Self::TableLoad => "table load",
            Self::LaneRead => "lane read",
            Self::Spill => "spill",
            Self::Overwrite => "vector write",
            Self::Arithmetic => "arithmetic",
        }
    }

    fn of(instruction: &Instruction) -> Self {
        match instruction.opcode {
            Opcode::SMovB32 | Opcode::SMovB64 | Opcode::SMovkI32 if instruction.reads().is_empty() => Self::Constant,
            Opcode::SMovB32 | Opcode::SMovB64 => Self::Copy,
            Opcode::VReadlaneB32 | Opcode::VReadfirstlaneB32 => Self::LaneRead,
            Opcode::VWritelaneB32 => Self::Spill,
            opcode if is_table_load(opcode) => Self::TableLoad,
            _ if !(instruction.writes() & RegisterSet::VECTORS).is_empty() => Self::Overwrite,
            _ => Self::Arithmetic,
        }
    }
}

/// A search for the definitions of `registers` that reach the instruction at position `before`.
#[derive(Clone, Copy)]
struct DefinitionSearch {
    before: usize,
    registers: RegisterSet,
    /// For a spilled word, its lane.
    lane: Option<u8>,
}

/// The chain of `registers` as the instruction at `offset` reads them. Each instruction is followed once.
pub fn definitions(program: &Program, trace: &Trace, offset: CodeOffset, registers: RegisterSet) -> Vec<Definition> {
    let Some(before) = program.index_at(offset) else { return Vec::new() };
    let mut pending = find_definitions(program, trace, DefinitionSearch { before, registers, lane: None }, 0);
    let (mut chain, mut followed) = (Vec::new(), FxHashSet::default());
    while let Some((link, inputs)) = pending.pop().filter(|_| chain.len() < MAX_LINKS) {
        if let Some(inputs) = inputs.filter(|inputs| followed.insert(inputs.before)) {
            pending.extend(find_definitions(program, trace, inputs, link.depth + 1));
        }
        chain.push(link);
    }
    chain
}

/// Returns the definitions that a search finds, last first, each with the search for its own inputs.
fn find_definitions(
    program: &Program,
    trace: &Trace,
    search: DefinitionSearch,
    depth: usize,
) -> Vec<(Definition, Option<DefinitionSearch>)> {
    let Some(known) = trace.before(program, search.before) else { return Vec::new() };
    let reaching = reaching(program, search);
    let (mut once, mut twice) = (RegisterSet::EMPTY, RegisterSet::EMPTY);
    for &registers in reaching.values() {
        twice |= once & registers;
        once |= registers;
    }
    let link = |registers: RegisterSet, origin, offset, ends_knowledge| {
        let contested = registers & twice;
        let disagrees = !contested.is_empty() && (search.lane.is_some() || !knows(&known, contested));
        Definition { depth, registers, origin, offset, disagrees, ends_knowledge }
    };
    let mut links = Vec::new();
    for (&index, &registers) in reaching.iter().take(MAX_LINKS) {
        let Some(index) = index else {
            let user = RegisterSet::scalars(Sgpr(program.setup.first_user_sgpr), program.setup.user_sgprs);
            let parts = [(registers & user, DefinitionKind::UserData), (registers - user, DefinitionKind::System)];
            for (registers, origin) in parts.into_iter().filter(|(registers, _)| !registers.is_empty()) {
                links.push((link(registers, origin, None, origin == DefinitionKind::System), None));
            }
            continue;
        };
        let instruction = &program.instructions[index];
        let Some(mut state) = trace.before(program, index) else { continue };
        let inputs = inputs(instruction, index, &state);
        let inputs_known = inputs.is_none_or(|inputs| inputs.lane.is_none() && knows(&state, inputs.registers));
        trace.step(&mut state, instruction);
        let origin = DefinitionKind::of(instruction);
        let ends_knowledge = origin == DefinitionKind::Overwrite || inputs_known && !knows(&state, registers);
        links.push((link(registers, origin, Some(instruction.offset), ends_knowledge), inputs));
    }
    links.reverse();
    links
}

fn knows(known: &TracerState, registers: RegisterSet) -> bool {
    registers.sgprs().all(|register| known.get(register).is_known())
}

/// Returns the search for a definition's inputs.
fn inputs(instruction: &Instruction, before: usize, known: &TracerState) -> Option<DefinitionSearch> {
    if instruction.opcode == Opcode::VReadlaneB32
        && let Some(lane) = known.lane(instruction)
    {
        return Some(DefinitionSearch { before, registers: instruction.sources[0].into(), lane: Some(lane) });
    }
    let mut registers = instruction.reads() - RegisterSet::VECTORS - RegisterSet::scalars(Sgpr::EXEC_LO, 2);
    registers.remove(WaveRegister::Scc);
    (!registers.is_empty() && DefinitionKind::of(instruction) != DefinitionKind::Overwrite)
        .then_some(DefinitionSearch { before, registers, lane: None })
}

/// The instructions whose writes reach a point, with the registers that each brings. None is the program's start.
fn reaching(program: &Program, search: DefinitionSearch) -> BTreeMap<Option<usize>, RegisterSet> {
    let mut found: BTreeMap<_, RegisterSet> = BTreeMap::new();
    let mut searched = vec![RegisterSet::EMPTY; program.blocks.len()];
    let mut pending = vec![(program.block_of(search.before), search.before, search.registers)];
    while let Some((id, end, mut wanted)) = pending.pop() {
        let block = program.block(id);
        for index in (block.instructions.start..end).rev() {
            let instruction = &program.instructions[index];
            let written = instruction.writes() & wanted;
            if !written.is_empty() && !spills_elsewhere(instruction, search.lane) {
                *found.entry(Some(index)).or_default() |= written;
                wanted = wanted - written;
            }
            if wanted.is_empty() {
                break;
            }
        }
        if id == BlockId::ENTRY && !wanted.is_empty() {
            *found.entry(None).or_default() |= wanted;
        }
        for &from in &block.predecessors {
            let new = wanted - searched[from.index()];
            if !new.is_empty() {
                searched[from.index()] |= new;
                pending.push((from, program.block(from).instructions.end, new));
            }
        }
    }
    found
}

fn spills_elsewhere(instruction: &Instruction, lane: Option<u8>) -> bool {
    instruction.opcode == Opcode::VWritelaneB32
        && instruction.sources[1]
            .constant()
            .is_some_and(|to| Some((to as u32 % instruction.wave.lanes()) as u8) != lane)
}
