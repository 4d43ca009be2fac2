//! `compare` and `trace`, on the example emulator and on the frozen samples.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

/// Gives the exit status, stdout and stderr.
fn run(mut command: Command, folder: &Path, words: &str) -> (i32, String, String) {
    let output = command.args(words.split(' ')).current_dir(folder).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn wavelens(folder: &Path, words: &str) -> (i32, String, String) {
    run(crate::binary(), folder, words)
}

fn json(folder: &Path, words: &str) -> (i32, Value) {
    let (status, stdout, stderr) = wavelens(folder, &format!("{words} --json"));
    (status, serde_json::from_str(&stdout).unwrap_or_else(|error| panic!("{error}: {stderr}")))
}

fn samples() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("squares"), include_bytes!("../samples/v1.pm4log")).unwrap();
    std::fs::write(folder.path().join("game"), include_bytes!("../samples/observed.pm4log.zst")).unwrap();
    folder
}

#[test]
fn the_example_emulator_s_fault_is_named_whichever_compiler_built_it() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for (compiler, options, checked) in [("gcc", "", 2), ("g++", " --each-draw", 14)] {
        let emulator = crate::compile_c(compiler, "examples/emulator/emulator.c", folder);
        let emulate = |words: &str| run(Command::new(&emulator), folder, &format!("{words}{options}"));
        assert_eq!(emulate("faulty"), (0, "ran 6 frames\n".into(), String::new()));
        let (status, found) = json(folder, "compare faulty");
        let first = &found["differences"][0];
        assert_eq!(
            (status, &found["checked"], &first["event"], &first["suspects"][0]["event"]),
            (1, &json!(checked), &json!(3), &json!(3))
        );
        assert_eq!(
            (&first["address"], &first["only_suspects_use"]["opcodes"]),
            (&json!(0x2_0001_0000_u64), &json!(["v_fract_f32"]))
        );

        emulate("mended --mended");
        assert_eq!(
            json(folder, "compare mended"),
            (0, json!({ "checked": checked, "differences": [], "unchecked": [] }))
        );
        let full = (0, "ran 6 frames\n".into(), "the capture stopped: No space left on device\n".into());
        assert_eq!(emulate("/dev/full"), full);
    }
}

#[test]
fn the_frozen_sample_s_observations_name_the_draw_and_its_program() {
    let (status, text, _) = wavelens(samples().path(), "compare game --frame 0");
    assert_eq!(
        (status, text.lines().next()),
        (1, Some("event 3 (DRAW_INDEX_AUTO, vs corners, ps stripes), frame 0")),
        "{text}"
    );
    assert!(text.contains("v_fract_f32") && text.contains("checked: 7;"), "{text}");
}

#[test]
fn expected_files_need_no_observations() {
    let folder = samples();
    let folder = folder.path();
    let mut squares = Vec::from_iter((0..32_u32).flat_map(|number| (number * number).to_le_bytes()));
    std::fs::write(folder.join("right"), &squares).unwrap();
    squares[42] ^= 1;
    std::fs::write(folder.join("wrong"), &squares).unwrap();
    assert_eq!(json(folder, "compare squares --expect 0x300000=right").0, 0);
    let (status, found) = json(folder, "compare squares --frame 0 --expect 0x300000=wrong");
    assert_eq!(
        (status, &found["differences"][0]["address"], &found["differences"][0]["event"]),
        (1, &json!(0x30_002a), &json!(0))
    );

    wavelens(folder, "replay game --event 2 --png early.png --flip-y");
    assert_eq!(json(folder, "compare game --event 2 --expect 0x200010000=early.png --flip-y").0, 0);
    assert_eq!(json(folder, "compare game --event 2 --expect 0x200010000=early.png").0, 1);
    for (words, cause) in [
        ("compare squares", "nothing to compare"),
        ("compare squares --expect 0x300000=absent", "absent cannot be read"),
        ("compare squares --expect 0x900000=right", "0x900000"),
        ("compare squares --expect 0x300000=early.png", "uses a surface at 0x300000"),
        ("compare squares --expect 0x300000=right --frame 1", "there is no frame 1"),
    ] {
        let (status, _, message) = wavelens(folder, words);
        assert!(status == 2 && message.contains(cause), "{words}: {status} {message}");
    }
}

#[test]
fn a_trace_has_each_instruction_s_results() {
    let folder = samples();
    let trace = |words: &str| -> Vec<Value> {
        let (status, stdout, stderr) = wavelens(folder.path(), &format!("trace {words}"));
        assert_eq!(status, 0, "{stderr}");
        stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    let pixel = trace("game --event 3 --pixel 99,60");
    let fract = json!({ "v0": format!("{:#010x}", (3.5_f32 / 32.0).to_bits()) });
    assert_eq!(
        (&pixel[3]["instruction"], &pixel[3]["offset"], &pixel[3]["registers"]),
        (&json!("v_fract_f32_e32 v0, v0"), &json!(8), &fract)
    );
    assert_eq!(pixel[6]["export"]["words"][0], fract["v0"]);
    assert_eq!(
        trace("game --event 0 --vertex 1")[11]["export"]["words"],
        json!(["0x3f800000", "0xbf800000", "0x00000000", "0x3f800000"])
    );
    assert_eq!(trace("squares --event 0 --group 0")[2]["registers"]["v2"][5], "0x00000019");
    let store = &trace("squares --event 0 --group 0,0,0 --lane 5")[3]["memory"];
    assert_eq!(
        (&store[0]["address"], &store[0]["words"], &store[1]),
        (&json!("0x300014"), &json!(["0x00000019"]), &Value::Null)
    );
    for words in [
        "game --event 3 --pixel 0,0",
        "game --event 3 --group 0",
        "squares --event 0 --group 0 --wave 1",
        "game --event 3",
    ] {
        assert_eq!(wavelens(folder.path(), &format!("trace {words}")).0, 2, "{words}");
    }
}
