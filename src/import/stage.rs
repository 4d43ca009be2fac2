//! What a program's registers say about how to read it. AGC headers and PAL's metadata both list them.

use std::collections::BTreeMap;

use crate::isa::WaveSize;
use crate::pm4::Register;
use crate::pm4::field::{
    COMPUTE_DISPATCH_INITIATOR, COMPUTE_PGM_RSRC2, SPI_PS_IN_CONTROL, SPI_SHADER_PGM_RSRC2_PS, VGT_SHADER_STAGES_EN,
};
use crate::refusal::Stage;
use crate::shader::Dump;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HardwareStage {
    Vs,
    /// It also runs an NGG vertex program.
    Gs,
    Hs,
    Ps,
    Cs,
}

pub const fn wave_size(is_wave32: bool) -> WaveSize {
    if is_wave32 { WaveSize::Wave32 } else { WaveSize::Wave64 }
}

impl HardwareStage {
    /// States the stage, and whatever else is among `registers`.
    pub fn describe(self, dump: &mut Dump, registers: &BTreeMap<Register, u32>) {
        let (stage, resources, (modes, wave32)) = match self {
            Self::Vs => (
                Stage::Vertex,
                Register::SPI_SHADER_PGM_RSRC2_VS,
                (Register::VGT_SHADER_STAGES_EN, VGT_SHADER_STAGES_EN::VS_W32_EN),
            ),
            Self::Gs => (
                Stage::Vertex,
                Register::SPI_SHADER_PGM_RSRC2_GS,
                (Register::VGT_SHADER_STAGES_EN, VGT_SHADER_STAGES_EN::GS_W32_EN),
            ),
            Self::Ps => (
                Stage::Pixel,
                Register::SPI_SHADER_PGM_RSRC2_PS,
                (Register::SPI_PS_IN_CONTROL, SPI_PS_IN_CONTROL::PS_W32_EN),
            ),
            Self::Cs => (
                Stage::Compute,
                Register::COMPUTE_PGM_RSRC2,
                (Register::COMPUTE_DISPATCH_INITIATOR, COMPUTE_DISPATCH_INITIATOR::CS_W32_EN),
            ),
            Self::Hs => (
                Stage::Hull,
                Register::SPI_SHADER_PGM_RSRC2_HS,
                (Register::VGT_SHADER_STAGES_EN, VGT_SHADER_STAGES_EN::HS_W32_EN),
            ),
        };
        // The graphics stages have these fields in the same bits.
        let user_sgprs = |word| match self {
            Self::Cs => COMPUTE_PGM_RSRC2::USER_SGPR.of(word).min(16),
            _ => SPI_SHADER_PGM_RSRC2_PS::USER_SGPR_MSB.of(word) << 5 | SPI_SHADER_PGM_RSRC2_PS::USER_SGPR.of(word),
        };
        dump.is_legacy_vertex = self == Self::Vs;
        dump.stated.stage = Some(stage);
        dump.stated.wave = registers.get(&modes).map(|&word| wave_size(wave32.of(word) != 0));
        dump.stated.user_sgprs = registers.get(&resources).map(|&word| user_sgprs(word).min(32) as u8);
    }
}
