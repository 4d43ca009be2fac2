//! Opens what a path names, and finds and checks a session's capture.

use std::io::{self, ErrorKind};
use std::path::Path;

use super::dialogs::Dialog;
use super::{Files, Next, fail, file_name, view};
use crate::capture::Capture;
use crate::import::{self, Additions, Contents, DumpError};
use crate::replay::ReplayError;
use crate::session::{self, CaptureSource, Document, DumpSet};
use crate::ui::answer;
use crate::ui::context::UiAction;
use crate::ui::widgets::FilePrompt;
use crate::ui::workbench::Workbench;

/// The dumps at a path, or else what is there.
pub type OpenResult = Result<Result<DumpSet, Box<Contents>>, DumpError>;

fn read(path: &Path) -> OpenResult {
    import::read(path).map(DumpSet::of)
}

impl Files {
    /// If the path cannot be opened, the open file stays open.
    pub(super) fn open_path(&mut self, path: &Path, bench: &mut Workbench) {
        if path.is_dir() {
            let folder = path.to_owned();
            let reading = answer::spawn(&bench.ctx, move |_| read(&folder));
            return self.dialog = Some(Dialog::Reading(path.to_owned(), None, reading));
        }
        let opened = if session::is_session(path) {
            Document::open(path).map(|document| self.open_document(document, bench)).map_err(anyhow::Error::from)
        } else if import::is_named_as_capture(path) {
            // The capture reader says best what is wrong with a file that was meant as a capture.
            self.open_without_session(path, Ok(Err(Contents::Capture.into())), bench)
        } else {
            self.open_without_session(path, read(path), bench)
        };
        self.conclude_opening(path, opened, bench);
    }

    pub(super) fn open_folder(
        &mut self,
        path: &Path,
        session: Option<Box<Document>>,
        read: Result<OpenResult, ReplayError>,
        bench: &mut Workbench,
    ) {
        match (session, read.unwrap_or_else(|error| Err(io::Error::other(error).into()))) {
            (Some(document), Ok(Ok(dumps))) => show_dumps(*document, dumps, bench),
            (Some(document), Err(DumpError::Io(error))) => self.show_notes_alone(*document, &error, bench),
            (Some(document), Err(error)) => self.show_notes_alone(*document, &io::Error::other(error), bench),
            (_, read) => {
                let opened = self.open_without_session(path, read, bench);
                self.conclude_opening(path, opened, bench);
            }
        }
    }

    fn conclude_opening(&mut self, path: &Path, opened: anyhow::Result<()>, bench: &mut Workbench) {
        match opened {
            Ok(()) => self.note_recent(path),
            Err(error) => fail(bench, format!("Could not open {}: {error}", path.display())),
        }
    }

    fn open_without_session(&mut self, path: &Path, read: OpenResult, bench: &mut Workbench) -> anyhow::Result<()> {
        let capture = match read?.map_err(|other| *other) {
            Ok(dumps) => {
                show_dumps(Document::new(CaptureSource::Dumps(path.to_owned())), dumps, bench);
                return Ok(());
            }
            Err(Contents::Packets(stream)) => stream.into_capture(&Additions::default())?,
            Err(_) => Capture::open(path)?,
        };
        self.show_capture(Document::new(CaptureSource::File(path.to_owned())), capture, bench);
        Ok(())
    }

    /// The notes open even if their capture does not.
    pub(super) fn open_document(&mut self, document: Document, bench: &mut Workbench) {
        if let CaptureSource::Dumps(path) = document.session().capture.clone() {
            let folder = path.clone();
            let reading = answer::spawn(&bench.ctx, move |_| DumpSet::read(&folder).map(Ok));
            return self.dialog = Some(Dialog::Reading(path, Some(Box::new(document)), reading));
        }
        match document.session().capture.open() {
            Ok(capture) => self.show_capture(document, capture, bench),
            Err(error) => self.show_notes_alone(document, &error, bench),
        }
    }

