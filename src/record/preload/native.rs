//! Finding functions in the C libraries of the program, and the few system calls that std lacks.

use std::ffi::{CStr, c_char, c_int, c_long, c_ulong, c_void};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr::{self, NonNull};

pub type RawPointer = *mut c_void;

pub const POLLIN: i16 = 0x01;
pub const POLLHUP: i16 = 0x10;

const RTLD_LAZY: c_int = 1;

/// `sigset_t`.
type Signals = [u64; 16];

#[repr(C)]
struct PollEntry {
    descriptor: c_int,
    wanted: i16,
    found: i16,
}

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> RawPointer;
    fn dlsym(library: RawPointer, name: *const c_char) -> RawPointer;
    fn poll(entries: &mut PollEntry, count: c_ulong, milliseconds: c_int) -> c_int;
    safe fn pthread_sigmask(how: c_int, new: &Signals, old: &mut Signals) -> c_int;
    pub safe fn calloc(count: usize, size: usize) -> RawPointer;
    pub fn syscall(number: c_long, ...) -> c_long;
}

/// # Safety
/// `descriptor` must be negative, or open and owned by nothing else.
pub unsafe fn own(descriptor: c_int) -> Option<OwnedFd> {
    // SAFETY: the caller vouches for it.
    (descriptor >= 0).then(|| unsafe { OwnedFd::from_raw_fd(descriptor) })
}

/// Waits for one of `poll`'s events, a hang-up or an error, and gives those that came.
pub fn wait_for(descriptor: BorrowedFd, events: i16) -> i16 {
    let mut entry = PollEntry { descriptor: descriptor.as_raw_fd(), wanted: events, found: 0 };
    // SAFETY: there is one entry.
    while unsafe { poll(&mut entry, 1, -1) } < 0 && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted {}
    entry.found
}

/// A thread that `work` starts takes none of the program's signals.
pub fn without_signals<T>(work: impl FnOnce() -> T) -> T {
    const SIG_SETMASK: c_int = 2;
    let mut before = [0; _];
    pthread_sigmask(SIG_SETMASK, &[u64::MAX; _], &mut before);
    let result = work();
    pthread_sigmask(SIG_SETMASK, &before, &mut [0; _]);
    result
}

/// Where to look for a function. Libraries are never unloaded.
#[derive(Clone, Copy)]
pub struct NativeLibrary(RawPointer);

impl NativeLibrary {
    /// The libraries that this one was preloaded in front of (`RTLD_NEXT`).
    pub const HIDDEN: Self = Self(ptr::without_provenance_mut(usize::MAX));

    pub fn open(name: &CStr) -> Option<Self> {
        // SAFETY: the name is a C string, and callers name only graphics libraries that the program would load itself.
        NonNull::new(unsafe { dlopen(name.as_ptr(), RTLD_LAZY) }).map(|handle| Self(handle.as_ptr()))
    }

    /// # Safety
    /// `F` must be the function pointer type of `name`.
    pub unsafe fn function<F: Copy>(self, name: &CStr) -> Option<F> {
        // SAFETY: the handle is dlopen's or a pseudo-handle, and the caller vouches for the type.
        unsafe { as_function(dlsym(self.0, name.as_ptr())) }
    }
}

/// # Safety
/// `address` must be null, or a function of the pointer type `F`.
pub unsafe fn as_function<F: Copy>(address: RawPointer) -> Option<F> {
    const { assert!(size_of::<F>() == size_of::<RawPointer>()) };
    // SAFETY: the sizes agree, the address is not null, and the caller vouches for the type.
    (!address.is_null()).then(|| unsafe { std::mem::transmute_copy(&address) })
}
