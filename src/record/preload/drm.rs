//! Stands in for `ioctl`, `mmap64` and libdrm's device list, so that the program sees one GPU: ours.
//!
//! The render node is the recorder's memory file. The driver opens and maps it as it would a real node, and only its
//! ioctls need an answer.

use std::ffi::{CString, c_char, c_int, c_long, c_ulong};
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::ptr;
use std::sync::LazyLock;

use crate::kernel::{self, Errno};
use crate::native::{NativeLibrary, RawPointer, calloc, syscall};
use crate::{chip, connection};

const RENDER_NODE: usize = 2;

static NODE_PATH: LazyLock<CString> =
    LazyLock::new(|| CString::new(connection::memory_path().into_os_string().into_vec()).unwrap_or_default());

unsafe extern "C" {
    fn strdup(text: *const c_char) -> *mut c_char;
    safe fn __errno_location() -> *mut c_int;
}

fn is_our_node(descriptor: c_int) -> bool {
    fn identity(path: impl AsRef<Path>) -> Option<(u64, u64)> {
        fs::metadata(path).ok().map(|file| (file.dev(), file.ino()))
    }
    static NODE: LazyLock<Option<(u64, u64)>> = LazyLock::new(|| identity(connection::memory_path()));
    NODE.is_some() && identity(format!("/proc/self/fd/{descriptor}")) == *NODE
}

/// C declares this variadic. On Linux, x86-64 and AArch64 pass the third argument in the same register either way.
#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(descriptor: c_int, request: c_ulong, argument: RawPointer) -> c_int {
    type Ioctl = unsafe extern "C" fn(c_int, c_ulong, ...) -> c_int;
    // SAFETY: that is its type in `sys/ioctl.h`.
    static REAL: LazyLock<Option<Ioctl>> = LazyLock::new(|| unsafe { NativeLibrary::HIDDEN.function(c"ioctl") });

    let [number, family, ..] = request.to_le_bytes();
    if family != b'd' || !is_our_node(descriptor) {
        // SAFETY: the caller's own call, unchanged.
        return REAL.map_or(-1, |real| unsafe { real(descriptor, request, argument) });
    }
    // SAFETY: the caller passes what the real kernel would need.
    let Err(Errno(code)) = (unsafe { kernel::control(number, argument) }) else { return 0 };
    // SAFETY: the C library gives each thread an `errno` at this address.
    unsafe { __errno_location().write(code) };
    -1
}

/// libdrm and Mesa map buffers through this name. Allocators call it too, so the common case takes no lock and no memory.
#[unsafe(no_mangle)]
unsafe extern "C" fn mmap64(
    wanted: RawPointer,
    bytes: usize,
    protection: c_int,
    flags: c_int,
    descriptor: c_int,
    offset: u64,
) -> RawPointer {
    const MMAP: c_long = if cfg!(target_arch = "x86_64") { 9 } else { 222 };
    const MAP_SHARED: c_int = 1;
    let [protection_word, flags_word, descriptor_word] = [protection, flags, descriptor].map(c_long::from);
    // SAFETY: the caller's own call, unchanged. It fails with -1, which is `MAP_FAILED`.
    let map = || unsafe { syscall(MMAP, wanted, bytes, protection_word, flags_word, descriptor_word, offset) };
    let is_buffer = flags & MAP_SHARED != 0 && descriptor >= 0 && is_our_node(descriptor);
    let start = if is_buffer { kernel::map_view(offset, bytes as u64, map) } else { map() };
    ptr::with_exposed_provenance_mut(start as usize)
}

/// `drmDevice`, followed by what it points at: libdrm frees a device as one allocation.
#[repr(C)]
struct DrmDevice {
    nodes: *const [*const c_char; 3],
    available_nodes: c_int,
    bus_type: c_int,
    bus: *const PciBus,
    ids: *const PciIds,
    own_nodes: [*const c_char; 3],
    own_bus: PciBus,
    own_ids: PciIds,
}

#[repr(C)]
struct PciBus {
    domain: u16,
    bus_device_function: [u8; 3],
}

#[repr(C)]
struct PciIds {
    vendor: u16,
    device: u16,
    subsystem: [u16; 2],
    revision: u8,
}

fn new_device() -> *mut DrmDevice {
    const PCI: c_int = 0;
    let device = calloc(1, size_of::<DrmDevice>()).cast::<DrmDevice>();
    // SAFETY: the allocation is aligned, large enough and ours alone, and zero is a valid value of every field.
    if let Some(device) = unsafe { device.as_mut() } {
        device.own_nodes = [c"".as_ptr(), c"".as_ptr(), NODE_PATH.as_ptr()];
        device.own_bus = PciBus { domain: 0, bus_device_function: [4, 0, 0] };
        device.own_ids = PciIds {
            vendor: chip::PCI_VENDOR,
            device: chip::PCI_DEVICE,
            subsystem: [0; 2],
            revision: chip::PCI_REVISION,
        };
        device.nodes = &raw const device.own_nodes;
        device.available_nodes = 1 << RENDER_NODE;
        device.bus_type = PCI;
        device.bus = &raw const device.own_bus;
        device.ids = &raw const device.own_ids;
    }
    device
}

#[unsafe(export_name = "drmGetDevices2")]
extern "C" fn list_devices(_flags: u32, first: Option<&mut *mut DrmDevice>, room: c_int) -> c_int {
    if let Some(first) = first.filter(|_| room > 0) {
        *first = new_device();
    }
    1
}

#[unsafe(export_name = "drmGetDevice2")]
extern "C" fn describe_device(descriptor: c_int, _flags: u32, device: &mut *mut DrmDevice) -> c_int {
    const ENODEV: c_int = 19;
    *device = if is_our_node(descriptor) { new_device() } else { ptr::null_mut() };
    if device.is_null() { -ENODEV } else { 0 }
}

#[unsafe(export_name = "drmGetNodeTypeFromFd")]
extern "C" fn node_type(descriptor: c_int) -> c_int {
    if is_our_node(descriptor) { RENDER_NODE as c_int } else { -1 }
}

#[unsafe(export_name = "drmGetDeviceNameFromFd2")]
extern "C" fn node_name(descriptor: c_int) -> *mut c_char {
    // SAFETY: the path is a C string. The caller frees the copy.
    if is_our_node(descriptor) { unsafe { strdup(NODE_PATH.as_ptr()) } } else { ptr::null_mut() }
}

#[unsafe(export_name = "drmGetRenderDeviceNameFromFd")]
extern "C" fn render_node_name(descriptor: c_int) -> *mut c_char {
    node_name(descriptor)
}

#[unsafe(export_name = "drmGetPrimaryDeviceNameFromFd")]
extern "C" fn primary_node_name(descriptor: c_int) -> *mut c_char {
    node_name(descriptor)
}
