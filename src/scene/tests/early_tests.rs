//! What runs and what is written when the depth test comes before the pixel program, or after it.

use super::*;

const EARLY: u32 = 1 << 4;
const RE_Z: u32 = 2 << 4;
const KILL: u32 = 1 << 6;
const MASK_EXPORT: u32 = 1 << 8;
const ON_HIER_FAIL: u32 = 1 << 9;
const BEFORE_SHADER: u32 = 1 << 12;

const COUNT: &str = "v_mov_b32 v8, 1; buffer_atomic_add v8, off, s[0:3], 0";
const DISCARD_FIRST: &str = "v_cmpx_lt_f32 1.0, v2";
const DONE: &str = "exp mrt0 v2, v2, v2, v2 done vm";

/// Draws at depth 0.5 over four pixels, of which the last is hidden. Gives the count, the depths and the notes.
fn drawn(control: u32, program: &[&str]) -> (u32, Vec<f32>, Vec<String>) {
    let mut scene = Scene::new();
    scene.target(FLOAT, 4, 1);
    let stored = bytes(&[1.0f32, 1.0, 1.0, 0.25]);
    let depth = scene.texture(Surface { swizzle: SwizzleMode(24), ..shape(FLOAT, 4, 1) }, &[stored]);
    let count = scene.allocate(4);
    scene.bind_depth(Some(&depth));
    scene.depth_test(CompareFunction::Less, true);
    scene.set(Register::DB_SHADER_CONTROL, control);
    scene.pixel_program(&program.join("; "), &descriptors::raw(count, 4));
    scene.draw_quad();
    let mut replayed = scene.replay();
    (replayed.memory(count, 1)[0], replayed.reds(&depth), notes(&replayed))
}

#[test]
fn hidden_pixels_store_only_if_the_test_is_late() {
    for (control, count) in [(ON_HIER_FAIL, 4), (EARLY, 3), (BEFORE_SHADER, 3), (EARLY | KILL, 4)] {
        assert_eq!(drawn(control, &[COUNT, DONE]), (count, vec![0.5, 0.5, 0.5, 0.25], vec![]), "{control:#x}");
    }
}

#[test]
fn a_discarded_pixel_writes_its_depth_only_if_the_test_is_early() {
    for (control, first) in [(EARLY | KILL, 1.0), (BEFORE_SHADER | KILL, 0.5), (EARLY, 0.5)] {
        assert_eq!(drawn(control, &[DISCARD_FIRST, DONE]).1, [first, 0.5, 0.5, 0.25], "{control:#x}");
    }
}

#[test]
fn an_early_test_ignores_the_exported_depth() {
    let program = ["v_mov_b32 v8, 0; exp mrtz v8, off, off, off", DONE];
    assert_eq!(drawn(1, &program).1, [0.0; 4]);
    assert_eq!(drawn(1 | BEFORE_SHADER, &program).1, [0.5, 0.5, 0.5, 0.25]);
}

#[test]
fn an_exported_sample_mask_discards() {
    for export in ["exp mrtz off, off, v8, off", "exp mrtz off, off, v8, v8 compr"] {
        assert_eq!(drawn(MASK_EXPORT, &["v_cvt_u32_f32 v8, v2", export, DONE]).1, [1.0, 0.5, 1.0, 0.25], "{export}");
    }
}

#[test]
fn stores_that_depend_on_the_chips_timing_have_a_note() {
    assert!(matches!(&drawn(RE_Z | KILL, &[COUNT, DONE]).2[..], [note] if note.contains("hidden pixels")));
}
