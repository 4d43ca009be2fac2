//! Opening and saving, and the questions that keep work from being lost.
//!
//! Whatever would replace the document is a [`Next`], and goes through [`Files::replace_document`]. One dialog is up at a time.

mod arrangement;
mod dialogs;
mod opening;
mod remembered;
mod saving;
#[cfg(test)]
mod tests;
mod view;

use std::path::{Path, PathBuf};

use egui::{Button, Ui, ViewportCommand};

use self::dialogs::Dialog;
use self::remembered::Remembered;
use self::saving::{SaveKind, Writing};
use super::Start;
use super::command::Command;
use super::context::UiAction;
use super::link::Link;
use super::panels::PanelId;
use super::running::RunningProgram;
use super::widgets::FilePrompt;
use super::workbench::Workbench;
use crate::session::{CaptureSource, Document, Draft, Overwrite, Subject, WALKS, Walkthrough};

/// Something that replaces or closes the document.
enum Next {
    Demo,
    Walk(&'static Walkthrough),
    Path(PathBuf),
    /// The followed file, whose writer has started it again.
    Restarted(PathBuf),
    Quit,
}

#[derive(Default)]
pub struct Files {
    dialog: Option<Dialog>,
    /// An autosave to offer. It comes before any other question.
    recovery: Option<Draft>,
    /// What the user chose in the menu. It waits here because the menu cannot reach the workbench.
    chosen: Option<Next>,
    /// What the user was about to do when they chose to save first.
    after_saving: Option<Next>,
    writing: Option<Writing>,
    /// It is `None` in tests, so that they leave the user's recent files and autosaves alone.
    remembered: Option<Remembered>,
    /// The command line's choice, while its file is being opened.
    dialect: Option<crate::capture::Dialect>,
    offers_walkthroughs: bool,
    may_quit: bool,
}

impl Files {
    /// Keeps recent files and autosaves in `folder`, and offers what a killed Wavelens left there.
    pub fn remember_in(&mut self, folder: &Path, bench: &mut Workbench) {
        match Remembered::open(folder) {
            Ok(remembered) => {
                self.offers_walkthroughs = remembered.is_first_start;
                self.recovery = remembered.abandoned_draft();
                self.remembered = Some(remembered);
            }
            Err(error) => fail(bench, format!("Autosave is off, as {} cannot be written: {error}", folder.display())),
        }
    }

    pub fn start(&mut self, start: Start, bench: &mut Workbench) {
        self.offers_walkthroughs &= matches!(start, Start::Demo);
        match start {
            Start::Demo => self.open_document(Document::new(CaptureSource::Demo), bench),
            Start::Path(path) => self.open_path(&path, bench),
            Start::PathInDialect(path, dialect) => {
                self.dialect = Some(dialect);
                self.open_path(&path, bench);
                self.dialect = None;
            }
            Start::Imported { capture, title } => {
                bench.open_capture(Document::new(CaptureSource::Enclosed), capture, title);
            }
            Start::Live { capture, title } => bench.open_live(Document::new(CaptureSource::Enclosed), capture, title),
            Start::Program { capture, title, hold } => {
                bench.open_live(Document::new(CaptureSource::Enclosed), capture, title);
                bench.file.program = Some(RunningProgram::new(hold));
            }
        }
    }

    /// Whether a command has anything to work on.
    pub fn allows(&self, command: Command, bench: &Workbench) -> bool {
        let document = &bench.file.shared.document;
        let can_write = self.writing.is_none();
        match command {
            Command::Undo => document.can_undo(),
            Command::Redo => document.can_redo(),
            Command::Save | Command::SaveAs => can_write && (bench.file.has_contents() || document.has_annotations()),
            Command::SaveBundle | Command::Report => can_write && bench.file.has_contents(),
            Command::Relink => document.has_annotations(),
            Command::AddNote => {
                let journal = bench.file.journal();
                journal.outline.event_count() > 0 || journal.is_of_dumps()
            }
            Command::JumpToBookmark(number) => bookmark(number, bench).is_some(),
            _ => true,
        }
    }

    pub fn command(&mut self, command: Command, bench: &mut Workbench) {
        let event = Subject::Event(bench.file.selection.event);
        match command {
            Command::Open => self.dialog = Some(Dialog::Open(FilePrompt::open("Open a capture, session or shader"))),
            Command::OpenDemo => self.chosen = Some(Next::Demo),
            Command::Walk(index) => self.chosen = WALKS.get(index).map(Next::Walk),
            Command::Relink => self.ask_for_capture("Move the notes to another capture"),
            Command::Save => self.save(bench),
            Command::SaveAs => self.ask_where(SaveKind::Session, bench),
            Command::SaveBundle => self.ask_where(SaveKind::Bundle, bench),
            Command::Report => self.ask_where(SaveKind::Report, bench),
            Command::Undo => bench.file.shared.document.undo(),
            Command::Redo => bench.file.shared.document.redo(),
            Command::Bookmark => bench.file.shared.document.edit(|annotations| annotations.toggle_bookmark(event)),
            Command::AddNote => bench.layout.reveal(PanelId::Notes),
            Command::JumpToBookmark(number) => {
                let link = bookmark(number, bench);
                bench.outbox.actions.extend(link.map(UiAction::Go));
            }
            _ => {}
        }
    }

