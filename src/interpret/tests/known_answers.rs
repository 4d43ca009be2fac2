//! Answers worked out from the ISA's definitions, so that the two back ends cannot be wrong together.

use super::Run;
use crate::isa::WaveSize::{Wave32, Wave64};
use crate::isa::semantics::{describe, lowers};
use crate::isa::{Opcode, Target};

const NAN: u32 = 0x7fc0_0000;
const INFINITY: u32 = 0x7f80_0000;
const OLD: u32 = 0xaaaa_bbbb;

const fn f(number: f32) -> u32 {
    number.to_bits()
}

/// Each instruction reads the inputs from v2 on, and leaves its result in v1, which starts as [`OLD`].
fn check_vector(cases: &[(&str, &[u32], u32)]) {
    for &(instruction, inputs, expected) in cases {
        let moves: String = (2..).zip(inputs).map(|(n, word)| format!("v_mov_b32 v{n}, {word:#x}; ")).collect();
        let found = Run::wave(&format!("v_mov_b32 v1, {OLD:#x}; {moves}{instruction}"), Wave32).lanes(1)[0];
        assert_eq!(found, expected, "{instruction} of {inputs:x?} gave {found:#x}");
    }
}

#[test]
fn floats_follow_amds_own_rules() {
    check_vector(&[
        ("v_mul_legacy_f32 v1, v2, v3", &[0, INFINITY], 0),
        ("v_fma_legacy_f32 v1, v2, v3, v4", &[NAN, 0, f(3.0)], f(3.0)),
        ("v_min_f32 v1, v2, v3", &[NAN, f(2.0)], f(2.0)),
        ("v_max_f32 v1, v2, v3", &[f(-2.0), NAN], f(-2.0)),
        ("v_med3_f32 v1, v2, v3, v4", &[f(5.0), f(1.0), f(3.0)], f(3.0)),
        ("v_med3_f32 v1, v2, v3, v4", &[NAN, f(4.0), f(3.0)], f(3.0)),
        ("v_add_f32 v1, -|v2|, v3 mul:2", &[f(-1.0), f(4.0)], f(6.0)),
        ("v_add_f32 v1, v2, v3 clamp mul:4", &[f(0.25), f(0.125)], f(1.0)),
        ("v_add_f32 v1, v2, v3 clamp", &[NAN, 0], 0),
        ("v_fmamk_f32 v1, v2, 3.0, v3", &[f(2.0), f(1.0)], f(7.0)),
        ("v_fmaak_f32 v1, v2, v3, 3.0", &[f(2.0), f(1.0)], f(5.0)),
        ("v_sin_f32 v1, v2", &[f(100.25)], f(1.0)),
        ("v_exp_f32 v1, v2", &[f(-3.0)], f(0.125)),
        ("v_fract_f32 v1, v2", &[f(-1e-20)], 0x3f7f_ffff),
        ("s_denorm_mode 15; v_ldexp_f32 v1, v2, v3", &[f(1.0), -149i32 as u32], 1),
        ("s_denorm_mode 15; v_ldexp_f32 v1, v2, v3", &[1, 276], f(1.7014118e38)),
        ("v_frexp_mant_f32 v1, v2", &[f(-12.0)], f(-0.75)),
        ("s_denorm_mode 15; v_frexp_exp_i32_f32 v1, v2", &[1], -148i32 as u32),
        ("v_cubeid_f32 v1, v2, v3, v4", &[f(1.0), f(-3.0), f(2.0)], f(3.0)),
        ("v_cubesc_f32 v1, v2, v3, v4", &[f(3.0), f(1.0), f(2.0)], f(-2.0)),
        ("v_cubetc_f32 v1, v2, v3, v4", &[f(1.0), f(-3.0), f(2.0)], f(-2.0)),
        ("v_cubema_f32 v1, v2, v3, v4", &[f(1.0), f(2.0), f(-2.0)], f(-4.0)),
        ("v_div_fixup_f32 v1, v2, v3, v4", &[f(7.0), 0, f(-1.0)], f(f32::NEG_INFINITY)),
        ("v_div_fixup_f32 v1, v2, v3, v4", &[f(7.0), 0, 0], 0xffc0_0000),
        ("v_cmp_class_f32 vcc_lo, v2, v3; v_mov_b32 v1, vcc_lo", &[0x8000_0001, 1 << 4], u32::MAX),
        ("v_cmp_class_f16 vcc_lo, v2, v3; v_mov_b32 v1, vcc_lo", &[0x7d00, 0x3fe], 0),
        ("v_cmp_nge_f32 vcc_lo, v2, v3; v_mov_b32 v1, vcc_lo", &[NAN, 0], u32::MAX),
        ("v_cmp_lg_f32 vcc_lo, v2, v3; v_mov_b32 v1, vcc_lo", &[NAN, 0], 0),
        ("v_fma_f64 v[0:1], v[2:3], -v[2:3], 1.0", &[0, 0x4008_0000], 0xc020_0000),
        ("v_trig_preop_f64 v[0:1], v[2:3], 0", &[0, 0x3ff0_0000], 0x3fe4_5f30),
        ("v_trig_preop_f64 v[0:1], v[2:3], 1", &[0, 0x3ff0_0000], 0x3c94_a7f0),
    ]);
}

