//! An image access whose descriptor, sampler or stored level is not draw-uniform becomes one access for each value that
//! it may have. Its result is selected among theirs.

use std::mem::offset_of;

use super::Lifter;
use super::alternatives::Alternatives;
use crate::isa::micro::{
    AccessWidth, AtomicOp, Binary, ImageAccess, ImageAction, MemoryOperand, Op, Sampling, Type, Value,
};
use crate::pm4::state::ImageChoices;
use crate::translate::choices::{self, DescriptorPair, Request};
use crate::translate::graph::{Graph, Node};

const MAX_LEVELS: u32 = 16;

fn pair_of(access: &mut ImageAccess) -> impl Iterator<Item = &mut Value> {
    let sampler: &mut [Value] = match &mut access.action {
        ImageAction::Sample(Sampling { sampler, .. }) | ImageAction::QueryLevel { sampler } => sampler,
        _ => &mut [],
    };
    access.descriptor.iter_mut().chain(sampler)
}

impl Lifter<'_> {
    pub(super) fn image(&mut self, mut access: ImageAccess, guard: Value, lane: usize) -> Value {
        let words: Vec<Value> = pair_of(&mut access).map(|word| *word).collect();
        let is_uniform = words.iter().all(|&word| self.build.graph.is_draw_uniform(word));
        let mut found = Alternatives::default();
        match if is_uniform { None } else { self.site() } {
            None => self.by_level(access, Graph::TRUE, (guard, lane), &mut found),
            Some(site) => {
                let mut is_lacking = guard;
                for offer in 0..self.launch.images.counts[site] {
                    let (mut offered, mut is_right) = (access, Graph::TRUE);
                    for (word, number) in pair_of(&mut offered).zip(0..) {
                        let own = std::mem::replace(word, self.offered_word(site, offer, number));
                        let is_same = self.build.binary(Binary::Equal, own, *word);
                        is_right = self.build.binary(Binary::And, is_right, is_same);
                    }
                    self.by_level(offered, is_right, (guard, lane), &mut found);
                    let is_wrong = self.build.not(is_right);
                    is_lacking = self.build.binary(Binary::And, is_lacking, is_wrong);
                }
                found.otherwise = Some(self.request(site, &words, is_lacking));
            }
        }
        self.name_alternatives(found)
    }

    /// The number of the current instruction among those that choose. One past the limit is refused later.
    fn site(&mut self) -> Option<usize> {
        let (sites, origin) = (&mut self.build.graph.choosing, self.build.origin);
        let site = sites.iter().position(|&other| other == origin).unwrap_or(sites.len());
        sites.extend((site == sites.len() && site < ImageChoices::MAX_SITES).then_some(origin));
        (site < ImageChoices::MAX_SITES).then_some(site)
    }

    /// An image that is stored to is bound a level at a time.
    fn by_level(
        &mut self,
        access: ImageAccess,
        is_right: Value,
        (guard, lane): (Value, usize),
        found: &mut Alternatives,
    ) {
        let varying = match access.action {
            ImageAction::Store { level, .. } => level,
            ImageAction::Load { level } => level.filter(|_| self.lowered.stores_to_images),
            _ => None,
        };
        let varying = varying.filter(|&level| !self.build.graph.is_draw_uniform(level));
        for number in 0..varying.map_or(1, |_| MAX_LEVELS) {
            let (mut access, mut is_right) = (access, is_right);
            if let (Some(own), ImageAction::Store { level, .. } | ImageAction::Load { level }) =
                (varying, &mut access.action)
            {
                *level = Some(self.build.word(number));
                let is_level = self.build.with(Binary::Equal, own, number);
                is_right = self.build.binary(Binary::And, is_right, is_level);
            }
            let guard = self.build.binary(Binary::And, guard, is_right);
            let node = Node::Ordered { op: Op::Image(Box::new(access)), guard, lane: lane as u8 };
            found.accesses.push((is_right, self.build.append(node, Type::Word)));
        }
    }

    /// The CPU loads an offer as it does any descriptor.
    fn offered_word(&mut self, site: usize, offer: u8, word: u8) -> Value {
        let address = choices::offers(self.lowered.setup.stage, site).get();
        let base = [address as u32, (address >> 32) as u32].map(|half| self.build.word(half));
        let offset = self.build.word(u32::from(offer) * size_of::<DescriptorPair>() as u32);
        let load = Op::Load { place: MemoryOperand::Scalar { base, offset }, unit: AccessWidth::Words(12) };
        let load = self.build.intern(Node::Pure(load), Type::Word);
        self.build.extract(load, word)
    }

    /// Enters `words` in the table of requests where `is_lacking`. Returns a load that gives 0.
    fn request(&mut self, site: usize, words: &[Value], is_lacking: Value) -> Value {
        let (site, one) = (self.build.word(site as u32), self.build.word(1));
        let hash = words.iter().fold(site, |hash, &word| {
            let mixed = self.build.binary(Binary::Xor, hash, word);
            self.build.with(Binary::Mul, mixed, 0x9e37_79b1)
        });
        let entry = self.build.with(Binary::ShiftRight, hash, 32 - Request::ENTRIES_LOG2);
        let entry = self.build.with(Binary::Mul, entry, size_of::<Request>() as u32);
        let table = (Request::table(self.lowered.setup.stage), Request::TABLE_BYTES);
        let field = |this: &mut Self, offset: usize| {
            let offset = this.build.with(Binary::Add, entry, offset as u32);
            this.own_buffer(table, offset)
        };
        let op = Op::Atomic {
            place: field(self, offset_of!(Request, taken)),
            op: AtomicOp::Swap,
            data: vec![one],
            compare: Vec::new(),
        };
        let take = self.build.append(Node::Ordered { op, guard: is_lacking, lane: 0 }, Type::Word);
        let was_taken = self.build.extract(take, 0);
        let was_free = self.build.with(Binary::Equal, was_taken, 0);
        let guard = self.build.binary(Binary::And, is_lacking, was_free);
        let data: Vec<_> = std::iter::once(site).chain(words.iter().copied()).collect();
        let op = Op::Store {
            place: field(self, offset_of!(Request, site)),
            unit: AccessWidth::Words(data.len() as u8),
            data,
        };
        self.build.append(Node::Ordered { op, guard, lane: 0 }, Type::Word);
        let op = Op::Load { place: field(self, offset_of!(Request, zero)), unit: AccessWidth::Words(1) };
        self.build.append(Node::Ordered { op, guard: Graph::TRUE, lane: 0 }, Type::Word)
    }
}
