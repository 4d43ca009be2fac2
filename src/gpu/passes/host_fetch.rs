//! Points the host's vertex fetch at a draw's buffers in the arena.

use crate::gpu::buffers::PlacedRanges;
use crate::gpu::draw::{Geometry, RenderWork};
use crate::gpu::memory::CoherentMemory;
use crate::translate::FetchStart;

/// Returns the pipeline to draw with, unless the host might not fetch what the module would load.
pub fn bind<'a>(
    encoder: &mut wgpu::RenderPass,
    memory: &CoherentMemory,
    placed: &PlacedRanges,
    vertex_stage: usize,
    work: &'a RenderWork,
) -> Option<&'a wgpu::RenderPipeline> {
    let (pipeline, stage, arena) = (work.fetching.as_ref()?, &placed.stages[vertex_stage], memory.arena_buffer());
    for (slot, fetch) in (0..).zip(&pipeline.fetches) {
        let FetchStart { range, offset, has_base } = stage.lifted.fetch_start(&stage.bindings, fetch);
        let place = memory.placement(placed.span(vertex_stage, range));
        let start = u64::from(place.offset).checked_add_signed(offset)?;
        // wgpu checks the records that it can count, and the host drops an attribute that is partly past the end.
        let counted = match work.geometry {
            _ if fetch.per_instance => work.instances,
            Geometry::Vertices(count) => count,
            _ => 0,
        };
        let end = (start + u64::from(counted) * u64::from(fetch.stride)).max(u64::from(place.offset + place.bytes));
        if end + 4 * u64::from(fetch.words) > arena.size() || has_base && !fetch.per_instance && work.has_wide_indices {
            return None;
        }
        encoder.set_vertex_buffer(slot, arena.slice(start..));
    }
    Some(&pipeline.wgpu)
}
