//! Pixel history: the events of the frame that covered or changed the picked pixel, with its value around each.

use std::ops::Range;

use egui::{Color32, Ui};

use super::Panel;
use crate::capture::EventId;
use crate::gpu::{Coverage, Plane, TargetRole};
use crate::replay::{Call, Position, ReplayError, Replayer};
use crate::ui::answer::{Answer, Reply};
use crate::ui::context::Context;
use crate::ui::digest;
use crate::ui::link::{Link, Pixel};
use crate::ui::picture::{Picture, Shading};
use crate::ui::playback::Motion;
use crate::ui::theme::Tone;
use crate::ui::widgets::viewer::texel_text;
use crate::ui::widgets::{self, Cell, Column, Icon, Rows, Table};

const COLUMNS: [Column; 6] = [
    Column::new("Event", 76.0),
    Column::new("Effect", 76.0),
    Column::new("Before", 178.0),
    Column::new("After", 178.0),
    Column::new("Work", 90.0),
    Column::new("Program", 100.0),
];

#[derive(Clone, PartialEq)]
struct Value {
    colour: Color32,
    text: String,
    element: Vec<u8>,
}

struct Touch {
    event: EventId,
    /// `None` where the surface's memory was not there yet.
    before: Option<Value>,
    after: Option<Value>,
}

#[derive(Default)]
pub struct PixelHistoryPanel {
    touches: Answer<Vec<Touch>>,
    table: Table,
}

impl Panel for PixelHistoryPanel {
    fn show(&mut self, ui: &mut Ui, cx: &mut Context) {
        let (Some(event), Some(pixel), Motion::Paused) = (cx.event(), cx.selection.pixel, cx.motion) else {
            let hint = "Pause, and click a pixel in Output, to list the draws of the frame that touched it.";
            return widgets::empty(ui, Icon::Pipette, "No pixel is picked", hint);
        };
        let journal = cx.journal;
        let frame = journal.outline.frame_of(event);
        let events = journal.outline.frames()[frame.0 as usize].events.clone();
        let reply = self.touches.get(cx, (pixel, events.clone()), |engine| engine.run(move |it| history(it, event, events, pixel)));
        if matches!(reply, Reply::Stale(_) | Reply::Waiting) {
            return widgets::waiting(ui, "Replaying the frame draw by draw…");
        }
        let Some(touches) = reply.or_explain(ui) else { return };
        if touches.is_empty() {
            let hint = format!("No event of frame {} covers or changes pixel {}, {}.", frame.0, pixel.x, pixel.y);
            return widgets::empty(ui, Icon::Pipette, "Untouched", &hint);
        }
        let value = |value: &Option<Value>| value.clone().map_or(Cell::text("not captured"), |it| Cell::Swatch(it.colour, it.text));
        let cell = |row: usize, column| {
            let Touch { event, before, after } = &touches[row];
            match column {
                0 => Cell::Link(Link::Event(*event)),
                1 if before == after => Cell::Badge(Tone::Neutral, "no change".into()),
                1 => Cell::Badge(Tone::Good, "changed".into()),
                2 => value(before),
                3 => value(after),
                4 => journal.outline.event(*event).map_or(Cell::Empty, |event| Cell::Text(digest::title(event))),
                _ => journal.outcome(*event).and_then(|it| it.programs.into_iter().flatten().last()).map_or(Cell::Empty, |it| Cell::Link(Link::Program(it))),
            }
        };
        let selected = touches.iter().position(|touch| touch.event == event);
        let rows = Rows::new("pixel history", &COLUMNS, touches.len(), &cell).version((pixel, frame)).selected(selected);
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

/// The pixels that the draw which has just run reaches, before its pixel program and any test.
pub fn coverage(replayer: &mut Replayer) -> Option<Coverage> {
    let has_run = replayer.report().is_some_and(|report| report.refusals.is_empty());
    let Call::Draw(call) = replayer.call().filter(|_| has_run)? else { return None };
    let registers = replayer.registers().clone();
    replayer.renderer().coverage(&registers, &call).ok()
}

/// `picked_at` is an event after which the pixel's surface was on show.
fn history(replayer: &mut Replayer, picked_at: EventId, events: Range<EventId>, pixel: Pixel) -> Result<Vec<Touch>, ReplayError> {
    replayer.seek(picked_at)?;
    let bound = replayer.report().and_then(|report| report.targets.iter().find(|it| it.plane.surface.base == pixel.surface));
    let is_depth = bound.is_some_and(|target| !matches!(target.role, TargetRole::Colour(_)));
    let Some(plane) = bound.map(|target| target.plane).or_else(|| replayer.colour_plane(Some(pixel.surface))) else {
        return Ok(Vec::new());
    };
    let mut touches = Vec::new();
    for event in (events.start.0..events.end.0).map(EventId) {
        replayer.seek(Position::Before(event))?;
        let before = value_at(replayer, &plane, pixel, is_depth);
        replayer.seek(event)?;
        let targets = replayer.report().map_or(&[][..], |report| &report.targets);
        let draws_here = targets.iter().any(|target| target.plane == plane);
        if !draws_here && !stored_anything(replayer) {
            continue;
        }
        let after = value_at(replayer, &plane, pixel, is_depth);
        let covers = |it: Coverage| pixel.x < it.width && it.covered.get((pixel.y * it.width + pixel.x) as usize) == Some(&true);
        if before != after || draws_here && coverage(replayer).is_some_and(covers) {
            touches.push(Touch { event, before, after });
        }
    }
    Ok(touches)
}

/// Whether the event wrote memory other than through a target. Fast clears write outside the surface, so any counts.
fn stored_anything(replayer: &Replayer) -> bool {
    let is_written = |range: &crate::gpu::BoundRange| range.usage == crate::translate::Usage::Written;
    replayer.executed().is_some_and(|executed| {
        executed.written.is_some() || executed.reports.iter().any(|report| report.ranges.iter().any(is_written))
    })
}

fn value_at(replayer: &mut Replayer, plane: &Plane, pixel: Pixel, is_depth: bool) -> Option<Value> {
    let mut pixels = replayer.renderer().pixels(plane).ok().filter(|it| pixel.x < it.width && pixel.y < it.height)?;
    let bytes = pixels.format.bytes() as usize;
    let element = pixels.elements.chunks(bytes).nth((pixel.y * pixels.width + pixel.x) as usize)?.to_vec();
    (pixels.width, pixels.height, pixels.elements) = (1, 1, element.clone());
    let picture = Picture::new(pixels, Shading::default(), is_depth, 1);
    Some(Value { colour: picture.image.pixels[0], text: texel_text(picture.pixels.format, picture.pixels.texel(0, 0)), element })
}
