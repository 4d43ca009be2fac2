use std::fs;
use std::path::Path;

use egui::{Key, Modifiers, ViewportCommand, ViewportEvent, ViewportId};
use egui_kittest::kittest::Queryable;
use tempfile::{TempDir, tempdir};

use crate::capture::{Address, CaptureWriter, EventId, Queue};
use crate::session::{Annotations, Document, Match, Note, Overrides, Subject, WALKS};
use crate::shader::Choices;
use crate::ui::Start;
use crate::ui::command::Command;
use crate::ui::harness::TestWindow;
use crate::ui::layout::Workspace;
use crate::ui::link::Link;
use crate::ui::panels::PanelId;

const CTRL: Modifiers = Modifiers::COMMAND;

/// A folder with `game.pm4log`, whose events are that many writes.
fn with_capture(events: u32) -> TempDir {
    let folder = tempdir().unwrap();
    write_capture(&folder.path().join("game.pm4log"), events);
    folder
}

fn write_capture(path: &Path, events: u32) {
    const WRITE_DATA: [u32; 5] = [0xc003_3700, 5 << 8, 0x1800, 0, 7];
    let commands = Address::new(0x1000);
    let mut writer = CaptureWriter::new(fs::File::create(path).unwrap()).unwrap();
    writer.map(commands, 4096).unwrap();
    writer.write(commands, bytemuck::cast_slice(&WRITE_DATA)).unwrap();
    (0..events).for_each(|_| writer.submit(Queue::Graphics, commands, 20).unwrap());
    writer.end_frame(None).unwrap();
}

/// Starts as the binary does, but remembers things in `folder`.
fn launch(folder: &TempDir, file: &str) -> TestWindow {
    let mut window = TestWindow::start(Start::Path(folder.path().join(file)));
    let app = window.state_mut();
    app.files.remember_in(&folder.path().join("state"), &mut app.bench);
    window.settle();
    window
}

fn annotations(window: &TestWindow) -> Annotations {
    window.state().bench.file.shared.document.annotations().clone()
}

fn is_unsaved(window: &TestWindow) -> bool {
    window.state().bench.file.shared.document.is_unsaved()
}

fn write_note(window: &mut TestWindow, event: u32, text: &str) {
    window.go(Link::Event(EventId(event)));
    window.press(CTRL, Key::N);
    window.type_text(text);
    window.press(CTRL, Key::Enter);
}

fn enter_path(window: &mut TestWindow, folder: &TempDir, name: &str) {
    window.answer_prompt(&folder.path().join(name));
}

