//! The amdgpu kernel driver's side of each ioctl. One that is not known fails with `EINVAL`.
//!
//! A submission is complete when the recorder answers, so every wait for one succeeds at once. Numbers and layouts are
//! those of the kernel's `drm.h` and `amdgpu_drm.h`; a struct here may stop before the fields that it does not need.

use std::cell::Cell;
use std::ffi::{c_int, c_long};
use std::slice;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::buffers::{Buffers, Creation, Metadata};
use crate::connection::{self, Connection};
use crate::native::RawPointer;
use crate::protocol::{NO_REUSE_VARIABLE, Request, UnsupportedRequest};
use crate::{chip, syncobj};

pub struct Errno(pub c_int);
pub const ENOENT: Errno = Errno(2);
pub const ENOMEM: Errno = Errno(12);
const EBUSY: Errno = Errno(16);
pub const EINVAL: Errno = Errno(22);
pub const ETIME: Errno = Errno(62);

const VERSION: u8 = 0x00;
const GET_CLIENT: u8 = 0x05;
const GEM_CLOSE: u8 = 0x09;
const GET_CAP: u8 = 0x0c;
const PRIME_HANDLE_TO_FD: u8 = 0x2d;
const PRIME_FD_TO_HANDLE: u8 = 0x2e;
const GEM_CREATE: u8 = 0x40;
const GEM_MMAP: u8 = 0x41;
const CTX: u8 = 0x42;
const CS: u8 = 0x44;
const INFO: u8 = 0x45;
const GEM_METADATA: u8 = 0x46;
const GEM_WAIT_IDLE: u8 = 0x47;
const GEM_VA: u8 = 0x48;
const WAIT_CS: u8 = 0x49;
const GEM_OP: u8 = 0x50;
const GEM_USERPTR: u8 = 0x51;
const WAIT_FENCES: u8 = 0x52;
const VM: u8 = 0x53;
const FENCE_TO_HANDLE: u8 = 0x54;

#[repr(C)]
struct Text {
    length: usize,
    bytes: *mut u8,
}

#[repr(C)]
struct DrmVersion {
    numbers: [c_int; 3],
    texts: [Text; 3],
}

#[repr(C)]
struct Query {
    answer: *mut u8,
    answer_size: u32,
    query: u32,
    parameter: u32,
}

#[repr(C)]
struct AddressChange {
    handle: u32,
    _padding: u32,
    operation: u32,
    _flags: u32,
    address: u64,
    offset: u64,
    size: u64,
}

#[repr(C)]
struct CsArguments {
    _context_and_list: [u32; 2],
    chunk_count: u32,
    chunks: *const *const CsChunk,
}

#[repr(C)]
struct CsChunk {
    kind: u32,
    words: u32,
    data: RawPointer,
}

#[repr(C)]
struct CommandBuffer {
    _flags: [u32; 2],
    address: u64,
    size: u32,
    queue: u32,
}

#[repr(C)]
struct BufferList {
    _operation_and_handle: [u32; 2],
    count: u32,
    entry_size: u32,
    entries: *const u32,
}

/// Where the submission's sequence number goes when it is complete.
#[repr(C)]
struct UserFence {
    handle: u32,
    offset: u32,
}

#[repr(C)]
struct TimelinePoint {
    handle: u32,
    _flags: u32,
    point: u64,
}

struct Kernel {
    buffers: Buffers,
    last_context: u32,
    submissions: u64,
    allows_reuse: bool,
}

thread_local! {
    static FRAMES: Cell<u64> = const { Cell::new(0) };
}

fn kernel() -> MutexGuard<'static, Option<Kernel>> {
    static KERNEL: Mutex<Option<Kernel>> = Mutex::new(None);
    KERNEL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Claims the GPU for this process, if it has not yet.
fn with_kernel<T>(work: impl FnOnce(&mut Kernel) -> Result<T, Errno>) -> Result<T, Errno> {
    let mut kernel = kernel();
    if kernel.is_none() {
        *kernel = Connection::claim().ok().map(Kernel::new);
    }
    work(kernel.as_mut().ok_or(EBUSY)?)
}

pub fn with_buffers<T>(work: impl FnOnce(&mut Buffers) -> Option<T>) -> Option<T> {
    work(&mut kernel().as_mut()?.buffers)
}

/// Marks the end of a frame, and waits while the recorder holds the program back.
pub fn end_frame(presented: Option<u64>) {
    FRAMES.set(FRAMES.get() + 1);
    if let Some(kernel) = kernel().as_mut() {
        kernel.buffers.link.ask(Request::Frame { presented: presented.unwrap_or(0) });
    }
}

pub fn frames_ended_by_this_thread() -> u64 {
    FRAMES.get()
}

/// Calls `map`, which maps part of the memory file and gives its address or -1. No submission comes in between.
pub fn map_view(offset: u64, bytes: u64, map: impl FnOnce() -> c_long) -> c_long {
    let mut kernel = kernel();
    let start = map();
    if let (Some(kernel), Ok(start)) = (kernel.as_mut(), u64::try_from(start)) {
        kernel.buffers.add_view(start, offset, bytes);
    }
    start
}

