//! One frame of the demo, pass by pass.

use super::assets::{Assets, Material};
use super::camera::CameraMatrices;
use super::maths::{circle, scatter};
use super::meshes::Mesh;
use super::{FIREFLIES, HEIGHT, LANTERNS, MASKED_LANTERN, SPOILT_LANTERN, WIDTH};
use crate::isa::WaveSize;
use crate::pm4::layout::Surface;
use crate::pm4::state::{IndexFormat, Primitive};
use crate::pm4::{CompareFunction, ImageKind, Register};
use crate::scene::{Scene, descriptors, pointer};

const COLUMNS: u32 = 8;
const PIXEL: [f32; 2] = [1.0 / WIDTH as f32, 1.0 / HEIGHT as f32];

/// A program's label and text.
#[derive(Clone, Copy)]
struct ProgramText(&'static str, &'static str);

macro_rules! program {
    ($name:literal, $($file:literal),+) => {
        ProgramText($name, concat!(include_str!("programs/vectors.s"), $(include_str!(concat!("programs/", $file, ".s"))),+))
    };
}

const MESH_VERTEX: ProgramText = program!("Mesh", "mesh_vertex");
const SCREEN_VERTEX: ProgramText = program!("Whole screen", "screen_vertex");
const FIREFLY_VERTEX: ProgramText = program!("Firefly points", "firefly_vertex");
const FIREFLY_MOTION: ProgramText = program!("Firefly motion", "firefly_motion");
const DEPTH_ONLY: ProgramText = ProgramText("Depth only", "");
const SKY: ProgramText = program!("Sky", "pixel", "sky");
const LIT: ProgramText = program!("Lit surface", "pixel", "lit");
const WATER: ProgramText = program!("Water", "pixel", "water");
const LANTERN: ProgramText = program!("Lantern paper", "pixel", "lantern");
const FIREFLY: ProgramText = program!("Firefly glow", "pixel", "firefly");
const BRIGHT_BLUR: ProgramText = program!("Blur of bright light", "pixel", "bright_only", "blur");
const BLUR: ProgramText = program!("Blur", "pixel", "blur");
const FINISH: ProgramText = program!("Smoothing and tone map", "pixel", "finish");
const LIGHT_METER: ProgramText = program!("Light meter", "pixel", "light_meter");

/// In the order of `camera::views`.
#[derive(Clone, Copy, PartialEq)]
enum Viewpoint {
    Sun,
    Water,
    Camera,
}

/// Where a mesh goes: `mesh_vertex.s` has the meaning.
struct Transform {
    place: [f32; 3],
    scale: f32,
    turns: f32,
    instances: u32,
}

const IN_PLACE: Transform = Transform { place: [0.0; 3], scale: 1.0, turns: 0.0, instances: 1 };

pub struct DemoFrame<'a> {
    assets: &'a Assets,
    number: u32,
    /// Only the frame with the wrong pixels has one.
    spoilt_paper: Option<Surface>,
}

impl<'a> DemoFrame<'a> {
    pub fn new(assets: &'a Assets, number: u32) -> Self {
        Self { assets, number, spoilt_paper: None }
    }

    pub fn with_faults(self, spoilt_paper: Surface) -> Self {
        Self { spoilt_paper: Some(spoilt_paper), ..self }
    }

    pub fn draw(&self, scene: &mut Scene) {
        scene.marked("Move the fireflies", |scene| {
            let ProgramText(name, text) = FIREFLY_MOTION;
            let address = scene.compute_program(text, WaveSize::Wave64, [64, 1, 1], &self.assets.fireflies);
            scene.label(address, name);
            scene.dispatch([FIREFLIES / 64, 1, 1]);
        });
        scene.marked("Shadow map", |scene| self.shadow_map(scene));
        scene.marked("Reflection", |scene| self.world(scene, Viewpoint::Water, &self.assets.reflection));
        scene.marked("Scene", |scene| self.world(scene, Viewpoint::Camera, &self.assets.lit));
        scene.bind_depth(None);
        scene.marked("Bloom", |scene| {
            let [across, both] = &self.assets.bloom;
            self.filter(scene, BRIGHT_BLUR, &self.assets.lit[0], across, [PIXEL[0] * 4.0, 0.0]);
            self.filter(scene, BLUR, across, both, [0.0, PIXEL[1] * 4.0]);
        });
        scene.marked("Tone map", |scene| self.filter(scene, FINISH, &self.assets.lit[0], &self.assets.screen, PIXEL));
    }

