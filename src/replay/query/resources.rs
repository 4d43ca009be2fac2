//! What one event reads and writes, and which events of a frame use one resource.

use std::ops::Range;

use super::{Query, TexelsQuery, TextureSource};
use crate::capture::{Address, EventId, Span};
use crate::gpu::policy::TextureId;
use crate::gpu::{Pixels, Plane, TargetRole};
use crate::refusal::Stage;
use crate::replay::{EventCall, ReplayError, Replayer};
use crate::translate::Usage;

/// Reads a small picture of each texture and target of an event.
#[derive(Clone, Copy, Debug, Hash)]
pub struct ResourcesQuery(pub EventId);

impl ResourcesQuery {
    /// The longer side of a picture is at most about twice this.
    pub const SIDE: u32 = 96;
    pub const MAX_INPUTS: usize = 32;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    /// `index` counts the stage's images.
    Texture {
        stage: Stage,
        index: usize,
        texture: TextureId,
    },
    Target {
        role: TargetRole,
        surface: Address,
    },
    StoredImage(Address),
}

pub struct EventResources<P> {
    pub inputs: Vec<(Resource, Result<P, String>)>,
    /// How many inputs there are beyond those.
    pub more_inputs: usize,
    pub outputs: Vec<(Resource, Result<P, String>)>,
}

impl Query for ResourcesQuery {
    type Answer = EventResources<Pixels>;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        replayer.seek(self.0)?;
        let report = replayer.report().cloned().unwrap_or_default();
        let mut inputs = Vec::new();
        for (place, bound) in report.textures.iter().enumerate().take(Self::MAX_INPUTS) {
            let index = report.textures[..place].iter().filter(|other| other.stage == bound.stage).count();
            let source =
                TextureSource::of(bound.texture, Some(self.0), &replayer.journal(), &replayer.settings().edits);
            let Some(source) = source else { continue };
            let side = bound.image.width.max(bound.image.height) >> bound.image.base_level;
            let level =
                (side / Self::SIDE).max(1).ilog2().min(bound.image.last_level.saturating_sub(bound.image.base_level));
            let pixels = TexelsQuery { source, level, slice: 0 }.answer(replayer)?;
            inputs.push((Resource::Texture { stage: bound.stage, index, texture: bound.texture }, pixels.map(thinned)));
        }
        let targets = report
            .targets
            .iter()
            .map(|it| (Resource::Target { role: it.role, surface: it.plane.surface.base }, it.plane));
        let stored =
            replayer.stored_planes().into_iter().map(|plane| (Resource::StoredImage(plane.surface.base), plane));
        let read = |(resource, plane): (Resource, Plane)| {
            (resource, replayer.renderer.peek_pixels(&plane).map(thinned).map_err(|refusal| refusal.message))
        };
        let outputs = targets.chain(stored).map(read).collect();
        Ok(EventResources { inputs, more_inputs: report.textures.len().saturating_sub(Self::MAX_INPUTS), outputs })
    }
}

/// Keeps every nth element of every nth row.
fn thinned(pixels: Pixels) -> Pixels {
    let (side, bytes) = (pixels.format.block_side(), pixels.format.bytes() as usize);
    let step = (pixels.width.max(pixels.height) / ResourcesQuery::SIDE).max(1);
    if step == 1 {
        return pixels;
    }
    let [columns, rows] = [pixels.width, pixels.height].map(|texels| texels.div_ceil(side));
    let kept_rows = pixels.elements.chunks(columns as usize * bytes).step_by(step as usize);
    let elements = kept_rows.flat_map(|row| row.chunks(bytes).step_by(step as usize)).flatten().copied().collect();
    Pixels { width: columns.div_ceil(step) * side, height: rows.div_ceil(step) * side, elements, ..pixels }
}

/// Lists the events that bind or write the surface or the buffer at an address.
#[derive(Clone, Debug, Hash)]
pub struct UsesQuery {
    pub events: Range<EventId>,
    pub address: Address,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ResourceUse {
    Read,
    Written,
}

impl Query for UsesQuery {
    type Answer = Vec<(EventId, ResourceUse)>;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        let mut uses = Vec::new();
        for event in (self.events.start.0..self.events.end.0).map(EventId) {
            replayer.seek(event)?;
            uses.extend(use_of(replayer, self.address).map(|used| (event, used)));
        }
        Ok(uses)
    }
}

fn use_of(replayer: &mut Replayer, address: Address) -> Option<ResourceUse> {
    let indices = match replayer.call() {
        Some(EventCall::Draw(call)) => {
            call.indices.map(|it| Span::new(it.address, u64::from(call.count) * u64::from(it.format.bytes())))
        }
        _ => None,
    };
    let executed = replayer.executed()?;
    let whole = |surface: crate::pm4::layout::Surface| Span::new(surface.base, surface.level_bytes(0));
    let bound = executed.reports.iter().flat_map(|report| {
        let targets = report.targets.iter().map(move |it| (whole(it.plane.surface), it.written));
        let textures = report.textures.iter().filter_map(move |it| Some((whole(it.image.surface()?), false)));
        let ranges = report.ranges.iter().map(|it| (it.span, it.usage == Usage::Written));
        targets.chain(textures).chain(ranges).map(|(span, written)| (span, written && report.refusals.is_empty()))
    });
    let all = bound.chain(indices.map(|span| (span, false))).chain(executed.written.map(|span| (span, true)));
    let kind = |(_, written)| if written { ResourceUse::Written } else { ResourceUse::Read };
    all.filter(|(span, _)| span.contains(address)).map(kind).max()
}
