//! From a draw's indices to primitives, and from those to the batches that one vertex wave runs.

use super::memory::Pages;
use super::{DrawLaunch, PagedMemory};
use crate::pm4::state::Assembled;
use crate::refusal::{Refusal, RefusalKind};

const MAX_INDICES: u32 = 1 << 24;

/// The work of one vertex wave. Each corner is an index into `vertices`.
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
        Ok(buffer.format.widen(&bytes))
    }

    /// Lists the primitives of one instance.
    pub fn assemble(&self, indices: &[u32]) -> Vec<Assembled> {
        let mut primitives = Vec::new();
        self.state.assemble(&self.call, indices, |primitive| primitives.push(primitive));
        primitives
    }
}
