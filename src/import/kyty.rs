//! The logs of KytyPS5's `--command-buffer-dump`: a heading, then each word and each entry of a register list on a line.
//!
//! ```text
//! ----- Buffer --- dwords: 0x00005, offset : 0, addr: 0000000200024000 -----
//! 00000 | 0xc0036400 | IT_SET_UCONFIG_REG_INDIRECT (OP:0x64) SH:GX CNT:4
//!       | 0x00022000 |
//!       ...
//!       |            | offset = 0x00000242, value = 0x00000004
//! ```

use anyhow::{Context, bail, ensure};

use super::stream::Region;
use super::{Contents, Format, Input, Stream, hex_number};
use crate::capture::{Address, Dialect, Queue};
use crate::isa::Target;

pub const FORMAT: Format =
    Format { name: "a command log of KytyPS5", recognises: |input| input.text.trim_start().starts_with(HEADING), read };

const HEADING: &str = "----- Buffer ---";

struct Log {
    stream: Stream,
    first_index: usize,
    /// Where the last packet starts among the words.
    packet: usize,
    /// The entries that have followed it.
    list: Vec<u8>,
}

fn read(input: &Input) -> anyhow::Result<Contents> {
    let mut lines = (1..).zip(input.text.lines()).filter(|(_, line)| !line.trim().is_empty()).peekable();
    let (count, first_index, address) =
        lines.next().and_then(|(_, line)| heading(line)).context("its heading gives no length, offset and address")?;
    let stream = Stream {
        address: Some(address + 4 * first_index as u64),
        queue: if input.file_name().contains("_buffer_a") { Queue::Compute } else { Queue::Graphics },
        target: Some(Target::Gfx1013),
        dialect: Some(Dialect::KytyPS5),
        ..Stream::new(input, Vec::new())
    };
    let mut log = Log { stream, first_index, packet: 0, list: Vec::new() };
    while let Some((number, line)) = lines.next() {
        let read = log.read_line(line);
        // A crash leaves the last line half written.
        if lines.peek().is_some() || input.text.ends_with('\n') {
            read.with_context(|| format!("line {number}"))?;
        }
    }
    log.end_packet();
    let (mut stream, found) = (log.stream, |stream: &Stream| stream.words.len());
    ensure!((1..=count).contains(&found(&stream)), "it has {} words, and its heading says {count}", found(&stream));
    if found(&stream) < count {
        stream.remark(format!("the log ends after {} of its {count} words", found(&stream)));
    }
    Ok(Contents::Packets(stream))
}

fn heading(line: &str) -> Option<(usize, usize, Address)> {
    let field = |name| line.split_once(name)?.1.split([':', ',', ' ']).find(|part| !part.is_empty());
    let first_index = field("offset")?.parse::<u32>().ok()? as usize;
    Some((hex_number(field("dwords")?)?, first_index, Address::new(hex_number(field("addr")?)?)))
}

fn word(text: &str) -> anyhow::Result<u32> {
    let word = hex_number(text).filter(|_| text.len() == 10);
    word.with_context(|| format!("`{}` is not 0x and 8 hex digits", String::from_iter(text.chars().take(24))))
}

impl Log {
    fn read_line(&mut self, line: &str) -> anyhow::Result<()> {
        ensure!(!line.trim_start().starts_with(HEADING), "a second buffer starts here; open one at a time");
        let mut columns = line.splitn(3, '|').map(str::trim);
        match [(); 3].map(|()| columns.next()) {
            [Some(""), Some(""), Some(entry)] => {
                let pair = entry.strip_prefix("offset = ").and_then(|rest| rest.split_once(", value = "));
                let (offset, value) = pair.context("it is no entry of a register list")?;
                self.list.extend([word(offset)?, word(value)?].map(u32::to_le_bytes).as_flattened());
            }
            [Some(""), Some(body), _] => self.stream.words.push(word(body)?),
            [Some(index), Some(header), _] => {
                let expected = self.first_index + self.stream.words.len();
                ensure!(
                    hex_number(index) == Some(expected),
                    "word {expected:05x} should start here, so lines are lost"
                );
                self.end_packet();
                self.packet = self.stream.words.len();
                self.stream.words.push(word(header)?);
            }
            _ => bail!("it does not have three columns"),
        }
        Ok(())
    }

    /// Puts the packet's list at its address. A list that was not logged whole stays missing, and is refused.
    fn end_packet(&mut self) {
        let list = std::mem::take(&mut self.list);
        if let [_, low, high, _, count] = self.stream.words[self.packet..]
            && !list.is_empty()
            && list.len() == 8 * (count & 0x3fff) as usize
        {
            self.stream.regions.push(Region::of(Address::from_words(low & !3, high), list));
        }
    }
}
