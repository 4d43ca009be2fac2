//! The Register writes panel: one block's instructions against the scalar registers, with what the tracer knows.

use egui::{Align2, Color32, FontId, Rect, Response, Role, ScrollArea, Sense, Stroke, Ui, WidgetInfo, pos2, vec2};

use super::Panel;
use crate::analysis::{BlockId, Program, Trace, TracedWord, TracerState, may_write};
use crate::isa::{RegisterSet, Sgpr, WaveRegister};
use crate::ui::context::PanelContext;
use crate::ui::glossary::Term;
use crate::ui::link::Link;
use crate::ui::memo::Memo;
use crate::ui::program::{ByPointer, ViewedProgram};
use crate::ui::theme::{Palette, Tone};
use crate::ui::widgets::{self, Explained, Icon};

const LINE: f32 = 18.0;
const CELL: f32 = 25.0;
const LABELS: f32 = 410.0;

#[derive(Default)]
pub struct RegisterWritesPanel {
    trace: Memo<ByPointer, Trace>,
    grid: Memo<(ByPointer, BlockId, bool), Option<Grid>>,
    shows_all: bool,
    scrolled_to: Option<usize>,
    in_view: std::ops::Range<usize>,
}

struct Grid {
    columns: Vec<Sgpr>,
    lines: Vec<InstructionRow>,
    entry: TracerState,
    exit: TracerState,
}

struct InstructionRow {
    /// The instruction's position in the program.
    index: usize,
    reads: RegisterSet,
    /// The registers that decide a buffer access's slot.
    access: RegisterSet,
    writes: Vec<(Sgpr, TracedWord)>,
}

/// What one cell shows.
#[derive(Clone, Copy)]
enum Mark {
    Knows(TracedWord),
    Writes(TracedWord),
    Access,
    Reads,
}

impl Grid {
    /// An unreachable block has no grid. Unless `all` is set, rows are limited to scalar writes and buffer accesses.
    fn new(program: &Program, trace: &Trace, block: BlockId, all: bool) -> Option<Self> {
        let entry = trace.at_entry(block)?.clone();
        let (mut known, mut touched, mut lines) = (entry.clone(), RegisterSet::EMPTY, Vec::new());
        for index in program.block(block).instructions.clone() {
            let instruction = &program.instructions[index];
            trace.step(&mut known, instruction);
            let written = may_write(instruction) | (instruction.writes() - RegisterSet::GENERAL_SCALARS);
            let writes: Vec<_> = written.sgprs().map(|register| (register, known.get(register))).collect();
            let access =
                program.slots.access_at(instruction.offset).map(|access| access.registers()).unwrap_or_default();
            let reads = instruction.reads() - RegisterSet::scalars(Sgpr::EXEC_LO, 2);
            if all || !writes.is_empty() || !access.is_empty() {
                touched |= written | reads;
                lines.push(InstructionRow { index, reads, access, writes });
            }
        }
        let is_shown = |&register: &Sgpr| {
            touched.contains(WaveRegister::Scalar(register)) || all && entry.get(register).is_known()
        };
        let columns =
            (0..Sgpr::COUNT as u8).map(Sgpr).filter(|&register| register != Sgpr::NULL).filter(is_shown).collect();
        Some(Self { columns, lines, entry, exit: known })
    }
}

impl InstructionRow {
    fn marks(&self, register: Sgpr) -> Vec<Mark> {
        let write = self.writes.iter().find(|(written, _)| *written == register).map(|&(_, word)| Mark::Writes(word));
        let read = match WaveRegister::Scalar(register) {
            register if self.access.contains(register) => Some(Mark::Access),
            register if self.reads.contains(register) && write.is_none() => Some(Mark::Reads),
            _ => None,
        };
        write.into_iter().chain(read).collect()
    }
}

