//! Shapes of program on which other recompilers have failed, taken all the way to WGSL.

use super::*;

const STORE: &str = "buffer_store_dword v1, v0, s[0:3], 0 offen; s_endpgm";

fn wgsl(name: &str, text: &str) -> String {
    let dump = dump(name, text, WaveSize::Wave32);
    let (assessment, bare) = Assessment::of(&dump, Choices::default(), SlotOptions::default(), &[]);
    assert_eq!(assessment.refusals, []);
    bare.unwrap().translation.listing().unwrap().text
}

#[test]
fn a_hundred_nested_branches_translate() {
    let open = |n: u32| {
        format!(
            "v_cmp_gt_u32 vcc_lo, {}, v0; s_and_saveexec_b32 s{}, vcc_lo; s_cbranch_execz end{n}; ",
            1000 - n,
            4 + n
        ) + "v_mul_lo_u32 v1, v1, 12345; "
    };
    let close = |n: u32| format!("end{n}:; s_or_b32 exec_lo, exec_lo, s{}; ", 4 + n);
    let nest: String = (0..100).map(open).chain((0..100).rev().map(close)).collect();
    assert_eq!(wgsl("a_cs.bin", &format!("v_mov_b32 v1, v0; {nest}{STORE}")).matches("12345u").count(), 100);
}

#[test]
fn a_chain_of_ten_thousand_instructions_translates() {
    let chain = "v_mul_lo_u32 v1, v1, v0; v_xor_b32 v1, 12345, v1; ".repeat(5000);
    assert_eq!(wgsl("a_cs.bin", &format!("v_mov_b32 v1, v0; {chain}{STORE}")).matches("12345u").count(), 5000);
}

#[test]
fn forty_textures_take_one_slot_and_forty_bindings() {
    let sample = |n: u32| {
        format!("s_load_dwordx8 s[8:15], s[0:1], {}; ", 32 * n)
            + "image_sample v4, v[0:1], s[8:15], s[4:7] dmask:1 dim:SQ_RSRC_IMG_2D; v_add_f32 v5, v5, v4; "
    };
    let text = (0..40).map(sample).collect::<String>() + "exp mrt0 v5, v5, v5, v5 done vm; s_endpgm";
    assert_eq!(assess("a_ps.bin", &text, WaveSize::Wave32).program.slots.total(), 1);
    assert_eq!(wgsl("a_ps.bin", &text).matches("texture_2d<f32>").count(), 40);
}

#[test]
fn a_backward_branch_stays_a_loop() {
    let text = "top:; v_mul_lo_u32 v1, v1, v0; s_add_u32 s4, s4, 1; s_cmp_lt_u32 s4, s5; s_cbranch_scc1 top";
    assert!(wgsl("a_cs.bin", &format!("v_mov_b32 v1, v0; {text}; {STORE}")).contains("loop {"));
}

#[test]
fn corrupt_programs_translate_or_are_refused_for_their_own_faults() {
    let sound = dump(
        "a.bin",
        &format!(
            "s_load_dwordx8 s[8:15], s[4:5], 0; top:; v_cmpx_gt_u32 s6, v0; s_cbranch_execz out; ds_read_b32 v2, v0; \
             v_add_f32_dpp v1, v2, v1 row_shr:1; image_load v2, v[0:1], s[8:15] dmask:1 dim:SQ_RSRC_IMG_2D; \
             v_mad_u64_u32 v[0:1], s7, v2, v1, v[0:1]; v_readfirstlane_b32 s6, v1; s_branch top; out:; \
             s_mov_b32 exec_lo, -1; global_atomic_add v1, v0, v2, s[4:5] glc; {STORE}"
        ),
        WaveSize::Wave32,
    );
    let (mut rng, mut translated) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..600 {
        let mut dump = sound.clone();
        for _ in 0..rng.u8(1..4) {
            dump.words[rng.usize(..sound.words.len())] ^= 1 << rng.u32(..32);
        }
        let (assessment, bare) = Assessment::of(&dump, Choices::default(), SlotOptions::default(), &[]);
        let ours = assessment.refusals.iter().find(|refusal| refusal.kind == RefusalKind::InvalidModule);
        assert_eq!(ours, None, "{:08x?}", dump.words);
        translated += usize::from(bare.is_some());
    }
    assert!(translated > 100, "{translated}");
}