    /// An overlay whose program needs more buffer slots than a stage has.
    pub fn light_meter(&self, scene: &mut Scene) {
        scene.marked("Light meter (too many buffers)", |scene| {
            scene.viewport([16, HEIGHT - 32, 264, 16]);
            self.shade(scene, LIGHT_METER, Viewpoint::Camera, &self.assets.marble, [0; 2]);
            scene.set_all(Register::SPI_SHADER_USER_DATA_PS_0.plus(4), &self.assets.readings);
            self.cover(scene, Viewpoint::Camera);
        });
    }

    fn shadow_map(&self, scene: &mut Scene) {
        const BOTH_FACES: u32 = 3 << 11;
        let map = &self.assets.shadow;
        scene.unbind_colour(0);
        scene.bind_depth(Some(map));
        scene.viewport([0, 0, map.width, map.height]);
        self.shade(scene, DEPTH_ONLY, Viewpoint::Sun, map, [0; 2]);
        scene.depth_test(CompareFunction::Always, true);
        self.cover(scene, Viewpoint::Sun);
        scene.depth_test(CompareFunction::Less, true);
        scene.set(Register::PA_SU_POLY_OFFSET_DB_FMT_CNTL, 0x1e9);
        scene.set_floats(Register::PA_SU_POLY_OFFSET_FRONT_SCALE, &[40.0, 8000.0, 40.0, 8000.0]);
        scene.set_bits(Register::PA_SU_SC_MODE_CNTL, BOTH_FACES, BOTH_FACES);
        self.pavilion(scene, Viewpoint::Sun);
        scene.set_bits(Register::PA_SU_SC_MODE_CNTL, BOTH_FACES, 0);
    }

    fn world(&self, scene: &mut Scene, view: Viewpoint, [colour, depth]: &[Surface; 2]) {
        const CULL_BACK: u32 = 2;
        let assets = self.assets;
        bind_target(scene, colour);
        scene.bind_depth(Some(depth));
        // The sky also clears the depth.
        scene.marked("Sky", |scene| {
            scene.depth_test(CompareFunction::Always, true);
            self.shade(scene, SKY, view, &assets.stars, [0; 2]);
            self.cover(scene, view);
        });
        scene.depth_test(CompareFunction::Less, true);
        // A mirror turns the winding round.
        scene.set_bits(Register::PA_SU_SC_MODE_CNTL, 7, u32::from(view == Viewpoint::Water) << 2 | CULL_BACK);
        scene.marked("Mountains", |scene| {
            self.shade(scene, LIT, view, &assets.marble, [Material::Rock as u32, 0]);
            self.mesh(scene, view, &assets.mountains, IN_PLACE);
        });
        if view == Viewpoint::Camera {
            scene.marked("Water", |scene| {
                self.shade(scene, WATER, view, &assets.reflection[0], PIXEL.map(f32::to_bits));
                self.mesh(scene, view, &assets.water, IN_PLACE);
            });
        }
        scene.marked("Pavilion", |scene| self.pavilion(scene, view));
        scene.set_bits(Register::PA_SU_SC_MODE_CNTL, 7, 0);
        scene.marked("Lanterns", |scene| self.lanterns(scene, view));
        if view == Viewpoint::Camera {
            scene.marked("Fireflies", |scene| self.fireflies(scene));
        }
    }

    fn pavilion(&self, scene: &mut Scene, view: Viewpoint) {
        let Assets { marble, mosaic, .. } = self.assets;
        let knot = Transform { place: [0.0, 2.08, 0.0], turns: self.number as f32 / 260.0 - 0.075, ..IN_PLACE };
        for (mesh, texture, material, placement) in [
            (&self.assets.steps, marble, Material::Stone, IN_PLACE),
            (&self.assets.floor, mosaic, Material::Tiles, IN_PLACE),
            (&self.assets.column, marble, Material::Stone, Transform { turns: 0.047, instances: COLUMNS, ..IN_PLACE }),
            (&self.assets.cornice, marble, Material::Stone, IN_PLACE),
            (&self.assets.knot, marble, Material::Gold, knot),
        ] {
            if view != Viewpoint::Sun {
                self.shade(scene, LIT, view, texture, [material as u32, 0]);
            }
            self.mesh(scene, view, mesh, placement);
        }
    }

