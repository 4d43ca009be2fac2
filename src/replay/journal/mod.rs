//! What a capture holds and what replaying it did. Every panel, report and test reads this.
//!
//! The *outline* (frames, submissions, events, markers) needs no device, so it can run far ahead of drawing. The rest
//! is written once for each event, the first time that it is drawn, so seeking never changes a count.

mod dumps;
mod entries;
mod events;
mod forget;
mod outline;
mod paged;
mod residency;
mod rows;
mod tally;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;

pub use entries::{Event, EventFlags, EventKind, EventSize, Outcome, ProgramId};
pub use outline::Outline;
#[cfg(test)]
pub use outline::{Frame, Marker, Submission};
pub use residency::{Build, DrainRecord, ResidencyLog, TextureHistory};
pub use tally::Tally;

use crate::analysis::{Program, ProgramHash};
use crate::capture::{Address, EventId, FrameId};
use crate::gpu::policy::{PipelineId, TextureId};
use crate::gpu::{EventTime, ProgramUse};
use crate::refusal::{Refusal, Stage};
use crate::shader::EventSet;

/// A program that some event ran, or tried to.
#[derive(Clone)]
pub struct ProgramRecord {
    pub program: Arc<Program>,
    pub stage: Stage,
    /// Where it was first found.
    pub address: Address,
    pub first_event: EventId,
    pub uses: u64,
    /// `None` if every event that used it was refused before that.
    pub first_translated: Option<EventId>,
    /// The name of the dump that it comes from, when no capture is open.
    pub dump: Option<String>,
}

impl ProgramRecord {
    pub(super) fn first_use(used: &ProgramUse, event: EventId) -> Self {
        let ProgramUse { stage, address, ref program, .. } = *used;
        Self {
            program: program.clone(),
            stage,
            address,
            first_event: event,
            uses: 0,
            first_translated: None,
            dump: None,
        }
    }
}

/// A refusal, and the program that it is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Refused {
    pub refusal: Refusal,
    pub program: Option<ProgramId>,
}

#[derive(Default)]
pub struct Journal {
    pub outline: Outline,
    pub residency: ResidencyLog,
    pub refusals: Tally<Refused>,
    /// Where an event was only approximated.
    pub notes: Tally<String>,
    programs: Vec<ProgramRecord>,
    /// By content and placement.
    program_ids: FxHashMap<(ProgramHash, u64, Stage), ProgramId>,
    /// The first program with each hash that a session may store.
    program_hashes: FxHashMap<(ProgramHash, Stage), ProgramId>,
    /// How many events used each combination of programs.
    combinations: FxHashMap<[Option<ProgramId>; Stage::ALL.len()], u64>,
    outcomes: paged::Paged<rows::OutcomeRow>,
    frame_times: Vec<Duration>,
    generation: u64,
}

impl Journal {
    /// Changes whenever what was drawn is thrown away. Ids of programs, textures and pipelines do not outlive it.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// Fails once a read has failed. Events that were drawn may then look as if they were not.
    pub fn check(&self) -> Result<(), super::ReplayError> {
        let error = self.outcomes.read_error.get().or(self.outline.events.read_error.get());
        error.cloned().map(super::ReplayError::JournalUnreadable).map_or(Ok(()), Err)
    }

    /// How many events, from the first, have been drawn.
    pub fn drawn_events(&self) -> u32 {
        self.outcomes.count() as u32
    }

    /// `None` until the event has been drawn.
    pub fn outcome(&self, event: EventId) -> Option<Outcome> {
        self.outcomes.get(event.index()).map(Outcome::from)
    }

