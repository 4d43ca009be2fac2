//! The constants that the selected event's programs load, four words a row, under the offsets of their listings.

use egui::{Label, RichText, ScrollArea, Ui, vec2};

use crate::replay::query::{ConstantValue, ConstantWord, ConstantsQuery, SlotConstants};
use crate::ui::answer::Answer;
use crate::ui::context::PanelContext;
use crate::ui::link::Link;
use crate::ui::theme::{self, Palette};
use crate::ui::widgets::{self, Icon};
use crate::ui::{cause, format};

const ROW_BYTES: i32 = 16;
const OFFSET_WIDTH: f32 = 40.0;
const LINE_HEIGHT: f32 = 18.0;

#[derive(Default)]
pub struct ConstantList {
    in_hex: bool,
    slots: Answer<Vec<SlotConstants>>,
}

impl ConstantList {
    pub fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let Some(slots) = self.slots.at_event(cx, ConstantsQuery).or_explain(ui) else { return };
        if slots.is_empty() {
            let hint = "This event's programs make no scalar load. Their user data is under Bindings.";
            return widgets::empty(ui, Icon::SlidersHorizontal, "No constants", hint);
        }
        ui.checkbox(&mut self.in_hex, "Hexadecimal");
        ui.spacing_mut().item_spacing = vec2(4.0, 0.0);
        ui.spacing_mut().interact_size.y = LINE_HEIGHT;
        ScrollArea::vertical().id_salt("constants").auto_shrink(false).show(ui, |ui| {
            slots.iter().for_each(|slot| show_slot(ui, cx, slot, self.in_hex));
        });
    }
}

fn show_slot(ui: &mut Ui, cx: &mut PanelContext, slot: &SlotConstants, in_hex: bool) {
    ui.add_space(6.0);
    ui.horizontal(|ui| {
        ui.label(theme::bold(format!("{} {}", slot.stage, slot.slot)).color(Palette::of(ui).strong));
        cx.link(ui, Link::Address(slot.base));
    });
    let program = cause::program_of(cx, cx.selection.event, slot.stage);
    let width = ((ui.available_width() - OFFSET_WIDTH) / 4.0 - 6.0).clamp(30.0, 90.0);
    let is_bits =
        |word: &ConstantWord| matches!(word.value, ConstantValue::Word(bits) if !format::is_likely_float(bits));
    let in_hex = in_hex || slot.is_table && slot.words.iter().any(is_bits);
    let code = |text: String| RichText::new(text).monospace().size(11.0);
    for row in slot.words.chunk_by(|a, b| a.offset.div_euclid(ROW_BYTES) == b.offset.div_euclid(ROW_BYTES)) {
        let start = row[0].offset.div_euclid(ROW_BYTES) * ROW_BYTES;
        ui.horizontal(|ui| {
            cell(ui, OFFSET_WIDTH, |ui| match program {
                Some(program) => _ = cx.link_as(ui, Link::Instruction(program, row[0].load), code(offset_text(start))),
                None => _ = ui.label(code(offset_text(start))),
            });
            for column in 0..ROW_BYTES / 4 {
                cell(ui, width, |ui| {
                    let Some(word) = row.iter().find(|word| word.offset.rem_euclid(ROW_BYTES) / 4 == column) else {
                        return;
                    };
                    let (text, meaning) = match word.value {
                        ConstantValue::Word(bits) => (
                            code(if in_hex { format!("{bits:08x}") } else { format::word(bits) }),
                            format!("{bits:#010x} = {} = {:?}", bits.cast_signed(), f32::from_bits(bits)),
                        ),
                        ConstantValue::OutOfRange => (
                            code("past end".into()).color(Palette::of(ui).warning),
                            "out of range, so it reads as 0".into(),
                        ),
                        ConstantValue::NotCaptured => (code("··".into()).weak(), "not captured".into()),
                    };
                    let hint = format!("{}: {meaning}\nLoaded at {}", offset_text(word.offset), word.load);
                    ui.add(Label::new(text).truncate().show_tooltip_when_elided(false)).on_hover_text(hint);
                });
            }
        });
    }
}

fn cell(ui: &mut Ui, width: f32, contents: impl FnOnce(&mut Ui)) {
    ui.allocate_ui_with_layout(vec2(width, LINE_HEIGHT), egui::Layout::left_to_right(egui::Align::Center), |ui| {
        ui.set_min_width(width);
        contents(ui);
    });
}

/// As the listing prints a scalar load's offset.
fn offset_text(offset: i32) -> String {
    format!("{}{:#x}", if offset < 0 { "-" } else { "" }, offset.unsigned_abs())
}
