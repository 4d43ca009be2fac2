//! Vector arithmetic on integers of 16, 24, 32 and 64 bits, and on bits and bytes.

use super::emit::Sign::{self, Signed, Unsigned};
use super::operands::{OperandWords, primitive, unary_primitive, vector, vector1, vector2, vector3};
use super::wide::WordPair;
use super::{LowerFn, Lowering, always, nothing, plain};
use crate::isa::Opcode;
use crate::isa::micro::{Binary, Half, Unary, Value};

pub(super) fn rule(opcode: Opcode) -> Option<LowerFn> {
    sums(opcode)
        .or_else(|| products(opcode))
        .or_else(|| order(opcode))
        .or_else(|| bits(opcode))
        .or_else(|| bytes(opcode))
}

fn sums(opcode: Opcode) -> Option<LowerFn> {
    use Opcode::*;
    Some(match opcode {
        VAddNcU32 => vector2(|l, a, b| sum(l, Unsigned, a, b)),
        VAddNcI32 => vector2(|l, a, b| sum(l, Signed, a, b)),
        VSubNcU32 | VSubNcU16 | VPkSubU16 => vector2(unsigned_difference),
        VSubrevNcU32 => vector2(|l, a, b| unsigned_difference(l, b, a)),
        VSubNcI32 => vector2(|l, a, b| {
            let difference = l.sub(a, b);
            if l.instruction.clamp { unless_overflowed(l, a, l.not(b), difference) } else { difference }
        }),
        VAddNcU16 | VAddNcI16 | VPkAddU16 | VPkAddI16 | VAdd3U32 => primitive(Binary::Add),
        VSubNcI16 | VPkSubI16 => primitive(Binary::Sub),
        VAddCoU32 | VAddCoCiU32 => with_carry(u32::MAX, |l, a, b, carry| l.add_carrying(a, b, carry)),
        VSubCoU32 | VSubCoCiU32 => with_carry(0, |l, a, b, borrow| l.sub_borrowing(a, b, borrow)),
        VSubrevCoU32 | VSubrevCoCiU32 => with_carry(0, |l, a, b, borrow| l.sub_borrowing(b, a, borrow)),
        VXadU32 => vector3(|l, a, b, c| l.add(l.xor(a, b), c)),
        VLshlAddU32 => vector3(|l, a, count, c| l.add(l.shl(a, count), c)),
        VAddLshlU32 => vector3(|l, a, b, count| l.shl(l.add(a, b), count)),
        _ => return None,
    })
}

fn products(opcode: Opcode) -> Option<LowerFn> {
    use Opcode::*;
    Some(match opcode {
        VMulLoU32 | VMulLoI32 | VMulLoU16 | VPkMulLoU16 => primitive(Binary::Mul),
        VMulHiU32 => primitive(Binary::MulHighUnsigned),
        VMulHiI32 => primitive(Binary::MulHighSigned),
        VMulU32U24 | VMadU32U24 => product24(Unsigned),
        VMulI32I24 | VMadI32I24 => product24(Signed),
        VMulHiU32U24 => {
            vector2(|l, a, b| l.mul_high(Unsigned, l.field(Unsigned, a, 0, 24), l.field(Unsigned, b, 0, 24)))
        }
        VMulHiI32I24 => vector2(|l, a, b| l.mul_high(Signed, l.field(Signed, a, 0, 24), l.field(Signed, b, 0, 24))),
        VMadU16 | VMadI16 | VPkMadU16 | VPkMadI16 => vector3(|l, a, b, c| l.add(l.mul(a, b), c)),
        VMadU32U16 | VMadI32I16 => vector3(|l, a, b, c| sum(l, l.short_sign(), l.mul(a, b), c)),
        VMadU64U32 => plain(|l| wide_multiply_add(l, Unsigned)),
        VMadI64I32 => plain(|l| wide_multiply_add(l, Signed)),
        VDot2U32U16 | VDot2I32I16 => plain(|l| {
            let factors = [Half::Low, Half::High].map(|half| [0, 1].map(|n| l.packed_source(n, half)));
            l.write_word(sum_of_products(l, l.short_sign(), &factors, l.source(2)));
        }),
        VDot4U32U8 => dot_product(Unsigned, 8),
        VDot4I32I8 | VDot4cI32I8 => dot_product(Signed, 8),
        VDot8U32U4 => dot_product(Unsigned, 4),
        VDot8I32I4 => dot_product(Signed, 4),
        _ => return None,
    })
}