#[test]
fn the_compilers_division_sequence_divides() {
    const DIVIDE: &str = "s_denorm_mode 15
        v_div_scale_f32 v4, null, v3, v3, v2; v_rcp_f32 v5, v4; v_div_scale_f32 v6, vcc_lo, v2, v3, v2
        v_fma_f32 v7, -v4, v5, 1.0; v_fmac_f32 v5, v7, v5; v_mul_f32 v7, v6, v5; v_fma_f32 v8, -v4, v7, v6
        v_fmac_f32 v7, v8, v5; v_fma_f32 v4, -v4, v7, v6; v_div_fmas_f32 v4, v4, v5, v7; v_div_fixup_f32 v1, v4, v3, v2";
    let pairs: [(f32, f32); 8] = [
        (1.0, 3.0),
        (-7.0, 1e-30),
        (1e38, 0.7),
        (1e-30, 3e10),
        (1.0, 3e38),
        (1e-40, 7e-42),
        (2e38, 3e38),
        (1e38, 1e-38),
    ];
    for (numerator, denominator) in pairs {
        check_vector(&[(DIVIDE, &[f(numerator), f(denominator)], f(numerator / denominator))]);
    }
}

#[test]
fn conversions_clamp_and_round_as_defined() {
    check_vector(&[
        ("v_cvt_i32_f32 v1, v2", &[f(-3e9)], 0x8000_0000),
        ("v_cvt_u32_f32 v1, v2", &[f(-1.5)], 0),
        ("v_cvt_i32_f32 v1, v2", &[NAN], 0),
        ("v_cvt_rpi_i32_f32 v1, v2", &[f(-1.5)], u32::MAX),
        ("v_cvt_off_f32_i4 v1, v2", &[8], f(-0.5)),
        ("v_cvt_f32_ubyte2 v1, v2", &[0x01c8_0304], f(200.0)),
        ("v_cvt_pkrtz_f16_f32 v1, v2, v3", &[f(1.9999), f(1e9)], 0x7bff_3fff),
        ("v_cvt_pknorm_i16_f32 v1, v2, v3", &[f(-2.0), f(0.5)], 0x4000_8001),
        ("v_cvt_pk_i16_i32 v1, v2, v3", &[0x1_0000, 0x8000_0000], 0x8000_7fff),
        ("v_cvt_pk_u8_f32 v1, v2, 2, v3", &[f(300.0), 0x0102_0304], 0x01ff_0304),
        ("v_sat_pk_u8_i16 v1, v2", &[0x0123_ff00], 0xff00),
    ]);
}

