//! Stands in for the X server's DRI3 1.2 extension, so that Mesa's own GLX and EGL serve windows.
//!
//! With DRI3 a buffer and a pixmap share their memory. Here the pixmap is an ordinary one, and the pixels are copied
//! when Mesa presents it or copies to or from it. Only linear buffers are offered. The server's real Present extension
//! does the rest: pacing, resizing, and saying when a pixmap is idle. Layouts are those of `xcb/dri3.h`.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_int};
use std::os::fd::{AsRawFd, IntoRawFd};
use std::sync::atomic::AtomicPtr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{ptr, slice};

use crate::buffers::{BufferId, Creation};
use crate::native::{self, RawPointer, calloc};
use crate::xcb::{self, Cookie, Extension, ExtensionReply, Id, Server};
use crate::{connection, kernel};

const Z_PIXMAP: u8 = 2;
const LINEAR_MODIFIER: u64 = 0;

unsafe extern "C" {
    fn free(memory: RawPointer);
}

/// The buffer behind a pixmap.
#[derive(Clone, Copy)]
struct Image {
    buffer: BufferId,
    offset: u64,
    stride: usize,
    size: [u16; 2],
    depth: u8,
    bits_per_pixel: u8,
}

struct Objects {
    images: BTreeMap<Id, Image>,
    /// The shared memory of each fence that Mesa waits on.
    fences: BTreeMap<Id, AtomicPtr<std::ffi::c_void>>,
}

fn objects() -> MutexGuard<'static, Objects> {
    static OBJECTS: Mutex<Objects> = Mutex::new(Objects { images: BTreeMap::new(), fences: BTreeMap::new() });
    OBJECTS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn image_of(pixmap: Id) -> Option<Image> {
    objects().images.get(&pixmap).copied()
}

/// A reply of 32 bytes and what follows them. The caller frees it.
fn reply(descriptors: u8, fields: &[u32]) -> RawPointer {
    const HEADER_WORDS: usize = 2;
    let words = (HEADER_WORDS + fields.len()).max(8);
    let reply = calloc(words, 4).cast::<u32>();
    if !reply.is_null() {
        // Descriptors come last, and are not part of the length.
        let header = [u32::from_ne_bytes([1, descriptors, 0, 0]), (words - 8) as u32 - u32::from(descriptors)];
        // SAFETY: there is room for the header and the fields.
        unsafe {
            reply.copy_from_nonoverlapping(header.as_ptr(), HEADER_WORDS);
            reply.add(HEADER_WORDS).copy_from_nonoverlapping(fields.as_ptr(), fields.len());
        }
    }
    reply.cast()
}

fn no_error(error: Option<&mut RawPointer>) {
    if let Some(error) = error {
        *error = ptr::null_mut();
    }
}

#[unsafe(export_name = "xcb_get_extension_data")]
unsafe extern "C" fn find_extension(server: Server, extension: &Extension) -> *const ExtensionReply {
    static PRESENT: ExtensionReply = ExtensionReply { header: [0; 2], is_present: 1, first_codes: [0; 3] };
    // SAFETY: the caller's own call, which gives null or a reply. An extension's name is a C string.
    unsafe {
        let real = xcb::xcb_get_extension_data(server, extension);
        let is_absent = real.as_ref().is_some_and(|real| real.is_present == 0);
        if is_absent && CStr::from_ptr(extension.name) == c"DRI3" { &PRESENT } else { real }
    }
}

#[unsafe(export_name = "xcb_dri3_query_version")]
extern "C" fn ask_version() -> Cookie {
    Cookie(0)
}

#[unsafe(export_name = "xcb_dri3_query_version_reply")]
extern "C" fn version(_: Server, _: Cookie, error: Option<&mut RawPointer>) -> RawPointer {
    no_error(error);
    reply(0, &[1, 2])
}

#[unsafe(export_name = "xcb_dri3_open")]
extern "C" fn ask_device() -> Cookie {
    Cookie(0)
}

