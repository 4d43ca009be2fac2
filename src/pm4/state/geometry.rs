//! The geometry engine's state: tessellation, the geometry stage, stream-out, and the routing of primitives.

use super::program::{LDS_GRANULE, ProgramRegisters, graphics_program};
use super::{DrawState, Float, Primitive, Scissor, StageProgram, Viewport, base_address, unsupported};
use crate::capture::Address;
use crate::pm4::field::*;
use crate::pm4::{Register, Registers};
use crate::refusal::Refusal;

const VIEWPORTS: u32 = 16;
const MAX_CONTROL_POINTS: u32 = 32;
const MAX_NGG_THREADS: u32 = 256;

/// What a draw needs when its vertices cannot be shaded one by one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GeometryState {
    /// How the indices form primitives. With a hull stage they form patches instead.
    pub topology: Primitive,
    pub hull: Option<HullStage>,
    pub geometry: Option<GeometryStage>,
    /// The most vertices and primitives that the driver sized a group's LDS for. 0 is no limit.
    pub group_vertices: u32,
    pub group_primitives: u32,
    /// A group gets the numbers of its primitives' vertices times this.
    pub vertex_stride: u32,
    pub streamout: Streamout,
    /// No two primitives may share a vertex, since vertices carry their primitive's id.
    pub primitive_ids: bool,
    pub exports_layer: bool,
    /// Empty unless the viewport's index is exported.
    pub viewports: Vec<(Viewport, Scissor)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Domain {
    Isolines,
    Triangle,
    Quad,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Partitioning {
    Integer,
    PowerOfTwo,
    FractionalOdd,
    FractionalEven,
}

/// VGT_TF_PARAM, and the limits on factors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tessellation {
    pub domain: Domain,
    pub partitioning: Partitioning,
    /// Points, lines or triangles.
    pub output: Primitive,
    /// As seen with v growing downwards.
    pub clockwise: bool,
    pub levels: [Float; 2],
}

/// The merged LS and HS program, and the tessellator after it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HullStage {
    pub program: StageProgram,
    pub lds_bytes: u32,
    pub patches_in_group: u32,
    pub input_points: u32,
    pub output_points: u32,
    pub tessellation: Tessellation,
    pub factor_ring: Address,
    pub factor_ring_words: u32,
    /// Each group leaves its control points in one of these buffers, for the domain program.
    pub off_chip_buffers: u32,
    pub off_chip_bytes: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GeometryStage {
    pub invocations: u32,
    pub max_vertices: u32,
    /// The most vertices that a whole NGG group may put out. 0 is no limit.
    pub group_output: u32,
    /// What strips are made of: points, lines, triangles or rectangles.
    pub output: Primitive,
    /// `None` in NGG, where the geometry program is the draw's last before the rasteriser.
    pub legacy: Option<LegacyGeometry>,
}

/// A merged ES and GS program that writes its vertices to the GSVS ring, which the copy program reads.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LegacyGeometry {
    pub program: StageProgram,
    pub lds_bytes: u32,
    pub ring_bytes: u64,
    /// The words that one thread has in the ring, and where each stream's part of them starts.
    pub item_words: u32,
    pub stream_starts: [u32; 4],
    /// The words of one vertex in each stream.
    pub vertex_words: [u32; 4],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Streamout {
    /// For each stream that is on, a mask of its buffers.
    pub streams: [Option<u8>; 4],
    pub buffers: [StreamoutBuffer; 4],
    /// SO_EN, SO_BASEn_EN and OC_LDS_EN, which say what follows the user data of a legacy vertex program.
    pub has_config: bool,
    pub has_offset: [bool; 4],
    pub has_off_chip_offset: bool,
}

/// Sizes are in words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct StreamoutBuffer {
    pub offset: u32,
    pub size: u32,
    pub stride: u32,
}

impl GeometryState {
    /// Whether the registers alone show that the draw needs this state.
    pub(super) fn is_needed(registers: &Registers, state: &DrawState) -> bool {
        registers.flag(VGT_SHADER_STAGES_EN::HS_EN)
            || registers.flag(VGT_SHADER_STAGES_EN::GS_EN)
            || registers.flag(VGT_STRMOUT_CONFIG::STREAMOUT_n_EN.first(4))
            || has_primitive_ids(registers)
            || state.vertex.misc_vector
                && (registers.flag(PA_CL_VS_OUT_CNTL::USE_VTX_VIEWPORT_INDX)
                    || registers.flag(PA_CL_VS_OUT_CNTL::USE_VTX_RENDER_TARGET_INDX) && state.layers() > 1)
    }

