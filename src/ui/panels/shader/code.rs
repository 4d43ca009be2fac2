//! The machine code, by block. Only the lines in view are laid out, so the program's length does not matter.

use std::collections::BTreeSet;
use std::ops::Range;

use egui::text::{LayoutJob, TextFormat};
use egui::{
    Align, Align2, Color32, Layout, Rect, Response, Role, Sense, TextStyle, Ui, UiBuilder, WidgetInfo, pos2, vec2,
};

use super::find::FindBar;
use super::remarks::{can_toggle_no_op, menu, remarks, toggle};
use super::{AutoScroll, LINE, ProgramFacts, in_view};
use crate::analysis::{BlockId, Program, is_jump};
use crate::isa::{self, Encoding, Instruction, Printed, RegisterSet};
use crate::refusal::{CodeOffset, Refusal};
use crate::translate::UniformLoad;
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::glossary::Term;
use crate::ui::link::Link;
use crate::ui::memo::Memo;
use crate::ui::program::{ByPointer, ViewedProgram, code};
use crate::ui::theme::{self, Palette, Tone};
use crate::ui::widgets::{self, Explained, Icon};

/// The room for a breakpoint, in points.
const GUTTER: f32 = 16.0;
/// Where the live counts and the instruction start, and how long a line may be, in characters.
const LIVE_COLUMN: f32 = 7.0;
const TEXT_COLUMN: f32 = 15.0;
const COLUMNS: f32 = 140.0;
/// The blocks that one row links to, in each direction.
pub const MAX_LINKS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum CodeRow {
    /// The heading of the routine that starts there.
    Routine(CodeOffset),
    Header(BlockId),
    Instruction(usize),
    /// A position among the refusals.
    Problem(usize),
}

#[derive(Default)]
pub struct CodeView {
    program: Option<ByPointer>,
    folded: BTreeSet<BlockId>,
    /// The registers whose reads and writes are highlighted.
    highlighted: RegisterSet,
    rows: Memo<Vec<Option<CodeOffset>>, Vec<CodeRow>>,
    scroll: AutoScroll<Option<CodeOffset>>,
}

/// What every row of one pass needs.
pub struct RowContext<'a> {
    pub viewed: &'a ViewedProgram,
    pub facts: &'a ProgramFacts,
    pub search: &'a FindBar,
    /// By rising offset.
    pub loads: &'a [UniformLoad],
    /// The instruction that the debugger stands before.
    pub next: Option<CodeOffset>,
    pub letter: f32,
}

impl RowContext<'_> {
    fn is_next(&self, instruction: &Instruction) -> bool {
        self.next.is_some_and(|next| (instruction.offset..instruction.end()).contains(&next))
    }
}

impl CodeView {
    pub fn controls(&mut self, ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram) {
        let selected = viewed.index().map(|index| &viewed.program.instructions[index]);
        let selected = selected.filter(|it| can_toggle_no_op(cx, viewed, it)).map(|it| viewed.site(it.offset));
        let is_no_op = selected.is_some_and(|site| cx.setup().no_ops.contains(&site));
        ui.add_enabled_ui(selected.is_some(), |ui| {
            let switch = widgets::icon_toggle(ui, Icon::Eraser, "Run the selected instruction as a no-op", is_no_op);
            if let Some(site) = selected.filter(|_| switch.clicked()) {
                cx.change_setup(|setup| toggle(&mut setup.no_ops, site));
            }
        });
        let (icon, name) = match self.folded.is_empty() {
            true => (Icon::ChevronsDownUp, "Fold all blocks"),
            false => (Icon::ChevronsUpDown, "Unfold all blocks"),
        };
        if widgets::icon_button(ui, icon, name).clicked() {
            self.folded = viewed.program.block_ids().filter(|_| self.folded.is_empty()).collect();
            self.rows = Memo::default();
        }
        if !self.highlighted.is_empty() {
            let chip = ui.button((code(self.highlighted), theme::icon(Icon::X)));
            if chip.on_hover_text("Reads are highlighted in blue and writes in amber. Click to clear.").clicked() {
                self.highlighted = RegisterSet::EMPTY;
            }
        }
    }

