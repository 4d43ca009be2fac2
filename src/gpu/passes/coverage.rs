//! Draws a draw again into a mask, to show which pixels its primitives cover. It changes nothing that the guest or the
//! tables can see.

use super::{BoundStages, PassEncoder, dummy_target};
use crate::gpu::batch::{Attachments, Clear};
use crate::gpu::buffers::PlacedRanges;
use crate::gpu::context::GpuContext;
use crate::gpu::draw::{self, RenderPlan, Targets};
use crate::gpu::pipelines::{DevicePipeline, FixedState};
use crate::gpu::plan::{EventPlan, PassWork};
use crate::gpu::report::{Coverage, EventReport};
use crate::pm4::state::{DrawCall, DrawState};
use crate::refusal::{Refusal, RefusalKind, Stage};

const FILL: &str = "@fragment fn main() -> @location(0) vec4f { return vec4f(1.0); }";

impl PassEncoder {
    /// The pixels that a draw reaches after culling and the scissor, and before its pixel program and any test.
    pub fn coverage(&mut self, cx: &mut GpuContext, state: &DrawState, call: &DrawCall) -> Result<Coverage, Refusal> {
        draw::check_size(call)?;
        let (mut plan, mut report) = (EventPlan::default(), EventReport::default());
        let (mut render, targets) =
            RenderPlan::new(&mut self.planner, cx, state, &mut report).map_err(|mut all| all.remove(0))?;
        if let Some(writer) = render.stages.iter().find(|it| it.stage != Stage::Pixel && it.lifted.writes_memory()) {
            let message = "the vertex program writes memory, so it cannot be run again to find what it covers";
            let next_step = "Compare the picture with the event before.";
            return Err(Refusal::new(RefusalKind::UnsupportedState, message, next_step).in_stage(writer.stage));
        }
        let extent @ [width, height] = targets.extent;
        render.last_provokes = false;
        plan.add_render_pass(cx, (render, targets), (state, call), &mut report.notes)?;
        let ranges = PlacedRanges::new(cx, &plan.stages, &mut report)?;
        let mut bound = BoundStages { ranges, textures: self.textures.bind_aside(cx, &plan)?, skips_pixels: false };
        let mask = dummy_target(cx, extent)?;
        let record = |encoder: &mut Self, cx: &mut GpuContext, bound: &BoundStages| {
            plan.passes.iter().try_for_each(|pass| match &pass.work {
                PassWork::Render(work) if work.geometry.count() > 0 => {
                    let (pipeline, to) = (mask_pipeline(cx, &pass.pipeline)?, (mask.clone(), None));
                    // A run that missed pages may have drawn elsewhere.
                    let attachments = Attachments::one_colour(to);
                    cx.batch.begin(&attachments, Clear::zeros(wgpu::TextureAspect::All));
                    encoder.draw(cx, None, (pass, bound), &pipeline, work, &attachments)
                }
                PassWork::Render(_) | PassWork::Compute { .. } => Ok(()),
            })
        };
        if plan.stages.iter().any(|stage| stage.stage != Stage::Pixel && stage.is_paged()) {
            self.run_paged(cx, &mut bound, &[], &record)?;
        } else {
            record(self, cx, &bound)?;
        }
        let bytes = cx.batch.download(mask.texture().as_image_copy(), width, height).finish(cx.batch);
        cx.batch.check()?;
        Ok(Coverage { width, height, covered: bytes.into_iter().map(|byte| byte != 0).collect() })
    }
}

/// A render pipeline with the vertex module of `real`, and a pixel module that writes 1.
fn mask_pipeline(cx: &GpuContext, real: &DevicePipeline) -> Result<wgpu::RenderPipeline, Refusal> {
    let fixed = FixedState {
        primitive: real.desc.fixed.as_ref().map(|fixed| fixed.primitive).unwrap_or_default(),
        colour: smallvec::smallvec![Some(Targets::STAND_IN.into())],
        depth_stencil: None,
        samples: 1,
    };
    Ok(cx.batch.device.checked(|device| {
        let source = wgpu::ShaderSource::Wgsl(FILL.into());
        let fill = device.create_shader_module(wgpu::ShaderModuleDescriptor { label: Some("coverage"), source });
        fixed.create_pipeline(device, &real.layout, [&real.modules[0].wgpu, &fill], real.desc.triangle_buffer)
    })?)
}
