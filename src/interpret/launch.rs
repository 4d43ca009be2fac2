//! Draws and dispatches, and what their waves find in their registers when they start.

use std::sync::Arc;

use super::assembly::VertexBatch;
use super::group::Environment;
use super::wave::first_lanes;
use super::{Quad, Wave, Workgroup};
use crate::analysis::{Inputs, LaunchValue, Program};
use crate::capture::Address;
use crate::isa::WaveRegister;
use crate::pm4::layout::AddressConfig;
use crate::pm4::state::{DispatchState, DrawCall, DrawState, Multisample, PixelStage, StageProgram, VertexMode};
use crate::refusal::{Refusal, RefusalKind, Stage};

/// All that the interpreter needs to know about an event, besides memory.
#[derive(Clone, Debug)]
pub enum Launch {
    Dispatch(Box<DispatchLaunch>),
    Draw(Box<DrawLaunch>),
}

#[derive(Clone, Debug)]
pub struct DispatchLaunch {
    pub state: DispatchState,
    pub program: Arc<Program>,
    pub config: AddressConfig,
}

#[derive(Clone, Debug)]
pub struct DrawLaunch {
    pub state: DrawState,
    pub call: DrawCall,
    /// The hull and the legacy geometry program.
    pub earlier: Vec<Arc<Program>>,
    /// The program of [`DrawState::vertex`].
    pub vertex: Arc<Program>,
    pub pixel: Option<Arc<Program>>,
    pub config: AddressConfig,
}

/// Creates a wave with its registers set. `supply` gives the values that are particular to the stage, lane by lane.
pub(super) fn new_wave(
    program: &Program,
    stage: &StageProgram,
    inputs: Inputs,
    supply: impl Fn(LaunchValue, usize) -> Option<u32>,
) -> Wave {
    let mut wave = Wave::new(program.setup.wave, stage.mode, stage.first_shared_vgpr);
    for (register, shift, value) in inputs.fields(program.setup) {
        let field = |lane| match value {
            LaunchValue::Constant(word) => word << shift,
            LaunchValue::UserData(word) => stage.user_data[usize::from(word)],
            LaunchValue::System(number) => stage.system_sgprs[usize::from(number)],
            _ => supply(value, lane).unwrap_or(0) << shift,
        };
        match register {
            WaveRegister::Scalar(register) => wave.set_scalar(register, wave.scalar(register) | field(0)),
            WaveRegister::Vector(register) => {
                (0..wave.lanes())
                    .for_each(|lane| wave.set_vector(register, lane, wave.vector(register, lane) | field(lane)));
            }
            _ => {}
        }
    }
    wave
}

pub(super) fn environment(
    program: &Arc<Program>,
    stage: &StageProgram,
    lds_bytes: u32,
    tables: (AddressConfig, Address),
) -> Environment {
    let (config, border_colours) = tables;
    Environment {
        program: program.clone(),
        code: stage.address,
        lds_bytes,
        scratch_bytes: stage.scratch_bytes,
        config,
        border_colours,
    }
}

impl DispatchLaunch {
    /// The workgroup with this id.
    pub fn group(&self, id: [u32; 3]) -> Workgroup {
        let state = &self.state;
        let waves = Inputs::compute(state).threads().div_ceil(self.program.setup.wave.lanes());
        let environment =
            environment(&self.program, &state.program, state.lds_bytes, (self.config, state.border_colours));
        Workgroup::new(environment, (0..waves).map(|number| self.wave(id, number)))
    }

    /// The id of the group that is `number`th in the order x, y, z.
    pub fn group_id(&self, number: u64) -> [u32; 3] {
        let [width, height, _] = self.state.groups.map(|count| u64::from(count.max(1)));
        let place = [number % width, number / width % height, number / width / height];
        std::array::from_fn(|axis| self.state.first_group[axis].wrapping_add(place[axis] as u32))
    }

    pub fn group_count(&self) -> u64 {
        self.state.groups.into_iter().fold(1, |count: u64, along| count.saturating_mul(along.into()))
    }

    fn wave(&self, group: [u32; 3], number: u32) -> Wave {
        let (state, size) = (&self.state, self.state.group_size.map(u32::from));
        let thread_id = |lane: usize| {
            let thread = number * self.program.setup.wave.lanes() + lane as u32;
            [thread % size[0], thread / size[0] % size[1], thread / size[0] / size[1]]
        };
        let mut wave = new_wave(&self.program, &state.program, Inputs::compute(state), |value, lane| match value {
            LaunchValue::GroupId(axis) => Some(group[usize::from(axis)]),
            LaunchValue::ThreadId(axis) => Some(thread_id(lane)[usize::from(axis)]),
            LaunchValue::WaveInGroup => Some(number),
            LaunchValue::IsFirstWave => Some((number == 0).into()),
            _ => None,
        });
        let mut exec = 0;
        for lane in 0..wave.lanes() {
            let id = thread_id(lane);
            let overall = |axis: usize| u64::from(group[axis]) * u64::from(size[axis]) + u64::from(id[axis]);
            exec |= u64::from(id[2] < size[2] && (0..3).all(|axis| overall(axis) < state.thread_limit[axis].into()))
                << lane;
        }
        wave.set_exec(exec);
        wave
    }
}

