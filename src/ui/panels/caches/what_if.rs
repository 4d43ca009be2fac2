//! What if: predicts other limits and policies from the same binds, and measures keeping on and off.

use egui::{ScrollArea, Ui};
use egui_plot::{Line, LineStyle, PlotPoints, VLine};

use super::analysis::ResidencyAnalysis;
use super::limits;
use crate::gpu::policy::{Limits, Policy};
use crate::replay::whatif::{BindTrace, PolicyCost, Rounds, RoundsQuery};
use crate::replay::{Job, ReplayError};
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::glossary::Term;
use crate::ui::panels::Panel;
use crate::ui::theme::{self, Palette, Tone};
use crate::ui::widgets::chart::{self, AxisUnit};
use crate::ui::widgets::{self, Column, Explained, Icon, Table, TableCell, TableContents};

const ROUNDS: u32 = 3;
const PLOTTED: [(Policy, Tone); 3] =
    [(Policy::Keep, Tone::Texture), (Policy::LeastRecentlyUsed, Tone::Pipeline), (Policy::UploadOnce, Tone::Neutral)];

const POLICY_COLUMNS: [Column; 8] = [
    Column::new("Policy", 250.0),
    Column::number("Uploads", 66.0).explained(Term::Upload),
    Column::number("Bytes uploaded", 100.0),
    Column::number("Peak memory", 88.0).explained(Term::PeakMemory),
    Column::number("Builds", 60.0).explained(Term::Build),
    Column::number("Texture drains", 94.0).explained(Term::TextureDrain),
    Column::number("Pipeline drains", 96.0).explained(Term::PipelineDrain),
    Column::number("Device waits", 86.0).explained(Term::DeviceWait),
];

const ROUND_COLUMNS: [Column; 5] = [
    Column::new("Policy", 250.0),
    Column::number("Median frame", 90.0),
    Column::number("Fastest round", 90.0),
    Column::number("Slowest round", 90.0),
    Column::number("Bytes uploaded", 100.0),
];

struct Prediction {
    counts: Vec<PolicyCost>,
    /// Bytes uploaded against budget, for each policy in [`PLOTTED`].
    curves: [Vec<(u64, u64)>; PLOTTED.len()],
}

impl Prediction {
    fn of(trace: &BindTrace, limits: Limits) -> Self {
        Self { counts: trace.compare(limits).into(), curves: PLOTTED.map(|(policy, _)| trace.curve(policy, limits)) }
    }
}

#[derive(Default)]
pub struct WhatIfPanel {
    analysis: ResidencyAnalysis<Prediction>,
    policy_table: Table,
    round_table: Table,
    running: Option<Job<[Rounds; 2]>>,
    /// With the revision that they were measured under.
    rounds: Option<(u64, [Rounds; 2])>,
}

impl Panel for WhatIfPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        cx.dim_until_drawn(ui);
        if cx.event().is_none() {
            let hint = "With a capture open, this compares cache policies and budgets on its draws.";
            return widgets::empty(ui, Icon::FlaskConical, "Nothing to compare", hint);
        }
        widgets::toolbar(ui, |ui| settings(ui, cx));
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            let curve_height = (ui.available_height() - 370.0).clamp(150.0, 420.0);
            self.predictions(ui, cx, curve_height);
            self.measurements(ui, cx);
        });
    }
}

impl WhatIfPanel {
    fn predictions(&mut self, ui: &mut Ui, cx: &mut PanelContext, curve_height: f32) {
        let reply = self.analysis.get(ui, cx, Prediction::of);
        let prediction =
            reply.newest().or_else(|| reply.fresh_or_explain(ui, "Running the policies over the capture's binds…"));
        let Some(prediction) = prediction else { return };
        let in_use = cx.shared.settings.policy();
        let cell = |row: usize, column| policy_cell(prediction.counts[row], in_use, column);
        let version: Vec<_> =
            prediction.counts.iter().map(|cost| (cost.counts.uploaded_bytes, cost.counts.pipeline_builds)).collect();
        let rows = TableContents::new("policies", &POLICY_COLUMNS, prediction.counts.len(), &cell).version(version);
        widgets::section(ui, "Policies on this capture")
            .on_hover_text("These are predicted from the same binds, by the policy code that the replay uses.");
        let rows = rows.selected(prediction.counts.iter().position(|cost| cost.policy == in_use));
        self.policy_table.body(ui, cx, &rows);
        ui.add_space(6.0);
        curves(ui, cx, prediction, curve_height);
    }

