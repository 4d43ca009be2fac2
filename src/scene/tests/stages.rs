//! Draws that need the geometry engine: layers, viewports, geometry programs, tessellation and stream-out.

use super::*;
use crate::capture::EventId;
use crate::interpret::DebugTarget;
use crate::pm4::field::*;
use crate::refusal::Stage;
use crate::replay::query::{DebuggerQuery, FunnelQuery, PixelHistoryQuery, StepKind, VerticesQuery};

/// Exports the pixel v20, v21 of a 4 x 4 target as the position, and v22 as the parameter.
const EXPORT_PIXEL: &str = "
    v_cvt_f32_u32 v20, v20; v_cvt_f32_u32 v21, v21; v_cvt_f32_u32 v22, v22
    v_fmaak_f32 v20, 0.5, v20, 0xbf400000; v_fmaak_f32 v21, 0.5, v21, 0xbf400000
    v_mov_b32 v23, 0.5; v_mov_b32 v24, 1.0
    exp pos0 v20, v21, v23, v24 done
    exp param0 v22, v22, v22, v22";

fn scene_with_target() -> (Scene, Surface) {
    let mut scene = Scene::new();
    let target = scene.target(FLOAT, 4, 4);
    scene.pixel_program(programs::PARAMETER_COLOUR, &[]);
    (scene, target)
}

fn slice(replayed: &mut Replayed, surface: &Surface, slice: u32) -> Vec<f32> {
    bytemuck::pod_collect_to_vec(&replayed.plane(surface, 0, slice).elements)
}

fn rows(rows: [[u8; 4]; 4]) -> Vec<f32> {
    rows.as_flattened().iter().map(|&value| value.into()).collect()
}

/// Point n lies at pixel n, 0 with the value n + 1, and exports `route` of its index v0 in pos1.z.
fn routed_points(scene: &mut Scene, route: &str) {
    let body =
        format!("{route}; exp pos1 off, off, v9, off; v_mov_b32 v20, v0; v_mov_b32 v21, 0; v_add_nc_u32 v22, 1, v0");
    scene.legacy_vertex_program(&format!("{body}\n{EXPORT_PIXEL}"), &[]);
    scene.set(Register::SPI_SHADER_POS_FORMAT, 0x44);
    scene.set_field(PA_CL_VS_OUT_CNTL::VS_OUT_MISC_VEC_ENA, 1);
    scene.draw(Primitive::Points, 4);
}

#[test]
fn each_primitive_goes_to_the_layer_that_it_exports_or_to_the_last() {
    let (mut scene, _) = scene_with_target();
    let target = scene.surface(Surface { slices: 4, ..shape(FLOAT, 4, 4) });
    scene.bind_colour(0, &target, 0, 1);
    scene.set_field(CB_COLORn_VIEW::SLICE_MAX, 3);
    scene.set_field(PA_CL_VS_OUT_CNTL::USE_VTX_RENDER_TARGET_INDX, 1);
    routed_points(&mut scene, "v_mov_b32 v9, v0");
    let mut replayed = scene.replay();
    let first_rows: Vec<_> = (0..4).map(|number| slice(&mut replayed, &target, number)[..4].to_vec()).collect();
    assert_eq!(first_rows, [[0.0; 4], [1.0, 0.0, 0.0, 0.0], [0.0, 2.0, 0.0, 0.0], [0.0, 0.0, 3.0, 4.0]]);
    let touches = [0, 1, 2].map(|slice| {
        let query =
            PixelHistoryQuery { selected: EventId(0), last: EventId(0), surface: target.base, pixel: [1, 0], slice };
        let touches = replayed.0.ask(query).unwrap().unwrap().touches;
        Vec::from_iter(touches.into_iter().map(|touch| (touch.fragments[0].primitive, touch.disagreement)))
    });
    assert_eq!(touches, [vec![], vec![(1, None)], vec![]]);
    assert_eq!(replayed.notes(), [""; 0]);
}

