//! The types that pass between the translator and `gpu`.

use std::ops::Range;

use smallvec::SmallVec;

use super::page_table::PageTable;
use crate::analysis::{CodeLayout, SlotId};
pub use crate::analysis::{Inputs, LaunchState};
use crate::capture::Address;
use crate::pm4::layout::AddressConfig;
pub use crate::pm4::state::AttributeSource;
use crate::pm4::state::LogicOperation;
use crate::pm4::state::{Distance, PositionFormat, ShadedLayout};
use crate::pm4::{BufferDescriptor, Format, ImageDescriptor, NotReplayed, Numeric, SamplerDescriptor, Select};
use crate::refusal::CodeOffset;

pub const ENTRY_POINT: &str = "main";

pub mod binding {
    /// The group that all pipelines share.
    pub const SHARED_GROUP: u32 = 0;
    /// The vertex or compute program's uniform block, and the pixel program's: [`CONSTANTS_BYTES`] each.
    pub const CONSTANTS: u32 = 0;
    pub const PIXEL_CONSTANTS: u32 = 1;
    /// A storage buffer, read-write if the link says that the draw writes memory, and always in a dispatch.
    pub const ARENA: u32 = 2;
    /// A read-write storage buffer of [`OBSERVATION_BYTES`], zeroed once. Vertex modules use it only in a draw
    /// that writes memory.
    pub const OBSERVATION: u32 = 3;
    /// The storage buffers of [`crate::translate::PageTable`] and of its log, in the same groups as a read-write arena.
    pub const PAGE_TABLE: u32 = 8;
    pub const ACCESS_LOG: u32 = 9;
    /// The storage buffer of [`super::OverflowUse`], likewise.
    pub const OVERFLOW: u32 = 10;
    /// The groups of the vertex or compute program's textures and samplers, and of the pixel program's.
    pub const TEXTURE_GROUP: u32 = 1;
    pub const PIXEL_TEXTURE_GROUP: u32 = 2;
    /// Texture n is at binding n, and sampler n at this plus n. No sampler compares.
    pub const FIRST_SAMPLER: u32 = 256;

    pub const CONSTANTS_BYTES: u32 = 16 << 10;
    pub const OBSERVATION_BYTES: u32 = 256;
    /// The observation word in which a loop that hits its bound leaves the [`super::DrawUniforms`]'s `tag`.
    pub const CUT_LOOP_WORD: u32 = 0;
    /// Set in that word if a jump missed its targets, and no loop was cut.
    pub const LOST_JUMP_BIT: u32 = 1 << 31;
    /// The observation word that 64-bit atomics take as their lock.
    pub const LOCK_WORD: u32 = 1;
}

/// The arguments that one draw or dispatch gives a program.
#[derive(Clone, Copy)]
pub struct ProgramArguments<'a> {
    pub user_data: &'a [u32],
    pub system_sgprs: [u32; 8],
    pub code: Address,
    /// Where this draw's routines lie.
    pub layout: &'a CodeLayout,
    /// The layout of an image that the program stores to depends on this.
    pub address_config: AddressConfig,
    /// TA_BC_BASE_ADDR, or TA_CS_BC_BASE_ADDR in a dispatch, as a byte address.
    pub border_colours: Address,
    /// The adapter binds this many textures to a stage. The module reads any more from the arena.
    pub max_textures: usize,
}

/// Guest memory as the draw will see it.
pub trait ScalarMemory {
    /// Fills `words`, or answers false if any of them is not mapped. A load may lie in a branch that the draw
    /// does not take, so that is no error by itself.
    fn read_words(&mut self, address: Address, words: &mut [u32]) -> bool;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Usage {
    /// The CPU has read the range through [`ScalarMemory`], so it needs no place in the arena.
    Preloaded,
    Read,
    Written,
}

/// A range of guest memory that the program may access. It may run past its mapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GuestRange {
    /// None for an image that the program stores to.
    pub slot: Option<SlotId>,
    /// This is None for such an image, and for the base address of scalar loads.
    pub descriptor: Option<BufferDescriptor>,
    pub address: Address,
    pub bytes: u64,
    pub usage: Usage,
    /// The module reaches it through the page table. Otherwise its mapped start is placed whole.
    pub paged: bool,
}

impl GuestRange {
    /// The placeholder for a buffer or image that accesses no memory.
    pub(super) const NONE: Self =
        Self { slot: None, descriptor: None, address: Address::NULL, bytes: 0, usage: Usage::Preloaded, paged: false };
}

