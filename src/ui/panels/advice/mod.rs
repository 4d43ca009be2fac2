//! Advice: findings about the selected event's fetches and stores, the figures behind them, and timings.

mod figures;
#[cfg(test)]
mod tests;
mod timing;

use egui::{ComboBox, DragValue, Frame, Label, Margin, ScrollArea, Ui};

use super::Panel;
use crate::advice::{Advice, AdviceOptions, AdviceQuery, Basis, CacheShape, Finding};
use crate::refusal::Refusal;
use crate::replay::journal::ProgramId;
use crate::ui::answer::Answer;
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::link::Link;
use crate::ui::playback::Motion;
use crate::ui::theme::{self, Palette, RADIUS, Tone};
use crate::ui::widgets::{self, Icon};
use figures::AdviceFigures;
use timing::Timings;

const INSTRUCTIONS_IN_VIEW: usize = 6;
const BASIS_WIDTH: f32 = 92.0;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum AdviceTab {
    #[default]
    Findings,
    Fetches,
    Stores,
    Timing,
}

#[derive(Default)]
pub struct AdvicePanel {
    options: AdviceOptions,
    advice: Answer<Result<Vec<Advice>, Refusal>>,
    tab: AdviceTab,
    figures: AdviceFigures,
    timings: Timings,
}

/// The advice on one program, with the program's place in the journal.
type Advised<'a> = (ProgramId, &'a Advice);

impl Panel for AdvicePanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let Some(event) = cx.event().filter(|_| cx.motion == Motion::Paused && cx.program().is_some()) else {
            let hint = "Pause on a draw or a dispatch to see how its fetches and stores use memory.";
            return widgets::empty(ui, Icon::Lightbulb, "No draw or dispatch is selected", hint);
        };
        widgets::toolbar(ui, |ui| self.controls(ui));
        if self.tab == AdviceTab::Timing {
            return self.timings.show(ui, cx, event);
        }
        let options = self.options;
        let advice =
            match self.advice.get(cx, AdviceQuery(event, options)).fresh_or_explain(ui, "Running sampled waves…") {
                Some(Ok(advice)) => advice,
                Some(Err(refusal)) => {
                    return widgets::refused(ui, Icon::Lightbulb, "The event cannot be run", refusal);
                }
                None => return,
            };
        let programs = cx.journal.outcome(event).into_iter().flat_map(|outcome| outcome.programs).flatten();
        let advised: Vec<Advised> = programs.zip(advice).collect();
        match self.tab {
            AdviceTab::Fetches => self.figures.fetches(ui, cx, &advised, (event, options)),
            AdviceTab::Stores => self.figures.stores(ui, cx, &advised, (event, options)),
            _ => findings(ui, cx, &advised),
        }
    }
}

impl AdvicePanel {
    fn controls(&mut self, ui: &mut Ui) {
        let tabs = [
            (AdviceTab::Findings, "Findings"),
            (AdviceTab::Fetches, "Fetches"),
            (AdviceTab::Stores, "Stores"),
            (AdviceTab::Timing, "Timing"),
        ];
        widgets::segmented(ui, &mut self.tab, &tabs);
        if self.tab == AdviceTab::Timing {
            return;
        }
        ui.separator();
        ui.label("Cache").on_hover_text("A fully associative model, in which the least recently used line goes first.");
        let cache = &mut self.options.cache;
        let (mut kibibytes, mut line) = (cache.bytes() >> 10, cache.line_bytes());
        let presets = [(CacheShape::SMALL.bytes() >> 10, "16 KiB"), (CacheShape::LARGE.bytes() >> 10, "32 KiB")];
        widgets::segmented(ui, &mut kibibytes, &presets);
        ui.weak("or");
        ui.add(DragValue::new(&mut kibibytes).range(1..=1 << 20).suffix(" KiB").update_while_editing(false));
        ComboBox::from_id_salt("line").selected_text(format!("lines of {line} B")).show_ui(ui, |ui| {
            [32, 64, 128, 256]
                .into_iter()
                .for_each(|bytes| _ = ui.selectable_value(&mut line, bytes, format!("{bytes} B")));
        });
        *cache = CacheShape::new(kibibytes << 10, line).unwrap_or(*cache);
        let waves = DragValue::new(&mut self.options.waves).range(1..=AdviceOptions::MAX_WAVES).suffix(" waves");
        ui.add(waves.update_while_editing(false)).on_hover_text("About how many waves of each program are run.");
    }
}

fn findings(ui: &mut Ui, cx: &mut PanelContext, advised: &[Advised]) {
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        for &(program, advice) in advised.iter().rev() {
            widgets::toolbar(ui, |ui| {
                cx.link(ui, Link::Program(program));
                let waves = format::counted(advice.waves as usize, "wave");
                let extent = if advice.exhaustive { "all of them" } else { "a sample" };
                ui.weak(format!("{} in {waves} ({extent})", format::counted(advice.findings.len(), "finding")));
            });
            if let Some(stopped) = &advice.stopped {
                widgets::notice(ui, Tone::Warning, |ui| ui.label(format!("The run stopped early: {stopped}")));
            }
            for (number, finding) in advice.findings.iter().enumerate() {
                ui.push_id((program, number), |ui| card(ui, cx, program, finding));
            }
        }
        if advised.iter().all(|(_, advice)| advice.findings.is_empty() && advice.stopped.is_none()) {
            let sought = "No incoherent or dependent fetch, missing mips, gather, or typed, scattered or racing store \
                was seen. Fetches and Stores have the figures for each instruction.";
            widgets::empty(ui, Icon::Check, "Nothing stands out", sought);
        }
    });
}

fn card(ui: &mut Ui, cx: &mut PanelContext, program: ProgramId, finding: &Finding) {
    let palette = Palette::of(ui);
    Frame::new().stroke((1.0, palette.border)).corner_radius(RADIUS).inner_margin(Margin::symmetric(8, 5)).show(
        ui,
        |ui| {
            ui.set_width(ui.available_width());
            ui.spacing_mut().interact_size.y = 18.0;
            widgets::toolbar(ui, |ui| {
                ui.label(theme::bold(finding.kind.title()).color(palette.strong)).on_hover_text(finding.kind.name());
                let links: Vec<_> = finding.offsets.iter().map(|&offset| Link::Instruction(program, offset)).collect();
                cx.links(ui, &links, INSTRUCTIONS_IN_VIEW);
            });
            for evidence in &finding.evidence {
                let (tone, meaning) = match evidence.basis {
                    Basis::Measured => {
                        (Tone::Good, "Counted from the event's real addresses, as the interpreter ran it.")
                    }
                    Basis::Modelled => (Tone::Pipeline, "This comes from the cache model, not from a chip."),
                    Basis::Code => (Tone::Accent, "Read from the code and its descriptors."),
                };
                captioned(
                    ui,
                    |ui| widgets::badge(ui, tone, evidence.basis.to_string()).on_hover_text(meaning),
                    &evidence.text,
                );
            }
            captioned(ui, |ui| widgets::badge(ui, Tone::Neutral, "advice"), &finding.suggestion);
        },
    );
}

fn captioned(ui: &mut Ui, caption: impl FnOnce(&mut Ui) -> egui::Response, text: &str) {
    ui.horizontal_top(|ui| {
        let width = caption(ui).rect.width();
        ui.add_space((BASIS_WIDTH - width).max(0.0));
        ui.add(Label::new(text).wrap());
    });
}
