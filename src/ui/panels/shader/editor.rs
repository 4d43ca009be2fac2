//! Editing a program's WGSL. naga checks the text as it is typed, and its error is marked in place.

use std::collections::BTreeMap;
use std::ops::Range;

use egui::text::LayoutJob;
use egui::{Align2, Button, FontId, Id, Margin, ScrollArea, TextEdit, Ui, vec2};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use super::colours::coloured;
use crate::analysis::ProgramHash;
use crate::translate::ENTRY_POINT;
use crate::ui::answer::{Answer, Reply};
use crate::ui::context::PanelContext;
use crate::ui::memo::Memo;
use crate::ui::program::ViewedProgram;
use crate::ui::theme::{Palette, Tone};
use crate::ui::widgets;

const NUMBERS_WIDTH: i8 = 40;

/// The coloured text, for the text's hash, the bytes in error and the theme.
type Colours = Memo<(Id, Range<usize>, bool), LayoutJob>;

/// Why naga rejects a text.
#[derive(Debug, PartialEq, Eq)]
struct WgslError {
    message: String,
    bytes: Option<Range<usize>>,
}

struct WgslDraft {
    text: String,
    /// The text that the replay had when the draft last agreed with it.
    applied: Option<String>,
}

#[derive(Default)]
pub struct WgslEditor {
    drafts: BTreeMap<ProgramHash, WgslDraft>,
    check: Answer<Option<WgslError>>,
    colours: Colours,
}

impl WgslEditor {
    pub fn begin(&mut self, viewed: &ViewedProgram, text: &str) {
        self.drafts.insert(viewed.program.linked_hash(), WgslDraft { text: text.to_owned(), applied: None });
    }

    /// Answers whether the program is being edited.
    pub fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram) -> bool {
        let program = viewed.program.linked_hash();
        let applied = cx.setup().wgsl.get(&program);
        // Revert, undo and opening a session all change the applied text from outside.
        if self.drafts.get(&program).and_then(|draft| draft.applied.as_ref()) != applied {
            self.drafts.remove(&program);
            self.drafts
                .extend(applied.map(|text| (program, WgslDraft { text: text.clone(), applied: Some(text.clone()) })));
        }
        let Some(draft) = self.drafts.get_mut(&program) else { return false };
        let text = draft.text.clone();
        let checked = self.check.compute(ui.ctx(), &draft.text, move |_| check(&text).err()).awaited(cx);
        let fault = checked.fresh().and_then(Option::as_ref);
        let is_changed = draft.applied.as_ref() != Some(&draft.text);
        let (mut discards, mut finds) = (false, false);
        ui.horizontal(|ui| {
            let can_apply = is_changed && checked.fresh().is_some() && fault.is_none();
            if ui.add_enabled(can_apply, Button::new("Apply")).on_hover_text("Replay with this text").clicked() {
                draft.applied = Some(draft.text.clone());
                cx.change_setup(|setup| _ = setup.wgsl.insert(program, draft.text.clone()));
            }
            discards = ui.add_enabled(is_changed, Button::new("Discard")).clicked();
            match (&checked, fault) {
                (Reply::Failed(error), _) => _ = ui.label(error.to_string()),
                _ if checked.is_pending() => _ = ui.weak("Checking…"),
                (_, None) => _ = widgets::badge(ui, Tone::Good, if is_changed { "naga accepts it" } else { "applied" }),
                (_, Some(fault)) => finds = fault.bytes.is_some() && ui.button("Show the error").clicked(),
            }
        });
        // Below the text, so that it does not move what is being typed.
        egui::Panel::bottom("fault").frame(egui::Frame::NONE).show_separator_line(false).show(ui, |ui| {
            if let Some(fault) = checked.newest().and_then(Option::as_ref) {
                widgets::notice(ui, Tone::Error, |ui| ui.label(&fault.message));
            }
        });
        text_field(ui, &mut draft.text, fault.and_then(|fault| fault.bytes.clone()), finds, &mut self.colours);
        if discards {
            self.drafts.remove(&program);
        }
        true
    }
}

fn text_field(ui: &mut Ui, text: &mut String, marked: Option<Range<usize>>, scrolls_to_mark: bool, job: &mut Colours) {
    let mut layouter = |ui: &Ui, text: &dyn egui::TextBuffer, _| {
        let (text, wrong) = (text.as_str(), marked.clone().unwrap_or_default());
        let key = (Id::unique(text), wrong.clone(), ui.visuals().dark_mode);
        ui.painter().layout_job(job.get(key, || coloured(ui, text, wrong)).clone())
    };
    ScrollArea::both().id_salt("draft").auto_shrink(false).show(ui, |ui| {
        let before = marked.as_ref().and_then(|bytes| text.get(..bytes.start)).map(|before| before.chars().count());
        let margin = Margin { left: NUMBERS_WIDTH, ..Margin::same(2) };
        let field = TextEdit::multiline(text).code_editor().margin(margin).desired_width(f32::INFINITY);
        let field = field.layouter(&mut layouter).show(ui);
        // Lines do not wrap, so a row is a line.
        for (row, number) in field.galley.rows.iter().zip(1..) {
            let at = field.galley_pos + vec2(-8.0, row.rect().center().y);
            if ui.clip_rect().y_range().contains(at.y) {
                ui.painter().text(at, Align2::RIGHT_CENTER, number, FontId::monospace(10.0), Palette::of(ui).weak);
            }
        }
        if let Some(letter) = before.filter(|_| scrolls_to_mark) {
            let place = field.galley.pos_from_cursor(egui::text::CCursor::new(letter));
            ui.scroll_to_rect(place.translate(field.galley_pos.to_vec2()), Some(egui::Align::Center));
        }
        field.response.response.accessible_name("WGSL text");
    });
}

fn check(text: &str) -> Result<(), WgslError> {
    let fault = |message: String, place: Option<naga::SourceLocation>| match place {
        Some(place) => WgslError {
            message: format!("Line {}: {message}", place.line_number),
            bytes: Some(place.offset as usize..(place.offset + place.length) as usize),
        },
        None => WgslError { message, bytes: None },
    };
    let module =
        naga::front::wgsl::parse_str(text).map_err(|error| fault(error.message().to_owned(), error.location(text)))?;
    Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).map_err(|error| {
        // The first span is the whole function, and the last the expression at fault.
        let place = error.spans().last().map(|(span, _)| span.location(text));
        fault(format!("{:#}", anyhow::Error::new(error.into_inner())), place)
    })?;
    if module.entry_points.iter().all(|entry| entry.name != ENTRY_POINT) {
        return Err(fault(format!("The entry point must keep its name, `{ENTRY_POINT}`."), None));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_placed_at_its_bytes() {
        let text = "@compute @workgroup_size(1)\nfn main() { let a = missing; }";
        let fault = check(text).unwrap_err();
        assert_eq!(fault.message, "Line 2: no definition in scope for identifier: `missing`");
        assert_eq!(&text[fault.bytes.unwrap()], "missing");
    }
}
