//! Names the fields of the register table, and compiles the library that the recorder preloads.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

#[path = "src/pm4/table/syntax.rs"]
#[expect(dead_code, reason = "only names and places are needed here")]
mod syntax;

const TABLE: &str = "resources/registers.txt";
const SOURCE: &str = "src/record/preload";

fn main() {
    println!("cargo::rustc-check-cfg=cfg(has_recorder, fuzzing)");
    if cfg!(feature = "debugger") {
        name_fields();
        compile_preload();
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

/// Writes what `src/pm4/field.rs` includes: a constant for each register, and a module with its fields.
fn name_fields() {
    println!("cargo::rerun-if-changed={TABLE}");
    let text = fs::read_to_string(TABLE).expect("the register table is readable");
    let table =
        syntax::ParsedTable::parse(&text).unwrap_or_else(|line| panic!("{TABLE} is not well formed at: {line}"));
    let (mut registers, mut modules) = (String::new(), String::new());
    for syntax::TableRow { descriptor, address, step, first_index, name, fields, .. } in &table.rows {
        let (kind, place) = match descriptor {
            Some(_) => ("DescriptorField", format!("word: {address}")),
            None => ("RegisterField", format!("register: super::Register({address}), step: {}", step / 4)),
        };
        if descriptor.is_none() {
            registers +=
                &format!("pub const {}: Self = Self({address});\n", name.replace('#', &first_index.to_string()));
        }
        modules += &format!("#[allow(non_snake_case, non_upper_case_globals)] pub mod {} {{\n", name.replace('#', "n"));
        for field in fields.iter().filter(|field| field.verdict != "inert" && !field.name.is_empty()) {
            let must_be_read = (field.verdict, field.detail) == ("replayed", "") && field.high - field.low < 31;
            let lint = if must_be_read { "" } else { "#[allow(dead_code)]" };
            let (name, bits) = (field.name.replace('#', "n"), format!("new({}, {})", field.low, field.high));
            modules += &format!(
                "{lint} pub const {name}: super::{kind} = super::{kind} {{ {place}, bits: super::BitRange::{bits} }};\n"
            );
        }
        modules += "}\n";
    }
    let code = format!("#[allow(dead_code)] impl Register {{\n{registers}}}\n{modules}");
    fs::write(PathBuf::from(variable("OUT_DIR")).join("fields.rs"), code).expect("OUT_DIR is writable");
}

fn compile_preload() {
    println!("cargo::rerun-if-changed={SOURCE}");
    let target = variable("TARGET");
    if !matches!(target.as_str(), "x86_64-unknown-linux-gnu" | "aarch64-unknown-linux-gnu") {
        return;
    }

    let mut rustc = Command::new(variable("RUSTC"));
    rustc
        .args(["--edition=2024", "--crate-type=cdylib", "--crate-name=wavelens_preload", "--target", &target])
        .args(["-Copt-level=s", "-Cpanic=abort", "-Clto", "-Cstrip=symbols"])
        // The addresses of our own functions must not resolve to the loaders' functions of the same name.
        .arg("-Clink-arg=-Wl,-Bsymbolic")
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .arg(format!("{SOURCE}/lib.rs"))
        .arg("-o")
        .arg(PathBuf::from(variable("OUT_DIR")).join("preload.so"));
    let status = rustc.status().expect("rustc starts");
    assert!(status.success(), "{SOURCE} does not compile");
    println!("cargo::rustc-cfg=has_recorder");
}
