//! The instructions that seeded operands cannot test, on the device and on the interpreter.

use super::*;
use crate::capture::EventId;
use crate::interpret::DebugTarget;
use crate::isa::Vgpr;
use crate::replay::query::DebuggerQuery;

/// Runs `body` in four lanes, with `user_data` from s4. Returns v20 to v23 of each, on which both back ends must agree.
/// There must be a note with the words of `note`, or none if it is empty.
fn results(mut scene: Scene, body: &str, user_data: &[u32], note: &str) -> Vec<[u32; 4]> {
    let out = scene.allocate(64);
    let program =
        format!("{body}\ns_waitcnt 0; v_lshlrev_b32 v0, 4, v0; buffer_store_dwordx4 v[20:23], v0, s[0:3], 0 offen");
    scene.compute_program(&program, WaveSize::Wave32, [4, 1, 1], &[&descriptors::raw(out, 64), user_data].concat());
    scene.set_bits(Register::COMPUTE_PGM_RSRC2, 1, 1);
    scene.dispatch([1; 3]);
    let mut replayed = scene.replay();
    assert_eq!(replayed.notes().iter().any(|it| it.contains(note)), !note.is_empty(), "{:?}", replayed.notes());
    let found = replayed.memory::<[u32; 4]>(out, 4);
    let (debugger, _) = replayed.0.ask(DebuggerQuery(EventId(0), DebugTarget::Workgroup([0; 3]))).unwrap().unwrap();
    let lanes =
        (0..4).map(|lane| [20, 21, 22, 23].map(|register| debugger.finished_wave().vector(Vgpr(register), lane)));
    assert_eq!(Vec::from_iter(lanes), found);
    found
}

#[test]
fn clocks_rise_and_the_mode_reads_as_it_was_set() {
    let body = "
        s_nop 0; s_memtime s[20:21]; s_getreg_b32 s22, hwreg(HW_REG_SHADER_CYCLES); s_getreg_b32 s23, hwreg(HW_REG_MODE, 4, 4)
        v_mov_b32 v20, s20; v_mov_b32 v21, s21; v_mov_b32 v22, s22; v_mov_b32 v23, s23";
    assert_eq!(results(Scene::new(), body, &[], "reads a clock")[0], [4, 0, 12, 0xc]);
}

#[test]
fn an_ordered_count_adds_or_swaps_once_for_a_wave() {
    let body = "
        s_mov_b32 m0, 0x100000; v_add_nc_u32 v4, 5, v0
        ds_ordered_count v20, v4 offset:0x104 gds; ds_ordered_count v21, v4 offset:0x104 gds
        ds_ordered_count v22, v4 offset:0x1104 gds; ds_ordered_count v23, v4 offset:0x104 gds";
    assert_eq!(results(Scene::new(), body, &[], "in the order that the host runs them"), [[0, 5, 10, 5]; 4]);
}

#[test]
fn a_ray_meets_boxes_in_order_and_triangles_at_their_weights() {
    let mut scene = Scene::new();
    // The ray starts at 1/4, 1/2, 0 and runs along z for 10. It meets boxes 0 and 3, passes 1 and stops short of 2.
    let boxes =
        [[0., 0., 5., 1., 1., 6.], [2., 0., 1., 3., 1., 2.], [0., 0., 11., 1., 1., 12.], [0., 0., 2., 1., 1., 3.0f32]];
    let (children, halves) =
        (bytes(&[100u32, 101, 102, 103]), boxes.map(|bounds| bounds.map(|it| half::f16::from_f32(it).to_bits())));
    let vertices = [[0., 0., 4.], [2., 0., 4.], [0., 2., 4.], [2., 2., 4.], [0.; 3]];
    let nodes = [
        &children,
        &bytes(&boxes),
        &vec![0; 16],
        &children,
        &bytes(&halves),
        &bytes::<[f32; 3]>(&vertices),
        &bytes(&[0x0909u32]),
    ];
    let [low, high] = base_words(scene.upload(&nodes.map(Vec::as_slice).concat()));
    // The lanes take the node of 32-bit boxes, that of 16-bit boxes, and the first two triangles.
    let body = "
        v_lshlrev_b32 v1, 3, v0; v_bfe_u32 v4, 0x19181405, v1, 8; v_mov_b32 v5, 0x41200000
        v_mov_b32 v6, 0x3e800000; v_mov_b32 v7, 0.5; v_mov_b32 v8, 0; v_mov_b32 v9, 0; v_mov_b32 v10, 0; v_mov_b32 v11, 1.0
        v_mov_b32 v12, 0x7f800000; v_mov_b32 v13, 0x7f800000; v_mov_b32 v14, 1.0
        image_bvh_intersect_ray v[20:23], v[4:14], s[4:7]";
    let found = results(scene, body, &[low, 1 << 31 | high, 3, 1 << 31 | 1 << 24], "worked out in floats");
    assert_eq!(found[..2], [[103, 100, u32::MAX, u32::MAX]; 2]);
    let [hit, miss] = [found[2], found[3]].map(|words| words.map(f32::from_bits));
    assert_eq!([hit[0], hit[2], hit[3]].map(|numerator| numerator / hit[1]), [4.0, 0.125, 0.25]);
    assert_eq!(miss[..2], [f32::INFINITY, 1.0]);
}

#[test]
fn a_flat_address_reaches_lds_scratch_or_memory_by_its_aperture() {
    let mut scene = Scene::new();
    let global = scene.upload(&[0u32; 4]);
    scene.set(Register::COMPUTE_TMPRING_SIZE, 1 << 12 | 1);
    // Lanes 0 and 3 point into memory, lane 1 into LDS and lane 2 into its scratch memory.
    let body = "
        s_mov_b64 s[10:11], src_shared_base; s_getreg_b32 s13, hwreg(HW_REG_SH_MEM_BASES, 0, 16); s_lshl_b32 s13, s13, 16
        v_lshlrev_b32 v6, 2, v0; v_add_nc_u32 v4, s4, v6; v_mov_b32 v5, s5; v_add_nc_u32 v7, 10, v0
        v_writelane_b32 v4, 4, 1; v_writelane_b32 v5, s11, 1; v_writelane_b32 v4, 8, 2; v_writelane_b32 v5, s13, 2
        flat_store_dword v[4:5], v7; s_waitcnt 0; flat_load_dword v20, v[4:5]
        v_mov_b32 v8, 4; ds_read_b32 v21, v8; v_mov_b32 v8, 8; scratch_load_dword v22, v8, off; global_load_dword v23, v6, s[4:5]";
    let found = results(scene, body, &pointer(global), "");
    assert_eq!(found, [[10, 11, 0, 10], [11, 11, 0, 0], [12, 11, 12, 0], [13, 11, 0, 13]]);
}
