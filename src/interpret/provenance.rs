//! Follows one lane through a run, to tell afterwards where it was discarded and where an exported value came from.

use half::f16;
use rustc_hash::FxHashMap;

use super::{AccessKind, MemoryAccess, Space, Step, TexelPosition, Wave};
use crate::analysis::Program;
use crate::capture::Address;
use crate::isa::{ExportTarget, Fields, Instruction, Location, Operand, OperandSelect, Sgpr, ValueType, WaveRegister};
use crate::pm4::ImageDescriptor;
use crate::refusal::CodeOffset;

/// Compilers leave a wave whose pixels are all discarded by a branch to a block that clears exec. That block is at most
/// this many steps after the discard.
const EARLY_EXIT_STEPS: usize = 4;

/// A value that is worth tracing back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suspect {
    NaN,
    Infinity,
    Zero,
}

impl Suspect {
    pub fn is(self, value: f32) -> bool {
        match self {
            Self::NaN => value.is_nan(),
            Self::Infinity => value.is_infinite(),
            Self::Zero => value == 0.0,
        }
    }

    /// `half` says which half of the word holds a 16-bit float, if one does.
    fn is_in(self, word: u32, half: Option<usize>) -> bool {
        self.is(half.map_or(f32::from_bits(word), |half| f16::from_bits((word >> (16 * half)) as u16).to_f32()))
    }
}

/// The first instruction in the chain that carried a suspect value to an export.
#[derive(Clone, Debug, PartialEq)]
pub struct Origin {
    pub suspect: Suspect,
    /// The exported channel that has the value.
    pub channel: usize,
    pub instruction: CodeOffset,
    pub source: ValueSource,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ValueSource {
    Texel(TexelRead),
    /// An image instruction gave it, though none of the texels that it read has it.
    Image(ImageDescriptor),
    Memory(Address),
    /// A load was out of range, and gave zeros.
    OutOfRange,
    Attribute {
        index: u8,
        channel: u8,
    },
    UserData(u8),
    /// The instruction made it from other values.
    Computed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TexelRead {
    pub image: ImageDescriptor,
    pub texel: TexelPosition,
    pub address: Address,
}

struct Load {
    accesses: Vec<MemoryAccess>,
    image: Option<ImageDescriptor>,
}

pub(super) struct LaneHistory<'a> {
    program: &'a Program,
    lane: usize,
    launched: Wave,
    /// For each step, its place in the program.
    executed: Vec<usize>,
    /// Each register's writes in order: the step, and the lane's new value.
    writes: FxHashMap<WaveRegister, Vec<(usize, u32)>>,
    loads: FxHashMap<usize, Load>,
    /// For each mask that has lost the lane, the step that took it out.
    dropped: [Option<usize>; Sgpr::COUNT],
    last_drop: Option<usize>,
    /// Where the lane left the mask of the last export that says which pixels are valid.
    pub discarded_at: Option<CodeOffset>,
}

impl<'a> LaneHistory<'a> {
    /// The lane must be one of the first 32.
    pub fn new(program: &'a Program, launched: Wave, lane: usize) -> Self {
        let (executed, writes, loads, last_drop, discarded_at) = Default::default();
        Self { program, lane, launched, executed, writes, loads, dropped: [None; Sgpr::COUNT], last_drop, discarded_at }
    }

    /// Takes in a step, and the wave as that left it.
    pub fn record(&mut self, wave: &Wave, step: Step) {
        let (now, instruction) = (self.executed.len(), &self.program.instructions[step.instruction]);
        let is_active = self.has_lane(Sgpr::EXEC_LO, now);
        self.executed.push(step.instruction);
        self.follow_masks(now, instruction, wave);
        for register in instruction.writes().iter() {
            let value = match register {
                WaveRegister::Scalar(scalar) => wave.scalar(scalar),
                WaveRegister::Vector(vector) if is_active => wave.vector(vector, self.lane),
                _ => continue,
            };
            self.writes.entry(register).or_default().push((now, value));
        }
        let is_own = |access: &MemoryAccess| {
            access.kind != AccessKind::Store && access.lane.is_none_or(|lane| usize::from(lane) == self.lane)
        };
        let accesses: Vec<_> = step.accesses.into_iter().filter(is_own).collect();
        if !accesses.is_empty() || step.image.is_some() {
            self.loads.insert(now, Load { accesses, image: step.image.map(|used| used.image) });
        }
        if matches!(instruction.fields, Fields::Export(export) if export.valid_mask) {
            let dropped = self.dropped[Sgpr::EXEC_LO.index()].unwrap_or(now);
            self.discarded_at = (!is_active).then(|| self.instruction(dropped).offset);
        }
    }

    fn follow_masks(&mut self, now: usize, instruction: &Instruction, wave: &Wave) {
        let (is_scalar, reads) = (!instruction.is_per_lane(), instruction.reads());
        let masks = || reads.sgprs().filter(move |&register| is_scalar || register == Sgpr::EXEC_LO);
        let inherited = masks().filter_map(|register| self.dropped[register.index()]).min();
        let narrows = is_scalar
            && instruction.opcode.mnemonic().starts_with("s_and")
            && masks().any(|register| self.has_lane(register, now));
        let earlier = self.last_drop.filter(|step| masks().next().is_none() && now - step <= EARLY_EXIT_STEPS);
        for register in instruction.writes().sgprs() {
            let leaves_exec = register == Sgpr::EXEC_LO && self.has_lane(register, now);
            let dropped = match () {
                () if wave.scalar(register) >> self.lane & 1 != 0 => None,
                () if leaves_exec => inherited.or(earlier).or(Some(now)),
                () if is_scalar || register == Sgpr::EXEC_LO => inherited.or(narrows.then_some(now)),
                () => None,
            };
            self.dropped[register.index()] = dropped;
            self.last_drop = dropped.filter(|&step| step == now).or(self.last_drop);
        }
    }

