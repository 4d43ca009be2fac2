//! A session being edited: its history, its file, and whether the two agree.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::format::{self, SessionError};
use super::{
    Annotations, CaptureSource, DEMO_HASHES, DumpSet, Fingerprint, Overrides, Session, Setup, View, bundle, identity,
};
use crate::capture::{Capture, LoadState};
use crate::output;

const UNDO_STEPS: usize = 200;

#[derive(Default)]
pub struct Document {
    session: Session,
    /// The session as it was opened or last saved.
    baseline: Session,
    pub(super) home: Option<SessionFile>,
    undo: Vec<Work>,
    redo: Vec<Work>,
}

/// The part of a session that undo applies to.
struct Work {
    annotations: Annotations,
    setup: Setup,
}

impl Work {
    /// Puts this in `session`, and gives what was there. The open capture is still read in the same dialect.
    fn swap_with(mut self, session: &mut Session) -> Self {
        self.setup.dialect = session.setup.dialect;
        std::mem::swap(&mut self.annotations, &mut session.annotations);
        std::mem::swap(&mut self.setup, &mut session.setup);
        self
    }
}

/// The document's file, and what was in it when it was last read or written.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(super) struct SessionFile {
    pub path: PathBuf,
    text: Fingerprint,
}

fn fingerprint(text: &str) -> Fingerprint {
    Fingerprint(xxhash_rust::xxh3::xxh3_64(text.replace("\r\n", "\n").as_bytes()))
}

impl Document {
    /// An empty session on `capture`.
    pub fn new(capture: CaptureSource) -> Self {
        Self::of(Session { capture: absolute(capture), ..Session::default() })
    }

    pub(super) fn of(session: Session) -> Self {
        Self { baseline: session.clone(), session, ..Self::default() }
    }

    /// Work that was never saved.
    pub(super) fn recovered(session: Session, home: Option<SessionFile>) -> Self {
        Self { session, home, ..Self::default() }
    }

