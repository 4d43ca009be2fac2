//! A session and its capture in one zip file. Both entries are read in place; nothing is ever unpacked to disk.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::format::{self, SessionError};
use crate::capture::Capture;

pub const BUNDLE_SUFFIX: &str = ".session.zip";
const SESSION_ENTRY: &str = "bundle.session.ron";
const CAPTURE_ENTRY: &str = "capture.pm4log.zst";

pub(super) fn is_bundle(path: &Path) -> bool {
    format::has_extension_of(path, BUNDLE_SUFFIX)
}

pub(super) fn write(file: &mut File, session: &str, capture: &Capture) -> io::Result<()> {
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    let mut zip = ZipWriter::new(file);
    zip.start_file(SESSION_ENTRY, stored)?;
    zip.write_all(session.as_bytes())?;
    zip.start_file(CAPTURE_ENTRY, stored.large_file(true))?;
    capture.save(&mut zip)?;
    zip.finish()?;
    Ok(())
}

pub(super) fn read_session(path: &Path) -> Result<String, SessionError> {
    format::decode(ZipArchive::new(File::open(path)?)?.by_name(SESSION_ENTRY)?)
}

pub(super) fn open_capture(path: &Path) -> io::Result<Capture> {
    let mut zip = ZipArchive::new(File::open(path)?)?;
    let (start, bytes) = zip.by_name(CAPTURE_ENTRY).map(|entry| (entry.data_start(), entry.compressed_size()))?;
    let mut file = zip.into_inner();
    file.seek(SeekFrom::Start(start.ok_or(io::ErrorKind::InvalidData)?))?;
    Capture::from_stream(file.take(bytes))
}
