//! The buffer descriptor, V#.

use super::Select;
use crate::capture::Address;
use crate::pm4::Format;
use crate::pm4::field::DescriptorField;
use crate::pm4::field::{SQ_BUF_RSRC_WORD0::*, SQ_BUF_RSRC_WORD1::*, SQ_BUF_RSRC_WORD2::*, SQ_BUF_RSRC_WORD3::*};
use crate::pm4::not_replayed::{self, NotReplayed};
use crate::pm4::scope::Scopes;

/// Which accesses are in range: OOB_SELECT.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bounds {
    /// The index is below `records`, and the offset below `stride`.
    IndexAndOffset,
    /// The index is below `records`.
    Index,
    /// Any, unless `records` is 0.
    Unchecked,
    /// `records` counts bytes. If the buffer is swizzled and has a stride, as `IndexAndOffset`.
    Raw,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BufferDescriptor {
    pub base: Address,
    pub stride: u32,
    pub records: u32,
    pub select: [Select; 4],
    pub format: Option<Format>,
    pub bounds: Bounds,
    /// The words of `index_stride` consecutive records are interleaved.
    pub swizzled: bool,
    pub index_stride: u32,
    /// The lane's number is added to the index.
    pub add_lane: bool,
}

impl BufferDescriptor {
    #[inline]
    pub fn decode(words: [u32; 4]) -> Self {
        use Bounds::*;
        let select = |field: DescriptorField| Select::decode(field.of(&words));
        Self {
            base: Address::from_words(BASE_ADDRESS.of(&words), BASE_ADDRESS_HI.of(&words)),
            stride: STRIDE.of(&words),
            records: NUM_RECORDS.of(&words),
            select: [select(DST_SEL_X), select(DST_SEL_Y), select(DST_SEL_Z), select(DST_SEL_W)],
            format: Format::from_code(FORMAT.of(&words)),
            bounds: [IndexAndOffset, Index, Unchecked, Raw][OOB_SELECT.of(&words) as usize],
            swizzled: SWIZZLE_ENABLE.is_set(&words),
            index_stride: 8 << INDEX_STRIDE.of(&words),
            add_lane: ADD_TID_ENABLE.is_set(&words),
        }
    }

    /// The fields of `words` that an access is replayed without.
    pub fn notes(words: [u32; 4]) -> Vec<NotReplayed> {
        let scopes = Scopes::holding([(Scopes::RECORDS, NUM_RECORDS.is_set(&words))]);
        not_replayed::BUFFER.find(scopes, &[], |word| words[word])
    }

    /// The bytes that the records cover.
    pub fn bytes(&self) -> u64 {
        let counts_bytes = self.stride == 0 || (self.bounds == Bounds::Raw && !self.swizzled);
        u64::from(self.records) * if counts_bytes { 1 } else { u64::from(self.stride) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vertex_buffer_decodes() {
        let buffer = BufferDescriptor::decode([0x1000, 24 << 16 | 0x8001, 10, 1 << 28 | 74 << 12 | 0x3ac]);
        assert_eq!((buffer.base, buffer.bytes(), buffer.bounds), (Address::new(0x8001_0000_1000), 240, Bounds::Index));
        assert_eq!(buffer.select, [Select::X, Select::Y, Select::Z, Select::One]);
        assert_eq!(buffer.format.unwrap().to_string(), "32_32_32_FLOAT");
    }
}
