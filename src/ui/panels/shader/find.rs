//! Finds text in a program's machine code.

use egui::{Key, Ui};

use crate::ui::context::PanelContext;
use crate::ui::link::Link;
use crate::ui::memo::Memo;
use crate::ui::program::{ByPointer, ViewedProgram};
use crate::ui::widgets::{self, Icon};

#[derive(Default)]
pub struct FindBar {
    text: String,
    texts: Memo<ByPointer, Vec<String>>,
    searched: Option<(ByPointer, String)>,
    /// Positions of instructions, rising.
    matches: Vec<usize>,
}

impl FindBar {
    pub fn has(&self, index: usize) -> bool {
        self.matches.binary_search(&index).is_ok()
    }

    pub fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram) {
        let field = widgets::filter_field(ui, &mut self.text, "Find in code", 120.0);
        let wanted = Some((viewed.key(), self.text.trim().to_lowercase()));
        if self.searched != wanted {
            self.searched = wanted;
            self.find(viewed);
        }
        if self.text.trim().is_empty() {
            return;
        }
        let (here, count) = (viewed.index(), self.matches.len());
        let before = self.matches.partition_point(|&index| Some(index) < here);
        let is_on_match = here.is_some_and(|index| self.has(index));
        ui.weak(if is_on_match { format!("{} of {count}", before + 1) } else { format!("{count} found") });
        let entered = field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
        if entered {
            field.request_focus();
        }
        let backwards = widgets::icon_button(ui, Icon::ChevronUp, "Previous match").clicked();
        let forwards = widgets::icon_button(ui, Icon::ChevronDown, "Next match").clicked();
        let next = match () {
            () if count == 0 => return,
            () if backwards || entered && ui.input(|input| input.modifiers.shift) => before + count - 1,
            () if forwards || entered => before + usize::from(is_on_match),
            () if field.changed() => before,
            () => return,
        };
        cx.select(Link::Instruction(viewed.id, viewed.program.instructions[self.matches[next % count]].offset));
    }

    /// Looks in the offset, the text and the raw words.
    fn find(&mut self, viewed: &ViewedProgram) {
        let (program, query) = (&viewed.program, self.text.trim().to_lowercase());
        self.matches.clear();
        if !query.is_empty() {
            let texts = self.texts.get(viewed.key(), || {
                let lines =
                    program.instructions.iter().map(|it| format!("{} {it} {}", it.offset, program.raw_words(it)));
                lines.map(|line| line.to_lowercase()).collect()
            });
            self.matches.extend((0..texts.len()).filter(|&index| texts[index].contains(&query)));
        }
    }
}
