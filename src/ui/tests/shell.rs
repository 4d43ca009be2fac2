//! Keys, links, the palette, the layout, banners and live captures.

use std::io::Write;

use egui::{Key, Modifiers};
use egui_kittest::kittest::Queryable;

use super::{FRAMES, scene, selected, window};
use crate::capture::{Capture, EventId};
use crate::ui::Start;
use crate::ui::command::Command;
use crate::ui::harness::TestWindow;
use crate::ui::layout::{DockLayout, Workspace};
use crate::ui::link::Link;
use crate::ui::panels::PanelId;
use crate::ui::playback::Motion;

#[test]
fn keys_step_by_draw_and_by_frame_from_the_first_finished_picture() {
    let mut window = window();
    assert_eq!(selected(&window), 2);
    for (modifiers, key, event) in [
        (Modifiers::COMMAND, Key::ArrowLeft, 1),
        (Modifiers::NONE, Key::PageDown, 5),
        (Modifiers::COMMAND, Key::ArrowRight, 6),
        (Modifiers::NONE, Key::PageUp, 5),
        (Modifiers::NONE, Key::Home, 0),
        (Modifiers::COMMAND, Key::ArrowLeft, 0),
        (Modifiers::NONE, Key::F8, 8),
    ] {
        window.press(modifiers, key);
        assert_eq!(selected(&window), event, "after {modifiers:?} {key:?}");
    }
    assert!(window.shows("Refused: VGT_STRMOUT_CONFIG.STREAMOUT_0_EN = 1 asks for fixed-function stream-out"));
}

#[test]
fn space_plays_to_the_last_frame_and_stops() {
    let mut window = window();
    window.key_press(Key::Space);
    window.wait_until(|window| selected(window) == 5);
    window.wait_until(|window| window.state().bench.file.views.playback.motion == Motion::Paused);
    assert_eq!(selected(&window), 8);
}

#[test]
fn the_timeline_scrubs_to_the_frame_under_the_pointer() {
    let mut window = window();
    let strip = window.get_by_label("Frame timeline").rect();
    window.click_at(strip.left_center() + egui::vec2(100.0, 0.0));
    assert_eq!(selected(&window), 5);
    let strip = window.get_by_label("Event timeline").rect();
    window.click_at(strip.left_center() + egui::vec2(10.0, 0.0));
    assert_eq!(selected(&window), 3);
}

#[test]
fn a_link_brings_its_panel_forward_and_back_returns() {
    let mut window = window();
    window.go(Link::Event(EventId(4)));
    window.click("Pipeline 1");
    let layout = &window.state().bench.layout;
    assert!(layout.workspace == Workspace::Caches && layout.shows(PanelId::Pipelines));
    window.click("Event 1");
    assert_eq!(selected(&window), 1);
    window.press(Modifiers::ALT, Key::ArrowLeft);
    window.press(Modifiers::ALT, Key::ArrowLeft);
    assert_eq!((selected(&window), window.state().bench.layout.workspace), (4, Workspace::Frame));
    window.press(Modifiers::ALT, Key::ArrowRight);
    assert_eq!(window.state().bench.layout.workspace, Workspace::Caches);
}

#[test]
fn the_palette_runs_commands_and_go_to_finds_numbers_and_labels() {
    let mut window = window();
    let mut enter = |key, text| {
        window.press(Modifiers::COMMAND, key);
        window.type_text(text);
        window.press(Modifiers::NONE, Key::Enter);
        window.state().bench.file.selection
    };
    assert_eq!(enter(Key::P, "last ev").event.0, 8);
    assert_eq!(enter(Key::G, "4").event.0, 4);
    assert_eq!(enter(Key::G, "Frame 0").event.0, 2);
    assert_eq!(enter(Key::G, "GRASS").texture.map(|texture| texture.0), Some(1));
}

#[test]
fn typing_that_arrives_with_the_key_that_opens_the_picker_is_not_lost() {
    let mut window = window();
    let key = |key, modifiers| egui::Event::Key { key, physical_key: None, pressed: true, repeat: false, modifiers };
    let burst = [key(Key::P, Modifiers::COMMAND), key(Key::I, Modifiers::NONE), egui::Event::Text("first".into())];
    window.input_mut().events.extend(burst);
    window.settle();
    window.type_text(" event");
    window.press(Modifiers::NONE, Key::Enter);
    assert_eq!((selected(&window), window.state().bench.file.shared.settings.isolated), (0, None));
}

#[test]
fn running_to_a_register_stops_where_a_packet_writes_it() {
    let mut window = window();
    window.command(Command::RunToRegister);
    window.type_text("vgt_strmout_config");
    window.press(Modifiers::NONE, Key::Enter);
    assert_eq!(selected(&window), 8);
}