    /// The drawn events among `events`.
    pub fn outcomes(&self, events: Range<EventId>) -> impl Iterator<Item = (EventId, Outcome)> + '_ {
        (events.start.0..events.end.0).map(EventId).map_while(|event| Some((event, self.outcome(event)?)))
    }

    /// The device time of the whole pass that `event` was timed in.
    pub fn pass_time(&self, event: EventId) -> Option<Duration> {
        let first = self.outcome(event)?.pass?;
        let frame_end = self.outline.frames().get(self.outline.frame_of(event).index())?.events.end;
        let timed = self.outcomes(first..frame_end).filter_map(|(_, outcome)| outcome.pass.zip(outcome.device_time));
        Some(timed.take_while(|&(pass, _)| pass == first).map(|(_, time)| time).sum())
    }

    /// How long each drawn frame took on the first pass.
    pub fn frame_times(&self) -> &[Duration] {
        &self.frame_times
    }

    /// In order of id.
    pub fn programs(&self) -> &[ProgramRecord] {
        &self.programs
    }

    pub fn program(&self, id: ProgramId) -> Option<&ProgramRecord> {
        self.programs.get(id.0 as usize)
    }

    pub fn program_with_hash(&self, hash: ProgramHash) -> Option<ProgramId> {
        Stage::ALL.iter().find_map(|&stage| self.program_hashes.get(&(hash, stage))).copied()
    }

    /// The dump's name, or what the capture calls the program.
    pub fn program_label(&self, id: ProgramId) -> Option<&str> {
        let record = self.program(id)?;
        record.dump.as_deref().or_else(|| self.outline.label(record.address, record.first_event))
    }

    /// What the capture calls the texture's memory when it is first bound.
    pub fn texture_label(&self, id: TextureId) -> Option<&str> {
        let history = self.residency.texture(id)?;
        self.outline.label(history.first_use?.image.base, history.first_bound)
    }

    /// For each program, the events that use it. `capture` tells these sets apart from those of other captures.
    pub fn event_sets(&self, capture: u64) -> Vec<Vec<EventSet>> {
        let mut sets = vec![Vec::new(); self.programs.len()];
        for (number, (programs, &events)) in self.combinations.iter().enumerate() {
            let set = EventSet { id: (capture, number), events };
            programs.iter().flatten().for_each(|id| sets[id.0 as usize].push(set));
        }
        sets
    }

    /// The cached pipeline of every bind so far, in order.
    pub fn binds(&self) -> impl Iterator<Item = (EventId, PipelineId)> + '_ {
        (0..self.drawn_events()).map(EventId).flat_map(|event| self.binds_of(event).map(move |id| (event, id)))
    }

    pub fn binds_of(&self, event: EventId) -> impl Iterator<Item = PipelineId> + '_ {
        let first = self.outcome(event).and_then(|outcome| outcome.pipeline);
        first.into_iter().chain(self.residency.further_binds(event))
    }

    /// Reads every drawn event, so keep the answer.
    pub fn events_with_texture(&self, texture: TextureId) -> Vec<EventId> {
        let catalog = self.residency.catalog();
        self.events_binding(|pipeline| catalog[pipeline].textures.contains(&texture))
    }

    /// Reads every drawn event, so keep the answer.
    pub fn events_binding(&self, wanted: impl Fn(PipelineId) -> bool) -> Vec<EventId> {
        let mut events: Vec<_> = self.binds().filter(|&(_, id)| wanted(id)).map(|(event, _)| event).collect();
        events.dedup();
        events
    }

    /// Counts a use of `record`'s program, which is listed if it is new.
    fn use_program(&mut self, record: ProgramRecord) -> ProgramId {
        let id = *self
            .program_ids
            .entry((record.program.content, record.program.placement, record.stage))
            .or_insert_with(|| {
                let id = ProgramId(self.programs.len() as u32);
                for hash in [record.program.hash, record.program.linked_hash()] {
                    self.program_hashes.entry((hash, record.stage)).or_insert(id);
                }
                self.programs.push(record);
                id
            });
        self.programs[id.0 as usize].uses += 1;
        id
    }

    fn push_outcome(&mut self, outcome: Outcome) {
        *self.combinations.entry(outcome.programs).or_default() += 1;
        self.outcomes.push(outcome.into());
    }

    /// Adds a refusal that came to light only once the device had run the event.
    pub(super) fn refuse_late(&mut self, event: EventId, refused: Refused) {
        self.amend(event, |outcome| outcome.marks.add_if(EventFlags::REFUSED, true));
        self.refusals.add(event, refused);
    }

    pub(super) fn push_frame_time(&mut self, time: Duration) {
        self.frame_times.push(time);
    }

    pub(super) fn add_device_times(&mut self, times: &[EventTime]) {
        for pass in times.chunk_by(|one, next| one.pass == next.pass) {
            for timed in pass {
                self.amend(timed.event, |outcome| {
                    *outcome.device_time.get_or_insert_default() += timed.time;
                    outcome.pass.get_or_insert(pass[0].event);
                });
            }
        }
    }

    fn amend(&mut self, event: EventId, change: impl FnOnce(&mut Outcome)) {
        if let Some(row) = self.outcomes.recent_mut(event.index()) {
            let mut outcome = Outcome::from(*row);
            change(&mut outcome);
            *row = outcome.into();
        }
    }
}
