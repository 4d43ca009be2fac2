//! The cache model's known answers, and the findings on compiled kernels and on small programs.

mod kernels;
mod programs;

use super::cache::Cache;
use super::{Advice, AdviceOptions, AdviceQuery, CacheShape, FindingKind};
use crate::capture::{Capture, EventId};
use crate::gpu::Device;
use crate::replay::{self, Replayer};

/// The advice on the last program of the capture's first draw or dispatch.
fn advice_on(capture: Capture, waves: u32) -> Advice {
    let mut replayer = Replayer::new(capture, Device::shared(), replay::Settings::default());
    let settings = AdviceOptions { waves, ..AdviceOptions::default() };
    let on_event = |event| replayer.ask(AdviceQuery(EventId(event), settings)).unwrap().ok();
    let advice = (0..).find_map(on_event).unwrap().pop().unwrap();
    assert_eq!(advice.stopped, None);
    advice
}

fn kinds(advice: &Advice) -> Vec<FindingKind> {
    advice.findings.iter().map(|finding| finding.kind).collect()
}

/// The hits in `passes` walks over `bytes`, `stride` bytes at a time.
fn hits(shape: CacheShape, bytes: u64, stride: usize, passes: usize) -> usize {
    let mut cache = Cache::new(shape);
    let addresses = (0..passes).flat_map(|_| (0..bytes).step_by(stride));
    addresses.filter(|&address| cache.look_up(shape.line_of(address))).count()
}

#[test]
fn a_stride_misses_once_a_line() {
    assert_eq!(hits(CacheShape::SMALL, 1 << 16, 4, 1), (1 << 14) - 512);
    assert_eq!(hits(CacheShape::SMALL, 1 << 16, 64, 1), 512);
    assert_eq!(hits(CacheShape::SMALL, 1 << 16, 128, 1), 0);
    assert_eq!(hits(CacheShape::new(16 << 10, 256).unwrap(), 1 << 16, 128, 1), 256);
}

#[test]
fn a_repeated_walk_hits_only_while_it_fits() {
    assert_eq!(hits(CacheShape::SMALL, 16 << 10, 128, 3), 2 * 128);
    assert_eq!(hits(CacheShape::SMALL, (16 << 10) + 128, 128, 3), 0);
    assert_eq!(hits(CacheShape::LARGE, (16 << 10) + 128, 128, 3), 2 * 129);
}

#[test]
fn the_least_recently_used_line_goes() {
    let shape = CacheShape::new(32, 16).unwrap();
    let mut cache = Cache::new(shape);
    let found = [0, 16, 0, 32, 0, 16].map(|address| cache.look_up(shape.line_of(address)));
    assert_eq!(found, [false, false, true, false, true, false]);
}

#[test]
fn a_cache_that_cannot_exist_is_refused() {
    let message = |bytes, line| CacheShape::new(bytes, line).unwrap_err().to_string();
    assert_eq!(message(1024, 96), "a cache line is a power of two from 16 to 4096 bytes, not 96");
    assert_eq!(message(0, 64), "a cache holds from one line to 1 GiB, not 0 bytes");
}
