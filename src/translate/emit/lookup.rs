//! Accesses through the page table. [`crate::translate::page_table`] describes it and the log.

use naga::{AtomicFunction, DerivativeControl, Handle, Span, Statement};

use super::access::AccessRange;
use super::body::Emitter;
use super::entry_point::EntryPointBuilder;
use super::expr::{Expr, ScalarType};
use super::function::FunctionBuilder;
use super::globals::{Global, Globals};
use crate::translate::bind::constants::{PagingRecord, UniformLayout, UniformRecord};
use crate::translate::interface::Usage;
use crate::translate::page_table::{
    ABSENT, CERTAIN, INDEX_SHIFT, MARK_LOG2, MARKS_IN_PAGE, MULTIPLIERS, OCCUPIED, PAGE_LOG2,
};

const PAGE_BYTES: u32 = 1 << PAGE_LOG2;

/// What an instruction does at its address.
#[derive(Clone, Copy)]
pub struct Access<'a, 'g> {
    pub bytes: u32,
    /// Each word has its own range check.
    pub by_word: bool,
    pub reads: bool,
    pub writes: bool,
    /// It is made even if the lane is not active.
    pub is_scalar: bool,
    /// Whether the lane is active.
    pub guard: &'g dyn Fn() -> Expr<'a>,
}

/// A guest address, and how many bytes from there are in range.
#[derive(Clone, Copy)]
pub struct GuestAccess<'a> {
    pub low: Expr<'a>,
    pub high: Expr<'a>,
    pub bytes_left: Expr<'a>,
    pub aligned: bool,
}

impl<'a> GuestAccess<'a> {
    pub fn unbounded([low, high]: [Expr<'a>; 2], aligned: bool) -> Self {
        Self { low, high, bytes_left: low.code.word(u32::MAX), aligned }
    }

    /// Moves the address, and leaves the bound alone.
    pub fn plus(self, offset: Expr<'a>, aligned: bool) -> Self {
        let low = self.low + offset;
        Self { low, high: self.high + low.below(self.low).pick(1, 0), aligned: self.aligned && aligned, ..self }
    }
}

impl<'a> Emitter<'a> {
    /// Finds an access in the arena, and logs it. All of it is out of range if a page is absent.
    pub fn look_up(&self, at: GuestAccess<'a>, access: Access<'a, '_>) -> AccessRange<'a> {
        let (code, layout) = (self.code, self.lifted.binder.layout);
        let bytes = match at.bytes_left.constant() {
            Some(u32::MAX) => code.word(access.bytes),
            _ if access.by_word => at.bytes_left.min(access.bytes) & !3,
            _ => at.bytes_left.at_least(access.bytes).pick(access.bytes, 0),
        };
        let active = (access.guard)();
        let (bytes, certain) = match access.is_scalar {
            true => (bytes, active.pick(CERTAIN, 0)),
            false => (active.pick(bytes, 0), code.word(CERTAIN)),
        };
        let record = paging_record(self.globals, code, layout);
        let marks = if access.writes { record.writes } else { record.reads };
        let function = *self.find_page.get_or_init(|| find_page(self.globals, layout));
        let found = code.call(function, &[at.low, at.high, bytes, marks, certain], Some(ScalarType::Unsigned));
        let [start, to_next_page, bytes_left, index] = found.map_or([code.word(0); 4], Expr::parts);
        if access.writes && access.reads {
            code.when(bytes_left.differs(0), || mark(self.globals, record.reads, index, at.low, bytes));
        }
        AccessRange { to_next_page: Some(to_next_page), ..self.arena(start, bytes_left, at.aligned) }
    }
}

impl<'a, 'g> Access<'a, 'g> {
    /// An access that is in or out of range as a whole.
    pub fn whole(bytes: u32, usage: Usage, guard: &'g dyn Fn() -> Expr<'a>) -> Self {
        let writes = usage == Usage::Written;
        Self { bytes, by_word: false, reads: !writes, writes, is_scalar: false, guard }
    }

