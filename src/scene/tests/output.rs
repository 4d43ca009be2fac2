//! Colour targets, their formats and blending.

use super::*;
use crate::pm4::state::BlendFactor::{self, *};
use crate::pm4::state::BlendOperation::{self, *};

const SOURCE: [f32; 4] = [0.5, 0.25, 1.0, 0.25];
const DESTINATION: [f32; 4] = [0.25, 0.75, 0.5, 0.5];

fn blend(scene: &mut Scene, source: BlendFactor, operation: BlendOperation, destination: BlendFactor) {
    scene.set(
        Register::CB_BLEND0_CONTROL,
        1 << 30 | (destination as u32) << 8 | (operation as u32) << 5 | source as u32,
    );
}

#[test]
fn every_target_format_stores_what_the_cpu_would_encode() {
    let mut scene = Scene::new();
    let formats =
        (0..32).flat_map(|packing| (0..8).filter_map(move |number| Format::from_colour_info(packing, number)));
    let common = |format: &Format| match format.packing {
        _ if matches!(format.numeric, Numeric::Uscaled | Numeric::Sscaled) => false,
        Packing::P10_11_11 => format.numeric == Numeric::Float,
        Packing::P2_10_10_10 => matches!(format.numeric, Numeric::Unorm | Numeric::Uint),
        Packing::P11_11_10 | Packing::P10_10_10_2 | Packing::P8_24 | Packing::P24_8 | Packing::X24_8_32 => false,
        _ => true,
    };
    let mut drawn = Vec::new();
    for format in formats.filter(common) {
        // A colour that the format holds exactly, so that rounding plays no part.
        let wanted =
            if format.numeric.is_integer() { [1, 100, 7, 2] } else { [0.2f32, 0.9, 0.4, 1.0].map(f32::to_bits) };
        let element = format.encode(wanted);
        drawn.push((scene.target(format, 1, 1), element));
        fill(&mut scene, format.decode(&element).map(f32::from_bits));
    }
    assert!(drawn.len() > 45, "{} formats", drawn.len());
    let mut replayed = scene.replay();
    for (target, element) in drawn {
        let size = target.format.bytes() as usize;
        assert_eq!(replayed.memory::<u8>(target.base, size), element[..size], "{}", target.format);
    }
}

#[test]
fn each_swap_orders_the_channels_and_the_mask_counts_red_first() {
    let mut scene = Scene::new();
    let targets = [0, 1, 2, 3].map(|swap| {
        let target = scene.target(Format::RGBA8, 1, 1);
        scene.set_bits(Register::CB_COLOR0_INFO, 3 << 11, swap << 11);
        scene.set(Register::CB_TARGET_MASK, 0b1011);
        fill(&mut scene, [1.0, 2.0, 3.0, 4.0].map(|value| value / 255.0));
        target
    });
    let mut replayed = scene.replay();
    let stored = targets.map(|target| replayed.memory::<u8>(target.base, 4));
    assert_eq!(stored, [[1, 2, 0, 4], [0, 2, 1, 4], [4, 0, 2, 1], [4, 1, 2, 0]]);
}

#[test]
fn several_targets_each_get_their_own_export() {
    let mut scene = Scene::new();
    let targets = [(0, Format::RGBA8), (1, WORD), (3, HALVES)].map(|(index, format)| {
        let surface = scene.surface(shape(format, 1, 1));
        scene.bind_colour(index, &surface, 0, 0);
        surface
    });
    // The hole at target 2 takes no export: 32 bits each, one channel of 32 bits, and packed halves.
    scene.set(Register::SPI_SHADER_COL_FORMAT, 0x419);
    let program = "
        v_mov_b32 v8, 1.0; v_mov_b32 v9, 0; v_mov_b32 v10, 77; v_mov_b32 v11, 0xc0003800
        exp mrt0 v8, v9, v8, v9
        exp mrt1 v10, off, off, off
        exp mrt2 v11, v11, v9, v9 done compr vm";
    scene.pixel_program(program, &[]);
    scene.draw_quad();
    let mut replayed = scene.replay();
    let texels = targets.map(|target| replayed.texels(&target)[0]);
    assert_eq!(texels, [[1.0, 0.0, 1.0, 0.0], [77.0, 0.0, 0.0, 1.0], [0.5, -2.0, 0.0, 0.0]]);
}

