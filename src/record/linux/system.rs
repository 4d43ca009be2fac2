//! The few system calls that std lacks.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_int};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use memmap2::{MmapOptions, MmapRaw};

fn checked(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// A file in memory that has no name and vanishes with its last user.
pub fn anonymous_file(label: &CStr) -> io::Result<File> {
    // SAFETY: the label is a C string, and nothing else owns the new descriptor.
    unsafe { Ok(File::from_raw_fd(checked(libc::memfd_create(label.as_ptr(), libc::MFD_CLOEXEC))?)) }
}

/// Frees the memory behind part of a file, which then reads as zeros.
pub fn punch_hole(file: &File, offset: u64, bytes: u64) -> io::Result<()> {
    let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
    // SAFETY: the call takes no pointers, and this process maps the file only as atomics.
    checked(unsafe { libc::fallocate(file.as_raw_fd(), mode, offset.cast_signed(), bytes.cast_signed()) }).map(drop)
}

/// Part of a file that another process maps too.
pub struct SharedWords(MmapRaw);

impl SharedWords {
    /// `offset` is a multiple of 4.
    pub fn map(file: &File, offset: u64, bytes: u64) -> io::Result<Self> {
        MmapOptions::new().offset(offset & !3).len(bytes as usize).map_raw(file).map(Self)
    }

    pub fn get(&self) -> &[AtomicU32] {
        // SAFETY: the memory is aligned and lives as long as `self`, and atomics allow for the other process's writes.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len() / 4) }
    }
}

/// Signals a child that has not been waited for.
pub fn signal(child: u32, signal: c_int) {
    // SAFETY: the call takes no pointers.
    unsafe { libc::kill(child.cast_signed(), signal) };
}

/// Signals the process group that `leader` started. It is no error if the group has gone.
pub fn signal_group(leader: u32, signal: c_int) {
    // SAFETY: the call takes no pointers.
    unsafe { libc::killpg(leader.cast_signed(), signal) };
}

/// From now on, Ctrl+C, `kill` and a closed terminal only set the flag that this returns.
pub fn catch_interrupts() -> io::Result<&'static AtomicBool> {
    static INTERRUPTED: AtomicBool = AtomicBool::new(false);
    extern "C" fn note(_signal: c_int) {
        INTERRUPTED.store(true, Ordering::Relaxed);
    }
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        // SAFETY: the handler only stores to an atomic, which is safe in a signal handler.
        if unsafe { libc::signal(signal, note as extern "C" fn(c_int) as libc::sighandler_t) } == libc::SIG_ERR {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(&INTERRUPTED)
}

/// Whether the dynamic linker finds the library. If so, it stays loaded.
pub fn can_load(library: &CStr) -> bool {
    // SAFETY: the name is a C string, and callers name only graphics drivers, which are made to be loaded at any time.
    !unsafe { libc::dlopen(library.as_ptr(), libc::RTLD_LAZY) }.is_null()
}
