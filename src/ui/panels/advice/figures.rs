//! The tables of fetches and stores, and the heat map of the selected fetch.

use std::fmt::Debug;
use std::hash::Hash;

use egui::{Color32, ColorImage, Id, TextureHandle, TextureOptions, Ui};

use super::Advised;
use crate::advice::{Fetch, HeatMap, StoreSite};
use crate::replay::journal::ProgramId;
use crate::ui::context::PanelContext;
use crate::ui::link::Link;
use crate::ui::memo::Memo;
use crate::ui::theme::Tone;
use crate::ui::widgets::{self, Column, Icon, Table, TableCell, TableContents};

const FETCH_COLUMNS: [Column; 8] = [
    Column::new("Offset", 58.0),
    Column::new("Instruction", 96.0),
    Column::number("Hits %", 56.0),
    Column::new("Lines/quad", 74.0),
    Column::new("Lines/wave", 74.0),
    Column::number("Work before use", 108.0),
    Column::number("Chain", 50.0),
    Column::new("Image", 150.0),
];

const STORE_COLUMNS: [Column; 8] = [
    Column::new("Offset", 58.0),
    Column::new("Instruction", 170.0),
    Column::new("Kind", 104.0),
    Column::new("Lines/wave", 74.0),
    Column::new("Would fit in", 84.0),
    Column::number("Written", 76.0),
    Column::number("Shared by groups", 116.0),
    Column::new("Image", 150.0),
];

/// From a cell that is hardly read to the one that is read most.
const RAMP: [Color32; 4] = [
    Color32::from_rgb(28, 22, 64),
    Color32::from_rgb(150, 40, 110),
    Color32::from_rgb(240, 120, 40),
    Color32::from_rgb(252, 240, 160),
];

#[derive(Default)]
pub struct AdviceFigures {
    fetches: Table,
    stores: Table,
    shows_misses: bool,
    heat: Memo<Id, TextureHandle>,
}

fn tenths(value: f64) -> TableCell {
    TableCell::Text(format!("{value:.1}"))
}

fn fetch_cell((program, fetch): (ProgramId, &Fetch), column: usize) -> TableCell {
    match column {
        0 => TableCell::Link(Link::Instruction(program, fetch.offset)),
        1 => TableCell::code(fetch.mnemonic.trim_start_matches("image_")),
        2 => TableCell::Count((100.0 * fetch.hit_rate).round() as u64),
        3 => tenths(fetch.lines_per_quad),
        4 => tenths(fetch.lines_per_wave),
        5 => fetch.independent_instructions.map_or(TableCell::Empty, |count| TableCell::Count(count.into())),
        6 => TableCell::Count(fetch.chain_depth.into()),
        _ => TableCell::text(fetch.image),
    }
}

fn store_cell((program, store): (ProgramId, &StoreSite), column: usize) -> TableCell {
    match column {
        0 => TableCell::Link(Link::Instruction(program, store.offset)),
        1 => TableCell::code(store.mnemonic),
        2 => TableCell::Badge(if store.typed { Tone::Texture } else { Tone::Neutral }, store.manner()),
        3 => tenths(store.lines_per_wave),
        4 => tenths(store.least_lines_per_wave),
        5 => TableCell::Bytes(store.written_bytes),
        6 => TableCell::Bytes(store.shared_bytes),
        _ => store.image.map_or(TableCell::Empty, TableCell::text),
    }
}

impl AdviceFigures {
    /// `version` changes when the advice does.
    pub fn fetches(
        &mut self,
        ui: &mut Ui,
        cx: &mut PanelContext,
        advised: &[Advised],
        version: impl Hash + Debug + Copy,
    ) {
        let all: Vec<_> =
            advised.iter().flat_map(|&(id, advice)| advice.fetches.iter().map(move |fetch| (id, fetch))).collect();
        if all.is_empty() {
            return widgets::empty(ui, Icon::Image, "No texture fetches", "The waves that ran read no texel.");
        }
        let selected =
            all.iter().position(|&(id, fetch)| cx.selection.instruction == Some((id, fetch.offset))).unwrap_or(0);
        let side = egui::Panel::right("heat").frame(widgets::side_frame()).resizable(true).default_size(210.0);
        side.show(ui, |ui| self.heat_map(ui, all[selected].1, Id::unique((cx.revision, version, selected))));
        let cell = |row: usize, column| fetch_cell(all[row], column);
        let rows = TableContents::new("fetches", &FETCH_COLUMNS, all.len(), &cell)
            .version((cx.revision, version))
            .selected(Some(selected));
        if let Some(row) = self.fetches.body(ui, cx, &rows) {
            cx.select(Link::Instruction(all[row].0, all[row].1.offset));
        }
    }

    pub fn stores(&mut self, ui: &mut Ui, cx: &mut PanelContext, advised: &[Advised], version: impl Hash + Debug) {
        let all: Vec<_> =
            advised.iter().flat_map(|&(id, advice)| advice.stores.iter().map(move |store| (id, store))).collect();
        if all.is_empty() {
            return widgets::empty(ui, Icon::Database, "No stores", "The waves that ran wrote to no buffer or image.");
        }
        let cell = |row: usize, column| store_cell(all[row], column);
        let rows = TableContents::new("stores", &STORE_COLUMNS, all.len(), &cell).version((cx.revision, version));
        if let Some(row) = self.stores.body(ui, cx, &rows) {
            cx.select(Link::Instruction(all[row].0, all[row].1.offset));
        }
    }

    fn heat_map(&mut self, ui: &mut Ui, fetch: &Fetch, key: Id) {
        widgets::toolbar(ui, |ui| {
            widgets::segmented(ui, &mut self.shows_misses, &[(false, "Reads"), (true, "Misses")])
        });
        let HeatMap { size, reads, misses, .. } = &fetch.heat;
        let counts = if self.shows_misses { misses } else { reads };
        let most = counts.iter().copied().max().unwrap_or(0);
        ui.weak(format!("Over the {} image; the brightest cell has {most}.", fetch.image));
        let texture = self.heat.get(key.with(self.shows_misses), || {
            let image = ColorImage::new(
                size.map(|side| side as usize),
                counts.iter().map(|&count| heat(count, most)).collect(),
            );
            ui.ctx().load_texture("heat map", image, TextureOptions::NEAREST)
        });
        ui.add(
            egui::Image::new(&*texture)
                .fit_to_exact_size(ui.available_size())
                .alt_text(format!("Heat map of {}", fetch.offset)),
        );
    }
}

fn heat(count: u32, most: u32) -> Color32 {
    if count == 0 {
        return Color32::BLACK;
    }
    let along = (count as f32 / most as f32).sqrt() * (RAMP.len() - 1) as f32;
    let lower = (along as usize).min(RAMP.len() - 2);
    RAMP[lower].lerp_to_gamma(RAMP[lower + 1], along - lower as f32)
}
