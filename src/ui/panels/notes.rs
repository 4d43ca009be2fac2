//! Notes: lists, searches, edits and jumps to the session's notes, bookmarks and names.

use egui::{Frame, Key, Label, Margin, RichText, ScrollArea, TextEdit, Ui};

use super::Panel;
use crate::session::{Annotations, Match, Note, Subject};
use crate::ui::command::Command;
use crate::ui::context::PanelContext;
use crate::ui::link::Link;
use crate::ui::theme::{self, Palette, RADIUS, Tone};
use crate::ui::widgets::{self, Icon};

#[derive(Default)]
pub struct NotesPanel {
    search: String,
    only_bookmarks: bool,
    editor: Option<NoteEditor>,
    /// The note that was last jumped to.
    current: Option<usize>,
    scrolls_to_current: bool,
}

/// Typing goes straight into the document, so that a save or an autosave has it. It is all one step to undo.
struct NoteEditor {
    subject: Subject,
    /// `None` until a new note has some text.
    note: Option<usize>,
    /// Whether it is shown above the list, or in its note's place.
    is_new: bool,
    text: String,
    name: String,
    has_undo_step: bool,
    wants_focus: bool,
}

impl Panel for NotesPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let notes = &cx.shared.document.annotations().notes;
        self.editor.take_if(|editor| {
            editor.note.is_some_and(|index| notes.get(index).is_none_or(|note| note.on != editor.subject))
        });
        self.toolbar(ui, cx);
        if self.editor.as_ref().is_some_and(|editor| editor.is_new) {
            card(ui, true, |ui| self.edit(ui, cx));
        }
        let annotations = cx.shared.document.annotations().clone();
        if annotations.notes.is_empty() && annotations.names.is_empty() && self.editor.is_none() {
            let advice = "Ctrl+N writes a note on what is selected, and Ctrl+B bookmarks the event. Right-click any \
                          link to annotate or name it.";
            return widgets::empty(ui, Icon::StickyNote, "No notes yet", advice);
        }
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| self.list(ui, cx, &annotations));
    }

    fn command(&mut self, command: Command, cx: &mut PanelContext) {
        match command {
            Command::AddNote => self.begin_note(cx),
            Command::Undo | Command::Redo => self.editor = None,
            _ => {}
        }
    }
}

impl NotesPanel {
    fn begin_note(&mut self, cx: &PanelContext) {
        let focus = cx.selection.focus.and_then(|link| link.subject(cx.journal));
        let program = || Link::Program(cx.program()?).subject(cx.journal);
        let subject = focus.or(cx.event().map(Subject::Event)).or_else(program);
        self.editor = subject.map(|subject| NoteEditor::new(subject, None, cx.shared.document.annotations()));
    }

    fn toolbar(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let count = cx.shared.document.annotations().notes.len();
        widgets::toolbar(ui, |ui| {
            if widgets::icon_button(ui, Icon::Plus, "Add a note").clicked() {
                self.begin_note(cx);
            }
            let previous = self.current.and_then(|index| index.checked_sub(1));
            let next = Some(self.current.map_or(0, |index| index + 1));
            for (icon, name, index) in
                [(Icon::ChevronUp, "Previous note", previous), (Icon::ChevronDown, "Next note", next)]
            {
                let index = index.filter(|&index| index < count);
                if ui.add_enabled_ui(index.is_some(), |ui| widgets::icon_button(ui, icon, name)).inner.clicked() {
                    self.jump_to(index, cx);
                }
            }
            self.only_bookmarks ^=
                widgets::icon_toggle(ui, Icon::Bookmark, "Only bookmarks", self.only_bookmarks).clicked();
            let width = (ui.available_size_before_wrap().x - 8.0).clamp(90.0, 260.0);
            widgets::filter_field(ui, &mut self.search, "Search notes", width);
        });
    }

    fn jump_to(&mut self, index: Option<usize>, cx: &mut PanelContext) {
        (self.current, self.scrolls_to_current) = (index, true);
        let note = index.and_then(|index| cx.shared.document.annotations().notes.get(index));
        if let Some(link) = note.and_then(|note| link_to(note, cx)) {
            cx.go(link);
        }
    }

