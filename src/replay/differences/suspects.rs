//! Ranks the events that wrote the differing pixels or words, by how well what they wrote matches the difference.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::check::{Place, PlacedPlane, read_bytes};
use super::{Difference, Lead, Source, Theirs, last_writer};
use crate::capture::{Address, EventId, Payload, Span};
use crate::gpu::Writer;
use crate::replay::{Position, ReplayError, Replayer};
use crate::translate::Usage;

/// The events that are run again for all differences together. Each costs a read-back of the place.
const MAX_EVENTS: usize = 4096;
/// How many frames with writers are searched, going back, while some differing element has no writer.
const MAX_FRAMES: usize = 4;
const MAX_SUSPECTS: usize = 8;
const MAX_INPUTS: usize = 8;

#[derive(Clone, Debug, Serialize)]
pub struct Suspect {
    pub event: EventId,
    /// The elements that it wrote and that differ, as a share of those that it wrote or that differ.
    pub score: f64,
    /// The elements that it wrote, and how many of those differ.
    pub written: usize,
    pub differing: usize,
    /// It is the likeliest, or it explains as well a part of the difference that likelier ones do not.
    pub leading: bool,
    /// What it reads that earlier events wrote. The fault may lie there.
    pub inputs: Vec<SuspectInput>,
    /// Where the replay only approximated it.
    pub notes: Vec<String>,
    /// The first differing element that it reached.
    #[serde(skip)]
    pub first: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct SuspectInput {
    pub event: EventId,
    pub address: Address,
}

/// The ranges that each event had bound for writing, in order.
#[derive(Default)]
pub struct WriteLog {
    writes: Vec<(EventId, Span)>,
    /// Those that are a draw's targets.
    targets: FxHashSet<(EventId, Span)>,
}

impl WriteLog {
    /// The replay stands after `event`.
    pub fn add(&mut self, event: EventId, replayer: &Replayer) {
        let Some(executed) = replayer.executed() else { return };
        self.writes.extend(executed.written.map(|span| (event, span)));
        for report in executed.reports.iter().filter(|report| report.refusals.is_empty()) {
            let ranges = report.ranges.iter().filter(|range| range.usage == Usage::Written).map(|range| range.span);
            let targets = report.targets.iter().filter(|target| target.written);
            let targets =
                targets.filter_map(|target| Some(PlacedPlane::new(replayer, target.plane, false).ok()?.span()));
            let targets = targets.inspect(|&span| _ = self.targets.insert((event, span)));
            self.writes.extend(ranges.chain(targets).map(|span| (event, span)));
        }
    }

    pub fn writers(&self, span: Span, first: EventId, last: EventId) -> Vec<EventId> {
        let later = &self.writes[self.writes.partition_point(|&(event, _)| event < first)..];
        let writes =
            later.iter().take_while(|&&(event, _)| event <= last).filter(|(_, written)| written.overlaps(span));
        let mut events = Vec::from_iter(writes.map(|&(event, _)| event));
        events.dedup();
        events
    }
}

/// A set of a place's elements: its size, and how many of them differ.
#[derive(Clone, Copy, Default)]
struct Overlap {
    size: usize,
    differing: usize,
}

impl Overlap {
    fn of(set: &[bool], differing: &[u32]) -> Self {
        let size = set.iter().filter(|&&member| member).count();
        Self { size, differing: differing.iter().filter(|&&element| set[element as usize]).count() }
    }

    fn score(self, all_differing: usize) -> f64 {
        self.differing as f64 / (self.size + all_differing - self.differing) as f64
    }
}

/// An event's part in a place. A wrong program explains the elements that it changed, or those of them that are still
/// to be seen; a wrong test or discard explains those that it reached.
#[derive(Default)]
struct Candidate {
    reached: Overlap,
    changed: Overlap,
    kept: Overlap,
    /// One bit for each differing element, set if it reached that.
    reaches: Vec<u64>,
    inputs: Vec<SuspectInput>,
}

struct Search<'a> {
    place: &'a Place,
    differing: &'a [u32],
    candidates: BTreeMap<EventId, Candidate>,
    /// For each element, the last event that wrote it.
    writers: Vec<Option<EventId>>,
    /// For each differing element, the last event that reached it.
    reachers: Vec<Option<EventId>>,
}

