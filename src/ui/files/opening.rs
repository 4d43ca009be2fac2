//! Opens what a path names, and finds and checks a session's capture.

use std::io::ErrorKind;
use std::path::Path;

use super::dialogs::Dialog;
use super::{Files, fail, file_name, view};
use crate::capture::Capture;
use crate::import::{self, Additions, Contents, DumpError, Folder};
use crate::replay::ReplayError;
use crate::session::{self, CaptureSource, Document};
use crate::ui::answer;
use crate::ui::layout::Workspace;
use crate::ui::panels::PanelId;
use crate::ui::program::OpenDumps;
use crate::ui::widgets::FilePrompt;
use crate::ui::workbench::Workbench;

pub type OpenResult = Result<Contents, DumpError>;

impl Files {
    /// If the path cannot be opened, the open file stays open.
    pub(super) fn open_path(&mut self, path: &Path, bench: &mut Workbench) {
        if path.is_dir() {
            let folder = path.to_owned();
            let reading = answer::spawn(&bench.ctx, move |_| import::read(&folder));
            return self.dialog = Some(Dialog::Reading(path.to_owned(), reading));
        }
        let opened = if session::is_session(path) {
            Document::open(path).map(|document| self.open_document(document, bench)).map_err(anyhow::Error::from)
        } else if import::is_named_as_capture(path) {
            // The capture reader says best what is wrong with a file that was meant as a capture.
            self.open_without_session(path, Ok(Contents::Capture), bench)
        } else {
            self.open_without_session(path, import::read(path), bench)
        };
        self.conclude_opening(path, opened, bench);
    }

    pub(super) fn open_folder(&mut self, path: &Path, read: Result<OpenResult, ReplayError>, bench: &mut Workbench) {
        let opened = read.map_err(anyhow::Error::from).and_then(|read| self.open_without_session(path, read, bench));
        self.conclude_opening(path, opened, bench);
    }

    fn conclude_opening(&mut self, path: &Path, opened: anyhow::Result<()>, bench: &mut Workbench) {
        match opened {
            Ok(()) => self.note_recent(path),
            Err(error) => fail(bench, format!("Could not open {}: {error}", path.display())),
        }
    }

    fn open_without_session(&mut self, path: &Path, read: OpenResult, bench: &mut Workbench) -> anyhow::Result<()> {
        let capture = match read? {
            Contents::Capture => Capture::open(path)?,
            Contents::Packets(stream) => stream.into_capture(&Additions::default())?,
            Contents::Programs(dumps) => {
                self.show_shaders(path, Folder { dumps, skipped: Vec::new() }, bench);
                return Ok(());
            }
            Contents::Folder(folder) => {
                self.show_shaders(path, folder, bench);
                return Ok(());
            }
        };
        self.show_capture(Document::new(CaptureSource::File(path.to_owned())), capture, bench);
        Ok(())
    }

    fn show_shaders(&mut self, path: &Path, Folder { dumps, skipped }: Folder, bench: &mut Workbench) {
        bench.open_document(Document::new(CaptureSource::Enclosed), file_name(path));
        bench.layout.workspace = Workspace::Shader;
        let summary = if dumps.len() > 1 { PanelId::Census } else { PanelId::Refusals };
        [PanelId::Programs, summary, PanelId::Shader].into_iter().for_each(|panel| bench.layout.reveal(panel));
        let skipped = skipped.iter().map(|(path, error)| format!("{}: {error}", file_name(path)));
        bench.file.shared.dumps = OpenDumps::new(dumps, skipped.collect());
    }

    /// The notes open even if their capture does not.
    pub(super) fn open_document(&mut self, document: Document, bench: &mut Workbench) {
        let source = document.session().capture.clone();
        match source.open() {
            Ok(capture) => self.show_capture(document, capture, bench),
            Err(error) => {
                let title = title(&document);
                bench.open_document(document, title);
                view::begin_restoring(bench);
                self.dialog = Some(Dialog::NoCapture(match error.kind() {
                    _ if source == CaptureSource::Enclosed => {
                        "These notes were made on a capture that was never saved.".to_owned()
                    }
                    ErrorKind::NotFound => format!("There is no capture at {source}. It may have been moved."),
                    _ => format!("The capture at {source} cannot be opened: {error}."),
                }));
            }
        }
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
        let source = CaptureSource::File(path.to_owned());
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
}

pub(super) fn title(document: &Document) -> String {
    match (document.path(), &document.session().capture) {
        (Some(path), _) => file_name(path),
        (None, CaptureSource::File(path)) => file_name(path),
        (None, CaptureSource::Demo) => "Demo".to_owned(),
        (None, CaptureSource::Enclosed) => "Untitled".to_owned(),
    }
}
