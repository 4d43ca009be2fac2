//! Runs a draw's vertex program, to find the primitives that it puts on the screen.

use std::ops::{ControlFlow, Range};

use super::assembly::VertexBatch;
use super::raster::ExportedVertex;
use super::{DrawLaunch, GuestReader, MAX_STEPS, PagedMemory, ScreenPrimitive, Wave, Workgroup};
use crate::isa::micro::ExportTarget;
use crate::pm4::state::{Assembled, VertexMode};
use crate::refusal::{Refusal, RefusalKind};

/// The instructions that all vertex waves of a draw may run.
const MAX_VERTEX_STEPS: usize = 4 * MAX_STEPS;

/// What the vertex program made of one of a draw's vertices.
#[derive(Clone, Debug, PartialEq)]
pub struct ShadedVertex {
    /// As in the index buffer, without a base vertex.
    pub index: u32,
    /// Positions come first, starting with `pos0`. An index that restarts the primitive has no exports.
    pub exports: Vec<(ExportTarget, [f32; 4])>,
}

impl DrawLaunch {
    /// Shades the vertices at these positions in the draw's index list. Positions past its end are left out.
    pub fn vertices(
        &self,
        source: &mut dyn GuestReader,
        places: Range<u32>,
        instance: u32,
    ) -> Result<Vec<ShadedVertex>, Refusal> {
        let memory = &mut PagedMemory::new(source);
        let indices = self.indices(memory)?;
        let wanted: Vec<u32> = indices.into_iter().skip(places.start as usize).take(places.len()).collect();
        let mut shaded = Vec::new();
        for indices in wanted.chunks(self.vertex.setup.wave.lanes() as usize) {
            let batch = VertexBatch {
                vertices: indices.to_vec(),
                primitives: vec![Assembled { corners: [0; 3], provoking: 0 }],
            };
            let mut group = self.vertex_group(&batch, instance);
            group.run(memory, |_, _| {})?;
            shaded.extend(indices.iter().enumerate().map(|(lane, &index)| {
                let kept = |&(target, _): &(_, _)| {
                    target != ExportTarget::Primitive && Some(index) != self.state.restart_of(&self.call)
                };
                let exports = group.waves()[0].exports(lane).filter(kept);
                ShadedVertex { index, exports: exports.map(|(target, exported)| (target, exported.floats())).collect() }
            }));
        }
        Ok(shaded)
    }

    /// The first vertex waves of the first instance.
    pub fn vertex_groups(&self, memory: &mut PagedMemory, most: usize) -> Result<Vec<Workgroup>, Refusal> {
        let primitives = self.assemble(&self.indices(memory)?);
        let batches = VertexBatch::split(&primitives, self.vertex.setup.wave.lanes() as usize);
        Ok(batches.take(most).map(|batch| self.vertex_group(&batch, 0)).collect())
    }

    /// Calls `visit` with each primitive that is not culled, in drawing order.
    pub fn screen_primitives(
        &self,
        memory: &mut PagedMemory,
        mut visit: impl FnMut(ScreenPrimitive) -> ControlFlow<()>,
    ) -> Result<(), Refusal> {
        let primitives = self.assemble(&self.indices(memory)?);
        let instances = if primitives.is_empty() { 0 } else { self.call.instances };
        let mut steps = 0;
        for instance in 0..instances {
            let mut number = 0;
            for batch in VertexBatch::split(&primitives, self.vertex.setup.wave.lanes() as usize) {
                let mut group = self.vertex_group(&batch, instance);
                group.run(memory, |_, _| {})?;
                steps += group.steps();
                if steps > MAX_VERTEX_STEPS {
                    let message = format!("the draw's vertices take more than {MAX_VERTEX_STEPS} instructions");
                    return Err(Refusal::new(RefusalKind::InputLimit, message, "Step one of its vertices instead."));
                }
                let wave = &group.waves()[0];
                let vertices: Vec<ExportedVertex> =
                    (0..wave.lanes()).map(|lane| ExportedVertex::exported(wave, lane)).collect();
                for (lane, primitive) in batch.primitives.iter().enumerate() {
                    let on_screen =
                        self.exported(wave, lane, *primitive).and_then(|Assembled { corners, provoking }| {
                            let [a, b, c] = corners.map(|corner| vertices.get(corner as usize));
                            ScreenPrimitive::new(&self.state, [a?, b?, c?], provoking, (instance, number))
                        });
                    number += 1;
                    if on_screen.is_some_and(|on_screen| visit(on_screen).is_break()) {
                        return Ok(());
                    }
                }
            }
        }
        Ok(())
    }

    /// A general NGG program may drop a primitive, or move its vertices to other lanes.
    fn exported(&self, wave: &Wave, lane: usize, given: Assembled) -> Option<Assembled> {
        if self.state.vertex.mode != VertexMode::General {
            return Some(given);
        }
        let word = wave.exports(lane).find(|(target, _)| *target == ExportTarget::Primitive)?.1.channels[0]?;
        let [a, b, c] = [0, 10, 20].map(|first| word >> first & 0x1ff);
        let corners = if self.state.primitive.is_lines() { [a, b, b] } else { [a, b, c] };
        (word >> 31 == 0).then_some(Assembled { corners, ..given })
    }
}
