//! Who last wrote each byte of guest memory, and when.
//!
//! Only the guest's writes change it, and moving bytes between the CPU and the device does not. So whatever is
//! decided from it does not depend on earlier seeks. Clones share all chunks that neither has written since.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::capture::{Address, FrameId, RangeMap, Span};
use crate::gpu::report::{LastWrite, Writer};

const CHUNK_BYTES: u64 = 256 << 10;
const MAX_DRAWN: usize = 32;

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
    /// That of the newest stamp in the chunks.
    newest: Version,
    /// Recent targets, which do not overlap. The chunks have the first draw to each, and later draws update only these.
    /// So the cost of a draw does not grow with its targets' size.
    drawn: Vec<(Span, WriteStamp)>,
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
        self.settle_around(span);
        self.stamp(span, WriteStamp { version: self.version, write });
    }

    /// As [`Self::record`], for an event's write to a target.
    pub fn record_draw(&mut self, span: Span, write: LastWrite) {
        let stamp = WriteStamp { version: self.version, write };
        if let Some((_, known)) = self.drawn.iter_mut().rfind(|(drawn, _)| *drawn == span) {
            *known = stamp;
            return self.log(span, write);
        }
        if self.drawn.len() == MAX_DRAWN {
            self.settle_around(self.drawn[0].0);
        }
        self.record(span, write);
        self.drawn.push((span, stamp));
    }

    fn log(&mut self, span: Span, write: LastWrite) {
        self.event_writes.iter_mut().filter(|_| write.writer != Writer::Cpu).for_each(|spans| spans.push(span));
    }

    /// Forgets the writes to memory that is no longer mapped.
    pub fn forget(&mut self, span: Span) {
        self.settle_around(span);
        let emptied = self.chunks.extract_if(chunk_indices(span), |_, chunk| {
            Arc::make_mut(chunk).stamps.remove(span);
            chunk.stamps.is_empty()
        });
        emptied.for_each(drop);
    }

    pub fn last_write(&self, address: Address) -> Option<WriteStamp> {
        let byte = Span::new(address, 1);
        self.drawn_stamps(byte).chain(self.stamps(byte, None)).next()
    }

    /// Whether anything wrote to `span` after `since`; with `None`, at all.
    pub fn written(&self, span: Span, since: Option<Version>) -> bool {
        self.drawn_stamps(span).any(|stamp| Some(stamp.version) > since)
            || Some(self.newest) > since && self.stamps(span, since).next().is_some()
    }

    pub fn written_by_cpu(&self, span: Span, since: Version) -> bool {
        self.stamps(span, Some(since)).any(|stamp| stamp.write.writer == Writer::Cpu)
    }

    /// The frame of the newest write to `span` by an event, leaving out what has been overwritten.
    pub fn last_device_frame(&self, span: Span) -> Option<FrameId> {
        let by_events = self.stamps(span, None).filter(|stamp| stamp.write.writer != Writer::Cpu);
        by_events.chain(self.drawn_stamps(span)).map(|stamp| stamp.write.frame).max()
    }

    /// The RAM that its records take and do not share with `other`.
    pub fn bytes_apart_from(&self, other: &Self) -> u64 {
        self.chunks_apart_from(other).map(|(_, chunk)| chunk.stamps.held_bytes()).sum()
    }

    fn chunks_apart_from<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (&'a u64, &'a Arc<LedgerChunk>)> {
        let mut theirs = other.chunks.iter().peekable();
        self.chunks.iter().filter(move |&(index, ours)| {
            while theirs.next_if(|&(earlier, _)| earlier < index).is_some() {}
            !theirs.peek().is_some_and(|&(_, theirs)| Arc::ptr_eq(ours, theirs))
        })
    }

    /// Goes back or forward to `saved`, which was settled. Versions are never used twice. Returns spans that cover every
    /// byte whose history differs between the two.
    pub fn restore(&mut self, saved: &Self) -> Vec<Span> {
        let mut differences = Vec::from_iter(self.drawn.drain(..).map(|(span, _)| span));
        let ours = Vec::from_iter(self.chunks_apart_from(saved).map(|(&index, _)| index));
        let theirs = Vec::from_iter(saved.chunks_apart_from(self).map(|(&index, chunk)| (index, Arc::clone(chunk))));
        differences.extend(ours.iter().chain(theirs.iter().map(|(index, _)| index)).map(|&index| chunk_span(index)));
        ours.iter().for_each(|index| _ = self.chunks.remove(index));
        self.chunks.extend(theirs);
        (self.version, self.newest) = (self.version.max(saved.version), saved.newest);
        self.event_writes.clone_from(&saved.event_writes);
        Span::merged(differences)
    }

    /// Brings the chunks up to date, so that they can be compared with another ledger's.
    pub fn settle(&mut self) {
        self.settle_around(super::EVERYTHING);
    }

    fn settle_around(&mut self, span: Span) {
        while let Some(index) = self.drawn.iter().position(|(drawn, _)| drawn.overlaps(span)) {
            let (drawn, stamp) = self.drawn.remove(index);
            self.stamp(drawn, stamp);
        }
    }

    fn drawn_stamps(&self, span: Span) -> impl Iterator<Item = WriteStamp> {
        self.drawn.iter().filter(move |(drawn, _)| drawn.overlaps(span)).map(|&(_, stamp)| stamp)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capture::EventId;

    #[test]
    fn draws_are_recorded_as_any_other_writes_are() {
        let (mut random, [mut quick, mut plain]) = (fastrand::Rng::with_seed(1), <[Ledger; 2]>::default());
        let span =
            |random: &mut fastrand::Rng| Span::new(Address::new(random.u64(..200) << 16), random.u64(1..3) << 16);
        let (targets, mut versions) = (Vec::from_iter((0..2 * MAX_DRAWN).map(|_| span(&mut random))), Vec::new());
        for step in 0..3000 {
            let (frame, other) = (FrameId(step / 50), span(&mut random));
            versions.push([&mut quick, &mut plain].map(Ledger::mark)[0]);
            match random.u8(..20) {
                0 => [&mut quick, &mut plain].into_iter().for_each(|ledger| ledger.forget(other)),
                1 => {
                    let write = LastWrite { writer: Writer::Cpu, frame };
                    [&mut quick, &mut plain].into_iter().for_each(|ledger| ledger.record(other, write));
                }
                _ => {
                    let write = LastWrite { writer: Writer::Event(EventId(step)), frame };
                    let target = *random.choice(&targets).unwrap();
                    quick.record_draw(target, write);
                    plain.record(target, write);
                }
            }
            let (asked, since) =
                (span(&mut random), *random.choice(&versions[versions.len().saturating_sub(90)..]).unwrap());
            let answers = |ledger: &Ledger| {
                let written = [ledger.written(asked, Some(since)), ledger.written_by_cpu(asked, since)];
                (written, ledger.last_write(asked.start), ledger.last_device_frame(asked))
            };
            assert_eq!(answers(&quick), answers(&plain), "step {step}");
        }
    }
}
