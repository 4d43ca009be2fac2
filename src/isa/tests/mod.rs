mod differential;

use super::decode::DecodeError;
use super::print::RegisterSpan;
use super::*;
use crate::refusal::CodeOffset;

fn texts(words: &[u32], target: Target) -> Vec<String> {
    decode_all(words, WaveSize::Wave64, target).map(|instruction| instruction.to_string()).collect()
}

fn one(text: &str, wave: WaveSize) -> Instruction {
    decode(&assemble(text, wave), CodeOffset(0), wave, Target::Gfx1030).unwrap()
}

fn names(set: RegisterSet) -> String {
    set.iter().map(|register| register.to_string()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_descriptor_may_run_on_into_vcc() {
    assert_eq!(texts(&[0xf420_0034, 0xfa00_0000], Target::Gfx1030), ["s_buffer_load_dword s0, s[104:107], null"]);
}

#[test]
fn the_same_word_differs_by_target() {
    let words = assemble_for("v_mad_f32 v0, v1, v2, v3; s_endpgm", WaveSize::Wave64, Target::Gfx1013);
    assert_eq!(texts(&words, Target::Gfx1013), ["v_mad_f32 v0, v1, v2, v3", "s_endpgm"]);
    assert_eq!(texts(&words, Target::Gfx1030), [".long 0xd5410000, 0x040e0501", "s_endpgm"]);
}

#[test]
fn a_missing_literal_is_an_error() {
    let error = decode(&[0xbe80_03ff], CodeOffset(0), WaveSize::Wave32, Target::Gfx1030).unwrap_err();
    assert_eq!(error, DecodeError { problem: DecodeProblem::Truncated, length: 4 });
}

#[test]
fn any_words_decode_and_print_to_their_end() {
    let mut rng = fastrand::Rng::with_seed(4);
    let words: Vec<u32> = (0..200_000).map(|_| rng.u32(..)).collect();
    for (wave, target) in [(WaveSize::Wave32, Target::Gfx1030), (WaveSize::Wave64, Target::Gfx1013)] {
        let mut end = 0;
        for instruction in decode_all(&words, wave, target) {
            assert_eq!(instruction.offset.0, end);
            end = instruction.end().0;
            let named = instruction.reads() | instruction.writes();
            let printed = instruction.printed();
            let overlaps = |piece: &RegisterSpan| !(piece.registers & named).is_empty();
            let is_export = instruction.encoding == Encoding::Exp;
            assert!(is_export || printed.pieces.iter().all(overlaps), "{}", printed.text);
        }
        assert_eq!(end as usize, 4 * words.len());
    }
}

#[test]
fn implicit_registers_are_read_and_written() {
    use WaveSize::*;
    for (text, wave, reads, writes) in [
        ("v_add_co_ci_u32 v0, vcc, v1, v2, vcc", Wave64, "vcc_lo vcc_hi exec_lo exec_hi v1 v2", "vcc_lo vcc_hi v0"),
        ("v_cmp_gt_f32 s3, v0, v1", Wave32, "exec_lo v0 v1", "s3"),
        ("v_cmpx_gt_f32 v0, v1", Wave32, "exec_lo v0 v1", "exec_lo"),
        ("v_fmac_f32 v0, s1, v2", Wave32, "s1 exec_lo v0 v2", "v0"),
        ("s_and_saveexec_b32 s0, vcc_lo", Wave32, "vcc_lo exec_lo", "s0 scc exec_lo"),
        ("s_cmov_b32 s0, s1", Wave32, "s0 s1 scc", "s0"),
        ("v_readlane_b32 s2, v3, 5", Wave64, "v3", "s2"),
        ("buffer_atomic_cmpswap v[0:1], off, s[4:7], 0 glc", Wave32, "s4 s5 s6 s7 exec_lo v0 v1", "v0"),
        ("exp mrt0 v1, v1, off, off compr", Wave32, "exec_lo v1", ""),
    ] {
        let instruction = one(text, wave);
        assert_eq!((&*names(instruction.reads()), &*names(instruction.writes())), (reads, writes), "{text}");
    }
}

#[test]
fn constants_expand_by_the_operand_type() {
    for (text, bits) in [
        ("v_add_f32 v0, 1.0, v0", 0x3f80_0000),
        ("v_add_f16 v0, 1.0, v0", 0x3c00),
        ("v_add_f64 v[0:1], 1.0, v[0:1]", 0x3ff0 << 48),
        ("v_add_f64 v[0:1], 0x40080000, v[0:1]", 0x4008 << 48),
        ("s_mov_b64 s[0:1], -1", u64::MAX),
        ("s_mov_b32 s0, -1", 0xffff_ffff),
        ("s_movk_i32 s0, 0x8000", 0xffff_8000),
    ] {
        assert_eq!(one(text, WaveSize::Wave32).sources[0].constant(), Some(bits), "{text}");
    }
}
