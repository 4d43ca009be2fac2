//! The figures for each instruction that fetches texels or stores.

use std::fmt;

use serde::Serialize;

use crate::capture::Address;
use crate::interpret::TexelPosition;
use crate::pm4::{Format, ImageDescriptor};
use crate::refusal::CodeOffset;

/// The image that an instruction first used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct SiteImage {
    pub address: Address,
    pub format: Option<Format>,
    pub width: u32,
    pub height: u32,
    /// How many levels the view has.
    pub levels: u32,
}

impl From<&ImageDescriptor> for SiteImage {
    fn from(image: &ImageDescriptor) -> Self {
        let levels = image.last_level.saturating_sub(image.base_level) + 1;
        Self { address: image.base, format: image.format, width: image.width, height: image.height, levels }
    }
}

impl fmt::Display for SiteImage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)?;
        self.format.map_or(Ok(()), |format| write!(f, " {format}"))
    }
}

/// Where in a texture an instruction reads. All levels and slices share the same cells.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeatMap {
    pub size: [u32; 2],
    image_size: [u32; 2],
    /// Row by row: the texels read in each cell, and the misses that they caused.
    pub reads: Vec<u32>,
    pub misses: Vec<u32>,
}

impl HeatMap {
    const MAX_CELLS: u32 = 64;

    pub(super) fn new(image: &SiteImage) -> Self {
        let image_size = [image.width, image.height];
        let texels_per_cell = image.width.max(image.height).div_ceil(Self::MAX_CELLS);
        let size = image_size.map(|side| side.div_ceil(texels_per_cell));
        let cells = vec![0; (size[0] * size[1]) as usize];
        Self { size, image_size, reads: cells.clone(), misses: cells }
    }

    pub(super) fn add(&mut self, texel: TexelPosition, missed: bool) {
        let [x, y] = [0, 1].map(|axis| {
            let side = (self.image_size[axis] >> texel.level).max(1);
            ((2 * texel.position[axis] + 1) * self.size[axis] / (2 * side)).min(self.size[axis] - 1)
        });
        let cell = (y * self.size[0] + x) as usize;
        self.reads[cell] += 1;
        self.misses[cell] += u32::from(missed);
    }
}

/// An instruction that samples, gathers or loads texels. Figures are means over its runs.
#[derive(Clone, Debug, Serialize)]
pub struct Fetch {
    pub offset: CodeOffset,
    pub mnemonic: &'static str,
    pub image: SiteImage,
    /// How many times a wave ran it.
    pub runs: u64,
    /// Each quad looks up each line that it touches once.
    pub lookups: u64,
    pub hit_rate: f64,
    pub lines_per_quad: f64,
    pub lines_per_wave: f64,
    /// The fewest lines that could hold the wave's distinct texels.
    pub least_lines_per_wave: f64,
    /// For a gather: what a sample with the same operands would touch.
    pub sample_lines_per_wave: Option<f64>,
    /// With derivatives: how many texels of the base level one pixel steps over, as a geometric mean.
    pub texels_per_pixel: Option<f64>,
    /// Whether the sampler can reach a level below the first.
    pub uses_mips: bool,
    /// The fewest instructions between it and the first that waits for it or reads its result.
    pub independent_instructions: Option<u32>,
    /// 1 unless its address depends on another read.
    pub chain_depth: u32,
    #[serde(skip)]
    pub heat: HeatMap,
}

/// An instruction that stores to guest memory or updates it atomically.
#[derive(Clone, Debug, Serialize)]
pub struct StoreSite {
    pub offset: CodeOffset,
    pub mnemonic: &'static str,
    pub image: Option<SiteImage>,
    /// It converts to a format.
    pub typed: bool,
    pub atomic: bool,
    /// It has `glc` or `dlc`, and is not an atomic.
    pub coherent: bool,
    pub runs: u64,
    pub lines_per_wave: f64,
    pub least_lines_per_wave: f64,
    /// The bytes that it wrote, those of them that a second group also touched, and those that were read first.
    pub written_bytes: u64,
    pub shared_bytes: u64,
    pub read_first_bytes: u64,
    /// The whole image's texels, or the span of the bytes written.
    pub target_bytes: u64,
}

impl StoreSite {
    /// Such as "typed, plain".
    pub fn manner(&self) -> String {
        let ordering = if self.atomic {
            "atomic"
        } else if self.coherent {
            "coherent"
        } else {
            "plain"
        };
        format!("{}, {ordering}", if self.typed { "typed" } else { "raw" })
    }
}
