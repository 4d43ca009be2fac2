use std::process::Command;

use super::*;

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
            "1234 bf81",
            "line 1: `1234` has 4 digits, so its base or byte order is unclear; give hex bytes of 2 digits or words of 8",
        ),
        ("bf800000\n00 00 81 bf", "line 2: `00` looks like a byte or an offset among words"),
        ("0000 bf800000\n0100 bf810000", "line 1: `0000` looks like a byte or an offset among words"),
        ("bf800000|bf810000", "line 1: `bf800000|bf810000` is not hex"),
        ("pc=100 bf810000", "line 1: `pc=100` is not hex"),
        ("bf800000; bf810000", "line 1: words follow `;`, which starts a comment; separate them with spaces or commas"),
        (
            "bf800000\n*\nbf810000",
            "line 2: `*` stands for repeated lines, and the offsets do not say how many; dump with -v",
        ),
        ("0000: bf800000\n0004: bf800000\n0100: bf810000", "line 3: the offset does not follow from the line before"),
        ("{0xbe8003ff, 128, 0xbf810000}", "line 1: `128` has no 0x among numbers that have one, so it may be decimal"),
        (
            "000081bf",
            "the bytes of each word are in the wrong order: s_endpgm is the word bf810000, or the bytes 00 00 81 bf",
        ),
        ("# nothing\n", "the file holds no whole word of code"),
    ] {
        assert_eq!(words(text), Err(message.to_owned()), "{text}");
    }
}

/// What a real tool prints for `bytes`.
fn dumped(tool: &str, bytes: &[u8]) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    let mut words = tool.split(' ');
    let output = Command::new(words.next().unwrap()).args(words).arg(file.path()).output().expect(tool);
    assert!(output.status.success(), "{tool}");
    output.stdout
}

#[test]
fn every_form_of_xxd_od_and_hexdump_gives_the_same_words_or_a_message() {
    let read = "xxd; xxd -u; xxd -a; xxd -d; xxd -i; xxd -p; xxd -g0; xxd -g1; xxd -g4; xxd -g8; xxd -c4; xxd -c32 -g4; \
        xxd -e; xxd -e -g2; xxd -e -g8; od -v -tx4; od -v -tx1; od -v -x; od -v -Ax -tx1z; od -Ax -tx4z; od -v -Ad -tx4; \
        od -v -An -tx4; od -v -An -tx1; hexdump -C; hexdump -Cv; hexdump -v";
    let may_be_refused = "od -tx4; od; od -v -b; od -v -tu1; od -v -tu2; od -v -An -tu2; od -v -td4; od -v -An -tx2; \
        od -An -tx4; od -v -tx4 --endian=big; od -v -c; xxd -b; xxd -p -c4; hexdump";
    let mut rng = Rng::with_seed(2);
    for round in 0..12 {
        // Constants with characters that look like comments, and lines that repeat.
        let constants = [&b"/* ;# */ |x|  >y<  41 42"[..], &[0; 80], b"*/ !"].concat();
        let mut bytes =
            [bytes_of(&random_code(&mut rng)), if round % 2 == 0 { constants } else { Vec::new() }].concat();
        bytes.resize(bytes.len().next_multiple_of(8).max(16), 0);
        for tool in read.split("; ") {
            assert_eq!(words(dumped(tool, &bytes)), Ok(words_of(&bytes)), "{tool}");
        }
        for tool in may_be_refused.split("; ") {
            assert!(words(dumped(tool, &bytes)).ok().is_none_or(|words| words == words_of(&bytes)), "{tool}");
        }
    }
}

#[test]
fn damaged_text_gives_an_answer_or_a_message() {
    let code = [bytes_of(&WORDS), vec![0; 48], bytes_of(&WORDS)].concat();
    for tool in ["xxd -a", "xxd -e", "od -Ax -tx4z", "hexdump -C"] {
        survives_damage("words", &dumped(tool, &code));
    }
    survives_damage("words", "0000: be8003ff 00000080  s_mov_b32 /* é */\n0008 0xbf800000, ff03 80be |..|".as_bytes());
}
