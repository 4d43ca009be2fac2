//! Reads a file or a folder of dumps. What a file is comes from its bytes, not from its extension.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::{Choices, elf, hex, packets};
use crate::capture::Capture;

const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_FOLDER_FILES: usize = 100_000;
/// Only files with these extensions are read from a folder.
const EXTENSIONS: [&str; 8] = ["bin", "gcn", "hex", "txt", "o", "elf", "co", "hsaco"];
const S_ENDPGM: u32 = 0xbf81_0000;

/// One program's words, which may run on past its end.
#[derive(Clone, Debug, PartialEq)]
pub struct Dump {
    pub path: PathBuf,
    /// The function's name, in an object that has several.
    pub symbol: Option<String>,
    pub words: Vec<u32>,
    /// What the file itself says about how to read the words.
    pub stated: Choices,
}

impl Dump {
    pub fn new(path: &Path, words: Vec<u32>) -> Self {
        Self { path: path.to_owned(), symbol: None, words, stated: Choices::default() }
    }

    /// The file's name, and the function's.
    pub fn name(&self) -> String {
        let file = self.path.file_name().unwrap_or_default().to_string_lossy();
        self.symbol.as_ref().map_or_else(|| file.to_string(), |symbol| format!("{file}:{symbol}"))
    }
}

pub enum Contents {
    Programs(Vec<Dump>),
    Folder(Folder),
    /// A bare PM4 stream, wrapped as the bytes of a capture with one submission.
    Packets(Vec<u8>),
    Capture,
}

#[derive(Default)]
pub struct Folder {
    /// By path.
    pub dumps: Vec<Dump>,
    /// Files that have a dump's extension and hold no program.
    pub skipped: Vec<(PathBuf, DumpError)>,
}

#[derive(Debug, thiserror::Error)]
pub enum DumpError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the file holds no whole word of code")]
    Empty,
    #[error("the file is larger than the limit of {} MiB for a shader", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("the folder has more than the limit of {MAX_FOLDER_FILES} files")]
    TooManyFiles,
    #[error("the folder has no shader with one of the extensions {}", EXTENSIONS.join(", "))]
    NoDumps,
    #[error("the bytes of each word are in the wrong order: s_endpgm is the word bf810000, or the bytes 00 00 81 bf")]
    Swapped,
    #[error("this is {0}, not RDNA2 machine code")]
    Other(&'static str),
    #[error(transparent)]
    Hex(#[from] hex::HexError),
    #[error(transparent)]
    Elf(#[from] elf::ElfError),
}

pub fn read(path: &Path) -> Result<Contents, DumpError> {
    if path.is_dir() { read_folder(path).map(Contents::Folder) } else { read_file(path) }
}

fn read_file(path: &Path) -> Result<Contents, DumpError> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    (&mut file).take(8).read_to_end(&mut bytes)?;
    if Capture::is_signature(&bytes) {
        return Ok(Contents::Capture);
    }
    if file.metadata()?.len() > MAX_FILE_BYTES {
        return Err(DumpError::TooLarge);
    }
    // A pipe or a device has no length.
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(DumpError::TooLarge);
    }
    parse(path, &bytes)
}

pub fn parse(path: &Path, bytes: &[u8]) -> Result<Contents, DumpError> {
    match bytes {
        [0x7f, b'E', b'L', b'F', ..] => return Ok(Contents::Programs(elf::functions(path, bytes)?)),
        [0x03, 0x02, 0x23, 0x07, ..] => return Err(DumpError::Other("SPIR-V")),
        [b'D', b'X', b'B', b'C', ..] => return Err(DumpError::Other("a Direct3D shader")),
        _ => {}
    }
    // Machine code is never taken for text: s_endpgm alone has two zero bytes.
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let is_text = !text.contains(|letter: char| letter < '\t');
    let words = if is_text { hex::words(&text)? } else { words_of(bytes) };
    if words.is_empty() {
        return Err(DumpError::Empty);
    }
    if packets::is_stream(&words) {
        return Ok(Contents::Packets(packets::wrap(&words)?));
    }
    if words.contains(&S_ENDPGM.swap_bytes()) && !words.contains(&S_ENDPGM) {
        return Err(DumpError::Swapped);
    }
    Ok(Contents::Programs(vec![Dump::new(path, words)]))
}

/// Bytes after the last whole word are left out, like any others after the program's end.
pub(super) fn words_of(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

fn read_folder(root: &Path) -> Result<Folder, DumpError> {
    let mut folder = Folder::default();
    for path in files_under(root)? {
        match read_file(&path) {
            Ok(Contents::Programs(dumps)) => folder.dumps.extend(dumps),
            Ok(Contents::Packets(_)) => folder.skipped.push((path, DumpError::Other("a PM4 stream"))),
            Ok(_) => folder.skipped.push((path, DumpError::Other("a capture"))),
            Err(error) => folder.skipped.push((path, error)),
        }
    }
    if folder.dumps.is_empty() { Err(DumpError::NoDumps) } else { Ok(folder) }
}

/// Hidden entries are left out, and links to folders are not followed.
fn files_under(root: &Path) -> Result<Vec<PathBuf>, DumpError> {
    let (mut files, mut folders, mut seen) = (Vec::new(), vec![root.to_owned()], 0);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let path = entry.path();
            seen += 1;
            if seen > MAX_FOLDER_FILES {
                return Err(DumpError::TooManyFiles);
            }
            let extension = path.extension().unwrap_or_default();
            if entry.file_name().as_encoded_bytes().starts_with(b".") {
                continue;
            } else if entry.file_type()?.is_dir() {
                folders.push(path);
            } else if EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)) && path.is_file() {
                files.push(path);
            }
        }
    }
    files.sort();
    Ok(files)
}
