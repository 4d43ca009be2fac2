//! The modules themselves.

use std::sync::Arc;

use super::{STORE_V1, analyse, lift};
use crate::analysis::{Program, ProgramSetup, SlotOptions};
use crate::isa::{self, Target, WaveSize, semantics};
use crate::pm4::Mode;
use crate::refusal::{CodeOffset, Stage};
use crate::translate::{Lifted, validate};

/// The `program` function of a listing.
fn body(wgsl: &str) -> &str {
    let from = &wgsl[wgsl.find("fn program").unwrap()..];
    &from[..from.find("\n}\n").unwrap()]
}

#[test]
fn masks_become_a_plain_if() {
    let text = "v_mov_b32 v1, 1.0; v_cmp_lt_f32 vcc, 0, v12; s_and_saveexec_b64 s[20:21], vcc; s_cbranch_execz end
                v_sqrt_f32 v1, v12; end: s_or_b64 exec, exec, s[20:21]; exp mrt0 v1, off, off, off done vm";
    let lifted = Lifted::bare(analyse(text, Stage::Pixel, WaveSize::Wave64)).unwrap();
    let wgsl = lifted.translate_bare().unwrap().listing().unwrap().text;
    assert_eq!((body(&wgsl).matches("if ").count(), wgsl.matches("select(").count()), (1, 0), "{wgsl}");
}

#[test]
fn a_listing_names_the_lines_of_each_instruction_and_parses_again() {
    let lifted = lift(&format!("v_cvt_f32_u32 v1, v0; v_sqrt_f32 v1, v1; {STORE_V1}"), 8).unwrap();
    let listing = lifted.translate_bare().unwrap().listing().unwrap();
    let (_, lines) = listing.lines.iter().find(|(offset, _)| *offset == CodeOffset(4)).unwrap();
    assert!(listing.text.lines().nth(lines.start).unwrap().contains("sqrt("), "{}", listing.text);
    let stored =
        listing.lines.iter().filter(|(offset, _)| *offset == CodeOffset(12)).flat_map(|(_, lines)| lines.clone());
    let stored: Vec<_> = stored.filter_map(|number| listing.text.lines().nth(number)).collect();
    assert!(stored.iter().any(|line| line.contains("arena[") && line.contains("at_0004")), "{}", listing.text);
    validate(&naga::front::wgsl::parse_str(&listing.text).unwrap()).unwrap();
}

#[test]
fn the_translators_problems_are_listed_with_those_of_the_analysis() {
    let text = "s_trap 2; exp mrt0 v0, v0, v0, v0 done vm";
    let refusals = Lifted::bare(analyse(text, Stage::Compute, WaveSize::Wave64)).err().unwrap();
    let offsets: Vec<_> = refusals.iter().map(|refusal| refusal.offset).collect();
    assert_eq!(offsets, [Some(CodeOffset(0)), Some(CodeOffset(4))], "{refusals:?}");
}

/// Random words that decode and lower, between a prologue that makes the registers unknown and an epilogue that
/// keeps them live.
fn random_program(random: &mut fastrand::Rng, stage: Stage, wave: WaveSize, frame: &[Vec<u32>; 2]) -> Program {
    let mut code = frame[0].clone();
    while code.len() < frame[0].len() + 40 {
        // Low register numbers, so that instructions feed each other.
        let words: [u32; 5] = std::array::from_fn(|_| random.u32(..) & if random.bool() { 0xffe3_8f07 } else { !0 });
        let Ok(instruction) = isa::decode(&words, CodeOffset(0), wave, Target::Gfx1030) else { continue };
        if words[0] >> 23 == 0x17f {
            const CBRANCH_SCC0: u32 = 0xbf84_0000;
            code.push(CBRANCH_SCC0 + (random.u32(0..6) << 16) + u32::from(random.i16(-4..1) as u16));
        } else if semantics::lower(&instruction, wave, Mode::USUAL, &mut Default::default()).is_ok() {
            code.extend(&words[..instruction.end().0 as usize / 4]);
        }
    }
    code.extend(&frame[1]);
    Program::analyse(&code, ProgramSetup::new(stage, wave, 16, Target::Gfx1030), SlotOptions::default())
}

#[test]
fn random_programs_give_a_valid_module_or_a_refusal() {
    let mut random = fastrand::Rng::with_seed(4);
    let mut translated = 0;
    for wave in [WaveSize::Wave32, WaveSize::Wave64] {
        let load = "buffer_load_dwordx4 v[4:7], v0, s[8:11], 0 offen; buffer_load_dwordx4 v[0:3], v5, s[8:11], 0 offen";
        let store = "buffer_store_dwordx4 v[0:3], v4, s[12:15], s0 offen; buffer_store_dwordx4 v[4:7], off, s[12:15], s2; s_endpgm";
        let frame = [load, store].map(|text| isa::assemble(text, wave));
        for stage in [Stage::Compute, Stage::Pixel, Stage::Vertex].repeat(100) {
            let program = Arc::new(random_program(&mut random, stage, wave, &frame));
            if let Ok(translation) = Lifted::bare(program.clone()).and_then(|lifted| lifted.translate_bare()) {
                let text: Vec<_> = program.instructions.iter().map(ToString::to_string).collect();
                validate(&translation.module).unwrap_or_else(|error| panic!("{error}\n{stage}: {text:#?}"));
                translated += 1;
            }
        }
    }
    assert!(translated > 200, "only {translated} programs got as far as a module");
}

/// A helper pixel that stayed active would spin for ever on a compare-and-swap, on adapters that run helpers.
#[test]
fn only_pixel_programs_with_atomics_tell_helpers_apart() {
    let asks = |access: &str| {
        let lifted =
            Lifted::bare(analyse(&format!("{access} v0, off, s[0:3], 0"), Stage::Pixel, WaveSize::Wave64)).unwrap();
        lifted.translate_bare().unwrap().listing().unwrap().text.contains("@builtin(sample_mask)")
    };
    assert_eq!((asks("buffer_atomic_smin"), asks("buffer_store_dword")), (true, false));
}
