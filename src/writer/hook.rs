//! Captures frames of a running emulator, which only has to say what it maps, submits and flips.

use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter};
use std::ops::Range;
use std::path::Path;

use super::search::Search;
use super::spans::Spans;
use super::{Address, CaptureWriter, Queue};

/// Writes captures from an emulator, and finds what changed in guest memory by itself.
///
/// Tell it of every mapping, submission and flip from the start. Outside a capture that reads no guest memory. A
/// failure, such as a full disk, ends the capture and is kept for [`take_error`](Self::take_error); what was written
/// before it can be opened.
///
/// ```no_run
/// use wavelens::{Address, CaptureHook, Queue};
///
/// let (base, memory) = (Address::new(0x10_0000), vec![0_u8; 1 << 20]);
/// let read = |address: Address, into: &mut [u8]| {
///     into.copy_from_slice(&memory[(address.get() - base.get()) as usize..][..into.len()]);
/// };
///
/// let mut hook = CaptureHook::new("my emulator", 1013, 0x0010_0044);
/// hook.map(base, memory.len() as u64);
/// hook.capture("game.pm4log.zst", 1);
/// hook.submit(Queue::Graphics, base, 256, None, &[], read);
/// hook.record(|capture| capture.observe_bytes(None, base + 0x1000, &[1, 2, 3, 4]));
/// hook.flip(None);
/// assert!(hook.take_error().is_none());
/// ```
pub struct CaptureHook {
    producer: String,
    chip: u32,
    address_config: u32,
    mapped: Spans,
    in_frame: bool,
    capture: Option<OpenCapture>,
    error: Option<io::Error>,
}

struct OpenCapture {
    writer: CaptureWriter<BufWriter<File>>,
    frames_left: u32,
    phase: Phase,
    /// What the capture has mapped.
    logged: Spans,
    /// The guest's mappings have changed since the last submission.
    remapped: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    WaitingForFlip,
    Starting,
    Started,
}

impl fmt::Debug for CaptureHook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CaptureHook").finish_non_exhaustive()
    }
}

/// Ends an open capture, so that a compressed one is whole.
impl Drop for CaptureHook {
    fn drop(&mut self) {
        self.close();
    }
}

fn range(address: Address, bytes: u64) -> Range<u64> {
    address.get()..address.get().saturating_add(bytes).min(Spans::EVERYTHING.end)
}

impl CaptureHook {
    /// The arguments are those of [`CaptureWriter::producer`] and [`CaptureWriter::device`].
    pub fn new(producer: &str, chip: u32, address_config: u32) -> Self {
        let (producer, mapped) = (producer.to_owned(), Spans::default());
        Self { producer, chip, address_config, mapped, in_frame: false, capture: None, error: None }
    }

    /// The guest has mapped memory for the GPU. It replaces any that it overlaps.
    pub fn map(&mut self, address: Address, bytes: u64) {
        self.unmap(address, bytes);
        self.mapped.insert(range(address, bytes));
    }

    /// Any range will do: part of a mapping, or several.
    pub fn unmap(&mut self, address: Address, bytes: u64) {
        self.mapped.remove(range(address, bytes));
        if let Some(capture) = &mut self.capture {
            capture.remapped = true;
        }
    }

    /// Has the next search log a range even if it looks unchanged, as when the CPU resets a label that the GPU had set.
    pub fn rewritten(&mut self, address: Address, bytes: u64) {
        let range = range(address, bytes);
        self.mapped.within_mut(range.clone()).for_each(|span| span.forget(&range));
    }

    /// Captures the next `frames` whole frames, compressed if `path` ends in `.zst`. It does nothing while an earlier
    /// capture is waiting or under way.
    pub fn capture(&mut self, path: impl AsRef<Path>, frames: u32) {
        if self.capture.is_none() && frames > 0 {
            (self.capture, self.error) = match self.open(path.as_ref(), frames) {
                Ok(capture) => (Some(capture), None),
                Err(error) => (None, Some(error)),
            };
        }
    }

    /// Whether the next submission is a capture's first. If so, write targets back to guest memory, and
    /// [`record`](Self::record) the registers.
    pub fn is_starting(&self) -> bool {
        self.capture.as_ref().is_some_and(|capture| capture.phase == Phase::Starting)
    }

