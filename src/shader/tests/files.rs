use std::fs;

use super::*;
use crate::isa::object_for;
use crate::shader::dump::parse;

/// `s_mov_b32 s0, 0x80`, then `s_nop 0` and `s_endpgm`.
const WORDS: [u32; 4] = [0xbe80_03ff, 0x80, 0xbf80_0000, 0xbf81_0000];

fn programs(bytes: &[u8]) -> Result<Vec<Dump>, String> {
    match parse(Path::new("a"), bytes).map_err(|error| error.to_string())? {
        Contents::Programs(dumps) => Ok(dumps),
        _ => Err("no programs".to_owned()),
    }
}

fn words(bytes: impl AsRef<[u8]>) -> Result<Vec<u32>, String> {
    programs(bytes.as_ref()).map(|mut dumps| dumps.remove(0).words)
}

#[test]
fn hex_text_is_read_as_people_paste_it() {
    for text in [
        "be8003ff 00000080  bf800000 bf810000",
        "\u{feff}0xBE8003FF,\r\n0X80,\r\n\r\n0xbf800000, 0xbf810000,\r\n",
        "be8003ff\r80\rbf800000\rbf810000",
        "# a dump\nbe8003ff 00000080 // s_mov_b32\nbf800000 ; s_nop 0\n/* the\nend */ bf810000",
        "static const uint32_t code[4] = {\n  0xbe8003ffu, 0x00000080u,\n  0xbf800000u, 0xbf810000u\n};",
        "0x0000: be8003ff 00000080  s_mov_b32 s0, 0x80\n0x0008: bf800000\ts_nop 0\n0x000c: bf810000",
        "0x800100 <main+0>:\t0xbe8003ff\t0x00000080\t0xbf800000\t0xbf810000",
        "00000000 be8003ff 00000080\n00000008 bf800000 bf810000\n00000010",
        "00801000 be8003ff\n00801004 00000080\n00801008 bf800000\n0080100c bf810000",
        "0000 be8003ff 00000080 bf800000 bf810000",
        "ff 03 80 be 80 00 00 00 00 00 80 bf 00 00 81 bf",
        "[0xff,0x3,0x80,0xbe,0x80,0,0,0]\n[0,0,0x80,0xbf,0,0,0x81,0xbf]",
        "00000000  ff 03 80 be 80 00 00 00  00 00 80 bf 00 00 81 bf  |................|\n00000010",
        "00000000: ff03 80be 8000 0000 0000 80bf 0000 81bf  ab;.#..  .......",
        "ff0380be80000000000080bf\n000081bf",
    ] {
        assert_eq!(words(text), Ok(WORDS.to_vec()), "{text}");
    }
    let utf16: Vec<u8> = "\u{feff}be8003ff 80 bf800000 bf810000".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(words(utf16), Ok(WORDS.to_vec()));
}

#[test]
fn text_that_is_wrong_or_unclear_is_rejected_with_its_line() {
    for (text, message) in [
        ("be8003ff\nbf81000g", "line 2: `bf81000g` is not hex"),
        (
            "0000 bf81",
            "line 1: `bf81` has 4 digits, so its byte order is unclear; give bytes of 2 digits or words of 8",
        ),
        ("bf800000\n00 00 81 bf", "line 2: `00` looks like a byte or an offset among words"),
        ("0000 bf800000\n0100 bf810000", "line 1: `0000` looks like a byte or an offset among words"),
        ("bf800000|bf810000", "line 1: `bf800000|bf810000` is not hex"),
        ("pc=100 bf810000", "line 1: `pc=100` is not hex"),
        ("bf800000; bf810000", "line 1: words follow `;`, which starts a comment; separate them with spaces or commas"),
        (
            "0000: bf800000\n*\n0100: bf810000",
            "line 2: `*` stands for repeated lines; dump them all, as `hexdump -v` does",
        ),
        (
            "000081bf",
            "the bytes of each word are in the wrong order: s_endpgm is the word bf810000, or the bytes 00 00 81 bf",
        ),
        ("# nothing\n", "the file holds no whole word of code"),
    ] {
        assert_eq!(words(text), Err(message.to_owned()), "{text}");
    }
}

#[test]
fn raw_words_may_be_followed_by_any_bytes() {
    assert_eq!(words([bytemuck::cast_slice(&WORDS), &b"Or"[..]].concat()), Ok(WORDS.to_vec()));
}

#[test]
fn an_object_gives_each_function_and_its_target() {
    let function = |name, code| format!(".globl {name}; .type {name},@function; {name}:; {code}; s_endpgm; ");
    let text = function("first", "s_nop 0") + &function("second", "s_nop 1");
    let dumps = programs(&object_for(&text, WaveSize::Wave32, Target::Gfx1013)).unwrap();
    let found: Vec<_> = dumps.iter().map(|dump| (dump.name(), dump.words[0], dump.stated.target)).collect();
    let target = Some(Target::Gfx1013);
    assert_eq!(found, [("a:first".to_owned(), 0xbf80_0000, target), ("a:second".to_owned(), 0xbf80_0001, target)]);

    let mut object = object_for("s_endpgm", WaveSize::Wave32, Target::Gfx1030);
    assert_eq!(words(&object), Ok(vec![0xbf81_0000]));
    const FLAGS: usize = 48;
    object[FLAGS] = 0x41;
    let message = "the ELF file is for an AMD GPU (EF_AMDGPU_MACH 0x41) that is neither gfx103x nor gfx1013";
    assert_eq!(words(&object), Err(message.to_owned()));
}

#[test]
fn damaged_files_give_an_answer_or_a_message() {
    let object = object_for(
        ".type f,@function; f:; s_endpgm; .type g,@function; g:; s_endpgm",
        WaveSize::Wave32,
        Target::Gfx1030,
    );
    let text = "0000: be8003ff 00000080  s_mov_b32 /* é */\n0008 0xbf800000, ff03 80be |..|".as_bytes();
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..20_000 {
        let mut bytes = [&object[..], text][round % 2].to_vec();
        for _ in 0..rng.usize(1..6) {
            let at = rng.usize(..bytes.len());
            bytes[at] = if rng.bool() { rng.u8(..) } else { bytes[rng.usize(..bytes.len())] };
        }
        bytes.truncate(if rng.u8(..4) == 0 { rng.usize(..bytes.len()) } else { usize::MAX });
        match programs(&bytes) {
            Ok(dumps) => assert!(dumps.iter().all(|dump| !dump.words.is_empty())),
            Err(message) => assert!(!message.is_empty()),
        }
    }
}

#[test]
fn a_packet_stream_becomes_a_capture() {
    let Ok(Contents::Packets(capture)) =
        parse(Path::new("a"), b"c0016900 00000000 00000001  c0012d00 00000003 00000002")
    else {
        panic!("not taken for packets");
    };
    let status = crate::capture::Capture::from_bytes(capture).unwrap().wait();
    assert_eq!(status.frames, 1);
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
