//! Output: a colour, depth or stencil target as of the selected event, under an overlay.

use std::collections::BTreeSet;

use egui::{ComboBox, DragValue, Label, RichText, Ui};

use super::resources::ResourceStrip;
use super::{Panel, PanelId};
use crate::capture::{Address, EventId};
use crate::gpu::{BoundTarget, Plane, TargetRole};
use crate::refusal::Refusal;
use crate::replay::query::{AtNewestFrame, SurfaceChoice, TargetQuery, TargetView};
use crate::ui::answer::Answer;
use crate::ui::command::Command;
use crate::ui::comparing::SidesView;
use crate::ui::context::PanelContext;
use crate::ui::glossary::Term;
use crate::ui::link::{Link, Pixel};
use crate::ui::overlay::OverlayLayer;
use crate::ui::picture::Picture;
use crate::ui::playback::Motion;
use crate::ui::theme::{Palette, Tone};
use crate::ui::widgets::viewer::{self, Canvas, Viewer};
use crate::ui::widgets::{self, Explained, Icon};

/// A [`TargetView`] whose texels have been turned into an image.
struct OutputImage {
    event: Option<EventId>,
    targets: Vec<BoundTarget>,
    written: BTreeSet<Address>,
    shown: Option<(Plane, Result<Picture, Refusal>)>,
    slices: u32,
}

#[derive(Default)]
pub struct OutputPanel {
    choice: SurfaceChoice,
    overlay: OverlayLayer,
    viewer: Viewer,
    output: Answer<OutputImage>,
    shows_resources: bool,
    resources: ResourceStrip,
    sides: SidesView,
}

impl Panel for OutputPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let Some(event) = cx.event() else {
            let hint = "Once a capture is open, this shows its targets as of the selected event.";
            return widgets::empty(ui, Icon::Monitor, "No picture", hint);
        };
        if self.sides.show(ui, cx) {
            return;
        }
        let mut answer = std::mem::take(&mut self.output);
        // A draw that writes only depth would otherwise take the picked pixel out of view.
        let choice = match (self.choice, cx.selection.pixel) {
            (SurfaceChoice::Current, Some(pixel)) => SurfaceChoice::Preferring(pixel.surface),
            (choice, _) => choice,
        };
        let query = TargetQuery {
            event: Some(event).filter(|_| cx.motion != Motion::Following),
            choice,
            slice: cx.shared.slice,
        };
        let (shading, longest_side) = (self.viewer.shading, ui.input(|input| input.max_texture_side));
        let key = (event, query, shading, longest_side);
        let shade = move |TargetView { event, targets, written, shown, is_depth, slices }| {
            let picture = |pixels| Picture::new(pixels, shading, is_depth, longest_side);
            OutputImage {
                event,
                targets,
                written,
                slices,
                shown: shown.map(|(plane, pixels)| (plane, pixels.map(picture))),
            }
        };
        let reply = match query.event {
            None => answer.get_then(cx, key, AtNewestFrame(query), shade),
            Some(_) => answer.get_then(cx, key, query, shade),
        };
        self.overlay.update(ui, cx, choice, reply.newest().and_then(|output| output.event));
        if let Some(output) = reply.or_explain(ui) {
            self.show_output(ui, cx, output);
        }
        self.output = answer;
    }

    fn follow(&mut self, link: Link, cx: &mut PanelContext) -> bool {
        let (Link::Pixel(event, Pixel { surface, .. }) | Link::Target(event, surface)) = link else { return false };
        let is_target = cx.journal.outcome(event).is_some_and(|outcome| outcome.target == Some(surface));
        self.choice = if is_target { SurfaceChoice::Current } else { SurfaceChoice::At(surface) };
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
        if self.shows_resources {
            let shown = output.shown.as_ref().map(|(plane, _)| Link::Target(cx.selection.event, plane.surface.base));
            self.resources.show(ui, cx, shown);
        }
        match &output.shown {
            Some((plane, Ok(picture))) => {
                self.overlay.legend(ui);
                let canvas = self.viewer.show(ui, picture);
                cx.shared.comparing.in_output = Some((cx.selection.event, plane.surface.base, self.viewer.flip));
                let covered = self.overlay.paint(ui, &canvas);
                ui.horizontal(|ui| pixel_row(ui, cx, &canvas, plane, picture, covered.as_deref()));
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
            SurfaceChoice::Current | SurfaceChoice::Preferring(_) => "Current target".to_owned(),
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
        if let Some((plane, Ok(picture))) = &output.shown {
            choose_slice(ui, &mut cx.shared.slice, output.slices, plane.surface.samples);
            let spacing = std::mem::replace(&mut ui.spacing_mut().item_spacing.x, 2.0);
            self.shows_resources ^= ResourceStrip::toggle(ui, self.shows_resources);
            ui.spacing_mut().item_spacing.x = spacing;
            self.overlay.menu(ui);
            self.viewer.controls(ui, cx, picture, &format!("event-{}", cx.selection.event.0));
        }
    }
}

fn choose_slice(ui: &mut Ui, slice: &mut u32, slices: u32, samples: u32) {
    *slice = (*slice).min(slices - 1);
    let (mut layer, mut sample) = (*slice / samples, *slice % samples);
    for (number, count, name) in [(&mut layer, slices / samples, "Layer"), (&mut sample, samples, "Sample")] {
        if count > 1 {
            ui.add(DragValue::new(number).range(0..=count - 1).speed(0.1).prefix(format!("{name} ")))
                .accessible_name(name);
        }
    }
    *slice = layer * samples + sample;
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
    covered: Option<&str>,
) {
    let (event, surface) = (cx.selection.event, plane.surface.base);
    let picked = cx.selection.pixel.filter(|pixel| pixel.surface == surface);
    if let Some([x, y]) = canvas.hovered().filter(|_| canvas.response.clicked()) {
        cx.select(Link::Pixel(event, Pixel { surface, x, y }));
    }
    widgets::right_aligned(ui, |ui| {
        if let Some(pixel) = picked {
            canvas.mark([pixel.x, pixel.y]);
            if ui.button("Debug").on_hover_text("Step the wave that last wrote the picked pixel").clicked() {
                cx.run(Command::DebugLastWriter);
            }
            if ui
                .button("History")
                .on_hover_text("List the picked pixel's fragments, and what became of each")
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
            let text = format!("{}×{} · {}{level}", pixels.width, pixels.height, pixels.format);
            ui.add(Label::new(RichText::new(text + if covered.is_some() { " ·" } else { "" }).weak()).truncate());
            if let Some(covered) = covered {
                let text = RichText::new(covered).color(Palette::of(ui).accent);
                let link = ui.add(Label::new(text).truncate().sense(egui::Sense::click()));
                if link
                    .on_hover_cursor(egui::CursorIcon::PointingHand)
                    .on_hover_text("Show the draw's funnel")
                    .clicked()
                {
                    cx.run(Command::ShowPanel(PanelId::Funnel));
                }
            }
        });
    });
}
