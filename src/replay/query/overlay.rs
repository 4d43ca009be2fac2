//! What the device counts for the pictures that are laid over a target.

use super::{Query, SurfaceChoice};
use crate::capture::EventId;
use crate::gpu::{FragmentCounter, FragmentCounts, FragmentSet, Pixels, Plane};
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
    NotFinite,
    Viewport,
}

pub enum OverlayData {
    Counts(FragmentCounts),
    Texels(Pixels),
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

/// The answer is `None` if the event is no draw to the chosen target, and the overlay needs one.
#[derive(Clone, Copy, Debug, Hash)]
pub struct OverlayQuery {
    pub event: EventId,
    pub choice: SurfaceChoice,
    pub slice: u32,
    pub overlay: Overlay,
}

impl Query for OverlayQuery {
    type Answer = Option<(Plane, Result<OverlayData, Refusal>)>;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        replayer.seek(self.event)?;
        let Some(plane) = replayer.chosen_plane(self.choice).map(|it| it.further(self.slice)) else { return Ok(None) };
        Ok(replayer.overlay(self.overlay, self.event, &plane)?.map(|data| (plane, data)))
    }
}

impl Replayer {
    fn overlay(
        &mut self,
        overlay: Overlay,
        event: EventId,
        plane: &Plane,
    ) -> Result<Option<Result<OverlayData, Refusal>>, ReplayError> {
        let is_draw = self.journal().outline.is_draw(event);
        let state = DrawState::decode(self.registers()).ok().filter(|_| is_draw).and_then(|it| plane.shown_by(it));
        let slice = state.as_ref().map_or(0, DrawState::shown_slice);
        let count = |this: &mut Self, set| this.count(FragmentCounter::new(set).in_slice(slice));
        let data = match (overlay, state) {
            (Overlay::Overdraw, _) => self.overdraw(event, plane)?.map(OverlayData::Counts),
            (Overlay::NotFinite, _) => self.renderer.pixels(plane).map(OverlayData::Texels),
            (Overlay::None, _) | (_, None) => return Ok(None),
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
        Ok(Some(data))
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
            let Some(state) = DrawState::decode(self.registers()).ok().and_then(|it| plane.shown_by(it)) else {
                continue;
            };
            counter = counter.in_slice(state.shown_slice());
            if let Err(refusal) = self.add_fragments(&mut counter) {
                return Ok(Err(Refusal { message: format!("in event {event}, {}", refusal.message), ..refusal }));
            }
        }
        Ok(self.renderer.counts(counter))
    }
}
