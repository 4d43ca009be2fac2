//! Residency: each texture's life in the table, what fills the budget now, and whether each frame fits in it.

use egui::Ui;
use egui_plot::{PlotPoint, VLine};

use super::analysis::ResidencyAnalysis;
use super::budget_map::{self, Kept, TileCache};
use super::lifetimes::Lifetimes;
use super::limits;
use crate::capture::{EventId, FrameId};
use crate::replay::whatif::{Thrash, Waste};
use crate::ui::answer::Reply;
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::glossary::Term;
use crate::ui::link::Link;
use crate::ui::memo::{JournalVersion, Memo};
use crate::ui::panels::Panel;
use crate::ui::theme::{self, Palette, Tone};
use crate::ui::widgets::chart::{self, AxisUnit};
use crate::ui::widgets::{self, Explained, Icon};

const MAX_PLOTTED_FRAMES: usize = 600;

#[derive(Default)]
pub struct ResidencyPanel {
    analysis: ResidencyAnalysis<(Vec<u64>, Option<Thrash>)>,
    lifetimes: Lifetimes,
    kept: Memo<(JournalVersion, EventId), Kept>,
    tiles: TileCache,
}

impl Panel for ResidencyPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        cx.dim_until_drawn(ui);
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
                budget_map::show(left, cx, kept, &mut self.tiles);
                widgets::section(right, "Working set of each frame").explained(Term::WorkingSet);
                working_sets(right, cx, analysed.map_or(&[], |(sets, _)| sets));
            });
        });
        self.lifetimes.show(ui, cx);
    }

    /// Pipelines explains a drain, but this stays in front if it is there.
    fn follow(&mut self, link: Link, _: &mut PanelContext) -> bool {
        matches!(link, Link::Drain(_))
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
    let (enough, text) = format::bytes_at_least(thrash.smallest_budget);
    ui.label(format!("– {text} would stop it."))
        .on_hover_text(format!("The smallest budget that does is {} bytes", format::count(thrash.smallest_budget)));
    if ui.small_button("Use that budget").clicked() {
        cx.change_setup(|setup| setup.texture_budget = enough);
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
