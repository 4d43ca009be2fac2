//! `wavelens advise`: explains slow patterns in a capture's programs, and times events side by side.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;

use super::bench::milliseconds;
use super::input::{self, ReplayInput};
use super::{CommandStatus, values};
use crate::advice::{Advice, AdviceOptions, AdviceQuery, CacheShape, EditUse, Fetch, Finding, StoreSite, TimingQuery};
use crate::capture::EventId;
use crate::refusal::Refusal;
use crate::replay::journal::{EventKind, EventSize};
use crate::replay::{Position, Replayer};

/// How many of a finding's instructions the text names.
const OFFSETS_SHOWN: usize = 6;

/// Explain slow texture fetches, stores and gathers
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wavelens advise game.pm4log.zst
  wavelens advise game.pm4log.zst --event 4711 --cache 32KiB
  wavelens advise game.pm4log.zst --event 4711 --event 4790 --time")]
pub struct Arguments {
    /// A draw or dispatch; may be repeated [default: the largest event of each set of programs]
    #[arg(long = "event", value_name = "N", value_parser = values::number::<u32>)]
    events: Vec<u32>,
    /// The size of the modelled texture cache
    #[arg(long, value_name = "SIZE", default_value = "16KiB", value_parser = values::size)]
    cache: u64,
    /// The size of its lines
    #[arg(long, value_name = "SIZE", default_value = "128", value_parser = values::size)]
    line: u64,
    /// About how many waves of each program to run
    #[arg(long, value_name = "N", default_value = "512", value_parser = values::positive)]
    waves: u32,
    /// Also time each --event on the adapter
    #[arg(long, requires = "events")]
    time: bool,
    /// Print everything as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: ReplayInput,
}

#[derive(Serialize)]
struct AdviceSummary {
    settings: AdviceOptions,
    events: Vec<EventAdvice>,
}

#[derive(Serialize)]
struct EventAdvice {
    event: u32,
    programs: Vec<Advice>,
    /// Why the event could not be run or timed.
    refusal: Option<Refusal>,
    time: Option<Time>,
}

