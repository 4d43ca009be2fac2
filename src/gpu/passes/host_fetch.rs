//! Points the host's vertex fetch at a draw's buffers in the arena.

use smallvec::SmallVec;

use crate::gpu::buffers::PlacedRanges;
use crate::gpu::draw::{Geometry, RenderWork};
use crate::gpu::memory::CoherentMemory;
use crate::gpu::plan::Pass;
use crate::translate::{FetchStart, HostFetch};

/// The offset of each vertex buffer of the pass. `None` if the host might not fetch what the module would load.
pub fn starts(
    memory: &CoherentMemory,
    placed: &PlacedRanges,
    pass: &Pass,
    work: &RenderWork,
) -> Option<SmallVec<[u64; 8]>> {
    let stage = &placed.stages[pass.stages.start];
    let start = |fetch: &HostFetch| {
        let FetchStart { range, offset, has_base } = stage.lifted.fetch_start(&stage.bindings, fetch);
        let place = memory.placement(placed.span(pass.stages.start, range));
        let start = u64::from(place.offset).checked_add_signed(offset)?;
        // wgpu checks the records that it can count, and the host drops an attribute that is partly past the end.
        let counted = match work.geometry {
            _ if fetch.per_instance => work.instances,
            Geometry::Vertices(count) => count,
            _ => 0,
        };
        let end = (start + u64::from(counted) * u64::from(fetch.stride)).max(u64::from(place.offset + place.bytes));
        let may_wrap = has_base && !fetch.per_instance && work.has_wide_indices;
        (end + 4 * u64::from(fetch.words) <= memory.arena_buffer().size() && !may_wrap).then_some(start)
    };
    pass.executable.fetches.iter().map(start).collect()
}
