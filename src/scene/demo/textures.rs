//! The demo's textures, each painted by a function of the place in it.

use glam::{Vec2, Vec3};

use super::maths::{circle, decay, ease, noise, scatter};
use crate::pm4::layout::{Surface, SwizzleMode};
use crate::pm4::{Format, Numeric, Packing};
use crate::scene::{Scene, shape};

pub const SRGB: Format = Format::new(Packing::P8_8_8_8, Numeric::Srgb);
pub const HALF_FLOAT: Format = Format::new(Packing::P16_16_16_16, Numeric::Float);
/// The star map is 64 MiB, so four versions of it fill the texture budget.
const STAR_MAP_SIDE: u32 = 4096;
const STANDARD_4K: SwizzleMode = SwizzleMode(5);

fn paint([width, height]: [u32; 2], colour: impl Fn(Vec2) -> Vec3) -> Vec<Vec3> {
    let size = Vec2::new(width as f32, height as f32);
    (0..width * height)
        .map(|index| colour((Vec2::new((index % width) as f32, (index / width) as f32) + 0.5) / size))
        .collect()
}

fn encode(format: Format, texels: &[Vec3]) -> Vec<u8> {
    let encode = |texel: &Vec3| format.encode(texel.extend(1.0).to_array().map(f32::to_bits));
    texels.iter().flat_map(|texel| encode(texel).into_iter().take(format.bytes() as usize)).collect()
}

fn halve(texels: &[Vec3]) -> Vec<Vec3> {
    let side = texels.len().isqrt();
    let mean = |first: usize| [0, 1, side, side + 1].map(|step| texels[first + step]).iter().sum::<Vec3>() / 4.0;
    (0..texels.len() / 4).map(|index| mean(index / (side / 2) * 2 * side + index % (side / 2) * 2)).collect()
}

fn mipmapped(scene: &mut Scene, name: &str, format: Format, side: u32, colour: impl Fn(Vec2) -> Vec3) -> Surface {
    let chain = std::iter::successors(Some(paint([side; 2], colour)), |level| (level.len() > 1).then(|| halve(level)));
    let levels: Vec<_> = chain.map(|level| encode(format, &level)).collect();
    let shape = Surface { levels: levels.len() as u32, swizzle: STANDARD_4K, ..shape(format, side, side) };
    let texture = scene.texture(shape, &levels);
    scene.label(texture.base, name);
    texture
}

/// Across: the sine of half the angle from the sun. Down: the square root of the height.
pub fn sky(scene: &mut Scene) -> Surface {
    let texels = paint([64, 64], |at| {
        let height = at.y * at.y;
        let horizon = Vec3::new(0.95, 0.3, 0.13).lerp(Vec3::new(0.3, 0.13, 0.25), ease(0.05, 0.55, at.x));
        let dusk = horizon
            .lerp(Vec3::new(0.2, 0.09, 0.21), ease(-0.03, 0.17, height))
            .lerp(Vec3::new(0.028, 0.038, 0.13), ease(0.04, 0.33, height))
            .lerp(Vec3::new(0.008, 0.016, 0.06), ease(0.25, 0.7, height));
        let glow = Vec3::new(1.7, 0.55, 0.1) * decay(at.x * 9.0 + height * 7.0);
        dusk + glow + Vec3::new(2.0, 1.1, 0.35) * decay(at.x * 36.0)
    });
    let texture = scene.texture(shape(HALF_FLOAT, 64, 64), &[encode(HALF_FLOAT, &texels)]);
    scene.label(texture.base, "Sky colours");
    texture
}

pub fn clouds(scene: &mut Scene) -> Surface {
    mipmapped(scene, "Cloud and ripple noise", Format::new(Packing::P8, Numeric::Unorm), 256, |at| {
        Vec3::splat(noise(at, 6, 5))
    })
}

pub fn marble(scene: &mut Scene) -> Surface {
    mipmapped(scene, "Marble", SRGB, 128, |at| {
        let vein = circle(at.x + at.y * 2.0 + noise(at, 4, 4) * 1.6).y.abs();
        // A few distinct shades compress well.
        Vec3::new(0.6, 0.56, 0.56).lerp(Vec3::new(0.82, 0.78, 0.72), (ease(-0.3, 0.6, vein) * 15.0).round() / 15.0)
    })
}

