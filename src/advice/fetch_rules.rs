//! The findings about fetches and gathers. Instructions that share a cause share a finding.

use std::collections::{BTreeMap, BTreeSet};

use super::Basis::{Code, Measured, Modelled};
use super::observe::ObservedAccesses;
use super::{CacheShape, Fetch, Finding, FindingKind, code};
use crate::refusal::CodeOffset;

/// Below this hit rate a fetch counts as one that misses.
const POOR_HIT_RATE: f64 = 0.5;
/// A fetch is incoherent only if it also touches this many times the lines that its texels fill.
const WASTEFUL_LINES: f64 = 2.0;
/// A fetch whose quads keep to fewer lines than this misses because other fetches evict them.
const SPLIT_QUAD: f64 = 1.5;
const MINIFIED: f64 = 2.0;
/// Fewer independent instructions than this hide almost none of a fetch's latency.
const LITTLE_WORK: u32 = 8;

pub(super) fn findings(observed: &ObservedAccesses, cache: CacheShape) -> Vec<Finding> {
    let mut by_image: BTreeMap<_, Vec<&Fetch>> = BTreeMap::new();
    observed.fetches.iter().for_each(|fetch| by_image.entry(fetch.image.address).or_default().push(fetch));
    let of_images = by_image
        .values()
        .flat_map(|fetches| [incoherent(fetches, cache), minified(fetches), gather_footprint(fetches)]);
    of_images
        .chain([dependent(observed), exposed(observed), unused_texels(observed), before_barrier(observed)])
        .flatten()
        .collect()
}

/// Those of `fetches` that `wanted` holds for, unless there are none.
fn chosen<'a>(fetches: impl IntoIterator<Item = &'a Fetch>, wanted: impl Fn(&Fetch) -> bool) -> Option<Vec<&'a Fetch>> {
    Some(Vec::from_iter(fetches.into_iter().filter(|fetch| wanted(fetch)))).filter(|chosen| !chosen.is_empty())
}

fn offsets(fetches: &[&Fetch]) -> Vec<CodeOffset> {
    fetches.iter().map(|fetch| fetch.offset).collect()
}

/// Averages `figure` over the fetches, weighted by how often each ran.
fn mean(fetches: &[&Fetch], figure: impl Fn(&Fetch) -> f64) -> f64 {
    fetches.iter().map(|fetch| figure(fetch) * fetch.runs as f64).sum::<f64>()
        / fetches.iter().map(|fetch| fetch.runs as f64).sum::<f64>()
}

fn hit_percent(fetches: &[&Fetch]) -> f64 {
    100.0 * mean(fetches, |fetch| fetch.hit_rate)
}

fn incoherent(fetches: &[&Fetch], cache: CacheShape) -> Option<Finding> {
    let wasteful = |fetch: &Fetch| {
        fetch.lines_per_quad >= SPLIT_QUAD && fetch.lines_per_wave > WASTEFUL_LINES * fetch.least_lines_per_wave
    };
    let fetches = chosen(fetches.iter().copied(), |fetch| fetch.hit_rate < POOR_HIT_RATE && wasteful(fetch))?;
    let [quad, wave] = [mean(&fetches, |fetch| fetch.lines_per_quad), mean(&fetches, |fetch| fetch.lines_per_wave)];
    let (least, image) = (mean(&fetches, |fetch| fetch.least_lines_per_wave), fetches[0].image);
    let (hits, size, line) = (hit_percent(&fetches), cache.bytes() as f64 / 1024.0, cache.line_bytes());
    let suggestion = "Keep neighbouring lanes on neighbouring texels: shorten the offsets, share one offset across \
        a quad or a wave, or read far taps from a smaller mip level.";
    let spread = format!(
        "In the {image} image, a quad touches {quad:.1} lines and a wave {wave:.1}; its texels would fit in {least:.1}."
    );
    let finding = Finding::new(FindingKind::IncoherentFetch, offsets(&fetches), suggestion).because(Measured, spread);
    Some(
        finding.because(
            Modelled,
            format!("{hits:.0}% of lookups hit in a cache of {size} KiB with lines of {line} bytes."),
        ),
    )
}

fn minified(fetches: &[&Fetch]) -> Option<Finding> {
    let is_minified = |fetch: &Fetch| !fetch.uses_mips && fetch.texels_per_pixel.is_some_and(|scale| scale > MINIFIED);
    let fetches = chosen(fetches.iter().copied(), is_minified)?;
    let (scale, image) = (mean(&fetches, |fetch| fetch.texels_per_pixel.unwrap_or(0.0)), fetches[0].image);
    let (cause, suggestion) = match image.levels {
        1 => ("The view has one level.", "Give the texture a mip chain, which takes a third more memory."),
        _ => ("The view has mips, but the sampler keeps to the first.", "Set the sampler's mip filter and MAX_LOD."),
    };
    let finding = Finding::new(FindingKind::MinificationWithoutMips, offsets(&fetches), suggestion)
        .because(Measured, format!("One pixel steps over {scale:.1} texels of the {image} image."))
        .because(Code, cause);
    Some(finding.because(Modelled, format!("{:.0}% of lookups hit.", hit_percent(&fetches))))
}

