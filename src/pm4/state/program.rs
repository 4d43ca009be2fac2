//! The programs of a draw: where they are, and what the hardware gives and takes from them.

use smallvec::SmallVec;

use super::base_address;
use crate::capture::Address;
use crate::pm4::register::Bits;
use crate::pm4::{Register, Registers};
use crate::refusal::{Refusal, RefusalKind, Stage};

pub(super) const LDS_GRANULE: u32 = 512;
const SCRATCH_GRANULE: u32 = 1024;
const MOST_USER_WORDS: u32 = 32;
const MOST_ATTRIBUTES: u32 = 32;

/// What the programs of all stages have.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StageProgram {
    pub address: Address,
    pub wave32: bool,
    /// As many words as USER_SGPR says.
    pub user_data: SmallVec<[u32; MOST_USER_WORDS as usize]>,
    /// For each lane.
    pub scratch_bytes: u32,
    /// In wave64 with shared VGPRs, the number of the first.
    pub first_shared_vgpr: Option<u16>,
}

/// Where a stage keeps its [`StageProgram`].
pub(super) struct ProgramRegisters {
    pub code: Register,
    /// RSRC1, which RSRC2 follows.
    pub resources: Register,
    pub user_data: Register,
    pub user_words: u32,
    pub scratch: Register,
    pub shared_vgprs: u32,
    pub wave32: bool,
}

impl ProgramRegisters {
    /// The graphics stages agree on their RSRC2 fields, and their user data follows RSRC2.
    fn graphics(registers: &Registers, code: Register, resources: Register, wave32: bool) -> Self {
        let second = registers.get(resources.plus(1));
        Self {
            code,
            resources,
            user_data: resources.plus(2),
            user_words: (second.bits(27, 27) << 5 | second.bits(1, 5)).min(MOST_USER_WORDS),
            scratch: Register::SPI_TMPRING_SIZE,
            shared_vgprs: second.bits(28, 31),
            wave32,
        }
    }