#[test]
fn each_primitive_goes_through_the_viewport_that_it_exports() {
    let (mut scene, target) = scene_with_target();
    scene.set_floats(Register::PA_CL_VPORT_XSCALE.plus(6), &[2.0, 2.0, -2.0, 2.0, 1.0, 0.0]);
    scene.set_floats(Register::PA_SC_VPORT_ZMIN_0.plus(2), &[0.0, 1.0]);
    scene.set_field(PA_CL_VS_OUT_CNTL::USE_VTX_VIEWPORT_INDX, 1);
    routed_points(&mut scene, "v_and_b32 v9, 1, v0; v_lshlrev_b32 v9, 16, v9");
    assert_eq!(scene.replay().reds(&target), rows([[1, 0, 3, 0], [0; 4], [0; 4], [0, 2, 0, 4]]));
}

/// Each input point, in a group of its own, becomes two: in its id's column, in rows 0 and 1.
fn ngg_geometry() -> (Replayed, Surface) {
    let (mut scene, target) = scene_with_target();
    let start = "
        v_readfirstlane_b32 s10, v2
        s_mov_b32 m0, 0x2002; s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
        s_bfe_u32 s11, s2, 0x90016; s_bfm_b32 exec_lo, s11, 0
        v_mbcnt_lo_u32_b32 v21, -1, 0
        exp prim v21, off, off, off done
        v_mov_b32 v20, s10; v_lshl_add_u32 v22, s10, 1, v21; v_add_nc_u32 v22, 1, v22";
    scene.geometry_program(&format!("{start}\n{EXPORT_PIXEL}"), &[], 2);
    scene.set_field(VGT_SHADER_STAGES_EN::PRIMGEN_EN, 1);
    scene.set_field(VGT_GS_ONCHIP_CNTL::GS_PRIMS_PER_SUBGRP, 1);
    scene.draw(Primitive::Points, 3);
    (scene.replay(), target)
}

#[test]
fn an_ngg_geometry_program_draws_the_primitives_that_it_exports() {
    let (mut replayed, target) = ngg_geometry();
    assert_eq!(replayed.reds(&target), rows([[1, 3, 5, 0], [2, 4, 6, 0], [0; 4], [0; 4]]));
    assert_eq!(replayed.notes(), [""; 0]);
}

