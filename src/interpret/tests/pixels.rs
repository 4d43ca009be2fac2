//! A stepped pixel against what the device drew there.

use crate::capture::{Capture, EventId};
use crate::gpu::Device;
use crate::interpret::{DebugTarget, Debugger, Launch};
use crate::isa::micro::ExportTarget;
use crate::pm4::layout::Surface;
use crate::pm4::state::Primitive;
use crate::pm4::{CompareFunction, Filter, Format, MipFilter, Numeric, Packing, Register, Wrap};
use crate::replay::{Replayer, Settings};
use crate::scene::{Replayed, Scene, TestVertex, descriptors, programs, shape};

const FLOATS: Format = Format::new(Packing::P32_32_32_32, Numeric::Float);
const SIDE: u32 = 12;
/// As `docs/debugger.md` states it, for values that are interpolated and for those that are filtered.
const INTERPOLATED: f32 = 1.0 / 255.0;
const FILTERED: f32 = 4.0 / 255.0;

fn stepped(replayer: &mut Replayer, at: [u32; 2]) -> Option<[f32; 4]> {
    let start = |work: &Launch, memory: &mut Replayer| {
        Debugger::start(work, DebugTarget::Pixel { at, layer: None, slice: 0 }, memory)
    };
    let debugger = replayer.interpret(EventId(0), start).unwrap().ok()?;
    assert_eq!(debugger.stop(), None);
    let colour = debugger.exported(debugger.finished_wave(), debugger.lane, ExportTarget::Colour(0))?;
    Some(colour.map(|channel| channel.unwrap() as f32))
}

/// Steps every pixel of the scene's one draw. A pixel that the device left alone must have no wave.
fn assert_agree(scene: Scene, target: &Surface, tolerance: f32) -> Vec<[f32; 4]> {
    let mut replayed: Replayed = scene.replay();
    let drawn = replayed.texels(target);
    assert!(drawn.iter().filter(|texel| texel[3] != 0.0).count() >= 16, "the draw covers too little");
    for (index, &drawn) in (0..).zip(&drawn) {
        let at = [index % SIDE, index / SIDE];
        let stepped = stepped(&mut replayed.0, at).unwrap_or_default();
        let agree = stepped.iter().zip(drawn).all(|(stepped, drawn)| (stepped - drawn).abs() <= tolerance);
        assert!(agree, "at {at:?} the debugger has {stepped:?} and the device {drawn:?}");
    }
    drawn
}

fn in_perspective([x, y, w]: [f32; 3], [u, v]: [f32; 2]) -> TestVertex {
    TestVertex { position: [x * w, y * w, 0.5 * w, w], parameter: [u, v, 0.25, 1.0] }
}

fn scene_with(program: &str) -> (Scene, Surface) {
    let mut scene = Scene::new();
    let target = scene.target(FLOATS, SIDE, SIDE);
    scene.pixel_program(program, &[]);
    (scene, target)
}

#[test]
fn a_triangle_that_passes_behind_the_eye_agrees() {
    let (mut scene, target) = scene_with(programs::PARAMETER_COLOUR);
    let behind = TestVertex { position: [0.3, 2.0, -0.5, -1.0], parameter: [0.0, 1.0, 0.0, 1.0] };
    let corners = [in_perspective([-0.9, -0.8, 3.0], [0.0, 0.0]), in_perspective([0.7, -0.6, 2.0], [1.0, 0.0]), behind];
    scene.draw_vertices(Primitive::Triangles, &corners);
    assert_agree(scene, &target, INTERPOLATED);
}

#[test]
fn flat_fans_and_rectangles_agree() {
    let corners =
        [[-0.9, -0.9], [-0.9, 0.7], [0.8, -0.9], [0.9, -1.0]].map(|[x, y]| in_perspective([x, y, 1.0], [x, y]));
    for (primitive, flat) in [(Primitive::TriangleFan, 1), (Primitive::TriangleStrip, 1), (Primitive::Rectangles, 0)] {
        let (mut scene, target) = scene_with(programs::PARAMETER_COLOUR);
        scene.set(Register::SPI_PS_INPUT_CNTL_0, flat << 10);
        scene.draw_vertices(primitive, &corners);
        assert_agree(scene, &target, INTERPOLATED);
    }
}

#[test]
fn a_rectangle_in_perspective_whose_right_angle_is_last_agrees_in_depth_too() {
    let (mut scene, target) = scene_with("interpolate 8, 0, 4; exp mrt0 v8, v9, v4, v11 done vm");
    let corner =
        |[x, y, z, w]: [f32; 4]| TestVertex { position: [x * w, y * w, z * w, w], parameter: [x, y, 0.0, 1.0] };
    let corners = [[-0.8, 0.7, -0.5, 1.0], [0.9, -0.9, 0.8, 2.0], [0.9, 0.7, 0.3, 1.5]];
    scene.set(Register::PA_CL_CLIP_CNTL, 0);
    scene.draw_vertices(Primitive::Rectangles, &corners.map(corner));
    assert_agree(scene, &target, INTERPOLATED);
}

