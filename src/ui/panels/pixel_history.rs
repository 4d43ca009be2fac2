//! Pixel history: the draws of the frame that covered the picked pixel, with its value around each.

use egui::{Color32, Ui};

use super::Panel;
use crate::capture::EventId;
use crate::gpu::TargetRole;
use crate::pm4::{Format, Numeric, linear_to_srgb};
use crate::replay::{PixelTouch, ReplayError, Replayer};
use crate::ui::answer::{Answer, Reply};
use crate::ui::context::PanelContext;
use crate::ui::link::{Link, Pixel};
use crate::ui::playback::Motion;
use crate::ui::theme::Tone;
use crate::ui::widgets::viewer::texel_text;
use crate::ui::widgets::{self, Column, Icon, Table, TableCell, TableContents};

const COLUMNS: [Column; 5] = [
    Column::new("Event", 88.0),
    Column::new("Effect", 66.0),
    Column::new("Before", 186.0),
    Column::new("After", 186.0),
    Column::new("Program", 100.0),
];

struct PixelHistory {
    format: Format,
    is_depth: bool,
    touches: Vec<PixelTouch>,
}

impl PixelHistory {
    fn value(&self, value: [f64; 4]) -> TableCell {
        let value = if self.is_depth { [value[0], value[0], value[0], 1.0] } else { value };
        let is_light = self.format.numeric == Numeric::Srgb || self.format.numeric == Numeric::Float && !self.is_depth;
        let stored = |it: f64| if is_light { linear_to_srgb(it as f32) } else { it as f32 };
        let [r, g, b, _] = value.map(|channel| (stored(channel) * 255.0).round() as u8);
        TableCell::Swatch(Color32::from_rgb(r, g, b), texel_text(self.format, value))
    }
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
        let reply = self.touches.get(cx, (pixel, last), |engine| engine.run(move |it| history(it, event, last, pixel)));
        if matches!(reply, Reply::Stale(_) | Reply::Waiting) {
            return widgets::waiting(ui, "Replaying the frame draw by draw…");
        }
        let Some(history) = reply.or_explain(ui) else { return };
        let Some(history @ PixelHistory { touches, .. }) = history.as_ref().filter(|it| !it.touches.is_empty()) else {
            let hint = format!("No draw of frame {} covers pixel {}, {}.", frame.0, pixel.x, pixel.y);
            return widgets::empty(ui, Icon::Pipette, "Untouched", &hint);
        };
        let cell = |row: usize, column| {
            let PixelTouch { event, before, after } = &touches[row];
            match column {
                0 => TableCell::Link(Link::Event(*event)),
                1 if before == after => TableCell::Badge(Tone::Neutral, "no change".into()),
                1 => TableCell::Badge(Tone::Good, "changed".into()),
                2 => history.value(*before),
                3 => history.value(*after),

                _ => journal
                    .outcome(*event)
                    .and_then(|it| it.programs.into_iter().flatten().last())
                    .map_or(TableCell::Empty, |it| TableCell::Link(Link::Program(it))),
            }
        };
        let selected = touches.iter().position(|touch| touch.event == event);
        let rows = TableContents::new("pixel history", &COLUMNS, touches.len(), &cell)
            .version((pixel, frame))
            .selected(selected);
        ui.horizontal(|ui| {
            cx.link(ui, Link::Pixel(event, pixel));
            ui.weak(format!("in frame {}", frame.0)).on_hover_text(
                "A draw is listed if it covers the pixel. With no change, it failed a test, was discarded or wrote the same value.",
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

/// The surface is one that `selected` has bound, or else a colour surface drawn to by the end of the frame.
fn history(
    replayer: &mut Replayer,
    selected: EventId,
    last: EventId,
    pixel: Pixel,
) -> Result<Option<PixelHistory>, ReplayError> {
    replayer.seek(selected)?;
    let bound =
        replayer.report().and_then(|report| report.targets.iter().find(|it| it.plane.surface.base == pixel.surface));
    let is_depth = bound.is_some_and(|target| !matches!(target.role, TargetRole::Colour(_)));
    let bound = bound.map(|target| target.plane);
    replayer.seek(last)?;
    let Some(plane) = bound.or_else(|| replayer.colour_plane(Some(pixel.surface))) else { return Ok(None) };
    let touches = replayer.pixel_history(last, &plane, [pixel.x, pixel.y])?;
    Ok(Some(PixelHistory { format: plane.surface.format, is_depth, touches }))
}
