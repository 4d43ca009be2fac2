//! Writes captures, for emulators and other tools.

use std::fmt;
use std::io::{self, Write};

use super::{Address, MAGIC, Queue, kind};

/// Writes a capture that Wavelens can open, one record a call.
///
/// Map memory, write into it everything that the GPU will read (command buffers, programs, descriptors, vertices,
/// texels), then submit. The writer keeps no copy of memory and checks nothing; the reader names any record that is
/// wrong. Give it a buffered stream, and call [`finish`](Self::finish) at the end. A
/// [`CaptureHook`](crate::CaptureHook) finds what to write by itself.
///
/// ```
/// use wavelens::{Address, CaptureWriter, Queue};
///
/// let commands = Address::new(0x10_0000);
/// let nop = 0xffff_1000_u32.to_le_bytes();
///
/// let mut capture = CaptureWriter::compressed(Vec::new())?;
/// capture.producer("my emulator 1.0")?;
/// capture.map(commands, 4096)?;
/// capture.write(commands, &nop)?;
/// capture.submit(Queue::Graphics, commands, 4)?;
/// capture.end_frame(None)?;
/// let file: Vec<u8> = capture.finish()?;
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// # Errors
///
/// Every method passes on the errors of the underlying stream.
pub struct CaptureWriter<W: Write> {
    sink: Sink<W>,
}

enum Sink<W: Write> {
    Raw(W),
    Compressed(zstd::Encoder<'static, W>),
}

impl<W: Write> fmt::Debug for CaptureWriter<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CaptureWriter").finish_non_exhaustive()
    }
}

impl<W: Write> CaptureWriter<W> {
    /// Starts a `.pm4log` capture.
    pub fn new(out: W) -> io::Result<Self> {
        Self::start(Sink::Raw(out))
    }

    /// Starts a `.pm4log.zst` capture.
    pub fn compressed(out: W) -> io::Result<Self> {
        let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
        encoder.include_checksum(true)?;
        Self::start(Sink::Compressed(encoder))
    }

    fn start(sink: Sink<W>) -> io::Result<Self> {
        let mut writer = Self { sink };
        writer.stream().write_all(MAGIC)?;
        Ok(writer)
    }

    /// Names the program that wrote the capture. If the name has the word `KytyPS5`, `sharpemu` or `prosper`, NOPs
    /// with a code are read as that emulator's own packets.
    pub fn producer(&mut self, name: &str) -> io::Result<()> {
        self.record_with(kind::PRODUCER, Address::NULL, name.as_bytes())
    }

    /// States the chip (1030, or 1013 for the PlayStation 5) and its `GB_ADDR_CONFIG` (0 if unknown).
    pub fn device(&mut self, chip: u32, address_config: u32) -> io::Result<()> {
        self.record_with(kind::DEVICE, Address::NULL, [chip, address_config].map(u32::to_le_bytes).as_flattened())
    }

    /// Sets registers, each given as its byte address and its value, so that a capture can begin in mid-run.
    pub fn registers(&mut self, values: &[(u32, u32)]) -> io::Result<()> {
        let words = values.iter().flat_map(|&(register, value)| [register, value]);
        self.record_with(kind::REGISTERS, Address::NULL, &words.flat_map(u32::to_le_bytes).collect::<Vec<_>>())
    }

    /// Has each later submission begin with the chip's starting registers, as on a PlayStation 5, and not with those
    /// that the last one left. Values given to [`registers`](Self::registers) count as starting values.
    pub fn fresh_submissions(&mut self) -> io::Result<()> {
        self.header(kind::FRESH_SUBMISSIONS, Address::NULL, 0)
    }

    /// Makes `bytes` zeroed bytes appear at `address`. Mappings must not overlap.
    pub fn map(&mut self, address: Address, bytes: u64) -> io::Result<()> {
        self.header(kind::MAP, address, bytes)
    }

    /// Ends the mapping that starts at `address`.
    pub fn unmap(&mut self, address: Address) -> io::Result<()> {
        self.header(kind::UNMAP, address, 0)
    }

