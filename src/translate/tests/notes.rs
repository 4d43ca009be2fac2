//! What a module only approximates says so, and what it replays says nothing.

use super::{STORE_V1, analyse};
use crate::isa::WaveSize;
use crate::refusal::Stage;
use crate::translate::Lifted;

/// Each text leaves v1, and has one note with these words, or none.
fn check(stage: Stage, cases: &[(&str, Option<&str>)]) {
    let end = if stage == Stage::Compute { STORE_V1 } else { "exp mrt0 v1, v1, v1, v1 done vm" };
    for &(text, words) in cases {
        let notes = Lifted::bare(analyse(&format!("{text}\n{end}"), stage, WaveSize::Wave32)).unwrap().notes;
        assert_eq!(notes.len(), usize::from(words.is_some()), "{text}: {notes:?}");
        assert!(words.is_none_or(|words| notes[0].contains(words)), "{text}: {notes:?}");
    }
}

#[test]
fn a_mode_is_noted_only_where_it_changes_an_instruction_that_is_not_replayed() {
    let many = format!("s_round_mode 3; {}", "v_cvt_f16_f32 v1, v0; ".repeat(513));
    check(
        Stage::Compute,
        &[
            ("s_denorm_mode 15; v_add_f32 v1, v0, v0", Some("keeps 32-bit denormals")),
            ("s_denorm_mode 15; v_add_nc_u32 v1, v0, v0; s_denorm_mode 12; v_add_f32 v1, v1, v1", None),
            ("s_round_mode 12; v_add_f64 v[1:2], v[0:1], 1.0", Some("doubles rounds to nearest")),
            ("s_round_mode 3; v_add_f32 v1, v0, v0", None),
            (&many, None),
            (&many.replace("mode 3", "mode 12"), Some("from v_cvt_f16_f32 at 0x0804")),
            ("s_setreg_b32 hwreg(HW_REG_MODE, 0, 2), s4; v_add_f32 v1, v0, v0", Some("wrong float mode")),
            ("s_setreg_b32 hwreg(HW_REG_MODE, 2, 2), s4; v_add_f32 v1, v0, v0", None),
            ("s_cmp_eq_u32 s4, 0; s_cbranch_scc1 on; s_round_mode 1; on: v_add_f32 v1, v0, v0", Some("wrong float")),
        ],
    );
}

#[test]
fn barycentrics_need_the_vertices_unless_they_only_interpolate() {
    for (text, needs_vertices) in [
        ("v_interp_p1_f32 v4, v0, attr0.x; v_interp_p2_f32 v4, v1, attr0.x; v_mov_b32 v1, v4", false),
        ("v_interp_p1_f32 v4, v1, attr0.x; v_interp_p2_f32 v4, v0, attr0.x; v_mov_b32 v1, v4", true),
        ("v_add_f32 v1, v0, v1", true),
        ("", true),
    ] {
        let program = analyse(&format!("{text}\nexp mrt0 v1, v1, v1, v1 done vm"), Stage::Pixel, WaveSize::Wave32);
        let lifted = Lifted::bare(program).unwrap();
        assert_eq!((lifted.needs_vertices(), lifted.notes.len()), (needs_vertices, 0), "{text}");
    }
}

#[test]
fn a_pixel_that_uses_a_fact_about_its_wave_is_noted() {
    let guarded = |inside: &str, after: &str| {
        format!(
            "v_mov_b32 v1, 0; s_mov_b32 s21, 1; v_cmp_lt_f32 vcc_lo, 4.0, v12; s_and_saveexec_b32 s20, vcc_lo
             s_cbranch_execz end; s_mov_b32 s21, 7; {inside}; end: s_mov_b32 exec_lo, s20; {after}"
        )
    };
    check(
        Stage::Pixel,
        &[
            (&guarded("v_mov_b32 v1, s21", "s_nop 0"), None),
            (&guarded("s_nop 0", "v_mov_b32 v1, s21"), Some("only some lanes had work")),
            ("s_bcnt1_i32_b32 s20, exec_lo; v_mov_b32 v1, s20", Some("mask as a number")),
            ("v_readfirstlane_b32 s20, v12; v_mov_b32 v1, s20", Some("first active lane")),
            ("v_mov_b32 v1, 0; v_cmp_lt_f32 vcc_lo, 4.0, v12; s_cbranch_vccz end; v_mov_b32 v1, 1; end:", Some("vote")),
        ],
    );
}
