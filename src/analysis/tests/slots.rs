use super::*;
use SlotKind::{Computed, Traced};

/// Makes s[0:3] unknown, and reads through it at 0x0004.
const FIRST: &str = "s_add_u32 s0, s0, 64; s_buffer_load_dword s40, s[0:3], 0x0";
const SECOND: &str = "s_buffer_load_dword s44, s[0:3], 0x4; s_endpgm";

fn last_sharing(text: &str) -> String {
    analyse(text).slots.accesses.last().unwrap().sharing.to_string()
}

fn kinds(text: &str) -> Vec<SlotKind> {
    analyse(text).slots.all.iter().map(|slot| slot.kind).collect()
}

/// The chain of the last access's registers, a link a line.
fn chain(text: &str) -> Vec<String> {
    let program = analyse(text);
    let access = program.slots.accesses.last().unwrap();
    let line = |link: Definition| {
        let at = link.offset.map(|offset| format!(" at {offset}")).unwrap_or_default();
        let marks = [(link.disagrees, " disagrees"), (link.ends_knowledge, " ends")];
        let marks: String = marks.iter().filter(|mark| mark.0).map(|mark| mark.1).collect();
        format!("{}{} {}{at}{marks}", "  ".repeat(link.depth), link.registers, link.origin.name())
    };
    definitions(&program, &Trace::of(&program), access.offset, access.registers()).into_iter().map(line).collect()
}

#[test]
fn each_access_says_why_it_shared_or_what_stopped_it() {
    let shared = "shares with 0x0004: same registers, not written since";
    for (between, why) in [
        ("s_nop 0", shared),
        ("s_mov_b32 s1, s1", shared),
        ("s_add_u32 s4, s4, 1", shared),
        ("v_cmp_gt_f32 vcc_lo, s1, v0", shared),
        ("s_add_u32 s2, s2, 0", "not shared with 0x0004: 0x000c writes s2"),
        ("v_cmp_gt_f32 s3, v0, v1", "not shared with 0x0004: 0x000c writes s3"),
        ("v_add_co_u32 v0, s1, v0, v1", "not shared with 0x0004: 0x000c writes s1"),
        ("s_movreld_b32 s60, s61", "not shared with 0x0004: 0x000c writes s3"),
        ("s_cbranch_scc0 0", "not shared with 0x0004: that is in another block"),
    ] {
        assert_eq!(last_sharing(&format!("{FIRST}; {between}; {SECOND}")), why, "{between}");
    }
    let with_offset = |offset| last_sharing(&format!("{FIRST}; buffer_load_dword v1, off, s[0:3], {offset}; s_endpgm"));
    assert_eq!(with_offset("8"), shared);
    assert_eq!(with_offset("s9"), "not shared with 0x0004: the offset register differs");
    assert_eq!(with_offset("m0"), "not shared: it reads m0, vcc, exec or ttmp");
}

#[test]
fn an_access_that_overwrites_its_own_descriptor_shares_only_backwards() {
    let program = analyse(&format!("{FIRST}; s_buffer_load_dwordx4 s[0:3], s[0:3], 0x0; {SECOND}"));
    assert_eq!([4, 12, 20].map(|at| program.slot_of(CodeOffset(at)).unwrap().0), [0, 0, 1]);
}

#[test]
fn a_compare_writes_as_many_registers_as_the_wave_needs() {
    for (wave, text, written) in [
        (WaveSize::Wave32, "v_cmp_gt_f32 s2, v0, v1; s_endpgm", "s2"),
        (WaveSize::Wave64, "v_cmp_gt_f32 s[2:3], v0, v1; s_endpgm", "s[2:3]"),
    ] {
        let program = Program::analyse(&assemble(text, wave), ProgramSetup { wave, ..SETUP }, SlotOptions::default());
        assert_eq!(may_write(&program.instructions[0]).to_string(), written);
    }
}

#[test]
fn reach_is_the_furthest_byte_or_unknown() {
    for (access, reach) in [
        ("s_buffer_load_dwordx8 s[40:47], s[0:3], 0x10", Some(48)),
        ("buffer_load_ubyte v0, off, s[0:3], 8 offset:100", Some(109)),
        ("buffer_atomic_cmpswap v[0:1], off, s[0:3], 0 offset:8", Some(12)),
        ("buffer_store_dword v0, v1, s[0:3], 0 idxen", None),
    ] {
        assert_eq!(analyse(&format!("{FIRST}; {access}; s_endpgm")).slots.all[0].reach, reach, "{access}");
    }
}

#[test]
fn traced_words_share_across_registers_and_blocks() {
    let program = analyse(
        "s_mov_b32 s3, 0x8000; s_load_dwordx4 s[20:23], s[2:3], 0x10; s_buffer_load_dword s40, s[20:23], 0; \
         s_cbranch_scc0 0; s_load_dwordx8 s[24:31], s[2:3], 0x0; s_buffer_load_dword s40, s[28:31], 0; s_endpgm",
    );
    let slots: Vec<_> =
        program.slots.all.iter().map(|slot| (slot.kind, &*slot.description, slot.accesses.len())).collect();
    assert_eq!(slots, [(Traced, "(user[2], 0x8000)", 2), (Traced, "[(user[2], 0x8000) + 0x10]", 2)]);
}