#[test]
fn the_debugger_and_the_queries_see_through_a_geometry_program() {
    let ((Replayed(mut replayer), target), event) = (ngg_geometry(), EventId(0));
    let mesh = replayer.ask(VerticesQuery { event, instance: 0 }).unwrap().unwrap().unwrap();
    let values: Vec<_> = mesh.vertices.iter().map(|vertex| vertex.exports[1].1[0]).collect();
    assert_eq!(values, [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);

    let mut step = |target| replayer.ask(DebuggerQuery(event, target)).unwrap().map(|(debugger, _)| debugger);
    let (vertex, group) = (DebugTarget::Vertex { number: 3, instance: 0 }, |number| DebugTarget::Group {
        stage: Stage::Geometry,
        number,
    });
    let [of_vertex, of_group] = [vertex, group(2)].map(|target| step(target).unwrap());
    let id = |debugger: &crate::interpret::Debugger| debugger.finished_wave().scalar(crate::isa::Sgpr(10));
    assert_eq!((id(&of_vertex), of_vertex.lane, id(&of_group)), (1, 1, 2));
    assert!(step(group(3)).is_err_and(|refusal| refusal.message.ends_with("the draw has 3")));

    let funnel = replayer.ask(FunnelQuery(event)).unwrap().unwrap();
    let left = |kind| funnel.steps.iter().find(|step| step.step == kind).map(|step| step.left);
    assert_eq!([StepKind::Vertices, StepKind::Primitives, StepKind::Written].map(left), [3, 6, 6].map(Some));
    let query = PixelHistoryQuery { selected: event, last: event, surface: target.base, pixel: [1, 1], slice: 0 };
    let touch = replayer.ask(query).unwrap().unwrap().touches.remove(0);
    assert_eq!(
        (touch.fragments[0].primitive, touch.fragments[0].output.unwrap()[0], touch.disagreement),
        (3, 4.0, None)
    );
}

#[test]
fn a_legacy_geometry_program_hands_its_vertices_to_the_copy_program_through_the_ring() {
    const RING_BYTES: u32 = 4096;
    let (mut scene, target) = scene_with_target();
    let ring = scene.allocate(RING_BYTES.into());
    // A vertex is its x and its y. A thread has two of each, and the words of 16 threads are interleaved.
    let copy = "
        v_lshlrev_b32 v0, 2, v0
        buffer_load_dword v20, v0, s[0:3], 0 offen; buffer_load_dword v21, v0, s[0:3], 0 offen offset:128
        s_waitcnt vmcnt(0); v_add_nc_u32 v22, 1, v20";
    scene.legacy_vertex_program(&format!("{copy}\n{EXPORT_PIXEL}"), &descriptors::raw(ring, RING_BYTES));
    let emit = "
        s_bfe_u32 s10, s3, 0x80008; s_bfm_b32 exec_lo, s10, 0
        v_mov_b32 v10, v2; v_mov_b32 v11, v2; v_mov_b32 v12, 3; v_mov_b32 v13, v2
        buffer_store_dwordx4 v[10:13], off, s[12:15], s2
        s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 0)
        v_cmpx_ne_u32 1, v2
        s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 0)";
    let [low, high] = pointer(ring);
    let (swizzled, by_lane_in_sixteens) = (1 << 31 | 16 << 16 | high, 0x2101_4fac | 1 << 23 | 1 << 21);
    scene.geometry_program(emit, &[0, 0, 0, 0, low, swizzled, 32, by_lane_in_sixteens], 2);
    scene.set_field(VGT_GSVS_RING_SIZE_UMD::MEM_SIZE, RING_BYTES >> 8);
    scene.set_field(VGT_GSVS_RING_ITEMSIZE::ITEMSIZE, 4);
    scene.set_field(VGT_GS_VERT_ITEMSIZE::ITEMSIZE, 2);
    scene.draw(Primitive::Points, 3);
    assert_eq!(scene.replay().reds(&target), rows([[1, 0, 0, 0], [0; 4], [0, 0, 3, 0], [1, 2, 3, 0]]));
}

#[test]
fn patches_are_tessellated_by_the_factors_that_the_hull_program_writes() {
    let (mut scene, target) = scene_with_target();
    let ring = scene.allocate(256);
    // The domain program puts line v, point u of patch n at pixel 3u, 2v + 2n.
    let domain = "
        v_fmaak_f32 v20, 0x40400000, v0, 0x40400000; v_add_f32 v20, 0xc0200000, v20; v_cvt_u32_f32 v20, v20
        v_mul_f32 v21, 2.0, v1; v_cvt_u32_f32 v21, v21; v_lshl_add_u32 v21, v3, 1, v21; v_add_nc_u32 v22, 1, v3";
    scene.legacy_vertex_program(&format!("{domain}\n{EXPORT_PIXEL}"), &[]);
    // Patch 0 has two lines of three segments, and patch 1 has one line of one.
    let hull = "
        s_bfe_u32 s12, s3, 0x80008; s_bfm_b32 exec_lo, s12, 0
        v_cmp_eq_u32 vcc_lo, 0, v0; v_mov_b32 v12, 0x40400000
        v_cndmask_b32 v10, 1.0, v12, vcc_lo; v_cndmask_b32 v11, 1.0, 2.0, vcc_lo
        v_and_b32 v1, 0xff, v1; v_lshlrev_b32 v1, 3, v1
        buffer_store_dwordx2 v[10:11], v1, s[8:11], s4 offen";
    scene.hull_program(hull, &descriptors::raw(ring, 256), ring);
    scene.draw_patches(2);
    let mut replayed = scene.replay();
    assert_eq!(replayed.reds(&target), rows([[1; 4], [1; 4], [2, 0, 0, 2], [0; 4]]));
    assert_eq!(replayed.notes(), [""; 0]);
}