#[unsafe(export_name = "xcb_dri3_open_reply")]
extern "C" fn device(_: Server, _: Cookie, error: Option<&mut RawPointer>) -> RawPointer {
    no_error(error);
    let with = |node: std::fs::File| reply(1, &[0, 0, 0, 0, 0, 0, node.into_raw_fd().cast_unsigned()]);
    connection::open_memory().map_or(ptr::null_mut(), with)
}

#[unsafe(export_name = "xcb_dri3_get_supported_modifiers")]
extern "C" fn ask_modifiers() -> Cookie {
    Cookie(0)
}

/// One for the window and one for the screen, both linear.
#[unsafe(export_name = "xcb_dri3_get_supported_modifiers_reply")]
extern "C" fn modifiers(_: Server, _: Cookie, error: Option<&mut RawPointer>) -> RawPointer {
    no_error(error);
    reply(0, &[1, 1, 0, 0, 0, 0, 0, 0, 0, 0])
}

fn remember(pixmap: Id, image: Image) {
    let images = &mut objects().images;
    images.retain(|_, old| kernel::with_buffers(|buffers| buffers.exists(old.buffer).then_some(())).is_some());
    images.insert(pixmap, image);
}

/// Defines a request that makes a pixmap of a buffer. Like libxcb, it closes the descriptors that it is given.
macro_rules! pixmap_from_buffers {
    ($name:ident, $create:ident) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            server: Server,
            pixmap: Id,
            window: Id,
            planes: u8,
            width: u16,
            height: u16,
            stride: u32,
            offset: u32,
            _: u32,
            _: u32,
            _: u32,
            _: u32,
            _: u32,
            _: u32,
            depth: u8,
            bits_per_pixel: u8,
            modifier: u64,
            descriptors: *const c_int,
        ) -> Cookie {
            // SAFETY: there is a descriptor for each plane, and the caller gives them up.
            let own = |at| unsafe { native::own(descriptors.add(at).read()) };
            let owned: Vec<_> = (0..planes.into()).filter_map(own).collect();
            let buffer =
                kernel::with_buffers(|buffers| buffers.id(buffers.import(owned.first()?.as_raw_fd()).ok()?).ok());
            let buffer = buffer.filter(|_| modifier == LINEAR_MODIFIER && bits_per_pixel >= 8 && stride > 0);
            if let Some(buffer) = buffer {
                let (offset, stride, size) = (offset.into(), stride as usize, [width, height]);
                remember(pixmap, Image { buffer, offset, stride, size, depth, bits_per_pixel });
            }
            // SAFETY: the connection is the caller's. The server refuses a width of 0.
            unsafe { xcb::$create(server, depth, pixmap, window, buffer.map_or(0, |_| width), height) }
        }
    };
}

pixmap_from_buffers!(xcb_dri3_pixmap_from_buffers, xcb_create_pixmap);
pixmap_from_buffers!(xcb_dri3_pixmap_from_buffers_checked, xcb_create_pixmap_checked);

#[unsafe(export_name = "xcb_dri3_buffers_from_pixmap")]
extern "C" fn ask_buffer(_: Server, pixmap: Id) -> Cookie {
    Cookie(pixmap)
}

/// Mesa makes each pbuffer as a pixmap, and then asks for its buffer. That is a new one here.
#[unsafe(export_name = "xcb_dri3_buffers_from_pixmap_reply")]
unsafe extern "C" fn buffer_of(server: Server, Cookie(pixmap): Cookie, error: Option<&mut RawPointer>) -> RawPointer {
    const VRAM: u64 = 4;
    no_error(error);
    // SAFETY: the connection is the caller's, and the reply is null or ours to free.
    let (depth, [width, height]) = unsafe {
        let geometry = xcb::xcb_get_geometry_reply(server, xcb::xcb_get_geometry(server, pixmap), ptr::null_mut());
        let Some(found) = geometry.as_ref().map(|it| (it.depth, it.size)) else { return ptr::null_mut() };
        free(geometry.cast());
        found
    };
    let bits_per_pixel = depth.max(8).next_power_of_two();
    let stride = (u32::from(width) * u32::from(bits_per_pixel / 8)).next_multiple_of(256);
    let size = (u64::from(stride) * u64::from(height)).next_multiple_of(4096);
    let exported = kernel::with_buffers(|buffers| {
        let handle = buffers.create(Creation { size, alignment: 4096, domains: VRAM, flags: 0 }).ok()?;
        buffers.export(handle).ok()
    });
    let extent = u32::from(width) | u32::from(height) << 16;
    let format = u32::from_ne_bytes([depth, bits_per_pixel, 0, 0]);
    exported.map_or(ptr::null_mut(), |file| reply(1, &[extent, 0, 0, 0, format, 0, stride, 0, file.cast_unsigned()]))
}

