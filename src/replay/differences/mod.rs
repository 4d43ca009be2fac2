//! Checks the replay against what an emulator saw, and finds the events that explain each difference.
//!
//! One walk makes each check when it is due (`schedule`), and lists the pixels or words that differ (`check`). Then
//! `suspects` runs the writers of those again to rank them, and `usage` says what sets the likeliest apart.

mod check;
mod schedule;
mod surfaces;
mod suspects;
#[cfg(test)]
mod tests;
mod text;
mod theirs;
mod tolerance;
mod usage;
mod word;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;

pub use self::check::{Place, Sides, marked_picture};
use self::schedule::{Moment, Schedule};
use self::surfaces::KnownSurfaces;
pub use self::suspects::Suspect;
use self::suspects::WriteLog;
pub use self::theirs::Theirs;
pub use self::tolerance::Tolerance;
pub use self::usage::Distinctions;
pub use self::word::{WordHistory, WordHistoryQuery};
use super::query::Query;
use super::{Position, ReplayError, Replayer};
use crate::capture::{Address, EventId, FrameId, ObservedRecord};
use crate::gpu::Writer;

/// Suspects are sought for this many of the first differences, and for as many later ones that have new elements.
const NARROWED: usize = 8;
/// The refused events that a difference lists.
const LISTED_REFUSALS: usize = 8;

/// A file that the user says the emulator had at `address`.
#[derive(Clone, Debug)]
pub struct Expected {
    pub name: String,
    pub address: Address,
    pub at: Position,
    pub theirs: Arc<Theirs>,
}

/// Where their side of a check comes from.
#[derive(Clone, Debug)]
pub enum Source {
    Record(ObservedRecord),
    File(Expected),
}

impl Source {
    pub fn address(&self) -> Address {
        match self {
            Self::Record(record) => record.span.start,
            Self::File(expected) => expected.address,
        }
    }
}

/// Checks the capture's observations up to `until`, with those that directly follow it, and the expected files.
#[derive(Clone)]
pub struct DifferencesQuery {
    pub until: Position,
    pub expected: Vec<Expected>,
    pub tolerance: Tolerance,
}

#[derive(Default, Serialize)]
pub struct Differences {
    /// The observations and files that were compared.
    pub checked: u32,
    /// Earliest first.
    pub differences: Vec<Difference>,
    pub unchecked: Vec<Unchecked>,
}

/// An observation or a file that could not be compared.
#[derive(Serialize)]
pub struct Unchecked {
    pub address: Address,
    pub source: Source,
    pub message: String,
}

#[derive(Clone, Serialize)]
pub struct Difference {
    /// The first byte that differs, or the surface of a picture.
    pub address: Address,
    /// The event that last wrote there. In a picture, that last wrote the most of the differing pixels.
    pub event: Option<EventId>,
    /// The last event before the check, and its frame.
    pub after: Option<EventId>,
    pub frame: FrameId,
    pub source: Source,
    #[serde(flatten)]
    pub elements: Elements,
    /// The likeliest first.
    pub suspects: Vec<Suspect>,
    /// The events that wrote the place and that were not ranked, for want of time.
    pub unranked: usize,
    pub only_suspects_use: Option<Distinctions>,
    /// The first events that were refused since the place was last checked. The fault may then be the replay's.
    pub refused: Vec<EventId>,
    #[serde(skip)]
    pub place: Place,
    #[serde(skip)]
    moment: Moment,
    #[serde(skip)]
    tolerance: Tolerance,
}

/// The pixels or words that differ.
#[derive(Clone, Serialize)]
pub struct Elements {
    pub unit: &'static str,
    pub compared: usize,
    pub differing: usize,
    /// Those that did not differ at the last check of the place.
    pub new: usize,
    /// The first pixel, and the box around all: left, top, right and bottom, each included.
    pub pixel: Option<[u32; 2]>,
    pub bounds: Option<[u32; 4]>,
    /// The first one's channels, or its word.
    pub ours: Vec<f64>,
    pub theirs: Vec<f64>,
    /// The largest relative error of the words, if all of them read as floats that are close.
    pub float_error: Option<f64>,
}

impl Difference {
    /// The event to look at first.
    pub fn likeliest(&self) -> Option<EventId> {
        self.suspects.first().map(|suspect| suspect.event).or(self.event)
    }
}

/// What the last check of a place found.
#[derive(Default)]
struct LastCheck {
    /// The first event after it.
    next_event: EventId,
    differing: Arc<Vec<u32>>,
    /// The index of its difference.
    difference: Option<usize>,
}