    fn list(&mut self, ui: &mut Ui, cx: &mut PanelContext, annotations: &Annotations) {
        if !annotations.title.is_empty() {
            widgets::section(ui, &annotations.title);
        }
        let (search, journal) = (self.search.trim().to_lowercase(), cx.journal);
        let is_found = |subject, text: &str| {
            search.is_empty()
                || format!("{} {text}", annotations.describe(subject, journal)).to_lowercase().contains(&search)
        };
        let (mut bookmarks, mut shown) = (0, 0);
        for (index, note) in annotations.notes.iter().enumerate() {
            let is_numbered = note.bookmark && note.other_capture.is_none();
            bookmarks += usize::from(is_numbered);
            match &self.editor {
                Some(editor) if editor.note == Some(index) && editor.is_new => {}
                Some(editor) if editor.note == Some(index) => _ = card(ui, true, |ui| self.edit(ui, cx)),
                _ if !is_found(note.on, &note.text) || self.only_bookmarks && !note.bookmark => continue,
                _ => self.note(ui, cx, index, note, is_numbered.then_some(bookmarks)),
            }
            shown += 1;
        }
        let named: Vec<_> =
            annotations.names.keys().filter(|&&subject| !self.only_bookmarks && is_found(subject, "")).collect();
        if !named.is_empty() {
            widgets::section(ui, "Names");
        } else if shown == 0 && self.editor.is_none() {
            ui.weak("Nothing matches.");
        }
        for &subject in named {
            ui.horizontal(|ui| {
                widgets::right_aligned(ui, |ui| {
                    if widgets::icon_button(ui, Icon::Pencil, "Rename").clicked() {
                        self.editor = Some(NoteEditor::new(subject, None, annotations));
                    }
                    ui.with_layout(egui::Layout::left_to_right(egui::Align::Center), |ui| {
                        heading(ui, cx, &Note::new(subject, ""))
                    });
                });
            });
        }
    }

    fn note(&mut self, ui: &mut Ui, cx: &mut PanelContext, index: usize, note: &Note, bookmark_number: Option<usize>) {
        let is_current = self.current == Some(index);
        let response = card(ui, is_current, |ui| {
            ui.horizontal(|ui| {
                widgets::right_aligned(ui, |ui| {
                    ui.spacing_mut().item_spacing.x = 0.0;
                    self.note_buttons(ui, cx, index, note, bookmark_number);
                    let left_to_right = egui::Layout::left_to_right(egui::Align::Center);
                    if ui.with_layout(left_to_right, |ui| heading(ui, cx, note)).inner {
                        self.current = Some(index);
                    }
                });
            });
            match note.match_in(cx.journal) {
                Match::Found => {}
                found @ Match::NotYet => _ = widgets::badge(ui, Tone::Accent, found.describe()),
                found => _ = widgets::badge(ui, Tone::Warning, found.describe()),
            }
            if !note.text.is_empty() {
                ui.add(Label::new(&note.text).wrap().selectable(true));
            }
        });
        if is_current && std::mem::take(&mut self.scrolls_to_current) {
            response.scroll_to_me(Some(egui::Align::Min));
        }
    }

    fn note_buttons(&mut self, ui: &mut Ui, cx: &mut PanelContext, index: usize, note: &Note, number: Option<usize>) {
        let document = &mut cx.shared.document;
        let deletes = widgets::icon_button(ui, Icon::Trash2, "Delete note").clicked();
        if widgets::icon_button(ui, Icon::Pencil, "Edit note").clicked() {
            self.editor = Some(NoteEditor::new(note.on, Some(index), document.annotations()));
        }
        let name = match number {
            Some(number @ 1..=9) => format!("Bookmark {number} (Ctrl+{number})"),
            _ => "Bookmark".to_owned(),
        };
        let toggles = widgets::icon_toggle(ui, Icon::Bookmark, &name, note.bookmark).clicked();
        if deletes || toggles {
            self.editor = None;
            document.edit(|annotations| {
                annotations.notes[index].bookmark ^= toggles;
                if deletes || annotations.notes[index].is_blank() {
                    annotations.notes.remove(index);
                }
            });
        }
    }

