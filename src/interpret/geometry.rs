//! Runs a draw's vertex program, to find the primitives that it puts on the screen.

use std::ops::{ControlFlow, Range};

use smallvec::SmallVec;

use super::assembly::VertexBatch;
use super::raster::ExportedVertex;
use super::{
    AccessKind, DrawLaunch, GuestReader, MAX_STEPS, PagedMemory, ScreenPrimitive, Space, Step, Wave, Workgroup,
};
use crate::isa::micro::ExportTarget;
use crate::pm4::state::{Assembled, VertexMode};
use crate::refusal::{CodeOffset, Refusal, RefusalKind};

/// The instructions that all vertex waves of a draw may run.
const MAX_VERTEX_STEPS: usize = 4 * MAX_STEPS;

/// What the vertex program made of one of a draw's vertices.
#[derive(Clone, Debug, PartialEq)]
pub struct ShadedVertex {
    /// As in the index buffer, without a base vertex.
    pub index: u32,
    /// Positions come first, starting with `pos0`. An index that restarts the primitive has no exports.
    pub exports: Vec<(ExportTarget, [f32; 4])>,
    pub fetches: Vec<Fetch>,
}

/// What a vector load from guest memory gave one vertex, the first time that it ran.
#[derive(Clone, Debug, PartialEq)]
pub struct Fetch {
    pub instruction: CodeOffset,
    /// The registers that it filled.
    pub words: SmallVec<[u32; 4]>,
    pub in_range: bool,
}

fn note_fetches(group: &Workgroup, step: &Step, lanes: &mut [Vec<Fetch>]) {
    let instruction = &group.program().instructions[step.instruction];
    let Some(destination) = instruction.destinations.first() else { return };
    for access in step.accesses.iter().filter(|it| (it.kind, it.space) == (AccessKind::Load, Space::Guest)) {
        let Some(lane) = access.lane.map(usize::from).filter(|&lane| lane < lanes.len()) else { continue };
        if lanes[lane].iter().all(|fetch| fetch.instruction != instruction.offset) {
            let words = destination.vgprs().map(|register| group.waves()[0].vector(register, lane)).collect();
            lanes[lane].push(Fetch { instruction: instruction.offset, words, in_range: access.in_range });
        }
    }
}

impl DrawLaunch {
    /// Shades the vertices at these positions in the draw's index list, or after the geometry engine, among its primitives'
    /// corners. Positions past the end are left out.
    pub fn vertices(
        &self,
        source: &mut dyn GuestReader,
        places: Range<u32>,
        instance: u32,
    ) -> Result<Vec<ShadedVertex>, Refusal> {
        let memory = &mut PagedMemory::new(source);
        if let Some(geometry) = &self.state.geometry {
            return self.staged_vertices(geometry, memory, places, instance);
        }
        let indices = self.indices(memory)?;
        let wanted: Vec<u32> = indices.into_iter().skip(places.start as usize).take(places.len()).collect();
        let mut shaded = Vec::new();
        for indices in wanted.chunks(self.vertex.setup.wave.lanes() as usize) {
            let batch = VertexBatch {
                vertices: indices.to_vec(),
                primitives: vec![Assembled { corners: [0; 3], provoking: 0 }],
            };
            let mut group = self.vertex_group(&batch, instance);
            let mut fetches = vec![Vec::new(); indices.len()];
            group.run(memory, |group, step| note_fetches(group, &step, &mut fetches))?;
            shaded.extend(indices.iter().zip(fetches).enumerate().map(|(lane, (&index, fetches))| {
                let kept = |&(target, _): &(_, _)| {
                    target != ExportTarget::Primitive && Some(index) != self.state.restart_of(&self.call)
                };
                let exports = group.waves()[0].exports(lane).filter(kept);
                let exports = exports.map(|(target, exported)| (target, exported.floats())).collect();
                ShadedVertex { index, exports, fetches }
            }));
        }
        Ok(shaded)
    }

    /// The first vertex waves of the first instance.
    pub fn vertex_groups(&self, memory: &mut PagedMemory, most: usize) -> Result<Vec<Workgroup>, Refusal> {
        if self.state.geometry.is_some() {
            return self.groups_of_stage(self.state.last_stage(), 0..most, memory).map(|(groups, _)| groups);
        }
        let primitives = self.assemble(&self.indices(memory)?);
        let batches = VertexBatch::split(&primitives, self.vertex.setup.wave.lanes() as usize);
        Ok(batches.take(most).map(|batch| self.vertex_group(&batch, 0)).collect())
    }

    /// Calls `visit` with each primitive of the layer that is not culled, in drawing order.
    pub fn screen_primitives(
        &self,
        memory: &mut PagedMemory,
        mut visit: impl FnMut(ScreenPrimitive) -> ControlFlow<()>,
    ) -> Result<(), Refusal> {
        self.all_primitives(memory, |primitive| {
            primitive
                .filter(|it| it.rejection.is_none() && self.shows(it))
                .map_or(ControlFlow::Continue(()), &mut visit)
        })
    }

    /// Whether the primitive is drawn to the layer and the sample that the state shows.
    pub(super) fn shows(&self, primitive: &ScreenPrimitive) -> bool {
        let samples = &self.state.multisample;
        primitive.layer.min(self.state.layers() - 1) == self.state.layer && samples.mask >> samples.current & 1 != 0
    }

    /// How many primitives all instances have. Programs are run only if the geometry engine is needed.
    pub fn primitive_count(&self, memory: &mut PagedMemory) -> Result<u64, Refusal> {
        let mut count = 0;
        if self.state.geometry.is_some() {
            let add = |_| {
                count += 1;
                ControlFlow::Continue(())
            };
            return self.all_primitives(memory, add).map(|()| count);
        }
        self.state.assemble(&self.call, &self.indices(memory)?, |_| count += 1);
        Ok(count * u64::from(self.call.instances))
    }

    /// Calls `visit` with each primitive in drawing order, and with `None` for one that the program drops.
    pub fn all_primitives(
        &self,
        memory: &mut PagedMemory,
        mut visit: impl FnMut(Option<ScreenPrimitive>) -> ControlFlow<()>,
    ) -> Result<(), Refusal> {
        if let Some(geometry) = &self.state.geometry {
            return self.staged_primitives(geometry, memory, |primitive| visit(Some(primitive)));
        }
        let (primitives, state) =
            (self.assemble(&self.indices(memory)?), self.state.routed(0, 0).at_sample(self.state.multisample.current));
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
                            Some(ScreenPrimitive::new(&state, [a?, b?, c?], provoking, (instance, number)))
                        });
                    number += 1;
                    if visit(on_screen).is_break() {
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
