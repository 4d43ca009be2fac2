use egui::{Key, Modifiers};

use crate::capture::EventId;
use crate::isa::WaveSize::Wave32;
use crate::pm4::Format;
use crate::scene::{Scene, descriptors, programs};
use crate::ui::harness::TestWindow;
use crate::ui::link::{Link, Pixel};

fn dispatching(program: &str) -> TestWindow {
    let mut scene = Scene::new();
    let buffer = scene.upload(&[0x1234u32; 32]);
    scene.compute_program(program, Wave32, [32, 1, 1], &descriptors::records(buffer, 4, 32));
    scene.dispatch([2, 1, 1]);
    TestWindow::on_capture(scene.finish())
}

#[test]
fn the_keys_step_run_and_go_back() {
    let mut window = dispatching(
        "s_mov_b32 s9, 0; again: buffer_load_dword v1, v0, s[0:3], 0 idxen; ds_write_b32 v2, v1
        s_add_u32 s9, s9, 1; s_cmp_lt_u32 s9, 3; s_cbranch_scc1 again",
    );
    window.press(Modifiers::NONE, Key::F10);
    window.press(Modifiers::NONE, Key::F10);
    assert!(window.shows("Next: 0x000c ds_write_b32") && window.shows("v1 lane 2 = 00001234, changed"));
    window.click("Accesses (32)");
    assert!(window.shows("00001234") && !window.shows("lane 2 ="));

    window.press(Modifiers::NONE, Key::F9);
    window.press(Modifiers::NONE, Key::F5);
    window.click("LDS");
    window.click("Integer");
    assert!(window.shows("step 7 of 17") && window.shows("LDS 0x0 = 4660"));
    window.press(Modifiers::SHIFT, Key::F5);
    assert!(window.shows("step 2 of 17") && window.shows("LDS 0x0 = 0"));
    window.press(Modifiers::SHIFT, Key::F10);
    assert!(window.shows("Next: 0x0004"));

    window.click("0x000c ds_write_b32");
    window.press(Modifiers::NONE, Key::F9);
    window.click("0x0020 s_endpgm");
    window.press(Modifiers::COMMAND, Key::F10);
    window.click("Registers");
    assert!(window.shows("Next: 0x0020 s_endpgm") && window.shows("s9 = 3"));
}

#[test]
fn a_refused_program_is_stepped_as_far_as_it_goes() {
    let mut window = dispatching("s_mov_b32 s9, 7; s_memtime s[10:11]");
    window.press(Modifiers::NONE, Key::F5);
    assert!(
        window.shows("The run ends early") && window.shows("Next: 0x0004 s_memtime") && window.shows("s9 = 00000007")
    );
}

#[test]
fn a_pixel_shows_its_export_beside_what_the_device_drew() {
    let mut scene = Scene::new();
    let surface = scene.target(Format::RGBA8, 4, 4).base;
    scene.pixel_program(programs::PARAMETER_COLOUR, &[]);
    scene.draw_quad();
    let mut window = TestWindow::on_capture(scene.finish());
    window.go(Link::DebugPixel(EventId(0), Pixel { surface, x: 1, y: 3 }));
    window.click("Exports");
    // Three eighths, and the nearest that eight bits hold.
    assert!(window.shows("mrt0") && window.shows("0.3750") && window.shows("0.3765"));
    window.go(Link::DebugPixel(EventId(0), Pixel { surface, x: 9, y: 3 }));
    assert!(window.shows("No primitive of this draw covers the pixel 9, 3."));
    window.go(Link::DebugVertex(EventId(0), 1));
    assert!(window.shows("pos0") && !window.shows("mrt0"));
}