    fn lanterns(&self, scene: &mut Scene, view: Viewpoint) {
        let frame = self.number as f32;
        for ((index, [x, y, z]), paper) in (0..).zip(LANTERNS).zip(&self.assets.papers) {
            let sway = circle(scatter(index, 0) + frame / 60.0) * 0.08;
            let (rise, scale) = if y > 0.0 { (frame * 0.012, 0.38) } else { (0.0, 0.42) };
            let spoilt = self.spoilt_paper.as_ref().filter(|_| view == Viewpoint::Camera);
            self.shade(scene, LANTERN, view, spoilt.filter(|_| index == SPOILT_LANTERN).unwrap_or(paper), [0; 2]);
            scene.set_bits(
                Register::CB_TARGET_MASK,
                0xf,
                if spoilt.is_some() && index == MASKED_LANTERN { 0 } else { 0xf },
            );
            let placement = Transform { place: [x + sway.x, y + rise, z + sway.y], scale, ..IN_PLACE };
            self.mesh(scene, view, &self.assets.lantern, placement);
        }
    }

    fn fireflies(&self, scene: &mut Scene) {
        let sprite_state = [
            // One plus one; a point size in the second position; the sprite's s and t in x and y.
            (Register::CB_BLEND0_CONTROL, 1 << 30 | 1 << 8 | 1, 0),
            (Register::PA_CL_VS_OUT_CNTL, 1 << 21 | 1 << 16, 0),
            (Register::SPI_SHADER_POS_FORMAT, 0x44, 4),
            (Register::SPI_INTERP_CONTROL_0, 3 << 5 | 2 << 2 | 3, 1),
            (Register::SPI_PS_INPUT_CNTL_0, 1 << 17 | 1 << 5, 0),
        ];
        self.shade(scene, FIREFLY, Viewpoint::Camera, &self.assets.marble, [0; 2]);
        self.place(scene, FIREFLY_VERTEX, Viewpoint::Camera, &self.assets.fireflies);
        scene.depth_test(CompareFunction::Less, false);
        sprite_state.iter().for_each(|&(register, during, _)| scene.set(register, during));
        scene.draw(Primitive::Points, FIREFLIES);
        sprite_state.iter().for_each(|&(register, _, after)| scene.set(register, after));
    }

    fn filter(&self, scene: &mut Scene, program: ProgramText, source: &Surface, target: &Surface, step: [f32; 2]) {
        bind_target(scene, target);
        self.shade(scene, program, Viewpoint::Camera, source, step.map(f32::to_bits));
        self.cover(scene, Viewpoint::Camera);
    }

    fn cover(&self, scene: &mut Scene, view: Viewpoint) {
        self.place(scene, SCREEN_VERTEX, view, &[]);
        scene.instances(1);
        scene.draw(Primitive::Triangles, 3);
    }

    fn mesh(&self, scene: &mut Scene, view: Viewpoint, mesh: &Mesh, placement: Transform) {
        let Transform { place: [x, y, z], scale, turns, instances } = placement;
        let placement = [x, y, z, scale, turns, 1.0 / instances as f32].map(f32::to_bits);
        self.place(scene, MESH_VERTEX, view, &[mesh.buffers.as_flattened(), &placement].concat());
        scene.instances(instances);
        scene.draw_indexed(Primitive::Triangles, mesh.indices, IndexFormat::U16, mesh.count);
    }

    /// Sets a vertex program, whose user data is the view's V# and then `more`.
    fn place(&self, scene: &mut Scene, ProgramText(name, text): ProgramText, view: Viewpoint, more: &[u32]) {
        let address = scene.vertex_program(text, &[&self.view(view), more].concat());
        scene.label(address, name);
    }

    /// Sets a pixel program, with the user data that `pixel.s` describes.
    fn shade(
        &self,
        scene: &mut Scene,
        ProgramText(name, text): ProgramText,
        view: Viewpoint,
        own: &Surface,
        arguments: [u32; 2],
    ) {
        let image = descriptors::image(own, ImageKind::D2);
        let user_data = [&self.view(view)[..], &self.assets.materials, &image, &pointer(self.assets.table), &arguments];
        let address = scene.pixel_program(text, &user_data.concat());
        scene.label(address, name);
    }

    fn view(&self, view: Viewpoint) -> [u32; 4] {
        descriptors::raw(
            self.assets.views + view as u64 * size_of::<CameraMatrices>() as u64,
            size_of::<CameraMatrices>() as u32,
        )
    }
}

/// The demo's programs export half floats.
fn bind_target(scene: &mut Scene, surface: &Surface) {
    scene.bind_colour(0, surface, 0, 0);
    scene.set(Register::SPI_SHADER_COL_FORMAT, 4);
}
