//! A capture's decompressed bytes, on disk, readable at any offset from any thread.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;

use parking_lot::Mutex;

#[derive(Debug)]
pub struct ByteStore {
    file: File,
    /// Held while the file's position matters.
    position: Mutex<()>,
}

impl ByteStore {
    pub fn new(file: File) -> Self {
        Self { file, position: Mutex::default() }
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
