//! Tests that run the `wavelens` binary.

mod advise;
#[cfg(target_os = "linux")]
mod compare;
mod convert;
#[cfg(target_os = "linux")]
mod hook;
mod install;
mod outputs;
#[cfg(has_recorder)]
mod record;
mod replay;
mod report;
#[cfg(has_recorder)]
mod run;
mod shader;

use std::process::Command;

fn binary() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavelens"));
    // Without it, Mesa complains on stderr as it looks for a Wayland display.
    command.env("XDG_RUNTIME_DIR", env!("CARGO_TARGET_TMPDIR"));
    command
}

/// Builds a user of `include/wavelens.h` as C99 with gcc, or as C++11 with g++, strictly and under the sanitizers.
#[cfg(target_os = "linux")]
fn compile_c(compiler: &str, source: &str, folder: &std::path::Path) -> std::path::PathBuf {
    let (program, language) = (folder.join(compiler), if compiler == "gcc" { "-std=c99" } else { "-std=c++11" });
    let status = Command::new(compiler)
        .args([language, "-O1", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"])
        .args(["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-Iinclude", source, "-lm", "-o"])
        .arg(&program)
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .status();
    assert!(status.unwrap().success(), "{compiler} does not build {source}");
    program
}
