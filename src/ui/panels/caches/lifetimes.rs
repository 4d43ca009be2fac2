//! A row for each texture across the capture's frames: uploaded, bound, idle, drained, uploaded again.

use std::cmp::Reverse;

use egui::{Align2, Color32, ComboBox, FontId, Mesh, Rect, Role, ScrollArea, Sense, Ui, WidgetInfo, pos2, vec2};

use crate::capture::{EventId, FrameId};
use crate::gpu::policy::{TextureContent, TextureId, TextureKey};
use crate::replay::journal::{Outline, TextureHistory};
use crate::ui::context::PanelContext;
use crate::ui::link::Link;
use crate::ui::memo::{JournalVersion, Memo};
use crate::ui::theme::{Palette, RADIUS};
use crate::ui::{describe, format, widgets};

const ROW_HEIGHT: f32 = 17.0;
/// The name, the size, and the bytes uploaded again.
const CAPTION_WIDTHS: [f32; 3] = [150.0, 60.0, 76.0];

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum RowOrder {
    #[default]
    UploadedAgain,
    Size,
    Binds,
    FirstBind,
}

const ORDERS: [(RowOrder, &str); 4] = [
    (RowOrder::UploadedAgain, "Bytes uploaded again"),
    (RowOrder::Size, "Size"),
    (RowOrder::Binds, "Binds"),
    (RowOrder::FirstBind, "First bind"),
];

#[derive(Default)]
pub struct Lifetimes {
    order: RowOrder,
    filter: String,
    rows: Memo<(JournalVersion, RowOrder, String), Vec<TextureId>>,
}

struct LifetimeColours {
    bound: Color32,
    idle: Color32,
    unkept: Color32,
    uploaded: Color32,
    again: Color32,
    drained: Color32,
}

impl LifetimeColours {
    fn of(ui: &Ui) -> Self {
        let palette = Palette::of(ui);
        let faded = |colour, strength| palette.panel.lerp_to_gamma(colour, strength);
        Self {
            bound: faded(palette.texture, 0.72),
            idle: faded(palette.texture, 0.2),
            unkept: faded(palette.pipeline, 0.6),
            uploaded: palette.strong,
            again: palette.error,
            drained: palette.warning,
        }
    }
}

/// Places events on a track on which every frame has the same width.
struct Track<'a> {
    outline: &'a Outline,
    rect: Rect,
}

impl Track<'_> {
    fn frame_x(&self, frame: f32) -> f32 {
        self.rect.left() + self.rect.width() * frame / self.outline.frames().len() as f32
    }

    fn event_x(&self, event: EventId) -> f32 {
        let frame = self.outline.frame_of(event);
        let events = self.outline.frames().get(frame.0 as usize).map(|frame| &frame.events);
        let passed =
            events.map_or(0.0, |events| (event.0 - events.start.0) as f32 / (events.end.0 - events.start.0) as f32);
        self.frame_x(frame.0 as f32 + passed)
    }

    fn frame_at(&self, x: f32) -> FrameId {
        let frames = self.outline.frames().len() as u32;
        FrameId((((x - self.rect.left()) / self.rect.width() * frames as f32) as u32).min(frames - 1))
    }
}

fn legend(ui: &mut Ui) {
    let colours = LifetimeColours::of(ui);
    for (colour, name) in [
        (colours.uploaded, "uploaded"),
        (colours.bound, "bound"),
        (colours.idle, "idle"),
        (colours.drained, "drained"),
        (colours.again, "uploaded again"),
        (colours.unkept, "bound, outside the budget"),
    ] {
        widgets::legend_entry(ui, colour, name);
    }
}

impl Lifetimes {
    pub fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        widgets::toolbar(ui, |ui| {
            widgets::filter_field(ui, &mut self.filter, "Filter lifetimes", 120.0);
            let name = ORDERS.iter().find(|(order, _)| *order == self.order).map_or("", |(_, name)| name);
            let menu = ComboBox::from_id_salt("order").selected_text(name).show_ui(ui, |ui| {
                ORDERS.into_iter().for_each(|(order, name)| _ = ui.selectable_value(&mut self.order, order, name));
            });
            menu.response.accessible_name("Sort by").on_hover_text("Sort by");
            legend(ui);
        });
        let key = (JournalVersion::of(cx.journal), self.order, self.filter.clone());
        let textures = &*self.rows.get(key, || rows(cx, self.order, &self.filter));
        ui.spacing_mut().item_spacing.y = 0.0;
        let (rect, _) = ui.allocate_exact_size(vec2(ui.available_width(), ROW_HEIGHT), Sense::hover());
        let (weak, frames) = (Palette::of(ui).weak, cx.journal.outline.frames().len().saturating_sub(1));
        let track = captions(ui, rect, [("Texture", weak), ("Size", weak), ("Again", weak)]);
        widgets::paint_truncated(ui, track, &format!("Frames 0 to {frames}"), FontId::proportional(11.5), weak);
        if textures.is_empty() {
            ui.weak("Nothing matches.");
        }
        let area = ScrollArea::vertical().id_salt("lifetimes").auto_shrink(false).min_scrolled_height(0.0);
        area.show_rows(ui, ROW_HEIGHT, textures.len(), |ui, rows| {
            textures[rows].iter().for_each(|&id| row(ui, cx, id))
        });
    }
}