#[test]
fn clip_rectangles_the_guard_band_and_a_reciprocal_w_agree() {
    let (mut scene, target) = scene_with(programs::PARAMETER_COLOUR);
    scene.viewport([1, 2, 9, 8]);
    scene.set_all(Register::PA_SC_CLIPRECT_RULE, &[0x5555, 3 << 16 | 4, 7 << 16 | 6]);
    scene.set(Register::PA_CL_VTE_CNTL, 0x33f);
    let corner = |[x, y, w]: [f32; 3]| TestVertex { position: [x, y, 0.5, w], parameter: [x, y, 0.0, 1.0] };
    scene.draw_vertices(Primitive::Triangles, &[[-2.0, -2.0, 1.0], [5.0, -2.0, 0.5], [-2.0, 5.0, 0.25]].map(corner));
    assert_agree(scene, &target, INTERPOLATED);
}

#[test]
fn wide_points_from_a_legacy_vertex_program_agree() {
    let (mut scene, target) = scene_with(programs::PARAMETER_COLOUR);
    let place = "v_cvt_f32_u32 v1, v0; v_add_f32 v2, -0.45, v1; v_mov_b32 v3, 1.0
        exp pos0 v2, v2, v3, v3 done; exp param0 v1, v2, v3, v3";
    scene.legacy_vertex_program(place, &[]);
    scene.set(Register::PA_SU_POINT_SIZE, 32 << 16 | 32);
    scene.draw(Primitive::Points, 2);
    assert_agree(scene, &target, INTERPOLATED);
}

#[test]
fn the_depth_test_chooses_among_overlapping_primitives() {
    let (mut scene, target) = scene_with(programs::PARAMETER_COLOUR);
    let depth = scene.depth_surface(SIDE, SIDE);
    scene.bind_depth(Some(&depth));
    scene.depth_test(CompareFunction::Greater, true);
    let triangle =
        |z: f32| [[-1.0, -1.0], [0.9, -z], [-z, 0.9]].map(|[x, y]| TestVertex::new([x, y, z], [z, 0.0, 0.0, 1.0]));
    scene.draw_vertices(Primitive::Triangles, &[0.3, 0.8, 0.5].map(triangle).concat());
    assert_agree(scene, &target, INTERPOLATED);
}

#[test]
fn a_trilinear_sample_in_perspective_agrees() {
    let mut scene = Scene::new();
    let target = scene.target(FLOATS, SIDE, SIDE);
    let level = |level: u32| -> Vec<u8> {
        let side = 32 >> level;
        let texel =
            |n: u32| [n % side * 255 / side, n / side * 255 / side, 20 * level, 255].map(|channel| channel as u8);
        (0..side * side).flat_map(texel).collect()
    };
    let texture = scene.texture(Surface { levels: 6, ..shape(Format::RGBA8, 32, 32) }, &[0, 1, 2, 3, 4, 5].map(level));
    let sampler = descriptors::sampler(Wrap::ClampToEdge, Filter::Linear, MipFilter::Linear);
    scene.pixel_program(programs::SAMPLE_2D, &descriptors::sampled(&texture, sampler));
    let corners = [([-1.0, -1.0, 1.0], [0.0, 0.0]), ([3.0, -1.0, 1.2], [2.0, 0.0]), ([-1.0, 3.0, 1.3], [0.0, 2.0])];
    scene.draw_vertices(Primitive::Triangles, &corners.map(|(position, at)| in_perspective(position, at)));
    assert_agree(scene, &target, FILTERED);
}

#[test]
fn a_vertex_is_stepped_in_its_own_lane() {
    let (mut scene, _) = scene_with(programs::PARAMETER_COLOUR);
    scene.draw_quad();
    let mut replayer =
        Replayer::new(Capture::from_bytes(scene.finish()).unwrap(), Device::shared(), Settings::default());
    let both = |work: &Launch, memory: &mut Replayer| {
        let Launch::Draw(draw) = work else { unreachable!() };
        Ok((
            Debugger::start(work, DebugTarget::Vertex { number: 2, instance: 0 }, memory)?,
            draw.vertices(memory, 2..9, 0)?,
        ))
    };
    let (debugger, listed) = replayer.interpret(EventId(0), both).unwrap().unwrap();
    let position = debugger.exported(debugger.finished_wave(), debugger.lane, ExportTarget::Position(0));
    assert_eq!(position, Some([-1.0, 1.0, 0.5, 1.0].map(Some)));
    assert_eq!((listed.len(), listed[0].exports[0].1), (2, [-1.0, 1.0, 0.5, 1.0]));
}

