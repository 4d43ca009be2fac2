//! Fields for the two limits of the tables.

use egui::Ui;

use crate::ui::context::PanelContext;
use crate::ui::glossary::Term;
use crate::ui::widgets::{Explained, NumberField};

pub fn budget_field(ui: &mut Ui, cx: &mut PanelContext) {
    ui.weak("Budget").explained(Term::Budget);
    if let (_, Some(bytes)) = NumberField::size("The texture budget").show(ui, cx, cx.setup().texture_budget) {
        cx.change_setup(|setup| setup.texture_budget = bytes);
    }
}

pub fn pipeline_limit_field(ui: &mut Ui, cx: &mut PanelContext) {
    ui.weak("Pipeline limit").explained(Term::PipelineDrain);
    let field = NumberField::count("The pipeline limit", 1..=u32::MAX);
    if let (_, Some(limit)) = field.show(ui, cx, cx.setup().pipeline_limit.into()) {
        cx.change_setup(|setup| setup.pipeline_limit = limit as u32);
    }
}
