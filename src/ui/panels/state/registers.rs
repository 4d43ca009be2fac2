//! Registers by name, with their fields, what changed, and the packet that set each.

use std::collections::BTreeSet;

use egui::{Label, RichText, ScrollArea, Sense, Ui, vec2};

use crate::capture::EventId;
use crate::pm4::{FieldInfo, FieldVerdict, NotReplayed, QueueState, Register};
use crate::replay::query::{Condition, RegistersQuery};
use crate::ui::answer::Answer;
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::link::Link;
use crate::ui::theme::{Palette, RADIUS, Tone};
use crate::ui::widgets::{self, Column, Icon, Table, TableCell, TableContents};

const LINE_HEIGHT: f32 = 19.0;
const TEXT_SIZE: f32 = 11.0;

#[derive(Clone, Copy)]
struct RegisterRow {
    register: Register,
    value: u32,
    /// What it was at the previous draw, or at the event compared with, if that differs.
    other: Option<u32>,
    packet: Option<Link>,
    /// The bits that gave the event a note or a refusal.
    not_replayed: u32,
}

enum RegisterLine {
    Register(RegisterRow),
    Field(RegisterRow, &'static FieldInfo),
}

#[derive(Default)]
pub struct RegisterList {
    pub compared_with: Option<EventId>,
    filter: String,
    only_changed: bool,
    /// Registers whose fields are shown, or hidden if they would be shown anyway.
    toggled: BTreeSet<Register>,
    /// It is listed even if nothing has set it, since that may be what is wrong.
    singled_out: Option<Register>,
    state: Answer<(QueueState, Vec<NotReplayed>)>,
    other_state: Answer<(QueueState, Vec<NotReplayed>)>,
}

impl RegisterList {
    /// Narrows the list to one register, with its fields open.
    pub fn single_out(&mut self, register: Register) {
        (self.filter, self.singled_out) = (register.to_string(), Some(register));
        (self.only_changed, self.compared_with) = (false, None);
        self.toggled.remove(&register);
    }

    pub fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let Some(entries) = self.entries(ui, cx) else { return };
        let changed = entries.iter().filter(|entry| entry.other.is_some()).count();
        ui.horizontal(|ui| {
            widgets::filter_field(ui, &mut self.filter, "Filter registers", (ui.available_width() - 128.0).max(60.0));
            let toggle =
                egui::Button::selectable(self.only_changed, format!("{changed} changed")).frame_when_inactive(true);
            let toggle = ui.add_enabled(self.compared_with.is_none(), toggle);
            self.only_changed ^=
                toggle.on_hover_text("Show only what changed since the previous draw or dispatch").clicked();
            let more = widgets::icon_button(ui, Icon::Download, "Copy or export registers");
            egui::Popup::menu(&more).show(|ui| export_menu(ui, cx, &entries));
        });
        if let Some(other) = self.compared_with {
            widgets::notice(ui, Tone::Accent, |ui| {
                match other == cx.selection.event {
                    true => ui.label("Now select another event to compare with"),
                    false => ui.label(format!("{} changed since", format::counted(changed, "register"))),
                };
                cx.link(ui, Link::Event(other));
                if ui.small_button("Stop").clicked() {
                    self.compared_with = None;
                }
            });
        }
        let lines = self.lines(&entries);
        ui.spacing_mut().item_spacing = vec2(4.0, 0.0);
        ui.spacing_mut().interact_size.y = LINE_HEIGHT;
        let area = ScrollArea::vertical().id_salt("registers").auto_shrink(false);
        area.show_rows(ui, LINE_HEIGHT, lines.len(), |ui, range| {
            for line in &lines[range] {
                ui.horizontal(|ui| match *line {
                    RegisterLine::Register(entry) => self.register_line(ui, cx, entry),
                    RegisterLine::Field(entry, field) => field_line(ui, entry, field),
                });
            }
        });
    }

