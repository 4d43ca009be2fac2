//! Events, Output, State, Pixel history, Memory and Vertices.

use egui::{Key, Modifiers};
use egui_kittest::kittest::Queryable;

use super::{SIDE, pick, selected, window};
use crate::capture::{Address, EventId};
use crate::isa::WaveSize;
use crate::replay::query::BindingsQuery;
use crate::scene::{Scene, descriptors, pointer};
use crate::ui::command::Command;
use crate::ui::harness::TestWindow;
use crate::ui::link::Link;
use crate::ui::panels::PanelId;

const RED: &str = "1.000 0.000 0.000 1.000";
const GREEN: &str = "0.000 1.000 0.000 1.000";
const BLUE: &str = "0.000 0.000 1.000 1.000";

#[test]
fn the_picture_builds_up_draw_by_draw() {
    let mut window = window();
    assert!(window.shows("the draw covers 120 pixels"));
    pick(&mut window, [2, 3]);
    for colour in [RED, GREEN, BLUE] {
        assert!(window.shows(&format!("2, 3: {colour}")), "{colour}");
        window.command(Command::PreviousDraw);
    }
}

#[test]
fn hiding_and_isolating_change_what_is_drawn() {
    let mut window = window();
    pick(&mut window, [2, 3]);
    window.press(Modifiers::NONE, Key::H);
    assert!(window.shows(&format!("2, 3: {GREEN}")));
    window.click("1 draw hidden");
    assert!(window.shows(&format!("2, 3: {RED}")));
    window.go(Link::Event(EventId(0)));
    window.press(Modifiers::NONE, Key::I);
    window.go(Link::Event(EventId(2)));
    assert!(window.shows(&format!("2, 3: {BLUE}")));
}

#[test]
fn pixel_history_lists_only_the_draws_that_cover_the_pixel() {
    let mut window = window();
    let mut events_at = |place| {
        pick(&mut window, place);
        window.show(PanelId::PixelHistory);
        let csv = window.copied_by(|window| {
            window.right_click("written");
            window.click("Copy table as CSV");
        });
        csv.lines().skip(1).map(|line| line.split(',').take(4).collect::<Vec<_>>().join(",")).collect::<Vec<_>>()
    };
    let inside = events_at([2, 3]);
    assert_eq!(inside[1..], [format!("Event 1,written,{BLUE},{GREEN}"), format!("Event 2,written,{GREEN},{RED}")]);
    assert_eq!(events_at([14, 14]), inside[..2]);
}

#[test]
fn pixel_history_lists_a_refused_draw_with_its_cause() {
    let mut window = window();
    window.go(Link::Event(EventId(7)));
    pick(&mut window, [2, 3]);
    window.show(PanelId::PixelHistory);
    let csv = window.copied_by(|window| {
        window.right_click("written");
        window.click("Copy table as CSV");
    });
    let last = csv.lines().last().unwrap();
    assert!(
        last.starts_with(&format!("Event 8,refused,{GREEN},{GREEN}")) && last.contains("stream-out with NGG"),
        "{csv}"
    );
}

#[test]
fn the_output_exports_what_it_shows() {
    let (mut window, folder) = (window(), tempfile::tempdir().unwrap());
    window.click("Turn upside down");
    window.click("Export as PNG");
    window.answer_prompt(&folder.path().join("out.png"));
    let picture = image::open(folder.path().join("out.png")).unwrap().into_rgba8();
    assert_eq!([picture[(2, SIDE - 3)].0, picture[(14, 1)].0], [[255, 0, 0, 255], [0, 255, 0, 255]]);
}

#[test]
fn the_filter_finds_marks_markers_and_labels() {
    let mut window = window();
    window.press(Modifiers::COMMAND, Key::F);
    for (filter, matching) in [("refused", "1 event"), ("ground", "6 events"), ("ground -WATER", "3 events")] {
        window.press(Modifiers::COMMAND, Key::A);
        window.type_text(filter);
        assert!(window.shows(&format!("{matching} matching")), "{filter}");
    }
    window.click("Event 7: Draw(4)");
    assert_eq!(selected(&window), 7);
}

