//! The status bar, with the replay's progress and its adapter, and the banners that report errors.

use egui::{Button, ProgressBar, RichText, Ui};

use crate::capture::LoadState;
use crate::replay::{Activity, Engine, EngineStatus, ReplayError};
use crate::ui::command::Command;
use crate::ui::context::{PanelContext, UiAction};
use crate::ui::format;
use crate::ui::glossary::Term;
use crate::ui::link::Link;
use crate::ui::playback::Motion;
use crate::ui::theme::{self, Palette, Tone};
use crate::ui::widgets::{self, Explained, Icon};

const MESSAGE_SECONDS: f64 = 5.0;
/// Work that ends sooner than this shows no progress, so that stepping does not make the bar flicker.
const QUIET_SECONDS: f64 = 0.3;
const MAX_BANNERS: usize = 3;

#[derive(Default)]
pub struct StatusBar {
    errors: Vec<String>,
    /// What the replay has reported already, so that a dismissed banner stays dismissed.
    reported: Vec<String>,
    /// The message, and the time at which it disappears.
    message: Option<(String, f64)>,
    busy_since: Option<f64>,
    has_dismissed_remarks: bool,
}

impl StatusBar {
    pub fn add_error(&mut self, error: String) {
        self.errors.retain(|other| *other != error);
        self.errors.push(error);
    }

    pub fn inform(&mut self, message: String, ctx: &egui::Context) {
        self.message = Some((message, ctx.time() + MESSAGE_SECONDS));
    }

    pub fn banners(&mut self, ui: &mut Ui, cx: &PanelContext) {
        for problem in cx.engine.map(|engine| problems(&engine.status(), cx)).unwrap_or_default() {
            if !self.reported.contains(&problem) {
                self.reported.push(problem.clone());
                self.add_error(problem);
            }
        }
        let remarks = cx.engine.map_or(&[][..], |engine| engine.capture().remarks());
        if !remarks.is_empty() && !self.has_dismissed_remarks {
            widgets::notice(ui, Tone::Warning, |ui| {
                let text = format!("As opened: {}.", remarks.join("; "));
                ui.label(RichText::new(text).color(Palette::of(ui).strong));
                self.has_dismissed_remarks = ui.add(Button::new("Dismiss").small()).clicked();
            });
        }
        let mut dismissed = None;
        for (index, error) in self.errors.iter().enumerate().rev().take(MAX_BANNERS) {
            widgets::notice(ui, Tone::Error, |ui| {
                ui.label(RichText::new(error).color(Palette::of(ui).strong));
                if ui.add(Button::new("Dismiss").small()).clicked() {
                    dismissed = Some(index);
                }
            });
        }
        if let Some(index) = dismissed {
            self.errors.remove(index);
        }
    }

    pub fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext, is_live: bool) {
        ui.style_mut().override_text_style = Some(egui::TextStyle::Small);
        ui.spacing_mut().interact_size.y = 20.0;
        ui.horizontal(|ui| {
            ui.add_space(6.0);
            if let Some(engine) = cx.engine {
                self.progress(ui, cx, engine, is_live);
            }
            let now = ui.ctx().time();
            self.message.take_if(|(_, until)| *until <= now);
            if let Some((message, until)) = &self.message {
                ui.add_space(12.0);
                ui.colored_label(Palette::of(ui).accent, message);
                ui.ctx().request_repaint_after_secs((until - now) as f32);
            }
            widgets::right_aligned(ui, |ui| {
                ui.add_space(6.0);
                if let Some(adapter) = cx.engine.and_then(|engine| engine.status().adapter) {
                    ui.weak(adapter).on_hover_text("The adapter that replays. Choose another with --adapter.");
                    ui.label(theme::icon(Icon::Cpu).size(12.0).weak());
                }
                counters(ui, cx);
            });
        });
    }

    fn progress(&mut self, ui: &mut Ui, cx: &mut PanelContext, engine: &Engine, is_live: bool) {
        let status = engine.status();
        let outline = &cx.journal.outline;
        let frames = format::counted(outline.frames().len(), "frame");
        let size = format::bytes(status.load.readable_bytes);
        let summary =
            ui.weak(format!("{frames} · {} · {size}", format::counted(outline.event_count() as usize, "event")));
        if let Some(producer) = &outline.producer {
            summary.on_hover_text(format!("Captured by {producer}"));
        }
        let now = ui.ctx().time();
        let Some((doing, done)) = task(&status, cx, is_live) else {
            self.busy_since = None;
            if status.paused && status.error.is_none() {
                let drawn = format::count(cx.journal.drawn_events().into());
                let text =
                    if status.complete { "Cancelled".to_owned() } else { format!("Stopped after {drawn} events") };
                ui.colored_label(Palette::of(ui).warning, text);
                if ui.small_button("Resume").clicked() {
                    cx.outbox.actions.push(UiAction::Resume);
                }
            }
            if status.error.is_some() && ui.small_button("Restart the replay").clicked() {
                cx.outbox.actions.push(UiAction::Resume);
            }
            return;
        };
        let early = *self.busy_since.get_or_insert(now) + QUIET_SECONDS - now;
        if early > 0.0 {
            return ui.ctx().request_repaint_after_secs(early as f32);
        }
        ui.add_space(12.0);
        ui.visuals_mut().extreme_bg_color = Palette::of(ui).border;
        ui.add(ProgressBar::new(done).desired_width(120.0).desired_height(6.0).fill(Palette::of(ui).accent))
            .accessible_name("Progress");
        if ui.small_button("Cancel").clicked() {
            engine.cancel();
            if !is_live {
                engine.capture().cancel();
            }
        }
        ui.label(doing);
    }
}

