use std::fs;
use std::path::{Path, PathBuf};

use tempfile::tempdir;

use super::*;
use crate::capture::{Address, Capture, CaptureWriter, EventId, FrameId, LoadState};
use crate::refusal::CodeOffset;

const SAMPLE: &str = include_str!("../../tests/sessions/v1.session.ron");
const PROGRAM: crate::analysis::ProgramHash = crate::analysis::ProgramHash(0xa1);

fn open_bytes(bytes: impl AsRef<[u8]>, name: &str) -> Result<Document, SessionError> {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join(name), bytes).unwrap();
    Document::open(&folder.path().join(name))
}

fn problem(text: &str) -> String {
    open_bytes(text, "a.session.ron").err().expect("the text is wrong").to_string()
}

fn save(document: &mut Document, path: &Path) -> Result<(), SaveError> {
    document.save_job(path, None, Overwrite::IfUnchanged).run().map(|saved| document.mark_saved(saved))
}

fn add(document: &mut Document, subject: Subject, text: &str) {
    document.edit(|annotations| annotations.notes.push(Note::new(subject, text)));
}

fn annotated() -> Document {
    let mut document = Document::new(CaptureSource::Demo);
    add(&mut document, Subject::Event(EventId(3)), "first");
    document
}

fn small_capture() -> Capture {
    let mut writer = CaptureWriter::new(Vec::new()).unwrap();
    writer.map(Address::new(4096), 4096).unwrap();
    writer.end_frame(None).unwrap();
    let capture = Capture::from_bytes(writer.finish().unwrap()).unwrap();
    capture.wait();
    capture
}

#[test]
fn the_frozen_sample_reads_and_writes_back_byte_for_byte() {
    let folder = std::path::absolute("/game/notes").unwrap();
    let session = Session::parse(SAMPLE, &folder).unwrap();
    let Session { annotations, setup, view, .. } = &session;
    assert_eq!(annotations.notes[1].text, "Two lines,\nwith \"quotes\" and a \\ backslash");
    assert_eq!(annotations.notes[2].text, "シェーダー, шейдер, مظلل");
    let instruction = Subject::Instruction { program: PROGRAM, offset: CodeOffset(72) };
    assert_eq!(annotations.bookmarks().collect::<Vec<_>>(), [Subject::Frame(FrameId(2)), instruction]);
    assert_eq!(annotations.describe(instruction, &Default::default()), "Instruction at 0x0048 of program water");
    assert_eq!((setup.texture_budget, setup.slot_limit, setup.breakpoints.len()), (1 << 20, 128, 1));
    assert_eq!(view.selection[0], Subject::Event(EventId(17)));
    assert_eq!(session.to_text(Some(&folder)).unwrap(), SAMPLE.replace("version: 1", "version: 2"));
}

#[test]
fn the_frozen_sample_of_format_2_reads_and_writes_back_byte_for_byte() {
    const TEXT: &str = include_str!("../../tests/sessions/v2.session.ron");
    let folder = std::path::absolute("/game/notes").unwrap();
    let session = Session::parse(TEXT, &folder).unwrap();
    let (settings, debugging) = (session.setup.applied_to(&Default::default()), &session.setup.debugging[&PROGRAM]);
    assert_eq!(session.capture, CaptureSource::Dumps(folder.join("dumps")));
    assert_eq!((settings.hidden, settings.isolated), ([EventId(3), EventId(5)].into(), Some(EventId(9))));
    assert_eq!(settings.edits.textures[&0xb2].as_raw(), &[255, 128, 0, 255]);
    assert_eq!(
        (&debugging.user_data[..], &debugging.memory[&Address::new(4096)].0[..]),
        (&[4096, 0][..], &[1, 2, 3][..])
    );
    assert_eq!(session.to_text(Some(&folder)).unwrap(), TEXT);
    assert!(problem(&TEXT.replace("iVBOR", "AAAAA")).contains("texture 00000000000000b2: it is not a PNG"));
}

