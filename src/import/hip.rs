//! Clang's offload bundles, which hold a HIP program's code objects: as a file, or as its section `.hip_fatbin`.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, bail, ensure};

use super::stream::listed;
use super::{Contents, Format, MAX_FILE_BYTES, MAX_PROGRAMS, bytes_at, elf};
use crate::shader::Dump;

pub const FORMAT: Format = Format {
    name: "a HIP bundle",
    recognises: |input| input.bytes.starts_with(MAGIC) || input.bytes.starts_with(COMPRESSED_MAGIC),
    read: |input| programs(input.path, input.bytes).map(Contents::Programs),
};

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";
/// Of all code objects together, once decompressed.
const MAX_BYTES: u64 = 4 * MAX_FILE_BYTES;

#[derive(Default)]
struct Found {
    dumps: Vec<Dump>,
    /// The targets of the code objects that were not read.
    others: Vec<String>,
    entries: usize,
    bytes: u64,
}

/// A program has one bundle for each of its source files, with zeros between them.
pub fn programs(path: &Path, mut bytes: &[u8]) -> anyhow::Result<Vec<Dump>> {
    let mut found = Found::default();
    while !bytes.is_empty() {
        let length = if bytes.starts_with(COMPRESSED_MAGIC) {
            let (bundle, length) = decompressed(bytes, MAX_BYTES.saturating_sub(found.bytes))?;
            found.bytes += bundle.len() as u64;
            found.read_bundle(path, &bundle).map(|_| length)?
        } else {
            found.read_bundle(path, bytes)?
        };
        bytes = &bytes[length..];
        bytes = &bytes[bytes.iter().position(|&byte| byte != 0).unwrap_or(bytes.len())..];
    }
    found.others.sort();
    found.others.dedup();
    let others = listed(found.others);
    let Some(first) = found.dumps.first_mut() else {
        bail!("it has no code for gfx103x or gfx1013, only for: {others}")
    };
    first.remarks.extend((!others.is_empty()).then(|| format!("the bundle's code for {others} was not read")));
    Ok(found.dumps)
}

impl Found {
    /// Returns the bundle's length.
    fn read_bundle(&mut self, path: &Path, bundle: &[u8]) -> anyhow::Result<usize> {
        ensure!(bundle.starts_with(MAGIC), "something else follows a bundle");
        let number =
            |at| bytes_at(bundle, at).map(|bytes| u64::from_le_bytes(bytes) as usize).context("it is cut short");
        let part = |at: usize, length| bundle.get(at..).and_then(|rest| rest.get(..length)).context("it is cut short");
        let (mut at, mut end) = (MAGIC.len() + 8, 0);
        for _ in 0..number(MAGIC.len())? {
            let (offset, object) = (number(at)?, part(number(at)?, number(at + 8)?)?);
            let name = part(at + 24, number(at + 16)?)?;
            (at, end) = (at + 24 + name.len(), end.max(offset + object.len()));
            (self.entries, self.bytes) = (self.entries + 1, self.bytes + object.len() as u64);
            ensure!(self.entries <= MAX_PROGRAMS, "it has more than the limit of {MAX_PROGRAMS} code objects");
            ensure!(self.bytes <= MAX_BYTES, "it holds more than the limit of {} MiB", MAX_BYTES >> 20);
            // Such as `hipv4-amdgcn-amd-amdhsa--gfx1030:xnack-`.
            let name = String::from_utf8_lossy(name);
            let Some(chip) = name.split(['-', ':']).find(|part| part.starts_with("gfx")) else { continue };
            if !elf::is_for_rdna2(object) {
                self.others.push(chip.to_owned());
                continue;
            }
            let functions = elf::functions(path, object).with_context(|| format!("its code for {chip}"))?;
            let named = |(name, dump): (String, _)| Dump { symbol: Some(format!("{chip}:{name}")), ..dump };
            self.dumps.extend(functions.into_iter().map(named));
            ensure!(self.dumps.len() <= MAX_PROGRAMS, "it has more than the limit of {MAX_PROGRAMS} functions");
        }
        Ok(at.max(end))
    }
}

/// The bundle that `bytes` start with, and its compressed length.
fn decompressed(bytes: &[u8], limit: u64) -> anyhow::Result<(Vec<u8>, usize)> {
    const ZSTD: u16 = 1;
    let [version, method] = [4, 6].map(|at| bytes_at(bytes, at).map_or(0, u16::from_le_bytes));
    ensure!(method == ZSTD, "it is compressed with zlib; `clang-offload-bundler --unbundle` gives its code objects");
    // The versions differ in which sizes they give, and how wide those are.
    let header_bytes = match version {
        1 => 20,
        2 => 24,
        3 => 32,
        _ => bail!("it is compressed in version {version} of the format, and 1 to 3 are read"),
    };
    let (mut rest, mut bundle) = (bytes.get(header_bytes..).context("it is cut short")?, Vec::new());
    zstd::Decoder::with_buffer(&mut rest)?.single_frame().take(limit + 1).read_to_end(&mut bundle)?;
    ensure!(bundle.len() as u64 <= limit, "it holds more than the limit of {} MiB", MAX_BYTES >> 20);
    Ok((bundle, bytes.len() - rest.len()))
}