impl DrawLaunch {
    /// See [`DrawState::showing`].
    pub fn showing(&self, slice: u32) -> Self {
        Self { state: self.state.clone().showing(slice), ..self.clone() }
    }

    /// A group of one wave, with a lane for each of the batch's vertices and primitives.
    pub(super) fn vertex_group(&self, batch: &VertexBatch, instance: u32) -> Workgroup {
        let stage = &self.state.vertex;
        let (vertices, primitives) = (&batch.vertices, &batch.primitives);
        let mut wave = new_wave(&self.vertex, &stage.program, Inputs::Vertex(stage.mode), |value, lane| match value {
            LaunchValue::VertexIndex => Some(vertices.get(lane)?.wrapping_add(self.state.index_offset)),
            LaunchValue::Instance => vertices.get(lane).and(Some(instance)),
            LaunchValue::VertexCount => Some(vertices.len() as u32),
            LaunchValue::PrimitiveCount => Some(primitives.len() as u32),
            LaunchValue::Corner(corner) => Some(primitives.get(lane)?.corners[usize::from(corner)]),
            _ => None,
        });
        wave.set_exec(first_lanes(if stage.mode == VertexMode::Legacy { vertices.len() } else { wave.lanes() }));
        Workgroup::new(
            environment(&self.vertex, &stage.program, stage.lds_bytes, (self.config, self.state.border_colours)),
            [wave],
        )
    }

    /// The program of a stage before the rasteriser.
    pub fn program(&self, stage: Stage) -> Result<&Arc<Program>, Refusal> {
        self.earlier.iter().chain([&self.vertex]).find(|program| program.setup.stage == stage).ok_or_else(|| {
            let message = format!("the replay did not get as far as the draw's {stage} program");
            Refusal::new(RefusalKind::UnsupportedState, message, "Step an earlier stage.").in_stage(stage)
        })
    }

    pub fn pixel_stage(&self) -> Result<(&Arc<Program>, &PixelStage), Refusal> {
        self.pixel.as_ref().zip(self.state.pixel.as_ref()).ok_or_else(|| {
            Refusal::new(
                RefusalKind::UnsupportedState,
                "the draw has no pixel program to run",
                "Step a vertex instead.",
            )
            .in_stage(Stage::Pixel)
        })
    }

    /// A group of one wave, with four lanes for each quad.
    pub fn pixel_group(&self, quads: &[Quad]) -> Result<Workgroup, Refusal> {
        let (program, stage) = self.pixel_stage()?;
        let layer = quads.first().map_or(0, |quad| quad.primitive.layer);
        let mut stage = stage.clone();
        stage.program.system_sgprs[usize::from(StageProgram::ANCILLARY)] |=
            layer << 16 | self.state.multisample.current << 8;
        let (stage, supply) =
            (&stage, |value, lane: usize| pixel_input(value, quads.get(lane / 4)?, lane % 4, &self.state.multisample));
        let mut wave = new_wave(program, &stage.program, Inputs::pixel(Some(stage)), supply);
        wave.quads = quads.iter().take(wave.lanes() / 4).cloned().collect();
        wave.set_exec(wave.quads.iter().rfold(0, |exec, quad| exec << 4 | u64::from(quad.covered)));
        Ok(Workgroup::new(
            environment(program, &stage.program, stage.lds_bytes, (self.config, self.state.border_colours)),
            [wave],
        ))
    }
}

fn pixel_input(value: LaunchValue, quad: &Quad, corner: usize, samples: &Multisample) -> Option<u32> {
    let pixel = quad.pixel(corner);
    // The primitive was moved so that the pixel's centre is on the sample.
    let (offset, [x, y]) = (samples.offset(), pixel.map(|along| along as f32));
    let point = quad.primitive.at(pixel, if samples.shades_samples { [0.0; 2] } else { offset.map(|by| -by) });
    let [right, down] = if samples.position_at_sample { offset.map(|by| by + 0.5) } else { [0.5; 2] };
    let float = |values: &[f32], axis: u8| values[usize::from(axis)].to_bits();
    Some(match value {
        LaunchValue::Barycentric { perspective: true, axis } => float(&point.perspective, axis),
        LaunchValue::Barycentric { perspective: false, axis } => float(&point.linear, axis),
        LaunchValue::PullModel(axis) => {
            float(&[point.perspective[0], point.perspective[1], 1.0].map(|weight| weight / point.w), axis)
        }
        LaunchValue::Position(axis) => float(&[x + right, y + down, point.depth, point.w], axis),
        LaunchValue::PixelFloat(axis) => float(&[x, y], axis),
        LaunchValue::PixelInteger(axis) => pixel[usize::from(axis)],
        LaunchValue::Facing { front, back } => [back, front][usize::from(quad.primitive.is_front)],
        LaunchValue::SampleMask => u32::from(quad.covered >> corner & 1) << samples.current,
        _ => return None,
    })
}
