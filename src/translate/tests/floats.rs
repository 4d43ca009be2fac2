//! The float rules that a host leaves open: the mode, NaNs, the sign of zero, and whole doubles.

use super::{dispatch, run};
use crate::isa::WaveSize;
use crate::pm4::state::Primitive;
use crate::pm4::{Format, Numeric, Packing, Register};
use crate::scene::Scene;
use crate::scene::descriptors::{raw, records};

const NAN: u32 = 0x7fc0_0000;
const MINUS_ZERO: u32 = 1 << 31;

const fn f(number: f32) -> u32 {
    number.to_bits()
}

/// Each text reads its inputs from v2 on and leaves v1. It runs on the device, and again on constants, which the
/// CPU folds with the interpreter's arithmetic.
fn check(cases: &[(&str, &[u32], u32)]) {
    let mut scene = Scene::new();
    let mut results = Vec::new();
    for &(text, inputs, _) in cases {
        let buffer = raw(scene.upload(inputs), 4 * inputs.len() as u32);
        let moves: String = (2..).zip(inputs).map(|(n, word)| format!("v_mov_b32 v{n}, {word:#x}; ")).collect();
        results.push(["buffer_load_dwordx3 v[2:4], off, s[4:7], 0; ", &moves].map(|start| {
            dispatch(&mut scene, &format!("v_mov_b32 v1, 0; {start}{text}"), WaveSize::Wave32, 1, &buffer)
        }));
    }
    let mut replayed = scene.replay();
    for (&(text, inputs, expected), addresses) in cases.iter().zip(results) {
        let found = addresses.map(|address| replayed.memory::<u32>(address, 1)[0]);
        assert_eq!(found, [expected; 2], "{text} of {inputs:x?} gave {found:x?}");
    }
}

#[test]
fn least_greatest_and_median_order_zeros_and_skip_nans() {
    const MEDIAN: &str = "v_med3_f32 v1, v2, v3, v4";
    check(&[
        ("v_max_f32 v1, v2, v3", &[0, MINUS_ZERO], 0),
        ("v_max_f32 v1, v2, v3", &[MINUS_ZERO, 0], 0),
        ("v_max_f32 v1, 0, v2", &[MINUS_ZERO], 0),
        ("v_min_f32 v1, v2, v3", &[0, MINUS_ZERO], MINUS_ZERO),
        ("v_min_f32 v1, v2, v3", &[MINUS_ZERO, 0], MINUS_ZERO),
        ("v_min_f16 v1, v2, v3", &[0x8000, 0], 0x8000),
        ("v_min_f64 v[2:3], -v[2:3], v[2:3]; v_mov_b32 v1, v3", &[0, 0], MINUS_ZERO),
        (MEDIAN, &[NAN, f(2.0), f(5.0)], f(2.0)),
        (MEDIAN, &[f(2.0), NAN, f(5.0)], f(2.0)),
        (MEDIAN, &[f(5.0), f(2.0), NAN], f(2.0)),
    ]);
}

#[test]
fn the_mode_rounds_flushes_and_clamps() {
    check(&[
        ("s_round_mode 3; v_add_f32 v1, v2, v3", &[f(1.0), f(0.75 * f32::EPSILON)], f(1.0)),
        ("s_round_mode 1; v_add_f32 v1, v2, v3", &[f(1.0), f(1e-30)], f(1.0) + 1),
        ("s_round_mode 2; v_sub_f32 v1, v2, v2", &[f(1.0)], MINUS_ZERO),
        ("s_round_mode 3; v_mul_f32 v1, v2, v2", &[f(1e30)], f(f32::MAX)),
        ("s_round_mode 3; v_cvt_f32_u32 v1, v2", &[u32::MAX], f(4294967296.0) - 1),
        ("s_round_mode 12; v_cvt_f16_f32 v1, v2", &[f(1.0 + 0.9 / 1024.0)], 0x3c00),
        ("s_round_mode 8; v_add_f16 v1, v2, v3", &[0x7800, 0x8001], 0x77ff),
        ("v_mul_f32 v1, v2, v3", &[f(1e-20), f(-1e-20)], MINUS_ZERO),
        ("v_mul_f32 v1, v2, v3", &[1, f(1e30)], 0),
        ("s_denorm_mode 0; v_add_f16 v1, v2, v2", &[0x0200], 0),
        ("v_add_f16 v1, v2, v2", &[0x0200], 0x0400),
        ("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 23, 1), 1; v_cvt_f16_f32 v1, v2", &[f(-1e9)], 0xfbff),
        ("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 23, 1), 1; v_cvt_f16_f32 v1, v2", &[f(f32::INFINITY)], 0x7c00),
        ("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 9, 1), 1; v_max_f32 v1, v2, v3", &[f(1.0), 0x7f80_0001], NAN + 1),
    ]);
}

