//! From a wrong pixel to its cause in three clicks, and the other views of one draw.

use egui_kittest::kittest::Queryable;

use super::{pick, pick_in, selected, window};
use crate::capture::EventId;
use crate::pm4::Register;
use crate::scene::faults::{Fault, PIXEL, SIDE};
use crate::ui::command::Command;
use crate::ui::harness::TestWindow;
use crate::ui::link::Link;
use crate::ui::panels::PanelId;

fn open(fault: Fault) -> TestWindow {
    TestWindow::on_capture(fault.scene().scene.finish())
}

/// Clicks the pixel and History, checks what that says, and clicks the link to the cause.
#[track_caller]
fn journey(fault: Fault, said: &str, link: &str) -> TestWindow {
    let mut window = open(fault);
    pick_in(&mut window, SIDE, PIXEL);
    window.click("History");
    assert!(window.shows(said) && !window.shows("the device left"));
    window.click(link);
    window
}

fn is_in_front(window: &TestWindow, panel: PanelId) -> bool {
    window.state().bench.layout.shows(panel)
}

#[test]
fn a_failed_depth_test_leads_to_the_draw_that_stored_the_depth() {
    let window = journey(Fault::FailedDepth, "its depth is 0.5, and 0.25 is stored", "Stored by event 0");
    assert!(selected(&window) == 0 && window.shows("1, 5: 0.2500000") && window.shows("Primitive 0 is written"));
}

#[test]
fn a_discard_leads_to_its_instruction() {
    let mut window = journey(Fault::Discard, "is discarded by the pixel program at 0x0004", "v_cmpx_lt_f32 at 0x0004");
    assert!(is_in_front(&window, PanelId::Shader));
    assert_eq!(window.with(|cx| cx.offset()).map(|offset| offset.0), Some(4));
}

#[test]
fn a_zero_alpha_leads_to_its_texel() {
    let window = journey(Fault::ZeroAlpha, "is blended to no change. Its alpha is 0", "Texel 0, 1 of decal");
    assert!(is_in_front(&window, PanelId::Texture) && window.shows("0, 1: 1.000 0.000 0.000 0.000"));
}

#[test]
fn a_nan_leads_to_its_texel() {
    let window = journey(Fault::NanTexel, "Its green is NaN", "Texel 0, 1 of decal");
    assert!(is_in_front(&window, PanelId::Texture) && window.shows("0, 1: 1.000 NaN 0.000 1.000"));
}

#[test]
fn colour_writes_that_are_off_lead_to_the_register_and_its_packet() {
    let mut window =
        journey(Fault::WritesOff, "Writes to colour target 0 are off", "CB_TARGET_MASK.TARGET0_ENABLE = 0");
    assert_eq!(window.state().bench.file.selection.focus, Some(Link::Register(EventId(1), Register::CB_TARGET_MASK)));
    assert!(window.shows("TARGET7_ENABLE") && !window.shows("DB_DEPTH_CONTROL"));
    window.click("set in event 1");
    assert!(window.shows("packets of event 1") && window.shows("SET_CONTEXT_REG"));
}

#[test]
fn the_funnel_says_where_a_draw_ends() {
    let mut window = open(Fault::FailedDepth);
    window.click("the draw covers 64 pixels");
    assert!(
        window.shows("No fragment is left") && window.shows("64 failed depth") && window.shows("Pixels changed: 0")
    );
    window.command(Command::PreviousDraw);
    assert!(window.shows("The draw changes 64 pixels") && window.shows("Fragments written: 64"));
}

#[test]
fn debug_goes_to_the_draw_that_last_wrote_the_pixel() {
    let mut window = window();
    pick(&mut window, [14, 14]);
    window.query_all_by_label("Debug").last().unwrap().click();
    window.settle();
    assert!(selected(&window) == 1 && window.shows("step 0 of") && !window.shows("No wave to step"));
}

#[test]
fn one_command_finds_the_first_nan() {
    let mut window = open(Fault::NanTexel);
    window.go(Link::Event(EventId(0)));
    window.command(Command::FindFirstNan);
    assert!(selected(&window) == 1 && window.shows("Pixel 0, 4, event 1") && window.shows("Its green is NaN"));
}

#[test]
fn each_overlay_says_what_it_shows() {
    let cases = [
        (Fault::FailedDepth, "Depth test", "64 failing fragments"),
        (Fault::Discard, "Depth test", "32 passing fragments"),
        (Fault::FailedDepth, "Stencil test", "64 passing fragments"),
        (Fault::FailedDepth, "Back faces", "64 back-facing fragments"),
        (Fault::FailedDepth, "Wireframe", "edges"),
        (Fault::FailedDepth, "Overdraw", "17 or more"),
        (Fault::NanTexel, "NaN and infinity", "16 NaN pixels"),
        (Fault::FailedDepth, "Viewport and scissor", "viewport 0, 0 to 8, 8"),
    ];
    for (fault, overlay, legend) in cases {
        let mut window = open(fault);
        window.click("Overlay");
        window.click(overlay);
        assert!(window.shows(legend), "{overlay}");
    }
}

#[test]
fn a_handle_of_the_histogram_moves_the_range() {
    let mut window = open(Fault::WritesOff);
    window.click("Histogram and range");
    let [black, white] = ["Black handle", "White handle"].map(|name| window.get_by_label(name).rect().center());
    window.hover_at(white);
    window.drag_at(white);
    window.hover_at(black.lerp(white, 0.25));
    window.settle();
    window.drop_at(black.lerp(white, 0.25));
    window.settle();
    assert!((window.get_by_label("White handle").rect().center().x - black.lerp(white, 0.25).x).abs() < 1.0);
}

#[test]
fn the_texture_viewer_follows_the_event_and_the_timeline_marks_the_textures_uses() {
    let mut window = window();
    window.go(Link::Event(EventId(0)));
    window.click("Inputs and outputs");
    assert!(window.shows(", colour 0"));
    window.click("water, ps image 0");
    assert!(is_in_front(&window, PanelId::Texture) && window.shows("water is used by 1 event of this frame"));
    window.command(Command::NextDraw);
    let heading = |window: &TestWindow, name| window.query_all_by_label(name).count();
    assert!(heading(&window, "water") <= 1 && window.shows("grass, ps image 0") && window.shows("clamp"));
    window.click(", colour 0");
    assert!(is_in_front(&window, PanelId::Output) && window.shows("is used by 3 events of this frame"));
}