fn order(opcode: Opcode) -> Option<LowerFn> {
    use Opcode::*;
    Some(match opcode {
        VMinU16 | VMinU32 | VPkMinU16 | VMin3U16 | VMin3U32 => primitive(Binary::MinUnsigned),
        VMinI16 | VMinI32 | VPkMinI16 | VMin3I16 | VMin3I32 => primitive(Binary::MinSigned),
        VMaxU16 | VMaxU32 | VPkMaxU16 | VMax3U16 | VMax3U32 => primitive(Binary::MaxUnsigned),
        VMaxI16 | VMaxI32 | VPkMaxI16 | VMax3I16 | VMax3I32 => primitive(Binary::MaxSigned),
        VMed3U16 | VMed3U32 => {
            vector3(|l, a, b, c| l.min_unsigned(l.max_unsigned(a, b), l.max_unsigned(l.min_unsigned(a, b), c)))
        }
        VMed3I16 | VMed3I32 => {
            vector3(|l, a, b, c| l.min_signed(l.max_signed(a, b), l.max_signed(l.min_signed(a, b), c)))
        }
        _ => return None,
    })
}

fn bits(opcode: Opcode) -> Option<LowerFn> {
    use Opcode::*;
    Some(match opcode {
        VNop | VPipeflush | VClrexcp => nothing(),
        VMovB32 => vector1(|_, a| a),
        VCndmaskB32 => vector3(|l, no, yes, condition| l.select(condition, yes, no)),
        VNotB32 => unary_primitive(Unary::Not),
        VAndB32 => primitive(Binary::And),
        VOrB32 | VOr3B32 => primitive(Binary::Or),
        VXorB32 | VXor3B32 => primitive(Binary::Xor),
        VXnorB32 => vector2(|l, a, b| l.not(l.xor(a, b))),
        VAndOrB32 => vector3(|l, a, b, c| l.or(l.and(a, b), c)),
        VLshlOrB32 => vector3(|l, a, count, c| l.or(l.shl(a, count), c)),
        VLshlrevB32 => vector2(|l, count, a| l.shl(a, count)),
        VLshrrevB32 => vector2(|l, count, a| l.shr(a, count)),
        VAshrrevI32 => vector2(|l, count, a| l.sar(a, count)),
        VLshlrevB16 | VPkLshlrevB16 => vector2(|l, count, a| l.and(l.shl(a, l.and(count, 15)), 0xffff)),
        VLshrrevB16 | VPkLshrrevB16 | VAshrrevI16 | VPkAshrrevI16 => vector2(|l, count, a| l.sar(a, l.and(count, 15))),
        VLshlrevB64 => plain(|l| l.write(&l.shl_wide(l.source_pair(1), l.source(0)))),
        VLshrrevB64 => plain(|l| l.write(&l.shr_wide(Unsigned, l.source_pair(1), l.source(0)))),
        VAshrrevI64 => plain(|l| l.write(&l.shr_wide(Signed, l.source_pair(1), l.source(0)))),
        VAlignbitB32 => vector3(|l, high, low, count| l.funnel([low, high], count)),
        VAlignbyteB32 => vector3(|l, high, low, count| l.funnel([low, high], l.shl(count, 3))),
        VBfeU32 => vector3(|l, a, first, width| l.variable_field(Unsigned, a, first, width)),
        VBfeI32 => vector3(|l, a, first, width| l.variable_field(Signed, a, first, width)),
        VBfiB32 => vector3(|l, mask, a, b| l.or(l.and(mask, a), l.and(l.not(mask), b))),
        VBfmB32 => vector2(|l, width, first| l.shl(l.low_bits(width), first)),
        VBfrevB32 => unary_primitive(Unary::ReverseBits),
        VBcntU32B32 => vector2(|l, a, b| l.add(l.unary(Unary::CountOnes, a), b)),
        VFfblB32 => vector1(|l, a| l.first_set(Unary::TrailingZeros, &[a])),
        VFfbhU32 => vector1(|l, a| l.first_set(Unary::LeadingZeros, &[a])),
        VFfbhI32 => vector1(|l, a| l.first_set(Unary::LeadingZeros, &[l.xor(a, l.sar(a, 31))])),
        _ => return None,
    })
}

