//! The window that shows what the selected event leaves with the user's edits, beside what it leaves without them.

use std::sync::Arc;

use egui::{Color32, ColorImage, Ui, Vec2};

use crate::capture::Address;
use crate::refusal::Refusal;
use crate::replay::query::{Comparison, ComparisonQuery};
use crate::ui::answer::Answer;
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::link::Link;
use crate::ui::picture::{Picture, Shading};
use crate::ui::widgets::viewer::Uploaded;
use crate::ui::widgets::{self, Column, Icon, Table, TableCell, TableContents};

const COLUMNS: [Column; 3] = [Column::new("Address", 130.0), Column::new("Before", 80.0), Column::new("After", 80.0)];
const PICTURE_SIDE: f32 = 300.0;

struct ShownComparison {
    summary: String,
    /// The pictures before and after, and the pixels in which they differ.
    images: Vec<Arc<ColorImage>>,
    words: Vec<(Address, u32, u32)>,
}

#[derive(Default)]
pub struct Compare {
    pub is_open: bool,
    answer: Answer<Result<ShownComparison, Refusal>>,
    uploaded: [Uploaded; 3],
    table: Table,
}

impl Compare {
    pub fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let longest_side = ui.input(|input| input.max_texture_side);
        let prepare = move |answer: Result<Comparison, Refusal>| answer.map(|it| ShownComparison::of(it, longest_side));
        let window = egui::Window::new("Before and after").open(&mut self.is_open).collapsible(false).resizable(false);
        window.pivot(egui::Align2::CENTER_CENTER).default_pos(ui.ctx().content_rect().center()).show(ui.ctx(), |ui| {
            ui.set_max_height(PICTURE_SIDE + 80.0);
            match self.answer.at_event_then(cx, (), ComparisonQuery, prepare).or_explain(ui) {
                Some(Ok(comparison)) => comparison.show(ui, cx, &mut self.uploaded, &mut self.table),
                Some(Err(refusal)) => widgets::refused(ui, Icon::EyeOff, "The pictures cannot be compared", refusal),
                None => {}
            }
        });
    }
}

impl ShownComparison {
    fn of(comparison: Comparison, longest_side: usize) -> Self {
        match comparison {
            Comparison::Pictures { pixels, differs } => {
                let [differing, all] =
                    [differs.iter().filter(|&&it| it).count(), differs.len()].map(|it| format::count(it as u64));
                let (width, step) = (pixels[0].width as usize, Picture::step(&pixels[0], longest_side));
                let mut images =
                    pixels.map(|it| Picture::new(it, Shading::default(), false, longest_side).image).to_vec();
                let mut mask = ColorImage::filled(images[0].size, Color32::BLACK);
                for index in (0..differs.len()).filter(|&index| differs[index]) {
                    mask[(index % width / step, index / width / step)] = Color32::WHITE;
                }
                images.push(Arc::new(mask));
                Self {
                    summary: format!("{differing} of {all} pixels differ after this event."),
                    images,
                    words: Vec::new(),
                }
            }
            Comparison::Memory { words, differing } => {
                let (count, all) = (format::count(differing.len() as u64), format::counted(words, "word"));
                let most = format::bytes(ComparisonQuery::MAX_BYTES);
                let summary =
                    format!("{count} of {all} differ, in the first {most} of each range that may be written.");
                Self { summary, images: Vec::new(), words: differing }
            }
        }
    }

    fn show(&self, ui: &mut Ui, cx: &mut PanelContext, uploaded: &mut [Uploaded], table: &mut Table) {
        ui.label(&self.summary);
        let cell = |row: usize, column| match (column, self.words[row]) {
            (0, (address, ..)) => TableCell::Link(Link::Address(address)),
            (1, (_, word, _)) | (_, (.., word)) => TableCell::Code(format!("{word:08x}")),
        };
        if !self.words.is_empty() {
            let rows =
                TableContents::new("differences", &COLUMNS, self.words.len(), &cell).version(self.words.as_ptr());
            ui.allocate_ui(egui::vec2(440.0, PICTURE_SIDE), |ui| table.show(ui, cx, &rows));
        }
        ui.horizontal_top(|ui| {
            for ((title, image), uploaded) in ["Before", "After", "Difference"].iter().zip(&self.images).zip(uploaded) {
                let picture = egui::Image::new((uploaded.get(ui, image), image.source_size));
                ui.vertical(|ui| {
                    widgets::section(ui, title);
                    ui.add(picture.fit_to_exact_size(Vec2::splat(PICTURE_SIDE)).alt_text(*title));
                });
            }
        });
    }
}
