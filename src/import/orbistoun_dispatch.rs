//! The folder in which Orbistoun saves one dispatch. Its `dispatch.txt` names the other files, a line each.
//!
//! The folder holds no packets, so they are written here from the launch state in `translation.json`.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::stream::{MAX_MEMORY_BYTES, Region};
use super::{Contents, Format, Input, Stream, hex_number, orbistoun_translations, text_of, words_of};
use crate::capture::{Address, Queue, Span};
use crate::isa::{Target, WaveSize};
use crate::pm4::{PacketHeader, PacketOpcode, Register};
use crate::refusal::Stage;
use crate::shader::Dump;

pub const FORMAT: Format = Format {
    name: "a dispatch of Orbistoun",
    recognises: |input| input.text.trim_start().starts_with("# a guest compute dispatch"),
    read,
};

const MAX_LINES: usize = 4096;

pub fn manifest_in(folder: &Path) -> Option<PathBuf> {
    Some(folder.join("dispatch.txt")).filter(|manifest| manifest.is_file())
}

#[derive(Default)]
struct Manifest<'a> {
    groups: Option<[u32; 3]>,
    /// The block that holds the user data.
    push: Vec<u32>,
    /// The program's address, its file and that of its context.
    source: Option<(Address, &'a str, &'a str)>,
    /// Each file of memory with its start, and its length if the file is padded.
    files: Vec<(&'a str, Address, Option<u64>)>,
    /// The window's file, if only the context says where it lies.
    unplaced_window: Option<&'a str>,
    /// Buffers that the program only stores to, or that are part of another.
    unsaved: Vec<Span>,
    stored_only: usize,
    unplaced_buffers: usize,
    images: usize,
    is_after_run: bool,
}

#[derive(Deserialize)]
struct UserData {
    count: u32,
    block_offset: u32,
    dx10_clamp: Option<bool>,
    local_words: Option<u32>,
    compute: ComputeInputs,
}

#[derive(Deserialize)]
struct ComputeInputs {
    workgroup_ids: [bool; 3],
    thread_id_components: u32,
    threads: [u16; 3],
    partial: Option<PartialGroups>,
    #[serde(default)]
    first_thread: u32,
}

#[derive(Deserialize)]
struct PartialGroups {
    threads: [u32; 3],
}

fn number<T: TryFrom<u64>>(text: &str) -> anyhow::Result<T> {
    let number = if text.starts_with("0x") {
        hex_number(text)
    } else {
        text.parse::<u64>().ok().and_then(|it| it.try_into().ok())
    };
    number.with_context(|| format!("`{text}` is not a number that fits"))
}

impl<'a> Manifest<'a> {
    fn read_line(&mut self, line: &'a str) -> anyhow::Result<()> {
        let fields: Vec<_> = line.split_whitespace().collect();
        let (fields, span) = match &fields[..] {
            [rest @ .., "at", start, "bytes", bytes] => {
                (rest, Some(Span::new(Address::new(number(start)?), number(bytes)?)))
            }
            all => (all, None),
        };
        match (fields, span) {
            ([] | ["program" | "reason" | "ordinal" | "module", ..], _) => {}
            (["groups", x, y, z], _) => self.groups = Some([number(x)?, number(y)?, number(z)?]),
            (["push", words @ ..], _) => self.push = words.iter().map(|word| number(word)).collect::<Result<_, _>>()?,
            (&["source", at, code, context], _) => self.source = Some((Address::new(number(at)?), code, context)),
            (&["memory", file] | &["buffer", "words", file], Some(span)) => {
                self.files.push((file, span.start, Some(span.bytes)));
            }
            (&["memory", file], None) => self.unplaced_window = Some(file),
            (["buffer", kind @ ("unread" | "alias"), ..], Some(span)) => {
                self.unsaved.push(span);
                self.stored_only += usize::from(*kind == "unread");
            }
            (["buffer", ..], None) => self.unplaced_buffers += 1,
            (&["guest", file, at], _) => self.files.push((file, Address::new(number(at)?), None)),
            (["guest-state", when], _) => self.is_after_run = *when == "after",
            (["image", ..], _) => self.images += 1,
            _ => bail!("it is not a line that Orbistoun is known to write"),
        }
        Ok(())
    }

    /// What the folder lacks for an exact replay.
    fn remarks(&self) -> impl Iterator<Item = String> {
        let counted = [
            (self.images, "images that are missing, as they are saved without an address"),
            (self.unplaced_buffers, "buffers that are missing, as they are saved without an address"),
            (self.stored_only, "buffers that start as zeros, as the program only stores to them"),
        ];
        let counted =
            counted.into_iter().filter(|&(count, _)| count > 0).map(|(count, what)| format!("{what}: {count}"));
        let after = self.is_after_run.then(|| "the guest pages were saved after the dispatch had run".to_owned());
        counted.chain(after)
    }
}

