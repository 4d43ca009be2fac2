//! Every file that Wavelens writes goes through here, so that nothing which the user has is lost.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;
use tempfile::{NamedTempFile, TempPath};

/// Fills a new file beside `path` and renames it into place. After any failure the old file is as it was.
///
/// None of `inputs` is replaced, under any name, and nor is a read-only file. A symbolic link is written through, and
/// the old file's permissions are kept. A pipe or a device is written in place.
pub fn write_file(path: &Path, inputs: &[PathBuf], fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let (path, old) = match Destination::of(path, inputs)? {
        Destination::Stream(mut stream) => return fill(&mut stream),
        Destination::File(path, old) => (path, old),
    };
    let mut new = beside(&path)?;
    fill(new.as_file_mut())?;
    if let Some(old) = old {
        new.as_file().set_permissions(old.permissions())?;
    }
    new.as_file().sync_all()?;
    new.persist(&path)?;
    Ok(())
}

/// [`write_file`], for bytes that are at hand.
pub fn write_bytes(path: &Path, inputs: &[PathBuf], bytes: impl AsRef<[u8]>) -> io::Result<()> {
    write_file(path, inputs, |file| file.write_all(bytes.as_ref()))
}

/// Starts a file that must be readable under its own name while it grows, as a recording is. The rules of
/// [`write_file`] hold, but the old file is set aside meanwhile.
pub fn start_file(path: &Path, inputs: &[PathBuf]) -> io::Result<(File, OldFile)> {
    match Destination::of(path, inputs)? {
        Destination::Stream(stream) => Ok((stream, OldFile(None))),
        Destination::File(path, None) => Ok((File::create(path)?, OldFile(None))),
        Destination::File(path, Some(metadata)) => {
            let aside = beside(&path)?.into_temp_path();
            fs::rename(&path, &aside)?;
            let old = OldFile(Some((aside, path.clone())));
            let new = File::create_new(path)?;
            new.set_permissions(metadata.permissions())?;
            Ok((new, old))
        }
    }
}

/// What [`start_file`] set aside. Dropping this puts it back.
pub struct OldFile(Option<(TempPath, PathBuf)>);

impl OldFile {
    /// Deletes it, now that the new file is whole.
    pub fn discard(mut self) {
        self.0 = None;
    }
}

impl Drop for OldFile {
    fn drop(&mut self) {
        if let Some(Err(stuck)) = self.0.take().map(|(aside, path)| aside.persist(path)) {
            _ = stuck.path.keep();
        }
    }
}

enum Destination {
    Stream(File),
    /// With links resolved, and with what is there now.
    File(PathBuf, Option<Metadata>),
}

impl Destination {
    fn of(path: &Path, inputs: &[PathBuf]) -> io::Result<Self> {
        let old = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return match fs::read_link(path) {
                    Ok(target) => Self::of(&path.with_file_name(target), inputs),
                    Err(_) => Ok(Self::File(std::path::absolute(path)?, None)),
                };
            }
            old => old?,
        };
        if old.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        } else if !old.is_file() {
            return Ok(Self::Stream(File::options().write(true).open(path)?));
        }
        let handle = Handle::from_path(path)?;
        // Opening a pipe to compare it could wait for ever.
        let is_it = |input: &&PathBuf| input.is_file() && Handle::from_path(input).is_ok_and(|input| input == handle);
        if let Some(input) = inputs.iter().find(is_it) {
            return Err(io::Error::other(format!("that would replace the input {}", input.display())));
        }
        // The shell has redirected /dev/stdout or /dev/stderr here, perhaps to append.
        if let Some(stream) = [Handle::stdout(), Handle::stderr()].into_iter().flatten().find(|it| *it == handle) {
            return stream.as_file().try_clone().map(Self::Stream);
        }
        if old.permissions().readonly() {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
        }
        Ok(Self::File(path.canonicalize()?, Some(old)))
    }
}

fn beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    tempfile::Builder::new().prefix(".wavelens-").make_in(folder, |name| File::create_new(name))
}

/// A file without a name, in the system's folder for them.
pub fn temporary_file() -> io::Result<File> {
    tempfile::tempfile().map_err(blame_temporary_folder)
}

/// Says that `error` came from the folder of temporary files, and not from the file that the user named.
pub fn blame_temporary_folder(error: io::Error) -> io::Error {
    let (folder, variable) = (std::env::temp_dir(), if cfg!(windows) { "TMP" } else { "TMPDIR" });
    io::Error::other(format!(
        "the temporary folder {} cannot be written: {error}; set {variable} to one with room",
        folder.display()
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder_with_old_file() -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("old");
        fs::write(&path, "old").unwrap();
        (folder, path)
    }

    /// The text of the folder's only file.
    fn only_file(folder: &tempfile::TempDir) -> String {
        let [entry] = &Vec::from_iter(fs::read_dir(folder).unwrap().flatten())[..] else { panic!("not one file") };
        fs::read_to_string(entry.path()).unwrap()
    }

    #[test]
    fn a_failed_write_leaves_the_old_file() {
        let (folder, path) = folder_with_old_file();
        let disk_full = |file: &mut File| file.write_all(b"half").and(Err(io::ErrorKind::StorageFull.into()));
        assert_eq!(write_file(&path, &[], disk_full).unwrap_err().kind(), io::ErrorKind::StorageFull);
        assert_eq!(only_file(&folder), "old");
    }

    #[test]
    fn a_growing_file_is_readable_at_once_and_the_old_one_returns_unless_it_is_discarded() {
        let (folder, path) = folder_with_old_file();
        for (succeeds, left) in [(false, "old"), (true, "new")] {
            let (mut file, old) = start_file(&path, &[]).unwrap();
            file.write_all(b"new").unwrap();
            assert_eq!(fs::read_to_string(&path).unwrap(), "new");
            drop(file);
            if succeeds {
                old.discard()
            } else {
                drop(old)
            }
            assert_eq!(only_file(&folder), left);
        }
    }

    #[cfg(unix)]
    #[test]
    fn an_input_is_kept_under_any_name_and_links_are_written_through() {
        let (folder, path) = folder_with_old_file();
        let at = |name| folder.path().join(name);
        std::os::unix::fs::symlink("old", at("soft")).unwrap();
        fs::hard_link(&path, at("hard")).unwrap();
        for name in ["old", "./old", "soft", "hard"] {
            let refused = write_bytes(&at(name), std::slice::from_ref(&path), "new").unwrap_err();
            assert_eq!(refused.to_string(), format!("that would replace the input {}", path.display()));
        }
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");

        std::os::unix::fs::symlink("absent", at("dangling")).unwrap();
        for (link, target) in [("soft", "old"), ("dangling", "absent")] {
            write_bytes(&at(link), &[], "new").unwrap();
            assert!(at(link).is_symlink() && fs::read(at(target)).unwrap() == b"new");
        }
    }
}
