//! Events: frames, submissions, marker regions and events as a tree, or the events that match a filter.

mod filter;
mod packets;
mod row;
mod tree;

use egui::{ScrollArea, Ui};

use self::filter::EventFilter;
use self::packets::Packets;
use self::tree::{Tree, TreeRow};
use super::{Panel, PanelId};
use crate::capture::EventId;
use crate::ui::command::Command;
use crate::ui::context::PanelContext;
use crate::ui::digest::{self, FrameTotals};
use crate::ui::format;
use crate::ui::link::Link;
use crate::ui::stepping::StepDirection;
use crate::ui::theme::ROW_HEIGHT;
use crate::ui::widgets::{self, Column, Icon, Table, TableCell, TableContents};

const FILTER_HELP: &str = "Words that must all match: draw, dispatch, refused, drain, upload, build, a packet's name, a \
                           marker, a program, a texture or a target's address. A word that starts with - must not match.";

#[derive(Default)]
pub struct EventsPanel {
    tree: Tree,
    filter: EventFilter,
    packets: Packets,
    frame_totals: FrameTotals,
    shows_packets: bool,
    wants_focus: bool,
    /// The selection that the list last scrolled to, and the list's height then.
    scrolled_to: Option<(EventId, f32)>,
    /// Kept here so that every workspace shows the same rows.
    offset: f32,
}

impl Panel for EventsPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let Some(event) = cx.event() else {
            let hint = "Open a capture with Ctrl+O, or drop one on the window, to list its frames and draws.";
            return widgets::empty(ui, Icon::List, "No events", hint);
        };
        self.toolbar(ui, cx);
        if self.shows_packets {
            let pane = egui::Panel::bottom("packets").resizable(true).default_size(ui.available_height() * 0.5);
            pane.frame(egui::Frame::new()).show(ui, |ui| self.packets.show(ui, cx));
        }
        self.list(ui, cx, event);
    }

    fn command(&mut self, command: Command, cx: &mut PanelContext) {
        match command {
            Command::FilterEvents => self.wants_focus = true,
            Command::NextPacket | Command::PreviousPacket => {
                self.shows_packets = true;
                let is_next = command == Command::NextPacket;
                self.packets.step(if is_next { StepDirection::Forwards } else { StepDirection::Backwards });
            }
            _ => return,
        }
        cx.run(Command::ShowPanel(PanelId::Events));
    }

    fn follow(&mut self, link: Link, _: &mut PanelContext) -> bool {
        self.shows_packets |= matches!(link, Link::Packet(..));
        self.scrolled_to = None;
        matches!(link, Link::Frame(_) | Link::Event(_) | Link::Packet(..))
    }
}

impl EventsPanel {
    fn toolbar(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        ui.horizontal(|ui| {
            ui.spacing_mut().item_spacing.x = 3.0;
            let field = widgets::filter_field(ui, &mut self.filter.text, "Filter events", ui.available_width() - 56.0);
            if std::mem::take(&mut self.wants_focus) {
                field.request_focus();
            }
            if field.on_hover_text(FILTER_HELP).changed() {
                self.scrolled_to = None;
            }
            if widgets::icon_toggle(ui, Icon::Package, "Show the event's packets", self.shows_packets).clicked() {
                self.shows_packets ^= true;
            }
            let more = widgets::icon_button(ui, Icon::Download, "Copy or export events");
            egui::Popup::menu(&more).show(|ui| self.export_menu(ui, cx));
        });
    }

    fn list(&mut self, ui: &mut Ui, cx: &mut PanelContext, event: EventId) {
        let wanted = (event, ui.available_height());
        let moved = self.scrolled_to.replace(wanted) != Some(wanted);
        if moved {
            self.tree.reveal(&cx.journal.outline, event);
        }
        let matches = self.filter.matches(ui, cx);
        if let Some(matches) = matches {
            ui.weak(format!("{} matching", format::counted(matches.len(), "event")));
        }
        let rows = self.tree.rows(&cx.journal.outline);
        let count = matches.map_or(rows.len(), <[_]>::len);

        if moved {
            let position = match matches {
                Some(matches) => Some(matches.partition_point(|&other| other < event)),
                None => rows.iter().position(|&(row, _)| row == TreeRow::Event(event)),
            };
            self.offset = offset_showing(position.unwrap_or(0), self.offset, ui.available_height());
        }
        let area =
            ScrollArea::vertical().auto_shrink(false).min_scrolled_height(0.0).vertical_scroll_offset(self.offset);
        let totals = self.frame_totals.get(cx.journal);
        let mut toggled = None;
        ui.spacing_mut().item_spacing.y = 0.0;
        let shown = area.show_rows(ui, ROW_HEIGHT, count, |ui, range| {
            for index in range {
                let (row, depth) = matches.map_or_else(|| rows[index], |matches| (TreeRow::Event(matches[index]), 0));
                if row::show(ui, cx, row, depth, totals) {
                    toggled = Some(row);
                }
            }
        });
        self.offset = shown.state.clamped_offset().y;
        if let Some(row) = toggled {
            self.tree.toggle(row);
        }
    }

    fn export_menu(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        const COLUMNS: [Column; 8] = [
            Column::new("Event", 0.0),
            Column::new("Frame", 0.0),
            Column::new("Packet", 0.0),
            Column::new("Work", 0.0),
            Column::new("Marker", 0.0),
            Column::new("Programs", 0.0),
            Column::new("Marks", 0.0),
            Column::new("Device time", 0.0),
        ];
        let journal = cx.journal;
        let matches = self.filter.matches(ui, cx);
        let cell = |row: usize, column| {
            let id = matches.map_or(EventId(row as u32), |matches| matches[row]);
            let (Some(event), outcome) = (journal.outline.event(id), journal.outcome(id).unwrap_or_default()) else {
                return TableCell::Empty;
            };
            match column {
                0 => TableCell::Count(id.0.into()),
                1 => TableCell::Count(journal.outline.frame_of(id).0.into()),
                2 => TableCell::text(event.opcode),
                3 => TableCell::text(event.work),
                4 => journal
                    .outline
                    .markers_at(id)
                    .next()
                    .map_or(TableCell::Empty, |marker| TableCell::text(&marker.name)),
                5 => TableCell::Links(outcome.programs.into_iter().flatten().map(Link::Program).collect()),
                6 => TableCell::Text(
                    digest::mark_styles(outcome.marks).map(|style| style.word).collect::<Vec<_>>().join(", "),
                ),
                _ => outcome.device_time.map_or(TableCell::Empty, TableCell::Time),
            }
        };
        let count = matches.map_or(journal.outline.event_count() as usize, <[_]>::len);
        Table::default().menu(ui, cx, &TableContents::new("events", &COLUMNS, count, &cell));
    }
}

/// The scroll offset that has a row in view with a little around it: `offset` if that does, else one that centres it.
fn offset_showing(row: usize, offset: f32, height: f32) -> f32 {
    let top = row as f32 * ROW_HEIGHT;
    let margin = (2.0 * ROW_HEIGHT).min(height / 4.0);
    let nearest = offset.min(top - margin).max(top + ROW_HEIGHT + margin - height);
    (if (nearest - offset).abs() < height / 2.0 { nearest } else { top - height / 2.0 }).max(0.0)
}
