//! `--skip`: leaves out the drawing of the first frames, and keeps what later frames need from them.
//!
//! Uploads, mip levels and textures rendered at load time are draws too, so draws cannot simply be dropped. A draw goes
//! only if each surface that it draws to is *redrawn*: geometry reaches it in several frames, one of them later than
//! this one. Telling that takes a few frames of lookahead. A submission with nothing left to do goes as a whole; its
//! registers and the CPU's writes are gathered, and come out merged before the next one that stays.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::mem::take;

use super::recorder::{DriverSubmission, PendingRecord};
use super::survey::{DrawPacket, TargetPlane};
use crate::capture::{Address, Queue, Span};
use crate::pm4::Register;

/// More than any swap chain has images.
const LOOKAHEAD_FRAMES: u32 = 8;
/// A surface that is drawn in fewer frames than this is being prepared, not redrawn.
const REDRAWN_FRAMES: u32 = 3;
const PAGE_WORDS: usize = 1024;
const PAGE_BYTES: u64 = 4 * PAGE_WORDS as u64;

struct Drawn {
    frames: u32,
    last_frame: u32,
}

#[derive(Default)]
pub struct Skipper {
    skip: u32,
    /// The frame that entries are arriving for.
    frame: u32,
    /// Entries that wait for the lookahead, with their frames.
    held: VecDeque<(u32, PendingRecord)>,
    drawn: HashMap<TargetPlane, Drawn>,
    mappings: HashMap<Address, Span>,
    /// Words that the CPU wrote and the capture does not have yet, by page.
    unwritten: BTreeMap<Address, Box<[Option<u32>; PAGE_WORDS]>>,
    /// The registers as the last dropped submission left them.
    unset: Vec<(Register, u32)>,
}

impl Skipper {
    pub fn new(skip: u32) -> Self {
        Self { skip, ..Self::default() }
    }

    /// Takes the next entries, and gives those that are ready for the capture.
    pub fn filter(&mut self, entries: Vec<PendingRecord>) -> Vec<PendingRecord> {
        if self.frame >= self.skip && self.held.is_empty() && self.unwritten.is_empty() && self.unset.is_empty() {
            return entries;
        }
        for entry in entries {
            let frame = self.frame;
            match &entry {
                PendingRecord::Submit(submission) => self.count_drawing(&submission.survey.draws),
                PendingRecord::Frame(_) => self.frame += 1,
                _ => {}
            }
            self.held.push_back((frame, entry));
        }
        self.release(self.frame.saturating_sub(LOOKAHEAD_FRAMES))
    }

    pub fn finish(&mut self) -> Vec<PendingRecord> {
        self.release(u32::MAX)
    }

    fn count_drawing(&mut self, draws: &[DrawPacket]) {
        for &target in draws.iter().filter(|draw| !draw.is_rectangle).flat_map(|draw| &draw.targets) {
            let drawn = self.drawn.entry(target).or_insert(Drawn { frames: 1, last_frame: self.frame });
            drawn.frames += u32::from(drawn.last_frame != self.frame);
            drawn.last_frame = self.frame;
        }
    }

    /// Decides about the skipped frames before `undecided`. Recorded frames follow as soon as none is ahead of them.
    fn release(&mut self, undecided: u32) -> Vec<PendingRecord> {
        let mut out = Vec::new();
        while let Some((frame, entry)) = self.held.pop_front_if(|(frame, _)| *frame < undecided || *frame >= self.skip)
        {
            if frame < self.skip {
                self.skip_entry(frame, entry, &mut out);
            } else {
                self.catch_up(&mut out);
                out.push(entry);
            }
        }
        out
    }

    fn skip_entry(&mut self, frame: u32, entry: PendingRecord, out: &mut Vec<PendingRecord>) {
        match entry {
            PendingRecord::Map(span) => {
                self.mappings.insert(span.start, span);
                out.push(entry);
            }
            PendingRecord::Unmap(start) => {
                let span = self.mappings.remove(&start).unwrap_or_default();
                self.unwritten.retain(|&page, _| !span.contains(page));
                out.push(entry);
            }
            PendingRecord::Write(address, words) => self.gather(address, &words),
            PendingRecord::Submit(submission) => self.skip_submission(frame, submission, out),
            PendingRecord::Registers(_) => out.push(entry),
            PendingRecord::Frame(_) => {}
        }
    }

    fn skip_submission(&mut self, frame: u32, mut submission: DriverSubmission, out: &mut Vec<PendingRecord>) {
        let survey = take(&mut submission.survey);
        let is_redrawn = |target| {
            self.drawn.get(target).is_some_and(|drawn| drawn.frames >= REDRAWN_FRAMES && drawn.last_frame > frame)
        };
        let (dropped, kept): (Vec<_>, Vec<_>) =
            survey.draws.iter().partition(|draw| !draw.targets.is_empty() && draw.targets.iter().all(is_redrawn));
        if kept.is_empty() && !survey.has_other_work && submission.queue == Queue::Graphics {
            survey.writes.iter().for_each(|(address, words)| self.gather(*address, words));
            self.unset = survey.registers;
            return;
        }
        // The command buffer may be submitted again, so its draws are put back afterwards.
        dropped.iter().for_each(|draw| self.gather(draw.packet, &[draw.header_as_no_op()]));
        self.catch_up(out);
        out.push(PendingRecord::Submit(submission));
        dropped.iter().for_each(|draw| self.gather(draw.packet, &[draw.header]));
    }

    fn gather(&mut self, mut address: Address, mut words: &[u32]) {
        while !words.is_empty() {
            let offset = address.get() % PAGE_BYTES;
            let page = self.unwritten.entry((address.get() - offset).into()).or_insert_with(|| Box::new([None; _]));
            let room = &mut page[offset as usize / 4..];
            room.iter_mut().zip(words).for_each(|(slot, &word)| *slot = Some(word));
            let count = room.len().min(words.len());
            (address, words) = (address + 4 * count as u64, &words[count..]);
        }
    }

    fn catch_up(&mut self, out: &mut Vec<PendingRecord>) {
        for (mut address, page) in take(&mut self.unwritten) {
            for run in page.chunk_by(|one, next| one.is_some() == next.is_some()) {
                out.extend(
                    run.iter().copied().collect::<Option<_>>().map(|words| PendingRecord::Write(address, words)),
                );
                address = address + 4 * run.len() as u64;
            }
        }
        if !self.unset.is_empty() {
            out.push(PendingRecord::Registers(take(&mut self.unset)));
        }
    }
}
