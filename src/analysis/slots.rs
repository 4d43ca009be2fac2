//! Buffer slots: which accesses go through the same range of memory.
//!
//! - An access through a fully known descriptor or base, with no offset register, is *traced*. Traced accesses with
//!   the same words share a slot, wherever they are.
//! - Any other is *computed*. Two of those share a slot when they are in one block, read the same registers, and
//!   nothing from the first up to the second may write one of them. In a loop, another block may see a newer
//!   descriptor, so sharing stops at a block's edge. An access that reads m0, vcc, exec or ttmp never shares.
//! - Global and scratch accesses take no slot.

use std::fmt;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::tracer::Pointer;
use super::{BlockId, Program, Trace, TracerState, may_write};
use crate::isa::{Fields, Instruction, Location, Operand, RegisterSet, Sgpr, Traits, ValueType};
use crate::refusal::CodeOffset;

/// A slot's position in its program. Slots are numbered by their first access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SlotId(pub u32);

impl SlotId {
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for SlotId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "slot {}", self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SlotKind {
    Traced,
    Computed,
}

impl fmt::Display for SlotKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Traced => "traced",
            Self::Computed => "computed",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    pub kind: SlotKind,
    /// By rising offset; never empty. The first is the slot's source.
    pub accesses: Vec<CodeOffset>,
    /// The largest constant offset plus width, in bytes. None if an access adds a vector offset or index.
    pub reach: Option<u32>,
    /// The traced words, or the registers that a computed slot reads.
    pub description: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SlotAccess {
    pub offset: CodeOffset,
    pub slot: SlotId,
    /// The base address (2 words) or the descriptor (4).
    pub pointer: Operand,
    /// An offset that is not a constant.
    pub offset_register: Option<Operand>,
    pub sharing: Sharing,
}

impl SlotAccess {
    /// The scalar registers that decide which slot it is in.
    pub fn registers(&self) -> RegisterSet {
        RegisterSet::from(self.pointer) | self.offset_register.map(RegisterSet::from).unwrap_or_default()
    }
}

/// Why an access is in its slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// It is the first traced access through these words.
    FirstTraced,
    /// It is traced to the same words as that access.
    SameWords(CodeOffset),
    /// It reads the same registers as that access, and they are unchanged.
    SameRegisters(CodeOffset),
    /// It is computed, and gets a new slot.
    Apart(Obstacle),
}

/// Why a computed access shares no slot. `earlier` is the last access through the same pointer registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// No earlier computed access reads these registers.
    FirstUse,
    Write {
        earlier: CodeOffset,
        by: CodeOffset,
        register: Sgpr,
    },
    BlockEdge {
        earlier: CodeOffset,
    },
    OffsetRegister {
        earlier: CodeOffset,
    },
    /// It reads m0, vcc, exec, ttmp or a condition.
    Untracked,
    SharingOff {
        earlier: CodeOffset,
    },
}

impl Obstacle {
    /// Says why the accesses did not share, as a clause that follows "because".
    pub const fn cause(self) -> &'static str {
        match self {
            Self::FirstUse => "they read different registers",
            Self::Write { .. } => "a register is written between the accesses",
            Self::BlockEdge { .. } => "the accesses are in different blocks",
            Self::OffsetRegister { .. } => "the offset registers differ",
            Self::Untracked => "they read m0, vcc, exec or ttmp",
            Self::SharingOff { .. } => "sharing is off",
        }
    }
}

impl Sharing {
    /// Lists the instructions that the explanation names. The last is the most relevant.
    pub fn mentions(self) -> Vec<CodeOffset> {
        use Obstacle::*;
        match self {
            Self::FirstTraced | Self::Apart(FirstUse | Untracked) => vec![],
            Self::SameWords(with) | Self::SameRegisters(with) => vec![with],
            Self::Apart(Write { earlier, by, .. }) => vec![earlier, by],
            Self::Apart(BlockEdge { earlier } | OffsetRegister { earlier } | SharingOff { earlier }) => vec![earlier],
        }
    }
}

