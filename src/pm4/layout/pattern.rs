//! Which coordinate bits make each bit of the offset within a block.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::surface::Order;
use super::{AddressConfig, SwizzleMode};

/// For each bit of x, y and z, the offset bits that it toggles.
pub(super) type Toggles = [[u16; 16]; 3];

/// The log2 of the bytes in a *tile*, the part of a block that one memory pipe holds.
pub(super) const TILE_BYTES_LOG2: u32 = 8;

/// The bits of a tile above the element's own, by the log2 of the element's bytes.
const STANDARD_TILE: [&str; 5] =
    ["x0 x1 x2 x3 y0 y1 y2 y3", "x0 x1 x2 y0 y1 y2 x3", "x0 x1 y0 y1 y2 x2", "x0 y0 y1 x1 x2", "y0 y1 x0 x1"];
const DISPLAY_TILE: [&str; 5] =
    ["x0 x1 x2 y1 y0 y2 x3 y3", "x0 x1 x2 y0 y1 y2 x3", "x0 x1 y0 y1 x2 y2", "x0 y0 x1 x2 y1", "x0 y0 x1 y1"];
const THICK_TILE: [&str; 5] =
    ["x0 x1 z0 y0 z1 y1 x2 z2", "x0 z0 y0 z1 y1 x1 z2", "x0 y0 z0 y1 x1 z1", "x0 z0 y0 x1 z1", "z0 y0 x0 z1"];

const X: usize = 0;
const Y: usize = 1;
const Z: usize = 2;

/// One bit of one coordinate.
#[derive(Clone, Copy)]
struct Term {
    axis: usize,
    bit: usize,
}

/// A swizzle mode applied to one element size. A *thick* block spans several slices.
#[derive(Clone, Copy)]
pub(super) struct Pattern {
    pub mode: SwizzleMode,
    pub element_log2: u32,
    pub thick: bool,
    /// The low bits of z are the sample's number, and the slice's lies above them.
    pub samples_log2: u32,
}

impl Pattern {
    /// The log2 of the width, height and depth, in elements, of a block of 2 to the `bytes_log2` bytes.
    pub fn extent_log2(self, bytes_log2: u32) -> [u32; 3] {
        if self.samples_log2 > 0 {
            let pixels_log2 = bytes_log2 - self.element_log2 - self.samples_log2;
            let width = (pixels_log2 + u32::from(self.samples_log2.is_multiple_of(2))) / 2;
            return [width, pixels_log2 - width, self.samples_log2];
        }
        let tile = if self.thick { THICK_TILE } else { STANDARD_TILE };
        let terms = self.sequence(tile, bytes_log2);
        [X, Y, Z].map(|axis| terms.iter().filter(|term| term.axis == axis).count() as u32)
    }

    /// `None` if the hardware has no such pattern.
    pub fn toggles(self, config: AddressConfig) -> Option<Toggles> {
        let block_log2 = self.mode.block_bytes_log2();
        let tile = match self.mode.order() {
            Order::Depth => return self.listed("Z", config),
            Order::Render => return self.listed("R", config),
            _ if self.samples_log2 > 0 => return None,
            Order::Display if self.thick && block_log2 == 16 && self.mode.is_xor() && !self.mode.is_tile_xor() => {
                return self.listed("D", config);
            }
            Order::Display if self.thick => return None,
            Order::Standard if self.thick && block_log2 == TILE_BYTES_LOG2 => return None,
            Order::Standard if self.thick => THICK_TILE,
            Order::Standard => STANDARD_TILE,
            // Before gfx10.3, 4-byte elements had no display order of their own.
            Order::Display if self.element_log2 == 2 && config.packers_log2.is_none() => STANDARD_TILE,
            Order::Display => DISPLAY_TILE,
        };
        let mut toggles = Toggles::default();
        for (offset_bit, term) in (self.element_log2..).zip(self.sequence(tile, block_log2)) {
            toggles[term.axis][term.bit] = 1 << offset_bit;
        }
        if self.mode.is_xor() {
            self.spread_over_pipes(tile, config, &mut toggles);
        }
        Some(toggles)
    }

