//! Where a workgroup keeps its LDS, the words through which its lanes exchange values, and its scratch memory.
//!
//! What the adapter's workgroup memory cannot hold lies in the overflow buffer, in which each group has a part. So does
//! large scratch memory that is indexed: lavapipe takes minutes to compile a large private array. A draw's invocations
//! have no numbers, so there each takes a free part while it runs.

use naga::AtomicFunction;

use super::MAX_SCRATCH_BYTES;
use super::access::AccessRange;
use super::body::Emitter;
use super::entry_point::EntryPointBuilder;
use super::expr::{Expr, ScalarType};
use super::globals::{Global, ModuleNeeds};
use crate::isa::micro::{MemoryOperand, Op};
use crate::translate::bind::sites::Resource;
use crate::translate::bind::variant::Variant;
use crate::translate::{Capabilities, Form, Lifted, OverflowUse};

/// The most scratch words that a compute module indexes in a private array.
const MAX_PRIVATE_WORDS: u32 = 64;
/// The same in a draw on a software adapter. It is higher because helper pixels cannot store to a buffer.
const MAX_PRIVATE_WORDS_IN_DRAW: u32 = 256;
/// The parts for a draw, which are more than the invocations that a software adapter runs at once. The buffer starts
/// with a lock for each, and the count of parts taken so far.
const DRAW_PARTS: u32 = 512;
const LOCK_WORDS: u32 = 2 * DRAW_PARTS;

/// The first word of each thing in a group's part of the overflow buffer, if it lies there.
#[derive(Clone, Copy, Default)]
pub struct Overflow {
    lds: Option<u32>,
    /// The ballots follow it.
    exchange: Option<u32>,
    scratch: Option<u32>,
    /// The size of a part.
    pub words: u32,
}

impl Overflow {
    pub fn new(lifted: &Lifted, variant: &Variant, needs: ModuleNeeds, adapter: &Capabilities) -> Self {
        if !needs.is_compute {
            // Both stages share the parts, so all have the largest size.
            let parts = Self { scratch: Some(0), words: MAX_SCRATCH_BYTES / 4, ..Self::default() };
            return if lifted.overflows_in_draw(variant, adapter) { parts } else { Self::default() };
        }
        let uses_lds = lifted.on_device.iter().any(|value| lifted.graph.node(value).op().is_some_and(Op::uses_lds));
        let lds = if uses_lds { needs.lds_words } else { 0 };
        // wgpu rounds each variable up to 16 bytes.
        let exchange =
            if lifted.form == Form::Wave { needs.threads + (needs.threads / 32).next_multiple_of(4) } else { 0 };
        let (most, mut words) = (adapter.workgroup_bytes / 4, 0);
        let mut part = |is_needed: bool, size: u32| {
            is_needed.then(|| {
                words += size;
                words - size
            })
        };
        let scratch = needs.scratch_words > MAX_PRIVATE_WORDS && indexes_scratch(lifted, variant);
        Self {
            lds: part(lds > most, lds),
            exchange: part(lds <= most && lds + exchange > most, exchange),
            scratch: part(scratch, needs.threads.saturating_mul(needs.scratch_words)),
            words,
        }
    }

    /// Whether lanes talk through the buffer.
    pub fn is_shared(self) -> bool {
        self.lds.or(self.exchange).is_some()
    }

    pub fn usage(self, is_compute: bool) -> OverflowUse {
        match (self.words, is_compute) {
            (0, _) => OverflowUse::None,
            (words, true) => OverflowUse::ByGroup { bytes: 4 * words, needs_zeros: self.lds.is_some() },
            (words, false) => {
                OverflowUse::Shared { bytes: 4 * (LOCK_WORDS + DRAW_PARTS * words), zeros: 4 * LOCK_WORDS }
            }
        }
    }
}

impl Lifted {
    /// Whether the program, in a draw, keeps its scratch memory in the overflow buffer.
    pub fn overflows_in_draw(&self, variant: &Variant, adapter: &Capabilities) -> bool {
        adapter.is_software
            && self.launch.scratch_bytes > 4 * MAX_PRIVATE_WORDS_IN_DRAW
            && indexes_scratch(self, variant)
    }
}

