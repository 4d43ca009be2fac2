//! Residency: each texture's life in the table, what fills the budget now, and whether each frame fits in it.

use std::sync::Arc;

use egui::{Align2, FontId, Mesh, Rect, Role, Sense, Ui, WidgetInfo, vec2};
use egui_plot::{PlotPoint, VLine};

use super::analysis::ResidencyAnalysis;
use super::{lifetimes, limits};
use crate::capture::{EventId, FrameId};
use crate::gpu::policy::{TextureContent, TextureId};
use crate::replay::Journal;
use crate::replay::whatif::{Thrash, Waste};
use crate::ui::answer::Reply;
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::glossary::Term;
use crate::ui::link::Link;
use crate::ui::memo::{JournalVersion, Memo};
use crate::ui::panels::Panel;
use crate::ui::theme::{self, Palette, RADIUS, Tone};
use crate::ui::widgets::chart::{self, AxisUnit};
use crate::ui::widgets::{self, Explained, Icon};

/// A texture idle for this many frames has the treemap's palest colour.
const LONG_IDLE_FRAMES: f32 = 30.0;
/// The least room for a name in the treemap.
const NAMED_TILE: egui::Vec2 = vec2(30.0, 20.0);
/// A narrower tile has only the number of a texture that has no name.
const WIDE_TILE: f32 = 76.0;
const MAX_PLOTTED_FRAMES: usize = 600;

/// The kept textures as of one event, the largest first.
struct Kept {
    textures: Vec<TreemapItem>,
    waste: Waste,
}

struct TreemapItem {
    id: TextureId,
    bytes: u64,
    idle_frames: u32,
}

#[derive(Default)]
pub struct ResidencyPanel {
    analysis: ResidencyAnalysis<(Vec<u64>, Option<Thrash>)>,
    all: Memo<JournalVersion, Vec<TextureId>>,
    kept: Memo<(JournalVersion, EventId), Kept>,
    tiles: Memo<(JournalVersion, EventId, Rect, bool), TreemapTiles>,
}

impl Panel for ResidencyPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let journal = cx.journal;
        let Some(event) = cx.event().filter(|_| journal.residency.textures().next().is_some()) else {
            let hint = "Once textures are bound, this shows when each was uploaded, used, left idle and drained.";
            return widgets::empty(ui, Icon::ChartGantt, "No textures have been bound", hint);
        };
        let version = JournalVersion::of(journal);
        let reply = self.analysis.get(ui, cx, |trace, limits| (trace.working_sets(), trace.thrash(limits)));
        if let Reply::Failed(error) = reply {
            widgets::notice(ui, Tone::Error, |ui| ui.label(format!("The working sets are missing: {error}")));
        }
        let analysed = reply.newest();
        if let Some((_, Some(thrash))) = analysed {
            widgets::notice(ui, Tone::Warning, |ui| thrash_warning(ui, cx, thrash));
        }
        let kept = &*self.kept.get((version, event), || Kept::at(journal, event));
        widgets::toolbar(ui, |ui| waste(ui, cx, &kept.waste));
        let charts =
            egui::Panel::bottom("charts").resizable(true).default_size(ui.available_height() * 0.42).min_size(110.0);
        charts.frame(egui::Frame::new()).show(ui, |ui| {
            ui.take_available_space();
            ui.columns_const(|[left, right]| {
                widgets::section(left, &format!("The budget at event {}", event.0)).on_hover_text(
                    "Area is bytes. The longer a texture has been idle, the paler it is; waste is amber.",
                );
                treemap(left, cx, kept, &mut self.tiles);
                widgets::section(right, "Working set of each frame").explained(Term::WorkingSet);
                working_sets(right, cx, analysed.map_or(&[], |(sets, _)| sets));
            });
        });
        widgets::toolbar(ui, |ui| {
            ui.label(theme::bold(format!("Frames 0 to {}", journal.outline.frames().len() - 1)));
            lifetimes::legend(ui);
        });
        lifetimes::show(ui, cx, self.all.get(version, || row_order(journal)));
    }
}

/// Targets come last: a driver makes one for each mip level that it generates, and they would bury the rest.
fn row_order(journal: &Journal) -> Vec<TextureId> {
    let mut textures: Vec<_> = journal.residency.textures().map(|(id, _)| id).collect();
    textures.sort_by_key(|&id| matches!(journal.residency.catalog()[id].content, TextureContent::Target(_)));
    textures
}

