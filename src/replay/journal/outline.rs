//! The shape of a capture: frames, submissions, events, markers and labels.

use std::collections::BTreeMap;
use std::ops::Range;

use super::paged::Paged;
use super::rows::EventRow;
use super::{Event, EventId, FrameId};
use crate::capture::{Address, GuestChip, Queue, Span};
use crate::replay::cursor::{CursorCounts, OutlineItem};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub events: Range<EventId>,
    pub presented: Option<Address>,
    /// False for work after the last frame record or flip.
    pub ended: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Submission {
    /// The frame that it begins in. After a flip it goes on in the next.
    pub frame: FrameId,
    pub queue: Queue,
    pub commands: Span,
    pub events: Range<EventId>,
}

/// A named region of events. Regions nest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marker {
    pub name: String,
    /// While the region is open, it ends at the largest id.
    pub events: Range<EventId>,
    /// The index of the region around it.
    pub parent: Option<usize>,
    /// The serial numbers of the outline items that began and ended it.
    serials: Range<u64>,
}

/// The name that the capture gives an address, from some event on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub from: EventId,
    pub name: String,
    serial: u64,
}

#[derive(Default)]
pub struct Outline {
    pub producer: Option<String>,
    pub device: GuestChip,
    frames: Vec<Frame>,
    submissions: Vec<Submission>,
    pub(super) events: Paged<EventRow>,
    markers: Vec<Marker>,
    open_marker: Option<usize>,
    labels: BTreeMap<Address, Vec<Label>>,
    /// How many outline items have been added.
    items: u64,
    /// The serial numbers of those that began a submission, and of those that ended a frame.
    submission_starts: Vec<u64>,
    frame_ends: Vec<u64>,
    /// The serial numbers of the others that are not events.
    annotations: Vec<u64>,
    corrections: u32,
}

impl Outline {
    pub fn event_count(&self) -> u32 {
        self.events.count() as u32
    }

    pub fn event(&self, event: EventId) -> Option<Event> {
        self.events.get(event.index()).map(Event::from)
    }

    pub fn is_draw(&self, event: EventId) -> bool {
        self.event(event).is_some_and(|event| event.kind == super::EventKind::Draw)
    }

    /// In order of id.
    pub fn frames(&self) -> &[Frame] {
        &self.frames
    }

    pub fn submissions(&self) -> &[Submission] {
        &self.submissions
    }

    /// In order of their start.
    pub fn markers(&self) -> &[Marker] {
        &self.markers
    }

    pub fn frame_of(&self, event: EventId) -> FrameId {
        FrameId(self.frames.partition_point(|frame| frame.events.end <= event) as u32)
    }

    pub fn ended_frames(&self) -> u32 {
        self.frame_ends.len() as u32
    }

    /// The indices of a frame's submissions, with one that began before it and goes on in it.
    pub fn submissions_of(&self, frame: FrameId) -> Range<usize> {
        let first = self.frames.get(frame.index()).map_or(EventId::ALL.end, |frame| frame.events.start);
        self.submissions.partition_point(|submission| submission.frame < frame && submission.events.end <= first)
            ..self.submissions.partition_point(|submission| submission.frame <= frame)
    }

    /// The regions that hold `event`, the innermost first.
    pub fn markers_at(&self, event: EventId) -> impl Iterator<Item = &Marker> {
        let last_begun = self.markers[..self.markers.partition_point(|marker| marker.events.start <= event)].last();
        std::iter::successors(last_begun, |marker| self.markers.get(marker.parent?))
            .filter(move |marker| marker.events.contains(&event))
    }

    /// The name of `address` as of `event`.
    pub fn label(&self, address: Address, event: EventId) -> Option<&str> {
        let label = self.labels.get(&address)?.iter().rfind(|label| label.from <= event)?;
        Some(label.name.as_str()).filter(|name| !name.is_empty())
    }

    /// How often drawing has proved the outline wrong, and cut it short. Packets that the device writes can do that.
    pub fn corrections(&self) -> u32 {
        self.corrections
    }

    /// Takes a item from the walk that runs ahead of drawing, unless drawing got there first.
    pub(in crate::replay) fn propose(&mut self, place: CursorCounts, item: OutlineItem) {
        if place.serial == self.items {
            self.add(item);
        }
    }

