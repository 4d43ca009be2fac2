//! The translation as WGSL or as the translator's IR, whose lines light up with the instruction that they came from.

use egui::{Align2, Color32, FontId, Role, Sense, Ui, WidgetInfo, pos2, vec2};

use super::colours::coloured;
use super::editor::WgslEditor;
use super::{AutoScroll, LINE, ShownTranslation, in_view, monospace_width};
use crate::refusal::CodeOffset;
use crate::replay::journal::ProgramId;
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::link::Link;
use crate::ui::playback::Motion;
use crate::ui::program::{SourceText, TranslatedText, ViewedProgram};
use crate::ui::theme::{self, Palette, Tone};
use crate::ui::widgets::{self, Icon};

/// The width of the line numbers, and the most of a line that is shown, in characters.
const NUMBERS: f32 = 6.0;
const MAX_LINE_LENGTH: usize = 400;

#[derive(Default)]
pub struct TranslationView {
    scroll: AutoScroll<(ProgramId, bool, Option<CodeOffset>)>,
    pub shows_ir: bool,
    editor: WgslEditor,
}

impl TranslationView {
    pub fn show(
        &mut self,
        ui: &mut Ui,
        cx: &mut PanelContext,
        viewed: &ViewedProgram,
        translated: Option<&ShownTranslation>,
    ) {
        if !self.shows_ir && self.editor.show(ui, cx, viewed) {
            return;
        }
        match translated.map(Option::as_deref) {
            None if cx.motion != Motion::Paused => widgets::waiting(ui, "Pause to see the translation."),
            None => widgets::waiting(ui, "Translating…"),
            Some(None) => {
                let text = match viewed.refusals(cx.journal, cx).first() {
                    Some(refusal) => &refusal.next_step,
                    None => "The event was refused or skipped before its programs were translated.",
                };
                widgets::empty(ui, Icon::CircleAlert, "Not translated", text);
            }
            Some(Some(Err(error))) => widgets::empty(ui, Icon::CircleAlert, "No WGSL", error),
            Some(Some(Ok(source))) => {
                let text = if self.shows_ir { &source.ir } else { &source.wgsl };
                self.heading(ui, viewed, source, text);
                self.lines(ui, cx, viewed, text);
            }
        }
    }

    fn heading(&mut self, ui: &mut Ui, viewed: &ViewedProgram, source: &TranslatedText, text: &SourceText) {
        ui.horizontal(|ui| {
            if viewed.assessment.is_none() && !self.shows_ir {
                let edit = ui.button((theme::icon(Icon::Pencil), "Edit the WGSL"));
                if edit.on_hover_text("Change the WGSL and replay with it").clicked() {
                    self.editor.begin(viewed, &text.text);
                }
            }
            widgets::badge(ui, Tone::Neutral, source.form.to_string()).on_hover_text(&source.reason);
            ui.weak(format::counted(text.lines.len(), "line"));
            let notes = &source.translation.notes;
            if !notes.is_empty() {
                widgets::badge(ui, Tone::Warning, format::counted(notes.len(), "note"))
                    .on_hover_text(notes.join("\n\n"));
            }
            if viewed.offset.is_some_and(|offset| text.first_line_of(offset).is_none()) {
                let why = "It has no effect, was folded into another, or runs once for each draw on the CPU.";
                ui.weak("none from this instruction").on_hover_text(why);
            }
        });
    }

    fn lines(&mut self, ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram, source: &SourceText) {
        let (palette, letter) = (Palette::of(ui), monospace_width(ui));
        let first = || viewed.offset.map_or(source.first_instruction_line(), |offset| source.first_line_of(offset));
        let area = self.scroll.area(ui, (viewed.id, self.shows_ir, viewed.offset), LINE, first);
        ui.spacing_mut().item_spacing.y = 0.0;
        area.id_salt((viewed.id, self.shows_ir)).show_rows(ui, LINE, source.lines.len(), |ui, range| {
            self.scroll.in_view = range.clone();
            let width = (NUMBERS + source.widest.min(MAX_LINE_LENGTH) as f32) * letter;
            for number in range {
                let (bytes, origin) = source.lines[number].clone();
                let text = &source.text[bytes];
                let (id, rect) = ui.allocate_space(vec2(width.max(ui.available_width()), LINE));
                let response = ui.interact(in_view(ui, rect), id, Sense::click());
                response.widget_info(|| WidgetInfo::labeled(Role::Label, true, text));
                let fill = match origin {
                    Some(_) if origin == viewed.offset => palette.selected,
                    Some(_) if response.hovered() => palette.raised,
                    _ => Color32::TRANSPARENT,
                };
                ui.painter().rect_filled(rect, 0, fill);
                let margin = pos2(rect.left() + (NUMBERS - 1.5) * letter, rect.center().y);
                ui.painter().text(margin, Align2::RIGHT_CENTER, number + 1, FontId::monospace(10.0), palette.weak);
                let galley =
                    ui.painter().layout_job(coloured(ui, &text[..text.floor_char_boundary(MAX_LINE_LENGTH)], 0..0));
                ui.painter().galley(margin + vec2(letter, -galley.size().y / 2.0), galley, palette.text);
                if let Some(offset) = origin.filter(|_| response.clicked()) {
                    cx.select(Link::Instruction(viewed.id, offset));
                }
            }
        });
    }
}
