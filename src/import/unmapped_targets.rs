//! Finds the render targets of a stream that its memory lacks. People dump what a draw reads, not what it draws over.

use std::collections::BTreeSet;

use crate::capture::{Address, Dialect, GuestChip, GuestMemory, Queue, Span};
use crate::pm4::layout::{AddressConfig, SurfaceLayout};
use crate::pm4::state::DrawState;
use crate::pm4::{Action, Registers, Walker};

/// Only a target that is missing altogether counts. The result is by rising address.
pub fn unmapped_targets(
    memory: &mut GuestMemory,
    chip: GuestChip,
    dialect: Option<Dialect>,
    queue: Queue,
    commands: Span,
) -> Vec<Span> {
    const MAX_BYTES: u64 = 2 << 30;
    let (mut walker, mut spans) = (Walker::default(), BTreeSet::new());
    (walker.console.device, walker.console.dialect) = (chip, dialect);
    walker.restart(queue, Registers::starting(chip));
    walker.submit(queue, commands);
    let config = AddressConfig::new(chip.chip, chip.address_config);
    while let Some(event) = walker.step(memory, |_| {}) {
        if matches!(event.action, Action::Draw(_) | Action::IndirectDraws(_))
            && let Ok(state) = DrawState::decode(&walker.state().registers)
        {
            let depth = state.depth.iter().flat_map(|target| [target.depth, target.stencil]).flatten();
            let surfaces = state.colour.iter().flatten().map(|target| target.surface).chain(depth);
            let layouts = surfaces.filter_map(|surface| SurfaceLayout::new(surface, config).ok());
            spans.extend(layouts.map(|layout| Span::new(layout.start(), layout.bytes())));
        }
    }
    let mapped: Vec<_> = memory.mappings().collect();
    spans.retain(|span| {
        let next = mapped.get(mapped.partition_point(|mapping| mapping.end() <= span.start.get()));
        let is_possible = span.start != Address::NULL && span.bytes <= MAX_BYTES && span.end() <= 1 << 48;
        is_possible && next.is_none_or(|mapping| !mapping.overlaps(*span))
    });
    Span::merged(spans.into_iter().collect())
}
