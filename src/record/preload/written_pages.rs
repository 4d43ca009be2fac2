//! Asks the kernel which pages of a mapped buffer the program has written to.
//!
//! It uses userfaultfd's asynchronous write protection, and `PAGEMAP_SCAN` to read and renew it in one step (Linux 6.7).
//! No signal is raised, and a system call may write to the pages too. Numbers and layouts are those of the kernel's
//! `userfaultfd.h` and `fs.h`.

use std::ffi::{c_int, c_long, c_ulong};
use std::fs::File;
use std::ops::Range;
use std::os::fd::{AsRawFd, OwnedFd};

use crate::native::{self, syscall};

const USERFAULTFD: c_long = if cfg!(target_arch = "x86_64") { 323 } else { 282 };
const UFFDIO_API: c_ulong = 0xc018_aa3f;
const UFFDIO_REGISTER: c_ulong = 0xc020_aa00;
const UFFDIO_WRITEPROTECT: c_ulong = 0xc018_aa06;
const PAGEMAP_SCAN: c_ulong = 0xc060_6610;

unsafe extern "C" {
    fn ioctl(descriptor: c_int, request: c_ulong, ...) -> c_int;
    /// With `MS_ASYNC` it does nothing, but fails where nothing is mapped.
    safe fn msync(start: u64, bytes: u64, flags: c_int) -> c_int;
}

/// `struct pm_scan_arg`.
#[derive(Default)]
#[repr(C)]
struct Scan {
    size: u64,
    flags: u64,
    start: u64,
    end: u64,
    walk_end: u64,
    regions: u64,
    room: u64,
    _max_pages: u64,
    _inverted: u64,
    required: u64,
    _any_of: u64,
    returned: u64,
}

pub struct WrittenPages {
    faults: OwnedFd,
    page_map: File,
}

impl WrittenPages {
    /// Fails on an older kernel, and in a sandbox that forbids userfaultfd.
    pub fn open() -> Option<Self> {
        const CLOEXEC_USER_MODE_ONLY: c_long = 0o2_000_000 | 1;
        const API: u64 = 0xaa;
        const WP_SHMEM_UNPOPULATED_ASYNC: u64 = 1 << 12 | 1 << 13 | 1 << 15;
        // SAFETY: the call takes no pointers, and gives a new descriptor.
        let faults = unsafe { native::own(syscall(USERFAULTFD, CLOEXEC_USER_MODE_ONLY) as c_int) }?;
        let pages = Self { faults, page_map: File::open("/proc/self/pagemap").ok()? };
        pages.control(UFFDIO_API, [API, WP_SHMEM_UNPOPULATED_ASYNC, 0, 0]).then_some(pages)
    }

    fn control(&self, request: c_ulong, mut fields: [u64; 4]) -> bool {
        // SAFETY: each of these requests takes at most four 64-bit fields, and follows no pointer.
        unsafe { ioctl(self.faults.as_raw_fd(), request, fields.as_mut_ptr()) == 0 }
    }

    /// Starts to watch whole pages that have just been mapped. Says whether that worked.
    pub fn watch(&self, pages: &Range<u64>) -> bool {
        const REGISTER_MODE_WP: u64 = 2;
        const WRITEPROTECT_MODE_WP: u64 = 1;
        let fields = |mode| [pages.start, pages.end - pages.start, mode, 0];
        self.control(UFFDIO_REGISTER, fields(REGISTER_MODE_WP))
            && self.control(UFFDIO_WRITEPROTECT, fields(WRITEPROTECT_MODE_WP))
    }

    /// The runs of watched pages that were written since the last call. `None` if they have been unmapped, which
    /// loses that knowledge.
    pub fn take(&self, pages: &Range<u64>) -> Option<Vec<Range<u64>>> {
        const WP_MATCHING_CHECK_WPASYNC: u64 = 0b11;
        const PAGE_IS_WRITTEN: u64 = 2;
        const MS_ASYNC: c_int = 1;
        let (mut runs, mut regions, mut start) = (Vec::new(), [[0_u64; 3]; 64], pages.start);
        while start < pages.end {
            let mut scan = Scan {
                size: size_of::<Scan>() as u64,
                flags: WP_MATCHING_CHECK_WPASYNC,
                start,
                end: pages.end,
                regions: regions.as_mut_ptr().expose_provenance() as u64,
                room: regions.len() as u64,
                required: PAGE_IS_WRITTEN,
                returned: PAGE_IS_WRITTEN,
                ..Scan::default()
            };
            // SAFETY: the kernel writes no more than `room` regions.
            let found = unsafe { ioctl(self.page_map.as_raw_fd(), PAGEMAP_SCAN, &raw mut scan) };
            runs.extend(regions[..usize::try_from(found).ok()?].iter().map(|&[start, end, _]| start..end));
            start = scan.walk_end;
        }
        // The scan passes over a hole in silence.
        (msync(pages.start, pages.end - pages.start, MS_ASYNC) == 0).then_some(runs)
    }
}