    pub fn read(&self, registers: &Registers) -> StageProgram {
        let [first, second] = registers.array(self.resources);
        let wave_scratch = registers.get(self.scratch).bits(12, 24) * SCRATCH_GRANULE;
        let private_vgprs = (first.bits(0, 5) as u16 + 1) * 4;
        StageProgram {
            address: base_address(registers.array(self.code)),
            wave32: self.wave32,
            user_data: (0..self.user_words).map(|index| registers.get(self.user_data.plus(index))).collect(),
            scratch_bytes: if second.bit(0) { wave_scratch / if self.wave32 { 32 } else { 64 } } else { 0 },
            first_shared_vgpr: (!self.wave32 && self.shared_vgprs != 0).then_some(private_vgprs),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VertexMode {
    /// The hardware VS stage, whose user data starts at s0.
    Legacy,
    /// NGG, whose user data starts at s8. The program exports the primitive that it was given.
    Passthrough,
    /// NGG in which the program makes its primitives.
    General,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct VertexStage {
    pub program: StageProgram,
    pub mode: VertexMode,
    /// For an NGG group.
    pub lds_bytes: u32,
    /// The second position export is the vector with the point size, edge flag, layer and viewport index.
    pub misc_vector: bool,
    pub exports_point_size: bool,
    pub exports_layer: bool,
    pub exports_viewport_index: bool,
    /// Whether distances 0 to 3, and 4 to 7, are exported.
    pub distance_vectors: [bool; 2],
}

impl VertexStage {
    pub(super) fn decode(registers: &Registers) -> Result<Self, Refusal> {
        let stages = registers.get(Register::VGT_SHADER_STAGES_EN);
        if stages.bit(2) {
            return Err(unsupported_stage("tessellation", "HS_EN"));
        } else if stages.bits(19, 20) != 0 {
            return Err(unsupported_stage("mesh", "GS_FAST_LAUNCH"));
        } else if stages.bit(5) {
            return Err(unsupported_stage("geometry", "GS_EN"));
        }
        let mode = match (stages.bit(13), stages.bit(25)) {
            (false, _) => VertexMode::Legacy,
            (true, true) => VertexMode::Passthrough,
            (true, false) => VertexMode::General,
        };
        let (code, resources, wave32) = match mode {
            VertexMode::Legacy => (Register::SPI_SHADER_PGM_LO_VS, Register::SPI_SHADER_PGM_RSRC1_VS, stages.bit(23)),
            _ => (Register::SPI_SHADER_PGM_LO_ES, Register::SPI_SHADER_PGM_RSRC1_GS, stages.bit(22)),
        };
        let lds_granules = registers.get(Register::SPI_SHADER_PGM_RSRC2_GS).bits(19, 26);
        let outputs = registers.get(Register::PA_CL_VS_OUT_CNTL);
        Ok(Self {
            program: ProgramRegisters::graphics(registers, code, resources, wave32).read(registers),
            mode,
            lds_bytes: if mode == VertexMode::Legacy { 0 } else { lds_granules * LDS_GRANULE },
            misc_vector: outputs.bit(21),
            exports_point_size: outputs.bit(16),
            exports_layer: outputs.bit(18),
            exports_viewport_index: outputs.bit(19),
            distance_vectors: [outputs.bit(22), outputs.bit(23)],
        })
    }
}

fn unsupported_stage(name: &str, field: &str) -> Refusal {
    Refusal::new(
        RefusalKind::UnsupportedStage,
        format!("the draw uses the {name} stage (VGT_SHADER_STAGES_EN.{field}), which is not replayed"),
        "Its state can still be inspected. To replay the draw, capture it with a plain vertex program.",
    )
    .in_stage(Stage::Vertex)
}

/// One channel of a point sprite's coordinate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SpriteSelect {
    Zero,
    One,
    S,
    T,
    OneMinusT,
}

/// What one `attrN` of a pixel program reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Attribute {
    /// The vertex program's `paramN`; without one, `default`.
    pub parameter: Option<u8>,
    /// Each channel is 1 or 0.
    pub default: [bool; 4],
    pub flat: bool,
    /// On points, the sprite coordinate replaces either.
    pub sprite: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PixelStage {
    pub program: StageProgram,
    /// SPI_PS_INPUT_ADDR, which numbers the input VGPRs.
    pub input_layout: u16,
    pub attributes: SmallVec<[Attribute; MOST_ATTRIBUTES as usize]>,
    pub sprite: [SpriteSelect; 4],
    /// The front-face input is +1.0 or -1.0; otherwise it is the integer 1 or 0.
    pub front_face_is_float: bool,
    /// The position's x and y are the pixel's top left corner, not its centre.
    pub position_at_corner: bool,
    pub exports_depth: bool,
    pub exports_stencil: bool,
    pub alpha_to_coverage: bool,
}

impl PixelStage {
    pub(super) fn decode(registers: &Registers) -> Option<Self> {
        let control = registers.get(Register::SPI_PS_IN_CONTROL);
        let (code, resources) = (Register::SPI_SHADER_PGM_LO_PS, Register::SPI_SHADER_PGM_RSRC1_PS);
        let program = ProgramRegisters::graphics(registers, code, resources, control.bit(15)).read(registers);
        let interpolation = registers.get(Register::SPI_INTERP_CONTROL_0);
        let attribute = |index| {
            let word = registers.get(Register::SPI_PS_INPUT_CNTL_0.plus(index));
            // With FLAT_SHADE, bit 5 of OFFSET asks for the vertices' own values, not for the default.
            let has_parameter = !word.bit(5) || word.bit(10);
            Attribute {
                parameter: has_parameter.then_some(word.bits(0, 4) as u8),
                default: [9, 9, 9, 8].map(|bit| word.bit(bit)),
                flat: word.bit(10) && interpolation.bit(0),
                sprite: word.bit(17) && interpolation.bit(1),
            }
        };
        let sprite = |low| match interpolation.bits(low, low + 2) {
            1 => SpriteSelect::One,
            2 => SpriteSelect::S,
            3 if interpolation.bit(14) => SpriteSelect::OneMinusT,
            3 => SpriteSelect::T,
            _ => SpriteSelect::Zero,
        };
        let outputs = registers.get(Register::DB_SHADER_CONTROL);
        (program.address != Address::NULL).then(|| Self {
            program,
            input_layout: registers.get(Register::SPI_PS_INPUT_ADDR) as u16,
            attributes: (0..control.bits(0, 5).min(MOST_ATTRIBUTES)).map(attribute).collect(),
            sprite: [2, 5, 8, 11].map(sprite),
            front_face_is_float: !registers.get(Register::SPI_BARYC_CNTL).bit(24),
            position_at_corner: registers.get(Register::SPI_BARYC_CNTL).bit(20),
            exports_depth: outputs.bit(0),
            exports_stencil: outputs.bit(1),
            alpha_to_coverage: registers.get(Register::DB_ALPHA_TO_MASK).bit(0) && !outputs.bit(11),
        })
    }
}