    fn entries(&mut self, ui: &mut Ui, cx: &mut PanelContext) -> Option<Vec<RegisterRow>> {
        let other = match self.compared_with {
            Some(event) => Some(&self.other_state.get(cx, RegistersQuery(event)).or_explain(ui)?.0),
            None => None,
        };
        let (state, ignored) = self.state.at_event(cx, RegistersQuery).or_explain(ui)?;
        let written = [Some(state), other].into_iter().flatten().flat_map(QueueState::written);
        let entry = |register| {
            let (value, origin) = (state.registers.get(register), state.origin(register));
            let other = match other {
                Some(other) => Some(other.registers.get(register)).filter(|&other| other != value),
                None => origin.and_then(|origin| origin.changed_from),
            };
            let not_replayed = ignored.iter().fold(0, |bits, field| bits | field.bits_of(register));
            let packet = origin.map(|it| Link::Packet(it.packet.event, it.packet.address));
            RegisterRow { register, value, other, not_replayed, packet }
        };
        Some(
            written
                .map(|(register, _)| register)
                .chain(self.singled_out)
                .collect::<BTreeSet<_>>()
                .into_iter()
                .map(entry)
                .collect(),
        )
    }

    /// A filter also finds fields. The fields of a match, and those that differ in a comparison, start open. So do
    /// those that gave the event a note or a refusal, whose registers come first.
    fn lines(&self, entries: &[RegisterRow]) -> Vec<RegisterLine> {
        let wanted = self.filter.trim().to_uppercase().replace(' ', "_");
        let only_changed = self.only_changed || self.compared_with.is_some();
        let mut lines = Vec::new();
        let (flagged, rest): (Vec<&RegisterRow>, Vec<_>) = entries.iter().partition(|entry| entry.not_replayed != 0);
        for &entry in flagged.into_iter().chain(rest).filter(|entry| !only_changed || entry.other.is_some()) {
            let fields = entry.register.info().map(|info| info.named_fields()).unwrap_or_default();
            let is_named = wanted.is_empty() || entry.register.to_string().to_uppercase().contains(&wanted);
            if !is_named && !fields.iter().any(|field| field.name.contains(&wanted)) {
                continue;
            }
            let is_toggled = self.toggled.contains(&entry.register);
            let is_shown = |field: &&FieldInfo| match entry.other {
                _ if is_toggled => wanted.is_empty(),
                _ if field.value(entry.not_replayed) != 0 => true,
                Some(other) if only_changed && wanted.is_empty() => field.value(other) != field.value(entry.value),
                _ => !wanted.is_empty() && (is_named || field.name.contains(&wanted)),
            };
            lines.push(RegisterLine::Register(entry));
            lines.extend(fields.into_iter().filter(is_shown).map(|field| RegisterLine::Field(entry, field)));
        }
        lines
    }

    fn register_line(&mut self, ui: &mut Ui, cx: &mut PanelContext, entry: RegisterRow) {
        let palette = Palette::of(ui);
        if entry.other.is_some() {
            let rect = egui::Rect::from_min_size(ui.cursor().min, vec2(ui.available_width(), LINE_HEIGHT));
            ui.painter().rect_filled(rect.shrink2(vec2(0.0, 0.5)), RADIUS, palette.tint(Tone::Warning));
        }
        widgets::right_aligned(ui, |ui| {
            ui.add_space(4.0);
            let value = small(value_text(entry.register, entry.value));
            let value = match entry.packet {
                Some(packet) => cx.link_as(ui, packet, value),
                None => ui.label(value),
            };
            value.on_hover_ui(|ui| origin_tooltip(ui, entry));
            if entry.not_replayed != 0 {
                let hint = format!("The bits {:#x} ask for something that is not replayed", entry.not_replayed);
                ui.label(small("not replayed".into()).color(palette.warning)).on_hover_text(hint);
            }
            if let Some(other) = entry.other.filter(|_| self.compared_with.is_some() && ui.available_width() > 250.0) {
                ui.label(small(format!("{} →", value_text(entry.register, other))).weak());
            }
            ui.with_layout(egui::Layout::left_to_right(egui::Align::Center), |ui| {
                ui.add_space(4.0);
                let colour = if entry.other.is_some() { palette.warning } else { palette.text };
                let name =
                    ui.add(Label::new(small(entry.register.to_string()).color(colour)).truncate().sense(Sense::CLICK));
                if name.clicked() && !self.toggled.remove(&entry.register) {
                    self.toggled.insert(entry.register);
                }
                name.on_hover_cursor(egui::CursorIcon::PointingHand).context_menu(|ui| {
                    if ui.button("Run to the next write").clicked() {
                        cx.run_until(Condition::RegisterWrite(entry.register));
                    }
                    if ui.button("Copy").clicked() {
                        ui.ctx().copy_text(format!("{} = {:#010x}", entry.register, entry.value));
                    }
                });
            });
        });
    }
}