impl fmt::Display for Sharing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Obstacle::*;
        match *self {
            Self::FirstTraced => write!(f, "the first access through these words"),
            Self::SameWords(with) => write!(f, "shares with {with}: traced to the same words"),
            Self::SameRegisters(with) => write!(f, "shares with {with}: same registers, not written since"),
            Self::Apart(FirstUse) => write!(f, "the first computed access through these registers"),
            Self::Apart(Write { earlier, by, register }) => {
                write!(f, "not shared with {earlier}: {by} writes {register}")
            }
            Self::Apart(BlockEdge { earlier }) => write!(f, "not shared with {earlier}: that is in another block"),
            Self::Apart(OffsetRegister { earlier }) => {
                write!(f, "not shared with {earlier}: the offset register differs")
            }
            Self::Apart(Untracked) => write!(f, "not shared: it reads m0, vcc, exec or ttmp"),
            Self::Apart(SharingOff { earlier }) => write!(f, "not shared with {earlier}: sharing is off"),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Slots {
    pub all: Vec<Slot>,
    /// By rising offset.
    pub accesses: Vec<SlotAccess>,
}

impl Slots {
    pub(super) fn assign(program: &Program, trace: &Trace) -> Self {
        let mut assigner = SlotAssigner {
            trace,
            sharing: program.settings.sharing,
            slots: Self::default(),
            traced: FxHashMap::default(),
            by_registers: FxHashMap::default(),
            by_pointer: FxHashMap::default(),
            last_write: [None; Sgpr::COUNT],
        };
        for block in program.block_ids() {
            let Some(mut known) = trace.at_entry(block).cloned() else { continue };
            for instruction in program.instructions_of(block) {
                if let Some(site) = AccessSite::of(instruction) {
                    assigner.place(instruction.offset, site, block, &known);
                }
                for register in may_write(instruction).sgprs() {
                    assigner.last_write[register.index()] = Some(instruction.offset);
                }
                trace.step(&mut known, instruction);
            }
        }
        assigner.slots
    }

    pub fn get(&self, id: SlotId) -> Option<&Slot> {
        self.all.get(id.index())
    }

    pub fn iter(&self) -> impl Iterator<Item = (SlotId, &Slot)> {
        (0..).map(SlotId).zip(&self.all)
    }

    pub fn total(&self) -> usize {
        self.all.len()
    }

    pub fn computed(&self) -> usize {
        self.all.iter().filter(|slot| slot.kind == SlotKind::Computed).count()
    }

    /// The total if no computed access shared.
    pub fn total_without_sharing(&self) -> usize {
        self.total() + self.accesses.iter().filter(|access| matches!(access.sharing, Sharing::SameRegisters(_))).count()
    }

    /// The total if computed accesses shared wherever the rules allow.
    pub fn total_with_sharing(&self) -> usize {
        let could_share = |access: &&SlotAccess| matches!(access.sharing, Sharing::Apart(Obstacle::SharingOff { .. }));
        self.total() - self.accesses.iter().filter(could_share).count()
    }

    pub fn access_at(&self, offset: CodeOffset) -> Option<&SlotAccess> {
        self.accesses.binary_search_by_key(&offset, |access| access.offset).ok().map(|index| &self.accesses[index])
    }

    /// The first accesses of the computed slots, by [`Obstacle::cause`], the largest group first.
    pub fn by_obstacle(&self) -> Vec<(&'static str, Vec<&SlotAccess>)> {
        let mut groups: Vec<(&str, Vec<_>)> = Vec::new();
        for access in &self.accesses {
            let Sharing::Apart(obstacle) = access.sharing else { continue };
            match groups.iter_mut().find(|(cause, _)| *cause == obstacle.cause()) {
                Some((_, group)) => group.push(access),
                None => groups.push((obstacle.cause(), vec![access])),
            }
        }
        groups.sort_by_key(|(_, group)| std::cmp::Reverse(group.len()));
        groups
    }
}

/// The operands that decide which memory one instruction accesses.
struct AccessSite {
    pointer: Operand,
    offset_register: Option<Operand>,
    reach: Option<u32>,
}

impl AccessSite {
    fn of(instruction: &Instruction) -> Option<Self> {
        let scalars = |first, words| Operand::new(Location::Scalar(first), ValueType::Int32, words);
        let (pointer, offset_register, offset) = match &instruction.fields {
            Fields::ScalarMemory(memory) => {
                (memory.base, memory.offset_register.map(|register| scalars(register, 1)), Some(memory.offset.into()))
            }
            Fields::Buffer(buffer) => {
                let constant = buffer.scalar_offset.constant();
                let offset = i64::from(buffer.offset) + constant.unwrap_or(0) as i64;
                let is_fixed = buffer.index.or(buffer.vector_offset).is_none();
                let register = constant.is_none().then_some(buffer.scalar_offset);
                (scalars(buffer.descriptor, 4), register, is_fixed.then_some(offset))
            }
            _ => return None,
        };
        let reach = offset.map(|offset: i64| (offset + width(instruction)).clamp(0, u32::MAX.into()) as u32);
        Some(Self { pointer, offset_register, reach })
    }

    fn operands(&self) -> impl Iterator<Item = Operand> {
        [self.pointer].into_iter().chain(self.offset_register)
    }
}

/// How many bytes an access moves.
fn width(instruction: &Instruction) -> i64 {
    // The descriptor's format and DST_SEL decide which part of an element is read, so it may be any.
    const MAX_ELEMENT_BYTES: i64 = 16;
    match instruction.opcode {
        opcode if opcode.has(Traits::BYTE) => 1,
        opcode if opcode.has(Traits::SHORT) => 2,
        opcode if opcode.has(Traits::FORMAT) => MAX_ELEMENT_BYTES,
        opcode => 4 * i64::from(opcode.data_words()),
    }
}

/// A computed access that a later one might share with.
#[derive(Clone, Copy)]
struct EarlierAccess {
    offset: CodeOffset,
    block: BlockId,
    slot: SlotId,
}

struct SlotAssigner<'a> {
    trace: &'a Trace,
    sharing: bool,
    slots: Slots,
    traced: FxHashMap<Pointer, SlotId>,
    /// The latest computed access by its pointer and offset register, and by its pointer alone.
    by_registers: FxHashMap<(Operand, Option<Operand>), EarlierAccess>,
    by_pointer: FxHashMap<Operand, EarlierAccess>,
    last_write: [Option<CodeOffset>; Sgpr::COUNT],
}

