//! `wavelens shader` and `wavelens opcodes`.

use std::path::Path;

use serde_json::{Value, json};

/// `s_add_u32 s0, s0, 64`, two loads through s[0:3], and `s_endpgm`.
const SHARED: &str = "8000c000 f4200a00 fa000000 f4200b00 fa000004 bf810000";
const TRAP: &str = "bf920002 bf810000";

/// The exit status, stdout and stderr.
fn run(folder: &Path, arguments: &str) -> (i32, String, String) {
    let output = crate::binary().current_dir(folder).args(arguments.split(' ')).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    folder
}

fn objects(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn json_has_an_object_for_each_usable_file() {
    let folder = folder(&[("a.hex", SHARED), ("b.hex", "oops"), ("c.hex", TRAP)]);
    let (status, out, errors) =
        run(folder.path(), "shader a.hex b.hex c.hex --stage cs --wave 32 --user-sgprs 0x10 --json");
    assert_eq!((status, &*errors), (2, "wavelens: b.hex: line 1: `oops` is not hex\n"));
    let [first, second] = &objects(&out)[..] else { panic!("{out}") };
    assert_eq!((&first["verdict"], &first["blocks"]), (&json!("translates"), &json!(1)));
    assert_eq!(first["slots"], json!([{"kind": "computed", "accesses": [4, 12], "reach": 8, "through": "s[0:3]"}]));
    assert_eq!(
        (&second["verdict"], &second["refusals"][0]["kind"]),
        (&json!("refused"), &json!("unsupported_instruction"))
    );
}

#[test]
fn the_limit_and_sharing_decide_the_exit_status() {
    let folder = folder(&[("a.hex", SHARED)]);
    assert_eq!(run(folder.path(), "shader a.hex --slot-limit 1").0, 0);
    let (status, out, _) = run(folder.path(), "shader a.hex --slot-limit 1 --no-sharing");
    assert!(status == 1 && out.contains("error[buffer_slots]: the program needs 2 buffer slots"), "{out}");
}

#[test]
fn identical_dumps_count_once_in_the_census() {
    let folder = folder(&[("a.hex", SHARED), ("b.hex", TRAP), ("c.hex", TRAP)]);
    let (status, out, _) = run(folder.path(), "shader . --census --json");
    let census = &objects(&out)[0];
    assert_eq!((status, &census["programs"], &census["identical"]), (1, &json!(2), &json!(1)));
}

#[test]
fn disassembly_covers_the_whole_file_but_only_reachable_words_count() {
    let folder = folder(&[("a.hex", "bf810000 bf800001 ffffffff"), ("b.hex", "ffffffff bf810000")]);
    assert_eq!(
        run(folder.path(), "shader a.hex --disassemble"),
        (0, "s_endpgm\ns_nop 1\n.long 0xffffffff\n".into(), String::new())
    );
    assert_eq!(run(folder.path(), "shader b.hex --disassemble").0, 1);
}

#[test]
fn the_translation_is_valid_wgsl_and_spirv() {
    // `buffer_store_dword v0, v0, s[0:3], 0 offen`
    let folder = folder(&[("a.hex", "e0701000 80000000 bf810000")]);
    let module = naga::front::wgsl::parse_str(&run(folder.path(), "shader a.hex --wgsl").1).unwrap();
    assert_eq!(module.entry_points[0].stage, naga::ShaderStage::Compute);
    assert!(run(folder.path(), "shader a.hex --ir").1.contains("Store b32 buffer0, offset %"));
    assert_eq!(run(folder.path(), "shader a.hex --spirv a.spv").0, 0);
    assert!(std::fs::read(folder.path().join("a.spv")).unwrap().starts_with(&0x0723_0203_u32.to_le_bytes()));
}

#[test]
fn our_own_opcode_list_gives_our_own_census() {
    let folder = folder(&[("a.hex", SHARED), ("c.hex", TRAP)]);
    std::fs::write(folder.path().join("ours.list"), run(folder.path(), "opcodes --list").1).unwrap();
    let ours = run(folder.path(), "shader . --census --json");
    assert_eq!(ours, run(folder.path(), "shader . --supported ours.list --json"));
    let blocker = json!({"cause": "s_trap", "programs": 1, "only_blocker_of": 1, "uses": 0, "clear_after": 2});
    assert_eq!(objects(&ours.1), [json!({"programs": 2, "clear": 1, "blockers": [blocker], "identical": 0})]);
}

#[test]
fn nine_in_ten_opcodes_translate() {
    let opcodes = objects(&run(Path::new("."), "opcodes --json").1);
    let translating = opcodes.iter().filter(|opcode| opcode["translates"] == true).count();
    assert!(opcodes.len() > 1000 && 10 * translating >= 9 * opcodes.len());
}
