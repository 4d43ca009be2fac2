//! Where each element of a surface lies in memory.
//!
//! Memory holds slice after slice, each with the whole mip chain, smallest level first. A level is rows of *blocks*.
//! Within a block, each bit of x, y and z toggles some bits of the byte offset. A linear surface is the case in which
//! a block is one element. [`LevelAddressing`] states all of this as numbers, for the CPU and for shaders alike.

mod addressing;
mod config;
mod linear;
mod metadata;
mod pattern;
mod surface;
#[cfg(test)]
mod tests;
mod tiled;

use std::ops::Range;

pub use addressing::LevelAddressing;
pub use config::AddressConfig;
pub use metadata::{MetadataKind, MetadataLayout};
pub use surface::{Surface, SurfaceDimension, SwizzleMode};

use crate::capture::Address;
use crate::refusal::{Refusal, RefusalKind};

/// A surface, laid out. All offsets count from [`Self::start`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SurfaceLayout {
    surface: Surface,
    start: Address,
    levels: Vec<LevelAddressing>,
}

impl SurfaceLayout {
    pub fn new(surface: Surface, config: AddressConfig) -> Result<Self, Refusal> {
        let mode = surface.swizzle;
        if mode.is_linear() {
            return Ok(Self { surface, start: surface.base, levels: linear::levels(&surface) });
        }
        let xor = if mode.is_xor() { surface.base.get() % (1 << mode.block_bytes_log2()) } else { 0 };
        let levels = tiled::levels(&surface, config, xor as u32).ok_or_else(|| {
            let Surface { base, format, dimension, .. } = surface;
            Refusal::new(
                RefusalKind::UnsupportedState,
                format!(
                    "the {dimension} {format} surface at {base} has swizzle mode {mode}, which {config} lacks for it"
                ),
                "Check the surface's SW_MODE, and the GB_ADDR_CONFIG in the capture's device record.",
            )
        })?;
        Ok(Self { surface, start: Address::new(surface.base.get() - xor), levels })
    }

    pub fn surface(&self) -> &Surface {
        &self.surface
    }

    /// The first byte: the base without its pipe and bank xor.
    pub fn start(&self) -> Address {
        self.start
    }

    /// The size of the whole surface, padding included.
    pub fn bytes(&self) -> u64 {
        let level = self.level_addressing(0);
        u64::from(self.surface.slices.div_ceil(1 << level.block_log2[2])) * level.slice_bytes
    }

    /// A level past the last stands for the last.
    pub fn level_addressing(&self, level: u32) -> &LevelAddressing {
        &self.levels[(level as usize).min(self.levels.len() - 1)]
    }

    /// The bytes from the first to the last block of these slices of a level. Other levels lie between one slice and
    /// the next, and the levels of a mip tail share one block.
    pub fn level_range(&self, level: u32, slices: Range<u32>) -> Range<u64> {
        self.level_addressing(level).range(slices)
    }
}
