//! Atomics. They use wgpu's operation if there is one, else a compare-and-swap loop, or a lock for 64 bits.

use naga::AtomicFunction;

use super::access::AccessRange;
use super::body::{Emitter, ResultWords};
use super::expr::{Expr, ScalarType};
use super::globals::Global;
use crate::isa::micro::AtomicOp;
use crate::translate::interface::binding;

const SIGN: u32 = 0x8000_0000;
const SWAP: AtomicFunction = AtomicFunction::Exchange { compare: None };

impl<'a> Emitter<'a> {
    pub fn atomic(
        &self,
        range: AccessRange<'a>,
        guard: Expr<'a>,
        op: AtomicOp,
        data: &[Expr<'a>],
        compare: &[Expr<'a>],
    ) -> ResultWords<'a> {
        let code = self.code;
        let number = |words: &[Expr<'a>]| Number(words.iter().map(|word| word.word()).collect());
        let (data, compare) = (number(data), number(if compare.is_empty() { data } else { compare }));
        let old: Vec<_> = data.0.iter().map(|_| code.variable("old", ScalarType::Unsigned)).collect();
        old.iter().for_each(|word| word.store(0));
        // Returns the OR of the exchanges' results, so that the lock's release can depend on them.
        let read_modify_write = || {
            let before = Number((0..old.len() as u32).map(|index| range.word(index).load()).collect());
            let mut found = code.word(0);
            for (index, after) in apply(op, &before, &data, &compare).0.into_iter().enumerate() {
                old[index].store(before.0[index]);
                match range.is_atomic {
                    true => found = found | range.word(index as u32).atomic(SWAP, after),
                    false => range.word(index as u32).store(after),
                }
            }
            found
        };
        code.when(guard & range.holds(4 * old.len() as u32), || match (range.is_atomic, &old[..], native(op)) {
            (false, ..) => _ = read_modify_write(),
            (true, [old], Some(function)) => old.store(range.word(0).atomic(function, data.0[0])),
            (true, [old], None) => code.repeat(|| {
                self.count_trip();
                let before = range.word(0).load();
                let after = apply(op, &Number(vec![before]), &data, &compare).0[0];
                let found = range.word(0).atomic(AtomicFunction::Exchange { compare: Some(before.handle) }, after);
                old.store(before);
                code.break_when(found.at(1).with_kind(ScalarType::Bool));
            }),
            _ => self.locked(read_modify_write),
        });
        old.into_iter().map(|word| Some(word.load())).collect()
    }

    /// Bit 0 of the lock says that it is held. The work stays inside the loop: lanes that run in step would never
    /// see a lock released after it. The release waits for the work by using its result, because lavapipe 22 ends a
    /// workgroup early at a memory barrier that only some invocations reach.
    fn locked(&self, work: impl FnOnce() -> Expr<'a>) {
        let code = self.code;
        let lock = self.global(Global::Observation).at(binding::LOCK_WORD);
        let done = code.variable("done", ScalarType::Unsigned);
        done.store(0);
        code.repeat(|| {
            code.break_when(done.load().differs(0));
            self.count_trip();
            code.when((lock.atomic(AtomicFunction::InclusiveOr, 1) & 1).equals(0), || {
                done.store(lock.atomic(SWAP, work() << 1));
            });
        });
    }
}

fn native(op: AtomicOp) -> Option<AtomicFunction> {
    Some(match op {
        AtomicOp::Swap => SWAP,
        AtomicOp::Add => AtomicFunction::Add,
        AtomicOp::Sub => AtomicFunction::Subtract,
        AtomicOp::MinUnsigned => AtomicFunction::Min,
        AtomicOp::MaxUnsigned => AtomicFunction::Max,
        AtomicOp::And => AtomicFunction::And,
        AtomicOp::Or => AtomicFunction::InclusiveOr,
        AtomicOp::Xor => AtomicFunction::ExclusiveOr,
        _ => return None,
    })
}

fn apply<'a>(op: AtomicOp, old: &Number<'a>, data: &Number<'a>, compare: &Number<'a>) -> Number<'a> {
    let (zero, one) = (old.small(0), old.small(1));
    let data_if = |condition| data.or_else(condition, old);
    let ordered = |a: &Number<'a>, b: &Number<'a>| !a.is_nan() & !b.is_nan();
    match op {
        AtomicOp::Swap => data.clone(),
        AtomicOp::CompareSwap => data_if(old.equals(compare)),
        AtomicOp::Add => old.minus(&zero.minus(data)),
        AtomicOp::Sub => old.minus(data),
        AtomicOp::ReverseSub => data.minus(old),
        AtomicOp::ClampedSub => zero.or_else(old.below(data), &old.minus(data)),
        AtomicOp::MinSigned => data_if(data.signed_rank().below(&old.signed_rank())),
        AtomicOp::MinUnsigned => data_if(data.below(old)),
        AtomicOp::MaxSigned => data_if(old.signed_rank().below(&data.signed_rank())),
        AtomicOp::MaxUnsigned => data_if(old.below(data)),
        AtomicOp::And => old.zip(data, |a, b| a & b),
        AtomicOp::Or => old.zip(data, |a, b| a | b),
        AtomicOp::Xor => old.zip(data, |a, b| a ^ b),
        AtomicOp::MaskOr => old.zip(data, |a, b| a & !b).zip(compare, |a, b| a | b),
        AtomicOp::Increment => old.minus(&zero.minus(&one)).or_else(old.below(data), &zero),
        AtomicOp::Decrement => data.or_else(old.equals(&zero) | data.below(old), &old.minus(&one)),
        AtomicOp::FloatAdd => old.zip(data, |a, b| (a.float() + b).word()),
        AtomicOp::FloatMin => data_if(!data.is_nan() & (old.is_nan() | data.float_rank().below(&old.float_rank()))),
        AtomicOp::FloatMax => data_if(!data.is_nan() & (old.is_nan() | old.float_rank().below(&data.float_rank()))),
        AtomicOp::FloatCompareSwap => {
            let both_zero = old.zip(compare, |a, b| a | b).magnitude().equals(&zero);
            data_if(ordered(old, compare) & (old.equals(compare) | both_zero))
        }
    }
}

