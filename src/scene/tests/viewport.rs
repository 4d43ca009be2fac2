//! The way of z from clip space to the depth surface.

use super::*;

const ZERO_TO_ONE: u32 = 1 << 19;
const NO_NEAR: u32 = 1 << 26;
const NO_FAR: u32 = 1 << 27;
/// Exports its position's z, and 1 as green.
const POSITION_Z: &str = "v_mov_b32 v8, 1.0; exp mrt0 v4, v8, v8, v8 done vm";
/// The clip z of each pixel of [`ramp`].
const CLIP_Z: [f32; 8] = [-1.75, -1.25, -0.75, -0.25, 0.25, 0.75, 1.25, 1.75];

/// A row of 8 pixels with a depth surface that is always written.
fn row(clip: u32, scale_and_offset: [f32; 2], clamp: [f32; 2]) -> (Scene, Surface, Surface) {
    let mut scene = Scene::new();
    let (target, depth) = (scene.target(FLOATS, 8, 1), scene.depth_surface(8, 1));
    scene.bind_depth(Some(&depth));
    scene.depth_test(CompareFunction::Always, true);
    scene.set(Register::PA_CL_CLIP_CNTL, clip);
    scene.set_floats(Register::PA_CL_VPORT_XSCALE.plus(4), &scale_and_offset);
    scene.set_floats(Register::PA_SC_VPORT_ZMIN_0, &clamp);
    scene.pixel_program(POSITION_Z, &[]);
    (scene, target, depth)
}

/// z over w runs from -2 to 2, in perspective.
fn ramp(scene: &mut Scene) {
    let corner = |[x, y, w]: [f32; 3]| TestVertex { position: [x * w, y * w, 2.0 * x * w, w], parameter: [0.0; 4] };
    let corners = [[-1.0, -1.0, 1.0], [1.0, -1.0, 2.0], [-1.0, 1.0, 1.0], [1.0, 1.0, 2.0]];
    scene.draw_vertices(Primitive::TriangleStrip, &corners.map(corner));
}

#[test]
fn z_is_clipped_then_scaled_then_clamped() {
    for (clip, [scale, offset], [least, most], drawn) in [
        (0, [1.0, 0.0], [0.0, 1.0], 2..6),
        (0, [-1.0, 0.0], [0.0, 1.0], 2..6),
        (0, [0.5, 0.5], [0.0, 1.0], 2..6),
        (0, [-0.5, 0.5], [0.25, 0.75], 2..6),
        (ZERO_TO_ONE, [4.0, -1.5], [0.0, 1.0], 4..6),
        (ZERO_TO_ONE, [1.0, 0.0], [0.5, 0.5], 4..6),
        (NO_NEAR, [0.5, 0.5], [0.0, 1.0], 0..6),
        (ZERO_TO_ONE | NO_FAR, [0.75, 0.0], [0.0, 1.0], 4..8),
        (NO_NEAR | NO_FAR, [1.0, 0.0], [0.125, 0.875], 0..8),
    ] {
        let (mut scene, target, depth) = row(clip, [scale, offset], [least, most]);
        ramp(&mut scene);
        let mut replayed = scene.replay();
        let each = |value: &dyn Fn(f32) -> f32| -> Vec<f32> {
            (0..8).map(|x| if drawn.contains(&x) { value(CLIP_Z[x] * scale + offset) } else { 0.0 }).collect()
        };
        assert_eq!(replayed.texels(&target).iter().map(|texel| texel[1]).collect::<Vec<_>>(), each(&|_| 1.0));
        assert_near(&replayed.reds(&target), &each(&|z| z), 1e-3);
        assert_near(&replayed.reds(&depth), &each(&|z| z.clamp(least, most)), 1e-3);
        assert_eq!(notes(&replayed), [""; 0]);
    }
}

#[test]
fn z_is_clipped_without_a_depth_surface() {
    let (mut scene, target, _) = row(0, [1.0, 0.0], [0.0, 1.0]);
    scene.bind_depth(None);
    scene.pixel_program(programs::USER_COLOUR, &[1f32.to_bits(); 4]);
    ramp(&mut scene);
    assert_eq!(scene.replay().reds(&target), [0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 0.0, 0.0]);
}

#[test]
fn every_position_format_gives_the_same_picture() {
    for format in 0..8 {
        let (mut scene, target, depth) = row(ZERO_TO_ONE, [1.0, 0.0], [0.0, 1.0]);
        let corner = |[x, y, z, w]: [f32; 4]| {
            let [xy, depth] = [1, 2].map(|divided| if format & divided != 0 { 1.0 } else { w });
            let position = [x * xy, y * xy, z * depth, if format & 4 != 0 { w } else { 1.0 / w }];
            TestVertex { position, parameter: [z; 4] }
        };
        scene.set(Register::PA_CL_VTE_CNTL, format << 8 | 0x3f);
        scene.pixel_program(programs::PARAMETER_COLOUR, &[]);
        let corners = [[-1.0, -1.0, 0.0, 1.0], [1.0, -1.0, 1.0, 2.0], [-1.0, 1.0, 0.0, 1.0], [1.0, 1.0, 1.0, 2.0]];
        scene.draw_vertices(Primitive::TriangleStrip, &corners.map(corner));
        let (mut replayed, along) = (scene.replay(), CLIP_Z.map(|z| z / 4.0 + 0.5));
        assert_near(&replayed.reds(&depth), &along, 1e-3);
        assert_near(&replayed.reds(&target), &along.map(|along| along / (2.0 - along)), 1e-3);
    }
}

#[test]
fn polygon_offset_moves_points_only_if_it_is_enabled_for_them() {
    for (faces, raised) in [(3, 0.0), (4, 1.0 / 256.0)] {
        let (mut scene, _, depth) = row(ZERO_TO_ONE, [1.0, 0.0], [0.0, 1.0]);
        scene.set(Register::PA_SU_POLY_OFFSET_DB_FMT_CNTL, 0x1e9);
        scene.set_floats(Register::PA_SU_POLY_OFFSET_FRONT_SCALE, &[0.0, 65536.0, 0.0, 65536.0]);
        scene.set_bits(Register::PA_SU_SC_MODE_CNTL, 7 << 11, faces << 11);
        scene.draw_vertices(Primitive::Points, &[TestVertex::new([-0.875, 0.0, 0.5], [0.0; 4])]);
        assert_near(&scene.replay().reds(&depth)[..1], &[0.5 + raised], 1e-4);
    }
}

#[test]
fn an_exported_depth_is_clamped() {
    let (mut scene, _, depth) = row(ZERO_TO_ONE, [0.25, 0.25], [0.25, 0.5]);
    scene.set(Register::DB_SHADER_CONTROL, 1);
    scene.set(Register::SPI_SHADER_Z_FORMAT, 1);
    scene.pixel_program("v_mul_f32 v8, 0.125, v2; exp mrtz v8, off, off, off; exp mrt0 v8, v8, v8, v8 done vm", &[]);
    scene.draw_quad();
    assert_eq!(scene.replay().reds(&depth), [0.25, 0.25, 0.3125, 0.4375, 0.5, 0.5, 0.5, 0.5]);
}

#[test]
fn float_depth_that_may_be_negative_has_a_note() {
    let (mut scene, ..) = row(0, [1.0, 0.0], [-1.0, 1.0]);
    ramp(&mut scene);
    assert!(matches!(&notes(&scene.replay())[..], [note] if note.contains("ZMIN")));
}