/// What the replay is busy with, and how much of it is done.
fn task(status: &EngineStatus, cx: &PanelContext, is_live: bool) -> Option<(String, f32)> {
    let share = |done: u64, all: u64| done as f32 / all.max(1) as f32;
    let (at, all) = (status.progress.events, cx.journal.outline.event_count());
    match (status.activity, status.load.file_bytes) {
        _ if status.error.is_some() => None,
        (_, Some(bytes)) if status.load.is_loading() => {
            Some(("Reading the capture".to_owned(), share(status.load.file_bytes_read, bytes)))
        }
        _ if let Some(program) = status.compiling => {
            Some((format!("The driver is compiling the {program}"), share(at.into(), all.into())))
        }
        (Activity::OpeningDevice, _) => Some(("Opening the adapter".to_owned(), 0.0)),
        _ if cx.motion != Motion::Paused && status.complete => None,
        (Activity::Answering, _) if is_live && cx.motion == Motion::Paused && at < cx.journal.drawn_events() => {
            Some((format!("Replaying event {at}"), share(at.into(), all.into())))
        }
        _ if is_live && keeps_up(cx) => None,
        (Activity::Answering, _) if status.complete || status.paused || at < cx.journal.drawn_events() => {
            Some((format!("Replaying event {at}"), share(at.into(), all.into())))
        }
        _ if status.complete || status.paused => None,
        _ => {
            let (frame, drawn) = (cx.journal.frame_times().len(), cx.journal.drawn_events());
            Some((format!("Drawing frame {frame}"), share(drawn.into(), all.into())))
        }
    }
}

/// A live replay is always a little behind. It is far behind after a change of settings, or on a long file.
fn keeps_up(cx: &PanelContext) -> bool {
    const USUAL_LAG_FRAMES: usize = 8;
    let is_selection_drawn = cx.event().is_none_or(|event| event.0 < cx.journal.drawn_events());
    is_selection_drawn && cx.journal.outline.frames().len() <= cx.journal.frame_times().len() + USUAL_LAG_FRAMES
}

fn problems(status: &EngineStatus, cx: &PanelContext) -> Vec<String> {
    let kept = if cx.journal.outline.event_count() > 0 { " The part before that is open." } else { "" };
    let loading = match &status.load.state {
        LoadState::Damaged(damage) => Some(format!("Reading stopped {damage}.{kept}")),
        LoadState::Cancelled => {
            Some(format!("Reading was cancelled after {}.{kept}", format::bytes(status.load.readable_bytes)))
        }
        LoadState::Loading | LoadState::Complete(_) => None,
    };
    let replaying = status.error.iter().filter(|error| loading.is_none() || !matches!(error, ReplayError::Capture(_)));
    replaying.map(|error| format!("The replay stopped: {error}")).chain(loading.clone()).collect()
}

/// Shows the counts of drains, refusals and hidden draws, each as a button.
fn counters(ui: &mut Ui, cx: &mut PanelContext) {
    let ctx = ui.ctx().clone();
    let palette = Palette::of(ui);
    let mut chip = |icon, colour, text: String| {
        ui.add_space(8.0);
        let label = (theme::icon(icon).size(12.0).color(colour), RichText::new(text).color(colour));
        ui.add(Button::new(label).small().frame_when_inactive(false))
    };
    let journal = cx.journal;
    let drains = journal.residency.drains();
    if let Some(first) = drains.first() {
        let next = drains.get(drains.partition_point(|drain| drain.event <= cx.selection.event)).unwrap_or(first);
        if chip(Icon::Droplets, palette.warning, format::counted(drains.len(), "drain"))
            .on_hover_text("Go to the next")
            .clicked()
        {
            cx.go(Link::Drain(next.event));
        }
    }
    let refusals = journal.refusals.all().len();
    if let Some((first, _)) = journal.refusals.all().next()
        && chip(Icon::Ban, palette.error, format::counted(refusals, "refusal")).explained(Term::Refusal).clicked()
    {
        let later = journal.refusals.all().map(|(event, _)| event).find(|&event| event >= cx.selection.event);
        cx.go(Link::Refusal(later.unwrap_or(first)));
    }
    let hidden = match (cx.shared.settings.isolated, cx.shared.settings.hidden.len()) {
        (Some(event), _) => format!("Event {} isolated", event.0),
        (None, 0) => return,
        (None, draws) => format!("{} hidden", format::counted(draws, "draw")),
    };
    if chip(Icon::EyeOff, palette.accent, hidden).on_hover_text(Command::ShowAllDraws.hint(&ctx)).clicked() {
        cx.run(Command::ShowAllDraws);
    }
}