/// A compass rose in rings of tiles.
pub fn mosaic(scene: &mut Scene) -> Surface {
    const IVORY: Vec3 = Vec3::new(0.8, 0.74, 0.62);
    const TEAL: Vec3 = Vec3::new(0.02, 0.2, 0.26);
    const RUST: Vec3 = Vec3::new(0.5, 0.12, 0.04);
    mipmapped(scene, "Floor mosaic", SRGB, 256, |at| {
        let point = at * 2.0 - 1.0;
        let turns = (f64::from(point.y).atan2(point.x.into()) / std::f64::consts::TAU + 1.0) as f32;
        let (radius, spoke) = (point.length(), (turns * 10.0).fract() * 2.0 - 1.0);
        match radius {
            0.94.. | 0.68..0.72 => RUST,
            0.72.. if ((turns * 40.0) as u32 + u32::from(radius > 0.83)).is_multiple_of(2) => TEAL,
            0.72.. => IVORY,
            _ if radius > 0.66 - 0.36 * spoke.abs() => TEAL,
            _ if spoke > 0.0 => IVORY,
            _ => Vec3::new(0.75, 0.42, 0.1),
        }
    })
}

pub const PAPER: Surface = shape(SRGB, 64, 16);

/// A lantern's paper, whose flame is different in every frame.
pub fn paper(lantern: u32, frame: u32) -> Vec<u8> {
    let dye = [Vec3::new(1.0, 0.3, 0.04), Vec3::new(1.0, 0.12, 0.04), Vec3::new(1.0, 0.44, 0.08)][lantern as usize % 3];
    let flame = 0.75 + 0.25 * scatter(lantern, frame);
    let flame_height = 0.55 + 0.15 * scatter(lantern + 100, frame);
    let rows = paint([1, PAPER.height], |at| match at.y {
        0.07..0.93 => dye * flame * (0.12 + 0.88 * decay((at.y - flame_height).abs() * 4.5)),
        _ => Vec3::new(0.012, 0.005, 0.003),
    });
    let with_ribs =
        |colour: Vec3| encode(SRGB, &[colour * 0.45, colour, colour, colour, colour, colour, colour, colour]);
    rows.into_iter().flat_map(|colour| with_ribs(colour).repeat(PAPER.width as usize / 8)).collect()
}

/// A lantern's paper in half floats, with a patch of NaNs.
pub fn spoilt_paper(scene: &mut Scene, lantern: u32, frame: u32) -> Surface {
    let bytes = paper(lantern, frame);
    let texel = |(index, bytes): (u32, &[u8])| match (index % PAPER.width, index / PAPER.width) {
        (56..60, 7..10) => Vec3::NAN,
        _ => Vec3::from_slice(&SRGB.decode(bytes).map(f32::from_bits)),
    };
    let texels: Vec<_> = (0..).zip(bytes.chunks(SRGB.bytes() as usize)).map(texel).collect();
    let texture = scene.texture(Surface { format: HALF_FLOAT, ..PAPER }, &[encode(HALF_FLOAT, &texels)]);
    scene.label(texture.base, &format!("Lantern {lantern} paper, new"));
    texture
}

/// Only the stars are written; the rest of the map stays as it was mapped, black.
pub fn star_map(scene: &mut Scene) -> Surface {
    let map = scene.surface(shape(Format::RGBA8, STAR_MAP_SIDE, STAR_MAP_SIDE));
    scene.label(map.base, "Star map");
    for star in 0..420 {
        let at = Vec2::new(0.05 + 0.9 * scatter(star, 1), 0.3 + 0.15 * scatter(star, 2));
        add_star(scene, &map, at, 0.12 + 0.88 * decay(scatter(star, 3) * 5.0));
    }
    map
}

/// A CPU write of a few hundred bytes, which makes the whole map a new texture.
pub fn add_star(scene: &mut Scene, map: &Surface, at: Vec2, brightness: f32) {
    const SIDE: u32 = 6;
    let spot =
        paint([SIDE; 2], |at| Vec3::new(0.85, 0.9, 1.0) * brightness * decay((at - 0.5).length_squared() * 11.0));
    let [x, y] = (at * STAR_MAP_SIDE as f32).as_uvec2().to_array();
    let addressing = *scene.layout(map).level_addressing(0);
    for (row, texels) in (y..).zip(spot.chunks(SIDE as usize)) {
        scene.write(map.base + addressing.element_offset([x, row, 0]), &encode(map.format, texels));
    }
}