/// # Safety
/// `descriptor` must be a fence's shared memory, which the caller gives up.
unsafe fn add_fence(fence: Id, descriptor: c_int) {
    // SAFETY: the caller vouches for the descriptor. libxshmfence closes it if it cannot be mapped.
    unsafe {
        let memory = xcb::xshmfence_map_shm(descriptor);
        if !memory.is_null() {
            drop(native::own(descriptor));
            objects().fences.insert(fence, AtomicPtr::new(memory));
        }
    }
}

#[unsafe(export_name = "xcb_dri3_fence_from_fd")]
unsafe extern "C" fn share_fence(server: Server, _: Id, fence: Id, _: u8, descriptor: c_int) -> Cookie {
    // SAFETY: the caller's own arguments.
    unsafe {
        add_fence(fence, descriptor);
        xcb::xcb_no_operation(server)
    }
}

#[unsafe(export_name = "xcb_dri3_fence_from_fd_checked")]
unsafe extern "C" fn share_fence_checked(server: Server, _: Id, fence: Id, _: u8, descriptor: c_int) -> Cookie {
    // SAFETY: the caller's own arguments.
    unsafe {
        add_fence(fence, descriptor);
        xcb::xcb_no_operation_checked(server)
    }
}

/// A buffer is free as soon as its pixels are copied, which is before Mesa asks. Says whether the fence is ours.
fn trigger(fence: Id) -> bool {
    // SAFETY: a fence in the table is mapped.
    objects().fences.get_mut(&fence).map(|memory| unsafe { xcb::xshmfence_trigger(*memory.get_mut()) }).is_some()
}

#[unsafe(export_name = "xcb_sync_trigger_fence")]
unsafe extern "C" fn trigger_fence(server: Server, fence: Id) -> Cookie {
    // SAFETY: the caller's own arguments.
    unsafe { if trigger(fence) { xcb::xcb_no_operation(server) } else { xcb::xcb_sync_trigger_fence(server, fence) } }
}

#[unsafe(export_name = "xcb_sync_destroy_fence")]
unsafe extern "C" fn destroy_fence(server: Server, fence: Id) -> Cookie {
    let ours = objects().fences.remove(&fence);
    // SAFETY: the caller's own arguments. A fence in the table is mapped.
    unsafe {
        let Some(memory) = ours else { return xcb::xcb_sync_destroy_fence(server, fence) };
        xcb::xshmfence_unmap_shm(memory.into_inner());
        xcb::xcb_no_operation(server)
    }
}

/// Copies a buffer's pixels to its pixmap, and gives their address on the GPU.
///
/// # Safety
/// `server` must be the connection that made the pixmap.
unsafe fn upload(server: Server, pixmap: Id) -> Option<u64> {
    const REQUEST_HEADER_BYTES: usize = 32;
    let Image { buffer, offset, stride, size: [_, height], depth, bits_per_pixel } = image_of(pixmap)?;
    let mut rows = vec![0; stride * usize::from(height)];
    let address = kernel::with_buffers(|buffers| {
        buffers.read(buffer, offset, &mut rows)?;
        buffers.address(buffer, offset)
    })?;
    // The padding of a row goes along, and the server clips it.
    let width = (stride / usize::from(bits_per_pixel / 8)) as u16;
    // SAFETY: the caller vouches for the connection, and each request gets the rows that it states.
    unsafe {
        let room = 4 * xcb::xcb_get_maximum_request_length(server) as usize;
        let step = (room.saturating_sub(REQUEST_HEADER_BYTES) / stride).max(1);
        let context = xcb::xcb_generate_id(server);
        xcb::xcb_create_gc(server, context, pixmap, 0, ptr::null());
        for (top, part) in (0..height).step_by(step).zip(rows.chunks(step * stride)) {
            let (count, bytes) = ((part.len() / stride) as u16, part.len() as u32);
            xcb::xcb_put_image(
                server,
                Z_PIXMAP,
                pixmap,
                context,
                width,
                count,
                0,
                top.cast_signed(),
                0,
                depth,
                bytes,
                part.as_ptr(),
            );
        }
        xcb::xcb_free_gc(server, context);
    }
    Some(address)
}

