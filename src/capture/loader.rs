//! The thread that reads a capture: it decompresses, checks and hashes the bytes, and publishes how far it got.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::Weak;
use std::time::Duration;

use xxhash_rust::xxh3::Xxh3;

use super::file::CaptureShared;
use super::scanner::Scanner;
use super::{CaptureError, ContentHash, Damage, LoadState, limits};
use crate::output::blame_temporary_folder;

const PIECE_BYTES: usize = 256 << 10;
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// Whether a stream that starts with `first` is zstd: a frame, or the skippable frame that `pzstd` starts with.
pub fn is_compressed(first: &[u8]) -> bool {
    matches!(first, [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..])
}

/// The file's own bytes. It counts them, and waits at the end of a file that is being followed.
struct CountingReader {
    reader: Box<dyn Read + Send>,
    shared: Weak<CaptureShared>,
}

impl Read for CountingReader {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        loop {
            let following = self.shared.upgrade().is_some_and(|shared| shared.control.lock().waits_for_growth);
            let count = self.reader.read(into)?;
            if count > 0 || !following {
                if let Some(shared) = self.shared.upgrade() {
                    shared.control.lock().status.file_bytes_read += count as u64;
                }
                return Ok(count);
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}

/// Reads to the end, to the first damage, or until the capture is cancelled or dropped. With `spill`, the bytes are
/// copied into the capture's store.
pub fn load(reader: Box<dyn Read + Send>, spill: bool, shared: &Weak<CaptureShared>) {
    let state = match scan(CountingReader { reader, shared: shared.clone() }, spill, shared) {
        Ok(Some(hash)) => LoadState::Complete(hash),
        Ok(None) => LoadState::Cancelled,
        Err(error) => LoadState::Damaged(error),
    };
    if let Some(shared) = shared.upgrade() {
        shared.update(|control| {
            if control.status.is_loading() {
                control.status.state = state;
            }
        });
    }
}

fn scan(
    source: CountingReader,
    spill: bool,
    shared: &Weak<CaptureShared>,
) -> Result<Option<ContentHash>, CaptureError> {
    let mut stream = decompressed(source).map_err(|error| Damage::unreadable(error).at(0))?;
    let (mut scanner, mut hasher) = (Scanner::default(), Xxh3::new());
    while may_go_on(shared) {
        let piece = match stream.fill_buf() {
            Ok([]) => return scanner.finish().map(|()| Some(ContentHash(hasher.digest128()))),
            Ok(piece) => piece,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                return Err(Damage::Unreadable("its zstd stream is cut short".into()).at(scanner.sound_bytes));
            }
            Err(error) => return Err(Damage::unreadable(error).at(scanner.sound_bytes)),
        };
        let Some(shared) = shared.upgrade() else { break };
        if spill {
            let no_space =
                |error| Damage::NoTemporarySpace(blame_temporary_folder(error).to_string()).at(scanner.sound_bytes);
            shared.store.append(piece).map_err(no_space)?;
        }
        hasher.update(piece);
        let verdict = scanner.feed(piece);
        shared.update(|control| {
            if control.status.is_loading() {
                (control.status.readable_bytes, control.status.frames) = (scanner.sound_bytes, scanner.frames);
                control.status.has_observations = scanner.has_observations;
            }
        });
        verdict?;
        let consumed = piece.len();
        stream.consume(consumed);
    }
    Ok(None)
}

fn decompressed(mut source: CountingReader) -> io::Result<Box<dyn BufRead>> {
    let mut first = Vec::new();
    source.by_ref().take(4).read_to_end(&mut first)?;
    let compressed = is_compressed(&first);
    let whole = BufReader::with_capacity(PIECE_BYTES, io::Cursor::new(first).chain(source));
    if !compressed {
        return Ok(Box::new(whole));
    }
    let mut decoder = zstd::Decoder::with_buffer(whole)?;
    decoder.window_log_max(limits::ZSTD_WINDOW_LOG)?;
    Ok(Box::new(BufReader::with_capacity(PIECE_BYTES, decoder)))
}

/// Waits while the capture is held back, and says whether anyone still wants it.
fn may_go_on(shared: &Weak<CaptureShared>) -> bool {
    while let Some(shared) = shared.upgrade() {
        let mut control = shared.control.lock();
        if !control.status.is_loading() || control.hold_at_frames.is_none_or(|frames| control.status.frames < frames) {
            return control.status.is_loading();
        }
        shared.changed.wait_for(&mut control, 20 * POLL_INTERVAL);
    }
    false
}
