//! Listings that give each instruction's words in a comment. Other lines are passed over.
//!
//! ```text
//! v_mov_b32 v0, 0   // 000000000010: 7E000280             RGA and llvm-objdump
//! v_mov_b32 v0, 0   ; 7e000280                            ACO and amdllpc
//! v_mov_b32 v0, 0   ; encoding: [0x80,0x02,0x00,0x7e]     llvm-mc
//! ```

use anyhow::{Context, bail, ensure};

use super::{Contents, Format, Input, MAX_FILE_BYTES, MAX_PROGRAMS, hex_number, split, words_of};
use crate::isa::{self, DecodeProblem, Opcode, Target, WaveSize};
use crate::refusal::CodeOffset;
use crate::shader::Dump;

pub const FORMAT: Format = Format {
    name: "a listing",
    recognises: |input| input.text.lines().filter_map(Listed::parse).any(|listed| listed.opcode.is_some()),
    read,
};

const MAX_WORDS: usize = MAX_FILE_BYTES as usize / 4;
const TARGETS: [Target; 2] = [Target::Gfx1030, Target::Gfx1013];

/// One instruction's line.
struct Listed {
    opcode: Option<Opcode>,
    offset: Option<u64>,
    words: Vec<u32>,
}

fn opcode_of(text: &str) -> Option<Opcode> {
    Opcode::from_mnemonic(text.split_whitespace().next()?)
}

impl Listed {
    fn parse(line: &str) -> Option<Self> {
        let words = |text: &str| -> Option<Vec<u32>> {
            text.split_whitespace().map(|word| hex_number(word).filter(|_| word.len() == 8)).collect()
        };
        let (text, offset, words) = if let Some((text, comment)) = line.split_once("//") {
            // llvm-objdump ends a branch's line with its target, in angle brackets.
            let (offset, rest) = comment.split('<').next()?.split_once(':')?;
            (text, Some(hex_number(offset)?), words(rest.split(';').next()?)?)
        } else if let Some((text, bytes)) = line.split_once("; encoding: [") {
            let bytes: Option<Vec<u8>> = bytes.trim_end().strip_suffix(']')?.split(',').map(encoded_byte).collect();
            (text, None, words_of(&bytes?))
        } else {
            line.split_once(';').and_then(|(text, comment)| Some((text, None, words(comment)?)))?
        };
        (!text.trim().is_empty() && !words.is_empty()).then(|| Self { opcode: opcode_of(text), offset, words })
    }

    /// On which of [`TARGETS`] the words are the instruction that the text names. Fails if they are another.
    fn check(&self) -> anyhow::Result<[bool; 2]> {
        let Some(named) = self.opcode else { return Ok([true; 2]) };
        let decoded = TARGETS.map(|target| isa::decode(&self.words, CodeOffset(0), WaveSize::Wave32, target));
        let fits = decoded.each_ref().map(|it| it.as_ref().is_ok_and(|it| it.opcode.mnemonic() == named.mnemonic()));
        match &decoded[0] {
            _ if fits.contains(&true) => Ok(fits),
            Ok(other) => bail!("its words are {} in RDNA2, not {named}, so it is for another chip", other.opcode),
            Err(error) if error.problem == DecodeProblem::Truncated => bail!("{named} lacks some of its words"),
            // The analysis refuses them, if they can run.
            Err(_) => Ok([true; 2]),
        }
    }
}

/// A byte that the linker is to fill in is a letter.
fn encoded_byte(text: &str) -> Option<u8> {
    hex_number(text.strip_prefix("0x")?)
}

/// Words that follow one another without a gap.
#[derive(Default)]
struct Section {
    words: Vec<u32>,
    /// Where a program may start, and its name. The first is at word 0.
    labels: Vec<(usize, Label)>,
    next_offset: Option<u64>,
    is_gfx1013: bool,
    has_constants: bool,
}

struct Label {
    line: usize,
    name: Option<String>,
}

#[derive(Default)]
struct Listing {
    sections: Vec<Section>,
    total_words: usize,
    /// The length of the last instruction.
    last_words: usize,
    since_last: Between,
}

/// What the lines since the last instruction have said.
#[derive(Default)]
struct Between {
    name: Option<String>,
    starts_program: bool,
    skips_zeros: bool,
    line_without_words: Option<usize>,
}

