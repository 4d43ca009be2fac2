//! The levels of a linear surface.

use super::{LevelAddressing, Surface};

const ROW_ALIGNMENT: u32 = 256;

pub(super) fn levels(surface: &Surface) -> Vec<LevelAddressing> {
    let element_bytes = surface.format.bytes();
    // A 12-byte element is laid out as three of 4 bytes.
    let pitch_alignment = ROW_ALIGNMENT >> element_bytes.trailing_zeros();
    let [width, height, _] = surface.level_elements(0);
    let mut levels = Vec::new();
    let mut offset = 0;
    for level in (0..surface.levels.max(1)).rev() {
        // The layout rounds a level's size up, although sampling rounds it down.
        let least_pitch = width.div_ceil(1 << level).next_multiple_of(pitch_alignment);
        let pitch = surface.pitch.filter(|_| surface.levels == 1).unwrap_or(least_pitch);
        let bytes = u64::from(pitch) * u64::from(height.div_ceil(1 << level)) * u64::from(element_bytes);
        levels.push(LevelAddressing {
            extent: surface.level_elements(level),
            element_bytes,
            offset,
            bytes,
            block_bytes: element_bytes,
            pitch,
            ..LevelAddressing::default()
        });
        offset += bytes;
    }
    levels.into_iter().rev().map(|level| LevelAddressing { slice_bytes: offset, ..level }).collect()
}
