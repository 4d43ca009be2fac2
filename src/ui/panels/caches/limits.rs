//! Fields for the two limits. A change replays from event 0, so it is applied only once the user lets go.

use egui::{DragValue, Ui};

use crate::ui::context::PanelContext;
use crate::ui::glossary::Term;
use crate::ui::widgets::Explained;

const MIB: f64 = (1 << 20) as f64;

pub fn budget_field(ui: &mut Ui, cx: &mut PanelContext) {
    let label = ui.weak("Budget").explained(Term::Budget);
    let mebibytes = cx.setup().texture_budget as f64 / MIB;
    let field = |ui: &mut Ui, value: &mut f64| {
        let field = DragValue::new(value).range(0.0..=MIB).clamp_existing_to_range(false).suffix(" MiB");
        ui.add(field.update_while_editing(false).custom_formatter(|it, _| ((it * 1e3).round() / 1e3).to_string()))
            .labelled_by(label.id)
    };
    if let Some(mebibytes) = settled(ui, "budget", mebibytes, field) {
        cx.change_setup(|setup| setup.texture_budget = (mebibytes * MIB) as u64);
    }
}

pub fn pipeline_limit_field(ui: &mut Ui, cx: &mut PanelContext) {
    let label = ui.weak("Pipeline limit").explained(Term::PipelineDrain);
    let field = |ui: &mut Ui, value: &mut f64| {
        let field = DragValue::new(value).range(1.0..=1e6).clamp_existing_to_range(false).max_decimals(0);
        ui.add(field.update_while_editing(false)).labelled_by(label.id)
    };
    if let Some(limit) = settled(ui, "pipeline limit", cx.setup().pipeline_limit.into(), field) {
        cx.change_setup(|setup| setup.pipeline_limit = limit as u32);
    }
}

/// The field's new value, once a drag has ended or the typing is confirmed.
fn settled(
    ui: &mut Ui,
    name: &str,
    applied: f64,
    field: impl FnOnce(&mut Ui, &mut f64) -> egui::Response,
) -> Option<f64> {
    let id = ui.make_persistent_id(name);
    let mut value = ui.data_mut(|data| data.remove_temp(id)).unwrap_or(applied);
    if field(ui, &mut value).dragged() {
        ui.data_mut(|data| data.insert_temp(id, value));
        return None;
    }
    (value != applied).then_some(value)
}