    /// Takes a item from the walk that draws, which is right where the two disagree.
    pub(in crate::replay) fn confirm(&mut self, place: CursorCounts, item: OutlineItem) {
        if place.serial < self.items && !self.agrees(place, &item) {
            self.truncate(place);
        }
        self.propose(place, item);
    }

    fn agrees(&self, place: CursorCounts, item: &OutlineItem) -> bool {
        let [starts_submission, ends_frame, annotates] = [&self.submission_starts, &self.frame_ends, &self.annotations]
            .map(|serials| serials.binary_search(&place.serial).is_ok());
        match item {
            OutlineItem::Submission { .. } => starts_submission,
            OutlineItem::FrameEnd { .. } => ends_frame,
            OutlineItem::Event(event) => {
                !(starts_submission || ends_frame || annotates) && self.event(place.event) == Some(*event)
            }
            _ => annotates,
        }
    }

    /// Drops the item at `place` and all after it.
    pub(in crate::replay) fn truncate(&mut self, place: CursorCounts) {
        let CursorCounts { serial, event, frame } = place;
        if serial >= self.items {
            return;
        }
        self.events.truncate(event.index());
        for serials in [&mut self.submission_starts, &mut self.frame_ends, &mut self.annotations] {
            serials.retain(|&kept| kept < serial);
        }
        self.submissions.truncate(self.submission_starts.len());
        self.frames.truncate(frame.index());
        if let Some(submission) = self.submissions.last_mut() {
            submission.events.end = submission.events.end.min(event);
            let start = self.frames.last().map(|frame| frame.events.end).unwrap_or_default();
            if submission.frame == frame || start < event {
                self.frames.push(Frame { events: start..event, presented: None, ended: false });
            }
        }
        self.markers.retain(|marker| marker.serials.start < serial);
        self.open_marker = self.markers.iter().rposition(|marker| marker.serials.end >= serial);
        for marker in self.markers.iter_mut().filter(|marker| marker.serials.end >= serial) {
            (marker.events.end, marker.serials.end) = (EventId::ALL.end, u64::MAX);
        }
        self.labels.values_mut().for_each(|labels| labels.retain(|label| label.serial < serial));
        self.items = serial;
        self.corrections += 1;
    }

    fn add(&mut self, item: OutlineItem) {
        let (here, serial) = (EventId(self.event_count()), self.items);
        self.items += 1;
        match item {
            OutlineItem::Submission { .. } => self.submission_starts.push(serial),
            OutlineItem::FrameEnd { .. } => self.frame_ends.push(serial),
            OutlineItem::Event(_) => {}
            _ => self.annotations.push(serial),
        }
        match item {
            OutlineItem::Event(event) => {
                self.events.push(event.into());
                self.open_frame(here).events.end = here.next();
                if let Some(submission) = self.submissions.last_mut() {
                    submission.events.end = here.next();
                }
            }
            OutlineItem::Submission { queue, commands } => {
                self.open_frame(here);
                let frame = FrameId(self.frames.len() as u32 - 1);
                self.submissions.push(Submission { frame, queue, commands, events: here..here });
            }
            OutlineItem::FrameEnd { presented } => {
                let frame = self.open_frame(here);
                (frame.presented, frame.ended) = (presented, true);
            }
            OutlineItem::BeginMarker(name) => {
                let parent = self.open_marker.replace(self.markers.len());
                self.markers.push(Marker { name, events: here..EventId::ALL.end, parent, serials: serial..u64::MAX });
            }
            OutlineItem::EndMarker => {
                if let Some(marker) = self.open_marker.map(|index| &mut self.markers[index]) {
                    (marker.events.end, marker.serials.end) = (here, serial);
                    self.open_marker = marker.parent;
                }
            }
            OutlineItem::Label { address, name } => {
                self.labels.entry(address).or_default().push(Label { from: here, name, serial })
            }
            OutlineItem::Producer(name) => self.producer = Some(name),
            OutlineItem::Device(device) => self.device = device,
        }
    }

    fn open_frame(&mut self, here: EventId) -> &mut Frame {
        if self.frames.last().is_none_or(|frame| frame.ended) {
            self.frames.push(Frame { events: here..here, presented: None, ended: false });
        }
        let last = self.frames.len() - 1;
        &mut self.frames[last]
    }
}