    /// Adds to the File menu, below Open.
    pub fn menu(&mut self, ui: &mut Ui) {
        let recent = self.remembered.as_ref().map_or(&[][..], Remembered::recent);
        ui.add_enabled_ui(!recent.is_empty(), |ui| {
            ui.menu_button("Open recent", |ui| {
                for path in recent {
                    let folder = path.parent().unwrap_or(path).display().to_string();
                    if ui.add(Button::new(file_name(path)).right_text(egui::RichText::new(folder).weak())).clicked() {
                        self.chosen = Some(Next::Path(path.clone()));
                    }
                }
            });
        });
        ui.menu_button("Walk through the demo", |ui| {
            for walk in &WALKS {
                if ui.button(walk.title).clicked() {
                    self.chosen = Some(Next::Walk(walk));
                }
            }
        });
    }

    /// Runs on every pass, after the panels.
    pub fn show(&mut self, ctx: &egui::Context, bench: &mut Workbench) {
        match self.recovery.take() {
            Some(draft) => self.offer_recovery(draft, ctx, bench),
            None => self.show_dialog(ctx, bench),
        }
        self.offer_walkthroughs(ctx);
        let dropped = ctx.input_mut(|input| input.raw.dropped_files.pop()).filter(|_| self.dialog.is_none());
        let mut dropped = dropped.map(|file| file.path().to_owned());
        if let Some(picture) = dropped.take_if(|path| super::comparing::is_picture(path)) {
            bench.with_context(|cx, _, _| super::comparing::add_file(cx, &picture));
        }
        if let Some(next) = self.chosen.take().or(dropped.map(Next::Path)) {
            self.replace_document(next, ctx, bench);
        }
        let is_busy = bench.file.shared.document.is_unsaved() || self.writing.is_some();
        if ctx.input(|input| input.viewport().close_requested()) && is_busy && !self.may_quit {
            ctx.send_viewport_cmd(ViewportCommand::CancelClose);
            self.replace_document(Next::Quit, ctx, bench);
        }
        self.finish_writing(bench);
        self.check_capture(bench);
        self.follow_next_run(bench);
        view::restore_selection(bench);
        if let Some(remembered) = self.remembered.as_mut().filter(|_| !self.may_quit) {
            remembered.autosave(ctx, bench);
        }
    }

    fn replace_document(&mut self, next: Next, ctx: &egui::Context, bench: &mut Workbench) {
        let document = &bench.file.shared.document;
        // The next run keeps the setup, apart from the hidden draws.
        let names_events = document.has_annotations() || document.session().setup.hidden != Default::default();
        if self.writing.is_some() {
            self.after_saving = Some(next);
        } else if document.is_unsaved() && (names_events || !matches!(next, Next::Restarted(_))) {
            self.dialog = Some(Dialog::Unsaved(next));
        } else {
            self.proceed(next, ctx, bench);
        }
        ctx.request_repaint();
    }

    /// Replaces the document even if it has unsaved work.
    fn proceed(&mut self, next: Next, ctx: &egui::Context, bench: &mut Workbench) {
        self.offers_walkthroughs = false;
        match next {
            Next::Demo => self.open_document(Document::new(CaptureSource::Demo), bench),
            Next::Walk(walk) => match walk.open() {
                Ok(document) => self.open_document(document, bench),
                Err(error) => fail(bench, format!("Could not open the walk-through: {error}")),
            },
            Next::Path(path) => self.open_path(&path, bench),
            Next::Restarted(path) => opening::follow_again(&path, bench),
            Next::Quit => {
                self.may_quit = true;
                self.remembered.iter_mut().for_each(Remembered::forget_draft);
                ctx.send_viewport_cmd(ViewportCommand::Close);
            }
        }
    }

    fn save(&mut self, bench: &mut Workbench) {
        match bench.file.shared.document.path().map(Path::to_owned) {
            Some(path) => self.write_session(path, Overwrite::IfUnchanged, bench),
            None => self.ask_where(SaveKind::Session, bench),
        }
    }

    fn note_recent(&mut self, path: &Path) {
        self.remembered.iter_mut().for_each(|remembered| remembered.note_recent(path));
    }
}

/// `number` counts from 1.
fn bookmark(number: u8, bench: &Workbench) -> Option<Link> {
    let subject = bench.file.shared.document.annotations().bookmarks().nth(usize::from(number).checked_sub(1)?)?;
    Link::to(subject, &bench.file.journal())
}

fn fail(bench: &mut Workbench, message: String) {
    bench.outbox.actions.push(UiAction::Error(message));
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}