impl SlotAssigner<'_> {
    fn place(&mut self, offset: CodeOffset, site: AccessSite, block: BlockId, known: &TracerState) {
        let (slot, sharing) = match known.pointer(&site.pointer).filter(|_| site.offset_register.is_none()) {
            Some(words) => self.place_traced(words),
            None => {
                let (slot, sharing) = self.place_computed(&site, block);
                let this = EarlierAccess { offset, block, slot };
                self.by_registers.insert((site.pointer, site.offset_register), this);
                self.by_pointer.insert(site.pointer, this);
                (slot, sharing)
            }
        };
        let Slot { accesses, reach, .. } = &mut self.slots.all[slot.index()];
        accesses.push(offset);
        *reach = reach.zip(site.reach).map(|(so_far, this)| so_far.max(this));
        let AccessSite { pointer, offset_register, .. } = site;
        self.slots.accesses.push(SlotAccess { offset, slot, pointer, offset_register, sharing });
    }

    fn new_slot(&mut self, kind: SlotKind, description: String) -> SlotId {
        self.slots.all.push(Slot { kind, accesses: Vec::new(), reach: Some(0), description });
        SlotId(self.slots.all.len() as u32 - 1)
    }

    fn place_traced(&mut self, words: Pointer) -> (SlotId, Sharing) {
        if let Some(&slot) = self.traced.get(&words) {
            return (slot, Sharing::SameWords(self.slots.all[slot.index()].accesses[0]));
        }
        let slot = self.new_slot(SlotKind::Traced, self.trace.describe_words(&words));
        self.traced.insert(words, slot);
        (slot, Sharing::FirstTraced)
    }

    fn place_computed(&mut self, site: &AccessSite, block: BlockId) -> (SlotId, Sharing) {
        match self.shared_with(site, block) {
            Ok(earlier) => (earlier.slot, Sharing::SameRegisters(earlier.offset)),
            Err(obstacle) => {
                let registers: Vec<_> = site.operands().map(|operand| operand.to_string()).collect();
                (self.new_slot(SlotKind::Computed, registers.join(" + ")), Sharing::Apart(obstacle))
            }
        }
    }

    /// The earlier access that a computed one shares with.
    fn shared_with(&self, site: &AccessSite, block: BlockId) -> Result<EarlierAccess, Obstacle> {
        let is_tracked = |operand: Operand| operand.sgpr().is_some() && operand.sgprs().all(Sgpr::is_general);
        if !site.operands().all(is_tracked) {
            return Err(Obstacle::Untracked);
        }
        let Some(&earlier) = self.by_registers.get(&(site.pointer, site.offset_register)) else {
            let other = self.by_pointer.get(&site.pointer);
            return Err(other.map_or(Obstacle::FirstUse, |other| Obstacle::OffsetRegister { earlier: other.offset }));
        };
        if earlier.block != block {
            return Err(Obstacle::BlockEdge { earlier: earlier.offset });
        }
        let registers = site.operands().flat_map(Operand::sgprs);
        let latest = registers.filter_map(|register| Some((self.last_write[register.index()]?, register))).max();
        match latest {
            // An access reads before it writes, so the earlier one's own write lies between the two.
            Some((by, register)) if by >= earlier.offset => {
                Err(Obstacle::Write { earlier: earlier.offset, by, register })
            }
            _ if !self.sharing => Err(Obstacle::SharingOff { earlier: earlier.offset }),
            _ => Ok(earlier),
        }
    }
}