pub(super) fn rank(
    replayer: &mut Replayer,
    all: &mut [Difference],
    leads: &[Lead],
    log: &WriteLog,
) -> Result<(), ReplayError> {
    let mut events_left = MAX_EVENTS;
    for lead in leads {
        let difference = &all[lead.difference];
        // What the CPU wrote last has no suspect.
        let (Some(last_bound), Some(after)) = (difference.event, difference.after) else { continue };
        let (place, differing) = (&difference.place, &lead.differing[..]);
        let writers = log.writers(place.span(), lead.since, after);
        let ranked = &writers[writers.len().saturating_sub(events_left)..];
        let frames = {
            let outline = &replayer.journal().outline;
            Vec::from_iter(ranked.chunk_by(|&one, &next| outline.frame_of(one) == outline.frame_of(next)))
        };
        let (candidates, reachers) = (BTreeMap::new(), vec![None; differing.len()]);
        let mut search = Search { place, differing, candidates, writers: vec![None; place.count()], reachers };
        for frame in frames.into_iter().rev().take(MAX_FRAMES) {
            frame
                .iter()
                .try_for_each(|&event| search.run(replayer, event, log.targets.contains(&(event, place.span()))))?;
            if search.reachers.iter().all(Option::is_some) {
                break;
            }
        }
        events_left -= search.candidates.len();
        let is_explained = search.reachers.iter().all(Option::is_some) && ranked.len() == writers.len();
        let unranked = if is_explained { 0 } else { writers.len() - search.candidates.len() };

        let is_picture = match &difference.source {
            Source::Record(record) => record.is_picture,
            Source::File(expected) => matches!(*expected.theirs, Theirs::Picture(_)),
        };
        let inherited = lead.inherited.and_then(|earlier| all[earlier].event);
        // A buffer that an event had bound, but did not store to here, still holds what the CPU gave it.
        let was_only_bound = matches!(place, Place::Memory { .. }) && unranked == 0 && last_bound >= lead.since;
        let event = search.last_writer(is_picture).or(inherited).or(Some(last_bound).filter(|_| !was_only_bound));
        let suspects = search.suspects(replayer, difference.elements.new > 0);
        let difference = &mut all[lead.difference];
        (difference.event, difference.suspects, difference.unranked) = (event, suspects, unranked);
    }
    Ok(())
}

