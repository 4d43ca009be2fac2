//! Guest memory as the interpreter sees it: pages fetched on demand, and shared until they are written.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::capture::{Address, MemoryError};
use crate::pm4::layout::{AddressConfig, Surface, SurfaceLayout};
use crate::refusal::{Refusal, RefusalKind};

pub const PAGE_BYTES: u64 = 4096;
/// 128 MiB of guest memory.
const MAX_PAGES: usize = 32 << 10;

/// [`PAGE_BYTES`] bytes, each `None` if it was not captured or never written.
pub type FetchedPage = Arc<[Option<u8>]>;

/// Guest memory as a draw or dispatch finds it.
pub trait GuestReader {
    /// `start` is a multiple of [`PAGE_BYTES`].
    fn page(&mut self, start: Address) -> FetchedPage;

    /// Returns whether the caller has cancelled the run.
    fn is_cancelled(&mut self) -> bool {
        false
    }
}

fn blank_page() -> FetchedPage {
    vec![None; PAGE_BYTES as usize].into()
}

/// Splits a range at page boundaries: each part's page, its offset in the page, and its place in the range.
fn parts(start: u64, bytes: usize) -> impl Iterator<Item = (u64, usize, std::ops::Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let (address, from) = (start + done as u64, done);
        let within = address % PAGE_BYTES;
        done = bytes.min(done + (PAGE_BYTES - within) as usize);
        (from < bytes).then_some((address - within, within as usize, from..done))
    })
}

/// A sparse memory that is cheap to clone. By itself it is LDS or scratch, where unwritten bytes read as 0.
#[derive(Clone, Debug, Default)]
pub struct Pages(FxHashMap<u64, FetchedPage>);

impl Pages {
    pub fn byte(&self, address: u64) -> Option<u8> {
        self.0.get(&(address - address % PAGE_BYTES))?[(address % PAGE_BYTES) as usize]
    }

    pub(super) fn read(&self, start: u64, into: &mut [u8]) {
        for (address, byte) in (start..).zip(into) {
            *byte = self.byte(address).unwrap_or(0);
        }
    }

    pub(super) fn write(&mut self, start: u64, bytes: &[u8]) {
        for (page, within, range) in parts(start, bytes.len()) {
            let page = Arc::make_mut(self.0.entry(page).or_insert_with(blank_page));
            page[within..].iter_mut().zip(&bytes[range]).for_each(|(slot, &byte)| *slot = Some(byte));
        }
    }
}

/// The pages that a run fetched are enough to repeat that run.
impl GuestReader for Pages {
    fn page(&mut self, start: Address) -> FetchedPage {
        self.0.get(&start.get()).cloned().unwrap_or_else(blank_page)
    }
}

/// A [`GuestReader`], with what has been fetched from it.
pub struct PagedMemory<'a> {
    source: &'a mut dyn GuestReader,
    fetched: Pages,
    layouts: FxHashMap<(Surface, AddressConfig), Arc<SurfaceLayout>>,
}

impl<'a> PagedMemory<'a> {
    pub fn new(source: &'a mut dyn GuestReader) -> Self {
        Self { source, fetched: Pages::default(), layouts: FxHashMap::default() }
    }

    pub(super) fn into_fetched(self) -> Pages {
        self.fetched
    }

    pub(super) fn check_cancelled(&mut self) -> Result<(), Refusal> {
        if self.source.is_cancelled() {
            return Err(Refusal::new(RefusalKind::InputLimit, "the run was cancelled", "Start it again."));
        }
        Ok(())
    }

    fn page(&mut self, start: u64) -> Result<&FetchedPage, Refusal> {
        let full = self.fetched.0.len() >= MAX_PAGES;
        match self.fetched.0.entry(start) {
            Entry::Occupied(entry) => Ok(entry.into_mut()),
            Entry::Vacant(_) if full => Err(Refusal::new(
                RefusalKind::InputLimit,
                format!("the run touches more than {} MiB of memory", (MAX_PAGES as u64 * PAGE_BYTES) >> 20),
                "The steps up to here can still be inspected.",
            )),
            Entry::Vacant(entry) => Ok(entry.insert(self.source.page(Address::new(start)))),
        }
    }

    /// Reads through `written`, the pages that a group has changed.
    pub(super) fn read(&mut self, written: &Pages, start: Address, into: &mut [u8]) -> Result<(), Refusal> {
        for (page, within, range) in parts(start.get(), into.len()) {
            let page = match written.0.get(&page) {
                Some(page) => page,
                None => self.page(page)?,
            };
            for (at, byte) in range.zip(&page[within..]) {
                into[at] = byte.ok_or(MemoryError::Unmapped(start + at as u64))?;
            }
        }
        Ok(())
    }

    pub(super) fn write(&mut self, written: &mut Pages, start: Address, bytes: &[u8]) -> Result<(), Refusal> {
        for (page, within, range) in parts(start.get(), bytes.len()) {
            let page = match written.0.entry(page) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(self.page(page)?.clone()),
            };
            for (at, slot) in range.zip(&mut Arc::make_mut(page)[within..]) {
                *slot.as_mut().ok_or(MemoryError::Unmapped(start + at as u64))? = bytes[at];
            }
        }
        Ok(())
    }

    pub(super) fn layout(&mut self, surface: Surface, config: AddressConfig) -> Result<Arc<SurfaceLayout>, Refusal> {
        Ok(match self.layouts.entry((surface, config)) {
            Entry::Occupied(entry) => entry.get().clone(),
            Entry::Vacant(entry) => entry.insert(Arc::new(SurfaceLayout::new(surface, config)?)).clone(),
        })
    }
}
