//! Finding functions in the C libraries of the program.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::{self, NonNull};

pub type RawPointer = *mut c_void;

const RTLD_LAZY: c_int = 1;

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> RawPointer;
    fn dlsym(library: RawPointer, name: *const c_char) -> RawPointer;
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
