//! Hex text as people paste it: words or bytes, from a log, a C array, a debugger, `xxd` or `hexdump -C`.
//!
//! Text that could be read in two ways is rejected with its line, never guessed at.

use super::dump::words_of;
use crate::isa::Opcode;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct HexError {
    line: usize,
    problem: String,
}

/// The numbers of one line, as digits without `0x`.
struct HexLine<'a> {
    number: usize,
    /// It began with an offset and a colon.
    had_offset: bool,
    values: Vec<&'a str>,
}

impl HexLine<'_> {
    fn error(&self, problem: String) -> HexError {
        HexError { line: self.number, problem }
    }
}

pub(super) fn words(text: &str) -> Result<Vec<u32>, HexError> {
    let text = without_block_comments(&text.replace("\r\n", "\n").replace('\r', "\n"));
    let mut lines = (1..).zip(text.lines()).map(parse_line).collect::<Result<Vec<_>, _>>()?;
    lines.retain(|line| !line.values.is_empty());
    if has_bare_offsets(&lines) {
        lines.iter_mut().for_each(|line| _ = line.values.remove(0));
    }
    let values = || lines.iter().flat_map(|line| line.values.iter().map(move |&value| (line, value)));
    let widest = values().map(|(_, value)| value.len()).max().unwrap_or(0);
    let is_xxd = widest == 4 && lines.iter().all(|line| line.had_offset);
    let (mut words, mut bytes) = (Vec::new(), Vec::new());
    for (line, value) in values() {
        match (widest, value.len()) {
            (..=2, _) => bytes.push(number(value) as u8),
            (_, digits) if (is_xxd || widest > 16) && digits % 2 == 0 => {
                bytes.extend((0..digits).step_by(2).map(|at| number(&value[at..at + 2]) as u8));
            }
            // A word is printed with all its leading zeros or with none.
            (5..=8, 2..=7) if value.starts_with('0') => {
                return Err(line.error(format!("`{value}` looks like a byte or an offset among words")));
            }
            (5..=8, _) => words.push(number(value) as u32),
            (_, digits) if digits == widest || is_xxd || widest > 16 => {
                return Err(line.error(format!(
                    "`{value}` has {digits} digits, so its byte order is unclear; give bytes of 2 digits or words of 8"
                )));
            }
            // A wider value follows, and is the one to report.
            _ => {}
        }
    }
    words.extend(words_of(&bytes));
    Ok(words)
}

/// The value of digits that are known to be hex. Too many saturate.
fn number(digits: &str) -> u64 {
    u64::from_str_radix(digits, 16).unwrap_or(u64::MAX)
}

/// Keeps the line breaks, so that lines keep their numbers.
fn without_block_comments(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some((before, (comment, after))) =
        text.split_once("/*").and_then(|(before, rest)| Some((before, rest.split_once("*/")?)))
    {
        kept.extend([before, " "].into_iter().chain(comment.matches('\n')));
        text = after;
    }
    kept + text
}

fn digits(token: &str) -> Option<&str> {
    let bare = token.strip_prefix("0x").or(token.strip_prefix("0X")).unwrap_or(token).trim_end_matches(['u', 'U']);
    (!bare.is_empty() && bare.bytes().all(|digit| digit.is_ascii_hexdigit())).then_some(bare)
}

fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let separates = |letter: char| letter.is_whitespace() || ",;[]{}()\"'".contains(letter);
    text.split(separates).filter(|token| !token.is_empty() && !matches!(*token, ".long" | ".byte"))
}

fn parse_line((number, text): (usize, &str)) -> Result<HexLine<'_>, HexError> {
    let mut line = HexLine { number, had_offset: false, values: Vec::new() };
    let text = without_characters(text);
    let end = ["//", "#"].iter().filter_map(|mark| text.find(mark)).min().unwrap_or(text.len());
    let (mut text, remark) = text[..end].split_once(';').unwrap_or((&text[..end], ""));
    let is_word = |token| digits(token).is_some_and(|digits| digits.len() == 8);
    if tokens(text).next().is_some() && tokens(remark).next().is_some() && tokens(remark).all(is_word) {
        return Err(line.error("words follow `;`, which starts a comment; separate them with spaces or commas".into()));
    }
    if let Some((_, rest)) = text.split_once(':').filter(|(offset, _)| is_offset(offset)) {
        (text, line.had_offset) = (rest, true);
    }
    text = without_assembly(text);
    // What comes before `=` declares an array.
    let opens_array = |(_, values): &(&str, &str)| values.trim().is_empty() || values.trim().starts_with(['{', '[']);
    text = text.split_once('=').filter(opens_array).map_or(text, |(_, values)| values);
    for token in tokens(text) {
        let problem = || match token {
            "*" => "`*` stands for repeated lines; dump them all, as `hexdump -v` does".to_owned(),
            _ => format!("`{}` is not hex", token.chars().take(24).collect::<String>()),
        };
        line.values.push(digits(token).ok_or_else(|| line.error(problem()))?);
    }
    Ok(line)
}

/// A number, which a debugger may follow with a symbol in angle brackets.
fn is_offset(text: &str) -> bool {
    let mut before_symbol = tokens(text.split('<').next().unwrap_or(text));
    before_symbol.next().and_then(|token| digits(token.trim_start_matches('+'))).is_some()
        && before_symbol.next().is_none()
}

/// Cuts off the column of characters that `hexdump -C` and `xxd` print, which may look like anything.
fn without_characters(text: &str) -> &str {
    let is_xxd = text.split_once(": ").is_some_and(|(offset, rest)| is_offset(offset) && rest.find(' ') == Some(4));
    let gap = if is_xxd { "  " } else { "  |" };
    text.trim_start()
        .split_once(gap)
        .filter(|_| is_xxd || text.trim_end().ends_with('|'))
        .map_or(text, |(numbers, _)| numbers)
}

/// Cuts off the instruction that follows the numbers in a listing.
fn without_assembly(text: &str) -> &str {
    let mut words = text.split_whitespace();
    let first_other = words.find(|word| tokens(word).any(|token| digits(token).is_none()));
    let mnemonic = first_other.filter(|word| Opcode::from_mnemonic(word).is_some());
    let numbers =
        mnemonic.and_then(|mnemonic| text.split(mnemonic).next()).filter(|numbers| !numbers.trim().is_empty());
    numbers.unwrap_or(text)
}

/// Whether each line's first number counts the bytes or the words of the lines before it.
fn has_bare_offsets(lines: &[HexLine]) -> bool {
    let Some((first, second)) = lines.first().and_then(|line| line.values.first().zip(line.values.get(1))) else {
        return false;
    };
    let is_bytes = second.len() <= 2;
    let counts = |unit: u64| {
        let follows = |pair: &[HexLine]| {
            number(pair[1].values[0]).checked_sub(number(pair[0].values[0]))
                == Some(unit * (pair[0].values.len() as u64 - 1))
        };
        lines.windows(2).all(follows)
    };
    match lines {
        _ if lines.iter().any(|line| line.had_offset) => false,
        // No program starts with a zero word.
        [only] if is_bytes => {
            first.len() > 2 && only.values.len() % 4 == 1 && only.values[1..].iter().all(|it| it.len() == 2)
        }
        [_] => number(first) == 0,
        _ if is_bytes => first.len() > 2 && counts(1),
        _ => counts(4) || counts(1) || second.len() == 4 && counts(2),
    }
}