    pub fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext, listing: &RowContext) {
        let (viewed, program) = (listing.viewed, &listing.viewed.program);
        if self.program.replace(viewed.key()) != Some(viewed.key()) {
            *self = Self { program: Some(viewed.key()), ..Self::default() };
        }
        let mut refusals = viewed.refusals(cx.journal, cx);
        refusals.sort_by_key(|refusal| refusal.offset);
        let selected = viewed.index();
        if self.scroll.is_new(&viewed.offset)
            && selected.is_some_and(|index| self.folded.remove(&program.block_of(index)))
        {
            self.rows = Memo::default();
        }
        let places = refusals.iter().map(|refusal| refusal.offset).collect();
        let mut memo = std::mem::take(&mut self.rows);
        let rows = &*memo.get(places, || rows(program, &self.folded, &refusals));
        let area = self.scroll.area(ui, viewed.offset, LINE, || {
            rows.iter().position(|&row| Some(row) == selected.map(CodeRow::Instruction))
        });
        let folds = self.folded.len();
        ui.spacing_mut().item_spacing.y = 0.0;
        ui.spacing_mut().interact_size.y = LINE;
        area.id_salt(viewed.id).show_rows(ui, LINE, rows.len(), |ui, range| {
            self.scroll.in_view = range.clone();
            for &row in &rows[range] {
                let size = vec2(ui.available_width().max(COLUMNS * listing.letter), LINE);
                let (rect, _) = ui.allocate_exact_size(size, Sense::hover());
                match row {
                    CodeRow::Routine(offset) => routine(ui, program, rect, offset),
                    CodeRow::Header(block) => self.header(ui, cx, listing, rect, block),
                    CodeRow::Instruction(index) => self.instruction(ui, cx, listing, rect, index),
                    CodeRow::Problem(index) => problem(ui, program, rect, row, refusals[index]),
                }
            }
        });
        if self.folded.len() == folds {
            self.rows = memo;
        }
    }

    fn header(&mut self, ui: &mut Ui, cx: &mut PanelContext, listing: &RowContext, rect: Rect, id: BlockId) {
        let (viewed, palette, is_folded) = (listing.viewed, Palette::of(ui), self.folded.contains(&id));
        let (block, loops) = (viewed.program.block(id), &listing.facts.loops);
        let response = ui.interact(in_view(ui, rect), ui.scope_id().with(CodeRow::Header(id)), Sense::click());
        let action = if is_folded { "Unfold" } else { "Fold" };
        response.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("{action} {id}")));
        if response.clicked() {
            toggle(&mut self.folded, id);
        }
        response.context_menu(|ui| cx.link_menu(ui, viewed.block_link(id)));
        ui.painter().rect_filled(rect.shrink2(vec2(0.0, 0.5)), 0, palette.raised);
        let chevron = if is_folded { Icon::ChevronRight } else { Icon::ChevronDown };
        widgets::paint_icon(ui, rect.left_center() + vec2(GUTTER / 2.0, 0.0), chevron, 12.0, palette.weak);
        let ui = &mut row_from(ui, rect, rect.left() + GUTTER, CodeRow::Header(id));
        ui.label(theme::bold(id.to_string()).color(palette.strong)).explained(Term::Block);
        cx.note_mark(ui, viewed.block_link(id));
        match (block.reachable, loops.depth(id)) {
            (false, _) => _ = widgets::badge(ui, Tone::Warning, "unreachable"),
            (_, 0) => {}
            (_, depth) if loops.is_header(id) => {
                _ = widgets::badge(ui, Tone::Pipeline, format!("loop header, depth {depth}"))
            }
            (_, depth) => _ = ui.weak(format!("in a loop, depth {depth}")),
        }
        ui.weak(format::counted(block.instructions.len(), "instruction"));
        for (caption, blocks) in
            [("from", block.predecessors.to_vec()), ("to", block.terminator.successors().collect())]
        {
            for (n, &other) in blocks.iter().take(MAX_LINKS).enumerate() {
                if n == 0 {
                    ui.weak(format!(" {caption}"));
                }
                cx.link_as(ui, viewed.block_link(other), other.to_string());
            }
            if blocks.len() > MAX_LINKS {
                ui.weak(format!("+{}", blocks.len() - MAX_LINKS));
            }
        }
    }

    fn instruction(&mut self, ui: &mut Ui, cx: &mut PanelContext, listing: &RowContext, rect: Rect, index: usize) {
        let (viewed, palette) = (listing.viewed, Palette::of(ui));
        let instruction = &viewed.program.instructions[index];
        let (printed, offset) = (instruction.printed(), instruction.offset);
        let column = |letters: f32| pos2(rect.left() + GUTTER + letters * listing.letter, rect.center().y);
        let response = ui.interact(in_view(ui, rect), ui.scope_id().with(CodeRow::Instruction(index)), Sense::click());
        let mark = if listing.is_next(instruction) { "Next: " } else { "" };
        response.widget_info(|| WidgetInfo::labeled(Role::Label, true, format!("{mark}{offset} {}", printed.text)));
        let fill = match () {
            () if listing.is_next(instruction) => palette.tint(Tone::Warning),
            () if viewed.index() == Some(index) => palette.selected,
            () if listing.search.has(index) => palette.tint(Tone::Good),
            () if response.hovered() => palette.raised.gamma_multiply(0.6),
            () => Color32::TRANSPARENT,
        };
        ui.painter().rect_filled(rect, 0, fill);
        self.paint_margin(ui, cx, listing, rect, index);

        let is_no_op = cx.setup().no_ops.contains(&viewed.site(offset));
        let is_dim = is_no_op || !viewed.program.block(viewed.program.block_of(index)).reachable;
        let text = ui.painter().layout_job(self.coloured(ui, instruction, &printed, is_dim));
        let (start, end) = (column(TEXT_COLUMN).x, column(TEXT_COLUMN).x + text.size().x);
        let per_letter = text.size().x / printed.text.len() as f32;
        ui.painter().galley(pos2(start, rect.center().y - text.size().y / 2.0), text, palette.text);
        remarks(&mut row_from(ui, rect, end + 12.0, CodeRow::Instruction(index)), cx, listing, instruction);

        if response.clicked() {
            cx.select(Link::Instruction(viewed.id, offset));
            let x = response.interact_pointer_pos().map_or(f32::MAX, |pointer| pointer.x);
            let letter = ((x - start) / per_letter) as usize;
            if let Some(piece) = printed.pieces.iter().find(|piece| piece.range.contains(&letter)) {
                self.highlighted =
                    if self.highlighted == piece.registers { RegisterSet::EMPTY } else { piece.registers };
            } else if x < rect.left() + GUTTER {
                cx.change_setup(|setup| setup.toggle_breakpoint(viewed.site(offset)));
            }
        }
        response.context_menu(|ui| menu(ui, cx, viewed, instruction));
        // While stepping, a resting pointer must not hide the lines below it.
        let mnemonic = start..start + per_letter * instruction.opcode.mnemonic().len() as f32;
        if listing.next.is_none() || response.hover_pos().is_some_and(|pointer| mnemonic.contains(&pointer.x)) {
            tooltip(response, listing, index);
        }
    }

    /// The breakpoint, the offset, the live counts, and a bar for a read or a write of the highlighted registers.
    fn paint_margin(&self, ui: &Ui, cx: &PanelContext, listing: &RowContext, rect: Rect, index: usize) {
        let (palette, painter, font) = (Palette::of(ui), ui.painter(), TextStyle::Monospace.resolve(ui.style()));
        let (instruction, live) = (&listing.viewed.program.instructions[index], listing.facts.liveness.before[index]);
        let column = |letters: f32| pos2(rect.left() + GUTTER + letters * listing.letter, rect.center().y);
        if cx.setup().breakpoints.contains(&listing.viewed.site(instruction.offset)) {
            painter.circle_filled(rect.left_center() + vec2(GUTTER / 2.0, 0.0), 4.5, palette.error);
        }
        if listing.is_next(instruction) {
            widgets::paint_icon(ui, column(TEXT_COLUMN - 2.2), Icon::ArrowRight, 13.0, palette.warning);
        }
        painter.text(column(0.0), Align2::LEFT_CENTER, instruction.offset, font, palette.weak);
        let counts = format!("{:>3}s{:>3}v", live.scalar, live.vector);
        let (small, faint) = (egui::FontId::monospace(10.0), palette.weak.gamma_multiply(0.8));
        if !listing.is_next(instruction) {
            painter.text(column(LIVE_COLUMN), Align2::LEFT_CENTER, counts, small, faint);
        }
        let touches = |registers: RegisterSet| !(registers & self.highlighted).is_empty();
        let bar = [(instruction.writes(), palette.warning), (instruction.reads(), palette.accent)];
        if let Some((_, colour)) = bar.into_iter().find(|&(registers, _)| touches(registers)) {
            painter.vline(column(TEXT_COLUMN).x - 5.0, rect.y_range().shrink(2.0), (3.0, colour));
        }
    }

    fn coloured(&self, ui: &Ui, instruction: &Instruction, printed: &Printed, is_dim: bool) -> LayoutJob {
        let (palette, font) = (Palette::of(ui), TextStyle::Monospace.resolve(ui.style()));
        let (mut job, mut done) = (LayoutJob::default(), instruction.opcode.mnemonic().len());
        let mut add = |range: Range<usize>, colour: Color32, background| {
            let color = if is_dim { palette.weak } else { colour };
            let format = TextFormat { background, ..TextFormat::simple(font.clone(), color) };
            job.append(&printed.text[range], 0.0, format);
        };
        add(0..done, family_colour(palette, instruction), Color32::TRANSPARENT);
        for (n, piece) in printed.pieces.iter().enumerate() {
            let is_destination =
                |at: usize| instruction.destinations.get(at).is_some_and(|&it| piece.registers == it.into());
            let tint = if is_destination(n) { palette.warning } else { palette.accent };
            let is_highlighted = !(piece.registers & self.highlighted).is_empty();
            add(done..piece.range.start, palette.weak, Color32::TRANSPARENT);
            let background = if is_highlighted { tint.gamma_multiply(0.35) } else { Color32::TRANSPARENT };
            add(piece.range.clone(), palette.text, background);
            done = piece.range.end;
        }
        add(done..printed.text.len(), palette.weak, Color32::TRANSPARENT);
        job
    }
}

