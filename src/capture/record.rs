//! The records of a capture, and a cursor that reads them in order.

use std::sync::Arc;

use super::store::ByteStore;
use super::{Address, Capture, CaptureError, Damage, Queue, Span, limits};
pub(super) use crate::writer::{MAGIC, kind};

pub(super) const HEADER_BYTES: usize = 20;

/// The chip that a capture was made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GuestChip {
    /// 1030 for gfx1030, 1013 for the PlayStation 5; 0 if the writer did not say.
    pub chip: u32,
    /// GB_ADDR_CONFIG, which tiled layouts depend on; 0 if unknown.
    pub address_config: u32,
}

impl GuestChip {
    pub fn is_console(self) -> bool {
        self.chip == 1013
    }

    /// How many render backends the whole chip has. Each counts the samples of its own pixels.
    pub fn render_backends(self) -> u32 {
        match self.chip {
            1013 | 1030 => 16,
            1031 | 1032 => 8,
            1034 | 1035 => 4,
            1036 | 1037 => 1,
            _ => 2,
        }
    }

    /// Whether it is RDNA2 or the PlayStation 5's. One that is not stated is taken for RDNA2.
    pub fn is_supported(self) -> bool {
        matches!(self.chip, 0 | 1013 | 1030..=1039)
    }
}

impl Default for GuestChip {
    fn default() -> Self {
        Self { chip: 1033, address_config: 0x142 }
    }
}

#[derive(Clone, Copy)]
pub(super) struct RecordHeader {
    pub kind: u32,
    pub span: Span,
}

impl RecordHeader {
    pub fn parse(bytes: &[u8]) -> Self {
        let number = |at: usize| u64::from_le(bytemuck::pod_read_unaligned(&bytes[at..at + 8]));
        Self { kind: word(bytes, 0), span: Span::new(Address::new(number(4)), number(12)) }
    }

    pub fn payload_bytes(self) -> u64 {
        if self.kind == kind::WRITE || self.kind >= kind::DEVICE { self.span.bytes } else { 0 }
    }
}

fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_le(bytemuck::pod_read_unaligned(&bytes[at..at + 4]))
}

/// The bytes of a write record. Large ones are left on disk until something reads them.
#[derive(Clone, Copy)]
pub enum Payload<'a> {
    Bytes(&'a [u8]),
    Stored { store: &'a Arc<ByteStore>, offset: u64, bytes: u64 },
}

impl Payload<'_> {
    pub fn bytes(self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Stored { bytes, .. } => bytes,
        }
    }
}

pub enum Record<'a> {
    Map(Span),
    Unmap(Address),
    Write {
        address: Address,
        payload: Payload<'a>,
    },
    Submit {
        queue: Queue,
        commands: Span,
    },
    Frame {
        presented: Option<Address>,
    },
    Device(GuestChip),
    /// Byte addresses of registers, with their values.
    Registers(Vec<(u32, u32)>),
    Label {
        address: Address,
        text: String,
    },
    BeginMarker {
        packet: Option<Address>,
        text: String,
    },
    EndMarker {
        packet: Option<Address>,
    },
    Producer(String),
    /// From here on, each submission begins with the starting registers.
    FreshSubmissions,
    /// What an emulator's own GPU path had at `span.start`. The payload is left in the store.
    Observed {
        span: Span,
        is_picture: bool,
    },
    /// The observation that follows was made just after this packet of the last submission.
    Tie(Option<Address>),
    /// A kind that another tool, or a later version, defines.
    Foreign,
}

/// A position among a capture's records.
pub struct Records {
    capture: Capture,
    offset: u64,
    /// How much of the capture was known to be sound when last asked.
    readable: u64,
    buffer: Vec<u8>,
    buffer_offset: u64,
    /// A write of at least this many bytes is given as [`Payload::Stored`].
    min_stored_bytes: u64,
}

const BUFFER_BYTES: u64 = 256 << 10;
const STORED_WRITE_BYTES: u64 = 1 << 20;

impl Clone for Records {
    fn clone(&self) -> Self {
        Self { offset: self.offset, min_stored_bytes: self.min_stored_bytes, ..Self::new(self.capture.clone()) }
    }
}

impl Records {
    pub fn new(capture: Capture) -> Self {
        let (offset, min_stored_bytes) = (MAGIC.len() as u64, STORED_WRITE_BYTES);
        Self { capture, offset, readable: 0, buffer: Vec::new(), buffer_offset: 0, min_stored_bytes }
    }

