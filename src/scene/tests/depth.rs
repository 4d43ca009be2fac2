//! Depth, polygon offset and stencil.

use super::*;

/// A quad whose depth runs from `left` to `right`.
fn draw_slope(scene: &mut Scene, left: f32, right: f32) {
    let corners = [[-1.0, -1.0, left], [1.0, -1.0, right], [-1.0, 1.0, left], [1.0, 1.0, right]];
    scene.draw_vertices(Primitive::TriangleStrip, &corners.map(|corner| TestVertex::new(corner, [0.0; 4])));
}

/// The depths along a row of 4 pixels, whose own depths rise by 1/16 from 17/32.
fn offset_depths(format: u32, unit_bits: u32, [slope, constant, clamp]: [f32; 3]) -> Vec<f32> {
    let mut scene = Scene::new();
    scene.target(FLOAT, 4, 1);
    let depth = Surface { format: Format::from_depth_info(format).unwrap(), ..scene.depth_surface(4, 1) };
    scene.bind_depth(Some(&depth));
    scene.depth_test(CompareFunction::Always, true);
    scene.set(Register::PA_SU_POLY_OFFSET_DB_FMT_CNTL, unit_bits);
    scene.set_floats(Register::PA_SU_POLY_OFFSET_CLAMP, &[clamp, slope * 16.0, constant, slope * 16.0, constant]);
    scene.set_bits(Register::PA_SU_SC_MODE_CNTL, 3 << 11, 3 << 11);
    scene.pixel_program(programs::USER_COLOUR, &[0; 4]);
    draw_slope(&mut scene, 0.5, 0.75);
    scene.replay().reds(&depth)
}

#[test]
fn polygon_offset_adds_slope_and_units() {
    let raised = |by: f32| [17.0, 19.0, 21.0, 23.0].map(|depth| depth / 32.0 + by);
    let (float_units, units_of_24_bits) = (0x1e9, 0xe8);
    assert_near(&offset_depths(3, float_units, [0.0; 3]), &raised(0.0), 1e-6);
    assert_near(&offset_depths(3, float_units, [-2.0, 0.0, 0.0]), &raised(-0.125), 1e-6);
    assert_near(&offset_depths(3, float_units, [2.0, 0.0, 0.01]), &raised(0.01), 1e-6);
    // A unit of 1/256, whatever the depth.
    assert_near(&offset_depths(3, 0xf8, [-2.0, 16.0, 0.0]), &raised(-0.0625), 1e-6);
    assert_near(&offset_depths(3, 0xf8, [0.0, 16.0, 0.01]), &raised(0.01), 1e-6);
    // A host may take a unit to be one or two of the format's smallest steps.
    assert_near(&offset_depths(2, units_of_24_bits, [0.0, 16384.0, 0.0]), &raised(1.5 / 1024.0), 0.51 / 1024.0);
}

#[test]
fn each_comparison_passes_the_right_pixels() {
    let mut scene = Scene::new();
    let (target, depth) = (scene.target(FLOAT, 3, 8), scene.depth_surface(3, 8));
    scene.bind_depth(Some(&depth));
    scene.depth_test(CompareFunction::Always, true);
    fill(&mut scene, [0.0; 4]);
    scene.pixel_program(programs::USER_COLOUR, &[1.0f32.to_bits(); 4]);
    for function in 0..8 {
        scene.depth_test(CompareFunction::decode(function), false);
        for (column, depth) in (0..).zip([0.25, 0.5, 0.75]) {
            scene.viewport([column, function, 1, 1]);
            draw_slope(&mut scene, depth, depth);
        }
    }
    let bits: Vec<_> = (0..8).flat_map(|function| (0..3).map(move |bit| (function >> bit & 1) as f32)).collect();
    assert_eq!(scene.replay().reds(&target), bits);
}

#[test]
fn depth_that_the_cpu_tiled_is_tested_and_an_exported_depth_is_sampled() {
    let mut scene = Scene::new();
    let target = scene.target(FLOAT, 2, 1);
    let depth = scene.texture(Surface { swizzle: SwizzleMode(24), ..shape(FLOAT, 2, 1) }, &[bytes(&[0.25f32, 0.75])]);
    scene.bind_depth(Some(&depth));
    scene.depth_test(CompareFunction::Less, true);
    scene.set(Register::DB_SHADER_CONTROL, 1);
    scene.set(Register::SPI_SHADER_Z_FORMAT, 1);
    scene.pixel_program("v_mov_b32 v8, 0.625; exp mrtz v8, off, off, off; exp mrt0 v8, v8, v8, v8 done vm", &[]);
    scene.draw_quad();
    scene.set(Register::DB_SHADER_CONTROL, 0);
    scene.bind_depth(None);
    let sampled = sample_into(&mut scene, &depth, nearest(), [2, 1]);
    let mut replayed = scene.replay();
    assert_eq!((replayed.reds(&target), replayed.reds(&sampled)), (vec![0.0, 0.625], vec![0.25, 0.625]));
}