/// How a module declares a texture. A 1D image is a 2D one of height 1; the view starts at BASE_LEVEL and BASE_ARRAY.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ViewDimension {
    D2,
    D2Array,
    D3,
    Cube,
    CubeArray,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextureUse {
    /// None for a null descriptor: bind any float texture of `dimension`; the module gives zeros.
    pub image: Option<ImageDescriptor>,
    pub dimension: ViewDimension,
    /// An index into `Bindings::samplers`; None if the program only loads or queries.
    pub sampler: Option<usize>,
    pub first_use: CodeOffset,
}

/// The resources that a program's draw-uniform code names for one draw.
#[derive(Clone, Debug, Default)]
pub struct Resources {
    pub ranges: Vec<GuestRange>,
    pub textures: Vec<TextureUse>,
    pub samplers: Vec<SamplerDescriptor>,
    /// The image levels that the program reaches through `ranges`, each as a view of that level alone.
    pub levels_in_memory: Vec<ImageDescriptor>,
    /// Set if the program looks addresses up in the page table.
    pub lookups: Option<Usage>,
    pub missing: Option<MissingLoad>,
    /// The fields of its descriptors that are not replayed.
    pub notes: Vec<NotReplayed>,
}

/// A draw-uniform scalar load, and the words that it gave in one draw.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UniformLoad {
    pub offset: CodeOffset,
    pub words: Vec<u32>,
}

/// A scalar load that found no memory, and so gave zeros.
#[derive(Clone, Copy, Debug)]
pub struct MissingLoad {
    pub load: CodeOffset,
    pub address: Address,
    /// Every path through the program makes this load. The CPU also runs loads that a branch may skip.
    pub is_certain: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NumberKind {
    Float,
    Unsigned,
    Signed,
}

/// The texture that the device side chose for a [`TextureUse`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HostTexture {
    pub kind: NumberKind,
    /// Where each of the program's channels is in the host's texel: DST_SEL, composed with any reordering.
    pub swizzle: [Select; 4],
}

/// Where a range lies in the arena. `offset` equals the guest address modulo 16; `bytes` is 0 if it is unmapped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    pub offset: u32,
    pub bytes: u32,
}

#[derive(Clone, Copy)]
pub struct Placements<'a> {
    /// One for each of `Resources::ranges`.
    pub ranges: &'a [Placement],
    /// For lookups: the table, and the stage's position among those that use it.
    pub pages: Option<(&'a PageTable, usize)>,
}

/// The fixed-function values that a module reads from its uniform block.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DrawUniforms {
    /// A non-zero number that identifies the event when a loop hits its bound.
    pub tag: u32,
    /// The host's clip position is the program's times `position_scale`, plus w times `position_offset`.
    pub position_scale: [f32; 3],
    pub position_offset: [f32; 3],
    /// The guest's own scale and offset of z.
    pub window_depth: [f32; 2],
    /// A step of one pixel to the right and one row down, in the host's normalised device coordinates.
    pub pixel_step: [f32; 2],
    /// The default, minimum and maximum point widths, in pixels.
    pub point_size: [f32; 3],
    /// A point has this height if the program exports no size, and a line has this width.
    pub point_height: f32,
    /// A primitive is dropped if all of its x, or of its y, lie on one side beyond w times this.
    pub discard_band: [f32; 2],
    pub user_planes: [[f32; 4]; 6],
    /// Where the sample lies, in pixels from the centre.
    pub sample_offset: [f32; 2],
    pub depth_bounds: [f32; 2],
    /// The mask and the value for [`PixelTests::stencil_bits`].
    pub stencil_bits: [u32; 2],
    /// The module adds this to the host's workgroup id.
    pub first_group: [u32; 3],
    /// Threads at or past this, counted from group 0, start inactive.
    pub thread_limit: [u32; 3],
}

/// How the host's vertex index maps to the guest's. The host draws with base vertex and first instance 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expansion {
    /// The two indices are equal.
    None,
    /// Guest index times 4 plus a corner: bit 0 is right and bit 1 is down. Two triangles make a point.
    Points,
    /// As for `Triangles`, with a host vertex for each of [`Self::CORNERS`].
    Rectangles,
    /// Where a module needs the whole primitive: the host draws three vertices a triangle, not indexed, and vertex
    /// attribute 0 (`Uint32x3`) holds the triangle's three guest indices.
    Triangles,
    /// As for `Triangles`, with two host vertices. A line's second index stands for its third too.
    Lines,
    /// As for `Lines`, with a host vertex for each of [`Self::CORNERS`]: bit 0 is the end and bit 1 the side.
    WideLines,
}

