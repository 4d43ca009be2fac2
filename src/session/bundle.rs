//! A session and its capture or dumps in one zip file. Both entries are read in place; nothing is ever unpacked to disk.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::format::{self, SessionError};
use super::{DumpSet, StoredBytes};
use crate::capture::Capture;
use crate::shader::{Choices, Dump};

pub const BUNDLE_SUFFIX: &str = ".session.zip";
const SESSION_ENTRY: &str = "bundle.session.ron";
const CAPTURE_ENTRY: &str = "capture.pm4log.zst";
pub(super) const DUMPS_ENTRY: &str = "dumps.ron";

/// A dump as it was read, so a bundle does not depend on the format of the file that it came from.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredDump {
    file: String,
    symbol: Option<String>,
    stated: Choices,
    is_legacy_vertex: bool,
    remarks: Vec<String>,
    code: StoredBytes,
}

pub(super) fn is_bundle(path: &Path) -> bool {
    format::has_extension_of(path, BUNDLE_SUFFIX)
}

pub(super) fn write(file: &mut File, session: &str, capture: &Capture) -> io::Result<()> {
    write_with(file, session, CAPTURE_ENTRY, |out| capture.save(out))
}

pub(super) fn write_dumps(file: &mut File, session: &str, dumps: &DumpSet) -> io::Result<()> {
    let stored = dumps.all().map(|dump| StoredDump {
        file: dump.path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        symbol: dump.symbol.clone(),
        stated: dump.stated,
        is_legacy_vertex: dump.is_legacy_vertex,
        remarks: dump.remarks.clone(),
        code: Vec::from_iter(dump.words.iter().flat_map(|word| word.to_le_bytes())).into(),
    });
    let text = ron::to_string(&stored.collect::<Vec<_>>()).map_err(io::Error::other)?;
    write_with(file, session, DUMPS_ENTRY, |out| out.write_all(text.as_bytes()))
}

fn write_with(
    file: &mut File,
    session: &str,
    entry: &str,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    let mut zip = ZipWriter::new(file);
    zip.start_file(SESSION_ENTRY, stored)?;
    zip.write_all(session.as_bytes())?;
    zip.start_file(entry, stored.large_file(true))?;
    fill(&mut zip)?;
    zip.finish()?;
    Ok(())
}

pub(super) fn read_dumps(path: &Path) -> io::Result<Vec<Dump>> {
    let text = io::read_to_string(ZipArchive::new(File::open(path)?)?.by_name(DUMPS_ENTRY)?)?;
    let stored: Vec<StoredDump> = ron::from_str(&text).map_err(io::Error::other)?;
    let dump = |StoredDump { file, symbol, stated, is_legacy_vertex, remarks, code }| {
        let words = code.0.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        Dump {
            symbol,
            stated,
            is_legacy_vertex,
            remarks,
            ..Dump::new(&path.join(Path::new(&file).file_name().unwrap_or_default()), words)
        }
    };
    let dumps: Vec<_> = stored.into_iter().map(dump).collect();
    if dumps.is_empty() { Err(io::Error::other("the bundle lists no dump")) } else { Ok(dumps) }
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
