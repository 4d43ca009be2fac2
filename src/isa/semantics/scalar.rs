//! Scalar arithmetic, logic and moves, with what each leaves in SCC.

use super::emit::Sign::{self, Signed, Unsigned};
use super::operands::OperandWords;
use super::{LowerFn, Lowering, Unsupported, always, fallible, plain};
use crate::isa::micro::{Op, Unary, Value};
use crate::isa::{Opcode, Sgpr};

/// An operation on two words that gives a word and SCC.
fn binary_with_scc(compute: fn(&Lowering, Value, Value) -> (Value, Value)) -> LowerFn {
    always(move |l| {
        let (result, scc) = compute(l, l.source(0), l.source(1));
        l.write(&[result]);
        l.set_scc(scc);
    })
}

/// An operation on two words that leaves SCC alone.
fn quiet(compute: fn(&Lowering, Value, Value) -> Value) -> LowerFn {
    always(move |l| l.write(&[compute(l, l.source(0), l.source(1))]))
}

/// Writes a result, and whether it is not zero to SCC.
fn write_with_scc(l: &Lowering, words: &[Value]) {
    l.write(words);
    l.set_scc(l.not(l.all_zero(words)));
}

pub(super) fn rule(opcode: Opcode) -> Option<LowerFn> {
    arithmetic(opcode)
        .or_else(|| moves(opcode))
        .or_else(|| shifts(opcode))
        .or_else(|| bits(opcode))
        .or_else(|| logic(opcode))
}

fn arithmetic(opcode: Opcode) -> Option<LowerFn> {
    use Opcode::*;
    Some(match opcode {
        SAddU32 => binary_with_scc(|l, a, b| l.add_carrying(a, b, None)),
        SSubU32 => binary_with_scc(|l, a, b| l.sub_borrowing(a, b, None)),
        SAddcU32 => binary_with_scc(|l, a, b| l.add_carrying(a, b, Some(l.scc()))),
        SSubbU32 => binary_with_scc(|l, a, b| l.sub_borrowing(a, b, Some(l.scc()))),
        SAddI32 | SAddkI32 => binary_with_scc(|l, a, b| {
            let sum = l.add(a, b);
            (sum, l.overflowed(a, b, sum))
        }),
        SSubI32 => binary_with_scc(|l, a, b| {
            let difference = l.sub(a, b);
            (difference, l.overflowed(a, l.not(b), difference))
        }),
        SMinI32 => binary_with_scc(|l, a, b| (l.min_signed(a, b), l.less(a, b))),
        SMinU32 => binary_with_scc(|l, a, b| (l.min_unsigned(a, b), l.below(a, b))),
        SMaxI32 => binary_with_scc(|l, a, b| (l.max_signed(a, b), l.less(b, a))),
        SMaxU32 => binary_with_scc(|l, a, b| (l.max_unsigned(a, b), l.below(b, a))),
        SMulI32 | SMulkI32 => quiet(|l, a, b| l.mul(a, b)),
        SMulHiU32 => quiet(|l, a, b| l.mul_high(Unsigned, a, b)),
        SMulHiI32 => quiet(|l, a, b| l.mul_high(Signed, a, b)),
        SAbsI32 => plain(|l| write_absolute(l, l.source(0))),
        SAbsdiffI32 => plain(|l| write_absolute(l, l.sub(l.source(0), l.source(1)))),
        SLshl1AddU32 => scaled_sum(1),
        SLshl2AddU32 => scaled_sum(2),
        SLshl3AddU32 => scaled_sum(3),
        SLshl4AddU32 => scaled_sum(4),
        _ => return None,
    })
}

