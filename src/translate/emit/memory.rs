//! Turns a buffer, global, scratch or LDS access into an [`AccessRange`], by the descriptor's rules for what is in range.

use super::access::AccessRange;
use super::body::{Emitter, ResultWords, UsedWords};
use super::expr::{Expr, ScalarType};
use super::globals::Global;
use crate::isa::micro::{AccessWidth, BufferAddress, MemoryOperand, Op, Value};
use crate::pm4::{Format, Select};
use crate::translate::Form;
use crate::translate::bind::constants::{BufferRecord, UniformRecord};
use crate::translate::bind::sites::BufferOrigin;
use crate::translate::bind::variant::BufferVariant;

/// The values of OOB_SELECT from which NUM_RECORDS no longer bounds the index.
const UNCHECKED: u32 = 2;
const RAW: u32 = 3;
const ADD_TID_ENABLE: u32 = 1 << 23;

impl<'a> Emitter<'a> {
    /// `site` is the access's buffer, if it has a binding.
    pub fn memory(
        &self,
        op: &Op,
        site: Option<usize>,
        guard: impl FnOnce() -> Expr<'a>,
        wanted: UsedWords,
    ) -> ResultWords<'a> {
        let mut result = ResultWords::new();
        match *op {
            Op::Load { place, unit } => {
                let range = self.access_range(place, site);
                result = wanted.words(unit.words(), |word| match unit {
                    AccessWidth::Words(_) => range.load_word(word as u32),
                    _ => range.load_part(unit.bytes()),
                });
            }
            Op::Store { place, unit, ref data } => {
                let (range, data) = (self.access_range(place, site), self.all(data));
                self.code.when(guard(), || range.store(&data, unit.bytes()));
            }
            Op::Atomic { place, op, ref data, ref compare } => {
                result = self.atomic(self.access_range(place, site), guard(), op, &self.all(data), &self.all(compare));
            }
            Op::LoadFormatted { address, format } => {
                if let Some((format, selects)) = self.format(format, site) {
                    result = self.buffer(false, address, site).load_element(format, selects, wanted);
                }
            }
            Op::StoreFormatted { address, format, ref data } => {
                if let Some((format, selects)) = self.format(format, site) {
                    let (range, data) = (self.buffer(false, address, site), self.all(data));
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
        }
    }

    fn whole_array(&self, global: Global, words: u32, is_atomic: bool) -> AccessRange<'a> {
        let (start, bytes_left) = (self.code.word(0), self.code.word(4 * words));
        AccessRange { words: self.global(global), is_atomic, start, bytes_left, aligned: true }
    }

