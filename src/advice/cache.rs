//! A model of a texture cache: fully associative, and the least recently used line goes first.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct CacheShape {
    bytes: u64,
    line_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadCacheShape {
    #[error("a cache line is a power of two from 16 to 4096 bytes, not {0}")]
    Line(u64),
    #[error("a cache holds from one line to 1 GiB, not {0} bytes")]
    Size(u64),
}

impl CacheShape {
    pub const SMALL: Self = Self { bytes: 16 << 10, line_bytes: 128 };
    pub const LARGE: Self = Self { bytes: 32 << 10, line_bytes: 128 };

    pub fn new(bytes: u64, line_bytes: u64) -> Result<Self, BadCacheShape> {
        if !line_bytes.is_power_of_two() || !(16..=4096).contains(&line_bytes) {
            return Err(BadCacheShape::Line(line_bytes));
        } else if !(line_bytes..=1 << 30).contains(&bytes) {
            return Err(BadCacheShape::Size(bytes));
        }
        Ok(Self { bytes, line_bytes })
    }

    pub const fn bytes(self) -> u64 {
        self.bytes
    }

    pub const fn line_bytes(self) -> u64 {
        self.line_bytes
    }

    pub(super) const fn line_of(self, address: u64) -> CacheLine {
        CacheLine(address / self.line_bytes)
    }

    /// The distinct lines that hold these ranges of bytes, by rising address.
    pub(super) fn lines(self, ranges: impl IntoIterator<Item = (u64, u32)>) -> Vec<CacheLine> {
        let span =
            |(start, bytes): (u64, u32)| start / self.line_bytes..(start + u64::from(bytes)).div_ceil(self.line_bytes);
        let mut lines: Vec<CacheLine> = ranges.into_iter().flat_map(span).map(CacheLine).collect();
        lines.sort_unstable();
        lines.dedup();
        lines
    }
}

/// An address divided by the size of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct CacheLine(u64);

pub(super) struct Cache {
    capacity: usize,
    clock: u64,
    last_used: FxHashMap<CacheLine, u64>,
    by_age: BTreeMap<u64, CacheLine>,
}

impl Cache {
    pub fn new(shape: CacheShape) -> Self {
        let capacity = (shape.bytes / shape.line_bytes) as usize;
        Self { capacity, clock: 0, last_used: FxHashMap::default(), by_age: BTreeMap::new() }
    }

    /// Whether the line was there. It is afterwards.
    pub fn look_up(&mut self, line: CacheLine) -> bool {
        self.clock += 1;
        let earlier = self.last_used.insert(line, self.clock).and_then(|time| self.by_age.remove(&time));
        self.by_age.insert(self.clock, line);
        if self.by_age.len() > self.capacity
            && let Some((_, oldest)) = self.by_age.pop_first()
        {
            self.last_used.remove(&oldest);
        }
        earlier.is_some()
    }
}
