//! Output: a colour, depth or stencil target as of the selected event, with that event's draw highlighted.

use std::collections::BTreeSet;
use std::sync::Arc;

use egui::{Color32, ColorImage, ComboBox, Label, RichText, Ui};

use super::{Panel, PanelId};
use crate::capture::{Address, EventId};
use crate::gpu::{BoundTarget, Coverage, Plane, TargetRole};
use crate::refusal::Refusal;
use crate::replay::Replayer;
use crate::replay::journal::EventKind;
use crate::translate::Usage;
use crate::ui::answer::Answer;
use crate::ui::command::Command;
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::glossary::Term;
use crate::ui::link::{Link, Pixel};
use crate::ui::picture::{Picture, Shading};
use crate::ui::playback::Motion;
use crate::ui::theme::{Palette, Tone};
use crate::ui::widgets::viewer::{self, Canvas, Uploaded, Viewer};
use crate::ui::widgets::{self, Explained, Icon};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum SurfaceChoice {
    /// The draw's first target, or else the surface drawn to last.
    #[default]
    Current,
    Bound(TargetRole),
    /// The colour surface here, whatever the event draws to.
    At(Address),
}

/// What the replay thread found at one event.
struct OutputImage {
    event: Option<EventId>,
    targets: Vec<BoundTarget>,
    /// What a dispatch or a copy wrote.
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
    seen: Answer<OutputImage>,
    highlight: Uploaded,
}

impl Default for OutputPanel {
    fn default() -> Self {
        let (viewer, seen, highlight) = Default::default();
        Self { choice: SurfaceChoice::Current, highlights: true, viewer, seen, highlight }
    }
}

impl Panel for OutputPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let Some(event) = cx.event() else {
            return widgets::empty(
                ui,
                Icon::Monitor,
                "No picture",
                "Once a capture is open, this shows its targets as of the selected event.",
            );
        };
        let mut answer = std::mem::take(&mut self.seen);
        let question = PictureRequest {
            choice: self.choice,
            shading: self.viewer.shading,
            highlights: self.highlights && cx.motion.shows_single_draws(),
            longest_side: ui.input(|input| input.max_texture_side),
        };
        let reply = match cx.motion {
            Motion::Following => {
                answer.get(cx, (event, question), |engine| engine.ask_latest(move |it| question.answer(it)))
            }
            _ => answer.at_event(cx, question, move |replayer| question.answer(replayer)),
        };
        if let Some(seen) = reply.or_explain(ui) {
            self.show_seen(ui, cx, seen);
        }
        self.seen = answer;
    }

    fn follow(&mut self, link: Link, cx: &mut PanelContext) -> bool {
        let Link::Pixel(event, pixel) = link else { return false };
        let is_target = cx.journal.outcome(event).is_some_and(|outcome| outcome.target == Some(pixel.surface));
        self.choice = if is_target { SurfaceChoice::Current } else { SurfaceChoice::At(pixel.surface) };
        true
    }
}

impl OutputPanel {
    fn show_seen(&mut self, ui: &mut Ui, cx: &mut PanelContext, seen: &OutputImage) {
        if seen.shown.is_some() || self.choice != SurfaceChoice::Current {
            widgets::toolbar(ui, |ui| self.toolbar(ui, cx, seen));
        }
        if let Some(event) = seen.event {
            event_notices(ui, cx, event);
        }
        match &seen.shown {
            Some((plane, Ok(picture))) => {
                let canvas = self.viewer.show(ui, picture);
                if let Some(highlight) = &seen.highlight {
                    canvas.overlay(self.highlight.get(ui, &highlight.image), Color32::WHITE);
                }
                ui.horizontal(|ui| pixel_row(ui, cx, &canvas, plane, picture, seen.highlight.as_ref()));
            }
            Some((_, Err(refusal))) => {
                widgets::empty(ui, Icon::EyeOff, "This target cannot be shown", &refusal.message)
            }
            None if self.choice != SurfaceChoice::Current => {
                widgets::empty(
                    ui,
                    Icon::Monitor,
                    "No such target here",
                    "The selected event does not have the chosen target. Choose another above, or select a draw.",
                );
            }
            None => {
                widgets::empty(
                    ui,
                    Icon::Monitor,
                    "Nothing has been drawn yet",
                    "A target appears here once a draw has run. Ctrl+Right goes to the next draw.",
                );
                ui.vertical_centered(|ui| {
                    for &address in seen.written.iter().take(6) {
                        let text = format!("Show what this event wrote at {}", cx.name(&Link::Address(address)));
                        cx.link_as(ui, Link::Address(address), text);
                    }
                });
            }
        }
    }

