//! What an event's programs are given, found without running the event. So it serves refused events too.

use super::context::GpuContext;
use super::pipelines::{PlannedStage, Planner};
use super::report::{BoundRange, EventReport};
use crate::analysis::{GroupInputs, can_be_no_op};
use crate::capture::Address;
use crate::pm4::state::{DispatchCall, DispatchState, DrawPrograms, StageProgram, VertexMode};
use crate::pm4::{ImageDescriptor, Registers, SamplerDescriptor};
use crate::refusal::{CodeOffset, Stage};
use crate::translate::{Inputs, UniformLoad};

/// Each round leaves out the instructions that one more pass of the translator refuses.
const MAX_ROUNDS: usize = 4;

/// The programs that the registers name for a draw or a dispatch, in pipeline order.
pub struct NamedPrograms(Vec<(Stage, StageProgram, Inputs)>);

/// What one stage's draw-uniform code finds.
#[derive(Clone, Debug)]
pub struct StageInspection {
    pub stage: Stage,
    pub ranges: Vec<BoundRange>,
    pub images: Vec<(ImageDescriptor, Option<SamplerDescriptor>)>,
    pub loads: Vec<UniformLoad>,
    /// The refused instructions that had to be taken as no-ops.
    pub left_out: Vec<CodeOffset>,
}

impl NamedPrograms {
    pub fn of_draw(registers: &Registers) -> Self {
        let programs = DrawPrograms::decode(registers);
        let inputs = |stage| match (stage, &programs.vertex) {
            (Stage::Pixel, _) => Inputs::pixel(programs.pixel.as_ref()),
            (Stage::Vertex, Some(vertex)) if programs.hull.is_none() => Inputs::Vertex(vertex.mode),
            (stage, vertex) => Inputs::Group(GroupInputs {
                stage,
                is_merged: stage != Stage::Vertex || vertex.as_ref().is_some_and(|it| it.mode != VertexMode::Legacy),
                threads: 64,
                lds_bytes: 64 << 10,
                messages: 0,
            }),
        };
        Self(programs.iter().map(|(stage, program)| (stage, program.clone(), inputs(stage))).collect())
    }

    pub fn of_dispatch(registers: &Registers, call: DispatchCall) -> Self {
        let state = DispatchState::decode_despite_refusals(registers, call);
        Self(vec![(Stage::Compute, state.program.clone(), Inputs::compute(&state))])
    }

    pub fn stages(&self) -> Vec<(Stage, StageProgram)> {
        self.0.iter().map(|(stage, program, _)| (*stage, program.clone())).collect()
    }

    /// Lists the programs of a refused event that it did not get to.
    pub(super) fn add_to(&self, planner: &mut Planner, cx: &mut GpuContext, report: &mut EventReport) {
        for (stage, program, inputs) in &self.0 {
            if report.programs.iter().all(|used| used.stage != *stage) {
                planner.list(cx, (program, *inputs), report);
            }
        }
        report.programs.sort_by_key(|used| used.stage);
    }

    /// A stage is missing if its code is, or if even its sound instructions cannot be translated.
    pub(super) fn inspect(&self, planner: &Planner, cx: &mut GpuContext) -> Vec<StageInspection> {
        self.0.iter().filter_map(|(stage, program, inputs)| inspect(planner, cx, (*stage, program, *inputs))).collect()
    }
}

fn inspect(
    planner: &Planner,
    cx: &mut GpuContext,
    (stage, guest, inputs): (Stage, &StageProgram, Inputs),
) -> Option<StageInspection> {
    let mut no_ops = Vec::new();
    for _ in 0..MAX_ROUNDS {
        let mut report = EventReport::default();
        match planner.lenient(&no_ops).stage(cx, Some(guest), inputs, Address::NULL, &mut report) {
            Ok(PlannedStage { lifted, bindings, .. }) => {
                let resources = &bindings.resources;
                let images = resources.textures.iter().filter_map(|texture| {
                    Some((texture.image?, texture.sampler.map(|index| resources.samplers[index])))
                });
                return Some(StageInspection {
                    stage,
                    ranges: report.ranges.into_iter().map(|range| BoundRange { stage, ..range }).collect(),
                    images: images.collect(),
                    loads: lifted.uniform_loads(&bindings),
                    left_out: no_ops.into_iter().map(|(_, offset)| offset).collect(),
                });
            }
            Err(refusals) => {
                let program = &report.programs.first()?.program;
                for refusal in refusals {
                    let refused = program.instruction_at(refusal.offset?).filter(|refused| can_be_no_op(refused))?;
                    no_ops.push((program.hash_at(refused.offset), refused.offset));
                }
            }
        }
    }
    None
}
