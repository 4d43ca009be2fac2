//! Keeps a large module quick to compile on a software adapter, whose time grows with the square of a basic block's
//! length and of the number of loads. Drivers inline every function, so only a loop can share a load.

use std::cell::Cell;

use super::access::AccessRange;
use super::body::Emitter;
use super::expr::{Expr, ScalarType};
use super::globals::Global;
use crate::isa::micro::Op;
use crate::translate::bind::constants::header;
use crate::translate::{Capabilities, Lifted};

/// A module of more nodes than this has its arithmetic split into runs of [`MAX_RUN`].
const MANY_NODES: usize = 4096;
const MAX_RUN: u32 = 192;
/// A module that loads more words than this loads neighbouring ones in loops.
const MANY_WORDS: usize = 128;

pub struct LargeModule {
    /// The nodes since the last buffer access, if runs are split.
    run_length: Cell<Option<u32>>,
    /// The trips that loops of loads may still make. The adapter limits all trips together, so a program that has loops
    /// of its own gets none.
    spare_trips: Cell<u32>,
}

impl LargeModule {
    pub fn new(lifted: &Lifted, adapter: &Capabilities) -> Self {
        let (graph, flow) = (&lifted.graph, &lifted.flow);
        let nodes = || lifted.on_device.iter().filter(|&value| !graph.is_draw_uniform(value));
        let words = |value| if let Some(Op::Load { unit, .. }) = graph.node(value).op() { unit.words() } else { 0 };
        let may_loop = || lifted.has_atomics() || flow.order.iter().any(|&block| flow.may_repeat(block));
        let loads_in_loops = adapter.is_software && nodes().map(words).sum::<usize>() > MANY_WORDS && !may_loop();
        Self {
            run_length: Cell::new((adapter.is_software && nodes().count() > MANY_NODES).then_some(0)),
            spare_trips: Cell::new(if loads_in_loops { adapter.loop_trips / 4 } else { 0 }),
        }
    }

    /// lavapipe ends a basic block where it accesses a buffer, and nowhere else.
    pub fn note_buffer_access(&self) {
        self.run_length.set(self.run_length.get().and(Some(0)));
    }
}

impl<'a> Emitter<'a> {
    /// A zero of which the driver knows no bit. No tag has the top one.
    fn opaque_zero(&self) -> Expr<'a> {
        (self.constant(header::TAG).signed() >> 31).word()
    }

    /// Now and then has a value pass through a load that changes nothing.
    pub fn split_long_run(&self, expr: Expr<'a>) -> Expr<'a> {
        let Some(length) = self.large.run_length.get() else { return expr };
        if length < MAX_RUN || !matches!(expr.kind, ScalarType::Unsigned | ScalarType::Signed | ScalarType::Float) {
            self.large.run_length.set(Some(length + 1));
            return expr;
        }
        self.large.note_buffer_access();
        let (zero, word) = (self.opaque_zero(), expr.word());
        (word ^ (self.global(Global::Arena).element(word & zero).load() & zero)).bits_as(expr.kind)
    }

    /// Loads `count` words of a placed buffer from word `first` on, if the module may spend a loop on that. Each trip
    /// passes the words down a row of variables, since an indexed array is as slow to compile as the loads.
    pub fn load_in_loop(&self, range: AccessRange<'a>, first: u32, count: u32) -> Option<Vec<Expr<'a>>> {
        self.large.spare_trips.set(self.large.spare_trips.get().checked_sub(count)?);
        let (code, end) = (self.code, self.opaque_zero() + 4 * (first + count));
        let (offset, words) = (code.variable("offset", ScalarType::Unsigned), 0..count);
        let words: Vec<_> = words.map(|_| code.variable("word", ScalarType::Unsigned)).collect();
        offset.store(4 * first);
        code.repeat(|| {
            let at = offset.load();
            words.windows(2).for_each(|pair| pair[0].store(pair[1].load()));
            words[words.len() - 1].store(range.words.element((range.start + at) >> 2).load());
            offset.store(at + 4);
            code.break_when((at + 4).equals(end));
        });
        Some(words.into_iter().map(Expr::load).collect())
    }
}