impl Mark {
    fn paint(self, ui: &Ui, cell: Rect) {
        let (palette, painter) = (Palette::of(ui), ui.painter());
        let tile = Rect::from_center_size(cell.center(), vec2(CELL - 7.0, LINE - 4.0));
        let letter = |text, colour: Color32| {
            _ = painter.text(tile.center(), Align2::CENTER_CENTER, text, FontId::monospace(10.0), colour)
        };
        let look = |word| match word {
            TracedWord::UserData(_) => ("U", Tone::Good),
            TracedWord::Constant(_) => ("C", Tone::Good),
            TracedWord::Loaded { .. } => ("T", Tone::Good),
            TracedWord::Unknown | TracedWord::Mark(_) => ("?", Tone::Warning),
        };
        match self {
            Self::Knows(word) if word.is_known() => {
                painter.rect_filled(tile, 3, palette.tint(Tone::Good));
                letter(look(word).0, palette.good);
            }
            Self::Knows(_) => letter("?", palette.weak),
            Self::Writes(word) => {
                painter.rect_filled(tile, 3, palette.tone(look(word).1));
                letter(look(word).0, palette.panel);
            }
            Self::Access => {
                _ = painter.rect_stroke(tile, 3, Stroke::new(1.5, palette.accent), egui::StrokeKind::Middle)
            }
            Self::Reads => _ = painter.circle_filled(tile.center(), 2.0, palette.weak),
        }
    }

    fn sentence(self, register: Sgpr, trace: &Trace) -> String {
        match self {
            Self::Knows(word) => format!("{register} is {}", trace.describe(word)),
            Self::Writes(word) => format!("writes {register}, which is then {}", trace.describe(word)),
            Self::Access => format!("accesses a buffer through {register}"),
            Self::Reads => format!("reads {register}"),
        }
    }
}

impl Panel for RegisterWritesPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let Some(viewed) = ViewedProgram::or_explain(ui, cx, "what each instruction writes") else { return };
        let program = &viewed.program;
        let Some(last) = program.block_ids().next_back() else { return };
        let block = viewed.index().map_or(BlockId::ENTRY, |index| program.block_of(index));
        widgets::toolbar(ui, |ui| {
            choose_block(ui, cx, &viewed, block, last);
            ui.checkbox(&mut self.shows_all, "All").on_hover_text(
                "Also show instructions that only read, and known registers that the block does not touch.",
            );
            ui.separator();
            legend(ui);
        });
        let trace = &*self.trace.get(viewed.key(), || Trace::of(program));
        let grid =
            self.grid.get((viewed.key(), block, self.shows_all), || Grid::new(program, trace, block, self.shows_all));
        let Some(grid) = grid else {
            return widgets::empty(
                ui,
                Icon::Ban,
                "Unreachable block",
                "No path leads to this block, so the analysis ignores it.",
            );
        };
        if grid.lines.is_empty() {
            let hint = "This block writes no scalar register and accesses no buffer.";
            return widgets::empty(ui, Icon::Grid3x3, "No scalar writes", hint);
        }
        let selected = viewed.index().map(|index| grid.lines.partition_point(|line| line.index < index));
        let target =
            selected.filter(|line| self.scrolled_to.replace(*line) != Some(*line) && !self.in_view.contains(line));
        ScrollArea::horizontal().auto_shrink(false).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            header(ui, &grid.columns);
            let layout = GridLayout { columns: &grid.columns, trace };
            layout.tracer_row(ui, "Known at entry", &grid.entry);
            let height = (ui.available_height() - LINE - 6.0).max(LINE);
            let mut area =
                ScrollArea::vertical().id_salt((viewed.id, block)).max_height(height).min_scrolled_height(0.0);
            if let Some(line) = target {
                area = area.vertical_scroll_offset((line as f32 * LINE - height / 2.0).max(0.0));
            }
            area.show_rows(ui, LINE, grid.lines.len(), |ui, range| {
                self.in_view = range.clone();
                grid.lines[range].iter().for_each(|line| layout.instruction(ui, cx, &viewed, line));
            });
            layout.tracer_row(ui, "Known at exit", &grid.exit);
        });
    }
}

fn choose_block(ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram, block: BlockId, last: BlockId) {
    if widgets::icon_button(ui, Icon::ChevronLeft, "Previous block").clicked() && block.0 > 0 {
        cx.select(viewed.block_link(BlockId(block.0 - 1)));
    }
    cx.link_as(ui, viewed.block_link(block), block.to_string());
    ui.weak(format!("of {}", last.0 + 1)).explained(Term::Block);
    if widgets::icon_button(ui, Icon::ChevronRight, "Next block").clicked() && block < last {
        cx.select(viewed.block_link(BlockId(block.0 + 1)));
    }
}

