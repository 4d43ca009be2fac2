//! The operands of the primitives that reach memory and images.

use super::Value;

/// An element of a buffer, as a vector instruction names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BufferAddress {
    pub descriptor: [Value; 4],
    pub index: Option<Value>,
    /// The VGPR offset plus the immediate, wrapped to 32 bits.
    pub offset: Value,
    pub scalar_offset: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryOperand {
    /// `s_load`: a 64-bit base and a signed offset. The sum's low two bits are dropped. EXEC plays no part.
    Scalar {
        base: [Value; 2],
        offset: Value,
    },
    /// `s_buffer_load`. The offset's low two bits are dropped. EXEC plays no part.
    ScalarBuffer {
        descriptor: [Value; 4],
        offset: Value,
    },
    Buffer(BufferAddress),
    /// A whole address, low word first.
    Global([Value; 2]),
    /// A byte offset in the lane's own scratch memory.
    Scratch(Value),
    /// A byte offset in the workgroup's LDS.
    Lds(Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessWidth {
    Byte,
    Short,
    Words(u8),
}

impl AccessWidth {
    pub const fn words(self) -> usize {
        match self {
            Self::Byte | Self::Short => 1,
            Self::Words(count) => count as usize,
        }
    }

    pub const fn bytes(self) -> u32 {
        match self {
            Self::Byte => 1,
            Self::Short => 2,
            Self::Words(count) => 4 * count as u32,
        }
    }
}

/// What an atomic stores, from the `old` value in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Swap,
    /// `data` if `old == compare`.
    CompareSwap,
    Add,
    Sub,
    /// `data - old`.
    ReverseSub,
    /// `old - data`, or 0 if that would wrap.
    ClampedSub,
    MinSigned,
    MinUnsigned,
    MaxSigned,
    MaxUnsigned,
    And,
    Or,
    Xor,
    /// `(old & !data) | compare`.
    MaskOr,
    /// 0 if `old >= data`, else `old + 1`.
    Increment,
    /// `data` if `old == 0` or `old > data`, else `old - 1`.
    Decrement,
    /// One word only.
    FloatAdd,
    FloatMin,
    FloatMax,
    FloatCompareSwap,
}

/// The instruction's `dim`, which says what its coordinates are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CoordinateDim {
    D1,
    D2,
    D3,
    /// s and t in 1..2, then the face plus 8 times the cube's index.
    Cube,
    D1Array,
    D2Array,
}

/// How a sample's mip level is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lod {
    Implicit,
    Bias(Value),
    Zero,
    Explicit(Value),
    /// Derivatives of the coordinates along x and y; those that the dimension lacks are 0.
    Gradient {
        x: [Value; 3],
        y: [Value; 3],
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sampling {
    pub sampler: [Value; 4],
    pub level: Lod,
    /// The `_cl` forms' least level.
    pub least_level: Option<Value>,
    /// The `_o` forms' word: signed six-bit texel offsets at bits 0, 8 and 16.
    pub offsets: Option<Value>,
    /// The `_c` forms' reference.
    pub compare: Option<Value>,
    /// Gathers this channel of four texels instead of filtering.
    pub gather: Option<u8>,
    /// The instruction's `unorm` bit.
    pub unnormalised: bool,
}

/// Reads give four 32-bit channels after DST_SEL; the lowering picks those in `dmask`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageAction {
    Sample(Sampling),
    /// Gives the clamped and the unclamped level.
    QueryLevel {
        sampler: [Value; 4],
    },
    /// Gives width, height, depth or layers, and the number of levels.
    QuerySize {
        level: Value,
    },
    Load {
        level: Option<Value>,
    },
    /// `data` is by channel, before DST_SEL; a channel that `dmask` lacks is 0.
    Store {
        level: Option<Value>,
        data: [Value; 4],
    },
    /// On a 32-bit texel; gives the old one.
    Atomic {
        op: AtomicOp,
        data: Value,
        compare: Option<Value>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageAccess {
    /// With `r128`, the last four words are 0.
    pub descriptor: [Value; 8],
    pub dimension: CoordinateDim,
    /// x, y, and z, face or layer, whatever the dimension: a 1D array's layer is third. Those that it lacks
    /// are 0. They are floats where a sampler is used, else integers.
    pub coordinates: [Value; 3],
    pub action: ImageAction,
}

impl BufferAddress {
    pub(super) fn for_each_operand(&mut self, visit: &mut impl FnMut(&mut Value)) {
        let offsets = [&mut self.offset, &mut self.scalar_offset];
        self.descriptor.iter_mut().chain(&mut self.index).chain(offsets).for_each(visit);
    }
}

impl MemoryOperand {
    /// Whether the access is made once for the wave, whatever EXEC holds.
    pub const fn is_scalar(&self) -> bool {
        matches!(self, Self::Scalar { .. } | Self::ScalarBuffer { .. })
    }

    pub(super) fn for_each_operand(&mut self, visit: &mut impl FnMut(&mut Value)) {
        match self {
            Self::Scalar { base, offset } => base.iter_mut().chain([offset]).for_each(visit),
            Self::ScalarBuffer { descriptor, offset } => descriptor.iter_mut().chain([offset]).for_each(visit),
            Self::Buffer(address) => address.for_each_operand(visit),
            Self::Global(address) => address.iter_mut().for_each(visit),
            Self::Scratch(offset) | Self::Lds(offset) => visit(offset),
        }
    }
}

impl ImageAccess {
    pub(super) fn for_each_operand(&mut self, visit: &mut impl FnMut(&mut Value)) {
        self.descriptor.iter_mut().chain(&mut self.coordinates).for_each(&mut *visit);
        match &mut self.action {
            ImageAction::Sample(Sampling { sampler, level, least_level, offsets, compare, .. }) => {
                sampler.iter_mut().chain(least_level).chain(offsets).chain(compare).for_each(&mut *visit);
                match level {
                    Lod::Implicit | Lod::Zero => {}
                    Lod::Bias(value) | Lod::Explicit(value) => visit(value),
                    Lod::Gradient { x, y } => x.iter_mut().chain(y).for_each(visit),
                }
            }
            ImageAction::QueryLevel { sampler } => sampler.iter_mut().for_each(visit),
            ImageAction::QuerySize { level } => visit(level),
            ImageAction::Load { level } => level.iter_mut().for_each(visit),
            ImageAction::Store { level, data } => data.iter_mut().chain(level).for_each(visit),
            ImageAction::Atomic { data, compare, .. } => std::iter::once(data).chain(compare).for_each(visit),
        }
    }
}

/// The 4 GiB of addresses through which a flat access reaches LDS or scratch memory. A capture does not say where they
/// lie, so they lie where Linux puts them, which no guest address can.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aperture {
    Shared = 0x1_0000,
    Private = 0x2_0000,
}

impl Aperture {
    pub const ALL: [Self; 2] = [Self::Shared, Self::Private];

    /// The high word of each of its addresses.
    pub const fn high_word(self) -> u32 {
        self as u32
    }

    pub const fn operand(self, offset: Value) -> MemoryOperand {
        match self {
            Self::Shared => MemoryOperand::Lds(offset),
            Self::Private => MemoryOperand::Scratch(offset),
        }
    }
}
