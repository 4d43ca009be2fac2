//! Tests that run the `wavelens` binary.

mod advise;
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
