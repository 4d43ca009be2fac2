use crate::capture::EventId;
use crate::pm4::{Filter, Format, MipFilter, Wrap};
use crate::refusal::CodeOffset;
use crate::scene::{Scene, descriptors, programs, shape};
use crate::ui::harness::TestWindow;
use crate::ui::link::Link;
use crate::ui::panels::PanelId;

/// Two draws, each of a 256 by 256 texture without mips into 16 by 16 pixels.
fn minifying() -> TestWindow {
    let mut scene = Scene::new();
    scene.target(Format::RGBA8, 16, 16);
    let texture = scene.surface(shape(Format::RGBA8, 256, 256));
    let sampler = descriptors::sampler(Wrap::Repeat, Filter::Nearest, MipFilter::Nearest);
    scene.pixel_program(programs::SAMPLE_2D, &descriptors::sampled(&texture, sampler));
    scene.draw_quad();
    scene.draw_quad();
    let mut window = TestWindow::on_capture(scene.finish());
    window.go(Link::Event(EventId(1)));
    window.show(PanelId::Advice);
    window
}

#[test]
fn a_finding_gives_its_evidence_and_leads_to_its_instruction() {
    let mut window = minifying();
    assert!(window.shows("A texture is minified without mips") && window.shows("One pixel steps over 16.0 texels"));
    assert!(window.shows("in a cache of 16 KiB"));
    window.click("32 KiB");
    assert!(window.shows("in a cache of 32 KiB"));
    window.click("Fetches");
    assert!(window.shows("Heat map of 0x0020"));
    window.click("0x0020");
    assert_eq!(window.with(|cx| cx.offset()), Some(CodeOffset(0x20)));
}

#[test]
fn two_events_are_timed_side_by_side() {
    let mut window = minifying();
    window.click("Timing");
    window.click("Time both");
    assert!(window.shows("times as long, over 15 runs each"));
}
