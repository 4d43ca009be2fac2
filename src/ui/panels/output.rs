//! Output: a colour, depth or stencil target as of the selected event, with that event's draw highlighted.

use std::collections::BTreeSet;
use std::sync::Arc;

use egui::{Color32, ColorImage, ComboBox, Label, RichText, Ui};

use super::{Panel, PanelId};
use crate::capture::{Address, EventId};
use crate::gpu::{BoundTarget, Coverage, Plane, TargetRole};
use crate::refusal::Refusal;
use crate::replay::query::{AtNewestFrame, SurfaceChoice, TargetQuery, TargetView};
use crate::ui::answer::Answer;
use crate::ui::command::Command;
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::glossary::Term;
use crate::ui::link::{Link, Pixel};
use crate::ui::picture::Picture;
use crate::ui::playback::Motion;
use crate::ui::theme::{Palette, Tone};
use crate::ui::widgets::viewer::{self, Canvas, Uploaded, Viewer};
use crate::ui::widgets::{self, Explained, Icon};

/// A [`TargetView`] whose texels and coverage have been turned into images.
struct OutputImage {
    event: Option<EventId>,
    targets: Vec<BoundTarget>,
    written: BTreeSet<Address>,
    shown: Option<(Plane, Result<Picture, Refusal>)>,
    highlight: Option<Highlight>,
}

struct Highlight {
    image: Arc<ColorImage>,
    covered_pixels: usize,
}

pub struct OutputPanel {
    choice: SurfaceChoice,
    highlights: bool,
    viewer: Viewer,
    output: Answer<OutputImage>,
    highlight: Uploaded,
}

impl Default for OutputPanel {
    fn default() -> Self {
        let (viewer, output, highlight) = Default::default();
        Self { choice: SurfaceChoice::Current, highlights: true, viewer, output, highlight }
    }
}

impl Panel for OutputPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let Some(event) = cx.event() else {
            let hint = "Once a capture is open, this shows its targets as of the selected event.";
            return widgets::empty(ui, Icon::Monitor, "No picture", hint);
        };
        let mut answer = std::mem::take(&mut self.output);
        let (choice, with_coverage) = (self.choice, self.highlights && cx.motion.shows_single_draws());
        let query =
            TargetQuery { event: Some(event).filter(|_| cx.motion != Motion::Following), choice, with_coverage };
        let (shading, longest_side) = (self.viewer.shading, ui.input(|input| input.max_texture_side));
        let key = (event, query, shading, longest_side);
        let shade = move |TargetView { event, targets, written, shown, is_depth, coverage }| {
            let picture = |pixels| Picture::new(pixels, shading, is_depth, longest_side);
            let shown = shown.map(|(plane, pixels)| (plane, pixels.map(picture)));
            OutputImage { event, targets, written, shown, highlight: coverage.map(|it| highlight(it, longest_side)) }
        };
        let reply = match query.event {
            None => answer.get_then(cx, key, AtNewestFrame(query), shade),
            Some(_) => answer.get_then(cx, key, query, shade),
        };
        if let Some(output) = reply.or_explain(ui) {
            self.show_output(ui, cx, output);
        }
        self.output = answer;
    }

    fn follow(&mut self, link: Link, cx: &mut PanelContext) -> bool {
        let Link::Pixel(event, pixel) = link else { return false };
        let is_target = cx.journal.outcome(event).is_some_and(|outcome| outcome.target == Some(pixel.surface));
        self.choice = if is_target { SurfaceChoice::Current } else { SurfaceChoice::At(pixel.surface) };
        true
    }
}

impl OutputPanel {
    fn show_output(&mut self, ui: &mut Ui, cx: &mut PanelContext, output: &OutputImage) {
        if output.shown.is_some() || self.choice != SurfaceChoice::Current {
            widgets::toolbar(ui, |ui| self.toolbar(ui, cx, output));
        }
        if let Some(event) = output.event {
            event_notices(ui, cx, event);
        }
        match &output.shown {
            Some((plane, Ok(picture))) => {
                let canvas = self.viewer.show(ui, picture);
                if let Some(highlight) = &output.highlight {
                    canvas.overlay(self.highlight.get(ui, &highlight.image), Color32::WHITE);
                }
                ui.horizontal(|ui| pixel_row(ui, cx, &canvas, plane, picture, output.highlight.as_ref()));
            }
            Some((_, Err(refusal))) => {
                widgets::empty(ui, Icon::EyeOff, "This target cannot be shown", &refusal.message)
            }
            None if self.choice != SurfaceChoice::Current => {
                let hint =
                    "The selected event does not have the chosen target. Choose another above, or select a draw.";
                widgets::empty(ui, Icon::Monitor, "No such target here", hint);
            }
            None => {
                let hint = "A target appears here once a draw has run. Ctrl+Right goes to the next draw.";
                widgets::empty(ui, Icon::Monitor, "Nothing has been drawn yet", hint);
                ui.vertical_centered(|ui| {
                    for &address in output.written.iter().take(6) {
                        let text = format!("Show what this event wrote at {}", cx.name(&Link::Address(address)));
                        cx.link_as(ui, Link::Address(address), text);
                    }
                });
            }
        }
    }

