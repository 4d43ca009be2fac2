//! Which form a program gets, and why.

use super::{STORE_V1, analyse, lift, run};
use crate::isa::WaveSize;
use crate::pm4::state::Primitive;
use crate::pm4::{Format, Register};
use crate::refusal::Stage;
use crate::scene::Scene;
use crate::scene::descriptors::records;
use crate::translate::{Form, Lifted};

fn form(text: &str, threads: u16) -> (Form, String) {
    let lifted = lift(&format!("{text}\n{STORE_V1}"), threads).unwrap();
    (lifted.form(), lifted.reason().to_owned())
}

#[test]
fn programs_whose_lanes_keep_to_themselves_get_lane_form() {
    let branch = "v_mov_b32 v1, 0; v_cmp_lt_u32 vcc_lo, 3, v0; s_and_saveexec_b32 s20, vcc_lo; s_cbranch_execz end
                  v_mov_b32 v1, 1; end: s_or_b32 exec_lo, exec_lo, s20";
    let waterfall = "s_mov_b32 s20, exec_lo
                     again: v_readfirstlane_b32 s21, v0; v_cmp_eq_u32 vcc_lo, s21, v0; s_and_saveexec_b32 s22, vcc_lo
                     v_mov_b32 v1, s21; s_xor_b32 exec_lo, exec_lo, s22; s_cbranch_execnz again; s_mov_b32 exec_lo, s20";
    let spill = "v_writelane_b32 v9, s4, 7; v_readlane_b32 s20, v9, 7; v_mov_b32 v1, s20";
    let fenced_lds = "ds_write_b32 v0, v0; s_barrier; ds_read_b32 v1, v0 offset:4";
    for text in [branch, waterfall, spill, fenced_lds, "v_mbcnt_lo_u32_b32 v1, -1, 0"] {
        assert_eq!(form(text, 64), (Form::Lane, "no lane needs another".into()), "{text}");
    }
}

#[test]
fn programs_whose_lanes_talk_get_wave_form_and_a_reason() {
    for (text, reason) in [
        ("v_readlane_b32 s20, v0, 5; v_mov_b32 v1, s20", "reads another lane at 0x0000"),
        ("v_readfirstlane_b32 s20, v0; v_mov_b32 v1, s20", "reads its first active lane at 0x0000"),
        (
            "v_cmp_lt_u32 vcc_lo, 3, v0; s_bcnt1_i32_b32 s20, vcc_lo; v_mov_b32 v1, s20",
            "uses a lane mask as a number at 0x0004",
        ),
        (
            "v_cmp_lt_u32 vcc_lo, 3, v0; s_cbranch_vccz end; v_mov_b32 v1, v0; end:",
            "branches on a vote of its lanes at 0x0004",
        ),
        ("s_mov_b32 exec_lo, 1", "picks lanes by number at 0x0004"),
        (
            "ds_write_b32 v0, v0; ds_read_b32 v1, v0 offset:4",
            "relies on its lanes running in lockstep to share LDS at 0x0000",
        ),
    ] {
        assert_eq!(form(text, 64), (Form::Wave, format!("the program {reason}")), "{text}");
    }
}

#[test]
fn a_vote_moves_the_whole_wave() {
    let text = "v_mov_b32 v1, 0; v_cmp_eq_u32 vcc_lo, 40, v0; s_cbranch_vccz end; v_mov_b32 v1, 1; end:";
    assert_eq!(run(Scene::new(), text, 96, &[]), [[0; 32], [1; 32], [0; 32]].concat());
}

#[test]
fn a_scalar_that_one_lane_causes_to_change_changes_for_its_wave() {
    let text = "s_mov_b32 s21, 1; v_cmp_eq_u32 vcc_lo, 40, v0; s_and_saveexec_b32 s20, vcc_lo; s_cbranch_execz end
                s_mov_b32 s21, 7; end: s_mov_b32 exec_lo, s20; v_mov_b32 v1, s21";
    assert_eq!(run(Scene::new(), text, 96, &[]), [[1; 32], [7; 32], [1; 32]].concat());
}

