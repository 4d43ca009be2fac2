//! Bounds-checked loads and stores of bytes, words and formatted elements in an array of words.

use naga::AtomicFunction;
use rustc_hash::FxHashMap;

use super::body::{ResultWords, UsedWords};
use super::expr::Expr;
use super::format;
use crate::isa::micro::AccessWidth;
use crate::pm4::{Format, Select};
use crate::translate::PAGE_BYTES;

/// The bytes that an access may reach.
#[derive(Clone, Copy)]
pub struct AccessRange<'a> {
    pub words: Expr<'a>,
    /// Other invocations share the words, so parts of one are changed atomically.
    pub is_atomic: bool,
    /// A byte offset in `words`.
    pub start: Expr<'a>,
    /// How many bytes from there are in range.
    pub bytes_left: Expr<'a>,
    /// `start` is known to be a multiple of 4.
    pub aligned: bool,
    /// For an access through the page table: how many words further than usual the next page lies.
    pub to_next_page: Option<Expr<'a>>,
}

/// The words that have been loaded from one start. A load is what a software adapter is slowest to compile.
pub struct LoadedWords<'a, 'k> {
    /// By their distance from that start.
    pub known: &'k mut FxHashMap<u32, Expr<'a>>,
    /// The distance of this access's first word.
    pub first: u32,
}

impl<'a> LoadedWords<'a, '_> {
    fn get(&mut self, range: AccessRange<'a>, index: u32) -> Expr<'a> {
        *self.known.entry(self.first + index).or_insert_with(|| range.word(index).load())
    }
}

impl<'a> AccessRange<'a> {
    /// Returns the part of the range from `offset` on.
    pub fn skip(self, offset: Expr<'a>, aligned: bool) -> Self {
        let bytes_left = self.bytes_left - offset.min(self.bytes_left);
        Self { start: self.start + offset, bytes_left, aligned: self.aligned && aligned, ..self }
    }

    pub fn only_if(self, condition: Expr<'a>) -> Self {
        Self { bytes_left: condition.pick(self.bytes_left, 0), ..self }
    }

    pub fn holds(self, bytes: u32) -> Expr<'a> {
        self.bytes_left.at_least(bytes)
    }

    /// The nth word from the one that holds `start`.
    pub fn word(self, index: u32) -> Expr<'a> {
        let position = (self.start + 4 * index) >> 2;
        self.words.element(match self.to_next_page.filter(|_| index > 0) {
            Some(distance) => position + (position & (PAGE_BYTES as u32 / 4 - 1)).below(index).pick(distance, 0),
            None => position,
        })
    }

    fn shift(self) -> Expr<'a> {
        (self.start & 3) << 3
    }

    /// The four bytes at `start + 4 * index`, with no bounds check.
    fn unchecked(self, index: u32, loaded: &mut LoadedWords<'a, '_>) -> Expr<'a> {
        let low = loaded.get(self, index);
        if self.aligned {
            return low;
        }
        let shift = self.shift();
        (low >> shift) | ((loaded.get(self, index + 1) << 1) << (shift ^ 31))
    }

    pub fn load(self, unit: AccessWidth, wanted: UsedWords, mut loaded: LoadedWords<'a, '_>) -> ResultWords<'a> {
        wanted.words(unit.words(), |index| match (unit, index as u32) {
            (AccessWidth::Words(_), index) => self.holds(4 * index + 4).pick(self.unchecked(index, &mut loaded), 0),
            (AccessWidth::Short, _) => self.holds(2).pick(self.unchecked(0, &mut loaded).field(0, 16), 0),
            (AccessWidth::Byte, _) => self.holds(1).pick((loaded.get(self, 0) >> self.shift()).field(0, 8), 0),
        })
    }

    pub fn load_word(self) -> Expr<'a> {
        self.holds(4).pick(self.unchecked(0, &mut LoadedWords { known: &mut FxHashMap::default(), first: 0 }), 0)
    }

    /// An element that is not wholly in range reads as zeros. `known` has any of its words that need no load.
    pub fn load_element(
        self,
        format: Format,
        selects: [Select; 4],
        wanted: UsedWords,
        mut known: FxHashMap<u32, Expr<'a>>,
    ) -> ResultWords<'a> {
        let in_range = self.holds(format.bytes());
        let mut words = [None; 4];
        let mut loaded = LoadedWords { known: &mut known, first: 0 };
        wanted.words(4, |component| {
            format::select(self.start.code, selects[component], format.one(), |index| {
                let channel = format.channels().nth(index)?;
                let word = channel.offset / 32;
                let word =
                    *words[word as usize].get_or_insert_with(|| in_range.pick(self.unchecked(word, &mut loaded), 0));
                Some(format::decode(channel, word.field(channel.offset % 32, channel.bits)))
            })
        })
    }

    /// Stores the first `bytes` of `data`. Each word has its own range check.
    pub fn store(self, data: &[Expr<'a>], bytes: u32) {
        let code = self.start.code;
        for (&value, index) in data.iter().zip(0..) {
            let size = (bytes - 4 * index).min(4);
            let whole = || self.word(index).store(value);
            let in_parts = || self.store_parts(index, value.word(), size);
            code.when(self.holds(4 * index + size), || match (size, self.aligned) {
                (4, true) => whole(),
                (4, false) => code.choose((self.start & 3).equals(0), code.nested(whole), code.nested(in_parts)),
                _ => in_parts(),
            });
        }
    }

    fn store_parts(self, index: u32, value: Expr<'a>, bytes: u32) {
        let (code, shift) = (self.start.code, self.shift());
        let mask = code.word(u32::MAX >> (32 - 8 * bytes));
        self.replace(index, mask << shift, value << shift);
        if bytes > 1 && !self.aligned {
            let [mask, value] = [mask, value].map(|bits| (bits >> 1) >> (shift ^ 31));
            code.when(mask.differs(0), || self.replace(index + 1, mask, value));
        }
    }

    fn replace(self, index: u32, mask: Expr<'a>, value: Expr<'a>) {
        let word = self.word(index);
        if self.is_atomic {
            word.atomic(AtomicFunction::And, !mask);
            word.atomic(AtomicFunction::InclusiveOr, value & mask);
        } else {
            word.store((word.load() & !mask) | (value & mask));
        }
    }

    /// Channels that `data` lacks become 0.
    pub fn store_element(self, format: Format, selects: [Select; 4], data: &[Expr<'a>]) {
        let words = format::pack(self.start.code, format, selects, data);
        self.only_if(self.holds(format.bytes())).store(&words, format.bytes());
    }
}
