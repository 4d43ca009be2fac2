//! Cross-lane operations in wave form. They go through workgroup memory, so the host's subgroup size does not matter.
//! Every invocation of the workgroup must reach each of them together.

use naga::{AtomicFunction, Barrier, MathFunction, Statement};

use super::body::Emitter;
use super::expr::{Expr, ScalarType};
use super::globals::Global;
use crate::isa::micro::Half;

impl<'a> Emitter<'a> {
    fn thread(&self) -> Expr<'a> {
        self.global(Global::ThreadIndex).load()
    }

    fn lanes(&self) -> u32 {
        self.lifted.program.setup.wave.lanes()
    }

    fn first_thread_of_wave(&self) -> Expr<'a> {
        self.thread() & !(self.lanes() - 1)
    }

    pub fn workgroup_barrier(&self) {
        let buffer = if self.globals.needs.overflow.is_shared() { Barrier::STORAGE } else { Barrier::empty() };
        self.code.statement(Statement::ControlBarrier(Barrier::WORK_GROUP | buffer));
    }

    pub fn lane(&self) -> Expr<'a> {
        self.thread() & (self.lanes() - 1)
    }

    pub fn lane_bit(&self, low: Expr<'a>, high: Expr<'a>) -> Expr<'a> {
        let lane = self.lane();
        ((lane.below(32).pick(low, high) >> (lane & 31)) & 1).differs(0)
    }

    /// Every lane sets its own bit, then `read` looks at the words.
    fn with_ballots(&self, condition: Expr<'a>, read: impl FnOnce() -> Expr<'a>) -> Expr<'a> {
        let thread = self.thread();
        let (word, bit) = (self.group_word(Global::Ballots, thread >> 5), self.code.word(1) << (thread & 31));
        word.atomic(AtomicFunction::And, !bit);
        word.atomic(AtomicFunction::InclusiveOr, condition.pick(bit, 0));
        self.workgroup_barrier();
        let result = read();
        self.workgroup_barrier();
        result
    }

    pub fn ballot(&self, condition: Expr<'a>, half: Half) -> Expr<'a> {
        self.with_ballots(condition, || {
            self.group_word(Global::Ballots, (self.first_thread_of_wave() >> 5) + half as u32).load()
        })
    }

    pub fn any_in_group(&self, condition: Expr<'a>) -> Expr<'a> {
        let words = 0..self.globals.needs.threads / 32;
        let ballot = |word| self.group_word(Global::Ballots, self.code.word(word)).load();
        self.with_ballots(condition, || words.fold(self.code.word(0), |any, word| any | ballot(word))).differs(0)
    }

    pub fn shuffle(&self, value: Expr<'a>, lane: Expr<'a>) -> Expr<'a> {
        if value.kind == ScalarType::Bool {
            return self.shuffle(value.pick(1, 0), lane).differs(0);
        }
        self.group_word(Global::Exchange, self.thread()).store(value);
        self.workgroup_barrier();
        let result = self.group_word(Global::Exchange, self.first_thread_of_wave() + lane).load();
        self.workgroup_barrier();
        result
    }

    pub fn first_lane(&self, value: Expr<'a>, exec: [Expr<'a>; 2]) -> Expr<'a> {
        let [low, high] = exec.map(|word| word.math(MathFunction::CountTrailingZeros, &[]));
        // With no lane active the count is 64, which wraps to lane 0.
        self.shuffle(value, low.below(32).pick(low, high + 32) & (self.lanes() - 1))
    }
}
