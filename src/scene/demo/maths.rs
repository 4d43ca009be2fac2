//! Curves and noise. Functions that libm rounds in its own way go through `f64`, so that every machine gets the same `f32`.

use std::f64::consts::TAU;

use glam::{Vec2, Vec3};

/// The cosine and sine of an angle in turns.
pub fn circle(turns: f32) -> Vec2 {
    // Rounding also removes the residue that a whole number of quarter turns leaves.
    let round = |value: f64| ((value * 1e6).round() / 1e6) as f32;
    let (sine, cosine) = (f64::from(turns) * TAU).sin_cos();
    Vec2::new(round(cosine), round(sine))
}

/// A direction, by its turns to the right of straight ahead (which is -z) and above the horizon.
pub fn direction(bearing: f32, elevation: f32) -> Vec3 {
    let (around, up) = (circle(bearing), circle(elevation));
    Vec3::new(around.y * up.x, up.y, -around.x * up.x)
}

pub fn decay(x: f32) -> f32 {
    f64::from(-x).exp() as f32
}

/// 0 up to `low`, 1 from `high`, and smooth in between.
pub fn ease(low: f32, high: f32, x: f32) -> f32 {
    let t = ((x - low) / (high - low)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

/// A number in 0..1 that looks unrelated to its arguments.
pub fn scatter(a: u32, b: u32) -> f32 {
    let hash = xxhash_rust::xxh3::xxh3_64(&(u64::from(a) << 32 | u64::from(b)).to_le_bytes());
    (hash >> 40) as f32 / (1 << 24) as f32
}

/// Clouds of value noise in 0..1, with `cells` large features on each side of the unit square, which repeats.
pub fn noise(at: Vec2, cells: u32, octaves: u32) -> f32 {
    let octave = |index: u32| {
        let cells = cells << index;
        let place = (at - at.floor()) * cells as f32;
        let corner =
            |x: u32, y: u32| scatter((place.x as u32 + x) % cells + 1000 * index, (place.y as u32 + y) % cells);
        let [x, y] = place.fract().to_array().map(|part| ease(0.0, 1.0, part));
        let row = |y| corner(0, y) + (corner(1, y) - corner(0, y)) * x;
        (row(0) + (row(1) - row(0)) * y - 0.5) / (2 << index) as f32
    };
    0.5 + (0..octaves).map(octave).sum::<f32>()
}
