//! The primitive operations in which each instruction's meaning is written once. The translator and the
//! interpreter are their two back ends.
//!
//! The rules:
//! - A [`Body`] is straight-line code. Each [`Op`] defines one [`Value`], and uses only earlier ones.
//! - A value has one [`Type`] and exists in every lane. Floats, halves and 64-bit integers travel as words.
//! - Operations run in order, so a lowering reads all that it needs before it writes.
//! - A value written to a scalar register or to SCC, or used as a branch condition, a descriptor or a
//!   register index, is the same in all lanes.
//! - Vector writes, vector memory operations and exports act in active lanes only. Everything else ignores EXEC.

mod arithmetic;
mod memory;

pub use arithmetic::{Binary, Ternary, Type, Unary};
pub use memory::{
    AccessWidth, Aperture, AtomicOp, BufferAddress, CoordinateDim, ImageAccess, ImageAction, Lod, MemoryOperand,
    Sampling,
};

pub use super::ExportTarget;
use super::{Sgpr, Vgpr};

/// The result of an operation: its position in the [`Body`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub u32);

impl Value {
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// Lanes 0 to 31 of a wave, or 32 to 63.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Half {
    Low,
    High,
}

/// One channel of one of a pixel program's attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AttributeChannel {
    pub index: u8,
    pub channel: u8,
}

impl std::fmt::Display for AttributeChannel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "attr{}.{}", self.index, ['x', 'y', 'z', 'w'][usize::from(self.channel)])
    }
}

/// What `v_interp_mov` reads: the provoking vertex's value, or another vertex's difference from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parameter {
    P0,
    P10,
    P20,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Export {
    pub target: ExportTarget,
    /// The enabled channels. When `compressed`, the first two hold two 16-bit channels each.
    pub channels: [Option<Value>; 4],
    pub compressed: bool,
    /// EXEC says which pixels survive.
    pub valid_mask: bool,
}

/// The immediate of an `s_sendmsg` of MSG_GS or MSG_GS_DONE.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GeometryMessage(pub u16);

impl GeometryMessage {
    /// `None` for a message that neither emits nor cuts.
    pub fn new(immediate: u16) -> Option<Self> {
        Some(Self(immediate)).filter(|message| matches!(immediate & 15, 2 | 3) && (message.emits() || message.cuts()))
    }

    pub const fn cuts(self) -> bool {
        self.0 >> 4 & 1 != 0
    }

    pub const fn emits(self) -> bool {
        self.0 >> 5 & 1 != 0
    }

    pub const fn stream(self) -> usize {
        self.0 as usize >> 8 & 3
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Word(u32),
    Bool(bool),
    Unary(Unary, Value),
    Binary(Binary, Value, Value),
    Ternary(Ternary, Value, Value, Value),
    /// Condition, value if true, value if false; of any one type.
    Select(Value, Value, Value),
    /// One word of a load's, an atomic's or an image operation's result.
    Extract(Value, u8),

    ReadScalar(Sgpr),
    WriteScalar(Sgpr, Value),
    ReadScc,
    WriteScc(Value),
    /// Sets the bits of MODE that `mask` has. The instructions after it are lowered for the new mode.
    WriteMode {
        mask: u32,
        bits: Value,
    },
    ReadVector(Vgpr),
    /// Writes active lanes; with `only`, those of them in which it is true.
    WriteVector {
        register: Vgpr,
        value: Value,
        only: Option<Value>,
    },
    /// Relative moves: the register `index` above `base`. Past the last register, a read gives 0 and a write is lost.
    ReadScalarAt {
        base: Sgpr,
        index: Value,
    },
    WriteScalarAt {
        base: Sgpr,
        index: Value,
        value: Value,
    },
    ReadVectorAt {
        base: Vgpr,
        index: Value,
    },
    WriteVectorAt {
        base: Vgpr,
        index: Value,
        value: Value,
    },
    /// A word of the address of the instruction `offset` bytes into the program.
    CodeAddress {
        offset: u32,
        half: Half,
    },

    /// The lane's number in its wave.
    Lane,
    /// The lane's bit of EXEC.
    Active,
    /// The lane's bit of a mask, from its low and high words. In wave32 the high word is ignored.
    LaneBit(Value, Value),
    /// A word with a bit for each lane of that half in which the condition holds, active or not.
    Ballot(Value, Half),
    /// The word in the first active lane, or in lane 0 if none is active.
    FirstLane(Value),
    /// `lane` is the same in all lanes, and is taken modulo the wave size.
    ReadLane {
        register: Vgpr,
        lane: Value,
    },
    WriteLane {
        register: Vgpr,
        lane: Value,
        value: Value,
    },
    /// The word or bool in another lane, active or not. `lane` is taken modulo the wave size.
    Shuffle {
        value: Value,
        lane: Value,
    },
    /// A shuffle within each four lanes, the one kind that a pixel program can make on the device.
    QuadShuffle {
        value: Value,
        lanes: [u8; 4],
    },

    /// Gives `unit`'s words; a byte or a short is zero-extended. Out of range, a word reads as 0.
    Load {
        place: MemoryOperand,
        unit: AccessWidth,
    },
    Store {
        place: MemoryOperand,
        unit: AccessWidth,
        data: Vec<Value>,
    },
    /// Gives four words: decoded by `format` if the instruction has one (with no DST_SEL), else by the
    /// descriptor's format and DST_SEL.
    LoadFormatted {
        address: BufferAddress,
        format: Option<u8>,
    },
    StoreFormatted {
        address: BufferAddress,
        format: Option<u8>,
        data: Vec<Value>,
    },
    /// Acts on as many words as `data` has, one or two, and gives their old values. `compare` is empty unless
    /// the operation takes a second operand.
    Atomic {
        place: MemoryOperand,
        op: AtomicOp,
        data: Vec<Value>,
        compare: Vec<Value>,
    },
    Image(Box<ImageAccess>),
    Barrier,

    /// P0 + i * P10 + j * P20. `v_interp_p1` only passes `i` on in its destination; `v_interp_p2` is this.
    Interpolate {
        attribute: AttributeChannel,
        i: Value,
        j: Value,
    },
    Parameter {
        attribute: AttributeChannel,
        which: Parameter,
    },
    Export(Export),
    /// A legacy geometry program's active lanes emit a vertex, end their strip, or both.
    Message(GeometryMessage),
    /// Whether the conditional branch that ends the block is taken. Jumps and ends need no operation.
    Branch(Value),
    /// Reports that a jump went to none of the targets that were found for it.
    LostJump,
}

/// The operations of one or more instructions.
#[derive(Clone, Debug, Default)]
pub struct Body {
    ops: Vec<Op>,
}

impl Body {
    pub fn with_capacity(ops: usize) -> Self {
        Self { ops: Vec::with_capacity(ops) }
    }

