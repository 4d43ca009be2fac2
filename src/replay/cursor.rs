//! Reads a capture's records into an [`Executor`], finds where frames end, and lists what it passes for the outline.

use std::collections::VecDeque;

use super::executor::{Backend, Executor};
use super::journal::{Event, EventKind, EventSize};
use crate::capture::{
    self, Address, Capture, CaptureError, Damage, EventId, FrameId, GuestMemory, Queue, Record, Records, Span,
};
use crate::pm4::{Action, EventPacket, MarkerPacket, PacketOpcode as Op};

/// Something that the outline lists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OutlineItem {
    Event(Event),
    Submission { queue: Queue, commands: Span },
    FrameEnd { presented: Option<Address> },
    BeginMarker(String),
    EndMarker,
    Label { address: Address, name: String },
    Producer(String),
    Device(capture::GuestChip),
}

/// How many outline items, events and whole frames lie behind a position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CursorCounts {
    pub serial: u64,
    pub event: EventId,
    pub frame: FrameId,
}

pub enum Stop {
    Event(EventPacket),
    FrameEnd,
    /// Every record that has been loaded so far has been read.
    Starved,
    /// Many records, one submission or an observation went by with nothing else to stop for.
    Yield,
}

/// The outline items that have been passed and not yet taken.
#[derive(Clone, Default)]
struct OutlineQueue {
    place: CursorCounts,
    passed: Vec<(CursorCounts, OutlineItem)>,
    /// Markers that wait for a packet of the next submission, or of the present one.
    waiting: VecDeque<(Address, OutlineItem)>,
}

impl OutlineQueue {
    fn pass(&mut self, item: OutlineItem) {
        let place = self.place;
        self.place.serial += 1;
        match item {
            OutlineItem::Event(_) => self.place.event = place.event.next(),
            OutlineItem::FrameEnd { .. } => self.place.frame = place.frame.next(),
            _ => {}
        }
        self.passed.push((place, item));
    }

    fn marker(&mut self, packet: Option<Address>, item: OutlineItem) {
        match packet {
            Some(packet) => self.waiting.push_back((packet, item)),
            None => self.pass(item),
        }
    }

    /// Passes the markers that wait for `packet`; at the submission's end, all that are left.
    fn reach(&mut self, packet: Option<Address>) {
        while let Some((_, marker)) = self.waiting.pop_front_if(|(at, _)| packet.is_none_or(|packet| packet == *at)) {
            self.pass(marker);
        }
    }
}

/// What the last flip has left to do.
#[derive(Clone, Default)]
enum Flip {
    #[default]
    Settled,
    /// Its frame has yet to end. After its submission, a frame record may still end it and name its picture; this is
    /// how far the search for one has come.
    Pending(Option<Records>),
    /// It ended a frame, and only fences have run since. A frame record here would end the same frame again.
    EndedFrame,
}

#[derive(Clone)]
pub struct Cursor {
    pub executor: Executor,
    /// The colour surface that the last frame record named.
    pub presented: Option<Address>,
    /// The packets that the last call of [`Self::advance`] ran or stopped at.
    pub packets: Vec<Address>,
    records: Records,
    outline: OutlineQueue,
    flip: Flip,
    in_submission: bool,
    /// Something was submitted or has run since the last frame ended.
    frame_open: bool,
}

impl Cursor {
    pub fn new(capture: Capture) -> Self {
        Self {
            executor: Executor::new(capture.dialect()),
            flip: Flip::default(),
            presented: None,
            packets: Vec::new(),
            records: Records::new(capture),
            outline: OutlineQueue::default(),
            in_submission: false,
            frame_open: false,
        }
    }

    pub fn place(&self) -> CursorCounts {
        self.outline.place
    }

    /// Leaves the bytes of every write record in the capture's store.
    pub fn defer_writes(mut self) -> Self {
        self.records.store_writes_from(0);
        self
    }

    /// The byte offset of the next record that is needed.
    pub fn offset(&self) -> u64 {
        match &self.flip {
            Flip::Pending(Some(ahead)) => ahead.offset(),
            _ => self.records.offset(),
        }
    }

    /// The end of the last record that was read, and whether that is a submission which is still running.
    pub fn last_record(&self) -> (u64, bool) {
        (self.records.offset(), self.in_submission)
    }

    /// Whether a cursor that is starved will stay so.
    pub fn has_ended(&self) -> bool {
        !matches!(self.flip, Flip::Pending(_)) && self.records.has_ended()
    }

    /// The frames that have ended, and the one under way if anything was submitted in it.
    pub fn frames_begun(&self) -> u32 {
        self.place().frame.0 + u32::from(self.frame_open)
    }

