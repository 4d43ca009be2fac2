//! The window that shows what the selected event leaves with the user's edits, beside what it leaves without them.

use std::sync::Arc;

use egui::{Color32, ColorImage, Ui, Vec2};

use crate::refusal::Refusal;
use crate::replay::query::{Comparison, ComparisonQuery};
use crate::ui::answer::Answer;
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::link::Link;
use crate::ui::picture::{Picture, Shading};
use crate::ui::program::code;
use crate::ui::widgets::viewer::Uploaded;
use crate::ui::widgets::{self, Icon};

const LISTED_WORDS: usize = 12;
const PICTURE_SIDE: f32 = 300.0;

struct ShownComparison {
    summary: String,
    /// The pictures before and after, and the pixels in which they differ.
    images: Vec<Arc<ColorImage>>,
    words: Vec<(Link, String)>,
}

#[derive(Default)]
pub struct Compare {
    pub is_open: bool,
    answer: Answer<Result<ShownComparison, Refusal>>,
    uploaded: [Uploaded; 3],
}

impl Compare {
    pub fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let longest_side = ui.input(|input| input.max_texture_side);
        let prepare = move |answer: Result<Comparison, Refusal>| answer.map(|it| ShownComparison::of(it, longest_side));
        let window = egui::Window::new("Before and after").open(&mut self.is_open).collapsible(false).resizable(false);
        window.pivot(egui::Align2::CENTER_CENTER).default_pos(ui.ctx().content_rect().center()).show(ui.ctx(), |ui| {
            ui.set_max_height(PICTURE_SIDE + 80.0);
            match self.answer.at_event_then(cx, (), ComparisonQuery, prepare).or_explain(ui) {
                Some(Ok(comparison)) => comparison.show(ui, cx, &mut self.uploaded),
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
                let listed = differing.into_iter().take(LISTED_WORDS);
                let words =
                    listed.map(|(at, before, after)| (Link::Address(at), format!("{before:08x} → {after:08x}")));
                let summary = format!("{count} of the {all} that the dispatch may write differ.");
                Self { summary, images: Vec::new(), words: words.collect() }
            }
        }
    }

    fn show(&self, ui: &mut Ui, cx: &mut PanelContext, uploaded: &mut [Uploaded]) {
        ui.label(&self.summary);
        for (address, change) in &self.words {
            ui.horizontal(|ui| (cx.link(ui, *address), ui.label(code(change))));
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