    /// Records that the CPU wrote `bytes` to mapped memory at `address`.
    pub fn write(&mut self, address: Address, bytes: &[u8]) -> io::Result<()> {
        self.record_with(kind::WRITE, address, bytes)
    }

    /// Has `queue` run the `bytes` bytes of PM4 packets at `address`.
    pub fn submit(&mut self, queue: Queue, address: Address, bytes: u64) -> io::Result<()> {
        let kind = match queue {
            Queue::Graphics => kind::SUBMIT_GRAPHICS,
            Queue::Compute => kind::SUBMIT_COMPUTE,
        };
        self.header(kind, address, bytes)
    }

    /// Ends a frame. `presented` is the base of the colour surface that was shown, if known.
    pub fn end_frame(&mut self, presented: Option<Address>) -> io::Result<()> {
        self.header(kind::FRAME, presented.unwrap_or_default(), 0)
    }

    /// Names the program, surface, texture or buffer that starts at `address`.
    pub fn label(&mut self, address: Address, name: &str) -> io::Result<()> {
        self.record_with(kind::LABEL, address, name.as_bytes())
    }

    /// Opens a named region of events: at once, or when the next submission reaches the packet at `packet`.
    pub fn begin_marker(&mut self, name: &str, packet: Option<Address>) -> io::Result<()> {
        self.record_with(kind::BEGIN_MARKER, packet.unwrap_or_default(), name.as_bytes())
    }

    /// Closes the innermost open region: at once, or when the next submission reaches the packet at `packet`.
    pub fn end_marker(&mut self, packet: Option<Address>) -> io::Result<()> {
        self.header(kind::END_MARKER, packet.unwrap_or_default(), 0)
    }

    /// Records, for `wavelens compare`, the bytes that the emulator's own GPU path has at `address`: just after the
    /// packet at `packet` in the last submission, or else at this point of the capture. The replay is not changed.
    pub fn observe_bytes(&mut self, packet: Option<Address>, address: Address, bytes: &[u8]) -> io::Result<()> {
        self.tie(packet)?;
        self.record_with(kind::OBSERVED_BYTES, address, bytes)
    }

    /// Does as [`observe_bytes`](Self::observe_bytes) for the surface at `address`. `format` is a `VkFormat`, and
    /// `rows` holds `height` rows from the top down, `row_bytes` apart.
    pub fn observe_picture(
        &mut self,
        packet: Option<Address>,
        address: Address,
        format: u32,
        [width, height]: [u32; 2],
        row_bytes: u32,
        rows: &[u8],
    ) -> io::Result<()> {
        let shape = [format, width, height, row_bytes].map(u32::to_le_bytes);
        self.tie(packet)?;
        self.header(kind::OBSERVED_PICTURE, address, (size_of_val(&shape) + rows.len()) as u64)?;
        self.stream().write_all(shape.as_flattened())?;
        self.stream().write_all(rows)
    }

    /// Pushes out everything written so far, so that `wavelens --follow` sees it and a crash does not lose it.
    pub fn flush(&mut self) -> io::Result<()> {
        self.stream().flush()
    }

    /// Ends the capture and gives back the stream.
    pub fn finish(self) -> io::Result<W> {
        let mut out = match self.sink {
            Sink::Raw(out) => out,
            Sink::Compressed(encoder) => encoder.finish()?,
        };
        out.flush().map(|()| out)
    }

    fn stream(&mut self) -> &mut dyn Write {
        match &mut self.sink {
            Sink::Raw(out) => out,
            Sink::Compressed(encoder) => encoder,
        }
    }

    fn tie(&mut self, packet: Option<Address>) -> io::Result<()> {
        packet.map_or(Ok(()), |packet| self.header(kind::TIE, packet, 0))
    }

    fn header(&mut self, kind: u32, address: Address, size: u64) -> io::Result<()> {
        self.stream().write_all(&[&kind.to_le_bytes()[..], &address.get().to_le_bytes(), &size.to_le_bytes()].concat())
    }

    fn record_with(&mut self, kind: u32, address: Address, payload: &[u8]) -> io::Result<()> {
        self.header(kind, address, payload.len() as u64)?;
        self.stream().write_all(payload)
    }
}