#[test]
fn a_scalar_counts_the_trips_of_its_waves_last_lane() {
    let text = "s_mov_b32 s20, exec_lo; s_mov_b32 s21, 0
                again: s_add_u32 s21, s21, 1; v_cmpx_lt_u32 s21, v0; s_cbranch_execnz again
                s_mov_b32 exec_lo, s20; v_mov_b32 v1, s21";
    assert_eq!(run(Scene::new(), text, 64, &[]), [[31; 32], [63; 32]].concat());
}

#[test]
fn a_comparison_with_the_first_lane_is_a_waterfall_only_in_a_loop() {
    let text = "v_readfirstlane_b32 s20, v0; v_cmp_eq_u32 vcc_lo, s20, v0; v_cndmask_b32 v1, 0, 1, vcc_lo";
    assert_eq!(run(Scene::new(), text, 3, &[]), [1, 0, 0]);
}

#[test]
fn one_wave_needs_no_barrier_between_its_lds_accesses() {
    let text = "v_lshlrev_b32 v2, 2, v0; ds_write_b32 v2, v0; v_xor_b32 v2, 124, v2; ds_read_b32 v1, v2";
    assert_eq!(run(Scene::new(), text, 32, &[]), Vec::from_iter((0..32).rev()));
}

#[test]
fn a_vertex_program_that_places_vertices_by_lane_gets_primitive_form() {
    let text =
        "s_mov_b32 exec_lo, 1; exp prim v0, off, off, off done; s_mov_b32 exec_lo, 7; exp pos0 v5, v5, v5, v5 done";
    let lifted = Lifted::bare(analyse(text, Stage::Vertex, WaveSize::Wave32)).unwrap();
    assert_eq!((lifted.form(), lifted.reason()), (Form::Primitive, "the program picks lanes by number at 0x0000"));
}

/// Each vertex goes through LDS to the opposite lane, and a triangle is dropped if its first vertex is on the right.
#[test]
fn a_group_that_culls_and_moves_its_vertices_through_lds_draws_what_it_keeps() {
    let body = "s_bfm_b32 exec_lo, 3, 0; v_mbcnt_lo_u32_b32 v9, -1, 0
                buffer_load_dwordx4 v[12:15], v5, s[8:11], 0 idxen
                v_sub_nc_u32 v10, 2, v9; v_lshlrev_b32 v10, 4, v10; ds_write_b128 v10, v[12:15]; s_barrier
                v_lshlrev_b32 v10, 4, v9; ds_read_b128 v[16:19], v10
                s_mov_b32 exec_lo, 1; v_cmp_lt_f32 vcc_lo, 0, v12; v_mov_b32 v1, 0x402; v_bfrev_b32 v2, 1
                v_cndmask_b32 v1, v1, v2, vcc_lo; exp prim v1, off, off, off done
                s_mov_b32 exec_lo, 7; exp pos0 v16, v17, v18, v19 done; s_endpgm";
    let mut scene = Scene::new();
    let target = scene.target(Format::RGBA8, 2, 1);
    let triangle = |x: f32| [[x - 0.4, -1.0, 0.0, 1.0], [x + 0.4, -1.0, 0.0, 1.0], [x, 3.0, 0.0, 1.0f32]];
    let vertices = scene.upload(&[triangle(-0.5), triangle(0.5)]);
    scene.vertex_program("", &records(vertices, 16, 6));
    let code = scene.code(body, WaveSize::Wave32).get();
    scene.set_all(Register::SPI_SHADER_PGM_LO_ES, &[(code >> 8) as u32, (code >> 40) as u32]);
    scene.pixel_program("v_mov_b32 v0, 1.0; exp mrt0 v0, v0, v0, v0 done vm", &[]);
    scene.draw(Primitive::Triangles, 6);
    let rectangles = scene.target(Format::RGBA8, 2, 1);
    scene.draw(Primitive::Rectangles, 6);
    let mut replayed = scene.replay();
    assert_eq!([replayed.reds(&target), replayed.reds(&rectangles)], [[1.0, 0.0]; 2]);
}
