//! Turns a buffer, global, scratch or LDS access into an [`AccessRange`], by the descriptor's rules for what is in range.

use rustc_hash::FxHashMap;

use super::access::{AccessRange, LoadedWords};
use super::body::{Emitter, ResultWords, UsedWords};
use super::expr::Expr;
use super::globals::Global;
use super::lookup::{Access, GuestAccess};
use crate::isa::micro::{AccessWidth, Binary, BufferAddress, MemoryOperand, Op, Value};
use crate::pm4::{Format, Select};
use crate::translate::bind::constants::{BufferRecord, PagedBufferRecord, UniformRecord};
use crate::translate::bind::sites::BufferOrigin;
use crate::translate::graph::{Graph, Node};
use crate::translate::{Form, Usage};

/// Values of OOB_SELECT.
const INDEX_AND_OFFSET: u32 = 0;
const INDEX: u32 = 1;
const UNCHECKED: u32 = 2;
const RAW: u32 = 3;
const ADD_TID_ENABLE: u32 = 1 << 23;

/// A place in a buffer from which loads lie whole words apart: the buffer, and the address without that distance.
pub type LoadStart = (usize, BufferAddress);

impl<'a> Emitter<'a> {
    /// `site` is the access's buffer, if it has a binding.
    pub fn memory(
        &self,
        op: &Op,
        site: Option<usize>,
        guard: &dyn Fn() -> Expr<'a>,
        wanted: UsedWords,
    ) -> ResultWords<'a> {
        let mut result = ResultWords::new();
        let unformatted = |place: MemoryOperand, bytes, usage| {
            let access =
                Access { by_word: bytes >= 4, is_scalar: place.is_scalar(), ..Access::whole(bytes, usage, guard) };
            self.access_range(place, site, access)
        };
        let index_stride = site.and_then(|site| self.variant.buffers[site].index_stride);
        match *op {
            // The words of a swizzled record lie apart.
            Op::Load { place: MemoryOperand::Buffer(address), unit: AccessWidth::Words(count) }
                if index_stride.is_some() =>
            {
                result = wanted.words(count.into(), |word| {
                    let at = self.swizzled_buffer(address, site, 4 * word as u32);
                    self.look_up(at, Access::whole(4, Usage::Read, guard)).load_word()
                });
            }
            Op::Store { place: MemoryOperand::Buffer(address), unit: AccessWidth::Words(_), ref data }
                if index_stride.is_some() =>
            {
                for (word, skipped) in self.all(data).into_iter().zip((0..).step_by(4)) {
                    let range = self
                        .look_up(self.swizzled_buffer(address, site, skipped), Access::whole(4, Usage::Written, guard));
                    self.code.when(guard(), || range.store(&[word], 4));
                }
            }
            Op::Load { place, unit } => {
                let range = unformatted(place, unit.bytes().min(4 * wanted.extent(unit.words())), Usage::Read);
                let (mut shared, mut own) = (self.loaded.borrow_mut(), self.fetched_words(place, site));
                let loaded = match self.load_start(place, site).filter(|_| own.is_empty()) {
                    Some((start, first)) => {
                        let mut loaded = LoadedWords { known: shared.entry(start).or_default(), first };
                        self.load_ahead(range, wanted.extent(unit.words()) + u32::from(!range.aligned), &mut loaded);
                        loaded
                    }
                    None => LoadedWords { known: &mut own, first: 0 },
                };
                result = range.load(unit, wanted, loaded);
            }
            Op::Store { place, unit, ref data } => {
                let (range, data) = (unformatted(place, unit.bytes(), Usage::Written), self.all(data));
                self.code.when(guard(), || range.store(&data, unit.bytes()));
            }
            Op::Atomic { place, op, ref data, ref compare } => {
                let range = self.access_range(place, site, Access::atomic(4 * data.len() as u32, guard));
                result = self.atomic(range, guard(), op, &self.all(data), &self.all(compare));
            }
            Op::LoadFormatted { address, format } => {
                if let Some((format, selects)) = self.format(format, site) {
                    let range = self.buffer(false, address, site, Access::whole(format.bytes(), Usage::Read, guard));
                    result = range.load_element(
                        format,
                        selects,
                        wanted,
                        self.fetched_words(MemoryOperand::Buffer(address), site),
                    );
                }
            }
            Op::StoreFormatted { address, format, ref data } => {
                if let Some((format, selects)) = self.format(format, site) {
                    let range = self.buffer(false, address, site, Access::whole(format.bytes(), Usage::Written, guard));
                    let data = self.all(data);
                    self.code.when(guard(), || range.store_element(format, selects, &data));
                }
            }
            _ => {}
        }
        // The lanes of a wave see each other's LDS accesses in program order.
        if op.uses_lds() && self.lifted.form == Form::Wave {
            self.workgroup_barrier();
        }
        result
    }

    /// The words of a load that the host's vertex fetch gives, by their index.
    fn fetched_words(&self, place: MemoryOperand, site: Option<usize>) -> FxHashMap<u32, Expr<'a>> {
        let fetch = (0..).zip(self.fetches).find(|(_, fetch)| {
            let load = &self.lifted.binder.record_loads[fetch.load];
            (Some(load.site), MemoryOperand::Buffer(load.address)) == (site, place)
        });
        let words = fetch.into_iter().flat_map(|(at, fetch)| (0..fetch.words).map(move |word| (at, word)));
        words.map(|(at, word)| (word, self.global(Global::Fetched(at)).at(word).load())).collect()
    }

    /// Has one loop load those of an access's `words` that are new, where that is worth it.
    fn load_ahead(&self, range: AccessRange<'a>, words: u32, loaded: &mut LoadedWords<'a, '_>) {
        /// After half this many words from one start, the program is likely to go on.
        const RUN_WORDS: u32 = 16;
        let Some(first) = (0..words).find(|index| !loaded.known.contains_key(&(loaded.first + index))) else { return };
        let count = if loaded.known.len() as u32 >= RUN_WORDS / 2 { RUN_WORDS } else { words - first };
        if let Some(words) = (count > 2).then(|| self.load_in_loop(range, first, count)).flatten() {
            loaded.known.extend((loaded.first + first..).zip(words));
        }
    }

    /// The start of a load from a placed buffer, and its distance from there in words.
    fn load_start(&self, place: MemoryOperand, site: Option<usize>) -> Option<(LoadStart, u32)> {
        let MemoryOperand::Buffer(address) = place else { return None };
        let site = self.bound_site(site).filter(|&site| !self.variant.buffers[site].paged)?;
        let (offset, added) = match *self.graph.node(address.offset) {
            Node::Pure(Op::Binary(Binary::Add, offset, added)) => (offset, added),
            _ => (Graph::ZERO, address.offset),
        };
        Some(match self.graph.constant(added).filter(|bytes| bytes.is_multiple_of(4)) {
            Some(bytes) => ((site, BufferAddress { offset, ..address }), bytes / 4),
            None => ((site, address), 0),
        })
    }

    fn format(&self, in_instruction: Option<u8>, site: Option<usize>) -> Option<(Format, [Select; 4])> {
        let format = match in_instruction {
            Some(code) => Some((Format::from_code(code.into())?, Select::IDENTITY)),
            None => self.variant.buffers[site?].format,
        };
        format.filter(|(format, _)| !format.is_compressed())
    }

    pub fn arena(&self, start: Expr<'a>, bytes_left: Expr<'a>, aligned: bool) -> AccessRange<'a> {
        AccessRange {
            words: self.global(Global::Arena),
            is_atomic: self.globals.needs.arena_is_atomic,
            start,
            bytes_left,
            aligned,
            to_next_page: None,
        }
    }

    fn skip(&self, range: AccessRange<'a>, offset: Value) -> AccessRange<'a> {
        range.skip(self.word(offset), self.lifted.is_whole_words(offset))
    }

    fn access_range(&self, place: MemoryOperand, site: Option<usize>, access: Access<'a, '_>) -> AccessRange<'a> {
        match place {
            MemoryOperand::Scalar { base, offset } => {
                let offset = self.word(offset);
                if let Some(record) = self.placed_record(site) {
                    return self.arena(record.start, record.bytes, true).skip(offset & !3, true);
                }
                let [low, high] = self.paged_words(base, site);
                let at = GuestAccess::unbounded([low, high + (offset.signed() >> 31)], true).plus(offset, true);
                self.look_up(GuestAccess { low: at.low & !3, ..at }, access)
            }
            MemoryOperand::ScalarBuffer { descriptor, offset } => {
                let offset = self.word(offset) & !3;
                if let Some(record) = self.placed_record(site) {
                    return self.arena(record.start, record.bytes, true).skip(offset, true);
                }
                let [low, high, records, flags] = self.paged_words(descriptor, site);
                let stride = flags.field(28, 2).equals(RAW).pick(1, high.field(16, 14).max(1));
                let bytes = high_product(records, stride).equals(0).pick(records * stride, u32::MAX);
                let at = GuestAccess { low: low & !3, high, bytes_left: after(bytes, offset), aligned: true };
                self.look_up(at.plus(offset, true), access)
            }
            MemoryOperand::Buffer(address) => self.buffer(true, address, site, access),
            MemoryOperand::Global(address) => {
                self.look_up(GuestAccess::unbounded(address.map(|word| self.word(word)), false), access)
            }
            MemoryOperand::Scratch(offset) => self.skip(self.scratch(), offset),
            MemoryOperand::Lds(offset) => self.skip(self.lds(), offset),
        }
    }

    pub fn record<R: UniformRecord<Expr<'a>>>(&self, first: u32, index: usize) -> R {
        let mut position = first + index as u32 * R::WORDS;
        R::read(|| {
            position += 1;
            self.constant(position - 1)
        })
    }

    /// Leaves out a site that only gives a format.
    fn bound_site(&self, site: Option<usize>) -> Option<usize> {
        site.filter(|&site| !matches!(self.lifted.binder.sites.buffers[site].origin, BufferOrigin::FormatOnly(_)))
    }

    /// The record of a buffer that lies whole in the arena.
    fn placed_record(&self, site: Option<usize>) -> Option<BufferRecord<Expr<'a>>> {
        let site = self.bound_site(site).filter(|&site| !self.variant.buffers[site].paged)?;
        Some(self.record(self.lifted.binder.layout.buffers, site))
    }

    /// The words of a paged descriptor or base: from its record if it is bound, else as the program has them.
    fn paged_words<const N: usize>(&self, words: [Value; N], site: Option<usize>) -> [Expr<'a>; N] {
        let Some(site) = self.bound_site(site) else { return words.map(|word| self.word(word)) };
        let PagedBufferRecord { low, high, records, flags } = self.record(self.lifted.binder.layout.buffers, site);
        std::array::from_fn(|word| [low, high, records, flags][word])
    }

    /// The index, with what ADD_TID_ENABLE adds to it.
    fn index(&self, address: BufferAddress, site: Option<usize>) -> Option<Expr<'a>> {
        let lane = match (self.bound_site(site), address.descriptor[3]) {
            (Some(site), _) => self.variant.buffers[site].add_lane.then(|| self.lane()),
            (None, flags) => {
                let may_add = self.graph.constant(flags).is_none_or(|flags| flags & ADD_TID_ENABLE != 0);
                (may_add && self.globals.needs.is_compute)
                    .then(|| (self.word(flags) & ADD_TID_ENABLE).differs(0).pick(self.lane(), 0))
            }
        };
        address.index.map(|index| self.word(index)).into_iter().chain(lane).reduce(|a, b| a + b)
    }

    /// A buffer may be larger than 4 GiB, so addresses are worked out in two words.
    fn paged_buffer(&self, by_word: bool, address: BufferAddress, site: Option<usize>) -> GuestAccess<'a> {
        let [low, high, records, flags] = self.paged_words(address.descriptor, site);
        let (stride, bounds) = (high.field(16, 14), flags.field(28, 2));
        let aligned = self.bound_site(site).is_some_and(|site| !self.variant.buffers[site].unaligned);
        let (mut at, mut raw_left) = (GuestAccess::unbounded([low, high], aligned), records);
        let index = self.index(address, site);
        if let Some(index) = index {
            let (offset, carried) = (index * stride, high_product(index, stride));
            at = GuestAccess { high: at.high + carried, ..at }.plus(offset, true);
            raw_left = carried.equals(0).pick(after(raw_left, offset), 0);
        }
        for offset in [address.offset, address.scalar_offset] {
            if self.graph.constant(offset) != Some(0) {
                at = at.plus(self.word(offset), self.lifted.is_whole_words(offset));
                raw_left = after(raw_left, self.word(offset));
            }
        }
        // An access that starts within the stride is in range.
        let rest = after(stride, self.word(address.offset));
        let in_record = if by_word { (rest + 3) & !3 } else { rest.differs(0).pick(u32::MAX, 0) };
        let checked_index = bounds.equals(UNCHECKED).pick(0, index.unwrap_or_else(|| self.code.word(0)));
        let indexed_left =
            checked_index.below(records).pick(bounds.equals(INDEX_AND_OFFSET).pick(in_record, u32::MAX), 0);
        GuestAccess { bytes_left: bounds.equals(RAW).pick(raw_left, indexed_left), ..at }
    }

    /// The word of a swizzled buffer that lies `skipped` bytes into an access.
    fn swizzled_buffer(&self, address: BufferAddress, site: Option<usize>, skipped: u32) -> GuestAccess<'a> {
        let [low, high, records, flags] = self.paged_words(address.descriptor, site);
        let (stride, bounds, variant) =
            (high.field(16, 14), flags.field(28, 2), site.map(|site| self.variant.buffers[site]));
        let (group, aligned) = variant.map_or((1, false), |it| (it.index_stride.unwrap_or(1), !it.unaligned));
        let (index, offset) =
            (self.index(address, site).unwrap_or_else(|| self.code.word(0)), self.word(address.offset) + skipped);
        let within = (index / group * stride + (offset & !3)) * group
            + index % group * 4
            + (offset & 3)
            + self.word(address.scalar_offset);
        let in_range = bounds.equals(UNCHECKED).pick(0, index).below(records)
            & (offset.below(stride) | bounds.equals(INDEX) | bounds.equals(UNCHECKED));
        let bytes_left =
            (bounds.equals(RAW) & stride.equals(0)).pick(after(records, within), in_range.pick(u32::MAX, 0));
        let is_whole = [address.offset, address.scalar_offset].iter().all(|&it| self.lifted.is_whole_words(it));
        GuestAccess { bytes_left, ..GuestAccess::unbounded([low, high], aligned).plus(within, is_whole) }
    }

    /// `by_word` says that each word of the access has its own range check.
    fn buffer(
        &self,
        by_word: bool,
        address: BufferAddress,
        site: Option<usize>,
        access: Access<'a, '_>,
    ) -> AccessRange<'a> {
        let Some((record, variant)) = self.placed_record(site).zip(site.map(|site| self.variant.buffers[site])) else {
            let is_swizzled = site.is_some_and(|site| self.variant.buffers[site].index_stride.is_some());
            let at = if is_swizzled {
                self.swizzled_buffer(address, site, 0)
            } else {
                self.paged_buffer(by_word, address, site)
            };
            return self.look_up(at, access);
        };
        if variant.per_lane {
            // The scalar offset counts the bytes of a whole wave.
            let lane_offset = self.word(address.scalar_offset) / self.lifted.program.setup.wave.lanes();
            return self.skip(self.scratch().skip(lane_offset, true), address.offset);
        }
        let mut range = self.arena(record.start, record.bytes, !variant.unaligned);
        if let Some(index) = self.index(address, site) {
            range = range.only_if(index.below(record.records)).skip(index * record.stride, true);
        }
        let offsets = [address.offset, address.scalar_offset].into_iter();
        let range = offsets
            .filter(|&offset| self.graph.constant(offset) != Some(0))
            .fold(range, |range, offset| self.skip(range, offset));
        if !variant.bounds_offset {
            return range;
        }
        // An access that starts within the stride is in range.
        let rest = after(record.stride, self.word(address.offset));
        if by_word {
            AccessRange { bytes_left: range.bytes_left.min((rest + 3) & !3), ..range }
        } else {
            range.only_if(rest.differs(0))
        }
    }
}

/// What is left of `bytes` after `offset`.
fn after<'a>(bytes: Expr<'a>, offset: Expr<'a>) -> Expr<'a> {
    bytes - offset.min(bytes)
}

/// The high word of a product. A stride has 14 bits.
fn high_product<'a>(count: Expr<'a>, stride: Expr<'a>) -> Expr<'a> {
    ((count >> 16) * stride + (((count & 0xffff) * stride) >> 16)) >> 16
}
