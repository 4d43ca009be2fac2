//! Global accesses and descriptors that claim everything, in memory that is far larger than the device's.

use super::*;
use crate::capture::{Capture, EventId, Span};
use crate::gpu::{Device, Writer};
use crate::refusal::RefusalKind;
use crate::replay::{Replayer, Settings};
use crate::translate::Usage;

const HEAP_BYTES: u64 = 8 << 30;
const UNBOUNDED: u32 = u32::MAX;

fn dispatch(scene: &mut Scene, program: &str, threads: u32, groups: u32, user_data: &[&[u32]]) {
    scene.compute_program(program, WaveSize::Wave32, [threads, 1, 1], &user_data.concat());
    scene.dispatch([groups, 1, 1]);
}

/// What an event lists as read, or as written, through the page table.
fn touched(replayed: &mut Replayed, event: u32, usage: Usage) -> Vec<Span> {
    replayed.0.seek(EventId(event)).unwrap();
    let ranges = replayed.0.report().unwrap().ranges.iter();
    ranges.filter(|range| range.paged && range.usage == usage && range.span.bytes > 0).map(|range| range.span).collect()
}

fn writer(replayed: &mut Replayed, address: Address) -> Option<Writer> {
    replayed.0.renderer().last_write(address).map(|write| write.writer)
}

#[test]
fn a_copy_between_unbounded_descriptors_reports_only_the_words_that_it_touched() {
    let mut scene = Scene::new();
    let heap = scene.allocate(HEAP_BYTES);
    let (from, to) = (heap + (3 << 30), heap + (7 << 30));
    scene.write(from, &[0u32, 0, 5, 6]);
    let program = "v_lshl_add_u32 v1, v0, 2, s8; buffer_load_dword v2, v1, s[0:3], 0 offen
        buffer_store_dword v2, v1, s[4:7], 0 offen";
    let descriptors = [heap, heap + (4 << 30)].map(|base| descriptors::raw(base, UNBOUNDED));
    dispatch(&mut scene, program, 4, 1, &[descriptors.as_flattened(), &[3 << 30]]);
    let mut replayed = scene.replay();
    assert_eq!(replayed.memory::<u32>(to, 5), [0, 0, 5, 6, 0]);
    // A store of the value that was there counts too.
    assert_eq!([0, 16].map(|at| writer(&mut replayed, to + at)), [Some(Writer::Event(EventId(0))), None]);
    assert_eq!(touched(&mut replayed, 0, Usage::Read), [Span::new(from, 16)]);
    assert_eq!(touched(&mut replayed, 0, Usage::Written), [Span::new(to, 16)]);
}

#[test]
fn only_an_event_whose_addresses_must_be_an_earlier_ones_goes_without_a_wait() {
    let mut scene = Scene::new();
    let heap = scene.allocate(HEAP_BYTES);
    let (from, to) = (heap + (3 << 30), heap + (7 << 30));
    let load = "v_lshl_add_u32 v1, s6, 2, s4; global_load_dword v2, v1, s[0:1]";
    let add = format!("{load}; v_add_nc_u32 v2, s5, v2; global_store_dword v1, v2, s[2:3]");
    let follow = format!("{load}; global_store_dword v2, v2, s[2:3]");
    // The program, the word in memory, the offset, what is added, the groups; then the span written, and the wait.
    let events = [
        (&add, 8, 0, 1, 1, (0, 4), true),
        (&add, 16, 0, 2, 1, (0, 4), false),
        (&add, 16, 1 << 20, 2, 1, (1 << 20, 4), true),
        (&add, 16, 0, 2, 2, (0, 8), true),
        (&follow, 64, 0, 0, 1, (64, 4), true),
        (&follow, 1 << 24, 0, 0, 1, (1 << 24, 4), true),
        (&add, 32, 0, 3, 1, (0, 4), false),
    ];
    for (program, word, offset, added, groups, ..) in events {
        scene.write::<u32>(from, &[word]);
        dispatch(&mut scene, program, 1, groups, &[&pointer(from), &pointer(to), &[offset, added]]);
    }
    let capture = Capture::from_bytes(scene.finish()).unwrap();
    let mut replayed = Replayed(Replayer::new(capture, Device::shared(), Settings::default()));
    for (event, (.., (offset, bytes), waits)) in (0..).zip(events) {
        assert_eq!(touched(&mut replayed, event, Usage::Written), [Span::new(to + offset, bytes)], "event {event}");
        assert_eq!(replayed.0.report().unwrap().waits.count > 0, waits, "event {event}");
    }
    assert_eq!([0, 1 << 24].map(|offset| replayed.memory::<u32>(to + offset, 1)[0]), [35, 1 << 24]);
}

