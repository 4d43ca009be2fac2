//! The programs of a draw: where they are, and what the hardware gives and takes from them.

use smallvec::SmallVec;

use super::base_address;
use crate::capture::Address;
use crate::pm4::field::*;
use crate::pm4::{Mode, Register, Registers};

pub(super) const LDS_GRANULE: u32 = 512;
const SCRATCH_GRANULE: u32 = 1024;
pub(super) const MAX_USER_WORDS: u32 = 32;
const MAX_ATTRIBUTES: u32 = 32;

/// The graphics stages give their fields the same names.
macro_rules! graphics_program {
    ($registers:ident, $code:ident, $user_data:ident, $rsrc1:ident, $rsrc2:ident, $wave32:expr) => {
        ProgramRegisters {
            code: Register::$code,
            user_data: Register::$user_data,
            user_words: ($registers.field($rsrc2::USER_SGPR_MSB) << 5 | $registers.field($rsrc2::USER_SGPR))
                .min($crate::pm4::state::program::MAX_USER_WORDS),
            vgprs: $rsrc1::VGPRS,
            shared_vgprs: $rsrc2::SHARED_VGPR_CNT,
            scratch_enable: $rsrc2::SCRATCH_EN,
            scratch_size: SPI_TMPRING_SIZE::WAVESIZE,
            mode: [$rsrc1::FLOAT_MODE, $rsrc1::DX10_CLAMP, $rsrc1::IEEE_MODE, $rsrc1::FP16_OVFL],
            wave32: $registers.flag($wave32),
        }
        .read($registers)
    };
}
pub(super) use graphics_program;

/// What the programs of all stages have.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StageProgram {
    pub address: Address,
    pub wave32: bool,
    /// As many words as USER_SGPR says.
    pub user_data: SmallVec<[u32; MAX_USER_WORDS as usize]>,
    /// s0 to s7 of a merged program, of which only [`Self::SYSTEM_SGPRS`] are filled in; or [`Self::ANCILLARY`].
    pub system_sgprs: [u32; 8],
    /// For each lane.
    pub scratch_bytes: u32,
    /// In wave64 with shared VGPRs, the number of the first.
    pub first_shared_vgpr: Option<u16>,
    pub mode: Mode,
    /// The registers do not say this. The replay finds it out for each event.
    pub images: ImageChoices,
}

/// The images that a program's instructions are offered, where their descriptors differ by loop trip, wave or lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ImageChoices {
    /// For each such instruction, in the order of execution.
    pub counts: [u8; Self::MAX_SITES],
    /// The program only reports the descriptors that it lacks, and writes nothing else to memory.
    pub is_probe: bool,
}

impl ImageChoices {
    pub const MAX_SITES: usize = 32;
}

impl StageProgram {
    /// In a merged program, s[0:1] come from SPI_SHADER_USER_DATA_ADDR_LO and _HI. s[6:7] are the address of its second
    /// half, where the first half jumps.
    pub const SYSTEM_SGPRS: [u8; 4] = [0, 1, 6, 7];
    /// The word of `system_sgprs` that a pixel program gets as its ancillary input.
    pub const ANCILLARY: u8 = 2;

    /// A program that is not the guest's.
    pub fn plain(address: Address, user_data: &[u32]) -> Self {
        Self {
            address,
            wave32: true,
            user_data: user_data.into(),
            system_sgprs: [0; 8],
            scratch_bytes: 0,
            first_shared_vgpr: None,
            mode: Mode::USUAL,
            images: ImageChoices::default(),
        }
    }

    pub(super) fn merged(mut self, registers: &Registers, user_data: Register, second_half: Register) -> Self {
        let ([low, high], second_half) = (registers.array(user_data), base_address(registers.array(second_half)).get());
        self.system_sgprs = [low, high, 0, 0, 0, 0, second_half as u32, (second_half >> 32) as u32];
        self
    }

    /// The program of the hardware's GS stage, which NGG programs run in too.
    pub(super) fn of_geometry_stage(registers: &Registers) -> Self {
        use VGT_SHADER_STAGES_EN::GS_W32_EN;
        let program = graphics_program!(
            registers,
            SPI_SHADER_PGM_LO_ES,
            SPI_SHADER_USER_DATA_GS_0,
            SPI_SHADER_PGM_RSRC1_GS,
            SPI_SHADER_PGM_RSRC2_GS,
            GS_W32_EN
        );
        program.merged(registers, Register::SPI_SHADER_USER_DATA_ADDR_LO_GS, Register::SPI_SHADER_PGM_LO_GS)
    }
}

