//! The driver's buffer objects: their place in the memory file, their GPU addresses, and what the CPU wrote to them.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_int};
use std::fs::{self, File};
use std::mem::take;
use std::ops::Range;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::fs::MetadataExt;

use crate::connection::Connection;
use crate::kernel::{EINVAL, ENOENT, ENOMEM, Errno};
use crate::native;
use crate::protocol::{MEMORY_BYTES, Request};
use crate::written_pages::WrittenPages;

/// A multiple of every page size, so that the driver can `mmap` each buffer by its offset.
const ALIGNMENT: u64 = 64 << 10;

unsafe extern "C" {
    fn memfd_create(label: *const c_char, flags: u32) -> c_int;
    safe fn getpagesize() -> c_int;
}

/// `struct drm_amdgpu_gem_create_in`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Creation {
    pub size: u64,
    pub alignment: u64,
    pub domains: u64,
    pub flags: u64,
}

/// What a driver stores with a buffer for whoever imports it.
pub type Metadata = [u32; 69];

/// Unlike a handle, it never comes to name another buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct BufferId {
    handle: u32,
    offset: u64,
}

/// Part of a buffer, from `offset`, as it appears at these addresses of the GPU or the CPU.
struct Placement {
    addresses: Range<u64>,
    offset: u64,
}

/// How the CPU's writes to a buffer are found.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum CpuAccess {
    #[default]
    Never,
    /// The driver has asked where to map it, and has not been seen to do so.
    Expected,
    /// All writes go through its views.
    Watched,
    /// It has a view that cannot be watched.
    Unwatched,
}

#[derive(Default)]
pub struct BufferObject {
    pub creation: Creation,
    pub metadata: Option<Box<Metadata>>,
    offset: u64,
    size: u64,
    mappings: Vec<Placement>,
    access: CpuAccess,
    views: Vec<Placement>,
    /// The CPU may have written any part of it, and no view can tell which.
    is_unknown: bool,
    /// The file that stands for it as a dma-buf.
    exported: Option<File>,
}

pub struct Buffers {
    pub link: Connection,
    /// By handle. Handles start at 1 and are reused, as libdrm keeps an array of them.
    objects: Vec<Option<BufferObject>>,
    handles_by_offset: BTreeMap<u64, u32>,
    next_offset: u64,
    written_pages: Option<WrittenPages>,
}

fn find(objects: &mut [Option<BufferObject>], handle: u32) -> Result<&mut BufferObject, Errno> {
    objects.get_mut((handle as usize).wrapping_sub(1)).and_then(Option::as_mut).ok_or(ENOENT)
}

impl Buffers {
    pub fn new(link: Connection) -> Self {
        let (objects, handles_by_offset) = Default::default();
        Self { link, objects, handles_by_offset, next_offset: 0, written_pages: WrittenPages::open() }
    }

    pub fn get(&mut self, handle: u32) -> Result<&mut BufferObject, Errno> {
        find(&mut self.objects, handle)
    }

    pub fn id(&mut self, handle: u32) -> Result<BufferId, Errno> {
        Ok(BufferId { handle, offset: self.get(handle)?.offset })
    }

    pub fn exists(&mut self, id: BufferId) -> bool {
        self.id(id.handle).is_ok_and(|found| found == id)
    }

    pub fn create(&mut self, creation: Creation) -> Result<u32, Errno> {
        let offset = self.next_offset;
        let size = creation.size.max(1).checked_next_multiple_of(ALIGNMENT);
        let size = size.filter(|&size| size <= MEMORY_BYTES - offset).ok_or(ENOMEM)?;
        self.next_offset += size;
        let index = self.objects.iter().position(Option::is_none).unwrap_or_else(|| {
            self.objects.push(None);
            self.objects.len() - 1
        });
        self.objects[index] = Some(BufferObject { creation, offset, size, ..BufferObject::default() });
        self.handles_by_offset.insert(offset, index as u32 + 1);
        Ok(index as u32 + 1)
    }