#[test]
fn a_repeated_event_is_refused_once_its_memory_is_unmapped() {
    let mut scene = Scene::new();
    let (source, results) = (scene.upload(&[7u32]), scene.allocate(4));
    let program = "global_load_dword v2, v0, s[4:5]; buffer_atomic_add v2, off, s[0:3], 0";
    let add = |scene: &mut Scene| dispatch(scene, program, 1, 1, &[&descriptors::raw(results, 4), &pointer(source)]);
    (0..2).for_each(|_| add(&mut scene));
    scene.submit();
    scene.writer().unmap(source).unwrap();
    add(&mut scene);
    let mut replayed = Replayed::of(scene.finish());
    assert_eq!(Vec::from_iter(replayed.refusals().iter().map(|refusal| refusal.kind)), [RefusalKind::MissingMemory]);
    assert_eq!(replayed.memory::<u32>(results, 1), [14]);
}

#[test]
fn an_index_reaches_past_four_gibibytes_and_stops_at_the_last_record() {
    let mut scene = Scene::new();
    let (heap, results) = (scene.allocate(HEAP_BYTES), scene.allocate(16));
    (0..4).for_each(|n| scene.write(heap + (n << 31), &[10 + n as u32]));
    let program = "v_lshlrev_b32 v1, 27, v0; buffer_load_dword v2, v1, s[0:3], 0 idxen
        buffer_store_dword v2, v0, s[4:7], 0 idxen";
    dispatch(
        &mut scene,
        program,
        4,
        1,
        &[&descriptors::records(heap, 16, 3 << 27), &descriptors::records(results, 4, 4)],
    );
    assert_eq!(scene.replay().memory::<u32>(results, 4), [10, 11, 12, 0]);
}

#[test]
fn unaligned_accesses_run_over_into_a_page_that_lies_elsewhere_on_the_device() {
    let mut scene = Scene::new();
    let heap = scene.allocate(HEAP_BYTES);
    let (from, to) = (heap + ((5 << 30) - 7), heap + ((4 << 30) - 9));
    scene.write(from, &Vec::from_iter(1..=16u8));
    let program = "v_mov_b32 v1, 0; global_load_dwordx4 v[4:7], v1, s[0:1]; global_store_dwordx4 v1, v[4:7], s[2:3]";
    dispatch(&mut scene, program, 1, 1, &[&pointer(from), &pointer(to)]);
    let mut replayed = scene.replay();
    assert_eq!(replayed.memory::<u8>(to, 17), Vec::from_iter((1..=16).chain([0])));
    assert_eq!(touched(&mut replayed, 0, Usage::Written), [Span::new(to, 16).aligned(4)]);
}

/// A list whose nodes hold the next one's address and their own number, each in a mapping of its own.
fn list(scene: &mut Scene, nodes: u32) -> Address {
    let link = |next: Address, number| scene.upload(&[pointer(next)[0], pointer(next)[1], number]);
    (1..=nodes).fold(Address::NULL, link)
}

/// Sums the list at s[0:1] into v6.
const SUM_LIST: &str = "
    v_mov_b32 v2, s0; v_mov_b32 v3, s1; v_mov_b32 v6, 0
next:
    global_load_dwordx3 v[2:4], v[2:3], off
    v_add_nc_u32 v6, v6, v4
    v_cmp_ne_u32 vcc_lo, 0, v3
    s_cbranch_vccnz next";

#[test]
fn a_list_through_many_mappings_is_followed_and_each_store_happens_once() {
    let mut scene = Scene::new();
    let (head, bound, global) = (list(&mut scene, 700), scene.upload(&[1u32]), scene.upload(&[2u32]));
    let program = format!(
        "v_mov_b32 v7, 10; v_mov_b32 v8, 0; buffer_atomic_add v7, off, s[4:7], 0; global_atomic_add v8, v7, s[2:3]
        {SUM_LIST}
        buffer_atomic_add v6, off, s[4:7], 0"
    );
    dispatch(&mut scene, &program, 1, 1, &[&pointer(head), &pointer(global), &descriptors::raw(bound, 4)]);
    let mut replayed = scene.replay();
    assert_eq!([bound, global].map(|at| replayed.memory::<u32>(at, 1)[0]), [11 + 700 * 701 / 2, 12]);
    assert_eq!(touched(&mut replayed, 0, Usage::Read).len(), 701);
}

