//! The Vulkan loader's driver: RADV, with a frame marked at each present. The interface is that of `vk_icd.h`.

use std::ffi::{CStr, c_char};
use std::ptr;
use std::sync::{LazyLock, OnceLock};

use crate::native::{NativeLibrary, RawPointer, as_function};
use crate::protocol::UnsupportedRequest;
use crate::{connection, kernel};

type Lookup = unsafe extern "C" fn(RawPointer, *const c_char) -> RawPointer;
type Present = unsafe extern "C" fn(RawPointer, RawPointer) -> i32;

const ERROR_INCOMPATIBLE_DRIVER: i32 = -9;

struct Radv {
    negotiate: unsafe extern "C" fn(*mut u32) -> i32,
    instance_function: Lookup,
    physical_device_function: Lookup,
}

static RADV: LazyLock<Option<Radv>> = LazyLock::new(|| {
    let library = NativeLibrary::open(c"libvulkan_radeon.so")?;
    // SAFETY: the fields have the types of these entry points.
    unsafe {
        Some(Radv {
            negotiate: library.function(c"vk_icdNegotiateLoaderICDInterfaceVersion")?,
            instance_function: library.function(c"vk_icdGetInstanceProcAddr")?,
            physical_device_function: library.function(c"vk_icdGetPhysicalDeviceProcAddr")?,
        })
    }
});
static DEVICE_FUNCTION: OnceLock<Lookup> = OnceLock::new();
static PRESENT: OnceLock<Present> = OnceLock::new();

#[unsafe(export_name = "vk_icdNegotiateLoaderICDInterfaceVersion")]
extern "C" fn negotiate(version: &mut u32) -> i32 {
    let Some(radv) = RADV.as_ref() else {
        connection::report(UnsupportedRequest::NoRadv);
        return ERROR_INCOMPATIBLE_DRIVER;
    };
    // SAFETY: the loader's own call, unchanged.
    unsafe { (radv.negotiate)(version) }
}

#[unsafe(export_name = "vk_icdGetInstanceProcAddr")]
unsafe extern "C" fn instance_function(instance: RawPointer, name: *const c_char) -> RawPointer {
    // SAFETY: the loader's own call, unchanged.
    unsafe { look_up(RADV.as_ref().map(|radv| radv.instance_function), instance, name) }
}

#[unsafe(export_name = "vk_icdGetPhysicalDeviceProcAddr")]
unsafe extern "C" fn physical_device_function(instance: RawPointer, name: *const c_char) -> RawPointer {
    // SAFETY: the loader's own call, unchanged.
    unsafe { look_up(RADV.as_ref().map(|radv| radv.physical_device_function), instance, name) }
}

unsafe extern "C" fn device_function(device: RawPointer, name: *const c_char) -> RawPointer {
    // SAFETY: the loader's own call, unchanged.
    unsafe { look_up(DEVICE_FUNCTION.get().copied(), device, name) }
}

/// Asks RADV for a function, and puts ours in front of the two that lead to a present.
///
/// # Safety
/// `owner` and `name` must be valid arguments of `lookup`.
unsafe fn look_up(lookup: Option<Lookup>, owner: RawPointer, name: *const c_char) -> RawPointer {
    // SAFETY: the caller vouches for the arguments, and Vulkan fixes the type of each name.
    unsafe {
        let real = lookup.map_or(ptr::null_mut(), |lookup| lookup(owner, name));
        match CStr::from_ptr(name).to_bytes() {
            b"vkGetDeviceProcAddr" => wrap(&DEVICE_FUNCTION, as_function(real), device_function as RawPointer),
            b"vkQueuePresentKHR" => wrap(&PRESENT, as_function(real), present as RawPointer),
            _ => real,
        }
    }
}

fn wrap<F>(kept: &OnceLock<F>, real: Option<F>, wrapper: RawPointer) -> RawPointer {
    real.map_or(ptr::null_mut(), |real| {
        kept.get_or_init(|| real);
        wrapper
    })
}

unsafe extern "C" fn present(queue: RawPointer, what: RawPointer) -> i32 {
    // SAFETY: the program's own call, unchanged.
    let result = PRESENT.get().map_or(ERROR_INCOMPATIBLE_DRIVER, |present| unsafe { present(queue, what) });
    kernel::end_frame(None);
    result
}
