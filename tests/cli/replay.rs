//! `replay`, `events`, `export`, `residency` and `bench`, on the demo and on the frozen sample of the capture format.

use serde_json::{Value, json};
use tempfile::TempDir;

/// A folder with `demo.zst` and `sample.pm4log` in it, in which commands run.
pub struct Folder(pub TempDir);

pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}{}", self.stdout, self.stderr))
    }
}

pub const SAMPLE: &[u8] = include_bytes!("../samples/v1.pm4log");

impl Folder {
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("demo.zst", include_bytes!("../../resources/demo.pm4log.zst"));
        folder.write("sample.pm4log", SAMPLE);
        folder
    }

    pub fn write(&self, name: &str, bytes: &[u8]) {
        std::fs::write(self.0.path().join(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    pub fn picture(&self, name: &str) -> image::RgbImage {
        image::load_from_memory(&self.read(name)).unwrap().into_rgb8()
    }

    pub fn run(&self, words: &str) -> Outcome {
        let mut command = crate::binary();
        let output = command.args(words.split(' ')).current_dir(&self.0).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

fn squares() -> Vec<u8> {
    (0..32_u32).flat_map(|number| (number * number).to_le_bytes()).collect()
}

#[test]
fn the_frozen_sample_replays_with_these_json_fields() {
    let folder = Folder::new();
    let ran = folder.run("replay sample.pm4log --dump 0x300000:128=squares.bin --json");
    let expected = json!({
        "frames": 1, "events": 1, "draws": 0, "dispatches": 1, "translations": 1,
        "pipeline_builds": 1, "pipeline_drains": 0, "texture_uploads": 0, "uploaded_bytes": 0, "texture_drains": 0,
        "device_waits": 0, "kept_bytes": 0, "kept_textures": 0, "cached_pipelines": 1, "refusals": [], "notes": [], "remarks": [],
    });
    assert_eq!((ran.status, ran.json()), (0, expected));
    assert_eq!(folder.read("squares.bin"), squares());
}

#[test]
fn a_refusal_gives_status_1_and_names_its_event_stage_and_kind() {
    let ran = Folder::new().run("replay sample.pm4log --slot-limit 0 --json");
    let refusal = &ran.json()["refusals"][0];
    assert_eq!(ran.status, 1);
    assert_eq!(json!([refusal["event"], refusal["stage"], refusal["kind"]]), json!([0, "cs", "buffer_slots"]));
    assert!(refusal["offset"].is_u64() && ran.stderr.contains(refusal["message"].as_str().unwrap()), "{}", ran.stderr);
}

#[test]
fn an_unusable_input_or_call_gives_status_2_and_the_cause() {
    let folder = Folder::new();
    folder.write("notes.txt", b"not a capture at all");
    for (words, cause) in [
        ("replay absent.pm4log", "absent.pm4log cannot be opened"),
        ("replay notes.txt", "notes.txt cannot be opened: line 1: `not` is not hex"),
        ("replay sample.pm4log --frame 0x1", "there is no frame 1: the capture has 1"),
        ("replay demo.zst --frame 9999", "there is no frame 9999"),
        ("replay sample.pm4log --event 1", "there is no event 1: the capture has 1"),
        ("replay sample.pm4log --dump 0x300ff0:32=out.bin", "the memory at 0x301000 was not captured"),
        ("replay sample.pm4log --png out.png", "no colour surface has been drawn"),
        ("replay sample.pm4log --texture-budget lots", "is not a size"),
        ("replay sample.pm4log --adapter abacus", "no adapter's name contains \"abacus\""),
    ] {
        let ran = folder.run(words);
        assert!(ran.status == 2 && ran.stderr.contains(cause), "{words}: status {}, {}", ran.status, ran.stderr);
    }
}

#[test]
fn a_cut_capture_still_gives_what_is_readable() {
    let folder = Folder::new();
    folder.write("cut.pm4log", &SAMPLE[..SAMPLE.len() - 7]);
    let ran = folder.run("replay cut.pm4log --dump 0x300000:128=squares.bin");
    let message = format!("cut.pm4log: at byte {}: the capture is cut short", SAMPLE.len() - 20);
    assert!(ran.status == 2 && ran.stderr.contains(&message), "{}", ran.stderr);
    assert_eq!(folder.read("squares.bin"), squares());
}

#[test]
fn a_frame_is_saved_upright_or_flipped() {
    let folder = Folder::new();
    assert_eq!(folder.run("replay demo.zst --frame 0 --png up.png --json").json()["frames"], 1);
    folder.run("replay demo.zst --frame 0 --png down.png --flip-y");
    assert!(folder.picture("up.png") != folder.picture("down.png"));
    assert!(folder.picture("up.png") == image::imageops::flip_vertical(&folder.picture("down.png")));
}

#[test]
fn events_are_listed_with_their_markers_packets_and_registers() {
    let ran = Folder::new().run("events sample.pm4log --packets --registers");
    for part in
        ["event 0       DISPATCH_DIRECT", "in \"fill the table\"", "x: 1  y: 1", "COMPUTE_NUM_THREAD_X = 0x00000020"]
    {
        assert!(ran.stdout.contains(part), "{part} is not in {}", ran.stdout);
    }
}

#[test]
fn a_bare_pm4_stream_opens_as_binary_or_hex() {
    let folder = Folder::new();
    let words = [0xc001_7900_u32, 0x242, 4, 0xc001_2d00, 3, 2, 0xc000_2f00, 5];
    folder.write("stream.bin", words.map(u32::to_le_bytes).as_flattened());
    folder.write("stream.txt", words.map(|word| format!("{word:#010X},\r\n")).concat().as_bytes());
    let listing = folder.run("events stream.bin --packets").stdout;
    assert!(listing.contains("3 vertices") && listing.contains("VGT_PRIMITIVE_TYPE = 0x00000004"), "{listing}");
    assert!(listing.ends_with("instances: 5\n      VGT_NUM_INSTANCES = 0x00000005 NUM_INSTANCES=5\n"), "{listing}");
    assert_eq!(folder.run("events stream.txt --packets").stdout, listing);
}

#[test]
fn an_exported_dispatch_replays_by_itself() {
    let folder = Folder::new();
    assert_eq!(folder.run("export sample.pm4log --event 0 -o one.zst").status, 0);
    assert_eq!(folder.run("replay one.zst --dump 0x300000:128=squares.bin").status, 0);
    assert_eq!(folder.read("squares.bin"), squares());
}

#[test]
fn residency_gives_the_same_counts_as_json_and_as_csv() {
    let folder = Folder::new();
    let findings = folder.run("residency sample.pm4log --rounds 2 --json").json();
    assert_eq!(
        json!([findings["policies"][2]["policy"], findings["policies"][2]["pipeline_builds"]]),
        json!(["lru", 1])
    );
    assert_eq!(json!([findings["rounds"][1]["policy"], findings["rounds"][1]["rounds"]]), json!(["per_pipeline", 2]));
    let csv = folder.run("residency sample.pm4log --csv").stdout;
    let heading =
        "policy,texture_uploads,uploaded_bytes,pipeline_builds,texture_drains,pipeline_drains,device_waits,peak_bytes";
    assert_eq!(
        csv.lines().take(4).collect::<Vec<_>>(),
        [heading, "keep,0,0,1,0,0,0,0", "per_pipeline,0,0,1,0,0,0,0", "lru,0,0,1,0,0,0,0"]
    );
}

#[test]
fn bench_reports_phases_that_are_parts_of_the_whole() {
    let figures = Folder::new().run("bench sample.pm4log --json").json();
    let phases: f64 = figures["phases_ms"].as_object().unwrap().values().filter_map(Value::as_f64).sum();
    assert!(phases > 0.0 && phases <= figures["replay_ms"].as_f64().unwrap(), "{figures}");
    assert!(figures["median_frame_ms"].is_f64() && figures["slowest_jump_ms"].is_f64(), "{figures}");
}

#[test]
fn events_says_why_a_draw_shows_nothing_and_finds_the_first_nan() {
    let folder = Folder::new();
    let funnel = folder.run("events demo.zst --event 2274 --why --json").json();
    let register = &funnel["cause"]["registers"][0];
    assert_eq!(
        funnel["steps"][0],
        json!({"step": "vertices", "lost": null, "left": 672, "exact": true, "counted_by": "packet"})
    );
    assert_eq!(
        json!([
            funnel["ends_at"],
            register["register"],
            register["field"],
            register["value"],
            register["set_by"]["event"]
        ]),
        json!(["masked", "CB_TARGET_MASK", "TARGET0_ENABLE", 0, 2274])
    );
    assert_eq!(folder.run("events demo.zst --frame 36 --first-nan --json").json()["found"]["event"], 2275);
    assert_eq!(
        folder.run("events sample.pm4log --first-nan").stdout,
        "no event puts a NaN into a floating-point target\n"
    );
    let dispatch = folder.run("events sample.pm4log --event 0 --why");
    assert!(dispatch.status == 2 && dispatch.stderr.contains("event 0 is not a draw"), "{}", dispatch.stderr);
}

#[test]
fn the_log_names_what_its_level_asks_for() {
    let folder = Folder::new();
    let log = |filter| {
        let mut command = crate::binary();
        let output = command.args(["replay", "demo.zst"]).env("WAVELENS_LOG", filter).current_dir(&folder.0).output();
        String::from_utf8(output.unwrap().stderr).unwrap()
    };
    let (info, debug) = (log("wavelens=info"), log("wavelens=debug"));
    assert!(["opened the device", "refused", "drained"].iter().all(|line| info.contains(line)), "{info}");
    assert!(!info.contains("translated a program") && debug.contains("translated a program"), "{debug}");
    assert!(log("wavelens=loud").contains("WAVELENS_LOG is not a filter"));
}
