//! The window as a user drives it, on a small capture whose every pixel and count is known.

mod benchmark;
mod caches;
mod comparing;
mod frame;
mod live;
mod screenshots;
mod shell;
mod why;

use egui_kittest::kittest::Queryable;

use super::harness::TestWindow;
use crate::capture::EventId;
use crate::pm4::state::Primitive;
use crate::pm4::{Filter, Format, MipFilter, Register, Wrap};
use crate::scene::{Scene, TestVertex, descriptors, programs, shape};

const SIDE: u32 = 16;
const FRAMES: u32 = 3;

/// Each frame has three draws: a blue texture and a green one over the whole target, then a red triangle over its top
/// left half. The triangle of the last frame is refused.
fn scene() -> Scene {
    let mut scene = Scene::new();
    let target = scene.target(Format::RGBA8, SIDE, SIDE);
    let textures = [("water", [0, 0, 255, 255]), ("grass", [0, 255, 0, 255])].map(|(name, texel): (_, [u8; 4])| {
        let texture = scene.texture(shape(Format::RGBA8, 8, 8), &[texel.repeat(64)]);
        scene.label(texture.base, name);
        texture
    });
    for frame in 0..FRAMES {
        scene.marked("Ground", |scene| {
            for (texture, wrap) in textures.iter().zip([Wrap::Repeat, Wrap::ClampToEdge]) {
                let sampler = descriptors::sampler(wrap, Filter::Nearest, MipFilter::BaseLevel);
                scene.pixel_program(programs::SAMPLE_2D, &descriptors::sampled(texture, sampler));
                scene.draw_quad();
            }
        });
        scene.set(Register::VGT_STRMOUT_CONFIG, u32::from(frame == FRAMES - 1));
        scene.pixel_program(programs::PARAMETER_COLOUR, &[]);
        let corners = [[-1.0, -1.0, 0.5], [1.0, -1.0, 0.5], [-1.0, 1.0, 0.5]];
        scene.draw_vertices(Primitive::Triangles, &corners.map(|corner| TestVertex::new(corner, [1.0, 0.0, 0.0, 1.0])));
        scene.end_frame(Some(&target));
    }
    scene
}

fn window() -> TestWindow {
    TestWindow::on_capture(scene().finish())
}

fn selected(window: &TestWindow) -> u32 {
    let EventId(number) = window.state().bench.file.selection.event;
    number
}

/// Clicks the middle of a pixel of the square picture in view.
fn pick(window: &mut TestWindow, pixel: [u32; 2]) {
    pick_in(window, SIDE, pixel);
}

fn pick_in(window: &mut TestWindow, side: u32, [x, y]: [u32; 2]) {
    let view = window.get_by_label("Picture").rect();
    let texel = (view.size().min_elem() - 8.0) / side as f32;
    let from_middle = |place: u32| (place as f32 + 0.5 - side as f32 / 2.0) * texel;
    window.click_at(view.center() + egui::vec2(from_middle(x), from_middle(y)));
}
