//! The history of one word of memory, and the workgroup that stored it.

use super::check::read_bytes;
use super::suspects::WriteLog;
use crate::capture::{Address, EventId, Span};
use crate::interpret::{AccessKind, DispatchLaunch, Launch, PagedMemory, Space};
use crate::replay::query::Query;
use crate::replay::{Position, ReplayError, Replayer};

/// The instructions that are interpreted in the search for a store.
const MAX_STEPS: usize = 1 << 21;

/// Lists the events of `first`'s frame, and of any later one, that may have written a word, up to `last`.
#[derive(Clone, Copy, Debug, Hash)]
pub struct WordHistoryQuery {
    pub address: Address,
    pub first: EventId,
    pub last: EventId,
}

pub struct WordHistory {
    /// Each event that had the word bound for writing, with its value before and after.
    pub touches: Vec<(EventId, [Option<u32>; 2])>,
    /// The last dispatch among them that was found to store it, and the workgroup.
    pub store: Option<(EventId, [u32; 3])>,
}

impl Query for WordHistoryQuery {
    type Answer = WordHistory;

    fn answer(self, replayer: &mut Replayer) -> Result<WordHistory, ReplayError> {
        let (word, mut log) = (Span::new(self.address, 4), WriteLog::default());
        let first = {
            let outline = &replayer.journal().outline;
            outline.frames().get(outline.frame_of(self.first).index()).map_or(self.first, |frame| frame.events.start)
        };
        for event in (first.0..=self.last.0).map(EventId) {
            replayer.seek(event)?;
            log.add(event, replayer);
        }
        let mut touches = Vec::new();
        for event in log.writers(word, first, self.last) {
            let mut value = |position| {
                replayer.seek(position)?;
                Ok::<_, ReplayError>(
                    read_bytes(replayer, word).ok().and_then(|bytes| bytes.try_into().ok()).map(u32::from_le_bytes),
                )
            };
            touches.push((event, [value(Position::Before(event))?, value(Position::After(event))?]));
        }
        // No event before the last one that changed the word can be its last writer.
        let last_change = touches.iter().rposition(|(_, [before, after])| before != after).unwrap_or(0);
        let share = MAX_STEPS / touches[last_change..].len().max(1);
        for &(event, _) in touches[last_change..].iter().rev() {
            replayer.seek(event)?;
            let bound =
                replayer.report().and_then(|report| report.ranges.iter().find(|range| range.span.overlaps(word)));
            let Some(bound) = bound.map(|range| range.span) else { continue };
            let found = replayer.interpret(event, |launch, memory| match launch {
                Launch::Dispatch(dispatch) => Ok(storing_group(dispatch, memory, word, bound, share)),
                Launch::Draw(_) => Ok(None),
            })?;
            if let Ok(Some(group)) = found {
                return Ok(WordHistory { touches, store: Some((event, group)) });
            }
        }
        Ok(WordHistory { touches, store: None })
    }
}

/// Groups mostly fill their buffer in order, so the search spreads out from the one at the word's share of `bound`.
fn storing_group(
    dispatch: &DispatchLaunch,
    replayer: &mut Replayer,
    word: Span,
    bound: Span,
    mut steps: usize,
) -> Option<[u32; 3]> {
    let (count, mut memory) = (dispatch.group_count(), PagedMemory::new(replayer));
    let offset = word.start.get().saturating_sub(bound.start.get());
    let guess = (u128::from(count) * u128::from(offset) / u128::from(bound.bytes)) as u64;
    let numbers = (0..count).flat_map(|distance| [guess.checked_add(distance), guess.checked_sub(distance + 1)]);
    for id in numbers.flatten().filter(|&number| number < count).map(|number| dispatch.group_id(number)) {
        let mut group = dispatch.group(id);
        steps = steps.checked_sub(1)?;
        while let Some(step) = group.step(&mut memory).ok()? {
            steps = steps.checked_sub(1)?;
            let mut stores = step
                .accesses
                .iter()
                .filter(|it| it.kind != AccessKind::Load && it.space == Space::Guest && it.in_range);
            if stores.any(|store| Span::new(store.address.into(), store.bytes.into()).overlaps(word)) {
                return Some(id);
            }
        }
    }
    None
}
