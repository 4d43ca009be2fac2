//! State: what the selected event has bound, and the registers that it sees.

mod bound;
mod registers;

use egui::Ui;

use self::bound::Bound;
use self::registers::RegisterList;
use super::{Panel, PanelId};
use crate::ui::answer::Answer;
use crate::ui::command::Command;
use crate::ui::context::Context;
use crate::ui::widgets::{self, Icon};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum View {
    #[default]
    Bound,
    Registers,
}

#[derive(Default)]
pub struct StatePanel {
    view: View,
    bound: Answer<Bound>,
    registers: RegisterList,
}

impl Panel for StatePanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut Context) {
        if cx.event().is_none() {
            let hint = "Select an event to see its programs, descriptors, user data and registers.";
            return widgets::empty(ui, Icon::SlidersHorizontal, "No state", hint);
        }
        widgets::toolbar(ui, |ui| {
            widgets::segmented(ui, &mut self.view, &[(View::Bound, "Bindings"), (View::Registers, "Registers")]);
        });
        match self.view {
            View::Registers => self.registers.show(ui, cx),
            View::Bound => {
                if let Some(bound) = self.bound.at_event(cx, (), Bound::of).or_explain(ui) {
                    egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| bound.show(ui, cx));
                }
            }
        }
    }

    fn command(&mut self, command: Command, cx: &mut Context) {
        if command == Command::CompareState {
            (self.view, self.registers.compared_with) = (View::Registers, cx.event());
            cx.run(Command::ShowPanel(PanelId::State));
        }
    }
}