    pub fn atomic(bytes: u32, guard: &'g dyn Fn() -> Expr<'a>) -> Self {
        Self { reads: true, ..Self::whole(bytes, Usage::Written, guard) }
    }
}

fn mark<'a>(globals: &Globals, marks: Expr<'a>, page_index: Expr<'a>, low: Expr<'a>, bytes: Expr<'a>) {
    let (code, words) = (low.code, ((low & 3) + bytes + 3) >> 2);
    let position = marks + page_index * MARKS_IN_PAGE + low.field(MARK_LOG2, PAGE_LOG2 - MARK_LOG2);
    let bits = ((code.word(1) << words) - 1) << low.field(2, MARK_LOG2 - 2);
    globals.get(code, Global::AccessLog).element(position).atomic(AtomicFunction::InclusiveOr, bits);
}

/// `page` is the two words of its number, and `certain` is [`CERTAIN`] or 0.
fn log_fault<'a>(globals: &Globals, fault_bits: Expr<'a>, [low, high]: [Expr<'a>; 2], certain: Expr<'a>) {
    let rest = low.code.word(32) - fault_bits;
    let upper = high << rest | low >> fault_bits;
    let position = ((low << rest) ^ (upper * MULTIPLIERS[0])) >> rest;
    globals.get(low.code, Global::AccessLog).element(position).atomic(AtomicFunction::Max, (upper + 1) | certain);
}

impl EntryPointBuilder<'_> {
    /// A helper pixel cannot write to the log, so its quad logs the first page that it missed. The page's number goes
    /// as two floats, whose derivatives give it exactly in a pixel that has missed nothing.
    pub fn log_faults_of_helpers(&self) {
        const HALF_BITS: u32 = 18;
        if !self.globals.is_declared(Global::Missed) || !self.lifted.reads_quad() {
            return;
        }
        let [low, high] = self.globals.get(self.code, Global::Missed).load().parts();
        let halves = [low.field(0, HALF_BITS), high << (32 - HALF_BITS) | low >> HALF_BITS];
        let slopes =
            |halves: [_; 2], vertical| halves.map(|half| Expr::derivative(half, vertical, DerivativeControl::Fine));
        let halves = halves.map(|half| half.convert(ScalarType::Float));
        let beside = slopes(halves, false);
        let record = paging_record(self.globals, self.code, self.lifted.binder.layout);
        for neighbour in [beside, slopes(halves, true), slopes(beside, true)] {
            let [lower, upper] = neighbour.map(|half| half.abs().convert(ScalarType::Unsigned));
            let (low, high) = (upper << HALF_BITS | lower, upper >> (32 - HALF_BITS));
            self.code.when(high.differs(0), || {
                log_fault(self.globals, record.fault_bits, [low, (high - 1) & 15], self.code.word(0));
            });
        }
    }
}

fn paging_record<'a>(
    globals: &Globals,
    code: &'a FunctionBuilder<'a>,
    layout: UniformLayout,
) -> PagingRecord<Expr<'a>> {
    let mut positions = layout.paging..;
    PagingRecord::read(|| globals.constant(code, positions.next().unwrap_or_default()))
}

/// Writes the function that all lookups share. It returns the byte offset in the arena, how many words further than
/// usual the next page lies, the bytes that may be accessed, and the page's index.
fn find_page(globals: &Globals, layout: UniformLayout) -> Handle<naga::Function> {
    let code = FunctionBuilder::new(globals.module, "find_page");
    let [low, high, bytes, marks, certain] =
        ["low", "high", "bytes", "marks", "certain"].map(|name| code.argument(name, ScalarType::Unsigned, 1, None));
    let record = paging_record(globals, &code, layout);
    let (page_low, page_high) = (high << (32 - PAGE_LOG2) | low >> PAGE_LOG2, high.field(PAGE_LOG2, 4));
    let mixed = (page_low + page_high * record.seed) * record.seed;
    let [first, second] = MULTIPLIERS.map(|multiplier| {
        let position = ((mixed ^ mixed >> 15) * multiplier) >> record.shift;
        let entry = globals.get(&code, Global::PageTable).element(record.first_entry + position).load();
        (entry, entry.at(0).equals(page_low) & entry.at(1).field(0, INDEX_SHIFT).equals(page_high | OCCUPIED))
    });
    let ([_, index, offset, next], is_present) = (first.1.pick(first.0, second.0).parts(), first.1 | second.1);
    let (index, within) = (index >> INDEX_SHIFT, low & (PAGE_BYTES - 1));
    let is_whole = is_present & ((within + bytes).at_most(PAGE_BYTES) | next.differs(ABSENT));
    let fault = || {
        let absent_low = page_low + is_present.pick(1, 0);
        let absent = [absent_low, page_high + absent_low.below(page_low).pick(1, 0)];
        let missed = globals.get(&code, Global::Missed);
        let [_, first_high] = missed.load().parts();
        let has_missed = first_high.differs(0);
        log_fault(globals, record.fault_bits, absent, has_missed.pick(0, certain));
        // An inactive lane's miss casts no doubt on later addresses.
        code.when(!has_missed & certain.differs(0), || missed.store(code.vector(&[absent[0], absent[1] + 1])));
    };
    code.when(bytes.differs(0), || {
        code.choose(is_whole, code.nested(|| mark(globals, marks, index, low, bytes)), code.nested(fault));
    });
    let found = [(offset << 2) + within, next - offset - PAGE_BYTES / 4, is_whole.pick(bytes, 0), index];
    code.statement(Statement::Return { value: Some(code.vector(&found).handle) });
    let function = code.finish(Some(naga::FunctionResult { ty: code.numbers(ScalarType::Unsigned, 4), binding: None }));
    globals.module.borrow_mut().functions.append(function, Span::UNDEFINED)
}
