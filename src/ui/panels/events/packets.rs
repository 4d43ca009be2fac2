//! The packets that belong to the selected event, and stepping among them.

use egui::{Button, Label, RichText, ScrollArea, Ui, vec2};

use crate::capture::EventId;
use crate::pm4::{Packet, PacketField};
use crate::replay::query::PacketsQuery;
use crate::ui::answer::Answer;
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::link::Link;
use crate::ui::memo::Memo;
use crate::ui::stepping::{self, StepDirection, StepUnit};
use crate::ui::theme;

const LINE_HEIGHT: f32 = 19.0;

enum PacketLine {
    Packet(usize),
    Field(PacketField),
}

#[derive(Clone, Copy)]
enum Move {
    Step(StepDirection),
    /// A step forwards has left the previous event's last packet.
    ToFirst,
}

#[derive(Default)]
pub struct Packets {
    packets: Answer<(EventId, Vec<Packet>)>,
    lines: Memo<(EventId, usize), Vec<PacketLine>>,
    /// These moves wait until the event's packets have arrived.
    moves: std::collections::VecDeque<Move>,
}

impl Packets {
    pub fn step(&mut self, direction: StepDirection) {
        self.moves.push_back(Move::Step(direction));
    }

    pub fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        ui.take_available_space();
        let reply = self.packets.at_event(cx, PacketsQuery);
        let is_fresh = reply.fresh().is_some();
        let Some((event, packets)) = reply.or_explain(ui) else { return };
        let Some(last) = packets.len().checked_sub(1) else { return };
        let selected = packets.iter().position(|packet| Some(packet.address) == cx.selection.packet).unwrap_or(last);
        if is_fresh && let Some(wanted) = self.moves.pop_front() {
            if let Some(then) = make_move(wanted, selected, packets, cx) {
                self.moves.push_front(then);
            }
            cx.still_waiting();
            ui.ctx().request_repaint();
        }
        ui.add_space(6.0);
        ui.label(theme::bold(format!("{} of event {}", format::counted(packets.len(), "packet"), event.0)));
        let mut area = ScrollArea::vertical().id_salt("packets").auto_shrink(false).min_scrolled_height(0.0);
        let mut moved = false;
        let lines = self.lines.get((*event, selected), || {
            moved = true;
            let fields = packets[selected].fields().into_iter().map(PacketLine::Field);
            (0..=selected)
                .map(PacketLine::Packet)
                .chain(fields)
                .chain((selected + 1..=last).map(PacketLine::Packet))
                .collect()
        });
        if moved {
            area = area.vertical_scroll_offset((selected as f32 * LINE_HEIGHT - ui.available_height() / 3.0).max(0.0));
        }
        ui.spacing_mut().item_spacing.y = 0.0;
        ui.spacing_mut().interact_size.y = LINE_HEIGHT;
        area.show_rows(ui, LINE_HEIGHT, lines.len(), |ui, range| {
            for line in &lines[range] {
                ui.horizontal(|ui| match line {
                    PacketLine::Packet(index) => packet_line(ui, cx, *event, &packets[*index], *index == selected),
                    PacketLine::Field(field) => field_line(ui, cx, field),
                });
            }
        });
    }
}

/// Returns what is left of the move once another event's packets have arrived.
fn make_move(wanted: Move, from: usize, packets: &[Packet], cx: &mut PanelContext) -> Option<Move> {
    let event = cx.selection.event;
    let target = match wanted {
        Move::ToFirst => Some(0),
        Move::Step(StepDirection::Forwards) => Some(from + 1),
        Move::Step(StepDirection::Backwards) => from.checked_sub(1),
    };
    if let Some(packet) = target.and_then(|index| packets.get(index)) {
        cx.select(Link::Packet(event, packet.address));
        return None;
    }
    let Move::Step(direction) = wanted else { return None };
    cx.select(Link::Event(stepping::step(&cx.journal.outline, event, StepUnit::Event, direction)?));
    (direction == StepDirection::Forwards).then_some(Move::ToFirst)
}

fn packet_line(ui: &mut Ui, cx: &mut PanelContext, event: EventId, packet: &Packet, is_selected: bool) {
    ui.add_space(f32::from(packet.depth.min(4)) * 8.0);
    let detail = match (packet.registers().next(), packet.loaded.len()) {
        (Some((first, _)), 0 | 1) => first.to_string(),
        (Some((first, _)), count) => format!("{first} and {} more", count - 1),
        (None, _) => String::new(),
    };
    let name = RichText::new(packet.opcode.to_string()).monospace().size(11.0);
    let detail = egui::AtomExt::atom_shrink(RichText::new(detail).small().weak(), true);
    let row = Button::selectable(is_selected, (name, detail, egui::Atom::grow())).small().truncate();
    let row = ui.add(row.min_size(vec2(ui.available_width(), LINE_HEIGHT)));
    if row.on_hover_text(format!("At {}, {}", packet.address, format::counted(packet.body.len() + 1, "word"))).clicked()
    {
        cx.select(Link::Packet(event, packet.address));
    }
}

fn field_line(ui: &mut Ui, cx: &mut PanelContext, field: &PacketField) {
    ui.add_space(18.0);
    let name = ui.add(Label::new(RichText::new(&field.name).small().weak()).truncate());
    if let Some(verdict) = field.verdict {
        name.on_hover_text(verdict.to_string());
    }
    match field.address {
        Some(address) => cx.link(ui, Link::Address(address)),
        None => ui.add(Label::new(RichText::new(&field.text).monospace().size(11.0)).truncate()),
    };
}
