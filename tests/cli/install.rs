//! What a new user runs first.

use std::process::Output;

fn wavelens(words: &[&str]) -> (Output, String) {
    let folder = tempfile::tempdir().unwrap();
    let output = crate::binary().args(words).current_dir(&folder).output().unwrap();
    let text = String::from_utf8(output.stdout.clone()).unwrap();
    (output, text)
}

#[test]
fn doctor_names_the_adapter_or_says_why_there_is_none() {
    let (output, text) = wavelens(&["doctor"]);
    assert!(output.status.success() && text.contains("\n  adapter  ") && text.contains("texels a side"), "{text}");
    let (output, text) = wavelens(&["doctor", "--adapter", "no such card"]);
    assert_eq!(output.status.code(), Some(2));
    assert!(
        text.contains("missing  no adapter's name contains \"no such card\"") && text.contains("Recording"),
        "{text}"
    );
}

#[test]
fn each_shell_gets_completions_for_the_subcommands_and_their_options() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let (output, text) = wavelens(&["completions", shell]);
        assert!(output.status.success() && text.contains("record") && text.contains("texture-budget"), "{shell}");
    }
}

#[test]
fn help_has_examples() {
    for words in [&["--help"][..], &["record", "--help"], &["live", "--help"], &["report", "--help"]] {
        assert!(wavelens(words).1.contains("Examples:\n  wavelens"), "{words:?}");
    }
}
