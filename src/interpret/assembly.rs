//! From a draw's indices to primitives, and from those to the batches that one vertex wave runs.

use super::memory::Pages;
use super::{DrawLaunch, PagedMemory};
use crate::pm4::state::Primitive;
use crate::refusal::{Refusal, RefusalKind};

const MAX_INDICES: u32 = 1 << 24;

/// A point, a line, a triangle or a rectangle. One with fewer than three corners repeats its last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assembled {
    pub corners: [u32; 3],
    /// The corner that gives flat attributes.
    pub provoking: usize,
}

/// The work of one vertex wave. Corners are places in `vertices`.
#[derive(Debug, Default)]
pub(super) struct VertexBatch {
    pub vertices: Vec<u32>,
    pub primitives: Vec<Assembled>,
}

impl VertexBatch {
    /// Splits primitives into batches of at most `lanes` vertices and as many primitives.
    pub fn split(primitives: &[Assembled], lanes: usize) -> impl Iterator<Item = Self> + '_ {
        let mut rest = primitives.iter();
        std::iter::from_fn(move || {
            let mut batch = Self::default();
            while batch.vertices.len() + 3 <= lanes && batch.primitives.len() < lanes {
                let Some(primitive) = rest.next() else { break };
                let corners = primitive.corners.map(|index| batch.lane_for(index));
                batch.primitives.push(Assembled { corners, ..*primitive });
            }
            (!batch.primitives.is_empty()).then_some(batch)
        })
    }

    fn lane_for(&mut self, index: u32) -> u32 {
        self.vertices.iter().position(|&vertex| vertex == index).unwrap_or_else(|| {
            self.vertices.push(index);
            self.vertices.len() - 1
        }) as u32
    }
}

impl DrawLaunch {
    pub(super) fn indices(&self, memory: &mut PagedMemory) -> Result<Vec<u32>, Refusal> {
        let count = self.call.count;
        if count > MAX_INDICES {
            let message = format!("the draw has {count} vertices, and the interpreter takes at most {MAX_INDICES}");
            return Err(Refusal::new(RefusalKind::InputLimit, message, "Check the count in the draw's packet."));
        }
        let Some(buffer) = self.call.indices else { return Ok((0..count).collect()) };
        let width = buffer.format.bytes() as usize;
        let mut bytes = vec![0; count as usize * width];
        memory.read(&Pages::default(), buffer.address, &mut bytes[..count.min(buffer.capacity) as usize * width])?;
        Ok(bytes.chunks(width).map(|index| index.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte))).collect())
    }

    pub(super) fn restart_index(&self) -> Option<u32> {
        self.state.restart_index(self.call.indices?.format)
    }

    /// The primitives of one instance.
    pub fn assemble(&self, indices: &[u32]) -> Vec<Assembled> {
        let restart = self.restart_index();
        let runs = indices.split(|&index| Some(index) == restart);
        runs.flat_map(|run| {
            let places = places(self.state.primitive, run.len(), self.state.raster.provoking_last);
            places.map(|(corners, provoking)| Assembled { corners: corners.map(|place| run[place]), provoking })
        })
        .collect()
    }
}

/// Each primitive's places among `count` vertices, and its provoking corner.
fn places(kind: Primitive, count: usize, provoking_last: bool) -> impl Iterator<Item = ([usize; 3], usize)> {
    use Primitive::*;
    let primitives = match kind {
        Points => count,
        Lines => count / 2,
        LineStrip => count.saturating_sub(1),
        LineLoop => count * usize::from(count > 1),
        LinesAdjacency => count / 4,
        LineStripAdjacency => count.saturating_sub(3),
        Triangles | Rectangles => count / 3,
        TriangleStrip | TriangleFan | Polygon => count.saturating_sub(2),
        TrianglesAdjacency => count / 6,
        TriangleStripAdjacency => (count / 2).saturating_sub(2),
        Quads => count / 4 * 2,
        QuadStrip => (count / 2).saturating_sub(1) * 2,
    };
    let strip = move |n: usize| match (n % 2, provoking_last) {
        (0, _) => [n, n + 1, n + 2],
        (_, true) => [n + 1, n, n + 2],
        (_, false) => [n, n + 2, n + 1],
    };
    (0..primitives).map(move |n| {
        let corners = match kind {
            Points => [n; 3],
            Lines => [2 * n, 2 * n + 1, 2 * n + 1],
            LineStrip | LineLoop => [n, (n + 1) % count, (n + 1) % count],
            LinesAdjacency => [1, 2, 2].map(|corner| 4 * n + corner),
            LineStripAdjacency => [n + 1, n + 2, n + 2],
            Triangles | Rectangles => [0, 1, 2].map(|corner| 3 * n + corner),
            TriangleStrip => strip(n),
            TriangleFan if !provoking_last => [n + 1, n + 2, 0],
            TriangleFan | Polygon => [0, n + 1, n + 2],
            TrianglesAdjacency => [0, 2, 4].map(|corner| 6 * n + corner),
            TriangleStripAdjacency => strip(n).map(|place| 2 * place),
            Quads if provoking_last => [[0, 1, 3], [1, 2, 3]][n % 2].map(|corner| n / 2 * 4 + corner),
            Quads => [[0, 1, 2], [0, 2, 3]][n % 2].map(|corner| n / 2 * 4 + corner),
            QuadStrip if provoking_last => [[0, 1, 3], [2, 0, 3]][n % 2].map(|corner| n / 2 * 2 + corner),
            QuadStrip => [[0, 1, 3], [0, 3, 2]][n % 2].map(|corner| n / 2 * 2 + corner),
        };
        (corners, if provoking_last && kind != Polygon { 2 } else { 0 })
    })
}
