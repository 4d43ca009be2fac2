//! Measures each event's time on the device, with a timestamp before and after it.

use std::time::Duration;

use wgpu::BufferUsages;

use super::batch::{CommandBatch, MAX_EVENTS};
use super::device::Device;
use super::report::EventTime;
use crate::capture::EventId;

const QUERIES: u32 = 2 * MAX_EVENTS;

#[derive(Default)]
pub struct Timer {
    /// Present while timing is on.
    queries: Option<wgpu::QuerySet>,
    /// The events of the submission being recorded, with their passes.
    recorded: Vec<(EventId, u64)>,
    submitted: Vec<(Vec<(EventId, u64)>, wgpu::Buffer)>,
}

impl Timer {
    /// Returns false if the adapter has no timestamps inside passes.
    pub fn switch(batch: &mut CommandBatch, on: bool) -> bool {
        batch.submit();
        let needed = wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::TIMESTAMP_QUERY_INSIDE_PASSES;
        let able = batch.device.features().contains(needed);
        let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: QUERIES };
        batch.timer.queries = (on && able).then(|| batch.device.wgpu.create_query_set(&descriptor));
        able
    }

    /// The query to write before `event`; the next is to be written after it.
    pub fn start(&mut self, event: EventId, pass: u64) -> Option<(wgpu::QuerySet, u32)> {
        let queries = self.queries.clone()?;
        self.recorded.push((event, pass));
        Some((queries, (self.recorded.len() as u32 - 1) * 2))
    }

    pub fn resolve(&mut self, device: &Device, encoder: &mut wgpu::CommandEncoder) {
        let Some(queries) = self.queries.as_ref().filter(|_| !self.recorded.is_empty()) else { return };
        let count = self.recorded.len() as u32 * 2;
        let size = u64::from(count * wgpu::QUERY_SIZE);
        let resolved = device.buffer("timestamps", size, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC);
        let readable = device.buffer("timestamps", size, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        encoder.resolve_query_set(queries, 0..count, &resolved, 0);
        encoder.copy_buffer_to_buffer(&resolved, 0, &readable, 0, size);
        self.submitted.push((std::mem::take(&mut self.recorded), readable));
    }

    /// How many submissions have times that were not taken yet.
    pub fn pending(&self) -> usize {
        self.submitted.len()
    }

    /// Drops the times of all but the first `kept` of those.
    pub fn discard_after(&mut self, kept: usize) {
        self.submitted.truncate(kept);
    }

    /// Waits for the events timed so far.
    pub fn take(batch: &mut CommandBatch) -> Vec<EventTime> {
        batch.submit();
        let period = f64::from(batch.device.queue.get_timestamp_period());
        let mut times = Vec::new();
        for (events, buffer) in std::mem::take(&mut batch.timer.submitted) {
            let ticks: Vec<[u64; 2]> = bytemuck::pod_collect_to_vec(&batch.read(&buffer));
            times.extend(events.into_iter().zip(ticks).map(|((event, pass), [before, after])| EventTime {
                event,
                pass,
                time: Duration::from_nanos((after.saturating_sub(before) as f64 * period) as u64),
            }));
        }
        times
    }
}
