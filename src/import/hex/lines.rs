//! Finds the numbers of each line among comments, punctuation and assembly text.

use anyhow::{Context, bail, ensure};

use crate::isa::Opcode;

pub struct HexLine<'a> {
    pub number: usize,
    pub offset: Option<Value<'a>>,
    pub values: Vec<Value<'a>>,
    /// A line with `*` follows, which stands for copies of this one.
    pub is_repeated: bool,
    /// How often the values stand in the file.
    pub times: usize,
}

#[derive(Clone, Copy)]
pub struct Value<'a> {
    /// All are hex digits.
    pub digits: &'a str,
    /// It was written with `0x`.
    pub has_prefix: bool,
}

impl<'a> Value<'a> {
    fn parse(token: &'a str) -> Option<Self> {
        let bare = token.strip_prefix("0x").or(token.strip_prefix("0X"));
        let digits = bare.unwrap_or(token).trim_end_matches(['u', 'U']);
        let is_hex = !digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        is_hex.then_some(Self { digits, has_prefix: bare.is_some() })
    }
}

/// The most digits that a value has.
pub fn widest(lines: &[HexLine]) -> usize {
    lines.iter().flat_map(|line| &line.values).map(|value| value.digits.len()).max().unwrap_or(0)
}

/// Keeps the line breaks, so that lines keep their numbers.
pub fn without_block_comments(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some((before, (comment, after))) =
        text.split_once("/*").and_then(|(before, rest)| Some((before, rest.split_once("*/")?)))
    {
        kept.extend([before, " "].into_iter().chain(comment.matches('\n')));
        text = after;
    }
    kept + text
}

/// The lines that have a number.
pub fn parse(text: &str) -> anyhow::Result<Vec<HexLine<'_>>> {
    let mut lines: Vec<HexLine> = Vec::new();
    for (number, text) in (1..).zip(text.lines()) {
        match lines.last_mut() {
            Some(last) if text.trim() == "*" => last.is_repeated = true,
            _ => {
                let line = parse_line(number, text).with_context(|| format!("line {number}"))?;
                lines.extend((line.offset.is_some() || !line.values.is_empty()).then_some(line));
            }
        }
    }
    Ok(lines)
}

fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let separates = |letter: char| letter.is_whitespace() || ",;[]{}()\"'".contains(letter);
    text.split(separates).filter(|token| !token.is_empty() && !matches!(*token, ".long" | ".byte"))
}

fn parse_line(number: usize, text: &str) -> anyhow::Result<HexLine<'_>> {
    let mut line = HexLine { number, offset: None, values: Vec::new(), is_repeated: false, times: 1 };
    let end = ["//", "#"].iter().filter_map(|mark| text.find(mark)).min().unwrap_or(text.len());
    let (mut text, remark) = text[..end].split_once(';').unwrap_or((&text[..end], ""));
    let is_word = |token| Value::parse(token).is_some_and(|value| value.digits.len() == 8);
    ensure!(
        tokens(text).next().is_none() || tokens(remark).next().is_none() || !tokens(remark).all(is_word),
        "words follow `;`, which starts a comment; separate them with spaces or commas"
    );
    if let Some((offset, rest)) = text.split_once(':').and_then(|(before, rest)| Some((offset(before)?, rest))) {
        (text, line.offset) = (rest, Some(offset));
    }
    text = without_assembly(text);
    if let Some((declared, values)) = text.split_once('=') {
        // `xxd -i` follows its array with the length.
        if declared.trim_end().to_ascii_lowercase().ends_with("_len") {
            return Ok(line);
        } else if values.trim().is_empty() || values.trim().starts_with(['{', '[']) {
            text = values;
        }
    }
    for token in tokens(text) {
        let Some(value) = Value::parse(token) else {
            bail!("`{}` is not hex", String::from_iter(token.chars().take(24)))
        };
        line.values.push(value);
    }
    Ok(line)
}

/// A number, which a debugger may follow with a symbol in angle brackets.
fn offset(text: &str) -> Option<Value<'_>> {
    let mut before_symbol = tokens(text.split('<').next()?);
    Value::parse(before_symbol.next()?.trim_start_matches('+')).filter(|_| before_symbol.next().is_none())
}

/// Cuts off the instruction that follows the numbers in a listing.
fn without_assembly(text: &str) -> &str {
    let mut words = text.split_whitespace();
    let first_other = words.find(|word| tokens(word).any(|token| Value::parse(token).is_none()));
    let mnemonic = first_other.filter(|word| Opcode::from_mnemonic(word).is_some());
    let numbers =
        mnemonic.and_then(|mnemonic| text.split(mnemonic).next()).filter(|numbers| !numbers.trim().is_empty());
    numbers.unwrap_or(text)
}
