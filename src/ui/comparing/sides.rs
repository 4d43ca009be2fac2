//! What Output shows of a difference: ours, theirs, the pixels that differ, or a wipe between the two.

use std::sync::Arc;

use egui::{Label, RichText, Slider, Ui};

use super::words::WordsView;
use crate::pm4::state::Float;
use crate::replay::differences::{Difference, Place, Sides, SidesQuery, marked_picture};
use crate::ui::answer::Answer;
use crate::ui::command::Command;
use crate::ui::context::PanelContext;
use crate::ui::link::{Link, Pixel};
use crate::ui::panels::PanelId;
use crate::ui::picture::{Picture, Shading};
use crate::ui::theme::{ROW_HEIGHT, Tone};
use crate::ui::widgets::viewer::{self, Canvas, Uploaded, Viewer};
use crate::ui::widgets::{self, Icon};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Showing {
    Ours,
    Theirs,
    #[default]
    Difference,
    Wipe,
}

const SHOWINGS: [(Showing, &str); 4] = [
    (Showing::Ours, "Ours"),
    (Showing::Theirs, "Theirs"),
    (Showing::Difference, "Difference"),
    (Showing::Wipe, "Wipe"),
];

enum ShadedSides {
    Pictures(Box<SidePictures>),
    Words { words: Vec<[u32; 2]>, differing: Vec<u32> },
}

struct SidePictures {
    ours: Picture,
    theirs: Picture,
    marked: Picture,
    differing: Vec<u32>,
}

pub struct SidesView {
    showing: Showing,
    /// The share of the width, from the left, that shows ours.
    wipe: f32,
    viewer: Viewer,
    uploaded_theirs: Uploaded,
    sides: Answer<Result<ShadedSides, String>>,
    words: WordsView,
}

impl Default for SidesView {
    fn default() -> Self {
        let (showing, viewer, uploaded_theirs, sides, words) = Default::default();
        Self { showing, wipe: 0.5, viewer, uploaded_theirs, sides, words }
    }
}

fn shade(sides: Sides, shading: Shading, is_depth: bool, longest_side: usize) -> ShadedSides {
    match sides {
        Sides::Pictures { pixels: [ours, theirs], differing } => {
            let marked = Picture::new(marked_picture(&ours, &differing), Shading::default(), false, longest_side);
            // A PNG of a floating-point surface holds its values as they are, so neither side gets a curve.
            let shading = Shading { curves_floats: shading.curves_floats && ours.format == theirs.format, ..shading };
            let ours = Picture::new(ours, shading, is_depth, longest_side);
            let is_integer = [&ours.pixels, &theirs].map(|side| side.format.numeric.is_integer());
            let range = Some(ours.range.map(Float::new)).filter(|_| is_integer[0] == is_integer[1]);
            let theirs = Picture::new(theirs, Shading { range, ..shading }, is_depth, longest_side);
            ShadedSides::Pictures(Box::new(SidePictures { ours, theirs, marked, differing }))
        }
        Sides::Words { words, differing } => ShadedSides::Words { words, differing },
    }
}

