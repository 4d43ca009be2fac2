//! A window that follows a growing file.

use egui::{Key, Modifiers};
use tempfile::NamedTempFile;

use super::{scene, selected};
use crate::capture::{Capture, EventId};
use crate::scene::Scene;
use crate::session::Overrides;
use crate::ui::Start;
use crate::ui::harness::TestWindow;
use crate::ui::link::Link;
use crate::ui::panels::PanelId;

fn following(overrides: Overrides) -> (TestWindow, NamedTempFile) {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, scene().finish()).unwrap();
    let start = Start::Live { capture: Capture::follow(file.path()).unwrap(), title: "live".into() };
    let mut window = TestWindow::with_flags(start, overrides);
    window.wait_until(|window| selected(window) == 8);
    (window, file)
}

#[test]
fn a_file_that_is_started_again_is_followed_from_its_new_start_under_the_same_limits() {
    let (mut window, file) = following(Overrides { pipeline_limit: Some(2), ..Overrides::default() });
    let mut next_run = Scene::new();
    next_run.target(crate::pm4::Format::RGBA8, 4, 4);
    next_run.draw_quad();
    next_run.end_frame(None);
    std::fs::write(&file, next_run.finish()).unwrap();
    window.wait_until(|window| window.shows("1 frame · 1 event"));
    assert!(window.state().bench.is_live() && !window.shows("Reading stopped"));
    assert_eq!(window.state().bench.file.engine.as_ref().unwrap().settings().limits.pipeline_limit, 2);
}

#[test]
fn notes_on_the_old_run_are_not_dropped_without_asking() {
    let (mut window, file) = following(Overrides::default());
    window.press(Modifiers::COMMAND, Key::B);
    std::fs::write(&file, Scene::new().finish()).unwrap();
    window.wait_until(|window| window.shows("Save the session first?"));
    window.settle();
    window.click("Cancel");
    assert!(window.shows("its writer has started the file again") && window.shows("3 frames"));
    assert!(!window.state().bench.is_live());
}

#[test]
fn thumbnails_arrive_while_following() {
    let (mut window, _file) = following(Overrides::default());
    window.show(PanelId::Textures);
    let thumbnails = |window: &TestWindow| {
        window.ctx.tex_manager().read().allocated().filter(|(_, texture)| texture.name == "thumbnail").count()
    };
    window.wait_until(|window| thumbnails(window) == 2);
    assert_eq!(window.state().bench.file.views.playback.motion, crate::ui::playback::Motion::Following);
}

#[test]
fn a_changed_limit_shows_progress_with_cancel_and_marks_what_is_not_drawn_yet() {
    let (mut window, _file) = following(Overrides::default());
    window.go(Link::Event(EventId(7)));
    window.show(PanelId::Pipelines);
    // The replay thread stays in this query until it is released, so the panels are seen while it is behind.
    let (release, held) = std::sync::mpsc::channel::<()>();
    let bench = &mut window.state_mut().bench;
    bench.file.shared.document.edit_setup(|setup| setup.pipeline_limit = 2);
    let engine = bench.file.engine.as_mut().unwrap();
    engine.set_settings(bench.file.shared.document.session().setup.applied_to(engine.settings()));
    let _job = engine.ask_then(crate::replay::whatif::BindTraceQuery, move |_| held.recv());
    window.wait_until(|window| window.shows("has not reached event 7"));
    window.wait_until(|window| window.shows("Progress") && window.shows("Cancel"));
    drop(release);
    window.wait_until(|window| !window.shows("Progress") && !window.shows("has not reached"));
}