/// Copies a pixmap's pixels to its buffer.
///
/// # Safety
/// As for [`upload`].
unsafe fn download(server: Server, pixmap: Id) -> Option<()> {
    let Image { buffer, offset, stride, size: [width, height], .. } = image_of(pixmap)?;
    let mut rows = vec![0; stride * usize::from(height)];
    // SAFETY: the caller vouches for the connection. The reply has as much data as it says, and is ours to free.
    unsafe {
        let asked = xcb::xcb_get_image(server, Z_PIXMAP, pixmap, 0, 0, width, height, u32::MAX);
        let reply = ptr::NonNull::new(xcb::xcb_get_image_reply(server, asked, ptr::null_mut()))?.as_ptr();
        let data =
            slice::from_raw_parts(xcb::xcb_get_image_data(reply), xcb::xcb_get_image_data_length(reply) as usize);
        for (to, from) in rows.chunks_mut(stride).zip(data.chunks((data.len() / usize::from(height.max(1))).max(1))) {
            to.iter_mut().zip(from).for_each(|(to, from)| *to = *from);
        }
        free(reply);
    }
    kernel::with_buffers(|buffers| buffers.write(buffer, offset, &rows))
}

/// # Safety
/// `server` must be an open connection.
unsafe fn end_frame(server: Server, presented: Option<u64>) {
    if presented.is_some() {
        // SAFETY: the caller vouches for it. The picture must be on its way before the program can be held.
        unsafe { xcb::xcb_flush(server) };
        kernel::end_frame(presented);
    }
}

#[unsafe(export_name = "xcb_present_pixmap")]
unsafe extern "C" fn present(
    server: Server,
    window: Id,
    pixmap: Id,
    serial: u32,
    valid: Id,
    update: Id,
    x: i16,
    y: i16,
    crtc: Id,
    wait_fence: Id,
    idle_fence: Id,
    options: u32,
    target: u64,
    divisor: u64,
    remainder: u64,
    notify_count: u32,
    notifies: RawPointer,
) -> Cookie {
    // SAFETY: the caller's own call, less a fence that the server does not know.
    unsafe {
        let presented = upload(server, pixmap);
        let idle_fence = if trigger(idle_fence) { 0 } else { idle_fence };
        let cookie = xcb::xcb_present_pixmap(
            server,
            window,
            pixmap,
            serial,
            valid,
            update,
            x,
            y,
            crtc,
            wait_fence,
            idle_fence,
            options,
            target,
            divisor,
            remainder,
            notify_count,
            notifies,
        );
        end_frame(server, presented);
        cookie
    }
}

/// Mesa keeps a window's front buffer apart from it, and copies between the two.
#[unsafe(export_name = "xcb_copy_area_checked")]
unsafe extern "C" fn copy(
    server: Server,
    from: Id,
    to: Id,
    context: Id,
    from_x: i16,
    from_y: i16,
    to_x: i16,
    to_y: i16,
    width: u16,
    height: u16,
) -> Cookie {
    // SAFETY: the caller's own call, on its own connection.
    unsafe {
        let source = upload(server, from);
        // The copy may cover only part of it.
        let target = upload(server, to);
        let cookie = xcb::xcb_copy_area_checked(server, from, to, context, from_x, from_y, to_x, to_y, width, height);
        match target {
            Some(_) => _ = download(server, to),
            None => end_frame(server, source),
        }
        cookie
    }
}
