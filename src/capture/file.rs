//! An open capture: a cheap handle that any thread may read from while the rest is still being loaded.

use std::collections::BTreeSet;
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::error::Damage;
use super::growing::GrowingFile;
use super::record::MAGIC;
use super::store::ByteStore;
use super::{CaptureError, CaptureWriter, Dialect, Record, Records, loader};
use crate::output::{blame_temporary_folder, temporary_file};

/// XXH3-128 of a capture's decompressed bytes, so compressing a capture again does not change it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ContentHash(pub u128);

impl fmt::Display for ContentHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum LoadState {
    #[default]
    Loading,
    Complete(ContentHash),
    /// The records before the damage are usable.
    Damaged(CaptureError),
    Cancelled,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LoadStatus {
    pub state: LoadState,
    /// Decompressed bytes up to the end of the last whole, sound record.
    pub readable_bytes: u64,
    /// Frame records among them.
    pub frames: u32,
    pub has_observations: bool,
    pub file_bytes_read: u64,
    /// `None` for a stream, or a file that is still being written.
    pub file_bytes: Option<u64>,
}

impl LoadStatus {
    pub fn is_loading(&self) -> bool {
        self.state == LoadState::Loading
    }

    /// Whether the followed file now holds another run. What was read of the old one stays usable.
    pub fn was_restarted(&self) -> bool {
        matches!(self.state, LoadState::Damaged(CaptureError { damage: Damage::Restarted, .. }))
    }
}

pub(super) struct Control {
    pub status: LoadStatus,
    pub waits_for_growth: bool,
    pub hold_at_frames: Option<u32>,
}

pub(super) struct CaptureShared {
    pub store: Arc<ByteStore>,
    pub control: Mutex<Control>,
    pub changed: Condvar,
    path: Option<PathBuf>,
}

impl CaptureShared {
    pub fn update(&self, change: impl FnOnce(&mut Control)) {
        change(&mut self.control.lock());
        self.changed.notify_all();
    }
}

/// Where a capture came from that was made of other files.
#[derive(Debug, Default)]
pub struct Origin {
    pub files: Vec<PathBuf>,
    /// What those files lack, and what was assumed in its place.
    pub remarks: Vec<String>,
}

/// Loading stops when the last clone is dropped.
#[derive(Clone)]
pub struct Capture {
    shared: Arc<CaptureShared>,
    dialect: Option<Dialect>,
    origin: Arc<Origin>,
}

struct Opening {
    reader: Box<dyn Read + Send>,
    /// The file itself, where it is not compressed and can serve as the store.
    raw_file: Option<File>,
    path: Option<PathBuf>,
    file_bytes: Option<u64>,
    waits_for_growth: bool,
}

impl Opening {
    fn stream(reader: impl Read + Send + 'static) -> Self {
        Self { reader: Box::new(reader), raw_file: None, path: None, file_bytes: None, waits_for_growth: false }
    }

    fn start(self) -> io::Result<Capture> {
        let Self { reader, raw_file, path, file_bytes, waits_for_growth } = self;
        let spill = raw_file.is_none();
        let store = Arc::new(ByteStore::new(raw_file.map_or_else(temporary_file, Ok)?));
        let status = LoadStatus { file_bytes, ..LoadStatus::default() };
        let control = Mutex::new(Control { status, waits_for_growth, hold_at_frames: None });
        let shared = Arc::new(CaptureShared { store, control, changed: Condvar::new(), path });
        let weak = Arc::downgrade(&shared);
        std::thread::Builder::new().name("capture loader".into()).spawn(move || loader::load(reader, spill, &weak))?;
        Ok(Capture { shared, dialect: None, origin: Arc::default() })
    }
}

impl Capture {
    /// Starts to load a raw or zstd file, and returns at once. Damage is reported through [`Self::status`].
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        let mut opening = Opening { path: Some(path.into()), ..Opening::stream(file) };
        if metadata.is_file() {
            opening.file_bytes = Some(metadata.len());
            let (mut again, mut first) = (File::open(path)?, Vec::new());
            Read::by_ref(&mut again).take(4).read_to_end(&mut first)?;
            opening.raw_file = (!loader::is_compressed(&first)).then_some(again);
        }
        opening.start()
    }

    /// Loads a file that something else is still writing, until [`Self::cancel`] or until it is started again.
    pub fn follow(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let is_pipe = !file.metadata()?.is_file();
        let opening = if is_pipe { Opening::stream(file) } else { Opening::stream(GrowingFile::new(path.into())) };
        Opening { path: Some(path.into()), waits_for_growth: true, ..opening }.start()
    }

