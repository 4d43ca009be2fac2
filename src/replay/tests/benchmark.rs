//! Generates `benches/keeping.pm4log.zst`, on which keeping textures is measured against making them per pipeline.

use super::*;

const TEXTURES: u32 = 24;
const TEXTURE_SIDE: u32 = 512;
const CELL: u32 = 16;
const FRAMES: u32 = 6;

/// Multiplies two textures. Its user data is two T#s and an S#.
const MULTIPLY: &str = "
    s_mov_b32 s24, exec_lo
    s_wqm_b32 exec_lo, exec_lo
    interpolate 8, 0, 2
    s_and_b32 exec_lo, exec_lo, s24
    image_sample v[0:3], v[8:9], s[0:7], s[16:19] dmask:0xf dim:SQ_RSRC_IMG_2D
    image_sample v[4:7], v[8:9], s[8:15], s[16:19] dmask:0xf dim:SQ_RSRC_IMG_2D
    s_waitcnt vmcnt(0)
    v_mul_f32 v0, v0, v4
    v_mul_f32 v1, v1, v5
    v_mul_f32 v2, v2, v6
    exp mrt0 v0, v1, v2, v3 done vm";

/// Each frame draws a cell for every ordered pair of textures: 576 keys, which is more than the cache holds.
fn generate() -> Vec<u8> {
    let (mut scene, mut random) = (Scene::new(), fastrand::Rng::with_seed(7));
    scene.writer().producer("the Wavelens keeping benchmark").unwrap();
    let mut stripes =
        || [[255; 4], [random.u8(..), random.u8(..), random.u8(..), 255]].map(|colour| colour.repeat(64)).concat();
    let texture = |_| scene.texture(shape(Format::RGBA8, TEXTURE_SIDE, TEXTURE_SIDE), &[stripes().repeat(2048)]);
    let images: Vec<_> =
        (0..TEXTURES).map(texture).map(|surface| descriptors::image(&surface, crate::pm4::ImageKind::D2)).collect();
    let sampler = descriptors::sampler(Wrap::Repeat, Filter::Linear, MipFilter::BaseLevel);
    let screen = scene.target(Format::RGBA8, TEXTURES * CELL, TEXTURES * CELL);
    scene.vertices(
        &[[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]]
            .map(|[u, v]| TestVertex::new([2.0 * u - 1.0, 2.0 * v - 1.0, 0.5], [u, v, 0.0, 1.0])),
    );
    for _ in 0..FRAMES {
        for (row, column) in (0..TEXTURES * TEXTURES).map(|cell| (cell / TEXTURES, cell % TEXTURES)) {
            scene.pixel_program(MULTIPLY, &[&images[row as usize][..], &images[column as usize], &sampler].concat());
            scene.viewport([column * CELL, row * CELL, CELL, CELL]);
            scene.draw(Primitive::TriangleStrip, 4);
        }
        scene.end_frame(Some(&screen));
    }
    scene.finish()
}

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/keeping.pm4log.zst");

#[test]
#[ignore = "rewrites benches/keeping.pm4log.zst"]
fn write_keeping_benchmark() {
    std::fs::write(PATH, zstd::encode_all(&generate()[..], 15).unwrap()).unwrap();
}

#[test]
fn the_committed_capture_is_what_the_generator_makes() {
    let committed = zstd::decode_all(std::fs::File::open(PATH).unwrap()).unwrap();
    assert!(committed == generate(), "run `cargo test --release write_keeping_benchmark -- --ignored`");
}
