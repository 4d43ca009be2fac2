//! The programs that a draw's registers name, whether or not the draw can be replayed.

use super::{PixelStage, StageProgram, VertexMode, VertexStage, base_address};
use crate::pm4::field::SPI_SHADER_PGM_RSRC2_GS::{USER_SGPR, USER_SGPR_MSB};
use crate::pm4::field::VGT_SHADER_STAGES_EN::{GS_EN, HS_EN};
use crate::pm4::{Mode, Register, Registers};
use crate::refusal::Stage;

/// The bit of VGT_SHADER_STAGES_EN.
const HS_W32_EN: u32 = 1 << 21;

pub struct DrawPrograms {
    pub hull: Option<StageProgram>,
    pub geometry: Option<StageProgram>,
    /// After tessellation it is the domain program, and after a legacy geometry stage the one that copies its output.
    pub vertex: Option<VertexStage>,
    pub pixel: Option<PixelStage>,
}

impl DrawPrograms {
    pub fn decode(registers: &Registers) -> Self {
        let (vertex, has_geometry) = (VertexStage::decode(registers), registers.flag(GS_EN));
        Self {
            hull: registers.flag(HS_EN).then(|| hull_program(registers)),
            geometry: has_geometry.then(|| StageProgram::in_geometry_stage(registers)),
            vertex: Some(vertex).filter(|vertex| !has_geometry || vertex.mode == VertexMode::Legacy),
            pixel: PixelStage::decode(registers),
        }
    }

    /// In pipeline order.
    pub fn iter(&self) -> impl Iterator<Item = (Stage, &StageProgram)> {
        let programs = [
            (Stage::Hull, self.hull.as_ref()),
            (Stage::Geometry, self.geometry.as_ref()),
            (Stage::Vertex, self.vertex.as_ref().map(|stage| &stage.program)),
            (Stage::Pixel, self.pixel.as_ref().map(|stage| &stage.program)),
        ];
        programs.into_iter().filter_map(|(stage, program)| Some((stage, program?)))
    }
}

/// The hull stage starts in the vertex program that is merged with it, as the geometry stage does, and its count of
/// user data is in the same bits.
fn hull_program(registers: &Registers) -> StageProgram {
    let resources = registers.get(Register::SPI_SHADER_PGM_RSRC2_HS);
    let words = (USER_SGPR_MSB.of(resources) << 5 | USER_SGPR.of(resources)).min(32);
    let [low, high] = registers.array(Register::SPI_SHADER_USER_DATA_ADDR_LO_HS);
    let second_half = base_address(registers.array(Register::SPI_SHADER_PGM_LO_HS)).get();
    StageProgram {
        address: base_address(registers.array(Register::SPI_SHADER_PGM_LO_LS)),
        wave32: registers.get(Register::VGT_SHADER_STAGES_EN) & HS_W32_EN != 0,
        user_data: (0..words).map(|word| registers.get(Register::SPI_SHADER_USER_DATA_HS_0.plus(word))).collect(),
        system_sgprs: [low, high, 0, 0, 0, 0, second_half as u32, (second_half >> 32) as u32],
        scratch_bytes: 0,
        first_shared_vgpr: None,
        mode: Mode::USUAL,
    }
}
