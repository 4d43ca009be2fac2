//! DRM sync objects, binary and timeline. Numbers and layouts are those of the kernel's `drm.h`.
//!
//! A submission is complete when its ioctl returns, so an object either has no fence or has one that is signalled.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::os::fd::{BorrowedFd, IntoRawFd};
use std::slice;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::kernel::{EINVAL, ENOENT, ENOMEM, ETIME, Errno};
use crate::native::{self, RawPointer};

pub const CREATE: u8 = 0xbf;
const DESTROY: u8 = 0xc0;
const HANDLE_TO_FD: u8 = 0xc1;
const FD_TO_HANDLE: u8 = 0xc2;
const WAIT: u8 = 0xc3;
const RESET: u8 = 0xc4;
const SIGNAL: u8 = 0xc5;
const TIMELINE_WAIT: u8 = 0xca;
const QUERY: u8 = 0xcb;
const TRANSFER: u8 = 0xcc;
pub const TIMELINE_SIGNAL: u8 = 0xcd;

const CREATE_SIGNALED: u32 = 1;
const SYNC_FILE: u32 = 1;
const WAIT_ALL: u32 = 1;
const WAIT_FOR_SUBMIT_OR_AVAILABLE: u32 = 0b110;

unsafe extern "C" {
    safe fn eventfd(count: u32, flags: c_int) -> c_int;
    safe fn clock_gettime(clock: c_int, time: &mut [i64; 2]) -> c_int;
}

/// The end of both kinds of wait.
#[repr(C)]
struct Wait {
    /// Nanoseconds on the monotonic clock.
    deadline: i64,
    count: u32,
    flags: u32,
    first_signalled: u32,
}

#[repr(C)]
struct Transfer {
    handles: [u32; 2],
    points: [u64; 2],
    flags: u32,
}

/// By handle, the highest point that each object has reached. A binary fence is point 0.
struct Objects {
    reached: BTreeMap<u32, Option<u64>>,
    last_handle: u32,
}

static SIGNALLED: Condvar = Condvar::new();

fn objects() -> MutexGuard<'static, Objects> {
    static OBJECTS: Mutex<Objects> = Mutex::new(Objects { reached: BTreeMap::new(), last_handle: 0 });
    OBJECTS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn create(is_signalled: bool) -> Result<u32, Errno> {
    let mut objects = objects();
    let handle = objects.last_handle.checked_add(1).ok_or(ENOMEM)?;
    objects.last_handle = handle;
    objects.reached.insert(handle, is_signalled.then_some(0));
    Ok(handle)
}

fn change(handle: u32, new: impl FnOnce(Option<u64>) -> Option<u64>) -> Result<(), Errno> {
    let mut objects = objects();
    let reached = objects.reached.get_mut(&handle).ok_or(ENOENT)?;
    *reached = new(*reached);
    SIGNALLED.notify_all();
    Ok(())
}

pub fn signal(handle: u32, point: u64) -> Result<(), Errno> {
    change(handle, |reached| if point == 0 { Some(0) } else { reached.max(Some(point)) })
}

/// A descriptor that polls as a signalled sync file does.
pub fn signalled_file() -> Result<c_int, Errno> {
    const CLOEXEC: c_int = 0o2_000_000;
    // SAFETY: the descriptor is new.
    unsafe { native::own(eventfd(1, CLOEXEC)) }.map(IntoRawFd::into_raw_fd).ok_or(ENOMEM)
}

