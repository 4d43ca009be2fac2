//! Parses `resources/registers.txt`, which describes its own syntax. `build.rs` uses this file too, to name the fields.

/// The lines of the table, with no name resolved.
#[derive(Default)]
pub struct ParsedTable<'a> {
    pub lists: Vec<(&'a str, Vec<(u32, &'a str)>)>,
    pub reasons: Vec<(&'a str, &'a str)>,
    pub rows: Vec<TableRow<'a>>,
}

/// One register or descriptor word, or a numbered series of registers.
pub struct TableRow<'a> {
    /// `V`, `T` or `S` for a descriptor's word.
    pub descriptor: Option<&'a str>,
    /// A byte address, or the number of the descriptor's word.
    pub address: u32,
    pub count: u32,
    pub step: u32,
    pub first_index: u32,
    pub name: &'a str,
    pub is_float: bool,
    pub fields: Vec<RowField<'a>>,
}

#[derive(Clone, Copy)]
pub struct RowField<'a> {
    /// Empty where the verdict covers the whole word.
    pub name: &'a str,
    pub low: u32,
    pub high: u32,
    pub count: u32,
    pub list: Option<&'a str>,
    pub harmless: &'a str,
    pub verdict: &'a str,
    /// What follows the verdict's colon.
    pub detail: &'a str,
    pub feature: &'a str,
}

impl<'a> ParsedTable<'a> {
    /// Fails with the first line that is not well formed.
    pub fn parse(text: &'a str) -> Result<Self, &'a str> {
        let mut table = Self::default();
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            table.add(line).ok_or(line)?;
        }
        table.rows.iter().find(|row| row.fields.is_empty()).map(|row| row.name).map_or(Ok(table), Err)
    }

    fn add(&mut self, line: &'a str) -> Option<()> {
        let (head, rest) = line.split_once(' ')?;
        let (name, rest) = split(rest, " ", "");
        match head {
            "" => self.rows.last_mut()?.fields.extend(fields(rest)?),
            "!" => self.reasons.push((name, rest)),
            "=" => {
                let entry = |word: &'a str| word.split_once(':').and_then(|(n, name)| Some((n.parse().ok()?, name)));
                self.lists.push((name, rest.split(' ').map(entry).collect::<Option<_>>()?));
            }
            _ => self.rows.push(row(head, name, rest)?),
        }
        Some(())
    }
}

fn row<'a>(head: &'a str, name: &'a str, rest: &'a str) -> Option<TableRow<'a>> {
    let (descriptor, head) = head.split_once('#').map_or((None, head), |(kind, word)| (Some(kind), word));
    let (head, first_index) = split(head, "@", "0");
    let (head, step) = split(head, "+", "0");
    let (address, count) = split(head, "*", "1");
    let verdict = rest.strip_prefix("float").unwrap_or(rest).trim_start();
    Some(TableRow {
        descriptor,
        address: u32::from_str_radix(address, 16).ok()?,
        count: count.parse().ok()?,
        step: u32::from_str_radix(step, 16).ok()?,
        first_index: first_index.parse().ok()?,
        name,
        is_float: rest.starts_with("float"),
        fields: if verdict.is_empty() { Vec::new() } else { fields(verdict)? },
    })
}

fn fields(text: &str) -> Option<Vec<RowField<'_>>> {
    let (text, feature) = split(text, " | ", "");
    let (verdict, words) = split(text, " ", ":0-31");
    let (verdict, detail) = split(verdict, ":", "");
    let field = |word| {
        let (word, harmless) = split(word, "=", "0");
        let (name, place) = word.split_once(':')?;
        let (place, list) = place.split_once(':').map_or((place, None), |(place, list)| (place, Some(list)));
        let (bits, count) = split(place, "*", "1");
        let (low, high) = split(bits, "-", bits);
        let (low, high, count) = (low.parse().ok()?, high.parse().ok()?, count.parse().ok()?);
        Some(RowField { name, low, high, count, list, harmless, verdict, detail, feature })
    };
    words.split(' ').map(field).collect()
}

/// The text before `mark`, and the text after it or else `absent`.
fn split<'a>(text: &'a str, mark: &str, absent: &'a str) -> (&'a str, &'a str) {
    text.split_once(mark).unwrap_or((text, absent))
}
