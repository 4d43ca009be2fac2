//! The module's function that finds a guest address among the mappings that lie in the arena.

use naga::{Handle, Span, Statement};

use super::expr::ScalarType;
use super::function::FunctionBuilder;
use super::globals::{Global, Globals};
use crate::translate::bind::constants::{UniformLayout, header};
use crate::translate::interface::MAX_LOOKUP_MAPPINGS;

/// Writes the function. It takes an address's two words, and returns its offset in the arena and the bytes left in its
/// mapping, or 0 if it is unmapped. The binary search is unrolled, because some hosts limit the total of all loop
/// trips.
pub fn function(globals: &Globals, layout: UniformLayout) -> Handle<naga::Function> {
    let code = FunctionBuilder::new(globals.module, "find_mapping");
    let [low, high] = ["low", "high"].map(|name| code.argument(name, ScalarType::Unsigned, 1, None));
    let high = high & 0xffff;
    let count = globals.constant(&code, header::MAPPING_COUNT);
    let mapping = |index| globals.get(&code, Global::Constants).element(code.word(layout.mappings / 4) + index).load();
    let found = code.variable("found", ScalarType::Unsigned);
    for step in (0..MAX_LOOKUP_MAPPINGS.ilog2()).rev().map(|power| 1u32 << power) {
        code.when(count.above(step), || {
            let probe = (found.load() + step).min(count - 1);
            let [start_low, start_high] = mapping(probe).parts();
            let starts_before = start_high.below(high) | (start_high.equals(high) & start_low.at_most(low));
            found.store(starts_before.pick(probe, found.load()));
        });
    }
    let [start_low, start_high, bytes, placed] = mapping(found.load()).parts();
    let offset = low - start_low;
    let is_near = (high - low.below(start_low).pick(1, 0)).equals(start_high);
    let bytes_left = (is_near & offset.below(bytes) & count.above(0)).pick(bytes - offset, 0);
    code.statement(Statement::Return { value: Some(code.vector(&[placed + offset, bytes_left]).handle) });
    let function = code.finish(Some(naga::FunctionResult { ty: code.numbers(ScalarType::Unsigned, 2), binding: None }));
    globals.module.borrow_mut().functions.append(function, Span::UNDEFINED)
}
