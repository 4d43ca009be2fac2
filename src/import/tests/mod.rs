//! Each format has a writer here. Random contents must come back as they went in, and damaged files must not panic.

mod hex_text;
mod programs;
mod streams;

use std::fs;

use fastrand::Rng;

use super::*;
use crate::isa::{Target, WaveSize};
use crate::refusal::Stage;
use crate::shader::Choices;

const S_ENDPGM: u32 = 0xbf81_0000;
/// `s_mov_b32 s0, 0x80`, then `s_nop 0` and `s_endpgm`.
const WORDS: [u32; 4] = [0xbe80_03ff, 0x80, 0xbf80_0000, S_ENDPGM];

fn bytes_of(words: &[u32]) -> Vec<u8> {
    bytemuck::cast_slice(words).to_vec()
}

/// Each instruction's text and words.
fn random_program(rng: &mut Rng) -> Vec<(String, Vec<u32>)> {
    let count = rng.usize(1..40);
    let instruction = |_| match (rng.u8(..3), rng.u32(..100), rng.u32(1000..0x3000_0000)) {
        (0, register, literal) => {
            (format!("s_mov_b32 s{register}, {literal:#x}"), vec![0xbe80_03ff | register << 16, literal])
        }
        (1, register, _) => (format!("v_mov_b32_e32 v{register}, 0"), vec![0x7e00_0280 | register << 17]),
        _ => ("s_barrier".to_owned(), vec![0xbf8a_0000]),
    };
    (0..count).map(instruction).chain([("s_endpgm".to_owned(), vec![S_ENDPGM])]).collect()
}

fn random_code(rng: &mut Rng) -> Vec<u32> {
    code_of(&random_program(rng))
}

fn code_of(program: &[(String, Vec<u32>)]) -> Vec<u32> {
    program.iter().flat_map(|(_, words)| words.clone()).collect()
}

/// Reads the first of `files`, with the others beside it.
fn parse(files: &[(&str, &[u8])]) -> Result<Contents, String> {
    let read_other = |path: &Path| {
        let found = files.iter().find(|(name, _)| Path::new(name) == path);
        found.map(|(_, bytes)| bytes.to_vec()).ok_or(io::ErrorKind::NotFound.into())
    };
    Input::new(Path::new(files[0].0), files[0].1, &read_other).parse().map_err(|error| format!("{error:#}"))
}

fn programs_in(files: &[(&str, &[u8])]) -> Result<Vec<Dump>, String> {
    match parse(files)? {
        Contents::Programs(dumps) => Ok(dumps),
        _ => Err("no programs".to_owned()),
    }
}

fn programs(bytes: impl AsRef<[u8]>) -> Result<Vec<Dump>, String> {
    programs_in(&[("a", bytes.as_ref())])
}

fn words(bytes: impl AsRef<[u8]>) -> Result<Vec<u32>, String> {
    programs(bytes).map(|mut dumps| dumps.remove(0).words)
}

/// Runs a format's fuzz target on copies of a sound file with a few bytes changed, and some cut short.
fn survives_damage(format: &str, sound: &[u8]) {
    let mut rng = Rng::with_seed(1);
    for _ in 0..1500 {
        let mut bytes = sound.to_vec();
        for _ in 0..rng.usize(1..5) {
            let at = rng.usize(..bytes.len());
            bytes[at] =
                [rng.u8(..), 0xff, bytes[rng.usize(..bytes.len())], bytes[rng.usize(..bytes.len())]][rng.usize(..4)];
        }
        bytes.truncate(if rng.u8(..4) == 0 { rng.usize(..bytes.len()) } else { usize::MAX });
        crate::fuzz::import(format, &bytes);
    }
}

#[test]
fn every_format_has_a_fuzz_target() {
    for (name, _) in FORMATS {
        let target = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("fuzz/targets/{name}.rs"));
        assert!(fs::read_to_string(target).unwrap().contains(&format!("import(\"{name}\"")));
    }
}

#[test]
fn what_is_not_read_is_named() {
    let ps4_shader = [&bytes_of(&WORDS)[..], b"OrbShdr\x07"].concat();
    for (bytes, name) in [
        (&b"PRGPCAP\0\x37\0\0\0"[..], "a prosper capture"),
        (b"PRGBNDL\0\x02\0\0\0", "a prosper bundle"),
        (b"\x03\x02\x23\x07\0\0\x01\0", "SPIR-V"),
        (b"03 02 23 07 00 00 01 00", "SPIR-V"),
        (&ps4_shader, "a PS4 shader"),
        (b"; umr\nVRAM@0x1000 = { bf810000 }", "a test log of umr"),
        (b"------------------ IB begin ------------------\nc0001000 NOP", "a command buffer as Mesa decodes it"),
        (b"main:\n  s_nop 0\n  s_endpgm\n", "assembly text without its words"),
        (b"be8003ff 00000080\0 bf800000 bf810000", "text with a zero byte"),
    ] {
        let message = words(bytes).unwrap_err();
        assert!(message.starts_with(&format!("this is {name}")), "{message}");
    }
}

#[test]
fn a_folder_gives_its_dumps_in_order_and_lists_what_it_skipped() {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir(root.path().join("more")).unwrap();
    for (name, text) in
        [("more/a.HEX", "bf810000"), ("b.txt", "bf810000"), ("notes.txt", "hello"), ("c.png", "x"), ("._b.txt", "x")]
    {
        fs::write(root.path().join(name), text).unwrap();
    }
    let Ok(Contents::Folder(folder)) = read(root.path()) else { panic!("not taken for a folder") };
    assert_eq!(folder.dumps.iter().map(Dump::name).collect::<Vec<_>>(), ["b.txt", "a.HEX"]);
    assert_eq!(
        folder.skipped.iter().map(|(_, why)| why.to_string()).collect::<Vec<_>>(),
        ["line 1: `hello` is not hex"]
    );
}