    #[inline]
    pub fn push(&mut self, op: Op) -> Value {
        self.ops.push(op);
        Value(self.ops.len() as u32 - 1)
    }

    pub fn ops(&self) -> &[Op] {
        &self.ops
    }

    pub fn clear(&mut self) {
        self.ops.clear();
    }
}

impl Op {
    pub const fn global_address(&self) -> Option<[Value; 2]> {
        match *self {
            Self::Load { place: MemoryOperand::Global(address), .. }
            | Self::Store { place: MemoryOperand::Global(address), .. }
            | Self::Atomic { place: MemoryOperand::Global(address), .. } => Some(address),
            _ => None,
        }
    }

    pub const fn uses_lds(&self) -> bool {
        matches!(
            self,
            Self::Load { place: MemoryOperand::Lds(_), .. }
                | Self::Store { place: MemoryOperand::Lds(_), .. }
                | Self::Atomic { place: MemoryOperand::Lds(_), .. }
        )
    }

    /// Visits each value that the operation uses.
    #[inline]
    pub fn for_each_operand(&self, mut visit: impl FnMut(Value)) {
        match *self {
            // These are most operations, and need no clone.
            Self::Word(_) | Self::Bool(_) | Self::ReadScalar(_) | Self::ReadVector(_) | Self::Active => {}
            Self::Unary(_, a) | Self::Extract(a, _) | Self::WriteVector { value: a, only: None, .. } => visit(a),
            Self::Binary(_, a, b) | Self::Interpolate { i: a, j: b, .. } => [a, b].into_iter().for_each(visit),
            Self::Ternary(_, a, b, c) | Self::Select(a, b, c) => [a, b, c].into_iter().for_each(visit),
            Self::Store { mut place, ref data, .. } => {
                place.for_each_operand(&mut |value| visit(*value));
                data.iter().copied().for_each(visit);
            }
            _ => self.clone().change_operands(|value| visit(*value)),
        }
    }

    pub fn change_operands(&mut self, mut visit: impl FnMut(&mut Value)) {
        let visit = &mut visit;
        match self {
            Self::Word(_)
            | Self::Bool(_)
            | Self::ReadScalar(_)
            | Self::ReadScc
            | Self::ReadVector(_)
            | Self::CodeAddress { .. }
            | Self::Lane
            | Self::Active
            | Self::Barrier
            | Self::LostJump
            | Self::Message(_)
            | Self::Parameter { .. } => {}
            Self::Unary(_, a)
            | Self::Extract(a, _)
            | Self::WriteScalar(_, a)
            | Self::WriteScc(a)
            | Self::WriteMode { bits: a, .. }
            | Self::ReadScalarAt { index: a, .. }
            | Self::ReadVectorAt { index: a, .. }
            | Self::Ballot(a, _)
            | Self::FirstLane(a)
            | Self::ReadLane { lane: a, .. }
            | Self::QuadShuffle { value: a, .. }
            | Self::Branch(a) => visit(a),
            Self::Binary(_, a, b)
            | Self::WriteScalarAt { index: a, value: b, .. }
            | Self::WriteVectorAt { index: a, value: b, .. }
            | Self::LaneBit(a, b)
            | Self::WriteLane { lane: a, value: b, .. }
            | Self::Shuffle { value: a, lane: b }
            | Self::Interpolate { i: a, j: b, .. } => [a, b].into_iter().for_each(visit),
            Self::Ternary(_, a, b, c) | Self::Select(a, b, c) => [a, b, c].into_iter().for_each(visit),
            Self::WriteVector { value, only, .. } => std::iter::once(value).chain(only).for_each(visit),
            Self::Load { place, .. } => place.for_each_operand(visit),
            Self::Store { place, data, .. } => {
                place.for_each_operand(visit);
                data.iter_mut().for_each(visit);
            }
            Self::LoadFormatted { address, .. } => address.for_each_operand(visit),
            Self::StoreFormatted { address, data, .. } => {
                address.for_each_operand(visit);
                data.iter_mut().for_each(visit);
            }
            Self::Atomic { place, data, compare, .. } => {
                place.for_each_operand(visit);
                data.iter_mut().chain(compare).for_each(visit);
            }
            Self::Image(access) => access.for_each_operand(visit),
            Self::Export(export) => export.channels.iter_mut().flatten().for_each(visit),
        }
    }
}
