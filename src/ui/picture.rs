//! Turns texels into something to look at. This runs on the replay thread, so the window only uploads the result.

use std::sync::Arc;

use egui::{Color32, ColorImage};

use crate::gpu::Pixels;
use crate::pm4::state::Float;
use crate::pm4::{Numeric, Packing, Select, linear_to_srgb};

/// Steps between black and white: 16 for each of the screen's, so that the sRGB curve stays smooth in the dark.
const LEVELS: usize = 255 * 16 + 1;

/// How values become colours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shading {
    /// Red, green, blue and alpha. One channel alone is shown in grey.
    pub channels: [bool; 4],
    /// The values shown as black and as white. Without them, depth and integers span the values that they hold.
    pub range: Option<[Float; 2]>,
    /// Whether floating-point colours, which are linear light, are given the screen's sRGB curve.
    pub curves_floats: bool,
    pub with_histogram: bool,
}

impl Default for Shading {
    fn default() -> Self {
        Self { channels: [true, true, true, false], range: None, curves_floats: true, with_histogram: false }
    }
}

impl Shading {
    pub const WITH_ALPHA: Self = Self { channels: [true; 4], range: None, curves_floats: true, with_histogram: false };
}

pub struct Picture {
    pub pixels: Pixels,
    pub image: Arc<ColorImage>,
    /// The values that became black and white.
    pub range: [f32; 2],
    /// The least and the greatest finite value in the channels shown.
    pub extremes: [f32; 2],
    pub histogram: Option<Histogram>,
}

/// How many of the values in the channels shown fall in each equal part of `span`.
pub struct Histogram {
    pub span: [f32; 2],
    pub bins: Vec<u64>,
    pub not_finite: u64,
    /// It counts only the texels of a picture that was thinned out.
    pub is_sampled: bool,
}

impl Histogram {
    const BINS: usize = 128;

    fn of(values: &[[f32; 4]], channels: [bool; 4], span: [f32; 2], is_sampled: bool) -> Self {
        let (shown, mut bins, mut not_finite) = (shown_channels(channels), vec![0; Self::BINS], 0);
        let [least, most] = span.map(f64::from);
        for value in values.iter().flat_map(|texel| shown.iter().map(|&channel| f64::from(texel[channel]))) {
            match value.is_finite() {
                true => {
                    bins[(((value - least) / (most - least) * Self::BINS as f64) as usize).min(Self::BINS - 1)] += 1
                }
                false => not_finite += 1,
            }
        }
        Self { span, bins, not_finite, is_sampled }
    }
}

impl Picture {
    /// A picture wider or taller than `longest_side` is thinned out to fit. Its `pixels` stay whole.
    pub fn new(mut pixels: Pixels, shading: Shading, is_depth: bool, longest_side: usize) -> Self {
        if is_depth {
            pixels.select = [Select::X, Select::X, Select::X, Select::One];
        }
        let step = Self::step(&pixels, longest_side);
        let size = [pixels.width, pixels.height].map(|side| (side as usize).div_ceil(step));
        let values = stored_values(&pixels, step);
        let extremes = extremes(&values, shading.channels);
        let is_stretched = (is_depth || pixels.format.numeric.is_integer()) && extremes[0] < extremes[1];
        let usual = if is_stretched { extremes } else { [0.0, 1.0] };
        let range = shading.range.map_or(usual, |range| range.map(Float::get));
        let span = [usual[0].min(extremes[0]), usual[1].max(extremes[1])];
        let histogram = shading.with_histogram.then(|| Histogram::of(&values, shading.channels, span, step > 1));
        let curved = shading.curves_floats && is_light(&pixels);
        let levels: [u8; LEVELS] = std::array::from_fn(|level| {
            let level = level as f32 / (LEVELS - 1) as f32;
            (if curved { linear_to_srgb(level) } else { level } * 255.0).round() as u8
        });
        let colours = values.into_iter().map(|value| shade(value, shading.channels, range, &levels)).collect();
        Self { pixels, image: Arc::new(ColorImage::new(size, colours)), range, extremes, histogram }
    }

    /// How many texels a side each pixel of the image stands for.
    pub fn step(pixels: &Pixels, longest_side: usize) -> usize {
        (pixels.width.max(pixels.height) as usize).div_ceil(longest_side).max(1)
    }

    /// Writes the picture as it is shown.
    pub fn write_png(image: &ColorImage, flip: bool, out: impl std::io::Write) -> std::io::Result<()> {
        let [width, height] = image.size.map(|side| side as u32);
        let picture = image::RgbaImage::from_fn(width, height, |x, y| {
            image::Rgba(image[(x as usize, if flip { height - 1 - y } else { y } as usize)].to_srgba_unmultiplied())
        });
        picture.write_with_encoder(image::codecs::png::PngEncoder::new(out)).map_err(std::io::Error::other)
    }
}

pub fn is_light(pixels: &Pixels) -> bool {
    pixels.format.numeric == Numeric::Float && pixels.format.channel_count() >= 3
}