    fn instruction(&self, step: usize) -> &'a Instruction {
        &self.program.instructions[self.executed[step]]
    }

    fn has_lane(&self, mask: Sgpr, step: usize) -> bool {
        self.before(WaveRegister::Scalar(mask), step).1 >> self.lane & 1 != 0
    }

    /// The last write to a register before a step, if there is one, and the value that the step finds.
    fn before(&self, register: WaveRegister, step: usize) -> (Option<usize>, u32) {
        let writes = self.writes.get(&register).map_or(&[][..], Vec::as_slice);
        match (writes[..writes.partition_point(|&(at, _)| at < step)].last(), register) {
            (Some(&(at, value)), _) => (Some(at), value),
            (None, WaveRegister::Scalar(scalar)) => (None, self.launched.scalar(scalar)),
            (None, WaveRegister::Vector(vector)) => (None, self.launched.vector(vector, self.lane)),
            (None, WaveRegister::Scc) => (None, 0),
        }
    }

    /// Every texel that the lane read, in order.
    pub fn texels(&self) -> impl Iterator<Item = TexelRead> + '_ {
        let loads = (0..self.executed.len()).filter_map(|step| self.loads.get(&step));
        loads.flat_map(|load| load.accesses.iter().filter_map(|access| texel_read(load.image?, access)))
    }

    pub fn last_export(&self, target: ExportTarget) -> Option<CodeOffset> {
        let mut instructions = (0..self.executed.len()).map(|step| self.instruction(step));
        instructions
            .rfind(|it| matches!(it.fields, Fields::Export(export) if export.target == target))
            .map(|it| it.offset)
    }

    /// Walks back from a channel of an export, through operands that have the suspect value too.
    pub fn origin(&self, target: ExportTarget, channel: usize, suspect: Suspect) -> Option<Origin> {
        let (mut step, export) =
            (0..self.executed.len()).rev().find_map(|step| match self.instruction(step).fields {
                Fields::Export(export) if export.target == target && export.enabled >> channel & 1 != 0 => {
                    Some((step, export))
                }
                _ => None,
            })?;
        let mut half = export.compressed.then_some(channel % 2);
        let operand = self.instruction(step).sources.get(if export.compressed { channel / 2 } else { channel })?;
        let mut register = register_of(operand)?;
        let source = loop {
            let Some(writer) = self.before(register, step).0 else {
                let WaveRegister::Scalar(scalar) = register else { break ValueSource::Computed };
                break self.program.setup.user_word(scalar).map_or(ValueSource::Computed, ValueSource::UserData);
            };
            step = writer;
            if let Some(load) = self.loads.get(&step) {
                break loaded(load, self.instruction(step), register, suspect);
            } else if let Fields::Interpolation(it) = self.instruction(step).fields {
                break ValueSource::Attribute { index: it.attribute, channel: it.channel };
            }
            match self.suspect_operand(step, half, suspect) {
                Some(found) => (register, half) = found,
                None => break ValueSource::Computed,
            }
        };
        Some(Origin { suspect, channel, instruction: self.instruction(step).offset, source })
    }

    /// A register that a step read and that has the suspect value, with the half that has it.
    fn suspect_operand(
        &self,
        step: usize,
        half: Option<usize>,
        suspect: Suspect,
    ) -> Option<(WaveRegister, Option<usize>)> {
        let instruction = self.instruction(step);
        let mnemonic = instruction.opcode.mnemonic();
        let packs = mnemonic.starts_with("v_cvt_pk") || mnemonic.starts_with("v_pack_");
        let feeds = |&(index, _): &(usize, &Operand)| !packs || half.is_none_or(|half| half == index);
        instruction.sources.iter().enumerate().filter(feeds).find_map(|(_, operand)| {
            let half = match operand.value_type {
                ValueType::Mask => return None,
                ValueType::Float16 => Some(usize::from(operand.modifiers.select == OperandSelect::Word1)),
                ValueType::Float32 => None,
                _ => half,
            };
            let register = register_of(operand)?;
            suspect.is_in(self.before(register, step).1, half).then_some((register, half))
        })
    }
}

fn register_of(operand: &Operand) -> Option<WaveRegister> {
    match operand.location {
        Location::Scalar(register) => Some(WaveRegister::Scalar(register)),
        Location::Vector(register) => Some(WaveRegister::Vector(register)),
        _ => None,
    }
}

fn texel_read(image: ImageDescriptor, access: &MemoryAccess) -> Option<TexelRead> {
    Some(TexelRead { image, texel: access.texel.filter(|_| access.in_range)?, address: Address::new(access.address) })
}

/// Where a load found what it put in `register`.
fn loaded(load: &Load, instruction: &Instruction, register: WaveRegister, suspect: Suspect) -> ValueSource {
    if let Some(image) = load.image {
        let has_it = |access: &&MemoryAccess| access.value.iter().any(|&word| suspect.is_in(word, None));
        let found = load.accesses.iter().filter(has_it).find_map(|access| texel_read(image, access));
        return found.map_or(ValueSource::Image(image), ValueSource::Texel);
    }
    let word = instruction.writes().iter().position(|written| written == register).unwrap_or(0);
    let mut words = load.accesses.iter().flat_map(|access| {
        let width = u64::from(access.bytes) / access.value.len().max(1) as u64;
        (0..access.value.len() as u64).map(move |index| (access, access.address + index * width))
    });
    match words.nth(word) {
        Some((access, _)) if !access.in_range => ValueSource::OutOfRange,
        Some((access, address)) if access.space == Space::Guest => ValueSource::Memory(Address::new(address)),
        _ => ValueSource::Computed,
    }
}
