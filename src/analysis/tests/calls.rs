use super::*;

/// Each jump's offset, its targets, and whether it is checked when it runs.
fn jumps(program: &Program) -> Vec<(u32, Vec<u32>, bool)> {
    let targets = |jump: &layout::Jump| jump.targets.iter().map(|target| target.0).collect();
    program.layout.jumps.iter().map(|(offset, jump)| (offset.0, targets(jump), jump.is_checked)).collect()
}

#[test]
fn a_routine_counts_as_if_it_stood_at_each_call() {
    let program = analyse(
        "s_mov_b64 s[20:21], s[0:1]; s_call_b64 s[30:31], load; s_mov_b64 s[20:21], s[2:3]; s_call_b64 s[30:31], load; \
         s_load_dword s41, s[0:1], 0x20; s_endpgm; load:; s_load_dword s40, s[20:21], 0x0; s_setpc_b64 s[30:31]",
    );
    assert_eq!(program.refusals, []);
    let slots: Vec<_> = program.slots.all.iter().map(|slot| (slot.description.as_str(), slot.accesses.len())).collect();
    assert_eq!(slots, [("user[0:1]", 2), ("user[2:3]", 1)]);
    assert_eq!(
        jumps(&program),
        [(4, vec![28], false), (12, vec![40], false), (36, vec![8], false), (48, vec![16], false)]
    );
    assert_eq!(program.layout.heading(CodeOffset(40)).unwrap(), "routine at 0x1c in the dump, called from 0x000c");
}

#[test]
fn a_table_gives_the_entries_that_a_clamp_a_branch_or_its_own_end_leaves() {
    let with = |bound: &str| {
        let program = analyse(&format!(
            "{bound}; s_lshl_b32 s2, s2, 2; s_getpc_b64 s[4:5]; here:; s_load_dword s6, s[4:5], s2 offset:36; \
             s_add_u32 s4, s4, s6; s_addc_u32 s5, s5, 0; s_setpc_b64 s[4:5]; \
             a:; s_nop 0; b:; s_nop 0; c:; s_nop 0; out:; s_endpgm; .long a - here, b - here, c - here, 0x7654320"
        ));
        assert_eq!(program.refusals, []);
        jumps(&program)
    };
    assert_eq!(with("s_nop 0; s_min_u32 s2, s2, 1"), [(32, vec![36, 40], true)]);
    assert_eq!(with("s_cmp_lt_u32 s2, 2; s_cbranch_scc0 out"), [(32, vec![36, 40], true)]);
    assert_eq!(with("s_nop 0; s_nop 0"), [(32, vec![36, 40, 44], true)]);
}

#[test]
fn the_hash_covers_what_relative_branches_reach_and_no_more() {
    let text = "s_getpc_b64 s[0:1]; s_add_u32 s0, s0, 12; s_addc_u32 s1, s1, 0; s_setpc_b64 s[0:1]";
    let [one, other] = ["s_nop 1", "s_nop 2"].map(|rest| analyse(&format!("{text}; {rest}; s_endpgm")));
    assert_eq!([one.hash, other.hash], [ProgramHash::of(&assemble(text, SETUP.wave)); 2]);
    assert_ne!(one.content, other.content);
}

#[test]
fn a_dump_lists_what_follows_a_jump_that_it_cannot_resolve() {
    let program = analyse("s_setpc_b64 s[6:7]; s_trap 1; s_endpgm; v_sqrt_f32 v0, v0; s_endpgm; s_code_end; s_nop 0");
    let mnemonics: Vec<_> = program.reachable().map(|instruction| instruction.opcode.mnemonic()).collect();
    assert_eq!(mnemonics, ["s_setpc_b64", "s_trap", "s_endpgm", "v_sqrt_f32", "s_endpgm"]);
    assert_eq!(program.refusals.len(), 2);
    assert_eq!(
        messages(&program)[0],
        "unsupported_instruction: s_setpc_b64 at 0x0000 (be802006) goes to an address that the dump does not hold. \
         Open a capture of a draw or dispatch that runs this program: its user data and memory give the target."
    );
}

#[test]
fn recursion_is_refused() {
    let program = analyse(
        "s_call_b64 s[30:31], f; s_endpgm; f:; s_cbranch_scc0 done; s_call_b64 s[32:33], g; done:; \
         s_setpc_b64 s[30:31]; g:; s_call_b64 s[34:35], f; s_setpc_b64 s[32:33]",
    );
    let refusals: Vec<_> = program.refusals.iter().map(|refusal| refusal.message.as_str()).collect();
    assert!(matches!(refusals[..], [only] if only.contains("a routine that is already running")), "{refusals:?}");
}

#[test]
fn calls_that_double_at_each_level_pass_the_limit() {
    let level = |n: u32| {
        let (link, call) =
            (format!("s[{}:{}]", 2 * n, 2 * n + 1), format!("s_call_b64 s[{}:{}]", 2 * n + 2, 2 * n + 3));
        format!("f{n}:; {call}, f{0}; {call}, f{0}; s_setpc_b64 {link}; ", n + 1)
    };
    let levels: String = (0..30).map(level).collect();
    let program = analyse(&format!("s_call_b64 s[0:1], f0; s_endpgm; {levels}f30:; s_setpc_b64 s[60:61]"));
    assert_eq!(program.refusals.iter().map(|refusal| refusal.kind).collect::<Vec<_>>(), [RefusalKind::InputLimit]);
}

#[test]
fn corrupt_programs_with_jumps_are_laid_out_consistently() {
    let sound = assemble(
        "top:; s_call_b64 s[30:31], f; s_cbranch_scc0 top; s_and_b32 s2, s2, 1; s_lshl_b32 s2, s2, 2; \
         s_getpc_b64 s[4:5]; s_add_u32 s4, s4, 16; s_add_u32 s4, s4, s2; s_addc_u32 s5, s5, 0; \
         s_swappc_b64 s[30:31], s[4:5]; s_endpgm; f:; s_load_dword s8, s[0:1], 0x10; s_setpc_b64 s[30:31]",
        SETUP.wave,
    );
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..1500 {
        let mut words = sound.clone();
        for word in &mut words {
            match rng.u8(..16) {
                0 => *word ^= 1 << rng.u32(..32),
                1 => *word = [0xbf82_0000, 0xbf84_0000, 0xbb1e_0000][rng.usize(..3)] + u32::from(rng.i16(-9..9) as u16),
                _ => {}
            }
        }
        let program = Program::analyse(&words, SETUP, SlotOptions::default());
        for instruction in program.reachable() {
            let in_dump = program.layout.distance(instruction.offset) as usize / 4;
            assert_eq!(program.code[word_range(instruction).start], words[in_dump], "{words:08x?}");
        }
        assert_eq!(program.with_no_ops([CodeOffset(4 * rng.u32(..12))]).code.len(), program.code.len());
    }
}
