//! The command processor: it runs packets up to the next event, and says what that event asks for.
//!
//! The walker changes registers but never memory; the caller carries out each [`Action`]. No packet is passed over in
//! silence: one that cannot be run is an event whose action is a refusal. A clone is a snapshot.

mod atomics;
mod calls;
mod console;
mod constants;
mod control;
pub(crate) mod limits;
mod loads;
mod queries;
mod queue;
mod stream;
#[cfg(test)]
mod tests;
mod transfers;

pub use calls::IndirectDraws;
pub use console::MarkerPacket;
pub use queries::Counter;
pub use queue::{PacketRef, QueueState};

use self::stream::PacketStream;
use super::packet::{is_plain_set, unreplayed};
use super::state::{DispatchCall, DrawCall};
use super::{Packet, PacketHeader, PacketOpcode as Op, Register};
use crate::capture::{Address, EventId, GuestMemory, MemoryError, Queue, Span};
use crate::refusal::{Refusal, RefusalKind};

const USUAL_PACKET_WORDS: usize = 64;

/// Guest memory as the command processor sees it, with whatever earlier events wrote.
pub trait CommandMemory {
    fn read(&mut self, address: Address, into: &mut [u8]) -> Result<(), MemoryError>;

    fn words<const N: usize>(&mut self, address: Address) -> Result<[u32; N], MemoryError> {
        let mut words = [0; N];
        self.read(address, bytemuck::cast_slice_mut(&mut words)).map(|()| words)
    }
}

impl CommandMemory for GuestMemory {
    fn read(&mut self, address: Address, into: &mut [u8]) -> Result<(), MemoryError> {
        Self::read(self, address, into)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Draw(DrawCall),
    /// Resolve each with [`Walker::indirect_draw`].
    IndirectDraws(IndirectDraws),
    Dispatch(DispatchCall),
    Write {
        to: Address,
        bytes: Vec<u8>,
    },
    Fill {
        span: Span,
        word: u32,
    },
    Copy {
        to: Address,
        from: Span,
    },
    StoreCounters {
        to: Address,
        counter: Counter,
    },
    /// A flip that writes nothing.
    Flip,
    /// The packet does nothing here, for this reason.
    Skip(&'static str),
    Refuse(Refusal),
}

/// An event's packet, and what it asks for.
#[derive(Clone, Debug, PartialEq)]
pub struct EventPacket {
    pub event: EventId,
    pub packet: Address,
    pub opcode: Op,
    pub action: Action,
    /// Whether the packet hands a picture to the display.
    pub flips: bool,
    /// What this packet, or one since the previous event, asked for that is not replayed exactly.
    pub notes: Vec<String>,
}

/// The packets of the present event, with their words end to end.
#[derive(Clone, Default)]
struct PacketLog {
    sites: Vec<(Address, u8)>,
    words: Vec<u32>,
    /// The entries of each [`Packet::loaded`], with the packet's index.
    loaded: Vec<(u32, Register, u32)>,
    /// Packets since the last event, those that did not fit included.
    count: u32,
}

#[derive(Clone, Default)]
pub struct Walker {
    pub console: console::Console,
    queues: [QueueState; 2],
    on_compute: bool,
    stream: PacketStream,
    log: PacketLog,
    /// For the next event.
    notes: Vec<String>,
    /// The event that the packets being read belong to.
    event: EventId,
    /// The last call ended at an event, so the next packet starts another.
    at_event: bool,
}

/// One packet being run.
struct PacketRun<'a, M> {
    header: PacketHeader,
    opcode: Op,
    body: &'a [u32],
    site: PacketRef,
    render_backends: u32,
    state: &'a mut QueueState,
    stream: &'a mut PacketStream,
    notes: &'a mut Vec<String>,
    log: &'a mut PacketLog,
    memory: &'a mut M,
}

/// What running a packet gives: an action if the packet is an event.
type Ran = Result<Option<Action>, Refusal>;

impl Walker {
    /// The registers of the queue that ran last.
    pub fn state(&self) -> &QueueState {
        &self.queues[usize::from(self.on_compute)]
    }

    /// Whether the last packet that ran was an event's own.
    pub fn is_at_event(&self) -> bool {
        self.at_event
    }

    /// Sets a register on both queues, as a capture does that begins in mid-run.
    pub fn preset(&mut self, register: Register, value: u32) {
        self.queues.iter_mut().for_each(|queue| queue.preset(register, value));
    }

    /// Has `queue` forget all that packets have set, and hold `registers`.
    pub fn restart(&mut self, queue: Queue, registers: super::Registers) {
        let state = &mut self.queues[usize::from(queue == Queue::Compute)];
        *state = QueueState::default();
        state.registers = registers;
    }

