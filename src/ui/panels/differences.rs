//! Differences: where an emulator and the replay part, the suspects of each, and what the replay is compared with.

use egui::{Label, RichText, ScrollArea, Ui};

use super::Panel;
use crate::replay::differences::{Difference, Differences, Tolerance};
use crate::ui::command::Command;
use crate::ui::comparing::{self, Progress};
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::link::Link;
use crate::ui::theme::{self, Palette, Tone};
use crate::ui::widgets::{self, Icon, NumberField};

/// The unchecked observations that are listed.
const MAX_UNCHECKED: usize = 8;

#[derive(Default)]
pub struct DifferencesPanel;

impl Panel for DifferencesPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let progress = cx.shared.comparing.progress.clone();
        ui.add_enabled_ui(cx.event().is_some(), |ui| widgets::toolbar(ui, |ui| toolbar(ui, cx)));
        match progress {
            Progress::NothingToCompare => {
                let hint =
                    "Drop a PNG of what your emulator drew onto the window, or open a capture with observations.";
                widgets::empty(ui, Icon::GitCompare, "Nothing to compare", hint);
            }
            Progress::Running => widgets::waiting(ui, "Comparing…"),
            Progress::Failed(cause) => widgets::empty(ui, Icon::CircleAlert, "Nothing was compared", &cause),
            Progress::Done(found) => {
                _ = ScrollArea::vertical().auto_shrink(false).show(ui, |ui| results(ui, cx, &found))
            }
        }
    }

    fn command(&mut self, command: Command, cx: &mut PanelContext) {
        comparing::command(command, cx);
    }
}

fn toolbar(ui: &mut Ui, cx: &mut PanelContext) {
    let count = cx.shared.comparing.found().map_or(0, |found| found.differences.len());
    if count > 0 {
        let chosen = cx.shared.comparing.chosen();
        let steps = [
            (Icon::ChevronLeft, "Earlier difference", chosen.map_or(0, |index| index + count - 1)),
            (Icon::ChevronRight, "Later difference", chosen.map_or(0, |index| index + 1)),
        ];
        for (icon, name, index) in steps {
            if widgets::icon_button(ui, icon, name).clicked() {
                comparing::show(cx, index % count);
            }
        }
        ui.label(format!("{} of {}", chosen.unwrap_or(0) + 1, format::count(count as u64)));
    }
    let Tolerance { steps, float } = cx.setup().expectations.tolerance;
    ui.weak("Tolerance");
    let (field, new_steps) = NumberField::count("Colour tolerance", 0..=1023).show(ui, cx, steps.into());
    field.on_hover_text("How far a colour may be off, in 255ths; in 1023rds where both sides have more than 8 bits");
    let (field, typed) = widgets::text_field(
        ui,
        "Float tolerance",
        &float.map(|it| format!("{it:e}")).unwrap_or_default(),
        "floats",
        52.0,
    );
    field.on_hover_text("The relative error allowed in floats, depths and words of memory, such as 1e-5");
    let new_float = typed.and_then(|text| match text.trim() {
        "" => Some(None),
        text => Tolerance::parse_float(text)
            .map_err(|cause| cx.error(format!("{text} is no tolerance: {cause}.")))
            .ok()
            .map(Some),
    });
    if new_steps.is_some() || new_float.is_some() {
        let tolerance =
            Tolerance { steps: new_steps.map_or(steps, |steps| steps as u32), float: new_float.unwrap_or(float) };
        cx.change_setup(|setup| setup.expectations.tolerance = tolerance);
    }
    if ui.button("Add a file…").clicked() {
        cx.run(Command::CompareWithFile);
    }
    for (index, file) in cx.setup().expectations.files.clone().into_iter().enumerate() {
        ui.label(&file.name).on_hover_text(format!("At {} after event {}", file.address, file.event));
        if widgets::icon_button(ui, Icon::X, &format!("Stop comparing with {}", file.name)).clicked() {
            cx.change_setup(|setup| _ = setup.expectations.files.remove(index));
        }
    }
}

fn results(ui: &mut Ui, cx: &mut PanelContext, found: &Differences) {
    for unchecked in found.unchecked.iter().take(MAX_UNCHECKED) {
        widgets::notice(ui, Tone::Warning, |ui| ui.label(format!("Not checked: {unchecked}.")));
    }
    if found.unchecked.len() > MAX_UNCHECKED {
        ui.weak(format!("{} more were not checked.", found.unchecked.len() - MAX_UNCHECKED));
    }
    match found.differences.get(cx.shared.comparing.chosen().unwrap_or(0)) {
        Some(difference) => details(ui, cx, difference),
        None if found.checked > 0 => {
            let hint =
                format!("Everything in {} is within the tolerance.", format::counted(found.checked as usize, "check"));
            widgets::empty(ui, Icon::Check, "No difference", &hint);
        }
        None => {}
    }
}

fn details(ui: &mut Ui, cx: &mut PanelContext, difference: &Difference) {
    let headline = ui.add(Label::new(difference.headline(cx.journal)).wrap());
    headline.on_hover_text(format!("From {}: {}", difference.source, difference.first_values()));
    if let Some(only) = &difference.only_suspects_use {
        let others = format!("None of the frame's {} other draws and dispatches uses these.", only.others);
        for (name, list) in only.lists() {
            widgets::toolbar(ui, |ui| {
                ui.weak(format!("Only the suspects use these {name}:")).on_hover_text(&others);
                ui.label(theme::bold(list).color(Palette::of(ui).strong));
            });
        }
    }
    for suspect in &difference.suspects {
        widgets::toolbar(ui, |ui| {
            let tone = if suspect.leading { Tone::Error } else { Tone::Neutral };
            widgets::badge(ui, tone, if suspect.leading { "suspect" } else { "also wrote" });
            cx.link_as(ui, comparing::link_to(difference, suspect.event), format!("Event {}", suspect.event));
            let programs = cx.journal.outcome(suspect.event).into_iter().flat_map(|outcome| outcome.programs);
            programs.flatten().next_back().map(|program| cx.link(ui, Link::Program(program)));
            ui.weak(suspect.evidence(difference.elements.unit));
            for input in suspect.inputs.iter().filter(|_| suspect.leading) {
                ui.weak("· reads what was written by");
                cx.link(ui, Link::Event(input.event)).on_hover_text(format!("At {}", input.address));
            }
        });
    }
    for caution in difference.cautions() {
        widgets::notice(ui, Tone::Neutral, |ui| ui.label(RichText::new(format!("Note: {caution}."))));
    }
}