    fn toolbar(&mut self, ui: &mut Ui, cx: &mut PanelContext, output: &OutputImage) {
        let name = |choice| match choice {
            SurfaceChoice::Current => "Current target".to_owned(),
            SurfaceChoice::Bound(TargetRole::Colour(index)) => format!("Colour {index}"),
            SurfaceChoice::Bound(role) => format!("{role:?}"),
            SurfaceChoice::At(address) => cx.name(&Link::Address(address)),
        };
        let menu = ComboBox::from_id_salt("target").width(118.0).truncate().selected_text(name(self.choice));
        let menu = menu.show_ui(ui, |ui| {
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
            let bound = output.targets.iter().map(|target| SurfaceChoice::Bound(target.role));
            for choice in [SurfaceChoice::Current].into_iter().chain(bound) {
                ui.selectable_value(&mut self.choice, choice, name(choice));
            }
            ui.separator();
            ui.weak("Stay on a surface of this frame");
            for choice in surfaces_of_frame(cx).into_iter().map(SurfaceChoice::At) {
                ui.selectable_value(&mut self.choice, choice, name(choice));
            }
        });
        menu.response.accessible_name("Target");
        if let Some((_, Ok(picture))) = &output.shown {
            self.highlights ^=
                widgets::icon_toggle(ui, Icon::Highlighter, "Highlight the selected draw", self.highlights).clicked();
            self.viewer.controls(ui, cx, picture, &format!("event-{}", cx.selection.event.0));
        }
    }
}

/// An outline of what the draw covers. It is tinted too, unless that would colour most of the picture.
fn highlight(Coverage { width, height, covered }: Coverage, longest_side: usize) -> Highlight {
    const INK: Color32 = Color32::from_rgb(255, 64, 200);
    let step = (width.max(height) as usize).div_ceil(longest_side).max(1);
    let [columns, rows] = [width, height].map(|side| (side as usize).div_ceil(step));
    let is_covered = |x: usize, y: usize| x < columns && y < rows && covered[(y * width as usize + x) * step];
    let covered_pixels = covered.iter().filter(|&&covered| covered).count();
    let tint = INK.gamma_multiply(if covered_pixels < covered.len() / 2 { 0.22 } else { 0.0 });
    let reach = columns.div_ceil(700);
    let colour = |(x, y): (usize, usize)| {
        let around = [(x.wrapping_sub(reach), y), (x + reach, y), (x, y.wrapping_sub(reach)), (x, y + reach)];
        match is_covered(x, y) {
            false => Color32::TRANSPARENT,
            true if around.into_iter().all(|(x, y)| is_covered(x, y)) => tint,
            true => INK,
        }
    };
    let colours = (0..rows).flat_map(|y| (0..columns).map(move |x| (x, y))).map(colour);
    Highlight { image: Arc::new(ColorImage::new([columns, rows], colours.collect())), covered_pixels }
}

/// The distinct targets of the selected frame, in order of first use.
fn surfaces_of_frame(cx: &PanelContext) -> Vec<Address> {
    const MAX_SURFACES: usize = 64;
    let outline = &cx.journal.outline;
    let frame = &outline.frames()[outline.frame_of(cx.selection.event).0 as usize];
    let draws = cx.journal.outcomes(frame.events.clone()).filter(|&(event, _)| outline.is_draw(event));
    let mut listed = rustc_hash::FxHashSet::default();
    let targets = frame.presented.into_iter().chain(draws.filter_map(|(_, outcome)| outcome.target));
    targets.filter(|&address| listed.insert(address)).take(MAX_SURFACES).collect()
}

fn event_notices(ui: &mut Ui, cx: &mut PanelContext, event: EventId) {
    let journal = cx.journal;
    if let Some(refused) = journal.refusals.at(event).next() {
        widgets::notice(ui, Tone::Error, |ui| {
            ui.label(RichText::new(format!("Refused: {}.", refused.refusal.message)).color(Palette::of(ui).strong));
            cx.link_as(ui, Link::Refusal(event), "Show the cause");
        });
    }
    for note in journal.notes.at(event).take(2) {
        widgets::notice(ui, Tone::Neutral, |ui| ui.label(note).explained(Term::Approximation));
    }
}

/// What the picture is, or the pixel that is pointed at or picked.
fn pixel_row(
    ui: &mut Ui,
    cx: &mut PanelContext,
    canvas: &Canvas,
    plane: &Plane,
    picture: &Picture,
    highlight: Option<&Highlight>,
) {
    let (event, surface) = (cx.selection.event, plane.surface.base);
    let picked = cx.selection.pixel.filter(|pixel| pixel.surface == surface);
    if let Some([x, y]) = canvas.hovered().filter(|_| canvas.response.clicked()) {
        cx.select(Link::Pixel(event, Pixel { surface, x, y }));
    }
    widgets::right_aligned(ui, |ui| {
        if let Some(pixel) = picked {
            canvas.mark([pixel.x, pixel.y]);
            if ui.button("Debug").on_hover_text("Step the wave that shaded the picked pixel in this draw").clicked() {
                cx.go(Link::DebugPixel(event, pixel));
            }
            if ui.button("History").on_hover_text("List the frame's draws that touched the picked pixel").clicked() {
                cx.run(Command::ShowPanel(PanelId::PixelHistory));
            }
            cx.note_mark(ui, Link::Pixel(event, pixel));
        }
        ui.with_layout(egui::Layout::left_to_right(egui::Align::Center), |ui| {
            if let Some(place) = canvas.hovered().or(picked.map(|pixel| [pixel.x, pixel.y])) {
                return viewer::texel_reading(ui, picture, place);
            }
            cx.link(ui, Link::Address(surface));
            let pixels = &picture.pixels;
            let level = if plane.surface.levels > 1 { format!(" · level {}", plane.level) } else { String::new() };
            let covered =
                highlight.map(|it| format!(" · the draw covers {}", format::counted(it.covered_pixels, "pixel")));
            let text =
                format!("{}×{} · {}{level}{}", pixels.width, pixels.height, pixels.format, covered.unwrap_or_default());
            ui.add(Label::new(RichText::new(text).weak()).truncate());
        });
    });
}
