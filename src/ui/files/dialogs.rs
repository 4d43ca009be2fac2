//! The questions about files, and what each answer leads to. Escape always takes the answer that changes nothing.

use std::path::PathBuf;

use egui::{Align2, Frame, Id};

use super::saving::SaveKind;
use super::{Files, Next, fail, file_name, opening};
use crate::replay::Job;
use crate::session::{Document, Draft, Overwrite, WALKS};
use crate::ui::format::counted;
use crate::ui::theme;
use crate::ui::widgets::{self, FilePrompt, Icon, Prompted};
use crate::ui::workbench::Workbench;

pub enum Dialog {
    Open(FilePrompt),
    Relink(FilePrompt),
    SaveAs(SaveKind, FilePrompt),
    /// A folder may hold many thousands of dumps, so another thread reads it. The session is one that names it.
    Reading(PathBuf, Option<Box<Document>>, Job<opening::OpenResult>),
    Unsaved(Next),
    ChangedOnDisk(PathBuf),
    /// Why the session's capture did not open.
    NoCapture(String),
    OtherCapture,
}

enum DialogButton {
    First,
    Second,
    Neither,
}

/// The buttons are the likeliest answer, another, and then the one that Escape gives.
fn ask(ctx: &egui::Context, title: &str, text: &str, buttons: [Option<&str>; 3]) -> Option<DialogButton> {
    let modal = widgets::modal(ctx, title).show(ctx, |ui| {
        ui.set_width(460.0);
        ui.heading(title);
        ui.label(text);
        ui.add_space(8.0);
        let answers = buttons.into_iter().zip([DialogButton::First, DialogButton::Second, DialogButton::Neither]);
        let pressed = |ui: &mut egui::Ui| {
            let shown = answers.filter_map(|(label, answer)| {
                let button = match answer {
                    DialogButton::First => widgets::primary_button(ui, label?),
                    _ => ui.button(label?),
                };
                button.clicked().then_some(answer)
            });
            shown.fold(None, |_, answer| Some(answer))
        };
        ui.horizontal(|ui| widgets::right_aligned(ui, pressed)).inner
    });
    let is_dismissed = modal.should_close();
    modal.inner.or(is_dismissed.then_some(DialogButton::Neither))
}

impl Files {
    pub(super) fn show_dialog(&mut self, ctx: &egui::Context, bench: &mut Workbench) {
        let Some(mut dialog) = self.dialog.take() else { return };
        if let Dialog::Reading(path, session, job) = &mut dialog
            && let Some(read) = job.poll()
        {
            ctx.request_repaint();
            return self.open_folder(path, session.take(), read, bench);
        }
        if let Dialog::Open(prompt) | Dialog::Relink(prompt) | Dialog::SaveAs(_, prompt) = &mut dialog {
            match (prompt.show(ctx), dialog) {
                (Prompted::Waiting, dialog) => return self.dialog = Some(dialog),
                (Prompted::Cancelled, _) => self.after_saving = None,
                (Prompted::Chosen(path), Dialog::SaveAs(kind, _)) => self.write_to(kind, path, bench),
                (Prompted::Chosen(path), Dialog::Relink(_)) => self.relink(&path, bench),
                (Prompted::Chosen(path), _) => self.chosen = Some(Next::Path(path)),
            }
        } else {
            match question(&dialog, ctx, bench) {
                Some(answer) => self.answer(dialog, answer, ctx, bench),
                None => return self.dialog = Some(dialog),
            }
        }
        ctx.request_repaint();
    }

    fn answer(&mut self, dialog: Dialog, answer: DialogButton, ctx: &egui::Context, bench: &mut Workbench) {
        match (dialog, answer) {
            (Dialog::Unsaved(next), DialogButton::First) => {
                self.after_saving = Some(next);
                self.save(bench);
            }
            (Dialog::Unsaved(next), DialogButton::Second) => self.proceed(next, ctx, bench),
            (Dialog::ChangedOnDisk(_), DialogButton::First) => self.ask_where(SaveKind::Session, bench),
            (Dialog::ChangedOnDisk(path), DialogButton::Second) => self.write_session(path, Overwrite::Always, bench),
            (Dialog::NoCapture(_), DialogButton::First) | (Dialog::OtherCapture, DialogButton::Second) => {
                self.ask_for_capture("Find the session's capture");
            }
            _ => self.after_saving = None,
        }
    }