    fn scratch(&self) -> AccessRange<'a> {
        self.whole_array(Global::Scratch, self.globals.needs.scratch_words, false)
    }

    fn skip(&self, range: AccessRange<'a>, offset: Value) -> AccessRange<'a> {
        range.skip(self.word(offset), self.lifted.alignment.is_whole_words(offset))
    }

    fn access_range(&self, place: MemoryOperand, site: Option<usize>) -> AccessRange<'a> {
        let needs = self.globals.needs;
        match place {
            MemoryOperand::Scalar { base, offset } => match site {
                Some(site) => {
                    let record = self.buffer_record(site);
                    self.arena(record.start, record.bytes, true).skip(self.word(offset) & !3, true)
                }
                None => {
                    let ([low, high], offset) = (base.map(|word| self.word(word)), self.word(offset));
                    let sum = low + offset;
                    self.look_up(sum & !3, high + (offset.signed() >> 31) + sum.below(low).pick(1, 0), true)
                }
            },
            MemoryOperand::ScalarBuffer { descriptor, offset } => {
                let record = self.descriptor_record(descriptor, site).0;
                self.arena(record.start, record.bytes, true).skip(self.word(offset) & !3, true)
            }
            MemoryOperand::Buffer(address) => self.buffer(true, address, site),
            MemoryOperand::Global([low, high]) => self.look_up(self.word(low), self.word(high), false),
            MemoryOperand::Scratch(offset) => self.skip(self.scratch(), offset),
            MemoryOperand::Lds(offset) => self.skip(self.whole_array(Global::Lds, needs.lds_words, true), offset),
        }
    }

    fn look_up(&self, low: Expr<'a>, high: Expr<'a>, aligned: bool) -> AccessRange<'a> {
        let found =
            self.find_mapping.and_then(|finder| self.code.call(finder, &[low, high], Some(ScalarType::Unsigned)));
        let [start, bytes_left] = found.map_or([self.code.word(0); 2], Expr::parts);
        self.arena(start, bytes_left, aligned)
    }

    pub fn record<R: UniformRecord<Expr<'a>>>(&self, first: u32, index: usize) -> R {
        let mut position = first + index as u32 * R::WORDS;
        R::read(|| {
            position += 1;
            self.constant(position - 1)
        })
    }

    fn buffer_record(&self, site: usize) -> BufferRecord<Expr<'a>> {
        self.record(self.lifted.binder.layout.buffers, site)
    }

    fn is_bound(&self, site: Option<usize>) -> bool {
        site.is_some_and(|site| matches!(self.lifted.binder.sites.buffers[site].origin, BufferOrigin::Descriptor(_)))
    }

    /// Returns the record that the CPU wrote for a bound buffer, or else builds one from the descriptor's words.
    fn descriptor_record(
        &self,
        descriptor: [Value; 4],
        site: Option<usize>,
    ) -> (BufferRecord<Expr<'a>>, BufferVariant) {
        if let Some(site) = site.filter(|_| self.is_bound(site)) {
            return (self.buffer_record(site), self.variant.buffers[site]);
        }
        let [low, high, records, flags] = descriptor.map(|word| self.word(word));
        let (mapping, stride, bounds) = (self.look_up(low, high, false), high.field(16, 14), flags.field(28, 2));
        let covered = (stride.equals(0) | bounds.equals(RAW)).pick(records, records * stride);
        let bytes =
            (bounds.equals(UNCHECKED) & records.differs(0)).pick(mapping.bytes_left, covered.min(mapping.bytes_left));
        let records = bounds.below(UNCHECKED).pick(records, u32::MAX);
        (
            BufferRecord { start: mapping.start, bytes, stride, records },
            BufferVariant { unaligned: true, ..BufferVariant::default() },
        )
    }

    /// What ADD_TID_ENABLE adds to the index, if it may be set.
    fn added_lane(&self, address: BufferAddress, site: Option<usize>, variant: BufferVariant) -> Option<Expr<'a>> {
        if self.is_bound(site) {
            return variant.add_lane.then(|| self.lane());
        }
        let flags = address.descriptor[3];
        let may_add = self.graph.constant(flags).is_none_or(|flags| flags & ADD_TID_ENABLE != 0);
        (may_add && self.globals.needs.is_compute)
            .then(|| (self.word(flags) & ADD_TID_ENABLE).differs(0).pick(self.lane(), 0))
    }

    /// `by_word` says that each word of the access has its own range check.
    fn buffer(&self, by_word: bool, address: BufferAddress, site: Option<usize>) -> AccessRange<'a> {
        let (record, variant) = self.descriptor_record(address.descriptor, site);
        if variant.per_lane {
            // The scalar offset counts the bytes of a whole wave.
            let lane_offset = self.word(address.scalar_offset) / self.lifted.program.setup.wave.lanes();
            return self.skip(self.scratch().skip(lane_offset, true), address.offset);
        }
        let mut range = self.arena(record.start, record.bytes, !variant.unaligned);
        let index = address.index.map(|index| self.word(index));
        if let Some(index) = index.into_iter().chain(self.added_lane(address, site, variant)).reduce(|a, b| a + b) {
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
        let rest = record.stride - self.word(address.offset).min(record.stride);
        if by_word {
            AccessRange { bytes_left: range.bytes_left.min((rest + 3) & !3), ..range }
        } else {
            range.only_if(rest.differs(0))
        }
    }
}
