//! A folder of shader dumps, in any of the formats.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::anyhow;

use super::{Contents, DumpError, orbistoun_dispatch, orbistoun_translations, read_file};
use crate::shader::Dump;

const MAX_ENTRIES: usize = 100_000;
/// Only files with these extensions are read.
const EXTENSIONS: [&str; 11] = ["bin", "gcn", "hex", "txt", "o", "elf", "co", "hsaco", "sb", "hipfb", "isa"];

#[derive(Default)]
pub struct Folder {
    /// By path.
    pub dumps: Vec<Dump>,
    /// Files that have a dump's extension and hold no program.
    pub skipped: Vec<(PathBuf, DumpError)>,
}

pub(super) fn read(root: &Path) -> Result<Folder, DumpError> {
    let (mut folder, no_program) = (Folder::default(), |what| DumpError::Unusable(anyhow!("this is {what}")));
    for path in files_under(root)? {
        match read_file(&path) {
            // A header's program is listed under the file that has its code.
            Ok(Contents::Programs(dumps)) => {
                folder.dumps.extend(dumps.into_iter().filter(|dump| dump.header.as_ref() != Some(&path)))
            }
            Ok(Contents::Packets(stream)) if !stream.programs.is_empty() => folder.dumps.extend(stream.programs),
            Ok(Contents::Packets(_)) => folder.skipped.push((path, no_program("a PM4 stream, not a shader"))),
            Ok(_) => folder.skipped.push((path, no_program("a capture, not a shader"))),
            Err(error) => folder.skipped.push((path, error)),
        }
    }
    if !folder.dumps.is_empty() {
        return Ok(folder);
    }
    Err(DumpError::Unusable(match folder.skipped.first() {
        Some((path, why)) => anyhow!("no file in the folder holds a shader; the first is {}: {why}", path.display()),
        None => anyhow!("the folder has no shader with one of the extensions {}", EXTENSIONS.join(", ")),
    }))
}

/// Hidden entries are left out, and links to folders are not followed.
fn files_under(root: &Path) -> Result<Vec<PathBuf>, DumpError> {
    let (mut files, mut folders, mut seen) = (Vec::new(), vec![root.to_owned()], 0);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let path = entry.path();
            seen += 1;
            if seen > MAX_ENTRIES {
                return Err(DumpError::Unusable(anyhow!("the folder has more than the limit of {MAX_ENTRIES} files")));
            }
            let extension = path.extension().unwrap_or_default();
            let is_wanted = EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
                || entry.file_name() == orbistoun_translations::FILE_NAME;
            if entry.file_name().as_encoded_bytes().starts_with(b".") {
                continue;
            } else if entry.file_type()?.is_dir() {
                // The other files of a dispatch are its data.
                match orbistoun_dispatch::manifest_in(&path) {
                    Some(manifest) => files.push(manifest),
                    None => folders.push(path),
                }
            } else if is_wanted && path.is_file() {
                files.push(path);
            }
        }
    }
    files.sort();
    Ok(files)
}