/// # Safety
/// `argument` must point at the struct that the DRM ioctl `number` takes, with valid pointers inside it.
pub unsafe fn control(number: u8, argument: RawPointer) -> Result<(), Errno> {
    let (words, longs) = (argument.cast::<u32>(), argument.cast::<u64>());
    // SAFETY: each arm reads and writes within the struct of its own ioctl.
    unsafe {
        match number {
            VERSION => describe_driver(&mut *argument.cast()),
            GET_CLIENT => words.add(1).write(1), // authenticated
            GET_CAP => longs.add(1).write(capability(longs.read())?),
            INFO => answer(&*argument.cast())?,
            GEM_WAIT_IDLE | WAIT_CS => longs.write(0), // not busy
            WAIT_FENCES => longs.write(1),             // signalled
            VM => longs.write(0),                      // the VMID is reserved, or free again
            FENCE_TO_HANDLE => words.write(export_fence(words.add(6).read())?),
            GEM_USERPTR => {
                connection::report(UnsupportedRequest::UserMemory);
                return Err(EINVAL);
            }
            syncobj::CREATE..=syncobj::TIMELINE_SIGNAL => syncobj::control(number, argument)?,
            _ => with_kernel(|kernel| kernel.control(number, argument))?,
        }
    }
    Ok(())
}

fn capability(capability: u64) -> Result<u64, Errno> {
    const PRIME: u64 = 0x05;
    const TIMESTAMP_MONOTONIC: u64 = 0x06;
    const ADDFB2_MODIFIERS: u64 = 0x10;
    const SYNCOBJ: u64 = 0x13;
    const SYNCOBJ_TIMELINE: u64 = 0x14;
    match capability {
        PRIME => Ok(0b11), // import and export
        TIMESTAMP_MONOTONIC | ADDFB2_MODIFIERS | SYNCOBJ | SYNCOBJ_TIMELINE => Ok(1),
        _ => Err(EINVAL),
    }
}

fn export_fence(form: u32) -> Result<u32, Errno> {
    const SYNCOBJ: u32 = 0;
    const SYNC_FILE: u32 = 2;
    match form {
        SYNCOBJ => syncobj::create(true),
        SYNC_FILE => syncobj::signalled_file().map(c_int::cast_unsigned),
        _ => Err(EINVAL),
    }
}

/// # Safety
/// Each text must have room for its length.
unsafe fn describe_driver(version: &mut DrmVersion) {
    version.numbers = [3, 57, 0];
    for (text, value) in version.texts.iter_mut().zip(["amdgpu", "0", "Wavelens recorder"]) {
        if !text.bytes.is_null() {
            // SAFETY: no more than `length` bytes are written.
            unsafe { text.bytes.copy_from_nonoverlapping(value.as_ptr(), value.len().min(text.length)) };
        }
        text.length = value.len();
    }
}

