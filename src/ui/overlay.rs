//! The pictures that Output lays over a target. They are made on the replay thread.

use std::sync::Arc;

use egui::{Color32, ColorImage, Ui};

use super::answer::Answer;
use super::context::PanelContext;
use super::format;
use super::playback::Motion;
use super::theme::Palette;
use super::widgets::viewer::{Canvas, Uploaded};
use super::widgets::{self, Icon};
use crate::capture::EventId;
use crate::gpu::{FragmentCounts, Pixels, Plane};
use crate::pm4::Numeric;
use crate::pm4::state::Scissor;
use crate::refusal::Refusal;
use crate::replay::query::{Overlay, OverlayData, OverlayQuery, SurfaceChoice};

// These lie on the picture, not on a panel, so they are the same in both themes.
const INK: Color32 = Color32::from_rgb(255, 64, 200);
const GREEN: Color32 = Color32::from_rgb(40, 190, 110);
const RED: Color32 = Color32::from_rgb(240, 50, 60);
const BLUE: Color32 = Color32::from_rgb(60, 140, 255);
const AMBER: Color32 = Color32::from_rgb(240, 180, 30);
const VEIL: Color32 = Color32::from_black_alpha(170);
/// The least count of each colour.
const HEAT: [(u16, Color32); 6] = [
    (1, Color32::from_rgb(30, 50, 130)),
    (2, Color32::from_rgb(30, 140, 190)),
    (3, GREEN),
    (5, AMBER),
    (9, RED),
    (17, Color32::from_rgb(255, 170, 240)),
];

const NAMES: [(Overlay, &str); 9] = [
    (Overlay::None, "No overlay"),
    (Overlay::Highlight, "Highlight the draw"),
    (Overlay::Wireframe, "Wireframe"),
    (Overlay::DepthTest, "Depth test"),
    (Overlay::StencilTest, "Stencil test"),
    (Overlay::BackFaces, "Back faces"),
    (Overlay::Overdraw, "Overdraw"),
    (Overlay::NotFinite, "NaN and infinity"),
    (Overlay::Viewport, "Viewport and scissor"),
];

#[derive(Default)]
struct OverlayPicture {
    image: Option<Arc<ColorImage>>,
    /// A left, top, right and bottom. All but the first are dashed.
    outlines: Vec<([f32; 4], Color32)>,
    legend: Vec<(Color32, String)>,
    /// For a highlight, a few words on its size.
    covered: Option<String>,
}

/// The chosen overlay. It is asked for apart from the picture, so that neither waits for a change in the other.
#[derive(Default)]
pub struct OverlayLayer {
    chosen: Overlay,
    answer: Answer<(OverlayQuery, Option<Result<OverlayPicture, Refusal>>)>,
    /// What the picture in view is of, if it is to have an overlay.
    under: Option<EventId>,
    uploaded: Uploaded,
}

impl OverlayLayer {
    pub fn menu(&mut self, ui: &mut Ui) {
        let button = widgets::icon_toggle(ui, Icon::Layers, "Overlay", self.chosen != Overlay::None);
        egui::Popup::menu(&button)
            .show(|ui| NAMES.into_iter().for_each(|(it, name)| _ = ui.selectable_value(&mut self.chosen, it, name)));
    }

    /// `shown` is the event that the picture in view is of, which may lag behind the selection.
    pub fn update(&mut self, ui: &Ui, cx: &mut PanelContext, choice: SurfaceChoice, shown: Option<EventId>) {
        let is_wanted = match self.chosen {
            Overlay::None => false,
            Overlay::NotFinite => cx.motion != Motion::Following,
            _ => cx.motion.shows_single_draws(),
        };
        self.under = shown.filter(|_| is_wanted);
        if is_wanted {
            let query =
                OverlayQuery { event: cx.selection.event, choice, slice: cx.shared.slice, overlay: self.chosen };
            let longest_side = ui.input(|input| input.max_texture_side);
            self.answer.get_then(cx, (query, longest_side), query, move |found| {
                let picture = |data, plane: Plane| OverlayPicture::new(query.overlay, data, &plane, longest_side);
                (query, found.map(|(plane, data)| data.map(|data| picture(data, plane))))
            });
        }
    }

    /// `None` while there is no answer that goes with the picture in view.
    fn picture(&self) -> Option<Option<&Result<OverlayPicture, Refusal>>> {
        let (query, picture) = self.answer.reply().newest()?;
        (Some(query.event) == self.under && query.overlay == self.chosen).then_some(picture.as_ref())
    }

