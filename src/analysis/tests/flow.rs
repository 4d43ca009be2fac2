use super::*;

fn shape(program: &Program) -> Vec<(usize, bool, Vec<u32>)> {
    let successors = |block: &Block| block.terminator.successors().map(|id| id.0).collect();
    program.blocks.iter().map(|block| (block.instructions.len(), block.reachable, successors(block))).collect()
}

#[test]
fn the_first_end_is_not_always_the_last_and_trailing_bytes_are_ignored() {
    let text = "s_cbranch_execz late; s_endpgm; s_nop 0; late:; v_mov_b32 v0, 0; s_endpgm";
    let (bare, padded) = (analyse(text), analyse(&format!("{text}; .long 0xffffffff, 0xbf820010")));
    assert_eq!(shape(&padded), [(1, true, vec![1, 3]), (1, true, vec![]), (1, false, vec![3]), (2, true, vec![])]);
    assert_eq!((padded.hash, padded.code.len(), padded.refusals), (bare.hash, 5, vec![]));
}

#[test]
fn unreachable_code_is_not_refused_and_splits_nothing() {
    let program = analyse("s_branch go; .long 0xffffffff; s_branch mid; go:; s_nop 0; mid:; s_endpgm");
    assert_eq!(shape(&program), [(1, true, vec![2]), (2, false, vec![2]), (2, true, vec![])]);
    assert_eq!(program.refusals, []);
}

#[test]
fn a_backward_branch_makes_a_loop() {
    let program = analyse("s_nop 0; outer:; s_nop 0; inner:; s_cbranch_scc1 inner; s_cbranch_vccz outer; s_endpgm");
    assert_eq!(program.blocks[3].terminator, Terminator::Branch { taken: BlockId(1), not_taken: BlockId(4) });
    let loops = Loops::of(&program);
    assert_eq!(program.block_ids().map(|id| loops.depth(id)).collect::<Vec<_>>(), [0, 1, 2, 1, 0]);
    assert_eq!((loops.count(), loops.irreducible), (2, false));
}

#[test]
fn a_loop_with_two_entries_is_irreducible() {
    assert!(Loops::of(&analyse("s_cbranch_scc0 b; a:; s_nop 0; b:; s_cbranch_scc1 a; s_endpgm")).irreducible);
}

#[test]
fn a_branch_into_the_middle_of_an_instruction_is_refused() {
    for (branch, word) in [("s_cbranch_scc1", "bf850001"), ("s_branch", "bf820001")] {
        assert_eq!(
            messages(&analyse(&format!("{branch} 1; s_mov_b32 s0, 0xbf800001; s_endpgm"))),
            [format!(
                "bad_branch: {branch} at 0x0000 ({word}) goes to 0x0008, into the middle of an instruction. \
                 Check the branch's distance, and that the code was not patched or cut between it and its target."
            )]
        );
    }
}

#[test]
fn all_problems_are_listed_at_once() {
    assert_eq!(
        messages(&analyse("s_cbranch_scc0 -9; .long 0xd5410000, 0x040e0501, 0xffffffff; s_nop 0")),
        [
            "bad_branch: s_cbranch_scc0 at 0x0000 (bf84fff7) goes to -0x0020, outside the code. \
             Check that the dump starts at the program's entry and holds all of it.",
            "invalid_instruction: the words at 0x0004 (d5410000 040e0501) do not decode: VOP3 has no opcode 0x141 on \
             gfx1030. On gfx1013 this is v_mad_f32. If the code is for that chip, set the target.",
            "invalid_instruction: the words at 0x000c (ffffffff) do not decode: the word belongs to no encoding. \
             Check that this is RDNA2 code, whole, and that the dump starts at the program's entry.",
            "invalid_instruction: the code stops after s_nop at 0x0010 (bf800000), with no s_endpgm. \
             Check that the dump starts at the program's entry and holds all of it.",
        ]
    );
}

#[test]
fn limits_stop_the_analysis() {
    for (word, message) in [
        (0xbf80_0000, "the program is longer than the limit of 2097152 bytes"),
        (0xbf84_0000, "the program has more than the limit of 32768 branches"),
        (0xffff_ffff, "64 instructions up to 0x00fc do not decode, so the rest was not read"),
    ] {
        let program = Program::analyse(&vec![word; 2 * MAX_WORDS], SETUP, SlotOptions::default());
        assert_eq!(program.refusals.last().unwrap().message, message);
    }
    assert_eq!(Program::analyse(&[], SETUP, SlotOptions::default()).refusals[0].message, "the program has no code");
}

#[test]
fn deep_nests_and_long_chains_need_little_stack() {
    let opens: String = (0..100).map(|n| format!("top{n}:; s_cbranch_scc0 end{n}; ")).collect();
    let closes: String = (0..100).rev().map(|n| format!("s_cbranch_vccz top{n}; end{n}:; ")).collect();
    let chain = "s_add_u32 s0, s0, 1; ".repeat(10_000);
    let words = assemble(&format!("{opens}{chain}s_load_dword s8, s[0:1], 0; {closes}s_endpgm"), SETUP.wave);
    let work = move || {
        let program = Program::analyse(&words, SETUP, SlotOptions::default());
        let access = program.slots.accesses[0];
        let chain = definitions(&program, &Trace::of(&program), access.offset, access.registers());
        let depth = Loops::of(&program).depth(program.block_at(access.offset).unwrap());
        (program.refusals.len(), depth, chain.len(), Liveness::of(&program).peak.scalar)
    };
    let result = std::thread::Builder::new().stack_size(128 << 10).spawn(work).unwrap().join().unwrap();
    assert_eq!(result, (0, 100, MAX_LINKS, 2));
}

#[test]
fn registers_are_live_from_write_to_last_read_and_round_loops() {
    let program = analyse(
        "v_mov_b32 v1, s0; top:; v_add_f32 v2, v1, v0; s_cbranch_scc0 top; exp mrt0 v2, off, off, off; s_endpgm",
    );
    let counts: Vec<_> = Liveness::of(&program).before.iter().map(|count| (count.scalar, count.vector)).collect();
    assert_eq!(counts, [(1, 1), (0, 2), (0, 3), (0, 1), (0, 0)]);
}

#[test]
fn each_unsupported_instruction_is_named_in_one_report() {
    let words = [
        0xf198_9f07,
        0x0004_0505,
        0x4442_413d,
        0x4543_403e,
        0x0000_4746,
        0xf07c_0108,
        0x0001_0508,
        0xd4f5_007e,
        0x0002_0080,
        0xbeea_407e,
        0xbf92_0002,
        0xbf81_0000,
    ];
    let program = Program::analyse(&words, SETUP, SlotOptions::default());
    let mnemonics: Vec<_> = program.instructions.iter().map(|instruction| instruction.opcode.mnemonic()).collect();
    assert_eq!(
        mnemonics[..4],
        ["image_bvh_intersect_ray", "image_atomic_fmax", "v_cmpx_ne_u64", "s_orn2_saveexec_b32"]
    );
    assert_eq!(
        messages(&program),
        ["unsupported_instruction: s_trap at 0x0028 (bf920002) is not supported: traps and halts are not modelled. \
             Turn it into a no-op in the Shader panel to see the rest run.",]
    );
}