#[test]
fn vertex_user_data_starts_at_s8() {
    let words = assemble("s_load_dword s20, s[0:1], 0; s_load_dword s20, s[8:9], 0; s_endpgm", SETUP.wave);
    let program =
        Program::analyse(&words, ProgramSetup::new(Stage::Vertex, SETUP.wave, 2, SETUP.target), SlotOptions::default());
    let slots: Vec<_> = program.slots.all.iter().map(|slot| (slot.kind, &*slot.description)).collect();
    assert_eq!(slots, [(Computed, "s[0:1]"), (Traced, "user[0:1]")]);
}

#[test]
fn a_descriptor_index_read_through_readfirstlane_is_computed() {
    let text = "buffer_load_dword v1, off, s[4:7], 0; v_readfirstlane_b32 s16, v1; s_lshl_b32 s16, s16, 4; \
                s_load_dwordx4 s[20:23], s[0:1], s16; s_buffer_load_dword s40, s[20:23], 0; s_endpgm";
    assert_eq!(kinds(text), [Traced, Computed, Computed]);
    assert_eq!(
        chain(text),
        [
            "s[20:23] table load at 0x0010",
            "  s[0:1] user data",
            "  s16 arithmetic at 0x000c",
            "    s16 lane read at 0x0008 ends"
        ]
    );
}

#[test]
fn only_an_arm_that_reaches_the_access_counts() {
    assert_eq!(kinds(&format!("s_cbranch_scc1 n; s_mov_b32 s0, 0; s_endpgm; n:; {SECOND}")), [Traced]);
    let text = format!("s_cbranch_scc1 n; s_mov_b32 s0, 0; n:; {SECOND}");
    assert_eq!(kinds(&text), [Computed]);
    assert_eq!(chain(&text), ["s[0:3] user data disagrees", "s0 constant at 0x0004 disagrees"]);
}

#[test]
fn a_spill_is_followed_until_it_is_overwritten() {
    let text = |between| format!("v_writelane_b32 v3, s1, 2; {between}; v_readlane_b32 s1, v3, 2; {SECOND}");
    for (between, kind) in [
        ("v_writelane_b32 v3, s30, 3", Traced),
        ("v_readlane_b32 s3, v3, 2", Traced),
        ("v_writelane_b32 v3, s30, 2", Computed),
        ("v_writelane_b32 v3, s1, s30", Computed),
        ("v_mov_b32 v3, 0", Computed),
        ("global_load_dwordx4 v[0:3], v[4:5], off", Computed),
        ("v_movreld_b32 v0, 0", Computed),
        ("s_cbranch_scc0 1; v_swap_b32 v0, v3", Computed),
    ] {
        assert_eq!(kinds(&text(between)), [kind], "{between}");
    }
    assert_eq!(
        chain(&text("v_mov_b32 v3, 0")),
        ["s0, s[2:3] user data", "s1 lane read at 0x000c", "  v3 vector write at 0x0008 ends"]
    );
}

#[test]
fn a_readlane_writes_a_scalar_register_and_no_vector_one() {
    let text =
        "v_writelane_b32 v3, s1, 0; v_readlane_b32 s3, v7, 0; v_readlane_b32 s1, v3, 0; s_load_dword s9, s[0:1], 0";
    assert_eq!(kinds(&format!("{text}; {SECOND}")), [Traced, Computed]);
}

#[test]
fn too_many_slots_are_refused_with_the_counts() {
    let words = assemble(&format!("{}s_endpgm", format!("{FIRST}; ").repeat(65)), SETUP.wave);
    assert_eq!(
        messages(&Program::analyse(&words, SETUP, SlotOptions::default())),
        ["buffer_slots: the program needs 65 buffer slots (65 computed), and the limit is 64. \
          Raise the slot limit to 65. 64 slots are not shared because a register is written between the \
         accesses, first at 0x000c."]
    );
    assert_eq!(Program::analyse(&words, SETUP, SlotOptions { slot_limit: 65, sharing: true }).refusals, []);
}

#[test]
fn sharing_can_be_switched_off() {
    let words =
        assemble(&format!("{FIRST}; {}{SECOND}", "s_buffer_load_dword s40, s[0:3], 0x8; ".repeat(68)), SETUP.wave);
    let shared = Program::analyse(&words, SETUP, SlotOptions::default());
    assert_eq!((shared.slots.total(), shared.slots.total_without_sharing()), (1, 70));
    assert_eq!(
        messages(&Program::analyse(&words, SETUP, SlotOptions { sharing: false, ..SlotOptions::default() })),
        ["buffer_slots: the program needs 70 buffer slots (70 computed), and the limit is 64. \
          Turn sharing on, which leaves 1, or raise the slot limit to 70."]
    );
}
