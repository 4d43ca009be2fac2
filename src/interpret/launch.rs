//! Draws and dispatches, and what their waves find in their registers when they start.

use std::sync::Arc;

use super::assembly::VertexBatch;
use super::group::Environment;
use super::wave::first_lanes;
use super::{Quad, Wave, Workgroup};
use crate::analysis::Program;
use crate::capture::Address;
use crate::isa::{Sgpr, Vgpr};
use crate::pm4::layout::AddressConfig;
use crate::pm4::state::{DispatchState, DrawCall, DrawState, PixelStage, StageProgram, VertexMode};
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
    pub vertex: Arc<Program>,
    pub pixel: Option<Arc<Program>>,
    pub config: AddressConfig,
}

/// A wave that has its user data.
fn new_wave(program: &Program, stage: &StageProgram) -> Wave {
    let mut wave = Wave::new(program.setup.wave, stage.mode, stage.first_shared_vgpr);
    (0..).zip(stage.system_sgprs).for_each(|(number, word)| wave.set_scalar(Sgpr(number), word));
    for (n, &word) in (0..).zip(&stage.user_data) {
        wave.set_scalar(Sgpr(program.setup.first_user_sgpr).plus(n), word);
    }
    wave
}

fn environment(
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
        let threads: u32 = state.group_size.into_iter().map(u32::from).product();
        let waves = threads.div_ceil(self.program.setup.wave.lanes());
        let environment =
            environment(&self.program, &state.program, state.lds_bytes, (self.config, state.border_colours));
        Workgroup::new(environment, (0..waves).map(|number| self.wave(id, number, waves)))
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

    fn wave(&self, group: [u32; 3], number: u32, waves: u32) -> Wave {
        let state = &self.state;
        let mut wave = new_wave(&self.program, &state.program);
        // The wave's number stands twice, as its ordered-append term and as itself.
        let info = waves | number << 6 | number << 20 | u32::from(number == 0) << 31;
        let ids = (0..3).filter(|&axis| state.group_id[axis]).map(|axis| group[axis]);
        for (register, word) in (state.program.user_data.len() as u8..).zip(ids.chain(state.group_info.then_some(info)))
        {
            wave.set_scalar(Sgpr(register), word);
        }
        let size = state.group_size.map(u32::from);
        let mut exec = 0;
        for lane in 0..wave.lanes() {
            let thread = number * wave.size.lanes() + lane as u32;
            let id = [thread % size[0], thread / size[0] % size[1], thread / size[0] / size[1]];
            (0..).zip(id).for_each(|(register, word)| wave.set_vector(Vgpr(register), lane, word));
            let overall = |axis: usize| u64::from(group[axis]) * u64::from(size[axis]) + u64::from(id[axis]);
            exec |= u64::from(id[2] < size[2] && (0..3).all(|axis| overall(axis) < state.thread_limit[axis].into()))
                << lane;
        }
        wave.set_exec(exec);
        wave
    }
}

impl DrawLaunch {
    /// A group of one wave, with a lane for each of the batch's vertices and primitives.
    pub(super) fn vertex_group(&self, batch: &VertexBatch, instance: u32) -> Workgroup {
        let stage = &self.state.vertex;
        let mut wave = new_wave(&self.vertex, &stage.program);
        let (index_register, instance_register) = if stage.mode == VertexMode::Legacy { (0, 3) } else { (5, 8) };
        for (lane, &index) in batch.vertices.iter().enumerate() {
            wave.set_vector(Vgpr(index_register), lane, index.wrapping_add(self.state.index_offset));
            wave.set_vector(Vgpr(instance_register), lane, instance);
        }
        let (vertices, primitives) = (batch.vertices.len(), batch.primitives.len());
        if stage.mode == VertexMode::Legacy {
            wave.set_exec(first_lanes(vertices));
        } else {
            for (lane, primitive) in batch.primitives.iter().enumerate() {
                let [a, b, c] = primitive.corners;
                let words =
                    if stage.mode == VertexMode::Passthrough { [a | b << 10 | c << 20, 0] } else { [a | b << 16, c] };
                (0..).zip(words).for_each(|(register, word)| wave.set_vector(Vgpr(register), lane, word));
            }
            wave.set_scalar(Sgpr(2), (vertices << 12 | primitives << 22) as u32);
            wave.set_scalar(Sgpr(3), (vertices | primitives << 8 | 1 << 28) as u32);
            wave.set_exec(first_lanes(wave.lanes()));
        }
        Workgroup::new(
            environment(&self.vertex, &stage.program, stage.lds_bytes, (self.config, self.state.border_colours)),
            [wave],
        )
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
        let mut wave = new_wave(program, &stage.program);
        wave.quads = quads.iter().take(wave.lanes() / 4).cloned().collect();
        let mut exec = 0;
        for lane in 0..4 * wave.quads.len() {
            let quad = &quads[lane / 4];
            exec |= u64::from(quad.covered >> (lane % 4) & 1) << lane;
            for (register, word) in (0..).zip(pixel_inputs(stage, quad, lane % 4)) {
                wave.set_vector(Vgpr(register), lane, word);
            }
        }
        wave.set_exec(exec);
        Ok(Workgroup::new(environment(program, &stage.program, 0, (self.config, self.state.border_colours)), [wave]))
    }
}

/// The VGPRs that SPI_PS_INPUT_ADDR asks for. There is one sample, so centre, centroid and sample agree.
fn pixel_inputs(stage: &PixelStage, quad: &Quad, corner: usize) -> Vec<u32> {
    let pixel = quad.pixel(corner);
    let point = quad.shape.at(pixel);
    let within = if stage.position_at_corner { 0.0 } else { 0.5 };
    let position = [pixel[0] as f32 + within, pixel[1] as f32 + within, point.depth, point.w];
    let mut words = Vec::new();
    for bit in (0..16).filter(|bit| stage.input_layout >> bit & 1 != 0) {
        match bit {
            0..=2 => words.extend(point.perspective.map(f32::to_bits)),
            3 => words
                .extend([point.perspective[0], point.perspective[1], 1.0].map(|weight| (weight / point.w).to_bits())),
            4..=6 => words.extend(point.linear.map(f32::to_bits)),
            8..=11 => words.push(position[bit - 8].to_bits()),
            12 if stage.front_face_is_float => words.push(if quad.shape.is_front { 1f32 } else { -1.0 }.to_bits()),
            12 => words.push(quad.shape.is_front.into()),
            14 => words.push((quad.covered >> corner & 1).into()),
            15 => words.push(pixel[0] | pixel[1] << 16),
            _ => words.push(0),
        }
    }
    words
}
