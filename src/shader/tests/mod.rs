mod large;

use std::path::Path;

use super::*;
use crate::analysis::SlotOptions;
use crate::isa::{Target, WaveSize, assemble};
use crate::refusal::{RefusalKind, Stage};

fn dump(name: &str, text: &str, wave: WaveSize) -> Dump {
    Dump::new(Path::new(name), assemble(text, wave))
}

fn assess(name: &str, text: &str, wave: WaveSize) -> Assessment {
    Assessment::of(&dump(name, text, wave), Choices::default(), SlotOptions::default(), &[]).0
}

#[test]
fn the_stage_comes_from_the_name_and_else_from_the_exports() {
    for (name, text, stage, reason) in [
        ("0007_new_shader_ps_1a2b3c.bin", "s_endpgm", Stage::Pixel, "from the name"),
        ("exec_cs_800123400.bin", "s_endpgm", Stage::Compute, "from the name"),
        ("Water.VS.gcn", "s_endpgm", Stage::Vertex, "from the name"),
        ("maps.bin", "exp pos0 v0, v0, v0, v0 done; s_endpgm", Stage::Vertex, "from its exports"),
        ("physics.bin", "exp mrt0 v0, v0, v0, v0 done; s_endpgm", Stage::Pixel, "from its exports"),
        ("maps.bin", "s_endpgm", Stage::Compute, "it exports nothing"),
    ] {
        let assessment = assess(name, text, WaveSize::Wave32);
        let assumed = assessment.assumptions.iter().find(|assumed| assumed.setting == "stage").unwrap();
        assert_eq!((assessment.program.setup.stage, assumed.reason), (stage, reason), "{name}");
    }
}

#[test]
fn the_wave_size_comes_from_the_masks_where_they_agree() {
    use WaveSize::*;
    for (text, wave, is_clear) in [
        ("s_and_saveexec_b64 s[0:1], vcc", Wave64, true),
        ("s_wqm_b64 exec, exec", Wave64, true),
        ("s_mov_b32 exec_lo, 1; s_mov_b32 exec_hi, 0", Wave64, true),
        ("s_mov_b64 exec, -1; s_and_saveexec_b32 s0, vcc_lo", Wave32, true),
        ("v_cmp_eq_u32 s3, v0, v1", Wave32, true),
        ("v_cmp_eq_u32 vcc_lo, v0, v1; s_cbranch_execz 0", Wave32, false),
        ("s_and_saveexec_b32 s0, s1; s_and_saveexec_b64 s[0:1], s[2:3]", Wave32, false),
    ] {
        let assessment = assess("a.bin", &format!("{text}; s_endpgm"), wave);
        let assumed = assessment.assumptions.iter().find(|assumed| assumed.setting == "wave").unwrap();
        assert_eq!((assessment.program.setup.wave, assumed.reason == "from its masks"), (wave, is_clear), "{text}");
    }
}

#[test]
fn a_ps4_name_is_refused_until_the_target_is_chosen() {
    let dump = dump("fs_0x00000000a1b2c3d4_0.bin", "s_endpgm", WaveSize::Wave64);
    let messages = |target| {
        let (assessment, _) =
            Assessment::of(&dump, Choices { target, ..Choices::default() }, SlotOptions::default(), &[]);
        assessment.refusals.into_iter().map(|refusal| refusal.message).collect::<Vec<_>>()
    };
    assert_eq!(messages(None), ["the name is that of a PS4 dump, whose GCN code can decode as valid but wrong RDNA2"]);
    assert!(messages(Some(Target::Gfx1013)).is_empty());
}

#[test]
fn a_program_that_only_lacks_descriptors_is_not_refused() {
    let verdict = |text: &str| assess("a_ps.bin", text, WaveSize::Wave64).verdict;
    let sample = "image_sample v[0:3], v[0:1], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_2D";
    assert_eq!(verdict(&format!("{sample}; exp mrt0 v0, v1, v2, v3 done vm; s_endpgm")), Verdict::NeedsDrawState);
    assert_eq!(verdict("v_mov_b32 v0, 1.0; exp mrt0 v0, v0, v0, v0 done vm; s_endpgm"), Verdict::Translates);
}

#[test]
fn a_refusal_is_shown_like_a_compilers_error() {
    let Assessment { program, refusals, .. } =
        assess("a.bin", "s_mov_b32 s0, 0x1234; s_trap 2; s_endpgm", WaveSize::Wave32);
    assert_eq!(
        listing::diagnostic(&program, "a.bin", &refusals[0]),
        "\
error[unsupported_instruction]: s_trap at 0x0008 (bf920002) is not supported: traps and halts are not modelled
  --> a.bin:0x0008
   | 0x0000  be8003ff 00001234            s_mov_b32 s0, 0x1234
   | 0x0008  bf920002                     s_trap 2
   |                                      ^^^^^^
   | 0x000c  bf810000                     s_endpgm
   = next step: Turn it into a no-op in the Shader panel to see the rest run.
"
    );
    let report = listing::markdown("````\n# name", Some(&program), &[&refusals[0]]);
    assert!(report.contains("\n`````text\n````\n# name") && report.ends_with("\n`````\n"), "{report}");
}

#[test]
fn a_census_ranks_what_to_implement_next() {
    let texts = ["v_sin_f32 v0, v0", "v_sin_f32 v0, v0; v_cos_f32 v0, v0", "v_sin_f32 v0, v0; s_trap 2", "s_nop 0"];
    let all = texts.map(|text| assess("a.bin", &format!("{text}; s_endpgm"), WaveSize::Wave32));
    let members = all.each_ref().map(|it| Member {
        program: &it.program,
        refusals: it.refusals.iter().collect(),
        uses: Vec::new(),
    });
    let ranking = |supported: Option<&OpcodeList>| {
        let census = Census::take(&members, supported);
        let rows = census.blockers.iter().map(|it| (it.cause, it.programs, it.only_blocker_of, it.clear_after));
        (census.clear, rows.collect::<Vec<_>>())
    };
    assert_eq!(ranking(None), (3, vec![("s_trap", 1, 1, 4)]));
    let list = OpcodeList::parse("S_ENDPGM, \"s_nop\"\r\n# v_sin_f32\r\nv_cos_f32_e32 v_cmps_lt_f32");
    assert_eq!(list.unknown, ["v_cmps_lt_f32"]);
    assert_eq!(ranking(Some(&list)), (1, vec![("v_sin_f32", 3, 2, 3), ("s_trap", 1, 0, 4)]));
}

#[test]
fn programs_are_found_by_address_hash_or_name() {
    let found = |query| matches(query, "Sky dome", ProgramHash(0xabcd_ef01_2345_6789), Some(Address::new(0x8000_1000)));
    assert!(["sky", "0xABCDEF", "0x80001000", "80001000", "2147487744"].into_iter().all(found));
    assert!(!["sea", "0x6789", "0x8000"].into_iter().any(found));
}