    /// Why the last capture stopped early.
    pub fn take_error(&mut self) -> Option<io::Error> {
        self.error.take()
    }

    /// Logs what the CPU has changed, and then the submission. Call it before the commands run.
    ///
    /// `read` copies mapped guest memory. With `dirty`, only those ranges and the command buffer are searched for
    /// changes. `gpu_owned` ranges hold the GPU's results, or stale copies of them; they are neither read nor logged
    /// while they are listed. Each range is an address and a size. The first submission to see a mapping reads all of
    /// it, whatever the lists say.
    pub fn submit(
        &mut self,
        queue: Queue,
        address: Address,
        bytes: u64,
        dirty: Option<&[(Address, u64)]>,
        gpu_owned: &[(Address, u64)],
        read: impl FnMut(Address, &mut [u8]),
    ) {
        self.in_frame = true;
        self.attempt(|capture, mapped| {
            capture.phase = Phase::Started;
            let mut search = Search::new(&mut capture.writer, read);
            if std::mem::take(&mut capture.remapped) {
                search.remap(mapped, &mut capture.logged)?;
            }
            gpu_owned.iter().for_each(|&(address, bytes)| search.owned.insert(range(address, bytes)));
            if let Some(dirty) = dirty {
                // This reads nothing that the GPU owns, but notes that the capture's copy is no longer the CPU's.
                let owned = Vec::from_iter(search.owned.within(Spans::EVERYTHING).map(|span| span.range.clone()));
                let listed = dirty.iter().copied().chain([(address, bytes)]).map(|(start, bytes)| range(start, bytes));
                owned.into_iter().chain(listed).try_for_each(|range| search.range(mapped, range))?;
            } else {
                search.range(mapped, Spans::EVERYTHING)?;
            }
            capture.writer.submit(queue, address, bytes)?;
            capture.writer.flush()
        });
    }

    /// Ends a frame. `presented` is the base of the surface that is shown, if known.
    pub fn flip(&mut self, presented: Option<Address>) {
        self.in_frame = false;
        let Some(capture) = &mut self.capture else { return };
        if capture.phase != Phase::Started {
            capture.phase = Phase::Starting;
            return;
        }
        capture.frames_left -= 1;
        let is_last = capture.frames_left == 0;
        self.attempt(|capture, _| capture.writer.end_frame(presented).and_then(|()| capture.writer.flush()));
        if is_last {
            self.close();
        }
    }

    /// Adds registers, labels, markers or observations. `write` is only called during a capture, so a read-back
    /// inside it costs nothing otherwise. Leave mappings, writes, submissions and frames to the hook.
    pub fn record(&mut self, write: impl FnOnce(&mut CaptureWriter<BufWriter<File>>) -> io::Result<()>) {
        self.attempt(|capture, _| write(&mut capture.writer));
    }

    fn open(&self, path: &Path, frames_left: u32) -> io::Result<OpenCapture> {
        let file = BufWriter::new(File::create(path)?);
        let is_compressed = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zst"));
        let mut writer = if is_compressed { CaptureWriter::compressed(file) } else { CaptureWriter::new(file) }?;
        writer.producer(&self.producer)?;
        writer.device(self.chip, self.address_config)?;
        let phase = if self.in_frame { Phase::WaitingForFlip } else { Phase::Starting };
        Ok(OpenCapture { writer, frames_left, phase, logged: Spans::default(), remapped: true })
    }

    fn attempt(&mut self, work: impl FnOnce(&mut OpenCapture, &mut Spans) -> io::Result<()>) {
        let capture = self.capture.as_mut().filter(|capture| capture.phase != Phase::WaitingForFlip);
        if let Some(Err(error)) = capture.map(|capture| work(capture, &mut self.mapped)) {
            self.close();
            self.error = Some(error);
        }
    }

    fn close(&mut self) {
        if let Some(capture) = self.capture.take() {
            self.error = capture.writer.finish().err();
            self.mapped.within_mut(Spans::EVERYTHING).for_each(|span| span.hashes = None);
        }
    }
}
