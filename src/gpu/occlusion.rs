//! Counts the samples that pass the depth and stencil tests, with a query around each draw.

use wgpu::BufferUsages;

use super::batch::{CommandBatch, MAX_EVENTS};
use super::device::Device;

/// Whether a draw's samples count for occlusion queries, and for pipeline statistics.
pub type CountsFor = [bool; 2];

#[derive(Default)]
pub struct Occlusion {
    /// Nothing is counted until the guest has stored the counter once, since only differences mean anything.
    pub wanted: CountsFor,
    /// What [`Self::collect`] has added up, in the order of [`CountsFor`].
    pub totals: [u64; 2],
    queries: Option<wgpu::QuerySet>,
    recorded: Vec<CountsFor>,
    submitted: Vec<(Vec<CountsFor>, wgpu::Buffer)>,
}

impl Occlusion {
    pub fn want(batch: &mut CommandBatch, wanted: CountsFor) {
        batch.occlusion.wanted = wanted;
        if wanted.contains(&true) && batch.occlusion.queries.is_none() {
            // A pass is given its queries when it begins.
            batch.submit();
            let descriptor =
                wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Occlusion, count: MAX_EVENTS };
            batch.occlusion.queries = Some(batch.device.wgpu.create_query_set(&descriptor));
        }
    }

    pub fn queries(&self) -> Option<wgpu::QuerySet> {
        self.queries.clone()
    }

    pub fn counts_for(&self, guest_counts: bool) -> Option<CountsFor> {
        Some([self.wanted[0] && guest_counts, self.wanted[1]]).filter(|counts| counts.contains(&true))
    }

    /// The query for the next draw.
    pub fn start(&mut self, counts_for: CountsFor) -> u32 {
        self.recorded.push(counts_for);
        self.recorded.len() as u32 - 1
    }

    pub fn resolve(&mut self, device: &Device, encoder: &mut wgpu::CommandEncoder) {
        let Some(queries) = self.queries.as_ref().filter(|_| !self.recorded.is_empty()) else { return };
        let count = self.recorded.len() as u32;
        let size = u64::from(count * wgpu::QUERY_SIZE);
        let resolved = device.buffer("samples", size, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC);
        let readable = device.buffer("samples", size, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        encoder.resolve_query_set(queries, 0..count, &resolved, 0);
        encoder.copy_buffer_to_buffer(&resolved, 0, &readable, 0, size);
        self.submitted.push((std::mem::take(&mut self.recorded), readable));
    }

    /// Waits for the draws counted so far, if there are any, and returns the totals.
    pub fn collect(batch: &mut CommandBatch) -> [u64; 2] {
        if !batch.occlusion.recorded.is_empty() {
            batch.submit();
        }
        for (draws, buffer) in std::mem::take(&mut batch.occlusion.submitted) {
            let samples: Vec<u64> = bytemuck::pod_collect_to_vec(&batch.read(&buffer));
            for (counts_for, samples) in draws.into_iter().zip(samples) {
                for (total, counts) in batch.occlusion.totals.iter_mut().zip(counts_for) {
                    *total += if counts { samples } else { 0 };
                }
            }
        }
        batch.occlusion.totals
    }

    /// Forgets the draws since the totals were these.
    pub fn reset(batch: &mut CommandBatch, totals: [u64; 2]) {
        Self::collect(batch);
        batch.occlusion.totals = totals;
    }
}
