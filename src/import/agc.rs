//! The PlayStation 5's shader headers: with their code in one blob or an ELF container, or in a file beside it.
//!
//! In a file, each pointer of a header counts from its own place. Once the shader is created, it is an address.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, bail, ensure};

use super::stage::HardwareStage;
use super::{Contents, Format, Input, MAX_FILE_BYTES, MAX_PROGRAMS, bytes_at, words_of};
use crate::isa::Target;
use crate::pm4::Register;
use crate::shader::Dump;

pub const FORMAT: Format = Format { name: "an AGC shader", recognises: |input| input.bytes.starts_with(MAGIC), read };

/// `1234`, and the version.
const MAGIC: &[u8] = b"1234\x18\0\0\0";
/// The fixed fields, which the tables follow.
const FIXED_BYTES: usize = 0x60;
const USER_DATA: usize = 0x08;
const CODE: usize = 0x10;
const CONTEXT_LIST: usize = 0x18;
const SH_LIST: usize = 0x20;
const SPECIALS: usize = 0x28;
const SEMANTICS: [usize; 2] = [0x30, 0x38];
const HEADER_BYTES: usize = 0x40;
const CODE_BYTES: usize = 0x44;
const KIND: usize = 0x5a;
const CONTEXT_COUNT: usize = 0x5b;
const SH_COUNT: usize = 0x5c;

struct Header<'a> {
    bytes: &'a [u8],
    /// Its own address, if its pointers are addresses.
    address: Option<u64>,
}

impl<'a> Header<'a> {
    /// The header that `bytes` start with.
    fn new(bytes: &'a [u8]) -> anyhow::Result<Self> {
        ensure!(bytes.starts_with(MAGIC), "the header does not start with `1234` and version 0x18");
        let length = bytes_at(bytes, HEADER_BYTES).map_or(0, u32::from_le_bytes) as usize;
        let bytes = bytes.get(..length).filter(|_| length >= FIXED_BYTES).context("the header is cut short")?;
        let header = Self { bytes, address: None };
        let tables = [USER_DATA, CONTEXT_LIST, SH_LIST, SPECIALS].into_iter().chain(SEMANTICS);
        let lowest = tables.map(|field| header.pointer(field)).filter(|&pointer| pointer != 0).min();
        let address = lowest.filter(|&lowest| lowest > length as u64).map(|lowest| lowest - FIXED_BYTES as u64);
        Ok(Self { address, ..header })
    }

    fn pointer(&self, field: usize) -> u64 {
        bytes_at(self.bytes, field).map_or(0, u64::from_le_bytes)
    }

    fn word(&self, offset: usize) -> Option<u32> {
        bytes_at(self.bytes, offset).map(u32::from_le_bytes)
    }

    /// Where a pointer leads, counted from the header's start.
    fn follow(&self, field: usize) -> Option<usize> {
        let pointer = Some(self.pointer(field)).filter(|&pointer| pointer != 0)?;
        let offset = self.address.map_or(pointer.checked_add(field as u64), |address| pointer.checked_sub(address))?;
        (offset <= MAX_FILE_BYTES).then_some(offset as usize)
    }

    fn code_bytes(&self) -> usize {
        self.word(CODE_BYTES).unwrap_or(0) as usize
    }

    /// Where the code is among the `bytes` that start with this header: at its pointer, or else at their end.
    fn code_in(&self, bytes: &[u8]) -> Option<Range<usize>> {
        let at = |start: usize| {
            let code = start..start + self.code_bytes();
            (start >= self.bytes.len() && code.len() >= 4 && code.end <= bytes.len()).then_some(code)
        };
        let follows_header = |code: &Range<usize>| bytes[self.bytes.len()..code.start].iter().all(|&byte| byte == 0);
        let at_end = || at(bytes.len().checked_sub(self.code_bytes())?).filter(follows_header);
        self.follow(CODE).and_then(at).or_else(at_end)
    }

    fn registers(&self) -> Option<BTreeMap<Register, u32>> {
        const STAGES_OFFSET: u32 = (Register::VGT_SHADER_STAGES_EN.0 - Register::CONTEXT_BASE.0) / 4;
        let mut registers = BTreeMap::new();
        for (list, count, bank) in
            [(CONTEXT_LIST, CONTEXT_COUNT, Register::CONTEXT_BASE), (SH_LIST, SH_COUNT, Register::SH_BASE)]
        {
            for index in 0..usize::from(self.bytes[count]) {
                let at = self.follow(list)? + 8 * index;
                let offset = Some(self.word(at)? & 0xffff).filter(|&offset| offset < 0x400)?;
                registers.insert(bank.plus(offset), self.word(at + 4)?);
            }
        }
        // GE_CNTL and VGT_SHADER_STAGES_EN as pairs, and then the bits that a dispatch adds to its initiator.
        if let Some(specials) = self.follow(SPECIALS) {
            if self.word(specials + 8)? & 0xffff == STAGES_OFFSET {
                registers.insert(Register::VGT_SHADER_STAGES_EN, self.word(specials + 12)?);
            }
            registers.insert(Register::COMPUTE_DISPATCH_INITIATOR, self.word(specials + 16)?);
        }
        Some(registers)
    }

