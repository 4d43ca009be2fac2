//! Findings about slow patterns in the programs of one draw or dispatch.
//!
//! Sampled waves run on the interpreter (`sampling`), their accesses are counted (`observe`), the code around each
//! fetch is read (`code`), and rules turn both into findings (`fetch_rules`, `store_rules`). Each piece of evidence
//! says how it was obtained. Nothing here knows what anything costs on an RDNA2 chip, and no text may say so.

mod cache;
mod code;
mod fetch_rules;
mod finding;
mod observe;
mod sampling;
mod sites;
mod store_rules;
#[cfg(test)]
mod tests;
mod timing;

use std::sync::Arc;

use serde::Serialize;

pub use cache::CacheShape;
pub use finding::{Basis, Finding, FindingKind};
pub use sites::{Fetch, HeatMap, StoreSite};
pub use timing::{EditUse, Timing, TimingQuery};

use crate::analysis::{Program, ProgramHash};
use crate::capture::EventId;
use crate::interpret::{GuestReader, Launch, PagedMemory};
use crate::refusal::{Refusal, Stage};
use crate::replay::query::Query;
use crate::replay::{ReplayError, Replayer};
use observe::Observer;
use sampling::Sample;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct AdviceOptions {
    pub cache: CacheShape,
    /// About how many waves of each stage are run.
    pub waves: u32,
}

impl AdviceOptions {
    pub const MAX_WAVES: u32 = 16384;
}

impl Default for AdviceOptions {
    fn default() -> Self {
        Self { cache: CacheShape::SMALL, waves: 512 }
    }
}

/// What was found about one program of an event.
#[derive(Debug, Serialize)]
pub struct Advice {
    pub stage: Stage,
    pub program: ProgramHash,
    /// How many waves ran, and whether those were all that the event has.
    pub waves: u32,
    pub exhaustive: bool,
    pub findings: Vec<Finding>,
    pub fetches: Vec<Fetch>,
    pub stores: Vec<StoreSite>,
    /// What ended the run early. The rest is what was seen until then.
    pub stopped: Option<Refusal>,
}

/// Examines an event. The answer has one entry for each of its programs.
#[derive(Clone, Copy, Debug, Hash)]
pub struct AdviceQuery(pub EventId, pub AdviceOptions);

impl Query for AdviceQuery {
    type Answer = Result<Vec<Advice>, Refusal>;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        replayer.interpret(self.0, |launch, memory| Ok(advise(launch, memory, self.1)))
    }
}

fn advise(launch: &Launch, source: &mut dyn GuestReader, options: AdviceOptions) -> Vec<Advice> {
    let memory = &mut PagedMemory::new(source);
    let waves = options.waves.clamp(1, AdviceOptions::MAX_WAVES) as usize;
    let samples = match launch {
        Launch::Dispatch(dispatch) => vec![(&dispatch.program, Ok(sampling::workgroups(dispatch, waves)))],
        Launch::Draw(draw) => {
            let vertices = (&draw.vertex, sampling::vertex_waves(draw, memory, waves));
            let pixels = draw.pixel.as_ref().map(|program| (program, sampling::pixel_waves(draw, memory, waves)));
            std::iter::once(vertices).chain(pixels).collect()
        }
    };
    samples.into_iter().map(|(program, sample)| examine(program, sample, memory, options.cache)).collect()
}

fn examine(
    program: &Arc<Program>,
    sample: Result<Sample, Refusal>,
    memory: &mut PagedMemory,
    cache: CacheShape,
) -> Advice {
    let mut observer = Observer::new(program, cache);
    let outcome = sample.and_then(|sample| observer.run(sample, memory));
    let observed = observer.finish();
    let exhaustive = outcome == Ok(true);
    let mut findings = fetch_rules::findings(&observed, cache);
    findings.extend(store_rules::findings(&observed, exhaustive));
    findings.sort_by_key(|finding| finding.kind);
    Advice {
        stage: program.setup.stage,
        program: program.hash,
        waves: observed.waves,
        exhaustive,
        findings,
        fetches: observed.fetches,
        stores: observed.stores,
        stopped: outcome.err(),
    }
}