fn gather_footprint(fetches: &[&Fetch]) -> Option<Finding> {
    let gathers = chosen(fetches.iter().copied(), |fetch| fetch.sample_lines_per_wave.is_some())?;
    let own = mean(&gathers, |fetch| fetch.lines_per_wave);
    let sample = mean(&gathers, |fetch| fetch.sample_lines_per_wave.unwrap_or(0.0));
    let suggestion = match own > 1.05 * sample {
        true => "A gather always reads 2 by 2 texels, whatever the filter. Use a sample where one texel is enough.",
        false => {
            "The gather touches no more memory than a sample would, so look for a slowdown in where its \
            coordinates come from, and in what waits for it."
        }
    };
    let text =
        format!("A wave's gather touches {own:.1} lines; a sample with the same coordinates and sampler, {sample:.1}.");
    Some(Finding::new(FindingKind::GatherFootprint, offsets(&gathers), suggestion).because(Measured, text))
}

fn dependent(observed: &ObservedAccesses) -> Option<Finding> {
    let (deepest, chain) = observed.chains.iter().rev().max_by_key(|(_, chain)| chain.depth)?;
    let sources: BTreeSet<_> = observed.chains.values().map(|chain| chain.source).collect();
    let suggestion = "A dependent read cannot start until the one before it is back. Compute the address instead of \
        fetching it, or start all reads of one depth before using any.";
    let text = format!(
        "The longest chain has {} reads, and ends at {deepest}, whose address comes from the read at {}. \
        Dependent reads: {}; reads that feed them: {}.",
        chain.depth,
        chain.source,
        observed.chains.len(),
        sources.len(),
    );
    Some(Finding::new(FindingKind::DependentRead, observed.chains.keys().copied(), suggestion).because(Measured, text))
}

fn exposed(observed: &ObservedAccesses) -> Option<Finding> {
    let has_little_work = |fetch: &Fetch| fetch.independent_instructions.is_some_and(|count| count < LITTLE_WORK);
    let fetches = chosen(&observed.fetches, |fetch| fetch.hit_rate < POOR_HIT_RATE && has_little_work(fetch))?;
    let most = fetches.iter().filter_map(|fetch| fetch.independent_instructions).max()?;
    let suggestion =
        "Only other waves can hide this wait. Issue the fetch earlier, or move other work before its first use.";
    let finding = Finding::new(FindingKind::ExposedWait, offsets(&fetches), suggestion)
        .because(Code, format!("Instructions between the fetch and the wait for it: at most {most}."));
    Some(finding.because(Modelled, format!("{:.0}% of its lookups hit.", hit_percent(&fetches))))
}

fn unused_texels(observed: &ObservedAccesses) -> Option<Finding> {
    let unused = |fetch: &Fetch| {
        observed.program.index_at(fetch.offset).map_or(0, |at| code::unused_results(observed.program, at))
    };
    let gathers = chosen(&observed.fetches, |fetch| fetch.sample_lines_per_wave.is_some() && unused(fetch) > 0)?;
    let most = gathers.iter().map(|fetch| unused(fetch)).max()?;
    let suggestion = "For one texel, a load or a nearest sample touches less memory and frees the registers.";
    let text = format!("No path reads {most} of the four results.");
    Some(Finding::new(FindingKind::UnusedGatherTexels, offsets(&gathers), suggestion).because(Code, text))
}

fn before_barrier(observed: &ObservedAccesses) -> Option<Finding> {
    let waves = observed.waves.checked_div(observed.groups).filter(|&waves| waves > 1)?;
    let holds_up = |fetch: &Fetch| {
        observed.program.index_at(fetch.offset).is_some_and(|at| code::is_needed_before_barrier(observed.program, at))
    };
    let fetches = chosen(&observed.fetches, holds_up)?;
    let suggestion = "The slowest wave's misses become every wave's. Use a smaller group, or exchange values \
        within a wave, which needs no barrier.";
    let finding = Finding::new(FindingKind::FetchBeforeBarrier, offsets(&fetches), suggestion)
        .because(Code, format!("The results are used before an s_barrier at which {waves} waves meet."));
    Some(finding.because(Modelled, format!("{:.0}% of their lookups hit.", hit_percent(&fetches))))
}
