//! The column of offsets. It is told from the data by what it counts, and it shows where lines are lost or repeated.

use anyhow::{bail, ensure};

use super::lines::{HexLine, widest};
use crate::import::MAX_FILE_BYTES;

const UNKNOWN_REPEATS: &str = "`*` stands for repeated lines, and the offsets do not say how many; dump with -v";

/// One way in which offsets may count.
#[derive(Clone, Copy)]
struct Counting {
    radix: u32,
    /// The bytes that 1 stands for, or `None` if lines are counted.
    unit: Option<u64>,
}

/// Takes offsets that have no colon out of the values, checks all offsets, and sets how often each line counts.
pub fn apply(lines: &mut [HexLine]) -> anyhow::Result<()> {
    let has_colons = lines.iter().any(|line| line.offset.is_some());
    if !has_colons && may_have_bare_offsets(lines) {
        lines.iter_mut().for_each(|line| line.offset = Some(line.values.remove(0)));
        if lines.len() > 1 && countings(lines, false).is_empty() {
            lines.iter_mut().for_each(|line| line.values.splice(..0, line.offset.take()).for_each(drop));
        }
    }
    let repeated = lines.iter().find(|line| line.is_repeated).map(|line| line.number + 1);
    if lines.len() < 2 || lines.iter().any(|line| line.offset.is_none()) || lines[lines.len() - 1].is_repeated {
        return repeated.map_or(Ok(()), |line| bail!("line {line}: {UNKNOWN_REPEATS}"));
    }
    let (group, countings) = (group_bytes(lines), countings(lines, has_colons));
    let readings =
        countings.iter().map(|counting| Vec::from_iter(lines.windows(2).map_while(|pair| counting.times(pair, group))));
    let mut readings: Vec<_> = readings.collect();
    let fitting = readings.iter().map(Vec::len).max().unwrap_or(0);
    ensure!(
        fitting + 1 == lines.len(),
        "line {}: the offset does not follow from the line before",
        lines[fitting + 1].number
    );
    readings.retain(|times| times.len() == fitting);
    // `od` prints octal and `hexdump` hex, both with 7 digits. Any other is hex if it can be.
    let is_od_or_hexdump = !has_colons && lines[0].offset.is_some_and(|offset| offset.digits.len() == 7);
    if let Some(line) = repeated.filter(|_| is_od_or_hexdump && readings.iter().any(|times| *times != readings[0])) {
        bail!("line {line}: {UNKNOWN_REPEATS}");
    }
    let mut room = MAX_FILE_BYTES;
    for (line, &times) in lines.iter_mut().zip(&readings[0]) {
        let Some(left) = room.checked_sub(times.saturating_mul(line_bytes(line, group))) else {
            bail!("line {}: the dump is larger than the limit of {} MiB", line.number, MAX_FILE_BYTES >> 20);
        };
        (room, line.times) = (left, times as usize);
    }
    Ok(())
}

fn may_have_bare_offsets(lines: &[HexLine]) -> bool {
    let Some([first, rest @ ..]) = lines.first().map(|line| &line.values[..]) else { return false };
    let is_bytes = rest.iter().all(|value| value.digits.len() <= 2);
    match lines {
        _ if rest.is_empty() || is_bytes && first.digits.len() <= 2 => false,
        [_] if is_bytes => rest.len() % 4 == 0 && rest.iter().all(|value| value.digits.len() == 2),
        // No program starts with a zero word, but other memory may.
        [_] => {
            let is_program = rest.iter().any(|value| value.digits.eq_ignore_ascii_case("bf810000"));
            first.digits.bytes().all(|digit| digit == b'0') && (first.digits.len() != 8 || is_program)
        }
        _ => true,
    }
}

/// The bytes of each value, or `None` if each has as many as its digits say.
fn group_bytes(lines: &[HexLine]) -> Option<u64> {
    match widest(lines) {
        0..=2 => Some(1),
        5 | 7 | 8 => Some(4),
        _ => None,
    }
}

fn line_bytes(line: &HexLine, group: Option<u64>) -> u64 {
    line.values.iter().map(|value| group.unwrap_or(value.digits.len() as u64 / 2)).sum()
}

/// The countings that fit the first two lines, likeliest first.
fn countings(lines: &[HexLine], has_colons: bool) -> Vec<Counting> {
    let (group, has_repeats) = (group_bytes(lines), lines.iter().any(|line| line.is_repeated));
    let counts_words = group == Some(4) && !has_repeats;
    let units = [Some(Some(1)), counts_words.then_some(Some(4)), (has_colons && !has_repeats).then_some(None)];
    let all = units.into_iter().flatten().flat_map(|unit| [16, 8, 10].map(|radix| Counting { radix, unit }));
    all.filter(|counting| counting.times(&lines[..2], group).is_some()).collect()
}

impl Counting {
    /// How often the first of two lines counts, if the second's offset fits it.
    fn times(self, pair: &[HexLine], group: Option<u64>) -> Option<u64> {
        let [this, next] = [&pair[0], &pair[1]].map(|line| u64::from_str_radix(line.offset?.digits, self.radix).ok());
        let step = next?.checked_sub(this?)?;
        let Some(unit) = self.unit else { return (step == 1).then_some(1) };
        let (step, bytes) = (step.checked_mul(unit)?, line_bytes(&pair[0], group));
        if pair[0].is_repeated {
            return (step.checked_rem(bytes)? == 0 && step > 0).then(|| step / bytes);
        }
        // The last offset is the file's length, and the group before it is filled up with zeros.
        let last_group = pair[0].values.last().map_or(0, |value| value.digits.len() as u64 / 2);
        let is_filled_up = pair[1].values.is_empty() && step < bytes && bytes - step < last_group;
        (step == bytes || is_filled_up).then_some(1)
    }
}