#[test]
fn sixteen_bit_and_packed_forms_keep_to_their_halves() {
    check_vector(&[
        ("v_add_f16 v1, v2, v3", &[0x1234_3c00, 0x4000], 0xaaaa_4200),
        ("v_fma_f16 v1, v2, v2, 1.0 op_sel:[1,0,0,1]", &[0x4000_4200], 0x4700_bbbb),
        ("v_sub_nc_u16 v1, v2, v3 clamp", &[1, 2], 0xaaaa_0000),
        ("v_add_nc_i16 v1, v2, v3 clamp", &[0x8001, 0xfff0], 0xaaaa_8000),
        ("v_lshrrev_b16 v1, 20, v2", &[0xffff_8000], 0xaaaa_0800),
        ("v_ashrrev_i16 v1, 4, v2", &[0x8000], 0xaaaa_f800),
        ("v_pk_mul_f16 v1, v2, v3 op_sel_hi:[1,0] neg_hi:[1,0]", &[0x4200_3c00, 0x4000], 0xc600_4000),
        ("v_pk_min_i16 v1, v2, v3", &[0x8000_0005, 0x0001_ffff], 0x8000_ffff),
        ("v_pk_add_u16 v1, v2, v3 clamp", &[0xffff_0001, 0x0002_0002], 0xffff_0003),
        ("v_fma_mix_f32 v1, v2, v3, v2 op_sel:[1,0,0] op_sel_hi:[1,0,1]", &[0x4200_3c00, f(2.0)], f(7.0)),
        ("v_fma_mixhi_f16 v1, v2, v2, 0", &[f(2.0)], 0x4400_bbbb),
        ("v_dot2_f32_f16 v1, v2, v3, 1.0", &[0x4200_4000, 0x4400_3c00], f(15.0)),
        ("v_pack_b32_f16 v1, -v2, v3 op_sel:[0,1,0]", &[0x3c00, 0x1234_0000], 0x1234_bc00),
    ]);
}

#[test]
fn sdwa_selects_and_places_parts() {
    check_vector(&[
        ("v_add_nc_u32_sdwa v1, sext(v2), v3 dst_sel:DWORD src0_sel:BYTE_1 src1_sel:WORD_1", &[0xfe00, 0x0005_0000], 3),
        ("v_mov_b32_sdwa v1, v2 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE", &[0x1280], 0xaaaa_80bb),
        ("v_mov_b32_sdwa v1, v2 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT", &[0x1280], 0xffff_8000),
        ("v_cvt_f16_f32_sdwa v1, v2 dst_sel:WORD_1 dst_unused:UNUSED_PAD", &[f(1.0)], 0x3c00_0000),
    ]);
}

#[test]
fn integers_wrap_saturate_and_carry_as_defined() {
    check_vector(&[
        ("v_add_nc_u32 v1, v2, v3 clamp", &[0xffff_fff0, 0x20], u32::MAX),
        ("v_sub_nc_i32 v1, v2, v3 clamp", &[0, 0x8000_0000], 0x7fff_ffff),
        ("v_mul_i32_i24 v1, v2, v3", &[0x12ff_ffff, 5], -5i32 as u32),
        ("v_mul_hi_u32_u24 v1, v2, v2", &[u32::MAX], 0xffff),
        ("v_add_co_u32 v0, vcc_lo, v2, v2; v_add_co_ci_u32 v1, vcc_lo, 7, v3, vcc_lo", &[1 << 31, 1], 9),
        ("v_sub_co_u32 v0, vcc_lo, v2, v3; v_sub_co_ci_u32 v1, vcc_lo, v2, v2, vcc_lo", &[1, 2], u32::MAX),
        ("v_mad_i64_i32 v[0:1], null, v2, v3, v[4:5]", &[u32::MAX, 2, 1, 5], 4),
        ("v_lshlrev_b64 v[0:1], 4, v[2:3]", &[0xf000_0000, 1], 0x1f),
        ("v_ashrrev_i64 v[1:2], 36, v[2:3]", &[0, 0x8000_0000], 0xf800_0000),
        ("v_cmp_lt_i64 vcc_lo, v[2:3], v[4:5]; v_mov_b32 v1, vcc_lo", &[1, 7, 1 << 31, 7], u32::MAX),
        ("v_bfe_i32 v1, v2, 4, 4", &[0x90], -7i32 as u32),
        ("v_bfe_u32 v1, v2, 4, 32", &[0x90], 0),
        ("v_alignbit_b32 v1, v2, v3, 32", &[1, 2], 2),
        ("v_alignbyte_b32 v1, v2, v3, 1", &[0x11, 0x2233_4455], 0x1122_3344),
        ("v_perm_b32 v1, v2, v3, v4", &[0x8077_6655, 0x4433_2211, 0x0b0c_0501], 0xff00_6622),
        ("v_ffbh_i32 v1, v2", &[0xffff_3333], 16),
        ("v_ffbl_b32 v1, v2", &[0], u32::MAX),
        ("v_lerp_u8 v1, v2, v3, v4", &[0xff01_0100, 0xff02_0200, 0x0001_0000], 0xff02_0100),
        ("v_msad_u8 v1, v2, v3, 1", &[0x0509_0909, 0x0700_0001], 11),
        ("v_dot4_i32_i8 v1, v2, v3, 1", &[0x01ff_0280, 0x0302_0401], -118i32 as u32),
        ("s_mov_b32 m0, 2; v_movrels_b32 v1, v2", &[5, 6, 7], 7),
    ]);
}

