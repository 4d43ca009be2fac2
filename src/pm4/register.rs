//! Register addresses, and the bit fields of their values.

use std::fmt;

use super::register_table::RegisterInfo;

/// A register, by its byte address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register(pub u32);

macro_rules! named_registers {
    ($($(#[$attribute:meta])* $name:ident = $address:literal,)*) => {
        impl Register {
            $($(#[$attribute])* pub const $name: Self = Self($address);)*

            #[cfg(test)]
            pub(super) const NAMED: &[(&str, Self)] = &[$((stringify!($name), Self::$name)),*];
        }
    };
}

named_registers! {
    SPI_SHADER_PGM_LO_PS = 0xb020,
    SPI_SHADER_PGM_RSRC1_PS = 0xb028,
    #[cfg(test)]
    SPI_SHADER_USER_DATA_PS_0 = 0xb030,
    SPI_SHADER_PGM_LO_VS = 0xb120,
    SPI_SHADER_PGM_RSRC1_VS = 0xb128,
    SPI_SHADER_PGM_RSRC1_GS = 0xb228,
    SPI_SHADER_PGM_RSRC2_GS = 0xb22c,
    #[cfg(test)]
    SPI_SHADER_USER_DATA_GS_0 = 0xb230,
    SPI_SHADER_PGM_LO_ES = 0xb320,
    COMPUTE_START_X = 0xb810,
    COMPUTE_NUM_THREAD_X = 0xb81c,
    COMPUTE_PGM_LO = 0xb830,
    COMPUTE_PGM_RSRC1 = 0xb848,
    COMPUTE_PGM_RSRC2 = 0xb84c,
    COMPUTE_TMPRING_SIZE = 0xb860,
    COMPUTE_PGM_RSRC3 = 0xb8a0,
    COMPUTE_USER_DATA_0 = 0xb900,
    DB_RENDER_CONTROL = 0x28000,
    DB_DEPTH_VIEW = 0x28008,
    DB_RENDER_OVERRIDE = 0x2800c,
    DB_HTILE_DATA_BASE = 0x28014,
    DB_DEPTH_SIZE_XY = 0x2801c,
    DB_DEPTH_BOUNDS_MIN = 0x28020,
    DB_STENCIL_CLEAR = 0x28028,
    DB_DEPTH_CLEAR = 0x2802c,
    PA_SC_SCREEN_SCISSOR_TL = 0x28030,
    PA_SC_SCREEN_SCISSOR_BR = 0x28034,
    DB_Z_INFO = 0x28040,
    #[cfg(test)]
    DB_STENCIL_INFO = 0x28044,
    DB_Z_READ_BASE = 0x28048,
    DB_STENCIL_READ_BASE = 0x2804c,
    DB_Z_READ_BASE_HI = 0x28068,
    DB_STENCIL_READ_BASE_HI = 0x2806c,
    DB_HTILE_DATA_BASE_HI = 0x28078,
    TA_BC_BASE_ADDR = 0x28080,
    PA_SC_WINDOW_OFFSET = 0x28200,
    PA_SC_WINDOW_SCISSOR_TL = 0x28204,
    PA_SC_WINDOW_SCISSOR_BR = 0x28208,
    PA_SC_CLIPRECT_RULE = 0x2820c,
    PA_SC_CLIPRECT_0_TL = 0x28210,
    PA_SC_EDGERULE = 0x28230,
    CB_TARGET_MASK = 0x28238,
    CB_SHADER_MASK = 0x2823c,
    PA_SC_GENERIC_SCISSOR_TL = 0x28240,
    PA_SC_GENERIC_SCISSOR_BR = 0x28244,
    PA_SC_VPORT_SCISSOR_0_TL = 0x28250,
    PA_SC_VPORT_SCISSOR_0_BR = 0x28254,
    PA_SC_VPORT_ZMIN_0 = 0x282d0,
    PA_SC_VPORT_ZMAX_0 = 0x282d4,
    VGT_MULTI_PRIM_IB_RESET_INDX = 0x2840c,
    CB_BLEND_RED = 0x28414,
    DB_STENCIL_CONTROL = 0x2842c,
    DB_STENCILREFMASK = 0x28430,
    DB_STENCILREFMASK_BF = 0x28434,
    PA_CL_VPORT_XSCALE = 0x2843c,
    PA_CL_UCP_0_X = 0x285bc,
    SPI_PS_INPUT_CNTL_0 = 0x28644,
    #[cfg(test)]
    SPI_PS_INPUT_ENA = 0x286cc,
    SPI_PS_INPUT_ADDR = 0x286d0,
    SPI_INTERP_CONTROL_0 = 0x286d4,
    SPI_PS_IN_CONTROL = 0x286d8,
    SPI_BARYC_CNTL = 0x286e0,
    SPI_TMPRING_SIZE = 0x286e8,
    #[cfg(test)]
    SPI_SHADER_POS_FORMAT = 0x2870c,
    #[cfg(test)]
    SPI_SHADER_Z_FORMAT = 0x28710,
    SPI_SHADER_COL_FORMAT = 0x28714,
    CB_BLEND0_CONTROL = 0x28780,
    DB_DEPTH_CONTROL = 0x28800,
    CB_COLOR_CONTROL = 0x28808,
    DB_SHADER_CONTROL = 0x2880c,
    PA_CL_CLIP_CNTL = 0x28810,
    PA_SU_SC_MODE_CNTL = 0x28814,
    PA_CL_VTE_CNTL = 0x28818,
    PA_CL_VS_OUT_CNTL = 0x2881c,
    PA_SU_POINT_SIZE = 0x28a00,
    PA_SU_POINT_MINMAX = 0x28a04,
    PA_SU_LINE_CNTL = 0x28a08,
    PA_SC_MODE_CNTL_0 = 0x28a48,
    VGT_MULTI_PRIM_IB_RESET_EN = 0x28a94,
    VGT_PRIMITIVEID_EN = 0x28a84,
    VGT_SHADER_STAGES_EN = 0x28b54,
    DB_ALPHA_TO_MASK = 0x28b70,
    PA_SU_POLY_OFFSET_DB_FMT_CNTL = 0x28b78,
    PA_SU_POLY_OFFSET_CLAMP = 0x28b7c,
    PA_SU_POLY_OFFSET_FRONT_SCALE = 0x28b80,
    VGT_STRMOUT_CONFIG = 0x28b94,
    PA_SC_LINE_CNTL = 0x28bdc,
    PA_SC_AA_CONFIG = 0x28be0,
    PA_SU_VTX_CNTL = 0x28be4,
    PA_CL_GB_VERT_CLIP_ADJ = 0x28be8,
    PA_SC_AA_MASK_X0Y0_X1Y0 = 0x28c38,
    CB_COLOR0_BASE = 0x28c60,
    CB_COLOR0_VIEW = 0x28c6c,
    CB_COLOR0_INFO = 0x28c70,
    #[cfg(test)]
    CB_COLOR0_ATTRIB = 0x28c74,
    CB_COLOR0_CMASK = 0x28c7c,
    CB_COLOR0_CLEAR_WORD0 = 0x28c8c,
    CB_COLOR0_DCC_BASE = 0x28c94,
    CB_COLOR0_BASE_EXT = 0x28e40,
    CB_COLOR0_CMASK_BASE_EXT = 0x28e60,
    CB_COLOR0_DCC_BASE_EXT = 0x28ea0,
    CB_COLOR0_ATTRIB2 = 0x28ec0,
    CB_COLOR0_ATTRIB3 = 0x28ee0,
    VGT_PRIMITIVE_TYPE = 0x30908,
    VGT_INDEX_TYPE = 0x3090c,
    GE_INDX_OFFSET = 0x30928,
    GE_MULTI_PRIM_IB_RESET_EN = 0x3092c,
    VGT_NUM_INSTANCES = 0x30934,
    TA_CS_BC_BASE_ADDR = 0x30e00,
}

impl Register {
    /// The first register of each range that a SET packet counts its offset from.
    pub const SH_BASE: Self = Self(0xb000);
    pub const CONTEXT_BASE: Self = Self(0x28000);
    pub const UCONFIG_BASE: Self = Self(0x30000);

    /// The register that lies `words` registers further on.
    pub const fn plus(self, words: u32) -> Self {
        Self(self.0.wrapping_add(words.wrapping_mul(4)))
    }

    /// The name and fields, if the table has them.
    pub fn info(self) -> Option<&'static RegisterInfo> {
        RegisterInfo::of(self)
    }
}

/// The name, or the address of a register that has none.
impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.info() {
            Some(info) => f.pad(&info.name),
            None => f.pad(&format!("{:#x}", self.0)),
        }
    }
}

impl fmt::Debug for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Reads the fields of a register or descriptor word. Bit ranges include both ends, as in AMD's tables.
pub(super) trait Bits: Copy {
    fn bits(self, low: u32, high: u32) -> u32;

    fn bit(self, bit: u32) -> bool {
        self.bits(bit, bit) != 0
    }

    fn signed_bits(self, low: u32, high: u32) -> i32 {
        let unused = 31 - (high - low);
        (self.bits(low, high) << unused).cast_signed() >> unused
    }
}

impl Bits for u32 {
    fn bits(self, low: u32, high: u32) -> u32 {
        self << (31 - high) >> (31 - high + low)
    }
}
