//! ELF files: AMDGPU objects from clang, llvm-mc or PAL, AGC containers, and host programs that carry a HIP bundle.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{bail, ensure};
use object::elf::EM_AMDGPU;
use object::read::elf::{ElfFile64, ElfSymbol64, FileHeader, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolKind};

use super::stage::wave_size;
use super::{Contents, Format, Input, MAX_PROGRAMS, agc, hip, pal, words_of};
use crate::isa::Target;
use crate::refusal::Stage;
use crate::shader::{Choices, Dump};

pub const FORMAT: Format =
    Format { name: "an ELF file", recognises: |input| input.bytes.starts_with(b"\x7fELF"), read };

type Elf<'a> = ElfFile64<'a, LittleEndian>;
type Symbol<'a, 'file> = ElfSymbol64<'a, 'file, LittleEndian>;

fn read(input: &Input) -> anyhow::Result<Contents> {
    let elf = Elf::parse(input.bytes)?;
    let section = |name| elf.section_by_name(name).map(|section| section.data()).transpose();
    // A container's machine is whatever its packer chose.
    if let (Some(header), Some(code)) = (section(".shader_header")?, section(".shader_text")?) {
        return Ok(Contents::Programs(vec![agc::container(input.path, header, code)?]));
    } else if let Some(bundles) = section(".hip_fatbin")? {
        return hip::programs(input.path, bundles).map(Contents::Programs);
    }
    let functions = functions(input.path, input.bytes)?;
    let has_several = functions.len() > 1;
    let named = |(name, dump)| Dump { symbol: has_several.then_some(name), ..dump };
    Ok(Contents::Programs(functions.into_iter().map(named).collect()))
}

pub fn is_for_rdna2(bytes: &[u8]) -> bool {
    Elf::parse(bytes).is_ok_and(|elf| target(&elf).is_ok())
}

/// Each function of the object with its name, or all of `.text` if it names none.
pub fn functions(path: &Path, bytes: &[u8]) -> anyhow::Result<Vec<(String, Dump)>> {
    let elf = Elf::parse(bytes)?;
    let stated = Choices { target: Some(target(&elf)?), ..Choices::default() };
    let mut symbols: Vec<_> = elf.symbols().filter(|it| it.kind() == SymbolKind::Text && it.is_definition()).collect();
    ensure!(symbols.len() <= MAX_PROGRAMS, "it has more than the limit of {MAX_PROGRAMS} functions");
    let place = |symbol: &Symbol| (symbol.section_index().map(|index| index.0), symbol.address());
    symbols.sort_by_key(place);
    symbols.dedup_by_key(|symbol| place(symbol));
    let descriptors: HashMap<_, _> =
        elf.symbols().filter_map(|symbol| Some((symbol.name().ok()?.strip_suffix(".kd")?, symbol))).collect();
    let metadata = metadata_note(&elf).map(pal::Pipeline::new);

    let (mut functions, mut code_bytes) = (Vec::new(), 0);
    for (index, symbol) in symbols.iter().enumerate() {
        let next = symbols.get(index + 1).filter(|next| next.section_index() == symbol.section_index());
        let length = next.map_or(usize::MAX, |next| (next.address() - symbol.address()) as usize);
        let (name, code) = (symbol.name()?, bytes_from(&elf, symbol).unwrap_or_default());
        code_bytes += length.min(code.len());
        ensure!(code_bytes <= bytes.len(), "its sections overlap");
        let descriptor = descriptors.get(name).and_then(|descriptor| bytes_from(&elf, descriptor)?.get(..64));
        let stated = descriptor.map_or(stated, |descriptor| with_kernel_descriptor(stated, &words_of(descriptor)));
        let mut dump = Dump { stated, ..Dump::new(path, words_of(&code[..length.min(code.len())])) };
        match &metadata {
            Some(Ok(pipeline)) => pipeline.describe(name, &mut dump),
            Some(Err(error)) if descriptor.is_none() => dump.remarks.push(format!("the metadata is not read: {error}")),
            _ => {}
        }
        functions.push((name.to_owned(), dump));
    }
    if let Some(text) = elf.section_by_name(".text").filter(|_| functions.is_empty()) {
        functions.push((".text".to_owned(), Dump { stated, ..Dump::new(path, words_of(text.data()?)) }));
    }
    functions.retain(|(_, dump)| !dump.words.is_empty());
    ensure!(!functions.is_empty(), "it has no code");
    Ok(functions)
}

fn target(elf: &Elf) -> anyhow::Result<Target> {
    let header = elf.elf_header();
    match (header.e_machine(LittleEndian), header.e_flags(LittleEndian).0 & 0xff) {
        (EM_AMDGPU, 0x36..=0x39 | 0x3d | 0x3e | 0x45 | 0x53) => Ok(Target::Gfx1030),
        (EM_AMDGPU, 0x42) => Ok(Target::Gfx1013),
        (EM_AMDGPU, chip) => {
            bail!("it is for an AMD GPU (EF_AMDGPU_MACH {chip:#04x}) that is neither gfx103x nor gfx1013")
        }
        (machine, _) => bail!("it is for another processor (machine {}), not for an AMD GPU", machine.0),
    }
}

/// From a symbol to the end of its section.
fn bytes_from<'a>(elf: &Elf<'a>, symbol: &Symbol<'a, '_>) -> Option<&'a [u8]> {
    let section = elf.section_by_index(symbol.section_index()?).ok()?;
    section.data().ok()?.get(symbol.address().checked_sub(section.address())? as usize..)
}

fn metadata_note<'a>(elf: &Elf<'a>) -> Option<&'a [u8]> {
    const NT_AMDGPU_METADATA: u32 = 32;
    let mut notes = elf.section_by_name(".note")?.elf_section_header().notes(LittleEndian, elf.data()).ok()??;
    let mut notes = std::iter::from_fn(|| notes.next().ok()?);
    let note = notes.find(|note| note.name() == b"AMDGPU" && note.n_type(LittleEndian).0 == NT_AMDGPU_METADATA)?;
    Some(note.desc())
}

/// What an HSA kernel's descriptor adds: COMPUTE_PGM_RSRC2 is its word 13, and its properties are word 14.
fn with_kernel_descriptor(stated: Choices, words: &[u32]) -> Choices {
    Choices {
        stage: Some(Stage::Compute),
        wave: Some(wave_size(words[14] >> 10 & 1 != 0)),
        user_sgprs: Some((words[13] >> 1 & 31) as u8),
        ..stated
    }
}
