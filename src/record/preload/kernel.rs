//! The amdgpu kernel driver's side of each ioctl: buffers, their addresses and submissions.
//!
//! Work is complete as soon as the recorder has it, so every wait succeeds at once. Numbers and layouts are those of
//! the kernel's `drm.h` and `amdgpu_drm.h`; a struct here may stop before the fields that it does not need.

use std::ffi::c_int;
use std::slice;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::chip;
use crate::connection::{self, Connection};
use crate::native::RawPointer;
use crate::protocol::{MEMORY_BYTES, NO_REUSE_VARIABLE, Request, UnsupportedRequest};

pub struct Errno(pub c_int);
const ENOENT: Errno = Errno(2);
const ENOMEM: Errno = Errno(12);
const EBUSY: Errno = Errno(16);
const EINVAL: Errno = Errno(22);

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
const GEM_WAIT_IDLE: u8 = 0x47;
const GEM_VA: u8 = 0x48;
const WAIT_CS: u8 = 0x49;
const GEM_USERPTR: u8 = 0x51;
const WAIT_FENCES: u8 = 0x52;
const SYNCOBJ_CREATE: u8 = 0xbf;
const SYNCOBJ_HANDLE_TO_FD: u8 = 0xc1;
const SYNCOBJ_FD_TO_HANDLE: u8 = 0xc2;

/// A multiple of every page size, so that the driver can `mmap` each buffer by its offset.
const BUFFER_ALIGNMENT: u64 = 64 << 10;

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
    queue: u32,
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

struct BufferObject {
    offset: u64,
    size: u64,
    addresses: Vec<u64>,
    /// Part of every submission, without being listed.
    always_used: bool,
    mapped_by_cpu: bool,
}

struct Kernel {
    link: Connection,
    /// By handle. Handles start at 1 and are reused, as libdrm keeps an array of them.
    buffers: Vec<Option<BufferObject>>,
    next_offset: u64,
    last_id: u32,
    submissions: u64,
    allows_reuse: bool,
}

fn kernel() -> MutexGuard<'static, Option<Kernel>> {
    static KERNEL: Mutex<Option<Kernel>> = Mutex::new(None);
    KERNEL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Marks the end of a frame, and waits while the recorder holds the program back.
pub fn end_frame() {
    if let Some(kernel) = kernel().as_mut() {
        kernel.link.ask(Request::Frame);
    }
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
            GET_CAP => longs.add(1).write(has_capability(longs.read()).into()),
            INFO => answer(&*argument.cast()),
            GEM_WAIT_IDLE | WAIT_CS => longs.write(0), // not busy
            WAIT_FENCES => longs.write(1),             // signalled
            // There is no kernel object to share with another process or to wrap.
            PRIME_HANDLE_TO_FD | PRIME_FD_TO_HANDLE | SYNCOBJ_HANDLE_TO_FD | SYNCOBJ_FD_TO_HANDLE | GEM_USERPTR => {
                return Err(EINVAL);
            }
            _ => {
                let mut kernel = kernel();
                if kernel.is_none() {
                    *kernel = Connection::claim().ok().map(Kernel::new);
                }
                return kernel.as_mut().ok_or(EBUSY)?.control(number, argument);
            }
        }
    }
    Ok(())
}

