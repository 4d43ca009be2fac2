//! What a panel is given on each pass. It reads the journal and the selection, and asks for everything else.

use std::fs::File;
use std::io::{self, Write};

use egui::{CursorIcon, Label, Response, RichText, Sense, Ui};

use super::command::Command;
use super::comparing::Comparing;
use super::link::Link;
use super::playback::Motion;
use super::program::OpenDumps;
use super::selection::Selection;
use super::theme::{self, Palette};
use super::widgets::Icon;
use crate::capture::EventId;
use crate::refusal::CodeOffset;
use crate::replay::journal::ProgramId;
use crate::replay::{Condition, Engine, Journal, Settings};
use crate::session::{Document, Setup};

/// State that more than one panel reads or changes.
#[derive(Default)]
pub struct PanelState {
    /// Notes, names, and the [`Setup`] that the replay runs under.
    pub document: Document,
    /// Shader dumps, when they are open in place of a capture.
    pub dumps: OpenDumps,
    /// What the replay runs under. The part that a session stores is copied in from its [`Setup`] on each pass.
    pub settings: Settings,
    pub comparing: Comparing,
    /// The layer and sample that Output shows, as a slice counted from the first of the view.
    pub slice: u32,
}

/// Fills a file, off the window's thread.
pub type PanelFill = Box<dyn FnOnce(&mut File) -> io::Result<()> + Send>;

pub enum UiAction {
    Go(Link),
    Select(Link),
    Run(Command),
    RunUntil(Condition),
    Resume,
    Error(String),
    Inform(String),
    Export { file_name: String, fill: PanelFill },
}

/// What the panels asked for during one pass. It is carried out after they have all been drawn.
#[derive(Default)]
pub struct ActionQueue {
    pub actions: Vec<UiAction>,
    /// Some panel still lacks an answer. Playing waits for it.
    pub is_waiting: bool,
}

pub struct PanelContext<'a> {
    /// With no capture open, it has only the programs of any dumps.
    pub journal: &'a Journal,
    pub engine: Option<&'a Engine>,
    pub selection: Selection,
    pub shared: &'a mut PanelState,
    /// Unless it is paused, the selection is moving by itself, and costly queries should be put off.
    pub motion: Motion,
    /// Changes when earlier answers from the engine no longer hold.
    pub revision: u64,
    pub(super) outbox: &'a mut ActionQueue,
}

