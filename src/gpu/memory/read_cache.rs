//! The pages that small reads went to. A draw makes a dozen such reads, and each would search three maps.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::CoherentMemory;
use crate::capture::{Address, GuestMemory, PageBytes, Span};

const MAX_PAGES: usize = 1024;

/// Reads of guest memory give the same, and the same is mapped, for as long as this stays the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Epoch(u64);

#[derive(Default)]
pub(super) struct ReadCache {
    epoch: Epoch,
    /// By number. `None` if a page is not wholly mapped, or the device owns some of it.
    pages: FxHashMap<u64, Option<Arc<PageBytes>>>,
}

impl ReadCache {
    /// Call it before the CPU's copy or its mappings change, and before the device becomes the owner of anything.
    pub fn end_epoch(&mut self) {
        self.epoch.0 += 1;
        self.pages.clear();
    }
}

impl CoherentMemory {
    pub fn epoch(&self) -> Epoch {
        self.read_cache.epoch
    }

    /// `None` unless the bytes lie in one page that the CPU's copy has.
    pub(super) fn cached(&mut self, address: Address, bytes: usize) -> Option<&[u8]> {
        let (number, start) = (address.get() / GuestMemory::PAGE_BYTES, address.get() % GuestMemory::PAGE_BYTES);
        if start + bytes as u64 > GuestMemory::PAGE_BYTES {
            return None;
        }
        if self.read_cache.pages.len() >= MAX_PAGES {
            self.read_cache.pages.clear();
        }
        let page = self.read_cache.pages.entry(number).or_insert_with(|| {
            let span = Span::new(Address::new(number * GuestMemory::PAGE_BYTES), GuestMemory::PAGE_BYTES);
            if self.owners.touches(span) { None } else { self.guest.page(span.start).ok() }
        });
        Some(&page.as_ref()?[start as usize..][..bytes])
    }
}