/// Where a stage keeps its [`StageProgram`].
pub(super) struct ProgramRegisters {
    pub code: Register,
    pub user_data: Register,
    pub user_words: u32,
    pub vgprs: RegisterField,
    pub shared_vgprs: RegisterField,
    pub scratch_enable: RegisterField,
    pub scratch_size: RegisterField,
    /// FLOAT_MODE, DX10_CLAMP, IEEE_MODE and FP16_OVFL.
    pub mode: [RegisterField; 4],
    pub wave32: bool,
}

impl ProgramRegisters {
    pub fn read(&self, registers: &Registers) -> StageProgram {
        let wave_scratch = registers.field(self.scratch_size) * SCRATCH_GRANULE;
        let private_vgprs = (registers.field(self.vgprs) as u16 + 1) * 4;
        let lanes = if self.wave32 { 32 } else { 64 };
        let [float_mode, flags @ ..] = self.mode;
        let [dx10_clamp, ieee, fp16_overflow] = flags.map(|flag| registers.flag(flag));
        StageProgram {
            address: base_address(registers.array(self.code)),
            wave32: self.wave32,
            system_sgprs: [0; 8],
            user_data: (0..self.user_words).map(|index| registers.get(self.user_data.plus(index))).collect(),
            scratch_bytes: if registers.flag(self.scratch_enable) { wave_scratch / lanes } else { 0 },
            first_shared_vgpr: (!self.wave32 && registers.flag(self.shared_vgprs)).then_some(private_vgprs),
            mode: Mode::new(registers.field(float_mode), dx10_clamp, ieee, fp16_overflow),
            images: ImageChoices::default(),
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
    /// Whether distances 0 to 3, and 4 to 7, are exported.
    pub distance_vectors: [bool; 2],
    /// Set where the program only reads what the geometry engine has shaded, from its one buffer.
    pub shaded: Option<ShadedLayout>,
}

/// The record of a shaded vertex. Its parameters are consecutive vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ShadedLayout {
    pub words: u32,
    pub first_parameter: u32,
    /// One bit for each parameter that was exported.
    pub parameters: u32,
}

impl ShadedLayout {
    pub fn word_of(self, parameter: u8) -> Option<u32> {
        let bit = 1u32.checked_shl(parameter.into()).filter(|bit| self.parameters & bit != 0)?;
        Some(self.first_parameter + 4 * (self.parameters & (bit - 1)).count_ones())
    }
}

impl VertexStage {
    pub(super) fn decode(registers: &Registers) -> Self {
        use {PA_CL_VS_OUT_CNTL::*, VGT_SHADER_STAGES_EN::*};
        let mode = match (registers.flag(PRIMGEN_EN), registers.flag(PRIMGEN_PASSTHRU_EN)) {
            (false, _) => VertexMode::Legacy,
            (true, true) => VertexMode::Passthrough,
            (true, false) => VertexMode::General,
        };
        let program = match mode {
            VertexMode::Legacy => graphics_program!(
                registers,
                SPI_SHADER_PGM_LO_VS,
                SPI_SHADER_USER_DATA_VS_0,
                SPI_SHADER_PGM_RSRC1_VS,
                SPI_SHADER_PGM_RSRC2_VS,
                VS_W32_EN
            ),
            _ => StageProgram::of_geometry_stage(registers),
        };
        let lds_granules = registers.field(SPI_SHADER_PGM_RSRC2_GS::LDS_SIZE);
        Self {
            program,
            mode,
            lds_bytes: if mode == VertexMode::Legacy { 0 } else { lds_granules * LDS_GRANULE },
            misc_vector: registers.flag(VS_OUT_MISC_VEC_ENA),
            exports_point_size: registers.flag(USE_VTX_POINT_SIZE),
            distance_vectors: [VS_OUT_CCDIST0_VEC_ENA, VS_OUT_CCDIST1_VEC_ENA].map(|flag| registers.flag(flag)),
            shaded: None,
        }
    }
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
pub struct PixelInput {
    /// The vertex program's `paramN`; without one, `default`.
    pub parameter: Option<u8>,
    /// Each channel is 1 or 0.
    pub default: [bool; 4],
    pub flat: bool,
    /// P0, P10 and P20 are the three vertices' own values, and not a plane through them.
    pub by_vertex: bool,
    /// On points, the sprite coordinate replaces either.
    pub sprite: bool,
}

/// When the depth and stencil tests run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ZOrder {
    Late,
    /// Before the program if it cannot change what they write, and else after it.
    EarlyThenLate,
    /// Before the program without writing, and again after it.
    ReZ,
    /// DEPTH_BEFORE_SHADER: before the program, whatever it does.
    BeforeShader,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PixelStage {
    pub program: StageProgram,
    /// EXTRA_LDS_SIZE: the LDS that a wave has besides its attributes.
    pub lds_bytes: u32,
    /// SPI_PS_INPUT_ADDR, which numbers the input VGPRs.
    pub input_layout: u16,
    pub attributes: SmallVec<[PixelInput; MAX_ATTRIBUTES as usize]>,
    pub sprite: [SpriteSelect; 4],
    /// The front-face input is +1.0 or -1.0; otherwise it is the integer 1 or 0.
    pub front_face_is_float: bool,
    /// The position's x and y are the pixel's top left corner, not its centre.
    pub position_at_corner: bool,
    /// False if the tests come before the program, since they then ignore what it exports.
    pub exports_depth: bool,
    pub exports_stencil: bool,
    pub exports_mask: bool,
    /// KILL_ENABLE: the program may discard.
    pub kills: bool,
    pub z_order: ZOrder,
    /// EXEC_ON_HIER_FAIL and EXEC_ON_NOOP.
    pub runs_on_hierarchical_fail: bool,
    pub runs_without_output: bool,
}

impl PixelStage {
    pub(super) fn decode(registers: &Registers) -> Option<Self> {
        use {SPI_INTERP_CONTROL_0::*, SPI_PS_IN_CONTROL::*, SPI_PS_INPUT_CNTL_n::*};
        /// The bit of OFFSET that asks for the default. With FLAT_SHADE, it asks for the vertices' own values instead.
        const NO_PARAMETER: u32 = 0x20;
        let program = graphics_program!(
            registers,
            SPI_SHADER_PGM_LO_PS,
            SPI_SHADER_USER_DATA_PS_0,
            SPI_SHADER_PGM_RSRC1_PS,
            SPI_SHADER_PGM_RSRC2_PS,
            PS_W32_EN
        );
        let attribute = |index| {
            let [offset, default] = [OFFSET, DEFAULT_VAL].map(|field| registers.field(field.at(index)));
            let flat = registers.flag(FLAT_SHADE.at(index));
            PixelInput {
                parameter: (offset & NO_PARAMETER == 0 || flat).then_some((offset & !NO_PARAMETER) as u8),
                default: [2, 2, 2, 1].map(|bit| default & bit != 0),
                by_vertex: flat && offset & NO_PARAMETER != 0,
                flat: flat && offset & NO_PARAMETER == 0 && registers.flag(FLAT_SHADE_ENA),
                sprite: registers.flag(PT_SPRITE_TEX.at(index)) && registers.flag(PNT_SPRITE_ENA),
            }
        };
        let sprite = |field| match registers.field(field) {
            1 => SpriteSelect::One,
            2 => SpriteSelect::S,
            3 if registers.flag(PNT_SPRITE_TOP_1) => SpriteSelect::OneMinusT,
            3 => SpriteSelect::T,
            _ => SpriteSelect::Zero,
        };
        let z_order = match registers.field(DB_SHADER_CONTROL::Z_ORDER) {
            _ if registers.flag(DB_SHADER_CONTROL::DEPTH_BEFORE_SHADER) => ZOrder::BeforeShader,
            0 => ZOrder::Late,
            1 => ZOrder::EarlyThenLate,
            _ => ZOrder::ReZ,
        };
        (program.address != Address::NULL).then(|| Self {
            program,
            lds_bytes: registers.field(SPI_SHADER_PGM_RSRC2_PS::EXTRA_LDS_SIZE) * LDS_GRANULE,
            input_layout: registers.get(Register::SPI_PS_INPUT_ADDR) as u16,
            attributes: (0..registers.field(NUM_INTERP).min(MAX_ATTRIBUTES)).map(attribute).collect(),
            sprite: [PNT_SPRITE_OVRD_X, PNT_SPRITE_OVRD_Y, PNT_SPRITE_OVRD_Z, PNT_SPRITE_OVRD_W].map(sprite),
            front_face_is_float: !registers.flag(SPI_BARYC_CNTL::FRONT_FACE_ALL_BITS),
            position_at_corner: registers.flag(SPI_BARYC_CNTL::POS_FLOAT_ULC),
            exports_depth: registers.flag(DB_SHADER_CONTROL::Z_EXPORT_ENABLE) && z_order != ZOrder::BeforeShader,
            exports_stencil: registers.flag(DB_SHADER_CONTROL::STENCIL_TEST_VAL_EXPORT_ENABLE),
            exports_mask: registers.flag(DB_SHADER_CONTROL::MASK_EXPORT_ENABLE),
            kills: registers.flag(DB_SHADER_CONTROL::KILL_ENABLE),
            z_order,
            runs_on_hierarchical_fail: registers.flag(DB_SHADER_CONTROL::EXEC_ON_HIER_FAIL),
            runs_without_output: registers.flag(DB_SHADER_CONTROL::EXEC_ON_NOOP),
        })
    }
}
