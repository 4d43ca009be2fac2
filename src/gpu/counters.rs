//! The chip's counters, and their layout in memory when a query stores them.

use crate::geometry::GeometryCounts;
use crate::pm4::Counter;
use crate::pm4::state::{DrawCall, DrawState, Primitive};

pub const INEXACT_STATISTICS: &str = "pipeline statistics are estimates: vertices are reused differently, primitives are \
                                      counted before clipping, and pixel invocations are the samples that passed";
pub const UNPROMISED_COUNTS: &str = "wgpu does not promise exact occlusion counts, though most GPUs give them";

#[derive(Clone, Copy, Default)]
pub struct Counters {
    /// Whether the guest has ever stored the occlusion counters, and the pipeline statistics.
    pub stored: [bool; 2],
    pub statistics_stopped: bool,
    /// The totals of [`super::occlusion::Occlusion`] at the last checkpoint.
    pub samples: [u64; 2],
    input_vertices: u64,
    compute_threads: u64,
    statistics: GeometryCounts,
    streams: [[u64; 2]; 4],
}

impl Counters {
    pub fn add_draw(&mut self, call: &DrawCall, counts: &GeometryCounts) {
        self.streams
            .as_flattened_mut()
            .iter_mut()
            .zip(counts.streams.as_flattened())
            .for_each(|(sum, more)| *sum += more);
        if self.statistics_stopped {
            return;
        }
        self.input_vertices = self.input_vertices.wrapping_add(u64::from(call.count) * u64::from(call.instances));
        let sums = &mut self.statistics;
        sums.input_primitives += counts.input_primitives;
        sums.vertices += counts.vertices;
        sums.patches += counts.patches;
        sums.domain_vertices += counts.domain_vertices;
        sums.geometry_invocations += counts.geometry_invocations;
        sums.geometry_primitives += counts.geometry_primitives;
        sums.rasterised += counts.rasterised;
    }

    pub fn add_dispatch(&mut self, threads: u64) {
        self.compute_threads = self.compute_threads.wrapping_add(if self.statistics_stopped { 0 } else { threads });
    }

    /// Each value that a query stores, with its byte offset. `samples` are the present totals.
    pub fn values(&self, counter: Counter, samples: [u64; 2], backends: u32) -> Vec<(u64, u64)> {
        let (sums, backends) = (&self.statistics, u64::from(backends));
        let in_a_row = |values: &[u64]| (0..).step_by(8).zip(values.iter().copied()).collect();
        match counter {
            // Which backend has which pixels is not known, so they share the total evenly.
            Counter::Occlusion => (0..backends)
                .map(|index| (index * Counter::BACKEND_STRIDE, ((samples[0] + index) / backends) | Counter::VALID))
                .collect(),
            Counter::Stream(stream) => in_a_row(&self.streams[stream].map(|count| count | Counter::VALID)),
            Counter::Pipeline => in_a_row(&[
                samples[1],
                sums.rasterised,
                sums.rasterised,
                sums.vertices,
                sums.geometry_invocations,
                sums.geometry_primitives,
                sums.input_primitives,
                self.input_vertices,
                sums.patches,
                sums.domain_vertices,
                self.compute_threads,
            ]),
        }
    }
}

/// The counts of a draw that has only a vertex program, taking its indices to be all different.
pub fn of_plain_draw(state: &DrawState, call: &DrawCall) -> GeometryCounts {
    use Primitive::*;
    let count = call.count;
    let primitives = match state.primitive {
        Points | LineLoop => count,
        Lines => count / 2,
        LineStrip => count.saturating_sub(1),
        Triangles | Rectangles => count / 3,
        TriangleFan | TriangleStrip | Polygon => count.saturating_sub(2),
        LinesAdjacency | Quads => count / 4,
        LineStripAdjacency => count.saturating_sub(3),
        TrianglesAdjacency => count / 6,
        TriangleStripAdjacency => (count / 2).saturating_sub(2),
        QuadStrip => (count / 2).saturating_sub(1),
    };
    let [vertices, primitives] = [count, primitives].map(|count| u64::from(count) * u64::from(call.instances));
    GeometryCounts { vertices, input_primitives: primitives, rasterised: primitives, ..GeometryCounts::default() }
}
