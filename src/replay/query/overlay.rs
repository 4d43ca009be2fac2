//! What the device counts for the pictures that are laid over a target.

use crate::capture::EventId;
use crate::gpu::{FragmentCounter, FragmentCounts, FragmentSet, Plane};
use crate::pm4::state::{DrawState, Scissor};
use crate::refusal::Refusal;
use crate::replay::{Position, ReplayError, Replayer};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Overlay {
    None,
    #[default]
    Highlight,
    Wireframe,
    DepthTest,
    StencilTest,
    BackFaces,
    /// Of all the frame's draws to the target so far.
    Overdraw,
    /// It needs nothing but the target's own texels.
    NotFinite,
    Viewport,
}

pub enum OverlayData {
    Counts(FragmentCounts),
    /// The fragments that get to a test, and those that pass it.
    Test {
        tested: FragmentCounts,
        passed: FragmentCounts,
    },
    /// The front faces and the back faces, each whether culled or not.
    Faces {
        all: FragmentCounts,
        back: FragmentCounts,
    },
    /// The viewport's left, top, right and bottom.
    Rectangles {
        viewport: [f32; 4],
        scissor: Scissor,
    },
}

impl Replayer {
    /// The replay stands after `event`, both before and afterwards. `None` if there is nothing to show.
    pub(super) fn overlay(
        &mut self,
        overlay: Overlay,
        event: EventId,
        plane: &Plane,
    ) -> Result<Option<Result<OverlayData, Refusal>>, ReplayError> {
        let is_draw = self.journal().outline.is_draw(event);
        let state = DrawState::decode(self.registers()).ok().filter(|it| is_draw && plane.role_in(it).is_some());
        let count = |this: &mut Self, set| this.count(FragmentCounter::new(set));
        let data = match (overlay, state) {
            (Overlay::Overdraw, _) => self.overdraw(event, plane)?.map(OverlayData::Counts),
            (Overlay::None | Overlay::NotFinite, _) | (_, None) => return Ok(None),
            (Overlay::Highlight, _) => count(self, FragmentSet::Rasterised).map(OverlayData::Counts),
            (Overlay::Wireframe, _) => count(self, FragmentSet::Edges).map(OverlayData::Counts),
            (Overlay::BackFaces, _) => count(self, FragmentSet::BothFaces)
                .and_then(|all| Ok(OverlayData::Faces { all, back: count(self, FragmentSet::BackFacing)? })),
            (Overlay::DepthTest | Overlay::StencilTest, _) => {
                self.seek_before(event)?;
                let set =
                    if overlay == Overlay::DepthTest { FragmentSet::PassingDepth } else { FragmentSet::PassingStencil };
                count(self, FragmentSet::Kept)
                    .and_then(|tested| Ok(OverlayData::Test { tested, passed: count(self, set)? }))
            }
            (Overlay::Viewport, Some(state)) => {
                let [[x, y, _], [across, down, _]] =
                    [state.viewport.offset, state.viewport.scale].map(|it| it.map(|it| it.get()));
                let viewport = [x - across.abs(), y - down.abs(), x + across.abs(), y + down.abs()];
                Ok(OverlayData::Rectangles { viewport, scissor: state.scissor })
            }
        };
        self.seek(event).map(|()| Some(data))
    }

    fn overdraw(&mut self, last: EventId, plane: &Plane) -> Result<Result<FragmentCounts, Refusal>, ReplayError> {
        let draws: Vec<_> = {
            let outline = &self.journal().outline;
            let first = outline.frames().get(outline.frame_of(last).index()).map_or(last, |frame| frame.events.start);
            (first.0..=last.0).map(EventId).filter(|&event| outline.is_draw(event) && self.has_run(event)).collect()
        };
        let mut counter = FragmentCounter::new(FragmentSet::Rasterised);
        for event in draws {
            self.seek(Position::Before(event))?;
            if DrawState::decode(self.registers()).is_ok_and(|state| plane.role_in(&state).is_some())
                && let Err(refusal) = self.add_fragments(&mut counter)
            {
                return Ok(Err(Refusal { message: format!("in event {event}, {}", refusal.message), ..refusal }));
            }
        }
        Ok(self.renderer.counts(counter))
    }
}
