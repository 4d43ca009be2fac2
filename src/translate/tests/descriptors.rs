//! Ways of getting a descriptor that recompilers get wrong.

use super::{lift, run};
use crate::pm4::{Filter, Format, MipFilter, Numeric, Packing, Wrap};
use crate::refusal::RefusalKind;
use crate::scene::descriptors::{raw, records, sampled, sampler, typed};
use crate::scene::{Scene, pointer, shape};

/// A table of four descriptors, of which the nth holds the word 100 + n, and then `more`. Gives its pointer.
fn table(scene: &mut Scene, more: &[u32]) -> [u32; 2] {
    let descriptors: Vec<_> = (100..104).flat_map(|word: u32| raw(scene.upload(&[word]), 4)).collect();
    pointer(scene.upload(&[&descriptors, more].concat()))
}

fn with_table(text: &str, more: &[u32]) -> Vec<u32> {
    let mut scene = Scene::new();
    let table = table(&mut scene, more);
    run(scene, text, 4, &table)
}

const READ: &str = "buffer_load_dword v1, off, s[20:23], 0";

#[test]
fn an_index_read_from_memory_through_readfirstlane_picks_the_descriptor() {
    let text = "v_mov_b32 v2, 64; global_load_dword v2, v2, s[4:5]; v_readfirstlane_b32 s10, v2
                s_lshl_b32 s10, s10, 4; s_load_dwordx4 s[20:23], s[4:5], s10";
    assert_eq!(with_table(&format!("{text}; {READ}"), &[2]), [102; 4]);
}

#[test]
fn a_descriptor_set_in_an_arm_that_never_reaches_the_access_plays_no_part() {
    let text = "s_load_dwordx4 s[20:23], s[4:5], 16; s_cmp_eq_u32 s6, 0; s_cbranch_scc1 read
                s_load_dwordx4 s[20:23], s[4:5], 32; s_endpgm; read:";
    assert_eq!(with_table(&format!("{text}\n{READ}"), &[]), [101; 4]);
}

#[test]
fn a_uniform_branch_chooses_between_descriptors() {
    let text = "s_load_dword s10, s[4:5], 64; s_load_dwordx4 s[20:23], s[4:5], 16; s_cmp_eq_u32 s10, 0
                s_cbranch_scc1 read; s_load_dwordx4 s[20:23], s[4:5], 48; read:";
    assert_eq!([0, 1].map(|choice| with_table(&format!("{text}\n{READ}"), &[choice])[0]), [101, 103]);
}

#[test]
fn a_spilled_descriptor_comes_back_unless_its_register_was_overwritten() {
    let spill: String = (0..4).map(|word| format!("v_writelane_b32 v9, s{}, {word}\n", 20 + word)).collect();
    let fill: String = (0..4).map(|word| format!("v_readlane_b32 s{}, v9, {word}\n", 20 + word)).collect();
    let program = |between: &str| {
        format!(
            "s_load_dwordx4 s[20:23], s[4:5], 16\n{spill}s_load_dwordx4 s[20:23], s[4:5], 0\n{between}\n{fill}{READ}"
        )
    };
    assert_eq!(with_table(&program(""), &[]), [101; 4]);
    let overwrite = "v_lshlrev_b32 v2, 2, v0; global_load_dword v9, v2, s[4:5] offset:48";
    assert_eq!(with_table(&program(overwrite), &[]), [103; 4]);
}

#[test]
fn a_descriptor_that_changes_by_loop_trip_is_not_bound_as_its_first_value() {
    let text = "v_mov_b32 v1, 0; s_mov_b32 s10, 0
                again: s_load_dwordx4 s[20:23], s[4:5], s10; buffer_load_dword v2, off, s[20:23], 0
                v_add_nc_u32 v1, v1, v2; s_add_u32 s10, s10, 16; s_cmp_lt_u32 s10, 64; s_cbranch_scc1 again";
    assert_eq!(with_table(text, &[]), [406; 4]);
}