#[test]
fn stencil_counts_draws_and_then_masks_one() {
    let (enable, increment_on_pass, masks_and_step) = (1, 5 << 4, 0x01ff_ff00);
    let mut scene = Scene::new();
    let (target, depth) = (scene.target(FLOAT, 3, 1), scene.depth_surface(3, 1));
    let stencil = scene.stencil_surface(3, 1);
    scene.bind_depth(Some(&depth));
    scene.bind_stencil(&stencil);
    scene.set(Register::DB_DEPTH_CONTROL, (CompareFunction::Always as u32) << 8 | enable);
    scene.set_all(Register::DB_STENCIL_CONTROL, &[increment_on_pass, masks_and_step]);
    for width in 1..=3 {
        scene.viewport([0, 0, width, 1]);
        fill(&mut scene, [0.0; 4]);
    }
    scene.set(Register::DB_DEPTH_CONTROL, (CompareFunction::Equal as u32) << 8 | enable);
    scene.set_all(Register::DB_STENCIL_CONTROL, &[0, masks_and_step | 2]);
    fill(&mut scene, [1.0; 4]);
    let mut replayed = scene.replay();
    assert_eq!((replayed.reds(&stencil), replayed.reds(&target)), (vec![3.0, 2.0, 1.0], vec![0.0, 1.0, 0.0]));
}

#[test]
fn a_draw_tests_the_stencil_that_the_draw_before_stored() {
    let mut scene = Scene::new();
    let (target, depth, stencil) = (scene.target(FLOAT, 1, 1), scene.depth_surface(1, 1), scene.stencil_surface(1, 1));
    scene.bind_depth(Some(&depth));
    scene.bind_stencil(&stencil);
    scene.set(Register::DB_DEPTH_CONTROL, (CompareFunction::Equal as u32) << 8 | 1);
    scene.set_all(Register::DB_STENCIL_CONTROL, &[0, 0x0100_ff00]);
    // One times the source plus one times the target.
    scene.set(Register::CB_BLEND0_CONTROL, 1 << 30 | 1 << 8 | 1);
    let program = "v_mov_b32 v9, s4; buffer_store_dword v9, off, s[0:3], 0
        v_mov_b32 v8, 1.0; exp mrt0 v8, v8, v8, v8 done vm";
    let plane = descriptors::raw(stencil.base, scene.layout(&stencil).bytes() as u32);
    scene.vertices(&[[0.0, 0.0], [16.0, 0.0], [0.0, 16.0]].map(|corner| at(corner, 0.0)));
    for stored in [0, 0, 0, 1, 1, 0, 0] {
        scene.pixel_program(program, &[&plane[..], &[stored]].concat());
        scene.draw(Primitive::Triangles, 3);
    }
    assert_eq!(scene.replay().reds(&target), [5.0]);
}

#[test]
fn a_checkpoint_leaves_out_large_targets_that_were_used_once_but_rounds_no_depth() {
    let mut scene = Scene::new();
    let large = scene.target(FLOAT, 4096, 1280);
    scene.viewport([0, 0, 1, 1]);
    fill(&mut scene, [3.0; 4]);
    let (target, stencil) = (scene.target(FLOAT, 4, 1), scene.stencil_surface(4, 1));
    let depth = Surface { format: Format::from_depth_info(1).unwrap(), ..scene.depth_surface(4, 1) };
    scene.bind_depth(Some(&depth));
    scene.bind_stencil(&stencil);
    for (compare, red) in [(CompareFunction::Always, 1.0f32), (CompareFunction::Equal, 2.0)] {
        scene.depth_test(compare, true);
        scene.pixel_program(programs::USER_COLOUR, &[red.to_bits(); 4]);
        draw_slope(&mut scene, 0.3, 0.7);
        scene.end_frame(None);
    }
    let mut replayed = scene.replay();
    let (count, bytes) = replayed.0.checkpoint_use();
    assert!(count > 0 && (bytes < 1 << 20 || replayed.0.renderer().device().is_discrete()), "{bytes} bytes");
    let corner = replayed.plane(&large, 0, 0).texel(0, 0)[0];
    assert_eq!((replayed.reds(&target), corner), (vec![2.0; 4], 3.0));
}
