//! The builder itself.

use super::*;
use crate::pm4::ImageDescriptor;
use crate::pm4::state::DrawState;

#[test]
fn the_registers_and_descriptors_describe_the_surfaces_that_were_bound() {
    let mut scene = Scene::new();
    let target = scene.target(Format::RGBA8, 30, 20);
    let depth = scene.depth_surface(30, 20);
    scene.bind_depth(Some(&depth));
    let user_data = descriptors::sampled(&depth, descriptors::sampler(Wrap::Repeat, Filter::Linear, MipFilter::Linear));
    let program = scene.pixel_program(programs::SAMPLE_2D, &user_data);
    scene.draw_quad();

    let state = DrawState::decode(&scene.registers).unwrap();
    assert_eq!((state.colour[0].unwrap().surface, state.depth.unwrap().depth), (target, Some(depth)));
    let pixel = state.pixel.unwrap().program;
    assert_eq!((pixel.address, &pixel.user_data[..]), (program, &user_data[..]));
    assert_eq!(ImageDescriptor::decode(descriptors::image(&depth, ImageKind::D2)).surface(), Some(depth));
}
