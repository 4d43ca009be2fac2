//! What one instruction did to memory.

use smallvec::SmallVec;

use crate::capture::Address;
use crate::pm4::{ImageDescriptor, SamplerDescriptor};

/// One instruction, run by one wave.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Step {
    /// The wave's place in its group.
    pub wave: usize,
    /// The instruction's place in `Program::instructions`.
    pub instruction: usize,
    /// By rising lane.
    pub accesses: Vec<MemoryAccess>,
    pub image: Option<ImageUse>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Guest,
    Lds,
    Scratch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Load,
    Store,
    Atomic,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MemoryAccess {
    pub kind: AccessKind,
    pub space: Space,
    /// `None` for a scalar access.
    pub lane: Option<u8>,
    /// A guest address, or an offset in LDS or in the lane's scratch memory.
    pub address: u64,
    pub bytes: u32,
    /// Out of range, a load gives zeros and a store is dropped.
    pub in_range: bool,
    /// The words that were read or written, decoded if they have a format. For an atomic, the new ones.
    pub value: SmallVec<[u32; 4]>,
    pub texel: Option<TexelPosition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct TexelPosition {
    /// The level is counted in the resource, not in the view.
    pub level: u32,
    /// x, y, and the slice, face or layer.
    pub position: [u32; 3],
}

/// The image of an image instruction.
#[derive(Clone, Debug, PartialEq)]
pub struct ImageUse {
    pub image: ImageDescriptor,
    pub sampler: Option<SamplerDescriptor>,
    /// For each lane that sampled with derivatives: how many texels of the base level one pixel steps over.
    pub texels_per_pixel: Vec<f32>,
    /// For a gather: the lane and address of each texel that a sample with the same operands would read.
    pub equivalent_sample: Vec<(u8, Address)>,
}
