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
    /// The events timed since the last [`Self::take`], with their passes. `None` is one that was discarded.
    events: Vec<Option<(EventId, u64)>>,
    /// The timestamps of the first `resolved` of them, end to end.
    buffers: Vec<wgpu::Buffer>,
    resolved: usize,
}

impl Timer {
    /// Returns false if the adapter has no timestamps inside passes.
    pub fn switch(batch: &mut CommandBatch, on: bool) -> bool {
        Self::resolve_all(batch);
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
        self.events.push(Some((event, pass)));
        Some((queries, (self.unresolved() - 1) * 2))
    }

    fn unresolved(&self) -> u32 {
        (self.events.len() - self.resolved) as u32
    }

    /// Frees the queries if they have no room for `events` more. Each time costs two buffers, so it is put off.
    pub fn make_room(&mut self, device: &Device, encoder: &mut wgpu::CommandEncoder, events: u32) {
        let count = self.unresolved() * 2;
        let Some(queries) = self.queries.as_ref().filter(|_| count > 0 && count + 2 * events > QUERIES) else { return };
        let size = u64::from(count * wgpu::QUERY_SIZE);
        let resolved = device.buffer("timestamps", size, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC);
        let readable = device.buffer("timestamps", size, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        encoder.resolve_query_set(queries, 0..count, &resolved, 0);
        encoder.copy_buffer_to_buffer(&resolved, 0, &readable, 0, size);
        self.buffers.push(readable);
        self.resolved = self.events.len();
    }

    /// Has the submission being recorded copy out all times so far.
    pub fn resolve_all(batch: &mut CommandBatch) {
        let (mut timer, device) = (std::mem::take(&mut batch.timer), batch.device.clone());
        if timer.unresolved() > 0 {
            timer.make_room(&device, batch.encoder(), MAX_EVENTS);
        }
        batch.timer = timer;
    }

    /// How many times were not taken yet.
    pub fn pending(&self) -> usize {
        self.events.len()
    }

    /// Drops all but the first `kept` of those.
    pub fn discard_after(&mut self, kept: usize) {
        self.events[kept..].fill(None);
    }

    /// Waits for the events timed so far.
    pub fn take(batch: &mut CommandBatch) -> Vec<EventTime> {
        Self::resolve_all(batch);
        let period = f64::from(batch.device.queue.get_timestamp_period());
        let (events, buffers) = (std::mem::take(&mut batch.timer.events), std::mem::take(&mut batch.timer.buffers));
        batch.timer.resolved = 0;
        let ticks = buffers.iter().flat_map(|buffer| bytemuck::pod_collect_to_vec::<_, [u64; 2]>(&batch.read(buffer)));
        let timed = events.into_iter().zip(ticks).filter_map(|(timed, [before, after])| {
            let ((event, pass), nanoseconds) = (timed?, after.saturating_sub(before) as f64 * period);
            Some(EventTime { event, pass, time: Duration::from_nanos(nanoseconds as u64) })
        });
        timed.collect()
    }
}
