//! Targets with several samples, their resolves, and the queries that count samples.

use super::*;
use crate::capture::EventId;
use crate::pm4::field::*;
use crate::replay::query::PixelHistoryQuery;

const ZPASS_DONE: u32 = 0x15;

/// A 2 x 1 target of four samples, which lie 3/8 and 1/8 of a pixel to each side of the centre, from left to right.
fn four_samples(scene: &mut Scene) -> Surface {
    let target = scene.surface(Surface { samples: 4, slices: 4, swizzle: SwizzleMode(27), ..shape(FLOAT, 2, 1) });
    scene.bind_colour(0, &Surface { slices: 1, ..target }, 0, 0);
    scene.set_field(CB_COLORn_ATTRIB::NUM_FRAGMENTS, 2);
    scene.set_bits(Register::CB_COLOR0_ATTRIB, 7 << 12, 2 << 12);
    scene.set_field(PA_SC_AA_CONFIG::MSAA_NUM_SAMPLES, 2);
    scene.set_field(PA_SC_MODE_CNTL_0::MSAA_ENABLE, 1);
    for pixel in 0..4 {
        scene.set(Register::PA_SC_AA_SAMPLE_LOCS_PIXEL_X0Y0_0.plus(4 * pixel), 0x0602_0e0a);
    }
    scene.set_all(Register::PA_SC_AA_MASK_X0Y0_X1Y0, &[u32::MAX; 2]);
    target
}

/// Covers the first pixel, and three samples of the second. The parameter's x is the place in pixels.
fn draw_most(scene: &mut Scene) {
    let corner = |[x, y]: [f32; 2]| TestVertex::new([x - 1.0, y, 0.5], [x, 0.0, 0.0, 0.5]);
    scene.pixel_program(programs::PARAMETER_COLOUR, &[]);
    scene.draw_vertices(Primitive::TriangleStrip, &[[0.0, -1.0], [1.75, -1.0], [0.0, 1.0], [1.75, 1.0]].map(corner));
}

fn samples(replayed: &mut Replayed, target: &Surface) -> Vec<f32> {
    (0..4)
        .flat_map(|sample| bytemuck::pod_collect_to_vec::<u8, f32>(&replayed.plane(target, 0, sample).elements))
        .collect()
}

#[test]
fn covered_samples_take_the_value_at_the_centre_and_a_resolve_averages_them() {
    let mut scene = Scene::new();
    let target = four_samples(&mut scene);
    draw_most(&mut scene);
    let resolved = scene.surface(Surface { swizzle: SwizzleMode(27), ..shape(FLOAT, 2, 1) });
    scene.bind_colour(1, &resolved, 0, 0);
    scene.set_field(CB_COLOR_CONTROL::MODE, 3);
    scene.draw_quad();
    let mut replayed = scene.replay();
    assert_near(&samples(&mut replayed, &target), &[0.5, 1.5, 0.5, 1.5, 0.5, 1.5, 0.5, 0.0], 1e-5);
    assert_near(&replayed.reds(&resolved), &[0.5, 1.125], 1e-5);

    let mut output_of_sample = |slice| {
        let query =
            PixelHistoryQuery { selected: EventId(0), last: EventId(0), surface: target.base, pixel: [1, 0], slice };
        let touch = replayed.0.ask(query).unwrap().unwrap().touches.pop()?;
        assert_eq!(touch.disagreement, None);
        Some(touch.fragments[0].output?[0])
    };
    assert_eq!([2, 3].map(&mut output_of_sample), [Some(1.5), None]);
}

#[test]
fn sample_shading_takes_each_sample_at_its_place_and_the_mask_keeps_some_unwritten() {
    let mut scene = Scene::new();
    let target = four_samples(&mut scene);
    scene.set_field(PA_SC_MODE_CNTL_1::PS_ITER_SAMPLE, 1);
    scene.set_field(DB_EQAA::PS_ITER_SAMPLES, 2);
    scene.set_all(Register::PA_SC_AA_MASK_X0Y0_X1Y0, &[0x000d_000d; 2]);
    draw_most(&mut scene);
    assert_near(&samples(&mut scene.replay(), &target), &[0.125, 1.125, 0.0, 0.0, 0.625, 1.625, 0.875, 0.0], 1e-5);
}