impl EntryPointBuilder<'_> {
    /// Has a draw's invocation hold a part of the overflow buffer while it does `work`, if it needs one.
    pub fn with_overflow_part(&self, work: impl FnOnce()) {
        let (code, needs) = (self.code, self.globals.needs);
        if needs.is_compute || !self.globals.is_declared(Global::OverflowStart) {
            return work();
        }
        let (buffer, part) = (self.globals.get(code, Global::Overflow), code.variable("part", ScalarType::Unsigned));
        let set_lock = |to: u32| buffer.element(part.load()).atomic(AtomicFunction::Exchange { compare: None }, to);
        code.repeat(|| {
            part.store(buffer.at(DRAW_PARTS).atomic(AtomicFunction::Add, 1) % DRAW_PARTS);
            code.break_when(set_lock(1).equals(0));
        });
        self.globals.get(code, Global::OverflowStart).store(part.load() * needs.overflow.words + LOCK_WORDS);
        work();
        set_lock(0);
    }
}

/// Whether any access to scratch memory has an offset that is not a constant. If none has, its words become registers.
fn indexes_scratch(lifted: &Lifted, variant: &Variant) -> bool {
    let (graph, sites) = (&lifted.graph, &lifted.binder.sites);
    lifted.on_device.iter().any(|value| {
        let offsets = match graph.node(value).op() {
            Some(Op::Load { place, .. } | Op::Store { place, .. } | Op::Atomic { place, .. }) => match *place {
                MemoryOperand::Scratch(offset) => return graph.constant(offset).is_none(),
                MemoryOperand::Buffer(address) => [address.offset, address.scalar_offset],
                _ => return false,
            },
            Some(Op::LoadFormatted { address, .. } | Op::StoreFormatted { address, .. }) => {
                [address.offset, address.scalar_offset]
            }
            _ => return false,
        };
        matches!(sites.of.get(&value), Some(&Resource::Buffer(site)) if variant.buffers[site].per_lane)
            && offsets.iter().any(|&offset| graph.constant(offset).is_none())
    })
}

impl<'a> Emitter<'a> {
    /// The array that holds `global`, and its first word there.
    fn locate(&self, global: Global) -> (Expr<'a>, Expr<'a>) {
        let ModuleNeeds { overflow, threads, scratch_words, is_compute, .. } = self.globals.needs;
        let first = match global {
            Global::Lds => overflow.lds,
            Global::Exchange => overflow.exchange,
            Global::Ballots => overflow.exchange.map(|exchange| exchange + threads),
            _ => overflow.scratch,
        };
        let Some(first) = first else { return (self.global(global), self.code.word(0)) };
        let first = self.global(Global::OverflowStart).load() + first;
        let own =
            (global == Global::Scratch && is_compute).then(|| self.global(Global::ThreadIndex).load() * scratch_words);
        (self.global(Global::Overflow), own.map_or(first, |own| first + own))
    }

    /// A word of [`Global::Exchange`] or [`Global::Ballots`].
    pub fn group_word(&self, global: Global, index: Expr<'a>) -> Expr<'a> {
        let (words, first) = self.locate(global);
        words.element(first + index)
    }

    fn whole_array(&self, global: Global, size: u32, is_atomic: bool) -> AccessRange<'a> {
        let (words, first) = self.locate(global);
        let start = if first.constant() == Some(0) { first } else { first << 2 };
        AccessRange { words, is_atomic, start, bytes_left: self.code.word(4 * size), aligned: true, to_next_page: None }
    }

    pub fn lds(&self) -> AccessRange<'a> {
        self.whole_array(Global::Lds, self.globals.needs.lds_words, !self.globals.needs.is_pixel)
    }

    pub fn scratch(&self) -> AccessRange<'a> {
        self.whole_array(Global::Scratch, self.globals.needs.scratch_words, false)
    }
}
