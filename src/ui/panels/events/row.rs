//! Paints one row of the event list.

use egui::text::{LayoutJob, TextFormat, TextWrapping};
use egui::{Align2, Color32, FontId, Rect, Response, Role, Sense, Ui, WidgetInfo, pos2, vec2};

use super::tree::TreeRow;
use crate::capture::{EventId, FrameId, Queue};
use crate::replay::journal::{EventFlags, EventKind};
use crate::ui::command::Command;
use crate::ui::context::PanelContext;
use crate::ui::digest::{self, EventTotals};
use crate::ui::format;
use crate::ui::glossary::Term;
use crate::ui::link::Link;
use crate::ui::stepping;
use crate::ui::theme::{self, Palette, RADIUS, ROW_HEIGHT};
use crate::ui::widgets::{self, Explained, Icon};

const INDENT: f32 = 10.0;
const TIME_WIDTH: f32 = 48.0;
/// A narrower list leaves the times to the tooltips.
const WIDTH_FOR_TIMES: f32 = 270.0;

/// Returns whether the user asked to open or close the row.
pub fn show(ui: &mut Ui, cx: &mut PanelContext, row: TreeRow, depth: u8, frame_totals: &[EventTotals]) -> bool {
    let (_, rect) = ui.allocate_space(vec2(ui.available_width(), ROW_HEIGHT));
    let response = ui.interact(rect, ui.make_persistent_id(format!("{row:?}")), Sense::CLICK);
    let palette = Palette::of(ui);
    if row == TreeRow::Event(cx.selection.event) {
        ui.painter().rect_filled(rect, RADIUS, palette.selected);
    } else if response.hovered() {
        ui.painter().rect_filled(rect, RADIUS, palette.raised);
    }
    let mut line = RowPainter { ui, palette, free: rect.shrink2(vec2(4.0, 0.0)), response, depth };
    match row {
        TreeRow::Frame { frame, is_open } => return line.frame(cx, frame, is_open, frame_totals[frame.0 as usize]),
        TreeRow::Marker { index, is_open } => return line.marker(cx, index, is_open),
        TreeRow::Submission(index) => line.submission(cx, index),
        TreeRow::Event(event) => line.event(cx, event),
    }
    false
}

/// A row being filled in from both ends.
struct RowPainter<'a> {
    ui: &'a Ui,
    palette: &'static Palette,
    free: Rect,
    response: Response,
    depth: u8,
}

