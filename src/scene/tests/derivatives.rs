//! Differences across a quad, as compilers write them.

use super::*;

#[test]
fn a_difference_that_is_taken_first_and_handed_round_after_is_exact_and_needs_no_note() {
    const OWN: [usize; 4] = [0, 1, 2, 3];
    for (from, to) in [
        ([0; 4], [1; 4]),
        ([0; 4], [2; 4]),
        ([0, 0, 2, 2], [1, 1, 3, 3]),
        ([0, 1, 0, 1], [2, 3, 2, 3]),
        ([1, 0, 3, 2], OWN),
        ([2, 3, 0, 1], OWN),
    ] {
        let dpp = |lanes| format!("quad_perm:{lanes:?} row_mask:0xf bank_mask:0xf bound_ctrl:1 fi:1");
        let mut scene = Scene::new();
        let target = scene.target(FLOATS, 4, 4);
        // A sum of squares has the same coarse and fine derivatives. An adapter may give one for the other.
        let program = format!(
            "s_mov_b32 s20, exec_lo; s_wqm_b32 exec_lo, exec_lo; interpolate 8, 0, 2
             v_mul_f32 v8, v8, v8; v_fmac_f32 v8, v9, v9; v_subrev_f32_dpp v9, v8, v8 {}; v_mov_b32_dpp v9, v9 {}
             s_and_b32 exec_lo, exec_lo, s20; exp mrt0 v8, v9, v9, v9 done vm",
            dpp(from),
            dpp(to)
        );
        scene.pixel_program(&program, &[]);
        scene.draw_quad();
        let mut replayed = scene.replay();
        assert_eq!(replayed.notes(), [""; 0], "{from:?} {to:?}");
        let texels = replayed.texels(&target);
        for corner in [0, 2, 8, 10] {
            let quad = [0, 1, 4, 5].map(|offset| texels[corner + offset]);
            let expected = to.map(|lane| quad[lane][0] - quad[from[lane]][0]);
            assert!(!expected.contains(&0.0));
            assert_near(&quad.map(|texel| texel[1]), &expected, 1e-6);
        }
    }
}