#[derive(Serialize)]
struct Time {
    adapter: String,
    runs: usize,
    least_ms: f64,
    median_ms: f64,
    max_ms: f64,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<CommandStatus> {
    let settings = AdviceOptions { cache: CacheShape::new(arguments.cache, arguments.line)?, waves: arguments.waves };
    anyhow::ensure!(settings.waves <= AdviceOptions::MAX_WAVES, "--waves is at most {}", AdviceOptions::MAX_WAVES);
    let mut replayer = arguments.source.replayer()?;
    let mut events: Vec<_> = arguments.events.iter().copied().map(EventId).collect();
    replayer.seek(events.iter().max().map_or(Position::End, |&last| Position::After(last)))?;
    if events.is_empty() {
        events = largest_events(&replayer);
    }
    events.sort_unstable();
    events.dedup();
    let report = |&event| examine(&mut replayer, event, settings, arguments);
    let report = AdviceSummary { settings, events: events.iter().map(report).collect::<anyhow::Result<_>>()? };
    input::hide_progress(&mut replayer);
    let mut out = io::stdout().lock();
    if arguments.json {
        writeln!(out, "{}", serde_json::to_string_pretty(&report)?)?;
    } else {
        write_text(&mut out, &report, !arguments.events.is_empty())?;
    }
    let stopped = |event: &EventAdvice| event.refusal.is_some() || event.programs.iter().any(|it| it.stopped.is_some());
    let outcome = input::conclude(&replayer)?;
    Ok(if report.events.iter().any(stopped) { CommandStatus::SomethingRefused } else { outcome })
}

/// For each set of programs, the last of its events with the most vertices or groups.
fn largest_events(replayer: &Replayer) -> Vec<EventId> {
    let (journal, mut largest) = (replayer.journal(), BTreeMap::new());
    for (event, outcome) in
        journal.outcomes(EventId::ALL).filter(|(_, outcome)| outcome.programs.iter().any(Option::is_some))
    {
        let size = match journal.outline.event(event).map(|event| event.work) {
            Some(EventSize::Vertices { count, instances }) => u128::from(count) * u128::from(instances),
            Some(EventSize::Groups(groups)) => groups.into_iter().map(u128::from).product(),
            _ => 0,
        };
        let known = largest.entry(Vec::from_iter(outcome.programs.into_iter().flatten())).or_insert((size, event));
        *known = (size, event).max(*known);
    }
    largest.into_values().map(|(_, event)| event).collect()
}

fn examine(
    replayer: &mut Replayer,
    event: EventId,
    settings: AdviceOptions,
    arguments: &Arguments,
) -> anyhow::Result<EventAdvice> {
    let kind = replayer.journal().outline.event(event).map(|event| event.kind);
    let runs_programs = matches!(kind, Some(EventKind::Draw | EventKind::Dispatch));
    anyhow::ensure!(runs_programs, "event {event} is not a draw or a dispatch; `wavelens events` lists them");
    let advice = replayer.ask(AdviceQuery(event, settings))?;
    let timing = arguments.time.then(|| replayer.ask(TimingQuery(event, EditUse::Applied))).transpose()?.transpose();
    Ok(EventAdvice {
        event: event.0,
        refusal: advice.as_ref().err().or(timing.as_ref().err()).cloned(),
        programs: advice.unwrap_or_default(),
        time: timing.ok().flatten().map(|timing| Time {
            adapter: timing.adapter,
            runs: timing.runs,
            least_ms: milliseconds(timing.spread.least),
            median_ms: milliseconds(timing.spread.median),
            max_ms: milliseconds(timing.spread.most),
        }),
    })
}

/// Unless the events were `named`, programs with nothing to say are only counted.
fn write_text(out: &mut impl Write, report: &AdviceSummary, named: bool) -> io::Result<()> {
    for event in &report.events {
        if let Some(refusal) = &event.refusal {
            writeln!(out, "event {}: {refusal}\n", event.event)?;
        }
        for advice in event.programs.iter().filter(|it| named || !it.findings.is_empty() || it.stopped.is_some()) {
            let extent = if advice.exhaustive { "all that it has" } else { "a sample" };
            writeln!(
                out,
                "event {}, {} {}; waves run: {} ({extent})",
                event.event, advice.stage, advice.program, advice.waves
            )?;
            if let Some(refusal) = &advice.stopped {
                writeln!(out, "  the run stopped early: {refusal}")?;
            }
            advice.findings.iter().try_for_each(|finding| write_finding(out, finding))?;
            if named {
                let heading = "fetch\thits\tlines/quad\tlines/wave\twork before use\tchain";
                write_table(out, heading, advice.fetches.iter().map(fetch_row))?;
                write_table(out, "store\tkind\tlines/wave\tleast\tshared bytes", advice.stores.iter().map(store_row))?;
            }
            writeln!(out)?;
        }
    }
    let timed = report.events.iter().filter_map(|event| Some((event.event, event.time.as_ref()?)));
    write_table(out, "timed\tmedian ms\tleast\tmost\truns\tmeasured on", timed.map(time_row))?;
    let findings: usize = report.events.iter().flat_map(|event| &event.programs).map(|it| it.findings.len()).sum();
    writeln!(out, "events examined: {}; findings: {findings}", report.events.len())
}

fn write_finding(out: &mut impl Write, finding: &Finding) -> io::Result<()> {
    let offsets: Vec<_> = finding.offsets.iter().take(OFFSETS_SHOWN).map(ToString::to_string).collect();
    let rest = finding.offsets.len() - offsets.len();
    let more = if rest > 0 { format!(" and {rest} more") } else { String::new() };
    writeln!(out, "\n  {}: {}\n    at {}{more}", finding.kind.name(), finding.kind.title(), offsets.join(", "))?;
    finding.evidence.iter().try_for_each(|evidence| writeln!(out, "    {}: {}", evidence.basis, evidence.text))?;
    writeln!(out, "    advice: {}", finding.suggestion)
}

fn write_table(out: &mut impl Write, heading: &str, rows: impl Iterator<Item = Vec<String>>) -> io::Result<()> {
    let table: Vec<_> = std::iter::once(heading.split('\t').map(String::from).collect()).chain(rows).collect();
    if table.len() > 1 { write!(out, "\n{}", values::table(&table)) } else { Ok(()) }
}

fn fetch_row(fetch: &Fetch) -> Vec<String> {
    vec![
        format!("{} {} {}", fetch.offset, fetch.mnemonic, fetch.image),
        format!("{:.0}%", 100.0 * fetch.hit_rate),
        format!("{:.1}", fetch.lines_per_quad),
        format!("{:.1}", fetch.lines_per_wave),
        fetch.independent_instructions.map_or("unused".to_owned(), |count| count.to_string()),
        fetch.chain_depth.to_string(),
    ]
}

fn store_row(store: &StoreSite) -> Vec<String> {
    let [lines, least] = [store.lines_per_wave, store.least_lines_per_wave].map(|lines| format!("{lines:.1}"));
    vec![format!("{} {}", store.offset, store.mnemonic), store.manner(), lines, least, store.shared_bytes.to_string()]
}

fn time_row((event, time): (u32, &Time)) -> Vec<String> {
    let [median, least, most] = [time.median_ms, time.least_ms, time.max_ms].map(|time| format!("{time:.3}"));
    vec![format!("event {event}"), median, least, most, time.runs.to_string(), time.adapter.clone()]
}
