//! Where the CPU offers a program descriptors to choose among, and where the program asks for those that it lacks.

use crate::capture::Address;
use crate::pm4::on_chip::PassBuffer;
use crate::pm4::state::ImageChoices;
use crate::refusal::Stage;

/// A T#, then an S# or zeros.
pub type DescriptorPair = [u32; 12];

/// One entry of a stage's hash table. A pair that finds its entry taken by another is asked for again in the next probe.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Request {
    /// 1 once an invocation has taken the entry.
    pub taken: u32,
    pub site: u32,
    pub pair: DescriptorPair,
    /// It is never written. A load of it stands for the result of an access that lacked its image.
    pub zero: u32,
}

impl Request {
    pub const ENTRIES_LOG2: u32 = 9;
    pub const TABLE_BYTES: u32 = (size_of::<Self>() as u32) << Self::ENTRIES_LOG2;

    pub fn table(stage: Stage) -> Address {
        PassBuffer::Descriptors.address() + stage.index() as u64 * STAGE_BYTES
    }
}

const SITE_BYTES: u64 = (size_of::<DescriptorPair>() as u64) << u8::BITS;
const STAGE_BYTES: u64 =
    (Request::TABLE_BYTES as u64 + ImageChoices::MAX_SITES as u64 * SITE_BYTES).next_multiple_of(1 << 16);
/// The size of [`PassBuffer::Descriptors`].
pub const BYTES: u64 = Stage::ALL.len() as u64 * STAGE_BYTES;

/// The pairs that one instruction is offered.
pub fn offers(stage: Stage, site: usize) -> Address {
    Request::table(stage) + u64::from(Request::TABLE_BYTES) + site as u64 * SITE_BYTES
}
