//! `wavelens residency`: compares cache policies on one capture, and says where the budget goes.

use std::io::{self, Write};

use indicatif::BinaryBytes;
use serde::Serialize;

use super::bench::milliseconds;
use super::input::{self, ReplayInput};
use super::{CommandStatus, values};
use crate::capture::{EventId, FrameId};
use crate::gpu::policy::{Limits, Policy};
use crate::replay::whatif::{BindTrace, PolicyCost, Rounds, RoundsQuery, Waste};
use crate::replay::{Position, Replayer};

/// Compare texture and pipeline cache policies on a capture
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wavelens residency game.pm4log.zst --texture-budget 16MiB
  wavelens residency game.pm4log.zst --rounds 5
  wavelens residency game.pm4log.zst --csv --table curve > curve.csv")]
pub struct Arguments {
    /// Also replay with keeping on and off in turn, this many times each, and time the frames
    #[arg(long, value_name = "N", value_parser = values::positive)]
    rounds: Option<u32>,
    /// Print only this table [default with --csv: policies]
    #[arg(long, value_name = "NAME", conflicts_with = "json")]
    table: Option<ResidencyTable>,
    /// Print everything as JSON
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Print one table as CSV
    #[arg(long)]
    csv: bool,
    #[command(flatten)]
    source: ReplayInput,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum ResidencyTable {
    /// Uploads, builds, drains, waits and peak memory under each policy
    Policies,
    /// Bytes uploaded against budget
    Curve,
    /// Each frame's working set
    Frames,
    /// Measured frame times with keeping on and off
    Rounds,
}

#[derive(Serialize)]
struct ResidencySummary {
    #[serde(flatten)]
    limits: Limits,
    policies: Vec<PolicyRow>,
    curve: Vec<CurveRow>,
    frames: Vec<FrameRow>,
    /// Present if any frame thrashes.
    smallest_budget: Option<u64>,
    thrash_bytes: u64,
    other_sampler_bytes: u64,
    stale_bytes: u64,
    rounds: Vec<RoundsRow>,
}

#[derive(Serialize)]
struct PolicyRow {
    policy: &'static str,
    texture_uploads: u64,
    uploaded_bytes: u64,
    pipeline_builds: u64,
    texture_drains: u64,
    pipeline_drains: u64,
    device_waits: u64,
    peak_bytes: u64,
}

#[derive(Serialize)]
struct CurveRow {
    budget_bytes: u64,
    keep_bytes: u64,
    lru_bytes: u64,
}

#[derive(Serialize)]
struct FrameRow {
    frame: FrameId,
    working_set_bytes: u64,
    thrashes: bool,
}

#[derive(Serialize)]
struct RoundsRow {
    policy: &'static str,
    rounds: usize,
    median_frame_ms: f64,
    fastest_round_ms: f64,
    slowest_round_ms: f64,
    texture_uploads: u64,
    pipeline_builds: u64,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<CommandStatus> {
    let rounds = arguments.rounds.or((arguments.table == Some(ResidencyTable::Rounds)).then_some(3));
    let mut replayer = arguments.source.replayer()?;
    replayer.seek(Position::End)?;
    let mut summary = ResidencySummary::predict(&replayer);
    if let Some(rounds) = rounds {
        let measured = [Policy::Keep, Policy::PerPipeline].into_iter().zip(replayer.ask(RoundsQuery(rounds))?);
        summary.rounds = measured.map(|(policy, rounds)| RoundsRow::new(policy, &rounds)).collect();
    }
    input::hide_progress(&mut replayer);

    let mut out = io::stdout().lock();
    match (arguments.table, arguments.csv) {
        _ if arguments.json => writeln!(out, "{}", serde_json::to_string(&summary)?)?,
        (None, false) => summary.write_overview(&mut out)?,
        (None | Some(ResidencyTable::Policies), csv) => write_table(&summary.policies, csv, &mut out)?,
        (Some(ResidencyTable::Curve), csv) => write_table(&summary.curve, csv, &mut out)?,
        (Some(ResidencyTable::Frames), csv) => write_table(&summary.frames, csv, &mut out)?,
        (Some(ResidencyTable::Rounds), csv) => write_table(&summary.rounds, csv, &mut out)?,
    }
    input::conclude(&replayer)
}

impl PolicyRow {
    fn new(PolicyCost { policy, counts, peak_bytes }: PolicyCost) -> Self {
        Self {
            policy: policy.name(),
            texture_uploads: counts.texture_uploads,
            uploaded_bytes: counts.uploaded_bytes,
            pipeline_builds: counts.pipeline_builds,
            texture_drains: counts.texture_drains,
            pipeline_drains: counts.pipeline_drains,
            device_waits: counts.device_waits,
            peak_bytes,
        }
    }
}

impl RoundsRow {
    fn new(policy: Policy, rounds: &Rounds) -> Self {
        let spread = rounds.spread();
        Self {
            policy: policy.name(),
            rounds: rounds.frame_times.len(),
            median_frame_ms: milliseconds(spread.median),
            fastest_round_ms: milliseconds(spread.least),
            slowest_round_ms: milliseconds(spread.most),
            texture_uploads: rounds.counts.texture_uploads,
            pipeline_builds: rounds.counts.pipeline_builds,
        }
    }
}

impl ResidencySummary {
    fn predict(replayer: &Replayer) -> Self {
        let (journal, limits) = (replayer.journal(), replayer.settings().limits);
        let (trace, waste) = (BindTrace::of(&journal), Waste::at(&journal, EventId(journal.drawn_events())));
        let thrash = trace.thrash(limits);
        let thrashes = |frame| thrash.as_ref().is_some_and(|thrash| thrash.frames.binary_search(&frame).is_ok());
        let curves = trace.curve(Policy::Keep, limits).into_iter().zip(trace.curve(Policy::LeastRecentlyUsed, limits));
        let frames = (0..).map(FrameId).zip(trace.working_sets());
        Self {
            limits,
            policies: trace.compare(limits).map(PolicyRow::new).into(),
            curve: curves
                .map(|((budget_bytes, keep_bytes), (_, lru_bytes))| CurveRow { budget_bytes, keep_bytes, lru_bytes })
                .collect(),
            frames: frames
                .map(|(frame, bytes)| FrameRow { frame, working_set_bytes: bytes, thrashes: thrashes(frame) })
                .collect(),
            smallest_budget: thrash.as_ref().map(|thrash| thrash.smallest_budget),
            thrash_bytes: thrash.as_ref().map_or(0, |thrash| thrash.reuploaded_bytes),
            other_sampler_bytes: waste.other_sampler_bytes,
            stale_bytes: waste.stale_bytes,
            rounds: Vec::new(),
        }
    }

