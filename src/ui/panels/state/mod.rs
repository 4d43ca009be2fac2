//! State: what the selected event has bound, and the registers that it sees.

mod bound;
mod constants;
mod fixed_function;
mod registers;

use egui::Ui;

use self::constants::ConstantList;
use self::registers::RegisterList;
use super::{Panel, PanelId};
use crate::replay::query::{BindingsQuery, BoundState};
use crate::ui::answer::Answer;
use crate::ui::command::Command;
use crate::ui::context::PanelContext;
use crate::ui::link::Link;
use crate::ui::widgets::{self, Icon};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum StateTab {
    #[default]
    Bound,
    Constants,
    Registers,
}

#[derive(Default)]
pub struct StatePanel {
    tab: StateTab,
    bound: Answer<BoundState>,
    constants: ConstantList,
    registers: RegisterList,
}

impl Panel for StatePanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        if cx.event().is_none() {
            let hint = "Select an event to see its programs, descriptors, user data and registers.";
            return widgets::empty(ui, Icon::SlidersHorizontal, "No state", hint);
        }
        widgets::toolbar(ui, |ui| {
            let choices =
                [(StateTab::Bound, "Bindings"), (StateTab::Constants, "Constants"), (StateTab::Registers, "Registers")];
            widgets::segmented(ui, &mut self.tab, &choices);
        });
        match self.tab {
            StateTab::Registers => self.registers.show(ui, cx),
            StateTab::Constants => self.constants.show(ui, cx),
            StateTab::Bound => {
                if let Some(bound) = self.bound.at_event(cx, BindingsQuery).or_explain(ui) {
                    egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| bound::show(bound, ui, cx));
                }
            }
        }
    }

    fn follow(&mut self, link: Link, _: &mut PanelContext) -> bool {
        let Link::Register(_, register) = link else { return false };
        self.tab = StateTab::Registers;
        self.registers.single_out(register);
        true
    }

    fn command(&mut self, command: Command, cx: &mut PanelContext) {
        if command == Command::CompareState {
            (self.tab, self.registers.compared_with) = (StateTab::Registers, cx.event());
            cx.run(Command::ShowPanel(PanelId::State));
        }
    }
}
