//! The program, with the next instruction, the cursor and the breakpoints marked.

use std::ops::Range;

use egui::{Align2, Color32, Role, ScrollArea, Sense, TextStyle, Ui, WidgetInfo, vec2};

use super::{LINE, has_breakpoint, toggle_breakpoint};
use crate::interpret::Debugger;
use crate::isa::{self, Instruction};
use crate::refusal::CodeOffset;
use crate::replay::journal::ProgramId;
use crate::ui::command::Command;
use crate::ui::context::PanelContext;
use crate::ui::link::Link;
use crate::ui::theme::{Palette, Tone};
use crate::ui::widgets::{self, Icon};

/// Where the breakpoint, the arrow, the offset and the text are, from the left.
const COLUMNS: [f32; 4] = [8.0, 22.0, 32.0, 86.0];
const MNEMONIC_WIDTH: f32 = 100.0;
const WIDTH: f32 = 760.0;

#[derive(Default)]
pub struct DebuggerListing {
    followed: Option<(ProgramId, usize)>,
    in_view: Range<usize>,
}

impl DebuggerListing {
    pub fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext, debugger: &Debugger, program: ProgramId) {
        let instructions = &debugger.group().program().instructions;
        let next = debugger.group().next_of(debugger.wave_number());
        let wanted = next.or(debugger.previous().map(|(_, step)| step.instruction)).unwrap_or(0);
        let mut area = ScrollArea::both().id_salt("listing").auto_shrink(false);
        let is_new = self.followed.replace((program, wanted)) != Some((program, wanted));
        if is_new && !(self.in_view.start + 1..self.in_view.end.saturating_sub(3)).contains(&wanted) {
            area = area.vertical_scroll_offset((wanted as f32 * LINE - ui.available_height() / 3.0).max(0.0));
        }
        ui.spacing_mut().item_spacing.y = 0.0;
        area.show_rows(ui, LINE, instructions.len(), |ui, rows| {
            self.in_view = rows.clone();
            for index in rows {
                let heading = debugger.group().program().layout.heading(instructions[index].offset);
                line(ui, cx, program, &instructions[index], heading, next == Some(index));
            }
        });
    }
}

/// `heading` names the routine that the instruction starts.
fn line(
    ui: &mut Ui,
    cx: &mut PanelContext,
    program: ProgramId,
    instruction: &Instruction,
    heading: Option<String>,
    is_next: bool,
) {
    let (palette, offset, text) = (Palette::of(ui), instruction.offset, instruction.to_string());
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width().max(WIDTH), LINE), Sense::click());
    let mark = if is_next { "Next: " } else { "" };
    response.widget_info(|| WidgetInfo::labeled(Role::Label, true, format!("{mark}{offset} {text}")));
    let fill = match () {
        () if is_next => palette.tint(Tone::Warning),
        () if cx.program() == Some(program) && cx.offset() == Some(offset) => palette.selected,
        () if response.hovered() => palette.raised,
        () => Color32::TRANSPARENT,
    };
    let [breakpoint, arrow, number, code] = COLUMNS.map(|x| rect.left_center() + vec2(x, 0.0));
    let (painter, font) = (ui.painter(), TextStyle::Monospace.resolve(ui.style()));
    painter.rect_filled(rect, 0, fill);
    if has_breakpoint(cx, program, offset) {
        painter.circle_filled(breakpoint, 4.5, palette.error);
    }
    if is_next {
        widgets::paint_icon(ui, arrow, Icon::ArrowRight, 13.0, palette.warning);
    }
    painter.text(number, Align2::LEFT_CENTER, offset, font.clone(), palette.weak);
    let colour = if is_next { palette.strong } else { palette.text };
    let end = painter.text(code, Align2::LEFT_CENTER, &text, font.clone(), colour).right_center();
    if let Some(heading) = heading {
        painter.hline(rect.x_range(), rect.top(), (1.0, palette.pipeline));
        painter.text(end, Align2::LEFT_CENTER, format!("  ; {heading}"), font, palette.pipeline);
    }
    match response.interact_pointer_pos().filter(|_| response.clicked()) {
        Some(pointer) if pointer.x < number.x => toggle_breakpoint(cx, program, offset),
        _ if response.clicked() => cx.select(Link::Instruction(program, offset)),
        _ => {}
    }
    response.context_menu(|ui| menu(ui, cx, program, offset));
    // Only over the mnemonic, so that a resting pointer does not hide the lines that are being stepped.
    if response.hover_pos().is_some_and(|pointer| (code.x..code.x + MNEMONIC_WIDTH).contains(&pointer.x)) {
        response.on_hover_text_at_pointer(isa::describe(instruction.opcode));
    }
}

fn menu(ui: &mut Ui, cx: &mut PanelContext, program: ProgramId, offset: CodeOffset) {
    if ui.button("Run to here").clicked() {
        cx.select(Link::Instruction(program, offset));
        cx.run(Command::RunToCursor);
    }
    if ui.button("Set or clear breakpoint").clicked() {
        toggle_breakpoint(cx, program, offset);
    }
    if ui.button("Show in Shader").clicked() {
        cx.go(Link::Instruction(program, offset));
    }
}
