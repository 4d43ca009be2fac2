//! An assembler for tests, which is `llvm-mc-19`.

use std::io::{Seek, Write};
use std::process::{Command, Output};

use object::{Object, ObjectSection};

use super::{Target, WaveSize};

/// Assembles for gfx1030. Statements are separated by line breaks or by "; ".
pub fn assemble(text: &str, wave: WaveSize) -> Vec<u32> {
    assemble_for(text, wave, Target::Gfx1030)
}

pub fn assemble_for(text: &str, wave: WaveSize, target: Target) -> Vec<u32> {
    let object = object_for(text, wave, target);
    let file = object::File::parse(&*object).expect("llvm-mc writes ELF");
    let code = file.section_by_name(".text").and_then(|section| section.data().ok()).unwrap_or_default();
    bytemuck::pod_collect_to_vec(code)
}

/// The whole ELF object.
pub fn object_for(text: &str, wave: WaveSize, target: Target) -> Vec<u8> {
    let output = llvm_mc(&text.replace("; ", "\n"), wave, target, &["-filetype=obj"]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

pub(super) fn llvm_mc(input: &str, wave: WaveSize, target: Target, arguments: &[&str]) -> Output {
    let mut file = tempfile::tempfile().expect("a temporary file");
    file.write_all(input.as_bytes()).and_then(|()| file.rewind()).expect("room for the input");
    Command::new("llvm-mc-19")
        .args(["-triple=amdgcn", &format!("-mcpu={target}"), &format!("-mattr=+wavefrontsize{}", wave.lanes())])
        .args(arguments)
        .stdin(file)
        .output()
        .expect("llvm-mc-19 is installed")
}
