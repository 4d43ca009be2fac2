//! Pixel history: each fragment that the frame has at the picked pixel, what became of it, and why.

use egui::{Color32, RichText, Ui};

use super::Panel;
use crate::capture::EventId;
use crate::interpret::{Fate, Rejection};
use crate::pm4::{Numeric, linear_to_srgb};
use crate::refusal::Stage;
use crate::replay::query::{PixelFragment, PixelHistory, PixelHistoryQuery, PixelTouch, TouchKind};
use crate::ui::answer::Answer;
use crate::ui::cause;
use crate::ui::context::PanelContext;
use crate::ui::link::{Link, Pixel};
use crate::ui::playback::Motion;
use crate::ui::theme::{Palette, Tone};
use crate::ui::widgets::viewer::texel_text;
use crate::ui::widgets::{self, Column, Icon, Table, TableCell, TableContents};

const COLUMNS: [Column; 9] = [
    Column::new("Event", 92.0),
    Column::new("Fate", 122.0),
    Column::new("Before", 180.0),
    Column::new("After", 180.0),
    Column::new("Output", 180.0),
    Column::new("Depth", 80.0),
    Column::new("Primitive", 76.0),
    Column::new("Program", 100.0),
    Column::new("Why", 420.0),
];

/// A fragment, or else what the device did in an event that its fragments do not wholly explain.
#[derive(Clone, Copy)]
struct Row<'a> {
    touch: &'a PixelTouch,
    fragment: Option<&'a PixelFragment>,
    is_refused: bool,
}

#[derive(Default)]
pub struct PixelHistoryPanel {
    touches: Answer<Option<PixelHistory>>,
    /// The row that was clicked, in the history of this pixel.
    clicked: Option<(Pixel, usize)>,
    table: Table,
}

impl Panel for PixelHistoryPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let (Some(event), Some(pixel), Motion::Paused) = (cx.event(), cx.selection.pixel, cx.motion) else {
            let hint = "Pause, and click a pixel in Output, to see each of its fragments and what became of it.";
            return widgets::empty(ui, Icon::Pipette, "No pixel is picked", hint);
        };
        let journal = cx.journal;
        let frame = journal.outline.frame_of(event);
        let last = EventId(journal.outline.frames()[frame.0 as usize].events.end.0 - 1);
        let query = PixelHistoryQuery {
            selected: event,
            last,
            surface: pixel.surface,
            pixel: [pixel.x, pixel.y],
            slice: cx.shared.slice,
        };
        // Selecting another event of the frame does not change the history.
        let reply = self.touches.get_then(cx, (pixel, last), query, |history| history);
        let Some(history) = reply.fresh_or_explain(ui, "Replaying the frame draw by draw…") else { return };
        let Some(history) = history.as_ref().filter(|it| !it.touches.is_empty()) else {
            let hint = format!(
                "No primitive of frame {} lies over pixel {}, {}. To see where a draw ends, select it and open Funnel.",
                frame.0, pixel.x, pixel.y
            );
            return widgets::empty(ui, Icon::Pipette, "Nothing touched it", &hint);
        };
        let rows = rows(history, |event| journal.refusals.at(event).next().is_some());
        let is_current = |&row: &usize| rows.get(row).is_some_and(|row| row.touch.event == event);
        let clicked = self.clicked.filter(|&(of, _)| of == pixel).map(|(_, row)| row).filter(is_current);
        let selected = clicked.unwrap_or_else(|| most_telling(&rows, event));
        explain(ui, cx, pixel, rows[selected]);
        let programs: Vec<_> = rows.iter().map(|row| row.program(cx)).collect();
        let cell = |row: usize, column| rows[row].cell(history, column, programs[row]);
        let contents = TableContents::new("pixel history", &COLUMNS, rows.len(), &cell).version((pixel, frame));
        if let Some(row) = self.table.body(ui, cx, &contents.selected(Some(selected))) {
            self.clicked = Some((pixel, row));
            cx.select(Link::Pixel(rows[row].touch.event, pixel));
        }
    }
}

fn rows(history: &PixelHistory, is_refused: impl Fn(EventId) -> bool) -> Vec<Row<'_>> {
    let mut rows = Vec::new();
    for touch in &history.touches {
        let row = |fragment| Row { touch, fragment, is_refused: is_refused(touch.event) };
        rows.extend(touch.fragments.iter().map(|fragment| row(Some(fragment))));
        if !touch.is_told_by_fragments() {
            rows.push(row(None));
        }
    }
    rows
}

/// The last row of the selected event, or else of the frame. Every closed mesh has culled faces, so those come second.
fn most_telling(rows: &[Row], event: EventId) -> usize {
    let is_routine = |row: &Row| row.fragment.is_some_and(|fragment| !fragment.fate.is_rasterised());
    (0..rows.len()).max_by_key(|&row| (rows[row].touch.event == event, !is_routine(&rows[row]), row)).unwrap_or(0)
}

