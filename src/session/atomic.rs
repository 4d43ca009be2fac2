//! Replaces a file whole or not at all.

use std::fs::{self, File};
use std::io;
use std::path::Path;

/// Fills a new file beside `path` and renames it into place. After any failure the old file is as it was.
///
/// A symbolic link is written through, the old file's permissions are kept, and a read-only file is not replaced.
pub fn write_atomically(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let old = fs::metadata(&path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
    }
    let folder = path.parent().unwrap_or(&path);
    let mut new = tempfile::Builder::new().prefix(".wavelens-").make_in(folder, |name| File::create_new(name))?;
    fill(new.as_file_mut())?;
    if let Some(old) = old {
        new.as_file().set_permissions(old.permissions())?;
    }
    new.as_file().sync_all()?;
    new.persist(&path)?;
    Ok(())
}
