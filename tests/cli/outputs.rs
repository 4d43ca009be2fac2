//! What every command promises about the files that it writes and the text that it prints.

use std::fs;
use std::process::Output;

use crate::replay::{Folder, SAMPLE};

const S_ENDPGM: [u8; 4] = [0, 0, 0x81, 0xbf];

fn run(folder: &Folder, words: &str, prepare: impl FnOnce(&mut std::process::Command)) -> Output {
    let mut command = crate::binary();
    prepare(command.args(words.split(' ')).current_dir(&folder.0));
    command.output().unwrap()
}

#[test]
fn no_command_replaces_its_input() {
    let folder = Folder::new();
    fs::create_dir(folder.0.path().join("dumps")).unwrap();
    folder.write("dumps/a_cs.bin", &S_ENDPGM);
    for words in [
        "export sample.pm4log --event 0 -o ./sample.pm4log",
        "replay sample.pm4log --dump 0x300000:16=sample.pm4log",
        "replay demo.zst --frame 0 --png demo.zst",
        "shader sample.pm4log --spirv sample.pm4log",
        "shader dumps --spirv dumps/a_cs.bin",
    ] {
        let ran = folder.run(words);
        assert!(ran.status == 2 && ran.stderr.contains("that would replace the input"), "{words}: {}", ran.stderr);
    }
    assert_eq!((folder.read("sample.pm4log"), folder.read("dumps/a_cs.bin")), (SAMPLE.to_vec(), S_ENDPGM.to_vec()));
    assert!(folder.read("demo.zst") == include_bytes!("../../resources/demo.pm4log.zst"));
}

#[cfg(target_os = "linux")]
#[test]
fn pipes_and_devices_are_written_in_place() {
    let folder = Folder::new();
    folder.write("a_cs.bin", &S_ENDPGM);
    let piped = run(&folder, "shader a_cs.bin --spirv /dev/stdout", |_| {}).stdout;
    assert_eq!(piped[..4], 0x0723_0203_u32.to_le_bytes());

    folder.write("log", b"earlier");
    let log = fs::File::options().append(true).open(folder.0.path().join("log")).unwrap();
    run(&folder, "shader a_cs.bin --spirv /dev/stdout", |command| _ = command.stdout(log));
    assert_eq!(folder.read("log"), [&b"earlier"[..], &piped].concat());

    let full = folder.run("replay demo.zst --frame 0 --png /dev/full");
    assert!(full.status == 2 && full.stderr.contains("/dev/full cannot be written: No space"), "{}", full.stderr);
}

#[cfg(unix)]
#[test]
fn control_characters_in_names_are_escaped() {
    const NAME: &str = "a\x1b[31m\u{9b}\nb";
    let folder = Folder::new();
    // s_trap is refused, which prints the name in more places.
    folder.write(NAME, &[[2, 0, 0x92, 0xbf], S_ENDPGM].concat());
    for words in
        ["shader @", "shader @ --listing", "shader @ --markdown", "shader @ --census", "replay @x", "bench a @"]
    {
        let ran = folder.run(&words.replace('@', NAME));
        let text = ran.stdout + &ran.stderr;
        assert!(text.contains(r"a\u{1b}[31m\u{9b}\nb") && !text.contains(['\x1b', '\u{9b}']), "{words}: {text}");
    }
}

#[test]
fn a_closed_stderr_changes_neither_the_result_nor_the_status() {
    let folder = Folder::new();
    folder.write("a_cs.bin", &S_ENDPGM);
    for (words, status) in [("shader a_cs.bin --wgsl", 0), ("events sample.pm4log", 0), ("replay absent", 2)] {
        let (_, closed) = std::io::pipe().unwrap();
        let ran = run(&folder, words, |command| _ = command.stderr(closed).env("WAVELENS_LOG", "wavelens=debug"));
        assert_eq!((ran.status.code(), ran.stdout), (Some(status), folder.run(words).stdout.into_bytes()), "{words}");
    }
}

#[cfg(unix)]
#[test]
fn a_missing_temporary_folder_is_named() {
    let ran = run(&Folder::new(), "replay demo.zst", |command| _ = command.env("TMPDIR", "absent"));
    let message = String::from_utf8(ran.stderr).unwrap();
    assert!(
        message.contains("the temporary folder absent cannot be written") && message.contains("TMPDIR"),
        "{message}"
    );
}
