//! Two strips to scrub: the frames of the capture, and the events of the selected frame.
//!
//! A bar's height is its device time, and its colour is the most severe mark among its events.

use std::ops::Range;

use egui::{Align2, FontId, Mesh, Rect, Response, Role, Sense, Ui, WidgetInfo, pos2, vec2};

use super::uses::ResourceUses;
use crate::capture::{EventId, FrameId};
use crate::replay::query::ResourceUse;
use crate::session::Subject;
use crate::ui::context::PanelContext;
use crate::ui::digest::{self, EventTotals, FrameTotals};
use crate::ui::format;
use crate::ui::link::Link;
use crate::ui::memo::{JournalVersion, Memo};
use crate::ui::theme::{self, Palette, RADIUS};
use crate::ui::widgets::{self, Icon};

const STRIP_HEIGHT: f32 = 24.0;
const CAPTION_WIDTH: f32 = 150.0;
const NARROWEST_BAR: f32 = 3.0;
const WIDEST_BAR: f32 = 64.0;
const MARKER_HEIGHT: f32 = 13.0;

#[derive(Default)]
pub struct Timeline {
    frame_totals: FrameTotals,
    frame_bars: Memo<(JournalVersion, usize), Vec<EventTotals>>,
    event_bars: Memo<(JournalVersion, FrameId, usize), Vec<EventTotals>>,
    uses: ResourceUses,
}

/// Spreads numbered things evenly over a rectangle.
struct Strip {
    rect: Rect,
    items: Range<u32>,
    response: Response,
}

impl Timeline {
    pub fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        ui.spacing_mut().item_spacing.y = 3.0;
        let Some(event) = cx.event() else { return };
        let frame = cx.journal.outline.frame_of(event);
        self.frames(ui, cx, frame);
        self.events(ui, cx, frame, event);
    }

    fn frames(&mut self, ui: &mut Ui, cx: &mut PanelContext, selected: FrameId) {
        let journal = cx.journal;
        let totals = self.frame_totals.get(journal);
        let of_all = format!("of {}", format::count(totals.len() as u64));
        let strip = Strip::new(ui, "Frame", selected.0, &of_all, 0..totals.len() as u32);
        let bars = self.frame_bars.get((JournalVersion::of(journal), strip.bar_count()), || {
            strip.bars(|frames| {
                frames.map(|frame| totals[frame as usize]).fold(EventTotals::default(), EventTotals::and)
            })
        });
        strip.paint(ui, bars, journal.outline.frame_of(EventId(journal.drawn_events())).0, selected.0);
        for note in &cx.shared.document.annotations().notes {
            if let Some(event) = note.on.event().filter(|event| event.0 < journal.outline.event_count()) {
                strip.flag(ui, journal.outline.frame_of(event).0);
            } else if let Subject::Frame(frame) = note.on {
                strip.flag(ui, frame.0);
            }
        }
        strip.differences(ui, cx.shared.comparing.marks().map(|event| journal.outline.frame_of(event).0));
        strip.explain(|frame| {
            let totals = totals[frame as usize];
            summary(format!("Frame {frame}: {}", totals.work()), totals)
        });
        if let Some(frame) = strip.pressed().filter(|&frame| frame != selected.0) {
            cx.select(Link::Frame(FrameId(frame)));
        }
    }

    fn events(&mut self, ui: &mut Ui, cx: &mut PanelContext, frame: FrameId, selected: EventId) {
        let journal = cx.journal;
        let events = journal.outline.frames()[frame.0 as usize].events.clone();
        let strip = Strip::new(ui, "Event", selected.0, "", events.start.0..events.end.0);
        let totals = |events: Range<u32>| EventTotals::of(journal, EventId(events.start)..EventId(events.end));
        let bars = self.event_bars.get((JournalVersion::of(journal), frame, strip.bar_count()), || strip.bars(totals));
        strip.paint(ui, bars, journal.drawn_events(), selected.0);
        let markers = journal.outline.markers();
        let begun_here = &markers[markers.partition_point(|marker| marker.events.start < events.start)
            ..markers.partition_point(|marker| marker.events.start < events.end)];
        // A region around the whole frame says nothing about where in the frame one is.
        let is_part = |span: &Range<EventId>| span.start > events.start || span.end < events.end;
        for marker in begun_here.iter().filter(|marker| is_part(&marker.events)) {
            if marker.parent.is_none_or(|parent| !is_part(&markers[parent].events)) {
                strip.region(ui, marker.events.start.0..marker.events.end.0.min(events.end.0), &marker.name);
            }
        }
        for event in cx.shared.document.annotations().notes.iter().filter_map(|note| note.on.event()) {
            strip.flag(ui, event.0);
        }
        strip.differences(ui, cx.shared.comparing.marks().map(|event| event.0));
        let uses = self.uses.in_events(cx, events.clone());
        for &(event, used) in uses.iter().flat_map(|(_, uses)| *uses) {
            strip.tick(ui, event.0, used);
        }
        if let Some((name, uses)) = &uses {
            strip.caption_uses(ui, name, uses.len());
        }
        strip.explain(|event| {
            let used = uses.as_ref().and_then(|(name, uses)| {
                let (_, used) = uses.iter().find(|(other, _)| other.0 == event)?;
                Some(format!("\n{} {name}", if *used == ResourceUse::Written { "writes" } else { "uses" }))
            });
            let title = journal.outline.event(EventId(event)).map(digest::title).unwrap_or_default();
            let regions: String =
                journal.outline.markers_at(EventId(event)).map(|it| format!("\nin {}", it.name)).collect();
            summary(format!("Event {event}: {title}{regions}{}", used.unwrap_or_default()), totals(event..event + 1))
        });
        if let Some(event) = strip.pressed().filter(|&event| event != selected.0) {
            cx.select(Link::Event(EventId(event)));
        }
    }
}