#[test]
fn annotate_save_kill_reopen_move_relink_and_report() {
    let folder = with_capture(5);
    let at = |name: &str| folder.path().join(name);
    let mut window = launch(&folder, "game.pm4log");
    write_note(&mut window, 1, "saved <b>note</b>");
    assert!(is_unsaved(&window));
    window.press(CTRL, Key::S);
    window.press(Modifiers::NONE, Key::Enter);
    assert!(!is_unsaved(&window) && at("game.session.ron").exists());

    write_note(&mut window, 3, "не сохранено");
    window.wait_until(|window| {
        let app = window.state();
        app.files.remembered.as_ref().unwrap().drafts.is_current(&app.bench.file.shared.document)
    });
    drop(window);

    fs::create_dir(at("elsewhere")).unwrap();
    fs::rename(at("game.pm4log"), at("elsewhere/game.pm4log")).unwrap();
    let mut window = launch(&folder, "game.session.ron");
    window.click("Ask next time");
    assert!(window.shows("It may have been moved"));
    drop(window);
    let mut window = launch(&folder, "game.session.ron");
    assert!(window.shows("The autosave has 2 notes"));
    window.click("Recover");
    assert!(window.shows("It may have been moved"));
    window.click("Find it…");
    enter_path(&mut window, &folder, "elsewhere/game.pm4log");
    assert!(window.shows("не сохранено") && !window.shows("another capture"));
    assert_eq!(window.state().bench.file.selection.event, EventId(3));

    window.press(CTRL, Key::S);
    assert!(fs::read_to_string(at("game.session.ron")).unwrap().contains(r#"File("elsewhere/game.pm4log")"#));
    window.command(Command::Report);
    enter_path(&mut window, &folder, "report");
    let page = fs::read_to_string(at("report.html")).unwrap();
    assert!(
        page.contains("saved &lt;b&gt;note&lt;/b&gt;") && page.contains("не сохранено") && page.contains("WRITE_DATA")
    );
    drop(window);
    assert!(!launch(&folder, "game.session.ron").shows("Recover unsaved work?"));
}

#[test]
fn another_capture_is_announced_and_its_notes_stay_marked() {
    let folder = with_capture(5);
    let mut window = launch(&folder, "game.pm4log");
    write_note(&mut window, 1, "about the first capture");
    write_capture(&folder.path().join("other.pm4log"), 6);
    window.command(Command::Relink);
    enter_path(&mut window, &folder, "other.pm4log");
    assert!(window.shows("This is another capture"));
    window.click("Continue");
    window.show(PanelId::Notes);
    assert!(window.shows("about the first capture") && window.shows("was made on another capture"));
}

#[test]
fn closing_or_opening_asks_about_unsaved_work() {
    let folder = with_capture(5);
    let mut window = launch(&folder, "game.pm4log");
    write_note(&mut window, 1, "precious");
    window.command(Command::OpenDemo);
    window.click("Cancel");
    assert_eq!(annotations(&window).notes, [Note::new(Subject::Event(EventId(1)), "precious")]);

    window.input_mut().viewports.entry(ViewportId::ROOT).or_default().events.push(ViewportEvent::Close);
    window.step();
    assert!(window.output().viewport_output[&ViewportId::ROOT].commands.contains(&ViewportCommand::CancelClose));
    window.input_mut().viewports.entry(ViewportId::ROOT).or_default().events.clear();
    window.settle();
    window.click("Save");
    enter_path(&mut window, &folder, "absent/a.session.ron");
    assert!(window.shows("Could not save") && is_unsaved(&window) && !window.state().files.may_quit);

    window.command(Command::Open);
    enter_path(&mut window, &folder, "game.pm4log");
    window.click("Discard changes");
    assert_eq!(annotations(&window), Annotations::default());
}

#[test]
fn a_file_changed_on_disk_is_replaced_only_when_asked() {
    let folder = with_capture(5);
    let path = folder.path().join("a.session.ron");
    let mut window = launch(&folder, "game.pm4log");
    window.command(Command::SaveAs);
    enter_path(&mut window, &folder, "a");
    fs::write(&path, "theirs").unwrap();
    write_note(&mut window, 1, "mine");
    window.press(CTRL, Key::S);
    assert_eq!(fs::read_to_string(&path).unwrap(), "theirs");
    window.click("Replace it");
    assert_eq!(*Document::open(&path).unwrap().annotations(), annotations(&window));
}

#[test]
fn a_bundle_opens_alone_and_a_typo_leaves_it_open() {
    let folder = with_capture(5);
    let mut window = launch(&folder, "game.pm4log");
    write_note(&mut window, 4, "bundled");
    window.command(Command::SaveBundle);
    window.press(Modifiers::NONE, Key::Enter);
    fs::remove_file(folder.path().join("game.pm4log")).unwrap();

    let mut window = launch(&folder, "game.session.zip");
    assert_eq!(window.state().bench.file.selection.event, EventId(4));
    fs::write(folder.path().join("typo.session.ron"), "(\n  version 1)").unwrap();
    window.command(Command::Open);
    enter_path(&mut window, &folder, "typo.session.ron");
    assert!(window.shows("typo.session.ron: line 2, column") && window.shows("bundled"));
}

#[test]
fn notes_are_undone_searched_and_jumped_to() {
    let folder = with_capture(5);
    let mut window = launch(&folder, "game.pm4log");
    window.go(Link::Event(EventId(2)));
    window.press(CTRL, Key::B);
    write_note(&mut window, 1, "apples");
    window.press(CTRL, Key::N);
    window.type_text("pe");
    window.type_text("ars");
    window.click("Done");
    window.press(CTRL, Key::Z);
    assert_eq!(annotations(&window).notes.len(), 2);
    window.press(CTRL | Modifiers::SHIFT, Key::Z);
    assert_eq!(annotations(&window).notes[2], Note::new(Subject::Event(EventId(1)), "pears"));

    window.press(CTRL, Key::Num1);
    assert_eq!(window.state().bench.file.selection.event, EventId(2));
    window.show(PanelId::Notes);
    window.click("Search notes");
    window.type_text("PEAR");
    assert!(window.shows("pears") && !window.shows("apples"));
}

#[test]
fn the_first_start_offers_the_walks_and_each_matches_the_demo() {
    let folder = with_capture(1);
    let mut window = launch(&folder, "game.pm4log");
    assert!(WALKS.iter().all(|walk| window.shows(walk.title)));
    window.click(WALKS[0].title);
    assert!(window.shows(&annotations(&window).notes[0].text) && !is_unsaved(&window));
    for walk in &WALKS {
        let walk_notes = walk.open().unwrap().annotations().clone();
        assert!(walk_notes.title == walk.title && walk_notes.notes.len() >= 4);
        let named = walk_notes.names.keys().map(|&subject| Note::new(subject, ""));
        for note in walk_notes.notes.iter().cloned().chain(named) {
            assert_eq!(window.with(|cx| note.match_in(cx.journal)), Match::Found, "{note:?}");
        }
    }
    assert!(!launch(&folder, "game.pm4log").shows(WALKS[0].title));
}

#[test]
fn a_shader_opens_in_place_of_the_capture() {
    const S_ENDPGM: u32 = 0xbf81_0000;
    let folder = with_capture(1);
    fs::write(folder.path().join("exec_cs_1000.bin"), S_ENDPGM.to_le_bytes()).unwrap();
    let mut window = launch(&folder, "game.pm4log");
    window.command(Command::Open);
    enter_path(&mut window, &folder, "exec_cs_1000.bin");
    let bench = &window.state().bench;
    assert!(bench.file.engine.is_none() && bench.layout.shows(PanelId::Shader));
    assert_eq!(bench.file.shared.dumps.dumps()[0].words, [S_ENDPGM]);
}

#[test]
fn nothing_of_one_capture_outlives_it() {
    let folder = with_capture(5);
    let mut window = launch(&folder, "game.pm4log");
    window.go(Link::Event(EventId(3)));
    window.click("Filter events");
    window.type_text("write");
    window.with(|cx| cx.change_setup(|setup| _ = setup.hidden.events.insert(EventId(1))));
    assert!(window.shows("5 events matching"));
    window.command(Command::Open);
    enter_path(&mut window, &folder, "game.pm4log");
    window.click("Discard changes");
    let file = &window.state().bench.file;
    assert!(file.engine.as_ref().unwrap().settings().hidden.is_empty() && !file.views.history.can_go_back());
    assert!(file.selection.event == EventId(0) && !window.shows("events matching"));
}

#[test]
fn a_folder_of_dumps_takes_notes_sessions_bundles_and_reports() {
    let folder = tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    fs::create_dir(at("dumps")).unwrap();
    for (name, words) in [("a_cs.bin", &[0xbf81_0000u32][..]), ("b_cs.bin", &[0xbf80_0007, 0xbf81_0000])] {
        fs::write(at("dumps").join(name), bytemuck::cast_slice(words)).unwrap();
    }
    let dumps = Choices { wave: Some(crate::isa::WaveSize::Wave64), ..Choices::default() };
    let mut window = TestWindow::with_flags(Start::Path(at("dumps")), Overrides { dumps, ..Overrides::default() });
    window.settle();
    assert!(window.shows("wave64, 1 instruction") && !is_unsaved(&window));
    window.click("b_cs.bin");
    window.click("0x0000 s_nop 7");
    window.press(CTRL, Key::N);
    window.type_text("why wait?");
    window.press(CTRL, Key::Enter);
    for (command, name) in [(Command::SaveAs, "a"), (Command::Report, "a.md"), (Command::SaveBundle, "a")] {
        window.command(command);
        enter_path(&mut window, &folder, name);
    }
    let report = fs::read_to_string(at("a.md")).unwrap();
    assert!(report.contains("why wait?") && report.contains(">    0x0000  s_nop 7"), "{report}");

    let is_whole = |window: &TestWindow| window.shows("why wait?") && window.shows("wave64, 2 instructions");
    assert!(is_whole(&launch(&folder, "a.session.ron")));
    fs::rename(at("dumps"), at("moved")).unwrap();
    assert!(is_whole(&launch(&folder, "a.session.zip")));
    let mut window = launch(&folder, "a.session.ron");
    window.click("Find it…");
    enter_path(&mut window, &folder, "moved");
    assert!(is_whole(&window) && !window.shows("matches nothing"));
}

#[test]
fn the_palette_opens_a_second_walk_at_its_start_in_the_frame_workspace() {
    let open = |window: &mut TestWindow, walk: usize| {
        window.press(CTRL, Key::P);
        window.type_text(&format!("walk {}", WALKS[walk].title));
        window.press(Modifiers::NONE, Key::Enter);
        window.get_by_label(&annotations(window).notes[0].text).rect().top()
    };
    let folder = with_capture(1);
    let mut window = TestWindow::start(Start::Path(folder.path().join("game.pm4log")));
    window.state_mut().bench.ctx.all_styles_mut(|style| style.scroll_animation = egui::style::ScrollAnimation::none());
    let top = open(&mut window, 1);
    (0..3).for_each(|_| window.click("Next note"));
    window.command(Command::ShowWorkspace(Workspace::Caches));
    assert_eq!((open(&mut window, 2), window.state().bench.layout.workspace), (top, Workspace::Frame));
}
