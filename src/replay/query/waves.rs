//! Queries that run an event's programs on the interpreter.

use std::collections::BTreeSet;

use glam::Vec4;
use rustc_hash::FxHashMap;

use super::Query;
use super::pictures::is_depth;
use crate::capture::EventId;
use crate::interpret::{DebugTarget, Debugger, DrawLaunch, Launch, ShadedVertex};
use crate::isa::micro::ExportTarget;
use crate::refusal::{CodeOffset, Refusal};
use crate::replay::{ReplayError, Replayer};

/// Starts the debugger on one wave. For a pixel, it also reads what the device left in the first colour target.
#[derive(Clone, Copy, Debug, Hash)]
pub struct DebuggerQuery(pub EventId, pub DebugTarget);

impl Query for DebuggerQuery {
    type Answer = Result<(Debugger, Option<[f64; 4]>), Refusal>;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        let Self(event, target) = self;
        let debugger = replayer.interpret(event, |launch, memory| Debugger::start(launch, target, memory))?;
        let mut drawn = None;
        if let (Ok(_), DebugTarget::Pixel { at, slice, .. }) = (&debugger, target) {
            replayer.seek(event)?;
            let report = replayer.report().filter(|report| report.refusals.is_empty());
            let colour = report.and_then(|report| report.targets.iter().copied().find(|&target| !is_depth(target)));
            drawn = colour.and_then(|target| replayer.renderer.texel(&target.plane.further(slice), at).ok()?);
        }
        Ok(debugger.map(|debugger| (debugger, drawn)))
    }
}

/// Runs the vertex program over one instance of a draw. A dispatch has no mesh.
#[derive(Clone, Copy, Debug, Hash)]
pub struct VerticesQuery {
    pub event: EventId,
    pub instance: u32,
}

impl VerticesQuery {
    pub const MAX_VERTICES: u32 = 49_152;
}

impl Query for VerticesQuery {
    type Answer = Result<Option<ShadedMesh>, Refusal>;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        replayer.interpret(self.event, |launch, memory| match launch {
            Launch::Draw(draw) => ShadedMesh::of(draw, memory, self.event, self.instance).map(Some),
            Launch::Dispatch(_) => Ok(None),
        })
    }
}

pub struct ShadedMesh {
    pub event: EventId,
    pub instance: u32,
    /// After the geometry engine, only those in `vertices` are counted.
    pub count: u32,
    pub instances: u32,
    pub vertices: Vec<ShadedVertex>,
    /// The instructions that fetched for any vertex.
    pub fetches: Vec<CodeOffset>,
    pub exports: Vec<ExportTarget>,
    /// In clip space, with y pointing down the target.
    pub positions: Vec<Option<Vec4>>,
    /// Pairs of places in `positions`.
    pub edges: BTreeSet<[usize; 2]>,
    /// The viewport's width over its height.
    pub aspect: f32,
}

impl ShadedMesh {
    fn of(draw: &DrawLaunch, replayer: &mut Replayer, event: EventId, instance: u32) -> Result<Self, Refusal> {
        let instance = instance.min(draw.call.instances.saturating_sub(1));
        let vertices = draw.vertices(replayer, 0..VerticesQuery::MAX_VERTICES, instance)?;
        let [x, y, _] = draw.state.viewport.scale.map(|scale| scale.get());
        let position = |vertex: &ShadedVertex| {
            let &(_, clip) = vertex.exports.iter().find(|(target, _)| *target == ExportTarget::Position(0))?;
            Some(Vec4::from(clip) * Vec4::new(x.signum(), y.signum(), 1.0, 1.0)).filter(|it| it.is_finite())
        };
        let indices: Vec<u32> = vertices.iter().map(|vertex| vertex.index).collect();
        let places: FxHashMap<u32, usize> = indices.iter().enumerate().map(|(place, &index)| (index, place)).collect();
        let corners: Vec<[usize; 3]> = match draw.state.geometry.as_ref().map(|_| draw.state.primitive.corners()) {
            Some(size) => {
                (0..indices.len() / size).map(|n| [0, 1, 2].map(|corner| n * size + corner.min(size - 1))).collect()
            }
            None => draw
                .assemble(&indices)
                .into_iter()
                .map(|primitive| primitive.corners.map(|index| places[&index]))
                .collect(),
        };
        let edges = corners
            .into_iter()
            .flat_map(|[a, b, c]| [[a, b], [b, c], [c, a]])
            .map(|[a, b]| [a.min(b), a.max(b)])
            .collect();
        let exports: BTreeSet<_> =
            vertices.iter().flat_map(|vertex| &vertex.exports).map(|&(target, _)| target).collect();
        let fetches: BTreeSet<_> = vertices.iter().flat_map(|it| &it.fetches).map(|it| it.instruction).collect();
        let aspect = Some((x / y).abs()).filter(|aspect| aspect.is_normal()).unwrap_or(1.0);
        let positions = vertices.iter().map(position).collect();
        let count = if draw.state.geometry.is_some() { vertices.len() as u32 } else { draw.call.count };
        let instances = draw.call.instances;
        Ok(Self {
            event,
            instance,
            count,
            instances,
            vertices,
            fetches: fetches.into_iter().collect(),
            exports: exports.into_iter().collect(),
            positions,
            edges,
            aspect,
        })
    }
}