    fn write_overview(&self, out: &mut impl Write) -> anyhow::Result<()> {
        let Limits { texture_budget, pipeline_limit } = self.limits;
        writeln!(out, "With a budget of {} and {pipeline_limit} pipelines:\n", BinaryBytes(texture_budget))?;
        write_table(&self.policies, false, out)?;
        if let Some(FrameRow { frame, working_set_bytes, .. }) =
            self.frames.iter().rev().max_by_key(|row| row.working_set_bytes)
        {
            writeln!(out, "\nThe largest working set is {}, in frame {frame}.", BinaryBytes(*working_set_bytes))?;
        }
        match self.smallest_budget {
            None => writeln!(out, "No frame thrashes.")?,
            Some(budget) => writeln!(
                out,
                "Thrash in {} of {} frames uploads {} again. The smallest budget that stops it is {budget} bytes; {} MiB is enough.",
                self.frames.iter().filter(|row| row.thrashes).count(),
                self.frames.len(),
                BinaryBytes(self.thrash_bytes),
                budget.div_ceil(1 << 20),
            )?,
        }
        let (twice, stale) = (BinaryBytes(self.other_sampler_bytes), BinaryBytes(self.stale_bytes));
        writeln!(out, "Kept at the end: {twice} of the same texels under another sampler, {stale} of stale versions.")?;
        if let [on, off] = &self.rounds[..] {
            writeln!(out)?;
            write_table(&self.rounds, false, out)?;
            writeln!(out, "\nKeeping gives {:.2} times the frame rate.", off.median_frame_ms / on.median_frame_ms)?;
        }
        Ok(())
    }
}

/// The same rows serve both forms; only people get sizes with units.
fn write_table(rows: &[impl Serialize], csv: bool, out: &mut impl Write) -> anyhow::Result<()> {
    if csv {
        let mut writer = csv::Writer::from_writer(out);
        rows.iter().try_for_each(|row| writer.serialize(row))?;
        return Ok(writer.flush()?);
    }
    let rows: Vec<serde_json::Map<_, _>> = serde_json::from_value(serde_json::to_value(rows)?)?;
    let cell = |(name, value): (&String, &serde_json::Value)| match (value.as_u64(), value.as_str()) {
        (Some(bytes), _) if name.ends_with("_bytes") => BinaryBytes(bytes).to_string(),
        (_, text) => text.map_or_else(|| value.to_string(), str::to_owned),
    };
    let heading =
        rows.first().map(|row| row.keys().map(|name| name.trim_end_matches("_bytes").replace('_', " ")).collect());
    let lines: Vec<_> = heading.into_iter().chain(rows.iter().map(|row| row.iter().map(cell).collect())).collect();
    Ok(write!(out, "{}", values::table(&lines))?)
}
