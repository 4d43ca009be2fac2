//! From a difference to its cause, on the example emulator's capture and on files that the user adds.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use egui::{Key, Modifiers};

use super::{SIDE, selected, window};
use crate::capture::EventId;
use crate::isa::WaveSize;
use crate::scene::{Scene, descriptors};
use crate::session::Session;
use crate::session::report::{ReportFormat, ReportQuery};
use crate::ui::command::Command;
use crate::ui::harness::TestWindow;
use crate::ui::link::Link;
use crate::ui::panels::PanelId;

#[derive(Debug)]
struct Dropped(PathBuf);

impl egui::DroppedFile for Dropped {
    fn path(&self) -> &Path {
        &self.0
    }

    fn bytes(&self) -> Result<Vec<u8>, String> {
        std::fs::read(&self.0).map_err(|error| error.to_string())
    }
}

fn marks(window: &mut TestWindow) -> Vec<u32> {
    let marks = window.with(|cx| std::collections::BTreeSet::from_iter(cx.shared.comparing.marks()));
    marks.into_iter().map(|event| event.0).collect()
}

#[test]
fn the_example_emulator_s_fault_is_two_clicks_from_the_debugger() {
    let mut window = TestWindow::on_capture(include_bytes!("../../../tests/samples/observed.pm4log.zst"));
    assert!(window.shows("The emulator and the replay part at event 3"));
    assert_eq!(marks(&mut window), [3, 9]);
    window.click("Show the difference");
    assert!(selected(&window) == 3 && window.shows("v_fract_f32") && window.shows("differs"));
    for (side, red) in [("Ours", "96, 48: 0.016"), ("Theirs", "96, 48: 0.000"), ("Wipe", "96, 48: 0.016")] {
        window.click(side);
        assert!(window.shows(red), "{side}");
    }
    for (modifiers, event) in [(Modifiers::NONE, 9), (Modifiers::NONE, 3), (Modifiers::SHIFT, 9)] {
        window.press(modifiers, Key::F7);
        assert_eq!(selected(&window), event);
    }
    window.go(Link::Event(EventId(7)));
    assert!(!window.shows("Wipe"));
    window.go(Link::Event(EventId(3)));
    window.click("Back to the selected event's target");
    assert!(!window.shows("Wipe"));

    window.click("Show the difference");
    // The menu bar has a Debug of its own, which comes first.
    egui_kittest::kittest::Queryable::get_all_by_label(&*window, "Debug").next_back().unwrap().click();
    window.settle();
    assert!(
        window.state().bench.layout.shows(PanelId::Debugger) && selected(&window) == 3 && window.shows("step 0 of 7")
    );
}

#[test]
fn a_dropped_png_starts_a_comparison_that_the_session_and_its_report_keep() {
    let (mut window, folder) = (window(), tempfile::tempdir().unwrap());
    let path = folder.path().join("theirs.png");
    image::RgbImage::from_pixel(SIDE, SIDE, [0, 255, 0].into()).save(&path).unwrap();
    window.go(Link::Event(EventId(5)));
    window.input_mut().dropped_files.push(Arc::new(Dropped(path.clone())));
    window.settle();
    assert!(window.shows("part at event 5") && window.shows("Theirs"));
    assert_eq!(marks(&mut window), [5]);

    std::fs::remove_file(path).unwrap();
    let text = window.with(|cx| cx.shared.document.session().to_text(None)).unwrap();
    let session = Session::parse(&text, Path::new("")).unwrap();
    let report = window.ask(ReportQuery { session, name: "test".into(), is_live: false }).render(ReportFormat::Html);
    assert!(["Difference at event 5", "theirs.png", "The pixels that differ"].iter().all(|text| report.contains(text)));

    window.click("Stop comparing with theirs.png");
    assert!(window.shows("Nothing to compare") && marks(&mut window).is_empty());
}

#[test]
fn a_differing_word_of_a_dump_leads_to_the_workgroup_that_stored_it() {
    let mut scene = Scene::new();
    let buffer = scene.allocate(64);
    let body = "s_sub_u32 s5, 3, s4; s_lshl_b32 s5, s5, 4; v_lshlrev_b32 v0, 2, v0; v_mov_b32 v1, 7
        buffer_store_dword v1, v0, s[0:3], s5 offen";
    scene.compute_program(body, WaveSize::Wave32, [4, 1, 1], &descriptors::raw(buffer, 64));
    scene.dispatch([4, 1, 1]);
    let (mut window, folder) = (TestWindow::on_capture(scene.finish()), tempfile::tempdir().unwrap());
    let path = folder.path().join("dump.bin");
    std::fs::write(&path, bytemuck::cast_slice(&[7_u32, 7, 7, 7, 7, 9])).unwrap();
    window.go(Link::Address(buffer));
    window.command(Command::CompareWithFile);
    window.answer_prompt(&path);
    assert!(window.shows("00000009") && window.shows("changes 00000000 to 00000007"));
    window.click("Debug workgroup 2, 0, 0");
    assert!(window.state().bench.layout.shows(PanelId::Debugger) && window.shows("step 0 of 6"));
}