    fn measurements(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        match self.running.as_ref().and_then(Job::poll) {
            Some(Ok(rounds)) => (self.running, self.rounds) = (None, Some((cx.revision, rounds))),
            Some(Err(error)) => {
                self.running = None;
                if error != ReplayError::Cancelled {
                    cx.error(error);
                }
            }
            None if self.running.is_some() => cx.still_waiting(),
            None => {}
        }
        self.rounds.take_if(|(revision, _)| *revision != cx.revision);
        widgets::section(ui, "Frame times measured with keeping on and off");
        widgets::toolbar(ui, |ui| {
            let can_run = cx.engine.is_some_and(|engine| !engine.status().load.is_loading());
            if self.running.is_some() {
                self.running.take_if(|_| ui.button("Stop").clicked());
                ui.weak("Replaying. The other panels wait until this is done.");
            } else {
                let measure = ui.add_enabled(can_run, egui::Button::new("Measure"));
                if measure.on_disabled_hover_text("The capture is still growing").clicked() {
                    self.running = cx.engine.map(|engine| engine.ask(RoundsQuery(ROUNDS)));
                }
                ui.weak(format!(
                    "Replays the capture {ROUNDS} times each way, in turn, and times the last 30 frames of each round."
                ));
            }
        });
        if let Some((_, rounds)) = &self.rounds {
            let cell = |row: usize, column| match (column, rounds[row].spread()) {
                (0, _) => TableCell::text(title([Policy::Keep, Policy::PerPipeline][row])),
                (1, spread) => TableCell::Time(spread.median),
                (2, spread) => TableCell::Time(spread.least),
                (3, spread) => TableCell::Time(spread.most),
                _ => TableCell::Bytes(rounds[row].counts.uploaded_bytes),
            };
            let rows = TableContents::new("rounds", &ROUND_COLUMNS, rounds.len(), &cell);
            self.round_table.body(ui, cx, &rows.version(&rounds[0].frame_times));
        }
    }
}

fn settings(ui: &mut Ui, cx: &mut PanelContext) {
    limits::budget_field(ui, cx);
    ui.add_space(8.0);
    limits::pipeline_limit_field(ui, cx);
    ui.add_space(8.0);
    let mut keeps = cx.setup().keep_textures;
    if ui.checkbox(&mut keeps, "Keep textures").explained(Term::KeptTexture).changed() {
        cx.change_setup(|setup| setup.keep_textures = keeps);
    }
    let Limits { texture_budget, pipeline_limit } = Limits::default();
    let is_changed = cx.shared.settings.limits != Limits::default() || !keeps;
    if ui.add_enabled(is_changed, egui::Button::new("Reset")).clicked() {
        cx.change_setup(|it| {
            (it.texture_budget, it.pipeline_limit, it.keep_textures) = (texture_budget, pipeline_limit, true)
        });
    }
    ui.weak("A change replays the capture; every panel follows.");
}

fn title(policy: Policy) -> &'static str {
    match policy {
        Policy::Keep => "Keep, and drain all at once",
        Policy::PerPipeline => "Make textures per pipeline",
        Policy::LeastRecentlyUsed => "Evict the least recently used",
        Policy::TexturesOutOfKey => "Leave textures out of the pipeline key",
        Policy::UploadOnce => "Upload each once (the minimum)",
    }
}

fn policy_cell(PolicyCost { policy, counts, peak_bytes }: PolicyCost, in_use: Policy, column: usize) -> TableCell {
    match column {
        0 if policy == in_use => TableCell::Text(format!("{} (in use)", title(policy))),
        0 => TableCell::text(title(policy)),
        1 => TableCell::Count(counts.texture_uploads),
        2 => TableCell::Bytes(counts.uploaded_bytes),
        3 => TableCell::Bytes(peak_bytes),
        4 => TableCell::Count(counts.pipeline_builds),
        5 => TableCell::Count(counts.texture_drains),
        6 => TableCell::Count(counts.pipeline_drains),
        _ => TableCell::Count(counts.device_waits),
    }
}

fn curves(ui: &mut Ui, cx: &mut PanelContext, prediction: &Prediction, height: f32) {
    let palette = Palette::of(ui);
    widgets::toolbar(ui, |ui| {
        ui.label(theme::bold("Bytes uploaded against budget").color(palette.strong));
        PLOTTED.into_iter().for_each(|(policy, tone)| widgets::legend_entry(ui, palette.tone(tone), title(policy)));
    });
    let largest = prediction.curves[0].last().map_or(0, |&(budget, _)| budget);
    if largest <= 1 {
        ui.weak("No draw has bound a texture that could be kept.");
        return;
    }
    let budget = cx.setup().texture_budget;
    let shown = chart::chart(ui, "budget curve", AxisUnit::LogBytes, AxisUnit::Bytes).height(height).show(ui, |plot| {
        for ((policy, tone), curve) in PLOTTED.into_iter().zip(&prediction.curves).rev() {
            // A budget that holds every texture uploads the same however much larger it is.
            let beyond = curve.last().filter(|_| budget > largest).map(|&(_, bytes)| (budget, bytes));
            let points =
                curve.iter().copied().chain(beyond).map(|(budget, bytes)| [(budget as f64).log2(), bytes as f64]);
            plot.line(Line::new(title(policy), points.collect::<PlotPoints>()).color(palette.tone(tone)).width(1.5));
        }
        let line = VLine::new(format!("Budget {}", format::bytes(budget)), (budget.max(1) as f64).log2());
        plot.vline(line.color(palette.warning).style(LineStyle::dashed_loose()));
        plot.pointer_coordinate().filter(|_| plot.response().double_clicked())
    });
    if let Some(point) = shown.inner {
        cx.change_setup(|setup| setup.texture_budget = point.x.exp2() as u64);
    }
}