/// Every `step`th texel of every `step`th row. sRGB keeps its curve, as the screen expects.
fn stored_values(pixels: &Pixels, step: usize) -> Vec<[f32; 4]> {
    let numeric = pixels.format.numeric;
    if step == 1 && pixels.format.packing == Packing::P8_8_8_8 && matches!(numeric, Numeric::Unorm | Numeric::Srgb) {
        let bytes = pixels.to_rgba8();
        let unit = |byte: u8| f32::from(byte) / 255.0;
        return bytes.as_chunks().0.iter().map(|&[r, g, b, a]| [unit(r), unit(g), unit(b), unit(a)]).collect();
    }
    let places = (0..pixels.height).step_by(step).flat_map(|y| (0..pixels.width).step_by(step).map(move |x| (x, y)));
    let stored = |(x, y)| match pixels.texel(x, y).map(|value| value as f32) {
        [r, g, b, a] if numeric == Numeric::Srgb => [linear_to_srgb(r), linear_to_srgb(g), linear_to_srgb(b), a],
        value => value,
    };
    places.map(stored).collect()
}

fn extremes(values: &[[f32; 4]], channels: [bool; 4]) -> [f32; 2] {
    let shown = shown_channels(channels);
    let (mut least, mut most) = (f32::INFINITY, f32::NEG_INFINITY);
    for texel in values {
        for &channel in &shown {
            if texel[channel].is_finite() {
                (least, most) = (least.min(texel[channel]), most.max(texel[channel]));
            }
        }
    }
    if least <= most { [least, most] } else { [0.0, 1.0] }
}

/// Alpha counts only when it is shown alone; beside colours it is transparency.
fn shown_channels(channels: [bool; 4]) -> Vec<usize> {
    if channels == [false, false, false, true] { vec![3] } else { (0..3).filter(|&it| channels[it]).collect() }
}

fn shade([r, g, b, a]: [f32; 4], channels: [bool; 4], [black, white]: [f32; 2], levels: &[u8; LEVELS]) -> Color32 {
    let level =
        |value: f32| levels[(((value - black) / (white - black) * (LEVELS - 1) as f32 + 0.5) as usize).min(LEVELS - 1)];
    let masked = |value, shown: bool| if shown { level(value) } else { 0 };
    match channels {
        [true, false, false, false] => Color32::from_gray(level(r)),
        [false, true, false, false] => Color32::from_gray(level(g)),
        [false, false, true, false] => Color32::from_gray(level(b)),
        [false, false, false, true] => Color32::from_gray(level(a)),
        [red, green, blue, alpha] => {
            let opacity = if alpha { (a * 255.0 + 0.5) as u8 } else { 255 };
            Color32::from_rgba_unmultiplied(masked(r, red), masked(g, green), masked(b, blue), opacity)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pm4::Format;

    fn row(format: Format, elements: Vec<u8>) -> Pixels {
        let width = elements.len() as u32 / format.bytes();
        Pixels { width, height: 1, format, select: Select::IDENTITY, elements }
    }

    #[test]
    fn channels_and_range_change_the_colours() {
        let shown = |channels, range: Option<[f32; 2]>| {
            let shading = Shading { channels, range: range.map(|range| range.map(Float::new)), ..Shading::default() };
            Picture::new(row(Format::RGBA8, vec![10, 51, 200, 7]), shading, false, 64).image.pixels[0]
        };
        assert_eq!(shown([true, true, true, false], None), Color32::from_rgb(10, 51, 200));
        assert_eq!(shown([true, false, true, false], None), Color32::from_rgb(10, 0, 200));
        assert_eq!(shown([false, false, false, true], None), Color32::from_gray(7));
        assert_eq!(shown([true, true, true, false], Some([0.0, 0.2])), Color32::from_rgb(50, 255, 255));
    }

    #[test]
    fn the_histogram_counts_every_value_shown() {
        let values = bytemuck::cast_slice(&[0.0f32, 0.0, 1.0, 4.0, f32::NAN]).to_vec();
        let shading = Shading { channels: [true, false, false, false], with_histogram: true, ..Shading::default() };
        let picture = Picture::new(row(Format::new(Packing::P32, Numeric::Float), values), shading, false, 64);
        let Histogram { span, bins, not_finite, is_sampled } = picture.histogram.unwrap();
        assert_eq!((span, [bins[0], bins[32], bins[127]], not_finite, is_sampled), ([0.0, 4.0], [2, 1, 1], 1, false));
    }

    #[test]
    fn depth_spans_the_values_that_it_holds() {
        let depths = bytemuck::cast_slice(&[0.75f32, 0.875, 1.0, f32::NAN]).to_vec();
        let picture =
            Picture::new(row(Format::new(Packing::P32, Numeric::Float), depths), Shading::default(), true, 64);
        assert_eq!(picture.image.pixels, [0, 128, 255, 0].map(Color32::from_gray));
    }
}