    /// The term of each offset bit below `end`, without any xor. After the tile, the axes take turns.
    fn sequence(self, tile: [&str; 5], end: u32) -> Vec<Term> {
        let mut terms: Vec<_> = tile[self.element_log2 as usize].split(' ').flat_map(parse_terms).collect();
        let turns: &[usize] = if self.thick { &[Y, X, Z] } else { &[Y, X] };
        for &axis in turns.iter().cycle().take((end - TILE_BYTES_LOG2) as usize) {
            terms.push(Term { axis, bit: terms.iter().filter(|term| term.axis == axis).count() });
        }
        terms
    }

    /// The offset bits just above the tile choose a pipe. The terms that follow them are folded back onto them, last
    /// term on first bit, and so is the slice number of a thin block.
    fn spread_over_pipes(self, tile: [&str; 5], config: AddressConfig, toggles: &mut Toggles) {
        let block_log2 = self.mode.block_bytes_log2();
        let pipe_bits = config.pipes_log2.min(block_log2 - TILE_BYTES_LOG2);
        let terms_per_bit = if self.thick { 2 } else { 1 };
        let first = TILE_BYTES_LOG2 + pipe_bits;
        let end = first + pipe_bits * terms_per_bit;
        let terms = self.sequence(tile, end);
        for position in first..if self.mode.is_tile_xor() { end.min(block_log2) } else { end } {
            let term = terms[(position - self.element_log2) as usize];
            toggles[term.axis][term.bit] ^= 1 << (TILE_BYTES_LOG2 + (end - 1 - position) / terms_per_bit);
        }
        if self.thick || self.mode.is_tile_xor() {
            return;
        }
        // Only the pipe bits that choose a packer take the slice number; a small block drops those it has no room for.
        let packer_bits = config.packers_log2.map_or(u32::MAX, |packers| packers.max(1)).min(config.pipes_log2);
        let slice_bits = packer_bits.min(pipe_bits);
        let top = config.pipes_log2 - (packer_bits - slice_bits);
        for bit in top - pipe_bits..slice_bits {
            toggles[Z][bit as usize] ^= 1 << (TILE_BYTES_LOG2 + top - 1 - bit);
        }
    }

    /// From `resources/swizzles.txt`, which describes its own syntax.
    fn listed(self, order: &str, config: AddressConfig) -> Option<Toggles> {
        static TABLE: LazyLock<FxHashMap<&str, &str>> = LazyLock::new(|| {
            let lines = include_str!("../../../resources/swizzles.txt").lines();
            lines.filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(": ")).collect()
        });
        let packers = config.packers_log2.map_or("-".to_owned(), |packers| packers.to_string());
        let samples = if self.samples_log2 > 0 { (1 << self.samples_log2).to_string() } else { String::new() };
        let key = format!("{order}{samples} {} {packers} {}", config.pipes_log2, 1 << self.element_log2);
        let mut toggles = Toggles::default();
        for (offset_bit, word) in (self.element_log2..).zip(TABLE.get(key.as_str())?.split(' ')) {
            for Term { axis, bit } in parse_terms(word) {
                let bit = if axis == Z { bit + self.samples_log2 as usize } else { bit };
                toggles[axis.min(Z)][bit] ^= 1 << offset_bit;
            }
        }
        Some(toggles)
    }
}

fn parse_terms(word: &str) -> impl Iterator<Item = Term> {
    word.as_bytes().chunks_exact(2).filter_map(|pair| {
        Some(Term {
            axis: b"xyzs".iter().position(|&letter| letter == pair[0])?,
            bit: char::from(pair[1]).to_digit(16)? as usize,
        })
    })
}