    /// Names an overlay that the user chose, and says what its colours mean or why there is none.
    pub fn legend(&self, ui: &mut Ui) {
        let Some((_, name)) = NAMES[2..].iter().find(|(other, _)| *other == self.chosen) else { return };
        widgets::toolbar(ui, |ui| {
            ui.weak(*name);
            match self.picture() {
                Some(Some(Ok(picture))) => {
                    picture.legend.iter().for_each(|(colour, text)| widgets::legend_entry(ui, *colour, text))
                }
                Some(Some(Err(refusal))) => _ = ui.colored_label(Palette::of(ui).warning, &refusal.message),
                None if self.under.is_some() && self.answer.reply().is_pending() => _ = ui.weak("is on its way…"),
                _ => _ = ui.weak("shows when you pause on a draw to this target"),
            }
        });
    }

    /// Returns a few words on the size of a highlight.
    pub fn paint(&mut self, ui: &Ui, canvas: &Canvas) -> Option<String> {
        let picture = self.picture()??.as_ref().ok()?;
        let (image, outlines, covered) = (picture.image.clone(), picture.outlines.clone(), picture.covered.clone());
        image.inspect(|image| canvas.overlay(self.uploaded.get(ui, image), Color32::WHITE));
        for (index, (sides, colour)) in outlines.into_iter().enumerate() {
            canvas.outline(sides, colour, index > 0);
        }
        covered
    }
}

/// A target's size, and how many of its pixels a side each pixel of the overlay stands for.
#[derive(Clone, Copy)]
struct Grid {
    size: [u32; 2],
    step: u32,
}

impl Grid {
    fn paint(self, colour: impl Fn([u32; 2]) -> Color32) -> Option<Arc<ColorImage>> {
        let [columns, rows] = self.size.map(|side| side.div_ceil(self.step));
        let places = (0..rows).flat_map(|y| (0..columns).map(move |x| [x * self.step, y * self.step]));
        Some(Arc::new(ColorImage::new([columns as usize, rows as usize], places.map(colour).collect())))
    }

    /// The four pixels around one, so far off that a line of that width shows when the picture is fitted to a panel.
    fn around(self, [x, y]: [u32; 2], panel_width: u32) -> [[u32; 2]; 4] {
        let reach = self.size[0].div_ceil(panel_width);
        [[x.wrapping_sub(reach), y], [x + reach, y], [x, y.wrapping_sub(reach)], [x, y + reach]]
    }
}

impl OverlayPicture {
    fn new(overlay: Overlay, data: OverlayData, plane: &Plane, longest_side: usize) -> Self {
        let [width, height, _] = plane.surface.level_extent(plane.level);
        let grid = Grid { size: [width, height], step: (width.max(height) as usize).div_ceil(longest_side) as u32 };
        match data {
            OverlayData::Texels(pixels) => Self::not_finite(grid, &pixels),
            OverlayData::Counts(counts) if overlay == Overlay::Wireframe => Self::wireframe(grid, &counts),
            OverlayData::Counts(counts) if overlay == Overlay::Overdraw => Self::overdraw(grid, &counts),
            OverlayData::Counts(counts) => Self::highlight(grid, &counts),
            OverlayData::Test { tested, passed } => {
                let [all, passing] = [&tested, &passed].map(FragmentCounts::total);
                let legend = [(GREEN, passing, "passing"), (RED, all.saturating_sub(passing), "failing")];
                Self::two_colours(grid, &tested, legend, |at| passed.at(at) > 0)
            }
            OverlayData::Faces { all, back } => {
                let legend = [
                    (GREEN, all.total().saturating_sub(back.total()), "front-facing"),
                    (RED, back.total(), "back-facing"),
                ];
                Self::two_colours(grid, &all, legend, |at| all.at(at) > back.at(at))
            }
            OverlayData::Rectangles { viewport, scissor } => Self::rectangles(grid, viewport, scissor),
        }
    }

    /// An outline of what the draw covers. It is tinted too, unless that would colour most of the picture.
    fn highlight(grid: Grid, counts: &FragmentCounts) -> Self {
        let covered = counts.pixels() as usize;
        let tint = INK.gamma_multiply(if covered < counts.counts.len() / 2 { 0.22 } else { 0.0 });
        let image = grid.paint(|at| match counts.at(at) {
            0 => Color32::TRANSPARENT,
            _ if grid.around(at, 700).into_iter().all(|at| counts.at(at) > 0) => tint,
            _ => INK,
        });
        Self {
            image,
            covered: Some(format!("the draw covers {}", format::counted(covered, "pixel"))),
            ..Self::default()
        }
    }

