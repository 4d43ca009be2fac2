//! Who last wrote each byte of guest memory, and when.
//!
//! Only the guest's writes change it, and moving bytes between the CPU and the device does not. So whatever is
//! decided from it does not depend on earlier seeks. Clones share all chunks that neither has written since.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::capture::{Address, FrameId, RangeMap, Span};
use crate::gpu::report::{LastWrite, Writer};

const CHUNK_BYTES: u64 = 256 << 10;

/// A point in the order of writes. A copy taken at one version is good until a later version touches its source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WriteStamp {
    pub version: Version,
    pub write: LastWrite,
}

#[derive(Clone, Default)]
struct LedgerChunk {
    newest: Version,
    stamps: RangeMap<WriteStamp>,
}

#[derive(Clone, Default)]
pub struct Ledger {
    chunks: BTreeMap<u64, Arc<LedgerChunk>>,
    version: Version,
    /// That of the newest stamp.
    newest: Version,
    /// The targets of render pass `pass`. Its later draws update only these, so their cost does not grow with the size.
    drawn: Vec<(Span, WriteStamp)>,
    pass: u64,
    /// What events may have written, oldest first. It is kept only once somebody has asked for it.
    pub event_writes: Option<Vec<Span>>,
}

impl Ledger {
    /// A version that all writes so far are at or before, and all later writes after.
    pub fn mark(&mut self) -> Version {
        self.version.0 += 1;
        Version(self.version.0 - 1)
    }

    pub fn record(&mut self, span: Span, write: LastWrite) {
        self.log(span, write);
        self.settle();
        self.stamp(span, WriteStamp { version: self.version, write });
    }

    /// Records a draw into `span`. Nothing may copy a target while its pass is open, so a pass needs one version.
    pub fn record_draw(&mut self, span: Span, write: LastWrite, pass: u64) {
        self.log(span, write);
        if self.pass != pass {
            self.settle();
            self.pass = pass;
        }
        if let Some((_, stamp)) = self.drawn.iter_mut().find(|(drawn, _)| *drawn == span) {
            stamp.write = write;
        } else {
            let stamp = WriteStamp { version: self.version, write };
            self.stamp(span, stamp);
            self.drawn.push((span, stamp));
        }
    }

    fn log(&mut self, span: Span, write: LastWrite) {
        self.event_writes.iter_mut().filter(|_| write.writer != Writer::Cpu).for_each(|spans| spans.push(span));
    }

    /// Forgets the writes to memory that is no longer mapped.
    pub fn forget(&mut self, span: Span) {
        self.settle();
        let emptied = self.chunks.extract_if(chunk_indices(span), |_, chunk| {
            Arc::make_mut(chunk).stamps.remove(span);
            chunk.stamps.is_empty()
        });
        emptied.for_each(drop);
    }

    pub fn last_write(&self, address: Address) -> Option<WriteStamp> {
        let byte = Span::new(address, 1);
        let drawn = self.drawn.iter().find(|(span, _)| span.contains(address));
        drawn.map(|&(_, stamp)| stamp).or_else(|| self.stamps(byte, None).next())
    }

    /// Whether anything wrote to `span` after `since`; with `None`, at all.
    pub fn written(&self, span: Span, since: Option<Version>) -> bool {
        Some(self.newest) > since && self.stamps(span, since).next().is_some()
    }

    pub fn written_by_cpu(&self, span: Span, since: Version) -> bool {
        self.stamps(span, Some(since)).any(|stamp| stamp.write.writer == Writer::Cpu)
    }

    /// The frame of the newest write to `span` by an event, leaving out what has been overwritten.
    pub fn last_device_frame(&self, span: Span) -> Option<FrameId> {
        let by_events = self.stamps(span, None).filter(|stamp| stamp.write.writer != Writer::Cpu);
        by_events.map(|stamp| stamp.write.frame).max()
    }

    /// Spans that cover every byte whose history differs between the two ledgers.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Span> {
        let only_theirs = other.chunks.iter().filter(|(index, _)| !self.chunks.contains_key(index));
        self.chunks_apart_from(other).chain(only_theirs).map(|(&index, _)| chunk_span(index))
    }

    /// The RAM that its records take and do not share with `other`.
    pub fn bytes_apart_from(&self, other: &Self) -> u64 {
        self.chunks_apart_from(other).map(|(_, chunk)| chunk.stamps.held_bytes()).sum()
    }

    fn chunks_apart_from<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (&'a u64, &'a Arc<LedgerChunk>)> {
        let is_shared = |index, chunk| other.chunks.get(index).is_some_and(|theirs| Arc::ptr_eq(chunk, theirs));
        self.chunks.iter().filter(move |&(index, chunk)| !is_shared(index, chunk))
    }

    /// Goes back or forward to `saved`. Versions are never used twice.
    pub fn restore(&mut self, saved: &Self) {
        *self = Self { version: self.version.max(saved.version), ..saved.clone() };
    }

    /// Moves the stamps of the open pass's targets into the chunks.
    pub fn settle(&mut self) {
        for (span, stamp) in std::mem::take(&mut self.drawn) {
            self.stamp(span, stamp);
        }
    }

    fn stamps(&self, span: Span, since: Option<Version>) -> impl Iterator<Item = WriteStamp> {
        (self.chunks.range(chunk_indices(span)).map(|(_, chunk)| chunk))
            .filter(move |chunk| Some(chunk.newest) > since)
            .flat_map(move |chunk| chunk.stamps.within(span).map(|(_, stamp)| stamp))
            .filter(move |stamp| Some(stamp.version) > since)
    }

    fn stamp(&mut self, span: Span, stamp: WriteStamp) {
        self.newest = self.newest.max(stamp.version);
        for index in chunk_indices(span) {
            let chunk = Arc::make_mut(self.chunks.entry(index).or_default());
            chunk.newest = chunk.newest.max(stamp.version);
            chunk.stamps.insert(span.intersection(chunk_span(index)).unwrap_or_default(), stamp);
        }
    }
}

fn chunk_indices(span: Span) -> std::ops::Range<u64> {
    span.start.get() / CHUNK_BYTES..span.end().div_ceil(CHUNK_BYTES)
}

fn chunk_span(index: u64) -> Span {
    Span::new(Address::new(index * CHUNK_BYTES), CHUNK_BYTES)
}
