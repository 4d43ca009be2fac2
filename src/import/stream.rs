//! One submission and what is known of its memory, and the capture that is made of them.

use std::io::{BufWriter, Seek, Write};
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};

use super::unmapped_targets::unmapped_targets;
use super::{Input, hex, packets, read_at_most, text_of};
use crate::capture::{Address, Capture, CaptureWriter, Dialect, GuestChip, GuestMemory, Origin, Queue, Span};
use crate::isa::Target;
use crate::output::{blame_temporary_folder, temporary_file};
use crate::shader::Dump;

/// All the bytes that come with a stream. They pass through RAM.
pub(super) const MAX_MEMORY_BYTES: u64 = 4 << 30;
/// For a stream whose own address is unknown. It lies above the addresses that drivers hand out.
const STREAM_ADDRESS: Address = Address::new(0xffff_0000_0000);
const CONSOLE: GuestChip = GuestChip { chip: 1013, address_config: 0x0010_0044 };

pub struct Stream {
    pub(super) words: Vec<u32>,
    pub(super) address: Option<Address>,
    pub(super) queue: Queue,
    pub(super) target: Option<Target>,
    pub(super) dialect: Option<Dialect>,
    /// Why it is taken for a GCN stream, if it is.
    pub(super) gcn: Option<&'static str>,
    /// Where they overlap, the later one's bytes hold.
    pub(super) regions: Vec<Region>,
    /// Named ranges of the words, in order.
    pub(super) markers: Vec<(Range<usize>, String)>,
    pub(super) origin: Origin,
    /// Those that the file gives by themselves, so that they can be read without a replay.
    pub programs: Vec<Dump>,
}

/// Guest memory. What `bytes` does not fill is zeros.
pub(super) struct Region {
    pub span: Span,
    pub bytes: Vec<u8>,
    pub label: Option<String>,
}

impl Region {
    pub fn of(start: Address, bytes: Vec<u8>) -> Self {
        Self { span: Span::new(start, bytes.len() as u64), bytes, label: None }
    }

    pub fn zeros(span: Span) -> Self {
        Self { span, bytes: Vec::new(), label: None }
    }
}

/// What the user knows about a stream, and its file does not say.
#[derive(Clone, Default)]
pub struct Additions {
    pub target: Option<Target>,
    pub dialect: Option<Dialect>,
    pub memory: Vec<GivenMemory>,
}

