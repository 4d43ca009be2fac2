//! A capture's decompressed bytes, on disk, readable at any offset from any thread.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use parking_lot::Mutex;

#[derive(Debug)]
pub struct ByteStore(Mutex<File>);

impl ByteStore {
    pub fn new(file: File) -> Self {
        Self(Mutex::new(file))
    }

    pub fn append(&self, bytes: &[u8]) -> io::Result<()> {
        let mut file = self.0.lock();
        file.seek(SeekFrom::End(0))?;
        file.write_all(bytes)
    }

    pub fn read(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        let mut file = self.0.lock();
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(into)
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
