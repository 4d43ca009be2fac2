use egui::{Key, Modifiers};
use egui_kittest::kittest::Queryable;

use crate::capture::EventId;
use crate::isa::WaveSize::Wave32;
use crate::pm4::Format;
use crate::scene::{Scene, descriptors, programs};
use crate::ui::Start;
use crate::ui::command::Command;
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
    let mut window = dispatching("s_mov_b32 s9, 7; s_trap 2");
    window.press(Modifiers::NONE, Key::F5);
    assert!(window.shows("The run ends early") && window.shows("Next: 0x0004 s_trap") && window.shows("s9 = 00000007"));
}

#[test]
fn a_pixel_shows_its_export_beside_what_the_device_drew() {
    let mut scene = Scene::new();
    let surface = scene.target(Format::RGBA8, 4, 4).base;
    scene.pixel_program(programs::PARAMETER_COLOUR, &[]);
    scene.draw_quad();
    let mut window = TestWindow::on_capture(scene.finish());
    window.go(Link::DebugFragment(EventId(0), Pixel { surface, x: 1, y: 3 }, 0));
    window.click("Exports");
    // Three eighths, and the nearest that eight bits hold.
    assert!(window.shows("mrt0") && window.shows("0.3750") && window.shows("0.3765"));
    window.go(Link::DebugFragment(EventId(0), Pixel { surface, x: 9, y: 3 }, 0));
    assert!(window.shows("No primitive of this draw covers the pixel 9, 3."));
    window.go(Link::DebugVertex(EventId(0), 1));
    assert!(window.shows("pos0") && !window.shows("mrt0"));
}

fn enter(window: &mut TestWindow, field: &str, text: &str) {
    window.get_by_label(field).focus();
    window.settle();
    window.type_text(text);
    window.press(Modifiers::NONE, Key::Enter);
}

#[test]
fn the_listing_has_blocks_links_find_and_what_uniform_loads_gave() {
    let mut window = dispatching(
        "s_buffer_load_dwordx2 s[8:9], s[0:3], 4; again: s_sub_u32 s8, s8, s9; s_cbranch_scc1 again
        v_mov_b32 v1, s8; buffer_store_dword v1, v0, s[0:3], 0 idxen",
    );
    window.press(Modifiers::NONE, Key::F10);
    assert!(window.shows("loop header") && window.shows("= 4660, 4660"));
    window.click("→ B1");
    enter(&mut window, "Find in code", "v_mov");
    window.press(Modifiers::COMMAND, Key::F10);
    assert!(window.shows("Next: 0x0010 v_mov_b32"));
}

#[test]
fn a_register_has_its_own_format_and_leads_to_its_last_write() {
    let mut window = dispatching("v_mov_b32 v1, 0xc0003800; s_nop 0; buffer_load_dword v2, v0, s[0:3], 0 idxen");
    window.press(Modifiers::NONE, Key::F5);
    window.right_click("v1 lane 0 = c0003800");
    window.click("As two halves");
    window.right_click("s0 = ");
    window.click("As buffer descriptor");
    assert!(window.shows("v1 lane 1 = 0.5, -2") && window.shows("v2 lane 1 = 00001234"));
    assert!(window.shows("stride 4 · records 32"));
    window.right_click("v1 lane 0 = ");
    window.click("Go to its last write");
    assert!(window.shows("Next: 0x0000 v_mov_b32"));
    window.command(Command::Undo);
    assert!(!window.shows("stride 4"));
}

#[test]
fn watches_conditions_and_the_first_nan_stop_the_run() {
    let mut window = dispatching(
        "s_mov_b32 s9, 0; again: s_add_u32 s9, s9, 1; s_cmp_lt_u32 s9, 9; s_cbranch_scc1 again
        v_mov_b32 v1, -1.0; v_sqrt_f32 v1, v1",
    );
    window.press(Modifiers::NONE, Key::F10);
    window.press(Modifiers::COMMAND, Key::F9);
    window.type_text("s9 == 4");
    window.press(Modifiers::NONE, Key::Enter);
    enter(&mut window, "New watch", "s9 * 100 + v0 / 16");
    window.press(Modifiers::NONE, Key::F5);
    assert!(window.shows("0–15: 400 (0x190)  16–31: 401 (0x191)") && window.shows("break if s9 == 4"));
    enter(&mut window, "New watch", "s9 >");
    assert!(window.shows("a register or a number is missing at the end"));
    window.press(Modifiers::COMMAND, Key::F5);
    assert!(window.shows("Next: 0x0014 v_sqrt_f32") && window.shows("the first NaN, in lane 0"));
}

#[test]
fn a_dump_is_stepped_from_typed_user_data_and_loaded_memory() {
    let folder = tempfile::tempdir().unwrap();
    let [dump, memory] = ["a_cs.bin", "memory.raw"].map(|name| folder.path().join(name));
    let code = crate::isa::assemble("s_load_dwordx2 s[4:5], s[0:1], 0; s_add_u32 s6, s4, s2; s_endpgm", Wave32);
    std::fs::write(&dump, bytemuck::cast_slice(&code)).unwrap();
    std::fs::write(&memory, 9u32.to_le_bytes()).unwrap();
    let mut window = TestWindow::start(Start::Path(dump));
    window.press(Modifiers::NONE, Key::F5);
    window.click("Supply it");
    enter(&mut window, "User data", "1000 0 2");
    enter(&mut window, "New address", "0x1000");
    enter(&mut window, "New words", "5");
    assert!(window.shows("0x1004"));
    enter(&mut window, "New address", "0x1004");
    window.click("Load a file at this address");
    window.answer_prompt(&memory);
    window.click("Registers");
    window.press(Modifiers::NONE, Key::F5);
    assert!(window.shows("s5 = 00000009") && window.shows("s6 = 00000007") && !window.shows("ends early"));
}
