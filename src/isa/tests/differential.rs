//! The decoder and the printer against `llvm-mc-19`, on seeded random words for every opcode number.
//!
//! A case counts if LLVM disassembles it and its assembler turns that text back into the same bytes. Then our length
//! and text must be LLVM's. Every opcode of the table must be reached that way.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use fastrand::Rng;

use crate::isa::assemble::llvm_mc;
use crate::isa::{Opcode, Target, WaveSize, decode};
use crate::refusal::CodeOffset;

/// How a field is filled.
#[derive(Clone, Copy)]
enum Fill {
    /// Any bits.
    Any,
    /// Mostly zero.
    Rare,
    /// An operand code: a register, a constant or a literal.
    Source,
    /// Less than this. llvm-mc crashes on a reserved SDWA select.
    Below(u64),
    /// Always this value.
    Fixed(u64),
    /// Mostly this value.
    Mostly(u64),
}
use Fill::*;

/// An encoding: its fixed bits, the place and width of its opcode, and each other field's place, width and filling.
type Layout = (u64, (u32, u32), &'static [(u32, u32, Fill)]);

#[rustfmt::skip]
const LAYOUTS: &[Layout] = &[
    (0x8000_0000, (23, 6), &[(16, 7, Source), (8, 8, Source), (0, 8, Source)]),
    (0xb000_0000, (23, 5), &[(16, 7, Source), (0, 6, Any), (6, 5, Rare), (11, 5, Any)]),
    (0xbe80_0000, (8, 7), &[(16, 7, Source), (0, 8, Source)]),
    (0xbf00_0000, (16, 5), &[(8, 8, Source), (0, 8, Source)]),
    (0xbf80_0000, (16, 6), &[(0, 4, Any), (4, 4, Rare), (8, 8, Rare)]),
    (0xf400_0000, (18, 8), &[(0, 6, Any), (6, 7, Source), (14, 1, Rare), (16, 1, Rare), (32, 21, Any), (57, 7, Mostly(125))]),
    (0x7e00_0000, (9, 7), &[(17, 8, Any), (0, 9, Source)]),
    (0x0000_0000, (25, 6), &[(17, 8, Any), (9, 8, Any), (0, 9, Source)]),
    (0x7c00_0000, (17, 8), &[(9, 8, Any), (0, 9, Source)]),
    (0x7e00_00f9, (9, 7), &[(17, 8, Any), (32, 8, Source), (40, 3, Below(7)), (43, 2, Below(3)), (45, 3, Rare), (48, 3, Below(7)), (51, 1, Rare), (52, 2, Rare), (55, 1, Rare)]),
    (0x0000_00f9, (25, 6), &[(9, 16, Any), (32, 8, Source), (40, 3, Below(7)), (43, 2, Below(3)), (45, 3, Rare), (48, 3, Below(7)), (51, 1, Rare), (52, 2, Rare), (55, 1, Rare), (56, 3, Below(7)), (59, 1, Rare), (60, 2, Rare), (63, 1, Rare)]),
    (0x7c00_00f9, (17, 8), &[(9, 8, Any), (32, 8, Source), (40, 8, Any), (48, 3, Below(7)), (51, 1, Rare), (52, 2, Rare), (55, 1, Rare), (56, 3, Below(7)), (59, 1, Rare), (60, 2, Rare), (63, 1, Rare)]),
    (0x7e00_00fa, (9, 7), &[(17, 8, Any), (32, 17, Any), (50, 2, Any), (52, 2, Rare), (56, 8, Any)]),
    (0x0000_00fa, (25, 6), &[(9, 16, Any), (32, 17, Any), (50, 2, Any), (52, 2, Rare), (54, 2, Rare), (56, 8, Any)]),
    (0x7e00_00e9, (9, 7), &[(17, 8, Any), (32, 32, Any)]),
    (0x0000_00ea, (25, 6), &[(9, 16, Any), (32, 32, Any)]),
    (0xd400_0000, (16, 10), &[(0, 8, Source), (8, 2, Rare), (11, 4, Rare), (15, 1, Rare), (32, 9, Source), (41, 9, Source), (50, 9, Source), (59, 2, Rare), (61, 3, Rare)]),
    (0xd400_0000, (16, 10), &[(0, 8, Mostly(126)), (8, 3, Rare), (15, 1, Rare), (32, 9, Source), (41, 9, Source), (61, 2, Rare)]),
    (0xcc00_0000, (16, 6), &[(0, 8, Any), (8, 3, Rare), (11, 3, Rare), (14, 1, Mostly(1)), (15, 1, Rare), (32, 9, Source), (41, 9, Source), (50, 9, Source), (59, 2, Mostly(3)), (61, 3, Rare)]),
    (0xd740_0000, (16, 5), &[(0, 8, Any), (9, 2, Rare), (15, 1, Rare), (32, 9, Any), (41, 9, Mostly(300)), (50, 9, Mostly(400)), (62, 2, Rare)]),
    (0xd802_0000, (18, 6), &[(0, 16, Any), (32, 8, Any)]),
    (0xf400_0000, (18, 6), &[(6, 7, Source), (32, 32, Fixed(0))]),
    (0xc800_0000, (16, 2), &[(18, 8, Any), (8, 8, Any), (0, 8, Any)]),
    (0xd800_0000, (18, 8), &[(0, 16, Any), (17, 1, Any), (32, 8, Any), (40, 8, Any), (48, 8, Any), (56, 8, Any)]),
    (0xe000_0000, (18, 8), &[(0, 14, Any), (14, 2, Any), (16, 1, Rare), (32, 8, Any), (40, 8, Any), (48, 5, Any), (54, 1, Rare), (55, 1, Rare), (56, 8, Source)]),
    (0xe800_0000, (16, 3), &[(0, 16, Any), (19, 7, Any), (32, 8, Any), (40, 13, Any), (53, 2, Any), (56, 8, Source)]),
    (0xdc00_0000, (18, 7), &[(0, 12, Any), (12, 1, Rare), (16, 2, Any), (32, 8, Any), (40, 8, Any), (48, 7, Fixed(125)), (56, 8, Any)]),
    (0xdc00_4000, (18, 7), &[(0, 12, Any), (12, 2, Rare), (16, 2, Any), (32, 8, Any), (40, 8, Any), (48, 7, Source), (56, 8, Any)]),
    (0xdc00_8000, (18, 7), &[(0, 12, Any), (12, 2, Rare), (16, 2, Any), (32, 8, Any), (40, 8, Any), (48, 7, Mostly(125)), (56, 8, Any)]),
    (0xf000_0000, (18, 7), &[(0, 1, Any), (1, 2, Rare), (3, 3, Any), (7, 1, Rare), (8, 4, Mostly(1)), (12, 2, Any), (15, 3, Rare), (25, 1, Rare), (32, 21, Any), (53, 5, Any), (62, 2, Rare)]),
    (0xf000_0000, (18, 7), &[(0, 1, Any), (3, 3, Mostly(6)), (8, 4, Mostly(3)), (32, 21, Any), (53, 5, Rare)]),
    (0xf198_9f01, (18, 1), &[(1, 2, Mostly(3)), (32, 21, Any), (62, 1, Any)]),
    (0xf800_0000, (4, 6), &[(0, 4, Any), (10, 3, Any), (32, 32, Any)]),
];

const SDWA: u64 = 249;
const CASES_PER_OPCODE: usize = 32;
const LITERALS: [u32; 8] = [0x1234, 0xffff_ff00, 0x8000_0000, 0x3c00, 0x3f80_0000, 0xfffe, 0x3ff0_0000, 0x0001_0203];

/// The later fields are left zero in some cases, since an opcode that does not use a field wants it so.
fn random_words(layout: &Layout, code: u64, round: usize, rng: &mut Rng) -> [u32; 5] {
    let &(fixed, (code_at, _), fields) = layout;
    let mut bits = fixed | code << code_at;
    for &(first, width, fill) in fields {
        let any = rng.u64(..1 << width);
        let value = match fill {
            Fixed(value) => value,
            Below(end) => rng.u64(..end),
            Mostly(value) if round == 0 || rng.u8(..3) != 0 => value,
            Rare if rng.u8(..5) != 0 => 0,
            Any | Source | Rare if round == 0 || rng.u8(..5) < if round.is_multiple_of(2) { 3 } else { 1 } => 0,
            Source => match [any, any & !3, any | 256, 125, 255][rng.usize(..5)] & ((1 << width) - 1) {
                SDWA => 0,
                code => code,
            },
            _ => any,
        };
        bits |= value << first;
    }
    // Spare words are disassembled too, so none may look like SDWA.
    let mut extra =
        || match if rng.bool() { LITERALS[rng.usize(..LITERALS.len())] } else { rng.u32(..) >> (8 * rng.u32(..4)) } {
            word if u64::from(word & 511) == SDWA => 0,
            word => word,
        };
    let is_long = fields.iter().any(|&(first, ..)| first >= 32);
    [bits as u32, if is_long { (bits >> 32) as u32 } else { extra() }, extra(), extra(), extra()]
}

/// Ends each case's output, which may have no line or several.
const SEPARATOR: &str = "s_nop 0x707";

/// An instruction's text and its bytes.
type Encoded = (String, Vec<u8>);

/// The first instruction of each case in llvm-mc's output.
fn first_lines(output: &[u8]) -> Vec<Option<Encoded>> {
    let parse = |line: &str| {
        let (text, bytes) = line.split_once("; encoding: [")?;
        let byte = |byte: &str| u8::from_str_radix(byte.strip_prefix("0x")?, 16).ok();
        Some((text.trim().to_owned(), bytes.trim_end_matches(']').split(',').map(byte).collect::<Option<_>>()?))
    };
    let output = String::from_utf8_lossy(output);
    output.split(SEPARATOR).map(|case| case.lines().skip(1).find_map(parse)).collect()
}

/// LLVM's text and length for each case that survives the trip through its assembler.
fn reference(cases: &[[u32; 5]], wave: WaveSize, target: Target) -> Vec<Option<(String, usize)>> {
    let mut input = String::new();
    for words in cases {
        writeln!(input, "{:?}\n[7, 7, 128, 191]", bytemuck::cast_slice::<u32, u8>(words)).unwrap();
    }
    let mut texts = first_lines(&llvm_mc(&input, wave, target, &["-disassemble", "-show-encoding"]).stdout);
    assert_eq!(texts.len(), cases.len() + 1);
    let mut input = String::new();
    for (words, text) in cases.iter().zip(&mut texts) {
        text.take_if(|(_, bytes)| !bytemuck::cast_slice::<u32, u8>(words).starts_with(bytes));
        writeln!(input, "{}\n{SEPARATOR}", text.as_ref().map_or("", |(text, _)| text)).unwrap();
    }
    let again = first_lines(&llvm_mc(&input, wave, target, &["-show-encoding"]).stdout);
    assert_eq!(again.len(), texts.len());
    let agreed = |(text, again): (Option<Encoded>, Option<Encoded>)| {
        let ((text, bytes), (_, again)) = text.zip(again)?;
        (bytes == again && !text.contains("/*")).then_some((text, bytes.len()))
    };
    texts.into_iter().zip(again).map(agreed).collect()
}

fn compare(wave: WaveSize, target: Target, seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let mut cases = Vec::new();
    for layout in LAYOUTS {
        // The last two numbers of VOP2 are the encodings VOPC and VOP1.
        for code in 0..if layout.1 == (25, 6) { 62 } else { 1 << layout.1.1 } {
            cases.extend((0..CASES_PER_OPCODE).map(|round| random_words(layout, code, round, &mut rng)));
        }
    }
    let mut unreached: BTreeSet<_> = Opcode::ALL.iter().copied().filter(|opcode| opcode.is_on(target)).collect();
    let (mut compared, mut differences) = (0, BTreeMap::new());
    for (words, reference) in cases.iter().zip(reference(&cases, wave, target)) {
        let decoded = decode(words, CodeOffset(0), wave, target);
        let Some(expected) = reference else { continue };
        compared += 1;
        let found = decoded.map(|instruction| {
            unreached.remove(&instruction.opcode);
            (instruction.to_string(), instruction.length as usize)
        });
        if found.as_ref() != Ok(&expected) {
            let mnemonic = expected.0.split(' ').next().unwrap_or_default().to_owned();
            differences.insert(mnemonic, format!("{words:08x?}\n  LLVM {expected:?}\n  ours {found:?}"));
        }
    }
    println!("{target} {wave}: {compared} of {} cases compared", cases.len());
    let differences: Vec<_> = differences.into_values().collect();
    assert!(differences.is_empty() && unreached.is_empty(), "{}\nunreached: {unreached:?}", differences.join("\n"));
}

#[test]
fn gfx1030_agrees_with_llvm_in_wave32() {
    compare(WaveSize::Wave32, Target::Gfx1030, 1);
}

#[test]
fn gfx1030_agrees_with_llvm_in_wave64() {
    compare(WaveSize::Wave64, Target::Gfx1030, 2);
}

#[test]
fn gfx1013_agrees_with_llvm_in_wave64() {
    compare(WaveSize::Wave64, Target::Gfx1013, 3);
}