    /// Loads from a pipe or any other stream, until it ends.
    pub fn from_stream(reader: impl Read + Send + 'static) -> io::Result<Self> {
        Opening::stream(reader).start()
    }

    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + 'static) -> io::Result<Self> {
        let file_bytes = Some(bytes.as_ref().len() as u64);
        Opening { file_bytes, ..Opening::stream(io::Cursor::new(bytes)) }.start()
    }

    /// Loads the temporary `file`, which was written from the files of `origin`.
    pub fn imported(file: File, origin: Origin) -> io::Result<Self> {
        let opening = Opening { file_bytes: Some(file.metadata()?.len()), ..Opening::stream(file) };
        Ok(Self { origin: Arc::new(origin), ..opening.start()? })
    }

    /// Whether a file that starts with these bytes, of which it needs 8, is meant as a capture.
    pub fn is_signature(first: &[u8]) -> bool {
        first.starts_with(&MAGIC[..6]) || loader::is_compressed(first)
    }

    /// Has the capture read in `dialect`, if one is given, whatever its producer record says.
    pub fn in_dialect(self, dialect: Option<Dialect>) -> Self {
        Self { dialect: dialect.or(self.dialect), ..self }
    }

    /// The dialect that the user chose.
    pub fn dialect(&self) -> Option<Dialect> {
        self.dialect
    }

    pub fn path(&self) -> Option<&Path> {
        self.shared.path.as_deref()
    }

    /// The files that it is read from, which no output may replace.
    pub fn files(&self) -> Vec<PathBuf> {
        self.path().map(Path::to_owned).into_iter().chain(self.origin.files.iter().cloned()).collect()
    }

    pub fn remarks(&self) -> &[String] {
        &self.origin.remarks
    }

    /// Whether it comes through a pipe, whose writer waits while it is not read.
    pub fn is_stream(&self) -> bool {
        self.shared.path.is_none() && self.shared.control.lock().status.file_bytes.is_none()
    }

    pub fn status(&self) -> LoadStatus {
        self.shared.control.lock().status.clone()
    }

    /// Blocks until loading ends.
    pub fn wait(&self) -> LoadStatus {
        let mut control = self.shared.control.lock();
        self.shared.changed.wait_while(&mut control, |control| control.status.is_loading());
        control.status.clone()
    }

    /// Blocks until a record at `offset` is readable, loading ends, or `timeout` passes.
    pub fn wait_for_record(&self, offset: u64, timeout: Duration) -> LoadStatus {
        let mut control = self.shared.control.lock();
        let absent = |control: &mut Control| control.status.is_loading() && control.status.readable_bytes <= offset;
        self.shared.changed.wait_while_for(&mut control, absent, timeout);
        control.status.clone()
    }

    /// Stops loading. What has been loaded stays usable.
    pub fn cancel(&self) {
        self.shared.update(|control| {
            control.waits_for_growth = false;
            if control.status.is_loading() {
                control.status.state = LoadState::Cancelled;
            }
        });
    }

    /// Stops reading once this many frames are loaded. A program that writes into a pipe then has to wait.
    pub fn hold_at_frames(&self, frames: Option<u32>) {
        self.shared.update(|control| control.hold_at_frames = frames);
    }

    /// Writes the readable part as a zstd capture.
    pub fn save(&self, out: impl Write) -> io::Result<()> {
        let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
        self.save_uncompressed(&mut encoder)?;
        encoder.finish()?.flush()
    }

    pub fn save_uncompressed(&self, mut out: impl Write) -> io::Result<()> {
        self.shared.store.copy(0..self.status().readable_bytes, &mut out)
    }

    /// A capture that runs this one `times` times, with all memory unmapped between the runs.
    pub fn repeated(&self, times: u32) -> io::Result<Self> {
        let (end, mut records, mut mapped) = (self.wait().readable_bytes, Records::new(self.clone()), BTreeSet::new());
        while let Some(record) = records.read().map_err(io::Error::other)? {
            match record {
                Record::Map(span) => _ = mapped.insert(span.start),
                Record::Unmap(start) => _ = mapped.remove(&start),
                _ => {}
            }
        }
        let mut unmaps = CaptureWriter::new(Vec::new())?;
        mapped.into_iter().try_for_each(|start| unmaps.unmap(start))?;
        let (unmaps, mut file) = (unmaps.finish()?, temporary_file()?);
        let repeat = |file: &mut File| {
            self.shared.store.copy(0..end, file)?;
            (1..times).try_for_each(|_| {
                file.write_all(&unmaps[MAGIC.len()..])?;
                self.shared.store.copy(MAGIC.len() as u64..end, file)
            })
        };
        repeat(&mut file).map_err(blame_temporary_folder)?;
        let file_bytes = Some(file.stream_position()?);
        file.rewind()?;
        Ok(Opening { file_bytes, ..Opening::stream(file) }.start()?.in_dialect(self.dialect))
    }

    pub(super) fn store(&self) -> &Arc<ByteStore> {
        &self.shared.store
    }
}
