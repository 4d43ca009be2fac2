//! Tests that run the `wavelens` binary.

mod advise;
mod install;
#[cfg(has_recorder)]
mod record;
mod replay;
mod report;
mod shader;
