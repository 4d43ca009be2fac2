//! What can be seen of events that are refused for their stages, their state or their code.

use super::*;
use crate::capture::EventId;
use crate::pm4::Register;
use crate::refusal::{CodeOffset, RefusalKind, Stage};
use crate::replay::query::{BindingsQuery, UniformLoadsQuery};
use crate::shader::{Census, Member, OpcodeList};

const HS_EN: u32 = 1 << 2;
const PATCHES: u32 = 9;

fn stages(replayer: &Replayer) -> Vec<Stage> {
    replayer.journal().programs().iter().map(|record| record.stage).collect()
}

#[test]
fn a_draw_with_patches_of_no_control_points_shows_its_programs_bindings_and_targets() {
    let mut scene = Scene::new();
    let (target, texture) = (scene.target(Format::RGBA8, 4, 4), plain_texture(&mut scene, [1; 4]));
    let factors = scene.allocate(64);
    sample(&mut scene, &texture, Filter::Nearest);
    scene.vertices(&[TestVertex::new([0.0; 3], [0.0; 4]); 3]);
    let hull = scene.code("ds_write_b32 v0, v1; buffer_store_dword v1, off, s[8:11], 0", WaveSize::Wave64).get();
    scene.set_all(Register::SPI_SHADER_PGM_LO_LS, &[(hull >> 8) as u32, (hull >> 40) as u32]);
    scene.set(Register::SPI_SHADER_PGM_RSRC2_HS, 4 << 1);
    scene.set_all(Register::SPI_SHADER_USER_DATA_HS_0, &descriptors::raw(factors, 64));
    scene.set_bits(Register::VGT_SHADER_STAGES_EN, HS_EN, HS_EN);
    scene.set(Register::VGT_PRIMITIVE_TYPE, PATCHES);
    scene.packet(PacketOpcode::DRAW_INDEX_AUTO.0, &[3, 2]);

    let mut replayer = replayer(&scene.finish(), Settings::default());
    let bound = replayer.ask(BindingsQuery(EventId(0))).unwrap();
    assert_eq!(stages(&replayer), [Stage::Hull, Stage::Vertex, Stage::Pixel]);
    let refused = replayer.journal().refusals.at(EventId(0)).next().cloned().unwrap();
    assert_eq!((refused.refusal.kind, refused.program.map(|id| id.0)), (RefusalKind::UnsupportedState, None));
    let report = &bound.executed.reports[0];
    assert!(report.ranges.iter().any(|range| (range.stage, range.span.start) == (Stage::Hull, factors)));
    assert!(report.ranges.iter().any(|range| range.stage == Stage::Vertex));
    assert_eq!((bound.refused[2].images[0].0.base, report.targets[0].plane.surface), (texture.base, target));
    assert!(bound.draw.is_some() && !bound.has_known_primitive && !report.targets[0].written);
    assert_eq!(replayer.totals().tables.texture_uploads, 0);
}

#[test]
fn a_dispatch_that_is_refused_for_its_state_or_its_code_shows_its_buffers() {
    let mut scene = Scene::new();
    let counters = scene.allocate(64);
    for (program, threads) in [(COUNT.to_owned(), 2000), (format!("s_trap 2{COUNT}"), 1)] {
        scene.compute_program(&program, WaveSize::Wave32, [threads, 1, 1], &descriptors::raw(counters, 64));
        scene.dispatch([1, 1, 1]);
    }
    let mut replayer = replayer(&scene.finish(), Settings::default());
    for (event, left_out) in [(0, vec![]), (1, vec![CodeOffset(0)])] {
        let bound = replayer.ask(BindingsQuery(EventId(event))).unwrap();
        let report = &bound.executed.reports[0];
        assert_eq!((report.refusals.len(), report.ranges[0].span.start), (1, counters));
        assert_eq!(bound.refused[0].left_out, left_out);
    }
    assert_eq!(stages(&replayer), [Stage::Compute; 2]);
}

#[test]
fn a_uniform_load_gives_what_the_event_found_and_not_what_it_stored() {
    let mut scene = Scene::new();
    let words = scene.upload(&[5u32, 6]);
    let program = "s_buffer_load_dwordx2 s[8:9], s[0:3], 0; s_waitcnt lgkmcnt(0); s_add_u32 s8, s8, s9
        v_mov_b32 v1, s8; buffer_store_dword v1, off, s[0:3], 0";
    scene.compute_program(program, WaveSize::Wave32, [1, 1, 1], &descriptors::raw(words, 8));
    (0..2).for_each(|_| scene.dispatch([1, 1, 1]));
    let mut replayer = replayed(&scene.finish(), Settings::default());
    let loaded = [0, 1].map(|event| replayer.ask(UniformLoadsQuery(EventId(event), Stage::Compute)).unwrap().remove(0));
    assert_eq!(loaded.map(|load| (load.offset.0, load.words)), [(0, vec![5, 6]), (0, vec![11, 6])]);
}

#[test]
fn the_census_counts_an_event_once_however_many_of_its_programs_are_blocked() {
    let replayer = replayed(&Busy::new(2).capture, Settings::default());
    let journal = replayer.journal();
    let members = journal.programs().iter().zip(journal.event_sets(0));
    let members = members.map(|(record, uses)| Member { program: &record.program, refusals: Vec::new(), uses });
    let census = Census::take(&members.collect::<Vec<_>>(), Some(&OpcodeList::default()));
    let uses = |cause| census.blockers.iter().find(|blocker| blocker.cause == cause).unwrap().uses;
    assert_eq!([uses("s_endpgm"), uses("exp"), uses("image_sample")], [16, 14, 12]);
}
