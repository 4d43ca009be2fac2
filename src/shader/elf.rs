//! AMDGPU ELF objects, from clang or llvm-mc.

use std::path::Path;

use object::elf::EM_AMDGPU;
use object::read::elf::{ElfFile64, ElfSymbol64, FileHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolKind};

use super::dump::words_of;
use super::{Choices, Dump};
use crate::isa::{Target, WaveSize};
use crate::refusal::Stage;

type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// More functions than this are not read, since each keeps its own copy of its words.
const MAX_FUNCTIONS: usize = 4096;

#[derive(Debug, thiserror::Error)]
pub enum ElfError {
    #[error("the ELF file cannot be read: {0}")]
    Damaged(#[from] object::Error),
    #[error("the ELF file is for another processor (machine {0}), not for an AMD GPU")]
    OtherMachine(u16),
    #[error("the ELF file is for an AMD GPU (EF_AMDGPU_MACH {0:#04x}) that is neither gfx103x nor gfx1013")]
    OtherChip(u32),
    #[error("the ELF file has no code")]
    NoCode,
    #[error("the ELF file has more than the limit of {MAX_FUNCTIONS} functions")]
    TooManyFunctions,
}

/// Each function of the object, or all of `.text` if it names none.
pub(super) fn functions(path: &Path, bytes: &[u8]) -> Result<Vec<Dump>, ElfError> {
    let elf = Elf::parse(bytes)?;
    let stated = Choices { target: Some(target(&elf)?), ..Choices::default() };
    let mut symbols: Vec<_> = elf.symbols().filter(|it| it.kind() == SymbolKind::Text && it.is_definition()).collect();
    if symbols.len() > MAX_FUNCTIONS {
        return Err(ElfError::TooManyFunctions);
    }
    let place = |symbol: &ElfSymbol64<LittleEndian>| (symbol.section_index().map(|index| index.0), symbol.address());
    symbols.sort_by_key(place);
    symbols.dedup_by_key(|symbol| place(symbol));
    let mut dumps = Vec::new();
    for (index, symbol) in symbols.iter().enumerate() {
        let next = symbols.get(index + 1).filter(|next| next.section_index() == symbol.section_index());
        let length = next.map_or(usize::MAX, |next| (next.address() - symbol.address()) as usize);
        let code = bytes_from(&elf, symbol).unwrap_or_default();
        let name = symbol.name()?;
        dumps.push(Dump {
            symbol: (symbols.len() > 1).then(|| name.to_owned()),
            stated: kernel_descriptor(&elf, name, stated).unwrap_or(stated),
            ..Dump::new(path, words_of(&code[..length.min(code.len())]))
        });
    }
    if let Some(text) = elf.section_by_name(".text").filter(|_| dumps.is_empty()) {
        dumps.push(Dump { stated, ..Dump::new(path, words_of(text.data()?)) });
    }
    dumps.retain(|dump| !dump.words.is_empty());
    if dumps.is_empty() { Err(ElfError::NoCode) } else { Ok(dumps) }
}

fn target(elf: &Elf) -> Result<Target, ElfError> {
    let header = elf.elf_header();
    match (header.e_machine(LittleEndian), header.e_flags(LittleEndian).0 & 0xff) {
        (EM_AMDGPU, 0x36..=0x39 | 0x3d | 0x3e | 0x45 | 0x53) => Ok(Target::Gfx1030),
        (EM_AMDGPU, 0x42) => Ok(Target::Gfx1013),
        (EM_AMDGPU, chip) => Err(ElfError::OtherChip(chip)),
        (machine, _) => Err(ElfError::OtherMachine(machine.0)),
    }
}

/// From a symbol to the end of its section.
fn bytes_from<'a>(elf: &Elf<'a>, symbol: &ElfSymbol64<'a, '_, LittleEndian>) -> Option<&'a [u8]> {
    let section = elf.section_by_index(symbol.section_index()?).ok()?;
    section.data().ok()?.get(symbol.address().checked_sub(section.address())? as usize..)
}

/// What an HSA kernel's descriptor adds: COMPUTE_PGM_RSRC2 is its word 13, and its properties are word 14.
fn kernel_descriptor(elf: &Elf, kernel: &str, stated: Choices) -> Option<Choices> {
    let words = words_of(bytes_from(elf, &elf.symbol_by_name(&format!("{kernel}.kd"))?)?.get(..64)?);
    Some(Choices {
        stage: Some(Stage::Compute),
        wave: Some(if words[14] >> 10 & 1 != 0 { WaveSize::Wave32 } else { WaveSize::Wave64 }),
        user_sgprs: Some((words[13] >> 1 & 31) as u8),
        ..stated
    })
}