#[test]
fn the_frozen_bundle_of_dumps_opens_with_them() {
    let document =
        Document::open(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/sessions/v2.session.zip")).unwrap();
    let CaptureSource::Dumps(path) = &document.session().capture else { panic!("it names no dumps") };
    let dumps = DumpSet::read(path).unwrap();
    assert_eq!(Vec::from_iter(dumps.all().map(|dump| dump.name())), ["a_cs.bin", "b_cs.bin"]);
    let page = report::SessionReport::of_dumps(document.session(), "", &dumps).render(report::ReportFormat::Markdown);
    assert!(page.contains("1, in 2 dumps") && page.contains("bundled") && page.contains("0x0000  s_endpgm"), "{page}");
}

#[test]
fn every_change_of_the_setup_is_unsaved_work_that_can_be_undone() {
    let changes: [fn(&mut Setup); 4] = [
        |setup| setup.slot_limit = 70,
        |setup| _ = setup.no_ops.insert(Site { program: PROGRAM, offset: CodeOffset(4) }),
        |setup| _ = setup.hidden.events.insert(EventId(2)),
        |setup| setup.dumps.all.user_sgprs = Some(3),
    ];
    let mut document = Document::new(CaptureSource::Demo);
    document.apply(&Overrides { pipeline_limit: Some(9), ..Overrides::default() });
    document.agree_on_dialect(small_capture().in_dialect(Some(crate::capture::Dialect::Prosper)));
    for change in changes {
        assert!(!document.is_unsaved());
        document.edit_setup(change);
        assert!(document.is_unsaved());
        document.undo();
    }
    assert!(!document.can_undo() && document.session().setup.pipeline_limit == 9);
}

#[test]
fn hidden_draws_wait_for_their_own_capture() {
    let mut document = Document::new(CaptureSource::Demo);
    document.check_capture("one");
    document.edit_setup(|setup| setup.hidden.isolated = Some(EventId(2)));
    for (hash, expected) in [("two", None), ("three", None), ("one", Some(EventId(2)))] {
        document.check_capture(hash);
        assert_eq!(document.session().setup.hidden.isolated, expected);
    }
}

#[test]
fn a_session_keeps_the_dialect_that_was_chosen() {
    let (mut document, chosen) = (annotated(), Some(crate::capture::Dialect::Prosper));
    document.agree_on_dialect(small_capture().in_dialect(chosen));
    let mut reopened = open_bytes(document.session().to_text(None).unwrap(), "a.session.ron").unwrap();
    assert_eq!(reopened.agree_on_dialect(small_capture()).dialect(), chosen);
}

#[test]
fn the_frozen_bundle_opens_with_its_capture() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/sessions/v1.session.zip");
    let mut document = Document::open(&path).unwrap();
    assert_eq!(document.annotations().notes, [Note::new(Subject::Frame(FrameId(0)), "bundled")]);
    let LoadState::Complete(hash) = document.session().capture.open().unwrap().wait().state else {
        panic!("the capture is damaged")
    };
    assert!(document.session().capture_hash.is_some() && document.check_capture(&hash.to_string()));
}

#[test]
fn a_session_on_the_first_demo_opens_whole_on_todays() {
    let mut document = open_bytes(include_str!("../../tests/sessions/v1-demo.session.ron"), "a.session.ron").unwrap();
    let demo = document.session().capture.open().unwrap();
    demo.wait();
    assert!(document.check_capture(&identity(&demo).unwrap()) && !document.is_unsaved());
    assert_eq!(document.annotations().notes, [Note::new(Subject::Event(EventId(2232)), "the last event")]);
    assert!(!document.check_capture(DEMO_HASHES[0]), "the first demo lacks events that today's has");
}

#[test]
fn a_session_reads_the_same_as_editors_save_it() {
    let expected = open_bytes(SAMPLE, "a.session.ron").unwrap().annotations().clone();
    let utf16: Vec<u8> = format!("\u{feff}{SAMPLE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [
        SAMPLE.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{SAMPLE}").into_bytes(),
        format!("// a remark\nSession{}", SAMPLE.replace("    ", "\t").replace("start: 64", "start: 0x40"))
            .into_bytes(),
        SAMPLE.replace("00a1", "00A1").into_bytes(),
        utf16,
    ] {
        assert_eq!(*open_bytes(bytes, "A.SESSION.RON").unwrap().annotations(), expected);
    }
    let latin1 = open_bytes(b"(version: 1,\ntitle: \"caf\xe9\", capture: Demo)", "a.session.ron");
    assert_eq!(latin1.err().unwrap().to_string(), "line 2 is not UTF-8 text; save the file as UTF-8");
}