fn bytes(opcode: Opcode) -> Option<LowerFn> {
    use Opcode::*;
    Some(match opcode {
        VPermB32 => vector3(|l, high, low, selectors| {
            from_bytes(l, |first| permuted_byte(l, [low, high], l.field(Unsigned, selectors, first, 8)))
        }),
        VLerpU8 => vector3(|l, a, b, rounding| {
            from_bytes(l, |first| {
                let [a, b] = [a, b].map(|word| l.field(Unsigned, word, first, 8));
                l.shr(l.add(l.add(a, b), l.field(Unsigned, rounding, first, 1)), 1)
            })
        }),
        VSadU8 => vector3(|l, a, b, c| sum(l, Unsigned, distance(l, a, b, 8, Reference::Whole), c)),
        VSadHiU8 => vector3(|l, a, b, c| sum(l, Unsigned, l.shl(distance(l, a, b, 8, Reference::Whole), 16), c)),
        VSadU16 => vector3(|l, a, b, c| sum(l, Unsigned, distance(l, a, b, 16, Reference::Whole), c)),
        VSadU32 => vector3(|l, a, b, c| sum(l, Unsigned, distance(l, a, b, 32, Reference::Whole), c)),
        VMsadU8 => vector3(|l, a, b, c| sum(l, Unsigned, distance(l, a, b, 8, Reference::Masked), c)),
        VQsadPkU16U8 => plain(|l| packed_distances(l, Reference::Whole)),
        VMqsadPkU16U8 => plain(|l| packed_distances(l, Reference::Masked)),
        VMqsadU32U8 => plain(|l| {
            let totals = sliding_distances(l, Reference::Masked).into_iter().zip(l.source_words(2));
            l.write(&totals.map(|(distance, total)| sum(l, Unsigned, distance, total)).collect::<OperandWords>());
        }),
        _ => return None,
    })
}

/// Saturates if the instruction says `clamp`, as do the other sums and products here.
fn sum(l: &Lowering, sign: Sign, a: Value, b: Value) -> Value {
    match sign {
        _ if !l.instruction.clamp => l.add(a, b),
        Unsigned => l.add(a, l.min_unsigned(b, l.not(a))),
        Signed => unless_overflowed(l, a, b, l.add(a, b)),
    }
}

fn unless_overflowed(l: &Lowering, a: Value, b: Value, sum: Value) -> Value {
    l.select(l.overflowed(a, b, sum), l.xor(l.sar(a, 31), 0x7fff_ffff), sum)
}

fn unsigned_difference(l: &Lowering, a: Value, b: Value) -> Value {
    l.sub(if l.instruction.clamp { l.max_unsigned(a, b) } else { a }, b)
}

type Carrying = fn(&Lowering, Value, Value, Option<Value>) -> (Value, Value);

/// `limit` is what `clamp` gives when there is a carry.
fn with_carry(limit: u32, compute: Carrying) -> LowerFn {
    always(move |l| {
        let carry_in = (l.instruction.sources.len() > 2).then(|| l.source(2));
        let (result, carry) = compute(l, l.source(0), l.source(1), carry_in);
        l.write_word(if l.instruction.clamp { l.select(carry, limit, result) } else { result });
        l.write_mask(&l.instruction.destinations[1], carry);
    })
}

fn sum_of_products(l: &Lowering, sign: Sign, factors: &[[Value; 2]], start: Value) -> Value {
    if !l.instruction.clamp {
        return factors.iter().fold(start, |total, &[a, b]| l.add(l.mul(a, b), total));
    }
    l.narrow(
        sign,
        factors.iter().fold(l.widen(sign, start), |total, &[a, b]| l.add_wide(l.mul_wide(sign, a, b), total)),
    )
}

