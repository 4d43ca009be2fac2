//! A table's size over the whole capture, with its limit, its drains and the selected event.

use egui::Ui;
use egui_plot::{PlotPoint, VLine};

use crate::capture::EventId;
use crate::gpu::policy::Counts;
use crate::ui::context::PanelContext;
use crate::ui::link::Link;
use crate::ui::memo::{JournalVersion, Memo};
use crate::ui::theme::{Palette, Tone};
use crate::ui::widgets::chart::{self, AxisUnit};

/// More steps than this are merged, keeping the lowest and the highest of each run.
const MAX_STEPS: usize = 1000;
const HEIGHT: f32 = 110.0;

pub struct Measure {
    pub name: &'static str,
    pub unit: AxisUnit,
    pub tone: Tone,
    pub of: fn(&Counts) -> u64,
}

#[derive(Default)]
pub struct HistoryPlot(Memo<JournalVersion, Vec<PlotPoint>>);

impl HistoryPlot {
    pub fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext, measure: &Measure, limit: u64) {
        let (journal, palette) = (cx.journal, Palette::of(ui));
        let points = self.0.get(JournalVersion::of(journal), || {
            steps(journal.residency.samples(), journal.drawn_events(), measure.of)
        });
        let peak = points.iter().map(|point| point.y as u64).max().unwrap_or(0);
        let last = journal.outline.event_count().saturating_sub(1);
        // Anywhere inside the plot, the line or the limit could cross it.
        ui.label(egui::RichText::new(format!("{} by event", measure.name)).small().weak());
        let plot =
            chart::chart(ui, measure.name, AxisUnit::Count("event"), measure.unit).include_x(last).include_y(4.0);
        let shown = plot.height(HEIGHT.min(ui.available_height() * 0.3)).show(ui, |plot| {
            plot.line(chart::area(measure.name, points, palette.tone(measure.tone)));
            chart::limit_line(plot, palette, "Limit", limit, peak);
            plot.vline(VLine::new("Selected event", cx.selection.event.0).color(palette.accent).allow_hover(false));
            chart::pressed_x(plot)
        });
        chart::outline(ui, &shown.transform, points, palette.tone(measure.tone));
        if let Some(event) = shown.inner {
            cx.select(Link::Event(EventId((event.round() as u32).min(last))));
        }
    }
}

/// The corners of a line that holds each sample's value until the next, and ends at `end`.
fn steps(samples: &[(EventId, Counts)], end: u32, measure: fn(&Counts) -> u64) -> Vec<PlotPoint> {
    let mut points = vec![PlotPoint::new(0.0, 0.0)];
    let mut level = 0;
    for run in samples.chunks(samples.len().div_ceil(MAX_STEPS).max(1)) {
        let values = || run.iter().map(|(_, counts)| measure(counts));
        if values().all(|value| value == level) {
            continue;
        }
        let (first, last) = (run[0].0.0, run[run.len() - 1].0.0);
        points.push(PlotPoint::new(first, level as f64));
        if !values().is_sorted() {
            points.extend(
                [values().max(), values().min()].into_iter().flatten().map(|it| PlotPoint::new(first, it as f64)),
            );
        }
        level = values().next_back().unwrap_or(level);
        points.push(PlotPoint::new(last, level as f64));
    }
    points.push(PlotPoint::new(end, level as f64));
    points.dedup_by(|a, b| (a.x, a.y) == (b.x, b.y));
    points
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merging_steps_keeps_the_peak_and_the_drain() {
        let kept = |event: u32| {
            if event == 5001 {
                9999
            } else if event == 5002 {
                1
            } else {
                100
            }
        };
        let sample = |event| (EventId(event), Counts { kept_bytes: kept(event), ..Counts::default() });
        let points = steps(&(0..20_000).map(sample).collect::<Vec<_>>(), 20_000, |counts| counts.kept_bytes);
        assert!(points.len() < 3 * MAX_STEPS);
        assert!([9999.0, 1.0].iter().all(|&y| points.iter().any(|point| point.y == y)));
    }
}
