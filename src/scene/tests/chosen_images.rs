//! Images that a program chooses on the device.

use super::*;

/// A table of T# and S# pairs, 64 bytes apart, whose images hold 10, 20, 30 and 40.
fn table(scene: &mut Scene) -> Address {
    let entry = |value: f32| {
        let texture = scene.texture(shape(FLOAT, 1, 1), &[bytes(&[value])]);
        [descriptors::sampled(&texture, nearest()), vec![0; 4]].concat()
    };
    let words = [10.0, 20.0, 30.0, 40.0].map(entry).concat();
    scene.upload(&words)
}

#[test]
fn each_pixel_samples_the_image_that_it_chooses_and_only_those_are_uploaded() {
    let mut scene = Scene::new();
    let (target, table) = (scene.target(FLOAT, 3, 1), table(&mut scene));
    let waterfall = "
        v_cvt_u32_f32 v6, v2; v_lshlrev_b32 v6, 6, v6; v_mov_b32 v4, 0.5; v_mov_b32 v5, 0.5; s_mov_b32 s20, exec_lo
    next:
        v_readfirstlane_b32 s21, v6; v_cmp_eq_u32 vcc_lo, s21, v6; s_and_saveexec_b32 s22, vcc_lo
        s_load_dwordx16 s[4:19], s[0:1], s21; s_waitcnt lgkmcnt(0)
        image_sample_lz v[8:11], v[4:5], s[4:11], s[12:15] dmask:0xf dim:SQ_RSRC_IMG_2D
        s_xor_b32 exec_lo, exec_lo, s22; s_cbranch_execnz next
        s_mov_b32 exec_lo, s20";
    scene.pixel_program(&format!("{waterfall}\n{EXPORT}"), &pointer(table));
    scene.draw_quad();
    let mut replayed = scene.replay();
    assert_eq!(replayed.reds(&target), [10.0, 20.0, 30.0]);
    assert_eq!(replayed.0.totals().tables.texture_uploads, 3);
}

#[test]
fn a_loop_reads_another_image_in_each_trip_and_stores_once() {
    let mut scene = Scene::new();
    let (table, sum) = (table(&mut scene), scene.allocate(4));
    let program = "
        s_mov_b32 s21, 0; v_mov_b32 v4, 0; v_mov_b32 v5, 0
    next:
        s_load_dwordx8 s[12:19], s[4:5], s21; s_waitcnt lgkmcnt(0)
        image_load v8, v[4:5], s[12:19] dmask:1 dim:SQ_RSRC_IMG_2D unorm
        s_waitcnt vmcnt(0); v_cvt_u32_f32 v8, v8; buffer_atomic_add v8, off, s[0:3], 0
        s_add_u32 s21, s21, 64; s_cmp_lt_u32 s21, 256; s_cbranch_scc1 next";
    scene.compute_program(
        program,
        WaveSize::Wave32,
        [1; 3],
        &[&descriptors::raw(sum, 4)[..], &pointer(table)].concat(),
    );
    scene.dispatch([1; 3]);
    assert_eq!(scene.replay().memory::<u32>(sum, 1), [100]);
}

#[test]
fn a_view_of_a_volume_starts_at_its_first_slice() {
    let mut scene = Scene::new();
    let volume = Surface { dimension: SurfaceDimension::D3, slices: 3, ..shape(FLOAT, 1, 1) };
    let mut image = descriptors::image(&scene.texture(volume, &[bytes(&[10.0f32, 20.0, 30.0])]), ImageKind::D3);
    let (first_slice, names_slices) = (1 << 16, 1);
    (image[4], image[5]) = (image[4] | first_slice, names_slices);
    let target = scene.target(FLOAT, 2, 1);
    let load = "v_mov_b32 v4, 0; v_mov_b32 v5, 0; v_cvt_u32_f32 v6, v2; image_load v[8:11], v[4:6], s[0:7] dmask:0xf dim:SQ_RSRC_IMG_3D unorm";
    scene.pixel_program(&format!("{load}; {EXPORT}"), &image);
    scene.draw_quad();
    assert_eq!(scene.replay().reds(&target), [20.0, 30.0]);
}