#[test]
fn a_newer_format_is_refused_with_both_numbers() {
    assert_eq!(
        problem(&SAMPLE.replace("version: 1,", "version: 7, novelty: Some([New(a: 1)]),")),
        "it is in session format 7, and this Wavelens reads up to format 2; update Wavelens"
    );
}

#[test]
fn a_typo_is_placed_by_line_and_column() {
    let misspelt = problem(&SAMPLE.replacen("bookmark", "bookmrak", 1));
    assert!(misspelt.starts_with("line 9, column 13: ") && misspelt.contains("bookmrak"), "{misspelt}");
    let short_hash = problem(&SAMPLE.replacen("00000000000000b2", "b2", 1));
    assert!(short_hash.starts_with("line 34, ") && short_hash.contains("16 hexadecimal digits"), "{short_hash}");
}

#[test]
fn any_text_survives_a_save() {
    let mut random = fastrand::Rng::with_seed(6);
    let pieces = ["\"", "#", "\"#", "\\", "\n", "\t", "r#\"", "'", "*/", "//", "é", "語", "\u{0}", " ", "\r\n", "\r"];
    for _ in 0..300 {
        let mut session = Session::default();
        let text: String = (0..random.usize(..12)).map(|_| random.choice(pieces).unwrap()).collect();
        session.annotations.notes.push(Note::new(Subject::Frame(FrameId(0)), text));
        assert_eq!(Session::parse(&session.to_text(None).unwrap(), Path::new("")).unwrap(), session);
    }
}

