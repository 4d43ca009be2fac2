//! The fixed function that wgpu lacks, on the device and in pixel history's account of it.

use super::*;
use crate::capture::EventId;
use crate::interpret::Fate;
use crate::pm4::field::*;
use crate::replay::query::PixelHistoryQuery;

/// The fates of the last draw's fragments at a pixel, whose outcome the interpreter and the device must agree on.
fn fates(replayed: &mut Replayed, surface: &Surface, pixel: [u32; 2]) -> Vec<Fate> {
    let last = EventId(replayed.0.journal().outline.event_count() - 1);
    let history = replayed
        .0
        .ask(PixelHistoryQuery { selected: last, last, surface: surface.base, pixel, slice: 0 })
        .unwrap()
        .unwrap();
    let touch = history.touches.last().unwrap();
    assert_eq!((&touch.disagreement, &touch.problem), (&None, &None));
    touch.fragments.iter().map(|fragment| fragment.fate.clone()).collect()
}

fn with_stencil(scene: &mut Scene, values: [u8; 4], control: [(RegisterField, u32); 2]) -> Surface {
    let depth = scene.depth_surface(4, 1);
    let stencil = scene.texture(Surface { swizzle: depth.swizzle, ..shape(Format::STENCIL, 4, 1) }, &[values]);
    scene.bind_depth(Some(&depth));
    scene.bind_stencil(&stencil);
    scene.set_field(DB_DEPTH_CONTROL::STENCIL_ENABLE, 1);
    scene.set(Register::DB_STENCILREFMASK, 0x01ff_ff00);
    control.into_iter().for_each(|(field, value)| scene.set_field(field, value));
    stencil
}

#[test]
fn a_logic_operation_works_on_the_stored_bits_and_an_overlap_is_noted() {
    const XOR: u32 = 0x66;
    for instances in [1, 2] {
        let mut scene = Scene::new();
        let target = scene.texture(shape(Format::RGBA8, 1, 1), &[[0x0f, 0xff, 0x00, 0x55]]);
        scene.bind_colour(0, &target, 0, 0);
        scene.set_field(CB_COLOR_CONTROL::ROP3, XOR);
        scene.instances(instances);
        fill(&mut scene, [1.0, 0.2, 0.2, 0.0]);
        let mut replayed = scene.replay();
        if instances == 2 {
            replayed.assert_one_note("the logic operation takes the target as the draw found it");
            continue;
        }
        assert_eq!((replayed.plane(&target, 0, 0).elements, replayed.notes().len()), (vec![0xf0, 0xcc, 0x33, 0x55], 0));
        assert_eq!(fates(&mut replayed, &target, [0, 0]), [Fate::Written]);
    }
}

#[test]
fn depth_bounds_test_the_stored_depth() {
    let mut scene = Scene::new();
    let target = scene.target(FLOAT, 4, 1);
    let depth =
        scene.texture(Surface { swizzle: SwizzleMode(24), ..shape(FLOAT, 4, 1) }, &[bytes(&[0.1, 0.25, 0.75, 0.8f32])]);
    scene.bind_depth(Some(&depth));
    scene.set_field(DB_DEPTH_CONTROL::DEPTH_BOUNDS_ENABLE, 1);
    scene.set_floats(Register::DB_DEPTH_BOUNDS_MIN, &[0.25, 0.75]);
    fill(&mut scene, [1.0; 4]);
    let mut replayed = scene.replay();
    assert_eq!((replayed.reds(&target), replayed.notes().len()), (vec![0.0, 1.0, 1.0, 0.0], 0));
    assert_eq!(fates(&mut replayed, &target, [3, 0]), [Fate::OutOfBounds { stored: 0.8 }]);
}

#[test]
fn an_exported_stencil_value_is_tested_and_written() {
    const REPLACE_WITH_TESTED: u32 = 3;
    let export = "v_cvt_u32_f32 v5, v2; v_mul_u32_u24 v5, 85, v5; v_mov_b32 v6, 1.0; exp mrtz off, v5, off, off; exp mrt0 v6, v6, v6, v6 done vm";
    for (compare, expected, reds) in [
        (CompareFunction::Always, [0, 85, 170, 255], [1.0; 4]),
        (CompareFunction::Greater, [9, 200, 170, 255], [0.0, 0.0, 1.0, 1.0]),
    ] {
        let mut scene = Scene::new();
        let target = scene.target(FLOAT, 4, 1);
        let control =
            [(DB_DEPTH_CONTROL::STENCILFUNC, compare as u32), (DB_STENCIL_CONTROL::STENCILZPASS, REPLACE_WITH_TESTED)];
        let stencil = with_stencil(&mut scene, [9, 200, 7, 254], control);
        scene.set_field(DB_SHADER_CONTROL::STENCIL_TEST_VAL_EXPORT_ENABLE, 1);
        scene.pixel_program(export, &[]);
        scene.draw_quad();
        let mut replayed = scene.replay();
        assert_eq!((replayed.plane(&stencil, 0, 0).elements, replayed.reds(&target)), (expected.into(), reds.into()));
        assert_eq!((replayed.notes().len(), fates(&mut replayed, &target, [2, 0])), (0, vec![Fate::Written]));
    }
}

#[test]
fn back_faces_have_a_stencil_reference_of_their_own() {
    let mut scene = Scene::new();
    let target = scene.target(FLOAT, 4, 1);
    let equal = [DB_DEPTH_CONTROL::STENCILFUNC, DB_DEPTH_CONTROL::STENCILFUNC_BF]
        .map(|field| (field, CompareFunction::Equal as u32));
    with_stencil(&mut scene, [0, 1, 0, 1], equal);
    scene.set_field(DB_DEPTH_CONTROL::BACKFACE_ENABLE, 1);
    scene.set(Register::DB_STENCILREFMASK_BF, 0x01ff_ff01);
    scene.pixel_program(programs::USER_COLOUR, &[1f32.to_bits(); 4]);
    // The left triangle runs counter-clockwise, and so faces the front.
    let corners = [[4.0, 40.0], [4.0, -40.0], [-40.0, 0.0], [4.0, 40.0], [4.0, -40.0], [40.0, 0.0]];
    scene.draw_vertices(Primitive::Triangles, &corners.map(|corner| at(corner, 0.0)));
    let mut replayed = scene.replay();
    assert_eq!((replayed.reds(&target), replayed.notes().len()), (vec![1.0, 0.0, 0.0, 1.0], 0));
    assert_eq!(fates(&mut replayed, &target, [2, 0]), [Fate::FailedStencil { stored: 0 }]);
}

#[test]
fn a_narrow_target_is_rounded_before_it_is_sampled() {
    let mut scene = Scene::new();
    let narrow = scene.target(Format::from_colour_info(16, 0).unwrap(), 1, 1);
    fill(&mut scene, [0.3; 4]);
    let sampled = sample_into(&mut scene, &narrow, nearest(), [1, 1]);
    let mut replayed = scene.replay();
    assert_near(&replayed.texels(&sampled)[0][..3], &[9.0 / 31.0, 19.0 / 63.0, 9.0 / 31.0], 1e-4);
    assert_eq!(replayed.notes(), [""; 0]);
}
