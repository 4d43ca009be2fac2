//! Opens what emulators, drivers and compilers write: programs as [`Dump`]s, and command streams as captures.
//!
//! What a file is comes from its bytes, not from its extension. Each format is one file, and one line of [`FORMATS`].

mod agc;
mod disassembly;
mod elf;
mod folder;
mod foreign;
mod hex;
mod hip;
mod kyty;
mod orbistoun_dispatch;
mod orbistoun_translations;
mod packets;
mod pal;
mod ps5_vulkan;
mod ring;
mod sharpemu;
mod split;
mod stage;
mod stream;
#[cfg(test)]
mod tests;
mod unmapped_targets;
mod words;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};

pub use folder::Folder;
pub use stream::{Additions, GivenMemory, Stream};

use crate::capture::Capture;
use crate::shader::Dump;

const MAX_FILE_BYTES: u64 = 64 << 20;
/// The most programs that are read from one file, since each keeps its own copy of its words.
const MAX_PROGRAMS: usize = 4096;

/// The first that recognises a file reads it. Each stands with the name of its fuzz target.
pub const FORMATS: [(&str, Format); 11] = [
    ("elf", elf::FORMAT),
    ("agc", agc::FORMAT),
    ("hip", hip::FORMAT),
    ("ring", ring::FORMAT),
    ("ps5_vulkan", ps5_vulkan::FORMAT),
    ("orbistoun_translations", orbistoun_translations::FORMAT),
    ("orbistoun_dispatch", orbistoun_dispatch::FORMAT),
    ("kyty", kyty::FORMAT),
    ("sharpemu", sharpemu::FORMAT),
    ("disassembly", disassembly::FORMAT),
    ("words", words::FORMAT),
];

pub struct Format {
    /// What messages call such a file.
    name: &'static str,
    recognises: fn(&Input) -> bool,
    /// Takes any bytes, recognised or not.
    pub read: fn(&Input) -> anyhow::Result<Contents>,
}

pub enum Contents {
    Programs(Vec<Dump>),
    Folder(Folder),
    Packets(Stream),
    Capture,
}

#[derive(Debug, thiserror::Error)]
pub enum DumpError {
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file is of a kind that is not read, is damaged, or is past a limit.
    #[error("{0:#}")]
    Unusable(anyhow::Error),
}

/// One file to be read.
pub struct Input<'a> {
    path: &'a Path,
    bytes: &'a [u8],
    /// Its lines end in `\n`. It is empty if the file is not text.
    text: String,
    /// Reads another file that this one needs.
    read_other: &'a dyn Fn(&Path) -> io::Result<Vec<u8>>,
}

impl<'a> Input<'a> {
    pub fn new(path: &'a Path, bytes: &'a [u8], read_other: &'a dyn Fn(&Path) -> io::Result<Vec<u8>>) -> Self {
        Self { path, bytes, text: text_of(bytes), read_other }
    }

    fn file_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The path and the bytes of a file in the same folder. A file may not name one that lies elsewhere.
    fn beside(&self, name: &str) -> anyhow::Result<(PathBuf, Vec<u8>)> {
        anyhow::ensure!(Path::new(name).file_name() == Some(name.as_ref()), "`{name}` is not a file of this folder");
        let path = self.path.with_file_name(name);
        let bytes = (self.read_other)(&path).with_context(|| format!("{name} cannot be read"))?;
        Ok((path, bytes))
    }

    pub fn parse(&self) -> anyhow::Result<Contents> {
        if let Some(what) = foreign::name(self) {
            return Err(anyhow!("this is {what}"));
        }
        // A reader that passes over the lines it does not know would lose these.
        if let Some(line) = self.text.lines().position(|line| line.contains('\x1b')) {
            return Err(anyhow!("line {} has a terminal's colour codes; save the text without them", line + 1));
        }
        let mut formats = FORMATS.into_iter().map(|(_, format)| format);
        let Format { name, read, .. } = formats.find(|format| (format.recognises)(self)).unwrap_or(words::FORMAT);
        // Bare words have no mark of their own, so nothing says that the file was meant as such.
        if name == words::FORMAT.name { read(self) } else { read(self).with_context(|| format!("read as {name}")) }
    }
}

