//! Finds what the CPU has changed in guest memory, and logs it. `include/wavelens.h` writes the same records.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::LazyLock;

use xxhash_rust::xxh3::xxh3_64;

use super::spans::{BLOCK_BYTES, HashedSpan, Spans, UNKNOWN};
use super::{Address, CaptureWriter};

/// Memory is copied before it is hashed, so that what is logged is what was hashed while other threads write.
const CHUNK_BYTES: u64 = 64 << 10;

static HASH_OF_ZEROS: LazyLock<u64> = LazyLock::new(|| xxh3_64(&[0; BLOCK_BYTES as usize]));

/// The search before one submission.
pub struct Search<'a, W: Write, R> {
    writer: &'a mut CaptureWriter<W>,
    read: R,
    chunk: Vec<u8>,
    /// What the GPU owns, which is neither read nor logged.
    pub owned: Spans,
}

impl<'a, W: Write, R: FnMut(Address, &mut [u8])> Search<'a, W, R> {
    pub fn new(writer: &'a mut CaptureWriter<W>, read: R) -> Self {
        Self { writer, read, chunk: vec![0; CHUNK_BYTES as usize], owned: Spans::default() }
    }

    /// Brings the capture's mappings, `logged`, up to date, and logs all that the new ones hold.
    pub fn remap(&mut self, mapped: &mut Spans, logged: &mut Spans) -> io::Result<()> {
        // A capture can only unmap a whole mapping, so it keeps one until none of it is in use.
        let is_unused = |range: &Range<u64>| mapped.within(range.clone()).all(|span| span.hashes.is_none());
        for range in Vec::from_iter(logged.within(Spans::EVERYTHING).map(|span| span.range.clone()).filter(is_unused)) {
            self.writer.unmap(range.start.into())?;
            logged.remove(range);
        }
        for span in mapped.within_mut(Spans::EVERYTHING).filter(|span| span.hashes.is_none()) {
            let (range, mut hashes) = (span.range.clone(), Vec::new());
            hashes.try_reserve_exact(span.blocks(&range).len())?;
            hashes.resize(span.blocks(&range).len(), 0);
            span.hashes = Some(hashes);
            // Where the capture kept a mapping, it holds old bytes and not zeros.
            logged.within(range.clone()).for_each(|kept| span.forget(&kept.range));
            for gap in Vec::from_iter(logged.gaps(range.clone())) {
                self.writer.map(gap.start.into(), gap.end - gap.start)?;
                logged.insert(gap);
            }
            self.span(span, &range)?;
        }
        Ok(())
    }

    /// Logs the changed blocks among those that `range` touches.
    pub fn range(&mut self, mapped: &mut Spans, range: Range<u64>) -> io::Result<()> {
        mapped.within_mut(range.clone()).try_for_each(|span| self.span(span, &range))
    }

    fn span(&mut self, span: &mut HashedSpan, range: &Range<u64>) -> io::Result<()> {
        let part = span.clip(range);
        let (start, end) = (part.start - part.start % BLOCK_BYTES, part.end.next_multiple_of(BLOCK_BYTES));
        let mut origins = (start..end).step_by(CHUNK_BYTES as usize);
        origins.try_for_each(|origin| self.blocks(span, origin..end.min(origin + CHUNK_BYTES)))
    }

    /// Searches at most a chunk of whole blocks.
    fn blocks(&mut self, span: &mut HashedSpan, blocks: Range<u64>) -> io::Result<()> {
        let (origin, inside) = (blocks.start, span.clip(&blocks));
        let in_chunk = |range: &Range<u64>| (range.start - origin) as usize..(range.end - origin) as usize;
        let readable = Vec::from_iter(self.owned.gaps(inside.clone()));
        let is_whole = readable.first() == Some(&blocks);
        if !is_whole && !readable.is_empty() {
            self.chunk.fill(0);
        }
        readable.iter().for_each(|part| (self.read)(part.start.into(), &mut self.chunk[in_chunk(part)]));

        let shared = |one: &Range<u64>, other: &Range<u64>| one.start.max(other.start)..one.end.min(other.end);
        let length = |range: Range<u64>| range.end.saturating_sub(range.start);
        let places = span.blocks(&inside);
        let hashes = span.hashes.as_mut().map_or(&mut [][..], |hashes| &mut hashes[places]);
        let (mut changed, zeros) = (Vec::<Range<u64>>::new(), *HASH_OF_ZEROS);
        for (start, known) in blocks.step_by(BLOCK_BYTES as usize).zip(hashes) {
            let block = start..start + BLOCK_BYTES;
            let count: u64 = readable.iter().map(|part| length(shared(part, &block))).sum();
            // The count of owned bytes is added, so that they are logged once the CPU has them again.
            let owned = length(shared(&inside, &block)) - count;
            let hash = match count {
                0 => UNKNOWN,
                _ => (xxh3_64(&self.chunk[in_chunk(&block)]) ^ zeros).wrapping_add(2 * owned),
            };
            if std::mem::replace(known, hash) != hash {
                match changed.last_mut() {
                    Some(run) if run.end == start => run.end = block.end,
                    _ => changed.push(block),
                }
            }
        }
        let parts = changed.iter().flat_map(|run| readable.iter().map(move |part| shared(run, part)));
        parts
            .filter(|part| !part.is_empty())
            .try_for_each(|part| self.writer.write(part.start.into(), &self.chunk[in_chunk(&part)]))
    }
}