    /// Reads a session or a bundle.
    pub fn open(path: &Path) -> Result<Self, SessionError> {
        let path = format::resolved(path);
        let text = format::read_text(&path)?;
        let mut session = Session::parse(&text, path.parent().unwrap_or(&path))?;
        if bundle::is_bundle(&path) {
            session.capture = session.capture.enclosed_in(&path);
        }
        Ok(Self { home: Some(SessionFile { path, text: fingerprint(&text) }), ..Self::of(session) })
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    pub fn annotations(&self) -> &Annotations {
        &self.session.annotations
    }

    pub fn has_annotations(&self) -> bool {
        self.session.annotations != Annotations::default()
    }

    /// Whether the capture last checked is the one that the session was opened or last saved with.
    pub fn is_on_its_own_capture(&self) -> bool {
        self.session.capture_hash == self.baseline.capture_hash
    }

    pub fn path(&self) -> Option<&Path> {
        self.home.as_ref().map(|home| home.path.as_path())
    }

    /// The session's file and its capture's, which no export may replace.
    pub fn files(&self) -> Vec<PathBuf> {
        self.path().map(Path::to_owned).into_iter().chain(self.session.capture.files()).collect()
    }

    /// Whether closing would lose work.
    pub fn is_unsaved(&self) -> bool {
        let (now, then) = (&self.session, &self.baseline);
        let relinked = now.capture != then.capture
            || then.capture_hash.as_ref().is_some_and(|hash| Some(hash) != now.capture_hash.as_ref());
        now.annotations != then.annotations || now.setup != then.setup || self.home.is_some() && relinked
    }

    /// Makes one step that can be undone, if `change` changes anything.
    pub fn edit(&mut self, change: impl FnOnce(&mut Annotations)) {
        self.step(|session| change(&mut session.annotations));
    }

    pub fn edit_setup(&mut self, change: impl FnOnce(&mut Setup)) {
        self.step(|session| change(&mut session.setup));
    }

    fn step(&mut self, change: impl FnOnce(&mut Session)) {
        let before = Work { annotations: self.session.annotations.clone(), setup: self.session.setup.clone() };
        change(&mut self.session);
        if before.annotations != self.session.annotations || before.setup != self.session.setup {
            self.redo.clear();
            self.undo.push(before);
            if self.undo.len() > UNDO_STEPS {
                self.undo.remove(0);
            }
        }
    }

    /// Adds to the last step, so that typing a note is undone at once.
    pub fn amend(&mut self, change: impl FnOnce(&mut Annotations)) {
        self.redo.clear();
        change(&mut self.session.annotations);
    }

    pub fn can_undo(&self) -> bool {
        !self.undo.is_empty()
    }

    pub fn can_redo(&self) -> bool {
        !self.redo.is_empty()
    }

    pub fn undo(&mut self) {
        self.redo.extend(self.undo.pop().map(|older| older.swap_with(&mut self.session)));
    }

    pub fn redo(&mut self) {
        self.undo.extend(self.redo.pop().map(|newer| newer.swap_with(&mut self.session)));
    }

    /// Starts from these values as if the session had them. They are not work that closing would lose.
    pub fn apply(&mut self, overrides: &Overrides) {
        [&mut self.session.setup, &mut self.baseline.setup].into_iter().for_each(|setup| overrides.apply(setup));
    }

    /// An empty session on a new run of the same program. It keeps all of the setup that does not name an event.
    pub fn for_next_run(&self) -> Self {
        let setup = |session: &Session| Setup { hidden: Default::default(), ..session.setup.clone() };
        let [session, baseline] = [&self.session, &self.baseline].map(|old| Session {
            capture: CaptureSource::Enclosed,
            setup: setup(old),
            ..Session::default()
        });
        Self { session, baseline, ..Self::default() }
    }

    /// Gives `capture` the session's dialect. One that was chosen for the capture becomes the session's instead.
    pub fn agree_on_dialect(&mut self, capture: Capture) -> Capture {
        let dialect = &mut self.session.setup.dialect;
        *dialect = capture.dialect().or(*dialect);
        if self.home.is_none() {
            self.baseline.setup.dialect = *dialect;
        }
        capture.in_dialect(*dialect)
    }

    pub fn set_view(&mut self, view: View) {
        self.session.view = view;
    }

    /// Points the session at another file. [`Self::check_capture`] then tells whether it is the same capture.
    pub fn relink(&mut self, capture: CaptureSource) {
        self.session.capture = absolute(capture);
    }

    /// Records the hash of the capture that was opened. If the notes were made on another, carries them over and
    /// returns `false`.
    pub fn check_capture(&mut self, hash: &str) -> bool {
        let version = |hash: &str| DEMO_HASHES.iter().position(|&known| known == hash);
        for session in [&mut self.session, &mut self.baseline] {
            if session.capture_hash.as_deref().and_then(version).is_some_and(|older| Some(older) < version(hash)) {
                session.capture_hash = Some(hash.to_owned());
            }
        }
        let Some(expected) = self.session.capture_hash.replace(hash.to_owned()).filter(|expected| expected != hash)
        else {
            return true;
        };
        let history = self.undo.iter_mut().chain(&mut self.redo).map(|work| (&mut work.annotations, &mut work.setup));
        for (annotations, setup) in history.chain([(&mut self.session.annotations, &mut self.session.setup)]) {
            annotations.carry(&expected, hash);
            setup.carry(&expected, hash);
        }
        false
    }

    /// Prepares to write the session as it is now. The name of `path` decides between a session and a bundle.
    pub fn save_job(&self, path: &Path, capture: Option<Capture>, overwrite: Overwrite) -> SaveJob {
        let path = format::resolved(path);
        let home = self.home.as_ref().filter(|home| home.path == path && overwrite == Overwrite::IfUnchanged);
        SaveJob { expected: home.map(|home| home.text), path, session: self.session.clone(), capture, dumps: None }
    }

    /// Edits made while the job ran stay unsaved.
    pub fn mark_saved(&mut self, saved: Saved) {
        if bundle::is_bundle(&saved.home.path) {
            self.session.capture = saved.session.capture.clone();
        }
        (self.baseline, self.home) = (saved.session, Some(saved.home));
    }
}

fn absolute(capture: CaptureSource) -> CaptureSource {
    capture.map_path(format::resolved)
}

/// What to do if the document's own file is no longer as it was read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overwrite {
    IfUnchanged,
    Always,
}

