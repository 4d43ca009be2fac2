//! The facts about a draw's descriptors that a module is built for. Addresses and sizes are not among them.

use crate::pm4::{CompareFunction, Filter, Format, MipFilter, Reduction, SamplerDescriptor, Select, Wrap};
use crate::translate::interface::{HostTexture, ViewDimension};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Variant {
    pub(in crate::translate) buffers: Vec<BufferVariant>,
    pub(in crate::translate) textures: Vec<TextureVariant>,
    /// None for a null descriptor.
    pub(in crate::translate) stored: Vec<Option<StoredImageVariant>>,
}

impl Variant {
    pub(in crate::translate) fn is_paged(&self) -> bool {
        self.buffers.iter().any(|buffer| buffer.paged) || self.stored.iter().flatten().any(|image| image.paged)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct BufferVariant {
    /// The format and DST_SEL, if an access uses them. A descriptor with no format reads as zeros.
    pub format: Option<(Format, [Select; 4])>,
    /// The base or the stride is not a multiple of 4.
    pub unaligned: bool,
    /// An offset past the stride is out of range.
    pub bounds_offset: bool,
    /// Each lane has its own part: this is scratch memory.
    pub per_lane: bool,
    /// The lane's number is added to the index.
    pub add_lane: bool,
    /// The words of this many records are interleaved. Such a buffer is always paged.
    pub index_stride: Option<u32>,
    /// Accesses go through the page table.
    pub paged: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureVariant {
    pub dimension: ViewDimension,
    /// None for a null descriptor.
    pub host: Option<HostTexture>,
    pub backing: TextureBacking,
    /// The index of the bound sampler.
    pub sampler: usize,
    pub filtering: Filtering,
    /// The image is an FMASK, and this is each of its texels.
    pub fmask: Option<u32>,
}

/// Where a module finds a texture's texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TextureBacking {
    /// The texels are in the bound texture with this index.
    Bound(usize),
    /// The texels are read from guest memory, because the adapter has no binding left.
    Arena(StoredImageVariant),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Filtering {
    pub biased: bool,
    pub unnormalised: bool,
    /// The module filters texel by texel if this is set, because the host's sampler cannot do the work.
    pub by_texel: Option<TexelFilter>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TexelFilter {
    pub wrap: [Wrap; 3],
    pub magnify: Filter,
    pub minify: Filter,
    pub mip: MipFilter,
    pub reduction: Reduction,
    pub compare: CompareFunction,
    pub clamps_reference: bool,
    pub seamless_cube: bool,
}

impl TexelFilter {
    pub fn new(sampler: &SamplerDescriptor, clamps_reference: bool) -> Self {
        let &SamplerDescriptor { wrap, mag_filter, min_filter, mip_filter, reduction, compare, seamless_cube, .. } =
            sampler;
        Self {
            wrap,
            magnify: mag_filter,
            minify: min_filter,
            mip: mip_filter,
            reduction,
            compare,
            clamps_reference,
            seamless_cube,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StoredImageVariant {
    pub format: Format,
    pub select: [Select; 4],
    pub layered: bool,
    pub block_log2: [u32; 3],
    pub block_bytes: u32,
    pub toggles: [[u16; 16]; 3],
    pub paged: bool,
}
