//! libglvnd's EGL vendor: Mesa's own, with frames marked at each swap and windows replaced by pbuffers.
//!
//! A display server cannot show the stand-in's buffers, and Mesa would fall back to software to serve one. So every
//! display becomes the surfaceless one. The vendor interface is that of `glvnd/libeglabi.h`.

use std::ffi::{CStr, c_char, c_int, c_ulong};
use std::ptr;
use std::sync::OnceLock;

use crate::native::{NativeLibrary, RawPointer, as_function};
use crate::protocol::UnsupportedRequest;
use crate::{connection, kernel, x11};

type Boolean = u32;

const NONE: i32 = 0x3038;
const NATIVE_VISUAL_ID: i32 = 0x302e;
const SURFACE_TYPE: i32 = 0x3033;
const HEIGHT: i32 = 0x3056;
const WIDTH: i32 = 0x3057;
const GL_COLORSPACE: i32 = 0x309d;
const PBUFFER_BIT: i32 = 1;
const WINDOW_BIT: i32 = 4;
const PLATFORM_DEVICE: u32 = 0x313f;
const PLATFORM_X11: u32 = 0x31d5;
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
    // SAFETY: the device platform gets the program's own arguments, and the surfaceless one takes none. On the X11
    // platform, `native` is the program's connection, which EGL requires to outlive the display.
    unsafe {
        match platform {
            PLATFORM_DEVICE => return (mesa.get_display)(platform, native, attributes),
            PLATFORM_X11 => x11::use_connection(native),
            _ => {}
        }
        (mesa.get_display)(PLATFORM_SURFACELESS, ptr::null_mut(), ptr::null_mut())
    }
}

unsafe extern "C" fn get_function(name: *const c_char) -> RawPointer {
    // SAFETY: libglvnd passes a C string.
    match unsafe { CStr::from_ptr(name) }.to_bytes() {
        b"eglSwapBuffers" | b"eglSwapBuffersWithDamageKHR" | b"eglSwapBuffersWithDamageEXT" => swap as RawPointer,
        b"eglMakeCurrent" => make_current as RawPointer,
        b"eglChooseConfig" => choose_config as RawPointer,
        b"eglGetConfigAttrib" => config_attribute as RawPointer,
        b"eglCreateWindowSurface" => window_surface as RawPointer,
        b"eglCreatePlatformWindowSurface" => platform_window_surface::<isize> as RawPointer,
        b"eglCreatePlatformWindowSurfaceEXT" => platform_window_surface::<i32> as RawPointer,
        // SAFETY: libglvnd's own call, unchanged.
        _ => MESA.get().map_or(ptr::null_mut(), |mesa| unsafe { (mesa.get_function)(name) }),
    }
}

/// Swapping a pbuffer does nothing, not even a flush. Damage rectangles, which follow these arguments, do not matter.
extern "C" fn swap(_display: RawPointer, _surface: RawPointer) -> Boolean {
    // SAFETY: `glFinish` takes nothing, and does nothing without a context.
    unsafe { mesa!(c"glFinish"() -> ()) };
    kernel::end_frame();
    1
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
unsafe fn pairs<T: Copy + TryInto<i32>>(mut list: *const T) -> Vec<[i32; 2]> {
    let mut pairs = Vec::new();
    let narrow = |value: T| value.try_into().unwrap_or(NONE);
    // SAFETY: reading stops at the terminator.
    unsafe {
        while !list.is_null() && narrow(*list) != NONE {
            pairs.push([narrow(*list), narrow(*list.add(1))]);
            list = list.add(2);
        }
    }
    pairs
}

unsafe extern "C" fn choose_config(
    display: RawPointer,
    wanted: *const i32,
    configs: RawPointer,
    room: i32,
    count: RawPointer,
) -> Boolean {
    // SAFETY: the program passes an attribute list.
    let mut wanted = unsafe { pairs(wanted) };
    wanted.retain(|&[name, _]| name != SURFACE_TYPE);
    wanted.extend([[SURFACE_TYPE, PBUFFER_BIT], [NONE; 2]]);
    let wanted = wanted.as_flattened().as_ptr();
    // SAFETY: the program's own call, with another terminated list.
    unsafe { mesa!(c"eglChooseConfig"(display, wanted, configs, room, count) -> Boolean) }.unwrap_or(0)
}

unsafe extern "C" fn config_attribute(display: RawPointer, config: RawPointer, name: i32, value: *mut i32) -> Boolean {
    // SAFETY: the program's own call. When it succeeds, `value` is valid.
    unsafe {
        let found = mesa!(c"eglGetConfigAttrib"(display, config, name, value) -> Boolean);
        match (found, name) {
            (Some(1), SURFACE_TYPE) => *value |= WINDOW_BIT,
            (Some(1), NATIVE_VISUAL_ID) => *value = x11::default_visual().unwrap_or(*value),
            _ => {}
        }
        found.unwrap_or(0)
    }
}

unsafe extern "C" fn window_surface(
    display: RawPointer,
    config: RawPointer,
    window: c_ulong,
    list: *const i32,
) -> RawPointer {
    // SAFETY: the program's own arguments.
    unsafe { platform_window_surface(display, config, &window, list) }
}

unsafe extern "C" fn platform_window_surface<T: Copy + TryInto<i32>>(
    display: RawPointer,
    config: RawPointer,
    window: &c_ulong,
    list: *const T,
) -> RawPointer {
    let Some([width, height]) = x11::window_size(*window) else {
        connection::report(UnsupportedRequest::ForeignWindow);
        return ptr::null_mut();
    };
    // SAFETY: the program passes an attribute list.
    let mut attributes = unsafe { pairs(list) };
    attributes.retain(|&[name, _]| name == GL_COLORSPACE);
    attributes.extend([[WIDTH, width], [HEIGHT, height], [NONE; 2]]);
    let attributes = attributes.as_flattened().as_ptr();
    // SAFETY: the program's display and configuration, and a terminated list.
    unsafe { mesa!(c"eglCreatePbufferSurface"(display, config, attributes) -> RawPointer) }.unwrap_or(ptr::null_mut())
}

/// SDL's offscreen windows have no native handle to give, and some engines (SuperTuxKart's) treat that as fatal.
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