/// A difference whose suspects are to be sought.
struct Lead {
    difference: usize,
    differing: Arc<Vec<u32>>,
    since: EventId,
    /// The difference at the last check of the place.
    inherited: Option<usize>,
}

#[derive(Default)]
struct Walk {
    found: Differences,
    surfaces: KnownSurfaces,
    writes: WriteLog,
    last_checks: FxHashMap<Place, LastCheck>,
    leads: Vec<Lead>,
}

impl Query for DifferencesQuery {
    type Answer = Differences;

    fn answer(self, replayer: &mut Replayer) -> Result<Differences, ReplayError> {
        let mut schedule = Schedule::new(replayer.capture().observations()?, self.expected, self.until);
        let mut walk = Walk::default();
        replayer.rewind()?;
        while let Some(due) = schedule.advance(replayer)? {
            if let Some(Position::After(event)) = replayer.position() {
                walk.writes.add(event, replayer);
                replayer.executed().into_iter().flat_map(|it| &it.reports).for_each(|it| walk.surfaces.add(event, it));
            }
            for (source, moment) in due {
                if let Err(message) = walk.check(replayer, &source, moment, self.tolerance) {
                    walk.found.unchecked.push(Unchecked { address: source.address(), source, message });
                }
            }
        }
        replayer.finish()?;
        walk.found.unchecked.extend(schedule.missed());
        let Walk { mut found, writes, leads, .. } = walk;
        suspects::rank(replayer, &mut found.differences, &leads, &writes)?;
        usage::distinguish(replayer, &mut found.differences)?;
        found.differences.sort_by_key(|difference| difference.event.or(difference.after));
        Ok(found)
    }
}

impl Walk {
    fn check(
        &mut self,
        replayer: &mut Replayer,
        source: &Source,
        moment: Moment,
        tolerance: Tolerance,
    ) -> Result<(), String> {
        let theirs = Theirs::of(source, replayer.capture())?;
        let next_event = EventId(replayer.walk.events_done());
        let after = next_event.0.checked_sub(1).map(EventId);
        for place in self.surfaces.places(replayer, source.address(), &theirs)? {
            let sides = Sides::read(replayer, &place, source.address(), &theirs, tolerance)?;
            let differing = Arc::new(sides.differing().to_vec());
            let index = (!differing.is_empty()).then_some(self.found.differences.len());
            let this = LastCheck { next_event, differing: differing.clone(), difference: index };
            let last = self.last_checks.insert(place.identity(), this).unwrap_or_default();
            let Some(index) = index else { continue };

            let (byte, elements) = sides.summary(&place, &last.differing);
            if index < NARROWED || elements.new > 0 && self.leads.len() < 2 * NARROWED {
                self.leads.push(Lead {
                    difference: index,
                    differing,
                    since: last.next_event,
                    inherited: last.difference,
                });
            }
            let journal = replayer.journal();
            let mut refused = Vec::from_iter(journal.refusals.all().map(|(event, _)| event));
            refused.retain(|event| (last.next_event..next_event).contains(event));
            refused.dedup();
            refused.truncate(LISTED_REFUSALS);
            self.found.differences.push(Difference {
                address: if matches!(*theirs, Theirs::Picture(_)) { source.address() } else { byte },
                event: last_writer(replayer, byte),
                after,
                frame: after.map(|event| journal.outline.frame_of(event)).unwrap_or_default(),
                source: source.clone(),
                elements,
                suspects: Vec::new(),
                unranked: 0,
                only_suspects_use: None,
                refused,
                place,
                moment,
                tolerance,
            });
        }
        self.found.checked += 1;
        Ok(())
    }
}

/// The last event that had `address` bound for writing, unless the CPU has written it since.
fn last_writer(replayer: &Replayer, address: Address) -> Option<EventId> {
    match replayer.renderer.last_write(address)?.writer {
        Writer::Event(event) => Some(event),
        Writer::Cpu => None,
    }
}

/// Reads both sides of a difference again.
pub struct SidesQuery(pub Difference);

impl Query for SidesQuery {
    type Answer = Result<Sides, String>;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        let Difference { source, place, moment, tolerance, .. } = self.0;
        moment.seek(replayer)?;
        let theirs = Theirs::of(&source, replayer.capture());
        Ok(theirs.and_then(|theirs| Sides::read(replayer, &place, source.address(), &theirs, tolerance)))
    }
}
