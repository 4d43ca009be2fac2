//! Where the DCC, CMASK or HTILE of each level and slice lies.
//!
//! Metadata is laid out as its surface is: slice after slice, each with the whole mip chain, smallest level first. A
//! level takes whole *meta blocks*, so one fill can clear one level of one slice.

use std::fmt;

use super::surface::Order;
use super::{AddressConfig, SurfaceLayout};
use crate::capture::{Address, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MetadataKind {
    /// A byte for each 256 bytes of colour.
    Dcc { pipe_aligned: bool },
    /// Four bits for each 8 x 8 pixels of colour.
    Cmask,
    /// A word for each 8 x 8 pixels of depth and stencil.
    Htile,
}

impl fmt::Display for MetadataKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Dcc { .. } => "DCC",
            Self::Cmask => "CMASK",
            Self::Htile => "HTILE",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MetadataLayout {
    /// In slice 0. Of the levels in a mip tail, only the first has metadata.
    levels: Vec<Span>,
    slice_bytes: u64,
    /// The samples of a layer share their metadata.
    samples: u32,
}

impl MetadataLayout {
    /// `None` if the surface's blocks span slices; drivers do not compress those.
    pub fn new(layout: &SurfaceLayout, kind: MetadataKind, base: Address, config: AddressConfig) -> Option<Self> {
        let (surface, samples_log2) = (layout.surface(), layout.surface().samples.ilog2());
        if layout.level_addressing(0).block_log2[2] > samples_log2 {
            return None;
        }
        let bytes_log2 = block_bytes_log2(layout, kind, config);
        let pixels_log2 = match kind {
            MetadataKind::Dcc { .. } => {
                bytes_log2 + 8 - surface.format.bytes().ilog2() - samples_log2.min(config.fragments_log2)
            }
            MetadataKind::Cmask => bytes_log2 + 7,
            MetadataKind::Htile => bytes_log2 + 4,
        };
        let [width, height, _] = surface.level_elements(0);
        let blocks = |level: u32| {
            let along = |size: u32, block_log2: u32| u64::from(size).div_ceil(1 << (level + block_log2));
            along(width, pixels_log2.div_ceil(2)) * along(height, pixels_log2 / 2)
        };
        let offset = |level| layout.level_addressing(level).offset;
        let count = 1 + (1..surface.levels).take_while(|&level| offset(level) != offset(level - 1)).count() as u32;
        // The base's low bits are a pipe xor, which moves bytes only within a meta block.
        let start = Address::new(base.get() >> bytes_log2 << bytes_log2);
        let (mut levels, mut slice_bytes) = (Vec::new(), 0);
        for level in (0..count).rev() {
            levels.insert(0, Span::new(start + slice_bytes, blocks(level) << bytes_log2));
            slice_bytes += levels[0].bytes;
        }
        Some(Self { levels, slice_bytes, samples: surface.samples })
    }

    /// `None` for a level that is never compressed.
    pub fn span(&self, level: u32, slice: u32) -> Option<Span> {
        let first = self.levels.get(level as usize)?;
        Some(Span::new(first.start + u64::from(slice / self.samples) * self.slice_bytes, first.bytes))
    }
}

/// The log2 of the bytes in a meta block.
fn block_bytes_log2(layout: &SurfaceLayout, kind: MetadataKind, config: AddressConfig) -> u32 {
    const LEAST: u32 = 12;
    let (surface, pipes) = (layout.surface(), config.pipes_log2);
    // With RB+, a chip whose pipes each have a packer counts them twice.
    let counted_pipes = pipes + u32::from(pipes > 1 && config.packers_log2 == Some(pipes));
    let tile_per_pipe = LEAST.max(8 + counted_pipes);
    match kind {
        MetadataKind::Cmask => tile_per_pipe,
        MetadataKind::Htile => LEAST.max(11 + counted_pipes),
        MetadataKind::Dcc { pipe_aligned: false } => LEAST.min(surface.swizzle.block_bytes_log2()),
        MetadataKind::Dcc { .. } if matches!(surface.swizzle.order(), Order::Standard | Order::Display) => {
            LEAST.max(8 + pipes).min(surface.swizzle.block_bytes_log2())
        }
        MetadataKind::Dcc { .. } => {
            let spread = match config.packers_log2.map(|packers| pipes.min(packers.max(1))) {
                Some(packers) => packers + u32::from(packers > 1),
                None => pipes,
            };
            // Large elements leave a 256-byte tile with fewer coordinate bits than the pipes take.
            let overlap = spread.saturating_sub(8 - surface.format.bytes().ilog2());
            tile_per_pipe.max(6 + overlap + counted_pipes)
        }
    }
}