#[test]
fn a_draw_that_misses_pages_blends_and_writes_depth_once() {
    let mut scene = Scene::new();
    let (head, target, depth) = (list(&mut scene, 3), scene.target(FLOATS, 2, 2), scene.depth_surface(2, 2));
    fill(&mut scene, [1.0; 4]);
    scene.bind_depth(Some(&depth));
    scene.depth_test(CompareFunction::Greater, true);
    // One times the source plus one times the target.
    scene.set(Register::CB_BLEND0_CONTROL, 1 << 30 | 1 << 8 | 1);
    scene.pixel_program(&format!("{SUM_LIST}; v_cvt_f32_u32 v6, v6; exp mrt0 v6, v6, v6, v6 done vm"), &pointer(head));
    scene.draw_vertices(Primitive::Triangles, &[[0.0, 0.0], [16.0, 0.0], [0.0, 16.0]].map(|corner| at(corner, 0.0)));
    assert_eq!(scene.replay().reds(&target), [7.0; 4]);
}

#[test]
fn vertices_are_fetched_far_into_an_unbounded_buffer() {
    let mut scene = Scene::new();
    let (heap, target) = (scene.allocate(HEAP_BYTES), scene.target(FLOAT, 8, 8));
    scene.write(heap + (1 << 28), &[[0.0, 0.0], [16.0, 0.0], [0.0, 16.0]].map(|corner| at(corner, 3.0)));
    let program = format!("v_add_nc_u32 v5, 0x800000, v5\n{}", programs::FETCH_VERTEX);
    scene.vertex_program(&program, &descriptors::records(heap, 32, UNBOUNDED));
    scene.pixel_program(programs::PARAMETER_COLOUR, &[]);
    scene.draw(Primitive::Triangles, 3);
    let mut replayed = scene.replay();
    assert_near(&replayed.reds(&target), &[3.0; 64], 1e-5);
    assert_eq!(touched(&mut replayed, 0, Usage::Read), [Span::new(heap + (1 << 28), 96)]);
}

#[test]
fn a_global_load_sees_what_a_draw_and_a_bound_store_left_on_the_device() {
    let mut scene = Scene::new();
    let (target, stored, results) = (scene.target(WORD, 1, 1), scene.allocate(4), scene.allocate(8));
    fill(&mut scene, [f32::from_bits(0x4321_0000); 4]);
    dispatch(
        &mut scene,
        "v_mov_b32 v1, 9; buffer_store_dword v1, off, s[0:3], 0",
        1,
        1,
        &[&descriptors::raw(stored, 4)],
    );
    let program = "global_load_dword v2, v0, s[0:1]; global_load_dword v3, v0, s[2:3]
        buffer_store_dwordx2 v[2:3], off, s[4:7], 0";
    dispatch(&mut scene, program, 1, 1, &[&pointer(target.base), &pointer(stored), &descriptors::raw(results, 8)]);
    assert_eq!(scene.replay().memory::<u32>(results, 2), [0x4321_0000, 9]);
}

#[test]
fn a_buffer_reaches_the_mapping_after_a_gap() {
    let mut scene = Scene::new();
    let (first, second, results) = (scene.upload(&[1u32]), scene.upload(&[2u32]), scene.allocate(8));
    let program = "v_mul_lo_u32 v1, s8, v0; buffer_load_dword v2, v1, s[0:3], 0 offen
        buffer_store_dword v2, v0, s[4:7], 0 idxen";
    let distance = (second.get() - first.get()) as u32;
    let descriptors = [descriptors::raw(first, distance + 4), descriptors::records(results, 4, 2)];
    dispatch(&mut scene, program, 2, 1, &[descriptors.as_flattened(), &[distance]]);
    assert_eq!(scene.replay().memory::<u32>(results, 2), [1, 2]);
}

#[test]
fn an_active_lane_outside_the_mappings_refuses_the_event_and_nothing_is_written() {
    let outcome = |active: u32, stride: u32| {
        let mut scene = Scene::new();
        let (results, source) = (scene.allocate(4), scene.upload(&[7u32]));
        let program = format!(
            "v_mul_u32_u24 v1, {stride}, v0; s_mov_b32 exec_lo, {active}; global_load_dword v2, v1, s[4:5]
            buffer_atomic_add v2, off, s[0:3], 0"
        );
        dispatch(&mut scene, &program, 2, 1, &[&descriptors::raw(results, 4), &pointer(source)]);
        let mut replayed = Replayed::of(scene.finish());
        (replayed.refusals().first().map(|refusal| refusal.kind), replayed.memory::<u32>(results, 1)[0])
    };
    for stride in [4, 8192] {
        assert_eq!([outcome(1, stride), outcome(3, stride)], [(None, 7), (Some(RefusalKind::MissingMemory), 0)]);
    }
}

