//! Which event a step lands on.

use crate::capture::{EventId, FrameId};
use crate::replay::journal::{EventKind, Journal, Outline};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepDirection {
    Backwards,
    Forwards,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StepUnit {
    Event,
    /// Dispatches count as draws here.
    Draw,
    #[default]
    Frame,
}

/// `None` at either end of the capture.
pub fn step(outline: &Outline, from: EventId, unit: StepUnit, direction: StepDirection) -> Option<EventId> {
    match unit {
        StepUnit::Event => find_from(from.0, outline.event_count(), direction, |event| Some(EventId(event))),
        StepUnit::Draw => find_from(from.0, outline.event_count(), direction, |event| draw(outline, event)),
        StepUnit::Frame => {
            let frames = outline.frames().len() as u32;
            find_from(outline.frame_of(from).0, frames, direction, |frame| end_of_frame(outline, FrameId(frame)))
        }
    }
}

/// Where a frame's picture is finished: its last draw or dispatch, or else its last event.
pub fn end_of_frame(outline: &Outline, frame: FrameId) -> Option<EventId> {
    let events = &outline.frames().get(frame.0 as usize)?.events;
    let mut backwards = (events.start.0..events.end.0).rev();
    backwards.clone().find_map(|event| draw(outline, event)).or(backwards.next().map(EventId))
}

/// The end of the first frame that draws anything. While a capture is loading, that frame must be whole.
pub fn opening_event(outline: &Outline, is_complete: bool) -> Option<EventId> {
    let frame = outline.frame_of((0..outline.event_count()).find_map(|event| draw(outline, event))?);
    end_of_frame(outline, frame).filter(|_| is_complete || outline.frames()[frame.0 as usize].ended)
}

/// The end of the last frame that has been drawn.
pub fn newest_event(journal: &Journal) -> Option<EventId> {
    (0..journal.frame_times().len() as u32).rev().find_map(|frame| end_of_frame(&journal.outline, FrameId(frame)))
}

/// The event with this number, if it is a draw or a dispatch.
pub fn draw(outline: &Outline, event: u32) -> Option<EventId> {
    let kind = outline.event(EventId(event))?.kind;
    matches!(kind, EventKind::Draw | EventKind::Dispatch).then_some(EventId(event))
}

fn find_from(
    from: u32,
    count: u32,
    direction: StepDirection,
    stop: impl Fn(u32) -> Option<EventId>,
) -> Option<EventId> {
    match direction {
        StepDirection::Backwards => (0..from.min(count)).rev().find_map(stop),
        StepDirection::Forwards => (from.saturating_add(1)..count).find_map(stop),
    }
}
