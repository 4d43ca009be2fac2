//! `advise`, on the compiled kernels in `tests/captures`.

use serde_json::{Value, json};

/// The exit status, stdout and stderr.
fn advise(kernel: &str, options: &str) -> (i32, String, String) {
    let capture = format!("{}/tests/captures/{kernel}_w32.pm4log.zst", env!("CARGO_MANIFEST_DIR"));
    let mut command = crate::binary();
    let output = command.args(["advise", &capture]).args(options.split(' ')).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn a_finding_names_its_instruction_and_the_basis_of_each_fact() {
    let (status, out, _) = advise("scatter_image", "--waves 16");
    let expected = "
  typed_store: A store converts to a format
    at 0x00ec
    from the code: image_store writes the 128x128 8_8_8_8_UNORM image, converting each value; it is typed, plain.
    measured: No two touch the same texel or word, among the sampled 8 groups that ran.
";
    assert!(status == 0 && out.contains(expected) && out.ends_with("events examined: 2; findings: 5\n"), "{out}");
}

#[test]
fn json_has_the_settings_the_figures_and_the_times() {
    let (_, out, said) =
        advise("scatter_buffer", "--event 2 --event 1 --cache 32KiB --line 64 --waves 4 --time --json");
    let report: Value = serde_json::from_str(&out).expect(&said);
    assert_eq!(report["settings"], json!({"cache": {"bytes": 32768, "line_bytes": 64}, "waves": 4}));
    let [scatter, copy] = [0, 1].map(|n| &report["events"][n]);
    let lines = |event: &Value| event["programs"][0]["stores"][0]["lines_per_wave"].as_f64();
    assert_eq!((lines(scatter), lines(copy)), (Some(32.0), Some(2.0)));
    assert_eq!(scatter["programs"][0]["findings"][0]["kind"], "scattered_store");
    assert_eq!((&scatter["time"]["runs"], &copy["time"]["runs"]), (&json!(15), &json!(15)));
}

#[test]
fn an_unusable_call_names_its_cause() {
    for (options, cause) in [
        ("--line 100", "a cache line is a power of two from 16 to 4096 bytes, not 100"),
        ("--event 0", "event 0 is not a draw or a dispatch"),
        ("--event 9", "there is no event 9"),
        ("--waves 99999", "--waves is at most 16384"),
    ] {
        let (status, out, said) = advise("scatter_buffer", options);
        assert!(status == 2 && out.is_empty() && said.contains(cause), "{options}: {said}");
    }
}
