//! Which pixels a draw covers, and which draws covered a pixel.

use super::pictures::is_depth;
use super::{Query, SurfaceChoice};
use crate::capture::{Address, EventId};
use crate::gpu::{Coverage, Plane};
use crate::pm4::state::DrawState;
use crate::pm4::{Action, Format};
use crate::refusal::Refusal;
use crate::replay::{EventCall, Position, ReplayError, Replayer};

/// Lists the draws of `last`'s frame, up to `last`, that cover one pixel or may cover it.
#[derive(Clone, Copy, Debug, Hash)]
pub struct PixelHistoryQuery {
    /// `surface` is a target of this event, or else a colour surface that was drawn to by `last`.
    pub selected: EventId,
    pub last: EventId,
    pub surface: Address,
    pub pixel: [u32; 2],
}

pub struct PixelHistory {
    pub format: Format,
    pub is_depth: bool,
    pub touches: Vec<PixelTouch>,
}

/// One draw, with the pixel's values around it. They are equal if the fragment failed a test or was discarded.
#[derive(Clone, Debug, PartialEq)]
pub struct PixelTouch {
    pub event: EventId,
    pub before: Option<[f64; 4]>,
    pub after: Option<[f64; 4]>,
    /// Why the draw did not run, why its coverage is unknown, or why a value is missing.
    pub problem: Option<Refusal>,
}

impl Query for PixelHistoryQuery {
    type Answer = Option<PixelHistory>;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        replayer.seek(self.selected)?;
        let bound = replayer.bound_target(SurfaceChoice::At(self.surface));
        replayer.seek(self.last)?;
        let plane = bound.map(|target| target.plane).or_else(|| replayer.colour_plane(Some(self.surface)));
        let Some(plane) = plane else { return Ok(None) };
        let draws: Vec<_> = {
            let (outline, last) = (&replayer.journal().outline, self.last);
            let first = outline.frames().get(outline.frame_of(last).index()).map_or(last, |frame| frame.events.start);
            (first.0..=last.0).map(EventId).filter(|&event| outline.is_draw(event)).collect()
        };
        let touches = draws.into_iter().filter_map(|event| replayer.touch(event, &plane, self.pixel).transpose());
        let touches = touches.collect::<Result<_, _>>()?;
        Ok(Some(PixelHistory { format: plane.surface.format, is_depth: bound.is_some_and(is_depth), touches }))
    }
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

    /// A refused draw is left out only if it is known to miss the pixel.
    fn touch(&mut self, event: EventId, plane: &Plane, [x, y]: [u32; 2]) -> Result<Option<PixelTouch>, ReplayError> {
        self.seek(Position::Before(event))?;
        let covers = |mask: Coverage| x < mask.width && y < mask.height && mask.covered[(y * mask.width + x) as usize];
        let covers = match self.draws_to(plane) {
            Ok(false) => return Ok(None),
            known => known.and_then(|_| self.coverage()).map(|mask| mask.map(covers)),
        };
        if covers == Ok(Some(false)) {
            return Ok(None);
        }
        let before = self.texel(plane, [x, y]);
        self.seek(event)?;
        let refusal = self.journal().refusals.at(event).next().map(|refused| refused.refusal.clone());
        if self.executed().is_some_and(|executed| executed.skipped) || covers == Ok(None) && refusal.is_none() {
            return Ok(None);
        }
        let after = self.texel(plane, [x, y]);
        let problem = refusal.or(covers.err()).or(before.clone().and(after.clone()).err());
        Ok(Some(PixelTouch { event, before: before.unwrap_or(None), after: after.unwrap_or(None), problem }))
    }

    /// `None` outside the plane.
    pub(super) fn texel(&mut self, plane: &Plane, [x, y]: [u32; 2]) -> Result<Option<[f64; 4]>, Refusal> {
        self.renderer.pixels(plane).map(|pixels| (x < pixels.width && y < pixels.height).then(|| pixels.texel(x, y)))
    }

    fn draws_to(&self, plane: &Plane) -> Result<bool, Refusal> {
        let state = DrawState::decode(self.registers())?;
        let colour = state.colour.iter().flatten().map(|target| (target.surface, target.level));
        let depth = state.depth.iter().flat_map(|target| {
            [target.depth, target.stencil].into_iter().flatten().map(|surface| (surface, target.level))
        });
        Ok(colour.chain(depth).any(|(surface, level)| (surface.base, level) == (plane.surface.base, plane.level)))
    }
}