impl SidesView {
    /// Fills the panel if a difference is chosen, and says whether one is.
    pub fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) -> bool {
        let Some((found, index)) = cx.shared.comparing.found().zip(cx.shared.comparing.chosen) else { return false };
        let difference = &found.differences[index];
        let is_depth = matches!(&difference.place, Place::Surface(placed) if placed.is_depth);
        let (shading, longest_side) = (self.viewer.shading, ui.input(|input| input.max_texture_side));
        let key = (Arc::as_ptr(&found), &cx.setup().expectations, index, longest_side);
        let (identity, mut answer) = (egui::Id::unique(key), std::mem::take(&mut self.sides));
        let reply = answer.get_then(cx, (identity, shading), SidesQuery(difference.clone()), move |sides| {
            sides.map(|sides| shade(sides, shading, is_depth, longest_side))
        });
        let is_words = matches!(difference.place, Place::Memory { .. });
        let sides = if is_words { reply.fresh() } else { reply.newest() }.and_then(|sides| sides.as_ref().ok());
        widgets::toolbar(ui, |ui| {
            if widgets::icon_button(ui, Icon::ArrowLeft, "Back to the selected event's target").clicked() {
                cx.shared.comparing.chosen = None;
            }
            match sides {
                Some(ShadedSides::Pictures(pictures)) if !is_words => self.controls(ui, cx, pictures),
                _ => _ = ui.label(difference.headline(cx.journal)),
            }
        });
        let reply = if is_words { reply.fresh_or_explain(ui, "Reading both sides…") } else { reply.or_explain(ui) };
        match reply {
            Some(Ok(ShadedSides::Pictures(pictures))) => self.show_pictures(ui, cx, difference, pictures),
            Some(Ok(ShadedSides::Words { words, differing })) if is_words => {
                self.words.show(ui, cx, (difference, identity), words, differing);
            }
            Some(Err(cause)) => widgets::empty(ui, Icon::EyeOff, "This difference cannot be shown", cause),
            _ => {}
        }
        self.sides = answer;
        true
    }

    fn picture<'a>(&self, pictures: &'a SidePictures) -> &'a Picture {
        match self.showing {
            Showing::Ours | Showing::Wipe => &pictures.ours,
            Showing::Theirs => &pictures.theirs,
            Showing::Difference => &pictures.marked,
        }
    }

    fn controls(&mut self, ui: &mut Ui, cx: &mut PanelContext, pictures: &SidePictures) {
        widgets::segmented(ui, &mut self.showing, &SHOWINGS);
        let picture = self.picture(pictures);
        self.viewer.controls(ui, cx, picture, "comparison");
    }

    fn show_pictures(&mut self, ui: &mut Ui, cx: &mut PanelContext, difference: &Difference, pictures: &SidePictures) {
        if self.showing == Showing::Wipe {
            ui.horizontal(|ui| {
                let label = ui.weak("ours");
                ui.spacing_mut().slider_width = (ui.available_width() - 48.0).max(24.0);
                ui.add(Slider::new(&mut self.wipe, 0.0..=1.0).show_value(false).smart_aim(false)).labelled_by(label.id);
                ui.weak("theirs");
            });
        }
        // The viewer leaves room for one row, and both sides' values need two.
        let room = ui.available_size() - egui::vec2(0.0, ROW_HEIGHT + ui.spacing().item_spacing.y);
        let picture = self.picture(pictures);
        let canvas = ui.allocate_ui(room.max(egui::Vec2::ZERO), |ui| self.viewer.show(ui, picture)).inner;
        if self.showing == Showing::Wipe {
            canvas.wipe(self.uploaded_theirs.get(ui, &pictures.theirs.image), self.wipe);
        }
        let after = difference.after.unwrap_or_default();
        let (event, surface) = (cx.selection.event, difference.place.base());
        cx.shared.comparing.in_output = Some((event, surface, self.viewer.flip));
        if let Some([x, y]) = canvas.hovered().filter(|_| canvas.response.clicked()) {
            cx.select(Link::Pixel(event, Pixel { surface, x, y }));
        }
        let picked = cx.selection.pixel.filter(|pixel| pixel.surface == surface).map(|pixel| [pixel.x, pixel.y]);
        readings(ui, cx, &canvas, pictures, picked, &format!("Both sides are as of event {after}"));
    }
}

/// Each side's value of the pixel that is pointed at or picked, with the ways on from it.
fn readings(
    ui: &mut Ui,
    cx: &mut PanelContext,
    canvas: &Canvas,
    pictures: &SidePictures,
    picked: Option<[u32; 2]>,
    when: &str,
) {
    picked.inspect(|&pixel| canvas.mark(pixel));
    let Some([x, y]) = canvas.hovered().or(picked) else {
        ui.weak(when);
        return;
    };
    let reading = |ui: &mut Ui, name: &str, picture| {
        ui.with_layout(egui::Layout::left_to_right(egui::Align::Center), |ui| {
            ui.add_sized([36.0, ROW_HEIGHT], Label::new(RichText::new(name).weak())).on_hover_text(when);
            viewer::texel_reading(ui, picture, [x, y]);
        });
    };
    ui.horizontal(|ui| {
        widgets::right_aligned(ui, |ui| {
            let index = y.saturating_mul(pictures.ours.pixels.width).saturating_add(x);
            match pictures.differing.binary_search(&index) {
                Ok(_) => widgets::badge(ui, Tone::Error, "differs"),
                Err(_) => widgets::badge(ui, Tone::Good, "agrees"),
            };
            reading(ui, "ours", &pictures.ours);
        });
    });
    ui.horizontal(|ui| {
        widgets::right_aligned(ui, |ui| {
            if picked.is_some() {
                let hint = "Step the wave that last wrote the picked pixel, as of the selected event";
                if ui.button("Debug").on_hover_text(hint).clicked() {
                    cx.run(Command::DebugLastWriter);
                }
                if ui.button("History").on_hover_text("List the picked pixel's fragments").clicked() {
                    cx.run(Command::ShowPanel(PanelId::PixelHistory));
                }
            }
            reading(ui, "theirs", &pictures.theirs);
        });
    });
}
