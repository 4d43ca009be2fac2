//! Bare words, raw or as hex text. They are packets, or else programs.

use anyhow::{anyhow, bail, ensure};

use super::{Contents, Format, Input, agc, hex, packets, split, words_of};
use crate::shader::Dump;

pub const FORMAT: Format = Format { name: "bare words", recognises: |_| true, read };
pub const S_ENDPGM: u32 = 0xbf81_0000;

fn read(input: &Input) -> anyhow::Result<Contents> {
    if input.text.is_empty() {
        return read_words(input, input.bytes);
    }
    let bytes = hex::bytes(&input.text).map_err(|error| {
        match input.text.lines().any(|line| line.trim_start().starts_with("s_endpgm")) {
            true => anyhow!("this is assembly text without its words; assemble it, or list it with llvm-objdump -d"),
            false => error,
        }
    })?;
    // The dump may be of a file in any of the binary formats.
    let dumped = Input::new(input.path, &bytes, input.read_other);
    if dumped.text.is_empty() { dumped.parse() } else { read_words(input, &bytes) }
}

fn read_words(input: &Input, bytes: &[u8]) -> anyhow::Result<Contents> {
    let words = words_of(bytes);
    ensure!(!words.is_empty(), "the file holds no whole word of code");
    if packets::is_stream(&words) {
        return Ok(Contents::Packets(packets::stream(input, words)));
    }
    ensure!(
        words.contains(&S_ENDPGM) || !words.contains(&S_ENDPGM.swap_bytes()),
        "the bytes of each word are in the wrong order: s_endpgm is the word bf810000, or the bytes 00 00 81 bf"
    );
    if !words.contains(&S_ENDPGM) && is_nearly_text(bytes) {
        bail!("this is text with a zero byte or another control character in it, or UTF-16 without a byte order mark");
    }
    let mut dump = Dump::new(input.path, words);
    agc::apply_header_beside(input, &mut dump);
    Ok(Contents::Programs(split::at_aligned_entries(dump)))
}

fn is_nearly_text(bytes: &[u8]) -> bool {
    let printable = bytes.iter().filter(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()).count();
    printable >= 16 && 20 * printable >= 19 * bytes.iter().filter(|&&byte| byte != 0).count()
}