#[test]
fn half_alpha_covers_half_the_samples() {
    let mut scene = Scene::new();
    let target = four_samples(&mut scene);
    scene.set_field(DB_ALPHA_TO_MASK::ALPHA_TO_MASK_ENABLE, 1);
    draw_most(&mut scene);
    assert_near(&samples(&mut scene.replay(), &target), &[0.5, 1.5, 0.5, 1.5, 0.0, 0.0, 0.0, 0.0], 1e-5);
}

#[test]
fn a_load_names_its_sample() {
    let mut scene = Scene::new();
    let target = four_samples(&mut scene);
    draw_most(&mut scene);
    let (mut image, out) =
        (descriptors::image(&Surface { slices: 1, ..target }, ImageKind::D2Msaa), scene.allocate(16));
    (image[3], image[5]) = (image[3] | 2 << 16, 2 << 4);
    let program = "
        v_mov_b32 v4, 1; v_mov_b32 v5, 0; v_mov_b32 v6, v0
        image_load v8, v[4:6], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D_MSAA unorm
        s_waitcnt vmcnt(0); v_lshlrev_b32 v0, 2, v0; buffer_store_dword v8, v0, s[8:11], 0 offen";
    scene.compute_program(program, WaveSize::Wave32, [4, 1, 1], &[&image[..], &descriptors::raw(out, 16)].concat());
    scene.dispatch([1; 3]);
    assert_near(&scene.replay().memory::<f32>(out, 4), &[1.5, 1.5, 1.5, 0.0], 1e-5);
}

#[test]
fn without_targets_the_rasteriser_has_its_own_samples() {
    let mut scene = Scene::new();
    let queries = scene.allocate(32);
    four_samples(&mut scene);
    scene.unbind_colour(0);
    scene.set_field(DB_COUNT_CONTROL::ZPASS_ENABLE, 1);
    scene.event_write(ZPASS_DONE, queries);
    draw_most(&mut scene);
    scene.event_write(ZPASS_DONE, queries + 8);
    let counts = scene.replay().memory::<u64>(queries, 4);
    assert_eq!(counts[1] - counts[0] + (counts[3] - counts[2]), 7);
}

#[test]
fn an_occlusion_query_counts_samples_and_can_be_a_predicate() {
    const SET_PREDICATION: u8 = 0x20;
    let mut scene = Scene::new();
    let (target, queries) = (four_samples(&mut scene), scene.allocate(64));
    scene.set_field(DB_COUNT_CONTROL::ZPASS_ENABLE, 1);
    scene.event_write(ZPASS_DONE, queries);
    draw_most(&mut scene);
    [8, 32, 40].into_iter().for_each(|offset| scene.event_write(ZPASS_DONE, queries + offset));
    // Each predicate lets a fill of one sample through, if its query saw a sample.
    for (query, mask) in [(queries, 0x0001_0001), (queries + 32, 0x0002_0002)] {
        let ([low, high], if_visible) = (pointer(query), 1 << 16 | 1 << 8);
        scene.set_all(Register::PA_SC_AA_MASK_X0Y0_X1Y0, &[mask; 2]);
        scene.packet(SET_PREDICATION, &[if_visible, low, high]);
        fill(&mut scene, [9.0; 4]);
        let header = scene.commands.len() - 3;
        scene.commands[header] |= 1;
    }
    let mut replayed = scene.replay();
    let counts = replayed.memory::<u64>(queries, 4);
    assert!(counts.iter().all(|count| count >> 63 == 1));
    assert_eq!(counts[1] - counts[0] + (counts[3] - counts[2]), 7);
    assert_near(&samples(&mut replayed, &target)[..4], &[9.0, 9.0, 0.5, 1.5], 1e-5);
}
