//! The functions of libxcb and its fellows that the stand-in calls, as their headers declare them.

#![expect(clippy::too_many_arguments, reason = "these are the X protocol's requests")]

use std::ffi::{CStr, c_char, c_int};
use std::sync::LazyLock;

use crate::native::{NativeLibrary, RawPointer};

pub type Server = RawPointer;
/// A window, a pixmap, a graphics context or a fence.
pub type Id = u32;

/// Names a request.
#[repr(C)]
pub struct Cookie(pub u32);

#[repr(C)]
pub struct Extension {
    pub name: *const c_char,
}

/// `xcb_query_extension_reply_t`.
#[repr(C)]
pub struct ExtensionReply {
    pub header: [u32; 2],
    pub is_present: u8,
    pub first_codes: [u8; 3],
}

/// `xcb_get_geometry_reply_t`.
#[repr(C)]
pub struct Geometry {
    _response_type: u8,
    pub depth: u8,
    _root_and_place: [u16; 7],
    pub size: [u16; 2],
}

/// Each is unsafe: its arguments must be valid for the C function. Only Mesa's calls lead here, and it links these
/// libraries. They are looked up by library, since the stand-in hides some of the names.
macro_rules! functions {
    ($($library:literal { $(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)* })*) => {$($(
        pub unsafe fn $name($($argument: $type),*) $(-> $result)? {
            type Function = unsafe extern "C" fn($($type),*) $(-> $result)?;
            static REAL: LazyLock<Option<Function>> = LazyLock::new(|| {
                let name = CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()).ok()?;
                // SAFETY: that is its type in the library's header.
                unsafe { NativeLibrary::open($library)?.function(name) }
            });
            // SAFETY: the caller vouches for the arguments.
            unsafe { REAL.expect(concat!("the X libraries lack ", stringify!($name)))($($argument),*) }
        }
    )*)*};
}

functions! {
    c"libxcb.so.1" {
        fn xcb_get_extension_data(server: Server, extension: *const Extension) -> *const ExtensionReply;
        fn xcb_get_maximum_request_length(server: Server) -> u32;
        fn xcb_generate_id(server: Server) -> Id;
        fn xcb_flush(server: Server) -> c_int;
        fn xcb_no_operation(server: Server) -> Cookie;
        fn xcb_no_operation_checked(server: Server) -> Cookie;
        fn xcb_create_pixmap(server: Server, depth: u8, pixmap: Id, beside: Id, width: u16, height: u16) -> Cookie;
        fn xcb_create_pixmap_checked(server: Server, depth: u8, pixmap: Id, beside: Id, width: u16, height: u16) -> Cookie;
        fn xcb_create_gc(server: Server, context: Id, drawable: Id, mask: u32, values: *const u32) -> Cookie;
        fn xcb_free_gc(server: Server, context: Id) -> Cookie;
        fn xcb_get_geometry(server: Server, drawable: Id) -> Cookie;
        fn xcb_get_geometry_reply(server: Server, cookie: Cookie, error: RawPointer) -> *mut Geometry;
        fn xcb_get_image(server: Server, format: u8, drawable: Id, x: i16, y: i16, width: u16, height: u16, planes: u32) -> Cookie;
        fn xcb_get_image_reply(server: Server, cookie: Cookie, error: RawPointer) -> RawPointer;
        fn xcb_get_image_data(reply: RawPointer) -> *const u8;
        fn xcb_get_image_data_length(reply: RawPointer) -> c_int;
        fn xcb_put_image(
            server: Server, format: u8, drawable: Id, context: Id, width: u16, height: u16, x: i16, y: i16, left_pad: u8,
            depth: u8, bytes: u32, data: *const u8
        ) -> Cookie;
        fn xcb_copy_area_checked(
            server: Server, from: Id, to: Id, context: Id, from_x: i16, from_y: i16, to_x: i16, to_y: i16, width: u16,
            height: u16
        ) -> Cookie;
    }
    c"libxcb-present.so.0" {
        fn xcb_present_pixmap(
            server: Server, window: Id, pixmap: Id, serial: u32, valid: Id, update: Id, x: i16, y: i16, crtc: Id,
            wait_fence: Id, idle_fence: Id, options: u32, target: u64, divisor: u64, remainder: u64, notify_count: u32,
            notifies: RawPointer
        ) -> Cookie;
    }
    c"libxcb-sync.so.1" {
        fn xcb_sync_trigger_fence(server: Server, fence: Id) -> Cookie;
        fn xcb_sync_destroy_fence(server: Server, fence: Id) -> Cookie;
    }
    c"libxshmfence.so.1" {
        fn xshmfence_map_shm(descriptor: c_int) -> RawPointer;
        fn xshmfence_trigger(fence: RawPointer) -> c_int;
        fn xshmfence_unmap_shm(fence: RawPointer);
    }
}
