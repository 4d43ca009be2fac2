//! Tests of the replay, on scenes that are drawn on the shared device.

mod benchmark;
mod console;
mod dialects;
mod engine;
mod executor;
mod hostile;
mod inspection;
mod outline;
mod refused;
mod residency;
mod reuse;
mod seeking;
mod why;

use super::{Position, Replayer, Settings};
use crate::capture::{Address, Capture};
use crate::gpu::Device;
use crate::gpu::policy::Limits;
use crate::isa::WaveSize;
use crate::pm4::layout::Surface;
use crate::pm4::state::Primitive;
use crate::pm4::{CompareFunction, Filter, Format, MipFilter, PacketOpcode, Wrap};
use crate::scene::{Scene, TestVertex, descriptors, pointer, programs, shape};

const SIDE: u32 = 16;
const TEXTURE_BYTES: u64 = 4 * 4 * 4;
const COUNTERS: u32 = 8;

/// Adds each thread's number, and one, to its word of the buffer.
const COUNT: &str = "
    v_lshlrev_b32 v1, 2, v0
    buffer_load_dword v2, v1, s[0:3], 0 offen
    s_waitcnt vmcnt(0)
    v_add3_u32 v2, v2, v0, 1
    buffer_store_dword v2, v1, s[0:3], 0 offen";

fn replayer(capture: &[u8], settings: Settings) -> Replayer {
    Replayer::new(Capture::from_bytes(capture.to_vec()).unwrap(), Device::shared(), settings)
}

/// A replay at the end of a capture of which nothing was refused.
#[track_caller]
fn replayed(capture: &[u8], settings: Settings) -> Replayer {
    let mut replayer = replayer(capture, settings);
    replayer.seek(Position::End).unwrap();
    assert_eq!(replayer.journal().refusals.all().collect::<Vec<_>>(), []);
    replayer
}

fn with_limits(texture_budget: u64, pipeline_limit: u32) -> Settings {
    Settings { limits: Limits { texture_budget, pipeline_limit }, ..Settings::default() }
}

/// The last drawn colour surface.
fn picture(replayer: &mut Replayer) -> Option<Vec<u8>> {
    let plane = replayer.renderer().colour_plane(None)?;
    Some(replayer.renderer().pixels(&plane).unwrap().to_rgba8())
}

fn plain_texture(scene: &mut Scene, colour: [u8; 4]) -> Surface {
    scene.texture(shape(Format::RGBA8, 4, 4), &[colour.repeat(16)])
}

fn sample(scene: &mut Scene, texture: &Surface, filter: Filter) {
    let sampler = descriptors::sampler(Wrap::Repeat, filter, MipFilter::BaseLevel);
    scene.pixel_program(programs::SAMPLE_2D, &descriptors::sampled(texture, sampler));
}

fn paint(scene: &mut Scene, colour: [f32; 4], viewport: [u32; 4]) {
    scene.pixel_program(programs::USER_COLOUR, &colour.map(f32::to_bits));
    scene.viewport(viewport);
    scene.draw_quad();
}

/// A capture in which everything that a checkpoint must hold keeps changing.
struct Busy {
    capture: Vec<u8>,
    counters: Address,
}

impl Busy {
    /// Each frame draws off screen, draws that and five textures with depth, counts in a buffer, and fills memory.
    /// The target is never cleared, and the CPU rewrites one texture.
    fn new(frames: u32) -> Self {
        let (mut scene, mut random) = (Scene::new(), fastrand::Rng::with_seed(5));
        let textures = [0, 1, 2, 3, 4].map(|index| plain_texture(&mut scene, [50 * index, 255 - 40 * index, 9, 255]));
        let (inset, screen) = (scene.target(Format::RGBA8, 4, 4), scene.target(Format::RGBA8, SIDE, SIDE));
        let (depth, counters) = (scene.depth_surface(SIDE, SIDE), scene.allocate(4 * u64::from(COUNTERS)));
        for frame in 0..frames {
            scene.write(textures[0].base, &[frame as u8; 16]);
            scene.bind_colour(0, &inset, 0, 0);
            scene.bind_depth(None);
            paint(&mut scene, [random.f32(), random.f32(), 1.0, 1.0], [0, 0, 4, 4]);

            scene.bind_colour(0, &screen, 0, 0);
            scene.bind_depth(Some(&depth));
            scene.depth_test(CompareFunction::Greater, true);
            scene.viewport([0, 0, SIDE, SIDE]);
            for texture in textures.iter().chain([&inset]) {
                let z = (frame as f32 + 2.0 * random.f32()) / (frames as f32 + 2.0);
                let mut corner =
                    || TestVertex::new([random.f32() * 3.0 - 1.5, random.f32() * 3.0 - 1.5, z], [random.f32(); 4]);
                sample(&mut scene, texture, Filter::Nearest);
                scene.draw_vertices(Primitive::Triangles, &[corner(), corner(), corner()]);
            }

            scene.compute_program(COUNT, WaveSize::Wave32, [COUNTERS, 1, 1], &descriptors::raw(counters, 4 * COUNTERS));
            scene.dispatch([1, 1, 1]);
            let [low, high] = pointer(counters + 4 * u64::from(frame % COUNTERS));
            scene.packet(PacketOpcode::DMA_DATA.0, &[2 << 29, 1000 * frame, 0, low, high, 4]);
            scene.end_frame(Some(&screen));
        }
        Self { capture: scene.finish(), counters }
    }

    const EVENTS_A_FRAME: u32 = 9;

    /// Limits under which both kinds of drain happen.
    fn tight() -> Settings {
        with_limits(4 * TEXTURE_BYTES, 6)
    }
}
