//! Where a workgroup keeps its LDS, the words through which its lanes exchange values, and its scratch memory.
//!
//! What the adapter's workgroup memory cannot hold lies in the overflow buffer, in which each group has a part. So does
//! large scratch memory that is indexed: lavapipe takes minutes to compile a large private array.

use super::access::AccessRange;
use super::body::Emitter;
use super::expr::Expr;
use super::globals::{Global, ModuleNeeds};
use crate::isa::micro::{MemoryOperand, Op};
use crate::translate::bind::sites::Resource;
use crate::translate::bind::variant::Variant;
use crate::translate::{Form, Lifted};

/// The most scratch words that a compute module indexes in a private array.
const MAX_PRIVATE_WORDS: u32 = 64;

/// The first word of each thing in a group's part of the overflow buffer, if it lies there.
#[derive(Clone, Copy, Default)]
pub struct Overflow {
    lds: Option<u32>,
    /// The ballots follow it.
    exchange: Option<u32>,
    scratch: Option<u32>,
    /// The size of a group's part.
    pub words: u32,
}

impl Overflow {
    pub fn new(lifted: &Lifted, variant: &Variant, needs: ModuleNeeds, workgroup_bytes: u32) -> Self {
        let uses_lds = lifted.on_device.iter().any(|value| lifted.graph.node(value).op().is_some_and(Op::uses_lds));
        let lds = if uses_lds { needs.lds_words } else { 0 };
        // wgpu rounds each variable up to 16 bytes.
        let exchange =
            if lifted.form == Form::Wave { needs.threads + (needs.threads / 32).next_multiple_of(4) } else { 0 };
        let (most, mut words) = (workgroup_bytes / 4, 0);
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

    pub fn holds_lds(self) -> bool {
        self.lds.is_some()
    }
}

/// Whether any access to scratch memory has an offset that is not a constant. If none has, its words become registers.
pub fn indexes_scratch(lifted: &Lifted, variant: &Variant) -> bool {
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
        let ModuleNeeds { overflow, threads, scratch_words, .. } = self.globals.needs;
        let first = match global {
            Global::Lds => overflow.lds,
            Global::Exchange => overflow.exchange,
            Global::Ballots => overflow.exchange.map(|exchange| exchange + threads),
            _ => overflow.scratch,
        };
        let Some(first) = first else { return (self.global(global), self.code.word(0)) };
        let first = self.global(Global::OverflowStart).load() + first;
        let own = (global == Global::Scratch).then(|| self.global(Global::ThreadIndex).load() * scratch_words);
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
        self.whole_array(Global::Lds, self.globals.needs.lds_words, true)
    }

    pub fn scratch(&self) -> AccessRange<'a> {
        self.whole_array(Global::Scratch, self.globals.needs.scratch_words, false)
    }
}