#[test]
fn every_pixel_input_agrees_at_the_centre_and_at_the_corner() {
    // With these enabled, v2 to v5 are the position, v6 the facing, v7 the coverage and v8 the pixel's x and y.
    const INPUTS: u32 = 0xdf02;
    for (barycentric_control, first_x) in [(0, 0.5), (1 << 20 | 1 << 24, 0.0)] {
        let text = "v_cvt_f32_i32 v6, v6; v_cvt_f32_u32 v8, v8; v_cvt_f32_u32 v7, v7; v_fma_f32 v3, v3, v5, v8
            exp mrt0 v2, v3, v6, v7 done vm";
        let (mut scene, target) = scene_with(text);
        scene.set_all(Register::SPI_PS_INPUT_ENA, &[INPUTS; 2]);
        scene.set(Register::SPI_BARYC_CNTL, barycentric_control);
        scene.draw_quad();
        assert_eq!(assert_agree(scene, &target, INTERPOLATED)[0][0], first_x);
    }
}

#[test]
fn a_clip_distance_applies_only_if_its_vector_is_exported() {
    const DISTANCE_0: u32 = 1;
    const FIRST_VECTOR: u32 = 1 << 22;
    for (control, covered) in [(DISTANCE_0, SIDE * SIDE), (DISTANCE_0 | FIRST_VECTOR, SIDE * SIDE / 2)] {
        let (mut scene, target) = scene_with("v_mov_b32 v0, 1.0; exp mrt0 v0, v0, v0, v0 done vm");
        scene.legacy_vertex_program(&format!("{CORNERS}; exp pos0 v1, v2, v3, v3; exp pos1 v1, v3, v3, v3 done"), &[]);
        scene.set(Register::PA_CL_VS_OUT_CNTL, control);
        scene.draw(Primitive::TriangleStrip, 4);
        let drawn = assert_agree(scene, &target, INTERPOLATED);
        assert_eq!(drawn.iter().filter(|texel| texel[3] != 0.0).count() as u32, covered);
    }
}

/// Puts the x and y of a strip that fills the target in v1 and v2, and 1.0 in v3.
const CORNERS: &str = "v_and_b32 v1, 1, v0; v_lshrrev_b32 v2, 1, v0; v_cvt_f32_u32 v1, v1; v_cvt_f32_u32 v2, v2
    v_fma_f32 v1, v1, 2.0, -1.0; v_fma_f32 v2, v2, 2.0, -1.0; v_mov_b32 v3, 1.0";

#[test]
fn quads_are_split_along_the_same_diagonal() {
    const PROVOKING_LAST: u32 = 1 << 19;
    let corner = |[x, y]: [f32; 2]| TestVertex::new([x, y, 0.5], [x * y, 0.0, 0.0, 1.0]);
    for flat in [0, 1] {
        let (mut scene, target) = scene_with(programs::PARAMETER_COLOUR);
        scene.set_bits(Register::PA_SU_SC_MODE_CNTL, PROVOKING_LAST, PROVOKING_LAST);
        scene.set(Register::SPI_PS_INPUT_CNTL_0.plus(1), flat << 10 | 1);
        scene.draw_vertices(Primitive::Quads, &[[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]].map(corner));
        assert_agree(scene, &target, INTERPOLATED);
    }
}

#[test]
fn an_ngg_wave_starts_with_its_two_addresses() {
    let (mut scene, target) = scene_with(programs::PARAMETER_COLOUR);
    let text = format!(
        "exp prim v0, off, off, off done; v_mov_b32 v0, v5; {CORNERS}; exp pos0 v1, v2, v3, v3 done
        v_cvt_f32_u32 v4, s0; v_cvt_f32_u32 v5, s1; v_cvt_f32_u32 v6, s6; v_cvt_f32_u32 v7, s7; exp param0 v4, v5, v6, v7"
    );
    scene.vertex_program("s_nop 0", &[]);
    let code = scene.code(&text, crate::isa::WaveSize::Wave32).get();
    scene.set_all(Register::SPI_SHADER_PGM_LO_ES, &[(code >> 8) as u32, (code >> 40) as u32]);
    scene.set_all(Register::SPI_SHADER_USER_DATA_ADDR_LO_GS, &[3, 5]);
    scene.set_all(Register::SPI_SHADER_PGM_LO_GS, &[7 << 24 | 1, 0]);
    scene.set(Register::SPI_PS_INPUT_CNTL_0, 1 << 10);
    scene.draw(Primitive::TriangleStrip, 4);
    assert_eq!(assert_agree(scene, &target, INTERPOLATED)[0], [3.0, 5.0, 256.0, 7.0]);
}
