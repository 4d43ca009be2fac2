//! The draws of the event that the replay stands at, and their fragments as the device counts them.

use super::journal::EventFlags;
use super::{Position, ReplayError, Replayer};
use crate::capture::EventId;
use crate::gpu::{Coverage, FragmentCounter, FragmentCounts, FragmentSet};
use crate::interpret::{DrawLaunch, Launch};
use crate::pm4::state::{DrawCall, DrawState};
use crate::pm4::{Action, Registers};
use crate::refusal::Refusal;

impl Replayer {
    /// Visits the event's one draw, or each draw of a packet of indirect ones.
    pub(super) fn each_draw(
        &mut self,
        mut visit: impl FnMut(&mut Self, &Registers, &DrawCall) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        match self.walk.step.as_ref().map(|step| step.action.clone()) {
            Some(Action::Draw(call)) => {
                let registers = self.registers().clone();
                visit(self, &registers, &call)
            }
            Some(Action::IndirectDraws(draws)) => {
                let mut walker = self.walk.cursor.executor.walker.clone();
                (0..draws.count).try_for_each(|index| {
                    let call = walker.indirect_draw(&draws, index, &mut self.renderer)?;
                    visit(self, &walker.state().registers, &call)
                })
            }
            _ => Ok(()),
        }
    }

    /// As [`Self::interpret`], for each draw of the event.
    pub(super) fn interpret_draws(
        &mut self,
        event: EventId,
        mut interpret: impl FnMut(&DrawLaunch, &mut Self) -> Result<(), Refusal>,
    ) -> Result<Result<(), Refusal>, ReplayError> {
        self.interpret(event, |launch, this| {
            let Launch::Draw(last) = launch else { return Ok(()) };
            this.each_draw(|this, registers, &call| {
                interpret(&DrawLaunch { state: DrawState::decode(registers)?, call, ..(**last).clone() }, this)
            })
        })
    }

    /// Moves to just before an event. Fast clears that a draw is about to find are turned into texels.
    pub(super) fn seek_before(&mut self, event: EventId) -> Result<(), ReplayError> {
        if self.journal().outcome(event).is_none() {
            self.seek(event)?;
        }
        self.seek(Position::Before(event))?;
        if self.journal().outline.is_draw(event) && self.has_run(event) {
            // The draw has done the same without a refusal.
            _ = self.renderer.resolve_clears(event, self.walk.cursor.executor.registers());
        }
        Ok(())
    }

    pub(super) fn has_run(&self, event: EventId) -> bool {
        let marks = self.journal().outcome(event).map(|outcome| outcome.marks);
        marks.is_some_and(|marks| !marks.has(EventFlags::REFUSED) && !marks.has(EventFlags::SKIPPED))
    }

    pub(super) fn add_fragments(&mut self, counter: &mut FragmentCounter) -> Result<(), Refusal> {
        let event = self.walk.step.as_ref().map(|step| step.event).unwrap_or_default();
        self.each_draw(|this, registers, call| this.renderer.count(event, counter, registers, call))
    }

    /// A set that follows the pixel program is right only before the event.
    pub(super) fn count(&mut self, mut counter: FragmentCounter) -> Result<FragmentCounts, Refusal> {
        self.add_fragments(&mut counter)?;
        self.renderer.counts(counter)
    }

    /// The pixels that the present event's draws cover, or `None` if it draws nothing.
    pub fn coverage(&mut self) -> Result<Option<Coverage>, Refusal> {
        let counts = self.count(FragmentCounter::new(FragmentSet::Rasterised))?;
        Ok((counts.width > 0).then(|| counts.into()))
    }
}