#[test]
fn omod_acts_only_where_denormals_flush_and_outside_ieee_mode() {
    check(&[
        ("v_add_f32 v1, v2, v2 mul:2", &[f(1.0)], f(4.0)),
        ("v_add_f32 v1, v2, v2 mul:2", &[MINUS_ZERO], 0),
        ("v_add_f16 v1, v2, v2 mul:2", &[0x3c00], 0x4000),
        ("s_denorm_mode 15; v_add_f32 v1, v2, v2 mul:2", &[f(1.0)], f(2.0)),
        ("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 9, 1), 1; v_add_f32 v1, v2, v2 mul:2", &[f(1.0)], f(2.0)),
    ]);
}

#[test]
fn clamp_lets_a_nan_through_without_dx10_clamp() {
    let mut scene = Scene::new();
    let buffer = raw(scene.upload(&[NAN]), 4);
    let text = "buffer_load_dword v1, off, s[4:7], 0; v_add_f32 v1, v1, v1 clamp";
    let result = dispatch(&mut scene, text, WaveSize::Wave32, 1, &buffer);
    scene.set_bits(Register::COMPUTE_PGM_RSRC1, 1 << 21, 0);
    scene.dispatch([1; 3]);
    assert!(scene.replay().memory::<f32>(result, 1)[0].is_nan());
    check(&[("v_add_f32 v1, v2, v2 clamp", &[NAN], 0)]);
}

#[test]
fn doubles_round_to_whole_numbers_at_any_size() {
    let sizes = [0.0, 5e-324, 0.5, 0.75, 1.0, 1.5, 2.5, 479.5, 16777217.5, 4503599627370495.5, 1e300, f64::INFINITY];
    let numbers = Vec::from_iter(sizes.into_iter().flat_map(|size| [size, -size]));
    type Rounding = fn(f64) -> f64;
    let roundings: [(&str, Rounding); 4] =
        [("rndne", f64::round_ties_even), ("floor", f64::floor), ("ceil", f64::ceil), ("trunc", f64::trunc)];
    for (name, round) in roundings {
        let mut scene = Scene::new();
        let buffer = records(scene.upload(&numbers), 8, numbers.len() as u32);
        let text = format!(
            "v_lshrrev_b32 v1, 1, v0; buffer_load_dwordx2 v[2:3], v1, s[4:7], 0 idxen; v_{name}_f64 v[2:3], v[2:3]
             v_and_b32 v1, 1, v0; v_cmp_eq_u32 vcc_lo, 1, v1; v_cndmask_b32 v1, v2, v3, vcc_lo"
        );
        let expected = Vec::from_iter(numbers.iter().map(|&number| round(number)));
        let expected: &[u32] = bytemuck::cast_slice(&expected);
        assert_eq!(run(scene, &text, expected.len() as u32, &buffer), expected, "{name}");
    }
}

#[test]
fn an_export_of_halves_keeps_nan_and_infinity_and_makes_none() {
    let mut scene = Scene::new();
    let target = scene.target(Format::new(Packing::P16_16_16_16, Numeric::Float), 1, 1);
    let vertices = scene.upload(&[[-1.0, -1.0, 0.0, 1.0], [3.0, -1.0, 0.0, 1.0], [-1.0, 3.0, 0.0, 1.0f32]]);
    let position = "buffer_load_dwordx4 v[12:15], v5, s[8:11], 0 idxen; exp pos0 v12, v13, v14, v15 done";
    scene.vertex_program(position, &records(vertices, 16, 3));
    scene.pixel_program(
        "v_cvt_pkrtz_f16_f32 v2, s0, s1; v_cvt_pkrtz_f16_f32 v3, s2, s3; exp mrt0 v2, v2, v3, v3 done compr vm",
        &[NAN, f(-1e9), f(f32::INFINITY), f(1.0)],
    );
    scene.set(Register::SPI_SHADER_COL_FORMAT, 4);
    scene.draw(Primitive::Triangles, 3);
    let [nan, rest @ ..] = scene.replay().texels(&target)[0];
    assert!(nan.is_nan());
    assert_eq!(rest, [-65504.0, f32::INFINITY, 1.0]);
}