    pub fn take_outline_items(&mut self) -> impl Iterator<Item = (CursorCounts, OutlineItem)> + '_ {
        self.outline.passed.drain(..)
    }

    /// Applies records and packets up to the next stop. An event is found, but not carried out.
    pub fn advance(&mut self, backend: &mut impl Backend) -> Result<Stop, CaptureError> {
        const RECORDS_PER_YIELD: usize = 4096;
        self.packets.clear();
        for _ in 0..RECORDS_PER_YIELD {
            if let Some(limit) = backend.exceeded_limit() {
                let damage = Damage::TooMany { what: "bytes of guest memory to hold", limit };
                return Err(CaptureError { offset: self.offset(), damage });
            }
            if backend.holds_plenty() {
                self.records.store_writes_from(GuestMemory::PAGE_BYTES);
            }
            if self.in_submission {
                return Ok(self.walk(backend));
            }
            if let Some(stop) = self.settle_flip()? {
                return Ok(stop);
            }
            if let Some(stop) = self.apply_record(backend)? {
                return Ok(stop);
            }
        }
        Ok(Stop::Yield)
    }

    fn walk(&mut self, backend: &mut impl Backend) -> Stop {
        // The fences that follow a flip report on its frame. Any other event belongs to the next.
        if matches!(self.flip, Flip::Pending(_))
            && self.executor.walker.clone().step(backend, |_| ()).is_some_and(|next| !is_fence(&next))
        {
            return self.end_frame(None, Flip::EndedFrame);
        }
        let step = self.executor.next_event(backend, |packet| {
            self.packets.push(packet);
            self.outline.reach(Some(packet));
        });
        for marker in self.executor.walker.console.markers.drain(..) {
            self.outline.pass(match marker {
                MarkerPacket::Begin(name) => OutlineItem::BeginMarker(name),
                MarkerPacket::End => OutlineItem::EndMarker,
            });
        }
        let Some(step) = step else {
            self.outline.reach(None);
            self.in_submission = false;
            return Stop::Yield;
        };
        if step.flips {
            self.flip = Flip::Pending(None);
        } else if !is_fence(&step) {
            self.flip = Flip::Settled;
        }
        self.frame_open = true;
        self.outline.pass(OutlineItem::Event(describe(&step)));
        Stop::Event(step)
    }

    /// After a submission that flipped, ends the frame, unless a frame record comes before the next submission.
    fn settle_flip(&mut self) -> Result<Option<Stop>, CaptureError> {
        let Flip::Pending(ahead) = &mut self.flip else { return Ok(None) };
        let ahead = ahead.get_or_insert_with(|| self.records.clone());
        while !ahead.has_ended() {
            match ahead.read()? {
                None => return Ok(Some(Stop::Starved)),
                Some(Record::Frame { .. }) => {
                    self.flip = Flip::Settled;
                    return Ok(None);
                }
                Some(Record::Submit { .. }) => break,
                Some(_) => {}
            }
        }
        Ok(Some(self.end_frame(None, Flip::EndedFrame)))
    }

    fn end_frame(&mut self, presented: Option<Address>, flip: Flip) -> Stop {
        (self.presented, self.frame_open, self.flip) = (presented, false, flip);
        self.outline.pass(OutlineItem::FrameEnd { presented });
        Stop::FrameEnd
    }

    fn apply_record(&mut self, backend: &mut impl Backend) -> Result<Option<Stop>, CaptureError> {
        let offset = self.records.offset();
        let Some(record) = self.records.read()? else { return Ok(Some(Stop::Starved)) };
        let unreadable = |error| CaptureError { offset, damage: Damage::Unreadable(format!("{error}")) };
        self.executor.apply(&record, backend).map_err(unreadable)?;
        match record {
            Record::Submit { queue, commands } => {
                self.outline.pass(OutlineItem::Submission { queue, commands });
                (self.in_submission, self.frame_open) = (true, true);
            }
            Record::Frame { presented } if matches!(self.flip, Flip::EndedFrame) => {
                (self.presented, self.flip) = (presented, Flip::Settled);
            }
            Record::Frame { presented } => return Ok(Some(self.end_frame(presented, Flip::Settled))),
            Record::Device(chip) => self.outline.pass(OutlineItem::Device(chip)),
            Record::Label { address, text } => self.outline.pass(OutlineItem::Label { address, name: text }),
            Record::BeginMarker { packet, text } => self.outline.marker(packet, OutlineItem::BeginMarker(text)),
            Record::EndMarker { packet } => self.outline.marker(packet, OutlineItem::EndMarker),
            Record::Producer(name) => self.outline.pass(OutlineItem::Producer(name)),
            Record::Observed { .. } => return Ok(Some(Stop::Yield)),
            _ => {}
        }
        Ok(None)
    }
}

fn is_fence(step: &EventPacket) -> bool {
    !step.flips && matches!(step.opcode, Op::RELEASE_MEM | Op::EVENT_WRITE_EOP | Op::EVENT_WRITE_EOS)
}

/// What the packet alone says, so that it is the same with and without a device.
pub fn describe(step: &EventPacket) -> Event {
    let kind = match step.action {
        _ if step.opcode.is_draw() => EventKind::Draw,
        _ if step.opcode.is_dispatch() => EventKind::Dispatch,
        Action::Refuse(_) => EventKind::Unrunnable,
        _ => EventKind::Write,
    };
    let work = match &step.action {
        _ if step.flips => EventSize::Flip,
        Action::Draw(call) => EventSize::Vertices { count: call.count, instances: call.instances },
        Action::Dispatch(call) if step.opcode == Op::DISPATCH_DIRECT => EventSize::Groups(call.dimensions),
        Action::Write { bytes, .. } => EventSize::Bytes(bytes.len() as u32),
        Action::Fill { span, .. } | Action::Copy { from: span, .. } => EventSize::Bytes(span.bytes as u32),
        _ => EventSize::Unstated,
    };
    Event { kind, opcode: step.opcode, packet: step.packet, work }
}
