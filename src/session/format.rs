//! A session as text: RON, in a fixed order with one item a line, so that a small change is a small diff.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use ron::extensions::Extensions;
use ron::ser::PrettyConfig;
use serde::{Deserialize, Serialize};

use super::{Annotations, BUNDLE_SUFFIX, CaptureSource, Note, Session, Setup, Subject, View, bundle};

pub const SESSION_SUFFIX: &str = ".session.ron";
const VERSION: u32 = 2;
pub(super) const MAX_BYTES: u64 = 128 << 20;

#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is larger than a session can be ({} MiB)", MAX_BYTES >> 20)]
    TooLarge,
    #[error("line {line} is not UTF-8 text; save the file as UTF-8")]
    NotText { line: usize },
    #[error("it is in session format {found}, and this Wavelens reads up to format {VERSION}; update Wavelens")]
    Newer { found: u32 },
    #[error("line {line}, column {column}: {problem}")]
    Typo { line: usize, column: usize, problem: String },
    #[error("it is not a bundle, or is damaged: {0}")]
    Bundle(#[from] zip::result::ZipError),
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Session", deny_unknown_fields)]
struct StoredSession {
    version: u32,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    title: String,
    capture: CaptureSource,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    capture_hash: Option<String>,
    #[serde(default)]
    notes: Vec<Note>,
    #[serde(default)]
    names: BTreeMap<Subject, String>,
    #[serde(default)]
    setup: Setup,
    #[serde(default)]
    view: View,
}

/// What every version of the format has.
#[derive(Deserialize)]
#[serde(rename = "Session")]
struct Versioned {
    version: u32,
}

fn options() -> ron::Options {
    ron::Options::default().with_default_extension(Extensions::IMPLICIT_SOME)
}

pub(super) fn has_extension_of(path: &Path, suffix: &str) -> bool {
    let wanted = suffix.rsplit('.').next().unwrap_or(suffix);
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// Whether `path` is named as a session or a bundle.
pub fn is_session(path: &Path) -> bool {
    has_extension_of(path, SESSION_SUFFIX) || has_extension_of(path, BUNDLE_SUFFIX)
}

/// The session's text in the file or bundle at `path`.
pub(super) fn read_text(path: &Path) -> Result<String, SessionError> {
    if bundle::is_bundle(path) { bundle::read_session(path) } else { decode(File::open(path)?) }
}

pub(super) fn decode(reader: impl Read) -> Result<String, SessionError> {
    let mut bytes = Vec::new();
    if reader.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(SessionError::TooLarge);
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        let line = text.lines().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count() + 1;
        return Err(SessionError::NotText { line });
    }
    Ok(text.replace("\r\n", "\n"))
}

impl Session {
    /// Reads a session whose capture is named relative to `folder`.
    pub(crate) fn parse(text: &str, folder: &Path) -> Result<Self, SessionError> {
        if let Ok(Versioned { version: found }) = options().from_str(text)
            && found > VERSION
        {
            return Err(SessionError::Newer { found });
        }
        let StoredSession { version: _, title, capture, capture_hash, notes, names, setup, view } =
            options().from_str(text).map_err(|ron::error::SpannedError { code, span }| SessionError::Typo {
                line: span.start.line,
                column: span.start.col,
                problem: code.to_string(),
            })?;
        let capture = capture.map_path(|path| resolved(&folder.join(path)));
        Ok(Self { capture, capture_hash, annotations: Annotations { title, notes, names }, setup, view })
    }

    /// The text for a file in `folder`. Without a folder, the capture's path stays absolute.
    pub(crate) fn to_text(&self, folder: Option<&Path>) -> io::Result<String> {
        let Self { capture, capture_hash, annotations: Annotations { title, notes, names }, setup, view } =
            self.clone();
        let capture = capture.map_path(|path| folder.map_or_else(|| path.to_owned(), |folder| relative(path, folder)));
        let stored = StoredSession { version: VERSION, title, capture, capture_hash, notes, names, setup, view };
        let write = |escaped| {
            let style = PrettyConfig::new().new_line("\n").depth_limit(3).escape_strings(escaped);
            options().to_string_pretty(&stored, style).map(|text| text + "\n").map_err(io::Error::other)
        };
        // Notes keep their line breaks, unless a carriage return would be read back as part of the file's own.
        let text = write(false).and_then(|text| if text.contains('\r') { write(true) } else { Ok(text) })?;
        if text.len() as u64 > MAX_BYTES {
            return Err(io::Error::other(SessionError::TooLarge));
        }
        Ok(text)
    }
}

/// An absolute path through real folders, so that `..` in a relative path means what it says.
pub(super) fn resolved(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let in_real_folder = || Some(absolute.parent()?.canonicalize().ok()?.join(absolute.file_name()?));
    in_real_folder().unwrap_or(absolute)
}

/// With `/` between its parts, which every system reads.
fn relative(path: &Path, folder: &Path) -> PathBuf {
    let path = pathdiff::diff_paths(path, folder).unwrap_or_else(|| path.to_owned());
    match path.to_str() {
        Some(text) if path.is_relative() => text.replace(MAIN_SEPARATOR, "/").into(),
        _ => path,
    }
}
