//! Records real programs on Mesa's drivers, and replays what they drew.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const WAVELENS: &str = env!("CARGO_BIN_EXE_wavelens");
pub const CAPTURE: &str = "out.pm4log.zst";

/// A folder with a program of `tests/programs` built in it.
pub fn built(program: &str, flags: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/programs/{program}.c"));
    let built =
        Command::new("cc").arg(source).args(["-o", program]).args(flags.split(' ')).current_dir(&folder).status();
    assert!(built.unwrap().success(), "the test programs need the packages that `./dev test` installs");
    folder
}

fn workshop() -> TempDir {
    built("quadrants", "-lEGL -lGLESv2")
}

fn record(folder: &TempDir, words: &str) -> Command {
    let mut command = crate::binary();
    command.args(["record", "-o", CAPTURE]).args(words.split(' ')).current_dir(folder);
    command
}

pub fn said(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

pub fn succeeds(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}: {}", output.status, said(&output));
    output
}

/// The counts and the last picture of a replay, which must refuse nothing.
pub fn replay(folder: &TempDir) -> (Value, image::RgbImage) {
    let mut command = crate::binary();
    let output = succeeds(command.args(["replay", CAPTURE, "--json", "--png", "out.png"]).current_dir(folder));
    (serde_json::from_slice(&output.stdout).unwrap(), image::open(folder.path().join("out.png")).unwrap().into_rgb8())
}

#[track_caller]
fn assert_shows_frame(picture: &image::RgbImage, frame: u8) {
    let expected = image::RgbImage::from_fn(128, 64, |x, y| match (x / 32, y / 32) {
        (0, 0) => [255, 255, 0].into(),
        (1, 0) => [255, 255, 255].into(),
        (0, _) => [0, 255, 255].into(),
        (1, _) => [255, 0, 255].into(),
        _ => [4 * frame, 0, 0].into(),
    });
    assert_eq!(picture.dimensions(), expected.dimensions());
    let wrong = picture.enumerate_pixels().find(|&(x, y, pixel)| pixel != expected.get_pixel(x, y));
    assert_eq!(wrong, None);
}

#[test]
fn an_egl_program_replays_to_its_picture_on_each_kind_of_surface() {
    let folder = workshop();
    for surfaces in ["linear", "tiled", "stock"] {
        succeeds(&mut record(&folder, &format!("--surfaces {surfaces} -- ./quadrants 4 exit")));
        let (counts, picture) = replay(&folder);
        assert_eq!(counts["frames"], 4, "{surfaces}");
        assert_shows_frame(&picture, 3);
    }
}

#[test]
fn a_program_that_polls_a_fence_goes_on() {
    let folder = workshop();
    let output = succeeds(&mut record(&folder, "-- ./quadrants 1 poll"));
    assert!(said(&output).contains("2 frames"), "{}", said(&output));
}

#[test]
fn skipping_drops_the_first_frames_and_keeps_the_texture_rendered_in_them() {
    let folder = workshop();
    let output = succeeds(&mut record(&folder, "--skip 40 --frames 2 -- ./quadrants 1000 exit"));
    assert!(said(&output).contains("2 frames after 40 skipped"), "{}", said(&output));
    let (counts, picture) = replay(&folder);
    assert_eq!(counts["frames"], 2);
    assert!(counts["draws"].as_u64().unwrap() < 10, "{counts}");
    assert_shows_frame(&picture, 41);
}

#[test]
fn a_crash_leaves_the_frames_before_it() {
    let folder = workshop();
    let output = succeeds(&mut record(&folder, "-- ./quadrants 3 crash"));
    assert!(said(&output).contains("./quadrants failed (signal: 11 (SIGSEGV)"), "{}", said(&output));
    assert_shows_frame(&replay(&folder).1, 2);
}

#[test]
fn interrupting_the_recorder_or_killing_the_program_leaves_a_whole_capture() {
    let folder = workshop();
    for (signal, is_for_recorder) in [("INT", true), ("TERM", true), ("KILL", false)] {
        let mut recorder =
            record(&folder, "-- ./quadrants 5 hang").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let line = BufReader::new(recorder.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let program: u32 = line.strip_prefix("drawn by ").unwrap().parse().unwrap();
        let target = if is_for_recorder { recorder.id() } else { program };
        succeeds(Command::new("sh").args(["-c", &format!("kill -{signal} {target}")]));

        assert!(recorder.wait().unwrap().success(), "{signal}");
        assert!(!PathBuf::from(format!("/proc/{program}")).exists(), "the program outlived {signal}");
        assert_shows_frame(&replay(&folder).1, 4);
    }
}

#[test]
fn a_launcher_may_probe_the_gpu_before_it_starts_the_game() {
    let folder = workshop();
    succeeds(record(&folder, "-- sh -c").arg("./quadrants 1 exit && ./quadrants 6 exit"));
    let (counts, picture) = replay(&folder);
    assert_eq!(counts["frames"], 7);
    assert_shows_frame(&picture, 5);
}

#[test]
fn a_vulkan_program_has_a_frame_for_each_present() {
    let folder = tempfile::tempdir().unwrap();
    let words = ["-a", WAVELENS, "record", "-o", CAPTURE, "--frames", "5", "--", "vkcube"];
    succeeds(Command::new("xvfb-run").args(words).current_dir(&folder));
    let (counts, picture) = replay(&folder);
    assert_eq!(counts["frames"], 5);
    let (corner, centre) = (picture.get_pixel(0, 0), picture.get_pixel(picture.width() / 2, picture.height() / 2));
    assert_ne!(corner, centre, "the cube is in the middle");
}

#[test]
fn a_program_that_cannot_be_recorded_is_explained_and_replaces_no_file() {
    let folder = workshop();
    std::fs::write(folder.path().join(CAPTURE), "older").unwrap();
    std::fs::write(folder.path().join("libEGL_mesa.so.0"), "hides the driver").unwrap();
    std::fs::write(folder.path().join("libvulkan_radeon.so"), "hides the driver").unwrap();
    for (words, cause) in [
        ("-- env LD_LIBRARY_PATH=. ./quadrants 1 exit", "Mesa's EGL (libEGL_mesa.so.0) is missing"),
        ("-- env LD_LIBRARY_PATH=. vulkaninfo", "Mesa's RADV driver (libvulkan_radeon.so) is missing"),
        ("-- ./absent", "cannot start ./absent: No such file or directory"),
        ("-- true", "nothing was recorded: true ended (exit status: 0) without submitting work to the GPU"),
        ("-- env LIBGL_ALWAYS_SOFTWARE=1 ./quadrants 1 exit", "nothing was recorded: Mesa fell back to software"),
    ] {
        let output = record(&folder, words).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{words}");
        assert!(said(&output).contains(cause), "{}", said(&output));
        assert_eq!(std::fs::read_to_string(folder.path().join(CAPTURE)).unwrap(), "older");
    }
}
