//! `convert`, and `--memory` on the commands that replay.

use crate::replay::{Folder, SAMPLE};

/// DMA_DATA: copies 8 bytes from 0x2000 to 0x3000.
const COPY: &[u8] = b"c0055000 00000000 00002000 00000000 00003000 00000000 00000008";

#[test]
fn a_stream_runs_with_its_memory_and_converts_to_a_capture_that_does_the_same() {
    let folder = Folder::new();
    folder.write("copy.txt", COPY);
    folder.write("raw.bin", b"12345678");
    folder.write("patch.hex", b"64636261 # abcd");
    assert_eq!(folder.run("replay copy.txt").status, 1);
    let stream = "copy.txt --memory 0x2000=raw.bin --memory 0x2004=patch.hex --memory 0x3000:8";
    for output in ["a.pm4log", "a.pm4log.zst"] {
        assert_eq!(folder.run(&format!("convert {stream} -o {output}")).status, 0);
    }
    assert!(folder.read("a.pm4log").starts_with(b"PM4LOG1\n") && folder.read("a.pm4log.zst")[0] == 0x28);
    for (index, input) in [stream, "a.pm4log", "a.pm4log.zst"].into_iter().enumerate() {
        let ran = folder.run(&format!("replay {input} --dump 0x3000:8=out{index}"));
        assert_eq!((ran.status, folder.read(&format!("out{index}"))), (0, b"1234abcd".to_vec()), "{}", ran.stderr);
    }
    assert_eq!(folder.run("convert sample.pm4log -o copy.pm4log").status, 0);
    assert_eq!(folder.read("copy.pm4log"), SAMPLE);

    for (words, message) in [
        (format!("convert {stream} -o raw.bin"), "that would replace the input raw.bin"),
        ("replay sample.pm4log --memory 0:8".to_owned(), "a capture states its own chip, dialect and memory"),
        ("replay copy.txt --memory 0=absent".to_owned(), "the memory in absent"),
        ("replay copy.txt --memory 0xfffffffffffc:8".to_owned(), "runs past the 48-bit address space"),
    ] {
        let ran = folder.run(&words);
        assert!(ran.status == 2 && ran.stderr.contains(message), "{words}: {}", ran.stderr);
    }
}

#[test]
fn a_dialect_stays_with_the_converted_capture() {
    let folder = Folder::new();
    // prosper's stall, which is a NOP with the code 0x21.
    folder.write("stall.txt", b"c0001084 00000000");
    assert_eq!(folder.run("replay stall.txt").status, 1);
    assert_eq!(folder.run("convert stall.txt --dialect prosper -o a.pm4log").status, 0);
    assert_eq!(folder.run("replay a.pm4log").status, 0);
}