#[test]
fn stream_out_keeps_the_primitives_that_fit_and_a_draw_takes_their_number() {
    const STREAM_STATISTICS: u32 = 0x20;
    let (mut scene, target) = scene_with_target();
    let (buffer, counts) = (scene.allocate(16), scene.allocate(32));
    let store = "
        s_bfe_u32 s8, s4, 0x70010; s_bfm_b64 exec, s8, 0; s_lshl_b32 s6, s6, 2
        v_mbcnt_lo_u32_b32 v1, -1, 0; v_add_lshl_u32 v1, s5, v1, 2; v_add_nc_u32 v0, 7, v0
        buffer_store_dword v0, v1, s[0:3], s6 offen";
    scene.legacy_vertex_program(store, &descriptors::raw(buffer, 16));
    for (field, value) in [
        (SPI_SHADER_PGM_RSRC2_VS::SO_EN, 1),
        (SPI_SHADER_PGM_RSRC2_VS::SO_BASEn_EN, 1),
        (VGT_STRMOUT_CONFIG::STREAMOUT_n_EN, 1),
        (VGT_STRMOUT_BUFFER_CONFIG::STREAM_n_BUFFER_EN, 1),
        (VGT_STRMOUT_BUFFER_SIZE_n::SIZE, 3),
        (VGT_STRMOUT_VTX_STRIDE_n::STRIDE, 1),
    ] {
        scene.set_field(field, value);
    }
    scene.draw(Primitive::Points, 2);
    scene.draw(Primitive::Points, 2);
    scene.event_write(STREAM_STATISTICS, counts);
    let ([low, high], stores_bytes) = (pointer(counts + 16), 1 | 3 << 1 | 1 << 7);
    scene.packet(0x34, &[stores_bytes, low, high, 0, 0]);

    scene.set_field(VGT_STRMOUT_CONFIG::STREAMOUT_n_EN, 0);
    scene.legacy_vertex_program(&format!("v_mov_b32 v20, v0; v_mov_b32 v21, 0; v_mov_b32 v22, 1\n{EXPORT_PIXEL}"), &[]);
    scene.set_field(VGT_STRMOUT_DRAW_OPAQUE_BUFFER_FILLED_SIZE::SIZE, 12);
    scene.set_field(VGT_STRMOUT_DRAW_OPAQUE_VERTEX_STRIDE::VERTEX_STRIDE, 4);
    scene.packet(packets::DRAW_INDEX_AUTO, &[0, 1 << 6 | 2]);
    let mut replayed = scene.replay();
    assert_eq!(replayed.memory::<u32>(buffer, 4), [7, 8, 7, 0]);
    assert_eq!(replayed.memory::<u64>(counts, 3), [1 << 63 | 4, 1 << 63 | 3, 12]);
    assert_eq!(replayed.reds(&target)[..4], [1.0, 1.0, 1.0, 0.0]);
}

#[test]
fn a_point_does_its_vertex_atomics_once() {
    let (mut scene, target) = scene_with_target();
    let counter = scene.allocate(4);
    let count = "v_mov_b32 v22, 1; buffer_atomic_add v22, off, s[0:3], 0; v_mov_b32 v20, v0; v_mov_b32 v21, 0";
    scene.legacy_vertex_program(&format!("{count}\n{EXPORT_PIXEL}"), &descriptors::raw(counter, 4));
    scene.draw(Primitive::Points, 3);
    let mut replayed = scene.replay();
    assert_eq!(
        (replayed.memory::<u32>(counter, 1), &replayed.reds(&target)[..4]),
        (vec![3], &[1.0, 1.0, 1.0, 0.0][..])
    );
}
