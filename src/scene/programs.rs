//! Assembles programs and sets their stages' registers. Each function adds the stage's usual first lines to `body`.
//!
//! Statements are separated by line breaks or by "; ". `s_endpgm` is added at the end.

use super::{Scene, base_words};
use crate::capture::Address;
use crate::isa::{WaveSize, assemble};
use crate::pm4::Register;
use crate::pm4::field::*;

/// A vertex program for a buffer of [`super::Vertex`], whose V# is its user data.
pub const FETCH_VERTEX: &str = "
    buffer_load_dwordx4 v[0:3], v5, s[8:11], 0 idxen
    buffer_load_dwordx4 v[10:13], v5, s[8:11], 0 idxen offset:16
    s_waitcnt vmcnt(0)
    exp pos0 v0, v1, v2, v3 done
    exp param0 v10, v11, v12, v13";

/// A pixel program that exports its first attribute.
pub const PARAMETER_COLOUR: &str = "interpolate 8, 0, 4; exp mrt0 v8, v9, v10, v11 done vm";

/// A pixel program that exports its four words of user data.
pub const USER_COLOUR: &str =
    "v_mov_b32 v0, s0; v_mov_b32 v1, s1; v_mov_b32 v2, s2; v_mov_b32 v3, s3; exp mrt0 v0, v1, v2, v3 done vm";

/// A pixel program that samples at its first attribute. Its user data is a T# and an S#.
pub const SAMPLE_2D: &str = "
    s_mov_b32 s20, exec_lo
    s_wqm_b32 exec_lo, exec_lo
    interpolate 8, 0, 2
    s_and_b32 exec_lo, exec_lo, s20
    image_sample v[0:3], v[8:9], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_2D
    s_waitcnt vmcnt(0)
    exp mrt0 v0, v1, v2, v3 done vm";

/// Asks for the group's output space, passes the primitive on, and leaves the lanes that have a vertex active.
const PASSTHROUGH_START: &str = "
    s_mov_b32 exec_lo, -1
    s_bfe_u32 s0, s3, 0x40018
    s_cmp_eq_u32 s0, 0
    s_cbranch_scc0 allocated
    s_bfe_u32 s0, s2, 0x9000c
    s_bfe_u32 s1, s2, 0x90016
    s_lshl_b32 s1, s1, 12
    s_or_b32 m0, s0, s1
    s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
allocated:
    v_mbcnt_lo_u32_b32 v1, -1, 0
    s_bfe_u32 s0, s3, 0x80008
    v_cmpx_gt_u32 s0, v1
    exp prim v0, off, off, off done
    s_waitcnt expcnt(0)
    s_mov_b32 exec_lo, -1
    s_and_b32 s0, s3, 0xff
    v_cmpx_gt_u32 s0, v1";

/// `interpolate FIRST, ATTRIBUTE, COUNT` puts that many channels of an attribute in VGPRs from number FIRST.
const PIXEL_MACROS: &str = r"
.macro interpolate_channel register, attribute, channel
    v_interp_p1_f32 v[\register], v0, attr\attribute\().\channel
    v_interp_p2_f32 v[\register], v1, attr\attribute\().\channel
.endm
.macro interpolate first, attribute, count
    interpolate_channel \first, \attribute, x
    .if \count > 1
    interpolate_channel \first+1, \attribute, y
    .endif
    .if \count > 2
    interpolate_channel \first+2, \attribute, z
    .endif
    .if \count > 3
    interpolate_channel \first+3, \attribute, w
    .endif
.endm";

/// RSRC1: room for 128 VGPRs in wave64, and the usual float mode.
const RESOURCES: u32 = 1 << 21 | 0xc0 << 12 | 31;
const ATTRIBUTES: u32 = 4;
const CODE_END: u32 = 0xbf9f_0000;

impl Scene {
    /// Uploads a whole program, once for each text.
    pub fn code(&mut self, text: &str, wave: WaveSize) -> Address {
        let key = (text.to_owned(), wave);
        if let Some(&address) = self.programs.get(&key) {
            return address;
        }
        // A "; " in a comment must not start a statement.
        let statements = text.lines().filter(|line| !line.starts_with("//")).chain(["s_endpgm"]);
        let mut words = assemble(&statements.collect::<Vec<_>>().join("\n"), wave);
        words.extend([CODE_END; 5]);
        let address = self.upload(&words);
        self.programs.insert(key, address);
        address
    }

    /// Passthrough NGG in wave32: user data from s8, the vertex index in v5 and the instance in v8.
    pub fn vertex_program(&mut self, body: &str, user_data: &[u32]) -> Address {
        const PASSTHROUGH_WAVE32: u32 = 0x0240_2010;
        let address = self.code(&format!("{PASSTHROUGH_START}\n{body}"), WaveSize::Wave32);
        self.set(Register::VGT_SHADER_STAGES_EN, PASSTHROUGH_WAVE32);
        self.graphics_stage(Register::SPI_SHADER_PGM_LO_ES, Register::SPI_SHADER_PGM_RSRC1_GS, address, user_data);
        address
    }