    pub(super) fn offer_recovery(&mut self, draft: Draft, ctx: &egui::Context, bench: &mut Workbench) {
        let document = draft.document();
        let (name, notes) = (opening::title(&document), counted(document.annotations().notes.len(), "note"));
        let has_notes = !document.annotations().notes.is_empty();
        let work = if has_notes { &notes } else { "no notes, but other changes" };
        let text = format!("Wavelens ended before {name} was saved. The autosave has {work}.");
        match ask(ctx, "Recover unsaved work?", &text, [Some("Recover"), Some("Delete it"), Some("Ask next time")]) {
            None => return self.recovery = Some(draft),
            Some(DialogButton::First) => {
                (self.dialog, self.offers_walkthroughs) = (None, false);
                self.open_document(document, bench);
                // The old draft goes only once the work is safe in a new one.
                if self.remembered.as_mut().is_some_and(|remembered| remembered.keep_draft(bench)) {
                    discard(draft, bench);
                }
            }
            Some(DialogButton::Second) => discard(draft, bench),
            Some(DialogButton::Neither) => {}
        }
        ctx.request_repaint();
    }

    /// Shows a card in the corner at the first start. The rest of the window stays usable.
    pub(super) fn offer_walkthroughs(&mut self, ctx: &egui::Context) {
        if !self.offers_walkthroughs {
            return;
        }
        egui::Area::new(Id::unique("walks")).anchor(Align2::RIGHT_BOTTOM, [-16.0, -40.0]).show(ctx, |ui| {
            Frame::window(ui.style()).inner_margin(12).show(ui, |ui| {
                ui.set_width(300.0);
                ui.horizontal(|ui| {
                    ui.label(theme::bold("New to Wavelens?"));
                    let close = widgets::right_aligned(ui, |ui| widgets::icon_button(ui, Icon::X, "Not now"));
                    self.offers_walkthroughs = !close.clicked();
                });
                ui.label("This is the demo capture. Take an annotated walk through it:");
                for walk in &WALKS {
                    if ui.add_sized([ui.available_width(), 24.0], egui::Button::new(walk.title)).clicked() {
                        self.chosen = Some(Next::Walk(walk));
                    }
                }
                ui.weak("They are also in the File menu.");
            });
        });
    }
}

fn question(dialog: &Dialog, ctx: &egui::Context, bench: &mut Workbench) -> Option<DialogButton> {
    let (title, text, buttons) = match dialog {
        Dialog::Reading(path, ..) => {
            bench.outbox.is_waiting = true;
            ("Reading the folder…", path.display().to_string(), [None, None, Some("Cancel")])
        }
        Dialog::Unsaved(_) => (
            "Save the session first?",
            format!("Your changes to {} are not saved.", bench.file.title),
            [Some("Save"), Some("Discard changes"), Some("Cancel")],
        ),
        Dialog::ChangedOnDisk(path) => (
            "The file has changed",
            format!("Something else wrote {} after it was opened here. Saving would replace that.", file_name(path)),
            [Some("Save as…"), Some("Replace it"), Some("Cancel")],
        ),
        Dialog::NoCapture(why) => {
            ("Where is the capture?", why.clone(), [Some("Find it…"), None, Some("Only read the notes")])
        }
        Dialog::OtherCapture => (
            "This is another capture",
            "It is not the one that the notes were made on. Notes on programs and textures carry over. The rest are \
             kept and marked, and apply again with their own capture."
                .to_owned(),
            [Some("Continue"), Some("Choose another…"), None],
        ),
        Dialog::Open(_) | Dialog::Relink(_) | Dialog::SaveAs(..) => return None,
    };
    ask(ctx, title, &text, buttons)
}

fn discard(draft: Draft, bench: &mut Workbench) {
    if let Err(error) = draft.discard() {
        fail(bench, format!("Could not delete the old autosave: {error}"));
    }
}