fn moves(opcode: Opcode) -> Option<LowerFn> {
    use Opcode::*;
    Some(match opcode {
        SMovB32 | SMovB64 | SMovkI32 => plain(|l| l.write(&l.source_words(0))),
        SCmovB32 | SCmovB64 | SCmovkI32 => plain(|l| write_by_scc(l, &l.words(l.destination()))),
        SCselectB32 | SCselectB64 => plain(|l| write_by_scc(l, &l.source_words(1))),
        SSextI32I8 => plain(|l| l.write(&[l.field(Signed, l.source(0), 0, 8)])),
        SSextI32I16 => plain(|l| l.write(&[l.field(Signed, l.source(0), 0, 16)])),
        SPackLlB32B16 => quiet(|l, a, b| l.pack(a, b)),
        SPackLhB32B16 => quiet(|l, a, b| l.pack(a, l.shr(b, 16))),
        SPackHhB32B16 => quiet(|l, a, b| l.pack(l.shr(a, 16), l.shr(b, 16))),
        SMovrelsB32 | SMovrelsB64 => fallible(|l| read_relative(l, l.sgpr(Sgpr::M0)).map(|words| l.write(&words))),
        SMovreldB32 | SMovreldB64 => plain(|l| write_relative(l, l.sgpr(Sgpr::M0), &l.source_words(0))),
        SMovrelsd2B32 => fallible(|l| {
            let [from, to] = l.split_index();
            read_relative(l, from).map(|words| write_relative(l, to, &words))
        }),
        _ => return None,
    })
}

fn shifts(opcode: Opcode) -> Option<LowerFn> {
    use Opcode::*;
    Some(match opcode {
        SLshlB32 => plain(|l| write_with_scc(l, &[l.shl(l.source(0), l.source(1))])),
        SLshrB32 => plain(|l| write_with_scc(l, &[l.shr(l.source(0), l.source(1))])),
        SAshrI32 => plain(|l| write_with_scc(l, &[l.sar(l.source(0), l.source(1))])),
        SLshlB64 => plain(|l| write_with_scc(l, &l.shl_wide(l.source_pair(0), l.source(1)))),
        SLshrB64 => plain(|l| write_with_scc(l, &l.shr_wide(Unsigned, l.source_pair(0), l.source(1)))),
        SAshrI64 => plain(|l| write_with_scc(l, &l.shr_wide(Signed, l.source_pair(0), l.source(1)))),
        SBfmB32 => quiet(|l, width, first| l.shl(l.low_bits(width), first)),
        SBfmB64 => plain(|l| l.write(&l.shl_wide(l.low_bits_wide(l.source(0)), l.source(1)))),
        SBfeU32 => plain(|l| bit_field(l, Unsigned)),
        SBfeI32 => plain(|l| bit_field(l, Signed)),
        SBfeU64 => plain(|l| wide_bit_field(l, Unsigned)),
        SBfeI64 => plain(|l| wide_bit_field(l, Signed)),
        _ => return None,
    })
}

fn bits(opcode: Opcode) -> Option<LowerFn> {
    use Opcode::*;
    Some(match opcode {
        SNotB32 | SNotB64 => plain(|l| write_with_scc(l, &inverted_source(l))),
        SBrevB32 | SBrevB64 => plain(|l| {
            l.write(
                &l.source_words(0)
                    .iter()
                    .rev()
                    .map(|&word| l.unary(Unary::ReverseBits, word))
                    .collect::<OperandWords>(),
            );
        }),
        SBcnt0I32B32 | SBcnt0I32B64 => plain(|l| write_count(l, &inverted_source(l))),
        SBcnt1I32B32 | SBcnt1I32B64 => plain(|l| write_count(l, &l.source_words(0))),
        SFf0I32B32 | SFf0I32B64 => plain(|l| l.write(&[l.first_set(Unary::TrailingZeros, &inverted_source(l))])),
        SFf1I32B32 | SFf1I32B64 => plain(|l| l.write(&[l.first_set(Unary::TrailingZeros, &l.source_words(0))])),
        SFlbitI32B32 | SFlbitI32B64 => plain(|l| {
            l.write(
                &[l.first_set(Unary::LeadingZeros, &l.source_words(0).into_iter().rev().collect::<OperandWords>())],
            );
        }),
        SFlbitI32 | SFlbitI32I64 => plain(|l| {
            let words = l.source_words(0);
            let sign = l.sar(words[words.len() - 1], 31);
            let differing: OperandWords = words.iter().rev().map(|&word| l.xor(word, sign)).collect();
            l.write(&[l.first_set(Unary::LeadingZeros, &differing)]);
        }),
        SBitset0B32 | SBitset0B64 => plain(|l| change_bit(l, |word, bit| l.and(word, l.not(bit)))),
        SBitset1B32 | SBitset1B64 => plain(|l| change_bit(l, |word, bit| l.or(word, bit))),
        SBitcmp0B32 | SBitcmp0B64 => plain(|l| l.set_scc(l.not(tested_bit(l)))),
        SBitcmp1B32 | SBitcmp1B64 => plain(|l| l.set_scc(tested_bit(l))),
        SWqmB32 | SWqmB64 => plain(whole_quads),
        SQuadmaskB32 | SQuadmaskB64 => plain(quad_mask),
        SBitreplicateB64B32 => plain(|l| {
            let word = l.source(0);
            l.write(&[0, 16].map(|first| doubled_bits(l, l.field(Unsigned, word, first, 16))));
        }),
        _ => return None,
    })
}

