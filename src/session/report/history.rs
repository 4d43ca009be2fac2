//! The history of a noted pixel.

use super::ReportBlock;
use crate::capture::{Address, EventId};
use crate::replay::query::PixelHistoryQuery;
use crate::replay::{ReplayError, Replayer};

const MAX_LINES: usize = 200;

/// A line for each fragment that `event`'s frame has at the pixel. Those of `event` are marked.
pub fn history(
    replayer: &mut Replayer,
    event: EventId,
    surface: Address,
    pixel: [u32; 2],
) -> Result<Vec<ReportBlock>, ReplayError> {
    let frame = replayer.journal().outline.frame_of(event);
    let last = replayer.journal().outline.frames().get(frame.index()).map_or(event, |it| EventId(it.events.end.0 - 1));
    let Some(history) = replayer.ask(PixelHistoryQuery { selected: event, last, surface, pixel, slice: 0 })? else {
        return Ok(Vec::new());
    };
    let mut lines = Vec::new();
    for touch in &history.touches {
        let line = |before, after, sentence: &str| {
            (touch.event == event, format!("Event {}: {sentence}{}", touch.event, change(before, after)))
        };
        lines.extend(touch.fragments.iter().map(|it| line(it.before, it.after, &it.cause.sentence)));
        if !touch.is_told_by_fragments() {
            let is_refused = replayer.journal().refusals.at(touch.event).next().is_some();
            lines.push(line(touch.before, touch.after, &touch.sentence(is_refused)));
        }
    }
    let count = lines.len();
    let summary = match count {
        0 => format!("nothing touches it in frame {frame}"),
        1..=MAX_LINES => format!("all that touches it in frame {frame}"),
        _ => format!("{MAX_LINES} of the {count} entries of frame {frame}, around this event"),
    };
    let own = lines.iter().rposition(|&(is_marked, _)| is_marked).unwrap_or(count);
    lines.drain(..own.saturating_sub(MAX_LINES / 2).min(count.saturating_sub(MAX_LINES)));
    lines.truncate(MAX_LINES);
    let listing = (count > 0).then_some(ReportBlock::Listing(lines));
    Ok([ReportBlock::Facts(vec![("History", summary)])].into_iter().chain(listing).collect())
}

/// Nothing, if the value stays as it was.
fn change(before: Option<[f64; 4]>, after: Option<[f64; 4]>) -> String {
    let text = |value: [f64; 4]| value.map(|channel| format!("{channel:.3}")).join(" ");
    match (before.map(text), after.map(text)) {
        (Some(before), Some(after)) if before != after => format!(" ({before} → {after})"),
        _ => String::new(),
    }
}
