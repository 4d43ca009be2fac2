//! Reads a file that something else is still writing, and notices when the writer starts it again.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::PathBuf;

use super::Damage;

/// This many of the first and of the last bytes so far must still be in the file.
const CHECKED_BYTES: usize = 64 << 10;

/// It opens the path for each read, since the writer may have put a new file there.
pub struct GrowingFile {
    path: PathBuf,
    offset: u64,
    first: Vec<u8>,
    last: Vec<u8>,
}

impl GrowingFile {
    pub fn new(path: PathBuf) -> Self {
        Self { path, offset: 0, first: Vec::new(), last: Vec::new() }
    }
}

fn holds(file: &mut File, offset: u64, expected: &[u8]) -> io::Result<bool> {
    let mut found = Vec::with_capacity(expected.len());
    file.seek(SeekFrom::Start(offset))?;
    file.take(expected.len() as u64).read_to_end(&mut found)?;
    Ok(found == expected)
}

impl Read for GrowingFile {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let mut file = match File::open(&self.path) {
            // The writer has deleted the old run, and has yet to start the next.
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(0),
            file => file?,
        };
        file.seek(SeekFrom::Start(self.offset))?;
        let count = file.read(into)?;
        // The check comes after the read, so that no byte of a new run is ever handed on.
        if !holds(&mut file, 0, &self.first)? || !holds(&mut file, self.offset - self.last.len() as u64, &self.last)? {
            return Err(io::Error::other(Damage::Restarted));
        }
        self.first.extend(&into[..count.min(CHECKED_BYTES - self.first.len())]);
        self.last.extend(&into[..count]);
        self.last.drain(..self.last.len().saturating_sub(CHECKED_BYTES));
        self.offset += count as u64;
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_shorter_a_longer_and_a_replaced_file_are_all_new_runs() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("game.pm4log");
        for (deletes, next_run) in [(false, "old"), (false, "another, longer run"), (true, "new run")] {
            fs::write(&path, "old").unwrap();
            let mut file = GrowingFile::new(path.clone());
            assert_eq!(io::read_to_string(&mut file).unwrap(), "old");
            fs::write(&path, "old run").unwrap();
            assert_eq!(io::read_to_string(&mut file).unwrap(), " run");
            if deletes {
                fs::remove_file(&path).unwrap();
                assert_eq!(file.read(&mut [0]).unwrap(), 0);
            }
            fs::write(&path, next_run).unwrap();
            assert_eq!(Damage::unreadable(file.read(&mut [0; 99]).unwrap_err()), Damage::Restarted);
        }
    }
}
