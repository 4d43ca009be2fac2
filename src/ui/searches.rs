//! Searches of the capture that end in a jump. Each gives what the window is to do about its result.

use super::command::Command;
use super::context::UiAction;
use super::format;
use super::link::{Link, Pixel};
use super::panels::PanelId;
use crate::capture::EventId;
use crate::replay::query::{FirstNanQuery, NanSearch, PixelHistory, PixelHistoryQuery, SearchQuery};
use crate::replay::{Engine, Job};

pub fn next(engine: &Engine, query: SearchQuery) -> Job<Vec<UiAction>> {
    engine.ask_then(query, |found| match found {
        Some(event) => vec![UiAction::Go(Link::Event(event))],
        None => vec![UiAction::Inform("There is none between here and the end of the capture".into())],
    })
}

/// Looks through the events that have arrived, and opens the history of the pixel that it finds.
pub fn first_nan(engine: &Engine) -> Job<Vec<UiAction>> {
    let is_loading = engine.capture().status().is_loading();
    let end = EventId(if is_loading { engine.journal().outline.event_count() } else { u32::MAX });
    engine.ask_then(FirstNanQuery(EventId(0)..end), |NanSearch { found, unread }| {
        let mut actions = match found {
            Some(nan) => vec![
                UiAction::Go(Link::Pixel(nan.event, Pixel { surface: nan.surface, x: nan.x, y: nan.y })),
                UiAction::Run(Command::ShowPanel(PanelId::PixelHistory)),
                UiAction::Inform(format!(
                    "Event {} puts a NaN into {}",
                    nan.event,
                    format::counted(nan.pixels as usize, "pixel")
                )),
            ],
            None => vec![UiAction::Inform("No event puts a NaN into a floating-point target".into())],
        };
        actions.extend(unread.first().map(|event| {
            let count = format::counted(unread.len(), "target");
            UiAction::Error(format!(
                "The search for a NaN left out {count} that cannot be read, the first in event {event}."
            ))
        }));
        actions
    })
}

/// Opens the debugger on the fragment that last wrote a pixel, as of `event`.
pub fn last_writer(engine: &Engine, event: EventId, pixel: Pixel, slice: u32) -> Job<Vec<UiAction>> {
    let query =
        PixelHistoryQuery { selected: event, last: event, surface: pixel.surface, pixel: [pixel.x, pixel.y], slice };
    engine.ask_then(query, move |history| match history.as_ref().and_then(PixelHistory::last_writer) {
        Some((event, fragment)) => match fragment.and_then(|fragment| fragment.layer) {
            Some(layer) => vec![UiAction::Go(Link::DebugFragment(event, pixel, layer))],
            None => vec![
                UiAction::Go(Link::Pixel(event, pixel)),
                UiAction::Run(Command::ShowPanel(PanelId::PixelHistory)),
                UiAction::Inform(format!("Event {event} last wrote the pixel, and not with a wave that can be found")),
            ],
        },
        None => vec![
            UiAction::Run(Command::ShowPanel(PanelId::PixelHistory)),
            UiAction::Inform("No draw of this frame has shaded the pixel so far".into()),
        ],
    })
}
