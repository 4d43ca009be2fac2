//! Chooses how a program's waves are laid over the host's invocations, and lifts it in that form.

use std::fmt;

use super::flow::FlowBlock;
use super::graph::{Graph, Node};
use super::interface::{Inputs, LaunchState, VertexKind};
use super::lift::{FIRST_TRIANGLE, LaneModel, lift};
use super::lower::LoweredProgram;
use super::wave_wide::Use;
use super::{cross_lane, wave_wide};
use crate::isa::Sgpr;
use crate::isa::micro::{Export, ExportTarget, Op};
use crate::refusal::{CodeOffset, Refusal, RefusalKind};

/// The most primitives in a program whose lanes are written out one by one.
const MAX_UNROLLED_OPS: usize = 100_000;
/// A primitive export's three edge flags, which only matter to wireframes.
const EDGE_FLAGS: u32 = 1 << 9 | 1 << 19 | 1 << 29;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// Each invocation is a wave in which only its own lane is live.
    Lane,
    /// Each invocation is one lane of a real wave, and lanes talk through workgroup memory.
    Wave,
    /// Each invocation runs a whole NGG group that holds just its own triangle.
    Primitive,
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Lane => "lane form",
            Self::Wave => "wave form",
            Self::Primitive => "primitive form",
        })
    }
}

pub struct ChosenForm {
    pub form: Form,
    pub reason: String,
    /// Set if the form only approximates the program.
    pub note: Option<String>,
    pub graph: Graph,
}

pub fn choose(source: &LoweredProgram, entry: &LaunchState) -> Result<ChosenForm, Refusal> {
    let because = |(offset, how): (CodeOffset, &str)| format!("the program {how} at {offset}");
    let alone = |graph| ChosenForm { form: Form::Lane, reason: "no lane needs another".into(), note: None, graph };
    if let Inputs::Compute { .. } = entry.inputs {
        let graph = lift(source, entry, LaneModel::Shared);
        let is_one_wave = entry.inputs.threads() <= source.setup.wave.lanes();
        let unfenced = source.find(Op::uses_lds).filter(|_| is_one_wave || !source.has_barrier());
        let unfenced = unfenced.map(|offset| (offset, "counts on its wave's lanes keeping step in LDS"));
        let skipped = || wave_wide::find(source, &graph, |found| found == Use::SkippedScalar);
        return Ok(match unfenced.or_else(|| cross_lane::find(&graph, &source.flow)).or_else(skipped) {
            Some(cause) => ChosenForm { form: Form::Wave, reason: because(cause), note: None, graph },
            None => alone(lift(source, entry, LaneModel::Alone)),
        });
    }
    let graph = lift(source, entry, LaneModel::Alone);
    // The hardware's waves cannot be rebuilt. A wave that merges its atomics does the same for any set of lanes.
    let note = || {
        let matters = |found| found == Use::SkippedScalar || !source.has_atomics;
        let (offset, how) = wave_wide::find(source, &graph, matters)?;
        Some(format!("at {offset}, the {} program {how}, and each lane runs as a wave of its own", source.setup.stage))
    };
    let (form, live, cause) = match (own_primitive(source, entry, &graph), first_foreign(&graph)) {
        (Some(cause), _) => (Form::Primitive, 3, cause),
        (None, Some(offset)) => (Form::Lane, 1, (offset, "passes values through its idle lanes")),
        (None, None) => return Ok(ChosenForm { note: note(), ..alone(graph) }),
    };
    if let Some(obstacle) = obstacle_to_unrolling(source) {
        let message = format!("{}, but cannot be written out once for each lane: {obstacle}", because(cause));
        let next_step = "Step through it in the debugger, which runs whole waves.";
        return Err(Refusal::new(RefusalKind::UnsupportedStage, message, next_step).at(cause.0));
    }
    let note = if form == Form::Lane { note() } else { None };
    Ok(ChosenForm { form, reason: because(cause), note, graph: lift(source, entry, LaneModel::Unrolled { live }) })
}

fn obstacle_to_unrolling(source: &LoweredProgram) -> Option<&'static str> {
    let repeats = |&&block: &&FlowBlock| source.flow.may_repeat(block);
    let mut in_loops = source.flow.order.iter().filter(repeats).flat_map(|&block| source.ops_of(block));
    if source.body.ops().len() > MAX_UNROLLED_OPS {
        Some("it is too long")
    } else if source.find(|op| op.uses_lds() && matches!(op, Op::Atomic { .. })).is_some() {
        Some("it has an LDS atomic")
    } else {
        in_loops.any(|op| op.uses_lds() && matches!(op, Op::Store { .. })).then_some("it stores to LDS in a loop")
    }
}

fn first_foreign(graph: &Graph) -> Option<CodeOffset> {
    if !graph.nodes.contains(&Node::Foreign) {
        return None;
    }
    graph.live().iter().find(|&value| *graph.node(value) == Node::Foreign).map(|value| graph.facts(value).origin)
}

/// Why the host cannot assemble this vertex program's primitives for it.
fn own_primitive(source: &LoweredProgram, entry: &LaunchState, graph: &Graph) -> Option<(CodeOffset, &'static str)> {
    let Inputs::Vertex(kind @ (VertexKind::Passthrough | VertexKind::General)) = entry.inputs else {
        return None;
    };
    let ops = source.body.ops();
    let picks_lanes = source.find(|op| match *op {
        Op::WriteScalar(Sgpr::EXEC_LO, value) => {
            matches!(ops[value.index()], Op::Word(mask) if mask != 0 && mask != u32::MAX)
        }
        _ => false,
    });
    let rebuilds = graph.values().find(|&value| match graph.node(value).op() {
        Some(&Op::Export(Export { target: ExportTarget::Primitive, channels: [Some(word), ..], .. })) => {
            let vertices = graph.constant(word).map(|word| word & !EDGE_FLAGS);
            kind == VertexKind::General && !matches!(vertices, Some(0 | 0x400 | FIRST_TRIANGLE))
        }
        _ => false,
    });
    let picks_lanes = picks_lanes.map(|offset| (offset, "picks lanes by number"));
    let shares = source.find(Op::uses_lds).map(|offset| (offset, "shares vertices through LDS"));
    picks_lanes.or(shares).or(rebuilds.map(|value| (graph.facts(value).origin, "builds its own primitive")))
}