#[test]
fn scalar_instructions_set_scc_as_defined() {
    // The inputs are in s2 on; the result is s[0:1].
    let cases: &[(&str, &[u32], u64, bool)] = &[
        ("s_add_u32 s0, s2, s3", &[u32::MAX, 2], 1, true),
        ("s_add_i32 s0, s2, s3", &[u32::MAX, 2], 1, false),
        ("s_sub_i32 s0, s2, s3", &[1 << 31, 1], 0x7fff_ffff, true),
        ("s_cmp_eq_u32 0, 0; s_subb_u32 s0, s2, s2", &[5], 0xffff_ffff, true),
        ("s_lshl4_add_u32 s0, s2, s3", &[0x1000_0001, 1], 0x11, true),
        ("s_absdiff_i32 s0, s2, s3", &[1 << 31, 1], 0x7fff_ffff, true),
        ("s_bfe_i32 s0, s2, s3", &[0x0f00, 0x0004_0008], 0xffff_ffff, true),
        ("s_bfe_u32 s0, s2, s3", &[0xf000_0000, 0x0020_0004], 0x0f00_0000, true),
        ("s_bfe_u64 s[0:1], s[2:3], s4", &[0xf000_0000, 0x1f, 0x0008_001c], 0xff, true),
        ("s_bfm_b64 s[0:1], 40, 4", &[], 0xfff_ffff_fff0, false),
        ("s_lshl_b64 s[0:1], s[2:3], 33", &[3, 9], 6 << 32, true),
        ("s_ff1_i32_b64 s0, s[2:3]", &[0, 8], 35, false),
        ("s_flbit_i32_i64 s0, s[2:3]", &[0xff00_0000, u32::MAX], 40, false),
        ("s_bcnt0_i32_b64 s0, s[2:3]", &[u32::MAX, u32::MAX], 0, false),
        ("s_brev_b64 s[0:1], s[2:3]", &[1, 0], 1 << 63, false),
        ("s_wqm_b32 s0, s2", &[0x2008], 0xf00f, true),
        ("s_wqm_b64 s[0:1], s[2:3]", &[0x2008, 0x40], 0xf0_0000_f00f, true),
        ("s_quadmask_b64 s[0:1], s[2:3]", &[0x8000_2008, 0x40], 0x289, true),
        ("s_bitreplicate_b64_b32 s[0:1], s2", &[0x8000_0005], 0xc000_0000_0000_0033, false),
        ("s_andn1_saveexec_b32 s0, s2; s_mov_b32 s1, exec_lo", &[0xff], 0xffff_ff00_ffff_ffff, true),
        ("s_mov_b32 m0, 1; s_movrels_b32 s0, s2", &[4, 9], 9, false),
        ("s_cmpk_lt_u32 s2, 0xffff", &[0x1_0000], 0, false),
        ("s_getpc_b64 s[0:1]", &[], 0x7_0000_0104, false),
    ];
    for &(instruction, inputs, expected, scc) in cases {
        let moves: String = (2..).zip(inputs).map(|(n, word)| format!("s_mov_b32 s{n}, {word:#x}; ")).collect();
        let run = Run::wave(&format!("{moves}{instruction}"), Wave32);
        let found = u64::from(run.scalar(1)) << 32 | u64::from(run.scalar(0));
        assert_eq!((found, run.group.waves()[0].scc), (expected, scc), "{instruction} gave {found:#x}");
    }
}