#[test]
fn packets_step_across_events_in_both_directions() {
    let mut window = window();
    window.press(Modifiers::SHIFT, Key::ArrowRight);
    let first = window.state().bench.file.selection;
    let own_packet = window.with(|cx| cx.journal.outline.event(EventId(3)).unwrap().packet);
    assert!(first.event.0 == 3 && first.packet.is_some_and(|packet| packet < own_packet));
    window.press(Modifiers::SHIFT, Key::ArrowRight);
    assert!(window.state().bench.file.selection.packet > first.packet);
    window.press(Modifiers::SHIFT, Key::ArrowLeft);
    window.press(Modifiers::SHIFT, Key::ArrowLeft);
    assert_eq!(selected(&window), 2);
}

#[test]
fn a_changed_register_shows_its_fields_and_links_to_its_packet() {
    let mut window = window();
    window.click("Registers");
    window.click("Filter registers");
    window.type_text("vgt_primitive");
    assert!(window.shows("PRIM_TYPE") && window.shows(" → "));
    window.click("0x00000004");
    assert!(window.state().bench.file.selection.packet.is_some());
    assert!(window.shows("packets of event 2") && window.shows("SET_UCONFIG_REG"));
}

#[test]
fn a_field_that_is_not_replayed_leads_the_registers() {
    let mut window = window();
    window.go(Link::Event(EventId(8)));
    window.click("Registers");
    let lists = |window: &TestWindow, field| window.query_by_label(field).is_some();
    assert!(lists(&window, "STREAMOUT_0_EN") && !lists(&window, "STREAMOUT_1_EN"));
    window.go(Link::Event(EventId(5)));
    assert!(!lists(&window, "STREAMOUT_0_EN"));
}

#[test]
fn comparing_two_events_shows_only_what_differs() {
    let mut window = window();
    window.command(Command::CompareState);
    window.go(Link::Event(EventId(8)));
    assert!(window.shows("VGT_STRMOUT_CONFIG") && !window.shows("VGT_PRIMITIVE_TYPE"));
}

#[test]
fn memory_is_typed_by_its_descriptor_and_names_its_writer() {
    let mut window = window();
    let target = window.with(|cx| cx.journal.outcome(EventId(2)).unwrap().target.unwrap());
    window.go(Link::Address(target));
    let csv = window.copied_by(|window| {
        window.right_click(&(target + 4).to_string());
        window.click("Copy table as CSV");
    });
    assert_eq!(csv.lines().nth(1).unwrap(), format!("{target},1,0,0,1,Event 2"));
    window.go(Link::Address(Address::new(0x1000)));
    assert!(window.shows("not captured") && !window.shows("00000000"));
}

#[test]
fn a_buffer_descriptor_is_decoded_and_types_its_memory() {
    let mut window = window();
    window.click("slot 0");
    assert!(window.shows("records"));
    let vertices = window.ask(BindingsQuery(EventId(2))).executed.reports[0].ranges[0].span.start;
    window.go(Link::Address(vertices));
    assert!(window.shows("stride 32") && window.shows(&(vertices + 32).to_string()));
    assert!(!window.shows(&(vertices + 16).to_string()));
}

#[test]
fn a_store_through_a_varying_descriptor_lists_what_it_wrote() {
    let mut scene = Scene::new();
    let buffers = [scene.allocate(1 << 20), scene.allocate(1 << 20)].map(|base| descriptors::raw(base, 1 << 20));
    let table = scene.allocate(32);
    scene.write(table, buffers.as_flattened());
    let program = "s_lshl_b32 s3, s2, 4; s_load_dwordx4 s[4:7], s[0:1], s3; buffer_store_dword v0, off, s[4:7], 0";
    scene.compute_program(program, WaveSize::Wave32, [1, 1, 1], &pointer(table));
    scene.dispatch([2, 1, 1]);
    let window = TestWindow::on_capture(scene.finish());
    assert!(window.shows("paged writes") && window.shows("8 B in 2 ranges"));
    assert!(!window.shows("image store") && !window.shows("image read"));
}

#[test]
fn vertices_are_listed_as_the_program_fetches_and_exports_them() {
    let mut window = window();
    window.show(PanelId::Vertices);
    assert!(window.shows("Wireframe of 3 edges"));
    let csv = window.copied_by(|window| window.click("Copy vertices as CSV"));
    let numbers = csv.lines().nth(2).unwrap().split([',', ' ']).filter(|word| !word.is_empty());
    assert_eq!(numbers.collect::<Vec<_>>().join(" "), "Vertex 1 1 1 -1 0.5 1 1 0 0 1 1 -1 0.5 1 1 0 0 1");
}
