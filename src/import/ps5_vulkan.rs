//! The JSON files in PS5_Vulkan's `golden/`: streams and memory that were recorded on a console.
//!
//! A frame has everything in one file. A driver's submission has its programs in the `run-1.json` beside it.

use std::collections::BTreeMap;

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::stream::{Region, listed};
use super::{Contents, Format, Input, MAX_FILE_BYTES, Stream, hex_number, text_of};
use crate::capture::{Address, Span};
use crate::isa::Target;

pub const FORMAT: Format = Format { name: "a recording of PS5_Vulkan", recognises, read };

const RUN_FILE: &str = "run-1.json";
/// Of all images together. A file lists only their chunks that are not zero.
const MAX_IMAGE_BYTES: u64 = 4 * MAX_FILE_BYTES;

fn recognises(input: &Input) -> bool {
    ["\"schema\"", "\"regions\""].iter().all(|key| input.text.contains(key))
}

/// Hex text, or a plain number.
#[derive(Clone, Copy, Default)]
struct Number(u64);

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let number = value.as_u64().or_else(|| hex_number(value.as_str()?));
        number.map(Self).ok_or_else(|| serde::de::Error::custom("expected a number, or one as hex text"))
    }
}

#[derive(Deserialize)]
struct Versioned {
    schema: u32,
    kind: Option<String>,
}

/// A range of memory, with its contents if they were recorded.
#[derive(Default, Deserialize)]
struct Allocation {
    address: Number,
    bytes: Number,
    #[serde(flatten)]
    image: Image,
    test: Option<String>,
}

#[derive(Default, Deserialize)]
struct Image {
    /// By byte offset. Each is words of 8 hex digits.
    chunks: Option<BTreeMap<String, String>>,
    fnv1a64: Option<Number>,
}

#[derive(Deserialize)]
struct Frame {
    regions: BTreeMap<String, Allocation>,
    command: Command,
    #[serde(default)]
    calls: Vec<Call>,
    workspace: Image,
    #[serde(default)]
    stages: Vec<Allocation>,
}

#[derive(Deserialize)]
struct Command {
    offset: Number,
    words: Vec<Number>,
}

/// A call of the console's library, and the range of words that it wrote.
#[derive(Deserialize)]
struct Call {
    name: String,
    words: [usize; 2],
}

#[derive(Deserialize)]
struct Submission {
    source: Value,
    test: String,
    words: Vec<Number>,
    regions: Vec<Allocation>,
}

#[derive(Deserialize)]
struct Run {
    source: Value,
    stages: Vec<Allocation>,
    regions: BTreeMap<String, Allocation>,
}

fn read(input: &Input) -> anyhow::Result<Contents> {
    let Versioned { schema, kind } = serde_json::from_str(&input.text)?;
    ensure!(schema == 1, "it has schema {schema}, and only 1 is read");
    let (mut stream, allocations) = match kind.as_deref() {
        None => frame(input, serde_json::from_str(&input.text)?)?,
        Some("driver-submission") => submission(input, serde_json::from_str(&input.text)?)?,
        Some("driver-run") => bail!("it holds what a run's submissions share, and no commands; open one of those"),
        Some(kind) => bail!("its kind, `{kind}`, is not read"),
    };
    stream.target = Some(Target::Gfx1013);
    add_memory(&mut stream, allocations)?;
    Ok(Contents::Packets(stream))
}

/// Each allocation comes with its name, if it has one.
type Recording = (Stream, Vec<(Option<String>, Allocation)>);

fn stream_of(input: &Input, words: &[Number]) -> anyhow::Result<Stream> {
    ensure!(!words.is_empty(), "it holds no commands");
    let words: Result<_, _> = words.iter().map(|word| u32::try_from(word.0)).collect();
    Ok(Stream::new(input, words.context("one of its words has more than 32 bits")?))
}

