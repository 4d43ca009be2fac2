//! A position in a capture: among its records, and among the packets of the submission being run.
//!
//! The same walk serves the replay and the scout, which differ only in the [`Machine`] that they give it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::journal::{Event, EventKind, Work};
use crate::capture::{
    self, Address, Capture, CaptureError, Damage, EventId, FrameId, MemoryError, Payload, Queue, Record, Records, Span,
};
use crate::pm4::{Action, CommandMemory, Register, Registers, Step, Walker};

/// The guest's memory, as records change it.
pub trait Machine: CommandMemory {
    /// The most guest memory that it may hold in the host's.
    const MOST_HELD_BYTES: u64;

    fn held_bytes(&self) -> u64;
    fn map(&mut self, span: Span);
    fn unmap(&mut self, address: Address);
    fn cpu_write(&mut self, address: Address, payload: Payload<'_>) -> Result<(), MemoryError>;
    fn set_chip(&mut self, device: capture::Device);
}

/// Something that the outline lists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Landmark {
    Event(Event),
    Submission { queue: Queue, commands: Span },
    FrameEnd { presented: Option<Address> },
    BeginMarker(String),
    EndMarker,
    Label { address: Address, name: String },
    Producer(String),
    Device(capture::Device),
}

/// How many landmarks, events and whole frames lie behind a position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub serial: u64,
    pub event: EventId,
    pub frame: FrameId,
}

pub enum Stop {
    Event(Step),
    FrameEnd,
    /// Every record that has been loaded so far has been read.
    Starved,
    /// Many records or one submission went by with nothing else to stop for.
    Breather,
}

/// The landmarks that have been passed and not yet taken.
#[derive(Clone, Default)]
struct Trail {
    place: Place,
    passed: Vec<(Place, Landmark)>,
    /// Markers that wait for a packet of the next submission, or of the present one.
    waiting: VecDeque<(Address, Landmark)>,
}

impl Trail {
    fn pass(&mut self, landmark: Landmark) {
        let place = self.place;
        self.place.serial += 1;
        match landmark {
            Landmark::Event(_) => self.place.event = place.event.next(),
            Landmark::FrameEnd { .. } => self.place.frame = place.frame.next(),
            _ => {}
        }
        self.passed.push((place, landmark));
    }

    fn marker(&mut self, packet: Option<Address>, landmark: Landmark) {
        match packet {
            Some(packet) => self.waiting.push_back((packet, landmark)),
            None => self.pass(landmark),
        }
    }

    /// Passes the markers that wait for `packet`; at the submission's end, all that are left.
    fn reach(&mut self, packet: Option<Address>) {
        while let Some((_, marker)) = self.waiting.pop_front_if(|(at, _)| packet.is_none_or(|packet| packet == *at)) {
            self.pass(marker);
        }
    }
}

#[derive(Clone)]
pub struct Cursor {
    pub walker: Walker,
    pub device: capture::Device,
    /// The colour surface that the last frame record named.
    pub presented: Option<Address>,
    records: Records,
    trail: Trail,
    /// What registers records have set.
    presets: Arc<BTreeMap<Register, u32>>,
    fresh_submissions: bool,
    in_submission: bool,
    /// Something was submitted since the last frame record.
    frame_open: bool,
}

impl Cursor {
    pub fn new(capture: Capture) -> Self {
        Self {
            walker: Walker::default(),
            device: capture::Device::default(),
            presented: None,
            records: Records::new(capture),
            trail: Trail::default(),
            presets: Arc::default(),
            fresh_submissions: false,
            in_submission: false,
            frame_open: false,
        }
    }

    pub fn place(&self) -> Place {
        self.trail.place
    }

    /// The byte offset of the next record.
    pub fn offset(&self) -> u64 {
        self.records.offset()
    }

    /// The frames that have ended, and the one under way if anything was submitted in it.
    pub fn frames_begun(&self) -> u32 {
        self.place().frame.0 + u32::from(self.frame_open)
    }

