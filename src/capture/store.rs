//! A capture's decompressed bytes, on disk, readable at any offset from any thread.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use parking_lot::Mutex;

#[derive(Debug)]
pub struct Store(Mutex<File>);

impl Store {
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
}
