//! Chooses how a program's waves map to the host's invocations, and lifts it in that form.

use std::fmt;

use super::flow::FlowBlock;
use super::graph::{Graph, Node};
use super::interface::{Inputs, LaunchState};
use super::lift::{LaneModel, lift};
use super::lower::LoweredProgram;
use super::wave_wide::Use;
use super::{cross_lane, wave_wide};
use crate::isa::Sgpr;
use crate::isa::micro::{Export, ExportTarget, Op};
use crate::pm4::state::VertexMode;
use crate::refusal::{CodeOffset, Refusal, RefusalKind};

/// A program with more lowered operations than this is not unrolled by lane.
const MAX_UNROLLED_OPS: usize = 100_000;
/// The primitive exports that name lanes 0, 1 and 2 in order.
const FIRST_POINT: u32 = 0;
const FIRST_LINE: u32 = 1 << 10;
const FIRST_TRIANGLE: u32 = 1 << 10 | 2 << 20;
/// A primitive export's three edge flags, which only matter to wireframes.
const EDGE_FLAGS: u32 = 1 << 9 | 1 << 19 | 1 << 29;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// Each invocation is a wave in which only its own lane is live.
    Lane,
    /// Each invocation is one lane of a real wave, and cross-lane operations go through workgroup memory.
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

pub fn choose(lowered: &LoweredProgram, launch: &LaunchState) -> Result<ChosenForm, Refusal> {
    let because = |(offset, how): (CodeOffset, &str)| format!("the program {how} at {offset}");
    let lane_form = |graph| ChosenForm { form: Form::Lane, reason: "no lane needs another".into(), note: None, graph };
    if launch.inputs.group_size().is_some() {
        let graph = lift(lowered, launch, LaneModel::Shared);
        let is_one_wave = launch.inputs.threads() <= lowered.setup.wave.lanes();
        let may_use_lds = |op: &Op| op.uses_lds() || lowered.has_apertures && op.global_address().is_some();
        let lds_without_barrier = lowered.find(may_use_lds).filter(|_| is_one_wave || !lowered.has_barrier());
        let lds_without_barrier =
            lds_without_barrier.map(|offset| (offset, "relies on its lanes running in lockstep to share LDS"));
        let skipped = || wave_wide::find(lowered, &graph, |found| found == Use::DivergentScalar);
        return Ok(match lds_without_barrier.or_else(|| cross_lane::find(&graph, &lowered.flow)).or_else(skipped) {
            Some(cause) => ChosenForm { form: Form::Wave, reason: because(cause), note: None, graph },
            None => lane_form(lift(lowered, launch, LaneModel::Alone)),
        });
    }
    let graph = lift(lowered, launch, LaneModel::Alone);
    // A capture does not say which vertices or pixels shared a wave. Compilers use masks and votes to aggregate a wave's
    // atomics, with the same result for any set of lanes. So in a program with atomics they get no note.
    let note = || {
        let matters = |found| found == Use::DivergentScalar || !lowered.has_atomics;
        let (offset, how) = wave_wide::find(lowered, &graph, matters)?;
        Some(format!("at {offset}, the {} program {how}, and each lane runs as a wave of its own", lowered.setup.stage))
    };
    let (form, live, cause) = match (need_for_primitive_form(lowered, launch, &graph), first_other_lane(&graph)) {
        (Some(cause), _) => (Form::Primitive, 3, cause),
        (None, Some(offset)) => (Form::Lane, 1, (offset, "reads a lane that is inactive at launch")),
        (None, None) => return Ok(ChosenForm { note: note(), ..lane_form(graph) }),
    };
    if let Some(obstacle) = obstacle_to_unrolling(lowered) {
        let message = format!("{}, but cannot be unrolled by lane: {obstacle}", because(cause));
        let next_step = "Step through it in the debugger, which runs whole waves.";
        return Err(Refusal::new(RefusalKind::UnsupportedStage, message, next_step).at(cause.0));
    }
    let note = if form == Form::Lane { note() } else { None };
    Ok(ChosenForm { form, reason: because(cause), note, graph: lift(lowered, launch, LaneModel::Unrolled { live }) })
}

fn obstacle_to_unrolling(lowered: &LoweredProgram) -> Option<&'static str> {
    let repeats = |&&block: &&FlowBlock| lowered.flow.may_repeat(block);
    let mut in_loops = lowered.flow.order.iter().filter(repeats).flat_map(|&block| lowered.ops_of(block));
    if lowered.body.ops().len() > MAX_UNROLLED_OPS {
        Some("it is too long")
    } else if lowered.find(|op| op.uses_lds() && matches!(op, Op::Atomic { .. })).is_some() {
        Some("it has an LDS atomic")
    } else {
        in_loops.any(|op| op.uses_lds() && matches!(op, Op::Store { .. })).then_some("it stores to LDS in a loop")
    }
}

fn first_other_lane(graph: &Graph) -> Option<CodeOffset> {
    if !graph.nodes.contains(&Node::OtherLane) {
        return None;
    }
    graph.live().iter().find(|&value| *graph.node(value) == Node::OtherLane).map(|value| graph.info(value).origin)
}

/// Returns the reason, if there is one, why this NGG program needs primitive form.
fn need_for_primitive_form(
    lowered: &LoweredProgram,
    launch: &LaunchState,
    graph: &Graph,
) -> Option<(CodeOffset, &'static str)> {
    let Inputs::Vertex(kind @ (VertexMode::Passthrough | VertexMode::General)) = launch.inputs else {
        return None;
    };
    let ops = lowered.body.ops();
    let picks_lanes = lowered.find(|op| match *op {
        Op::WriteScalar(Sgpr::EXEC_LO, value) => {
            matches!(ops[value.index()], Op::Word(mask) if mask != 0 && mask != u32::MAX)
        }
        _ => false,
    });
    let rebuilds = graph.values().find(|&value| match graph.node(value).op() {
        Some(&Op::Export(Export { target: ExportTarget::Primitive, channels: [Some(word), ..], .. })) => {
            let vertices = graph.constant(word).map(|word| word & !EDGE_FLAGS);
            kind == VertexMode::General && !matches!(vertices, Some(FIRST_POINT | FIRST_LINE | FIRST_TRIANGLE))
        }
        _ => false,
    });
    let picks_lanes = picks_lanes.map(|offset| (offset, "picks lanes by number"));
    let shares = lowered.find(Op::uses_lds).map(|offset| (offset, "shares vertices through LDS"));
    picks_lanes.or(shares).or(rebuilds.map(|value| (graph.info(value).origin, "builds its own primitive")))
}
