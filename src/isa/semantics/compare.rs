//! Scalar and vector compares. Their mnemonics spell out the relation and the type.

use super::emit::Sign;
use super::floats::Floats;
use super::{LowerFn, Lowering, always, plain};
use crate::isa::micro::Value;
use crate::isa::{Opcode, ValueType};

#[derive(Clone, Copy)]
enum Relation {
    Never,
    Less,
    Equal,
    AtMost,
    Greater,
    /// Less or greater, which a NaN is not.
    Differs,
    AtLeast,
    Ordered,
}

/// A relation, and whether the result is its opposite.
fn relation(name: &str) -> Option<(Relation, bool)> {
    Some(match name {
        "f" => (Relation::Never, false),
        "t" | "tru" => (Relation::Never, true),
        "lt" => (Relation::Less, false),
        "eq" => (Relation::Equal, false),
        "ne" => (Relation::Equal, true),
        "le" => (Relation::AtMost, false),
        "gt" => (Relation::Greater, false),
        "lg" => (Relation::Differs, false),
        "ge" => (Relation::AtLeast, false),
        "o" => (Relation::Ordered, false),
        "u" => (Relation::Ordered, true),
        _ => (relation(name.strip_prefix('n')?)?.0, true),
    })
}

/// What `s_cmp_lt_i32` or `v_cmpx_nge_f16` tests.
fn test(opcode: Opcode) -> Option<impl Fn(&Lowering) -> Value> {
    let [_, "cmp" | "cmpk" | "cmpx", name, type_name] = *opcode.mnemonic().split('_').collect::<Vec<_>>() else {
        return None;
    };
    let (relation, opposite) = relation(name)?;
    let is_float = type_name.starts_with('f');
    let sign = if type_name.starts_with('i') { Sign::Signed } else { Sign::Unsigned };
    Some(move |l: &Lowering| {
        let holds = if is_float { float_test(&l.source_floats(), relation) } else { integer_test(l, sign, relation) };
        if opposite { l.not(holds) } else { holds }
    })
}

pub(super) fn scalar_rule(opcode: Opcode) -> Option<LowerFn> {
    test(opcode).map(|test| always(move |l| l.set_scc(test(l))))
}

pub(super) fn vector_rule(opcode: Opcode) -> Option<LowerFn> {
    if opcode.mnemonic().contains("class") {
        return Some(plain(|l| l.write_mask(l.destination(), l.bit(l.source(1), class(l)))));
    }
    test(opcode).map(|test| always(move |l| l.write_mask(l.destination(), test(l))))
}

fn float_test(f: &Floats, relation: Relation) -> Value {
    let (a, b) = (f.source(0), f.source(1));
    match relation {
        Relation::Never => f.constant(false),
        Relation::Less => f.is_less(a, b),
        Relation::Equal => f.is_equal(a, b),
        Relation::AtMost => f.is_at_most(a, b),
        Relation::Greater => f.is_less(b, a),
        Relation::Differs => f.or(f.is_less(a, b), f.is_less(b, a)),
        Relation::AtLeast => f.is_at_most(b, a),
        Relation::Ordered => f.not(f.or(f.is_nan(a), f.is_nan(b))),
    }
}

fn integer_test(l: &Lowering, sign: Sign, relation: Relation) -> Value {
    let wide = l.instruction.sources[0].words == 2;
    let [a, b] = [0, 1].map(|n| if wide { l.source_pair(n) } else { [l.source(n); 2] });
    let less = |a: [Value; 2], b: [Value; 2]| if wide { l.less_wide(sign, a, b) } else { l.less_as(sign, a[0], b[0]) };
    let equal = || if wide { l.equal_wide(a, b) } else { l.equal(a[0], b[0]) };
    match relation {
        Relation::Never => l.constant(false),
        Relation::Less => less(a, b),
        Relation::Equal => equal(),
        Relation::AtMost => l.not(less(b, a)),
        Relation::Greater => less(b, a),
        Relation::Differs => l.not(equal()),
        Relation::AtLeast => l.not(less(a, b)),
        Relation::Ordered => l.constant(true),
    }
}

/// The first source's bit in a class mask: signalling and quiet NaN, then from minus to plus infinity. It is found
/// from the bits, since a device may flush a denormal or quieten a NaN as soon as it treats one as a float.
fn class(l: &Lowering) -> Value {
    let operand = &l.instruction.sources[0];
    let (top, exponent_shift) = match operand.value_type {
        ValueType::Float16 => (l.shl(l.selected(0), 16), 26),
        ValueType::Float64 => (l.or(l.word(operand, 1), l.min_unsigned(l.word(operand, 0), 1)), 20),
        _ => (l.selected(0), 23),
    };
    let top = l.with_sign_bit(top, 1 << 31, operand.modifiers);
    let magnitude = l.and(top, 0x7fff_ffff);
    let least_normal: u32 = 1 << exponent_shift;
    let infinity = (1 << 31) - least_normal;
    let passed = |limit: u32| l.count(l.below(limit - 1, magnitude));
    let size = l.add(l.add(passed(1), passed(least_normal)), passed(infinity));
    let number = l.select(l.negative(top), l.sub(5, size), l.add(6, size));
    l.select(l.below(infinity, magnitude), passed(infinity + least_normal / 2), number)
}
