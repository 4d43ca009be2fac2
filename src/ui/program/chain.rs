//! Lists the instructions that define a descriptor, one on each line.

use egui::{Label, Ui};

use super::{ByPointer, ViewedProgram, code};
use crate::analysis::{Definition, DefinitionKind, MAX_LINKS, Trace, definitions};
use crate::isa::{Instruction, RegisterSet};
use crate::refusal::CodeOffset;
use crate::ui::context::PanelContext;
use crate::ui::memo::Memo;
use crate::ui::theme::Tone;
use crate::ui::widgets;

/// Deeper definitions are indented no further.
const MAX_INDENT: usize = 8;

#[derive(Default)]
pub struct DefinitionChain {
    trace: Memo<ByPointer, Trace>,
    chain: Memo<(ByPointer, CodeOffset), Vec<Definition>>,
}

impl DefinitionChain {
    /// The scalar registers of an instruction's descriptors, base address and offset.
    pub fn registers(instruction: &Instruction) -> RegisterSet {
        instruction.address_registers() - RegisterSet::VECTORS
    }

    pub fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram, instruction: &Instruction) {
        let (program, registers) = (&viewed.program, Self::registers(instruction));
        let chain = self.chain.get((viewed.key(), instruction.offset), || {
            definitions(program, self.trace.get(viewed.key(), || Trace::of(program)), instruction.offset, registers)
        });
        widgets::section(ui, &format!("Definitions of {registers} at {}", instruction.offset));
        ui.spacing_mut().item_spacing.y = 0.0;
        for definition in chain.iter() {
            ui.horizontal(|ui| {
                ui.add_space(10.0 * definition.depth.min(MAX_INDENT) as f32);
                show_definition(ui, cx, viewed, definition);
            });
        }
        if chain.len() == MAX_LINKS {
            ui.weak(format!("The chain is cut after {MAX_LINKS} definitions."));
        }
    }
}

fn show_definition(ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram, definition: &Definition) {
    let program = &viewed.program;
    ui.label(code(definition.registers));
    ui.weak(definition.origin.name());
    if let Some(offset) = definition.offset {
        viewed.offset_link(ui, cx, offset);
    }
    if definition.ends_knowledge {
        widgets::badge(ui, Tone::Warning, "unknown result").on_hover_text("The tracer cannot tell what this writes.");
    }
    if definition.disagrees {
        let why = "Another path brings another definition. The tracer forgets the register where the two meet.";
        widgets::badge(ui, Tone::Warning, "paths disagree").on_hover_text(why);
    }
    let text = match definition.offset.and_then(|offset| program.instruction_at(offset)) {
        Some(instruction) => instruction.to_string(),
        None if definition.origin == DefinitionKind::UserData => {
            let words = definition.registers.sgprs().filter_map(|register| program.setup.user_word(register));
            words.map(|word| format!("user[{word}]")).collect::<Vec<_>>().join(", ")
        }
        None => return,
    };
    ui.add(Label::new(code(text).weak()).truncate());
}
