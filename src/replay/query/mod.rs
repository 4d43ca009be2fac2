//! The one way to ask a replay about a capture. The window, the command line, reports and tests all use it.
//!
//! A query is a plain value that says where to look and what to read. Its answer is plain data, with nothing of the
//! window in it. `advice` and `session` define queries of their own. What the journal holds needs no query.

mod account;
mod cause;
mod compare;
mod constants;
mod funnel;
mod history;
mod memory;
mod nan;
mod overlay;
mod pictures;
mod resources;
mod search;
mod state;
mod waves;

pub use cause::{Cause, CitedPlace, CitedRegister};
pub use compare::{Comparison, ComparisonQuery};
pub use constants::{ConstantValue, ConstantWord, ConstantsQuery, SlotConstants};
pub use funnel::{Counter, Funnel, FunnelQuery, FunnelStep, StepKind};
pub use history::{PixelFragment, PixelHistory, PixelHistoryQuery, PixelTouch, TouchKind};
pub use memory::{MemoryPage, MemoryQuery, MemoryRow};
pub use nan::{FirstNanQuery, NanSearch};
pub use overlay::{Overlay, OverlayData, OverlayQuery};
pub use pictures::{
    ColourQuery, PresentTexelsQuery, SurfaceChoice, TargetQuery, TargetView, TexelsQuery, TextureSource, opaque_image,
};
pub use resources::{EventResources, Resource, ResourceUse, ResourcesQuery, UsesQuery};
pub use search::{Condition, SearchQuery};
pub use state::{BindingsQuery, BoundState, PacketsQuery, RegistersQuery, TranslationQuery, UniformLoadsQuery};
pub use waves::{DebuggerQuery, ShadedMesh, VerticesQuery};

pub use super::export::ExportQuery;
use super::{Position, ReplayError, Replayer, worker};
use crate::capture::FrameId;

pub trait Query: Send + 'static {
    /// It holds a `Refusal` where the capture cannot give what was asked for.
    type Answer: Send + 'static;

    /// The replay may stand anywhere, before and after. Callers use [`Replayer::ask`] or `Engine::ask`.
    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError>;
}

impl Replayer {
    pub fn ask<Q: Query>(&mut self, query: Q) -> Result<Q::Answer, ReplayError> {
        let answer = query.answer(self)?;
        self.journal().check().map(|()| answer)
    }
}

impl<Q: Query> Query for Vec<Q> {
    type Answer = Vec<Q::Answer>;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        self.into_iter().map(|query| query.answer(replayer)).collect()
    }
}

/// Asks at the end of the newest frame of a live capture, so that the first pass never has to go back.
pub struct AtNewestFrame<Q>(pub Q);

impl<Q: Query> Query for AtNewestFrame<Q> {
    type Answer = Q::Answer;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        let (drawn, loaded) = (replayer.journal().frame_times().len() as u32, worker::loaded_frames(replayer));
        replayer.seek(match replayer.position() {
            Some(here @ Position::FrameEnd(frame)) if frame.next().0 == drawn => here,
            Some(Position::End) => Position::End,
            _ => Position::FrameEnd(FrameId(drawn.min(loaded.saturating_sub(1)))),
        })?;
        self.0.answer(replayer)
    }
}
