//! Hex text as people paste it: words or bytes, from a log, a C array, a debugger, `xxd`, `od` or `hexdump`.
//!
//! Text that could be read in two ways is rejected with its line, never guessed at.

mod characters;
mod lines;
mod offsets;

use anyhow::{anyhow, bail};

use self::characters::Orders;
use self::lines::{HexLine, Value};
use super::words::S_ENDPGM;
use super::{packets, words_of};

/// `text` has lines that end in `\n`.
pub fn bytes(text: &str) -> anyhow::Result<Vec<u8>> {
    let (text, shown) = characters::remove(text);
    let text = lines::without_block_comments(&text);
    let mut lines = lines::parse(&text)?;
    let has_colons = lines.iter().any(|line| line.offset.is_some());
    offsets::apply(&mut lines)?;
    let has_offsets = lines.iter().any(|line| line.offset.is_some());

    let values = || lines.iter().flat_map(|line| line.values.iter().map(move |value| (line, value)));
    let widest = lines::widest(&lines);
    let has_prefixes = values().any(|(_, value)| value.has_prefix);
    let unclear = || {
        let found = values().find(|(_, value)| value.digits.len() == widest);
        let (line, digits) = found.map_or((1, ""), |(line, value)| (line.number, &value.digits[..widest.min(24)]));
        anyhow!(
            "line {line}: `{digits}` has {widest} digits, so its base or byte order is unclear; give hex bytes of 2 \
             digits or words of 8"
        )
    };
    if shown.is_some() || widest > 16 || has_offsets && matches!(widest, 4 | 16) {
        let [as_printed, reversed] = [false, true].map(|reverses| groups(&lines, widest, reverses));
        let (as_printed, reversed) = (as_printed?, reversed?);
        let by_content = || Orders { as_printed: makes_sense(&as_printed), reversed: makes_sense(&reversed) }.only();
        // What `xxd` and `xxd -p` print unless they are told otherwise.
        let is_plain_xxd = widest > 16 || widest == 4 && has_colons && !has_prefixes;
        let by_form = (is_plain_xxd || as_printed == reversed).then_some(false);
        let reverses = shown.and_then(Orders::only).or_else(by_content).or(by_form).ok_or_else(unclear)?;
        return Ok(if reverses { reversed } else { as_printed });
    }
    if !(matches!(widest, 0..=2 | 8) || has_prefixes && matches!(widest, 5..=7)) {
        return Err(unclear());
    }
    for (line, &Value { digits, has_prefix }) in values() {
        let is_decimal = digits.bytes().all(|digit| digit.is_ascii_digit()) && digits.trim_start_matches('0').len() > 1;
        if has_prefixes && !has_prefix && digits.len() < 8 && is_decimal {
            bail!("line {}: `{digits}` has no 0x among numbers that have one, so it may be decimal", line.number);
        } else if widest > 2 && (2..8).contains(&digits.len()) && digits.starts_with('0') {
            // A word is printed with all its leading zeros or with none.
            bail!("line {}: `{digits}` looks like a byte or an offset among words", line.number);
        }
    }
    let size = if widest <= 2 { 1 } else { 4 };
    let line_bytes = |line: &HexLine| {
        let numbers = line.values.iter().map(|value| u32::from_str_radix(value.digits, 16).unwrap_or(0));
        Vec::from_iter(numbers.flat_map(|number| number.to_le_bytes().into_iter().take(size))).repeat(line.times)
    };
    Ok(lines.iter().flat_map(line_bytes).collect())
}

/// The bytes of a dump that prints them in groups. Only a line's last group may be short.
fn groups(lines: &[HexLine], widest: usize, reverses: bool) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for line in lines {
        let mut once = Vec::new();
        for (index, Value { digits, .. }) in line.values.iter().enumerate() {
            let is_whole = digits.len() == widest || widest > 16 || index + 1 == line.values.len();
            if !is_whole || digits.len() % 2 != 0 {
                bail!("line {}: a group has {} digits, and others have {widest}", line.number, digits.len());
            }
            once.extend(characters::group_bytes(digits, reverses));
        }
        bytes.extend(once.repeat(line.times));
    }
    Ok(bytes)
}

/// Whether the bytes are a program, packets or an ELF file.
fn makes_sense(bytes: &[u8]) -> bool {
    let words = words_of(bytes);
    words.contains(&S_ENDPGM) || packets::is_stream(&words) || bytes.starts_with(b"\x7fELF")
}