    fn describe(&self, dump: &mut Dump) {
        dump.stated.target = Some(Target::Gfx1013);
        let stage = match self.bytes[KIND] {
            0 => HardwareStage::Cs,
            1 => HardwareStage::Ps,
            2 | 4 | 6 => HardwareStage::Gs,
            3 | 5 | 7 => HardwareStage::Hs,
            other => return dump.remarks.push(format!("the AGC header's type, {other}, is not a stage")),
        };
        let registers = self.registers();
        stage.describe(dump, &registers.clone().unwrap_or_default());
        // Without RSRC2, the tables are not where they were looked for.
        if stage != HardwareStage::Hs && (registers.is_none() || dump.stated.user_sgprs.is_none()) {
            dump.stated.wave = None;
            dump.remarks.push("the AGC header's registers were not found, so it gives only the stage".to_owned());
        }
    }

    fn dump(&self, path: &Path, code: &[u8]) -> Dump {
        let mut dump = Dump::new(path, words_of(code));
        self.describe(&mut dump);
        dump
    }
}

/// The sections `.shader_header` and `.shader_text` of a container.
pub fn container(path: &Path, header: &[u8], code: &[u8]) -> anyhow::Result<Dump> {
    ensure!(code.len() >= 4, "its .shader_text is empty");
    Ok(Header::new(header)?.dump(path, code))
}

/// Reads every header of the file, which may be an image of memory.
fn read(input: &Input) -> anyhow::Result<Contents> {
    let first = Header::new(input.bytes)?;
    let (mut found, mut without_code, mut code_bytes) = (Vec::new(), 0, 0);
    let (mut at, mut unread) = (0, input.bytes.to_vec());
    while at < input.bytes.len() {
        let rest = &input.bytes[at..];
        let Some(header) = rest.starts_with(MAGIC).then(|| Header::new(rest).ok()).flatten() else {
            at += 4;
            continue;
        };
        unread[at..][..header.bytes.len()].fill(0);
        if let Some(code) = header.code_in(rest) {
            code_bytes += code.len() as u64;
            unread[at..][code.clone()].fill(0);
            found.push((at, header.dump(input.path, &rest[code])));
        } else {
            without_code += 1;
        }
        ensure!(found.len() + without_code <= MAX_PROGRAMS, "it has more than the limit of {MAX_PROGRAMS} headers");
        ensure!(code_bytes <= MAX_FILE_BYTES, "its headers claim more than the limit of {} MiB", MAX_FILE_BYTES >> 20);
        at += header.bytes.len().next_multiple_of(4);
    }
    if found.is_empty() {
        return with_code_beside(input, &first).map(|dump| Contents::Programs(vec![dump]));
    }
    let has_several = found.len() > 1;
    let named = |(at, dump): (usize, _)| Dump { symbol: has_several.then(|| format!("{at:#x}")), ..dump };
    let mut dumps: Vec<_> = found.into_iter().map(named).collect();
    if let count @ 1.. = words_of(&unread).into_iter().filter(|&word| word != 0).count() {
        dumps[0].remarks.push(format!("{count} words of the file that are not 0 belong to no AGC header or its code"));
    }
    if without_code > 0 {
        dumps[0].remarks.push(format!("{without_code} more AGC headers have their code outside the file"));
    }
    Ok(Contents::Programs(dumps))
}

const HEADER_PART: &str = ".header";
const CODE_PARTS: [&str; 2] = [".code", ".text"];

fn with_code_beside(input: &Input, header: &Header) -> anyhow::Result<Dump> {
    let name = input.file_name();
    let names = CODE_PARTS.iter().filter(|_| name.contains(HEADER_PART)).map(|part| name.replace(HEADER_PART, part));
    let mut files = names.filter_map(|name| input.beside(&name).ok());
    let Some((path, code)) = files.find(|(_, code)| code.len() == header.code_bytes() && code.len() >= 4) else {
        let stated = header.dump(input.path, &[]).stated;
        let flags = [
            stated.stage.map(|stage| format!(" --stage {stage}")),
            stated.wave.map(|wave| format!(" --wave {}", wave.lanes())),
            stated.user_sgprs.map(|count| format!(" --user-sgprs {count}")),
        ];
        bail!(
            "this is only the header. Its {} bytes of code are looked for beside NAME.header.bin, in NAME.code.bin or \
             NAME.text.bin. It says --target gfx1013{}",
            header.code_bytes(),
            String::from_iter(flags.into_iter().flatten()),
        );
    };
    Ok(Dump { header: Some(input.path.to_owned()), ..header.dump(&path, &code) })
}

/// Gives bare code what its header says, if that lies beside it and is for code of this length.
pub fn apply_header_beside(input: &Input, dump: &mut Dump) {
    let name = input.file_name();
    let Some(part) = CODE_PARTS.into_iter().find(|part| name.contains(part)) else { return };
    if let Ok((path, bytes)) = input.beside(&name.replace(part, HEADER_PART))
        && let Ok(header) = Header::new(&bytes)
        && header.code_bytes() == input.bytes.len()
    {
        header.describe(dump);
        dump.header = Some(path);
    }
}