impl Search<'_> {
    fn run(&mut self, replayer: &mut Replayer, event: EventId, is_target: bool) -> Result<(), ReplayError> {
        replayer.seek(Position::Before(event))?;
        let before = self.place.read(replayer);
        let covered = is_target.then(|| self.covered(replayer)).flatten();
        // An event may store the value that was there already, which shows only if another is put there first.
        let rewritten = if covered.is_none() { self.rewritten(replayer)? } else { Vec::new() };
        replayer.seek(event)?;
        let mut changed = vec![false; self.place.count()];
        if let Some(((before, size), (after, _))) = before.zip(self.place.read(replayer)) {
            changed
                .iter_mut()
                .zip(before.chunks(size).zip(after.chunks(size)))
                .for_each(|(slot, (old, new))| *slot = old != new);
        }
        let mut reached = covered.unwrap_or_else(|| changed.clone());
        for (element, _) in changed.iter().enumerate().filter(|(_, changed)| **changed) {
            (reached[element], self.writers[element]) = (true, self.writers[element].max(Some(event)));
        }
        for element in rewritten.into_iter().map(|element| element as usize) {
            (reached[element], self.writers[element]) = (true, self.writers[element].max(Some(event)));
        }
        let mut reaches = vec![0; self.differing.len().div_ceil(64)];
        for (index, _) in self.differing.iter().enumerate().filter(|(_, element)| reached[**element as usize]) {
            reaches[index / 64] |= 1 << (index % 64);
            self.reachers[index] = self.reachers[index].max(Some(event));
        }
        let changed = Overlap::of(&changed, self.differing);
        let (reached, inputs) = (Overlap::of(&reached, self.differing), inputs(replayer, event));
        self.candidates.insert(event, Candidate { reached, changed, kept: Overlap::default(), reaches, inputs });
        Ok(())
    }

    /// The pixels that the next event's primitives cover.
    fn covered(&self, replayer: &mut Replayer) -> Option<Vec<bool>> {
        let Place::Surface(placed) = self.place else { return None };
        let (mask, [width, height]) = (replayer.coverage().ok()??, placed.extent());
        let covers = |x, y| x < mask.width && y < mask.height && mask.covered[(y * mask.width + x) as usize];
        Some((0..width * height).map(|element| covers(element % width, element / width)).collect())
    }

    /// The differing elements that the next event stores to. It runs once with their lowest bits flipped, and then the
    /// renderer is put back.
    fn rewritten(&self, replayer: &mut Replayer) -> Result<Vec<u32>, ReplayError> {
        let addresses = Vec::from_iter(self.differing.iter().map(|&element| self.place.address_of(element)));
        let (Some(&start), Some(&last)) = (addresses.iter().min(), addresses.iter().max()) else {
            return Ok(Vec::new());
        };
        let span = Span::new(start, last.get() - start.get() + 1);
        let (Ok(mut bytes), Some(step)) = (read_bytes(replayer, span), replayer.walk.step.clone()) else {
            return Ok(Vec::new());
        };
        let offset = |address: &Address| (address.get() - start.get()) as usize;
        addresses.iter().for_each(|address| bytes[offset(address)] ^= 1);

        replayer.finish()?;
        let saved = replayer.renderer.checkpoint();
        let flipped = replayer.renderer.write(Writer::Cpu, start, Payload::Bytes(&bytes));
        let after = flipped.ok().and_then(|()| {
            replayer.walk.cursor.executor.clone().execute(&step, &mut replayer.renderer);
            read_bytes(replayer, span).ok()
        });
        // The cut loops and the times of this run must not reach the journal.
        let finished = replayer.renderer.finish();
        replayer.renderer.take_timings();
        replayer.renderer.restore(&saved);
        finished?;
        let is_stored = |address| after.as_ref().is_some_and(|after| after[offset(address)] != bytes[offset(address)]);
        Ok(self
            .differing
            .iter()
            .zip(&addresses)
            .filter(|(_, address)| is_stored(address))
            .map(|(&element, _)| element)
            .collect())
    }

    /// The last writer of the first differing byte; in a picture, of the most differing pixels.
    fn last_writer(&self, is_picture: bool) -> Option<EventId> {
        let writer = |index: usize| self.writers[self.differing[index] as usize].or(self.reachers[index]);
        let indices = 0..self.differing.len();
        if !is_picture {
            return writer(indices.min_by_key(|&index| self.place.address_of(self.differing[index]))?);
        }
        let mut counts = BTreeMap::<EventId, usize>::new();
        indices.filter_map(writer).for_each(|event| *counts.entry(event).or_default() += 1);
        counts.into_iter().max_by_key(|&(_, count)| count).map(|(event, _)| event)
    }

    /// If something new differs and only one event can have written it, that is a suspect whatever it reached here.
    fn suspects(mut self, replayer: &Replayer, has_new: bool) -> Vec<Suspect> {
        for run in self.writers.chunk_by(|one, next| one == next) {
            if let Some(candidate) = run[0].and_then(|event| self.candidates.get_mut(&event)) {
                candidate.kept.size += run.len();
            }
        }
        for event in self.differing.iter().filter_map(|&element| self.writers[element as usize]) {
            self.candidates.entry(event).and_modify(|candidate| candidate.kept.differing += 1);
        }
        let (all, is_alone) = (self.differing.len(), has_new && self.candidates.len() == 1);
        let best = |candidate: &Candidate| {
            let sets = [candidate.kept, candidate.changed, candidate.reached].into_iter();
            sets.max_by(|one, other| one.score(all).total_cmp(&other.score(all))).unwrap_or_default()
        };
        let mut ranked = Vec::from_iter(self.candidates.into_iter().rev().map(|(event, it)| (event, best(&it), it)));
        ranked.retain(|(_, overlap, _)| overlap.differing > 0 || is_alone);
        ranked.sort_by(|one, other| other.1.score(all).total_cmp(&one.1.score(all)));

        let purity = |overlap: Overlap| overlap.differing as f64 / overlap.size.max(1) as f64;
        let (first_purity, mut explained) =
            (ranked.first().map_or(0.0, |first| purity(first.1)), vec![0_u64; all.div_ceil(64)]);
        let (journal, differing) = (replayer.journal(), self.differing);
        let suspect = |(place, (event, overlap, candidate)): (usize, (EventId, Overlap, Candidate))| {
            let explains_more = explained.iter().zip(&candidate.reaches).any(|(known, own)| own & !known != 0);
            let leading = place == 0 || explains_more && purity(overlap) >= first_purity / 2.0;
            if leading {
                explained.iter_mut().zip(&candidate.reaches).for_each(|(known, own)| *known |= own);
            }
            let first = candidate.reaches.iter().enumerate().find(|(_, bits)| **bits != 0);
            Suspect {
                event,
                score: overlap.score(all),
                written: overlap.size,
                differing: overlap.differing,
                leading,
                first: first.map(|(word, bits)| differing[word * 64 + bits.trailing_zeros() as usize]),
                inputs: candidate.inputs,
                notes: journal.notes.at(event).cloned().collect(),
            }
        };
        let suspects = ranked.into_iter().enumerate().map(suspect).enumerate();
        suspects
            .filter(|(place, suspect)| *place < MAX_SUSPECTS || suspect.leading)
            .map(|(_, suspect)| suspect)
            .collect()
    }
}

/// The textures and buffers that `event`, which has just run, read and that other events wrote. The latest come first.
fn inputs(replayer: &Replayer, event: EventId) -> Vec<SuspectInput> {
    let Some(report) = replayer.report() else { return Vec::new() };
    let read = report.ranges.iter().filter(|range| range.usage != Usage::Written).map(|range| range.span.start);
    let addresses = report.textures.iter().map(|texture| texture.image.base).chain(read);
    let input = |address| {
        Some(SuspectInput { event: last_writer(replayer, address).filter(|&writer| writer != event)?, address })
    };
    let mut inputs = Vec::from_iter(addresses.filter_map(input));
    inputs.sort_by(|one, other| other.cmp(one));
    inputs.dedup();
    inputs.truncate(MAX_INPUTS);
    inputs
}