    fn edit(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let Some(editor) = &mut self.editor else { return };
        ui.add(
            Label::new(theme::bold(cx.shared.document.annotations().describe(editor.subject, cx.journal))).truncate(),
        );
        let mut changed = false;
        if editor.subject.takes_name() {
            let field = TextEdit::singleline(&mut editor.name).hint_text("Name, shown everywhere");
            changed |= ui.add(field.desired_width(f32::INFINITY)).accessible_name("Name").changed();
        }
        let is_confirmed = ui.input_mut(|input| input.consume_key(egui::Modifiers::COMMAND, Key::Enter));
        let field =
            TextEdit::multiline(&mut editor.text).hint_text("Note").desired_rows(3).desired_width(f32::INFINITY);
        let field = ui.add(field).accessible_name("Note text");
        if std::mem::take(&mut editor.wants_focus) {
            field.request_focus();
        }
        if changed || field.changed() {
            editor.store(cx);
        }
        let is_escaped = field.lost_focus() && ui.input(|input| input.key_pressed(Key::Escape));
        let done = ui.horizontal(|ui| widgets::primary_button(ui, "Done").on_hover_text("Ctrl+Enter")).inner;
        if done.clicked() || is_confirmed || is_escaped {
            if editor.has_undo_step {
                cx.shared.document.amend(|annotations| annotations.notes.retain(|note| !note.is_blank()));
            }
            self.editor = None;
        }
    }
}

impl NoteEditor {
    fn new(subject: Subject, note: Option<usize>, annotations: &Annotations) -> Self {
        Self {
            subject,
            note,
            is_new: note.is_none(),
            text: note.map(|index| annotations.notes[index].text.clone()).unwrap_or_default(),
            name: annotations.name(subject).unwrap_or_default().to_owned(),
            has_undo_step: false,
            wants_focus: true,
        }
    }

    fn store(&mut self, cx: &mut PanelContext) {
        let before = cx.shared.document.annotations();
        let mut after = before.clone();
        after.set_name(self.subject, &self.name);
        match self.note {
            Some(index) => after.notes[index].text.clone_from(&self.text),
            None if self.text.is_empty() => {}
            None => {
                self.note = Some(after.notes.len());
                after.notes.push(Note::new(self.subject, &self.text));
            }
        }
        if after == *before {
            return;
        }
        match std::mem::replace(&mut self.has_undo_step, true) {
            true => cx.shared.document.amend(|annotations| *annotations = after),
            false => cx.shared.document.edit(|annotations| *annotations = after),
        }
    }
}

fn link_to(note: &Note, cx: &PanelContext) -> Option<Link> {
    Link::to(note.on, cx.journal).filter(|_| note.other_capture.is_none())
}

/// The note's subject, as a link where the capture has it. Tells whether the link was followed.
fn heading(ui: &mut Ui, cx: &mut PanelContext, note: &Note) -> bool {
    let text = theme::bold(cx.shared.document.annotations().describe(note.on, cx.journal));
    let Some(link) = link_to(note, cx) else {
        ui.add(Label::new(RichText::weak(text)).truncate());
        return false;
    };
    let label = Label::new(text.color(Palette::of(ui).accent)).sense(egui::Sense::click()).truncate();
    let clicked = ui.add(label).on_hover_cursor(egui::CursorIcon::PointingHand).clicked();
    if clicked {
        cx.go(link);
    }
    clicked
}

fn card(ui: &mut Ui, is_marked: bool, contents: impl FnOnce(&mut Ui)) -> egui::Response {
    let palette = Palette::of(ui);
    let border = if is_marked { palette.accent } else { palette.border };
    let frame = Frame::new().fill(palette.raised).stroke((1.0, border)).corner_radius(RADIUS);
    let shown = frame.inner_margin(Margin::symmetric(8, 5)).show(ui, |ui| {
        ui.set_width(ui.available_width());
        contents(ui);
    });
    shown.response
}