fn small(text: String) -> RichText {
    RichText::new(text).monospace().size(TEXT_SIZE)
}

fn value_text(register: Register, value: u32) -> String {
    match register.info() {
        Some(info) if info.is_float => format!("{:?}", f32::from_bits(value)),
        _ => format!("{value:#010x}"),
    }
}

fn origin_tooltip(ui: &mut Ui, entry: RegisterRow) {
    ui.monospace(format!("{:#x} = {:#010x}", entry.register.0, entry.value));
    if let Some(other) = entry.other {
        ui.label(format!("Changed from {}", value_text(entry.register, other)));
    }
    ui.weak(match entry.packet {
        Some(Link::Packet(event, _)) => format!("Click for the packet that set it, in event {}", event.0),
        _ => "No packet of the capture has set it".to_owned(),
    });
}

fn field_line(ui: &mut Ui, entry: RegisterRow, field: &FieldInfo) {
    let palette = Palette::of(ui);
    let was = entry.other.filter(|&other| field.value(other) != field.value(entry.value));
    let text = was.map(|was| format!("{} → ", field.text(was))).unwrap_or_default() + &field.text(entry.value);
    ui.add_space(18.0);
    let name = match field.verdict {
        FieldVerdict::NotReplayed(_) if field.value(entry.not_replayed) != 0 => {
            small(field.name.clone()).color(palette.warning)
        }
        FieldVerdict::Inert(_) => small(field.name.clone()).weak().italics(),
        _ => small(field.name.clone()).weak(),
    };
    let name = ui.add(Label::new(name).truncate());
    name.on_hover_text(format!("Bits {} to {}. {}", field.bits.low, field.bits.high, field.verdict));
    widgets::right_aligned(ui, |ui| {
        ui.add_space(4.0);
        ui.add(Label::new(small(text).color(if was.is_some() { palette.warning } else { palette.text })).truncate());
    });
}

fn export_menu(ui: &mut Ui, cx: &mut PanelContext, entries: &[RegisterRow]) {
    let columns = ["Register", "Value", "Changed from", "Fields", "Packet"].map(|title| Column::new(title, 0.0));
    let cell = |row: usize, column| {
        let RegisterRow { register, value, other, packet, .. } = entries[row];
        let fields = register.info().into_iter().flat_map(|info| info.named_fields());
        match column {
            0 => TableCell::text(register),
            1 => TableCell::Text(value_text(register, value)),
            2 => other.map_or(TableCell::Empty, |other| TableCell::Text(value_text(register, other))),
            3 => TableCell::Text(
                fields.map(|field| format!("{}={}", field.name, field.text(value))).collect::<Vec<_>>().join(" "),
            ),
            _ => packet.map_or(TableCell::Empty, TableCell::Link),
        }
    };
    Table::default().menu(ui, cx, &TableContents::new("registers", &columns, entries.len(), &cell));
}
