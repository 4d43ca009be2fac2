//! The geometry engine: it feeds a draw's hull, geometry and vertex programs group by group, tessellates, streams out,
//! and hands the primitives that come out to the rasteriser.
//!
//! It runs no program itself. The device and the interpreter each implement [`Stages`], and so share all of this.
//! A group is as small as its program allows, which the hardware may also choose.

mod hull;
mod legacy;
mod ngg;
mod packing;
mod shaded;
mod tessellator;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;

use self::packing::{InputPrimitive, assemble, corners_with_adjacency};
pub use self::shaded::{GroupOutputs, Route, Shaded};
use crate::analysis::{GroupInputs, ThreadLaunch};
use crate::capture::Address;
use crate::pm4::on_chip::PassBuffer;
use crate::pm4::state::{DrawCall, DrawState, GeometryState, StageProgram, VertexMode};
use crate::refusal::{Refusal, RefusalKind};

/// The threads that all of a draw's groups may have.
const MAX_THREADS: u64 = 1 << 26;
/// The primitives that are gathered before their groups run.
const PRIMITIVES_PER_RUN: usize = 1 << 14;
/// Five positions, 32 parameters and a primitive.
const MAX_EXPORT_WORDS: u32 = 4 * 38 + 1;

/// Runs the programs of a draw.
pub trait Stages {
    /// Runs whole groups of `inputs.threads` each. Later runs and reads see what they wrote to memory.
    fn run(&mut self, program: &StageProgram, inputs: GroupInputs, threads: &[ThreadLaunch]) -> Flow<GroupOutputs>;

    fn read(&mut self, address: Address, words: &mut [u32]) -> Result<(), Refusal>;

    /// Takes the next part of the draw.
    fn rasterise(&mut self, shaded: Shaded) -> Flow<()>;
}

/// Why a draw ends early. An empty list is no fault: the [`Stages`] have seen enough.
pub type Flow<T> = Result<T, Vec<Refusal>>;

/// What went through the engine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GeometryCounts {
    pub input_primitives: u64,
    /// Of the first stage.
    pub vertices: u64,
    pub patches: u64,
    pub domain_vertices: u64,
    pub geometry_invocations: u64,
    pub geometry_primitives: u64,
    pub rasterised: u64,
    /// For each stream, the primitives that needed room, and those that were written.
    pub streams: [[u64; 2]; 4],
    /// The words that were added to each stream-out buffer.
    pub streamed_words: [u32; 4],
}

pub struct GeometryEngine<'a, S> {
    stages: &'a mut S,
    state: &'a DrawState,
    geometry: &'a GeometryState,
    pending: Vec<InputPrimitive>,
    /// The vertices of each pending primitive.
    corners: usize,
    threads: u64,
    pub counts: GeometryCounts,
    pub notes: Vec<&'static str>,
}

impl<'a, S: Stages> GeometryEngine<'a, S> {
    pub fn new(stages: &'a mut S, state: &'a DrawState, geometry: &'a GeometryState) -> Self {
        let corners = match (&geometry.hull, &geometry.geometry) {
            (Some(hull), _) => hull.tessellation.output.corners(),
            (None, Some(_)) => corners_with_adjacency(geometry.topology),
            (None, None) => geometry.topology.corners(),
        };
        let (pending, counts, notes) = Default::default();
        Self { stages, state, geometry, pending, corners, threads: 0, counts, notes }
    }

    /// `indices` are those of one instance.
    pub fn draw(&mut self, call: &DrawCall, indices: &[u32]) -> Flow<()> {
        if let Some(hull) = &self.geometry.hull {
            return self.draw_patches(hull, call, indices);
        }
        let primitives = assemble(self.state, call, indices, self.geometry.topology, self.geometry.geometry.is_some());
        let instances = if primitives.is_empty() { 0 } else { call.instances };
        for (instance, &(indices, id)) in (0..instances).flat_map(|n| primitives.iter().map(move |it| (n, it))) {
            let vertices = indices.map(|index| [index.wrapping_add(self.state.index_offset), 0, 0, instance]);
            self.counts.input_primitives += 1;
            self.push(InputPrimitive { vertices, id, instance, off_chip_offset: 0 })?;
        }
        self.flush()
    }

    fn push(&mut self, primitive: InputPrimitive) -> Flow<()> {
        self.pending.push(primitive);
        if self.pending.len() >= PRIMITIVES_PER_RUN { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Flow<()> {
        let (primitives, stage) = (std::mem::take(&mut self.pending), self.geometry.geometry.as_ref());
        match stage.and_then(|stage| Some((stage, stage.legacy.as_ref()?))) {
            Some((stage, legacy)) => self.run_legacy_geometry(stage, legacy, &primitives),
            None if self.state.vertex.mode == VertexMode::Legacy => self.run_legacy_vertices(0, &primitives),
            None => self.run_ngg(&primitives),
        }
    }

    /// How many groups fit the buffers of one run.
    fn groups_per_run(inputs: GroupInputs) -> usize {
        let group_bytes = 4 * (MAX_EXPORT_WORDS + u32::from(inputs.messages)) * u32::from(inputs.threads);
        (PassBuffer::MAX_BYTES / group_bytes).max(1) as usize
    }

    /// Runs `count` groups, whose threads `launch` fills from the group's number.
    fn run(
        &mut self,
        program: &StageProgram,
        inputs: GroupInputs,
        count: usize,
        mut launch: impl FnMut(usize, &mut [ThreadLaunch]),
    ) -> Flow<GroupOutputs> {
        let mut threads = vec![
            ThreadLaunch { active: inputs.is_merged.into(), ..ThreadLaunch::default() };
            count * usize::from(inputs.threads)
        ];
        self.threads += threads.len() as u64;
        if self.threads > MAX_THREADS {
            let message =
                format!("the draw's stages need more than {MAX_THREADS} threads, so the rest of it is left out");
            let next_step = "Check the draw's counts and its tessellation factors.";
            return Err(Refusal::new(RefusalKind::InputLimit, message, next_step).in_stage(inputs.stage).into());
        }
        threads.chunks_mut(inputs.threads.into()).enumerate().for_each(|(number, threads)| launch(number, threads));
        self.stages.run(program, inputs, &threads)
    }

    fn count_vertices(&mut self, vertices: usize) {
        let has_hull = self.geometry.hull.is_some();
        *(if has_hull { &mut self.counts.domain_vertices } else { &mut self.counts.vertices }) += vertices as u64;
    }

    fn rasterise(&mut self, shaded: Shaded) -> Flow<()> {
        self.counts.rasterised += shaded.primitives.len() as u64;
        self.stages.rasterise(shaded)
    }
}

/// Ends a draw without a fault where `flow` breaks.
pub fn stop_at(flow: ControlFlow<()>) -> Flow<()> {
    if flow.is_break() { Err(Vec::new()) } else { Ok(()) }
}

/// The smaller of two limits, of which the second is 0 if the driver did not set it.
fn limited(limit: u32, stated: u32) -> u32 {
    if stated == 0 { limit } else { limit.min(stated) }
}

fn lanes(program: &StageProgram) -> u32 {
    if program.wave32 { 32 } else { 64 }
}