/// One word or two, lowest first.
#[derive(Clone)]
struct Number<'a>(Vec<Expr<'a>>);

impl<'a> Number<'a> {
    fn small(&self, value: u32) -> Self {
        Self([value, 0][..self.0.len()].iter().map(|&word| self.0[0].code.word(word)).collect())
    }

    fn zip(&self, other: &Self, mut each: impl FnMut(Expr<'a>, Expr<'a>) -> Expr<'a>) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(&a, &b)| each(a, b)).collect())
    }

    fn top(&self) -> Expr<'a> {
        self.0[self.0.len() - 1]
    }

    fn with_top(&self, top: Expr<'a>) -> Self {
        Self(self.0[..self.0.len() - 1].iter().copied().chain([top]).collect())
    }

    fn or_else(&self, condition: Expr<'a>, other: &Self) -> Self {
        self.zip(other, |a, b| condition.pick(a, b))
    }

    fn minus(&self, other: &Self) -> Self {
        let mut borrow = self.top().code.word(0);
        self.zip(other, |a, b| a - b - std::mem::replace(&mut borrow, a.below(b).pick(1, 0)))
    }

    fn equals(&self, other: &Self) -> Expr<'a> {
        self.0.iter().zip(&other.0).fold(self.top().code.truth(true), |all, (&a, &b)| all & a.equals(b))
    }

    fn below(&self, other: &Self) -> Expr<'a> {
        self.0
            .iter()
            .zip(&other.0)
            .fold(self.top().code.truth(false), |lower, (&a, &b)| a.below(b) | (a.equals(b) & lower))
    }

    /// Flips the sign bit, so that an unsigned comparison orders the values as signed ones.
    fn signed_rank(&self) -> Self {
        self.with_top(self.top() ^ SIGN)
    }

    fn float_rank(&self) -> Self {
        self.zip(self, |word, _| !word).or_else(self.top().at_least(SIGN), &self.signed_rank())
    }

    fn magnitude(&self) -> Self {
        self.with_top(self.top() & !SIGN)
    }

    fn is_nan(&self) -> Expr<'a> {
        let infinity = if self.0.len() == 1 { 0x7f80_0000 } else { 0x7ff0_0000 };
        self.small(0).with_top(self.top().code.word(infinity)).below(&self.magnitude())
    }
}
