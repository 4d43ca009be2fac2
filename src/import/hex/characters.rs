//! The column of characters that `xxd`, `hexdump -C` and `od -z` print. It may look like anything.
//!
//! `xxd -g4` and `xxd -e` print the same layout, and only this column says which it is.

/// No dump has longer lines.
const MAX_LINE_BYTES: usize = 2048;

/// The orders in which the bytes of a group may stand in the file.
#[derive(Clone, Copy)]
pub struct Orders {
    pub as_printed: bool,
    pub reversed: bool,
}

impl Orders {
    /// If just one is possible, whether that is the reversed one.
    pub fn only(self) -> Option<bool> {
        (self.as_printed != self.reversed).then_some(self.reversed)
    }
}

/// `digits` are an even number of hex digits.
pub fn group_bytes(digits: &str, reverses: bool) -> Vec<u8> {
    let pairs = (0..digits.len() / 2).map(|index| u8::from_str_radix(&digits[2 * index..][..2], 16).unwrap_or(0));
    if reverses { pairs.rev().collect() } else { pairs.collect() }
}

/// The text without the column, and what `xxd`'s says, if it has one.
pub fn remove(text: &str) -> (String, Option<Orders>) {
    let (mut kept, mut orders) = (String::new(), None::<Orders>);
    for line in text.lines() {
        let enclosed =
            |(open, close)| line.trim_end().strip_suffix(close)?.split_once(open).map(|(numbers, _)| numbers);
        let numbers = match xxd_line(line) {
            Some((numbers, shown)) => {
                orders = Some(orders.map_or(shown, |so_far| Orders {
                    as_printed: so_far.as_printed && shown.as_printed,
                    reversed: so_far.reversed && shown.reversed,
                }));
                numbers
            }
            None => {
                edited_xxd_line(line).or([("  |", '|'), ("  >", '<')].into_iter().find_map(enclosed)).unwrap_or(line)
            }
        };
        kept.extend([numbers, "\n"]);
    }
    (kept, orders)
}

/// What follows an offset and its colon.
fn after_offset(line: &str) -> Option<&str> {
    let (offset, rest) = line.trim_start().split_once(": ")?;
    (!offset.is_empty() && offset.bytes().all(|digit| digit.is_ascii_hexdigit())).then_some(rest)
}

/// The line up to its characters, if it ends in those of its own bytes.
fn xxd_line(line: &str) -> Option<(&str, Orders)> {
    let mut rest = after_offset(line).filter(|_| line.len() <= MAX_LINE_BYTES)?;
    // Spaces are left out on both sides, since editors trim them.
    let shown = |&byte: &u8| if byte.is_ascii_graphic() { Some(byte) } else { (byte != b' ').then_some(b'.') };
    let mut bytes = [Vec::new(), Vec::new()];
    loop {
        let (digits, after) = rest.trim_start().split_once(' ')?;
        if digits.len() % 2 != 0 || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) || after.trim().is_empty() {
            return None;
        }
        bytes[0].extend(group_bytes(digits, false));
        bytes[1].extend(group_bytes(digits, true));
        let fits = |bytes: &Vec<u8>| bytes.iter().filter_map(shown).eq(after.bytes().filter(|&byte| byte != b' '));
        let [as_printed, reversed] = bytes.each_ref().map(|bytes| after.starts_with(' ') && fits(bytes));
        if as_printed || reversed {
            return Some((&line[..line.len() - after.len()], Orders { as_printed, reversed }));
        }
        rest = after;
    }
}

/// People change the digits of a plain `xxd` dump and leave its characters.
fn edited_xxd_line(line: &str) -> Option<&str> {
    let rest = after_offset(line).filter(|rest| rest.find(' ') == Some(4))?;
    Some(&line[..line.len() - rest.len() + rest.find("  ")?])
}