    pub fn decode(registers: &Registers, state: &DrawState) -> Result<Self, Refusal> {
        use VGT_GS_ONCHIP_CNTL::*;
        let (hull, geometry) = (HullStage::decode(registers)?, GeometryStage::decode(registers)?);
        let exports = |flag| state.vertex.misc_vector && registers.flag(flag);
        let viewport = |index| {
            let viewport = Viewport::decode(registers, index);
            (viewport, Scissor::decode(registers, index, state.clip.guards(state.primitive, &viewport)))
        };
        let viewports = if exports(PA_CL_VS_OUT_CNTL::USE_VTX_VIEWPORT_INDX) { VIEWPORTS } else { 0 };
        let invocations = geometry.as_ref().map_or(1, |stage| stage.invocations);
        let primitives = [registers.field(GS_PRIMS_PER_SUBGRP) * invocations, registers.field(GS_INST_PRIMS_IN_SUBGRP)];
        Ok(Self {
            topology: if hull.is_some() { Primitive::Points } else { Primitive::decode(registers)? },
            hull,
            geometry,
            group_vertices: registers.field(ES_VERTS_PER_SUBGRP),
            group_primitives: primitives.into_iter().filter(|&limit| limit != 0).min().unwrap_or(0),
            vertex_stride: registers.field(VGT_ESGS_RING_ITEMSIZE::ITEMSIZE).max(1),
            streamout: Streamout::decode(registers),
            primitive_ids: has_primitive_ids(registers),
            exports_layer: exports(PA_CL_VS_OUT_CNTL::USE_VTX_RENDER_TARGET_INDX),
            viewports: (0..viewports).map(viewport).collect(),
        })
    }
}

/// Mesa enables primitive ids without NGG_DISABLE_PROVOK_REUSE for NGG programs that do not use them.
fn has_primitive_ids(registers: &Registers) -> bool {
    use VGT_PRIMITIVEID_EN::*;
    registers.flag(if registers.flag(VGT_SHADER_STAGES_EN::PRIMGEN_EN) {
        NGG_DISABLE_PROVOK_REUSE
    } else {
        PRIMITIVEID_EN
    })
}

/// The primitives that reach the rasteriser.
pub(super) fn rasterised(registers: &Registers) -> Result<Primitive, Refusal> {
    if registers.flag(VGT_SHADER_STAGES_EN::GS_EN) {
        geometry_output(registers)
    } else if registers.flag(VGT_SHADER_STAGES_EN::HS_EN) {
        Ok(Tessellation::decode(registers)?.output)
    } else {
        Primitive::decode(registers)
    }
}

fn geometry_output(registers: &Registers) -> Result<Primitive, Refusal> {
    Ok(match registers.field(VGT_GS_OUT_PRIM_TYPE::OUTPRIM_TYPE) {
        0 => Primitive::Points,
        1 => Primitive::Lines,
        2 => Primitive::Triangles,
        3 | 4 => Primitive::Rectangles,
        code => return Err(unsupported(format_args!("output primitive {code} (VGT_GS_OUT_PRIM_TYPE)"))),
    })
}

impl Tessellation {
    fn decode(registers: &Registers) -> Result<Self, Refusal> {
        use {Domain::*, Partitioning::*, VGT_TF_PARAM::*};
        let [domain, partitioning, topology] = [TYPE, PARTITIONING, TOPOLOGY].map(|field| registers.field(field));
        let decode = || {
            let domain = *[Isolines, Triangle, Quad].get(domain as usize)?;
            Some(Self {
                domain,
                partitioning: *[Integer, PowerOfTwo, FractionalOdd, FractionalEven].get(partitioning as usize)?,
                output: match (topology, domain) {
                    (0, _) => Primitive::Points,
                    (1, Isolines) => Primitive::Lines,
                    (2 | 3, Triangle | Quad) => Primitive::Triangles,
                    _ => return None,
                },
                clockwise: topology == 2,
                levels: [Register::VGT_HOS_MIN_TESS_LEVEL, Register::VGT_HOS_MAX_TESS_LEVEL]
                    .map(|register| Float(registers.get(register))),
            })
        };
        decode().ok_or_else(|| {
            unsupported(format_args!(
                "domain {domain}, partitioning {partitioning} and topology {topology} (VGT_TF_PARAM)"
            ))
        })
    }
}

impl HullStage {
    pub(super) fn program(registers: &Registers) -> StageProgram {
        use VGT_SHADER_STAGES_EN::HS_W32_EN;
        let program = graphics_program!(
            registers,
            SPI_SHADER_PGM_LO_LS,
            SPI_SHADER_USER_DATA_HS_0,
            SPI_SHADER_PGM_RSRC1_HS,
            SPI_SHADER_PGM_RSRC2_HS,
            HS_W32_EN
        );
        program.merged(registers, Register::SPI_SHADER_USER_DATA_ADDR_LO_HS, Register::SPI_SHADER_PGM_LO_HS)
    }

