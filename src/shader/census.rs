//! What blocks the most programs: in Wavelens, or in a translator whose opcodes the user lists.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fs, io};

use serde::Serialize;

use crate::analysis::Program;
use crate::isa::Opcode;
use crate::refusal::{Refusal, RefusalKind};

/// The opcodes that some translator supports.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OpcodeList {
    pub opcodes: BTreeSet<Opcode>,
    /// Names that are no opcode of either target.
    pub unknown: Vec<String>,
}

impl OpcodeList {
    pub fn read(path: &Path) -> io::Result<Self> {
        let list = Self::parse(&encoding_rs::UTF_8.decode(&fs::read(path)?).0);
        if list.opcodes.is_empty() {
            return Err(io::Error::other("the list names no opcode; give mnemonics such as v_add_f32"));
        }
        Ok(list)
    }

    /// Mnemonics in either case between any punctuation. `#` and `//` start comments.
    pub fn parse(text: &str) -> Self {
        let mut list = Self::default();
        let code = text.split(['\n', '\r']).filter_map(|line| line.split('#').next()?.split("//").next());
        let names = code.flat_map(|line| line.split(|letter: char| !letter.is_alphanumeric() && letter != '_'));
        for name in names.filter(|name| !name.is_empty()) {
            match Opcode::from_mnemonic(name) {
                Some(opcode) => _ = list.opcodes.insert(opcode),
                None => list.unknown.push(name.to_owned()),
            }
        }
        list
    }
}

/// One program of a census.
pub struct Member<'a> {
    pub program: &'a Program,
    pub refusals: Vec<&'a Refusal>,
    /// The draws and dispatches that use it. There are none outside a capture.
    pub uses: Vec<EventSet>,
}

/// The events that use one combination of programs. Each of those programs lists it under the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EventSet {
    pub id: (u64, usize),
    pub events: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Census {
    pub programs: usize,
    /// The number of programs that nothing blocks.
    pub clear: usize,
    /// What blocks the most programs comes first.
    pub blockers: Vec<Blocker>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Blocker {
    /// A mnemonic, or a kind of refusal.
    pub cause: &'static str,
    pub programs: usize,
    /// The number of programs for which this is the only blocker.
    pub only_blocker_of: usize,
    /// The number of events that use any program that it blocks.
    pub uses: u64,
    /// How many programs are clear once this and all before it are dealt with.
    pub clear_after: usize,
    /// The position among the members of the first that it blocks.
    #[serde(skip)]
    pub example: usize,
}

/// The mnemonic of an unsupported instruction, and otherwise the refusal's kind.
pub fn cause_of(refusal: &Refusal, program: Option<&Program>) -> &'static str {
    let instruction = refusal.offset.and_then(|offset| program?.instruction_at(offset));
    match (refusal.kind, instruction) {
        (RefusalKind::UnsupportedInstruction, Some(instruction)) => instruction.opcode.mnemonic(),
        (kind, _) => kind.name(),
    }
}

impl Census {
    /// With `supported`, the blockers are the opcodes that it lacks, and code that is broken for any translator.
    pub fn take(members: &[Member], supported: Option<&OpcodeList>) -> Self {
        let causes: Vec<_> = members.iter().map(|member| causes(member, supported)).collect();
        let (mut by_cause, mut counted) = (BTreeMap::new(), BTreeSet::new());
        for (example, (member, causes)) in members.iter().zip(&causes).enumerate() {
            for &cause in causes {
                let blocker = by_cause.entry(cause).or_insert(Blocker { cause, example, ..Blocker::default() });
                blocker.programs += 1;
                blocker.only_blocker_of += usize::from(causes.len() == 1);
                let uncounted = member.uses.iter().filter(|set| counted.insert((cause, set.id)));
                blocker.uses += uncounted.map(|set| set.events).sum::<u64>();
            }
        }
        let mut blockers: Vec<_> = by_cause.into_values().collect();
        blockers.sort_by_key(|blocker| Reverse((blocker.programs, blocker.only_blocker_of, blocker.uses)));

        let ranks: BTreeMap<_, _> = blockers.iter().enumerate().map(|(rank, blocker)| (blocker.cause, rank)).collect();
        let mut freed = vec![0; blockers.len()];
        causes
            .iter()
            .filter_map(|causes| causes.iter().map(|cause| ranks[cause]).max())
            .for_each(|rank| freed[rank] += 1);
        let clear = causes.iter().filter(|causes| causes.is_empty()).count();
        let mut so_far = clear;
        for (blocker, freed) in blockers.iter_mut().zip(freed) {
            so_far += freed;
            blocker.clear_after = so_far;
        }
        Self { programs: members.len(), clear, blockers }
    }
}

fn causes(member: &Member, supported: Option<&OpcodeList>) -> BTreeSet<&'static str> {
    let refusals = member.refusals.iter();
    let Some(supported) = supported else {
        return refusals.map(|refusal| cause_of(refusal, Some(member.program))).collect();
    };
    let broken = refusals.filter(|it| matches!(it.kind, RefusalKind::InvalidInstruction | RefusalKind::BadBranch));
    let opcodes = member.program.reachable().map(|instruction| instruction.opcode);
    let missing = opcodes.filter(|opcode| *opcode != Opcode::Unknown && !supported.opcodes.contains(opcode));
    missing.map(Opcode::mnemonic).chain(broken.map(|refusal| refusal.kind.name())).collect()
}
