//! A list that keeps its newest entries in memory and the rest in a temporary file, so that a live session's memory
//! levels off.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::OnceLock;

use bytemuck::Pod;
use parking_lot::Mutex;

const PAGE_ROWS: usize = 1024;

struct Spilled<T> {
    file: File,
    /// The page that was read last.
    cached: Option<(usize, Vec<T>)>,
}

pub struct Paged<T, const RESIDENT_PAGES: usize = 256> {
    /// All are full but the last.
    resident: VecDeque<Vec<T>>,
    spilled_pages: usize,
    spilled: Mutex<Option<Spilled<T>>>,
    /// Why a page could not be read back. Its entries then look absent, so the owner must report this.
    pub read_error: OnceLock<String>,
}

impl<T, const RESIDENT_PAGES: usize> Default for Paged<T, RESIDENT_PAGES> {
    fn default() -> Self {
        Self { resident: VecDeque::new(), spilled_pages: 0, spilled: Mutex::new(None), read_error: OnceLock::new() }
    }
}

impl<T: Pod, const RESIDENT_PAGES: usize> Paged<T, RESIDENT_PAGES> {
    pub fn count(&self) -> usize {
        let full_pages = self.spilled_pages + self.resident.len().saturating_sub(1);
        full_pages * PAGE_ROWS + self.resident.back().map_or(0, Vec::len)
    }

    pub fn get(&self, index: usize) -> Option<T> {
        let (page, row) = (index / PAGE_ROWS, index % PAGE_ROWS);
        match page.checked_sub(self.spilled_pages) {
            Some(page) => self.resident.get(page)?.get(row).copied(),
            None => {
                let entry = self.spilled.lock().as_mut()?.page(page).map(|rows| rows[row]);
                entry.map_err(|error| self.read_error.set(error.to_string())).ok()
            }
        }
    }

    /// `None` for an entry that is no longer in memory.
    pub fn recent_mut(&mut self, index: usize) -> Option<&mut T> {
        self.resident.get_mut((index / PAGE_ROWS).checked_sub(self.spilled_pages)?)?.get_mut(index % PAGE_ROWS)
    }

    pub fn push(&mut self, row: T) {
        match self.resident.back_mut() {
            Some(page) if page.len() < PAGE_ROWS => page.push(row),
            _ => {
                // With no room on disk, the pages stay in memory.
                if self.resident.len() >= RESIDENT_PAGES && self.spill_oldest().is_ok() {
                    self.resident.pop_front();
                    self.spilled_pages += 1;
                }
                self.resident.push_back(vec![row]);
            }
        }
    }

    pub fn truncate(&mut self, count: usize) {
        if count >= self.count() {
            return;
        }
        let page = count / PAGE_ROWS;
        let last: Vec<_> = (page * PAGE_ROWS..count).map_while(|index| self.get(index)).collect();
        self.spilled_pages = self.spilled_pages.min(page);
        self.resident.truncate(page - self.spilled_pages);
        self.resident.push_back(last);
    }

    fn spill_oldest(&mut self) -> io::Result<()> {
        let spilled = match self.spilled.get_mut() {
            Some(spilled) => spilled,
            none => none.insert(Spilled { file: tempfile::tempfile()?, cached: None }),
        };
        spilled.cached = None;
        spilled.seek(self.spilled_pages)?;
        spilled.file.write_all(bytemuck::cast_slice(&self.resident[0]))
    }
}

impl<T: Pod> Spilled<T> {
    fn seek(&mut self, page: usize) -> io::Result<u64> {
        self.file.seek(SeekFrom::Start((page * PAGE_ROWS * size_of::<T>()) as u64))
    }

    fn page(&mut self, page: usize) -> io::Result<&[T]> {
        let rows = match self.cached.take() {
            Some((cached, rows)) if cached == page => rows,
            _ => {
                let mut rows = bytemuck::zeroed_vec(PAGE_ROWS);
                self.seek(page)?;
                self.file.read_exact(bytemuck::cast_slice_mut(&mut rows))?;
                rows
            }
        };
        Ok(&self.cached.insert((page, rows)).1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capture::EventId;
    use crate::replay::ReplayError;
    use crate::replay::journal::{Journal, Outcome};

    #[test]
    fn a_page_that_cannot_be_read_back_is_an_error_of_the_journal() {
        let mut journal = Journal::default();
        (0..258 * PAGE_ROWS).for_each(|_| journal.push_outcome(Outcome::default()));
        assert!(journal.outcome(EventId(0)).is_some() && journal.check().is_ok());
        journal.outcomes.spilled.lock().as_ref().unwrap().file.set_len(0).unwrap();
        assert_eq!(journal.outcome(EventId(PAGE_ROWS as u32)), None);
        assert!(matches!(journal.check(), Err(ReplayError::JournalUnreadable(_))));
    }

    #[test]
    fn it_behaves_as_a_vector_and_holds_only_its_newest_pages() {
        let mut random = fastrand::Rng::with_seed(4);
        let (mut paged, mut plain) = (Paged::<u64, 2>::default(), Vec::new());
        for _ in 0..30 {
            for _ in 0..random.usize(..5 * PAGE_ROWS) {
                plain.push(random.u64(..));
                paged.push(plain[plain.len() - 1]);
            }
            assert!(paged.resident.len() <= 2);
            let count = random.usize(plain.len() / 3..=plain.len());
            plain.truncate(if random.bool() { count } else { count / PAGE_ROWS * PAGE_ROWS });
            paged.truncate(plain.len());
            assert_eq!(paged.count(), plain.len());
            assert!((0..=plain.len()).all(|index| paged.get(index) == plain.get(index).copied()));
        }
    }
}