    fn wireframe(grid: Grid, edges: &FragmentCounts) -> Self {
        let extra = grid.size[0] / 1400;
        let is_edge = |[x, y]: [u32; 2]| (0..=extra).any(|by| edges.at([x + by, y]) > 0 || edges.at([x, y + by]) > 0);
        let image = grid.paint(|at| if is_edge(at) { AMBER } else { Color32::TRANSPARENT });
        Self { image, legend: vec![(AMBER, "edges, culled or not".into())], ..Self::default() }
    }

    /// A pixel has the first colour if any of its fragments is of the first kind.
    fn two_colours(
        grid: Grid,
        all: &FragmentCounts,
        legend: [(Color32, u64, &str); 2],
        is_first: impl Fn([u32; 2]) -> bool,
    ) -> Self {
        let colour = |at| legend[usize::from(!is_first(at))].0.gamma_multiply(0.85);
        let image = grid.paint(|at| if all.at(at) > 0 { colour(at) } else { Color32::TRANSPARENT });
        let bound = if all.most() < FragmentCounts::MAX { "" } else { "about " };
        let entry = |(colour, count, kind)| {
            (colour, format!("{bound}{}", format::counted(count as usize, &format!("{kind} fragment"))))
        };
        Self { image, legend: legend.map(entry).into(), ..Self::default() }
    }

    fn overdraw(grid: Grid, counts: &FragmentCounts) -> Self {
        let heat =
            |count| HEAT.iter().rfind(|&&(least, _)| count >= least).map_or(Color32::BLACK, |&(_, colour)| colour);
        let ends = HEAT.iter().skip(1).map(|&(next, _)| Some(next - 1)).chain([None]);
        let entry = |(&(least, colour), most): (&(u16, Color32), Option<u16>)| match most {
            Some(most) if most == least => (colour, least.to_string()),
            Some(most) => (colour, format!("{least}–{most}")),
            None => (colour, format!("{least} or more fragments in this frame so far, before any test")),
        };
        Self {
            image: grid.paint(|at| heat(counts.at(at))),
            legend: HEAT.iter().zip(ends).map(entry).collect(),
            ..Self::default()
        }
    }

    /// Every texel is looked at. While there are few to show, each gets a halo, so that one among millions is seen.
    fn not_finite(grid: Grid, pixels: &Pixels) -> Self {
        const MAX_HALOS: usize = 4096;
        let (mut nans, mut infinities) = (Vec::new(), Vec::new());
        let rows = if pixels.format.numeric == Numeric::Float { pixels.height } else { 0 };
        for (x, y) in (0..rows).flat_map(|y| (0..pixels.width).map(move |x| (x, y))) {
            match pixels.texel(x, y) {
                texel if texel.iter().any(|value| value.is_nan()) => nans.push([x, y]),
                texel if texel.iter().any(|value| value.is_infinite()) => infinities.push([x, y]),
                _ => {}
            }
        }
        let [columns, rows] = grid.size.map(|side| side.div_ceil(grid.step) as usize);
        let mut image = ColorImage::filled([columns, rows], VEIL);
        let halo = if nans.len() + infinities.len() <= MAX_HALOS { columns / 160 } else { 0 };
        for (reach, opacity) in [(halo, 0.45), (0, 1.0)] {
            for (places, colour) in [(&infinities, BLUE), (&nans, RED)] {
                for [x, y] in places.iter().map(|place| place.map(|along| (along / grid.step) as usize)) {
                    for row in y.saturating_sub(reach)..rows.min(y + reach + 1) {
                        let line =
                            &mut image.pixels[row * columns..][x.saturating_sub(reach)..columns.min(x + reach + 1)];
                        line.fill(colour.gamma_multiply(opacity));
                    }
                }
            }
        }
        let legend = vec![
            (RED, format::counted(nans.len(), "NaN pixel")),
            (BLUE, format::counted(infinities.len(), "infinite pixel")),
        ];
        Self { image: Some(Arc::new(image)), legend, ..Self::default() }
    }

    fn rectangles(grid: Grid, viewport: [f32; 4], scissor: Scissor) -> Self {
        let Scissor { start: [left, top], end: [right, bottom] } = scissor;
        let describe =
            |name, [left, top, right, bottom]: [f32; 4]| format!("{name} {left}, {top} to {right}, {bottom}");
        let within = [left, top, right.min(grid.size[0].max(left)), bottom.min(grid.size[1].max(top))];
        Self {
            image: grid.paint(|at| if scissor.holds(at) { Color32::TRANSPARENT } else { VEIL }),
            outlines: vec![(viewport, BLUE), (within.map(|side| side as f32), AMBER)],
            legend: vec![
                (BLUE, describe("viewport", viewport)),
                (AMBER, describe("scissor", [left, top, right, bottom].map(|side| side as f32))),
            ],
            covered: None,
        }
    }
}
