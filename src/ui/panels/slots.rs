//! The Buffer slots panel: a program's slots, why each access is in its slot, and where its descriptor came from.

use egui::{Label, ScrollArea, Ui};

use super::Panel;
use crate::analysis::{Sharing, SlotId, SlotKind};
use crate::isa::Instruction;
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::glossary::Term;
use crate::ui::link::Link;
use crate::ui::program::{BoundRanges, DefinitionChain, ViewedProgram, code, slot_controls};
use crate::ui::theme::{ROW_HEIGHT, Tone};
use crate::ui::widgets::{self, Column, Explained, Icon, Table, TableCell, TableContents};

const COLUMNS: &[Column] = &[
    Column::number("Slot", 30.0).explained(Term::Slot),
    Column::new("Kind", 68.0).explained(Term::Computed),
    Column::new("Source", 50.0),
    Column::number("Reach", 48.0).explained(Term::Reach),
    Column::number("Uses", 34.0),
    Column::new("Bound at", 108.0),
    Column::number("Bytes", 54.0),
    Column::new("Through", 130.0),
];

#[derive(Default)]
pub struct SlotsPanel {
    table: Table,
    ranges: BoundRanges,
    chain: DefinitionChain,
}

impl Panel for SlotsPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let Some(viewed) = ViewedProgram::or_explain(ui, cx, "its buffer slots") else { return };
        let (program, slots) = (&viewed.program, &viewed.program.slots);
        let ranges = self.ranges.get(cx, &viewed);
        let cell = |row: usize, column| {
            let (slot, range) = (&slots.all[row], ranges.and_then(|ranges| ranges.get(&SlotId(row as u32))));
            match column {
                0 => TableCell::Count(row as u64),
                1 => TableCell::Badge(
                    if slot.kind == SlotKind::Traced { Tone::Good } else { Tone::Pipeline },
                    slot.kind.to_string(),
                ),
                2 => TableCell::Link(Link::Instruction(viewed.id, slot.accesses[0])),
                3 => slot.reach.map_or(TableCell::text("all"), |bytes| TableCell::Bytes(bytes.into())),
                4 => TableCell::Count(slot.accesses.len() as u64),
                5 => range.map_or(TableCell::Empty, |span| TableCell::Link(Link::Address(span.start))),
                6 => match BoundRanges::added_register(program, SlotId(row as u32)) {
                    Some(register) => TableCell::code(format!("+ {register}")),
                    None => range.map_or(TableCell::Empty, |span| TableCell::Bytes(span.bytes)),
                },
                _ => TableCell::code(&slot.description),
            }
        };
        let instruction = viewed.index().map(|index| &program.instructions[index]);
        let instruction = instruction.filter(|instruction| !DefinitionChain::registers(instruction).is_empty());
        let instruction = instruction.or_else(|| program.instruction_at(slots.accesses.first()?.offset));
        let selected = instruction.and_then(|instruction| program.slot_of(instruction.offset));
        let rows = TableContents::new("slots", COLUMNS, slots.total(), &cell)
            .version((program.hash, program.settings, cx.selection.event, ranges.is_some()))
            .selected(selected.map(SlotId::index));
        widgets::toolbar(ui, |ui| {
            totals(ui, &viewed);
            ui.separator();
            slot_controls(ui, cx);
            ui.separator();
            self.table.controls(ui, cx, &rows);
        });
        let Some(instruction) = instruction else {
            let hint = "This program makes no scalar or buffer access.";
            return widgets::empty(ui, Icon::Database, "No buffer slots", hint);
        };
        let side = egui::Panel::right("access").frame(widgets::side_frame()).resizable(true);
        side.default_size(0.38 * ui.available_width()).show(ui, |ui| {
            ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
                if let Some(slot) = selected {
                    accesses(ui, cx, &viewed, slot, instruction);
                }
                self.chain.show(ui, cx, &viewed, instruction);
            });
        });
        if let Some(row) = self.table.body(ui, cx, &rows) {
            cx.select(Link::Slot(viewed.id, slots.all[row].accesses[0]));
        }
    }

    fn follow(&mut self, link: Link, _: &mut PanelContext) -> bool {
        matches!(link, Link::Slot(..))
    }
}

fn totals(ui: &mut Ui, viewed: &ViewedProgram) {
    let (slots, limit) = (&viewed.program.slots, viewed.program.settings.slot_limit);
    let text = format!("{} of {limit}", slots.total());
    widgets::gauge(ui, Tone::Accent, slots.total() as u64, limit.into(), &text).explained(Term::Slot);
    widgets::figure(ui, "Traced", (slots.total() - slots.computed()).to_string()).explained(Term::Traced);
    widgets::figure(ui, "Computed", slots.computed().to_string()).explained(Term::Computed);
    widgets::figure(ui, "Without sharing", slots.total_without_sharing().to_string())
        .on_hover_text("The total if every computed access took a slot of its own.");
}

fn accesses(ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram, id: SlotId, selected: &Instruction) {
    const IN_VIEW: f32 = 3.0;
    let slots = &viewed.program.slots;
    let offsets = &slots.all[id.index()].accesses;
    let count = if offsets.len() == 1 {
        "1 access".to_owned()
    } else {
        format!("{} accesses", format::count(offsets.len() as u64))
    };
    widgets::section(ui, &format!("Slot {}: {count}", id.0));
    ui.spacing_mut().item_spacing.y = 0.0;
    let list = ScrollArea::vertical().id_salt(id).max_height(IN_VIEW * ROW_HEIGHT).min_scrolled_height(0.0);
    list.auto_shrink([false, true]).show_rows(ui, ROW_HEIGHT, offsets.len(), |ui, range| {
        for access in offsets[range].iter().filter_map(|&offset| slots.access_at(offset)) {
            ui.horizontal(|ui| {
                if ui.selectable_label(access.offset == selected.offset, code(access.offset)).clicked() {
                    cx.select(Link::Slot(viewed.id, access.offset));
                }
                cx.note_mark(ui, Link::Slot(viewed.id, access.offset));
                why(ui, cx, viewed, access.sharing);
            });
        }
    });
}

/// The sentence, with each instruction in it as a link.
pub fn why(ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram, sharing: Sharing) {
    let (sentence, spacing) = (sharing.to_string(), std::mem::take(&mut ui.spacing_mut().item_spacing.x));
    let mut rest = sentence.as_str();
    for offset in sharing.mentions() {
        let Some((before, after)) = rest.split_once(&offset.to_string()) else { continue };
        ui.label(before);
        viewed.offset_link(ui, cx, offset);
        rest = after;
    }
    ui.spacing_mut().item_spacing.x = spacing;
    ui.add(Label::new(rest).truncate());
}
