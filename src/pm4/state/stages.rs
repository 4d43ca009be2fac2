//! The programs that a draw's registers name, whether or not the draw can be replayed.

use super::{HullStage, PixelStage, StageProgram, VertexMode, VertexStage};
use crate::pm4::Registers;
use crate::pm4::field::VGT_SHADER_STAGES_EN::{GS_EN, HS_EN};
use crate::refusal::Stage;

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
            hull: registers.flag(HS_EN).then(|| HullStage::program(registers)),
            geometry: has_geometry.then(|| StageProgram::of_geometry_stage(registers)),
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
