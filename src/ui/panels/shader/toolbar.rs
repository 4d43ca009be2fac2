//! The rows above the code: which program this is, exports, a dump's setup, and the edits being tried.

use std::io::{self, Write};

use egui::Ui;

use super::ProgramFacts;
use super::compare::Compare;
use crate::analysis::ProgramSetup;
use crate::isa::{Target, WaveSize};
use crate::refusal::{Refusal, Stage};
use crate::shader::{Choices, listing};
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::link::Link;
use crate::ui::panels::programs;
use crate::ui::program::{TranslatedText, ViewedProgram};
use crate::ui::theme::{self, Tone};
use crate::ui::widgets::{self, Icon, NumberField};

pub fn identity(ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram, facts: &ProgramFacts) {
    let program = &viewed.program;
    if let Some(assessment) = &viewed.assessment {
        ui.label(theme::bold(&assessment.name));
        widgets::badge(ui, programs::tone(assessment.verdict), assessment.verdict.name());
    } else {
        let programs = cx.event().and_then(|event| cx.journal.outcome(event)).map(|outcome| outcome.programs);
        for link in programs.into_iter().flatten().flatten().map(Link::Program) {
            let tab = ui.selectable_label(link == Link::Program(viewed.id), cx.name(&link));
            if tab.clicked() {
                cx.select(link);
            }
            tab.context_menu(|ui| cx.link_menu(ui, link));
            cx.note_mark(ui, link);
        }
    }
    let peak = facts.liveness.peak;
    let details = format!(
        "{}\n{}{}\nAt most {} scalar and {} vector registers are live\nHash {}",
        listing::summary(program),
        format::counted(facts.loops.count(), "loop"),
        if facts.loops.irreducible { ", with irreducible flow" } else { "" },
        peak.scalar,
        peak.vector,
        program.hash
    );
    ui.weak(format!("{}, {}", program.setup.wave, format::counted(program.instructions.len(), "instruction")))
        .on_hover_text(details);
}

pub fn exports(ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram, source: Option<&TranslatedText>) {
    let program = &viewed.program;
    let name = |extension| format!("{}_{}.{extension}", program.setup.stage, program.hash);
    egui::Popup::menu(&widgets::icon_button(ui, Icon::Download, "Export the program")).show(|ui| {
        if ui.button("Machine code…").clicked() {
            cx.export(name("bin"), bytemuck::cast_slice(&program.code).to_vec());
        }
        if ui.button("Listing…").clicked() {
            let refusals: Vec<Refusal> = viewed.refusals(cx.journal, cx).into_iter().cloned().collect();
            cx.export(name("s"), listing::annotated(program, &refusals).into_bytes());
        }
        let wgsl = ui.add_enabled(source.is_some(), egui::Button::new("WGSL…")).clicked();
        let ir = ui.add_enabled(source.is_some(), egui::Button::new("IR…")).clicked();
        let spirv = ui.add_enabled(source.is_some(), egui::Button::new("SPIR-V…")).clicked();
        match source {
            Some(source) if wgsl => cx.export(name("wgsl"), source.wgsl.text.clone().into_bytes()),
            Some(source) if ir => cx.export(name("ir"), source.ir.text.clone().into_bytes()),
            Some(source) if spirv => {
                let translation = source.translation.clone();
                let fill = move |file: &mut std::fs::File| {
                    file.write_all(bytemuck::cast_slice(&translation.spirv().map_err(io::Error::other)?))
                };
                cx.export_with(name("spv"), Box::new(fill));
            }
            _ => {}
        }
    });
}

/// How a dump is read, with what was only assumed marked. With `for_all`, a change applies to every open dump.
pub fn setup(ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram, for_all: &mut bool) {
    let Some(assessment) = &viewed.assessment else { return };
    let (shown, dumps) = (viewed.program.setup, cx.shared.dumps.set.clone());
    let dump = &dumps.distinct[viewed.id.0 as usize];
    let (chosen, mut picked, mut resets) = (cx.setup().dumps.of(dump), Choices::default(), false);
    let caption = |ui: &mut Ui, setting: &str, caption: &str| {
        match assessment.assumptions.iter().find(|assumed| assumed.setting == setting) {
            Some(assumed) if assumed.is_stated() => {
                widgets::badge(ui, Tone::Neutral, caption).on_hover_text(assumed.reason)
            }
            Some(assumed) => {
                widgets::badge(ui, Tone::Warning, format!("{caption}, assumed")).on_hover_text(assumed.reason)
            }
            None => widgets::badge(ui, Tone::Neutral, caption),
        };
    };
    widgets::toolbar(ui, |ui| {
        caption(ui, "stage", "Stage");
        picked.stage = choose(ui, chosen.stage.unwrap_or(shown.stage), Stage::ALL);
        caption(ui, "wave", "Wave");
        picked.wave = choose(ui, chosen.wave.unwrap_or(shown.wave), [WaveSize::Wave32, WaveSize::Wave64]);
        caption(ui, "target", "Target");
        picked.target = choose(ui, chosen.target.unwrap_or(shown.target), [Target::Gfx1030, Target::Gfx1013]);
        caption(ui, "user-sgprs", "User SGPRs");
        let field = NumberField::count("The number of user SGPRs", 0..=ProgramSetup::MAX_USER_SGPRS.into());
        picked.user_sgprs =
            field.show(ui, cx, chosen.user_sgprs.unwrap_or(shown.user_sgprs).into()).1.map(|it| it as u8);
        if dumps.distinct.len() > 1 {
            ui.checkbox(for_all, "Set for all dumps").on_hover_text("What was set for a single dump still wins.");
        }
        let choices = &cx.setup().dumps;
        let is_set = if *for_all { choices.all != Choices::default() } else { choices.of(dump) != choices.all };
        resets = is_set && widgets::icon_button(ui, Icon::Undo2, "Go back to what was assumed").clicked();
        if !dump.remarks.is_empty() {
            widgets::badge(ui, Tone::Warning, "Not all read").on_hover_text(dump.remarks.join("\n"));
        }
    });
    if resets || picked != Choices::default() {
        cx.change_setup(|setup| setup.dumps.set(dump, *for_all, Some(picked).filter(|_| !resets)));
    }
}

/// Gives the value that was clicked.
fn choose<T: Copy + PartialEq + ToString>(ui: &mut Ui, shown: T, values: impl IntoIterator<Item = T>) -> Option<T> {
    let clicked = values.into_iter().filter(|&value| ui.selectable_label(shown == value, value.to_string()).clicked());
    clicked.fold(None, |_, value| Some(value))
}

/// Says that the program runs with no-ops or edited WGSL, and offers to compare and to revert.
pub fn edits(ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram, compare: &mut Compare) {
    let program = viewed.program.linked_hash();
    let no_ops = cx.setup().no_ops.iter().filter(|&&site| site == viewed.site(site.offset)).count();
    let parts = [
        (no_ops > 0).then(|| format::counted(no_ops, "no-op")),
        cx.setup().wgsl.contains_key(&program).then(|| "edited WGSL".to_owned()),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    if parts.is_empty() {
        return;
    }
    widgets::notice(ui, Tone::Warning, |ui| {
        ui.label(format!("This program runs with {}.", parts.join(" and ")));
        if viewed.assessment.is_none() && ui.button("Compare before and after").clicked() {
            compare.is_open = true;
        }
        if ui.button("Revert").clicked() {
            cx.change_setup(|setup| {
                setup.no_ops.retain(|&site| site != viewed.site(site.offset));
                setup.wgsl.remove(&program);
            });
        }
    });
}
