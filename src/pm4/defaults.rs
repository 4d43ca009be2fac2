//! The context registers that are not 0 at the start and after CLEAR_STATE.

use super::Register;

/// The first register, how many there are, the words from one to the next, and the value of each.
type DefaultRun = (Register, u32, u32, u32);

const VIEWPORTS: u32 = 16;
const TARGETS: u32 = 8;
const FULL_SCISSOR: u32 = 16384 << 16 | 16384;
const NO_WINDOW_OFFSET: u32 = 1 << 31;
const ONE: u32 = 1.0f32.to_bits();

pub const CLEAR_STATE_DEFAULTS: &[DefaultRun] = &[
    (Register::PA_SC_SCREEN_SCISSOR_BR, 1, 1, FULL_SCISSOR),
    (Register::PA_SC_WINDOW_SCISSOR_TL, 1, 1, NO_WINDOW_OFFSET),
    (Register::PA_SC_WINDOW_SCISSOR_BR, 1, 1, FULL_SCISSOR),
    (Register::PA_SC_GENERIC_SCISSOR_TL, 1, 1, NO_WINDOW_OFFSET),
    (Register::PA_SC_GENERIC_SCISSOR_BR, 1, 1, FULL_SCISSOR),
    (Register::PA_SC_VPORT_SCISSOR_0_TL, VIEWPORTS, 2, NO_WINDOW_OFFSET),
    (Register::PA_SC_VPORT_SCISSOR_0_BR, VIEWPORTS, 2, FULL_SCISSOR),
    (Register::PA_SC_VPORT_ZMAX_0, VIEWPORTS, 2, ONE),
    (Register::PA_SC_CLIPRECT_RULE, 1, 1, 0xffff),
    (Register::PA_SC_CLIPRECT_0_TL.plus(1), 4, 2, FULL_SCISSOR),
    (Register::CB_TARGET_MASK, 1, 1, u32::MAX),
    (Register::CB_SHADER_MASK, 1, 1, u32::MAX),
    (Register::DB_STENCILREFMASK, 2, 1, 1 << 24),
    (Register::SPI_PS_IN_CONTROL, 1, 1, 2),
    (Register::PA_CL_CLIP_CNTL, 1, 1, 0x9_0000),
    (Register::PA_SU_SC_MODE_CNTL, 1, 1, 4),
    (Register::PA_SU_VTX_CNTL, 1, 1, 5),
    (Register::PA_SC_EDGERULE, 1, 1, 0xaa99_aaaa),
    (Register::PA_SC_LINE_CNTL, 1, 1, 0x1000),
    (Register::PA_CL_GB_VERT_CLIP_ADJ, 4, 1, ONE),
    (Register::PA_SC_AA_MASK_X0Y0_X1Y0, 2, 1, u32::MAX),
];

/// Where a PlayStation 5 differs. No dump of its starting state is known. These are the values that its graphics library
/// gives titles as defaults, as the Orbistoun project measured them; recorded streams need some and do not write them.
///
/// That table also has 0 for the colour write masks, the viewports' ZMAX and the stencil operand. Nothing shows that
/// the chip starts so, and such a 0 would hide a draw, so those keep the values above.
pub const CONSOLE_DEFAULTS: &[DefaultRun] = &[
    (Register::DB_COUNT_CONTROL, 1, 1, 0x1100_0100),
    (Register::DB_Z_INFO, 1, 1, 0x8000_0180),
    (Register::DB_STENCIL_INFO, 1, 1, 0x2000_0180),
    (Register::PA_SC_CLIPRECT_0_TL.plus(1), 4, 2, 0x2000_2000),
    (Register::VGT_MULTI_PRIM_IB_RESET_INDX, 1, 1, u32::MAX),
    (Register::CB_DCC_CONTROL, 1, 1, 0x10),
    (Register::PA_CL_VPORT_XSCALE, 3 * VIEWPORTS, 2, ONE),
    (Register::CB_BLEND0_CONTROL, TARGETS, 1, 0x2001_0001),
    (Register::DB_EQAA, 1, 1, 0x1_0000),
    (Register::CB_COLOR_CONTROL, 1, 1, 0xcc_0010),
    (Register::PA_CL_CLIP_CNTL, 1, 1, 0),
    (Register::PA_SU_SC_MODE_CNTL, 1, 1, 0x240),
    (Register::PA_CL_VTE_CNTL, 1, 1, 0x43f),
    (Register::PA_SU_SMALL_PRIM_FILTER_CNTL, 1, 1, 0x21),
    (Register::PA_STEREO_CNTL, 1, 1, 0x400_0000),
    (Register::PA_SU_POINT_SIZE, 1, 1, 0x8_0008),
    (Register::PA_SU_POINT_MINMAX, 1, 1, 0xffff_0000),
    (Register::PA_SU_LINE_CNTL, 1, 1, 8),
    (Register::PA_SC_MODE_CNTL_0, 1, 1, 2),
    (Register::PA_SC_MODE_CNTL_1, 1, 1, 0x602_0000),
    (Register::VGT_GS_OUT_PRIM_TYPE, 1, 1, 2),
    (Register::DB_HTILE_SURFACE, 1, 1, 0x4_0000),
    (Register::VGT_GS_MAX_VERT_OUT, 1, 1, 0x400),
    (Register::VGT_TESS_DISTRIBUTION, 1, 1, 0x8810_1000),
    (Register::VGT_SHADER_STAGES_EN, 1, 1, 0x2000),
    (Register::DB_ALPHA_TO_MASK, 1, 1, 0xaa00),
    (Register::PA_SU_POLY_OFFSET_DB_FMT_CNTL, 1, 1, 0x1e9),
    (Register::PA_SU_VTX_CNTL, 1, 1, 0x2d),
    (Register::PA_SC_BINNER_CNTL_0, 1, 1, 0x1fd_2002),
    (Register::PA_SC_BINNER_CNTL_1, 1, 1, 0x3ff_0080),
    (Register::PA_SC_CONSERVATIVE_RASTERIZATION_CNTL, 1, 1, 0x6000),
    (Register::CB_COLOR0_DCC_CONTROL, TARGETS, 15, 0x48),
    (Register::CB_COLOR0_ATTRIB3, TARGETS, 1, 0x8c6_c000),
];