fn explain(ui: &mut Ui, cx: &mut PanelContext, pixel: Pixel, row: Row) {
    let event = row.touch.event;
    widgets::toolbar(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        ui.spacing_mut().interact_size.y = 18.0;
        let name = format!("Pixel {}, {}, event {event}:", pixel.x, pixel.y);
        cx.link_as(ui, Link::Pixel(event, pixel), name);
        ui.label(RichText::new(row.sentence()).color(Palette::of(ui).strong));
        if let Some(fragment) = row.fragment {
            cause::links(ui, cx, event, &fragment.cause);
            if let Some(layer) = fragment.layer {
                cause::separate(ui);
                cx.link_as(ui, Link::DebugFragment(event, pixel, layer), "Debug this fragment");
            }
        } else if row.is_refused {
            cx.link_as(ui, Link::Refusal(event), "Show the cause");
        }
    });
    if let Some(disagreement) = row.touch.disagreement.as_ref().filter(|_| row.fragment.is_some()) {
        widgets::notice(ui, Tone::Warning, |ui| ui.label(disagreement));
    }
}

impl Row<'_> {
    fn program(self, cx: &PanelContext) -> Option<Link> {
        let stages = [Stage::Pixel, Stage::Compute, Stage::Vertex].into_iter();
        let mut programs = stages.filter_map(|stage| cause::program_of(cx, self.touch.event, stage));
        programs.next().filter(|_| self.touch.kind != TouchKind::FastClear).map(Link::Program)
    }

    fn sentence(self) -> String {
        self.fragment.map_or_else(|| self.touch.sentence(self.is_refused), |fragment| fragment.cause.sentence.clone())
    }

    fn fate(self) -> (Tone, String) {
        let (tone, word) = match self.fragment.map(|fragment| &fragment.fate) {
            None if self.is_refused => (Tone::Error, "refused"),
            None if self.touch.disagreement.is_some() => (Tone::Error, "the device differs"),
            None => match self.touch.kind {
                TouchKind::Draw => (Tone::Warning, "on the device"),
                TouchKind::FastClear => (Tone::Good, "fast clear"),
                TouchKind::Store if self.touch.changes() => (Tone::Good, "stored"),
                TouchKind::Store => (Tone::Neutral, "no change"),
            },
            Some(Fate::Rejected(Rejection::Culled | Rejection::Killed)) => (Tone::Neutral, "culled"),
            Some(Fate::Rejected(_) | Fate::Clipped(_)) => (Tone::Neutral, "clipped"),
            Some(Fate::Scissored) => (Tone::Neutral, "scissored"),
            Some(Fate::Discarded(offset)) => return (Tone::Warning, format!("discarded at {offset}")),
            Some(Fate::FailedStencil { .. }) => (Tone::Warning, "failed stencil"),
            Some(Fate::FailedDepth { .. }) => (Tone::Warning, "failed depth"),
            Some(Fate::OutOfBounds { .. }) => (Tone::Warning, "failed bounds"),
            Some(Fate::Masked) => (Tone::Warning, "masked"),
            Some(Fate::Unchanged) => (Tone::Warning, "no change"),
            Some(Fate::Written) if self.has_nan() => (Tone::Error, "written, NaN"),
            Some(Fate::Written) => (Tone::Good, "written"),
            Some(Fate::Unknown(_)) => (Tone::Error, "unknown"),
        };
        (tone, word.to_owned())
    }

    fn has_nan(self) -> bool {
        self.fragment.and_then(|fragment| fragment.output).is_some_and(|output| output.iter().any(|it| it.is_nan()))
    }

    fn cell(self, history: &PixelHistory, column: usize, program: Option<Link>) -> TableCell {
        let Self { touch, fragment, .. } = self;
        match (column, fragment) {
            (0, _) => TableCell::Link(Link::Event(touch.event)),
            (1, _) => {
                let (tone, word) = self.fate();
                TableCell::Badge(tone, word)
            }
            (2, _) => value_cell(history, fragment.map_or(touch.before, |it| it.before)),
            (3, _) => value_cell(history, fragment.map_or(touch.after, |it| it.after)),
            (4, Some(fragment)) => value_cell(history, fragment.output),
            (5, Some(fragment)) => TableCell::Code(format!("{:.7}", fragment.depth)),
            (6, Some(PixelFragment { primitive, instance: 0, .. })) => TableCell::text(primitive),
            (6, Some(fragment)) => TableCell::Text(format!("{} of instance {}", fragment.primitive, fragment.instance)),
            (7, _) => program.map_or(TableCell::Empty, TableCell::Link),
            (8, _) => TableCell::Text(self.sentence()),
            _ => TableCell::Empty,
        }
    }
}

fn value_cell(history: &PixelHistory, value: Option<[f64; 4]>) -> TableCell {
    let (Some(value), &PixelHistory { format, is_depth, .. }) = (value, history) else { return TableCell::Empty };
    let value = if is_depth { [value[0], value[0], value[0], 1.0] } else { value };
    let is_light = format.numeric == Numeric::Srgb || format.numeric == Numeric::Float && !is_depth;
    let stored = |it: f64| if is_light { linear_to_srgb(it as f32) } else { it as f32 };
    let [r, g, b, _] = value.map(|channel| (stored(channel) * 255.0).round() as u8);
    TableCell::Swatch(Color32::from_rgb(r, g, b), texel_text(format, value))
}
