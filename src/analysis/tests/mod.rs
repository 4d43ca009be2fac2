mod calls;
mod flow;
mod slots;

use super::slots::Obstacle;
use super::*;
use crate::isa::assemble;

const SETUP: ProgramSetup = ProgramSetup::new(Stage::Compute, WaveSize::Wave32, 16, Target::Gfx1030);

fn analyse(text: &str) -> Program {
    Program::analyse(&assemble(text, SETUP.wave), SETUP, SlotOptions::default())
}

fn messages(program: &Program) -> Vec<String> {
    program.refusals.iter().map(|refusal| format!("{refusal}. {}", refusal.next_step)).collect()
}

#[test]
fn corrupt_programs_are_analysed_consistently() {
    let sound = assemble(
        "s_load_dwordx4 s[20:23], s[0:1], 0x10; top:; v_writelane_b32 v3, s1, 2; s_cbranch_scc1 out; \
         buffer_load_dword v1, v0, s[20:23], s4 offen; v_readlane_b32 s20, v3, 2; s_add_u32 s4, s4, 0x1234; \
         s_cbranch_vccz top; s_branch out; s_mov_b32 s2, 0x777; out:; s_buffer_load_dword s40, s[20:23], 0x0; s_endpgm",
        SETUP.wave,
    );
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let mut words = sound[..rng.usize(..=sound.len())].to_vec();
        for word in &mut words {
            match rng.u8(..12) {
                0 => *word ^= 1 << rng.u32(..32),
                1 => *word = 0xbf82_0000 + (rng.u32(..3) << 17) + u32::from(rng.i16(-12..12) as u16),
                _ => {}
            }
        }
        let program = Program::analyse(&words, SETUP, SlotOptions::default());
        let lengths = program.instructions.iter().map(|instruction| instruction.length as usize);
        assert_eq!(lengths.sum::<usize>(), 4 * program.code.len());
        let (trace, loops) = (Trace::of(&program), Loops::of(&program));
        for id in program.block_ids() {
            let reachable = program.block(id).reachable;
            assert!(reachable == trace.at_entry(id).is_some() || !program.refusals.is_empty(), "{words:08x?}");
            assert!(reachable || loops.depth(id) == 0);
        }
        assert_eq!(Liveness::of(&program).before.len(), program.instructions.len());
        for access in &program.slots.accesses {
            let is_tracked = !matches!(access.sharing, Sharing::Apart(Obstacle::Untracked));
            let chain = definitions(&program, &trace, access.offset, access.registers());
            assert!(!chain.is_empty() || !is_tracked || access.registers().is_empty());
        }
    }
}
