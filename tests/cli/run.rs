//! Runs real programs on Mesa's drivers with the replay as their GPU. They check what they read back.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::record::{CAPTURE, WAVELENS, built, replay, said, succeeds};

fn run(folder: &TempDir, words: &str) -> Command {
    let mut command = crate::binary();
    command.arg("run").args(words.split(' ')).current_dir(folder).env_remove("DISPLAY");
    command
}

fn run_on_x11(folder: &TempDir, words: &str) -> Command {
    let mut command = Command::new("xvfb-run");
    command.args(["-a", WAVELENS, "run"]).args(words.split(' ')).current_dir(folder);
    command
}

fn counters() -> TempDir {
    built("counters", "-lEGL -lGLESv2")
}

#[test]
fn read_backs_are_true_and_the_capture_replays_to_the_pixels_that_the_program_saw() {
    let folder = counters();
    let words = format!("-o {CAPTURE} -- ./counters 10");
    for mut command in [run(&folder, &words), run_on_x11(&folder, &words), run(&folder, &format!("{words} sandbox"))] {
        let output = command.output().unwrap();
        assert_eq!(output.status.code(), Some(42), "{}", said(&output));
        assert_eq!(output.stdout, b"0 55 9\n");
        let (counts, picture) = replay(&folder);
        assert_eq!((&counts["frames"], picture.get_pixel(1, 1).0), (&1.into(), [0, 55, 9]));
    }
}

#[test]
fn a_window_shows_each_frame_upright_and_follows_its_size() {
    let folder = built("window", "-lEGL -lGL -lX11");
    for api in ["glx", "egl"] {
        let output = run_on_x11(&folder, &format!("-o {CAPTURE} -- ./window {api}")).output().unwrap();
        assert!(output.status.success(), "{api}: {output:?}");
        let (counts, picture) = replay(&folder);
        assert_eq!((&counts["frames"], picture.dimensions()), (&8.into(), (300, 70)), "{api}");
        assert_eq!([picture.get_pixel(7, 7).0, picture.get_pixel(8, 8).0], [[255; 3], [7, 0, 255]], "{api}");
    }
}

#[test]
fn vkcube_runs_with_no_refusal_and_no_note() {
    let output = succeeds(&mut run_on_x11(&tempfile::tempdir().unwrap(), "-- vkcube --c 5"));
    assert!(!said(&output).contains("wavelens:"), "{}", said(&output));
}

#[test]
fn the_render_node_answers_as_the_kernel_does() {
    succeeds(&mut run(&built("ioctls", "-I/usr/include/libdrm -ldrm -lpthread"), "-- ./ioctls"));
}

#[test]
fn the_programs_status_is_passed_through_and_refusals_are_listed() {
    let folder = built("quadrants", "-lEGL -lGLESv2");
    assert_eq!(run(&folder, "-- ./quadrants 1 crash").output().unwrap().status.code(), Some(128 + 11));
    let idle = run(&folder, "-- false").output().unwrap();
    assert_eq!(idle.status.code(), Some(1));
    assert!(said(&idle).contains("nothing ran on the GPU"), "{}", said(&idle));
    let refused = said(&succeeds(&mut run(&folder, "--slot-limit 0 -- ./quadrants 3 exit")));
    assert!(refused.contains("wavelens: refused: event ") && refused.contains("buffer_slots"), "{refused}");
}

#[test]
fn killing_wavelens_ends_a_program_that_sleeps_and_leaves_a_capture_that_opens() {
    let folder = counters();
    let mut command = run(&folder, &format!("-o {CAPTURE} -- ./counters 2 hang"));
    let mut wavelens = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(wavelens.stdout.take().unwrap()).lines();
    assert!(lines.nth(1).is_some());
    wavelens.kill().and_then(|()| wavelens.wait()).unwrap();
    // The pipe closes when the program ends.
    let killed = Instant::now();
    assert!(lines.next().is_none() && killed.elapsed() < Duration::from_secs(60));

    crate::binary().args(["replay", CAPTURE, "--png", "out.png"]).current_dir(&folder).output().unwrap();
    assert_eq!(image::open(folder.path().join("out.png")).unwrap().into_rgb8().get_pixel(1, 1).0, [0, 3, 9]);
}
