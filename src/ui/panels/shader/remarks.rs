//! What follows an instruction in the listing, and its menu.

use std::collections::BTreeSet;

use egui::{Label, Ui};

use super::code::{MAX_LINKS, RowContext};
use crate::analysis::can_be_no_op;
use crate::isa::{Encoding, Instruction};
use crate::refusal::CodeOffset;
use crate::ui::command::Command;
use crate::ui::context::PanelContext;
use crate::ui::link::Link;
use crate::ui::program::{ViewedProgram, code};
use crate::ui::theme::{Palette, Tone};
use crate::ui::{format, widgets};

/// The tooltip has the rest.
const WORDS_IN_ROW: usize = 4;

pub fn remarks(ui: &mut Ui, cx: &mut PanelContext, listing: &RowContext, instruction: &Instruction) {
    let (viewed, program, offset) = (listing.viewed, &listing.viewed.program, instruction.offset);
    if let Ok(index) = listing.loads.binary_search_by_key(&offset, |load| load.offset) {
        loaded(ui, &listing.loads[index].words);
    }
    let targets = program.layout.targets(instruction).into_iter().filter(|_| !program.layout.is_lost(instruction));
    let targets = targets.filter_map(|target| u32::try_from(target).ok()).map(CodeOffset);
    for (target, block) in targets.filter_map(|target| Some((target, program.block_at(target)?))).take(MAX_LINKS) {
        cx.link_as(ui, Link::Instruction(viewed.id, target), format!("→ {block}"));
    }
    if let Some(access) = program.slots.access_at(offset) {
        cx.link_as(ui, Link::Slot(viewed.id, offset), access.slot.to_string())
            .on_hover_text(access.sharing.to_string());
    } else if instruction.encoding == Encoding::Mimg {
        cx.link_as(ui, Link::Slot(viewed.id, offset), "descriptors").on_hover_text("Show where they come from");
    }
    if cx.setup().no_ops.contains(&viewed.site(offset)) {
        widgets::badge(ui, Tone::Warning, "made a no-op");
    }
    if let Some(condition) = cx.setup().conditions.get(&viewed.site(offset)) {
        widgets::badge(ui, Tone::Error, format!("break if {condition}"));
    }
    cx.note_mark(ui, Link::Instruction(viewed.id, offset));
}

/// A no-op that a session already has can always be undone.
pub fn can_toggle_no_op(cx: &PanelContext, viewed: &ViewedProgram, instruction: &Instruction) -> bool {
    can_be_no_op(instruction) || cx.setup().no_ops.contains(&viewed.site(instruction.offset))
}

pub fn toggle<T: Ord>(set: &mut BTreeSet<T>, member: T) {
    if !set.remove(&member) {
        set.insert(member);
    }
}

pub fn menu(ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram, instruction: &Instruction) {
    let (site, link) = (viewed.site(instruction.offset), Link::Instruction(viewed.id, instruction.offset));
    let is_no_op = cx.setup().no_ops.contains(&site);
    let action = if is_no_op { "Restore the instruction" } else { "Turn into a no-op" };
    if can_toggle_no_op(cx, viewed, instruction) && ui.button(action).clicked() {
        cx.change_setup(|setup| toggle(&mut setup.no_ops, site));
        cx.select(link);
    }
    for (title, command) in [
        ("Set or clear breakpoint", Command::ToggleBreakpoint),
        ("Break on a condition…", Command::EditCondition),
        ("Run the debugger to here", Command::RunToCursor),
    ] {
        if ui.button(title).clicked() {
            cx.select(link);
            cx.run(command);
        }
    }
    ui.separator();
    if ui.button("Copy the instruction").clicked() {
        let words = viewed.program.raw_words(instruction);
        ui.ctx().copy_text(format!("{instruction} ; {}: {words}", instruction.offset));
    }
    cx.link_menu(ui, link);
}

/// What a draw-uniform load gave in the selected event.
fn loaded(ui: &mut Ui, words: &[u32]) {
    let more = if words.len() > WORDS_IN_ROW { ", …" } else { "" };
    let text = code(format!("= {}{more}", readings(words)[..words.len().min(WORDS_IN_ROW)].join(", ")));
    ui.add(Label::new(text.color(Palette::of(ui).good)).extend()).on_hover_ui(|ui| {
        ui.label("The CPU ran this load for the selected event, and it gave:");
        for (word, offset) in words.iter().zip((0..).step_by(4)) {
            ui.monospace(format!("+{offset:<3}{word:#010x}  {:>11}  {:?}", word.cast_signed(), f32::from_bits(*word)));
        }
    });
}

/// Numbers if every word looks like one. Otherwise it is probably an address or a descriptor, and all are in hex.
fn readings(words: &[u32]) -> Vec<String> {
    let number = |&word: &u32| match f32::from_bits(word) {
        _ if word.cast_signed().unsigned_abs() < 1 << 16 => Some(word.cast_signed().to_string()),
        float if float.fract() == 0.0 && float.abs() < 1e6 => Some(format!("{float:?}")),
        float => (1e-6..1e7).contains(&float.abs()).then(|| format::real(float)),
    };
    let numbers: Option<Vec<_>> = words.iter().map(number).collect();
    numbers.unwrap_or_else(|| words.iter().map(|word| format!("{word:#010x}")).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constants_are_shown_as_numbers_and_descriptors_in_hex() {
        assert_eq!(readings(&[1f32.to_bits(), 0.25f32.to_bits(), 7, u32::MAX]), ["1.0", "0.25", "7", "-1"]);
        assert_eq!(readings(&[0x0012_0000, 0x8001]), ["0x00120000", "0x00008001"]);
    }
}
