//! Times one event on the replay's adapter, again and again from the same memory.

use std::sync::Arc;
use std::time::Duration;

use crate::capture::EventId;
use crate::gpu::EventReport;
use crate::refusal::{Refusal, RefusalKind};
use crate::replay::query::Query;
use crate::replay::whatif::TimeSpread;
use crate::replay::{EventCall, Position, ReplayError, Replayer, Settings};

/// One more run comes first. It builds the pipeline, and is not counted.
const RUNS: usize = 15;

/// Whether the user's no-ops, WGSL and textures apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EditUse {
    Applied,
    Without,
}

pub struct Timing {
    pub adapter: String,
    pub runs: usize,
    pub spread: TimeSpread,
}

/// Times an event on a second replayer, so the first stays where it is.
#[derive(Clone, Copy, Debug, Hash)]
pub struct TimingQuery(pub EventId, pub EditUse);

impl Query for TimingQuery {
    type Answer = Result<Timing, Refusal>;

    fn answer(self, replayer: &mut Replayer) -> Result<Self::Answer, ReplayError> {
        let Self(event, edit_use) = self;
        replayer.with_twin(|twin| {
            let edits = if edit_use == EditUse::Without { Arc::default() } else { twin.settings().edits.clone() };
            twin.set_settings(Settings { device_timing: false, edits, ..twin.settings().clone() });
            twin.seek(Position::Before(event))?;
            let timing = repeat(twin, event);
            twin.check_cancelled().map(|()| timing)
        })
    }
}

fn repeat(replayer: &mut Replayer, event: EventId) -> Result<Timing, Refusal> {
    let no_work = || {
        Refusal::new(
            RefusalKind::UnsupportedState,
            format!("event {event} gives the device nothing to time"),
            "Choose a draw or a dispatch.",
        )
    };
    let (call, registers) = (replayer.call().ok_or_else(no_work)?, replayer.registers().clone());
    if !replayer.renderer().set_timing(true) {
        return Err(Refusal::new(
            RefusalKind::AdapterLimit,
            "the adapter has no timestamp queries inside passes",
            "Choose another adapter.",
        ));
    }
    let (start, mut times) = (replayer.renderer().checkpoint(), Vec::new());
    while times.len() <= RUNS && replayer.check_cancelled().is_ok() {
        let renderer = replayer.renderer();
        let mut report = EventReport::default();
        match &call {
            EventCall::Draw(call) => renderer.draw(event, &registers, call, &mut report),
            EventCall::Dispatch(call) => renderer.dispatch(event, &registers, call, &mut report),
        }
        if let Some(refusal) = report.refusals.into_iter().next() {
            return Err(refusal);
        }
        let timed = renderer.take_timings().into_iter().map(|timed| timed.time);
        times.push(timed.reduce(Duration::saturating_add).ok_or_else(no_work)?);
        renderer.restore(&start);
    }
    let counted = times.get(1..).unwrap_or_default();
    Ok(Timing { adapter: replayer.renderer().device().name(), runs: counted.len(), spread: TimeSpread::of(counted) })
}
