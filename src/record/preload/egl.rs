//! libglvnd's EGL vendor: Mesa's own, with a frame marked at each swap. The interface is that of `glvnd/libeglabi.h`.
//!
//! Only an X server can show the stand-in's buffers, through `dri3`. Mesa would fall back to software to serve any other
//! display, so those become the surfaceless one.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::native::{NativeLibrary, RawPointer, as_function};
use crate::protocol::{UnsupportedRequest, X11_VARIABLE};
use crate::{connection, kernel};

type Boolean = u32;

const NONE: i32 = 0x3038;
const SURFACE_TYPE: i32 = 0x3033;
const PBUFFER_BIT: i32 = 1;
const PLATFORM_DEFAULT: u32 = 0x3038;
const PLATFORM_DEVICE: u32 = 0x313f;
const PLATFORM_X11: u32 = 0x31d5;
const PLATFORM_WAYLAND: u32 = 0x31d8;
const PLATFORM_XCB: u32 = 0x31dc;
const PLATFORM_SURFACELESS: u32 = 0x31dd;

/// The start of `__EGLapiImports`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Vendor {
    get_display: unsafe extern "C" fn(u32, RawPointer, RawPointer) -> RawPointer,
    _other_functions: [usize; 2],
    get_function: unsafe extern "C" fn(*const c_char) -> RawPointer,
}

static MESA: OnceLock<Vendor> = OnceLock::new();
static SURFACELESS: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

/// Calls one of Mesa's functions, or gives `None`. It is unsafe: the arguments and result must have its types.
macro_rules! mesa {
    ($name:literal($($argument:ident),*) -> $result:ty) => {
        MESA.get().and_then(|mesa| {
            let address = (mesa.get_function)($name.as_ptr());
            let function: unsafe extern "C" fn($($argument: _),*) -> $result = as_function(address)?;
            Some(function($($argument),*))
        })
    };
}

#[unsafe(export_name = "__egl_Main")]
unsafe extern "C" fn start(version: u32, exports: RawPointer, handle: RawPointer, vendor: *mut Vendor) -> Boolean {
    type Start = unsafe extern "C" fn(u32, RawPointer, RawPointer, *mut Vendor) -> Boolean;
    // SAFETY: Mesa's entry point has this one's type, and fills in `vendor` when it succeeds.
    unsafe {
        let Some(start) =
            NativeLibrary::open(c"libEGL_mesa.so.0").and_then(|mesa| mesa.function::<Start>(c"__egl_Main"))
        else {
            connection::report(UnsupportedRequest::NoMesaEgl);
            return 0;
        };
        if start(version, exports, handle, vendor) == 0 {
            return 0;
        }
        *vendor = Vendor { get_display, get_function, ..*MESA.get_or_init(|| *vendor) };
    }
    1
}

unsafe extern "C" fn get_display(platform: u32, native: RawPointer, attributes: RawPointer) -> RawPointer {
    let Some(mesa) = MESA.get() else { return ptr::null_mut() };
    let has_server = !native.is_null() || std::env::var_os(X11_VARIABLE).is_some();
    let chosen = match platform {
        PLATFORM_DEVICE => platform,
        PLATFORM_X11 | PLATFORM_XCB if has_server => platform,
        PLATFORM_DEFAULT if has_server => PLATFORM_X11,
        _ => PLATFORM_SURFACELESS,
    };
    if chosen != PLATFORM_SURFACELESS {
        // SAFETY: the program's own arguments. The default display has none, which X11 accepts.
        return unsafe { (mesa.get_display)(chosen, native, attributes) };
    }
    if platform == PLATFORM_WAYLAND {
        connection::report(UnsupportedRequest::ForeignWindow);
    }
    // SAFETY: this platform takes no arguments.
    let display = unsafe { (mesa.get_display)(chosen, ptr::null_mut(), ptr::null_mut()) };
    SURFACELESS.store(display, Ordering::Relaxed);
    display
}

