//! A treemap of what fills the texture budget.

use std::sync::Arc;

use egui::{Align2, FontId, Mesh, Rect, Role, Sense, Ui, WidgetInfo, vec2};

use crate::capture::EventId;
use crate::gpu::policy::{DrainCause, TextureId};
use crate::replay::Journal;
use crate::replay::whatif::Waste;
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::link::Link;
use crate::ui::memo::{JournalVersion, Memo};
use crate::ui::theme::{Palette, RADIUS};
use crate::ui::widgets;

/// A texture idle for this many frames has the treemap's palest colour.
const LONG_IDLE_FRAMES: f32 = 30.0;
/// The least room for a name in the treemap.
const NAMED_TILE: egui::Vec2 = vec2(30.0, 20.0);
/// A narrower tile has only the hash of a texture that has no name.
const WIDE_TILE: f32 = 110.0;

pub type TileCache = Memo<(JournalVersion, EventId, Rect, bool), TreemapTiles>;

/// The kept textures as of one event, the largest first. At a drain, they are the ones that it released.
pub struct Kept {
    textures: Vec<TreemapItem>,
    bytes: u64,
    is_before_drain: bool,
    pub waste: Waste,
}

struct TreemapItem {
    id: TextureId,
    bytes: u64,
    idle_frames: u32,
}

impl Kept {
    pub fn at(journal: &Journal, event: EventId) -> Self {
        let (residency, frame) = (&journal.residency, journal.outline.frame_of(event));
        let mut drains = residency.drains().iter().filter(|record| record.event == event).map(|record| &record.drain);
        let drain = drains.find(|drain| drain.cause == DrainCause::TextureBudget);
        let kept = residency.textures().filter(|(id, history)| {
            drain.map_or(history.stay_at(event).is_some(), |drain| drain.textures.binary_search(id).is_ok())
        });
        let mut textures: Vec<TreemapItem> = kept
            .map(|(id, history)| {
                let idle_frames = frame.0 - history.last_frame_bound(frame).unwrap_or(frame).0;
                TreemapItem { id, bytes: residency.catalog()[id].bytes, idle_frames }
            })
            .collect();
        textures.sort_by_key(|item| std::cmp::Reverse(item.bytes));
        let waste = Waste::at(journal, EventId(event.0.saturating_sub(drain.is_some().into())));
        Self { bytes: textures.iter().map(|item| item.bytes).sum(), textures, is_before_drain: drain.is_some(), waste }
    }
}

pub fn show(ui: &mut Ui, cx: &mut PanelContext, kept: &Kept, tiles: &mut TileCache) {
    let palette = Palette::of(ui);
    let title = match kept.is_before_drain {
        true => format!("What filled the table before the drain at event {}", cx.selection.event),
        false => format!("The budget at event {}", cx.selection.event),
    };
    widgets::section(ui, &title)
        .on_hover_text("Area is bytes. The longer a texture has been idle, the paler it is; waste is amber.");
    let (response, painter) = ui.allocate_painter(ui.available_size() - vec2(8.0, 0.0), Sense::CLICK);
    response
        .widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("Treemap of {}", format::bytes(kept.bytes))));
    painter.rect_filled(response.rect, RADIUS, palette.sunken);
    let (budget, used) = (cx.setup().texture_budget, kept.bytes);
    // A nearly empty budget is drawn short, or the textures would be too small to tell apart.
    let share = if used == 0 { 0.0 } else { (used as f32 / budget as f32).clamp(0.75, 1.0) };
    let (filled, free) = response.rect.split_left_right_at_fraction(share);
    if free.width() > 60.0 {
        let scale = if used > 0 && used * 4 < budget * 3 { "\n(not to scale)" } else { "" };
        let text = format!("{} free{scale}", format::bytes(budget.saturating_sub(used)));
        painter.text(free.center(), Align2::CENTER_CENTER, text, FontId::proportional(11.0), palette.weak);
    }
    let key = (JournalVersion::of(cx.journal), cx.selection.event, filled, ui.visuals().dark_mode);
    let tiles = &*tiles.get(key, || TreemapTiles::new(kept, filled, palette));
    painter.add(egui::Shape::Mesh(tiles.mesh.clone()));
    // The largest come first, so the tiles that have room for a name do too.
    for (item, rect) in
        kept.textures.iter().zip(&tiles.rects).take_while(|(_, rect)| rect.area() > NAMED_TILE.x * NAMED_TILE.y)
    {
        if rect.width() > NAMED_TILE.x && rect.height() > NAMED_TILE.y {
            let line = rect.with_max_y(rect.top() + NAMED_TILE.y).shrink2(vec2(4.0, 0.0));
            let name = cx.name(&Link::Texture(item.id));
            let name = name.strip_prefix("Texture ").filter(|_| rect.width() < WIDE_TILE).unwrap_or(&name);
            widgets::paint_truncated(ui, line, name, FontId::proportional(11.0), palette.strong);
        }
    }
    let selected = cx.selection.texture.and_then(|id| kept.textures.iter().position(|item| item.id == id));
    let hovered = response.hover_pos().and_then(|pointer| tiles.rects.iter().position(|rect| rect.contains(pointer)));
    for index in selected.into_iter().chain(hovered) {
        painter.rect_stroke(tiles.rects[index], 0, (1.5, palette.strong), egui::StrokeKind::Inside);
    }
    let Some(item) = hovered.map(|index| &kept.textures[index]) else { return };
    let (link, size) = (Link::Texture(item.id), format::bytes(item.bytes));
    let idle = match item.idle_frames {
        0 => "bound in this frame".to_owned(),
        frames => format!("idle for {}", format::counted(frames as usize, "frame")),
    };
    if response.on_hover_text_at_pointer(format!("{}\n{size}, {idle}", cx.name(&link))).clicked() {
        cx.go(link);
    }
}

/// The treemap of [`Kept`], with a rectangle for each of its textures.
pub struct TreemapTiles {
    rects: Vec<Rect>,
    mesh: Arc<Mesh>,
}

impl TreemapTiles {
    fn new(kept: &Kept, whole: Rect, palette: &Palette) -> Self {
        let rects = widgets::treemap(&kept.textures.iter().map(|item| item.bytes).collect::<Vec<_>>(), whole);
        let mut mesh = Mesh::default();
        for (item, rect) in kept.textures.iter().zip(&rects) {
            let is_waste =
                [&kept.waste.other_sampler, &kept.waste.stale].iter().any(|ids| ids.binary_search(&item.id).is_ok());
            let strength = match item.idle_frames {
                0 => 0.55,
                frames => 0.32 - 0.2 * (frames as f32 / LONG_IDLE_FRAMES).min(1.0),
            };
            let colour =
                palette.panel.lerp_to_gamma(if is_waste { palette.warning } else { palette.texture }, strength);
            mesh.add_colored_rect(rect.shrink(0.5f32.min(rect.size().min_elem() / 6.0)), colour);
        }
        Self { rects, mesh: Arc::new(mesh) }
    }
}