fn legend(ui: &mut Ui) {
    for (mark, name) in [
        (Mark::Writes(TracedWord::Unknown), "write, unknown"),
        (Mark::Writes(TracedWord::Constant(0)), "write, known"),
        (Mark::Access, "buffer access"),
        (Mark::Reads, "read"),
    ] {
        let (cell, _) = ui.allocate_exact_size(vec2(CELL - 6.0, LINE), Sense::hover());
        mark.paint(ui, cell);
        ui.weak(name);
    }
    ui.separator();
    ui.weak("U user data, C constant, T from a table").explained(Term::Tracer);
}

fn cell(row: Rect, column: usize) -> Rect {
    Rect::from_min_size(pos2(row.left() + LABELS + column as f32 * CELL, row.top()), vec2(CELL, LINE))
}

fn allocate(ui: &mut Ui, columns: usize, sense: Sense) -> (Rect, Response) {
    ui.allocate_exact_size(vec2(LABELS + columns as f32 * CELL + 8.0, LINE), sense)
}

fn header(ui: &mut Ui, columns: &[Sgpr]) {
    let (row, _) = allocate(ui, columns.len(), Sense::hover());
    for (column, register) in columns.iter().enumerate() {
        let name = register.to_string().replace("_lo", "").replace("ttmp", "t");
        let name = if name.ends_with("_hi") { "hi" } else { &name };
        let centre = cell(row, column).center();
        ui.painter().text(centre, Align2::CENTER_CENTER, name, FontId::monospace(9.5), Palette::of(ui).weak);
    }
}

struct GridLayout<'a> {
    columns: &'a [Sgpr],
    trace: &'a Trace,
}

impl GridLayout<'_> {
    fn tracer_row(&self, ui: &mut Ui, title: &str, known: &TracerState) {
        let spills = known.spills().count();
        let title = if spills == 0 { title.to_owned() } else { format!("{title}, with {spills} spilled to lanes") };
        let fill = Palette::of(ui).sunken;
        self.row(ui, &title, fill, |register| vec![Mark::Knows(known.get(register))]);
    }

    fn instruction(&self, ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram, line: &InstructionRow) {
        let instruction = &viewed.program.instructions[line.index];
        let fill = if viewed.index() == Some(line.index) { Palette::of(ui).selected } else { Color32::TRANSPARENT };
        let response =
            self.row(ui, &format!("{} {instruction}", instruction.offset), fill, |register| line.marks(register));
        if let Some(slot) = viewed.program.slot_of(instruction.offset) {
            let palette = Palette::of(ui);
            let corner = pos2(response.rect.left() + LABELS - 4.0, response.rect.center().y);
            ui.painter().text(corner, Align2::RIGHT_CENTER, slot, FontId::proportional(11.0), palette.accent);
        }
        if response.clicked() {
            cx.select(Link::Instruction(viewed.id, instruction.offset));
        }
    }

    fn row(&self, ui: &mut Ui, label: &str, fill: Color32, marks: impl Fn(Sgpr) -> Vec<Mark>) -> Response {
        const SLOT_ROOM: f32 = 48.0;
        let palette = Palette::of(ui);
        let (row, response) = allocate(ui, self.columns.len(), Sense::click());
        response.widget_info(|| WidgetInfo::labeled(Role::Label, true, label));
        ui.painter().rect_filled(row, 0, if response.hovered() && fill.a() == 0 { palette.raised } else { fill });
        let labels = ui.painter().with_clip_rect(row.with_max_x(row.left() + LABELS - SLOT_ROOM));
        let at = row.left_center() + vec2(4.0, 0.0);
        labels.text(at, Align2::LEFT_CENTER, label, FontId::monospace(11.0), palette.text);
        let mut tip = vec![label.to_owned()];
        for (column, &register) in self.columns.iter().enumerate() {
            let cell = cell(row, column);
            ui.painter().vline(cell.left(), cell.y_range(), (1.0, palette.border.gamma_multiply(0.5)));
            for mark in marks(register) {
                mark.paint(ui, cell);
                if response.hover_pos().is_some_and(|pointer| cell.contains(pointer)) {
                    tip.push(mark.sentence(register, self.trace));
                }
            }
        }
        response.on_hover_text_at_pointer(tip.join("\n"))
    }
}
