//! Walks the capture, and says at each stop which checks are due.

use std::collections::{BTreeMap, VecDeque};
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::{Expected, Source, Unchecked};
use crate::capture::{Address, EventId, ObservedPoint, ObservedRecord};
use crate::replay::{Position, ReplayError, Replayer};

/// Where a check was made. Unlike a position, it may lie between two records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Moment {
    At(Position),
    /// Once the record that ends at `offset` has been carried out. `after` is the last event before that.
    Record {
        after: Option<EventId>,
        offset: u64,
    },
}

impl Moment {
    fn of(replayer: &Replayer) -> Self {
        let after = replayer.walk.events_done().checked_sub(1).map(EventId);
        replayer.position().map_or(Self::Record { after, offset: replayer.walk.cursor.last_record().0 }, Self::At)
    }

    pub fn seek(self, replayer: &mut Replayer) -> Result<(), ReplayError> {
        let (after, offset) = match self {
            Self::At(position) => return replayer.seek(position),
            Self::Record { after, offset } => (after, offset),
        };
        match after {
            Some(event) => replayer.seek(event)?,
            None => replayer.rewind()?,
        }
        while replayer.position() != Some(Position::End) {
            match replayer.walk.cursor.last_record() {
                (end, false) if end >= offset => break,
                _ => replayer.go_on(None, &mut Instant::now())?,
            }
        }
        Ok(())
    }
}

pub struct Schedule {
    in_order: VecDeque<ObservedRecord>,
    /// By submission and packet, the observations of each run of that packet.
    tied: BTreeMap<(Option<u64>, Address), VecDeque<Vec<ObservedRecord>>>,
    expected: Vec<Expected>,
    until: Position,
    /// The last record that had been read when `until` was reached.
    stop: Option<u64>,
    /// Submissions up to the record that ends here have run to their ends.
    finished: u64,
}

impl Schedule {
    pub fn new(records: Vec<ObservedRecord>, expected: Vec<Expected>, until: Position) -> Self {
        let (mut in_order, mut tied, mut seen) = (VecDeque::new(), BTreeMap::new(), FxHashMap::default());
        for record in records {
            let ObservedPoint::Tied { submission, packet } = record.point else {
                in_order.push_back(record);
                continue;
            };
            let run: &mut usize = seen.entry((record.point, record.span.start, record.is_picture)).or_default();
            let runs: &mut VecDeque<Vec<_>> = tied.entry((submission, packet)).or_default();
            runs.resize_with(runs.len().max(*run + 1), Vec::new);
            runs[*run].push(record);
            *run += 1;
        }
        Self { in_order, tied, expected, until, stop: None, finished: 0 }
    }

    /// Goes to the next stop, and gives the checks that are due there; or `None` once no more can be.
    pub fn advance(&mut self, replayer: &mut Replayer) -> Result<Option<Vec<(Source, Moment)>>, ReplayError> {
        if self.is_over(replayer.position()) {
            return Ok(None);
        }
        replayer.go_on(None, &mut Instant::now())?;
        let (position, (record, is_running)) = (replayer.position(), replayer.walk.cursor.last_record());
        if !is_running {
            self.finished = record;
        }
        if position == Some(Position::End) {
            // This fails for a frame or an event that the capture lacks.
            let goals =
                self.expected.iter().map(|expected| expected.at).chain(self.stop.is_none().then_some(self.until));
            goals.filter(|&goal| goal != Position::End).try_for_each(|goal| replayer.seek(goal))?;
        }
        if position == Some(self.until) {
            self.stop = Some(record);
        }

        let packets = &replayer.walk.cursor.packets[..];
        let (before_event, of_event) = packets.split_at(packets.len().saturating_sub(1));
        let ran = match position {
            Some(Position::Before(_)) => before_event,
            Some(Position::After(_)) => of_event,
            _ => packets,
        };
        let mut due = Vec::new();
        for &packet in ran {
            let Some(runs) = self.tied.get_mut(&(Some(record), packet)) else { continue };
            due.extend(runs.pop_front().into_iter().flatten().map(Source::Record));
            if runs.is_empty() {
                self.tied.remove(&(Some(record), packet));
            }
        }
        due.extend(self.in_order.pop_front_if(|next| next.end <= record).map(Source::Record));
        let is_due = |expected: &mut Expected| position.is_some_and(|at| at == expected.at || at == Position::End);
        due.extend(self.expected.extract_if(.., is_due).map(Source::File));
        let moment = Moment::of(replayer);
        Ok(Some(due.into_iter().map(|source| (source, moment)).collect()))
    }

    fn is_over(&self, position: Option<Position>) -> bool {
        match (position, self.stop) {
            (Some(Position::End), _) | (Some(Position::Before(_)), Some(_)) => true,
            (_, Some(since)) => self.in_order.front().is_none_or(|next| next.point != ObservedPoint::InOrder { since }),
            (_, None) => {
                self.until == Position::End
                    && self.in_order.is_empty()
                    && self.tied.is_empty()
                    && self.expected.is_empty()
            }
        }
    }

    /// The observations whose submissions ended without running their packets.
    pub fn missed(self) -> impl Iterator<Item = Unchecked> {
        let missed = self.tied.into_iter().filter(move |((submission, _), _)| *submission <= Some(self.finished));
        missed.flat_map(|((_, packet), runs)| {
            runs.into_iter().flatten().map(move |record| Unchecked {
                address: record.span.start,
                source: Source::Record(record),
                message: format!(
                    "it is tied to a run of the packet at {packet}, which the submission before it did not make"
                ),
            })
        })
    }
}