    fn show_notes_alone(&mut self, document: Document, error: &io::Error, bench: &mut Workbench) {
        let (source, title) = (document.session().capture.clone(), title(&document));
        bench.open_document(document, title);
        view::begin_restoring(bench);
        let what = if matches!(source, CaptureSource::Dumps(_)) { "shader or folder" } else { "capture" };
        self.dialog = Some(Dialog::NoCapture(match error.kind() {
            _ if source == CaptureSource::Enclosed => {
                "These notes were made on a capture that was never saved.".to_owned()
            }
            ErrorKind::NotFound => format!("There is no {what} at {source}. It may have been moved."),
            _ => format!("The {what} at {source} cannot be opened: {error}."),
        }));
    }

    fn show_capture(&self, document: Document, capture: Capture, bench: &mut Workbench) {
        let title = title(&document);
        bench.open_capture(document, capture.in_dialect(self.dialect), title);
        view::begin_restoring(bench);
    }

    pub(super) fn ask_for_capture(&mut self, title: &str) {
        self.dialog = Some(Dialog::Relink(FilePrompt::open(title)));
    }

    pub(super) fn relink(&mut self, path: &Path, bench: &mut Workbench) {
        let source = CaptureSource::at(path);
        if let CaptureSource::Dumps(_) = source {
            match DumpSet::read(path) {
                Ok(dumps) => {
                    bench.file.shared.document.relink(source);
                    show_dumps(std::mem::take(&mut bench.file.shared.document), dumps, bench);
                }
                Err(error) => self.dialog = Some(Dialog::NoCapture(format!("{source} cannot be opened: {error}."))),
            }
            return;
        }
        match source.open() {
            Ok(capture) => {
                bench.file.shared.document.relink(source);
                self.show_capture(std::mem::take(&mut bench.file.shared.document), capture, bench);
            }
            Err(error) => self.dialog = Some(Dialog::NoCapture(format!("{source} cannot be opened: {error}."))),
        }
    }

    /// The hash is known once the capture has loaded.
    pub(super) fn check_capture(&mut self, bench: &mut Workbench) {
        let engine = bench.file.engine.as_ref().filter(|_| !bench.file.has_checked_capture && self.dialog.is_none());
        let Some(hash) = engine.and_then(|engine| session::identity(engine.capture())) else { return };
        bench.file.has_checked_capture = true;
        if !bench.file.shared.document.check_capture(&hash) && !bench.file.shared.document.is_on_its_own_capture() {
            bench.file.to_restore.clear();
            self.dialog = Some(Dialog::OtherCapture);
        }
    }

    /// Moves on, once, when the writer of a followed file has started it again.
    pub(super) fn follow_next_run(&mut self, bench: &mut Workbench) {
        let Some(capture) = bench.file.engine.as_ref().map(|engine| engine.capture()) else { return };
        if bench.file.is_live && self.dialog.is_none() && capture.status().was_restarted() {
            (self.chosen, bench.file.is_live) = (capture.path().map(|path| Next::Restarted(path.to_owned())), false);
            bench.ctx.request_repaint();
        }
    }
}

pub(super) fn follow_again(path: &Path, bench: &mut Workbench) {
    match Capture::follow(path) {
        Ok(capture) => {
            bench.open_live(bench.file.shared.document.for_next_run(), capture, file_name(path));
            bench.outbox.actions.push(UiAction::Inform("The file was started again. This is the new run.".to_owned()));
        }
        Err(error) => fail(bench, format!("Could not follow {}: {error}", path.display())),
    }
}

fn show_dumps(document: Document, dumps: DumpSet, bench: &mut Workbench) {
    let title = title(&document);
    bench.open_dumps(document, dumps, title);
    view::begin_restoring(bench);
}

pub(super) fn title(document: &Document) -> String {
    match (document.path(), &document.session().capture) {
        (Some(path), _) => file_name(path),
        (None, CaptureSource::File(path) | CaptureSource::Dumps(path)) => file_name(path),
        (None, CaptureSource::Demo) => "Demo".to_owned(),
        (None, CaptureSource::Enclosed) => "Untitled".to_owned(),
    }
}