    fn decode(registers: &Registers) -> Result<Option<Self>, Refusal> {
        use {VGT_HS_OFFCHIP_PARAM_UMD::*, VGT_LS_HS_CONFIG::*};
        if !registers.flag(VGT_SHADER_STAGES_EN::HS_EN) {
            return Ok(None);
        }
        let points @ [input_points, output_points] = [HS_NUM_INPUT_CP, HS_NUM_OUTPUT_CP].map(|it| registers.field(it));
        if points.iter().any(|count| !(1..=MAX_CONTROL_POINTS).contains(count)) {
            return Err(unsupported(format_args!(
                "patches of {input_points} input and {output_points} output control points (VGT_LS_HS_CONFIG)"
            )));
        }
        let ring = [VGT_TF_MEMORY_BASE_UMD::BASE, VGT_TF_MEMORY_BASE_HI_UMD::BASE_HI];
        Ok(Some(Self {
            program: Self::program(registers),
            lds_bytes: registers.field(SPI_SHADER_PGM_RSRC2_HS::LDS_SIZE) * LDS_GRANULE,
            patches_in_group: registers.field(NUM_PATCHES).max(1),
            input_points,
            output_points,
            tessellation: Tessellation::decode(registers)?,
            factor_ring: base_address(ring.map(|field| registers.field(field))),
            factor_ring_words: registers.field(VGT_TF_RING_SIZE_UMD::SIZE),
            off_chip_buffers: registers.field(OFFCHIP_BUFFERING) + 1,
            off_chip_bytes: (32 << 10) >> registers.field(OFFCHIP_GRANULARITY),
        }))
    }
}

impl GeometryStage {
    fn decode(registers: &Registers) -> Result<Option<Self>, Refusal> {
        if !registers.flag(VGT_SHADER_STAGES_EN::GS_EN) {
            return Ok(None);
        }
        let (is_ngg, max_vertices) =
            (registers.flag(VGT_SHADER_STAGES_EN::PRIMGEN_EN), registers.field(VGT_GS_MAX_VERT_OUT::MAX_VERT_OUT));
        if is_ngg && max_vertices > MAX_NGG_THREADS {
            return Err(unsupported(format_args!("{max_vertices} vertices from one NGG thread (VGT_GS_MAX_VERT_OUT)")));
        }
        let [second, third, fourth] = registers.array(Register::VGT_GSVS_RING_OFFSET_1);
        let legacy = (!is_ngg).then(|| LegacyGeometry {
            program: StageProgram::of_geometry_stage(registers),
            lds_bytes: registers.field(SPI_SHADER_PGM_RSRC2_GS::LDS_SIZE) * LDS_GRANULE,
            ring_bytes: u64::from(registers.field(VGT_GSVS_RING_SIZE_UMD::MEM_SIZE)) << 8,
            item_words: registers.field(VGT_GSVS_RING_ITEMSIZE::ITEMSIZE),
            stream_starts: [0, second, third, fourth].map(|word| VGT_GSVS_RING_OFFSET_1::OFFSET.of(word)),
            vertex_words: registers
                .array(Register::VGT_GS_VERT_ITEMSIZE)
                .map(|it| VGT_GS_VERT_ITEMSIZE::ITEMSIZE.of(it)),
        });
        let is_instanced = registers.flag(VGT_GS_INSTANCE_CNT::ENABLE);
        Ok(Some(Self {
            invocations: if is_instanced { registers.field(VGT_GS_INSTANCE_CNT::CNT).max(1) } else { 1 },
            max_vertices,
            group_output: registers.field(GE_MAX_OUTPUT_PER_SUBGROUP::MAX_VERTS_PER_SUBGROUP),
            output: geometry_output(registers)?,
            legacy,
        }))
    }
}

impl Streamout {
    fn decode(registers: &Registers) -> Self {
        use SPI_SHADER_PGM_RSRC2_VS::*;
        let stream = |index| {
            let buffers = registers.field(VGT_STRMOUT_BUFFER_CONFIG::STREAM_n_BUFFER_EN.nth(index));
            registers.flag(VGT_STRMOUT_CONFIG::STREAMOUT_n_EN.nth(index)).then_some(buffers as u8)
        };
        let buffer = |index| StreamoutBuffer {
            offset: registers.field(VGT_STRMOUT_BUFFER_OFFSET_n::OFFSET.at(index)),
            size: registers.field(VGT_STRMOUT_BUFFER_SIZE_n::SIZE.at(index)),
            stride: registers.field(VGT_STRMOUT_VTX_STRIDE_n::STRIDE.at(index)),
        };
        Self {
            streams: [0, 1, 2, 3].map(stream),
            buffers: [0, 1, 2, 3].map(buffer),
            has_config: registers.flag(SO_EN),
            has_offset: [0, 1, 2, 3].map(|index| registers.flag(SO_BASEn_EN.nth(index))),
            has_off_chip_offset: registers.flag(OC_LDS_EN),
        }
    }

    /// The register that holds how far a buffer is filled, in words.
    pub fn offset_register(buffer: u32) -> Register {
        Register::VGT_STRMOUT_BUFFER_OFFSET_0.plus(4 * buffer)
    }
}