/// Without timelines in the kernel, Mesa keeps them itself, and their values are right.
fn has_capability(capability: u64) -> bool {
    const SYNCOBJ_TIMELINE: u64 = 0x14;
    capability != SYNCOBJ_TIMELINE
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
unsafe fn answer(query: &Query) {
    let mut bytes = chip::answer(query.query, query.queue);
    bytes.resize(query.answer_size as usize, 0);
    // SAFETY: exactly `answer_size` bytes are written.
    unsafe { query.answer.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
}

impl Kernel {
    fn new(link: Connection) -> Self {
        let allows_reuse = std::env::var_os(NO_REUSE_VARIABLE).is_none();
        Self { link, buffers: Vec::new(), next_offset: 0, last_id: 0, submissions: 0, allows_reuse }
    }

    /// # Safety
    /// As for [`control`].
    unsafe fn control(&mut self, number: u8, argument: RawPointer) -> Result<(), Errno> {
        const ALLOCATE_CONTEXT: u32 = 1;
        let (words, longs) = (argument.cast::<u32>(), argument.cast::<u64>());
        // SAFETY: each arm reads and writes within the struct of its own ioctl, where results overwrite parameters.
        unsafe {
            match number {
                GEM_CREATE => words.write(self.create(longs.read(), longs.add(3).read())?),
                GEM_MMAP => longs.write(self.map_for_cpu(words.read())?),
                GEM_VA => self.change_address(&*argument.cast())?,
                GEM_CLOSE => self.close(words.read())?,
                CS => longs.write(self.submit(&*argument.cast())),
                SYNCOBJ_CREATE => words.write(self.new_id()),
                CTX if words.read() == ALLOCATE_CONTEXT => words.write(self.new_id()),
                CTX => longs.write_bytes(0, 2), // never reset, never hung
                // The rest wait, signal, free or store hints.
                _ => {}
            }
        }
        Ok(())
    }

    fn new_id(&mut self) -> u32 {
        self.last_id = self.last_id.checked_add(1).unwrap_or(1);
        self.last_id
    }

    fn entry(&mut self, handle: u32) -> Result<&mut Option<BufferObject>, Errno> {
        self.buffers.get_mut((handle as usize).wrapping_sub(1)).ok_or(ENOENT)
    }

    fn buffer(&mut self, handle: u32) -> Result<&mut BufferObject, Errno> {
        self.entry(handle)?.as_mut().ok_or(ENOENT)
    }

    fn create(&mut self, size: u64, flags: u64) -> Result<u32, Errno> {
        const VM_ALWAYS_VALID: u64 = 1 << 6;
        let offset = self.next_offset;
        let size = size.checked_next_multiple_of(BUFFER_ALIGNMENT).filter(|&size| size <= MEMORY_BYTES - offset);
        let size = size.ok_or(ENOMEM)?;
        self.next_offset += size;
        let index = self.buffers.iter().position(Option::is_none).unwrap_or_else(|| {
            self.buffers.push(None);
            self.buffers.len() - 1
        });
        let always_used = flags & VM_ALWAYS_VALID != 0;
        self.buffers[index] =
            Some(BufferObject { offset, size, addresses: Vec::new(), always_used, mapped_by_cpu: false });
        Ok(index as u32 + 1)
    }

    fn map_for_cpu(&mut self, handle: u32) -> Result<u64, Errno> {
        let buffer = self.buffer(handle)?;
        buffer.mapped_by_cpu = true;
        Ok(buffer.offset)
    }

    fn change_address(&mut self, change: &AddressChange) -> Result<(), Errno> {
        const MAP: u32 = 1;
        const UNMAP: u32 = 2;
        let AddressChange { handle, address, size, .. } = *change;
        match change.operation {
            // A range reserved for a sparse resource, with no memory behind it.
            _ if handle == 0 => {}
            MAP => {
                let buffer = self.buffer(handle)?;
                buffer.addresses.push(address);
                let offset = buffer.offset + change.offset;
                self.link.send(Request::Map { address, offset, size });
            }
            UNMAP => {
                self.buffer(handle)?.addresses.retain(|&other| other != address);
                self.link.send(Request::Unmap { address });
            }
            _ => connection::report(UnsupportedRequest::SparseMemory),
        }
        Ok(())
    }

    fn close(&mut self, handle: u32) -> Result<(), Errno> {
        let BufferObject { offset, size, addresses, .. } = self.entry(handle)?.take().ok_or(ENOENT)?;
        for address in addresses {
            self.link.send(Request::Unmap { address });
        }
        self.link.send(Request::Release { offset, size });
        Ok(())
    }

    /// Returns the submission's sequence number.
    ///
    /// # Safety
    /// The chunks must be as the CS ioctl takes them.
    unsafe fn submit(&mut self, submission: &CsArguments) -> u64 {
        const COMMAND_BUFFER: u32 = 1;
        const USER_FENCE: u32 = 2;
        const BUFFER_LIST: u32 = 6;
        let (mut listed, mut fence) = (Vec::new(), None);
        // SAFETY: there are `chunk_count` chunks, each with the data of its kind; a list's entries begin with a handle.
        unsafe {
            for &chunk in slice::from_raw_parts(submission.chunks, submission.chunk_count as usize) {
                match (*chunk).kind {
                    COMMAND_BUFFER => self.run(&*(*chunk).data.cast()),
                    USER_FENCE if self.allows_reuse => fence = Some((*chunk).data.cast::<UserFence>().read()),
                    BUFFER_LIST => {
                        let list: &BufferList = &*(*chunk).data.cast();
                        let offsets = (0..list.count as usize).map(|index| index * list.entry_size as usize);
                        listed.extend(offsets.map(|offset| list.entries.byte_add(offset).read()));
                    }
                    _ => {}
                }
            }
        }
        listed.sort_unstable();
        for (handle, buffer) in (1..).zip(&self.buffers) {
            let Some(buffer) = buffer.as_ref().filter(|buffer| buffer.mapped_by_cpu) else { continue };
            if buffer.always_used || listed.binary_search(&handle).is_ok() {
                buffer.addresses.iter().for_each(|&address| self.link.send(Request::Check { address }));
            }
        }
        self.link.ask(Request::Submit);
        self.submissions += 1;
        // Mesa polls this without asking the kernel. Until it is written, no buffer of the submission is used again.
        if let Some(UserFence { handle, offset }) = fence
            && let Ok(&mut BufferObject { offset: start, .. }) = self.buffer(handle)
        {
            self.link.write_memory(start + u64::from(offset), &self.submissions.to_le_bytes());
        }
        self.submissions
    }

    fn run(&mut self, commands: &CommandBuffer) {
        let CommandBuffer { address, size, queue, .. } = *commands;
        self.link.send(match queue {
            chip::GRAPHICS_QUEUE | chip::COMPUTE_QUEUE => {
                Request::Run { compute: queue == chip::COMPUTE_QUEUE, address, size: size.into() }
            }
            _ => Request::Report(UnsupportedRequest::OtherQueue),
        });
    }
}
