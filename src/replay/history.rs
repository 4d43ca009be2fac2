//! Which pixels a draw covers, and which draws covered a pixel.

use super::journal::EventKind;
use super::{EventCall, Position, ReplayError, Replayer};
use crate::capture::EventId;
use crate::gpu::{Coverage, Plane};
use crate::pm4::Action;
use crate::pm4::state::DrawState;
use crate::refusal::Refusal;

/// A draw whose primitives cover the pixel. If it failed a test or was discarded, the two colours are equal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PixelTouch {
    pub event: EventId,
    pub before: [f64; 4],
    pub after: [f64; 4],
}

impl Replayer {
    /// The pixels that the present event's draws cover, or `None` if it draws nothing.
    pub fn coverage(&mut self) -> Result<Option<Coverage>, Refusal> {
        let Some(Action::IndirectDraws(draws)) = self.walk.step.as_ref().map(|step| step.action.clone()) else {
            let Some(EventCall::Draw(call)) = self.call() else { return Ok(None) };
            return self.renderer.coverage(self.walk.cursor.executor.registers(), &call).map(Some);
        };
        let (mut walker, mut all) = (self.walk.cursor.executor.walker.clone(), None::<Coverage>);
        for index in 0..draws.count {
            let call = walker.indirect_draw(&draws, index, &mut self.renderer)?;
            let one = self.renderer.coverage(&walker.state().registers, &call)?;
            match &mut all {
                Some(all) => all.covered.iter_mut().zip(one.covered).for_each(|(any, this)| *any |= this),
                None => all = Some(one),
            }
        }
        Ok(all)
    }

    /// The draws of `last`'s frame, up to `last`, that cover pixel (`x`, `y`) of `plane`.
    pub fn pixel_history(
        &mut self,
        last: EventId,
        plane: &Plane,
        [x, y]: [u32; 2],
    ) -> Result<Vec<PixelTouch>, ReplayError> {
        self.seek(last)?;
        let draws: Vec<_> = {
            let outline = &self.journal().outline;
            let first = outline.frames().get(outline.frame_of(last).index()).map_or(last, |frame| frame.events.start);
            let is_draw = |&event: &EventId| outline.event(event).is_some_and(|event| event.kind == EventKind::Draw);
            (first.0..=last.0).map(EventId).filter(is_draw).collect()
        };
        let covers = |mask: Coverage| x < mask.width && y < mask.height && mask.covered[(y * mask.width + x) as usize];
        let mut touches = Vec::new();
        for event in draws {
            self.seek(Position::Before(event))?;
            if !self.draws_to(plane) || !self.coverage().ok().flatten().is_some_and(covers) {
                continue;
            }
            let before = self.renderer.pixels(plane);
            self.seek(event)?;
            let ran = self
                .executed()
                .is_some_and(|executed| executed.reports.iter().any(|report| report.refusals.is_empty()));
            if let (true, Ok(before), Ok(after)) = (ran, before, self.renderer.pixels(plane)) {
                touches.push(PixelTouch { event, before: before.texel(x, y), after: after.texel(x, y) });
            }
        }
        Ok(touches)
    }

    fn draws_to(&self, plane: &Plane) -> bool {
        let Ok(state) = DrawState::decode(self.registers()) else { return false };
        let colour = state.colour.iter().flatten().map(|target| (target.surface, target.level));
        let depth = state.depth.iter().flat_map(|target| {
            [target.depth, target.stencil].into_iter().flatten().map(|surface| (surface, target.level))
        });
        colour.chain(depth).any(|(surface, level)| (surface.base, level) == (plane.surface.base, plane.level))
    }
}
