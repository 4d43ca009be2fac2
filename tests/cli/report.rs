//! `wavelens report`.

use std::fs;
use std::path::Path;

use base64::Engine;
use tempfile::TempDir;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

/// The exit status and the messages.
fn report(folder: &TempDir, session: impl AsRef<Path>, words: &str) -> (Option<i32>, String) {
    let mut command = crate::binary();
    let output =
        command.arg("report").arg(session.as_ref()).args(words.split(' ')).current_dir(folder).output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_walk_becomes_one_page_with_its_pictures_listings_and_plots() {
    let folder = tempfile::tempdir().unwrap();
    let walk = Path::new(PROJECT).join("sessions/refused-shader.session.ron");
    assert_eq!(report(&folder, walk, "-o out.html"), (Some(0), String::new()));
    let page = fs::read_to_string(folder.path().join("out.html")).unwrap();
    for part in ["<h1>Why was this shader refused?</h1>", "Refused (buffer_slots)", "<mark>0x", "image/svg+xml"] {
        assert!(page.contains(part), "{part}");
    }
    assert!(!page.contains("This note"), "a note matches nothing");
    assert_eq!(page.matches("src=").count(), page.matches("src=\"data:").count());

    let png = page.split("data:image/png;base64,").nth(1).unwrap().split('"').next().unwrap();
    let png = base64::engine::general_purpose::STANDARD.decode(png).unwrap();
    let picture = image::load_from_memory(&png).unwrap().into_rgb8();
    assert_eq!(picture.dimensions(), (960, 540));
    assert_ne!(picture.get_pixel(480, 20), picture.get_pixel(480, 300));
}

#[test]
fn a_moved_capture_is_named_and_another_keeps_its_notes_visibly_unmatched() {
    let folder = tempfile::tempdir().unwrap();
    let session = Path::new(PROJECT).join("tests/sessions/v1.session.ron");
    let (status, said) = report(&folder, &session, "-o out.md");
    assert!(
        status == Some(2) && said.contains("game.pm4log.zst, cannot be opened (--capture names another)"),
        "{said}"
    );

    fs::write(folder.path().join("other.pm4log"), "PM4LOG1\n").unwrap();
    let (status, said) = report(&folder, &session, "-o out.md --capture other.pm4log");
    assert!(status == Some(0) && said.contains("is not the session's capture"), "{said}");
    let page = fs::read_to_string(folder.path().join("out.md")).unwrap();
    assert!(page.contains("## Program water\n\n> シェーダー, шейдер, مظلل\n\n**This note matches nothing"), "{page}");
    assert!(page.contains("> pixel\n\n**This note was made on another capture.**"), "{page}");
}