fn read(input: &Input) -> anyhow::Result<Contents> {
    let mut listing = Listing::default();
    for (number, line) in (1..).zip(input.text.lines()) {
        match Listed::parse(line) {
            Some(listed) => listing.add(number, &listed),
            None => listing.note(number, line.trim()),
        }
        .with_context(|| format!("line {number}"))?;
    }
    let (mut dumps, mut lines) = (Vec::new(), Vec::new());
    for section in &listing.sections {
        for (label, words) in split::at_labels(&section.words, &section.labels) {
            let mut dump = Dump { symbol: label.name.clone(), ..Dump::new(input.path, words.to_vec()) };
            dump.stated.target = section.is_gfx1013.then_some(Target::Gfx1013);
            dump.remarks.extend(section.has_constants.then(|| "the listing's constant data was not read".to_owned()));
            dumps.push(dump);
            lines.push(label.line);
        }
        ensure!(dumps.len() <= MAX_PROGRAMS, "it has more than the limit of {MAX_PROGRAMS} programs");
    }
    ensure!(!dumps.is_empty(), "no line gives an instruction's words");
    if dumps.len() > 1 {
        dumps.iter_mut().zip(lines).for_each(|(dump, line)| _ = dump.symbol.get_or_insert(line.to_string()));
    }
    Ok(Contents::Programs(dumps))
}

impl Listing {
    fn add(&mut self, line: usize, listed: &Listed) -> anyhow::Result<()> {
        let Between { name, starts_program, skips_zeros, line_without_words } = std::mem::take(&mut self.since_last);
        let expected = self.sections.last().and_then(|section| section.next_offset);
        let gap = listed.offset.zip(expected).map(|(offset, expected)| offset.checked_sub(expected));
        let zeros = match gap {
            _ if starts_program || self.sections.is_empty() => None,
            None => match line_without_words {
                Some(line) if name.is_none() => bail!("the instruction on line {line} has no words"),
                _ => Some(0),
            },
            Some(Some(bytes)) if bytes == 0 || skips_zeros && bytes % 4 == 0 => Some(bytes / 4),
            Some(Some(_)) if name.is_none() => {
                bail!("the offset is not {:#x}, so lines are lost", expected.unwrap_or(0))
            }
            Some(_) => None,
        };
        self.make_room(zeros.unwrap_or(0).saturating_add(listed.words.len() as u64))?;
        if zeros.is_none() {
            self.sections.push(Section::default());
        }
        let Some(section) = self.sections.last_mut() else { return Ok(()) };
        section.words.resize(section.words.len() + zeros.unwrap_or(0) as usize, 0);
        if name.is_some() || zeros.is_none() {
            section.labels.push((section.words.len(), Label { line, name }));
        }
        section.is_gfx1013 |= listed.check()? == [false, true];
        section.words.extend(&listed.words);
        section.next_offset = listed.offset.map(|offset| offset.saturating_add(4 * listed.words.len() as u64));
        self.last_words = listed.words.len();
        Ok(())
    }

    fn note(&mut self, line: usize, text: &str) -> anyhow::Result<()> {
        let repeats = text.strip_prefix("(then repeated ").and_then(|rest| rest.strip_suffix(" times)"));
        if let Some(repeats) = repeats {
            let repeats: u32 = repeats.parse().context("the count of repeats is no number")?;
            self.make_room(u64::from(repeats) * self.last_words as u64)?;
            let words = &mut self.sections.last_mut().context("no instruction comes before the repeat")?.words;
            let last = words[words.len() - self.last_words..].repeat(repeats as usize);
            words.extend(last);
        } else if text == "/* constant data */" {
            self.sections.last_mut().into_iter().for_each(|section| section.has_constants = true);
        } else if text == "BB0:" {
            // ACO's first block.
            self.since_last = Between { starts_program: true, ..Between::default() };
        } else if text == "..." {
            self.since_last.skips_zeros = true;
        } else if let Some(name) = function_label(text) {
            self.since_last.name = Some(name.to_owned());
        } else if opcode_of(text).is_some() {
            self.since_last.line_without_words.get_or_insert(line);
        }
        Ok(())
    }

    fn make_room(&mut self, words: u64) -> anyhow::Result<()> {
        ensure!(words <= (MAX_WORDS - self.total_words) as u64, "it lists more than the limit of {MAX_WORDS} words");
        self.total_words += words as usize;
        Ok(())
    }
}

/// `name:`, or llvm-objdump's `0000000000000100 <name>:`, unless the name is that of a block.
fn function_label(text: &str) -> Option<&str> {
    let label = text.split(';').next()?.trim_end().strip_suffix(':')?;
    let name = label.split_once('<').and_then(|(_, name)| name.strip_suffix('>')).unwrap_or(label);
    let is_numbered =
        |prefix| name.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(|it: char| it.is_numeric()));
    let is_block = name.starts_with('.') || name.starts_with("label_") || is_numbered("BB") || is_numbered("L");
    (!is_block && !name.is_empty() && !name.contains(char::is_whitespace)).then_some(name)
}