/// Machine code is never taken for text: s_endpgm alone has two zero bytes.
fn text_of(bytes: &[u8]) -> String {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains(|letter: char| letter < '\t') {
        return String::new();
    }
    text.replace("\r\n", "\n").replace('\r', "\n")
}

pub fn read(path: &Path) -> Result<Contents, DumpError> {
    match orbistoun_dispatch::manifest_in(path) {
        Some(manifest) => read_file(&manifest),
        None if path.is_dir() => folder::read(path).map(Contents::Folder),
        None => read_file(path),
    }
}

fn read_file(path: &Path) -> Result<Contents, DumpError> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    (&mut file).take(8).read_to_end(&mut bytes)?;
    if Capture::is_signature(&bytes) {
        return Ok(Contents::Capture);
    }
    // Another tool's capture is named however large it is.
    if foreign::by_signature(&bytes).is_none() {
        read_rest(file, &mut bytes, MAX_FILE_BYTES)?;
    }
    // Opening a pipe that a file names could wait for ever.
    let read_other = |path: &Path| match path.metadata()?.is_file() {
        true => read_at_most(path, stream::MAX_MEMORY_BYTES),
        false => Err(io::Error::other("it is not a regular file")),
    };
    Input::new(path, &bytes, &read_other).parse().map_err(DumpError::Unusable)
}

fn read_at_most(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    read_rest(File::open(path)?, &mut bytes, limit).map(|()| bytes)
}

fn read_rest(file: File, bytes: &mut Vec<u8>, limit: u64) -> io::Result<()> {
    // A pipe or a device has no length.
    if file.metadata()?.len() > limit || file.take(limit + 1).read_to_end(bytes).map(|_| bytes.len() as u64)? > limit {
        return Err(io::Error::other(format!("the file is larger than the limit of {} MiB", limit >> 20)));
    }
    Ok(())
}

/// Whether `path` is a file, or a folder that stands for one stream. Reading anything else could take for ever.
pub fn is_stored(path: &Path) -> io::Result<bool> {
    Ok(path.metadata()?.is_file() || orbistoun_dispatch::manifest_in(path).is_some())
}

/// Opens a capture, or makes one of a command stream and the user's `additions`.
pub fn open_capture(path: &Path, additions: &Additions) -> Result<Capture, DumpError> {
    // A pipe cannot be read a second time, so it is taken for a capture unless the additions say otherwise.
    let is_pipe = !path.is_dir() && !is_stored(path)?;
    let contents = if is_pipe && additions.is_empty() { Ok(Contents::Capture) } else { read(path) };
    let problem = match contents {
        Ok(Contents::Packets(stream)) => return stream.into_capture(additions).map_err(DumpError::Unusable),
        Ok(Contents::Capture) if additions.is_empty() => return Ok(Capture::open(path)?),
        Ok(Contents::Capture) => anyhow!("a capture states its own chip, dialect and memory, so leave those flags out"),
        // The capture reader says best what is wrong with a file that was meant as a capture.
        _ if is_named_as_capture(path) => return Ok(Capture::open(path)?),
        Ok(Contents::Programs(dumps)) => {
            let remark = dumps.first().and_then(|dump| dump.remarks.first()).map(|remark| format!(" ({remark})"));
            let remark = remark.unwrap_or_default();
            anyhow!("this is not a capture or a command stream{remark}; `wavelens shader` reads it as shader code")
        }
        Ok(Contents::Folder(_)) => anyhow!("this is a folder of shaders, which `wavelens shader` reads"),
        Err(error) => return Err(error),
    };
    Err(DumpError::Unusable(problem))
}

pub fn is_named_as_capture(path: &Path) -> bool {
    !path.is_dir() && path.file_name().is_some_and(|name| name.to_string_lossy().contains(".pm4log"))
}

/// Bytes after the last whole word are left out, like any others after a program's end.
fn words_of(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// The `N` bytes at `offset`, if there are as many.
fn bytes_at<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

/// Hexadecimal digits, with or without `0x`.
fn hex_number<T: TryFrom<u64>>(text: &str) -> Option<T> {
    let digits = text.trim().strip_prefix("0x").unwrap_or(text.trim());
    T::try_from(u64::from_str_radix(digits, 16).ok()?).ok()
}
