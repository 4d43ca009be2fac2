//! The rows above the code: which program this is, search, exports, a dump's setup, and the edits being tried.

use std::io::{self, Write};

use egui::{DragValue, Key, Ui};

use super::ProgramFacts;
use super::compare::Compare;
use crate::analysis::ProgramSetup;
use crate::isa::{Target, WaveSize};
use crate::refusal::{Refusal, Stage};
use crate::shader::{Choices, listing};
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::link::Link;
use crate::ui::memo::Memo;
use crate::ui::panels::programs;
use crate::ui::program::{ByPointer, TranslatedText, ViewedProgram};
use crate::ui::theme::{self, Tone};
use crate::ui::widgets::{self, Icon};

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

#[derive(Default)]
pub struct FindBar {
    text: String,
    texts: Memo<ByPointer, Vec<String>>,
    searched: Option<(ByPointer, String)>,
    /// Positions of instructions, rising.
    matches: Vec<usize>,
}

impl FindBar {
    pub fn has(&self, index: usize) -> bool {
        self.matches.binary_search(&index).is_ok()
    }

    pub fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram) {
        let field = widgets::filter_field(ui, &mut self.text, "Find in code", 120.0);
        let wanted = Some((viewed.key(), self.text.trim().to_lowercase()));
        if self.searched != wanted {
            self.searched = wanted;
            self.find(viewed);
        }
        if self.text.trim().is_empty() {
            return;
        }
        let (here, count) = (viewed.index(), self.matches.len());
        let before = self.matches.partition_point(|&index| Some(index) < here);
        let is_on_match = here.is_some_and(|index| self.has(index));
        ui.weak(if is_on_match { format!("{} of {count}", before + 1) } else { format!("{count} found") });
        let entered = field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
        if entered {
            field.request_focus();
        }
        let backwards = widgets::icon_button(ui, Icon::ChevronUp, "Previous match").clicked();
        let forwards = widgets::icon_button(ui, Icon::ChevronDown, "Next match").clicked();
        let next = match () {
            () if count == 0 => return,
            () if backwards || entered && ui.input(|input| input.modifiers.shift) => before + count - 1,
            () if forwards || entered => before + usize::from(is_on_match),
            () if field.changed() => before,
            () => return,
        };
        cx.select(Link::Instruction(viewed.id, viewed.program.instructions[self.matches[next % count]].offset));
    }

    /// Looks in the offset, the text and the raw words.
    fn find(&mut self, viewed: &ViewedProgram) {
        let (program, query) = (&viewed.program, self.text.trim().to_lowercase());
        self.matches.clear();
        if !query.is_empty() {
            let texts = self.texts.get(viewed.key(), || {
                let lines =
                    program.instructions.iter().map(|it| format!("{} {it} {}", it.offset, program.raw_words(it)));
                lines.map(|line| line.to_lowercase()).collect()
            });
            self.matches.extend((0..texts.len()).filter(|&index| texts[index].contains(&query)));
        }
    }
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
        let spirv = ui.add_enabled(source.is_some(), egui::Button::new("SPIR-V…")).clicked();
        match source {
            Some(source) if wgsl => cx.export(name("wgsl"), source.wgsl.clone().into_bytes()),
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

/// How a dump is read, with what was only assumed marked.
pub fn setup(ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram) {
    let Some(assessment) = &viewed.assessment else { return };
    let dumps = cx.shared.dumps.dumps().clone();
    let remarks = dumps.get(viewed.id.0 as usize).map_or(&[][..], |dump| &dump.remarks);
    let chosen = cx.shared.dumps.choices.entry(viewed.id).or_default();
    let shown = viewed.program.setup;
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
        choose(ui, &mut chosen.stage, shown.stage, [Stage::Vertex, Stage::Pixel, Stage::Compute]);
        caption(ui, "wave", "Wave");
        choose(ui, &mut chosen.wave, shown.wave, [WaveSize::Wave32, WaveSize::Wave64]);
        caption(ui, "target", "Target");
        choose(ui, &mut chosen.target, shown.target, [Target::Gfx1030, Target::Gfx1013]);
        caption(ui, "user-sgprs", "User SGPRs");
        let mut count = chosen.user_sgprs.unwrap_or(shown.user_sgprs);
        if ui
            .add(DragValue::new(&mut count).range(0..=ProgramSetup::MAX_USER_SGPRS))
            .accessible_name("User SGPRs")
            .changed()
        {
            chosen.user_sgprs = Some(count);
        }
        if *chosen != Choices::default()
            && widgets::icon_button(ui, Icon::Undo2, "Go back to what was assumed").clicked()
        {
            *chosen = Choices::default();
        }
        if !remarks.is_empty() {
            widgets::badge(ui, Tone::Warning, "Not all read").on_hover_text(remarks.join("\n"));
        }
    });
    cx.shared.dumps.choices.retain(|_, chosen| *chosen != Choices::default());
}

fn choose<T: Copy + PartialEq + ToString>(
    ui: &mut Ui,
    chosen: &mut Option<T>,
    shown: T,
    values: impl IntoIterator<Item = T>,
) {
    for value in values {
        if ui.selectable_label(chosen.unwrap_or(shown) == value, value.to_string()).clicked() {
            *chosen = Some(value);
        }
    }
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
