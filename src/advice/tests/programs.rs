//! Small programs, each with one cause.

use super::{advice_on, kinds};
use crate::advice::FindingKind::*;
use crate::advice::{Advice, EditUse, TimingQuery};
use crate::capture::{Capture, EventId};
use crate::isa::WaveSize::Wave32;
use crate::pm4::layout::Surface;
use crate::pm4::{Filter, Format, MipFilter, Wrap};
use crate::scene::{Scene, descriptors, programs, shape};

fn finish(scene: Scene) -> Advice {
    advice_on(Capture::from_bytes(scene.finish()).unwrap(), 64)
}

/// Draws a 256 by 256 texture into 16 by 16 pixels.
fn drawn(levels: u32, filter: Filter, program: &str) -> Advice {
    let mut scene = Scene::new();
    scene.target(Format::RGBA8, 16, 16);
    let texture = scene.surface(Surface { levels, ..shape(Format::RGBA8, 256, 256) });
    let sampler = descriptors::sampler(Wrap::Repeat, filter, MipFilter::Nearest);
    scene.pixel_program(program, &descriptors::sampled(&texture, sampler));
    scene.draw_quad();
    finish(scene)
}

#[test]
fn mips_cure_minification() {
    let [without, with] = [1, 9].map(|levels| drawn(levels, Filter::Nearest, programs::SAMPLE_2D));
    assert_eq!(kinds(&without), [IncoherentFetch, MinificationWithoutMips, ExposedWait]);
    assert_eq!(kinds(&with), []);
    let fetch = &without.fetches[0];
    assert_eq!((fetch.texels_per_pixel.map(f64::round), fetch.independent_instructions), (Some(16.0), Some(0)));
    // Each pixel reads one texel, in a cell of its own.
    assert_eq!(fetch.heat.reads.iter().filter(|&&reads| reads == 1).count(), 256);
    assert!(without.exhaustive);
}

#[test]
fn a_gather_that_is_used_as_a_sample_is_found() {
    let program = "interpolate 8, 0, 2; image_gather4_lz v[0:3], v[8:9], s[0:7], s[8:11] dmask:1 dim:2D
        v_mov_b32 v4, 1.0; v_mov_b32 v5, 0; s_waitcnt vmcnt(0); v_mov_b32 v1, 0; exp mrt0 v0, v1, v5, v4 done vm";
    let advice = drawn(1, Filter::Nearest, program);
    let unused = advice.findings.iter().find(|finding| finding.kind == UnusedGatherTexels).unwrap();
    assert_eq!(unused.evidence[0].text, "No path reads 3 of the four results.");
    let gather = &advice.fetches[0];
    assert_eq!(
        (gather.sample_lines_per_wave, gather.independent_instructions),
        (Some(gather.lines_per_wave / 2.0), Some(2))
    );
}

/// Four groups, with a buffer's descriptor in s[0:3] and the group's id in s4.
fn dispatched(program: &str) -> Scene {
    let mut scene = Scene::new();
    let buffer = scene.allocate(4096);
    scene.compute_program(program, Wave32, [32, 1, 1], &descriptors::records(buffer, 4, 1024));
    scene.dispatch([4, 1, 1]);
    scene
}

#[test]
fn ordering_is_judged_by_whether_groups_meet() {
    let own = "v_lshl_add_u32 v0, s4, 5, v0";
    let found =
        |before: &str, access: &str| kinds(&finish(dispatched(&format!("{before}; {access} v1, v0, s[0:3], 0 idxen"))));
    assert_eq!(found("s_nop 0", "buffer_store_dword"), [RacingGroups]);
    assert_eq!(found("s_nop 0", "buffer_atomic_add"), []);
    assert_eq!(found(own, "buffer_atomic_add"), [NeedlessOrdering]);
    assert_eq!(found(own, "buffer_store_dword"), []);
    assert_eq!(found(own, "buffer_store_format_x"), [TypedStore]);
}

#[test]
fn a_chain_grows_with_each_trip_of_a_loop() {
    let chase = "s_mov_b32 s8, 0; again: buffer_load_dword v0, v0, s[0:3], 0 idxen; s_add_u32 s8, s8, 1
        s_cmp_lt_u32 s8, 5; s_cbranch_scc1 again";
    let advice = finish(dispatched(chase));
    assert_eq!(kinds(&advice), [DependentRead]);
    assert!(advice.findings[0].evidence[0].text.starts_with("The longest chain has 5 reads, and ends at 0x0004"));
}

#[test]
fn timing_an_event_leaves_the_replay_as_it_was() {
    let mut replayed = dispatched("v_mov_b32 v1, 1; buffer_atomic_add v1, v0, s[0:3], 0 idxen").replay();
    let before = replayed.0.totals();
    let timing = replayed.0.ask(TimingQuery(EventId(0), EditUse::Without)).unwrap().unwrap();
    assert_eq!((timing.runs, replayed.0.totals()), (15, before));
    assert!(timing.spread.least <= timing.spread.median);
}