fn family_colour(palette: &Palette, instruction: &Instruction) -> Color32 {
    use Encoding::*;
    match instruction.encoding {
        _ if instruction.branch_target().is_some() || is_jump(instruction) => palette.pipeline,
        Sopp => palette.weak,
        Sop1 | Sop2 | Sopc | Sopk => palette.good,
        Smem | Ds | Mubuf | Mtbuf | Mimg | Flat | Global | Scratch => palette.texture,
        Exp | Vintrp => palette.warning,
        Vop1 | Vop2 | Vopc | Vop3 | Vop3p => palette.strong,
        Unknown => palette.error,
    }
}

/// `refusals` are in order of offset. Those with none come first.
fn rows(program: &Program, folded: &BTreeSet<BlockId>, refusals: &[&Refusal]) -> Vec<CodeRow> {
    let (mut rows, mut problems) = (Vec::new(), (0..refusals.len()).peekable());
    let mut add_problems = |rows: &mut Vec<CodeRow>, end| {
        rows.extend(
            std::iter::from_fn(|| problems.next_if(|&next| refusals[next].offset < Some(end))).map(CodeRow::Problem),
        );
    };
    add_problems(&mut rows, CodeOffset(0));
    for id in program.block_ids() {
        let start = program.instructions_of(id)[0].offset;
        rows.extend(program.layout.heading(start).map(|_| CodeRow::Routine(start)));
        rows.push(CodeRow::Header(id));
        let is_open = !folded.contains(&id);
        for index in program.block(id).instructions.clone() {
            rows.extend(is_open.then_some(CodeRow::Instruction(index)));
            add_problems(&mut rows, program.instructions[index].end());
        }
    }
    rows
}