impl RowPainter<'_> {
    fn frame(&mut self, cx: &mut PanelContext, frame: FrameId, is_open: bool, totals: EventTotals) -> bool {
        let link = Link::Frame(frame);
        self.icon(if is_open { Icon::ChevronDown } else { Icon::ChevronRight }, self.palette.weak);
        let on_chevron = self.response.interact_pointer_pos().is_some_and(|pointer| pointer.x < self.free.left());
        self.totals(cx, Some(link), totals);
        let is_current = cx.journal.outline.frame_of(cx.selection.event) == frame;
        let colour = if is_current { self.palette.strong } else { self.palette.text };
        let font = if is_current { theme::bold_font(12.5) } else { FontId::proportional(12.5) };
        self.text(&cx.name(&link), font, colour, &totals.work());
        self.response.context_menu(|ui| cx.link_menu(ui, link));
        let toggles = on_chevron || is_current || is_open;
        if self.response.clicked() && !toggles {
            cx.select(link);
        }
        self.response.clicked() && toggles
    }

    fn marker(&mut self, cx: &PanelContext, index: usize, is_open: bool) -> bool {
        const MAX_EVENTS_SUMMED: u32 = 20_000;
        let marker = &cx.journal.outline.markers()[index];
        self.indent(cx);
        self.icon(if is_open { Icon::ChevronDown } else { Icon::ChevronRight }, self.palette.weak);
        if marker.events.end.0 - marker.events.start.0 <= MAX_EVENTS_SUMMED {
            let totals = EventTotals::of(cx.journal, marker.events.clone());
            let marks = if is_open { EventFlags::default() } else { totals.marks };
            self.totals(cx, None, EventTotals { marks, ..totals });
        }
        self.text(&marker.name, theme::bold_font(12.0), self.palette.text, "");
        self.response.clicked()
    }

    fn submission(&mut self, cx: &mut PanelContext, index: usize) {
        let submission = &cx.journal.outline.submissions()[index];
        let queue = if submission.queue == Queue::Compute { "Compute" } else { "Graphics" };
        self.indent(cx);
        self.icon(Icon::Send, self.palette.weak);
        let size = format::bytes(submission.commands.bytes);
        self.text(&format!("{queue} submission"), FontId::proportional(11.5), self.palette.weak, &size);
        if self.response.clone().explained(Term::Submission).clicked() && !submission.events.is_empty() {
            cx.select(Link::Event(submission.events.start));
        }
    }

    fn event(&mut self, cx: &mut PanelContext, id: EventId) {
        let Some(event) = cx.journal.outline.event(id) else { return };
        let outcome = cx.journal.outcome(id).unwrap_or_default();
        let number = pos2(self.free.left() + gutter(cx) - 6.0, self.free.center().y);
        self.ui.painter().text(number, Align2::RIGHT_CENTER, id.0, FontId::monospace(11.0), self.palette.weak);
        self.indent(cx);
        let is_skipped = outcome.marks.has(EventFlags::SKIPPED);
        let colour = match event.kind {
            _ if outcome.marks.has(EventFlags::REFUSED) => self.palette.error,
            _ if id == cx.selection.event => self.palette.strong,
            EventKind::Draw | EventKind::Dispatch if !is_skipped => self.palette.text,
            _ => self.palette.weak,
        };
        self.icon(if is_skipped { Icon::EyeOff } else { digest::icon(event.kind) }, colour.gamma_multiply(0.8));
        self.totals(cx, Some(Link::Event(id)), EventTotals::of(cx.journal, id..id.next()));
        let texture = outcome.pipeline.and_then(|pipeline| cx.journal.residency.catalog()[pipeline].textures.first());
        let mut links = texture
            .copied()
            .map(Link::Texture)
            .into_iter()
            .chain(outcome.programs.into_iter().flatten().rev().map(Link::Program));
        let given_name = |link: Link| Some(cx.name(&link)).filter(|name| *name != link.plain_name(cx.journal));
        let title = digest::title(event);
        let detail = links.clone().find_map(given_name).or_else(|| links.next().map(|link| cx.name(&link)));
        self.text(&title, FontId::proportional(12.5), colour, &detail.unwrap_or_default());
        self.response.widget_info(|| {
            WidgetInfo::selected(Role::Button, true, id == cx.selection.event, format!("Event {}: {title}", id.0))
        });
        self.response.clone().on_hover_ui(|ui| event_tooltip(ui, cx, id));
        self.response.context_menu(|ui| event_menu(ui, cx, id));
        if self.response.double_clicked() && outcome.marks.has(EventFlags::REFUSED) {
            cx.go(Link::Refusal(id));
        } else if self.response.clicked() || self.response.secondary_clicked() {
            cx.select(Link::Event(id));
        }
    }

    fn indent(&mut self, cx: &PanelContext) {
        self.free.min.x += gutter(cx) + INDENT * f32::from(self.depth);
    }

    fn icon(&mut self, icon: Icon, colour: Color32) {
        widgets::paint_icon(self.ui, self.free.left_center() + vec2(7.0, 0.0), icon, 12.0, colour);
        self.free.min.x += 19.0;
    }

    /// The device time, the marks and any note, from the right.
    fn totals(&mut self, cx: &PanelContext, link: Option<Link>, totals: EventTotals) {
        if self.response.rect.width() >= WIDTH_FOR_TIMES {
            if !totals.device_time.is_zero() {
                let (text, font) = (format::duration(totals.device_time), FontId::proportional(11.0));
                self.ui.painter().text(self.free.right_center(), Align2::RIGHT_CENTER, text, font, self.palette.weak);
            }
            self.free.max.x -= TIME_WIDTH;
        }
        let marks = digest::mark_styles(totals.marks).rev().map(|style| (style.icon, self.palette.tone(style.tone)));
        for (icon, colour) in
            marks.chain(link.and_then(|link| cx.note_icon(link)).map(|icon| (icon, self.palette.warning)))
        {
            widgets::paint_icon(self.ui, self.free.right_center() - vec2(7.0, 0.0), icon, 12.0, colour);
            self.free.max.x -= 15.0;
        }
    }

    fn text(&self, title: &str, font: FontId, colour: Color32, detail: &str) {
        let mut job = LayoutJob::default();
        job.append(title, 0.0, TextFormat { valign: egui::Align::Center, ..TextFormat::simple(font, colour) });
        let weak = TextFormat::simple(FontId::proportional(11.5), self.palette.weak);
        job.append(detail, 7.0, TextFormat { valign: egui::Align::Center, ..weak });
        job.wrap = TextWrapping::truncate_at_width(self.free.width().max(0.0));
        let galley = self.ui.painter().layout_job(job);
        self.ui.painter().galley(self.free.left_center() - vec2(0.0, galley.size().y / 2.0), galley, colour);
        self.response.widget_info(|| WidgetInfo::labeled(Role::Button, true, title));
    }
}