impl Expansion {
    /// The two triangles of a point or a rectangle.
    pub const CORNERS: [u32; 6] = [0, 1, 2, 2, 1, 3];

    pub fn has_triangle_buffer(self) -> bool {
        !matches!(self, Self::None | Self::Points)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ColourOutput {
    /// The target's format, if the module must round to it: for a logic operation, or since the host's is wider.
    pub rounds_to: Option<Format>,
    /// With the binding of a texture that holds the target as the draw found it.
    pub logic: Option<(LogicOperation, u32)>,
    /// The n of the `mrtn` that feeds this attachment.
    pub export: u8,
    /// The type of a compressed export's 16-bit channels.
    pub packing: Numeric,
    /// The export format is 32_AR: the second exported channel is alpha.
    pub alpha_in_green: bool,
    pub kind: NumberKind,
    /// Which exported channel goes to each of the host's.
    pub swizzle: [Select; 4],
}

/// How a pixel module treats the one sample that it is rasterised at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SampleLink {
    /// Attributes are moved from the sample back to the pixel's centre.
    pub attributes_at_centre: bool,
    pub position_at_sample: bool,
    /// The sample's number, if an exported mask or alpha decides whether it is kept.
    pub number: u8,
    /// With alpha to coverage, the number of samples.
    pub alpha_steps: Option<u8>,
}

/// The tests that wgpu lacks, and that a pixel module does instead.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PixelTests {
    /// The binding of a texture that holds the depth as the draw found it.
    pub depth_bounds: Option<u32>,
    /// A pixel is kept only if its exported stencil value has certain bits.
    pub stencil_bits: bool,
}

/// The draw state that changes a vertex or pixel module.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DrawLink {
    pub expansion: Expansion,
    pub position_format: PositionFormat,
    /// A point takes its size from the second position export.
    pub point_size: bool,
    /// The adapter has clip distances. If it does not, the pixel module discards instead.
    pub host_clips: bool,
    /// The host clamps depth, so its position may not have the z that the pixel program should see.
    pub host_clamps: bool,
    /// The distances that the modules must apply, because the host does not.
    pub distances: SmallVec<[Distance; 8]>,
    pub attributes: Vec<AttributeSource>,
    pub spill: Option<Spill>,
    /// There is one entry for each host attachment.
    pub colour: [Option<ColourOutput>; 8],
    /// `mrt1` is the first attachment's second blend source.
    pub dual_source: bool,
    /// There is a depth attachment, and Z_EXPORT_ENABLE is set.
    pub depth_export: bool,
    /// The depth export's third channel says which samples are kept.
    pub mask_export: bool,
    pub sample: SampleLink,
    pub tests: PixelTests,
    /// The depth and stencil tests, and their writes, come before the pixel program.
    pub early_tests: bool,
    /// `Lifted::writes_memory` is true of either program, or one writes to the page table's log.
    pub writes_memory: bool,
}

/// The adapter passes too few vectors, so the pixel module reads the rest from the records of shaded vertices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Spill {
    pub layout: ShadedLayout,
    /// The adapter's limit.
    pub max_varyings: u32,
}

/// What the adapter allows a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Capabilities {
    /// The adapter has 64-bit floats, and the 64-bit integers that the module needs to split them into words.
    pub doubles: bool,
    pub workgroup_bytes: u32,
    /// An invocation's loops may make this many trips in all.
    pub loop_trips: u32,
    /// It compiles with LLVM for the CPU, which is slow on long blocks and large private arrays.
    pub is_software: bool,
}

pub struct Translation {
    pub module: naga::Module,
    /// Where the module only approximates the program.
    pub notes: Vec<String>,
    /// The program has a loop, so the observation buffer is worth reading.
    pub loops: bool,
    pub overflow: OverflowUse,
}

/// How a module uses the overflow buffer, which holds what its workgroup or private memory cannot.
#[derive(Clone, Copy, Debug, Default)]
pub enum OverflowUse {
    #[default]
    None,
    /// Each workgroup of one host dispatch has `bytes` of it. LDS `needs_zeros`, which it gets in workgroup memory too.
    ByGroup { bytes: u32, needs_zeros: bool },
    /// A draw's invocations share `bytes` of it, whose first must be `zeros`.
    Shared { bytes: u32, zeros: u32 },
}

/// A program's WGSL or IR, and the lines that each instruction became.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub text: String,
    pub lines: Vec<(CodeOffset, Range<usize>)>,
}