fn summary(mut text: String, totals: EventTotals) -> String {
    if !totals.device_time.is_zero() {
        text += &format!("\n{} on the device", format::duration(totals.device_time));
    }
    digest::mark_styles(totals.marks).fold(text, |text, style| text + "\n" + style.word)
}

impl Strip {
    fn new(ui: &mut Ui, noun: &str, selected: u32, suffix: &str, items: Range<u32>) -> Self {
        let palette = Palette::of(ui);
        let (_, row) = ui.allocate_space(vec2(ui.available_width(), STRIP_HEIGHT));
        let (caption, rect) = row.split_left_right_at_x(row.left() + CAPTION_WIDTH);
        let painter = ui.painter_at(caption);
        let font = FontId::proportional(12.5);
        painter.text(caption.left_center() + vec2(7.0, 0.0), Align2::LEFT_CENTER, noun, font.clone(), palette.weak);
        let at = caption.left_center() + vec2(50.0, 0.0);
        let number = painter.text(at, Align2::LEFT_CENTER, selected, theme::bold_font(12.5), palette.strong);
        painter.text(number.right_center() + vec2(4.0, 0.0), Align2::LEFT_CENTER, suffix, font, palette.weak);
        let response = ui.interact(rect, ui.make_persistent_id(noun), Sense::CLICK | Sense::DRAG);
        response.widget_info(|| WidgetInfo::labeled(Role::Slider, true, format!("{noun} timeline")));
        ui.painter().rect_filled(rect, RADIUS, palette.panel);
        let rect = rect.shrink2(vec2(3.0, 0.0));
        Self { rect: rect.with_max_x(rect.right().min(rect.left() + WIDEST_BAR * items.len() as f32)), items, response }
    }

    fn bar_count(&self) -> usize {
        self.items.len().min((self.rect.width() / NARROWEST_BAR) as usize)
    }

    fn items_of_bar(&self, bar: usize) -> Range<u32> {
        let edge =
            |bar: usize| self.items.start + (bar as u64 * self.items.len() as u64 / self.bar_count() as u64) as u32;
        edge(bar)..edge(bar + 1)
    }

    fn bars(&self, totals: impl Fn(Range<u32>) -> EventTotals) -> Vec<EventTotals> {
        (0..self.bar_count()).map(|bar| totals(self.items_of_bar(bar))).collect()
    }

    fn span(&self, items: Range<u32>) -> Rect {
        let x = |item: u32| {
            self.rect.left() + self.rect.width() * (item - self.items.start) as f32 / self.items.len() as f32
        };
        Rect::from_x_y_ranges(x(items.start)..=x(items.end), self.rect.y_range())
    }

    /// Items from `first_undrawn` on are dimmed.
    fn paint(&self, ui: &Ui, bars: &[EventTotals], first_undrawn: u32, selected: u32) {
        let palette = Palette::of(ui);
        let is_timed = bars.iter().any(|bar| !bar.device_time.is_zero());
        let size = |bar: usize| {
            let total = if is_timed {
                bars[bar].device_time.as_secs_f32()
            } else {
                (bars[bar].draws + bars[bar].dispatches) as f32
            };
            // The square root keeps one slow bar from flattening the rest.
            (total / self.items_of_bar(bar).len() as f32).sqrt()
        };
        let largest = (0..bars.len()).map(size).fold(f32::MIN_POSITIVE, f32::max);
        let cursor = self.span(selected..selected + 1);
        let cursor = Rect::from_center_size(cursor.center(), cursor.size().max(vec2(NARROWEST_BAR, 0.0)));
        ui.painter().rect_filled(cursor, 2, palette.selected);
        let mut mesh = Mesh::default();
        for (bar, totals) in bars.iter().enumerate() {
            let items = self.items_of_bar(bar);
            let tone = digest::mark_styles(totals.marks).next().map(|style| palette.tone(style.tone));
            let colour = match tone {
                _ if items.start >= first_undrawn => palette.raised,
                Some(colour) => palette.panel.lerp_to_gamma(colour, 0.75),
                None => palette.border.lerp_to_gamma(palette.weak, 0.3),
            };
            let mut rect = self.span(items).shrink2(vec2(0.5, 2.0));
            let least = if tone.is_some() { 5.0 } else { 2.0 };
            rect.min.y = rect.max.y - (rect.height() * size(bar) / largest).max(least);
            mesh.add_colored_rect(egui::emath::GuiRounding::round_to_pixels(rect, ui.pixels_per_point()), colour);
        }
        ui.painter().add(mesh);
        ui.painter().rect_stroke(cursor, 2, (1.5, palette.accent), egui::StrokeKind::Middle);
    }

