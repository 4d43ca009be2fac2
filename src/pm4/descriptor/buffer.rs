//! The buffer descriptor, V#.

use super::Select;
use crate::capture::Address;
use crate::pm4::Format;
use crate::pm4::register::Bits;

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
        Self {
            base: Address::from_words(words[0], words[1]),
            stride: words[1].bits(16, 29),
            records: words[2],
            select: Select::decode_all(words[3]),
            format: Format::from_code(words[3].bits(12, 18)),
            bounds: [IndexAndOffset, Index, Unchecked, Raw][words[3].bits(28, 29) as usize],
            swizzled: words[1].bit(31),
            index_stride: 8 << words[3].bits(21, 22),
            add_lane: words[3].bit(23),
        }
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