type Gate = fn(&Lowering, Value, Value) -> Value;

/// `s_and_b32` and its kin, also as `s_and_saveexec_b32` and `s_andn2_wrexec_b64`.
fn logic(opcode: Opcode) -> Option<LowerFn> {
    let mut parts = opcode.mnemonic().split('_').skip(1);
    let gate: Gate = match parts.next()? {
        "and" => |l, a, b| l.and(a, b),
        "or" => |l, a, b| l.or(a, b),
        "xor" => |l, a, b| l.xor(a, b),
        "andn1" => |l, a, b| l.and(l.not(a), b),
        "andn2" => |l, a, b| l.and(a, l.not(b)),
        "orn1" => |l, a, b| l.or(l.not(a), b),
        "orn2" => |l, a, b| l.or(a, l.not(b)),
        "nand" => |l, a, b| l.not(l.and(a, b)),
        "nor" => |l, a, b| l.not(l.or(a, b)),
        "xnor" => |l, a, b| l.not(l.xor(a, b)),
        _ => return None,
    };
    let apply = move |l: &Lowering, other: &[Value]| -> OperandWords {
        l.source_words(0).into_iter().zip(other).map(|(a, &b)| gate(l, a, b)).collect()
    };
    let saves = match parts.next()? {
        "saveexec" => true,
        "wrexec" => false,
        _ => return Some(always(move |l| write_with_scc(l, &apply(l, &l.source_words(1))))),
    };
    Some(always(move |l| {
        let old: OperandWords = (0..l.destination().words).map(|n| l.sgpr(Sgpr::EXEC_LO.plus(n))).collect();
        let new = apply(l, &old);
        l.write(if saves { &old } else { &new });
        for (n, &word) in (0..).zip(&new) {
            l.push(Op::WriteScalar(Sgpr::EXEC_LO.plus(n), word));
        }
        l.set_scc(l.not(l.all_zero(&new)));
    }))
}

fn write_absolute(l: &Lowering, a: Value) {
    write_with_scc(l, &[l.max_signed(a, l.sub(0, a))]);
}

fn scaled_sum(shift: u32) -> LowerFn {
    always(move |l| {
        let a = l.source(0);
        let (sum, carry) = l.add_carrying(l.shl(a, shift), l.source(1), None);
        l.write(&[sum]);
        l.set_scc(l.or(carry, l.nonzero(l.shr(a, 32 - shift))));
    })
}

fn write_by_scc(l: &Lowering, otherwise: &[Value]) {
    let scc = l.scc();
    l.write(
        &l.source_words(0)
            .into_iter()
            .zip(otherwise)
            .map(|(yes, &no)| l.select(scc, yes, no))
            .collect::<OperandWords>(),
    );
}

fn read_relative(l: &Lowering, index: Value) -> Result<OperandWords, Unsupported> {
    let source = l.instruction.sources[0];
    source.sgpr().ok_or(Unsupported("a relative move needs a register as its source"))?;
    Ok(source.sgprs().map(|base| l.push(Op::ReadScalarAt { base, index })).collect())
}

