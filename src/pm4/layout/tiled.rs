//! The levels of a tiled surface. Its small levels share one block, the *mip tail*, which comes first.

use super::addressing::toggled;
use super::pattern::{Pattern, TILE_BYTES_LOG2};
use super::surface::Order;
use super::{AddressConfig, LevelAddressing, Surface, SurfaceDimension};

/// `None` if the hardware cannot use this swizzle mode for such a surface. `xor` comes from the base's low bits.
pub(super) fn levels(surface: &Surface, config: AddressConfig, xor: u32) -> Option<Vec<LevelAddressing>> {
    let (mode, element_bytes) = (surface.swizzle, surface.format.bytes());
    if !mode.is_valid() || !element_bytes.is_power_of_two() {
        return None;
    }
    let thick = surface.dimension == SurfaceDimension::D3 && matches!(mode.order(), Order::Standard | Order::Display);
    let pattern = Pattern { mode, element_log2: element_bytes.ilog2(), thick, samples_log2: surface.samples.ilog2() };
    let toggles = pattern.toggles(config)?;
    let block_log2 = pattern.extent_log2(mode.block_bytes_log2());
    let block_bytes = 1 << mode.block_bytes_log2();

    let count = surface.levels.max(1);
    let [width, height, _] = surface.level_elements(0);
    // The layout rounds a level's size up, although sampling rounds it down.
    let size = |level: u32| [width, height].map(|size| size.div_ceil(1 << level));
    let tail = (count > 1 && surface.samples == 1).then(|| Tail::of(pattern)).flatten();
    let first_in_tail = tail.and_then(|tail| (0..count).find(|&level| tail.holds(size(level), count - level)));

    let mut offset = if first_in_tail.is_some() { u64::from(block_bytes) } else { 0 };
    let mut levels = Vec::new();
    for level in (0..count).rev() {
        let extent = surface.level_elements(level);
        let common =
            LevelAddressing { extent, element_bytes, block_log2, block_bytes, xor, toggles, ..Default::default() };
        levels.push(match tail.zip(first_in_tail.and_then(|first| level.checked_sub(first))) {
            Some((tail, index)) => {
                let [x, y] = tail.origin(index);
                let xor = xor ^ toggled(&toggles[0], x) ^ toggled(&toggles[1], y);
                LevelAddressing { bytes: block_bytes.into(), pitch: 1, xor, ..common }
            }
            None => {
                let [pitch, rows] = [0, 1].map(|axis| size(level)[axis].div_ceil(1 << block_log2[axis]));
                let bytes = u64::from(pitch) * u64::from(rows) * u64::from(block_bytes);
                offset += bytes;
                LevelAddressing { offset: offset - bytes, bytes, pitch, ..common }
            }
        });
    }
    Some(levels.into_iter().rev().map(|level| LevelAddressing { slice_bytes: offset, ..level }).collect())
}

#[derive(Clone, Copy)]
struct Tail {
    /// The largest level that fits, in elements.
    largest: [u32; 2],
    places: u32,
    tile_log2: [u32; 3],
}

impl Tail {
    /// The last seven places are a tile each. Each earlier one is twice as large as the next.
    const SINGLE_TILES: u32 = 7;

    fn of(pattern: Pattern) -> Option<Self> {
        let bytes_log2 = pattern.mode.block_bytes_log2();
        // Half of a block: which half, and how many places, depends on its shape.
        let (places, mut halvings) = match (bytes_log2, pattern.thick) {
            (16, false) => (12, [1, 0]),
            (16, true) => (10, [1, 0]),
            (12, false) => (8, [1, 0]),
            (12, true) => (5, [0, 1]),
            _ => return None,
        };
        // Stencil and 16-bit depth enter the tail at the same level as 32-bit depth, so that one HTILE serves all.
        if pattern.mode.order() == Order::Depth && pattern.element_log2 < 2 {
            halvings = [2, 1 - pattern.element_log2];
        }
        let block_log2 = pattern.extent_log2(bytes_log2);
        Some(Self {
            largest: [0, 1].map(|axis| 1 << (block_log2[axis] - halvings[axis])),
            places,
            tile_log2: pattern.extent_log2(TILE_BYTES_LOG2),
        })
    }

    /// Whether a level of this size, which is followed by `levels` less one others, can start the tail.
    fn holds(self, size: [u32; 2], levels: u32) -> bool {
        size[0] <= self.largest[0] && size[1] <= self.largest[1] && levels <= self.places
    }

    /// Where the tail's `index`th level starts, in elements.
    fn origin(self, index: u32) -> [u32; 2] {
        let place = self.places - 1 - index;
        let tile = if place < Self::SINGLE_TILES { place } else { 8 << (place - Self::SINGLE_TILES) };
        // Tiles are numbered along a Z curve that starts downwards.
        let every_other_bit = |bits: u32| (0..4).map(|bit| (bits >> (2 * bit) & 1) << bit).sum::<u32>();
        [every_other_bit(tile >> 1) << self.tile_log2[0], every_other_bit(tile) << self.tile_log2[1]]
    }
}