    /// The hardware VS stage in wave64: user data from s0, the vertex index in v0 and the instance in v3.
    pub fn legacy_vertex_program(&mut self, body: &str, user_data: &[u32]) -> Address {
        let address = self.code(body, WaveSize::Wave64);
        self.set(Register::VGT_SHADER_STAGES_EN, 0);
        self.graphics_stage(Register::SPI_SHADER_PGM_LO_VS, Register::SPI_SHADER_PGM_RSRC1_VS, address, user_data);
        self.set_bits(Register::SPI_SHADER_PGM_RSRC1_VS, 3 << 24, 3 << 24);
        address
    }

    /// The GS stage in wave32, putting out points: user data from s8, and the primitive's id in v2. It is not NGG.
    pub fn geometry_program(&mut self, body: &str, user_data: &[u32], max_vertices: u32) {
        let address = self.code(body, WaveSize::Wave32);
        self.graphics_stage(Register::SPI_SHADER_PGM_LO_ES, Register::SPI_SHADER_PGM_RSRC1_GS, address, user_data);
        self.set_field(VGT_SHADER_STAGES_EN::GS_EN, 1);
        self.set_field(VGT_SHADER_STAGES_EN::GS_W32_EN, 1);
        self.set_field(VGT_GS_MAX_VERT_OUT::MAX_VERT_OUT, max_vertices);
        self.set_field(VGT_GS_OUT_PRIM_TYPE::OUTPRIM_TYPE, 0);
    }

    /// The HS stage in wave32, for isolines as points from patches of one control point: user data from s8, the patch's
    /// id in v0, and its group's offset in the ring of 64 words in s4.
    pub fn hull_program(&mut self, body: &str, user_data: &[u32], factor_ring: Address) {
        let (address, [low, high]) = (self.code(body, WaveSize::Wave32), base_words(factor_ring));
        self.graphics_stage(Register::SPI_SHADER_PGM_LO_LS, Register::SPI_SHADER_PGM_RSRC1_HS, address, user_data);
        for (field, value) in [
            (VGT_SHADER_STAGES_EN::HS_EN, 1),
            (VGT_SHADER_STAGES_EN::HS_W32_EN, 1),
            (VGT_LS_HS_CONFIG::HS_NUM_INPUT_CP, 1),
            (VGT_LS_HS_CONFIG::HS_NUM_OUTPUT_CP, 1),
            (VGT_LS_HS_CONFIG::NUM_PATCHES, 8),
            (VGT_TF_MEMORY_BASE_UMD::BASE, low),
            (VGT_TF_MEMORY_BASE_HI_UMD::BASE_HI, high),
            (VGT_TF_RING_SIZE_UMD::SIZE, 64),
        ] {
            self.set_field(field, value);
        }
    }

    /// Wave32: user data from s0, barycentrics in v0 and v1, and the pixel's x, y and z in v2 to v4.
    /// `attr0` to `attr3` are `param0` to `param3`; the `interpolate` macro reads them.
    pub fn pixel_program(&mut self, body: &str, user_data: &[u32]) -> Address {
        const CENTRE_AND_POSITION: u32 = 0x702;
        let text = format!("{PIXEL_MACROS}\ns_mov_b32 m0, s{}\n{body}", user_data.len());
        let address = self.code(&text, WaveSize::Wave32);
        self.graphics_stage(Register::SPI_SHADER_PGM_LO_PS, Register::SPI_SHADER_PGM_RSRC1_PS, address, user_data);
        self.set_all(Register::SPI_PS_INPUT_ENA, &[CENTRE_AND_POSITION; 2]);
        self.set(Register::SPI_PS_IN_CONTROL, 1 << 15 | ATTRIBUTES);
        self.set_all(Register::SPI_PS_INPUT_CNTL_0, &Vec::from_iter(0..ATTRIBUTES));
        address
    }

    /// User data from s0, then the three group ids; the thread's x, y and z in v0 to v2; 16 KiB of LDS.
    pub fn compute_program(&mut self, body: &str, wave: WaveSize, group_size: [u32; 3], user_data: &[u32]) -> Address {
        const IDS_AND_LDS: u32 = 32 << 15 | 2 << 11 | 0b111 << 7;
        let address = self.code(body, wave);
        self.compute_wave = wave;
        self.set_all(Register::COMPUTE_PGM_LO, &base_words(address));
        self.set_all(Register::COMPUTE_PGM_RSRC1, &[RESOURCES, IDS_AND_LDS | (user_data.len() as u32) << 1]);
        self.set_all(Register::COMPUTE_NUM_THREAD_X, &group_size);
        self.set_all(Register::COMPUTE_USER_DATA_0, user_data);
        address
    }

    fn graphics_stage(&mut self, code: Register, resources: Register, address: Address, user_data: &[u32]) {
        let words = user_data.len() as u32;
        self.set_all(code, &base_words(address));
        self.set_all(resources, &[RESOURCES, words >> 5 << 27 | (words & 31) << 1]);
        self.set_all(resources.plus(2), user_data);
    }
}
