//! Buffers, LDS, scratch and images, and the trace of their accesses.

use super::{DATA, Run, dispatch};
use crate::interpret::{AccessKind, Space};
use crate::isa::WaveSize::Wave32;
use crate::pm4::layout::Surface;
use crate::pm4::{CompareFunction, Filter, Format, ImageKind, MipFilter, Numeric, Packing, Wrap};
use crate::refusal::RefusalKind;
use crate::scene::{descriptors, pointer, shape};

fn run(text: &str, threads: u16, user_data: &[u32], words: &[u32]) -> Run {
    let run = Run::of(&dispatch(text, Wave32, threads, user_data), words);
    assert_eq!(run.outcome, Ok(()));
    run
}

#[test]
fn each_word_of_a_buffer_load_is_checked_against_the_bounds() {
    let text = "v_lshlrev_b32 v1, 3, v0; buffer_load_dwordx2 v[2:3], v1, s[0:3], 0 offen";
    let run = run(text, 3, &descriptors::raw(DATA, 12), &[1, 2, 3, 4, 5, 6]);
    assert_eq!((&run.lanes(2)[..3], &run.lanes(3)[..3]), (&[1, 3, 0][..], &[2, 0, 0][..]));
    let accesses = run.steps[1].accesses.iter();
    let trace: Vec<_> = accesses.map(|it| (it.lane.unwrap(), it.address - DATA.get(), it.bytes, it.in_range)).collect();
    assert_eq!(trace, [(0, 0, 8, true), (1, 8, 4, true), (1, 12, 4, false), (2, 16, 8, false)]);
}

#[test]
fn formats_convert_on_the_way_in_and_out() {
    let text =
        "buffer_load_format_xyzw v[1:4], v0, s[0:3], 0 idxen; buffer_store_format_xyzw v[2:5], v0, s[0:3], 0 idxen
        buffer_load_dword v6, off, s[0:3], 0; buffer_load_format_d16_xy v7, v0, s[0:3], 0 idxen";
    let run = run(text, 1, &descriptors::typed(DATA, Format::RGBA8, 4, 1), &[0x33ff_0080]);
    assert_eq!([3, 4].map(|register| f32::from_bits(run.lanes(register)[0])), [1.0, 0.2]);
    assert_eq!([6, 7].map(|register| run.lanes(register)[0]), [0x0033_ff00, 0x3c00_0000]);
}

#[test]
fn atomics_go_lane_by_lane_and_a_barrier_waits_for_every_wave() {
    let text = "v_mov_b32 v1, 0; ds_add_rtn_u32 v2, v1, v0; s_barrier; ds_read_b32 v3, v1";
    let run = run(text, 64, &[], &[]);
    assert_eq!(run.lanes(2), Vec::from_iter((0..64).map(|lane: u32| lane * lane.saturating_sub(1) / 2)));
    assert_eq!(run.lanes(3), [2016; 64]);
    let first = &run.steps[1].accesses[5];
    assert_eq!((first.kind, first.space, first.value[0]), (AccessKind::Atomic, Space::Lds, 15));
}

#[test]
fn compare_and_swap_takes_its_operands_in_each_memorys_order() {
    let text = "v_mov_b32 v1, 7; v_mov_b32 v2, 0; ds_cmpst_b32 v0, v2, v1; ds_read_b32 v3, v0
        global_atomic_cmpswap v0, v[1:2], s[0:1]; global_load_dword v4, v0, s[0:1]";
    let run = run(text, 1, &pointer(DATA), &[0]);
    assert_eq!([3, 4].map(|register| run.lanes(register)[0]), [7, 7]);
}

#[test]
fn each_lane_has_its_own_scratch() {
    let text = "scratch_store_dword off, v0, s0 offset:8; scratch_load_sbyte v1, off, s0 offset:8";
    assert_eq!(run(text, 32, &[0], &[]).lanes(1), Vec::from_iter(0..32));
}

#[test]
fn memory_that_was_not_captured_stops_the_run_at_its_instruction() {
    let run = Run::of(&dispatch("s_nop 0; s_load_dwordx2 s[4:5], s[0:1], 0", Wave32, 1, &pointer(DATA)), &[1]);
    let refusal = run.outcome.unwrap_err();
    assert_eq!((refusal.kind, refusal.offset.unwrap().0, run.steps.len()), (RefusalKind::MissingMemory, 4, 1));
    assert_eq!(refusal.message, "the memory at 0x10004 was not captured");
}

/// Runs an instruction on the numbers from v1 on, with a 2 by 2 image of 1, 2, 3, 4 whose second level is 9.
fn sampled(instruction: &str, wrap: Wrap, numbers: &[f32]) -> [f32; 4] {
    let surface = Surface { base: DATA, levels: 2, ..shape(Format::new(Packing::P32, Numeric::Float), 2, 2) };
    // The smallest level comes first, and each row has 64 words.
    let mut words = [0; 192];
    for (at, value) in [(0, 9f32), (64, 1.0), (65, 2.0), (128, 3.0), (129, 4.0)] {
        words[at] = value.to_bits();
    }
    let mut sampler = descriptors::sampler(wrap, Filter::Linear, MipFilter::Linear);
    sampler[0] |= (CompareFunction::Less as u32) << 12;
    let user_data = [&descriptors::image(&surface, ImageKind::D2)[..], &sampler].concat();
    let moves: String =
        (1..).zip(numbers).map(|(n, number)| format!("v_mov_b32 v{n}, {}; ", number.to_bits())).collect();
    let run = run(&format!("{moves}{instruction}, s[0:7], s[8:11] dmask:1 dim:2D"), 1, &user_data, &words);
    [10, 11, 12, 13].map(|register| f32::from_bits(run.lanes(register)[0]))
}

#[test]
fn samples_filter_wrap_and_choose_levels() {
    let first = |instruction, wrap, numbers: &[f32]| sampled(instruction, wrap, numbers)[0];
    let at_level_zero = |wrap, at: [f32; 2]| first("image_sample_lz v10, v[1:2]", wrap, &at);
    assert_eq!(at_level_zero(Wrap::Repeat, [0.375, 0.5]), 2.25);
    let outside = [Wrap::Repeat, Wrap::Mirror, Wrap::ClampToEdge, Wrap::ClampToBorder];
    assert_eq!(outside.map(|wrap| at_level_zero(wrap, [1.75, 0.25])), [2.0, 1.0, 2.0, 0.0]);
    assert_eq!(first("image_sample_l v10, v[1:3]", Wrap::Repeat, &[0.25, 0.25, 0.5]), 5.0);
    assert_eq!(first("image_sample_d v10, v[1:6]", Wrap::Repeat, &[0.1, 0.0, 0.0, 1.0, 0.25, 0.25]), 9.0);
    assert_eq!(first("image_sample_lz_o v10, v[1:3]", Wrap::Repeat, &[f32::from_bits(0x3f00), 0.25, 0.75]), 1.0);
    assert_eq!(first("image_sample_c_lz v10, v[1:3]", Wrap::Repeat, &[1.5, 0.5, 0.5]), 0.75);
    assert_eq!(sampled("image_gather4_lz v[10:13], v[1:2]", Wrap::Repeat, &[0.5, 0.5]), [3.0, 4.0, 2.0, 1.0]);
}
