//! State that wgpu would reject is refused first, in the guest's terms.

use crate::capture::Capture;
use crate::gpu::Device;
use crate::pm4::layout::Surface;
use crate::pm4::{Filter, Format, ImageKind, MipFilter, Register, Wrap};
use crate::replay::{Position, Replayer, Settings};
use crate::scene::{Scene, descriptors, programs, shape};

fn refusal(prepare: impl FnOnce(&mut Scene)) -> String {
    let mut scene = Scene::new();
    scene.target(Format::RGBA8, 4, 4);
    scene.pixel_program(programs::USER_COLOUR, &[0; 4]);
    prepare(&mut scene);
    scene.draw_quad();
    let mut replayer =
        Replayer::new(Capture::from_bytes(scene.finish()).unwrap(), Device::shared(), Settings::default());
    replayer.seek(Position::End).unwrap();
    replayer.journal().refusals.all().next().expect("a refusal").1.refusal.message.clone()
}

#[test]
fn a_cube_with_oblong_faces_is_named() {
    let message = refusal(|scene| {
        let faces = scene.surface(Surface { slices: 6, ..shape(Format::RGBA8, 8, 1) });
        let sampler = descriptors::sampler(Wrap::Repeat, Filter::Nearest, MipFilter::BaseLevel);
        let program = "image_sample v[0:3], v[8:10], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_CUBE; \
            exp mrt0 v0, v1, v2, v3 done vm";
        scene.pixel_program(program, &[&descriptors::image(&faces, ImageKind::Cube)[..], &sampler].concat());
    });
    assert!(message.contains("is sampled as a cube, but has 6 faces of 8 x 1 texels"), "{message}");
}

#[test]
fn a_target_with_more_slices_than_the_adapter_holds_is_named() {
    let message = refusal(|scene| {
        let target = scene.surface(Surface { slices: 8192, ..shape(Format::RGBA8, 4, 4) });
        scene.bind_colour(0, &target, 0, 0);
    });
    assert!(message.contains("has 8192 slices, and the adapter holds"), "{message}");
}

#[test]
fn a_second_source_on_a_later_target_is_named() {
    const ENABLE_AND_SRC1_COLOR: u32 = 1 << 30 | 15;
    let message = refusal(|scene| {
        let target = scene.surface(shape(Format::RGBA8, 4, 4));
        scene.bind_colour(1, &target, 0, 0);
        scene.pixel_program("exp mrt0 v0, v0, v0, v0; exp mrt1 v0, v0, v0, v0 done vm", &[]);
        scene.set(Register::CB_BLEND0_CONTROL.plus(1), ENABLE_AND_SRC1_COLOR);
    });
    assert_eq!(message, "colour target 1 blends with the second source, which only target 0 has");
}
