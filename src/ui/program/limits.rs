//! The slot limit and the sharing switch, and the ranges that slots were bound to.

use std::collections::BTreeMap;

use egui::Ui;

use super::ViewedProgram;
use crate::analysis::{Program, SlotId};
use crate::capture::Span;
use crate::isa::Operand;
use crate::replay::query::BindingsQuery;
use crate::ui::answer::Answer;
use crate::ui::context::PanelContext;
use crate::ui::widgets::NumberField;

pub fn slot_controls(ui: &mut Ui, cx: &mut PanelContext) {
    let mut sharing = cx.setup().share_slots;
    let hint = "Off, every computed access takes a slot of its own. The programs are translated again.";
    if ui.checkbox(&mut sharing, "Sharing").on_hover_text(hint).changed() {
        cx.change_setup(|setup| setup.share_slots = sharing);
    }
    ui.weak("Limit");
    let (field, limit) = NumberField::count("The slot limit", 0..=u32::MAX).show(ui, cx, cx.setup().slot_limit.into());
    field.on_hover_text("The buffer slots that a stage may have. The programs are translated again.");
    if let Some(limit) = limit {
        cx.change_setup(|setup| setup.slot_limit = limit as u32);
    }
}

/// The range that each slot of the viewed program was bound to in the selected event.
#[derive(Default)]
pub struct BoundRanges(Answer<BTreeMap<SlotId, Span>>);

impl BoundRanges {
    pub fn get(&mut self, cx: &mut PanelContext, viewed: &ViewedProgram) -> Option<&BTreeMap<SlotId, Span>> {
        let stage = viewed.program.setup.stage;
        let answer = self.0.at_event_then(cx, stage, BindingsQuery, move |bound| {
            let ranges = bound.executed.reports.last().into_iter().flat_map(|report| &report.ranges);
            ranges.filter(|range| range.stage == stage).filter_map(|range| Some((range.slot?, range.span))).collect()
        });
        answer.fresh()
    }

    /// The register that a table's slot adds to its base. The range is then only known to be somewhere in the table.
    pub fn added_register(program: &Program, slot: SlotId) -> Option<Operand> {
        let access = program.slots.access_at(program.slots.get(slot)?.accesses[0])?;
        access.offset_register.filter(|_| access.pointer.words == 2)
    }

    /// Each range that several slots were bound to, with those slots; the largest group first.
    pub fn repeated(program: &Program, ranges: &BTreeMap<SlotId, Span>) -> Vec<(Span, Vec<SlotId>)> {
        let mut groups = BTreeMap::new();
        for (&slot, &span) in ranges.iter().filter(|(slot, _)| Self::added_register(program, **slot).is_none()) {
            groups.entry((span.start, span.bytes)).or_insert((span, Vec::new())).1.push(slot);
        }
        let mut groups: Vec<_> = groups.into_values().filter(|(_, slots)| slots.len() > 1).collect();
        groups.sort_by_key(|(_, slots)| std::cmp::Reverse(slots.len()));
        groups
    }
}
