//! When two values count as the same. No two GPUs round, filter and blend alike.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use crate::gpu::Pixels;
use crate::pm4::{Channel, Format, Numeric, Select};

/// Covers the rounding of a decoded channel to 32 bits.
const DECODING_ERROR: f64 = 1e-6;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tolerance {
    /// For normalised colour: 255ths, or 1023rds where both sides have more than 8 bits.
    pub steps: u32,
    /// The relative error of floats and depths. Without one it suits the format, and words of memory must be equal.
    pub float: Option<f64>,
}

impl Default for Tolerance {
    fn default() -> Self {
        Self { steps: 2, float: None }
    }
}

impl PartialEq for Tolerance {
    fn eq(&self, other: &Self) -> bool {
        self.bits() == other.bits()
    }
}

impl Eq for Tolerance {}

impl Hash for Tolerance {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bits().hash(state);
    }
}

impl Tolerance {
    pub fn parse_float(text: &str) -> Result<f64, &'static str> {
        let share = text.trim().parse().ok().filter(|share| (0.0..1.0).contains(share));
        share.ok_or("it must be at least 0 and less than 1, such as 1e-5")
    }

    fn bits(self) -> (u32, Option<u64>) {
        (self.steps, self.float.map(f64::to_bits))
    }

    pub(super) fn words_agree(self, ours: u32, theirs: u32) -> bool {
        ours == theirs || self.float.zip(float_error(ours, theirs)).is_some_and(|(allowed, error)| error <= allowed)
    }

    /// The largest distance that a channel allows: a fixed one, and one as a share of the larger value.
    fn allowed(self, channel: Channel, is_depth: bool) -> (f64, f64) {
        let steps = f64::from(self.steps);
        match (channel.numeric, channel.bits) {
            (Numeric::Uint | Numeric::Sint | Numeric::Uscaled | Numeric::Sscaled, _) => (0.0, 0.0),
            (_, 16..) if is_depth => (self.float.unwrap_or(2e-5), 0.0),
            (Numeric::Float, bits) => {
                let suited = match bits {
                    32 => 1e-4,
                    16 => 1.0 / 256.0,
                    _ => 1.0 / 16.0,
                };
                let share = self.float.unwrap_or(suited);
                // Values near 0 come from cancellation, so their relative error means little.
                (share.min(1.0 / 256.0), share)
            }
            (_, ..=3) => (steps / 255.0, 0.0),
            (_, 4..=6) => ((steps / 255.0).max(steps.min(1.0) * step(channel)) + DECODING_ERROR, 0.0),
            (_, 7..=8) => (steps * step(channel) + DECODING_ERROR, 0.0),
            _ => (steps / 1023.0 + DECODING_ERROR, 0.0),
        }
    }
}

/// The distance between two floats, as a share of the larger or of 1. Integers and hashes mostly read as floats that
/// are absurdly small or large, so those have none.
pub(super) fn float_error(ours: u32, theirs: u32) -> Option<f64> {
    let is_likely = |value: &f32| *value == 0.0 || (1e-12..=1e12).contains(&value.abs());
    let number = |word| Some(f32::from_bits(word)).filter(is_likely).map(f64::from);
    let (ours, theirs) = (number(ours)?, number(theirs)?);
    Some((ours - theirs).abs() / ours.abs().max(theirs.abs()).max(1.0))
}

/// The distance between neighbouring values of a normalised channel.
fn step(channel: Channel) -> f64 {
    match channel.numeric {
        Numeric::Unorm => 1.0 / (f64::from(channel.bits).exp2() - 1.0),
        Numeric::Snorm => 1.0 / (f64::from(channel.bits - 1).exp2() - 1.0),
        _ => 0.0,
    }
}

/// The same elements, read as they are stored: an emulator may keep an sRGB surface in an image that is not.
pub(super) fn as_stored(mut pixels: Pixels) -> Pixels {
    if pixels.format.numeric == Numeric::Srgb {
        pixels.format = Format::new(pixels.format.packing, Numeric::Unorm);
    }
    pixels
}

/// How one of red, green, blue and alpha is compared.
struct ChannelRule {
    component: usize,
    /// What each side's value is multiplied by, where a picture of bytes stands for integers.
    scales: [f64; 2],
    /// The values that the narrower format can hold.
    range: Option<(f64, f64)>,
    fixed: f64,
    share: f64,
}

impl ChannelRule {
    fn new(component: usize, [ours, theirs]: [Channel; 2], tolerance: Tolerance, is_depth: bool) -> Self {
        let (one, other) = (tolerance.allowed(ours, is_depth), tolerance.allowed(theirs, is_depth));
        let rounding = if (ours.bits, ours.numeric) == (theirs.bits, theirs.numeric) {
            0.0
        } else {
            step(ours).max(step(theirs)) / 2.0 + DECODING_ERROR
        };
        let rule = Self {
            component,
            scales: [1.0; 2],
            range: None,
            fixed: one.0.max(other.0) + rounding,
            share: one.1.max(other.1),
        };
        match (ours.numeric, theirs.numeric) {
            (Numeric::Uint | Numeric::Sint, Numeric::Unorm) => {
                let largest = step(theirs).recip();
                Self { scales: [1.0, largest], range: Some((0.0, largest)), fixed: 0.25, ..rule }
            }
            (Numeric::Unorm, _) | (_, Numeric::Unorm) => Self { range: Some((0.0, 1.0)), share: 0.0, ..rule },
            _ => rule,
        }
    }

    fn agrees(&self, texels: [[f64; 4]; 2]) -> bool {
        let [ours, theirs] = [0, 1].map(|side| match (texels[side][self.component] * self.scales[side], self.range) {
            (value, None) => value,
            (value, Some(_)) if value.is_nan() => 0.0,
            (value, Some((low, high))) => value.clamp(low, high),
        });
        if !ours.is_finite() || !theirs.is_finite() {
            return ours == theirs || ours.is_nan() && theirs.is_nan();
        }
        (ours - theirs).abs() <= self.fixed.max(self.share * ours.abs().max(theirs.abs()))
    }
}

fn channel(pixels: &Pixels, select: Select) -> Option<Channel> {
    pixels.format.channels().nth(select.channel()?)
}

/// The pixels that differ, counted row by row. Only the components that both sides store are compared.
pub(super) fn differing_pixels(sides: [&Pixels; 2], tolerance: Tolerance, is_depth: bool) -> Result<Vec<u32>, String> {
    let [ours, theirs] = sides;
    let rule = |component: usize| {
        let channels = [channel(ours, ours.select[component])?, channel(theirs, theirs.select[component])?];
        Some(ChannelRule::new(component, channels, tolerance, is_depth))
    };
    let rules = Vec::from_iter((0..if is_depth { 1 } else { 4 }).filter_map(rule));
    if rules.is_empty() {
        return Err(format!(
            "a picture in {} has no channel in common with a surface in {}",
            theirs.format, ours.format
        ));
    }
    let is_same_layout = ours.format == theirs.format
        && rules.iter().all(|rule| ours.select[rule.component] == theirs.select[rule.component]);
    let [our_elements, their_elements] = sides.map(|side| side.elements.chunks(side.format.bytes() as usize));
    let unequal =
        (0..).zip(our_elements.zip(their_elements)).filter(|(_, (one, other))| !is_same_layout || one != other);
    let differs = |index: &u32| {
        let texels = sides.map(|side| side.texel(index % ours.width, index / ours.width));
        !rules.iter().all(|rule| rule.agrees(texels))
    };
    Ok(unequal.map(|(index, _)| index).filter(differs).collect())
}
