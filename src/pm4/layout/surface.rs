//! What registers and descriptors say about a surface, before it is laid out.

use std::fmt;

use crate::capture::Address;
use crate::pm4::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SurfaceDimension {
    D1,
    D2,
    D3,
}

impl fmt::Display for SurfaceDimension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["1D", "2D", "3D"][*self as usize])
    }
}

/// The order of elements within a 256-byte tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Order {
    Depth,
    Standard,
    Display,
    Render,
}

/// An SW_MODE field.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SwizzleMode(pub u8);

impl SwizzleMode {
    pub const LINEAR: Self = Self(0);

    pub const fn is_linear(self) -> bool {
        self.0 == 0
    }

    /// 64KB_Z_X, the mode of depth and stencil.
    pub const fn is_depth(self) -> bool {
        self.0 == 24
    }

    /// Whether gfx10 has this mode.
    pub const fn is_valid(self) -> bool {
        matches!(self.0, 0..=2 | 5 | 6 | 9 | 10 | 17 | 18 | 21 | 22 | 24..=27)
    }

    /// The log2 of a block's bytes.
    pub(super) const fn block_bytes_log2(self) -> u32 {
        match self.0 {
            0..=3 => 8,
            4..=7 | 20..=23 => 12,
            _ => 16,
        }
    }

    pub(super) const fn order(self) -> Order {
        [Order::Depth, Order::Standard, Order::Display, Order::Render][self.0 as usize % 4]
    }

    /// The _T modes, whose xor stays inside a block.
    pub(super) const fn is_tile_xor(self) -> bool {
        matches!(self.0, 16..=19)
    }

    /// The _T and _X modes, which spread blocks over the memory pipes.
    pub(super) const fn is_xor(self) -> bool {
        self.0 >= 16
    }
}

impl fmt::Display for SwizzleMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_linear() {
            return f.pad("LINEAR");
        } else if !self.is_valid() {
            return f.pad(&format!("SW_MODE {}", self.0));
        }
        let block = ["256B", "4KB", "64KB"][self.block_bytes_log2() as usize / 4 - 2];
        let order = ["Z", "S", "D", "R"][self.order() as usize];
        let xor = ["", "_X", "_T"][usize::from(self.is_xor()) + usize::from(self.is_tile_xor())];
        f.pad(&format!("{block}_{order}{xor}"))
    }
}

impl fmt::Debug for SwizzleMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A whole resource: every level and slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Surface {
    /// As written: a tiled surface keeps its pipe and bank xor in the low bits.
    pub base: Address,
    pub format: Format,
    pub dimension: SurfaceDimension,
    /// Of level 0, in texels.
    pub width: u32,
    pub height: u32,
    /// Array layers times `samples`, or the depth of a 3D surface. Each sample of a layer is a slice of its own.
    pub slices: u32,
    pub levels: u32,
    /// The samples of each texel.
    pub samples: u32,
    pub swizzle: SwizzleMode,
    /// The elements in a row of a linear surface of one level, if not the least that is allowed.
    pub pitch: Option<u32>,
}

impl Surface {
    /// A level's width, height and slices in texels. Only a 3D surface's slices shrink.
    pub fn level_extent(&self, level: u32) -> [u32; 3] {
        let shrink = |size: u32| size.checked_shr(level).unwrap_or(0).max(1);
        let slices = if self.dimension == SurfaceDimension::D3 { shrink(self.slices) } else { self.slices };
        [shrink(self.width), shrink(self.height), slices]
    }

    /// The same in elements.
    pub fn level_elements(&self, level: u32) -> [u32; 3] {
        let [width, height, slices] = self.level_extent(level);
        let side = self.format.block_side();
        [width.div_ceil(side), height.div_ceil(side), slices]
    }

    /// The bytes of a level's elements in all slices, without padding.
    pub fn level_bytes(&self, level: u32) -> u64 {
        self.level_elements(level).into_iter().chain([self.format.bytes()]).map(u64::from).product()
    }
}