#[test]
fn a_closed_panel_comes_back_and_the_layout_survives_saving() {
    let mut layout = DockLayout::default();
    let state = layout.dock().find_tab(&PanelId::State).unwrap();
    layout.dock().remove_tab(state);
    layout.reveal(PanelId::Residency);
    let mut restored: DockLayout = ron::from_str(&ron::to_string(&layout).unwrap()).unwrap();
    assert!(restored.shows(PanelId::Residency));
    restored.workspace = Workspace::Frame;
    assert!(!restored.shows(PanelId::State));
    restored.reveal(PanelId::State);
    assert!(restored.shows(PanelId::State));
}

#[test]
fn a_capture_cut_short_says_where_and_stays_open() {
    let mut bytes = scene().finish();
    bytes.truncate(bytes.len() - 5);
    let offset = bytes.len() - 15;
    let mut window = TestWindow::on_capture(bytes);
    assert!(window.shows(&offset.to_string()) && window.shows("The part before that is open"));
    assert!(window.shows("Event 1: Draw(4)") && window.shows("Picture"));
    window.click("Dismiss");
    assert!(!window.shows("The part before that is open"));
}

#[test]
fn every_panel_explains_itself_without_a_capture_and_rests_with_one() {
    let (mut empty, mut full) = (TestWindow::on_capture(b"not a capture"), window());
    assert!(empty.shows("Reading stopped at byte 0"));
    for &panel in PanelId::ALL {
        empty.show(panel);
        full.show(panel);
        assert!(empty.state().bench.layout.shows(panel), "{panel:?}");
        full.run_steps(40);
        assert!(!full.ctx.has_requested_repaint(), "{panel:?} repaints: {:?}", full.ctx.repaint_causes());
    }
}

#[test]
fn a_growing_file_is_followed_paused_and_caught_up_with() {
    const FRAME_RECORD: [u8; 4] = 6u32.to_le_bytes();
    let bytes = scene().finish();
    let frame_end = &bytes[bytes.len() - 20..];
    assert_eq!(frame_end[..4], FRAME_RECORD);
    let ends: Vec<usize> = (20..=bytes.len()).filter(|&end| bytes[..end].ends_with(frame_end)).collect();
    assert_eq!(ends.len(), FRAMES as usize);
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&bytes[..ends[0] + 7]).unwrap();
    let mut window =
        TestWindow::start(Start::Live { capture: Capture::follow(file.path()).unwrap(), title: "live".into() });
    window.wait_until(|window| selected(window) == 2 && window.shows("Picture"));

    window.press(Modifiers::NONE, Key::Space);
    file.write_all(&bytes[ends[0] + 7..]).unwrap();
    window.wait_until(|window| window.shows("3 frames"));
    assert_eq!(selected(&window), 2);
    window.click("Catch up");
    window.wait_until(|window| selected(window) == 8);

    let saved = tempfile::tempdir().unwrap();
    window.command(Command::SaveCapture);
    window.answer_prompt(&saved.path().join("copy.zst"));
    assert_eq!(zstd::decode_all(std::fs::File::open(saved.path().join("copy.zst")).unwrap()).unwrap(), bytes);
}

#[test]
fn the_selected_draw_is_exported_from_the_menu_and_draws_the_same() {
    let (mut window, folder) = (window(), tempfile::tempdir().unwrap());
    let path = folder.path().join("draw.pm4log.zst");
    window.click("File");
    window.click("Export this draw as a capture…");
    window.answer_prompt(&path);
    let picture = |window: &TestWindow, event| {
        window.ask(crate::replay::query::ColourQuery { at: Some(EventId(event).into()), address: None })
    };
    assert_eq!(picture(&TestWindow::start(Start::Path(path)), 0), picture(&window, 2));
}

#[test]
fn memory_copies_every_record_of_a_buffer_and_says_when_it_has_only_a_page() {
    use crate::scene::{Scene, descriptors};
    let mut scene = Scene::new();
    let buffer = scene.upload(&[7u32; 4 * 1063]);
    let user_data = descriptors::typed(buffer, crate::pm4::Format::RGBA8, 16, 1063);
    let program = "buffer_load_format_x v1, v0, s[0:3], 0 idxen; buffer_store_format_x v1, v0, s[0:3], 0 idxen";
    scene.compute_program(program, crate::isa::WaveSize::Wave32, [1, 1, 1], &user_data);
    scene.dispatch([1, 1, 1]);
    let mut window = TestWindow::on_capture(scene.finish());
    window.go(Link::Address(buffer));
    assert_eq!(window.copied_by(|window| window.click("Copy memory as CSV")).lines().count(), 1 + 1063);
    window.click("Read as");
    window.click("Words");
    window.click("Copy memory as CSV");
    assert!(window.shows("Copied 256 of 1,063 rows"));
}