    pub fn close(&mut self, handle: u32) -> Result<(), Errno> {
        let BufferObject { offset, size, mappings, .. } = take(self.get(handle)?);
        self.objects[handle as usize - 1] = None;
        self.handles_by_offset.remove(&offset);
        mappings.iter().for_each(|mapping| self.link.send(Request::Unmap { address: mapping.addresses.start }));
        self.link.send(Request::Release { offset, size });
        Ok(())
    }

    pub fn map(&mut self, handle: u32, address: u64, offset: u64, size: u64) -> Result<(), Errno> {
        let buffer = find(&mut self.objects, handle)?;
        offset.checked_add(size).filter(|&end| size > 0 && end <= buffer.size).ok_or(EINVAL)?;
        buffer.mappings.push(Placement { addresses: address..address.checked_add(size).ok_or(EINVAL)?, offset });
        self.link.send(Request::Map { address, offset: buffer.offset + offset, size });
        if buffer.access != CpuAccess::Never {
            buffer.is_unknown = true;
            self.link.ask(Request::Expose { address });
        }
        Ok(())
    }

    pub fn unmap(&mut self, handle: u32, address: u64) -> Result<(), Errno> {
        self.get(handle)?.mappings.retain(|mapping| mapping.addresses.start != address);
        self.link.send(Request::Unmap { address });
        Ok(())
    }

    fn expose(&mut self, handle: u32) -> Result<&mut BufferObject, Errno> {
        let buffer = find(&mut self.objects, handle)?;
        if buffer.access == CpuAccess::Never {
            buffer.access = CpuAccess::Watched;
            buffer.mappings.iter().for_each(|it| self.link.ask(Request::Expose { address: it.addresses.start }));
        }
        Ok(buffer)
    }

    /// Gives the offset at which the driver can `mmap` the buffer.
    pub fn offer_to_cpu(&mut self, handle: u32) -> Result<u64, Errno> {
        let buffer = self.expose(handle)?;
        if buffer.access == CpuAccess::Watched {
            buffer.access = CpuAccess::Expected;
        }
        Ok(buffer.offset)
    }

    /// The program has mapped `bytes` bytes of the memory file, from `offset`, at `start`.
    pub fn add_view(&mut self, start: u64, offset: u64, bytes: u64) {
        let addresses = start..start + bytes.next_multiple_of(getpagesize() as u64);
        // An older view at these addresses has been unmapped, and must not be mistaken for this one.
        for buffer in self.objects.iter_mut().flatten() {
            let count = buffer.views.len();
            buffer.views.retain(|view| view.addresses.end <= addresses.start || addresses.end <= view.addresses.start);
            buffer.is_unknown |= buffer.views.len() != count;
        }
        let Some((_, &handle)) = self.handles_by_offset.range(..=offset).next_back() else { return };
        let is_watched = self.written_pages.as_ref().is_some_and(|pages| pages.watch(&addresses));
        let Ok(buffer) = self.expose(handle) else { return };
        if is_watched && buffer.access != CpuAccess::Unwatched {
            buffer.access = CpuAccess::Watched;
            buffer.views.push(Placement { addresses, offset: offset - buffer.offset });
        } else {
            buffer.access = CpuAccess::Unwatched;
        }
    }

    /// Tells the recorder where the CPU may have written to the buffers of a submission. `listed` is sorted.
    pub fn check(&mut self, listed: &[u32]) {
        const VM_ALWAYS_VALID: u64 = 1 << 6;
        for (handle, buffer) in (1..).zip(&mut self.objects) {
            let Some(buffer) = buffer.as_mut().filter(|buffer| buffer.access != CpuAccess::Never) else { continue };
            if buffer.creation.flags & VM_ALWAYS_VALID == 0 && listed.binary_search(&handle).is_err() {
                continue;
            }
            for written in buffer.take_written(self.written_pages.as_ref()) {
                for Placement { addresses, offset } in &buffer.mappings {
                    let (start, end) =
                        (written.start.max(*offset), written.end.min(offset + (addresses.end - addresses.start)));
                    if start < end {
                        self.link
                            .send(Request::Check { address: addresses.start + (start - offset), size: end - start });
                    }
                }
            }
        }
    }