#[test]
fn an_event_that_touches_more_than_the_device_holds_is_refused() {
    let mut scene = Scene::new();
    let heap = scene.allocate(HEAP_BYTES);
    let program =
        "v_lshl_add_u32 v1, s2, 8, v0; v_lshlrev_b32 v1, 12, v1; v_mov_b32 v2, 1; global_store_dword v1, v2, s[0:1]";
    dispatch(&mut scene, program, 256, 1100, &[&pointer(heap)]);
    dispatch(&mut scene, program, 256, 1, &[&pointer(heap + (6 << 30))]);
    let mut replayed = Replayed::of(scene.finish());
    assert_eq!(Vec::from_iter(replayed.refusals().iter().map(|refusal| refusal.kind)), [RefusalKind::AdapterLimit]);
    assert_eq!([heap, heap + (6 << 30)].map(|at| replayed.memory::<u32>(at + 4096, 1)[0]), [0, 1]);
}

#[test]
fn a_texel_is_stored_in_an_image_that_is_larger_than_the_device_binds() {
    let mut scene = Scene::new();
    let image = scene.surface(shape(FLOATS, 16384, 8192));
    let program = "v_mov_b32 v2, 16000; v_mov_b32 v3, 8000; v_mov_b32 v4, 2.0
        image_store v4, v[2:3], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D";
    dispatch(&mut scene, program, 1, 1, &[&descriptors::image(&image, ImageKind::D2)]);
    assert_eq!(scene.replay().memory::<f32>(image.base + 16 * (8000 * 16384 + 16000), 1), [2.0]);
}

#[test]
fn sixty_small_buffers_far_apart_in_a_heap_fit_together() {
    let mut scene = Scene::new();
    let (heap, results) = (scene.allocate(HEAP_BYTES), scene.allocate(4));
    let buffers: Vec<_> = (1..=60).map(|n| heap + ((n << 26) - 4)).collect();
    (1..).zip(&buffers).for_each(|(n, &at)| scene.write::<u32>(at, &[0, n]));
    let table = scene.upload(&Vec::from_iter(buffers.iter().map(|&at| descriptors::raw(at, 8))));
    let load = |n: u32| {
        format!(
            "s_load_dwordx4 s[8:11], s[4:5], {}; buffer_load_dword v2, off, s[8:11], 4; v_add_nc_u32 v1, v1, v2\n",
            16 * n
        )
    };
    let program =
        format!("v_mov_b32 v1, 0\n{}buffer_store_dword v1, off, s[0:3], 0", String::from_iter((0..60).map(load)));
    dispatch(&mut scene, &program, 1, 1, &[&descriptors::raw(results, 4), &pointer(table)]);
    assert_eq!(scene.replay().memory::<u32>(results, 1), [60 * 61 / 2]);
}

#[test]
fn a_page_that_only_a_helper_pixel_reads_is_brought_in() {
    let mut scene = Scene::new();
    let (heap, target) = (scene.allocate(HEAP_BYTES), scene.target(FLOAT, 2, 2));
    [2.0f32, 7.0].into_iter().zip(0..).for_each(|(value, x)| scene.write(heap + (x << 30), &[value]));
    let program = "
        s_wqm_b32 exec_lo, exec_lo
        v_cvt_u32_f32 v5, v2; v_lshlrev_b32 v5, 30, v5; global_load_dword v6, v5, s[0:1]
        v_mov_b32_dpp v7, v6 quad_perm:[0,0,2,2]
        v_sub_f32_dpp v8, v6, v7 quad_perm:[1,1,3,3]";
    scene.pixel_program(&format!("{program}; {EXPORT}"), &pointer(heap));
    scene.draw_vertices(Primitive::Triangles, &[[0.0, 0.0], [5.0, 0.0], [0.0, 5.0]].map(|corner| at(corner, 0.0)));
    let mut replayed = scene.replay();
    // lavapipe 22 gives a helper pixel zeros from any storage buffer.
    let is_floor = replayed.0.renderer().device().name().contains("Mesa 22");
    assert_eq!(replayed.reds(&target), [if is_floor { -2.0 } else { 5.0 }, 0.0, 0.0, 0.0]);
}

#[test]
fn past_128_mib_of_small_writes_their_pages_stay_in_the_file() {
    let mut scene = Scene::new();
    let heap = scene.allocate(HEAP_BYTES);
    let piece = |number: u32| heap + (u64::from(number) << 17);
    (0..2300).for_each(|number| scene.write(piece(number), &[number + 1; 16 << 10]));
    scene.write(piece(2299) + 4, &[0u32]);
    let mut replayed = scene.replay();
    assert!(replayed.0.renderer().memory().held_bytes() < 129 << 20);
    assert_eq!([7, 2299].map(|number| replayed.memory::<u32>(piece(number), 3)), [[8, 8, 8], [2300, 0, 2300]]);
}
