//! Autosaves. Each running Wavelens keeps one draft and holds a lock beside it, so a draft whose lock is free was left
//! by one that was killed.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::document::SessionFile;
use super::{Document, Session};
use crate::output;

const DRAFT: &str = "draft";
const LOCK: &str = "lock";

#[derive(Serialize, Deserialize)]
struct StoredDraft {
    home: Option<SessionFile>,
    session: String,
}

/// This process's place in the autosave folder.
pub struct Drafts {
    lock: NamedTempFile,
    kept: Option<Session>,
}

/// Unsaved work that a killed Wavelens left. It stays on disk until it is discarded.
pub struct Draft {
    session: Session,
    home: Option<SessionFile>,
    path: PathBuf,
    /// Keeps a second Wavelens from offering it too.
    lock: File,
}

impl Drafts {
    pub fn open(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        for path in fs::read_dir(folder)?.flatten().map(|entry| entry.path()) {
            let is_bare_lock = path == path.with_extension(LOCK) && !path.with_extension(DRAFT).exists();
            if is_bare_lock && File::open(&path).is_ok_and(|lock| lock.try_lock().is_ok()) {
                // Another Wavelens may be tidying up too.
                _ = fs::remove_file(path);
            }
        }
        let lock = tempfile::Builder::new().prefix("").suffix(&format!(".{LOCK}")).tempfile_in(folder)?;
        lock.as_file().lock()?;
        Ok(Self { lock, kept: None })
    }

    pub fn is_current(&self, document: &Document) -> bool {
        document.is_unsaved().then(|| document.session()) == self.kept.as_ref()
    }

    /// Brings the draft up to date: a copy of unsaved work, or none.
    pub fn keep(&mut self, document: &Document) -> io::Result<()> {
        if !document.is_unsaved() {
            return self.clear();
        }
        let session = document.session();
        let stored = StoredDraft { home: document.home.clone(), session: session.to_text(None)? };
        let text = ron::to_string(&stored).map_err(io::Error::other)?;
        output::write_bytes(&self.lock.path().with_extension(DRAFT), &[], text)?;
        self.kept = Some(session.clone());
        Ok(())
    }

    pub fn clear(&mut self) -> io::Result<()> {
        self.kept.take().map_or(Ok(()), |_| fs::remove_file(self.lock.path().with_extension(DRAFT)))
    }

    /// The newest draft that no running Wavelens owns.
    pub fn abandoned(&self) -> Option<Draft> {
        let entries = fs::read_dir(self.lock.path().parent()?).ok()?.flatten();
        let mut drafts: Vec<_> = entries
            .filter(|entry| entry.path().extension().is_some_and(|extension| extension == DRAFT))
            .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path())))
            .collect();
        drafts.sort();
        drafts.into_iter().rev().find_map(|(_, path)| Draft::claim(path))
    }
}

impl Draft {
    fn claim(path: PathBuf) -> Option<Self> {
        let lock = File::create(path.with_extension(LOCK)).ok()?;
        lock.try_lock().ok()?;
        let StoredDraft { home, session } = ron::from_str(&fs::read_to_string(&path).ok()?).ok()?;
        Some(Self { session: Session::parse(&session, path.parent()?).ok()?, home, path, lock })
    }

    pub fn document(&self) -> Document {
        Document::recovered(self.session.clone(), self.home.clone())
    }

    pub fn discard(self) -> io::Result<()> {
        fs::remove_file(&self.path)?;
        drop(self.lock);
        fs::remove_file(self.path.with_extension(LOCK))
    }
}
