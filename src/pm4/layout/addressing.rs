//! The address of each element of one level, and copies between guest memory and tightly packed rows.

use std::ops::Range;

/// The numbers that [`Self::element_offset`] computes an address from. A shader can do the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LevelAddressing {
    /// Width, height and slices, in elements.
    pub extent: [u32; 3],
    pub element_bytes: u32,
    /// Where the level's first block lies, from the surface's start.
    pub offset: u64,
    /// The size of the level's blocks in one slice of blocks.
    pub bytes: u64,
    /// The log2 of a block's width, height and depth in elements.
    pub block_log2: [u32; 3],
    pub block_bytes: u32,
    /// The blocks in a row.
    pub pitch: u32,
    /// The step from one slice of blocks to the next.
    pub slice_bytes: u64,
    /// Toggled in every in-block offset: the base's pipe and bank xor, and the level's place in the mip tail.
    pub xor: u32,
    /// For each bit of x, y and z, the bits of the in-block offset that it toggles. Bits above the block count too.
    pub toggles: [[u16; 16]; 3],
}

impl LevelAddressing {
    /// The offset of an element from the surface's start.
    pub fn element_offset(&self, [x, y, z]: [u32; 3]) -> u64 {
        let (row, row_xor) = self.row(y, z);
        let (column, column_xor) = self.column(x);
        row + column + u64::from(row_xor ^ column_xor)
    }

    /// The bytes from the first to the last block of these slices.
    pub fn range(&self, slices: Range<u32>) -> Range<u64> {
        let start = |slice: u32| self.offset + u64::from(slice >> self.block_log2[2]) * self.slice_bytes;
        start(slices.start)..start(slices.end.saturating_sub(1).max(slices.start)) + self.bytes
    }

    /// The size of that many slices in tightly packed rows.
    pub fn packed_bytes(&self, slices: usize) -> usize {
        self.extent[0] as usize * self.extent[1] as usize * slices * self.element_bytes as usize
    }

    /// Reads these slices into tightly packed rows. `memory` holds `self.range(slices)`; what it lacks reads as 0.
    pub fn detile(&self, slices: Range<u32>, memory: &[u8]) -> Vec<u8> {
        let mut packed = vec![0; self.packed_bytes(slices.len())];
        self.for_each_run(slices, |in_memory, in_packed| {
            if let Some(run) = memory.get(in_memory) {
                copy_run(&mut packed[in_packed], run);
            }
        });
        packed
    }

    /// The inverse of [`Self::detile`]. It leaves padding and other levels as they are.
    pub fn tile(&self, slices: Range<u32>, packed: &[u8], memory: &mut [u8]) {
        self.for_each_run(slices, |in_memory, in_packed| {
            if let (Some(target), Some(run)) = (memory.get_mut(in_memory), packed.get(in_packed)) {
                copy_run(target, run);
            }
        });
    }

    /// Visits each run of elements that is contiguous both in `self.range(slices)` and in packed rows.
    fn for_each_run(&self, slices: Range<u32>, mut visit: impl FnMut(Range<usize>, Range<usize>)) {
        let [width, height, _] = self.extent;
        let run = self.run_elements();
        let columns: Vec<_> = (0..width)
            .step_by(run as usize)
            .map(|x| (self.column(x), (run.min(width - x) * self.element_bytes) as usize))
            .collect();
        let origin = self.range(slices.clone()).start;
        let mut packed = 0;
        for (z, y) in slices.flat_map(|z| (0..height).map(move |y| (z, y))) {
            let (row, row_xor) = self.row(y, z);
            for &((column, column_xor), bytes) in &columns {
                let start = (row - origin + column) as usize + (row_xor ^ column_xor) as usize;
                visit(start..start + bytes, packed..packed + bytes);
                packed += bytes;
            }
        }
    }

    /// How many elements along a row, from a multiple of that number, follow each other in memory.
    fn run_elements(&self) -> u32 {
        if self.block_bytes == self.element_bytes {
            return self.extent[0].max(1);
        }
        let toggled_by =
            |bit: u32| self.toggles.as_flattened().iter().filter(|&&mask| u32::from(mask) & bit != 0).count();
        let is_plain = |&(index, &mask): &(usize, &u16)| {
            let bit = self.element_bytes << index;
            u32::from(mask) == bit && toggled_by(bit) == 1 && self.xor & bit == 0
        };
        1 << self.toggles[0].iter().enumerate().take_while(is_plain).count()
    }

    /// The offset of a row's first block, and what y and z toggle within a block.
    fn row(&self, y: u32, z: u32) -> (u64, u32) {
        let blocks = u64::from(y >> self.block_log2[1]) * u64::from(self.pitch);
        let slice = u64::from(z >> self.block_log2[2]) * self.slice_bytes;
        let xor = self.xor ^ toggled(&self.toggles[1], y) ^ toggled(&self.toggles[2], z);
        (self.offset + slice + blocks * u64::from(self.block_bytes), xor)
    }

    fn column(&self, x: u32) -> (u64, u32) {
        (u64::from(x >> self.block_log2[0]) * u64::from(self.block_bytes), toggled(&self.toggles[0], x))
    }
}

/// Most runs of a tiled surface have one of a few sizes, and a call of `memcpy` costs more than copying them.
#[inline(always)]
fn copy_run(to: &mut [u8], from: &[u8]) {
    match to.len() {
        4 => to[..4].copy_from_slice(&from[..4]),
        8 => to[..8].copy_from_slice(&from[..8]),
        16 => to[..16].copy_from_slice(&from[..16]),
        _ => to.copy_from_slice(from),
    }
}

/// The offset bits that one coordinate toggles.
pub(super) fn toggled(masks: &[u16; 16], coordinate: u32) -> u32 {
    let set = masks.iter().enumerate().filter(|(bit, _)| coordinate >> bit & 1 != 0);
    set.fold(0, |xor, (_, &mask)| xor ^ u32::from(mask))
}
