//! Everything that the demo puts in memory before its first frame.

use super::camera::CameraMatrices;
use super::maths::{circle, scatter};
use super::meshes::{self, Mesh};
use super::textures::{self, HALF_FLOAT, PAPER, SRGB};
use super::{FIREFLIES, HEIGHT, LANTERNS, WIDTH};
use crate::capture::Address;
use crate::pm4::layout::{Surface, SwizzleMode};
use crate::pm4::{CompareFunction, Filter, ImageKind, MipFilter, Wrap};
use crate::scene::{Scene, descriptors, shape};

const RENDER_SWIZZLE: SwizzleMode = SwizzleMode(27);
const SHADOW_SIDE: u32 = 768;

/// The rows of the material table.
#[derive(Clone, Copy)]
pub enum Material {
    Stone,
    Tiles,
    Gold,
    Rock,
}

/// Colour, how metallic, gloss and haze, padded to 32 bytes.
const MATERIALS: [[f32; 8]; 4] = [
    [0.9, 0.86, 0.84, 0.0, 0.25, 0.002, 0.0, 0.0],
    [1.0, 1.0, 1.0, 0.0, 0.3, 0.002, 0.0, 0.0],
    [3.2, 1.9, 0.55, 0.85, 1.0, 0.0, 0.0, 0.0],
    [0.0, 0.0, 0.0, 0.0, 0.0, 0.0042, 0.0, 0.0],
];

pub struct Assets {
    pub steps: Mesh,
    pub floor: Mesh,
    pub column: Mesh,
    pub cornice: Mesh,
    pub knot: Mesh,
    pub lantern: Mesh,
    pub mountains: Mesh,
    pub water: Mesh,
    pub marble: Surface,
    pub mosaic: Surface,
    pub stars: Surface,
    pub papers: Vec<Surface>,
    pub shadow: Surface,
    /// Colour and depth.
    pub reflection: [Surface; 2],
    pub lit: [Surface; 2],
    pub bloom: [Surface; 2],
    pub screen: Surface,
    pub views: Address,
    pub materials: [u32; 4],
    pub fireflies: [u32; 4],
    pub readings: [u32; 4],
    /// The shared descriptors, at the offsets in `programs/pixel.s`.
    pub table: Address,
}

impl Assets {
    pub fn new(scene: &mut Scene) -> Self {
        let target = |scene: &mut Scene, name, format, divisor| {
            let surface =
                scene.surface(Surface { swizzle: RENDER_SWIZZLE, ..shape(format, WIDTH / divisor, HEIGHT / divisor) });
            labelled(scene, surface, name)
        };
        let depth = |scene: &mut Scene, name, width, height| {
            let surface = scene.depth_surface(width, height);
            labelled(scene, surface, name)
        };
        let shadow = depth(scene, "Shadow map", SHADOW_SIDE, SHADOW_SIDE);
        let bloom = ["Bloom, blurred across", "Bloom"].map(|name| target(scene, name, HALF_FLOAT, 4));
        let stars = textures::star_map(scene);
        let images = [textures::sky(scene), textures::clouds(scene), stars, shadow, bloom[1]];
        let paper = |scene: &mut Scene, index| {
            let surface = scene.surface(PAPER);
            labelled(scene, surface, &format!("Lantern {index} paper"))
        };
        let readings: Vec<_> = (0..66).map(|index| scatter(index, 9)).collect();
        Self {
            steps: meshes::steps().upload(scene, "Steps"),
            floor: meshes::floor().upload(scene, "Floor"),
            column: meshes::column().upload(scene, "Column"),
            cornice: meshes::cornice().upload(scene, "Cornice"),
            knot: meshes::knot().upload(scene, "Knot"),
            lantern: meshes::lantern().upload(scene, "Lantern"),
            mountains: meshes::mountains().upload(scene, "Mountains"),
            water: meshes::water().upload(scene, "Water"),
            marble: textures::marble(scene),
            mosaic: textures::mosaic(scene),
            stars,
            papers: (0..LANTERNS.len()).map(|index| paper(scene, index)).collect(),
            shadow,
            reflection: [
                target(scene, "Reflection", HALF_FLOAT, 2),
                depth(scene, "Reflection depth", WIDTH / 2, HEIGHT / 2),
            ],
            lit: [target(scene, "Lit scene", HALF_FLOAT, 1), depth(scene, "Scene depth", WIDTH, HEIGHT)],
            bloom,
            screen: target(scene, "Screen", SRGB, 1),
            views: buffer(scene, "View constants", &[0u8; 3 * size_of::<CameraMatrices>()]),
            materials: descriptors::raw(buffer(scene, "Materials", &MATERIALS), size_of_val(&MATERIALS) as u32),
            fireflies: descriptors::records(buffer(scene, "Fireflies", &fireflies()), 16, FIREFLIES),
            readings: descriptors::raw(buffer(scene, "Light meter readings", &readings), 4 * readings.len() as u32),
            table: buffer(scene, "Shared descriptors", &shared_descriptors(&images)),
        }
    }
}

fn labelled(scene: &mut Scene, surface: Surface, name: &str) -> Surface {
    scene.label(surface.base, name);
    surface
}

fn buffer<T: bytemuck::NoUninit>(scene: &mut Scene, name: &str, values: &[T]) -> Address {
    let address = scene.upload(values);
    scene.label(address, name);
    address
}

fn shared_descriptors(images: &[Surface]) -> Vec<u32> {
    let mut shadow = descriptors::sampler(Wrap::ClampToEdge, Filter::Linear, MipFilter::BaseLevel);
    let clamped = shadow;
    shadow[0] |= (CompareFunction::LessEqual as u32) << 12;
    let samplers = [clamped, descriptors::sampler(Wrap::Repeat, Filter::Linear, MipFilter::Linear), shadow];
    images.iter().flat_map(|image| descriptors::image(image, ImageKind::D2)).chain(samplers.concat()).collect()
}

/// Each has a place and a phase.
fn fireflies() -> Vec<[f32; 4]> {
    let firefly = |index| {
        let place = circle(scatter(index, 5)) * (1.0 + 3.6 * scatter(index, 6));
        [place.x, 0.5 + 3.0 * scatter(index, 7), place.y, scatter(index, 8)]
    };
    (0..FIREFLIES).map(firefly).collect()
}