impl PanelContext<'_> {
    /// The selected event, if the capture has one.
    pub fn event(&self) -> Option<EventId> {
        Some(self.selection.event).filter(|event| event.0 < self.journal.outline.event_count())
    }

    pub fn program(&self) -> Option<ProgramId> {
        self.selection.program(self.journal)
    }

    /// The selected instruction of [`Self::program`].
    pub fn offset(&self) -> Option<CodeOffset> {
        self.selection.offset(self.journal)
    }

    pub fn setup(&self) -> &Setup {
        &self.shared.document.session().setup
    }

    /// The replay follows the change, the session keeps it, and it can be undone.
    pub fn change_setup(&mut self, change: impl FnOnce(&mut Setup)) {
        self.shared.document.edit_setup(change);
    }

    /// Selects it, brings its panel forward, and leaves a place for Back to return to.
    pub fn go(&mut self, link: Link) {
        self.outbox.actions.push(UiAction::Go(link));
    }

    /// Only selects it, as a click on a row does.
    pub fn select(&mut self, link: Link) {
        self.outbox.actions.push(UiAction::Select(link));
    }

    pub fn run(&mut self, command: Command) {
        self.outbox.actions.push(UiAction::Run(command));
    }

    /// Moves to the next event that meets the condition.
    pub fn run_until(&mut self, condition: Condition) {
        self.outbox.actions.push(UiAction::RunUntil(condition));
    }

    /// Shows a banner until the user dismisses it.
    pub fn error(&mut self, error: impl std::fmt::Display) {
        self.outbox.actions.push(UiAction::Error(format!("{error:#}")));
    }

    /// Shows a line in the status bar for a few seconds.
    pub fn inform(&mut self, message: impl Into<String>) {
        self.outbox.actions.push(UiAction::Inform(message.into()));
    }

    /// Asks where to save `bytes`, and saves them.
    pub fn export(&mut self, file_name: impl Into<String>, bytes: Vec<u8>) {
        self.export_with(file_name, Box::new(move |file| file.write_all(&bytes)));
    }

    pub fn export_with(&mut self, file_name: impl Into<String>, fill: PanelFill) {
        self.outbox.actions.push(UiAction::Export { file_name: file_name.into(), fill });
    }

    /// Says that this pass showed something that is not final yet.
    pub fn still_waiting(&mut self) {
        self.outbox.is_waiting = true;
    }

    /// For a panel that shows the journal as of the selected event. Until that is drawn, it shows an earlier one.
    pub fn dim_until_drawn(&self, ui: &mut Ui) {
        let Some(event) = self.event().filter(|event| event.0 >= self.journal.drawn_events()) else { return };
        let id = ui.make_persistent_id("not drawn");
        let area = egui::Area::new(id).pivot(egui::Align2::CENTER_CENTER).fixed_pos(ui.max_rect().center());
        area.interactable(false).show(ui.ctx(), |ui| {
            let text = Label::new(format!("The replay has not reached event {event} yet.")).extend();
            egui::Frame::popup(ui.style()).show(ui, |ui| ui.add(text));
        });
        ui.set_opacity(super::answer::STALE_OPACITY);
    }

    pub fn name(&self, link: &Link) -> String {
        link.name(self.journal, self.shared.document.annotations(), self.selection.event)
    }

    pub fn link(&mut self, ui: &mut Ui, link: Link) -> Response {
        let name = self.name(&link);
        let is_number = name.starts_with("0x");
        self.link_as(ui, link, if is_number { RichText::new(name).monospace() } else { RichText::new(name) })
    }

    /// A link with text of the caller's choosing.
    pub fn link_as(&mut self, ui: &mut Ui, link: Link, text: impl Into<RichText>) -> Response {
        let colour = Palette::of(ui).accent;
        let label = Label::new(text.into().color(colour)).sense(Sense::click());
        let label = if ui.layout().main_wrap { label.extend() } else { label.truncate() };
        let response = ui.add(label).on_hover_cursor(CursorIcon::PointingHand);
        if response.hovered() || response.has_focus() {
            ui.painter().hline(response.rect.x_range(), response.rect.bottom(), (1.0, colour));
        }
        if response.clicked() {
            self.go(link);
        }
        response.context_menu(|ui| self.link_menu(ui, link));
        self.note_mark(ui, link);
        response
    }

    /// The first few links, and the rest in a menu.
    pub fn links(&mut self, ui: &mut Ui, links: &[Link], in_view: usize) {
        let (shown, rest) = links.split_at(links.len().min(in_view));
        const ROOM_FOR_COUNT: f32 = 30.0;
        for (index, &link) in shown.iter().enumerate() {
            if ui.layout().main_wrap {
                if index > 0 {
                    ui.add_space(-ui.spacing().item_spacing.x);
                    ui.label(",");
                }
                self.link(ui, link);
                continue;
            }
            let free = ui.available_width() - if rest.is_empty() { 0.0 } else { ROOM_FOR_COUNT };
            let share = egui::vec2((free / (shown.len() - index) as f32).max(0.0), ui.available_height());
            ui.allocate_ui(share, |ui| self.link(ui, link));
        }
        if rest.is_empty() {
            return;
        }
        let more = match ui.layout().main_wrap {
            true => RichText::new(format!("and {} more", rest.len())).color(Palette::of(ui).accent),
            false => RichText::new(format!("+{}", rest.len())).weak(),
        };
        let more = ui.add(Label::new(more).extend().sense(Sense::click()));
        egui::Popup::menu(&more.on_hover_cursor(CursorIcon::PointingHand)).show(|ui| {
            ui.set_min_width(140.0);
            let height = ui.text_style_height(&egui::TextStyle::Body);
            egui::ScrollArea::vertical().max_height(300.0).show_rows(ui, height, rest.len(), |ui, rows| {
                rest[rows].iter().for_each(|&link| _ = self.link(ui, link));
            });
        });
    }

    /// The icon that stands for the notes on something, if it has any.
    pub fn note_icon(&self, link: Link) -> Option<Icon> {
        let notes = self.shared.document.annotations().notes_on(link.subject(self.journal)?);
        let has_text = notes.map(|note| !note.text.is_empty()).max()?;
        Some(if has_text { Icon::StickyNote } else { Icon::Bookmark })
    }

    /// The text of the notes on something, for a tooltip.
    pub fn note_text(&self, link: Link) -> String {
        let annotations = self.shared.document.annotations();
        let notes = link.subject(self.journal).into_iter().flat_map(|subject| annotations.notes_on(subject));
        notes.map(|note| if note.text.is_empty() { "Bookmarked" } else { &note.text }).collect::<Vec<_>>().join("\n\n")
    }

    /// Marks something that has notes or a bookmark. The tooltip shows them.
    pub fn note_mark(&self, ui: &mut Ui, link: Link) {
        if let Some(icon) = self.note_icon(link) {
            let mark = ui.label(theme::icon(icon).size(11.0).color(Palette::of(ui).warning));
            mark.on_hover_ui(|ui| _ = ui.label(self.note_text(link)));
        }
    }

    /// The entries of the right-click menu that everything linkable has.
    pub fn link_menu(&mut self, ui: &mut Ui, link: Link) {
        if ui.button("Copy").clicked() {
            ui.ctx().copy_text(link.plain_name(self.journal));
        }
        let Some(subject) = link.subject(self.journal) else { return };
        if ui.button("Bookmark").clicked() {
            self.shared.document.edit(|annotations| annotations.toggle_bookmark(subject));
        }
        if ui.button(if subject.takes_name() { "Add a note or a name…" } else { "Add a note…" }).clicked() {
            self.select(link);
            self.run(Command::AddNote);
        }
        let run_to = match link {
            Link::Program(_) if self.engine.is_some() => Command::RunToProgram,
            Link::Texture(_) => Command::RunToTexture,
            _ => return,
        };
        if ui.button("Run to its next use").clicked() {
            self.select(link);
            self.run(run_to);
        }
    }
}