#[test]
fn words_are_read_and_written_at_any_byte() {
    let mut scene = Scene::new();
    let buffer = raw(scene.upload(&Vec::from_iter(0..32u8)), 32);
    let text = "v_mul_u32_u24 v2, 5, v0; buffer_load_dword v1, v2, s[4:7], 0 offen; v_not_b32 v1, v1
                buffer_store_dword v1, v2, s[4:7], 0 offen; buffer_load_dword v1, v2, s[4:7], 0 offen offset:1";
    let expected = [0, 5, 10, 15].map(|at: u8| u32::from_le_bytes([!(at + 1), !(at + 2), !(at + 3), at + 4]));
    assert_eq!(run(scene, text, 4, &buffer), expected);
}

#[test]
fn an_image_descriptor_that_changes_by_loop_trip_is_chosen_on_the_device_up_to_a_limit() {
    let text = "s_mov_b32 s10, 0
                again: s_load_dwordx8 s[20:27], s[4:5], s10; image_load v1, v[0:1], s[20:27] dmask:1 dim:2D
                buffer_store_dword v1, off, s[0:3], s10; s_add_u32 s10, s10, 32; s_cmp_lt_u32 s10, 64; s_cbranch_scc1 again";
    assert!(lift(text, 4).is_ok_and(|lifted| lifted.chooses_images()));
    let many = text.replace(
        "image_load v1, v[0:1], s[20:27] dmask:1 dim:2D",
        &"image_load v1, v[0:1], s[20:27] dmask:1 dim:2D\n".repeat(33),
    );
    let refusals = lift(&many, 4).err().unwrap();
    assert_eq!((refusals.len(), refusals[0].kind), (1, RefusalKind::VaryingImageDescriptor));
    assert!(refusals[0].message.ends_with("and only 32 instructions of a program may choose theirs"), "{refusals:?}");
}

#[test]
fn a_load_through_a_null_pointer_in_a_branch_not_taken_refuses_nothing() {
    let text = "v_mov_b32 v1, 7; s_cmp_eq_u64 s[4:5], 0; s_cbranch_scc1 skip
                s_load_dword s10, s[4:5], 64; v_mov_b32 v1, s10; skip:";
    assert_eq!(run(Scene::new(), text, 4, &[0, 0]), [7; 4]);
}

#[test]
fn add_tid_adds_the_lanes_number_to_the_index() {
    let mut scene = Scene::new();
    let mut buffer = records(scene.upload(&[10, 11, 12]), 4, 3);
    buffer[3] |= 1 << 23;
    assert_eq!(run(scene, "buffer_load_dword v1, off, s[4:7], 0", 4, &buffer), [10, 11, 12, 0]);
}

#[test]
fn each_word_of_a_load_has_to_start_within_the_stride() {
    let mut scene = Scene::new();
    let mut buffer = records(scene.upload(&[1, 2, 4, 8]), 8, 2);
    buffer[3] &= !(3 << 28);
    let text = "buffer_load_dwordx2 v[1:2], off, s[4:7], 0 offset:4; v_add_nc_u32 v1, v1, v2";
    assert_eq!(run(scene, text, 1, &buffer), [2]);
}

#[test]
fn a_d16_store_extends_a_signed_integer() {
    let mut scene = Scene::new();
    let buffer = typed(scene.allocate(4), Format::new(Packing::P32, Numeric::Sint), 4, 1);
    let text =
        "v_mov_b32 v1, 0xfffe; buffer_store_format_d16_x v1, off, s[4:7], 0; buffer_load_dword v1, off, s[4:7], 0";
    assert_eq!(run(scene, text, 1, &buffer), [-2i32 as u32]);
}

#[test]
fn force_degamma_reads_unorm_texels_as_srgb() {
    let mut scene = Scene::new();
    let texture = scene.texture(shape(Format::RGBA8, 1, 1), &[[0x80; 4]]);
    let mut sampler = sampler(Wrap::Repeat, Filter::Nearest, MipFilter::BaseLevel);
    sampler[0] |= 1 << 20;
    let constants: String =
        (20..).zip(sampled(&texture, sampler)).map(|(n, word)| format!("s_mov_b32 s{n}, {word:#x}; ")).collect();
    let text = format!("{constants}image_sample_lz v1, v[0:1], s[20:27], s[28:31] dmask:1 dim:SQ_RSRC_IMG_2D");
    assert!((0.21..0.22).contains(&f32::from_bits(run(scene, &text, 1, &[])[0])));
}
