//! The GPU that the stand-in claims to be: Van Gogh (gfx1033), the RDNA2 part with one shader array.
//!
//! Layouts and query numbers are those of the kernel's `amdgpu_drm.h`. A field that is not listed reads as zero.

use crate::protocol::{GB_ADDR_CONFIG, RENDER_BACKENDS};

pub const PCI_VENDOR: u16 = 0x1002;
pub const PCI_DEVICE: u16 = 0x163f;
pub const PCI_REVISION: u8 = 0xae;

pub const GRAPHICS_QUEUE: u32 = 0;
pub const COMPUTE_QUEUE: u32 = 1;

const COMPUTE_UNITS: u32 = 8;
const HEAP_BYTES: u64 = 4 << 30;

const ACCEL_WORKING: u32 = 0x00;
const HW_IP_INFO: u32 = 0x02;
const HW_IP_COUNT: u32 = 0x03;
const TIMESTAMP: u32 = 0x05;
const FW_VERSION: u32 = 0x0e;
const NUM_BYTES_MOVED: u32 = 0x0f;
const VRAM_USAGE: u32 = 0x10;
const GTT_USAGE: u32 = 0x11;
const GDS_CONFIG: u32 = 0x13;
const VRAM_GTT: u32 = 0x14;
const READ_MMR_REG: u32 = 0x15;
const DEV_INFO: u32 = 0x16;
const VIS_VRAM_USAGE: u32 = 0x17;
const NUM_EVICTIONS: u32 = 0x18;
const MEMORY: u32 = 0x19;
const NUM_VRAM_CPU_PAGE_FAULTS: u32 = 0x1e;
const VRAM_LOST_COUNTER: u32 = 0x1f;
const VIDEO_CAPS: u32 = 0x21;
const MAX_IBS: u32 = 0x22;
const GPUVM_FAULT: u32 = 0x23;

/// The word address of GB_ADDR_CONFIG, the only register that drivers for this generation read.
const ADDRESS_CONFIG_REGISTER: u32 = 0x263e;

/// A C struct's bytes, field by field. Padding is spelled out.
#[derive(Default)]
struct StructBytes(Vec<u8>);

impl StructBytes {
    fn u32(mut self, values: &[u32]) -> Self {
        self.0.extend(values.iter().flat_map(|value| value.to_ne_bytes()));
        self
    }

    fn u64(mut self, values: &[u64]) -> Self {
        self.0.extend(values.iter().flat_map(|value| value.to_ne_bytes()));
        self
    }
}

/// The answer to an `AMDGPU_INFO` query, unless it is unknown. `parameter` is its first: a queue, or a register.
pub fn answer(query: u32, parameter: u32) -> Option<Vec<u8>> {
    let fields = StructBytes::default();
    let has_queue = matches!(parameter, GRAPHICS_QUEUE | COMPUTE_QUEUE);
    let (version, features) = (98, 41);
    let (total, usable, used, largest) = (HEAP_BYTES, HEAP_BYTES, 0, HEAP_BYTES / 4 * 3);
    let fields = match query {
        ACCEL_WORKING => fields.u32(&[1]),
        HW_IP_COUNT => fields.u32(&[has_queue.into()]),
        HW_IP_INFO if has_queue => fields
            .u32(&[10, 3]) // version
            .u64(&[0]) // capabilities
            .u32(&[32, 32]) // alignment of a command buffer's start and size
            .u32(&[1]), // mask of rings
        HW_IP_INFO => fields,               // no rings
        MAX_IBS => fields.u32(&[192, 124]), // command buffers in one submission, by queue
        FW_VERSION => fields.u32(&[version, features]),
        READ_MMR_REG if parameter == ADDRESS_CONFIG_REGISTER => fields.u32(&[GB_ADDR_CONFIG]),
        VRAM_GTT => fields.u64(&[HEAP_BYTES; 3]),
        MEMORY => fields.u64(&[total, usable, used, largest].repeat(3)),
        DEV_INFO => device(),
        // The stand-in has no clock, no GDS and no codecs, and never moves or loses memory.
        TIMESTAMP | GDS_CONFIG | VIDEO_CAPS | GPUVM_FAULT | VRAM_LOST_COUNTER => fields,
        VRAM_USAGE | VIS_VRAM_USAGE | GTT_USAGE | NUM_BYTES_MOVED | NUM_EVICTIONS | NUM_VRAM_CPU_PAGE_FAULTS => fields,
        _ => return None,
    };
    Some(fields.0)
}

/// `struct drm_amdgpu_info_device`.
fn device() -> StructBytes {
    const FAMILY_VAN_GOGH: u32 = 144;
    const IS_APU: u64 = 1;
    const DDR5: u32 = 10;
    let unit_mask = (1 << COMPUTE_UNITS) - 1;
    let mut units_by_array = [0; 16];
    units_by_array[0] = unit_mask;
    StructBytes::default()
        .u32(&[PCI_DEVICE.into(), 0, 1, PCI_REVISION.into(), FAMILY_VAN_GOGH]) // ids and revisions
        .u32(&[1, 1]) // shader engines, and arrays in each
        .u32(&[100_000]) // timestamp clock, kHz
        .u64(&[1_600_000, 687_000]) // engine and memory clocks, kHz
        .u32(&[COMPUTE_UNITS, unit_mask])
        .u32(&units_by_array)
        .u32(&[(1 << RENDER_BACKENDS) - 1, RENDER_BACKENDS])
        .u32(&[8, 0]) // graphics contexts, padding
        .u64(&[IS_APU])
        .u64(&[2 << 20, 1 << 47]) // the low address range
        .u32(&[4096, 2 << 20, 4096]) // address alignment, page-table fragment, page
        .u32(&[64 << 10, DDR5, 256]) // constant-engine RAM, memory type, bus width
        .u32(&[0, 1]) // video harvesting, double off-chip LDS
        .u64(&[0; 6]) // the NGG buffers of older kernels
        .u32(&[32, 1024, COMPUTE_UNITS, 4]) // wave size, VGPRs, units in an array, L2 blocks
        .u32(&[32, 1792, 32, 0]) // geometry table depth, primitive buffer depth, waves, padding
        .u32(&units_by_array)
        .u64(&[0xffff_8000_0000_0000, 0xffff_ffff_ffe0_0000]) // the high address range
}