/// Gives the index of the first object that has reached its point.
fn wait(wanted: &[(u32, u64)], flags: u32, deadline: i64) -> Result<u32, Errno> {
    const MONOTONIC: c_int = 1;
    let mut objects = objects();
    loop {
        let has_reached =
            |&(handle, point): &(u32, u64)| Ok(*objects.reached.get(&handle).ok_or(ENOENT)? >= Some(point));
        let done: Vec<bool> = wanted.iter().map(has_reached).collect::<Result<_, Errno>>()?;
        let are_all_done = !done.contains(&false);
        if !are_all_done && flags & WAIT_FOR_SUBMIT_OR_AVAILABLE == 0 {
            return Err(EINVAL);
        }
        if are_all_done || flags & WAIT_ALL == 0 && done.contains(&true) {
            return Ok(done.iter().position(|&done| done).unwrap_or(0) as u32);
        }
        let mut now = [0; 2];
        clock_gettime(MONOTONIC, &mut now);
        let left = u64::try_from(deadline.saturating_sub(now[0] * 1_000_000_000 + now[1])).map_err(|_| ETIME)?;
        objects = SIGNALLED.wait_timeout(objects, Duration::from_nanos(left)).unwrap_or_else(PoisonError::into_inner).0;
    }
}

/// # Safety
/// `handles` must have `count` entries, and so must `points` unless it is null.
unsafe fn pairs(handles: *const u32, points: *const u64, count: u32) -> Result<Vec<(u32, u64)>, Errno> {
    if count == 0 {
        return Err(EINVAL);
    }
    // SAFETY: the caller vouches for both lengths.
    unsafe {
        let point = |index| if points.is_null() { 0 } else { points.add(index).read() };
        Ok(slice::from_raw_parts(handles, count as usize).iter().copied().zip((0..).map(point)).collect())
    }
}

/// # Safety
/// `argument` must point at the struct that the ioctl `number` takes, with valid pointers inside it.
pub unsafe fn control(number: u8, argument: RawPointer) -> Result<(), Errno> {
    let (words, pointers) = (argument.cast::<u32>(), argument.cast::<RawPointer>());
    // SAFETY: each arm reads and writes within the struct of its own ioctl. A list begins with its handles, and on a
    // timeline its points come next.
    unsafe {
        let is_timeline = matches!(number, TIMELINE_WAIT | QUERY | TIMELINE_SIGNAL);
        let points = if is_timeline { pointers.add(1).read().cast::<u64>() } else { std::ptr::null_mut() };
        let rest = pointers.wrapping_add(1 + usize::from(is_timeline));
        let listed = |count| pairs(pointers.read().cast(), points, count);
        match number {
            CREATE => words.write(create(words.add(1).read() & CREATE_SIGNALED != 0)?),
            DESTROY => _ = objects().reached.remove(&words.read()).ok_or(EINVAL)?,
            HANDLE_TO_FD if words.add(1).read() == SYNC_FILE => {
                wait(&[(words.read(), 0)], 0, 0)?;
                words.add(2).cast::<c_int>().write(signalled_file()?);
            }
            FD_TO_HANDLE if words.add(1).read() == SYNC_FILE => {
                let file = c_int::try_from(words.add(2).read()).map_err(|_| EINVAL)?;
                // It may be a real device's.
                native::wait_for(BorrowedFd::borrow_raw(file), native::POLLIN);
                signal(words.read(), 0)?;
            }
            WAIT | TIMELINE_WAIT => {
                let asked = &mut *rest.cast::<Wait>();
                asked.first_signalled = wait(&listed(asked.count)?, asked.flags, asked.deadline)?;
            }
            RESET | SIGNAL | TIMELINE_SIGNAL | QUERY => {
                for (index, (handle, point)) in listed(rest.cast::<u32>().read())?.into_iter().enumerate() {
                    match number {
                        RESET => change(handle, |_| None)?,
                        QUERY => points.add(index).write(objects().reached.get(&handle).ok_or(ENOENT)?.unwrap_or(0)),
                        _ => signal(handle, point)?,
                    }
                }
            }
            TRANSFER => {
                let Transfer { handles: [from, to], points: [from_point, to_point], flags } =
                    argument.cast::<Transfer>().read();
                wait(&[(from, from_point)], flags, i64::MAX)?;
                signal(to, to_point)?;
            }
            // An object itself cannot be shared with another process.
            _ => return Err(EINVAL),
        }
    }
    Ok(())
}
