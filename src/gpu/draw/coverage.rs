//! Draws a draw again into a mask, to show which pixels its primitives cover. It changes nothing that the guest or the
//! tables can see.

use super::fixed::FixedState;
use super::targets::Targets;
use super::{DrawCommand, DrawPlan, indices, scissors};
use crate::gpu::batch::Attachments;
use crate::gpu::buffers::Placed;
use crate::gpu::renderer::Renderer;
use crate::gpu::report::{Coverage, EventReport};
use crate::pm4::Registers;
use crate::pm4::state::{DrawCall, DrawState};
use crate::refusal::{Refusal, RefusalKind, Stage};

const FILL: &str = "@fragment fn main() -> @location(0) vec4f { return vec4f(1.0); }";

impl Renderer {
    /// The pixels that a draw reaches after culling and the scissor, and before its pixel program and any test.
    pub fn coverage(&mut self, registers: &Registers, call: &DrawCall) -> Result<Coverage, Refusal> {
        indices::check_size(call)?;
        let (state, mut report) = (DrawState::decode(registers)?, EventReport::default());
        let plan =
            DrawPlan::new(&mut self.planner, &mut self.memory, &state, &mut report).map_err(|mut all| all.remove(0))?;
        if plan.stages[0].lifted.writes_memory() {
            let message = "the vertex program writes memory, so it cannot be run again to find what it covers";
            return Err(Refusal::new(
                RefusalKind::UnsupportedState,
                message,
                "Compare the picture with the event before.",
            )
            .in_stage(Stage::Vertex));
        }
        let geometry = indices::geometry(&mut self.memory, &state, call, plan.expansion, false)?;
        let (frame, dynamic) = plan.dynamic_state(&state, &mut report.notes);
        let placed = Placed::new(&mut self.memory, &plan.stages, &mut report)?;
        let groups = self.residency.bind_aside(&mut self.memory, &plan.stages, &plan.pipeline)?;
        let (mask, pipeline) = (self.scratch_target(plan.targets.extent)?, self.mask_pipeline(&plan)?);
        if geometry.count() > 0 {
            let (attachments, instances) = (&Attachments::one_colour((mask.clone(), None)), call.instances);
            let command = DrawCommand {
                pipeline: &pipeline,
                attachments,
                groups,
                placed: &placed,
                geometry,
                instances,
                frame,
                dynamic,
                scissors: scissors::scissors(&state, plan.targets.drawable),
            };
            self.record(None, &plan, command)?;
        }
        let ([width, height], batch) = (plan.targets.extent, &mut self.memory.batch);
        let bytes = batch.download(mask.texture().as_image_copy(), width, height).finish(batch);
        batch.check()?;
        Ok(Coverage { width, height, covered: bytes.into_iter().map(|byte| byte != 0).collect() })
    }

    fn mask_pipeline(&self, plan: &DrawPlan) -> Result<wgpu::RenderPipeline, Refusal> {
        let real = &plan.pipeline;
        let fixed = FixedState {
            primitive: real.shape.fixed.as_ref().map(|fixed| fixed.primitive).unwrap_or_default(),
            colour: smallvec::smallvec![Some(Targets::STAND_IN.into())],
            depth_stencil: None,
        };
        Ok(self.memory.batch.device.checked(|device| {
            let source = wgpu::ShaderSource::Wgsl(FILL.into());
            let fill = device.create_shader_module(wgpu::ShaderModuleDescriptor { label: Some("coverage"), source });
            fixed.create_pipeline(device, &real.layout, [&real.modules[0].wgpu, &fill], real.shape.triangle_buffer)
        })?)
    }
}
