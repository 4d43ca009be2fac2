//! Generates `resources/demo.pm4log.zst`: a pavilion on a lake at dusk. `docs/demo.md` is the guided tour.
//!
//! Besides drawing a picture, it makes three mistakes that real programs make, for the panels to explain. Its lanterns
//! get new texels in every frame, which fills the pipeline cache. It adds single stars to a very large texture, which
//! fills the texture budget. And one overlay needs too many buffer slots. A last frame has wrong pixels.
//!
//! Sessions point into the demo, so it may only grow at its end.

mod assets;
mod camera;
mod maths;
mod meshes;
mod passes;
mod tests;
mod textures;

use glam::Vec2;

use self::assets::Assets;
use self::passes::DemoFrame;
use super::Scene;

const WIDTH: u32 = 960;
const HEIGHT: u32 = 540;
/// Before the frame with the wrong pixels.
const FRAMES: u32 = 36;
const FIREFLIES: u32 = 128;
/// In turns to the right of straight ahead.
const SUN_BEARING: f32 = -0.066;
const LIGHT_METER_FRAME: u32 = 1;
/// The last of these makes the fourth star map. It comes after the lanterns have filled the pipeline cache, since a
/// texture drain empties that too.
const NEW_STAR_FRAMES: [u32; 3] = [11, 22, 33];

/// In the last frame, one lantern's paper has NaNs, and another is drawn with colour writes off.
const SPOILT_LANTERN: u32 = 2;
const MASKED_LANTERN: u32 = 1;

/// Where the lanterns start: on the water, or in the air.
const LANTERNS: [[f32; 3]; 18] = [
    [-4.7, 0.0, 2.9],
    [-2.6, 0.0, 4.6],
    [0.9, 0.0, 4.9],
    [-3.9, 0.0, -0.6],
    [-7.6, 0.0, 0.4],
    [-7.0, 0.0, -4.6],
    [4.4, 0.0, 1.6],
    [-14.5, 0.0, -6.0],
    [-9.5, 0.0, -15.0],
    [-5.6, 0.0, -9.0],
    [-4.3, 2.9, 1.0],
    [-8.4, 3.3, -1.6],
    [-4.6, 5.0, -5.0],
    [-11.5, 5.4, -7.0],
    [3.7, 2.7, 0.2],
    [5.4, 4.9, -4.0],
    [-10.5, 8.2, -15.0],
    [-18.0, 5.2, -13.0],
];

/// The uncompressed capture.
fn generate() -> Vec<u8> {
    let mut scene = Scene::new();
    scene.writer().producer("Wavelens demo").unwrap();
    let assets = Assets::new(&mut scene);
    for number in 0..FRAMES {
        scene.write(assets.views, &camera::views(number));
        for (lantern, paper) in (0..).zip(&assets.papers) {
            scene.write(paper.base, &textures::paper(lantern, number));
        }
        if NEW_STAR_FRAMES.contains(&number) {
            textures::add_star(&mut scene, &assets.stars, Vec2::new(0.4 + number as f32 / 150.0, 0.36), 1.0);
        }
        let frame = DemoFrame::new(&assets, number);
        frame.draw(&mut scene);
        if number == LIGHT_METER_FRAME {
            frame.light_meter(&mut scene);
        }
        scene.end_frame(Some(&assets.screen));
    }
    scene.write(assets.views, &camera::views(FRAMES));
    let spoilt_paper = textures::spoilt_paper(&mut scene, SPOILT_LANTERN, FRAMES);
    DemoFrame::new(&assets, FRAMES).with_faults(spoilt_paper).draw(&mut scene);
    scene.end_frame(Some(&assets.screen));
    scene.finish()
}