unsafe extern "C" fn get_function(name: *const c_char) -> RawPointer {
    // SAFETY: libglvnd passes a C string.
    match unsafe { CStr::from_ptr(name) }.to_bytes() {
        b"eglSwapBuffers" | b"eglSwapBuffersWithDamageKHR" | b"eglSwapBuffersWithDamageEXT" => swap as RawPointer,
        b"eglMakeCurrent" => make_current as RawPointer,
        b"eglChooseConfig" => choose_config as RawPointer,
        // SAFETY: libglvnd's own call, unchanged.
        _ => MESA.get().map_or(ptr::null_mut(), |mesa| unsafe { (mesa.get_function)(name) }),
    }
}

/// A window's swap ends the frame as it presents. A pbuffer's does nothing, not even a flush. Damage rectangles, which
/// may follow these arguments, are only a hint.
unsafe extern "C" fn swap(display: RawPointer, surface: RawPointer) -> Boolean {
    let frames = kernel::frames_ended_by_this_thread();
    // SAFETY: the program's own call.
    let swapped = unsafe { mesa!(c"eglSwapBuffers"(display, surface) -> Boolean) };
    if kernel::frames_ended_by_this_thread() == frames {
        // SAFETY: `glFinish` takes nothing, and does nothing without a context.
        unsafe { mesa!(c"glFinish"() -> ()) };
        kernel::end_frame(None);
    }
    swapped.unwrap_or(0)
}

/// Without radeonsi, Mesa falls back to software in silence. Only the vendor's name tells.
unsafe extern "C" fn make_current(
    display: RawPointer,
    draw: RawPointer,
    read: RawPointer,
    context: RawPointer,
) -> Boolean {
    const VENDOR: u32 = 0x1f00;
    // SAFETY: the program's own call, then a query of the context that it made current, which gives null or a C string.
    unsafe {
        let made = mesa!(c"eglMakeCurrent"(display, draw, read, context) -> Boolean);
        if made == Some(1) && !context.is_null() {
            let query = VENDOR;
            let name = mesa!(c"glGetString"(query) -> *const c_char).filter(|name| !name.is_null());
            if name.is_some_and(|name| CStr::from_ptr(name) != c"AMD") {
                connection::report(UnsupportedRequest::NoRadeonsi);
            }
        }
        made.unwrap_or(0)
    }
}

/// # Safety
/// `list` must be null, or pairs that end with `EGL_NONE`.
unsafe fn pairs(mut list: *const i32) -> Vec<[i32; 2]> {
    let mut pairs = Vec::new();
    // SAFETY: reading stops at the terminator.
    unsafe {
        while !list.is_null() && *list != NONE {
            pairs.push([*list, *list.add(1)]);
            list = list.add(2);
        }
    }
    pairs
}

/// The surface type defaults to a window, which no configuration of the surfaceless display has.
unsafe extern "C" fn choose_config(
    display: RawPointer,
    wanted: *const i32,
    configs: RawPointer,
    room: i32,
    count: RawPointer,
) -> Boolean {
    // SAFETY: the program passes an attribute list.
    let mut wanted = unsafe { pairs(wanted) };
    if display == SURFACELESS.load(Ordering::Relaxed) {
        wanted.retain(|&[name, _]| name != SURFACE_TYPE);
        wanted.push([SURFACE_TYPE, PBUFFER_BIT]);
    }
    wanted.push([NONE; 2]);
    let wanted = wanted.as_flattened().as_ptr();
    // SAFETY: the program's own call, with another terminated list.
    unsafe { mesa!(c"eglChooseConfig"(display, wanted, configs, room, count) -> Boolean) }.unwrap_or(0)
}

/// SDL's offscreen windows, which serve `record` and any run without an X server, have no native handle to give. Some
/// engines (SuperTuxKart's) treat that as fatal.
#[unsafe(export_name = "SDL_GetWindowWMInfo")]
unsafe extern "C" fn sdl_window_handle(window: RawPointer, handle: RawPointer) -> c_int {
    type Query = unsafe extern "C" fn(RawPointer, RawPointer) -> c_int;
    // SAFETY: the program's own call, to the function of this type in `SDL_syswm.h`.
    unsafe {
        NativeLibrary::open(c"libSDL2-2.0.so.0")
            .and_then(|sdl| sdl.function::<Query>(c"SDL_GetWindowWMInfo"))
            .map(|query| query(window, handle))
    };
    1
}
