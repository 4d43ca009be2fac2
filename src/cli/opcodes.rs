//! `wavelens opcodes`: which opcodes translate, by the same table and the same rules that the translator uses.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

use serde::Serialize;

use super::{CommandStatus, values};
use crate::isa::{Opcode, Target, semantics};

/// Show which opcodes translate
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_name = "gfx1030|gfx1013", default_value = "gfx1030", value_parser = super::shader::target)]
    target: Target,
    /// Print only the mnemonics that translate, as `wavelens shader --supported` reads them
    #[arg(long, conflicts_with = "json")]
    list: bool,
    /// Print a JSON object for each opcode
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct OpcodeEntry {
    mnemonic: &'static str,
    encoding: String,
    code: u16,
    translates: bool,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<CommandStatus> {
    let opcodes: Vec<_> = Opcode::ALL.iter().copied().filter(|opcode| opcode.is_on(arguments.target)).collect();
    let mut out = BufWriter::new(io::stdout().lock());
    if arguments.json {
        for opcode in opcodes {
            let (mnemonic, encoding, code) = (opcode.mnemonic(), opcode.encoding().to_string(), opcode.code());
            let entry = OpcodeEntry { mnemonic, encoding, code, translates: semantics::lowers(opcode) };
            serde_json::to_writer(&mut out, &entry)?;
            writeln!(out)?;
        }
    } else if arguments.list {
        opcodes.iter().filter(|&&opcode| semantics::lowers(opcode)).try_for_each(|opcode| writeln!(out, "{opcode}"))?;
    } else {
        coverage(&opcodes, arguments.target, &mut out)?;
    }
    out.flush()?;
    Ok(CommandStatus::AllRan)
}

fn coverage(opcodes: &[Opcode], target: Target, out: &mut impl Write) -> io::Result<()> {
    let row = |name: String, opcodes: &[Opcode]| {
        let translated = opcodes.iter().filter(|&&opcode| semantics::lowers(opcode)).count();
        let share = format!("{:.1}%", 100.0 * translated as f64 / opcodes.len() as f64);
        vec![name, translated.to_string(), opcodes.len().to_string(), share]
    };
    let mut rows = vec![["encoding", "translate", "of", "share"].map(String::from).to_vec()];
    let encodings = opcodes.chunk_by(|first, second| first.encoding() == second.encoding());
    rows.extend(encodings.map(|group| row(group[0].encoding().to_string(), group)));
    rows.push(row(format!("all of {target}"), opcodes));
    write!(out, "{}", values::table(&rows))?;

    let mut refused: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for &opcode in opcodes.iter().filter(|&&opcode| !semantics::lowers(opcode)) {
        refused.entry(semantics::why_not(opcode).0).or_default().push(opcode.mnemonic());
    }
    for (why, mnemonics) in refused {
        writeln!(out, "\nRefused, as {why}:")?;
        mnemonics.chunks(4).try_for_each(|line| writeln!(out, "  {}", line.join(" ")))?;
    }
    Ok(())
}
