//! What a draw or dispatch packet itself says, with any indirect arguments already read.

use crate::capture::Address;
use crate::pm4::Registers;
use crate::pm4::field::VGT_INDEX_TYPE;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IndexFormat {
    U16,
    U32,
    U8,
}

impl IndexFormat {
    /// From VGT_INDEX_TYPE.
    pub fn decode(registers: &Registers) -> Self {
        match registers.field(VGT_INDEX_TYPE::INDEX_TYPE) {
            0 => Self::U16,
            2 => Self::U8,
            _ => Self::U32,
        }
    }

    pub const fn bytes(self) -> u32 {
        match self {
            Self::U8 => 1,
            Self::U16 => 2,
            Self::U32 => 4,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IndexBuffer {
    /// Of the draw's first index.
    pub address: Address,
    /// How many indices may be read from there. Any later one is 0.
    pub capacity: u32,
    pub format: IndexFormat,
}

/// The base vertex and first instance are not here: programs add them from their user data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DrawCall {
    /// Indices, or vertices if there is no index buffer.
    pub count: u32,
    pub instances: u32,
    pub indices: Option<IndexBuffer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DispatchCall {
    /// Where the groups end on each axis; in threads if the initiator says USE_THREAD_DIMENSIONS.
    pub dimensions: [u32; 3],
    /// COMPUTE_DISPATCH_INITIATOR.
    pub initiator: u32,
}