#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    #[error("the file was changed by something else after it was opened")]
    ChangedOnDisk,
    #[error("the capture is in no file of its own; save a bundle, which holds it")]
    NeedsBundle,
    #[error("a bundle holds the capture, and none is open")]
    NeedsCapture,
    #[error("loading the capture was cancelled, so a bundle would hold only part of it")]
    PartOfCapture,
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// A save that can run on another thread, as a bundle takes a while.
pub struct SaveJob {
    path: PathBuf,
    session: Session,
    capture: Option<Capture>,
    dumps: Option<Arc<DumpSet>>,
    expected: Option<Fingerprint>,
}

pub struct Saved {
    session: Session,
    home: SessionFile,
}

impl SaveJob {
    /// Gives a bundle these dumps to hold.
    pub fn with_dumps(self, dumps: Arc<DumpSet>) -> Self {
        Self { dumps: Some(dumps).filter(|dumps| !dumps.distinct.is_empty()), ..self }
    }

    /// Waits until the capture has loaded, so that the session gets its hash and a bundle gets all of it.
    pub fn with_whole_capture(mut self) -> Result<Self, SaveError> {
        if let Some(capture) = &self.capture {
            if capture.wait().state == LoadState::Cancelled && bundle::is_bundle(&self.path) {
                return Err(SaveError::PartOfCapture);
            }
            self.session.capture_hash = self.session.capture_hash.or_else(|| identity(capture));
        }
        Ok(self)
    }

    pub fn run(self) -> Result<Saved, SaveError> {
        let Self { path, mut session, capture, dumps, expected } = self;
        let is_as_read = |expected| format::read_text(&path).is_ok_and(|text| fingerprint(&text) == expected);
        if path.exists() && !expected.is_none_or(is_as_read) {
            return Err(SaveError::ChangedOnDisk);
        }
        // A bundle holds its capture, so it may be saved over itself.
        let mut inputs = session.capture.files();
        inputs.retain(|input| !bundle::is_bundle(input));
        let text = if let Some(dumps) = dumps.filter(|_| bundle::is_bundle(&path)) {
            session.capture = CaptureSource::Dumps(bundle::DUMPS_ENTRY.into());
            let text = session.to_text(None)?;
            output::write_file(&path, &inputs, |file| bundle::write_dumps(file, &text, &dumps))?;
            session.capture = CaptureSource::Dumps(path.clone());
            text
        } else if bundle::is_bundle(&path) {
            let capture = capture.ok_or(SaveError::NeedsCapture)?;
            session.capture = CaptureSource::Enclosed;
            // The bundle gets only the readable part of a damaged or growing capture, and that has another hash.
            session.capture_hash.take_if(|_| !matches!(capture.status().state, LoadState::Complete(_)));
            let text = session.to_text(None)?;
            output::write_file(&path, &inputs, |file| bundle::write(file, &text, &capture))?;
            session.capture = CaptureSource::File(path.clone());
            text
        } else if session.capture == CaptureSource::Enclosed {
            return Err(SaveError::NeedsBundle);
        } else {
            let text = session.to_text(path.parent())?;
            output::write_bytes(&path, &inputs, &text)?;
            text
        };
        Ok(Saved { session, home: SessionFile { path, text: fingerprint(&text) } })
    }
}
