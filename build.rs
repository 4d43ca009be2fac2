//! Compiles the library that `wavelens record` preloads, so that the binary can embed it.

use std::env;
use std::path::PathBuf;
use std::process::Command;

const SOURCE: &str = "src/record/preload";

fn main() {
    println!("cargo::rerun-if-changed={SOURCE}");
    println!("cargo::rustc-check-cfg=cfg(has_recorder, fuzzing)");
    let variable = |name| env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"));
    let target = variable("TARGET");
    if !matches!(target.as_str(), "x86_64-unknown-linux-gnu" | "aarch64-unknown-linux-gnu") {
        return;
    }

    let mut rustc = Command::new(variable("RUSTC"));
    rustc
        .args(["--edition=2024", "--crate-type=cdylib", "--crate-name=wavelens_preload", "--target", &target])
        .args(["-Copt-level=s", "-Cpanic=abort", "-Clto", "-Cstrip=symbols"])
        // libglvnd loads its GLX vendor by this name, and the dynamic linker then finds the preloaded copy.
        .arg("-Clink-arg=-Wl,-soname,libGLX_wavelens.so.0")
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