fn write_relative(l: &Lowering, index: Value, words: &[Value]) {
    for (base, &value) in l.destination().sgprs().zip(words) {
        l.push(Op::WriteScalarAt { base, index, value });
    }
}

/// The second source has the first bit at its low end, and the width from bit 16 on.
fn bit_field(l: &Lowering, sign: Sign) {
    let (a, control) = (l.source(0), l.source(1));
    let width = l.field(Unsigned, control, 16, 7);
    let field = l.variable_field(sign, a, control, width);
    write_with_scc(l, &[l.select(l.below(width, 32), field, l.shift_right(sign, a, control))]);
}

fn wide_bit_field(l: &Lowering, sign: Sign) {
    let control = l.source(1);
    let width = l.min_unsigned(l.field(Unsigned, control, 16, 7), 64);
    let spare = l.sub(64, width);
    let field = l.shr_wide(sign, l.shl_wide(l.shr_wide(sign, l.source_pair(0), control), spare), spare);
    write_with_scc(l, &l.select_wide(l.equal(width, 0), [l.constant(0); 2], field));
}

fn inverted_source(l: &Lowering) -> OperandWords {
    l.source_words(0).into_iter().map(|word| l.not(word)).collect()
}

fn write_count(l: &Lowering, words: &[Value]) {
    let ones = |word| l.unary(Unary::CountOnes, word);
    write_with_scc(l, &[words[1..].iter().fold(ones(words[0]), |total, &word| l.add(total, ones(word)))]);
}

fn change_bit(l: &Lowering, change: impl Fn(Value, Value) -> Value) {
    let (old, position) = (l.words(l.destination()), l.source(0));
    if let [word] = *old {
        l.write(&[change(word, l.shl(1, position))]);
    } else {
        let bit = l.shl_wide(l.widen(Unsigned, l.constant(1)), position);
        l.write(&[0, 1].map(|n| change(old[n], bit[n])));
    }
}

fn tested_bit(l: &Lowering) -> Value {
    let (words, position) = (l.source_words(0), l.source(1));
    l.bit(if let [low, high] = *words { l.select(l.bit(position, 5), high, low) } else { words[0] }, position)
}

/// Sets the lowest bit of each group of four if any bit of the group is set.
fn nonzero_quads(l: &Lowering, word: Value) -> Value {
    let pairs = l.or(word, l.shr(word, 1));
    l.and(l.or(pairs, l.shr(pairs, 2)), 0x1111_1111)
}

fn whole_quads(l: &Lowering) {
    let words = l.source_words(0);
    if words.len() != usize::from(l.wave.mask_words()) {
        return write_with_scc(
            l,
            &words.into_iter().map(|word| l.mul(nonzero_quads(l, word), 15)).collect::<OperandWords>(),
        );
    }
    // A whole mask goes lane by lane, which a back end that keeps one bit of each mask can follow.
    let value = l.lane_bit(&words);
    let [a, b, c, d] = [0, 1, 2, 3].map(|lane| l.push(Op::QuadShuffle { value, lanes: [lane; 4] }));
    write_with_scc(l, &l.ballot(l.or(l.or(a, b), l.or(c, d))));
}

fn quad_mask(l: &Lowering) {
    let gathered = |word| {
        let steps = [(3, 0x0303_0303), (6, 0x000f_000f), (12, 0xff)];
        steps
            .into_iter()
            .fold(nonzero_quads(l, word), |bits, (shift, keep): (u32, u32)| l.and(l.or(bits, l.shr(bits, shift)), keep))
    };
    let words = l.source_words(0);
    let low = gathered(words[0]);
    let mask = words.get(1).map_or(low, |&high| l.or(low, l.shl(gathered(high), 8)));
    write_with_scc(l, &l.widen(Unsigned, mask));
}

/// Doubles each of the low 16 bits.
fn doubled_bits(l: &Lowering, bits: Value) -> Value {
    let steps = [(8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)];
    l.mul(
        steps.into_iter().fold(bits, |bits, (shift, keep): (u32, u32)| l.and(l.or(bits, l.shl(bits, shift)), keep)),
        3,
    )
}