#[test]
fn blend_equations_give_their_sums() {
    let cases = [
        (SourceAlpha, Add, OneMinusSourceAlpha, [0.3125, 0.625, 0.625, 0.4375]),
        (Destination, Add, Zero, [0.125, 0.1875, 0.5, 0.125]),
        (One, Subtract, DestinationAlpha, [0.375, -0.125, 0.75, 0.0]),
        (Constant, ReverseSubtract, One, [0.0, 0.5, 0.5, 0.4375]),
        (ConstantAlpha, Add, Zero, [0.125, 0.0625, 0.25, 0.0625]),
        (SourceAlphaSaturated, Add, Zero, [0.125, 0.0625, 0.25, 0.25]),
        (Zero, Min, Zero, [0.25, 0.25, 0.5, 0.25]),
        (Zero, Max, Zero, [0.5, 0.75, 1.0, 0.5]),
    ];
    let mut scene = Scene::new();
    let target = scene.target(HALVES, cases.len() as u32, 1);
    fill(&mut scene, DESTINATION);
    scene.set_floats(Register::CB_BLEND_RED, &[0.5, 1.0, 0.0, 0.25]);
    for (column, (source, operation, destination, _)) in (0..).zip(cases) {
        scene.viewport([column, 0, 1, 1]);
        blend(&mut scene, source, operation, destination);
        fill(&mut scene, SOURCE);
    }
    assert_eq!(scene.replay().texels(&target), cases.map(|case| case.3));
}

#[test]
fn the_second_export_is_a_blend_source() {
    let mut scene = Scene::new();
    let target = scene.target(HALVES, 1, 1);
    fill(&mut scene, DESTINATION);
    scene.set(Register::CB_SHADER_MASK, 0xff);
    scene.set(Register::SPI_SHADER_COL_FORMAT, 0x99);
    blend(&mut scene, One, Add, SecondSource);
    let program = "
        v_mov_b32 v8, 1.0; v_mov_b32 v9, 0; v_mov_b32 v10, 0.5
        exp mrt0 v8, v9, v9, v9
        exp mrt1 v10, v8, v9, v10 done vm";
    scene.pixel_program(program, &[]);
    scene.draw_quad();
    assert_eq!(scene.replay().texels(&target), [[1.125, 0.75, 0.0, 0.25]]);
}

#[test]
fn an_srgb_target_blends_in_linear_light() {
    let mut scene = Scene::new();
    let target = scene.target(Format::new(Packing::P8_8_8_8, Numeric::Srgb), 1, 1);
    fill(&mut scene, [1.0; 4]);
    blend(&mut scene, SourceAlpha, Add, OneMinusSourceAlpha);
    fill(&mut scene, [0.0, 0.0, 0.0, 0.5]);
    let stored: Vec<_> = scene.replay().memory::<u8>(target.base, 4).into_iter().map(f32::from).collect();
    assert_near(&stored, &[187.5, 187.5, 187.5, 191.0], 1.0);
}

#[test]
fn lanes_that_leave_exec_are_discarded() {
    let mut scene = Scene::new();
    let target = scene.target(FLOAT, 4, 1);
    scene.set(Register::DB_SHADER_CONTROL, 1 << 6);
    scene.pixel_program("v_cmpx_lt_f32 2.0, v2; exp mrt0 v2, v2, v2, v2 done vm", &[]);
    scene.draw_quad();
    assert_eq!(scene.replay().reds(&target), [0.0, 0.0, 2.5, 3.5]);
}
