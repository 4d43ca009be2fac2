//! Funnel: how much of the selected draw gets through each step of the pipeline, and why none of it does.

use egui::{Align2, Rect, RichText, Role, ScrollArea, Sense, TextStyle, Ui, WidgetInfo, vec2};

use super::Panel;
use crate::capture::EventId;
use crate::replay::query::{Counter, Funnel, FunnelQuery, FunnelStep, StepKind};
use crate::ui::answer::Answer;
use crate::ui::context::PanelContext;
use crate::ui::glossary::Term;
use crate::ui::link::{Link, Pixel};
use crate::ui::playback::Motion;
use crate::ui::theme::{self, Palette, RADIUS, Tone};
use crate::ui::widgets::{self, Icon};
use crate::ui::{cause, format};

const LINE_HEIGHT: f32 = 20.0;
const NUMBER_WIDTH: f32 = 76.0;

#[derive(Default)]
pub struct FunnelPanel {
    funnel: Answer<Option<Funnel>>,
    /// The event that was selected on the last pass.
    seen: Option<EventId>,
}

impl Panel for FunnelPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let Some(event) = cx.event().filter(|&it| cx.journal.outline.is_draw(it) && cx.motion == Motion::Paused) else {
            let hint = "Pause on a draw to see how much of it gets through each step, and why the rest does not.";
            return widgets::empty(ui, Icon::Funnel, "No draw is selected", hint);
        };
        // Queries are answered in order, so waiting for one pass lets the picture go first.
        if self.seen.replace(event) != Some(event) {
            cx.still_waiting();
            ui.ctx().request_repaint();
            return widgets::waiting(ui, "Counting…");
        }
        let reply = self.funnel.get(cx, FunnelQuery(event));
        let Some(Some(funnel)) = reply.fresh_or_explain(ui, "Counting…") else { return };
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            verdict(ui, cx, funnel);
            for (tone, texts) in [(Tone::Warning, &funnel.disagreements), (Tone::Neutral, &funnel.caveats)] {
                texts.iter().for_each(|text| _ = widgets::notice(ui, tone, |ui| ui.label(text)));
            }
            ui.spacing_mut().item_spacing.y = 0.0;
            let mut whole = 0;
            for step in &funnel.steps {
                if matches!(step.step, StepKind::Primitives | StepKind::Fragments) {
                    whole = step.left;
                    ui.add_space(6.0);
                }
                step_row(ui, step, whole, funnel.ends_at == Some(step.step));
            }
        });
    }
}

fn verdict(ui: &mut Ui, cx: &mut PanelContext, funnel: &Funnel) {
    let Some(cause) = &funnel.cause else {
        if let Some(changed) = funnel.steps.iter().find(|step| step.step == StepKind::PixelsChanged) {
            let text = format!("The draw changes {}.", format::counted(changed.left as usize, "pixel"));
            widgets::notice(ui, Tone::Good, |ui| ui.label(text));
        }
        return;
    };
    widgets::notice(ui, Tone::Warning, |ui| ui.label(RichText::new(&cause.sentence).color(Palette::of(ui).strong)));
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = 2.0;
        ui.spacing_mut().interact_size.y = 14.0;
        cause::links(ui, cx, funnel.event, cause);
        if let Some(at) = funnel.pixel {
            let link = Link::Pixel(funnel.event, Pixel { surface: at.surface, x: at.x, y: at.y });
            cx.link_as(ui, link, format!("Pick pixel {}, {}", at.x, at.y));
        }
        if cx.journal.refusals.at(funnel.event).next().is_some() {
            cx.link_as(ui, Link::Refusal(funnel.event), "Show the cause");
        }
    });
    ui.add_space(4.0);
}

/// `whole` is the count that the step's bar is a share of.
fn step_row(ui: &mut Ui, step: &FunnelStep, whole: u64, is_end: bool) {
    let palette = Palette::of(ui);
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), LINE_HEIGHT), Sense::hover());
    let is_of_pixels = matches!(step.step, StepKind::Vertices | StepKind::PixelsCovered | StepKind::PixelsChanged);
    let bar = rect.shrink2(vec2(0.0, 1.0));
    if is_end {
        ui.painter().rect_filled(bar, RADIUS, palette.tint(Tone::Warning));
    } else if step.left > 0 && !is_of_pixels {
        let width = bar.width() * (step.left as f32 / whole.max(1) as f32).min(1.0);
        ui.painter().rect_filled(
            Rect::from_min_size(bar.min, vec2(width.max(2.0), bar.height())),
            RADIUS,
            palette.raised,
        );
    }
    // What is not exact is a bound: more may have been lost, so fewer may be left.
    let (at_least, at_most) = match step {
        FunnelStep { exact: true, .. } => ("", ""),
        FunnelStep { counted_by: Counter::Interpreter, .. } => ("≥ ", "≤ "),
        _ => ("≈ ", "≥ "),
    };
    let (left, lost) = (
        format!("{at_most}{}", format::count(step.left)),
        step.lost.map(|it| format!("{at_least}{}", format::count(it))),
    );
    let (font, colour, indent) = match step.lost {
        None => (theme::bold_font(12.5), palette.strong, 6.0),
        Some(0) if step.exact => (TextStyle::Body.resolve(ui.style()), palette.weak, 18.0),
        Some(_) => (TextStyle::Body.resolve(ui.style()), palette.text, 18.0),
    };
    let colour = if is_end { palette.warning } else { colour };
    let right = rect.right_center() - vec2(6.0, 0.0);
    let title =
        lost.as_ref().map_or_else(|| step.step.title().to_owned(), |lost| format!("{lost} {}", step.step.title()));
    let room = Rect::from_x_y_ranges(rect.left() + indent..=right.x - NUMBER_WIDTH, rect.y_range());
    widgets::paint_truncated(ui, room, &title, font.clone(), colour);
    if step.lost != Some(0) || !step.exact {
        let text = if lost.is_some() { format!("{left} left") } else { left.clone() };
        ui.painter().text(right, Align2::RIGHT_CENTER, text, font, colour);
    }
    let spoken = if lost.is_some() { title } else { format!("{title}: {left}") };
    response.widget_info(|| WidgetInfo::labeled(Role::Label, true, &spoken));
    response.on_hover_ui(|ui| {
        ui.label(match step.counted_by {
            Counter::Packet => "Counted from the draw's packet and its indices.",
            Counter::Interpreter => "Counted by running the vertex program on the interpreter.",
            Counter::Device => "Counted by drawing on the device.",
        });
        if step.step == StepKind::Fragments {
            ui.label(Term::Fragment.meaning());
        }
    });
}
