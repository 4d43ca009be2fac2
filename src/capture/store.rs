//! A capture's decompressed bytes, or guest pages that have left RAM: on disk, and readable at any offset from any thread.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::output::temporary_file;

/// A file goes when its last page does, so one page that lives on holds at most this much of the disk.
const SPILL_FILE_BYTES: u64 = 64 << 20;

#[derive(Debug)]
pub struct ByteStore {
    file: File,
    /// Held while the file's position matters.
    position: Mutex<()>,
    /// It lives only as long as its pages do.
    pub(super) is_spill: bool,
}

impl ByteStore {
    pub fn new(file: File) -> Self {
        Self { file, position: Mutex::default(), is_spill: false }
    }

    pub fn append(&self, bytes: &[u8]) -> io::Result<()> {
        let (_position, mut file) = (self.position.lock(), &self.file);
        file.seek(SeekFrom::End(0))?;
        file.write_all(bytes)
    }

    #[cfg(unix)]
    pub fn read(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        std::os::unix::fs::FileExt::read_exact_at(&self.file, into, offset)
    }

    #[cfg(not(unix))]
    pub fn read(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        let (_position, mut file) = (self.position.lock(), &self.file);
        file.seek(SeekFrom::Start(offset))?;
        io::Read::read_exact(&mut file, into)
    }

    pub fn copy(&self, range: Range<u64>, out: &mut impl Write) -> io::Result<()> {
        const PIECE_BYTES: u64 = 1 << 20;
        let mut piece = Vec::new();
        range.clone().step_by(PIECE_BYTES as usize).try_for_each(|offset| {
            piece.resize(PIECE_BYTES.min(range.end - offset) as usize, 0);
            self.read(offset, &mut piece).and_then(|()| out.write_all(&piece))
        })
    }
}

/// Temporary files for guest pages. It has the one being filled, and how much that holds.
#[derive(Default)]
pub struct SpillFiles(Option<(Arc<ByteStore>, u64)>);

impl SpillFiles {
    /// Returns where the bytes now lie.
    pub(super) fn append(&mut self, bytes: &[u8]) -> io::Result<(Arc<ByteStore>, u64)> {
        let (store, offset) = match self.0.take().filter(|&(_, filled)| filled < SPILL_FILE_BYTES) {
            Some(open) => open,
            None => (Arc::new(ByteStore { is_spill: true, ..ByteStore::new(temporary_file()?) }), 0),
        };
        store.append(bytes)?;
        self.0 = Some((Arc::clone(&store), offset + bytes.len() as u64));
        Ok((store, offset))
    }
}
