//! A position in a capture: among its records, and among the packets of the submission being run.
//!
//! The same walk serves the replay and the outliner, which differ only in the [`PacketMemory`] that they give it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::journal::{Event, EventKind, EventSize};
use crate::capture::{
    self, Address, Capture, CaptureError, Damage, Dialect, EventId, FrameId, MemoryError, Payload, Queue, Record,
    Records, Span,
};
use crate::pm4::{Action, CommandMemory, EventPacket, MarkerPacket, PacketOpcode as Op, Register, Registers, Walker};
use crate::refusal::{Refusal, RefusalKind};

/// The guest's memory, as records change it.
pub trait PacketMemory: CommandMemory {
    /// The most guest memory that it may hold in the host's.
    const MAX_HELD_BYTES: u64;

    fn held_bytes(&self) -> u64;
    fn map(&mut self, span: Span);
    fn unmap(&mut self, address: Address);
    fn cpu_write(&mut self, address: Address, payload: Payload<'_>) -> Result<(), MemoryError>;
    fn set_chip(&mut self, device: capture::GuestChip);
}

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
    /// Many records or one submission went by with nothing else to stop for.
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
    pub walker: Walker,
    /// The colour surface that the last frame record named.
    pub presented: Option<Address>,
    records: Records,
    trail: OutlineQueue,
    /// What registers records have set.
    presets: Arc<BTreeMap<Register, u32>>,
    fresh_submissions: bool,
    /// The dialect that the user chose, which a producer record does not change.
    chosen_dialect: Option<Dialect>,
    flip: Flip,
    in_submission: bool,
    /// Something was submitted or has run since the last frame ended.
    frame_open: bool,
}

impl Cursor {
    pub fn new(capture: Capture) -> Self {
        let mut walker = Walker::default();
        walker.console.dialect = capture.dialect();
        Self {
            walker,
            chosen_dialect: capture.dialect(),
            flip: Flip::default(),
            presented: None,
            records: Records::new(capture),
            trail: OutlineQueue::default(),
            presets: Arc::default(),
            fresh_submissions: false,
            in_submission: false,
            frame_open: false,
        }
    }

    pub fn place(&self) -> CursorCounts {
        self.trail.place
    }

    pub fn device(&self) -> capture::GuestChip {
        self.walker.console.device
    }

    /// The byte offset of the next record that is needed.
    pub fn offset(&self) -> u64 {
        match &self.flip {
            Flip::Pending(Some(ahead)) => ahead.offset(),
            _ => self.records.offset(),
        }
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
        self.trail.passed.drain(..)
    }

    /// Applies records and packets up to the next stop. An event is found, but not carried out.
    pub fn advance<M: PacketMemory>(&mut self, machine: &mut M) -> Result<Stop, CaptureError> {
        const RECORDS_A_BREATH: usize = 4096;
        for _ in 0..RECORDS_A_BREATH {
            if machine.held_bytes() > M::MAX_HELD_BYTES {
                let damage = Damage::TooMany { what: "bytes of guest memory to hold", limit: M::MAX_HELD_BYTES };
                return Err(CaptureError { offset: self.offset(), damage });
            }
            if self.in_submission {
                return Ok(self.walk(machine));
            }
            if let Some(stop) = self.settle_flip()? {
                return Ok(stop);
            }
            if let Some(stop) = self.apply_record(machine)? {
                return Ok(stop);
            }
        }
        Ok(Stop::Yield)
    }

