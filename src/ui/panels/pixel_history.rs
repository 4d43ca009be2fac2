//! Pixel history: the draws of the frame that covered the picked pixel, with its value around each.

use egui::{Color32, Ui};

use super::Panel;
use crate::capture::EventId;
use crate::pm4::{Numeric, linear_to_srgb};
use crate::replay::query::{PixelHistory, PixelHistoryQuery};
use crate::ui::answer::Answer;
use crate::ui::context::PanelContext;
use crate::ui::link::Link;
use crate::ui::playback::Motion;
use crate::ui::theme::Tone;
use crate::ui::widgets::viewer::texel_text;
use crate::ui::widgets::{self, Column, Icon, Table, TableCell, TableContents};

const COLUMNS: [Column; 6] = [
    Column::new("Event", 88.0),
    Column::new("Effect", 66.0),
    Column::new("Before", 186.0),
    Column::new("After", 186.0),
    Column::new("Program", 100.0),
    Column::new("Problem", 200.0),
];

fn value_cell(history: &PixelHistory, value: Option<[f64; 4]>) -> TableCell {
    let (Some(value), &PixelHistory { format, is_depth, .. }) = (value, history) else { return TableCell::Empty };
    let value = if is_depth { [value[0], value[0], value[0], 1.0] } else { value };
    let is_light = format.numeric == Numeric::Srgb || format.numeric == Numeric::Float && !is_depth;
    let stored = |it: f64| if is_light { linear_to_srgb(it as f32) } else { it as f32 };
    let [r, g, b, _] = value.map(|channel| (stored(channel) * 255.0).round() as u8);
    TableCell::Swatch(Color32::from_rgb(r, g, b), texel_text(format, value))
}

#[derive(Default)]
pub struct PixelHistoryPanel {
    touches: Answer<Option<PixelHistory>>,
    table: Table,
}

impl Panel for PixelHistoryPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext) {
        let (Some(event), Some(pixel), Motion::Paused) = (cx.event(), cx.selection.pixel, cx.motion) else {
            let hint = "Pause, and click a pixel in Output, to list the draws of the frame that touched it.";
            return widgets::empty(ui, Icon::Pipette, "No pixel is picked", hint);
        };
        let journal = cx.journal;
        let frame = journal.outline.frame_of(event);
        let last = EventId(journal.outline.frames()[frame.0 as usize].events.end.0 - 1);
        let query = PixelHistoryQuery { selected: event, last, surface: pixel.surface, pixel: [pixel.x, pixel.y] };
        // Selecting another event of the frame does not change the history.
        let reply = self.touches.get_then(cx, (pixel, last), query, |history| history);
        let Some(history) = reply.fresh_or_explain(ui, "Replaying the frame draw by draw…") else { return };
        let Some(history @ PixelHistory { touches, .. }) = history.as_ref().filter(|it| !it.touches.is_empty()) else {
            let hint = format!("No draw of frame {} covers pixel {}, {}.", frame.0, pixel.x, pixel.y);
            return widgets::empty(ui, Icon::Pipette, "No draw touched it", &hint);
        };
        let cell = |row: usize, column| {
            let touch = &touches[row];
            match column {
                0 => TableCell::Link(Link::Event(touch.event)),
                1 if journal.refusals.at(touch.event).next().is_some() => {
                    TableCell::Badge(Tone::Error, "refused".into())
                }
                1 if touch.before.and(touch.after).is_none() => TableCell::Badge(Tone::Warning, "unknown".into()),
                1 if touch.before == touch.after => TableCell::Badge(Tone::Neutral, "no change".into()),
                1 => TableCell::Badge(Tone::Good, "changed".into()),
                2 => value_cell(history, touch.before),
                3 => value_cell(history, touch.after),
                5 => touch.problem.as_ref().map_or(TableCell::Empty, |problem| TableCell::text(&problem.message)),
                _ => journal
                    .outcome(touch.event)
                    .and_then(|it| it.programs.into_iter().flatten().last())
                    .map_or(TableCell::Empty, |it| TableCell::Link(Link::Program(it))),
            }
        };
        let selected = touches.iter().position(|touch| touch.event == event);
        let columns = if touches.iter().any(|touch| touch.problem.is_some()) { &COLUMNS } else { &COLUMNS[..5] };
        let rows = TableContents::new("pixel history", columns, touches.len(), &cell)
            .version((pixel, frame))
            .selected(selected);
        ui.horizontal(|ui| {
            cx.link(ui, Link::Pixel(event, pixel));
            ui.weak(format!("in frame {}", frame.0)).on_hover_text(
                "A draw is listed if it covers the pixel, or was refused and may cover it. If nothing changed, it \
                 failed a test, was discarded or wrote the same value.",
            );
            if selected.is_some() && ui.button("Debug this draw").clicked() {
                cx.go(Link::DebugPixel(event, pixel));
            }
        });
        if let Some(row) = self.table.body(ui, cx, &rows) {
            cx.select(Link::Pixel(touches[row].event, pixel));
        }
    }
}
