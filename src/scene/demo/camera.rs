//! The constants of each view: what `programs/vectors.s` gives the offsets of.

use glam::camera::rh::{proj, view};
use glam::{Mat4, Vec3, Vec4};

use super::maths::direction;
use super::{FRAMES, HEIGHT, SUN_BEARING, WIDTH};

const FOCAL_LENGTH: f32 = 2.35;
const NEAR: f32 = 0.5;
const FAR: f32 = 400.0;
const FRAMES_PER_SECOND: f32 = 12.0;

/// Matrices are stored as rows.
#[derive(Clone, Copy, bytemuck::NoUninit)]
#[repr(C)]
pub struct CameraMatrices {
    to_clip: [f32; 16],
    to_shadow: [f32; 16],
    eye_and_time: [f32; 4],
    sun: [f32; 4],
    light: [f32; 4],
    /// From a place on the screen to the direction that is seen there.
    rays: [f32; 16],
}

/// The sun's own view, the view in the water, and the camera's.
pub fn views(frame: u32) -> [CameraMatrices; 3] {
    let progress = frame as f32 / (FRAMES - 1) as f32;
    let eye = direction(0.508 + 0.03 * progress, 0.0) * (10.6 - 0.7 * progress) + Vec3::Y * (2.1 + 0.6 * progress);
    let look = view::look_at_mat4(eye, Vec3::new(-1.5, 1.15, 0.0), Vec3::Y);
    // Row 0 is the top of the picture, and is at y = -1.
    let lens = Vec3::new(FOCAL_LENGTH * HEIGHT as f32 / WIDTH as f32, -FOCAL_LENGTH, -1.0);
    let depth = FAR / (NEAR - FAR);
    let projection =
        Mat4::from_cols(Vec4::X * lens.x, Vec4::Y * lens.y, Vec4::new(0.0, 0.0, depth, -1.0), Vec4::Z * depth * NEAR);

    // The light comes from higher and further round than the sun, to model the stone better.
    let light = direction(SUN_BEARING - 0.115, 0.05);
    let from_light = proj::directx::orthographic(-4.2, 4.2, 3.2, -3.2, -8.0, 8.0)
        * view::look_to_mat4(Vec3::Y * 1.6, -light, Vec3::Y);
    let to_texture = Mat4::from_translation(Vec3::new(0.5, 0.5, 0.0)) * Mat4::from_scale(Vec3::new(0.5, 0.5, 1.0));

    let rows = |matrix: Mat4| matrix.transpose().to_cols_array();
    let view = |mirror: Vec3| CameraMatrices {
        to_clip: rows(projection * look * Mat4::from_scale(mirror)),
        to_shadow: rows(to_texture * from_light),
        eye_and_time: (eye * mirror).extend(frame as f32 / FRAMES_PER_SECOND).to_array(),
        sun: direction(SUN_BEARING, 0.0105).extend(0.0).to_array(),
        light: light.extend(0.0).to_array(),
        rays: rows(
            Mat4::from_scale(mirror)
                * Mat4::from_mat3(glam::Mat3::from_mat4(look).transpose())
                * Mat4::from_scale(lens.recip()),
        ),
    };
    [CameraMatrices { to_clip: rows(from_light), ..view(Vec3::ONE) }, view(Vec3::new(1.0, -1.0, 1.0)), view(Vec3::ONE)]
}