/// A place for ordinary widgets in a painted row, from `left` on.
fn row_from(ui: &mut Ui, rect: Rect, left: f32, row: CodeRow) -> Ui {
    let rect = Rect::from_min_size(pos2(left, rect.top()), vec2(rect.width(), LINE));
    ui.new_child(UiBuilder::new().id_salt(("widgets", row)).max_rect(rect).layout(Layout::left_to_right(Align::Center)))
}

fn routine(ui: &mut Ui, program: &Program, rect: Rect, offset: CodeOffset) {
    let palette = Palette::of(ui);
    ui.painter().rect_filled(rect, 0, palette.tint(Tone::Pipeline));
    let heading = theme::bold(program.layout.heading(offset).unwrap_or_default()).color(palette.pipeline);
    row_from(ui, rect, rect.left() + GUTTER, CodeRow::Routine(offset)).label(heading);
}

fn problem(ui: &mut Ui, program: &Program, rect: Rect, row: CodeRow, refusal: &Refusal) {
    let palette = Palette::of(ui);
    ui.painter().rect_filled(rect, 0, palette.tint(Tone::Error));
    widgets::paint_icon(ui, rect.left_center() + vec2(GUTTER / 2.0, 0.0), Icon::CircleAlert, 12.0, palette.error);
    let ui = &mut row_from(ui, rect, rect.left() + GUTTER, row);
    let first_line = refusal.message.lines().next().unwrap_or_default();
    // The line above already shows the instruction that the message starts with.
    let cited = refusal.offset.and_then(|offset| program.instruction_at(offset)).map(|it| program.cite(it));
    let rest = cited.and_then(|cited| first_line.strip_prefix(&cited));
    let text = rest.map_or_else(|| first_line.to_owned(), |rest| format!("this{rest}"));
    let label = ui.label(egui::RichText::new(text).color(palette.error));
    label.on_hover_text(format!("{refusal}\n\n{}", refusal.next_step));
}

fn tooltip(response: Response, listing: &RowContext, index: usize) {
    let (program, live) = (&listing.viewed.program, listing.facts.liveness.before[index]);
    let instruction = &program.instructions[index];
    response.on_hover_ui_at_pointer(|ui| {
        ui.label(theme::bold(instruction.opcode.mnemonic()));
        ui.label(isa::describe(instruction.opcode));
        if program.layout.routine_at(instruction.offset).is_some() {
            ui.weak(format!("At {}", program.layout.address(instruction.offset)));
        }
        ui.label(code(format!("{}  {}", instruction.encoding, program.raw_words(instruction))).weak());
        for (verb, registers) in [("Reads", instruction.reads()), ("Writes", instruction.writes())] {
            if !registers.is_empty() {
                ui.weak(format!("{verb} {registers}"));
            }
        }
        ui.weak(format!("Live before it: {} scalar and {} vector registers", live.scalar, live.vector));
    });
}
