//! What the stages give back: each thread's outputs, and at last the primitives for the rasteriser.

use crate::analysis::ThreadOutputs;
use crate::isa::ExportTarget;
use crate::pm4::state::{DrawState, GeometryState};

/// The records of a run's threads, end to end.
#[derive(Clone, Debug, Default)]
pub struct GroupOutputs {
    pub layout: ThreadOutputs,
    pub words: Vec<u32>,
}

impl GroupOutputs {
    pub fn record(&self, thread: u32) -> &[u32] {
        let size = self.layout.words() as usize;
        &self.words[thread as usize * size..][..size]
    }

    pub fn exported(&self, thread: u32, target: ExportTarget) -> Option<[u32; 4]> {
        self.record(thread)[self.layout.word_of(target)? as usize..].first_chunk().copied()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShadedPrimitive {
    /// The threads that exported its vertices. A point or a line repeats its last.
    pub corners: [u32; 3],
    pub instance: u32,
}

/// A part of a draw, in order.
#[derive(Clone, Debug, Default)]
pub struct Shaded {
    pub outputs: GroupOutputs,
    pub primitives: Vec<ShadedPrimitive>,
}

/// The layer and the viewport that a primitive goes to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Route {
    pub layer: u32,
    pub viewport: u8,
}

impl Shaded {
    /// The provoking vertex exports both numbers in pos1.z.
    pub fn route(&self, state: &DrawState, geometry: &GeometryState, primitive: &ShadedPrimitive) -> Route {
        let provoking = primitive.corners[if state.raster.provoking_last { 2 } else { 0 }];
        let [_, _, word, _] = self.outputs.exported(provoking, ExportTarget::Position(1)).unwrap_or_default();
        Route {
            layer: if geometry.exports_layer { word & 0x1fff } else { 0 },
            viewport: if geometry.viewports.is_empty() { 0 } else { (word >> 16 & 15) as u8 },
        }
    }

    /// The primitives in an order that keeps each route's together, as far as that cannot change a pixel.
    pub fn by_route(&self, state: &DrawState, geometry: &GeometryState) -> Vec<(Route, ShadedPrimitive)> {
        let mut routed: Vec<_> = self.primitives.iter().map(|it| (self.route(state, geometry, it), *it)).collect();
        let used = routed.iter().fold(0u16, |used, (route, _)| used | 1 << route.viewport);
        let scissors: Vec<_> =
            (0..).zip(&geometry.viewports).filter(|(n, _)| used >> n & 1 != 0).map(|(_, it)| it.1).collect();
        let are_apart = scissors.iter().enumerate().all(|(n, a)| {
            scissors[..n]
                .iter()
                .all(|b| (0..2).any(|axis| a.end[axis] <= b.start[axis] || b.end[axis] <= a.start[axis]))
        });
        let last_layer = state.layers() - 1;
        routed.sort_by_key(|(route, _)| (route.layer.min(last_layer), if are_apart { route.viewport } else { 0 }));
        routed
    }
}