    /// Starts on a submission. Registers last from one to the next.
    pub fn submit(&mut self, queue: Queue, commands: Span) {
        self.on_compute = queue == Queue::Compute;
        self.queues[usize::from(self.on_compute)].predicate.end_submission();
        self.stream = PacketStream::new(commands);
    }

    /// The packets since the previous event; the last is the present event's own.
    pub fn packets(&self) -> Vec<Packet> {
        let mut words = &self.log.words[..];
        let mut loaded = self.log.loaded.iter().peekable();
        let packet = |(index, &(address, depth))| {
            let header = PacketHeader(*words.first()?);
            let (opcode, length) = header.parse()?;
            let body = words.split_off(..=length)?[1..].to_vec();
            let own = std::iter::from_fn(|| loaded.next_if(|entry| entry.0 == index));
            let loaded = own.map(|&(_, register, value)| (register, value)).collect();
            Some(Packet { address, depth, opcode, header, body, loaded })
        };
        (0..).zip(&self.log.sites).map_while(packet).collect()
    }

    /// Runs to the next event, or gives `None` at the submission's end. `passing` sees each packet's address.
    pub fn step(&mut self, memory: &mut impl CommandMemory, mut passing: impl FnMut(Address)) -> Option<EventPacket> {
        let mut words = Vec::with_capacity(USUAL_PACKET_WORDS);
        loop {
            let (packet, depth) = self.stream.next_packet()?;
            if std::mem::take(&mut self.at_event) {
                self.event = self.event.next();
                self.log.clear();
                self.queues.iter_mut().for_each(QueueState::begin_event);
            }
            passing(packet);
            let (opcode, ran, flips) = match self.stream.read_packet(memory, &mut words) {
                Ok(opcode) => self.interpret(packet, depth, opcode, &words, memory),
                Err(refusal) => (Op::NOP, Err(refusal), false),
            };
            if let Some(action) = ran.unwrap_or_else(|refusal| Some(Action::Refuse(refusal))) {
                self.at_event = true;
                self.stream.pass_event();
                return Some(EventPacket {
                    event: self.event,
                    packet,
                    opcode,
                    action,
                    flips,
                    notes: std::mem::take(&mut self.notes),
                });
            }
        }
    }

    /// Reads the arguments of one draw of an indirect packet, and puts those that programs read in their registers.
    pub fn indirect_draw(
        &mut self,
        draws: &IndirectDraws,
        index: u32,
        memory: &mut impl CommandMemory,
    ) -> Result<DrawCall, Refusal> {
        draws.resolve(index, &mut self.queues[usize::from(self.on_compute)], memory)
    }

    fn run(&mut self, address: Address, depth: u8, opcode: Op, words: &[u32], memory: &mut impl CommandMemory) -> Ran {
        let site = PacketRef { event: self.event, index: self.log.count, address };
        self.log.push(address, depth, words);
        let (state, stream) = (&mut self.queues[usize::from(self.on_compute)], &mut self.stream);
        PacketRun {
            header: PacketHeader(words[0]),
            opcode,
            body: &words[1..],
            site,
            render_backends: self.console.device.render_backends(),
            state,
            stream,
            notes: &mut self.notes,
            log: &mut self.log,
            memory,
        }
        .packet()
    }
}

impl PacketLog {
    fn clear(&mut self) {
        self.sites.clear();
        self.words.clear();
        self.loaded.clear();
        self.count = 0;
    }

