//! The translation, whose lines light up with the instruction that they came from.

use egui::text::{LayoutJob, TextFormat};
use egui::{Align2, Color32, FontId, Role, Sense, TextStyle, Ui, WidgetInfo, pos2, vec2};

use super::editor::WgslEditor;
use super::{AutoScroll, LINE, ShownTranslation, in_view, monospace_width};
use crate::refusal::CodeOffset;
use crate::replay::journal::ProgramId;
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::link::Link;
use crate::ui::playback::Motion;
use crate::ui::program::{TranslatedText, ViewedProgram};
use crate::ui::theme::{self, Palette, Tone};
use crate::ui::widgets::{self, Icon};

/// The width of the line numbers, and the most of a line that is shown, in characters.
const NUMBERS: f32 = 6.0;
const MAX_LINE_LENGTH: usize = 400;

#[derive(Default)]
pub struct Wgsl {
    scroll: AutoScroll<(ProgramId, Option<CodeOffset>)>,
    editor: WgslEditor,
}

impl Wgsl {
    pub fn show(
        &mut self,
        ui: &mut Ui,
        cx: &mut PanelContext,
        viewed: &ViewedProgram,
        translated: Option<&ShownTranslation>,
    ) {
        if self.editor.show(ui, cx, viewed) {
            return;
        }
        match translated.map(Option::as_deref) {
            None if cx.motion != Motion::Paused => widgets::waiting(ui, "Pause to see the WGSL."),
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
                self.heading(ui, viewed, source);
                self.lines(ui, cx, viewed, source);
            }
        }
    }

    fn heading(&mut self, ui: &mut Ui, viewed: &ViewedProgram, source: &TranslatedText) {
        ui.horizontal(|ui| {
            if viewed.assessment.is_none() {
                let edit = ui.button((theme::icon(Icon::Pencil), "Edit the WGSL"));
                if edit.on_hover_text("Change the WGSL and replay with it").clicked() {
                    self.editor.begin(viewed, &source.wgsl);
                }
            }
            widgets::badge(ui, Tone::Neutral, source.form.to_string()).on_hover_text(&source.reason);
            ui.weak(format::counted(source.lines.len(), "line"));
            let notes = &source.translation.notes;
            if !notes.is_empty() {
                widgets::badge(ui, Tone::Warning, format::counted(notes.len(), "note"))
                    .on_hover_text(notes.join("\n\n"));
            }
            if viewed.offset.is_some_and(|offset| source.first_line_of(offset).is_none()) {
                let why = "It has no effect, was folded into another, or runs once for each draw on the CPU.";
                ui.weak("none from this instruction").on_hover_text(why);
            }
        });
    }

    fn lines(&mut self, ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram, source: &TranslatedText) {
        let (palette, letter) = (Palette::of(ui), monospace_width(ui));
        let first = || viewed.offset.map_or(source.first_instruction_line(), |offset| source.first_line_of(offset));
        let area = self.scroll.area(ui, (viewed.id, viewed.offset), LINE, first);
        ui.spacing_mut().item_spacing.y = 0.0;
        area.id_salt(viewed.id).show_rows(ui, LINE, source.lines.len(), |ui, range| {
            self.scroll.in_view = range.clone();
            let width = (NUMBERS + source.widest.min(MAX_LINE_LENGTH) as f32) * letter;
            for number in range {
                let (bytes, origin) = source.lines[number].clone();
                let text = &source.wgsl[bytes];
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
                let galley = ui.painter().layout_job(coloured(ui, &text[..text.floor_char_boundary(MAX_LINE_LENGTH)]));
                ui.painter().galley(margin + vec2(letter, -galley.size().y / 2.0), galley, palette.text);
                if let Some(offset) = origin.filter(|_| response.clicked()) {
                    cx.select(Link::Instruction(viewed.id, offset));
                }
            }
        });
    }
}

/// Keywords, numbers and calls in colours of their own.
fn coloured(ui: &Ui, line: &str) -> LayoutJob {
    const KEYWORDS: &str =
        "let var const fn struct if else loop break continue continuing return switch case default discard";
    let (palette, font) = (Palette::of(ui), TextStyle::Monospace.resolve(ui.style()));
    let in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let (mut job, mut rest) = (LayoutJob::default(), line);
    while let Some(first) = rest.chars().next() {
        let token;
        (token, rest) = rest.split_at(rest.find(|letter| in_word(letter) != in_word(first)).unwrap_or(rest.len()));
        let colour = match () {
            () if !in_word(first) => palette.weak,
            () if first.is_ascii_digit() => palette.good,
            () if KEYWORDS.split(' ').any(|keyword| keyword == token) => palette.pipeline,
            () if rest.starts_with(['(', '<']) => palette.texture,
            () => palette.text,
        };
        job.append(token, 0.0, TextFormat::simple(font.clone(), colour));
    }
    job
}