    fn region(&self, ui: &Ui, items: Range<u32>, name: &str) {
        let palette = Palette::of(ui);
        let rect = self.span(items).shrink2(vec2(1.0, 0.0));
        if rect.width() < 24.0 {
            return;
        }
        let painter = ui.painter_at(rect);
        let text = painter.layout_no_wrap(name.to_owned(), FontId::proportional(10.0), palette.text);
        let plate = Rect::from_min_size(rect.min, vec2(text.size().x + 8.0, MARKER_HEIGHT));
        painter.rect_filled(plate, 2, palette.raised.gamma_multiply(0.9));
        painter.hline(rect.x_range(), rect.top() + 0.5, (1.0, palette.weak));
        painter.galley(plate.min + vec2(4.0, 1.0), text, palette.text);
    }

    /// Marks an item that has a note.
    fn flag(&self, ui: &Ui, item: u32) {
        if self.items.contains(&item) {
            let at = pos2(self.span(item..item + 1).center().x, self.rect.top() + 5.0);
            widgets::paint_icon(ui, at, Icon::Bookmark, 10.0, Palette::of(ui).warning);
        }
    }

    /// Marks the items at which an emulator and the replay differ.
    fn differences(&self, ui: &Ui, items: impl Iterator<Item = u32>) {
        let (palette, shown) = (Palette::of(ui), items.filter(|item| self.items.contains(item)));
        for x in std::collections::BTreeSet::from_iter(shown.map(|item| self.span(item..item + 1).center().x as i32)) {
            let centre = pos2(x as f32, self.rect.center().y);
            ui.painter().circle_filled(centre, 7.0, palette.error);
            widgets::paint_icon(ui, centre, Icon::EqualNot, 10.0, palette.panel);
        }
    }

    /// Marks an event that uses the selected resource.
    fn tick(&self, ui: &Ui, item: u32, used: ResourceUse) {
        if self.items.contains(&item) {
            let palette = Palette::of(ui);
            let tip = pos2(self.span(item..item + 1).center().x, self.rect.bottom() - 7.0);
            let corners = vec![tip, tip + vec2(4.0, 7.0), tip + vec2(-4.0, 7.0)];
            let colour = if used == ResourceUse::Written { palette.warning } else { palette.strong };
            ui.painter().add(egui::Shape::convex_polygon(corners, colour, (1.0, palette.panel)));
        }
    }

    /// Says beside the strip what its ticks stand for.
    fn caption_uses(&self, ui: &Ui, name: &str, count: usize) {
        let right = self.response.rect.left() - 6.0;
        let rect = Rect::from_x_y_ranges(right - 44.0..=right, self.rect.y_range());
        let text = format!("▲ {}", format::count(count as u64));
        ui.painter().text(
            rect.right_center(),
            Align2::RIGHT_CENTER,
            text,
            FontId::proportional(10.0),
            Palette::of(ui).weak,
        );
        let meaning = format!("{name} is used by {} of this frame", format::counted(count, "event"));
        let response = ui.interact(rect, ui.make_persistent_id("uses"), Sense::hover());
        response.widget_info(|| WidgetInfo::labeled(Role::Label, true, &meaning));
        response.on_hover_text(format!("{meaning}. An amber mark is a write."));
    }

    fn item_at(&self, x: f32) -> u32 {
        let passed = f64::from((x - self.rect.left()) / self.rect.width()) * self.items.len() as f64;
        self.items.start + (passed as u32).min(self.items.len() as u32 - 1)
    }

    fn pressed(&self) -> Option<u32> {
        self.response.interact_pointer_pos().map(|pointer| self.item_at(pointer.x))
    }

    fn explain(&self, describe: impl FnOnce(u32) -> String) {
        if let Some(pointer) = self.response.hover_pos() {
            self.response.clone().on_hover_ui_at_pointer(|ui| _ = ui.label(describe(self.item_at(pointer.x))));
        }
    }
}