impl Kept {
    fn at(journal: &Journal, event: EventId) -> Self {
        let frame = journal.outline.frame_of(event);
        let kept = journal.residency.textures().filter(|(_, history)| history.stay_at(event).is_some());
        let mut textures: Vec<TreemapItem> = kept
            .map(|(id, history)| {
                let idle_frames = frame.0 - history.last_frame_bound(frame).unwrap_or(frame).0;
                TreemapItem { id, bytes: journal.residency.catalog()[id].bytes, idle_frames }
            })
            .collect();
        textures.sort_by_key(|item| std::cmp::Reverse(item.bytes));
        Self { textures, waste: Waste::at(journal, event) }
    }
}

fn thrash_warning(ui: &mut Ui, cx: &mut PanelContext, thrash: &Thrash) {
    ui.spacing_mut().item_spacing.x = 4.0;
    ui.label(theme::bold("Thrash:")).explained(Term::Thrash);
    ui.label(format!(
        "{} is uploaded again, because the budget is too small for",
        format::bytes(thrash.reuploaded_bytes)
    ));
    cx.links(ui, &thrash.frames.iter().copied().map(Link::Frame).collect::<Vec<_>>(), 1);
    ui.label(format!("– {} would stop it.", format::bytes(thrash.smallest_budget)))
        .on_hover_text(format!("The smallest budget that does is {} bytes", format::count(thrash.smallest_budget)));
    if ui.small_button("Use that budget").clicked() {
        cx.change_setup(|setup| setup.texture_budget = thrash.smallest_budget);
    }
}

fn waste(ui: &mut Ui, cx: &mut PanelContext, waste: &Waste) {
    limits::budget_field(ui, cx);
    for (caption, term, bytes, textures) in [
        ("Under another sampler", Term::SamplerCopy, waste.other_sampler_bytes, &waste.other_sampler),
        ("Stale versions", Term::StaleVersion, waste.stale_bytes, &waste.stale),
    ] {
        ui.add_space(8.0);
        widgets::figure(ui, caption, format::bytes(bytes)).explained(term);
        cx.links(ui, &textures.iter().copied().map(Link::Texture).collect::<Vec<_>>(), 1);
    }
}

fn treemap(
    ui: &mut Ui,
    cx: &mut PanelContext,
    kept: &Kept,
    tiles: &mut Memo<(JournalVersion, EventId, Rect, bool), TreemapTiles>,
) {
    let palette = Palette::of(ui);
    let (response, painter) = ui.allocate_painter(ui.available_size() - vec2(8.0, 0.0), Sense::CLICK);
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, "Treemap of the budget"));
    painter.rect_filled(response.rect, RADIUS, palette.sunken);
    let (budget, used) = (cx.setup().texture_budget, cx.journal.residency.counts_at(cx.selection.event).kept_bytes);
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
struct TreemapTiles {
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

fn working_sets(ui: &mut Ui, cx: &mut PanelContext, sets: &[u64]) {
    let palette = Palette::of(ui);
    let (frames, selected) =
        (cx.journal.outline.frames().len() as u32, cx.journal.outline.frame_of(cx.selection.event));
    let run = sets.len().div_ceil(MAX_PLOTTED_FRAMES).max(1);
    let corners = sets.chunks(run).enumerate().flat_map(|(index, sets)| {
        let peak = sets.iter().max().map_or(0.0, |&bytes| bytes as f64);
        [index * run, index * run + sets.len()].map(|frame| PlotPoint::new(frame as f64, peak))
    });
    let corners = Vec::from_iter(corners);
    let plot =
        chart::chart(ui, "working sets", AxisUnit::Count("frame"), AxisUnit::Bytes).include_x(frames).include_y(4.0);
    let shown = plot.show(ui, |plot| {
        plot.line(chart::area("Working set", &corners, palette.texture));
        chart::limit_line(plot, palette, "Budget", cx.setup().texture_budget, sets.iter().max().copied().unwrap_or(0));
        plot.vline(VLine::new("Selected frame", f64::from(selected.0) + 0.5).color(palette.accent).allow_hover(false));
        chart::pressed_x(plot)
    });
    chart::outline(ui, &shown.transform, &corners, palette.texture);
    if let Some(frame) = shown.inner {
        cx.select(Link::Frame(FrameId((frame as u32).min(frames - 1))));
    }
}
