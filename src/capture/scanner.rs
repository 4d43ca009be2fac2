//! Checks a capture's records as its bytes arrive, in pieces of any size, without keeping any payload.

use super::memory::Mappings;
use super::record::{HEADER_BYTES, MAGIC, RecordHeader, kind};
use super::{CaptureError, Damage, Span, limits};

#[derive(Default)]
pub struct Scanner {
    /// The end of the last whole record that passed.
    pub sound_bytes: u64,
    pub frames: u32,
    pub has_observations: bool,
    /// The magic or the header that is being gathered.
    header: Vec<u8>,
    /// The payload bytes of the current record: how many it has, and how many are still to come.
    payload: u64,
    payload_left: u64,
    mappings: Mappings,
    submissions: u64,
    annotation_bytes: u64,
}

impl Scanner {
    pub fn feed(&mut self, mut bytes: &[u8]) -> Result<(), CaptureError> {
        while !bytes.is_empty() {
            let taken = if self.payload_left > 0 { self.skip_payload(bytes) } else { self.gather_header(bytes)? };
            bytes = &bytes[taken..];
        }
        Ok(())
    }

    /// Checks that the capture may end here.
    pub fn finish(&self) -> Result<(), CaptureError> {
        let damage = match (self.sound_bytes, self.header.len(), self.payload_left) {
            (0, 0, _) => Damage::Empty,
            (0, ..) => Damage::NotACapture { found: self.header.clone() },
            (_, 0, 0) => return Ok(()),
            (_, 0, missing) => Damage::CutShort { missing },
            (_, gathered, _) => Damage::CutShort { missing: (HEADER_BYTES - gathered) as u64 },
        };
        Err(damage.at(self.sound_bytes))
    }

    fn skip_payload(&mut self, bytes: &[u8]) -> usize {
        let taken = self.payload_left.min(bytes.len() as u64);
        self.payload_left -= taken;
        if self.payload_left == 0 {
            self.sound_bytes += HEADER_BYTES as u64 + self.payload;
        }
        taken as usize
    }

    fn gather_header(&mut self, bytes: &[u8]) -> Result<usize, CaptureError> {
        let wanted = if self.sound_bytes == 0 { MAGIC.len() } else { HEADER_BYTES };
        let taken = (wanted - self.header.len()).min(bytes.len());
        self.header.extend_from_slice(&bytes[..taken]);
        if self.header.len() < wanted {
            return Ok(taken);
        }
        if self.sound_bytes > 0 {
            let header = RecordHeader::parse(&self.header);
            self.check(header).map_err(|damage| damage.at(self.sound_bytes))?;
            (self.payload, self.payload_left) = (header.payload_bytes(), header.payload_bytes());
        } else if self.header != MAGIC {
            return Err(Damage::NotACapture { found: self.header.clone() }.at(0));
        }
        if self.payload_left == 0 {
            self.sound_bytes += wanted as u64;
        }
        self.header.clear();
        Ok(taken)
    }

    fn check(&mut self, header: RecordHeader) -> Result<(), Damage> {
        let RecordHeader { kind, span } = header;
        let what = if kind == kind::WRITE { "a write" } else { "a record" };
        at_most(what, header.payload_bytes(), limits::RECORD_BYTES)?;
        at_most("a capture", self.sound_bytes + header.payload_bytes(), limits::CAPTURE_BYTES)?;
        let wrong_size = |what, needed| Err(Damage::WrongSize { what, found: span.bytes, needed });
        match kind {
            kind::MAP => self.map(span),
            kind::UNMAP => self.mappings.remove(span.start).map(drop).ok_or(Damage::NoSuchMapping(span.start)),
            kind::WRITE => match self.mappings.mapped_bytes(span) {
                mapped if mapped == span.bytes => Ok(()),
                mapped => Err(Damage::WriteOutsideMappings { write: span, unmapped: span.start + mapped }),
            },
            kind::SUBMIT_GRAPHICS | kind::SUBMIT_COMPUTE if !span.bytes.is_multiple_of(4) => {
                wrong_size("a submission", "a multiple of 4")
            }
            kind::SUBMIT_GRAPHICS | kind::SUBMIT_COMPUTE => {
                fewer_than("submissions", self.submissions, limits::SUBMISSIONS)?;
                self.submissions += 1;
                at_most("a submission", span.bytes, limits::SUBMISSION_BYTES)
            }
            kind::FRAME => {
                fewer_than("frames", self.frames.into(), limits::FRAMES)?;
                self.frames += 1;
                Ok(())
            }
            kind::DEVICE if span.bytes < 8 => wrong_size("a device record", "8"),
            kind::REGISTERS if !span.bytes.is_multiple_of(8) => wrong_size("a registers record", "a multiple of 8"),
            kind::REGISTERS => at_most("a registers record", span.bytes, limits::REGISTERS_BYTES),
            kind::DEVICE..=kind::PRODUCER => {
                self.annotation_bytes += span.bytes.min(limits::TEXT_BYTES) + limits::ANNOTATION_OVERHEAD;
                fewer_than("bytes of labels and markers", self.annotation_bytes, limits::ANNOTATION_BYTES)
            }
            kind::OBSERVED_BYTES | kind::OBSERVED_PICTURE => {
                self.has_observations = true;
                Ok(())
            }
            _ if kind > kind::PRODUCER => Ok(()),
            _ => Err(Damage::UnknownKind { kind }),
        }
    }

    fn map(&mut self, new: Span) -> Result<(), Damage> {
        at_most("a mapping", new.bytes, limits::MAPPING_BYTES)?;
        if new.end() > 1 << 48 {
            return Err(Damage::PastAddressSpace(new));
        }
        fewer_than("mappings alive at once", self.mappings.count() as u64, limits::MAPPINGS)?;
        self.mappings.insert(new).map_err(|old| Damage::Overlap { new, old })
    }
}

fn fewer_than(what: &'static str, so_far: u64, limit: u64) -> Result<(), Damage> {
    if so_far >= limit { Err(Damage::TooMany { what, limit }) } else { Ok(()) }
}

fn at_most(what: &'static str, found: u64, limit: u64) -> Result<(), Damage> {
    if found > limit { Err(Damage::TooLarge { what, found, limit }) } else { Ok(()) }
}