    fn push(&mut self, address: Address, depth: u8, words: &[u32]) {
        self.count = self.count.saturating_add(1);
        if self.words.len() < limits::LISTED_WORDS {
            self.sites.push((address, depth));
            self.words.extend_from_slice(words);
        }
    }
}

impl<M: CommandMemory> PacketRun<'_, M> {
    fn packet(&mut self) -> Ran {
        if self.header.is_predicated() && !self.predicate_holds() {
            let counted = self.opcode.is_draw() || self.opcode.is_dispatch();
            return Ok(counted.then_some(Action::Skip("its predicate is false")));
        }
        self.state.in_call |= self.opcode.is_draw() || self.opcode.is_dispatch();
        self.check_fields()?;
        match self.opcode {
            opcode if opcode.sets_registers() => self.set_registers(),
            opcode if opcode.is_draw() || opcode.is_dispatch() => self.call(),
            Op::CLEAR_STATE => self.clear_state(),
            Op::CONTEXT_REG_RMW | Op::REG_RMW => self.modify_register(),
            Op::CONTEXT_CONTROL => self.context_control(),
            Op::LOAD_CONFIG_REG | Op::LOAD_SH_REG | Op::LOAD_CONTEXT_REG | Op::LOAD_UCONFIG_REG => self.load_table(),
            Op::LOAD_SH_REG_INDEX | Op::LOAD_CONTEXT_REG_INDEX | Op::LOAD_UCONFIG_REG_INDEX => self.load_registers(),
            Op::SET_BASE | Op::INDEX_BASE | Op::INDEX_BUFFER_SIZE | Op::INDEX_TYPE | Op::NUM_INSTANCES => {
                self.set_call_state()
            }
            Op::INDEX_ATTRIBUTES_INDIRECT => self.load_index_buffer(),
            Op::INDIRECT_BUFFER | Op::INDIRECT_BUFFER_CONST => self.indirect_buffer(),
            Op::PRED_EXEC => self.select_devices(),
            Op::COND_EXEC => self.conditional(),
            Op::SET_PREDICATION => self.set_predicate(),
            Op::WAIT_REG_MEM | Op::WAIT_REG_MEM64 => self.wait(),
            Op::DMA_DATA => self.dma(),
            Op::WRITE_DATA => self.write_data(),
            Op::COPY_DATA => self.copy_data(),
            Op::COND_WRITE => self.conditional_write(),
            Op::ATOMIC_MEM => self.atomic(),
            Op::RELEASE_MEM | Op::EVENT_WRITE_EOP | Op::EVENT_WRITE_EOS => self.fence(),
            Op::EVENT_WRITE | Op::GET_LOD_STATS => self.statistics(),
            Op::STRMOUT_BUFFER_UPDATE => self.update_streamout(),
            Op::WRITE_CONST_RAM | Op::LOAD_CONST_RAM | Op::DUMP_CONST_RAM => self.constant_ram(),
            Op::INCREMENT_CE_COUNTER
            | Op::INCREMENT_DE_COUNTER
            | Op::WAIT_ON_CE_COUNTER
            | Op::WAIT_ON_DE_COUNTER_DIFF => self.engine_counters(),
            Op::PFP_SYNC_ME | Op::REWIND => {
                self.stream.forget_prefetched();
                Ok(None)
            }
            // These order work or manage caches, and a replay runs everything in order on coherent memory.
            Op::NOP
            | Op::ACQUIRE_MEM
            | Op::SURFACE_SYNC
            | Op::PREAMBLE_CNTL
            | Op::PRIME_UTCL2
            | Op::ME_INITIALIZE
            | Op::FRAME_CONTROL
            | Op::SWITCH_BUFFER
            | Op::HDP_FLUSH
            | Op::INVALIDATE_TLBS
            | Op::WAIT_FOR_WRITE_CONFIRM => Ok(None),
            _ => Err(self.unsupported("is not replayed")),
        }
    }

    /// Notes or refuses whatever the packet table says is not replayed. The code that runs a packet counts on this.
    fn check_fields(&mut self) -> Result<(), Refusal> {
        let opcode = self.opcode;
        if is_plain_set(self.header, opcode, self.body) {
            return Ok(());
        } else if opcode.name().is_none() {
            return Err(Refusal::new(
                RefusalKind::UnknownPacket,
                format!("{opcode}, with {} words of body, is not a packet that Wavelens knows", self.body.len()),
                "The packets after it were run. If it sets state or writes memory, later events may be wrong.",
            ));
        }
        for found in unreplayed(self.header, opcode, self.body) {
            match found.refusal {
                Some(kind) => return Err(Refusal { kind, ..self.unsupported(&found.what) }),
                None => self.note(format!("{opcode} {}", found.what)),
            }
        }
        Ok(())
    }

    /// The first `N` words of the body.
    fn words<const N: usize>(&self) -> Result<[u32; N], Refusal> {
        self.body.first_chunk().copied().ok_or_else(|| {
            let message = format!("{} has {} words of body, and needs {N}", self.opcode, self.body.len());
            Refusal::new(RefusalKind::UnknownPacket, message, "Check the count in the packet's header.")
        })
    }

    fn unsupported(&self, what: &str) -> Refusal {
        let next_step = "The packet was skipped, so later events that depend on it may be wrong.";
        Refusal::new(RefusalKind::UnsupportedState, format!("{} {what}", self.opcode), next_step)
    }

    /// Puts a note on the event that this packet belongs to.
    fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if self.notes.len() < limits::NOTES && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    #[inline]
    fn set(&mut self, register: Register, value: u32) {
        if let Some(bank) = self.opcode.register_base() {
            self.state.shadow.store(bank, register, value);
        }
        self.set_unshadowed(register, value);
    }

    #[inline]
    fn set_unshadowed(&mut self, register: Register, value: u32) {
        self.state.set(register, value, self.site);
        if !self.opcode.sets_registers() && self.log.loaded.len() < limits::LISTED_WORDS {
            self.log.loaded.push((self.site.index, register, value));
        }
    }
}
