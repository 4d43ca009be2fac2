//! Finds the images and samplers that programs choose on the device.
//!
//! A probe runs the programs without any effect, and they report the descriptors that they lack. Those are offered in the
//! next probe, until none is lacking. The real run then binds them as it does any others. Each event starts with no
//! offers, so that it is the same however it is reached.

use bytemuck::Zeroable;

use super::PassEncoder;
use crate::capture::EventId;
use crate::geometry::Flow;
use crate::gpu::context::GpuContext;
use crate::gpu::plan::EventPlan;
use crate::gpu::report::EventReport;
use crate::pm4::CompareFunction;
use crate::pm4::on_chip::PassBuffer;
use crate::pm4::state::{DispatchState, DrawState, ImageChoices, StageProgram};
use crate::refusal::{Refusal, RefusalKind, Stage};
use crate::translate::choices::{self, DescriptorPair, Request};

const MAX_PROBES: usize = 32;

/// The state of one pass.
pub trait PassState: Clone {
    fn program_mut(&mut self, stage: Stage) -> Option<&mut StageProgram>;

    /// Keeps the pass from writing its targets, and from dropping any work that the real one may do.
    fn switch_targets_off(&mut self) {}
}

impl PassState for DrawState {
    fn program_mut(&mut self, stage: Stage) -> Option<&mut StageProgram> {
        match stage {
            Stage::Vertex => Some(&mut self.vertex.program),
            Stage::Pixel => Some(&mut self.pixel.as_mut()?.program),
            _ => None,
        }
    }

    fn switch_targets_off(&mut self) {
        (self.colour, self.depth) = Default::default();
        (self.depth_stencil.depth_compare, self.depth_stencil.depth_write) = (CompareFunction::Always, false);
        (self.depth_stencil.stencil, self.depth_stencil.bounds) = (None, None);
    }
}

impl PassState for DispatchState {
    fn program_mut(&mut self, _: Stage) -> Option<&mut StageProgram> {
        Some(&mut self.program)
    }
}

impl PassState for StageProgram {
    fn program_mut(&mut self, _: Stage) -> Option<&mut StageProgram> {
        Some(self)
    }
}

/// What each instruction of one stage is offered.
struct Offers {
    stage: Stage,
    pairs: [Vec<DescriptorPair>; ImageChoices::MAX_SITES],
}

impl PassEncoder {
    /// Plans a pass and runs it, after any probes that it needs.
    pub(super) fn run_planned<S: PassState>(
        &mut self,
        cx: &mut GpuContext,
        event: EventId,
        state: &S,
        report: &mut EventReport,
        plan: impl Fn(&mut Self, &mut GpuContext, &S, &mut EventReport) -> Flow<EventPlan>,
    ) -> Flow<()> {
        let first = plan(self, cx, state, report)?;
        if !first.stages.iter().any(|stage| stage.lifted.chooses_images()) {
            return Ok(self.run(cx, event, &first, report)?);
        }
        let mut offers: Vec<_> =
            first.stages.iter().map(|it| Offers { stage: it.stage, pairs: Default::default() }).collect();
        let mut run = |offers: &mut [Offers], is_probe, report: &mut EventReport| {
            cx.with_buffer(PassBuffer::Descriptors, choices::BYTES, |cx| {
                let mut state = state.clone();
                if is_probe {
                    state.switch_targets_off();
                }
                offers.iter().try_for_each(|offers| offers.make(cx, &mut state, is_probe))?;
                let mut plan = plan(self, cx, &state, report)?;
                if is_probe {
                    plan.make_probe();
                }
                self.run(cx, event, &plan, report)?;
                Ok(offers.iter_mut().try_fold(false, |any, offers| offers.add_requests(cx).map(|more| any || more))?)
            })
        };
        for _ in 0..MAX_PROBES {
            if run(&mut offers, true, &mut EventReport::default())? {
                continue;
            }
            report.forget_plan();
            return match run(&mut offers, false, report)? {
                false => Ok(()),
                true => {
                    Err(incomplete("which images the program chooses depends on its own writes, so some read as zeros"))
                }
            };
        }
        Err(incomplete(format!("the program still asks for more images after {MAX_PROBES} probes")))
    }
}

impl Offers {
    fn make(&self, cx: &mut GpuContext, state: &mut impl PassState, is_probe: bool) -> Result<(), Refusal> {
        if let Some(program) = state.program_mut(self.stage) {
            program.images = ImageChoices { counts: self.pairs.each_ref().map(|pairs| pairs.len() as u8), is_probe };
        }
        let mut offered = self.pairs.iter().enumerate().filter(|(_, pairs)| !pairs.is_empty());
        offered.try_for_each(|(site, pairs)| cx.upload(choices::offers(self.stage, site), pairs))
    }

    /// Returns whether the stage asked for anything.
    fn add_requests(&mut self, cx: &mut GpuContext) -> Result<bool, Refusal> {
        let mut requests = vec![Request::zeroed(); 1 << Request::ENTRIES_LOG2];
        cx.download(Request::table(self.stage), &mut requests)?;
        requests.retain(|request| request.taken != 0);
        for request in &requests {
            let pairs = &mut self.pairs[request.site as usize % ImageChoices::MAX_SITES];
            if pairs.len() == usize::from(u8::MAX) {
                let message = format!("one instruction chooses among more than {} images", u8::MAX);
                return Err(incomplete(message).remove(0).in_stage(self.stage));
            }
            // The order of the offers must not depend on which invocation came first.
            if let Err(place) = pairs.binary_search(&request.pair) {
                pairs.insert(place, request.pair);
            }
        }
        Ok(!requests.is_empty())
    }
}

fn incomplete(message: impl Into<String>) -> Vec<Refusal> {
    let next_step = "Step a wave to see which descriptors it loads.";
    vec![Refusal::new(RefusalKind::VaryingImageDescriptor, message, next_step)]
}
