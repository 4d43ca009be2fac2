//! Attaches the targets of a plan's passes, or finds that the last draw's attachments still serve.

use smallvec::SmallVec;

use crate::gpu::batch::Attachments;
use crate::gpu::context::GpuContext;
use crate::gpu::draw::{Targets, WrittenPlanes};
use crate::gpu::memory::Epoch;
use crate::gpu::plan::{EventPlan, Pass, PassWork};
use crate::refusal::Refusal;

/// One of each for every pass.
#[derive(Default)]
pub struct Attached {
    pub attachments: SmallVec<[Attachments; 1]>,
    pub written: SmallVec<[WrittenPlanes; 1]>,
    /// Those of a plan with one render pass.
    targets: Option<Targets>,
    /// Whatever could make an attached plane stale ends this epoch, or the pass that was open after the draw.
    epoch: Epoch,
    pass: Option<u64>,
}

impl Attached {
    /// For a kept plan, targets that are attached already are left as they are.
    pub fn attach(&mut self, cx: &mut GpuContext, plan: &EventPlan) -> Result<(), Refusal> {
        let targets = match &plan.passes[..] {
            [Pass { work: PassWork::Render(work), .. }] if plan.kept.is_some() => Some(&work.targets),
            _ => None,
        };
        let is_fresh = self.pass.is_some() && (self.pass, self.epoch) == (cx.batch.open_pass(), cx.memory.epoch());
        if is_fresh && targets.is_some() && self.targets.as_ref() == targets {
            return Ok(());
        }
        let attach = |pass: &Pass| match &pass.work {
            PassWork::Render(work) => work.targets.attach(cx),
            PassWork::Compute { .. } => Ok(Default::default()),
        };
        (self.attachments, self.written) = plan.passes.iter().map(attach).collect::<Result<_, _>>()?;
        (self.targets, self.epoch) = (targets.cloned(), cx.memory.epoch());
        Ok(())
    }

    /// Call it once the plan has been recorded.
    pub fn keep(&mut self, cx: &GpuContext) {
        self.pass = cx.batch.open_pass();
    }
}
