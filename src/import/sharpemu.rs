//! sharpemu's `.ir.txt`: lines of `key=value`, a line of headings, and then each instruction's offset and words.
//!
//! ```text
//! address=0x000000020001F000
//! pc words opcode destinations <- sources control
//! 0x0004 F800180F_00000000 Exp  <- v0,v0,v0,v0
//! ```

use anyhow::{Context, ensure};

use super::{Contents, Format, Input, hex_number};
use crate::isa::Target;
use crate::shader::Dump;

pub const FORMAT: Format =
    Format { name: "a listing of sharpemu", recognises: |input| input.text.lines().take(16).any(is_headings), read };

fn is_headings(line: &str) -> bool {
    line.split_whitespace().take(3).eq(["pc", "words", "opcode"])
}

fn read(input: &Input) -> anyhow::Result<Contents> {
    let mut words = Vec::new();
    for (number, line) in (1..).zip(input.text.lines()).skip_while(|(_, line)| !is_headings(line)).skip(1) {
        let mut fields = line.split_whitespace();
        let Some(offset) = fields.next() else { continue };
        let expected = 4 * words.len();
        ensure!(
            hex_number(offset) == Some(expected),
            "line {number}: the instruction at {expected:#06x} should be here"
        );
        for word in fields.next().unwrap_or_default().split('_') {
            let word = hex_number::<u32>(word).filter(|_| word.len() == 8);
            words.push(word.with_context(|| format!("line {number}: its words are not 8 hex digits joined by `_`"))?);
        }
    }
    ensure!(!words.is_empty(), "it lists no instruction");
    let mut dump = Dump::new(input.path, words);
    let mut settings = input.text.lines().take_while(|line| !is_headings(line)).flat_map(str::split_whitespace);
    let count = settings.find_map(|setting| setting.strip_prefix("user_data_count=")?.parse().ok());
    (dump.stated.target, dump.stated.user_sgprs) = (Some(Target::Gfx1013), count.filter(|&count| count <= 32));
    Ok(Contents::Programs(vec![dump]))
}