    pub fn take_landmarks(&mut self) -> impl Iterator<Item = (Place, Landmark)> + '_ {
        self.trail.passed.drain(..)
    }

    /// Applies records and packets up to the next stop. An event is found, but not carried out.
    pub fn advance<M: Machine>(&mut self, machine: &mut M) -> Result<Stop, CaptureError> {
        const RECORDS_A_BREATH: usize = 4096;
        for _ in 0..RECORDS_A_BREATH {
            if machine.held_bytes() > M::MOST_HELD_BYTES {
                let damage = Damage::TooMany { what: "bytes of guest memory to hold", limit: M::MOST_HELD_BYTES };
                return Err(CaptureError { offset: self.offset(), damage });
            }
            if self.in_submission {
                return Ok(self.walk(machine));
            }
            if let Some(stop) = self.apply_record(machine)? {
                return Ok(stop);
            }
        }
        Ok(Stop::Breather)
    }

    fn walk(&mut self, machine: &mut impl Machine) -> Stop {
        let Some(step) = self.walker.step(machine, |packet| self.trail.reach(Some(packet))) else {
            self.trail.reach(None);
            self.in_submission = false;
            return Stop::Breather;
        };
        self.trail.pass(Landmark::Event(describe(&step)));
        Stop::Event(step)
    }

    fn restart(&mut self, queue: Queue) {
        let mut registers = Registers::starting(self.device);
        self.presets.iter().for_each(|(&register, &value)| registers.set(register, value));
        self.walker.restart(queue, registers);
    }

    fn apply_record(&mut self, machine: &mut impl Machine) -> Result<Option<Stop>, CaptureError> {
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
                self.trail.pass(Landmark::Submission { queue, commands });
                (self.in_submission, self.frame_open) = (true, true);
            }
            Record::Frame { presented } => {
                (self.presented, self.frame_open) = (presented, false);
                self.trail.pass(Landmark::FrameEnd { presented });
                return Ok(Some(Stop::FrameEnd));
            }
            Record::Device(device) => {
                if std::mem::replace(&mut self.device, device).is_console() != device.is_console() {
                    self.restart(Queue::Graphics);
                    self.restart(Queue::Compute);
                }
                machine.set_chip(device);
                self.trail.pass(Landmark::Device(device));
            }
            Record::Registers(values) => {
                for (register, value) in values {
                    self.walker.preset(Register(register), value);
                    Arc::make_mut(&mut self.presets).insert(Register(register), value);
                }
            }
            Record::Label { address, text } => self.trail.pass(Landmark::Label { address, name: text }),
            Record::BeginMarker { packet, text } => self.trail.marker(packet, Landmark::BeginMarker(text)),
            Record::EndMarker { packet } => self.trail.marker(packet, Landmark::EndMarker),
            Record::Producer(name) => self.trail.pass(Landmark::Producer(name)),
            Record::FreshSubmissions => self.fresh_submissions = true,
            Record::Foreign => {}
        }
        Ok(None)
    }
}

/// What the packet alone says, so that it is the same with and without a device.
pub fn describe(step: &Step) -> Event {
    let kind = match step.action {
        _ if step.opcode.is_draw() => EventKind::Draw,
        _ if step.opcode.is_dispatch() => EventKind::Dispatch,
        Action::Refuse(_) => EventKind::Unrunnable,
        _ => EventKind::Write,
    };
    let work = match &step.action {
        Action::Draw(call) => Work::Vertices { count: call.count, instances: call.instances },
        Action::Dispatch(call) if step.opcode == crate::pm4::PacketOpcode::DISPATCH_DIRECT => {
            Work::Groups(call.dimensions)
        }
        Action::Write { bytes, .. } => Work::Bytes(bytes.len() as u32),
        Action::Fill { span, .. } | Action::Copy { from: span, .. } => Work::Bytes(span.bytes as u32),
        _ => Work::Unstated,
    };
    Event { kind, opcode: step.opcode, packet: step.packet, work }
}