fn frame(input: &Input, Frame { mut regions, command, calls, workspace, stages }: Frame) -> anyhow::Result<Recording> {
    let mut stream = stream_of(input, &command.words)?;
    let stage = regions.get_mut("stage").context("it has no region `stage`")?;
    stream.address = Some(Address::new(stage.address.0) + command.offset.0);
    stage.image = workspace;
    let mut end = 0;
    for Call { name, words: [first, last] } in calls {
        ensure!(end <= first && first <= last && last <= stream.words.len(), "the words of {name} are out of order");
        stream.markers.extend((first < last).then_some((first..last, name)));
        end = last;
    }
    let named = regions.into_iter().map(|(name, region)| (Some(name), region));
    Ok((stream, named.chain(stages.into_iter().map(|stage| (None, stage))).collect()))
}

fn submission(input: &Input, Submission { source, test, words, regions }: Submission) -> anyhow::Result<Recording> {
    let mut stream = stream_of(input, &words)?;
    let read_run = || {
        let (path, bytes) = input.beside(RUN_FILE)?;
        let run: Run = serde_json::from_str(&text_of(&bytes)).context(RUN_FILE)?;
        ensure!(run.source == source, "{RUN_FILE} is of another run");
        Ok((path, run))
    };
    let mut allocations = Vec::new();
    match read_run() {
        Ok((path, run)) => {
            stream.origin.files.push(path);
            allocations.extend(run.regions.into_iter().map(|(name, region)| (Some(name), region)));
            allocations.extend(run.stages.into_iter().map(|stage| (None, stage)));
            allocations.retain(|(_, allocation)| allocation.test.as_ref().is_none_or(|name| *name == test));
        }
        Err(error) => stream.remark(format!("the programs are missing, as {error:#}")),
    }
    allocations.extend(regions.into_iter().map(|region| (None, region)));
    Ok((stream, allocations))
}

fn add_memory(stream: &mut Stream, allocations: Vec<(Option<String>, Allocation)>) -> anyhow::Result<()> {
    let (mut room, mut unrecorded, mut changed) = (MAX_IMAGE_BYTES, BTreeMap::new(), Vec::new());
    let mut recorded = Vec::new();
    for (label, Allocation { address, bytes, image, .. }) in allocations {
        let span = Span::new(Address::new(address.0), bytes.0);
        let Some(chunks) = &image.chunks else {
            unrecorded.entry(span).or_insert_with(|| label.clone().unwrap_or(span.start.to_string()));
            stream.regions.push(Region { label, ..Region::zeros(span) });
            continue;
        };
        let too_much = || format!("its memory is larger than the limit of {} MiB", MAX_IMAGE_BYTES >> 20);
        room = room.checked_sub(span.bytes).with_context(too_much)?;
        let bytes = expanded(chunks, span.bytes as usize).with_context(|| format!("the memory at {}", span.start))?;
        changed.extend(image.fnv1a64.filter(|hash| hash.0 != fnv1a64(&bytes)).map(|_| span.start.to_string()));
        stream.regions.push(Region { label, ..Region::of(span.start, bytes) });
        recorded.push(span);
    }
    recorded.iter().for_each(|span| _ = unrecorded.remove(span));
    if !unrecorded.is_empty() {
        stream.remark(format!(
            "these regions start as zeros, since they were not recorded: {}",
            listed(unrecorded.into_values())
        ));
    }
    if !changed.is_empty() {
        stream.remark(format!("the memory at {} does not have its recorded hash", listed(changed)));
    }
    Ok(())
}

fn expanded(chunks: &BTreeMap<String, String>, length: usize) -> anyhow::Result<Vec<u8>> {
    let mut image = vec![0; length];
    for (offset, digits) in chunks {
        let place = hex_number(offset).and_then(|start: usize| image.get_mut(start..)?.get_mut(..digits.len() / 2));
        let place = place.with_context(|| format!("the chunk at `{offset}` lies outside it"))?;
        for (bytes, digits) in place.chunks_mut(4).zip(digits.as_bytes().chunks(8)) {
            let word = str::from_utf8(digits).ok().filter(|digits| digits.len() == 8).and_then(hex_number::<u32>);
            bytes.copy_from_slice(
                &word.with_context(|| format!("the chunk at {offset} is not words in hex"))?.to_le_bytes(),
            );
        }
    }
    Ok(image)
}

fn fnv1a64(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
