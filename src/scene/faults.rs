//! Scenes of two draws: a grey ground, and a quad over it that should be red at [`PIXEL`] and is not.

use super::{Scene, TestVertex, descriptors, programs, shape};
use crate::pm4::layout::Surface;
use crate::pm4::state::Primitive;
use crate::pm4::{CompareFunction, Filter, Format, MipFilter, Numeric, Packing, Register, Wrap};

pub const FLOATS: Format = Format::new(Packing::P32_32_32_32, Numeric::Float);
pub const SIDE: u32 = 8;
pub const PIXEL: [u32; 2] = [1, 5];
pub const GREY: [f32; 4] = [0.5, 0.5, 0.5, 1.0];
pub const RED: [f32; 4] = [1.0, 0.0, 0.0, 1.0];

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    FailedDepth,
    Discard,
    /// In texel 0, 1 of a texture called "decal", as is the NaN.
    ZeroAlpha,
    NanTexel,
    WritesOff,
}

pub struct Faulty {
    pub scene: Scene,
    pub target: Surface,
}

pub fn paint(scene: &mut Scene, colour: [f32; 4]) {
    scene.pixel_program(programs::USER_COLOUR, &colour.map(f32::to_bits));
    scene.draw_quad();
}

/// The first draw alone. It leaves a depth of 0.25, in a surface that is then unbound.
pub fn ground() -> Faulty {
    let mut faulty = ground_with_depth();
    faulty.scene.bind_depth(None);
    faulty
}

fn ground_with_depth() -> Faulty {
    let mut scene = Scene::new();
    let (target, depth) = (scene.target(FLOATS, SIDE, SIDE), scene.depth_surface(SIDE, SIDE));
    scene.bind_depth(Some(&depth));
    scene.depth_test(CompareFunction::Always, true);
    scene.pixel_program(programs::USER_COLOUR, &GREY.map(f32::to_bits));
    let corners = [[-1.0, -1.0], [-1.0, 3.0], [3.0, -1.0]].map(|[x, y]| TestVertex::new([x, y, 0.25], GREY));
    scene.draw_vertices(Primitive::Triangles, &corners);
    Faulty { scene, target }
}

impl Fault {
    pub fn scene(self) -> Faulty {
        const SOURCE_OVER: u32 = 1 << 30 | 5 << 8 | 4;
        let Faulty { mut scene, target } = ground_with_depth();
        scene.pixel_program(programs::USER_COLOUR, &RED.map(f32::to_bits));
        match self {
            Self::FailedDepth => scene.depth_test(CompareFunction::Less, true),
            Self::Discard => {
                let program = format!("v_cmpx_lt_f32 4.0, v2; {}", programs::USER_COLOUR);
                scene.pixel_program(&program, &RED.map(f32::to_bits));
            }
            Self::ZeroAlpha => {
                scene.set(Register::CB_BLEND0_CONTROL, SOURCE_OVER);
                sample(&mut scene, [1.0, 0.0, 0.0, 0.0]);
            }
            Self::NanTexel => sample(&mut scene, [1.0, f32::NAN, 0.0, 1.0]),
            Self::WritesOff => {
                scene.depth_test(CompareFunction::Always, false);
                scene.set(Register::CB_TARGET_MASK, 0);
            }
        }
        scene.draw_quad();
        Faulty { scene, target }
    }
}

/// Sets a program that halves and doubles a red texture of 2 x 2, whose bottom left texel is `odd`.
fn sample(scene: &mut Scene, odd: [f32; 4]) {
    let texture = scene.texture(shape(FLOATS, 2, 2), &[bytemuck::cast_slice::<_, u8>(&[RED, RED, odd, RED])]);
    scene.label(texture.base, "decal");
    let scale = "v_mul_f32 v5, 0.5, v1; v_mul_f32 v6, 0.5, v3; v_add_f32 v1, v5, v5; v_add_f32 v3, v6, v6; exp mrt0";
    let sampler = descriptors::sampler(Wrap::ClampToEdge, Filter::Nearest, MipFilter::BaseLevel);
    scene.pixel_program(&programs::SAMPLE_2D.replace("exp mrt0", scale), &descriptors::sampled(&texture, sampler));
}