#[test]
fn damaged_sessions_and_bundles_are_refused_or_read_whole() {
    let bundle = include_bytes!("../../tests/sessions/v1.session.zip");
    let mut random = fastrand::Rng::with_seed(7);
    let mut refused = 0;
    for round in 0..1200 {
        let (original, name) = [(SAMPLE.as_bytes(), "a.session.ron"), (bundle, "a.session.zip")][round % 2];
        let mut bytes = original.to_vec();
        let at = random.usize(..bytes.len());
        match random.u8(..3) {
            0 => bytes.truncate(at),
            1 => bytes[at] = random.u8(..),
            _ => drop(bytes.splice(at..at, original[random.usize(..original.len())..].iter().take(40).copied())),
        }
        match open_bytes(&bytes, name) {
            Ok(document) => {
                let text = document.session().to_text(None).unwrap();
                assert_eq!(Session::parse(&text, Path::new("")).unwrap().annotations, *document.annotations());
            }
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 600, "only {refused} were refused");
    assert!(problem(&format!("(version: 1, notes: {}", "[".repeat(1 << 20))).starts_with("line 1, "));
    assert_eq!(problem(&" ".repeat(129 << 20)), "it is larger than a session can be (128 MiB)");
}

#[test]
fn a_session_finds_its_capture_after_both_are_moved() {
    let root = tempdir().unwrap();
    let at = |path: &str| -> PathBuf { root.path().canonicalize().unwrap().join(path) };
    fs::create_dir_all(at("old/notes")).unwrap();
    let mut document = Document::new(CaptureSource::File(at("old/game.pm4log")));
    save(&mut document, &at("old/notes/a.session.ron")).unwrap();
    assert!(fs::read_to_string(at("old/notes/a.session.ron")).unwrap().contains(r#"File("../game.pm4log")"#));
    fs::rename(at("old"), at("new")).unwrap();
    let moved = Document::open(&at("new/notes/a.session.ron")).unwrap();
    assert_eq!(moved.session().capture, CaptureSource::File(at("new/game.pm4log")));
}

#[test]
fn notes_on_content_carry_to_another_capture_and_the_rest_wait_for_their_own() {
    let mut document = annotated();
    add(&mut document, Subject::Program(PROGRAM), "carried");
    assert!(document.check_capture("one"));
    let shown = |document: &Document| {
        [Subject::Event(EventId(3)), Subject::Program(PROGRAM)]
            .map(|subject| document.annotations().notes_on(subject).count())
    };
    for (hash, expected) in [("two", [0, 1]), ("three", [0, 1]), ("one", [1, 1])] {
        assert!(!document.check_capture(hash));
        assert_eq!((shown(&document), document.annotations().notes.len()), (expected, 2));
    }
}

#[test]
fn undo_and_redo_move_the_unsaved_mark() {
    let folder = tempdir().unwrap();
    let mut document = annotated();
    save(&mut document, &folder.path().join("a.session.ron")).unwrap();
    document.set_view(View { selection: vec![Subject::Event(EventId(9))], layout: None });
    assert!(!document.is_unsaved());
    document.edit(|annotations| annotations.toggle_bookmark(Subject::Event(EventId(3))));
    assert!(document.is_unsaved() && document.annotations().notes[0].bookmark);
    document.undo();
    assert!(!document.is_unsaved());
    document.redo();
    assert!(document.is_unsaved() && !document.can_redo());
}

#[test]
fn a_file_that_someone_else_changed_is_kept_until_told_otherwise() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("a.session.ron");
    let mut document = annotated();
    save(&mut document, &path).unwrap();
    add(&mut document, Subject::Frame(FrameId(0)), "mine");
    fs::write(&path, "theirs").unwrap();
    assert!(matches!(save(&mut document, &path), Err(SaveError::ChangedOnDisk)));
    assert_eq!(fs::read_to_string(&path).unwrap(), "theirs");
    document.mark_saved(document.save_job(&path, None, Overwrite::Always).run().unwrap());
    assert_eq!(Document::open(&path).unwrap().annotations().notes.len(), 2);
}

#[test]
fn a_failed_save_leaves_the_old_file_and_the_unsaved_work() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("a.session.ron");
    let mut document = annotated();
    save(&mut document, &path).unwrap();
    let before = fs::read(&path).unwrap();
    add(&mut document, Subject::Frame(FrameId(0)), "more");
    let mut permissions = fs::metadata(&path).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();
    assert_eq!(save(&mut document, &path).unwrap_err().to_string(), "the file is read-only");
    assert!(save(&mut document, &folder.path().join("absent/a.session.ron")).is_err());
    assert!(document.is_unsaved());
    assert_eq!((fs::read(&path).unwrap(), fs::read_dir(&folder).unwrap().count()), (before, 1));
}

#[test]
fn a_capture_with_no_file_is_saved_in_a_bundle() {
    let folder = tempdir().unwrap();
    let (path, capture) = (folder.path().join("a.session.zip"), small_capture());
    let mut document = Document::new(CaptureSource::Enclosed);
    add(&mut document, Subject::Frame(FrameId(0)), "bundled");
    assert!(matches!(save(&mut document, &folder.path().join("a.session.ron")), Err(SaveError::NeedsBundle)));
    document.mark_saved(document.save_job(&path, Some(capture.clone()), Overwrite::IfUnchanged).run().unwrap());
    assert!(!document.is_unsaved());
    assert_eq!(Document::open(&path).unwrap().session(), document.session());
    assert_eq!(document.session().capture.open().unwrap().wait().state, capture.status().state);
}

#[test]
fn a_draft_is_offered_once_its_owner_has_gone() {
    let folder = tempdir().unwrap();
    let (mut killed, next) = (Drafts::open(folder.path()).unwrap(), Drafts::open(folder.path()).unwrap());
    killed.keep(&annotated()).unwrap();
    assert!(next.abandoned().is_none());
    drop(killed);
    let draft = next.abandoned().unwrap();
    assert!(draft.document().is_unsaved());
    assert_eq!(draft.document().annotations(), annotated().annotations());
    draft.discard().unwrap();
    assert!(next.abandoned().is_none());
}

#[test]
fn saved_work_leaves_no_draft() {
    let folder = tempdir().unwrap();
    let (mut drafts, mut document) = (Drafts::open(folder.path()).unwrap(), annotated());
    drafts.keep(&document).unwrap();
    document.undo();
    drafts.keep(&document).unwrap();
    drop(drafts);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}
