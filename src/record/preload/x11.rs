//! What the stand-in needs from X11: the size of a window that a pbuffer replaces, and word of a GLX program.

use std::ffi::{c_int, c_ulong, c_void};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::connection;
use crate::native::{NativeLibrary, RawPointer};
use crate::protocol::UnsupportedRequest;

static CONNECTION: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

/// # Safety
/// `connection` must be null, or an Xlib display that stays open while the program uses EGL.
pub unsafe fn use_connection(connection: RawPointer) {
    CONNECTION.store(connection, Ordering::Relaxed);
}

fn xlib() -> Option<(NativeLibrary, RawPointer)> {
    let connection = CONNECTION.load(Ordering::Relaxed);
    if connection.is_null() { None } else { Some((NativeLibrary::open(c"libX11.so.6")?, connection)) }
}

pub fn default_visual() -> Option<i32> {
    let (xlib, connection) = xlib()?;
    // SAFETY: the types are those of `Xlib.h`, and the connection is open.
    unsafe {
        let screen = xlib.function::<unsafe extern "C" fn(RawPointer) -> c_int>(c"XDefaultScreen")?(connection);
        let visual = xlib.function::<unsafe extern "C" fn(RawPointer, c_int) -> RawPointer>(c"XDefaultVisual")?;
        let id = xlib.function::<unsafe extern "C" fn(RawPointer) -> c_ulong>(c"XVisualIDFromVisual")?;
        id(visual(connection, screen)).try_into().ok()
    }
}

pub fn window_size(window: c_ulong) -> Option<[i32; 2]> {
    type Out<'a> = &'a mut c_int;
    type Geometry = unsafe extern "C" fn(RawPointer, c_ulong, &mut c_ulong, Out, Out, Out, Out, Out, Out) -> c_int;
    let (xlib, connection) = xlib()?;
    let mut numbers = [0; 6];
    let [x, y, width, height, border, depth] = &mut numbers;
    // SAFETY: the type is that of `Xlib.h`, and the connection is open.
    let found = unsafe {
        xlib.function::<Geometry>(c"XGetGeometry")?(connection, window, &mut 0, x, y, width, height, border, depth)
    };
    (found != 0).then_some([*width, *height])
}

/// libglvnd asks its GLX vendor to start when a program first uses GLX on a screen. This one only declines.
#[unsafe(export_name = "__glx_Main")]
extern "C" fn start_glx() -> c_int {
    connection::report(UnsupportedRequest::Glx);
    0
}