/// # Safety
/// The query must have room for `answer_size` bytes.
unsafe fn answer(query: &Query) -> Result<(), Errno> {
    let mut bytes = chip::answer(query.query, query.parameter).ok_or(EINVAL)?;
    bytes.resize(query.answer_size as usize, 0);
    // SAFETY: exactly `answer_size` bytes are written.
    unsafe { query.answer.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    Ok(())
}

impl Kernel {
    fn new(link: Connection) -> Self {
        let allows_reuse = std::env::var_os(NO_REUSE_VARIABLE).is_none();
        Self { buffers: Buffers::new(link), last_context: 0, submissions: 0, allows_reuse }
    }

    /// # Safety
    /// As for [`control`].
    unsafe fn control(&mut self, number: u8, argument: RawPointer) -> Result<(), Errno> {
        const ALLOC_CTX: u32 = 1;
        const SET_STABLE_PSTATE: u32 = 6;
        const SET_METADATA: u32 = 1;
        const GET_METADATA: u32 = 2;
        const GET_GEM_CREATE_INFO: u32 = 0;
        const SET_PLACEMENT: u32 = 1;
        let (words, longs) = (argument.cast::<u32>(), argument.cast::<u64>());
        let buffers = &mut self.buffers;
        // SAFETY: each arm reads and writes within the struct of its own ioctl, where results overwrite parameters.
        unsafe {
            let (first, operation) = (|| words.read(), || words.add(1).read());
            let metadata = words.wrapping_add(2).cast::<Metadata>();
            match number {
                GEM_CREATE => words.write(buffers.create(argument.cast::<Creation>().read())?),
                GEM_MMAP => longs.write(buffers.offer_to_cpu(first())?),
                GEM_VA => self.change_address(&*argument.cast())?,
                GEM_CLOSE => buffers.close(first())?,
                GEM_METADATA if operation() == SET_METADATA => {
                    buffers.get(first())?.metadata = Some(Box::new(metadata.read()));
                }
                GEM_METADATA if operation() == GET_METADATA => {
                    metadata.write(buffers.get(first())?.metadata.as_deref().copied().unwrap_or([0; _]));
                }
                GEM_OP if operation() == GET_GEM_CREATE_INFO => {
                    longs.add(1).cast::<*mut Creation>().read().write(buffers.get(first())?.creation);
                }
                GEM_OP if operation() == SET_PLACEMENT => {}
                PRIME_HANDLE_TO_FD => words.add(2).write(buffers.export(first())?.cast_unsigned()),
                PRIME_FD_TO_HANDLE => words.write(buffers.import(words.add(2).read().cast_signed())?),
                CS => longs.write(self.submit(&*argument.cast())?),
                CTX if first() == ALLOC_CTX => {
                    self.last_context = self.last_context.checked_add(1).ok_or(ENOMEM)?;
                    words.write(self.last_context);
                }
                // It is freed, or asked about: it was never reset, never hung, and has no fixed clocks.
                CTX if (ALLOC_CTX..=SET_STABLE_PSTATE).contains(&first()) => longs.write_bytes(0, 2),
                _ => return Err(EINVAL),
            }
        }
        Ok(())
    }

    fn change_address(&mut self, change: &AddressChange) -> Result<(), Errno> {
        const MAP: u32 = 1;
        const UNMAP: u32 = 2;
        const CLEAR: u32 = 3;
        const REPLACE: u32 = 4;
        let AddressChange { handle, address, offset, size, .. } = *change;
        match change.operation {
            // A range reserved for a sparse resource, with no memory behind it.
            MAP..=REPLACE if handle == 0 => {}
            MAP => self.buffers.map(handle, address, offset, size)?,
            UNMAP => self.buffers.unmap(handle, address)?,
            CLEAR | REPLACE => connection::report(UnsupportedRequest::SparseMemory),
            _ => return Err(EINVAL),
        }
        Ok(())
    }

    /// Returns the submission's sequence number.
    ///
    /// # Safety
    /// The chunks must be as the CS ioctl takes them.
    unsafe fn submit(&mut self, submission: &CsArguments) -> Result<u64, Errno> {
        const IB: u32 = 1;
        const FENCE: u32 = 2;
        const DEPENDENCIES: u32 = 3;
        const SYNCOBJ_IN: u32 = 4;
        const SYNCOBJ_OUT: u32 = 5;
        const BO_HANDLES: u32 = 6;
        const SCHEDULED_DEPENDENCIES: u32 = 7;
        const SYNCOBJ_TIMELINE_WAIT: u32 = 8;
        const SYNCOBJ_TIMELINE_SIGNAL: u32 = 9;
        let (mut commands, mut listed, mut signals, mut fence) = (Vec::new(), Vec::new(), Vec::new(), None);
        // SAFETY: there are `chunk_count` chunks, each with the data of its kind; a list's entries begin with a handle.
        unsafe {
            for &chunk in slice::from_raw_parts(submission.chunks, submission.chunk_count as usize) {
                let CsChunk { kind, words, data } = chunk.read();
                match kind {
                    IB => commands.push(data.cast::<CommandBuffer>().read()),
                    FENCE => fence = Some(data.cast::<UserFence>().read()),
                    BO_HANDLES => {
                        let list: &BufferList = &*data.cast();
                        let offsets = (0..list.count as usize).map(|index| index * list.entry_size as usize);
                        listed.extend(offsets.map(|offset| list.entries.byte_add(offset).read()));
                    }
                    SYNCOBJ_OUT => signals.extend((0..words as usize).map(|at| (data.cast::<u32>().add(at).read(), 0))),
                    SYNCOBJ_TIMELINE_SIGNAL => {
                        let points = (0..words as usize / 4).map(|at| data.cast::<TimelinePoint>().add(at).read());
                        signals.extend(points.map(|TimelinePoint { handle, point, .. }| (handle, point)));
                    }
                    // A driver names only work that it has submitted, which is complete.
                    DEPENDENCIES | SCHEDULED_DEPENDENCIES | SYNCOBJ_IN | SYNCOBJ_TIMELINE_WAIT => {}
                    _ => return Err(EINVAL),
                }
            }
        }
        commands.iter().for_each(|commands| self.run(commands));
        listed.sort_unstable();
        self.buffers.check(&listed);
        self.buffers.link.ask(Request::Submit);
        self.submissions += 1;
        // Mesa polls this without asking the kernel. Until it is written, no buffer of the submission is used again.
        if let Some(UserFence { handle, offset }) = fence.filter(|_| self.allows_reuse) {
            self.buffers.write_fence(handle, offset.into(), self.submissions)?;
        }
        signals.into_iter().try_for_each(|(handle, point)| syncobj::signal(handle, point))?;
        Ok(self.submissions)
    }

    fn run(&mut self, commands: &CommandBuffer) {
        let CommandBuffer { address, size, queue, .. } = *commands;
        self.buffers.link.send(match queue {
            chip::GRAPHICS_QUEUE | chip::COMPUTE_QUEUE => {
                Request::Run { compute: queue == chip::COMPUTE_QUEUE, address, size: size.into() }
            }
            _ => Request::Report(UnsupportedRequest::OtherQueue),
        });
    }
}
