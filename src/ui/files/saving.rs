//! Writes sessions, bundles and reports, off the window's thread.

use std::path::{Path, PathBuf};

use super::dialogs::Dialog;
use super::{Files, fail, opening, view};
use crate::output;
use crate::replay::Job;
use crate::session::report::{ReportFormat, ReportQuery, SessionReport};
use crate::session::{self, BUNDLE_SUFFIX, CaptureSource, Overwrite, SESSION_SUFFIX, SaveError, Saved};
use crate::ui::answer;
use crate::ui::context::UiAction;
use crate::ui::widgets::FilePrompt;
use crate::ui::workbench::Workbench;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SaveKind {
    Session,
    Bundle,
    Report,
}

impl SaveKind {
    fn title(self) -> &'static str {
        match self {
            Self::Session => "Save session",
            Self::Bundle => "Save the session and its capture as one bundle",
            Self::Report => "Export report (.html or .md)",
        }
    }

    fn suffix(self) -> &'static str {
        match self {
            Self::Session => SESSION_SUFFIX,
            Self::Bundle => BUNDLE_SUFFIX,
            Self::Report => ".html",
        }
    }

    fn fits(self, path: &Path) -> bool {
        if self == Self::Report { ReportFormat::of(path).is_some() } else { session::is_session(path) }
    }
}

pub struct Writing {
    path: PathBuf,
    /// Gives what was saved, unless that was a report.
    job: Job<anyhow::Result<Option<Saved>>>,
}

impl Files {
    pub(super) fn ask_where(&mut self, kind: SaveKind, bench: &Workbench) {
        let document = &bench.file.shared.document;
        let capture = &document.session().capture;
        let kind =
            if kind == SaveKind::Session && *capture == CaptureSource::Enclosed { SaveKind::Bundle } else { kind };
        let beside = match (document.path(), capture) {
            (Some(path), _) => path,
            (None, CaptureSource::File(path) | CaptureSource::Dumps(path)) => path,
            (None, CaptureSource::Demo) => Path::new("demo"),
            (None, CaptureSource::Enclosed) => Path::new("live"),
        };
        let name = super::file_name(beside);
        let endings = [SESSION_SUFFIX, BUNDLE_SUFFIX, ".pm4log.zst", ".pm4log"];
        let stem = endings.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name);
        self.ask_where_from(kind, beside.with_file_name(format!("{stem}{}", kind.suffix())));
    }

    fn ask_where_from(&mut self, kind: SaveKind, suggestion: PathBuf) {
        self.dialog = Some(Dialog::SaveAs(kind, FilePrompt::save(kind.title(), suggestion)));
    }

    /// A name that does not say what it holds gets the usual ending.
    pub(super) fn write_to(&mut self, kind: SaveKind, mut path: PathBuf, bench: &mut Workbench) {
        if !kind.fits(&path) {
            path.as_mut_os_string().push(kind.suffix());
            if path.exists() {
                return self.ask_where_from(kind, path);
            }
        }
        match ReportFormat::of(&path).filter(|_| kind == SaveKind::Report) {
            Some(format) => self.write_report(path, format, bench),
            None => self.write_session(path, Overwrite::Always, bench),
        }
    }

    pub(super) fn write_session(&mut self, path: PathBuf, overwrite: Overwrite, bench: &mut Workbench) {
        view::store(bench);
        let capture = bench.file.engine.as_ref().map(|engine| engine.capture().clone());
        let (job, is_live) = (bench.file.shared.document.save_job(&path, capture, overwrite), bench.is_live());
        let job = job.with_dumps(bench.file.shared.dumps.set.clone());
        let save = move || Ok(Some(if is_live { job } else { job.with_whole_capture()? }.run()?));
        self.begin_writing(path, save, bench);
    }

    fn write_report(&mut self, path: PathBuf, format: ReportFormat, bench: &mut Workbench) {
        let (session, name) = (bench.file.shared.document.session().clone(), bench.file.title.clone());
        let report = match (&bench.file.engine, bench.file.shared.dumps.set.clone()) {
            (Some(engine), _) => engine.ask(ReportQuery { session, name, is_live: bench.is_live() }),
            (None, dumps) => answer::spawn(&bench.ctx, move |_| SessionReport::of_dumps(&session, &name, &dumps)),
        };
        let (target, mut inputs) = (path.clone(), bench.file.shared.document.files());
        inputs.extend(bench.file.shared.dumps.set.files());
        let write = move || {
            let text = report.wait()?.render(format);
            output::write_bytes(&target, &inputs, text)?;
            Ok(None)
        };
        self.begin_writing(path, write, bench);
    }

    fn begin_writing(
        &mut self,
        path: PathBuf,
        write: impl FnOnce() -> anyhow::Result<Option<Saved>> + Send + 'static,
        bench: &mut Workbench,
    ) {
        bench.outbox.actions.push(UiAction::Inform(format!("Writing {}…", path.display())));
        self.writing = Some(Writing { path, job: answer::spawn(&bench.ctx, |_| write()) });
    }

    pub(super) fn finish_writing(&mut self, bench: &mut Workbench) {
        let Some(Writing { path, job }) = self.writing.take() else { return };
        bench.outbox.is_waiting = true;
        let Some(result) = job.poll() else { return self.writing = Some(Writing { path, job }) };
        match result.map_err(anyhow::Error::from).flatten() {
            Ok(saved) => {
                if let Some(saved) = saved {
                    bench.file.shared.document.mark_saved(saved);
                    bench.file.title = opening::title(&bench.file.shared.document);
                    self.note_recent(&path);
                }
                bench.outbox.actions.push(UiAction::Inform(format!("Saved {}", path.display())));
                self.chosen = self.after_saving.take();
            }
            Err(error) if matches!(error.downcast_ref(), Some(SaveError::ChangedOnDisk)) => {
                self.dialog = Some(Dialog::ChangedOnDisk(path));
            }
            Err(error) => {
                self.after_saving = None;
                bench.outbox.actions.push(UiAction::Inform("Not saved".to_owned()));
                fail(bench, format!("Could not save {}: {error}", path.display()));
            }
        }
    }
}