    /// Writes for the GPU, behind the recorder's back.
    pub fn write_fence(&mut self, handle: u32, offset: u64, value: u64) -> Result<(), Errno> {
        let start = self.get(handle)?.offset;
        self.link.write_memory(start + offset, &value.to_le_bytes());
        Ok(())
    }

    /// The GPU's address of a byte of a buffer.
    pub fn address(&mut self, id: BufferId, offset: u64) -> Option<u64> {
        let mapping = self.holding(id, offset, 0)?.mappings.first()?;
        Some(mapping.addresses.start + offset.checked_sub(mapping.offset)?)
    }

    fn holding(&mut self, id: BufferId, offset: u64, bytes: usize) -> Option<&mut BufferObject> {
        self.get(id.handle).ok().filter(|buffer| buffer.offset == id.offset && offset + bytes as u64 <= buffer.size)
    }

    /// Reads what the GPU has written so far.
    pub fn read(&mut self, id: BufferId, offset: u64, into: &mut [u8]) -> Option<()> {
        let address = self.holding(id, offset, into.len())?.mappings.first()?.addresses.start;
        self.link.ask(Request::Fetch { address });
        self.link.read_memory(id.offset + offset, into);
        Some(())
    }

    /// Writes as the CPU.
    pub fn write(&mut self, id: BufferId, offset: u64, bytes: &[u8]) -> Option<()> {
        self.holding(id, offset, bytes.len())?;
        self.expose(id.handle).ok()?.is_unknown = true;
        self.link.write_memory(id.offset + offset, bytes);
        Some(())
    }

    /// Gives a descriptor that has the buffer's size, and that only [`Self::import`] in this process can use.
    pub fn export(&mut self, handle: u32) -> Result<c_int, Errno> {
        const CLOEXEC: u32 = 1;
        let buffer = self.get(handle)?;
        if buffer.exported.is_none() {
            // SAFETY: the label is a C string, and the descriptor is new.
            let file = unsafe { native::own(memfd_create(c"wavelens-dma-buf".as_ptr(), CLOEXEC)) }.map(File::from);
            buffer.exported = file.filter(|file| file.set_len(buffer.creation.size).is_ok());
        }
        let path = format!("/proc/self/fd/{}", buffer.exported.as_ref().ok_or(ENOMEM)?.as_raw_fd());
        // The file does not hold the buffer's bytes. Opened for writing only, it cannot be read or mapped.
        File::options().write(true).open(path).map(IntoRawFd::into_raw_fd).map_err(|_| ENOMEM)
    }

    pub fn import(&self, descriptor: c_int) -> Result<u32, Errno> {
        let identity = |file: fs::Metadata| (file.dev(), file.ino());
        let wanted = fs::metadata(format!("/proc/self/fd/{descriptor}")).map(identity).map_err(|_| EINVAL)?;
        let exported =
            |buffer: &Option<BufferObject>| buffer.as_ref()?.exported.as_ref()?.metadata().ok().map(identity);
        let index = self.objects.iter().position(|buffer| exported(buffer) == Some(wanted));
        index.map(|index| index as u32 + 1).ok_or(EINVAL)
    }
}

impl BufferObject {
    /// The parts of it that the CPU may have written since the last call.
    fn take_written(&mut self, pages: Option<&WrittenPages>) -> Vec<Range<u64>> {
        let mut written = Vec::new();
        self.views.retain(|view| {
            let runs = pages.and_then(|pages| pages.take(&view.addresses));
            let offset_of = |address| address - view.addresses.start + view.offset;
            written.extend(runs.iter().flatten().map(|run| offset_of(run.start)..offset_of(run.end)));
            self.is_unknown |= runs.is_none();
            runs.is_some()
        });
        if take(&mut self.is_unknown) || self.access != CpuAccess::Watched {
            written.clear();
            written.push(0..self.size);
        }
        written
    }
}