impl Additions {
    pub fn is_empty(&self) -> bool {
        self.target.is_none() && self.dialect.is_none() && self.memory.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GivenMemory {
    /// Hex text if its name ends in `.hex`, and else raw bytes.
    File(Address, PathBuf),
    Zeros(Span),
}

impl Stream {
    pub(super) fn new(input: &Input, words: Vec<u32>) -> Self {
        Self {
            words,
            address: None,
            queue: Queue::Graphics,
            target: None,
            dialect: None,
            gcn: None,
            regions: Vec::new(),
            markers: Vec::new(),
            origin: Origin { files: vec![input.path.to_owned()], remarks: Vec::new() },
            programs: Vec::new(),
        }
    }

    pub(super) fn remark(&mut self, remark: impl Into<String>) {
        self.origin.remarks.push(remark.into());
    }

    /// Whether anything but the packets is known.
    pub fn has_memory(&self) -> bool {
        !self.regions.is_empty()
    }

    /// The bytes of memory that may still be added.
    pub(super) fn room(&self) -> u64 {
        MAX_MEMORY_BYTES.saturating_sub(self.regions.iter().map(|region| region.bytes.len() as u64).sum())
    }

    /// Sessions store the capture's hash, so a file must give the same records in every version.
    pub fn into_capture(mut self, additions: &Additions) -> anyhow::Result<Capture> {
        self.add(additions)?;
        let file = temporary_file()?;
        let mut out = BufWriter::new(&file);
        let origin = self.write(&mut out).map_err(|error| match error.downcast() {
            Ok(error) => blame_temporary_folder(error).into(),
            Err(error) => error,
        })?;
        drop(out);
        (&file).rewind()?;
        Ok(Capture::imported(file, origin)?)
    }

    fn add(&mut self, additions: &Additions) -> anyhow::Result<()> {
        if let Some(sign) = self.gcn.filter(|_| additions.target.is_none()) {
            bail!("this is {sign}; GCN is not replayed. If it is for RDNA2 after all, give --target");
        }
        for given in &additions.memory {
            let region = match given {
                GivenMemory::Zeros(span) => Region::zeros(*span),
                GivenMemory::File(start, path) => {
                    let is_hex = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("hex"));
                    let read = || {
                        let bytes = read_at_most(path, self.room())?;
                        let bytes = if is_hex { hex::bytes(&text_of(&bytes))? } else { bytes };
                        ensure!(!bytes.is_empty(), "it holds no {}", if is_hex { "hex text" } else { "bytes" });
                        Ok(bytes)
                    };
                    let bytes = read().with_context(|| format!("the memory in {}", path.display()))?;
                    self.origin.files.push(path.clone());
                    Region::of(*start, bytes)
                }
            };
            self.regions.push(region);
        }
        (self.target, self.dialect) = (additions.target.or(self.target), additions.dialect.or(self.dialect));
        if self.target.is_none() && (self.dialect.is_some() || packets::is_of_a_console(&self.words)) {
            if additions.is_empty() {
                self.remark("this looks like a PlayStation 5's stream; give --target gfx1013, or its --memory");
            } else {
                self.target = Some(Target::Gfx1013);
                self.remark("the stream has a PlayStation 5's packets, so --target gfx1013 is assumed");
            }
        }
        Ok(())
    }

    fn write(mut self, out: impl Write) -> anyhow::Result<Origin> {
        let bytes: Vec<u8> = self.words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let commands = Span::new(self.address.unwrap_or(STREAM_ADDRESS), bytes.len() as u64);
        ensure!(
            self.address.is_some() || !self.regions.iter().any(|region| region.span.overlaps(commands)),
            "memory may not lie at {STREAM_ADDRESS}, where the stream is put"
        );
        let has_memory = self.has_memory();
        self.regions.push(Region::of(commands.start, bytes));

        let mut capture = CaptureWriter::new(out)?;
        self.dialect.iter().try_for_each(|dialect| capture.producer(&dialect.to_string()))?;
        let chip = self.target.map(|target| match target {
            Target::Gfx1013 => CONSOLE,
            Target::Gfx1030 => GuestChip { chip: 1030, ..GuestChip::default() },
        });
        chip.iter().try_for_each(|chip| capture.device(chip.chip, chip.address_config))?;
        let mut memory = write_regions(std::mem::take(&mut self.regions), &mut capture)?;
        if has_memory {
            let targets = unmapped_targets(&mut memory, chip.unwrap_or_default(), self.dialect, self.queue, commands);
            targets.iter().try_for_each(|target| capture.map(target.start, target.bytes))?;
            if !targets.is_empty() {
                let places = listed(targets.iter().map(|target| target.start.to_string()));
                self.remark(format!("render targets start as zeros, since their memory is not given: {places}"));
            }
        }
        for (words, name) in &self.markers {
            capture.begin_marker(name, Some(commands.start + 4 * words.start as u64))?;
            capture.end_marker(Some(commands.start + 4 * words.end as u64))?;
        }
        capture.submit(self.queue, commands.start, commands.bytes)?;
        capture.end_frame(None)?;
        capture.finish()?;
        Ok(self.origin)
    }
}

/// Returns the memory as the capture has it.
fn write_regions(regions: Vec<Region>, capture: &mut CaptureWriter<impl Write>) -> anyhow::Result<GuestMemory> {
    let mut memory = GuestMemory::default();
    for span in Span::merged(regions.iter().map(|region| region.span).filter(|span| span.bytes > 0).collect()) {
        ensure!(span.end() <= 1 << 48, "the memory of {span} runs past the 48-bit address space");
        capture.map(span.start, span.bytes)?;
        // Merged spans do not overlap.
        _ = memory.map(span);
    }
    for Region { span, bytes, label } in regions {
        label.iter().try_for_each(|label| capture.label(span.start, label))?;
        if !bytes.is_empty() {
            capture.write(span.start, &bytes)?;
            memory.write(span.start, &bytes)?;
        }
    }
    Ok(memory)
}

/// The first few of a list, for a message.
pub(super) fn listed(items: impl IntoIterator<Item = String>) -> String {
    const SHOWN: usize = 6;
    let items: Vec<_> = items.into_iter().collect();
    let more = if items.len() > SHOWN { format!(" and {} more", items.len() - SHOWN) } else { String::new() };
    items[..items.len().min(SHOWN)].join(", ") + &more
}
