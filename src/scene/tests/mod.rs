//! Small scenes through the real replay, for what pictures of games cannot show.

mod builder;
mod chosen_images;
mod coherence;
mod compute;
mod depth;
mod derivatives;
mod early_tests;
mod fast_clears;
mod fixed_function;
mod impossible;
mod indirect;
mod multisample;
mod output;
mod paging;
mod primitives;
mod sampling;
mod special_opcodes;
mod stages;
mod targets;
mod tiling;
mod vertex_fetch;
mod viewport;

use super::*;
use crate::pm4::layout::{SurfaceDimension, SwizzleMode};
use crate::pm4::state::{IndexFormat, Primitive};
use crate::pm4::{CompareFunction, Filter, Format, ImageKind, MipFilter, Numeric, Packing, Wrap};

const FLOAT: Format = Format::new(Packing::P32, Numeric::Float);
const FLOATS: Format = Format::new(Packing::P32_32_32_32, Numeric::Float);
const HALVES: Format = Format::new(Packing::P16_16_16_16, Numeric::Float);
const WORD: Format = Format::new(Packing::P32, Numeric::Uint);

/// Waits for the loads into v8 to v11, and exports them.
const EXPORT: &str = "s_waitcnt vmcnt(0); exp mrt0 v8, v9, v10, v11 done vm";

fn nearest() -> [u32; 4] {
    descriptors::sampler(Wrap::ClampToEdge, Filter::Nearest, MipFilter::BaseLevel)
}

fn bytes<T: bytemuck::NoUninit>(values: &[T]) -> Vec<u8> {
    bytemuck::cast_slice(values).to_vec()
}

/// Covers the viewport.
fn fill(scene: &mut Scene, colour: [f32; 4]) {
    scene.pixel_program(programs::USER_COLOUR, &colour.map(f32::to_bits));
    scene.draw_quad();
}

/// A new target of floats, with a texture stretched over it.
fn sample_into(scene: &mut Scene, texture: &Surface, sampler: [u32; 4], [width, height]: [u32; 2]) -> Surface {
    let target = scene.target(FLOATS, width, height);
    scene.pixel_program(programs::SAMPLE_2D, &descriptors::sampled(texture, sampler));
    scene.draw_quad();
    target
}

/// A vertex at a place in an 8 x 8 target, whose parameter's x is `value`.
fn at([x, y]: [f32; 2], value: f32) -> TestVertex {
    TestVertex::new([x / 4.0 - 1.0, y / 4.0 - 1.0, 0.5], [value, 0.0, 0.0, 1.0])
}

fn notes(replayed: &Replayed) -> Vec<String> {
    replayed.0.journal().notes.groups().map(|(note, _)| note.clone()).collect()
}

#[track_caller]
fn assert_near(found: &[f32], expected: &[f32], tolerance: f32) {
    let near = found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(near, "found {found:?}\nexpected {expected:?}");
}