/// The width of the column of event numbers.
fn gutter(cx: &PanelContext) -> f32 {
    (cx.journal.outline.event_count().max(10).ilog10() + 1) as f32 * 6.7 + 6.0
}

fn event_tooltip(ui: &mut Ui, cx: &PanelContext, id: EventId) {
    let Some(event) = cx.journal.outline.event(id) else { return };
    let outcome = cx.journal.outcome(id).unwrap_or_default();
    let palette = Palette::of(ui);
    ui.label(theme::bold(format!("Event {}: {} {}", id.0, event.opcode, event.work)));
    if let Some(time) = outcome.device_time {
        ui.label(format!("{} on the device", format::duration(time)));
    }
    if let Some(time) = cx.journal.pass_time(id) {
        ui.weak(format!("{} for its whole pass", format::duration(time)));
    }
    for style in digest::mark_styles(outcome.marks) {
        ui.colored_label(palette.tone(style.tone), style.term.name());
        match style.marks {
            EventFlags::REFUSED => {
                cx.journal.refusals.at(id).take(3).for_each(|it| _ = ui.label(it.refusal.to_string()))
            }
            EventFlags::NOTED => cx.journal.notes.at(id).for_each(|note| _ = ui.label(note)),
            _ => _ = ui.weak(style.term.meaning()),
        }
    }
    if cx.note_icon(Link::Event(id)).is_some() {
        ui.colored_label(palette.warning, cx.note_text(Link::Event(id)));
    }
}

fn event_menu(ui: &mut Ui, cx: &mut PanelContext, id: EventId) {
    let marks = cx.journal.outcome(id).unwrap_or_default().marks;
    for (mark, title, link) in [
        (EventFlags::REFUSED, "Why was it refused?", Link::Refusal(id)),
        (EventFlags::DRAINED, "Show the drain", Link::Drain(id)),
    ] {
        if marks.has(mark) && ui.button(title).clicked() {
            cx.go(link);
        }
    }
    let is_draw = stepping::draw(&cx.journal.outline, id.0).is_some();
    for command in [Command::HideDraw, Command::IsolateDraw, Command::CompareState, Command::ExportEvent] {
        if (is_draw || command == Command::CompareState) && ui.button(command.hint(ui.ctx())).clicked() {
            cx.run(command);
        }
    }
    ui.separator();
    cx.link_menu(ui, Link::Event(id));
}