    /// From now on, writes of `bytes` bytes or more are left in the store too.
    pub fn store_writes_from(&mut self, bytes: u64) {
        self.min_stored_bytes = self.min_stored_bytes.min(bytes);
    }

    /// The byte offset of the next record.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The next record, or `None` past the last one that has been loaded so far.
    pub fn read(&mut self) -> Result<Option<Record<'_>>, CaptureError> {
        if self.offset >= self.readable {
            self.readable = self.capture.status().readable_bytes;
            if self.offset >= self.readable {
                return Ok(None);
            }
        }
        let header = RecordHeader::parse(self.bytes(self.offset, HEADER_BYTES as u64)?);
        let body = self.offset + HEADER_BYTES as u64;
        self.offset = body.saturating_add(header.payload_bytes());
        self.decode(header, body).map(Some)
    }

    /// Whether nothing is left to read, and nothing more will come.
    pub fn has_ended(&self) -> bool {
        let status = self.capture.status();
        !status.is_loading() && self.offset >= status.readable_bytes
    }

    fn decode(&mut self, RecordHeader { kind, span }: RecordHeader, body: u64) -> Result<Record<'_>, CaptureError> {
        let Span { start: address, bytes } = span;
        let optional = (address != Address::NULL).then_some(address);
        Ok(match kind {
            kind::MAP => Record::Map(span),
            kind::UNMAP => Record::Unmap(address),
            kind::WRITE if bytes >= self.min_stored_bytes => {
                Record::Write { address, payload: Payload::Stored { store: self.capture.store(), offset: body, bytes } }
            }
            kind::WRITE => Record::Write { address, payload: Payload::Bytes(self.bytes(body, bytes)?) },
            kind::SUBMIT_GRAPHICS => Record::Submit { queue: Queue::Graphics, commands: span },
            kind::SUBMIT_COMPUTE => Record::Submit { queue: Queue::Compute, commands: span },
            kind::FRAME => Record::Frame { presented: optional },
            kind::DEVICE => {
                let words = self.bytes(body, 8)?;
                Record::Device(GuestChip { chip: word(words, 0), address_config: word(words, 4) })
            }
            kind::REGISTERS => Record::Registers(
                self.bytes(body, bytes)?.chunks_exact(8).map(|pair| (word(pair, 0), word(pair, 4))).collect(),
            ),
            kind::LABEL => Record::Label { address, text: self.text(body, bytes)? },
            kind::BEGIN_MARKER => Record::BeginMarker { packet: optional, text: self.text(body, bytes)? },
            kind::END_MARKER => Record::EndMarker { packet: optional },
            kind::PRODUCER => Record::Producer(self.text(body, bytes)?),
            kind::FRESH_SUBMISSIONS => Record::FreshSubmissions,
            kind::OBSERVED_BYTES => Record::Observed { span, is_picture: false },
            kind::OBSERVED_PICTURE => Record::Observed { span, is_picture: true },
            kind::TIE => Record::Tie(optional),
            _ => Record::Foreign,
        })
    }

    /// C and C++ writers often count the terminating NUL.
    fn text(&mut self, offset: u64, bytes: u64) -> Result<String, CaptureError> {
        let bytes = self.bytes(offset, bytes.min(limits::TEXT_BYTES))?;
        Ok(String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned())
    }

    fn bytes(&mut self, offset: u64, count: u64) -> Result<&[u8], CaptureError> {
        let end = offset.saturating_add(count);
        if end > self.readable {
            return Err(Damage::Unreadable("the file changed after it was opened".into()).at(offset));
        }
        if offset < self.buffer_offset || end > self.buffer_offset + self.buffer.len() as u64 {
            // After a long write that was left in the store, the next record is likely another.
            let skipped = offset.saturating_sub(self.buffer_offset + self.buffer.len() as u64);
            let ahead = if skipped > BUFFER_BYTES / 8 { 0 } else { BUFFER_BYTES };
            self.buffer.resize(count.max(ahead).min(self.readable - offset) as usize, 0);
            self.buffer_offset = offset;
            if let Err(error) = self.capture.store().read(offset, &mut self.buffer) {
                self.buffer.clear();
                return Err(Damage::unreadable(error).at(offset));
            }
        }
        Ok(&self.buffer[(offset - self.buffer_offset) as usize..][..count as usize])
    }
}
