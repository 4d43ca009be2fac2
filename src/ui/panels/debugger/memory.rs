//! What a wave does outside its registers: the last instruction's accesses, LDS, and exports.

use egui::{Align2, Grid, Rect, ScrollArea, Sense, Ui, vec2};

use super::registers::{ShownWord, paint};
use super::{LINE, formats};
use crate::capture::Address;
use crate::interpret::{AccessKind, Debugger, MemoryAccess, Space, TexelPosition};
use crate::isa::micro::ExportTarget;
use crate::session::RegisterFormat;
use crate::ui::context::PanelContext;
use crate::ui::link::Link;
use crate::ui::theme::{Palette, Tone};
use crate::ui::widgets::{self, Column, Icon, Table, TableCell, TableContents};

const COLUMNS: [Column; 6] = [
    Column::number("Lane", 44.0),
    Column::new("Access", 84.0),
    Column::new("Address", 116.0),
    Column::number("Bytes", 48.0),
    Column::new("Value", 280.0),
    Column::new("Texel", 130.0),
];
const OFFSET_WIDTH: f32 = 52.0;

fn cell(access: &MemoryAccess, column: usize, format: RegisterFormat) -> TableCell {
    match (column, access.kind, access.space) {
        (0, ..) => access.lane.map_or(TableCell::Empty, |lane| TableCell::Count(lane.into())),
        (1, ..) if !access.in_range => TableCell::Badge(Tone::Error, "out of range".into()),
        (1, AccessKind::Load, _) => TableCell::Badge(Tone::Accent, "load".into()),
        (1, AccessKind::Store, _) => TableCell::Badge(Tone::Warning, "store".into()),
        (1, AccessKind::Atomic, _) => TableCell::Badge(Tone::Pipeline, "atomic".into()),
        (2, _, Space::Guest) => TableCell::Link(Link::Address(Address::new(access.address))),
        (2, _, Space::Lds) => TableCell::Code(format!("LDS {:#x}", access.address)),
        (2, _, Space::Scratch) => TableCell::Code(format!("scratch {:#x}", access.address)),
        (3, ..) => TableCell::Count(access.bytes.into()),
        (4, ..) => {
            TableCell::Code(access.value.iter().map(|&word| formats::text(format, word)).collect::<Vec<_>>().join(" "))
        }
        _ => access.texel.map_or(TableCell::Empty, |TexelPosition { level, position: [x, y, z] }| {
            TableCell::Text(format!("{x}, {y}, {z}; level {level}"))
        }),
    }
}

pub fn accesses(ui: &mut Ui, cx: &mut PanelContext, table: &mut Table, debugger: &Debugger, format: RegisterFormat) {
    let Some((_, step)) = debugger.previous().filter(|(_, step)| !step.accesses.is_empty()) else {
        let hint = "Step over a load, a store or a sample to see each lane's address and value.";
        return widgets::empty(ui, Icon::MemoryStick, "The last instruction touched no memory", hint);
    };
    let cell = |row: usize, column| cell(&step.accesses[row], column, format);
    let version = (cx.selection.event, debugger.group().steps(), format);
    table.body(ui, cx, &TableContents::new("accesses", &COLUMNS, step.accesses.len(), &cell).version(version));
}

/// Words that no wave has written are dim.
pub fn lds(ui: &mut Ui, debugger: &Debugger, format: RegisterFormat) {
    let now = debugger.group();
    let before = debugger.previous().map_or(now, |(group, _)| group);
    let across = 1 << (((ui.available_width() - OFFSET_WIDTH) / formats::width(format)) as u32).max(1).ilog2();
    ui.spacing_mut().item_spacing.y = 0.0;
    let rows = now.lds_bytes().div_ceil(4 * across) as usize;
    ScrollArea::vertical().id_salt("lds").auto_shrink(false).show_rows(ui, LINE, rows, |ui, rows| {
        for first in rows.map(|row| row as u32 * 4 * across) {
            let (line, _) = ui.allocate_exact_size(vec2(ui.available_width(), LINE), Sense::hover());
            paint(ui, line.left_center(), Align2::LEFT_CENTER, format!("{first:#06x}"), Palette::of(ui).weak);
            for (column, offset) in (0..across).map(|column| (column as f32, first + 4 * column)) {
                let [word, old] = [now, before].map(|group| group.lds_word(offset));
                let place = Rect::from_min_size(
                    line.min + vec2(OFFSET_WIDTH + column * formats::width(format), 0.0),
                    vec2(formats::width(format), LINE),
                );
                let name = format!("LDS {offset:#x}");
                ShownWord { name, now: word.unwrap_or(0), before: old.unwrap_or(0), is_dim: word.is_none() }
                    .show(ui, place, format);
            }
        }
    });
}

fn target_name(target: ExportTarget) -> String {
    match target {
        ExportTarget::Colour(number) => format!("mrt{number}"),
        ExportTarget::Depth => "mrtz".into(),
        ExportTarget::Null => "null".into(),
        ExportTarget::Position(number) => format!("pos{number}"),
        ExportTarget::Primitive => "prim".into(),
        ExportTarget::Parameter(number) => format!("param{number}"),
    }
}

/// What the stepped lane exports by the end. What it has yet to export is dim.
pub fn exports(ui: &mut Ui, debugger: &Debugger, drawn: Option<[f64; 4]>) {
    let (finished, lane) = (debugger.finished_wave(), debugger.lane);
    if finished.is_discarded(lane) {
        widgets::notice(ui, Tone::Warning, |ui| ui.label("The program discards this pixel."));
    }
    let row = |ui: &mut Ui, name: &str, channels: [Option<f64>; 4], is_done: bool| {
        ui.label(name);
        for channel in channels {
            let text = egui::RichText::new(channel.map_or("off".to_owned(), |value| format!("{value:.4}"))).monospace();
            ui.label(if is_done { text } else { text.weak() });
        }
        ui.end_row();
    };
    ScrollArea::both().id_salt("exports").auto_shrink(false).show(ui, |ui| {
        Grid::new("exports").min_col_width(70.0).striped(true).show(ui, |ui| {
            for (target, _) in finished.exports(lane).filter(|(target, _)| !matches!(target, ExportTarget::Primitive | ExportTarget::Null)) {
                let is_done = debugger.exported(debugger.wave(), lane, target).is_some();
                row(ui, &target_name(target), debugger.exported(finished, lane, target).unwrap_or_default(), is_done);
            }
            drawn.inspect(|drawn| row(ui, "The device drew", drawn.map(Some), true));
        });
        if drawn.is_some() {
            ui.weak("The device's value is the first colour target after the whole draw, so blending, the write mask, and the depth and stencil tests lie between the two.");
        }
    });
}
