//! The words of V#s, T#s and S#s.

use super::{base_words, pointer};
use crate::capture::Address;
use crate::pm4::layout::Surface;
use crate::pm4::{Filter, Format, ImageKind, MipFilter, Numeric, Packing, Wrap};

const SELECT_XYZW: u32 = 0xfac;
const RESOURCE_LEVEL: u32 = 1 << 24;
const WORD: Format = Format::new(Packing::P32, Numeric::Float);

/// A buffer whose bounds count bytes.
pub fn raw(address: Address, bytes: u32) -> [u32; 4] {
    let [low, high, _, flags] = typed(address, WORD, 0, 0);
    [low, high, bytes, flags | 3 << 28]
}

/// A buffer whose bounds count records.
pub fn records(address: Address, stride: u32, count: u32) -> [u32; 4] {
    typed(address, WORD, stride, count)
}

pub fn typed(address: Address, format: Format, stride: u32, count: u32) -> [u32; 4] {
    let [low, high] = pointer(address);
    [low, stride << 16 | high, count, 1 << 28 | RESOURCE_LEVEL | format.code().unwrap() << 12 | select(format)]
}

/// A view of all levels and slices.
pub fn image(surface: &Surface, kind: ImageKind) -> [u32; 8] {
    let [low, high] = base_words(surface.base);
    let (width, last_level) = (surface.width - 1, surface.levels - 1);
    [
        low,
        width << 30 | surface.format.code().unwrap() << 20 | high,
        1 << 31 | (surface.height - 1) << 14 | width >> 2,
        (8 + kind as u32) << 28 | u32::from(surface.swizzle.0) << 20 | last_level << 16 | select(surface.format),
        surface.slices - 1,
        last_level << 4,
        0,
        0,
    ]
}

/// A sampler for all levels, whose border is transparent black.
pub fn sampler(wrap: Wrap, filter: Filter, mip_filter: MipFilter) -> [u32; 4] {
    let (wrap, filter) = (wrap as u32, filter as u32);
    [wrap << 6 | wrap << 3 | wrap, 0xf00 << 12, (mip_filter as u32) << 26 | filter << 22 | filter << 20, 0]
}

/// The user data of [`super::programs::SAMPLE_2D`].
pub fn sampled(surface: &Surface, sampler: [u32; 4]) -> Vec<u32> {
    [&image(surface, ImageKind::D2)[..], &sampler].concat()
}

/// The format's channels in order, then 0 for absent colours and 1 for an absent alpha.
fn select(format: Format) -> u32 {
    match format.channel_count() {
        4 => SELECT_XYZW,
        count => 1 << 9 | SELECT_XYZW & ((1 << (3 * count)) - 1),
    }
}
