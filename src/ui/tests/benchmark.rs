//! The CPU time of one pass of the window on a huge capture. `docs/performance.md` has the figures.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::capture::{Capture, EventId};
use crate::gpu::Device;
use crate::pm4::{Filter, Format, MipFilter, PacketOpcode, Wrap};
use crate::replay::whatif::TimeSpread;
use crate::scene::{self, Scene, descriptors, programs, shape};
use crate::ui::app::App;
use crate::ui::link::Link;
use crate::ui::panels::PanelId;
use crate::ui::{Start, theme};

const FRAMES: u32 = 500;
const TEXTURES_A_FRAME: u32 = 20;
const EVENTS_A_FRAME: u32 = 2000;

/// Each frame draws with new textures, and is filled up with packets that write a word.
fn huge_capture() -> Vec<u8> {
    const TO_MEMORY: u32 = 5 << 8;
    let mut scene = Scene::new();
    let (target, texture) = (scene.target(Format::RGBA8, 16, 16), scene.surface(shape(Format::RGBA8, 1, 1)));
    let [low, high] = scene::pointer(scene.allocate(4));
    let sampler = descriptors::sampler(Wrap::Repeat, Filter::Nearest, MipFilter::BaseLevel);
    scene.pixel_program(programs::SAMPLE_2D, &descriptors::sampled(&texture, sampler));
    scene.draw_quad();
    for frame in 0..FRAMES {
        for _ in TEXTURES_A_FRAME..EVENTS_A_FRAME {
            scene.packet(PacketOpcode::WRITE_DATA.0, &[TO_MEMORY, low, high, frame]);
        }
        for index in 0..TEXTURES_A_FRAME {
            scene.write(texture.base, &[frame * TEXTURES_A_FRAME + index]);
            scene.draw(crate::pm4::state::Primitive::TriangleStrip, 4);
            scene.submit();
        }
        scene.end_frame(Some(&target));
    }
    scene.finish()
}

/// Lays out and tessellates one pass at 1920x1080.
fn timed_pass(ctx: &egui::Context, app: &mut App) -> Duration {
    let screen_rect = Some(egui::Rect::from_min_size(egui::Pos2::ZERO, egui::vec2(1920.0, 1080.0)));
    let started = Instant::now();
    let mut output = ctx.run_ui(egui::RawInput { screen_rect, ..Default::default() }, |ui| app.pass(ui));
    output.textures_delta.clear();
    std::hint::black_box(ctx.tessellate(output.shapes, output.pixels_per_point));
    started.elapsed()
}

#[test]
#[ignore = "a benchmark: cargo test --release window_pass -- --ignored --nocapture"]
fn window_pass_with_a_million_events_and_ten_thousand_textures() {
    let (ctx, capture) = (egui::Context::default(), Capture::from_bytes(huge_capture()).unwrap());
    theme::install(&ctx);
    let start = Start::Live { capture: capture.clone(), title: String::new() };
    let mut app = App::new(
        &eframe::CreationContext::_new_kittest(ctx.clone()),
        start,
        Default::default(),
        Arc::new(|| Ok(Device::shared())),
    );
    app.bench.open_capture(Default::default(), capture, String::new());
    while !app.bench.file.engine.as_ref().unwrap().status().complete {
        std::thread::sleep(Duration::from_millis(100));
    }
    let (events, textures) =
        app.bench.with_context(|cx, _, _| (cx.journal.drawn_events(), cx.journal.residency.textures().count()));
    assert!(events >= 1_000_000 && textures >= 10_000);
    app.bench.select(Link::Event(EventId(events - 1)));
    for &panel in PanelId::ALL {
        app.bench.layout.reveal(panel);
        while timed_pass(&ctx, &mut app).is_zero() || app.bench.outbox.is_waiting {
            std::thread::sleep(Duration::from_millis(20));
        }
        let spread = TimeSpread::of(&(0..200).map(|_| timed_pass(&ctx, &mut app)).collect::<Vec<_>>());
        println!("{:16} median {:8.2?}  95th percentile {:8.2?}", panel.title(), spread.median, spread.high);
    }
}