/// The filter's words are looked for in the name, the extent and the format.
fn rows(cx: &PanelContext, order: RowOrder, filter: &str) -> Vec<TextureId> {
    let (residency, filter) = (&cx.journal.residency, filter.to_lowercase());
    let matches = |id: TextureId| {
        let key = &residency.catalog()[id];
        let parts = [cx.name(&Link::Texture(id)), describe::extent(key), describe::format_code(key.format.into())];
        let text = parts.join(" ").to_lowercase();
        filter.split_whitespace().all(|word| text.contains(word) || text.replace('×', "x").contains(word))
    };
    let mut textures: Vec<_> = residency.textures().filter(|&(id, _)| filter.is_empty() || matches(id)).collect();
    textures.sort_by_key(|&(id, history)| {
        let key = &residency.catalog()[id];
        let weight = match order {
            RowOrder::UploadedAgain => (uploaded_again(key, history), key.bytes),
            RowOrder::Size => (key.bytes, 0),
            RowOrder::Binds => (history.binds, 0),
            RowOrder::FirstBind => (0, 0),
        };
        // Targets come last: a driver makes one for each mip level that it generates, and they would bury the rest.
        (matches!(key.content, TextureContent::Target(_)), Reverse(weight))
    });
    textures.into_iter().map(|(id, _)| id).collect()
}

fn uploaded_again(key: &TextureKey, history: &TextureHistory) -> u64 {
    history.uploads.saturating_sub(1) * key.bytes
}

/// Paints the name and the two sizes, and returns the rest of the row.
fn captions(ui: &Ui, row: Rect, [name, sizes @ ..]: [(&str, Color32); 3]) -> Rect {
    let font = FontId::proportional(11.5);
    let mut right = row.left() + CAPTION_WIDTHS[0];
    widgets::paint_truncated(ui, row.with_max_x(right).shrink2(vec2(4.0, 0.0)), name.0, font.clone(), name.1);
    for ((text, colour), width) in sizes.into_iter().zip(&CAPTION_WIDTHS[1..]) {
        right += width;
        ui.painter().text(pos2(right - 8.0, row.center().y), Align2::RIGHT_CENTER, text, font.clone(), colour);
    }
    row.with_min_x(right)
}

fn row(ui: &mut Ui, cx: &mut PanelContext, id: TextureId) {
    let (journal, palette) = (cx.journal, Palette::of(ui));
    let Some(history) = journal.residency.texture(id) else { return };
    let key = &journal.residency.catalog()[id];
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), ROW_HEIGHT), Sense::CLICK);
    let name = cx.name(&Link::Texture(id));
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Lifetime of {name}")));
    if cx.selection.texture == Some(id) || response.hovered() {
        ui.painter().rect_filled(rect, RADIUS, if response.hovered() { palette.raised } else { palette.selected });
    }
    let again = Some(uploaded_again(key, history)).filter(|&bytes| bytes > 0).map(format::bytes).unwrap_or_default();
    let size = format::bytes(key.bytes);
    let track = captions(ui, rect, [(&name, palette.accent), (&size, palette.weak), (&again, palette.error)]);
    let caption = rect.with_max_x(track.left());
    let track = Track { outline: &journal.outline, rect: track.shrink2(vec2(2.0, 3.0)) };
    let is_keepable = matches!(key.content, TextureContent::Hashed(_)) && !history.stays.is_empty();
    ui.painter().add(bars(&track, history, is_keepable, EventId(journal.drawn_events()), &LifetimeColours::of(ui)));
    ui.painter().vline(track.event_x(cx.selection.event), rect.y_range(), (1.0, palette.accent));
    response.context_menu(|ui| cx.link_menu(ui, Link::Texture(id)));
    let Some(pointer) = response.hover_pos() else { return };
    let frame = track.frame_at(pointer.x);
    if response.clicked() && caption.contains(pointer) {
        cx.go(Link::Texture(id));
    } else if response.clicked() {
        cx.select(Link::Frame(frame));
        cx.select(Link::Texture(id));
    }
    let uploads = format::counted(history.uploads as usize, "upload");
    let bound = if history.last_frame_bound(frame) == Some(frame) { "Bound" } else { "Not bound" };
    response.on_hover_text_at_pointer(format!("{name}: {uploads}\n{bound} in frame {}", frame.0));
}

fn bars(track: &Track, history: &TextureHistory, is_keepable: bool, drawn: EventId, colours: &LifetimeColours) -> Mesh {
    let mut mesh = Mesh::default();
    let mut bar = |from: f32, to: f32, grow: f32, colour| {
        let rect = Rect::from_min_max(
            pos2(from, track.rect.top() - grow),
            pos2(to.max(from + 1.5), track.rect.bottom() + grow),
        );
        mesh.add_colored_rect(rect, colour);
    };
    // More than one shape for each point of width would not be visible.
    let thinned = |count: usize| count.div_ceil(track.rect.width().max(1.0) as usize).max(1);
    let run_span =
        |run: &std::ops::Range<FrameId>| (track.frame_x(run.start.0 as f32), track.frame_x(run.end.0 as f32));
    if !is_keepable {
        let runs = history.frames.iter().step_by(thinned(history.frames.len()));
        runs.map(run_span).for_each(|(from, to)| bar(from, to, 0.0, colours.unkept));
    }
    for (index, stay) in history.stays.iter().enumerate().step_by(thinned(history.stays.len())) {
        let (from, to) = (track.event_x(stay.from), track.event_x(stay.released.unwrap_or(drawn)));
        bar(from, to, 0.0, colours.idle);
        let runs = &history.frames[history.frames.partition_point(|run| run_span(run).1 <= from)..];
        let runs = &runs[..runs.partition_point(|run| run_span(run).0 < to)];
        runs.iter()
            .step_by(thinned(runs.len()))
            .map(run_span)
            .for_each(|(start, end)| bar(start.max(from), end.min(to), 0.0, colours.bound));
        if stay.released.is_some() {
            bar(to - 2.0, to, 1.0, colours.drained);
        }
        bar(from, from + 2.0, 1.0, if index == 0 { colours.uploaded } else { colours.again });
    }
    mesh
}
