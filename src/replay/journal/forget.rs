//! Takes drawn events out of the journal again, when a setting has changed what they do.

use super::{EventId, FrameId, Journal};
use crate::gpu::policy::Tables;

impl Journal {
    /// Throws away all but the outline.
    pub(in crate::replay) fn forget_drawing(&mut self) {
        *self = Self { outline: std::mem::take(&mut self.outline), generation: self.generation + 1, ..Self::default() };
    }

    /// Leaves the journal as it was before `frame`, whose first event is `first`. `tables` are empty.
    pub(in crate::replay) fn forget_from(&mut self, frame: FrameId, first: EventId, tables: Tables) {
        for event in (first.0..self.drawn_events()).map(EventId) {
            let programs = self.outcome(event).unwrap_or_default().programs;
            programs.iter().flatten().for_each(|id| self.programs[id.0 as usize].uses -= 1);
            self.combinations.entry(programs).and_modify(|events| *events = events.saturating_sub(1));
        }
        self.combinations.retain(|_, events| *events > 0);
        self.outcomes.truncate(first.index());
        self.frame_times.truncate(frame.index());
        self.refusals.forget_from(first);
        self.notes.forget_from(first);

        let programs = self.programs.partition_point(|record| record.first_event < first);
        self.programs.truncate(programs);
        self.programs.iter_mut().for_each(|record| _ = record.first_translated.take_if(|event| *event >= first));
        self.program_ids.retain(|_, id| (id.0 as usize) < programs);
        self.program_hashes.retain(|_, id| (id.0 as usize) < programs);

        let binds: Vec<_> = self.binds().map(|(event, id)| (event, self.outline.frame_of(event), id)).collect();
        self.residency = self.residency.of_first(&binds, tables);
        self.generation += 1;
    }
}