    fn walk(&mut self, machine: &mut impl PacketMemory) -> Stop {
        // The fences that follow a flip report on its frame. Any other event belongs to the next.
        if matches!(self.flip, Flip::Pending(_))
            && self.walker.clone().step(machine, |_| ()).is_some_and(|next| !is_fence(&next))
        {
            return self.end_frame(None, Flip::EndedFrame);
        }
        let step = self.walker.step(machine, |packet| self.trail.reach(Some(packet)));
        for marker in self.walker.console.markers.drain(..) {
            self.trail.pass(match marker {
                MarkerPacket::Begin(name) => OutlineItem::BeginMarker(name),
                MarkerPacket::End => OutlineItem::EndMarker,
            });
        }
        let Some(mut step) = step else {
            self.trail.reach(None);
            self.in_submission = false;
            return Stop::Yield;
        };
        self.check_chip(&mut step);
        if step.flips {
            self.flip = Flip::Pending(None);
        } else if !is_fence(&step) {
            self.flip = Flip::Settled;
        }
        self.frame_open = true;
        self.trail.pass(OutlineItem::Event(describe(&step)));
        Stop::Event(step)
    }

    /// Other chips give their packets, registers and instructions other meanings, so nothing of theirs is run.
    fn check_chip(&self, step: &mut EventPacket) {
        let device = self.device();
        if !device.is_supported() {
            step.action = Action::Refuse(Refusal::new(
                RefusalKind::UnsupportedState,
                format!("the capture is of a gfx{}, which is neither RDNA2 nor the PlayStation 5's chip", device.chip),
                "If the device record is wrong, have the writer state 1013 for a PlayStation 5, or 1030 to 1039.",
            ));
        } else if device.chip == 0 && step.event == EventId(0) {
            step.notes.push("the device record names no chip, so the capture is replayed as RDNA2".into());
        }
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
        self.trail.pass(OutlineItem::FrameEnd { presented });
        Stop::FrameEnd
    }

    fn restart(&mut self, queue: Queue) {
        let mut registers = Registers::starting(self.device());
        self.presets.iter().for_each(|(&register, &value)| registers.set(register, value));
        self.walker.restart(queue, registers);
    }

    fn apply_record(&mut self, machine: &mut impl PacketMemory) -> Result<Option<Stop>, CaptureError> {
        let offset = self.records.offset();
        let Some(record) = self.records.read()? else { return Ok(Some(Stop::Starved)) };
        match record {
            Record::Map(span) => machine.map(span),
            Record::Unmap(address) => machine.unmap(address),
            Record::Write { address, payload } => {
                let unreadable =
                    |error: MemoryError| CaptureError { offset, damage: Damage::Unreadable(error.to_string()) };
                machine.cpu_write(address, payload).map_err(unreadable)?;
            }
            Record::Submit { queue, commands } => {
                if self.fresh_submissions {
                    self.restart(queue);
                }
                self.walker.submit(queue, commands);
                self.trail.pass(OutlineItem::Submission { queue, commands });
                (self.in_submission, self.frame_open) = (true, true);
            }
            Record::Frame { presented } if matches!(self.flip, Flip::EndedFrame) => {
                (self.presented, self.flip) = (presented, Flip::Settled);
            }
            Record::Frame { presented } => return Ok(Some(self.end_frame(presented, Flip::Settled))),
            Record::Device(device) => {
                if std::mem::replace(&mut self.walker.console.device, device).is_console() != device.is_console() {
                    self.restart(Queue::Graphics);
                    self.restart(Queue::Compute);
                }
                machine.set_chip(device);
                self.trail.pass(OutlineItem::Device(device));
            }
            Record::Registers(values) => {
                for (register, value) in values {
                    self.walker.preset(Register(register), value);
                    Arc::make_mut(&mut self.presets).insert(Register(register), value);
                }
            }
            Record::Label { address, text } => self.trail.pass(OutlineItem::Label { address, name: text }),
            Record::BeginMarker { packet, text } => self.trail.marker(packet, OutlineItem::BeginMarker(text)),
            Record::EndMarker { packet } => self.trail.marker(packet, OutlineItem::EndMarker),
            Record::Producer(name) => {
                let dialect = &mut self.walker.console.dialect;
                *dialect = self.chosen_dialect.or(Dialect::of_producer(&name)).or(*dialect);
                self.trail.pass(OutlineItem::Producer(name));
            }
            Record::FreshSubmissions => self.fresh_submissions = true,
            Record::Foreign => {}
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