fn product24(sign: Sign) -> LowerFn {
    vector(move |l, x| {
        let factors = [x[0], x[1]].map(|factor| l.field(sign, factor, 0, 24));
        sum_of_products(l, sign, &[factors], x.get(2).copied().unwrap_or_else(|| l.constant(0)))
    })
}

fn dot_product(sign: Sign, width: u32) -> LowerFn {
    vector(move |l, x| {
        let factors = (0..32 / width).map(|n| [x[0], x[1]].map(|word| l.field(sign, word, n * width, width)));
        sum_of_products(l, sign, &factors.collect::<Vec<_>>(), x[2])
    })
}

/// The carry mask gets bit 64 of the sum.
fn wide_multiply_add(l: &Lowering, sign: Sign) {
    let (product, addend) = (l.mul_wide(sign, l.source(0), l.source(1)), l.source_pair(2));
    let (low, carry) = l.add_carrying(product[0], addend[0], None);
    let (high, carry) = l.add_carrying(product[1], addend[1], Some(carry));
    let bit64 = if sign == Signed { l.xor(carry, l.negative(l.xor(product[1], addend[1]))) } else { carry };
    l.write(&match sign {
        _ if !l.instruction.clamp => [low, high],
        Unsigned => l.select_wide(carry, [l.constant(u32::MAX); 2], [low, high]),
        Signed => {
            let limit = [l.select(bit64, 0, u32::MAX), l.select(bit64, 0x8000_0000, 0x7fff_ffff)];
            l.select_wide(l.overflowed(product[1], addend[1], high), limit, [low, high])
        }
    });
    l.write_mask(&l.instruction.destinations[1], bit64);
}

/// `byte` gives the byte that starts at a bit.
fn from_bytes(l: &Lowering, byte: impl Fn(u32) -> Value) -> Value {
    [8, 16, 24].into_iter().fold(byte(0), |word, first| l.or(word, l.shl(byte(first), first)))
}

/// Selectors 0 to 7 name a byte, 8 to 11 the sign of a 16-bit part, 12 zeros and the rest ones.
fn permuted_byte(l: &Lowering, [low, high]: WordPair, selector: Value) -> Value {
    let byte = l.and(l.shr(l.select(l.bit(selector, 2), high, low), l.shl(selector, 3)), 255);
    let sign = l.bit(l.select(l.bit(selector, 1), high, low), l.add(l.shl(selector, 4), 15));
    let ones = l.select(l.below(selector, 12), sign, l.below(12, selector));
    l.select(l.below(selector, 8), byte, l.select(ones, 255, 0))
}

/// Whether a sum of differences counts the parts in which its second operand is zero.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reference {
    Whole,
    Masked,
}

/// The sum of absolute differences between parts of `width` bits.
fn distance(l: &Lowering, a: Value, b: Value, width: u32, reference: Reference) -> Value {
    let part = |n: u32| {
        let [a, b] = [a, b].map(|word| l.field(Unsigned, word, n * width, width));
        let difference = l.sub(l.max_unsigned(a, b), l.min_unsigned(a, b));
        if reference == Reference::Masked { l.select(l.equal(b, 0), 0, difference) } else { difference }
    };
    (1..32 / width).fold(part(0), |total, n| l.add(total, part(n)))
}

/// The distance of the second source from each four bytes in a row of the first.
fn sliding_distances(l: &Lowering, reference: Reference) -> [Value; 4] {
    let (row, pattern) = (l.source_pair(0), l.source(1));
    [0, 8, 16, 24].map(|first: u32| distance(l, l.funnel(row, l.constant(first)), pattern, 8, reference))
}

fn packed_distances(l: &Lowering, reference: Reference) {
    let (distances, totals) = (sliding_distances(l, reference), l.source_pair(2));
    let total = |n: usize| {
        let total = l.add(distances[n], l.field(Unsigned, totals[n / 2], 16 * (n as u32 % 2), 16));
        if l.instruction.clamp { l.saturate_to(Unsigned, 16, total) } else { total }
    };
    l.write(&[l.pack(total(0), total(1)), l.pack(total(2), total(3))]);
}