fn read(input: &Input) -> anyhow::Result<Contents> {
    ensure!(input.text.lines().count() <= MAX_LINES, "it has more than the limit of {MAX_LINES} lines");
    let mut manifest = Manifest::default();
    for (number, line) in (1..).zip(input.text.lines()).filter(|(_, line)| !line.trim_start().starts_with('#')) {
        manifest.read_line(line).with_context(|| format!("line {number}"))?;
    }
    let (address, code_file, context_file) =
        manifest.source.context("it has no `source` line, so it holds only SPIR-V and no guest program")?;
    let (code_path, code) = input.beside(code_file)?;
    ensure!(code.len() >= 4, "{code_file} is empty");
    let context = input.beside(context_file).and_then(|(path, bytes)| {
        Ok((path, serde_json::from_str::<Value>(&text_of(&bytes)).with_context(|| context_file.to_owned())?))
    });
    let known = context.as_ref().map_or(&Value::Null, |(_, context)| context);
    let mut program = orbistoun_translations::described(Dump::new(&code_path, words_of(&code)), known);
    (program.stated.stage, program.symbol) = (Some(Stage::Compute), Some(address.to_string()));

    let packets =
        context.and_then(|(path, context)| Ok((packets(&manifest, address, &program, &context)?, path, context)));
    let (words, context_path, context) = match packets {
        Ok(parts) => parts,
        Err(error) => {
            program.remarks.push(format!("only the program of this Orbistoun dispatch is read: {error:#}"));
            return Ok(Contents::Programs(vec![program]));
        }
    };
    let mut stream = Stream { queue: Queue::Compute, target: Some(Target::Gfx1013), ..Stream::new(input, words) };
    stream.origin.files.extend([code_path, context_path]);
    stream.origin.remarks.extend(manifest.remarks());
    stream.remark("the folder does not give the program's float mode, so the usual one is assumed");
    stream.regions.extend(manifest.unsaved.iter().copied().map(Region::zeros));

    // A program without a window has one at address 0.
    let [low, high] = ["base", "high"].map(|half| context["window"][half].as_u64().unwrap_or(0) as u32);
    let window = Some(Address::from_words(low, high)).filter(|&start| start != Address::NULL);
    let window = manifest.unplaced_window.zip(window).map(|(file, start)| (file, start, None));
    let mut room = MAX_MEMORY_BYTES;
    for (file, start, length) in window.into_iter().chain(manifest.files) {
        let (path, mut bytes) = input.beside(file)?;
        let too_much = || format!("its files hold more than the limit of {} GiB", MAX_MEMORY_BYTES >> 30);
        room = room.checked_sub(bytes.len() as u64).with_context(too_much)?;
        bytes.truncate(length.map_or(usize::MAX, |length| length as usize));
        stream.regions.push(Region::of(start, bytes));
        stream.origin.files.push(path);
    }
    stream.regions.push(Region::of(address, code));
    stream.programs.push(program);
    Ok(Contents::Packets(stream))
}

/// Sets the compute registers, and dispatches.
fn packets(manifest: &Manifest, code: Address, program: &Dump, context: &Value) -> anyhow::Result<Vec<u32>> {
    /// The block holds 32 words of user data, the last group's index, and then that group's size.
    const LAST_GROUP_SIZE: usize = 35;
    /// All VGPRs; denormals are kept, but for 32-bit floats.
    const RESOURCES: u32 = 0xc0 << 12 | 0x3f;
    let UserData { count, block_offset, dx10_clamp, local_words, compute } =
        UserData::deserialize(&context["user_data"]).context("its context gives no launch state")?;
    let wave = program.stated.wave.context("its context gives no wave size")?;
    let [x, y, z] = manifest.groups.context("it has no `groups` line")?;
    let user_data = manifest.push.get(block_offset as usize..).and_then(|words| words.get(..count as usize));
    let user_data = user_data.filter(|_| count <= 16).context("its `push` line does not hold the user data")?;
    ensure!(compute.first_thread == 0, "it runs only a part of each workgroup");
    ensure!((1..=3).contains(&compute.thread_id_components), "a thread id has 1 to 3 components");
    ensure!(code.get().is_multiple_of(256), "the program's address is no multiple of 256");

    let pushed_size = manifest.push.get(LAST_GROUP_SIZE..).and_then(|words| words.first_chunk().copied());
    let last_group = compute.partial.map(|partial| pushed_size.unwrap_or(partial.threads));
    let threads =
        [0, 1, 2].map(|axis| last_group.map_or(0, |size| size[axis] << 16) | u32::from(compute.threads[axis]));
    let group_ids: u32 = (7..).zip(compute.workgroup_ids).map(|(bit, is_on)| u32::from(is_on) << bit).sum();
    // Orbistoun gives 1 KiB to a program that declares no LDS.
    let lds_granules = local_words.unwrap_or(256).div_ceil(128).min(128);
    let resources = [
        RESOURCES | u32::from(dx10_clamp.unwrap_or(true)) << 21,
        lds_granules << 15 | (compute.thread_id_components - 1) << 11 | group_ids | count << 1,
    ];
    let mut words = Vec::new();
    for (first, values) in [
        (Register::COMPUTE_PGM_LO, &[(code.get() >> 8) as u32, (code.get() >> 40) as u32][..]),
        (Register::COMPUTE_PGM_RSRC1, &resources),
        (Register::COMPUTE_NUM_THREAD_X, &threads),
        (Register::COMPUTE_USER_DATA_0, user_data),
    ] {
        if !values.is_empty() {
            let header = PacketHeader::new(PacketOpcode::SET_SH_REG, 1 + values.len());
            words.extend([header.0, (first.0 - Register::SH_BASE.0) / 4].iter().chain(values));
        }
    }
    // CS_W32_EN, FORCE_START_AT_000, PARTIAL_TG_EN and COMPUTE_SHADER_EN.
    let initiator = u32::from(wave == WaveSize::Wave32) << 15 | 1 << 2 | u32::from(last_group.is_some()) << 1 | 1;
    words.extend([PacketHeader::new(PacketOpcode::DISPATCH_DIRECT, 4).0, x, y, z, initiator]);
    Ok(words)
}