    fn toolbar(&mut self, ui: &mut Ui, cx: &mut PanelContext, seen: &OutputImage) {
        let name = |choice| match choice {
            SurfaceChoice::Current => "Current target".to_owned(),
            SurfaceChoice::Bound(TargetRole::Colour(index)) => format!("Colour {index}"),
            SurfaceChoice::Bound(role) => format!("{role:?}"),
            SurfaceChoice::At(address) => cx.name(&Link::Address(address)),
        };
        let menu = ComboBox::from_id_salt("target").width(118.0).truncate().selected_text(name(self.choice)).show_ui(
            ui,
            |ui| {
                ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
                let bound = seen.targets.iter().map(|target| SurfaceChoice::Bound(target.role));
                for choice in [SurfaceChoice::Current].into_iter().chain(bound) {
                    ui.selectable_value(&mut self.choice, choice, name(choice));
                }
                ui.separator();
                ui.weak("Stay on a surface of this frame");
                for choice in surfaces_of_frame(cx).into_iter().map(SurfaceChoice::At) {
                    ui.selectable_value(&mut self.choice, choice, name(choice));
                }
            },
        );
        menu.response.accessible_name("Target");
        if let Some((_, Ok(picture))) = &seen.shown {
            self.highlights ^=
                widgets::icon_toggle(ui, Icon::Highlighter, "Highlight the selected draw", self.highlights).clicked();
            self.viewer.controls(ui, cx, picture, &format!("event-{}", cx.selection.event.0));
        }
    }
}

#[derive(Clone, Copy, Debug, Hash)]
struct PictureRequest {
    choice: SurfaceChoice,
    shading: Shading,
    highlights: bool,
    longest_side: usize,
}

impl PictureRequest {
    fn answer(self, replayer: &mut Replayer) -> OutputImage {
        let report = replayer.report().cloned().unwrap_or_default();
        let stored = report
            .ranges
            .iter()
            .filter(|range| range.usage == Usage::Written && report.refusals.is_empty())
            .map(|range| range.span);
        let written =
            stored.chain(replayer.executed().and_then(|executed| executed.written)).map(|span| span.start).collect();
        let find = |wanted: &dyn Fn(&BoundTarget) -> bool| report.targets.iter().find(|target| wanted(target));
        let bound = match self.choice {
            SurfaceChoice::Current => find(&|target| target.written).or(report.targets.first()),
            SurfaceChoice::Bound(role) => find(&|target| target.role == role),
            SurfaceChoice::At(address) => find(&|target| target.plane.surface.base == address),
        };
        let plane = bound.map(|target| target.plane).or_else(|| match self.choice {
            SurfaceChoice::Current => replayer.colour_plane(None),
            SurfaceChoice::Bound(_) => None,
            SurfaceChoice::At(address) => replayer.colour_plane(Some(address)),
        });
        let is_depth = bound.is_some_and(|target| !matches!(target.role, TargetRole::Colour(_)));
        let shown = plane.map(|plane| {
            let pixels = replayer.renderer().pixels(&plane);
            (plane, pixels.map(|pixels| Picture::new(pixels, self.shading, is_depth, self.longest_side)))
        });
        let highlight = bound.filter(|_| self.highlights).and_then(|_| highlight(replayer, self.longest_side));
        OutputImage { event: replayer.event(), targets: report.targets.clone(), written, shown, highlight }
    }
}

/// An outline of what the draw covers. It is tinted too, unless that would colour most of the picture.
fn highlight(replayer: &mut Replayer, longest_side: usize) -> Option<Highlight> {
    const INK: Color32 = Color32::from_rgb(255, 64, 200);
    let Coverage { width, height, covered } = replayer.coverage().ok()??;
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
    Some(Highlight { image: Arc::new(ColorImage::new([columns, rows], colours.collect())), covered_pixels })
}

/// The distinct targets of the selected frame, in order of first use.
fn surfaces_of_frame(cx: &PanelContext) -> Vec<Address> {
    const MOST: usize = 64;
    let outline = &cx.journal.outline;
    let frame = &outline.frames()[outline.frame_of(cx.selection.event).0 as usize];
    let draws = cx
        .journal
        .outcomes(frame.events.clone())
        .filter(|(event, _)| outline.event(*event).is_some_and(|event| event.kind == EventKind::Draw));
    let mut seen = rustc_hash::FxHashSet::default();
    let targets = frame.presented.into_iter().chain(draws.filter_map(|(_, outcome)| outcome.target));
    targets.filter(|&address| seen.insert(address)).take(MOST).collect()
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
            if ui
                .button("History")
                .on_hover_text("List the draws of this frame that touched the picked pixel")
                .clicked()
            {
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
