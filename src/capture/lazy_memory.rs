//! Guest memory that leaves the CPU's writes in the capture's store until something reads them.
//!
//! A walk without a device reads only packets, programs and descriptor tables, so it never holds textures or vertices.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::record::HEADER_BYTES;
use super::store::ByteStore;
use super::{Address, GuestMemory, MemoryError, Payload, Span};

/// Memory is loaded in blocks of this size.
const BLOCK_BYTES: u64 = 64 << 10;
/// A block with more deferred writes is loaded, so that the list for memory that is rewritten does not grow for ever.
const MAX_DEFERRED_WRITES: usize = 1024;
/// About what a deferred write takes, with its share of the map.
const DEFERRED_WRITE_BYTES: u64 = 64;

#[derive(Default)]
pub struct LazyMemory {
    loaded: GuestMemory,
    /// For each block, the writes that `loaded` lacks, oldest first, with their offsets in the store.
    deferred: BTreeMap<u64, Vec<(Span, u64)>>,
    deferred_count: usize,
    store: Option<Arc<ByteStore>>,
}

impl LazyMemory {
    /// It has all the mappings, but only the bytes that have been read.
    pub fn loaded(&self) -> &GuestMemory {
        &self.loaded
    }

    pub fn held_bytes(&self) -> u64 {
        self.loaded.held_bytes() + self.deferred_count as u64 * DEFERRED_WRITE_BYTES
    }

    pub fn map(&mut self, span: Span) -> Result<(), Span> {
        self.loaded.map(span)
    }

    pub fn unmap(&mut self, start: Address) -> Result<(), MemoryError> {
        let Some(span) = self.loaded.mapping_at(start) else { return Ok(()) };
        for (_, writes) in self.deferred.range_mut(blocks(span)) {
            self.deferred_count -= writes.extract_if(.., |(write, _)| write.intersection(span) == Some(*write)).count();
        }
        // What is left may reach into a neighbouring mapping, and can be applied only while both are mapped.
        self.load(span).map(|()| _ = self.loaded.unmap(start))
    }

    pub fn read(&mut self, address: Address, into: &mut [u8]) -> Result<(), MemoryError> {
        self.load(Span::new(address, into.len() as u64))?;
        self.loaded.read(address, into)
    }

    pub fn write(&mut self, address: Address, payload: Payload<'_>) -> Result<(), MemoryError> {
        let span = Span::new(address, payload.bytes());
        self.loaded.check(span)?;
        let Payload::Stored { store, offset, .. } = payload else {
            return self.load(span).and_then(|()| self.loaded.write_payload(address, payload));
        };
        self.store.get_or_insert_with(|| Arc::clone(store));
        for block in blocks(span) {
            let Some(part) = span.intersection(Span::new(Address::new(block * BLOCK_BYTES), BLOCK_BYTES)) else {
                break;
            };
            let writes = self.deferred.entry(block).or_default();
            if part.bytes == BLOCK_BYTES {
                self.deferred_count -= writes.drain(..).count();
            }
            writes.push((part, offset + (part.start.get() - address.get())));
            self.deferred_count += 1;
            if writes.len() > MAX_DEFERRED_WRITES {
                self.load(part)?;
            }
        }
        Ok(())
    }

    fn load(&mut self, span: Span) -> Result<(), MemoryError> {
        let Some(store) = &self.store else { return Ok(()) };
        for (_, writes) in self.deferred.extract_if(blocks(span), |_, _| true) {
            self.deferred_count -= writes.len();
            // Records that follow one another take one read of the store.
            for run in writes.chunk_by(|(write, offset), (_, next)| offset + write.bytes + HEADER_BYTES as u64 == *next)
            {
                let ((_, first), (last_write, last)) = (run[0], run[run.len() - 1]);
                let mut bytes = vec![0; (last + last_write.bytes - first) as usize];
                store
                    .read(first, &mut bytes)
                    .map_err(|error| MemoryError::Unreadable(span.start, error.to_string()))?;
                for &(write, offset) in run {
                    self.loaded.write(write.start, &bytes[(offset - first) as usize..][..write.bytes as usize])?;
                }
            }
        }
        Ok(())
    }
}

fn blocks(span: Span) -> Range<u64> {
    span.start.get() / BLOCK_BYTES..span.end().div_ceil(BLOCK_BYTES)
}