#[test]
fn lanes_read_the_lanes_that_the_isa_names() {
    // v0 is the lane's number, and v1 starts as 99.
    type Expected = fn(u32) -> u32;
    let cases: &[(&str, Expected)] = &[
        ("v_mov_b32_dpp v1, v0 row_shr:3", |lane| if lane % 16 < 3 { 99 } else { lane - 3 }),
        ("v_mov_b32_dpp v1, v0 row_shl:1 bound_ctrl:1", |lane| if lane % 16 == 15 { 0 } else { lane + 1 }),
        ("v_mov_b32_dpp v1, v0 row_ror:1 row_mask:2", |lane| if lane / 16 == 1 { 16 + (lane + 15) % 16 } else { 99 }),
        ("v_mov_b32_dpp v1, v0 quad_perm:[3,2,1,0] bank_mask:1", |lane| if lane % 16 < 4 { lane ^ 3 } else { 99 }),
        ("v_mov_b32_dpp v1, v0 dpp8:[1,2,3,4,5,6,7,0]", |lane| (lane & !7) | ((lane + 1) % 8)),
        ("s_mov_b64 exec, 5; v_mov_b32_dpp v1, v0 row_xmask:1", |_| 99),
        ("s_mov_b64 exec, 1; v_mov_b32_dpp v1, v0 row_xmask:1 fi:1", |lane| if lane == 0 { 1 } else { 99 }),
        ("v_permlanex16_b32 v1, v0, 0, -1", |lane| (lane & !15 ^ 16) + if lane % 16 < 8 { 0 } else { 15 }),
        ("ds_swizzle_b32 v1, v0 offset:swizzle(SWAP,4)", |lane| lane ^ 4),
        ("v_lshlrev_b32 v2, 2, v0; ds_bpermute_b32 v1, v2, v0 offset:4", |lane| (lane & 32) | ((lane + 1) % 32)),
        ("v_lshlrev_b32 v2, 2, v0; ds_permute_b32 v1, v2, v0 offset:4", |lane| (lane & 32) | ((lane + 31) % 32)),
        ("v_mbcnt_lo_u32_b32 v1, 0x55555555, 0; v_mbcnt_hi_u32_b32 v1, 0x55555555, v1", |lane| lane.div_ceil(2)),
        ("v_readlane_b32 s0, v0, 40; v_writelane_b32 v1, s0, 3", |lane| if lane == 3 { 40 } else { 99 }),
        ("v_cmpx_lt_u32 33, v0; v_readfirstlane_b32 s0, v0; v_mov_b32 v1, s0", |lane| if lane > 33 { 34 } else { 99 }),
    ];
    for &(text, expected) in cases {
        let found = Run::wave(&format!("v_mov_b32 v1, 99; {text}"), Wave64).lanes(1);
        assert_eq!(found, Vec::from_iter((0..64).map(expected)), "{text}");
    }
}

#[test]
fn nine_in_ten_opcodes_lower_and_all_are_described() {
    let known: Vec<_> = Opcode::ALL.iter().copied().filter(|opcode| opcode.is_on(Target::Gfx1030)).collect();
    let lowered = known.iter().filter(|&&opcode| lowers(opcode)).count();
    assert!(lowered * 10 >= known.len() * 9, "{lowered} of {}", known.len());
    let bare: Vec<_> = Opcode::ALL.iter().filter(|&&opcode| describe(opcode).contains("no description")).collect();
    assert!(bare.is_empty(), "{bare:?}");
    assert_eq!(describe(Opcode::VSubrevF32), "In each active lane: b - a (32-bit float).");
    assert_eq!(
        describe(Opcode::ImageSampleCLz),
        "Samples an image through a sampler, comparing each texel with a reference, at the base level."
    );
}
